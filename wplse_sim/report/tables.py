"""Arrange a summary into tables."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wplse_sim.outputs import file_name
from wplse_sim.records.manifest import Manifest, TableSpec, full_name
from wplse_sim.report.layout import default_tables
from wplse_sim.report.measures import describe
from wplse_sim.report.summary import Summary


@dataclass(frozen=True)
class Number:
    """A cell of a table."""

    estimate: float
    mcse: float = math.nan
    digits: int = 2
    failed: int = 0
    median: float = math.nan  # given where a few wild replications dominate the mean
    bold: bool = False

    def format(self, value: float) -> str:
        """A value to this cell's precision."""
        if math.isnan(value):
            return "n/a"
        if abs(value) >= 1e6 or (self.digits > 6 and 0 < abs(value) < 1e-4):
            return f"{value:.2e}"
        return f"{value:z.{self.digits}f}"


@dataclass(frozen=True)
class Table:
    """Labels and numbers, before any choice of file format."""

    name: str  # safe as a file name
    caption: str
    row_titles: list[str]
    rows: list[tuple[str, ...]]
    columns: list[tuple[str, ...]]
    cells: dict[tuple[int, int], Number]
    show_mcse: bool = False
    notes: list[str] = field(default_factory=list)

    def frame(self) -> pd.DataFrame:
        """The table as its CSV file has it: each column of estimates is followed by their errors and any failures."""
        data: list[tuple[str, Any]] = [
            (title, [row[i] for row in self.rows]) for i, title in enumerate(self.row_titles)
        ]
        for j, heading in enumerate(self.columns):
            title = ", ".join(part for part in heading if part) or "estimate"
            cells = [self.cells.get((i, j), Number(math.nan)) for i in range(len(self.rows))]
            data.append((title, [cell.estimate for cell in cells]))
            if self.show_mcse:
                data.append((f"{title} mcse", [cell.mcse for cell in cells]))
            if any(cell.failed for cell in cells):
                data.append((f"{title} failed", [cell.failed for cell in cells]))
            if any(cell.median == cell.median for cell in cells):
                data.append((f"{title} median", [cell.median for cell in cells]))
        return pd.DataFrame(dict(enumerate(values for _, values in data))).set_axis(
            [title for title, _ in data], axis=1
        )


def study_tables(summary: Summary) -> list[Table]:
    """The declared tables, then the default ones, each with its own file name."""
    manifest, labelled = summary.manifest, summary.labelled()
    tables, taken = [], set()
    for spec in (*manifest.tables, *default_tables(manifest, list(labelled["metric"].cat.categories))):
        name = file_name(spec.name)
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        tables.append(build_table(spec, name, labelled, manifest))
    return tables


def _select(spec: TableSpec, rows: pd.DataFrame) -> pd.DataFrame:
    def passes(wanted: dict[str, tuple[str, ...]]) -> np.ndarray:
        keep = np.ones(len(rows), np.bool_)
        for dimension, names in wanted.items():  # A filter on terms says nothing about metrics that have none.
            keep &= rows[dimension].isin((*names, "") if dimension == "term" else names).to_numpy()
        return keep

    keep = passes(spec.where) & passes({"metric": spec.metrics} if spec.metrics else {})
    return rows[keep & np.any([passes(panel) for panel in spec.panels or [{}]], axis=0)]


def build_table(spec: TableSpec, name: str, labelled: pd.DataFrame, manifest: Manifest) -> Table:
    """Lay out the rows of a labelled summary."""
    rows = _select(spec, labelled)
    dimensions = [*labelled.columns[: labelled.columns.get_loc("scenario_id")], "metric", "term"]
    across = list(spec.columns)
    down = [dimension for dimension in spec.rows if dimension not in across]
    for position, dimension in enumerate(dimensions):
        if dimension not in down + across and rows[dimension].nunique() > 1:
            # It goes after the nearest dimension before it, so that settings stay beside their scenario or method.
            before = [down.index(other) + 1 for other in dimensions[:position] if other in down]
            down.insert(max(before, default=0), dimension)
    order = {dimension: _order(dimension, spec, rows) for dimension in down + across}
    (row_keys, row_of), (column_keys, column_of) = (_axis(rows, axis, order) for axis in (down, across))

    def heading(dimension: str, value: str) -> str:
        if value in spec.labels or not value:
            return spec.labels.get(value, "")
        if dimension in across and dimension in manifest.settings and value[0] in "0123456789-.":
            return f"{spec.labels.get(dimension, dimension)} = {value}"
        return {"metric": describe(value).title, "term": value.replace("beta", "β")}.get(dimension, value)

    numbers = zip(
        *(rows[column].tolist() for column in ("estimate", "mcse")),
        _digits(rows) if spec.digits is None else [spec.digits] * len(rows),
        *(rows[column].tolist() for column in ("n_failed", "median")),
        _best(rows) if spec.bold else [False] * len(rows),
        strict=True,
    )
    return Table(
        name,
        spec.caption or spec.name,
        [spec.labels.get(dimension, dimension) for dimension in down],
        [tuple(map(heading, down, key)) for key in row_keys],
        [tuple(map(heading, across, key)) for key in column_keys] if across else [(_only_metric(rows),)],
        {cell: Number(*number) for cell, number in zip(zip(row_of, column_of, strict=True), numbers, strict=True)},
        spec.mcse,
        _notes(spec, rows, manifest, "metric" in down + across or not across),
    )


def _only_metric(rows: pd.DataFrame) -> str:
    return describe(rows["metric"].iloc[0]).title if rows["metric"].nunique() == 1 else "estimate"


def _order(dimension: str, spec: TableSpec, rows: pd.DataFrame) -> list[str]:
    """Values in the order that the table names them, then in the study's."""
    named = [*(spec.metrics if dimension == "metric" else ()), *spec.where.get(dimension, ())]
    named += [name for panel in spec.panels for name in panel.get(dimension, ())]
    return list(dict.fromkeys([*named, *rows[dimension].cat.categories]))


def _axis(
    rows: pd.DataFrame, dimensions: list[str], order: dict[str, list[str]]
) -> tuple[list[tuple[str, ...]], list[int]]:
    """The distinct label tuples in order, and each row's position among them."""
    codes = np.array([rows[dimension].cat.set_categories(order[dimension]).cat.codes for dimension in dimensions], int)
    keys, positions = np.unique(codes.reshape(len(dimensions), len(rows)).T, axis=0, return_inverse=True)
    labels = [tuple(order[dimension][code] for dimension, code in zip(dimensions, key, strict=True)) for key in keys]
    return labels, positions.ravel().tolist()


def _digits(rows: pd.DataFrame) -> list[int]:
    """Two digits of the metric's typical MCSE, but at most three of the cell's own; and two of its estimate."""
    typical = rows["mcse"].where(rows["mcse"] > 0).groupby(rows["metric"], observed=True).transform("median")

    def decimals(values: pd.Series, significant: int) -> pd.Series:
        return significant - 1 - np.floor(np.log10(values.where(values > 0)))

    shared = np.fmin(decimals(typical, 2).fillna(2).clip(upper=4), decimals(rows["mcse"], 3))
    clear = rows["estimate"].abs().where(rows["estimate"].abs() > 2 * rows["mcse"].fillna(0))
    return np.fmax(shared, decimals(clear, 2)).clip(0, 12).astype(int).tolist()


def _best(rows: pd.DataFrame) -> list[bool]:
    """Where a method is the best on its scenario, metric and term, unless all are."""
    direction = rows["metric"].astype(str).map(lambda metric: describe(metric).best)
    badness = (
        rows["estimate"].where(direction == "low", -rows["estimate"]).where(direction != "zero", rows["estimate"].abs())
    )
    groups = badness.groupby([rows[key] for key in ("scenario_id", "metric", "term")], observed=True)
    return ((badness == groups.transform("min")) & (badness < groups.transform("max")) & direction.notna()).tolist()


def _notes(spec: TableSpec, rows: pd.DataFrame, manifest: Manifest, names_metric: bool) -> list[str]:
    if rows.empty:
        return ["No results match this table."]
    counts = (rows["n_ok"] + rows["n_failed"]).groupby([rows["scenario_id"], rows["method_id"]]).max()
    span = " to ".join(f"{count:,}" for count in dict.fromkeys((counts.min(), counts.max())))
    notes = [] if names_metric else [f"{_only_metric(rows)}."]
    notes.append(f"{span} replications{f' in {manifest.repeats} repeats' * (manifest.repeats > 1)}.")
    asked = [manifest.scenarios[scenario].replications * manifest.repeats for scenario, _ in counts.index]
    notes += ["The study is unfinished: run it again."] * bool((counts < asked).any())
    methods = [manifest.methods[method] for method in rows["method_id"].unique()]
    if spec.mcse:
        conditional = any(method.trained for method in methods) and manifest.repeats == 1
        notes.append(f"Monte Carlo standard errors in parentheses{', conditional on the chosen λ' * conditional}.")
    tunings = {m.tuning: dict.fromkeys(other.name for other in methods if other.tuning == m.tuning) for m in methods}
    notes += [
        f"{text}{f' ({names})' * (len(tunings) > 1)}."
        for text, names in ((t, "; ".join(n)) for t, n in tunings.items())
        if text
    ]
    if manifest.baseline is not None and rows["metric"].astype(str).str.endswith(("_ratio", "_difference")).any():
        notes.append(f"Baseline: {full_name(manifest.methods[manifest.baseline])}; pairs where both succeeded.")
    notes += ["Failed replications are left out and counted in brackets."] * bool(rows["n_failed"].any())
    wild = "† The largest 1% of the replications make over half of this mean, so the median is given too."
    return notes + [wild] * bool(rows["median"].notna().any()) + ["The best method is in bold."] * spec.bold

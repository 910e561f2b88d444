"""Aggregate records into one row per scenario, method, metric and term."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from wplse_sim.arrays import Floats, Ints
from wplse_sim.records.manifest import Manifest
from wplse_sim.records.rows import EXTRA, FAILED, OK, STATUSES, Records
from wplse_sim.records.scores import read_scores
from wplse_sim.records.store import Store
from wplse_sim.report import estimates
from wplse_sim.report.estimates import Estimate
from wplse_sim.report.measures import FAILURE_RATE, MEASURES, Outcomes, stored_number

CELL = ["scenario_id", "method_id"]
"""Positions in the manifest's lists."""


class Reader:
    """The records of the study that a folder last ran, one cell at a time."""

    def __init__(self, folder: Path, manifest: Manifest | None = None, store: Store | None = None) -> None:
        self.folder, self.manifest = folder, manifest or Manifest.read(folder)
        self.store = store or Store(folder)
        self._scores = {name: read_scores(folder, digest) for name, digest in self.manifest.measures.items()}

    def records(self, scenario: int, method: int, repeat: int = 0) -> Records:
        """A cell's records, with the user's measures among the extra numbers."""
        entry = self.manifest.scenarios[scenario]
        records = self.store.read(entry.keys[method], repeat, entry.replications, entry.p)
        for name, scores in self._scores.items():
            values = scores.get((entry.keys[method], repeat))
            if values is not None and len(records) and len(values) > records.replicate[-1]:
                records.numbers[EXTRA + name] = values[records.replicate]
        return records

    def outcomes(self, scenario: int, records: Records) -> Outcomes:
        """The records that did not fail, beside the truth."""
        entry, failed = self.manifest.scenarios[scenario], records.status == FAILED
        beta = None if entry.beta is None else np.array(entry.beta)
        return Outcomes(records[~failed] if failed.any() else records, beta, entry.intercept)


@dataclass(frozen=True)
class Problem:
    """Replications of a cell that failed or warned with the same message."""

    scenario: int
    method: int
    status: str
    message: str
    count: int
    replicate: int  # the first of them
    repeat: int


@dataclass(frozen=True)
class Summary:
    """Every metric of every cell.

    The frames have the columns scenario_id, method_id, repeat, metric, term (0 for none, else j for beta j), estimate,
    mcse, low, high, n_ok and n_failed. Where a few wild replications dominate a loss, `median` and `worst`
    (a replicate) are filled in too.
    """

    manifest: Manifest
    by_repeat: pd.DataFrame
    rows: pd.DataFrame  # pooled over repeats
    problems: list[Problem]

    def labelled(self, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """The rows with names in place of positions: scenario, each varied setting, method, metric and term."""
        rows = self.rows if rows is None else rows
        names = cell_labels(self.manifest, rows["scenario_id"].to_numpy(), rows["method_id"].to_numpy())
        terms = ["", *(f"beta{j + 1}" for j in range(max(entry.p for entry in self.manifest.scenarios)))]
        rest = rows.reset_index(drop=True).assign(term=pd.Categorical.from_codes(rows["term"].to_numpy(), terms))
        return pd.concat([names, rest], axis=1)


def cell_labels(manifest: Manifest, scenarios: Ints, methods: Ints) -> pd.DataFrame:
    """The names and varied settings of cells, as categories in the study's order."""
    columns = {}
    for role, entries, positions in (
        ("scenario", manifest.scenarios, scenarios),
        ("method", manifest.methods, methods),
    ):
        described = [{role: entry.name} | entry.labels for entry in entries]
        for key in dict.fromkeys(key for labels in described for key in labels):
            codes, values = pd.factorize(np.array([labels.get(key, "") for labels in described], object))
            columns[key] = pd.Categorical.from_codes(codes[positions], values)
    return pd.DataFrame(columns)


def summarise(
    reader: Reader, metrics: Collection[str] | None = None, scenarios: Collection[int] | None = None
) -> Summary:
    """Summarise every metric and scenario, or only those given. Only one cell's records are in memory at a time."""
    manifest, rows, problems = reader.manifest, _Rows(), list[Problem]()
    order = sorted(range(len(manifest.methods)), key=lambda method: method != manifest.baseline)
    with np.errstate(all="ignore"):
        for scenario in range(len(manifest.scenarios)) if scenarios is None else scenarios:
            for repeat in range(manifest.repeats):
                baseline: dict[str, tuple[Ints, Floats]] = {}
                for method in order:
                    records = reader.records(scenario, method, repeat)
                    problems += _problems(records, scenario, method, repeat)
                    outcomes = reader.outcomes(scenario, records)
                    rows.cell = (scenario, method, repeat, len(records) - len(outcomes.records))
                    _add_cell(rows, outcomes, metrics, baseline, method == manifest.baseline)
                    rows.add(FAILURE_RATE, estimates.proportion(records.status == FAILED), len(outcomes.records))
                    del records, outcomes
    frame = rows.frame()
    return Summary(manifest, frame, _pool(frame) if manifest.repeats > 1 else frame, problems)


def _problems(records: Records, scenario: int, method: int, repeat: int) -> Iterator[Problem]:
    rows = np.flatnonzero(records.status != OK)
    found = list(zip(records.status[rows].tolist(), records.message[rows], strict=True))
    first = dict(zip(reversed(found), records.replicate[rows[::-1]].tolist(), strict=True))
    for (status, message), count in Counter(found).items():
        yield Problem(scenario, method, STATUSES[status], message, count, first[status, message], repeat)


def _add_cell(
    rows: "_Rows",
    outcomes: Outcomes,
    wanted: Collection[str] | None,
    baseline: dict[str, tuple[Ints, Floats]],
    is_baseline: bool,
) -> None:
    records, count = outcomes.records, len(outcomes.records)
    # A user's number that shares its name with a built-in measure keeps its prefix.
    own = {column: column.removeprefix(EXTRA) for column in records.numbers if column.startswith(EXTRA)}
    measures = [*MEASURES.values(), *(stored_number(c if name in MEASURES else name, c) for c, name in own.items())]
    has = {need: count and outcomes.has(need) for need in {measure.needs for measure in measures}}
    for measure in measures:
        if wanted is not None and not {measure.name, *measure.comparisons} & set(wanted):
            continue
        if not count and measure.needs in ("coef", "prediction_error"):
            # A cell in which everything failed still appears in every table, with its count.
            rows.add(
                measure.name,
                Estimate(*np.full((4, records.vectors["coef"].shape[1]) if measure.per_term else 4, np.nan)),
                0,
            )
        if not has[measure.needs]:
            continue
        values, replicates = measure.values(outcomes), records.replicate
        if measure.needs not in ("coef", "intervals") and (missing := np.isnan(values)).any():
            values, replicates = values[~missing], replicates[~missing]
        if measure.per_term and count > 20_000:  # A term at a time, so that temporary arrays stay small.
            estimate = Estimate(*np.transpose([measure.estimate(term) for term in values]))
        else:
            estimate = measure.estimate(values)
        rows.add(measure.name, estimate, len(replicates))
        if measure.loss:
            _mark_wild(rows, values, replicates, estimate)
        if is_baseline and measure.comparisons:
            baseline[measure.name] = replicates, values.astype(float)
        if measure.name in baseline:
            ours, theirs = paired(replicates, values, *baseline[measure.name])
            for name, compare in measure.comparisons.items():
                rows.add(name, compare(ours, theirs), len(ours))
        del values


def paired(replicates: Ints, values: Floats, other_replicates: Ints, other: Floats) -> tuple[Floats, Floats]:
    """The values of two methods on the replications that both have."""
    if not np.array_equal(replicates, other_replicates):
        _, ours, theirs = np.intersect1d(replicates, other_replicates, assume_unique=True, return_indices=True)
        values, other = values[ours], other[theirs]
    return np.asarray(values, float), np.asarray(other, float)


def _mark_wild(rows: "_Rows", values: Floats, replicates: Ints, estimate: Estimate) -> None:
    terms = np.atleast_2d(values)
    for j in estimates.dominated(terms, estimate):
        rows.wild[rows.length - len(terms) + j] = np.median(terms[j]), replicates[terms[j].argmax()]


@dataclass
class _Rows:
    """Collects estimates with little work for each, since a study may have a million."""

    cell: tuple[int, int, int, int] = (0, 0, 0, 0)  # scenario, method, repeat, failures
    length: int = 0
    metrics: dict[str, int] = field(default_factory=dict)
    heads: list[tuple[int, ...]] = field(default_factory=list)
    numbers: list[Floats] = field(default_factory=list)
    wild: dict[int, tuple[float, int]] = field(default_factory=dict)

    def add(self, metric: str, estimate: Estimate, count: int) -> None:
        numbers = np.array(estimate)
        size = numbers.size // 4
        self.heads.append(
            (*self.cell, count, self.metrics.setdefault(metric, len(self.metrics)), size, numbers.ndim - 1)
        )
        self.numbers.append(numbers.reshape(4, size))
        self.length += size

    def frame(self) -> pd.DataFrame:
        heads = np.array(self.heads)
        sizes = heads[:, -2]
        scenario, method, repeat, failed, count, metric, _, per_term = heads.repeat(sizes, axis=0).T
        term = per_term * (np.arange(1, self.length + 1) - (sizes.cumsum() - sizes).repeat(sizes))
        value, mcse, low, high = np.concatenate(self.numbers, axis=1)
        wild = np.full((self.length, 2), np.nan)
        wild[list(self.wild)] = np.reshape(list(self.wild.values()), (-1, 2))
        columns = {
            "scenario_id": scenario, "method_id": method, "repeat": repeat,
            "metric": pd.Categorical.from_codes(metric, list(self.metrics)), "term": term,
            "estimate": value, "mcse": mcse, "n_ok": count, "n_failed": failed, "low": low, "high": high,
            "median": wild[:, 0], "worst": pd.array(wild[:, 1], "Int64"),
        }  # fmt: skip
        return pd.DataFrame(columns).iloc[np.lexsort((repeat, method, scenario))].reset_index(drop=True)


def _pool(frame: pd.DataFrame) -> pd.DataFrame:
    """The mean over repeats. Its MCSE comes from their spread, so it includes the variation of a trained λ."""
    groups = frame.groupby([*CELL, "metric", "term"], observed=True, sort=False)
    pooled = groups.agg(
        estimate=("estimate", "mean"), mcse=("estimate", "sem"), n_ok=("n_ok", "sum"), n_failed=("n_failed", "sum")
    )
    _, _, pooled["low"], pooled["high"] = Estimate.normal(pooled["estimate"], pooled["mcse"])
    return pooled.reset_index().assign(repeat=0, median=np.nan, worst=pd.array([None] * len(pooled), "Int64"))

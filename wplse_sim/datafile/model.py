"""From a table to a matrix of covariates: which columns and rows are used, and how text becomes dummies."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wplse_sim.arrays import Bools, Floats, Ints
from wplse_sim.datafile.read import read_table
from wplse_sim.datafile.table import DataTable, Source
from wplse_sim.datafile.values import (
    Categories,
    Column,
    are_dates,
    categories,
    loosely,
    missing,
    numbers,
    numbers_or_categories,
)
from wplse_sim.outputs import plain

MAX_LEVELS = 1000

_ID = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[dD]")
_COUNTER = re.compile(r"(?i)index|row|obs|case|no\.?|nr\.?|#")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?")


@dataclass(frozen=True)
class Coding:
    """The columns in use, each with its categories if it has any. The first category is the baseline."""

    levels: Mapping[str, Sequence[str] | None]

    def terms(self, name: str) -> list[str]:
        """What a column's coefficients are called."""
        levels = self.levels[name]
        if levels is None:
            return ["intercept (column)" if name == "intercept" else name]
        return [f"{name}={level}" for level in levels[1:]]

    @property
    def all_terms(self) -> list[str]:
        """The names of the matrix's columns."""
        return [term for name in self.levels for term in self.terms(name)]

    def matrix(self, table: DataTable, columns: Mapping[str, Column], keep: Bools) -> Floats:
        """The kept rows as numbers. They must be complete, and have only known categories."""
        table.source.check_size(int(keep.sum()), len(self.all_terms))
        X, j = np.empty((int(keep.sum()), len(self.all_terms)), order="F"), 0
        for name, levels in self.levels.items():
            column, width = columns[name], len(self.terms(name))
            if isinstance(column, Categories):
                X[:, j : j + width] = _recoded(column, levels or ())[keep, None] == np.arange(1, width + 1)
            else:
                X[:, j] = column[keep]
            j += width
        return X

    def apply(self, table: DataTable, also: Mapping[str, Floats]) -> tuple[Floats, Bools, np.ndarray]:
        """Code new rows: the matrix of those that can be coded, which those are, and for the others why not."""
        columns: dict[str, Column] = {
            name: (numbers if levels is None else categories)(table, table.find(name))
            for name, levels in self.levels.items()
        }
        reasons = np.full(len(table.rows), None, object)
        for name, column in reversed({**columns, **also}.items()):
            if isinstance(column, Categories):
                unseen = (_recoded(column, self.levels[name] or ()) < 0) & ~missing(column)
                reasons[unseen] = [f"{name} is {text!r}, which the fit has not seen" for text in column.texts()[unseen]]
            reasons[missing(column)] = f"{name} is missing"
        keep = ~reasons.astype(bool)
        return self.matrix(table, columns, keep), keep, reasons


def _recoded(column: Categories, levels: Sequence[str]) -> Ints:
    """Each row's position in `levels`, or −1. Letter case counts only where the levels differ by it."""
    exact, loose = ({key(level): code for code, level in enumerate(levels)} for key in (str, loosely))
    loose = loose if len(loose) == len(exact) else {}
    return np.array([*(exact.get(level, loose.get(loosely(level), -1)) for level in column.levels), -1])[column.codes]


@dataclass(frozen=True)
class Covariates:
    """The complete rows of a table, as numbers. No column is constant."""

    X: Floats
    coding: Coding
    keep: Bools  # which of the table's rows these are
    label: str | None  # a column that identifies the rows


def covariates(
    table: DataTable,
    names: Sequence[str] = (),
    exclude: Collection[str] = (),
    categorical: Collection[str] = (),
    also: Mapping[str, Floats] | None = None,
) -> Covariates:
    """Code the named columns, or else all that can be covariates, and add what was left out to the table's notes.

    `also` holds columns with another role, such as the response: a row must have those too.
    """
    also = also or {}
    named = dict.fromkeys(map(table.find, names))
    if clash := [name for name in named if name in also]:
        raise table.source.error(f"the column {clash[0]!r} cannot be a covariate as well")
    skip, as_text = {*map(table.find, exclude), *also}, set(map(table.find, categorical))
    columns: dict[str, Column] = {}
    left_out: dict[str, list[str]] = {}
    for name in named or table.columns:
        if name in skip:
            continue
        wanted = name in named or name in as_text
        if not wanted and (name in table.row_labels or _ID.fullmatch(name)):
            left_out.setdefault("row labels" if name in table.row_labels else "identifiers", []).append(name)
            continue
        text = name in as_text or name in table.factors
        column = categories(table, name) if text else numbers_or_categories(table, name)
        if reason := _unfit(name, column, wanted):
            left_out.setdefault(reason, []).append(name)
        else:
            columns[name] = column
            if isinstance(column, Categories) and name not in as_text:
                _check_spelling(table, name, column)
    label = next(iter(left_out.get("row labels", []) + left_out.get("identifiers", [])), None)
    keep = _complete_rows(table, {**also, **columns})
    _refuse_totals(table, {**also, **columns}, label)
    levels: dict[str, list[str] | None] = {}
    for name, column in columns.items():
        values = column.codes[keep] if isinstance(column, Categories) else column[keep]
        if np.ptp(values) <= 1e-15 * np.abs(values).max():
            left_out.setdefault("constant", []).append(name)
        else:
            levels[name] = _levels(table, name, column, values) if isinstance(column, Categories) else None
    for reason, dropped in left_out.items():
        advice = (
            table.source.advice("to use one, list the covariates in --columns")
            if reason not in ("constant", "empty")
            else ""
        )
        table.notes.append(f"Left out as {reason}: {listing([repr(name) for name in dropped])}{advice}.")
    if not levels:
        raise table.source.error(" ".join(["no column is left to use as a covariate.", *table.notes]))
    coding = Coding(levels)
    if len(set(coding.all_terms)) < len(coding.all_terms):
        raise table.source.error("a column has the name of another's dummy, column=category; rename it")
    return Covariates(coding.matrix(table, columns, keep), coding, keep, label)


def covariate_matrix(path: Path, columns: tuple[str, ...]) -> Floats:
    """The complete rows of these columns of a file, or of all. What is left out is logged."""
    table = read_table(Source(path))
    X = covariates(table, columns).X
    for note in table.notes:
        logging.getLogger("wplse_sim").warning("%s", plain(f"{path}: {note}"))
    return X


def listing(items: Sequence[object] | Ints, most: int = 8) -> str:
    """The first few items, and how many more there are."""
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most:,} more" * (len(items) > most)


def _unfit(name: str, column: Column, wanted: bool) -> str:
    """Why a column is no covariate, if it is not. One that was asked for needs only to have values."""
    present = int((~missing(column)).sum())
    if not present or wanted:
        return "" if present else "empty"
    if isinstance(column, Categories):
        if are_dates(column):
            return "dates or times"
        if len(column.levels) > max(0.8 * present, 2):
            return "identifiers"
    elif _COUNTER.fullmatch(name) and (np.diff(column) > 0).all() and (column % 1 == 0).all():
        return "identifiers"
    return "mostly missing" if 2 * present < len(missing(column)) else ""


def _check_spelling(table: DataTable, name: str, column: Categories) -> None:
    """Object to categories that may be one, typed in two ways."""
    seen: dict[str, int] = {}
    for code, level in enumerate(column.levels):
        if (other := seen.setdefault(loosely(level), code)) != code:
            rare, usual = sorted((code, other), key=lambda k: (column.codes == k).sum())
            cause = f"{column.levels[rare]!r} looks like another spelling of {column.levels[usual]!r}"
            if table.source.has_flags:
                position = int((column.codes == rare).argmax())
                raise table.error_at(position, name, cause, "if they do differ, name the column in --categorical")
            table.notes.append(f"In the column {name!r}, {cause}; they are kept apart.")


def _complete_rows(table: DataTable, columns: Mapping[str, Column]) -> Bools:
    keep, counts = np.ones(len(table.rows), np.bool_), {}
    for name, column in columns.items():
        if (absent := missing(column)).any():
            keep &= ~absent
            counts[name] = int(absent.sum())
    where = listing([f"{name} ({counts[name]:,})" for name in sorted(counts, key=lambda name: -counts[name])])
    if keep.sum() < 2:
        raise table.source.error(
            "it has fewer than 2 complete rows" + f"; values are missing in {where}" * bool(counts)
        )
    if counts:
        dropped = table.rows[~keep]
        table.notes.append(
            f"Dropped {len(dropped):,} of {len(keep):,} rows for missing values in {where}: "
            f"row{'s' * (len(dropped) > 1)} {listing(dropped)}."
        )
    return keep


def _refuse_totals(table: DataTable, columns: Mapping[str, Column], label: str | None) -> None:
    """A last row of totals would be one wild observation."""
    if any(missing(column)[-1] for column in columns.values()):
        return
    numeric = [column for column in columns.values() if not isinstance(column, Categories)]
    sums = sum(abs(np.nansum(column[:-1]) - column[-1]) < 1e-4 * abs(column[-1]) for column in numeric)
    words = [
        column.levels[column.codes[-1]]
        for column in columns.values()
        if isinstance(column, Categories) and (column.codes == column.codes[-1]).sum() == 1
    ]
    words += [str(table.columns[label][-1].as_py()).strip()] if label else []
    if any(map(_TOTAL.fullmatch, words)) or (len(table.rows) > 5 and sums >= max(2, len(numeric) / 2)):
        raise table.source.error(f"row {table.rows[-1]} looks like a summary of the rows above it; delete it")


def _levels(table: DataTable, name: str, column: Categories, codes: np.ndarray) -> list[str]:
    """The categories that the rows in use have."""
    levels = [column.levels[code] for code in np.unique(codes)]
    if len(levels) > MAX_LEVELS:
        cause = f"the column {name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}"
        raise table.source.error(cause, "leave it out with --exclude")
    dummies = f"{len(levels) - 1} dummies" if len(levels) > 2 else "a dummy"
    table.notes.append(f"Coded {name!r} as {dummies}, against the baseline {levels[0]!r}.")
    return levels

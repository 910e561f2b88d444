"""Rank methods, and say which of the differences exceed the Monte Carlo error.

Every comparison is paired: it uses the replications where both methods succeeded.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wplse_sim.arrays import Floats, Ints
from wplse_sim.errors import InputError, suggest
from wplse_sim.report import estimates
from wplse_sim.report.measures import MEASURES, Measure
from wplse_sim.report.source import Source, metric_rows
from wplse_sim.report.summary import Reader, paired

LEAST_PAIRS = 10
"""With fewer, a standard error is too often 0 by chance, so no interval is given."""

Losses = list[tuple[Ints, Floats]]  # a method's usable replicates and their values, in each repeat


class Contrast(NamedTuple):
    """One method less another."""

    value: float
    mcse: float
    freedom: float
    bias: float = 0.0  # of a logarithm of means, which does not average out over scenarios

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95% interval, stretched by the bias; NaN if there are too few pairs."""
        half = float(stdtrit(self.freedom, 0.975)) * self.mcse
        return self.value - half - max(self.bias, 0), self.value + half - min(self.bias, 0)

    def is_worse(self, measure: Measure) -> bool:
        """Whether the whole interval lies on the bad side of 0."""
        low, high = self.interval
        return low > 0 if measure.best == "low" else high < 0


@dataclass(frozen=True)
class Place:
    """A method over all the scenarios in which it has a result."""

    method: int
    value: float
    scenarios: int
    against_first: Contrast | None  # None for the first, and where there are no pairs
    against_previous: Contrast | None
    wild: bool


@dataclass(frozen=True)
class Contest:
    """The best method of a scenario, and the paired difference of the runner-up from it."""

    scenario: int
    best: int
    runner_up: int
    gap: Contrast | None
    clear: bool  # the best is clearly ahead of every other


@dataclass(frozen=True)
class Ranking:
    """If `relative`, a place's value is a geometric mean over scenarios, and its contrasts are logarithms of ratios."""

    measure: Measure
    relative: bool
    places: list[Place]
    contests: list[Contest]

    @property
    def level_with_first(self) -> list[int]:
        """The other methods that are not clearly behind the first."""
        return [place.method for place in self.places[1:] if not _worse(place.against_first, self.measure)]

    @property
    def winner(self) -> int | None:
        """The method that is clearly ahead of every other, if there is one."""
        return self.places[0].method if len(self.places) > 1 and not self.level_with_first else None


def rank(results: Source, metric: str = "squared_error") -> Ranking:
    """Rank the methods by a measure that is better when lower, or when higher. Scenarios count equally."""
    known = [name for name, measure in MEASURES.items() if measure.comparisons]
    if metric not in known:
        raise InputError(f"methods cannot be ranked by {metric!r}; {suggest(metric, known)}")
    measure, rows = MEASURES[metric], metric_rows(results, metric)
    sign = 1 if measure.best == "low" else -1
    # Scenarios that differ only in name have the same samples, and so are one piece of evidence.
    keys = pd.Series([entry.keys[0] for entry in results.manifest.scenarios])
    cells = rows.pivot(index="scenario_id", columns="method_id", values="estimate")
    cells = cells[~keys.duplicated()[cells.index].to_numpy()]
    # A ratio needs positive errors. Without it, the noisiest scenario would decide alone.
    relative = measure.loss and len(cells) > 1 and not ((cells <= 0) | np.isinf(cells)).any(axis=None)
    effects = _method_effects(np.log(cells) if relative else cells)
    order = list((sign * effects).sort_values(kind="stable").index)
    pairs: dict[tuple[int, int], list[Contrast | None]] = {
        (method, other): [] for previous, method in pairwise(order) for other in (order[0], previous)
    }
    contests = []
    with np.errstate(all="ignore"):
        for scenario, values in cells.iterrows() if len(order) > 1 else ():
            present = list((sign * values.dropna()).sort_values(kind="stable").index)
            losses = _losses(results.reader, scenario, present, measure)
            for (method, other), found in pairs.items():
                if method in losses and other in losses:
                    found.append(contrast(losses[method], losses[other], relative))
            if gaps := [contrast(losses[method], losses[present[0]]) for method in present[1:]]:
                clear = all(_worse(gap, measure) for gap in gaps)
                contests.append(Contest(scenario, present[0], present[1], gaps[0], clear))
        overall = {pair: _average([part for part in found if part]) for pair, found in pairs.items()}
        means = np.exp(np.log(cells).mean()) if relative else cells.mean()
    repeats = results.aggregate.by_repeat
    wild = set(repeats.loc[(repeats["metric"] == metric) & repeats["median"].notna(), "method_id"])
    places = [
        Place(m, means[m], int(cells[m].count()), overall.get((m, order[0])), overall.get((m, previous)), m in wild)
        for previous, m in pairwise([-1, *order])
    ]
    return Ranking(measure, bool(relative), places, contests)


def contrast(ours: Losses, theirs: Losses, relative: bool = False) -> Contrast | None:
    """The mean paired difference, or the logarithm of the ratio of means. None if there is no pair.

    The replications of one repeat share their training sets, so with repeats the unit is a repeat's mean.
    """
    pairs = [pair for a, b in zip(ours, theirs, strict=True) if len((pair := paired(*a, *b))[0])]
    if not pairs:
        return None
    values, other = pairs[0] if len(ours) == 1 else np.array([[a.mean(), b.mean()] for a, b in pairs]).T
    if relative:
        # The delta method, on values scaled first so that errors near 1e200 do not overflow.
        above, below = estimates.mean(values).value, estimates.mean(other).value
        values, other = values / above, other / below
        value, mcse = np.log(above) - np.log(below), estimates.difference(values, other).mcse
        bias = float(estimates.mean(other).mcse ** 2 - estimates.mean(values).mcse ** 2) / 2
    else:
        (value, mcse, *_), bias = estimates.difference(values, other), 0.0
    enough = sum(len(a) for a, _ in pairs) >= LEAST_PAIRS
    return Contrast(float(value), float(mcse) if enough else math.nan, len(values) - 1, bias)


def _worse(gap: Contrast | None, measure: Measure) -> bool:
    return gap is not None and gap.is_worse(measure)


def _average(parts: list[Contrast]) -> Contrast | None:
    """The mean over independent scenarios, with Satterthwaite's degrees of freedom."""
    if not parts:
        return None
    value, mcse, freedom, bias = np.array(parts).T
    total = math.hypot(*mcse)
    pooled = 1 / ((mcse / total) ** 4 / freedom).sum() if total > 0 else freedom.sum()
    return Contrast(float(value.mean()), total / len(parts), float(pooled), float(bias.mean()))


def _method_effects(cells: pd.DataFrame) -> pd.Series:
    """Fit scenario + method by least squares, so that a method gains nothing by failing in the hard scenarios."""
    effects = cells.mean()
    if cells.isna().any(axis=None) and not np.isinf(cells).any(axis=None):
        for _ in range(100):
            effects = cells.sub((cells - effects).mean(axis=1), axis=0).mean()
    return effects.dropna()


def _losses(reader: Reader, scenario: int, methods: list[int], measure: Measure) -> dict[int, Losses]:
    losses: dict[int, Losses] = {method: [] for method in methods}
    for repeat in range(reader.manifest.repeats):
        for method in methods:
            outcomes = reader.outcomes(scenario, reader.records(scenario, method, repeat))
            replicates = outcomes.records.replicate
            usable = len(replicates) and outcomes.has(measure.needs)
            values = measure.values(outcomes).astype(float) if usable else np.full(len(replicates), np.nan)
            losses[method].append((replicates[~np.isnan(values)], values[~np.isnan(values)]))
    return losses

"""Estimates over replications, with their Monte Carlo errors. The last axis of every input is the replications."""

from typing import NamedTuple

import numpy as np

from wplse_sim.arrays import Floats

Z = 1.959963984540054  # of a central 95% interval


class Estimate(NamedTuple):
    """An estimate, its Monte Carlo standard error and its 95% interval."""

    value: Floats
    mcse: Floats
    low: Floats
    high: Floats

    @classmethod
    def normal(cls, value: Floats, mcse: Floats) -> "Estimate":
        """With the interval value ± 1.96·mcse."""
        return cls(value, mcse, value - Z * mcse, value + Z * mcse)


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation, even of values whose squares overflow."""
    count = values.shape[-1]
    average = values.sum(axis=-1) / count
    centred = values - average[..., None]
    deviation = np.sqrt(np.einsum("...k,...k", centred, centred) / (count - 1))
    if np.isinf(deviation + average).any() and np.isfinite(values).all() and (scale := np.abs(values).max()) > 1:
        average, deviation = (scale * moment for moment in _moments(values / scale))
    return average, deviation


def mean(values: Floats) -> Estimate:
    """The MCSE is sd/√K."""
    average, deviation = _moments(values)
    return Estimate.normal(average, deviation / np.sqrt(values.shape[-1]))


def proportion(events: Floats) -> Estimate:
    """The MCSE is √(p(1 − p)/K). The interval is Wilson's, which has a width even where p is 0 or 1."""
    count = np.float64(events.shape[-1])  # which may be 0
    share = events.sum(axis=-1) / count
    variance, shrink = share * (1 - share) / count, Z * Z / count
    centre, half = share + shrink / 2, Z * np.sqrt(variance + shrink / (4 * count))
    return Estimate(
        share,
        np.sqrt(variance),
        np.maximum((centre - half) / (1 + shrink), 0),
        np.minimum((centre + half) / (1 + shrink), 1),
    )


def root_mean(values: Floats) -> Estimate:
    """The root of the mean, by the delta method."""
    inner = mean(values)
    root = np.sqrt(inner.value)
    return Estimate.normal(root, inner.mcse / np.where(root > 0, 2 * root, 1))


def standard_deviation(values: Floats) -> Estimate:
    """The MCSE is (S/2)·√((kurtosis − 1)/K). The normal-theory formula is far too small for sparse estimators."""
    count = values.shape[-1]
    average, deviation = _moments(values)
    squares = np.square((values - average[..., None]) / np.where(deviation > 0, deviation, 1)[..., None])
    kurtosis = np.einsum("...k,...k", squares, squares) * count / (count - 1) ** 2 if count > 1 else np.nan
    return Estimate.normal(deviation, deviation / 2 * np.sqrt(np.maximum(kurtosis - 1, 0) / count))


def difference(values: Floats, baseline: Floats) -> Estimate:
    """The mean of paired differences."""
    return mean(values - baseline)


def ratio(values: Floats, baseline: Floats) -> Estimate:
    """The ratio of the means of paired values, by the delta method."""
    below = mean(baseline).value
    value = mean(values).value / below
    return Estimate.normal(value, mean(values - value * baseline).mcse / np.abs(below))


def dominated(losses: Floats, estimate: Estimate) -> list[int]:
    """The rows in which a few wild replications, the largest 1% but at least one, hold over half the total."""
    count = losses.shape[1]
    few, rows = max(count // 100, 1), []
    # By Cauchy-Schwarz that needs a large spread, which spares most rows a sort.
    for row in np.flatnonzero((count >= 20) & (few * (1 / count + (estimate.mcse / estimate.value) ** 2) > 0.25)):
        ordered = np.partition(losses[row], [count // 2, count - few])
        # Where most losses are exactly 0, as for a coefficient that is rarely selected, the rest are not wild.
        if ordered[count // 2] > 0 and (ordered[count - few :] / count).sum() > np.ravel(estimate.value)[row] / 2:
            rows.append(int(row))
    return rows

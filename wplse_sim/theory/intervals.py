"""Intervals [est − h, est + h] around a thresholded mean. Half-lengths are on the scale of θ."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from wplse_sim.arrays import Floats
from wplse_sim.theory.arguments import common_shape, numbers
from wplse_sim.theory.exact import ThresholdingLaw, thresholding
from wplse_sim.theory.rules import SCAD_A


def _scaled(law: ThresholdingLaw, n: ArrayLike, half_length: ArrayLike) -> Floats:
    """√n·h."""
    half_length = numbers("half_length", half_length, "finite and not negative")
    common_shape(theta=law.nu, mu=law.m, sigma=law.sigma, half_length=half_length)
    return np.sqrt(np.asarray(n, float)) * half_length


def _overshoot(law: ThresholdingLaw, reach: Floats) -> Floats:
    """P(X > reach) at the worst ν: just above `reach`, or for SCAD at reach + m."""
    worst = reach + (law.m if law.rule.kind == "scad" else 0)
    return ndtr(-(reach + law.rule.excess(worst + reach, law.m)) / law.sigma)


def coverage(
    kind: str, n: ArrayLike, theta: ArrayLike, mu: ArrayLike, half_length: ArrayLike,
    *, sigma: ArrayLike = 1.0, a: float = SCAD_A,
) -> Floats:  # fmt: skip
    """P(|est − θ| ≤ half_length). It jumps at |θ| = half_length."""
    law = thresholding(kind, n, theta, mu, sigma=sigma, a=a)
    reach = _scaled(law, n, half_length)
    # −X has the law of X at −θ, which gives P(X < −reach) without the atom.
    return law.cdf(reach) - ThresholdingLaw(law.rule, -law.nu, law.m, law.sigma).sf(reach)


def infimal_coverage(
    kind: str, n: ArrayLike, mu: ArrayLike, half_length: ArrayLike, *, sigma: ArrayLike = 1.0, a: float = SCAD_A
) -> Floats:
    """The infimum of the coverage over all θ."""
    law = thresholding(kind, n, 0.0, mu, sigma=sigma, a=a)
    reach = _scaled(law, n, half_length)
    return np.maximum(ndtr((reach - law.m) / law.sigma) - _overshoot(law, reach), 0)


def half_length(
    kind: str, n: ArrayLike, mu: ArrayLike, level: ArrayLike = 0.95, *, sigma: ArrayLike = 1.0, a: float = SCAD_A
) -> Floats:
    """The least half-length whose coverage is at least `level` at every θ: that of the shortest honest interval."""
    law = thresholding(kind, n, 0.0, mu, sigma=sigma, a=a)
    miss = 1 - numbers("level", level, "strictly between 0 and 1")
    low = np.zeros(common_shape(mu=law.m, sigma=law.sigma, level=miss))
    high = law.m + law.sigma * (1 - ndtri(miss / 2))
    for _ in range(64):  # Bisection, to the last bit.
        middle = (low + high) / 2
        short = ndtr((law.m - middle) / law.sigma) + _overshoot(law, middle) > miss
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return high / np.sqrt(np.asarray(n, float))

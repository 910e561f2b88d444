"""The exact law of a thresholded mean of n independent N(θ, σ²) observations."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from wplse_sim.arrays import Floats
from wplse_sim.errors import InputError
from wplse_sim.theory.arguments import RandomState, common_shape, numbers
from wplse_sim.theory.rules import SCAD_A, Rule, rule

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_PANELS = np.array([0, 0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16, 19])  # short at first, where a far tail falls steeply


def _normal_density(z: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


@dataclass(frozen=True, eq=False)
class ThresholdingLaw:
    """The law of X = √n(est − θ) = T(ν + σZ) − ν: an atom at −ν, and a density. Arguments broadcast."""

    rule: Rule
    nu: Floats  # √n θ
    m: Floats  # √n μ
    sigma: Floats

    @property
    def atom_location(self) -> Floats:
        """−√n θ, the value of X when the estimate is 0."""
        return 0.0 - self.nu

    @property
    def atom(self) -> Floats:
        """P(est = 0)."""
        return ndtr((self.m - abs(self.nu)) / self.sigma) - ndtr((-self.m - abs(self.nu)) / self.sigma)

    @property
    def selection_probability(self) -> Floats:
        """P(est ≠ 0)."""
        return ndtr((abs(self.nu) - self.m) / self.sigma) + ndtr((-self.m - abs(self.nu)) / self.sigma)

    def _score(self, x: ArrayLike) -> Floats:
        """The z for which X ≤ x exactly when Z ≤ z."""
        x = np.asarray(x, float)
        w = x + (self.nu + 0.0)  # Adding 0.0 clears the sign of −0.0, which would leave out the atom.
        return (x + np.copysign(self.rule.excess(np.abs(w), self.m), w)) / self.sigma

    def _value(self, z: Floats) -> Floats:
        """X, given Z."""
        y = self.nu + self.sigma * z
        moved = self.sigma * z - np.copysign(self.rule.shrinkage(np.abs(y), self.m), y)
        return np.where(np.abs(y) <= self.m, self.atom_location, moved)[()]

    def cdf(self, x: ArrayLike) -> Floats:
        """P(X ≤ x)."""
        return ndtr(self._score(x))

    def sf(self, x: ArrayLike) -> Floats:
        """P(X > x)."""
        return ndtr(-self._score(x))

    def logcdf(self, x: ArrayLike) -> Floats:
        """log P(X ≤ x)."""
        return log_ndtr(self._score(x))

    def logsf(self, x: ArrayLike) -> Floats:
        """log P(X > x)."""
        return log_ndtr(-self._score(x))

    def pdf(self, x: ArrayLike) -> Floats:
        """The density of the continuous part, which integrates to 1 − atom."""
        slope = self.rule.slope(np.abs(np.asarray(x, float) + self.nu), self.m)
        return _normal_density(self._score(x)) * slope / self.sigma

    def ppf(self, q: ArrayLike) -> Floats:
        """The least x with cdf(x) ≥ q; NaN outside [0, 1]."""
        return self._value(ndtri(np.asarray(q, float)))

    def isf(self, q: ArrayLike) -> Floats:
        """ppf(1 − q), accurate for small q."""
        return self._value(-ndtri(np.asarray(q, float)))

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: RandomState = None) -> Floats:
        """Draws of X; by default one for each value of the parameters."""
        shape = common_shape(theta=self.nu, mu=self.m, sigma=self.sigma)
        z = np.random.default_rng(random_state).standard_normal(shape if size is None else size)
        if common_shape(size=z, parameters=np.broadcast_to(0.0, shape)) != z.shape:
            raise InputError(f"size must end in the parameters' shape {shape}, got {size}")
        return self._value(z)

    def mean(self) -> Floats:
        """E X: √n times the bias."""
        return self._expect(lambda x: x)

    def var(self) -> Floats:
        """Var X."""
        mean = self.mean()
        return self._expect(lambda x: (x - mean) ** 2)

    def std(self) -> Floats:
        """The standard deviation of X."""
        return np.sqrt(self.var())

    def risk(self) -> Floats:
        """E X² = n·E(est − θ)². The sample mean has σ²."""
        return self._expect(np.square)

    def _expect(self, function: Callable[[Floats], Floats]) -> Floats:
        """E function(X), by Gauss-Legendre panels on each side of the atom."""
        total = self.atom * function(self.atom_location)
        shape = (-1, *[1] * np.ndim(total))
        # SCAD has kinks at 2m and am, and the adaptive Lasso's m²/y needs panels that grow geometrically.
        kinks = np.array([2, self.rule.a, *4.0 ** np.arange(1, 11)]).reshape(shape) * self.m
        for side in (1, -1):
            start = np.maximum((self.m - side * self.nu) / self.sigma, -9.0)
            inner = np.clip((kinks - side * self.nu) / self.sigma, start, start + _PANELS[-1])
            edges = np.sort(np.concatenate([start + _PANELS.reshape(shape), inner]), axis=0)
            for low, high in pairwise(edges):
                z = low + (high - low) / 2 * (1 + _NODES.reshape(shape))
                values = function(self._value(side * z)) * _normal_density(z)
                total = total + (high - low) / 2 * np.tensordot(_WEIGHTS, values, 1)
        return total


def thresholding(
    kind: str, n: ArrayLike, theta: ArrayLike, mu: ArrayLike, *, sigma: ArrayLike = 1.0, a: float = SCAD_A
) -> ThresholdingLaw:
    """The law of √n(est − θ), where est is the sample mean thresholded at μ and σ is the known noise level.

    `kind` is "hard", "soft", "scad" (with the constant `a`) or "adaptive".
    """
    root, sigma = np.sqrt(numbers("n", n, "positive")), numbers("sigma", sigma, "positive")
    theta, mu = numbers("theta", theta, "finite"), numbers("mu", mu, "finite and not negative")
    common_shape(n=root, theta=theta, mu=mu, sigma=sigma)
    return ThresholdingLaw(rule(kind, a), root * theta, root * mu, sigma)


def uniform_rate(n: ArrayLike, mu: ArrayLike, *, sigma: ArrayLike = 1.0) -> Floats:
    """min(√n/σ, 1/μ): the factor that keeps est − θ bounded in probability uniformly in θ, for all four rules."""
    law = thresholding("soft", n, 0.0, mu, sigma=sigma)
    return np.sqrt(np.asarray(n, float)) / np.maximum(law.sigma, law.m)

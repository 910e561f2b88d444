"""Limit laws of the Lasso, the bridge and the adaptive Lasso in a regression with fixed p.

√n(b − β) tends to the minimiser of u'Mu − 2u'W + λ0·P(u), with W ~ N(0, Γ). Block 1 holds the non-zero coefficients,
whose signs are s, and block 2 the zeros. Eliminating u1 leaves v'Gv − 2v'(KW + eη) + λ0·Σ pen(v_j) for u2, where
K = [−M21 M11⁻¹, I], G = KMK', η = M21 M11⁻¹ s, and e is λ0/2 for the Lasso and otherwise 0.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wplse_sim.arrays import Floats
from wplse_sim.errors import InputError, suggest
from wplse_sim.report.estimates import proportion
from wplse_sim.solvers.descent import ENUMERATION_LIMIT
from wplse_sim.solvers.gram import Grams
from wplse_sim.solvers.paths import Grid
from wplse_sim.solvers.penalty import Bridge, Lasso
from wplse_sim.theory.arguments import RandomState, draw_count, number

PENALTIES = ("lasso", "adaptive", "bridge")
_MOST_INTEGRATED = {"lasso": 12, "adaptive": 0, "bridge": 1}  # zeros, for a selection probability without simulation
_ENTRIES_AT_ONCE = 1_000_000


class Probability(NamedTuple):
    """A probability and its Monte Carlo standard error, which is 0 unless it was simulated."""

    value: float
    mcse: float = 0.0


def _correlation(covariance: Floats) -> tuple[Floats, Floats]:
    """The correlation matrix and the standard deviations, with 1 in place of 0."""
    scale = np.sqrt(np.maximum(covariance.diagonal(), 0))
    scale[scale == 0] = 1.0
    return covariance / scale / scale[:, None], scale


def _root(covariance: Floats) -> Floats:
    """An R with R'R = covariance, which may be singular or badly scaled."""
    correlation, scale = _correlation(covariance)
    values, vectors = np.linalg.eigh(correlation)
    return (vectors * np.sqrt(np.where(values > 1e-14, values, 0))) @ vectors.T * scale


def _rectangle(covariance: Floats, lower: Floats, upper: Floats) -> float:
    """P(lower ≤ R ≤ upper) for R ~ N(0, covariance)."""
    from scipy.stats import multivariate_normal

    random = covariance.diagonal() > 0
    certain = float(((lower <= 0) & (upper >= 0))[~random].all())
    if not random.any():
        return certain
    correlation, scale = _correlation(covariance[np.ix_(random, random)])
    law = multivariate_normal(cov=correlation, allow_singular=True, seed=0, maxpts=200_000)
    return certain * float(law.cdf(upper[random] / scale, lower_limit=lower[random] / scale))


class RegressionLimits:
    """The limits under one weighting, given M (`gram`) and Γ (`noise`). Results leave out the intercept.

    Where Γ does not exist, `noise` is the reason. `pilot` holds C, B and the covariance of the pilot's score with W.
    """

    def __init__(
        self,
        beta: Floats,
        intercept: bool,
        gram: Floats,
        noise: Floats | str,
        pilot: tuple[Floats, Floats, Floats] | None,
    ) -> None:
        if np.linalg.eigvalsh(_correlation(gram)[0])[0] < 1e-12:
            raise InputError("the covariates are collinear, or as good as that once weighted")
        self._gram, self._given_noise, self._pilot, self._skip = gram, noise, pilot, int(intercept)
        # An intercept belongs to block 1, with no penalty and so no sign.
        self._one = np.concatenate([[True] * intercept, beta != 0]).astype(bool)
        self._two, self._signs = ~self._one, np.sign(np.concatenate([[0] * intercept, beta]))[self._one]
        self._inverse = np.linalg.inv(gram[np.ix_(self._one, self._one)])
        self._regression = gram[np.ix_(self._two, self._one)] @ self._inverse
        self._K = np.eye(len(gram))[self._two]
        self._K[:, self._one] = -self._regression
        self._G = self._K @ gram @ self._K.T

    @property
    def _noise(self) -> Floats:
        if isinstance(self._given_noise, str):
            raise InputError(self._given_noise)
        return self._given_noise

    @property
    def covariance(self) -> Floats:
        """M11⁻¹Γ11M11⁻¹, of the non-zero coefficients when the support is known: the sandwich, or the oracle D11⁻¹."""
        covariance = self._inverse @ self._noise[np.ix_(self._one, self._one)] @ self._inverse
        return covariance[self._skip :, self._skip :]

    @property
    def irrepresentable(self) -> float:
        """max |η_j|. Below 1 the consistently tuned Lasso selects correctly in the limit; above 1 it does not."""
        return float(np.abs(self._regression @ self._signs).max(initial=0.0))

    def lasso_limit(self) -> Floats:
        """The limit of (n/λ_n)(b − β) for the Lasso with λ_n/√n → ∞ and λ_n/n → 0. It is not random."""
        return self._minimise("lasso", 1.0, 0.5, np.zeros((1, len(self._gram))), np.ones((1, len(self._G))))[0]

    def sample(
        self, penalty: str, lam0: float, size: int = 10_000, random_state: RandomState = None,
        *, gamma: float = 1.0, q: float = 0.5,
    ) -> Floats:  # fmt: skip
        """Draws (size × p) from the limit of √n(b − β), with exact zeros.

        λ0 is the limit of λ_n/√n for "lasso", of λ_n/n^(q/2) for "bridge", and of λ_n·n^((γ − 1)/2) for "adaptive",
        whose pilot is unweighted least squares. For the last two it may be infinite, if λ_n/√n → 0.
        """
        lam0, gamma, q = self._checked(penalty, lam0, gamma, q)
        if penalty == "lasso" and lam0 == math.inf:
            raise InputError("at lam0 = inf the Lasso converges more slowly than √n; use lasso_limit()")
        draws = self._draws(penalty == "adaptive" and 0 < lam0 < math.inf, gamma, size, random_state)
        return np.concatenate([self._minimise(penalty, lam0, q, W, weight) for W, weight in draws])

    def selection_probability(
        self, penalty: str, lam0: float, size: int = 100_000, random_state: RandomState = 0,
        *, gamma: float = 1.0, q: float = 0.5,
    ) -> Probability:  # fmt: skip
        """The limiting probability of selecting exactly the non-zero coefficients. λ0 is as in `sample`.

        It is integrated for the Lasso with up to 12 zeros and the bridge with one, and else simulated `size` times.
        """
        lam0, gamma, q = self._checked(penalty, lam0, gamma, q)
        covariance = self._K @ self._noise @ self._K.T
        if not len(self._G) or lam0 == 0:
            return Probability(float(not len(self._G)))
        if lam0 == math.inf:
            if penalty == "lasso" and abs(self.irrepresentable - 1) < 1e-9:
                raise InputError(
                    "at lam0 = inf and an irrepresentable index of 1 the limit depends on the sequence λ_n"
                )
            return Probability(float(penalty != "lasso" or self.irrepresentable < 1))
        # Beyond these bounds on |KW + eη|, one coefficient gains by leaving 0 on its own.
        bound, shift = np.full(len(self._G), lam0 / 2), self._shift(penalty, lam0)
        if penalty == "bridge":
            # The λ at which a coefficient enters grows as its correlation to the power 2 − q.
            ones = np.ones(len(self._G))
            bound = (lam0 / Bridge(q).entry(ones, self._G.diagonal(), ones)) ** (1 / (2 - q))
        if len(self._G) <= _MOST_INTEGRATED[penalty]:
            return Probability(_rectangle(covariance, -bound - shift, bound - shift))
        events = []
        for W, weight in self._draws(penalty == "adaptive", gamma, size, random_state):
            correct = (np.abs(W @ self._K.T + shift) <= bound * weight).all(axis=1)
            if penalty == "bridge" and correct.any():  # Several coefficients may still gain by leaving together.
                correct[correct] = ~self._zeros(penalty, lam0, q, W[correct], weight[correct]).any(axis=1)
            events.append(correct)
        estimate = proportion(np.concatenate(events))
        return Probability(float(estimate.value), float(estimate.mcse))

    def _checked(self, penalty: str, lam0: float, gamma: float, q: float) -> tuple[float, float, float]:
        if penalty not in PENALTIES:
            raise InputError(f"unknown penalty {penalty!r}; {suggest(penalty, PENALTIES)}")
        lam0 = number("lam0", lam0, "at least 0")
        if penalty == "bridge" and len(self._G) > ENUMERATION_LIMIT and 0 < lam0 < math.inf:
            raise InputError(f"the bridge's limit allows up to {ENUMERATION_LIMIT} zeros in β, got {len(self._G)}")
        return lam0, number("gamma", gamma, "positive"), number("q", q, "strictly between 0 and 1")

    def _shift(self, penalty: str, lam0: float) -> Floats:
        """eη."""
        return self._regression @ self._signs * (lam0 / 2 if penalty == "lasso" else 0.0)

    def _draws(
        self, adaptive: bool, gamma: float, size: int, random_state: RandomState
    ) -> Iterator[tuple[Floats, Floats]]:
        """W, and the penalty weights of block 2, a bounded number at a time."""
        size, rng, p = draw_count(size), np.random.default_rng(random_state), len(self._gram)
        root = _root(self._noise)
        if adaptive:
            if self._pilot is None:
                raise InputError("the least-squares pilot has no normal limit without B")
            C, B, cross = self._pilot
            root = _root(np.block([[self._noise, cross], [cross, B]]))
            root[:, p:] = np.linalg.solve(C, root[:, p:].T).T  # The pilot's limit Z, drawn jointly with W.
        for first in range(0, size, step := _ENTRIES_AT_ONCE // (p + 1) ** 2 + 1):
            joint = rng.standard_normal((min(step, size - first), len(root))) @ root
            with np.errstate(divide="ignore", over="ignore"):
                weight = np.abs(joint[:, p:][:, self._two]) ** -gamma if adaptive else np.ones(len(self._G))
            yield joint[:, :p], np.array(np.broadcast_to(weight, (len(joint), len(self._G))), order="C")

    def _zeros(self, penalty: str, lam0: float, q: float, W: Floats, weight: Floats) -> Floats:
        """u2 for each row of W."""
        count, k = weight.shape
        if not k or lam0 == math.inf:
            return np.zeros((count, k))
        target = W @ self._K.T + self._shift(penalty, lam0)
        unpenalised = np.linalg.solve(self._G, target.T).T
        if lam0 == 0:
            return unpenalised
        gram = np.empty((count, k + 1, k + 1))
        gram[:, :k, :k], gram[:, k, :k], gram[:, :k, k] = self._G, target, target
        gram[:, k, k] = np.einsum("ij,ij->i", target, unpenalised)
        problems, lam = Grams(gram, np.ones(count), k), np.full(count, lam0)
        with np.errstate(all="ignore"):
            solver = Bridge(q) if penalty == "bridge" else Lasso()
            return solver.solve(problems, weight, Grid.single(lam)).at(lam)

    def _minimise(self, penalty: str, lam0: float, q: float, W: Floats, weight: Floats) -> Floats:
        u = np.empty(W.shape)
        u[:, self._two] = self._zeros(penalty, lam0, q, W, weight)
        pull = self._signs * (lam0 / 2 if penalty == "lasso" else 0.0)
        u[:, self._one] = (W[:, self._one] - pull) @ self._inverse - u[:, self._two] @ self._regression
        return u[:, self._skip :]

"""The matrices C = E xx', B = E σ²xx' and D = E xx'/σ² of a heteroscedastic regression."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from wplse_sim.arrays import Floats
from wplse_sim.errors import InputError
from wplse_sim.formula import Formula
from wplse_sim.records.manifest import full_name
from wplse_sim.study.designs import Gaussian
from wplse_sim.study.load import Source, load_study
from wplse_sim.study.scenario import Scenario
from wplse_sim.theory.arguments import number, numbers
from wplse_sim.theory.quadrature import NoIntegral, normal_rule
from wplse_sim.theory.regression import RegressionLimits

MAX_COVARIATES = 200
_LINES = 8  # of each of two kinds, searched for divergence where σ depends on several directions

Factor = Callable[[Floats], Floats]
"""log f as a function of log σ."""


@dataclass(frozen=True, eq=False)
class Moments:
    """A matrix that does not exist is None, and `missing` says why. With an intercept, x begins with a 1."""

    beta: Floats
    intercept: bool
    C: Floats
    B: Floats | None
    D: Floats | None
    missing: dict[str, str] = field(default_factory=dict)
    # With a floor under the weights' σ: E w·xx', E w²σ²xx' and E wσ²xx'. Without one they are D, D and C.
    floored: tuple[Floats | None, ...] | None = None

    @cached_property
    def unweighted(self) -> RegressionLimits:
        """The limits of the unweighted estimators."""
        if self.B is None:
            return RegressionLimits(self.beta, self.intercept, self.C, self.missing["B"], None)
        return RegressionLimits(self.beta, self.intercept, self.C, self.B, (self.C, self.B, self.B))

    @cached_property
    def weighted(self) -> RegressionLimits:
        """The limits of the estimators with weights 1/σ², or 1/max(σ, floor × its median)²."""
        gram, noise, cross = self.floored or (self.D, self.D, self.C)
        if gram is None or noise is None or cross is None:
            raise InputError(self.missing["the floored D" if self.floored else "D"])
        pilot = None if self.B is None else (self.C, self.B, cross)
        return RegressionLimits(self.beta, self.intercept, gram, noise, pilot)

    @property
    def gain(self) -> Floats:
        """The unweighted over the weighted variance of each non-zero coefficient, when the support is known."""
        return self.unweighted.covariance.diagonal() / self.weighted.covariance.diagonal()


class _Missing(ArithmeticError):
    """The rest of a sentence that begins with a matrix's name."""


def _assemble(beta: Floats, intercept: bool, C: Floats, average: Callable[[Factor], Floats], least: float) -> Moments:
    """`average` gives E f(σ)xx', and `least` is the floor under the σ of the weights."""
    missing = {}

    def attempt(name: str, factor: Factor) -> Floats | None:
        try:
            with np.errstate(all="ignore"):
                matrix = average(factor)
            if not np.isfinite(matrix).all():
                raise _Missing("is too large to compute")
        except _Missing as reason:
            missing[name] = f"{name} {reason}"
            return None
        return (matrix + matrix.T) / 2

    B, D, floored = attempt("B", lambda s: 2 * s), attempt("D", lambda s: -2 * s), None
    if least:
        low = np.log(least)
        factors: list[Factor] = [
            lambda s: -2 * np.maximum(s, low),
            lambda s: -2 * low - 2 * np.abs(s - low),
            lambda s: 2 * np.minimum(s - low, 0),
        ]
        floored = tuple(attempt("the floored D", factor) for factor in factors)
    return Moments(beta, intercept, C, B, D, missing, floored)


def _least_sigma(floor: float, sigma: Floats, probability: Floats) -> float:
    valid = sigma >= 0
    median = float(np.quantile(sigma[valid], 0.5, weights=probability[valid], method="inverted_cdf"))
    return floor * median


def row_moments(
    X: ArrayLike, sigma: ArrayLike, beta: ArrayLike, *, intercept: bool = False, floor: float = 0.0
) -> Moments:
    """The matrices of a design whose rows X are equally frequent, each with its own σ."""
    X, beta = numbers("X", X, "finite"), numbers("beta", beta, "finite")
    sigma = numbers("sigma", sigma, "finite and not negative")
    if X.ndim != 2 or not X.size or beta.shape != X.shape[1:] or sigma.shape not in ((), X.shape[:1]):
        shapes = f"{X.shape}, {sigma.shape} and {beta.shape}"
        raise InputError(f"X must be a matrix, with one sigma per row and one beta per column; the shapes are {shapes}")
    deviation = np.broadcast_to(sigma, len(X))
    rows = np.column_stack([np.ones(len(X)), X]) if intercept else X

    def average(factor: Factor) -> Floats:
        values = np.exp(factor(np.log(deviation)))
        if np.isinf(values[deviation == 0]).any():
            raise _Missing("does not exist: σ is 0 in some rows")
        return (rows.T * values) @ rows / len(rows)

    least = number("floor", floor, "finite and not negative") * float(np.median(deviation))
    return _assemble(beta, intercept, rows.T @ rows / len(rows), average, least)


class _NormalDesign:
    """x = Lz + e, where σ depends only on the standard normal vector z, and e is independent of it."""

    def __init__(self, scenario: Scenario) -> None:
        assert scenario.beta is not None and isinstance(scenario.sigma.rule, Formula)
        self.scenario, self.rule, identity = scenario, scenario.sigma.rule, np.eye(scenario.p)
        named = {"eta": scenario.beta} if scenario.sigma.uses_index else {}
        named |= {name: identity[int(name[1:]) - 1] for name in sorted(self.rule.names) if name.startswith("x")}
        self.names, self.directions = list(named), np.array([*named.values()] or [0 * scenario.beta])
        omega = scenario.design.moment(identity)
        values, vectors = np.linalg.eigh(self.directions @ omega @ self.directions.T)
        kept = values > 1e-12 * values[-1]
        self.whiten = (vectors[:, kept] / np.sqrt(values[kept])).T
        self.loading = omega @ self.directions.T @ self.whiten.T
        self.rank = int(kept.sum())
        self.skip = 0 if scenario.intercept else 1  # of the leading row and column
        # If x is a function of z alone, E f itself is not needed, and may be infinite.
        self.bare = self.rank == scenario.p and not scenario.intercept
        self.rest = 0 * omega if self.rank == scenario.p else omega - self.loading @ self.loading.T
        self.C = self._lift(np.eye(self.rank + 1))

    def _lift(self, small: Floats) -> Floats:
        """E f·xx' from E f·(1, z)(1, z)'."""
        lift = np.zeros((self.scenario.p + 1, self.rank + 1))
        lift[0, 0], lift[1:, 1:] = 1.0, self.loading
        matrix = lift @ small @ lift.T
        matrix[1:, 1:] += small[0, 0] * self.rest
        return matrix[self.skip :, self.skip :]

    def _variables(self, z: Floats) -> dict[str, Floats]:
        return dict(zip(self.names, np.moveaxis(z @ (self.directions @ self.loading).T, -1, 0), strict=False))

    def _log_factor(self, factor: Factor, z: Floats) -> Floats:
        """log f at points z, on the last axis. Where σ is not a number, as in failed replications, f is 0."""
        scenario, variables = self.scenario, self._variables(z)
        others = {"mu": variables.get("eta", 0.0) + scenario.intercept, "n": float(scenario.n), "p": float(scenario.p)}
        sigma = np.broadcast_to(self.rule(variables | others) * scenario.sigma.scale, z.shape[:-1])
        return np.where(np.isnan(sigma), -np.inf, factor(np.log(np.abs(sigma))))

    def _along(self, factor: Factor, start: Floats, direction: Floats, power: int) -> tuple[Floats, Floats]:
        """The rule for a line, on which the integrand carries the factor |t|^power."""

        def log_size(t: Floats) -> Floats:
            return np.log(start @ start + t * t + (not self.bare)) + (power * np.log(np.abs(t)) if power else 0)

        try:
            return normal_rule(lambda t: self._log_factor(factor, start + t[..., None] * direction), log_size)
        except NoIntegral as failure:
            small = factor(np.array(-np.inf)) == np.inf
            if not failure.certain:
                raise _Missing("cannot be computed: its integral is too large, or converges too slowly") from None
            if failure.pole is None:
                raise _Missing(f"does not exist: σ {'falls' if small else 'grows'} too fast in the tails") from None
            place = self._variables(start + failure.pole * direction)
            at = ", ".join(f"{name} = {round(float(value), 9):z.3g}" for name, value in place.items())
            raise _Missing(f"does not exist: σ {'reaches 0' if small else 'is infinite'} at {at}") from None

    def average(self, factor: Factor) -> Floats:
        """E f(σ)xx'."""
        if self.rank == 0:
            if (constant := np.exp(self._log_factor(factor, np.zeros(0)))) == np.inf:
                raise _Missing("does not exist: σ is 0")
            return constant * self.C
        if self.rank == 1:
            z, mass = self._along(factor, np.zeros(1), np.ones(1), 0)
        else:
            z, mass = self._scattered(factor)
        features = np.vstack([np.ones(len(mass)), z])
        return self._lift((features * mass) @ features.T)

    def _scattered(self, factor: Factor) -> tuple[Floats, Floats]:
        """The design's own quasi-random points, once no line shows a divergence."""
        for start, direction in np.random.default_rng(0).standard_normal((_LINES, 2, self.rank)):
            direction /= np.linalg.norm(direction)
            self._along(factor, start - (start @ direction) * direction, direction, 0)
            self._along(factor, 0 * start, direction, self.rank - 1)  # in polar coordinates
        points, probability = self.scenario.design.project(self.directions, precise=True)
        # Importance sampling from a wider normal law, since f is often largest in the tails.
        spread = 1 + 2 / self.rank
        z = spread * self.whiten @ points
        ratio = self.rank * np.log(spread) - np.square(z).sum(axis=0) * (1 - spread**-2) / 2
        mass = probability * np.exp(self._log_factor(factor, z.T) + ratio)
        shares = mass * (np.square(z).sum(axis=0) + (not self.bare))
        if shares.max() > 0.005 * shares.sum():
            raise _Missing("cannot be computed: a few extreme values of σ dominate it, and it may not exist")
        return z, mass


def scenario_moments(scenario: Scenario, floor: float = 0.0) -> Moments:
    """The matrices of a scenario, with its β and σ held at their values for its n."""
    floor = number("floor", floor, "finite and not negative")
    if scenario.generator or scenario.beta is None:
        raise InputError("the law of the samples that a generator draws is not known")
    if scenario.p > MAX_COVARIATES:
        raise InputError(f"these limits hold p fixed and allow p up to {MAX_COVARIATES}, got {scenario.p:,}")
    with np.errstate(all="ignore"):
        if not isinstance(scenario.design, Gaussian):
            X = scenario.design.project(np.eye(scenario.p), precise=True)[0].T
            sigma = scenario.sigma(X @ scenario.beta, X, scenario.intercept)
            return row_moments(X, sigma, scenario.beta, intercept=bool(scenario.intercept), floor=floor)
        _, _, probability, sigma = scenario.sigma_law(scenario.sigma, precise=bool(floor))
    design = _NormalDesign(scenario)
    least = floor and _least_sigma(floor, sigma, probability)
    return _assemble(scenario.beta, bool(scenario.intercept), design.C, design.average, least)


def study_moments(study: Source, *, floor: float = 0.0) -> dict[str, Moments]:
    """The matrices of each scenario of a study (a path or a dict), by the scenario's full name."""
    loaded, found = load_study(study), {}
    for scenario, entry in zip(loaded.scenarios, loaded.manifest.scenarios, strict=True):
        try:
            found[full_name(entry)] = scenario_moments(scenario, floor)
        except InputError as error:
            raise InputError(f"in the scenario {full_name(entry)}: {error}") from None
    return found

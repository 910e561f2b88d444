"""Tests of constant error variance, from the residuals and fitted values of one fit."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from wplse_sim.arrays import Floats

LEVEL = 0.05
FEWEST_ROWS = 10
"""With fewer, the limiting laws behind the p-values mean nothing."""


@dataclass(frozen=True)
class Outcome:
    """One test's result. Both numbers are NaN where the test does not exist."""

    statistic: float = math.nan
    p_value: float = math.nan


@dataclass(frozen=True)
class VarianceTests:
    """The tests of one fit. The first leads: docs/fit.md has their measured size and power."""

    breusch_pagan_quadratic: Outcome = Outcome()
    breusch_pagan: Outcome = Outcome()
    dette_munk: Outcome = Outcome()
    obstacle: str = ""  # why nothing could be tested

    def named(self) -> dict[str, Outcome]:
        """The outcomes by title, the leading one first."""
        return {
            "Breusch-Pagan, quadratic": self.breusch_pagan_quadratic,
            "Breusch-Pagan, linear": self.breusch_pagan,
            "Dette-Munk type": self.dette_munk,
        }

    def verdict(self, weighted: bool = False) -> str:
        """The leading test in words. `weighted` says that the residuals were divided by a σ fitted to the same rows."""
        if self.obstacle:
            return f"Constant variance cannot be tested: {self.obstacle}."
        p_value = self.breusch_pagan_quadratic.p_value
        evidence = f"(Breusch-Pagan, p {'< 0.0001' if p_value < 1e-4 else f'= {p_value:.2g}'})"
        if not weighted:
            finding = "The" if p_value < LEVEL else "There is no clear sign that the"
            return f"{finding} error variance changes with the fitted value {evidence}."
        if p_value < LEVEL:
            return f"After weighting the spread still changes with the fitted value {evidence}: σ misses part of it."
        return (
            f"After weighting the spread shows no clear pattern {evidence}. "
            "σ was fitted to these same rows, so this does not prove it right."
        )


def constant_variance_tests(residuals: Floats, fitted: Floats) -> VarianceTests:
    """Test whether the residuals' variance changes with the fitted value. The order of the rows does not matter."""
    residuals, fitted = np.asarray(residuals, float), np.asarray(fitted, float)
    if len(fitted) < FEWEST_ROWS:
        return VarianceTests(obstacle=f"it takes at least {FEWEST_ROWS} rows")
    if not (np.isfinite(residuals).all() and np.isfinite(fitted).all()):
        return VarianceTests(obstacle="some residuals are not finite")
    if np.ptp(fitted) <= 1e-13 * np.abs(fitted).max():
        return VarianceTests(obstacle="the fitted values are all the same")
    if np.ptp(np.abs(residuals)) <= 1e-13 * np.abs(residuals).max() or not residuals.any():
        return VarianceTests(obstacle="the residuals all have the same size")
    # Files are often sorted by the response, so tied rows are shuffled. The seed comes from the data: one fixed
    # shuffle of sorted values would repeat one pattern of ranks in every sample, and the size would be wrong.
    rng = np.random.default_rng(int(1e6 * np.abs(_unit(residuals)).mean()))
    order = rng.permutation(np.lexsort((residuals, fitted)))
    order = order[np.argsort(fitted[order], kind="stable")]
    return VarianceTests(
        breusch_pagan(residuals, fitted, 2), breusch_pagan(residuals, fitted, 1), dette_munk(residuals[order])
    )


def breusch_pagan(residuals: Floats, index: Floats, degree: int = 1) -> Outcome:
    """The studentised test: n·R² from regressing the squared residuals on a polynomial in the index, against χ²."""
    squares, index = _unit(_unit(residuals) ** 2, centre=True), _unit(index, centre=True)
    design = np.vander(index, degree + 1)
    coef, _, rank, _ = np.linalg.lstsq(design, squares, rcond=1e-9)
    if rank < 2 or not squares.any():
        return Outcome()
    statistic = float(len(squares) * np.sum((design @ coef) ** 2) / np.sum(squares**2))
    return Outcome(statistic, float(chdtrc(rank - 1, statistic)))


def dette_munk(ordered: Floats) -> Outcome:
    """A Dette-Munk type test, for values in the order of a covariate: z = 4√n·(T/S² + m4/n)/v, one-sided.

    With R the successive differences, S = mean(R²)/2 and T = mean(R_j²·R_(j+2)²)/4 − S², which estimates the variance
    of σ² across the design. v² = 6·m4² + 4·m4 + 6 + 8·m3², from the errors' estimated skewness m3 and kurtosis m4.
    """
    n, step = len(ordered), np.diff(ordered)
    if n < 4 or not step.any():
        return Outcome()
    step = _unit(step)
    step /= np.sqrt(np.mean(step**2) / 2)  # Now S = 1.
    spread = np.mean(step[:-2] ** 2 * step[2:] ** 2) / 4 - 1
    kurtosis = max(1.0, np.mean(step**4) / 2 - 3)
    skewness = np.mean((step[:-1] - step[1:]) ** 3) / 6
    z = 4 * (spread + kurtosis / n) * np.sqrt(n / (6 * kurtosis**2 + 4 * kurtosis + 6 + 8 * skewness**2))
    return Outcome(float(z), float(ndtr(-z)))


def _unit(values: Floats, centre: bool = False) -> Floats:
    """Scaled into [−1, 1], so that powers neither overflow nor vanish."""
    values = values - values.mean() if centre else values
    return values / (np.abs(values).max() or 1.0)

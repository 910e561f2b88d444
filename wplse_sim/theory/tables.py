"""The theory's numbers as tables."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from wplse_sim.arrays import Floats
from wplse_sim.errors import InputError
from wplse_sim.report.estimates import Estimate, mean, proportion, standard_deviation
from wplse_sim.report.tables import Number, Table
from wplse_sim.theory.exact import thresholding
from wplse_sim.theory.impossibility import cdf_error_bound, cdf_error_rates
from wplse_sim.theory.intervals import half_length, infimal_coverage
from wplse_sim.theory.moments import Moments
from wplse_sim.theory.regression import Probability, RegressionLimits
from wplse_sim.theory.rules import KINDS

NAMES = {"hard": "hard", "soft": "soft (Lasso)", "scad": "SCAD", "adaptive": "adaptive Lasso"}
WEIGHTINGS = ("unweighted", "weighted")
_BRACKETS = "Monte Carlo standard errors are in brackets."

Rows = dict[tuple[str, ...], Sequence[Number]]


def _table(
    name: str, caption: str, titles: list[str], rows: Rows, columns: Sequence[str],
    notes: Sequence[str] = (),
) -> Table:  # fmt: skip
    cells = {(i, j): cell for i, row in enumerate(rows.values()) for j, cell in enumerate(row)}
    simulated = any(not math.isnan(cell.mcse) for cell in cells.values())
    return Table(name, caption, titles, list(rows), [(column,) for column in columns], cells, simulated, list(notes))


def _decimals(values: Sequence[float]) -> int:
    """Four, or more if that shows the largest value to fewer than four digits."""
    largest = max((abs(value) for value in values if value and math.isfinite(value)), default=1.0)
    return max(4, min(3 - math.floor(math.log10(largest)), 12))


def _numbers(values: Sequence[float], digits: int | None = None) -> list[Number]:
    return [Number(float(value), digits=digits or _decimals(values)) for value in values]


def exact_table(n: int, theta: float, mu: float, sigma: float, level: float) -> Table:
    """The exact quantities of the four thresholding rules."""
    laws = [thresholding(kind, n, theta, mu, sigma=sigma) for kind in KINDS]
    honest = [float(half_length(kind, n, mu, level, sigma=sigma)) for kind in KINDS]
    usual = -ndtri((1 - level) / 2) * sigma / math.sqrt(n)
    rows = {
        "P(est = 0)": [*(law.atom for law in laws), 0.0],
        "√n × bias": [*(law.mean() for law in laws), 0.0],
        "√n × standard deviation": [*(law.std() for law in laws), sigma],
        "n × mean squared error": [*(law.risk() for law in laws), sigma**2],
        "honest half-length": [*honest, usual],
        "least coverage, usual half-length": [*(infimal_coverage(k, n, mu, usual, sigma=sigma) for k in KINDS), level],
    }
    caption = f"Thresholding at n = {n:,}, θ = {theta:g}, μ = {mu:g}, σ = {sigma:g}"
    note = f"The honest half-length is the least that covers with probability {level:g} at every θ."
    body: Rows = {(name,): _numbers(values) for name, values in rows.items()}
    usual_note = "The usual one is the sample mean's."
    return _table("exact", caption, ["quantity"], body, [*NAMES.values(), "sample mean"], [note, usual_note])


def half_length_table() -> Table:
    """√n times the honest half-length at the level 0.95."""
    rows: Rows = {
        (f"{m:g}",): _numbers([float(half_length(kind, 1, m)) for kind in KINDS], 5) for m in (0, 0.5, 1, 2, 4)
    }
    caption = "√n × the half-length of the shortest honest 95% interval"
    return _table("half_lengths", caption, ["√n μ"], rows, list(NAMES.values()))


def impossibility_table(size: int = 50_000) -> Table:
    """How often three estimators of the adaptive Lasso's cdf at 0 are far off, beside the jump and at θ = 0."""

    def rates(n: int, nu: float) -> dict[str, float]:
        mu = n ** (-1 / 3)
        return cdf_error_rates("adaptive", n, nu / math.sqrt(n), mu, 0, 0.9 * float(cdf_error_bound(n, mu)), size=size)

    columns = {
        f"n = {n:,}, {where}": [rates(n, nu) for nu in points]
        for (where, points), n in product({"√n θ = ±0.01": (-0.01, 0.01), "θ = 0": (0.0,)}.items(), (100, 10_000))
    }
    rows: Rows = {}
    for name in next(iter(columns.values()))[0]:
        worst = [max(found[name] for found in column) for column in columns.values()]
        rows[name,] = [Number(share, math.sqrt(share * (1 - share) / size), 3) for share in worst]
    caption = "How often an estimate of the adaptive Lasso's cdf at 0 errs by more than 0.45 of its jump"
    note = f"μ = n^(-1/3); {size:,} draws. At ±0.01 the larger frequency is shown; none can be below {ndtr(-0.01):.3f}."
    return _table("cdf_estimation", caption, ["estimator"], rows, list(columns), [note, _BRACKETS])


def _simulated(estimate: Estimate, digits: int) -> list[Number]:
    return [Number(value, mcse, digits) for value, mcse in zip(estimate.value, estimate.mcse, strict=True)]


def marginal_table(estimates: Mapping[str, Floats], beta: Floats, n: int) -> Table:
    """The atom, mean and standard deviation of √n(est − θ), from each method's replications × p estimates."""
    rows: Rows = {}
    for name, coef in estimates.items():
        error = math.sqrt(n) * (coef - beta).T
        rows[name, "P(est = 0)"] = _simulated(proportion(coef.T == 0), 3)
        rows[name, "mean"] = _simulated(mean(error), 3)
        rows[name, "standard deviation"] = _simulated(standard_deviation(error), 3)
    caption, terms = "The law of √n(est − θ) with four correlated regressors", [f"θ{j + 1}" for j in range(len(beta))]
    return _table("four_regressors", caption, ["μ", "quantity"], rows, terms, [_BRACKETS])


def oracle_table(
    sizes: Floats, risk: Mapping[str, Estimate], correct: Mapping[str, Estimate], sandwich: float, oracle: float
) -> Table:
    """Each method's scaled error and correct selection as n grows."""
    rows: Rows = {("n × squared error", name): _simulated(estimate, 2) for name, estimate in risk.items()}
    rows |= {("P(correct)", name): _simulated(estimate, 3) for name, estimate in correct.items()}
    note = f"The error is that of the non-zero coefficients; its limit is {sandwich:.3f}, or {oracle:.3f} if weighted."
    columns = [f"n = {n:,.0f}" for n in sizes]
    return _table("oracle_property", "The oracle property", ["quantity", "method"], rows, columns, [note, _BRACKETS])


def matrix_tables(moments: Moments) -> list[Table]:
    """Those of C, B and D that exist."""
    terms, tables = ["1"] * moments.intercept + [f"x{j + 1}" for j in range(len(moments.beta))], []
    for name, caption in {"C": "E xx'", "B": "E σ²xx'", "D": "E xx'/σ²"}.items():
        if (matrix := getattr(moments, name)) is not None:
            digits = _decimals(matrix.diagonal())
            rows: Rows = {(term,): _numbers(row, digits) for term, row in zip(terms, matrix, strict=True)}
            tables.append(_table(name, caption, ["x"], rows, terms))
    return tables


def limit_tables(moments: Moments, lam0: float, gamma: float, q: float, size: int) -> list[Table]:
    """The variances and the selection of the unweighted and the weighted estimators. Notes say why a cell is n/a."""
    reasons: list[str] = []

    def both(quantity: Callable[[RegressionLimits], Number]) -> list[Number]:
        cells = []
        for weighting in WEIGHTINGS:
            try:
                cells.append(quantity(getattr(moments, weighting)))
            except InputError as error:
                reasons.append(f"n/a: {error}.")
                cells.append(Number(math.nan))
        return cells

    def notes(*given: str) -> list[str]:
        found = [*given, *dict.fromkeys(reasons)]
        reasons.clear()
        return found

    def variance(position: int) -> list[Number]:
        plain, weighted = (cell.estimate for cell in both(lambda law: Number(law.covariance[position, position])))
        return [*_numbers([plain, weighted]), Number(plain / weighted if weighted else math.nan, digits=3)]

    def correct(penalty: str) -> list[Number]:
        def cell(probability: Probability) -> Number:
            return Number(probability.value, probability.mcse or math.nan, 4)

        return both(lambda law: cell(law.selection_probability(penalty, lam0, size, gamma=gamma, q=q)))

    rows: Rows = {(f"β{j + 1}",): variance(position) for position, j in enumerate(np.flatnonzero(moments.beta))}
    columns = ["unweighted (sandwich)", f"weighted ({'floored' if moments.floored else 'oracle'})", "gain"]
    caption = "Limiting n × variance when the support is found"
    variances = _table("variance", caption, ["term"], rows, columns, notes("The gain is their ratio."))
    rows = {
        ("irrepresentable index",): both(lambda law: Number(law.irrepresentable, digits=4)),
        ("P(correct), Lasso",): correct("lasso"),
        (f"P(correct), adaptive Lasso, γ = {gamma:g}",): correct("adaptive"),
        (f"P(correct), bridge, q = {q:g}",): correct("bridge"),
    }
    caption = f"Limiting probability of correct selection at λ0 = {lam0:g}"
    meaning = notes(
        "The Lasso can select consistently if the index is below 1, and cannot if it is above.",
        f"Simulated values ({size:,} draws) have their standard errors in brackets.",
    )
    selection = _table("selection", caption, ["quantity"], rows, WEIGHTINGS, meaning)
    return [variances, selection] if variances.rows else [selection]

"""The paper's data example: Table 7 and Figure 1.

diabetes.csv holds the 442 patients of B. Efron, T. Hastie, I. Johnstone and R. Tibshirani (2004), "Least angle
regression", Annals of Statistics, in their original units, as scikit-learn ships them.
"""

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wplse_sim.arrays import Floats
from wplse_sim.methods.diagnostics import VarianceTests, constant_variance_tests
from wplse_sim.methods.single import SingleFit, fit_one
from wplse_sim.methods.spec import Method
from wplse_sim.paper.published import published
from wplse_sim.report.tables import Number, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MATCHED_LAM = 52.85
"""The paper gives neither its λ nor its folds. This value was found by matching its Lasso row."""


@cache
def diabetes() -> tuple[Floats, Floats, list[str]]:
    """The covariates, centred and of unit norm as in the paper; the response; and the covariates' names."""
    frame = pd.read_csv(Path(__file__).with_name("diabetes.csv"))
    y = frame.pop("y").to_numpy(float)
    X = (frame - frame.mean()).to_numpy()
    return X / np.linalg.norm(X, axis=0), y, list(frame.columns)


@cache
def _fit(variance: str, tuning: str | float) -> SingleFit:
    X, y, _ = diabetes()
    return fit_one(X, y, Method.model_validate({"variance": variance, "tuning": tuning, "fit_intercept": True}))


def _row(fit: SingleFit) -> pd.Series:
    return pd.Series([fit.intercept, *fit.coef], ["intercept", *diabetes()[2]])


def _residuals(fit: SingleFit) -> tuple[Floats, Floats]:
    X, y, _ = diabetes()
    return fit.predict(X), y - fit.predict(X)


def variance_tests() -> tuple[VarianceTests, VarianceTests]:
    """The tests before weighting, on the published Lasso fit, and after it, on our weighted one."""
    stages = _residuals(_fit("constant", MATCHED_LAM)), _fit("kernel", "cv").residuals
    before, after = (constant_variance_tests(residuals, fitted) for fitted, residuals in stages)
    return before, after


def table7_comparison() -> pd.DataFrame:
    """The published cells with `ours`: the Lasso at the matched λ, and the cross-validated weighted Lasso."""
    cells = published().query("table == 7").reset_index(drop=True)
    rows = {"constant": _row(_fit("constant", MATCHED_LAM)), "kernel": _row(_fit("kernel", "cv"))}
    ours = [rows[variance][term] for variance, term in zip(cells["variance"], cells["term"], strict=True)]
    return cells.assign(ours=ours, mcse=math.nan)


def table7() -> Table:
    """The published rows beside ours."""
    compared, lasso, weighted = table7_comparison(), _fit("constant", "cv"), _fit("kernel", "cv")
    theirs = compared.pivot(index="term", columns="variance", values="published")
    gap = (compared["ours"] - compared["published"]).abs().groupby(compared["variance"]).max()
    rows = {
        ("Lasso", "published"): theirs["constant"],
        ("Lasso", f"λ = {MATCHED_LAM}"): _row(_fit("constant", MATCHED_LAM)),
        ("Lasso", "cross-validated"): _row(lasso),
        ("weighted", "published"): theirs["kernel"],
        ("weighted", "cross-validated"): _row(weighted),
    }
    terms, (before, after) = list(_row(lasso).index), variance_tests()
    notes = [
        f"The paper gives neither its λ nor its folds. λ = {MATCHED_LAM} was found by matching; it gives the published "
        f"Lasso row within {math.ceil(100 * gap['constant']) / 100}.",
        f"Our five-fold cross-validation chose λ = {lasso.lam:.3g} for the Lasso, and {weighted.lam:.3g} with the "
        "kernel weights.",
        f"The published weighted row is not reproduced: a coefficient differs by {gap['kernel']:.0f}. The paper "
        "probably divided X and y by the fitted σ and then added an unscaled intercept; ours is weighted too.",
        "Nor are its p-values for constant variance, 0.006 before weighting and 0.514 after. Our Dette-Munk type test "
        f"gives {before.dette_munk.p_value:.2f} and {after.dette_munk.p_value:.2f}; the Breusch-Pagan test, quadratic "
        f"in the fitted value, gives {before.breusch_pagan_quadratic.p_value:.1g} and "
        f"{after.breusch_pagan_quadratic.p_value:.1g}. The first test sorts the rows by fitted value, so it moves a "
        "lot with λ.",
    ]
    cells = {
        (i, j): Number(float(row[term]), digits=1)
        for i, row in enumerate(rows.values())
        for j, term in enumerate(terms)
    }
    caption = "The Lasso and the weighted Lasso on the diabetes data"
    return Table("table7", caption, ["method", "fit"], list(rows), [(term,) for term in terms], cells, notes=notes)


def figure1() -> "Figure":
    """The cross-validated Lasso's residuals; their squares against |x'β̂|, with the kernel fit; and residuals over σ̂."""
    from wplse_sim.analysis.figure import residual_figure

    # This Lasso is the weighted fit's pilot, so these are the residuals that the kernel smoothed.
    lasso, weighted, X = _fit("constant", "cv"), _fit("kernel", "cv"), diabetes()[0]
    (fitted, residuals), variance = _residuals(lasso), weighted.sigma**2 / weighted.scale
    return residual_figure(
        (fitted, residuals),
        (np.abs(X @ lasso.coef), residuals),
        variance,
        (fitted, residuals / np.sqrt(variance)),
        ("Fitted value", "|x'β|, without the intercept"),
    )

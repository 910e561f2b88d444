"""Random regression problems, and checks that work on X and y directly, without the package's code."""

import numpy as np
from hypothesis import strategies as st

from wplse_sim.solvers.gram import Grams


def correlated(rng, n, p, rho=0.5):
    return rng.standard_normal((n, p)) @ np.linalg.cholesky(rho ** np.abs(np.subtract.outer(range(p), range(p)))).T


def sample(seed=0, n=60, p=8, beta=(3, 1.5, 2), sigma=lambda eta: 0.3 + 0.3 * np.abs(eta)):
    rng = np.random.default_rng(seed)
    X = correlated(rng, n, p)
    eta = X[:, : len(beta)] @ beta
    return X, eta + sigma(eta) * rng.standard_normal(n)


def grams(X, y, w=None):
    w = np.ones(len(y)) if w is None else w
    columns = np.column_stack([X, y])
    return Grams((columns.T * w @ columns)[None], w.sum(keepdims=True), len(y))


def lasso_objective(X, y, w, c, lam, coef):
    return w @ (y - X @ coef) ** 2 + lam * np.abs(coef[coef != 0]) @ c[coef != 0]


def violation(X, y, w, c, lam, coef):
    """The largest miss of the Lasso's optimality conditions, relative to the size of the terms that cancel."""
    assert np.isfinite(coef).all()
    assert not coef[np.isinf(c)].any()
    gradient, bound = 2 * X.T @ (w * (y - X @ coef)), np.where(np.isinf(c), np.inf, lam * np.nan_to_num(c, posinf=0))
    with np.errstate(invalid="ignore"):
        miss = np.where(coef != 0, np.abs(gradient - bound * np.sign(coef)), np.abs(gradient) - bound)
    return (miss / (2 * np.sqrt((w @ X**2) * (w @ y**2)) + 1e-300)).max()


@st.composite
def awkward_problems(draw):
    """(X, y, w, c) with ties, collinear and empty columns, p > n, and weights that span 1e8."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, p = draw(st.integers(2, 25)), draw(st.integers(1, 30))
    if draw(st.booleans()):
        X, y = rng.integers(-1, 2, (n, p)).astype(float), rng.integers(-2, 3, n).astype(float)
    else:
        X = correlated(rng, n, p, draw(st.sampled_from([0, 0.5, 0.99])))
        y = X[:, 0] + draw(st.sampled_from([0, 1])) * rng.standard_normal(n)
    for twist in draw(st.lists(st.sampled_from(["copy", "negate", "mean", "zero", "constant"]), max_size=4)):
        i, j, k = rng.integers(p, size=3)
        X[:, i] = {"copy": X[:, j], "negate": -X[:, j], "mean": (X[:, j] + X[:, k]) / 2, "zero": 0, "constant": 1}[
            twist
        ]
    w = 10.0 ** rng.uniform(-4, 4, n) if draw(st.booleans()) else np.ones(n)
    c = rng.choice([0, 0.5, 1, 1, 1, 7, np.inf], p) if draw(st.booleans()) else np.ones(p)
    return X, y, w, c

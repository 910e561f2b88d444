"""The limit laws of the Lasso, the bridge and the adaptive Lasso."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from wplse_sim import InputError, theory
from wplse_sim.solvers.gram import Grams
from wplse_sim.solvers.paths import Grid
from wplse_sim.solvers.penalty import Bridge

ROWS = np.array([(1, 1, 1), (1, -1, 0), (1, 0, 1), (1, 2, 1), (1, -1, -1), (1, 1, 0)])
SIGMA = (0.5, 1, 2, 3, 1, 0.5)
CASE = theory.row_moments(ROWS, SIGMA, [1, 0, 0])


@pytest.mark.parametrize(
    ("weighting", "variance", "lasso", "adaptive", "bridge", "adaptive_variance", "limit"),
    [
        ("unweighted", 2.58333, 0.2707, 0.187, 0.5326, 1.75, -0.5),
        ("weighted", 0.57909, 0.4823, 0.341, 0.8591, 0.73, -0.28954),
    ],
)
def test_six_rows(weighting, variance, lasso, adaptive, bridge, adaptive_variance, limit):
    """The simulated reference values are good to 0.003, and the variances to 0.01."""
    law = getattr(CASE, weighting)
    assert_allclose(law.covariance, variance, atol=5e-6)
    assert law.selection_probability("lasso", 2) == pytest.approx((lasso, 0), abs=1e-4)
    assert law.selection_probability("adaptive", 2, 1_000_000).value == pytest.approx(adaptive, abs=0.003)
    two = getattr(theory.row_moments(ROWS[:, :2], SIGMA, [1, 0]), weighting)
    assert two.selection_probability("bridge", 2) == pytest.approx((bridge, 0), abs=1e-4)
    assert law.sample("adaptive", 2, 600_000, 0)[:, 0].var() == pytest.approx(adaptive_variance, abs=0.01)
    assert_allclose(law.lasso_limit(), [limit, 0, 0], atol=5e-6)


@pytest.mark.parametrize(
    ("rows", "sigma", "indices"), [([(1, 2), (1, -1)], (0.2, 1), (0.5, 1.885)), ([(1, 3), (1, 0)], (3, 1), (1.5, 0.3))]
)
def test_neither_irrepresentable_condition_implies_the_other(rows, sigma, indices):
    found = theory.row_moments(rows, sigma, [1, 0])
    for law, index in zip((found.unweighted, found.weighted), indices, strict=True):
        assert law.irrepresentable == pytest.approx(index, abs=5e-4)
        assert law.selection_probability("lasso", np.inf).value == (index < 1)
        assert law.selection_probability("lasso", 1000).value == pytest.approx(float(index < 1), abs=1e-6)
        assert (law.lasso_limit()[1] == 0) == (index < 1)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.booleans())
def test_the_lasso_limit_minimises_the_whole_objective(seed, intercept):
    rng = np.random.default_rng(seed)
    X, beta = rng.normal(size=(8, 5)) + rng.normal(size=(8, 1)), np.array([0, 2, 0, -1, 0])
    found = theory.row_moments(X, rng.uniform(0.5, 2, 8), beta, intercept=intercept)
    whole = cp.Variable(5 + intercept)
    u = whole[int(intercept) :]
    objective = cp.quad_form(whole, found.D) + np.sign(beta) @ u + cp.norm1(u[beta == 0])
    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    assert_allclose(found.weighted.lasso_limit(), u.value, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("k", "rho", "lam", "q"), [(3, 0.9, 1.0, 0.25), (4, 0.95, 0.5, 0.2), (3, -0.5, 2.0, 0.8)])
def test_the_bridge_minimum_beats_every_sign_pattern(k, rho, lam, q):
    G = rho ** abs(np.subtract.outer(range(k), range(k)))
    r = np.random.default_rng(k).multivariate_normal(np.zeros(k), G, 150)

    def objective(v):
        return (v * (v @ G - 2 * r)).sum(axis=1) + lam * (abs(v) ** q).sum(axis=1)

    least = np.zeros(len(r))
    for signs in product((-1, 0, 1), repeat=k):
        v = np.tile(10.0 * np.array(signs), (len(r), 1))
        for _ in range(40):  # Majorise the penalty by a ridge; a zero stays zero.
            ridge = lam * q / 2 * (abs(v) + 1e-30) ** (q - 2)
            v = np.linalg.solve(G + ridge[:, :, None] * np.eye(k), r[:, :, None])[:, :, 0]
        least = np.minimum(least, objective(v))
    sides = np.concatenate([np.broadcast_to(np.eye(k), (len(r), k, k)), np.linalg.solve(G, r.T).T[:, :, None]], axis=2)
    problems = Grams(sides.swapaxes(1, 2) @ G @ sides, np.ones(len(r)), k)
    ours = objective(Bridge(q).solve(problems, np.ones(r.shape), Grid.single(np.full(len(r), lam))).coef)
    assert (ours <= least + 1e-9).all()
    assert np.median(least - ours) < 1e-6


@pytest.mark.parametrize("penalty", ["lasso", "adaptive", "bridge"])
def test_draws_have_the_selection_probability_and_the_two_extremes(penalty):
    law, size = CASE.weighted, 20_000
    share = np.mean(~law.sample(penalty, 2, size, 1, gamma=2, q=0.3)[:, 1:].any(axis=1))
    exact = law.selection_probability(penalty, 2, gamma=2, q=0.3)
    assert abs(share - exact.value) < 4 * np.hypot(0.5 / np.sqrt(size), exact.mcse)
    error = 4 * np.sqrt(2 / size)
    assert_allclose(law.sample(penalty, 0, size, 2).var(axis=0), np.linalg.inv(CASE.D).diagonal(), rtol=error)
    if penalty != "lasso":
        assert_allclose(law.sample(penalty, np.inf, size, 3).var(axis=0), [1 / CASE.D[0, 0], 0, 0], rtol=error)


def test_the_lasso_with_many_zeros_is_simulated():
    X = np.eye(21)
    X[0, 1] = 0.5  # Only this zero is tied to the signal, and each score is independent of the others.
    found = theory.row_moments(np.sqrt(21) * X, 1, np.eye(21)[0]).unweighted.selection_probability("lasso", 5, 20_000)
    exact = (norm.cdf(1.25) - norm.cdf(-3.75)) * (1 - 2 * norm.sf(2.5)) ** 19
    assert abs(found.value - exact) < 4 * found.mcse


def test_without_zeros_or_without_signals():
    dense, empty = (theory.row_moments(np.sqrt(2) * np.eye(2), 1, beta).weighted for beta in ([1, -1], [0, 0]))
    assert dense.selection_probability("bridge", 2).value == 1
    assert_allclose(dense.sample("lasso", 2, 5, 0) - dense.sample("lasso", 0, 5, 0), [[-1, 1]] * 5)
    atom = theory.thresholding("soft", 1, 0, 1).atom
    assert empty.selection_probability("lasso", 2).value == pytest.approx(atom**2, abs=1e-5)
    assert empty.selection_probability("adaptive", 2).value == pytest.approx(atom**2, abs=0.0065)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CASE.weighted.sample("brige", 1), "did you mean 'bridge'"),
        (lambda: CASE.weighted.sample("lasso", np.inf), "lasso_limit"),
        (lambda: CASE.weighted.sample("lasso", -1), "lam0 must be at least 0"),
        (lambda: CASE.weighted.sample("bridge", 1, q=1), "q must be strictly between"),
        (lambda: CASE.weighted.sample("lasso", 1, 10**12), "size must be"),
        (lambda: theory.row_moments(np.eye(13), 1, np.zeros(13)).weighted.sample("bridge", 1), "up to 12 zeros"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()

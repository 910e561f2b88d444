"""Small cases with known answers, most of them faults that users have met in other packages."""

import json

import numpy as np
import pytest
from problems import sample, violation
from support import ROOT

from wplse_sim import HeteroscedasticLasso, PenalizedRegression

PLAIN = {"fit_intercept": False, "standardize": False}
both_solvers = pytest.mark.parametrize("solver", ["path", "cvxpy"])
pytestmark = pytest.mark.filterwarnings("ignore::wplse_sim.FitWarning")


@both_solvers
@pytest.mark.parametrize("scale", [1, 1e-8, 1e8])
@pytest.mark.parametrize(
    ("c", "expected"),
    [(None, (2, 0)), ((2, 2), (1, 0)), ((0, 0), (3, 0.5)), ((0, np.inf), (3, 0)), ((np.inf, np.inf), (0, 0))],
)
def test_soft_thresholding(solver, scale, c, expected):
    model = PenalizedRegression(tuning={"rule": "fixed", "value": 2 * scale}, penalty_weight=c, solver=solver, **PLAIN)
    np.testing.assert_allclose(
        model.fit(np.eye(2), scale * np.array([3, 0.5])).coef_, scale * np.array(expected), rtol=1e-12
    )


@both_solvers
def test_bridge_on_one_observation(solver):
    model = PenalizedRegression("bridge", tuning=1, solver=solver, **PLAIN).fit([[1.0]], [3.0])
    assert model.coef_[0] == pytest.approx(2.852, abs=5e-4)


@both_solvers
@pytest.mark.parametrize("case", json.loads((ROOT / "tests/data/glmnet_cases.json").read_bytes()), ids=range(6))
def test_fits_agree_with_glmnet(case, solver):
    settings = {key: case[key] for key in ("fit_intercept", "standardize", "penalty_weight")}
    for lam, intercept, coef in zip(case["lam"], case["intercept"], case["coef"], strict=True):
        model = PenalizedRegression(tuning=lam, solver=solver, **settings)
        model.fit(case["X"], case["y"], sample_weight=case["sample_weight"])
        np.testing.assert_allclose([model.intercept_, *model.coef_], [intercept, *coef], rtol=0, atol=1e-6)
        np.testing.assert_array_equal(model.coef_ != 0, np.array(coef) != 0)


@pytest.mark.parametrize("penalty", ["lasso", "adaptive", "bridge", "scad"])
@pytest.mark.parametrize("rule", ["cv", "bic"])
def test_a_tuned_fit_ignores_the_scale_of_the_weights(penalty, rule):
    (X, y), rng = sample(), np.random.default_rng(0)
    w, c = rng.uniform(0.3, 3, 60), rng.uniform(0.5, 2, 8)
    fits = [
        PenalizedRegression(penalty, tuning=rule, penalty_weight=c * a).fit(X, y, sample_weight=w * b).coef_
        for a, b in ((1, 1), (1e4, 1), (1, 1e4))
    ]
    np.testing.assert_allclose(fits[1:], [fits[0]] * 2, rtol=1e-7)


@pytest.mark.parametrize("rule", ["cv", "bic"])
def test_small_signals_beside_a_huge_one_are_kept(rule):
    X, y = sample(0, 200, beta=(100, 1, 0.5), sigma=lambda eta: 0.25)
    coef = PenalizedRegression("adaptive", tuning=rule, **PLAIN).fit(X, y).coef_
    np.testing.assert_allclose(coef[:3], [100, 1, 0.5], atol=0.1)


@pytest.mark.parametrize("p", [55, 200])
@pytest.mark.parametrize("rule", ["bic", "aic"])
def test_criteria_choose_small_models_when_p_is_large(p, rule):
    fits = [
        PenalizedRegression(tuning=rule, **PLAIN).fit(*sample(seed, 60, p, sigma=lambda eta: 1)) for seed in range(15)
    ]
    assert all(model.coef_[:3].all() for model in fits)
    assert np.median([np.count_nonzero(model.coef_) for model in fits]) <= 12


def degenerate_cases():
    X, y = sample(n=30)
    yield "duplicate", X[:, [0, 0, 1, 2, 2]], y
    yield "constant and zero columns", np.column_stack([X[:, :3], np.full(30, 0.1), np.zeros(30)]), y
    yield "only constant columns", np.ones((30, 2)), y
    yield "tied", np.tile(np.eye(3), (10, 1)), np.ones(30)
    yield "wide", *sample(n=12, p=40)
    yield "constant y", X, np.full(30, 0.3)
    yield "zero y", X, np.zeros(30)
    yield "no noise", X, X[:, 0] - X[:, 3]
    yield "rare dummy", np.column_stack([X[:, :3], np.arange(30) == 4]), y


@both_solvers
@pytest.mark.parametrize(("X", "y"), [pytest.param(X, y, id=name) for name, X, y in degenerate_cases()])
def test_degenerate_data_give_a_valid_minimiser(X, y, solver):
    model = PenalizedRegression(solver=solver, **PLAIN).fit(X, y)
    assert violation(X, y, np.ones(len(y)), np.ones(X.shape[1]), model.lam_, model.coef_) < 1e-9
    for other in (
        HeteroscedasticLasso(),
        HeteroscedasticLasso("1 + abs(eta)"),
        PenalizedRegression("adaptive", variance="kernel"),
        PenalizedRegression("scad"),
        PenalizedRegression("bridge", tuning="gcv"),
        PenalizedRegression("none"),
    ):
        other.set_params(solver=solver).fit(X, y)
        assert np.isfinite([*other.coef_, other.intercept_, other.lam_, *other.sigma_]).all()
        assert np.isfinite(other.predict_interval(X)).all()
        assert type(other).__name__ in other.summary()


@pytest.mark.parametrize("p", [8, 70])
@pytest.mark.parametrize(
    "model",
    [
        PenalizedRegression(),
        PenalizedRegression("adaptive", variance="kernel"),
        PenalizedRegression("scad"),
        HeteroscedasticLasso(),
    ],
    ids=str,
)
def test_other_units_give_the_same_model(model, p):
    X, y = sample(p=p)
    coef, fitted = model.fit(X, y).coef_, model.predict(X)
    units = np.resize([1e6, 1e-6, 1.8], p)
    model.fit(X * units + 32 * units, y + 1e6)
    np.testing.assert_allclose(model.coef_ * units, coef, rtol=1e-5)
    np.testing.assert_allclose(model.predict(X * units + 32 * units) - 1e6, fitted, atol=1e-5)


def test_rows_of_zero_weight_are_dropped():
    (X, y), w = sample(), np.resize([1.0, 2.0, 0.0], 60)
    model = HeteroscedasticLasso().fit(X, np.where(w > 0, y, 1e9), sample_weight=w)
    np.testing.assert_array_equal(model.coef_, HeteroscedasticLasso().fit(X[w > 0], y[w > 0], w[w > 0]).coef_)
    np.testing.assert_array_equal(np.isnan(model.sigma_), w == 0)

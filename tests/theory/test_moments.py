"""C, B and D, and whether they exist."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import gamma
from scipy.stats import norm

from wplse_sim import InputError, theory

OMEGA = 0.5 ** abs(np.subtract.outer(range(4), range(4)))
BETA = np.array([3, 1.5, 2, 0])
TAU = np.sqrt(BETA @ OMEGA @ BETA)


def moments(sigma, beta=BETA, floor=0.0, **settings):
    scenario = {"n": 50, "beta": list(map(float, beta)), "sigma": sigma, "design": {"kind": "ar1", "rho": 0.5}}
    (found,) = theory.study_moments({"scenarios": [scenario | settings], "methods": ["lasso"]}, floor=floor).values()
    return found


def from_index(plain, second):
    """E f·xx' from E f and E f·η²/τ²."""
    v = OMEGA @ BETA / TAU
    return plain * OMEGA + (second - plain) * np.outer(v, v)


def by_quadrature(f, points):
    def integrand(t, power):
        return f(t) * (t / TAU) ** power * np.exp(-((t / TAU) ** 2) / 2) / TAU / np.sqrt(2 * np.pi)

    return from_index(*(quad(integrand, -150, 150, (k,), points=[-20, *points, 20], limit=500)[0] for k in (0, 2)))


@pytest.mark.parametrize(
    ("formula", "sigma", "points"),
    [
        ("min(exp(abs(eta)), 100) / 20", lambda t: np.exp(min(abs(t), np.log(100))) / 20, [-4.605, 0, 4.605]),
        ("min(exp(eta^2), 100) / 50", lambda t: np.exp(min(t * t, np.log(100))) / 50, [-2.146, 0, 2.146]),
        ("exp(abs(eta)) / 20", lambda t: np.exp(abs(t)) / 20, [0]),
        ("where(eta > 1, 1, 3)", lambda t: 1 if t > 1 else 3, [1]),
        ("1e-4 + abs(eta - 1)", lambda t: 1e-4 + abs(t - 1), [0.9, 0.999, 1, 1.001, 1.1]),
        ("1.5 + sin(eta)", lambda t: 1.5 + np.sin(t), [0]),
    ],
)
def test_matrices_agree_with_adaptive_quadrature(formula, sigma, points):
    found = moments(formula)
    assert_allclose(found.C, OMEGA, atol=1e-14)
    assert_allclose(found.B, by_quadrature(lambda t: sigma(t) ** 2, points), rtol=1e-5)
    assert_allclose(found.D, by_quadrature(lambda t: sigma(t) ** -2, points), rtol=1e-5)


@pytest.mark.parametrize("power", [0.25, 0.45, 0.5, 1])
def test_powers_of_the_index(power):
    def exact(k):
        plain = (TAU * np.sqrt(2)) ** k * gamma((k + 1) / 2) / np.sqrt(np.pi)
        return from_index(plain, plain * (k + 1))

    found = moments(f"abs(eta)^{power}")
    assert_allclose(found.B, exact(2 * power), rtol=1e-6)
    if power < 0.5:
        assert_allclose(found.D, exact(-2 * power), rtol=1e-5)
    else:
        assert found.D is None
        with pytest.raises(InputError, match="D does not exist: σ reaches 0 at eta = 0"):
            _ = found.gain


def test_one_covariate_cancels_the_pole():
    assert_allclose(moments("abs(eta) / 4", [2]).D, 4)
    assert moments("abs(eta) / 4", [2], intercept=1).D is None


def test_d_as_printed_has_b_only_below_a_quarter():
    assert_allclose(moments("exp(eta^2)", [0.49, 0]).B[0, 0], (1 - 4 * 0.49**2) ** -1.5, rtol=1e-8)
    for beta in ([0.5, 0], [0.51, 0], BETA):
        found = moments("exp(eta^2) / 50", beta)
        assert found.missing == {"B": "B does not exist: σ grows too fast in the tails"}
        assert found.unweighted.irrepresentable == pytest.approx(0.5)
        with pytest.raises(InputError, match="pilot"):
            found.weighted.sample("adaptive", 2)


@pytest.mark.parametrize(
    ("formula", "name", "reason"),
    [
        ("sqrt(abs(eta - 1.2345))", "D", "reaches 0 at eta = 1.23"),
        ("max(eta, 0)", "D", "reaches 0"),
        ("1 + sin(eta)", "D", "reaches 0 at eta = -1.57"),
        ("exp(-eta^2)", "D", "falls too fast"),
        ("1 / abs(x2 - 1)", "B", "is infinite at x2 = 1"),
        ("0", "D", "σ is 0"),
        ("sqrt(x1^2 + x2^2)", "D", "reaches 0 at x1 = 0, x2 = 0"),
        ("sqrt(abs(eta)) * exp(x4)", "D", "reaches 0 at eta = 0"),
    ],
)
def test_divergence_is_found(formula, name, reason):
    found = moments(formula)
    assert getattr(found, name) is None
    assert list(found.missing) == [name]
    assert reason in found.missing[name]


def test_exponential_tilting_with_an_intercept():
    def tilted(direction):
        mean = np.append(1, OMEGA @ direction)
        return np.exp(direction @ OMEGA @ direction / 2) * (np.pad(OMEGA, (1, 0)) + np.outer(mean, mean))

    found, direction = moments("exp(mu / 10 - x4 / 2)", intercept=2), BETA / 5 - [0, 0, 0, 1]
    assert_allclose(found.B, np.exp(0.4) * tilted(direction), rtol=1e-3, atol=1e-3)
    assert_allclose(found.D, np.exp(-0.4) * tilted(-direction), rtol=1e-3, atol=1e-3)


def test_constant_variance_gains_nothing():
    found = moments(1, snr=4)
    assert_allclose(found.B, OMEGA * TAU**2 / 4)
    assert_allclose(found.gain, 1)


def test_a_floor_gives_the_sandwich_of_the_floored_weights():
    least = 0.05 * TAU * norm.ppf(0.75)
    points = [-1, -least, 0, least, 1]
    bread = np.linalg.inv(by_quadrature(lambda t: max(abs(t), least) ** -2, points)[:3, :3])
    filling = by_quadrature(lambda t: t * t * max(abs(t), least) ** -4, points)[:3, :3]
    assert_allclose(moments("abs(eta)", floor=0.05).weighted.covariance, bread @ filling @ bread, rtol=1e-3)


def test_rows_of_a_file(tmp_path):
    X = np.random.default_rng(0).normal(1, 1, (60, 2)).round(3)
    np.savetxt(tmp_path / "x.csv", X, delimiter=",", header="u,v", comments="")
    design = {"kind": "data", "path": str(tmp_path / "x.csv"), "standardize": False}
    found = moments("1 + eta^2", [2, 0], design=design)
    assert_allclose(found.D, sum(np.outer(x, x) / (1 + 4 * x[0] ** 2) ** 2 for x in X) / 60)
    assert "σ is 0 in some rows" in moments("max(x1, 0)", [2, 0], design=design).missing["D"]


def test_refusals():
    with pytest.raises(InputError, match="p up to 200, got 201"):
        moments(1, p=201)
    with pytest.raises(InputError, match="one sigma per row"):
        theory.row_moments(np.eye(3), [1, 2], [1, 0, 0])
    with pytest.raises(InputError, match="collinear"):
        _ = theory.row_moments([[1, 2], [2, 4]], 1, [1, 0]).unweighted

"""Each limit against the exact law far along a sequence that leads to it."""

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy.stats import norm

from wplse_sim import InputError, theory

KINDS = ("hard", "soft", "scad", "adaptive")
X = np.array([-30, -2.1, -0.9, -0.2, 0.3, 0.8, 1.9, 30])
M = 1e5  # √n μ, for consistent tuning


def assert_limit(limit, kind, nu, m):
    exact = theory.thresholding(kind, 1, nu, m)
    assert_allclose(limit.cdf(X), exact.cdf(X), atol=1e-4)
    assert_allclose([limit.escaped_below, limit.escaped_above], [exact.cdf(-60), exact.sf(60)], atol=1e-4)
    assert limit.zero_probability == pytest.approx(exact.atom, abs=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", KINDS)
def test_moving_parameters(kind, sign):
    for m in (0, 1.5):
        assert_limit(theory.conservative_limit(kind, sign * 0.7, m), kind, sign * 0.7, m)
        assert_limit(theory.conservative_limit(kind, sign * inf, m), kind, sign * 1e9, m)
    for limit, nu in ((0, 0), (1.2, 1.2), (inf, 300)):
        assert_limit(theory.consistent_limit(kind, 0, nu=sign * limit), kind, sign * nu, M)
    for zeta in (0.5, 1.5, 3, 5):
        assert_limit(theory.consistent_limit(kind, sign * zeta), kind, sign * zeta * M, M)
    for zeta in (1, 3.7):
        for limit, r in ((0.5, 0.5), (-1, -1), (inf, 500), (-inf, -500)):
            assert_limit(theory.consistent_limit(kind, sign * zeta, r=limit), kind, sign * (zeta * M - r), M)
    for limit, r in ((0, 1e-6), (0.8, 0.8), (inf, 300)):
        assert_limit(theory.consistent_limit(kind, sign * inf, r=sign * limit), kind, sign * M**2 / r, M)


@pytest.mark.parametrize("theta", [-2, 0, 0.5])
@pytest.mark.parametrize("kind", KINDS)
def test_fixed_parameters(kind, theta):
    root = 1e30
    assert_limit(theory.fixed_limit(kind, theta, 1.5), kind, root * theta, 1.5)
    for rho, power in ((0, 1 / 3), (1, 1 / 2), (inf, 2 / 3)):
        assert_limit(theory.fixed_limit(kind, theta, inf, rho=rho), kind, root * theta, root**power)


def test_the_corrected_shifts():
    assert theory.thresholding("adaptive", 1e8, 2, 1e-2).cdf(0) == pytest.approx(0.6915, abs=5e-5)
    assert theory.fixed_limit("adaptive", 2, inf, rho=1).cdf(0) == pytest.approx(0.6915, abs=5e-5)
    assert theory.thresholding("adaptive", 1e12, 1e-2, 1e-4).cdf(0) == pytest.approx(0.8413, abs=5e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_error_on_the_scale_of_mu(kind):
    for zeta in (-inf, -3, -0.4, 0, 1.5, 5, inf):
        ((value, mass),) = theory.error_limit(kind, zeta).items()
        quantiles = theory.thresholding(kind, 1, np.clip(zeta, -1e6, 1e6) * M, M).ppf([0.01, 0.99])
        assert mass == 1
        assert_allclose(quantiles / M, value, atol=1e-4)


def test_hard_thresholding_splits_at_the_threshold():
    atom = theory.thresholding("hard", 1, 0.5 - M, M).atom
    assert theory.error_limit("hard", -1, r=0.5) == pytest.approx({1: atom, 0: 1 - atom})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.consistent_limit("soft", 0), "needs nu"),
        (lambda: theory.consistent_limit("scad", 3.7), "needs r"),
        (lambda: theory.consistent_limit("hard", 2, nu=1), "forces nu = inf"),
        (lambda: theory.consistent_limit("adaptive", inf, r=-1), "sign of zeta"),
        (lambda: theory.fixed_limit("adaptive", 1, inf), "needs rho"),
        (lambda: theory.conservative_limit("soft", 1, inf), "m must be finite"),
    ],
)
def test_incomplete_or_impossible_cases(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_bound_is_half_the_jump_of_the_cdf():
    for kind in KINDS:
        below, above = theory.thresholding(kind, 25, [-0.14 - 1e-10, -0.14 + 1e-10], 0.2, sigma=2).cdf(0.7)
        assert theory.cdf_error_bound(25, 0.2, 0.7, sigma=2) == pytest.approx((above - below) / 2)


@pytest.mark.parametrize(("n", "expected"), [(100, [0.50, 0.984, 0.999]), (10_000, [0.50, 1, 1])])
def test_no_estimator_of_the_cdf_is_good_on_both_sides(n, expected):
    def rates(nu, t=0):
        mu = n ** (-1 / 3)
        found = theory.cdf_error_rates("adaptive", n, nu / n**0.5, mu, t, 0.9 * theory.cdf_error_bound(n, mu, t))
        return [found[name] for name in ("plug-in", "bootstrap", "pretest")]

    worst = np.maximum(rates(-0.01), rates(0.01))
    assert (abs(worst - expected) <= [0.009, 0.003, 0.001]).all()
    assert (worst >= norm.cdf(-0.01) - 0.009).all()
    if n == 10_000:
        assert_allclose(rates(0), [0.5, 0, 0], atol=0.009)
        assert max(rates(nu, t=2)[2] for nu in (-1.5, 0, 1.5)) < 0.001  # so the bound needs c > |t|

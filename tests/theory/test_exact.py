"""The finite-sample laws and the intervals."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm

from wplse_sim import InputError, theory

KINDS = ("hard", "soft", "scad", "adaptive")
REFERENCE = json.loads(Path(__file__).with_name("exact_values.json").read_text(encoding="utf-8"))
kinds, centres, thresholds = st.sampled_from(KINDS), st.floats(-8, 8), st.floats(0.001, 6)


def threshold(kind, y, m, a=3.7):
    """The maps in their textbook form."""
    size = np.abs(y)
    kept = {
        "hard": size,
        "soft": size - m,
        "adaptive": size - m**2 / np.maximum(size, m),
        "scad": np.select([size <= 2 * m, size <= a * m], [size - m, ((a - 1) * size - a * m) / (a - 2)], size),
    }[kind]
    return np.sign(y) * kept * (size > m)


def test_all_104_reference_values():
    assert len(REFERENCE["values"]) == 104
    for case in REFERENCE["values"]:
        kind, n, mu, a = case["estimator"], case["n"], case["mu"], case.get("scad_a", 3.7)
        law = theory.thresholding(kind, n, case.get("theta", 0), mu, a=a)
        ours = {
            "cdf": law.cdf(case.get("x", 0)),
            "density": law.pdf(case.get("x", 0)),
            "atom": law.atom,
            "scaled_risk": law.risk(),
            "infimal_coverage": theory.infimal_coverage(kind, n, mu, case.get("half_length", 1), a=a),
            "shortest_half_length": theory.half_length(kind, n, mu, case.get("level", 0.5), a=a),
        }[case["quantity"]]
        assert abs(ours - case["value"]) <= REFERENCE["absolute_tolerance"][case["quantity"]], case


@given(kinds, centres, thresholds, st.floats(0.2, 5), st.floats(1e-6, 1 - 1e-6))
def test_quantiles_follow_the_map_and_invert_the_cdf(kind, nu, m, sigma, q):
    law = theory.thresholding(kind, 4, nu / 2, m / 2, sigma=sigma)
    x = law.ppf(q)
    assert x == pytest.approx(threshold(kind, nu + sigma * norm.ppf(q), m) - nu, abs=1e-9)
    assert law.cdf(x - 1e-9) - 1e-12 <= q <= law.cdf(x + 1e-9) + 1e-12
    assert law.isf(1 - q) == pytest.approx(x, abs=1e-8)
    assert law.cdf(-nu) - law.cdf(-nu - 1e-12) == pytest.approx(law.atom, abs=1e-9)
    assert law.atom + law.selection_probability == pytest.approx(1)


@settings(max_examples=25)
@given(kinds, centres, thresholds, st.floats(0.5, 2))
def test_moments_and_density_agree_with_adaptive_quadrature(kind, nu, m, sigma):
    law = theory.thresholding(kind, 1, nu, m, sigma=sigma)
    kinks = np.outer([-1, 1], [0, 1, 2, 3.7, 30]).ravel() * m

    def integral(function):
        points = np.unique(kinks[abs(kinks - nu) < 30])
        return quad(function, nu - 30, nu + 30, points=[*points, nu], epsabs=1e-11, epsrel=1e-11, limit=200)[0]

    def moment(power):
        scale = sigma * np.sqrt(2 * np.pi)
        return integral(
            lambda y: (threshold(kind, y, m) - nu) ** power * np.exp(-(((y - nu) / sigma) ** 2) / 2) / scale
        )

    first, second = moment(1), moment(2)
    assert_allclose([law.mean(), law.risk(), law.var()], [first, second, second - first**2], atol=1e-8)
    assert integral(lambda w: law.pdf(w - nu)) == pytest.approx(1 - law.atom, abs=1e-7)


def test_risk_has_its_closed_forms_and_its_bound():
    nu, m = np.linspace(-60, 60, 121)[:, None], np.array([0.01, 1, 7, 40])
    atom, near, far = norm.cdf(m - nu) - norm.cdf(-m - nu), norm.pdf(m - nu), norm.pdf(m + nu)
    risk = {kind: theory.thresholding(kind, 1, nu, m).risk() for kind in KINDS}
    assert_allclose(risk["hard"], 1 + (nu**2 - 1) * atom + (m - nu) * near + (m + nu) * far, atol=1e-9)
    assert_allclose(risk["soft"], 1 + m**2 + (nu**2 - m**2 - 1) * atom - (m - nu) * far - (m + nu) * near, atol=1e-9)
    for values in risk.values():
        assert (values <= (1 + m) ** 2).all()
        assert values[:, -1].max() > 0.8 * 40**2


def test_tails_keep_their_relative_accuracy():
    law = theory.thresholding("soft", 1, 0.5, 2)
    assert_allclose([law.sf(28), law.cdf(-28), law.logsf(98), law.logcdf(-98)],
                    [norm.sf(30)] * 2 + [norm.logsf(100)] * 2, rtol=1e-12)  # fmt: skip
    assert law.isf(norm.sf(30)) == pytest.approx(28)
    assert_allclose(theory.thresholding("hard", 1, -31, 1).atom, norm.sf(30) - norm.sf(32), rtol=1e-12)
    sparse = theory.thresholding("hard", 1, 0, 20)
    assert_allclose(sparse.selection_probability, 2 * norm.sf(20), rtol=1e-12)
    assert_allclose(sparse.risk(), 2 * (norm.sf(20) + 20 * norm.pdf(20)), rtol=1e-10)
    assert_allclose(theory.thresholding("adaptive", 1e30, 1, 1e-15).cdf(0.3), norm.cdf(0.3), rtol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_edges(kind):
    law = theory.thresholding(kind, 9, -0.0, 0.5)
    assert_allclose(law.cdf([-np.inf, -1e300, -0.0, np.inf, np.nan]), [0, 0, norm.cdf(1.5), 1, np.nan])
    assert_allclose(law.pdf([-np.inf, 1e300]), 0)
    assert_allclose(law.ppf([0, 0.5, 1, 2]), [-np.inf, 0, np.inf, np.nan])
    plain = theory.thresholding(kind, 9, 0, 0, sigma=2)
    assert_allclose([plain.cdf(0), plain.pdf(0), plain.atom, plain.risk()], [0.5, norm.pdf(0) / 2, 0, 4])


@pytest.mark.parametrize("kind", KINDS)
def test_draws_match_thresholded_sample_means(kind):
    means = np.random.default_rng(1).normal(0.3, 2, (20_000, 16)).mean(axis=1)
    law, x = theory.thresholding(kind, 16, 0.3, 0.4, sigma=2), np.array([-3, -1.2, -1, 0, 1, 3])
    for draws in (4 * (threshold(kind, means, 0.4) - 0.3), law.rvs(20_000, 2)):
        assert_allclose((draws[:, None] <= x).mean(axis=0), law.cdf(x), atol=4 * 0.5 / np.sqrt(20_000))
    assert_allclose(law.rvs(5, 2), draws[:5])
    assert theory.thresholding(kind, [4, 9, 16], [[0], [1]], 0.4).rvs(random_state=0).shape == (2, 3)


def test_the_corrected_density():
    assert theory.thresholding("adaptive", 40, 0.16, 0.05).pdf(-1.5) == pytest.approx(0.0816, abs=5e-5)


@given(kinds, thresholds, st.floats(0.01, 8), st.floats(2.1, 6), st.floats(0.5, 2))
def test_infimal_coverage_is_the_least_over_theta(kind, m, reach, a, sigma):
    theta = np.append(np.linspace(-50, 50, 2001), [reach + 1e-12, reach + m])
    least = theory.coverage(kind, 1, theta, m, reach, a=a, sigma=sigma).min()
    assert theory.infimal_coverage(kind, 1, m, reach, a=a, sigma=sigma) == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_coverage_counts_the_atom_on_the_boundary(kind):
    z = norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    for theta in (-0.5, -0.2, 0.5, 0.501, 1):
        counted = np.mean(abs(threshold(kind, theta + z / 2, 0.75) - theta) <= 0.5)
        assert theory.coverage(kind, 4, theta, 0.75, 0.5) == pytest.approx(counted, abs=2e-5)


@given(kinds, thresholds, st.floats(0.01, 0.9999), st.floats(0.1, 10))
def test_the_honest_interval_has_its_level(kind, mu, level, sigma):
    half = theory.half_length(kind, 7, mu, level, sigma=sigma)
    assert theory.infimal_coverage(kind, 7, mu, half, sigma=sigma) == pytest.approx(level, abs=1e-10)


def test_half_lengths_and_their_order():
    expected = {
        "hard": [2.26971, 2.68148, 3.64615],
        "scad": [2.26971, 2.68148, 3.64615],
        "adaptive": [2.25571, 2.66657, 3.64501],
        "soft": [2.18148, 2.64615, 3.64485],
    }
    for kind, values in expected.items():
        assert_allclose(theory.half_length(kind, 1, [0.5, 1, 2]), values, atol=5e-6)
        assert theory.half_length(kind, 1, 30) - 30 == pytest.approx(norm.ppf(0.95))
    hard, soft, _, adaptive = (theory.half_length(kind, 1, np.linspace(0.05, 2, 40)) for kind in KINDS)
    assert ((hard > adaptive) & (adaptive > soft) & (soft > norm.ppf(0.975))).all()


def test_uniform_rate():
    assert_allclose(theory.uniform_rate(100, [0, 0.05, 0.5]), [10, 10, 2])
    assert theory.uniform_rate(100, 0.05, sigma=2) == 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.thresholding("lasso", 4, 0, 1), "did you mean 'soft'"),
        (lambda: theory.thresholding("soft", 0, 0, 1), "n must be positive, got 0"),
        (lambda: theory.thresholding("soft", 4, np.nan, 1), "theta must be finite"),
        (lambda: theory.thresholding("soft", 4, 0, [1, -1]), "mu must be finite and not negative, got -1"),
        (lambda: theory.thresholding("soft", "many", 0, 1), "n must hold numbers"),
        (lambda: theory.thresholding("scad", 4, 0, 1, a=2), "a must be above 2"),
        (lambda: theory.thresholding("soft", [1, 2], [1, 2, 3], 1), "do not broadcast"),
        (lambda: theory.thresholding("soft", [1, 2], 0, 1).rvs(1), "size must end in"),
        (lambda: theory.half_length("soft", 4, 1, level=95), "level must be strictly between 0 and 1, got 95"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()

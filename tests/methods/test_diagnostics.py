"""The tests of constant variance, against worked values, R and their invariances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wplse_sim.methods.diagnostics import constant_variance_tests, dette_munk

# R's `cars` (Ezekiel 1930).
SPEED = np.repeat(
    [4, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 22, 23, 24, 25],
    [2, 2, 1, 1, 3, 2, 4, 4, 4, 3, 2, 3, 4, 3, 5, 1, 1, 4, 1],
)
DISTANCE = np.array([
    2, 10, 4, 22, 16, 10, 18, 26, 34, 17, 28, 14, 20, 24, 28, 26, 34, 34, 46, 26, 36, 60, 80, 20, 26,
    54, 32, 40, 32, 40, 50, 42, 56, 76, 84, 36, 46, 68, 32, 48, 52, 56, 64, 66, 54, 70, 92, 93, 120, 85,
])  # fmt: skip


def p_values(residuals, fitted):
    return np.array([test.p_value for test in constant_variance_tests(residuals, fitted).named().values()])


def test_dette_munk_gives_the_worked_value():
    outcome = dette_munk(np.array([0.3, -0.1, 0.2, -0.4, 0.5, -1.2, 1.6, -0.9, 2.4, -2.8]))
    assert outcome.statistic == pytest.approx(0.3776325, abs=1e-7)
    assert outcome.p_value == pytest.approx(0.35285, abs=1e-5)


def test_breusch_pagan_agrees_with_r():
    # m <- lm(dist ~ speed, cars); s <- 50 * summary(lm(resid(m)^2 ~ poly(fitted(m), d)))$r.squared
    # c(s, pchisq(s, d, lower = FALSE))
    fitted = np.polyval(np.polyfit(SPEED, DISTANCE, 1), SPEED)
    tests = constant_variance_tests(DISTANCE - fitted, fitted)
    linear, quadratic = tests.breusch_pagan, tests.breusch_pagan_quadratic
    assert (linear.statistic, linear.p_value) == pytest.approx((3.2148799271747, 0.0729715450541))
    assert (quadratic.statistic, quadratic.p_value) == pytest.approx((3.215690223913, 0.200318813932))
    assert tests.verdict().startswith("There is no clear sign")


def test_the_verdict_sees_variance_that_is_symmetric_in_the_index():
    rng = np.random.default_rng(0)
    index, noise = rng.standard_normal((2, 300))
    tests = constant_variance_tests(np.abs(index) * noise, index)
    assert tests.verdict() == "The error variance changes with the fitted value (Breusch-Pagan, p < 0.0001)."
    assert "still changes" in tests.verdict(weighted=True)
    assert "does not prove" in constant_variance_tests(noise, index).verdict(weighted=True)


def test_size_holds_with_tied_fitted_values_in_rows_sorted_by_the_response():
    rng, fitted = np.random.default_rng(0), np.repeat([0.0, 1.0], 50)
    samples = np.sort(rng.standard_normal((600, 2, 50))).reshape(600, 100)
    rates = np.mean([p_values(residuals, fitted) < 0.05 for residuals in samples], axis=0)
    assert rates == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / 600))
    assert rates[0] == rates[1]  # Two values leave no room for a square.


@given(st.integers(0, 1000), st.sampled_from([1e-150, 1e-8, 1.0, 1e150]))
def test_units_and_row_order_do_not_matter(seed, scale):
    rng = np.random.default_rng(seed)
    residuals, fitted, order = rng.standard_normal(40), rng.integers(0, 9, 40), rng.permutation(40)
    assert p_values(scale * residuals[order], scale * (fitted[order] + 1e6)) == pytest.approx(
        p_values(residuals, fitted), rel=1e-6
    )


@pytest.mark.parametrize(
    ("residuals", "fitted", "cause"),
    [
        ([1, -1, 2], [1, 2, 3], "at least 10 rows"),
        (range(20), [0.1] * 20, "all the same"),
        ([0] * 20, range(20), "same size"),
        ([1, -1] * 10, range(20), "same size"),
        ([np.nan] * 20, range(20), "not finite"),
    ],
)
def test_says_why_there_is_no_test(residuals, fitted, cause):
    assert np.isnan(p_values(residuals, fitted)).all()
    assert cause in constant_variance_tests(residuals, fitted).verdict()

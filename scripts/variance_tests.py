"""Size and power of the tests of constant variance: the table in docs/fit.md.

    python scripts/variance_tests.py [REPLICATIONS]

The design and the sparse β are the paper's. The tests see least-squares residuals and fitted values.
"""

import sys

import numpy as np
from tabulate import tabulate

from wplse_sim.methods.diagnostics import LEVEL, VarianceTests, constant_variance_tests

BETA = np.array([3, 1.5, 2, 0, 0, 0, 0, 0])
ROOT = np.linalg.cholesky(0.5 ** np.abs(np.subtract.outer(np.arange(8), np.arange(8))))
SIZES = (60, 442)
ERRORS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "t(5)": lambda rng, n: rng.standard_t(5, n),
    "exponential": lambda rng, n: rng.exponential(size=n) - 1,
}
CASES = [
    *(("1", errors, np.ones_like) for errors in ERRORS),
    ("exp(η/20)", "normal", lambda eta: np.exp(eta / 20)),
    ("1 + abs(η)/8", "normal", lambda eta: 1 + np.abs(eta) / 8),
    ("1 + sin(η)/2", "normal", lambda eta: 1 + np.sin(eta) / 2),
    ("(a)", "normal", lambda eta: np.sqrt(np.abs(eta)) / 2),
    ("(b)", "normal", lambda eta: np.abs(eta) / 4),
    ("(c)", "normal", lambda eta: np.minimum(np.exp(np.abs(eta)), 100) / 20),
    ("(d)", "normal", lambda eta: np.exp(np.minimum(eta**2, np.log(100))) / 50),
]


def rejection_rates(sigma, errors, n, replications, rng):
    """The share of samples in which each test rejects."""
    rejected = []
    for _ in range(replications):
        X = rng.standard_normal((n, 8)) @ ROOT.T
        y = X @ BETA + sigma(X @ BETA) * ERRORS[errors](rng, n)
        design = np.column_stack([X, np.ones(n)])
        fitted = design @ np.linalg.lstsq(design, y)[0]
        rejected.append([test.p_value < LEVEL for test in constant_variance_tests(y - fitted, fitted).named().values()])
    return np.mean(rejected, axis=0)


def main(replications=2000):
    rng, rows = np.random.default_rng(1), []
    for name, errors, sigma in CASES:
        rates = np.transpose([rejection_rates(sigma, errors, n, replications, rng) for n in SIZES])
        rows.append([name, errors, *(" / ".join(f"{100 * rate:.1f}" for rate in test) for test in rates)])
    print(f"Per cent rejected at the {LEVEL:.0%} level, n = {SIZES[0]} / {SIZES[1]}, {replications:,} samples a cell\n")
    print(tabulate(rows, ["σ", "Errors", *VarianceTests().named()], "github", disable_numparse=True))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

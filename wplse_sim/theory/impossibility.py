"""The cdf F(t) of √n(est − θ) cannot be estimated uniformly in θ: it jumps where √n θ crosses −t."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wplse_sim.arrays import Floats
from wplse_sim.theory.arguments import RandomState, draw_count, number, numbers
from wplse_sim.theory.exact import ThresholdingLaw, thresholding
from wplse_sim.theory.rules import SCAD_A


def cdf_error_bound(n: ArrayLike, mu: ArrayLike, t: ArrayLike = 0.0, *, sigma: ArrayLike = 1.0) -> Floats:
    """Half the jump, (Φ((t + √n μ)/σ) − Φ((t − √n μ)/σ))/2, for all four rules.

    For any smaller ε, any c > |t| and any estimator F̂: sup over |√n θ| < c of P(|F̂ − F(t)| > ε) ≥ 1/2.
    """
    theta = -numbers("t", t, "finite") / np.sqrt(numbers("n", n, "positive"))
    return thresholding("soft", n, theta, mu, sigma=sigma).atom / 2


def cdf_error_rates(
    kind: str, n: float, theta: float, mu: float, t: float, error: float,
    *, sigma: float = 1.0, a: float = SCAD_A, size: int = 50_000, random_state: RandomState = 0,
) -> dict[str, float]:  # fmt: skip
    """How often each of three estimators misses F(t) by more than `error`, in `size` simulated samples.

    Each is the exact cdf at an estimate of θ: the sample mean ("plug-in"), the thresholded mean ("bootstrap", the
    parametric one), or the sample mean if it exceeds σ·n^(−1/4) in size and 0 otherwise ("pretest").
    """
    for name, value in {"n": n, "theta": theta, "mu": mu, "sigma": sigma, "t": t}.items():
        number(name, value, "finite")
    law, error = thresholding(kind, n, theta, mu, sigma=sigma, a=a), number("error", error, "at least 0")
    y = law.nu + sigma * np.random.default_rng(random_state).standard_normal(draw_count(size))
    guesses = {
        "plug-in": y,
        "bootstrap": np.where(abs(y) > law.m, y - np.copysign(law.rule.shrinkage(abs(y), law.m), y), 0.0),
        "pretest": np.where(abs(y) > sigma * math.sqrt(math.sqrt(n)), y, 0.0),
    }
    return {
        name: float(np.mean(abs(ThresholdingLaw(law.rule, nu, law.m, law.sigma).cdf(t) - law.cdf(t)) > error))
        for name, nu in guesses.items()
    }

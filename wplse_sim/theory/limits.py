"""Limits of √n(est − θ_n) as n → ∞ and μ_n → 0. The noise level is 1; for another, measure θ and μ in its units."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from wplse_sim.arrays import Floats
from wplse_sim.errors import InputError
from wplse_sim.theory.arguments import number
from wplse_sim.theory.exact import thresholding
from wplse_sim.theory.rules import SCAD_A, rule

_Cdf = Callable[[Floats], Floats]


@dataclass(frozen=True)
class LimitLaw:
    """A limit law, part or all of whose mass may have escaped to ±∞."""

    _cdf: _Cdf
    zero_probability: float  # the limit of P(est = 0)

    def cdf(self, x: ArrayLike) -> Floats:
        """The limit of P(√n(est − θ_n) ≤ x), wherever that is continuous."""
        x = np.asarray(x, float)
        return np.where(np.isnan(x), np.nan, self._cdf(x))[()]

    @property
    def escaped_below(self) -> float:
        """The mass that goes to −∞."""
        return float(self.cdf(-math.inf))

    @property
    def escaped_above(self) -> float:
        """The mass that goes to +∞."""
        return 1 - float(self.cdf(math.inf))


def _point(at: float) -> _Cdf:
    return lambda x: np.where((x >= at) & (at < math.inf), 1.0, 0.0)


def _normal(mean: float) -> _Cdf:
    return (lambda x: ndtr(x - mean)) if math.isfinite(mean) else _point(mean)


def _boundary(sign: float, r: float, slope: float) -> _Cdf:
    """At the point where a rule stops shrinking. `slope` is g′ just inside it."""
    if math.isinf(r):
        return _point(-sign * r) if r > 0 else _normal(0.0)
    outermost = np.maximum if sign > 0 else np.minimum
    return lambda x: ndtr(outermost(x, (slope * x if slope else 0.0) + (1 - slope) * sign * r))


def _required(name: str, value: float | None, meaning: str, domain: str = "a number") -> float:
    if value is None:
        raise InputError(f"this case needs {name}, the limit of {meaning}")
    return number(name, value, domain)


def _zero_probability(zeta: float, r: float | None) -> float:
    return float(ndtr(_required("r", r, "√n(μ − |θ|)")) if abs(zeta) == 1 else abs(zeta) < 1)


def conservative_limit(kind: str, nu: float, m: float, *, a: float = SCAD_A) -> LimitLaw:
    """The limit when √n μ_n → m < ∞ and √n θ_n → ν, which may be infinite."""
    nu, m = number("nu", nu, "a number"), number("m", m, "finite and not negative")
    if math.isinf(nu):
        return LimitLaw(_normal(-math.copysign(m, nu) if rule(kind, a).kind == "soft" else 0.0), 0.0)
    law = thresholding(kind, 1, nu, m, a=a)
    return LimitLaw(law.cdf, float(law.atom))


def consistent_limit(
    kind: str, zeta: float, *, nu: float | None = None, r: float | None = None, a: float = SCAD_A
) -> LimitLaw:
    """The limit when √n μ_n → ∞ and θ_n/μ_n → ζ. Any of ζ, ν and r may be infinite.

    ζ = 0 needs ν = lim √n θ_n. Three cases need r: it is lim √n(μ_n − |θ_n|) at |ζ| = 1, lim √n(aμ_n − |θ_n|) for
    SCAD at |ζ| = a, and lim √n μ_n²/θ_n for the adaptive Lasso at |ζ| = ∞.
    """
    zeta, a = number("zeta", zeta, "a number"), rule(kind, a).a
    sign, size = math.copysign(1, zeta), abs(zeta)
    if zeta and nu is not None and nu != sign * math.inf:
        raise InputError(f"zeta = {zeta:g} forces nu = {sign * math.inf}, got {nu}")
    if size == 0:
        cdf = _point(-_required("nu", nu, "√n θ"))
    elif kind == "adaptive" and size == math.inf:
        shift = _required("r", r, "√n μ²/θ")
        if shift * sign < 0:
            raise InputError(f"r, the limit of √n μ²/θ, must have the sign of zeta, got {shift:g}")
        cdf = _normal(-shift)
    elif kind in ("soft", "adaptive") or size < (edge := 1 if kind == "hard" else a):
        cdf = _point(-sign * math.inf)
    elif size > edge:
        cdf = _normal(0.0)
    else:
        cdf = _boundary(sign, _required("r", r, f"√n({edge:g}μ − |θ|)"), 0 if kind == "hard" else (a - 2) / (a - 1))
    return LimitLaw(cdf, _zero_probability(zeta, r))


def fixed_limit(kind: str, theta: float, m: float, *, rho: float | None = None, a: float = SCAD_A) -> LimitLaw:
    """The limit at a fixed θ when √n μ_n → m. At m = ∞ and θ ≠ 0 the adaptive Lasso needs ρ = lim √n μ_n²."""
    theta, m = number("theta", theta, "finite"), number("m", m, "at least 0")
    nu = math.copysign(math.inf, theta) if theta else 0.0
    if m < math.inf:
        return conservative_limit(kind, nu, m, a=a)
    r = _required("rho", rho, "√n μ²", "at least 0") / theta if kind == "adaptive" and theta else None
    return consistent_limit(kind, nu, nu=nu, r=r, a=a)


def error_limit(kind: str, zeta: float, *, r: float | None = None, a: float = SCAD_A) -> dict[float, float]:
    """The limit of (est − θ_n)/μ_n under consistent tuning, as {value: probability}.

    It is one point, except for hard thresholding at |ζ| = 1, which needs r = lim √n(μ_n − |θ_n|).
    """
    zeta, shrinkage = number("zeta", zeta, "a number"), rule(kind, a).shrinkage
    if kind == "hard" and abs(zeta) == 1:
        zero = _zero_probability(zeta, r)
        return {-zeta: zero, 0.0: 1 - zero}
    size = abs(zeta) if abs(zeta) <= 1 else float(shrinkage(np.abs(zeta), np.ones(())))
    return {0.0 - math.copysign(size, zeta): 1.0}

"""The thresholding maps T, which are odd and vanish on [−m, m].

Each is given by its distance from the identity, so that no precision is lost far from zero.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wplse_sim.arrays import Floats
from wplse_sim.errors import InputError, suggest
from wplse_sim.theory.arguments import number

KINDS = ("hard", "soft", "scad", "adaptive")
SCAD_A = 3.7

_TINY = np.finfo(float).tiny
_Map = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Rule:
    """With g(w) = sup{y : T(y) ≤ w}. Each function also takes the threshold m."""

    kind: str
    a: float
    shrinkage: _Map  # y − T(y), for y > m
    excess: _Map  # g(w) − w, for w ≥ 0
    slope: _Map  # g′(w)


def _adaptive_excess(w: Floats, m: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 2 * m * m / (w + np.sqrt(w * w + (4 * m * m + _TINY)))


def rule(kind: str, a: float = SCAD_A) -> Rule:
    """The rule of this name. Only SCAD uses `a`."""
    if kind not in KINDS:
        raise InputError(f"unknown thresholding rule {kind!r}; {suggest('soft' if kind == 'lasso' else kind, KINDS)}")
    a = number("a", a, "above 2")
    maps: dict[str, tuple[_Map, _Map, _Map]] = {
        "hard": (lambda y, m: 0 * m, lambda w, m: np.maximum(m - w, 0), lambda w, m: 1.0 * (w >= m)),
        "soft": (lambda y, m: m, lambda w, m: m, lambda w, m: np.ones_like(w)),
        "scad": (
            lambda y, m: np.clip((a * m - y) / (a - 2), 0, m),
            lambda w, m: np.clip((a * m - w) / (a - 1), 0, m),
            lambda w, m: np.where((m < w) & (w <= a * m), (a - 2) / (a - 1), 1.0),
        ),
        "adaptive": (
            lambda y, m: m * m / np.maximum(y, m + _TINY),
            _adaptive_excess,
            lambda w, m: 1 - _adaptive_excess(w, m) / np.maximum(np.hypot(w, 2 * m), _TINY),
        ),
    }
    return Rule(kind, a, *maps[kind])

"""What the theory's functions accept."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wplse_sim.arrays import Floats
from wplse_sim.errors import InputError

RandomState = int | np.random.Generator | None
COUNT = "a whole number from 2 to 100,000,000"

_DOMAINS: dict[str, Callable[[Floats], Any]] = {
    "a number": lambda v: ~np.isnan(v),
    "finite": lambda v: np.abs(v) < 1e100,
    "positive": lambda v: (v > 0) & (v < 1e100),
    "finite and not negative": lambda v: (v >= 0) & (v < 1e100),
    "at least 0": lambda v: v >= 0,
    "above 2": lambda v: (v > 2) & (v < 1e100),
    "strictly between 0 and 1": lambda v: (v > 0) & (v < 1),
    COUNT: lambda v: (v >= 2) & (v <= 1e8) & (v == np.floor(v)),
}


def numbers(name: str, given: ArrayLike, domain: str) -> Floats:
    """A copy as an array of floats, all in the domain."""
    try:
        values = np.array(given, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must hold numbers, got {given!r:.60}") from None
    if not (valid := _DOMAINS[domain](values)).all():
        bad = values[~valid].flat[0]
        raise InputError(f"{name} must be {domain}{' (below 1e100)' * bool(1e100 <= abs(bad) < np.inf)}, got {bad:g}")
    return values


def number(name: str, given: ArrayLike, domain: str) -> float:
    """One number in the domain."""
    values = numbers(name, given, domain)
    if values.ndim:
        raise InputError(f"{name} must be one number, got an array of shape {values.shape}")
    return float(values)


def draw_count(size: int) -> int:
    """The size of a simulation."""
    return int(number("size", size, COUNT))


def common_shape(**arrays: Floats) -> tuple[int, ...]:
    """The shape that the arrays broadcast to."""
    try:
        return np.broadcast_shapes(*(values.shape for values in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in arrays.items() if values.ndim)
        raise InputError(f"the shapes do not broadcast: {shapes}") from None

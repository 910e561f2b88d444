"""Integrals against the normal density, of functions that may have poles, jumps and wild tails."""

from collections.abc import Callable

import numpy as np

from wplse_sim.arrays import Floats

_SCAN = np.arange(-30_000, 30_001) / 500  # standard deviations
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)
_GAP = 1e-9  # Nearer to a peak than this, the function is taken to be a power of the distance.
_GRADES = np.geomspace(_GAP, 0.05, 50)
_EXTREME = 200  # A log this large beside an infinite one means overflow, and not a pole.

LogFunction = Callable[[Floats], Floats]


class NoIntegral(ArithmeticError):
    """The integral diverges at the point `pole`, or else in the tails. If not `certain`, it only cannot be computed."""

    def __init__(self, pole: Floats | float | None = None, certain: bool = True) -> None:
        self.pole, self.certain = pole, certain


def normal_rule(log_f: LogFunction, log_size: LogFunction) -> tuple[Floats, Floats]:
    """Points z and masses w with Σ w·h(z) = E f(Z)h(Z), for smooth h of about the size exp(log_size).

    Raises NoIntegral. Call it with floating-point warnings off.
    """

    def height(z: Floats) -> Floats:
        return log_f(z) + log_size(z) - z * z / 2

    edges = _within_range(log_f)
    peaks = _peaks(log_f, edges)
    sides = peaks[:, None] + [-_GAP, _GAP]
    order = np.nan_to_num((height(peaks[:, None] + [-_GAP / 1000, _GAP / 1000]) - height(sides)) / np.log(1000))
    order = np.where(np.isfinite(height(sides)), np.maximum(order, 0), 0)
    # A jump is no pole: the function must grow on the way in from further out too.
    outer = (height(sides) - height(peaks[:, None] + [-_GAP * 1000, _GAP * 1000])) / np.log(1000)
    order = np.where(outer > order / 2, order, 0)
    if len(poles := peaks[((order > 0.99) | (height(sides) == np.inf)).any(axis=1)]):
        raise NoIntegral(poles[np.abs(poles).argmin()])
    _check_tails(height(edges))
    edges = np.union1d(edges, peaks[:, None] + np.concatenate([-_GRADES, _GRADES]))
    for _ in range(4):  # Split the panels over which the integrand changes most, which closes in on jumps.
        heights, widths = height(edges), np.diff(edges)
        heights[heights == np.inf] = -np.inf
        worst = np.argsort(np.abs(np.diff(np.exp(heights - heights.max()))) * widths)[-3000:]
        edges = np.union1d(edges, edges[worst, None] + widths[worst, None] * np.arange(1, 4) / 4)
    half = np.diff(edges)[:, None] / 2
    z, width = (edges[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()
    outside = np.searchsorted(np.sort(sides.ravel()), z) % 2 == 0
    z, width = np.append(z[outside], sides), np.append(width[outside], _GAP / (1 - order))
    mass = width * np.exp(log_f(z) - z * z / 2) / np.sqrt(2 * np.pi)
    if not mass.sum() < 1e300:
        raise NoIntegral(certain=False)
    return z, mass


def _within_range(log_f: LogFunction) -> Floats:
    """The part of the scan in which f does not overflow."""
    values = log_f(_SCAN)
    infinite = values == np.inf
    finite = np.flatnonzero(~infinite)
    if not len(finite):
        raise NoIntegral(0.0)
    first, last = finite[0], finite[-1]
    stretch = infinite[1:] & infinite[:-1]
    stretch[:first] &= values[first] < _EXTREME
    stretch[last:] &= values[last] < _EXTREME
    if len(places := _SCAN[1:][stretch]):
        raise NoIntegral(places[np.abs(places).argmin()])
    # The margin keeps clear of subnormal numbers, whose steps would look like peaks.
    usable = np.flatnonzero(values < 1380)
    if len(usable) < 100:
        raise NoIntegral(certain=False)
    return _SCAN[usable[0] : usable[-1] + 1]


def _peaks(log_f: LogFunction, scan: Floats) -> Floats:
    """The local maxima of f, each to the last bit."""
    values = log_f(scan)
    left, middle, right = values[:-2], values[1:-1], values[2:]
    peaks = scan[1:-1][(middle > left) & (middle >= right) & (middle > np.minimum(left, right) + 1e-9)]
    step = scan[1] - scan[0]
    for _ in range(16):
        step /= 8
        tried = peaks[:, None] + step * np.arange(-8, 9)
        peaks = tried[np.arange(len(peaks)), log_f(tried).argmax(axis=1)]
    return peaks


def _check_tails(heights: Floats) -> None:
    """The integrand must have died away at both ends of the scan."""
    top = heights[heights < np.inf].max(initial=-np.inf)
    for end, before in ((heights[0], heights[50]), (heights[-1], heights[-51])):
        if end > before + 1e-9 or end > top - 18:
            raise NoIntegral(certain=bool(end >= before - 1e-9))

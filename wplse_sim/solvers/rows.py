"""Problems with so many columns that their Gram matrix is formed only on a working set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wplse_sim.arrays import Bools, Floats, Ints
from wplse_sim.solvers.gram import Grams, Tracer
from wplse_sim.solvers.paths import Grid, Paths
from wplse_sim.solvers.penalty import Penalty, entry_lams

GRAM_LIMIT = 300
"""A problem with more columns than this, and more columns than rows, is held as `Rows`."""


@dataclass(frozen=True)
class Rows:
    """A stack of problems, with the interface of `Grams`. Consecutive problems are subsets of one sample's rows."""

    columns: Floats  # samples × (p + 1) × n, the response last
    row_weight: Floats  # problems × n; 0 for a row that is not in the problem

    @cached_property
    def weight(self) -> Floats:
        """Σw of each problem."""
        return self.row_weight.sum(axis=1)

    def _each(self) -> Iterator[tuple[int, Floats, Floats]]:
        per_sample = len(self.row_weight) // len(self.columns)
        return ((m, self.columns[m // per_sample], weight) for m, weight in enumerate(self.row_weight))

    @cached_property
    def _squares(self) -> Floats:
        weights = self.row_weight.reshape(len(self.columns), -1, self.columns.shape[2])
        return np.concatenate([w @ np.square(columns).T for columns, w in zip(self.columns, weights, strict=True)])

    def squares(self) -> Floats:
        """See `Grams.squares`."""
        return self._squares

    def correlations(self, coef: Floats) -> Floats:
        """See `Grams.correlations`."""
        return np.array([data[:-1] @ (w * _residuals(data, coef[m : m + 1])[0]) for m, data, w in self._each()])

    def losses(self, paths: Paths) -> tuple[Floats, Floats]:
        """See `Grams.losses`."""
        loss, cross = np.zeros((2, len(paths.lam)))
        for m, data, w in self._each():
            first, end = paths.start[m : m + 2]
            residuals = _residuals(data, paths.coef[first:end])
            loss[first:end] = np.square(residuals) @ w
            cross[first + 1 : end] = (residuals[1:] * residuals[:-1]) @ w
        return loss, cross

    def least_squares(self, free: Bools) -> tuple[Floats, Bools]:
        """See `Grams.least_squares`. With more free columns than rows, only the first 2n are tried."""
        coef, unique = np.zeros(free.shape), np.ones(len(free), np.bool_)
        for m, data, w in self._each():
            if len(chosen := np.flatnonzero(free[m])[: 2 * len(w)]):
                solved = _restrict(data, w, chosen).least_squares(np.ones((1, len(chosen)), np.bool_))
                coef[m, chosen], unique[m] = solved[0][0], solved[1][0]
        return coef, unique

    def paths(self, penalty: Penalty, trace: Tracer, penalty_weight: Floats, grid: Grid) -> Paths:
        """Each problem's path: traced on a working set, which grows until no other column would enter."""
        at_zero = self.correlations(self.least_squares(penalty_weight == 0)[0])
        priority = entry_lams(penalty, at_zero, self._squares[:, :-1], self.weight, penalty_weight)
        pieces = []
        for m, data, w in self._each():
            values = grid.row(m, len(penalty_weight))
            own = Grid(values[None], np.array([len(values)]), grid.max_size, grid.every_knot)
            pieces.append(_grow(penalty, trace, data, w, self._squares[m, :-1], penalty_weight[m], own, priority[m]))
        return Paths.join(pieces)


def _residuals(data: Floats, coef: Floats) -> Floats:
    used = np.flatnonzero(coef.any(axis=0))
    return data[-1] - coef[:, used] @ data[used]


def _restrict(data: Floats, weight: Floats, chosen: Ints) -> Grams:
    rows = np.flatnonzero(weight)
    block = data[np.append(chosen, -1)].take(rows, axis=1)
    block *= np.sqrt(weight[rows])
    return Grams((block @ block.T)[None], weight.sum(keepdims=True), len(rows))


def _highest(priority: Floats, count: int) -> Ints:
    top = np.argpartition(-priority, min(count, len(priority) - 1))[:count]
    return top[priority[top] > 0]


def _grow(
    penalty: Penalty,
    trace: Tracer,
    data: Floats,
    weight: Floats,
    square: Floats,
    c: Floats,
    grid: Grid,
    priority: Floats,
) -> tuple[Floats, Floats]:
    """One problem's (lam, coef)."""
    n = len(weight)
    chosen = np.union1d(np.flatnonzero(c == 0), _highest(priority, n)) if penalty.separable else np.arange(len(c))
    if not len(chosen):
        chosen = np.arange(1)
    while True:
        path = trace(_restrict(data, weight, chosen), c[None, chosen], grid)
        lam, coef = path.lam, path.coef
        if penalty.piecewise_linear and not grid.every_knot:
            lam, coef = grid.values[0], path.at(grid.values[0])
        correlation = ((data[-1] - coef @ data[chosen]) * weight) @ data[:-1].T
        # Below the floor a correlation is rounding error, as at the end of a path that interpolates the data.
        floor = 1e-11 * np.sqrt(square * (np.square(data[-1]) @ weight))
        correlation[np.abs(correlation) < floor] = 0.0
        entry = entry_lams(penalty, correlation, square, weight.sum(keepdims=True), c)
        excess = np.nan_to_num(entry / lam[:, None]).max(axis=0)
        excess[chosen] = 0.0
        if not excess.max() > 1 + 1e-10:
            full = np.zeros((len(lam), len(c)))
            full[:, chosen] = coef
            return lam, full
        chosen = np.union1d(chosen, _highest(np.where(excess > 0.85, excess, 0.0), max(n // 2, 50)))

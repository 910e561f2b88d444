"""The global minimum under the bridge penalty, which a local search misses now and then when columns are correlated."""

from itertools import combinations

import numpy as np

from wplse_sim.arrays import Floats
from wplse_sim.solvers.descent import improve
from wplse_sim.solvers.gram import Grams

MAX_COLUMNS = 12


def smallest_nonzero(curvature: Floats, lam: float, q: float) -> Floats:
    """No non-zero coefficient of a global minimiser is smaller than this, where `curvature` is G_jj."""
    return (lam * (1 - q) / curvature) ** (1 / (2 - q))


def global_minimum(problems: Grams, lam: float, q: float) -> Floats:
    """The minimisers of v'Gv − 2v'r + λΣ|v_j|^q, for problems that share G.

    It descends from least squares on every support, except where a lower bound shows that the support cannot win.
    """
    count, k = len(problems.gram), problems.gram.shape[1] - 1
    G, target = problems.gram[0, :k, :k], problems.gram[:, k, :k]
    least_penalty = lam * smallest_nonzero(G.diagonal(), lam, q) ** q
    best, record = np.zeros((count, k)), np.zeros(count)
    for support in (list(chosen) for size in range(1, k + 1) for chosen in combinations(range(k), size)):
        part = target[:, support]
        unpenalised = part @ np.linalg.inv(G[np.ix_(support, support)])
        rows = np.flatnonzero(least_penalty[support].sum() - np.einsum("ij,ij->i", part, unpenalised) < record)
        if not len(rows):
            continue
        starts = np.zeros((len(rows), 1, k))
        starts[:, 0, support] = unpenalised[rows]
        open_problems = Grams(problems.gram[rows], problems.weight[rows], problems.rows)
        v = improve(open_problems, np.ones((len(rows), k)), np.full(len(rows), lam), q, starts)
        value = np.einsum("ij,ij->i", v, v @ G - 2 * target[rows]) + lam * (np.abs(v) ** q).sum(axis=1)
        better = value < record[rows]
        best[rows[better]], record[rows[better]] = v[better], value[better]
    return best

"""The loop that `iterated` and `learned` share: fit by weighted least squares, estimate σ², and fit again."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from wplse_sim.arrays import Bools, Floats
from wplse_sim.methods.pilot import validated_lasso
from wplse_sim.methods.regression import Subset, WeightedFit
from wplse_sim.methods.samples import Data
from wplse_sim.methods.spec import Method

Model = TypeVar("Model")

_ROUNDS = 4
_ROWS_PER_COLUMN = 200  # With more, the first fit is already good, and two rounds are enough.


def reweight(
    data: Data, method: Method, estimate: Callable[[Subset, WeightedFit], tuple[Floats, Model]]
) -> tuple[Floats, Model]:
    """Alternate fits with `estimate`, which returns σ̂² and a model. Return its last result.

    With few rows per column, least squares is too noisy to show the variance, or does not exist. The fits then use
    only the columns that a cross-validated Lasso selects, and select once more under the first weights.
    """
    free = data.penalty_weight(method) < np.inf
    size, weight = free.shape[1], data.weight
    rounds = _ROUNDS if data.n < _ROWS_PER_COLUMN * size else 2
    subset = Subset(data, free)
    for done in range(rounds):
        if 2 * size > data.n and done % 2 == 0:
            width = min(max(data.n // 4, 2), size)
            subset = Subset(data, _largest(data, validated_lasso(data, method, weight), width), width)
        variance, model = estimate(subset, WeightedFit(subset, weight))
        weight = data.weight / variance
        # A sample without usable weights goes on unweighted, so that it cannot spoil a shared computation.
        weight = np.where(((weight > 0) & (weight < np.inf)).all(axis=1, keepdims=True), weight, data.weight)
    return variance, model


def _largest(data: Data, theta: Floats, count: int) -> Bools:
    """Flags for the intercept and the non-zero coefficients, up to `count` of those that matter most."""
    effect = np.abs(theta) * np.sqrt(np.einsum("sjn,sjn->sj", data.columns[:, :-1], data.columns[:, :-1]))
    effect[:, data.p :] = np.inf
    flags = np.zeros(theta.shape, np.bool_)
    np.put_along_axis(flags, np.argsort(-effect, axis=1, kind="stable")[:, :count], True, axis=1)
    return flags & (effect > 0)

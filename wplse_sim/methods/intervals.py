"""Confidence intervals for coefficients.

They come from weighted least squares on all columns, whatever the penalty selects. Intervals built after selection
undercover near zero; these do not depend on the size of a coefficient.
"""

from dataclasses import dataclass

import numpy as np

from wplse_sim.arrays import Floats
from wplse_sim.methods.parts import Notes, Variance
from wplse_sim.methods.regression import Subset, WeightedFit
from wplse_sim.methods.samples import Data
from wplse_sim.methods.spec import Method


@dataclass(frozen=True)
class Unpenalised:
    """Estimates and standard errors in the data's units, samples × terms, with any intercept last."""

    estimate: Floats
    standard_error: Floats
    freedom: Floats  # of Student's t
    notes: Notes

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        """The lower and upper ends of the intervals."""
        from scipy.special import stdtrit

        distinct, positions = np.unique(self.freedom, return_inverse=True)
        half = stdtrit(distinct, (1 + level) / 2)[positions].reshape(-1, 1) * self.standard_error
        return self.estimate - half, self.estimate + half


def unpenalised(data: Data, method: Method, variance: Variance) -> Unpenalised:
    """The full fit under the method's weights, with a covariance that allows for those weights being wrong."""
    free = data.penalty_weight(method) < np.inf
    size, note = free.sum(axis=1), "no intervals: least squares needs more rows than columns, and no collinear columns"
    if (size >= data.n).all():
        unknown = np.full(free.shape, np.nan)
        return Unpenalised(unknown, unknown, np.ones(len(free)), {note: size >= data.n})
    subset = Subset(data, free, data.n)
    fit = WeightedFit(subset, variance.weight)
    coef, intercept = data.original(subset.spread(fit.theta))
    freedom = np.maximum(data.n - size, 1.0)
    # The robust variance is far too small for a term that rests on one or two rows, so the usual one is its floor.
    usual = fit.inverse * ((variance.weight * fit.residual**2).sum(axis=1) / freedom)[:, None, None]
    covariances = np.stack([fit.robust_covariance(), usual])
    error = np.sqrt(subset.spread(covariances.diagonal(axis1=2, axis2=3).max(axis=0)))[:, : data.p] / data.scale
    if data.intercept:
        origin = np.concatenate([-data.shift[:, :-1] / data.scale, np.ones((len(coef), 1))], axis=1)
        origin = origin if subset.positions is None else np.take_along_axis(origin, subset.positions, axis=1)
        intercept_error = np.sqrt((origin[:, None] @ covariances @ origin[:, :, None]).max(axis=0).ravel())
        coef, error = np.column_stack([coef, intercept]), np.column_stack([error, intercept_error])
    missing = (fit.rank < size) | (size >= data.n)
    coef[missing] = error[missing] = np.nan
    return Unpenalised(coef, error, freedom, {note: missing})

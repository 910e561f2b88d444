"""Wagener and Dette's nonparametric weights: the Lasso's squared residuals, smoothed against |x'β̄|."""

from dataclasses import dataclass

import numpy as np

from wplse_sim.arrays import Floats
from wplse_sim.methods.fitting import lasso_pilot
from wplse_sim.methods.parts import Variance
from wplse_sim.methods.samples import Data
from wplse_sim.methods.smoother import smooth
from wplse_sim.methods.spec import Method

FLOOR = 0.1


@dataclass(frozen=True)
class _Smoothed:
    coef: Floats
    centre: Floats
    index: Floats  # increasing
    variance: Floats
    description = "σ² is a smooth function of the size of the unweighted Lasso's index."

    def __call__(self, X: Floats) -> Floats:
        index = np.abs((X - self.centre[:, None]) @ self.coef[:, :, None])[:, :, 0]
        return np.array([np.interp(*sample) for sample in zip(index, self.index, self.variance, strict=True)])


def estimate(data: Data, method: Method) -> Variance:
    theta = lasso_pilot(data, method).theta
    index, squared = np.abs(data.fitted(theta[:, : data.p])), data.weight * data.residuals(theta) ** 2
    order = np.argsort(index, axis=1)
    index, squared = np.take_along_axis(index, order, axis=1), np.take_along_axis(squared, order, axis=1)
    smoothed, _, rule_of_thumb = smooth(index, squared)
    floor = (FLOOR if method.floor is None else method.floor) * squared.mean(axis=1, keepdims=True)
    varies = index[:, -1] > index[:, 0]
    smoothed = np.where(varies[:, None], np.maximum(smoothed, floor), np.nan)
    variance = np.empty(smoothed.shape)
    np.put_along_axis(variance, order, smoothed, axis=1)
    function = _Smoothed(data.original(theta)[0], data.shift[:, :-1], index, smoothed)
    notes = {"the plug-in bandwidth does not exist, so a rule of thumb was used": rule_of_thumb & varies}
    return Variance.checked(data, variance, function, notes)

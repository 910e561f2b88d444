"""σ̂ = 1."""

from wplse_sim.methods.parts import Variance
from wplse_sim.methods.samples import Data
from wplse_sim.methods.spec import Method


def estimate(data: Data, method: Method) -> Variance:
    return Variance(data.weight)

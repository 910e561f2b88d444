"""SCAD: 2W Σ p(|b_j|; c_j λ/(2W)), with W = Σw and Fan and Li's p at a = 3.7."""

from wplse_sim.methods.parts import Terms, Variance
from wplse_sim.methods.samples import Data
from wplse_sim.methods.spec import Method
from wplse_sim.solvers.penalty import Scad


def terms(data: Data, method: Method, variance: Variance) -> Terms:
    return Terms(Scad(), data.penalty_weight(method))

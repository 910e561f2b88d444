"""The Lasso: λ Σ c_j |b_j|."""

from wplse_sim.methods.parts import Terms, Variance
from wplse_sim.methods.samples import Data
from wplse_sim.methods.spec import Method
from wplse_sim.solvers.penalty import Lasso


def terms(data: Data, method: Method, variance: Variance) -> Terms:
    return Terms(Lasso(), data.penalty_weight(method))

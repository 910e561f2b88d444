"""The bridge: λ Σ c_j |b_j|^q."""

from wplse_sim.methods.parts import Terms, Variance
from wplse_sim.methods.samples import Data
from wplse_sim.methods.spec import Method
from wplse_sim.solvers.penalty import Bridge


def terms(data: Data, method: Method, variance: Variance) -> Terms:
    return Terms(Bridge(method.q), data.penalty_weight(method))

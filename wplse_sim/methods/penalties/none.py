"""No penalty: least squares."""

import numpy as np

from wplse_sim.methods.parts import Terms, Variance
from wplse_sim.methods.samples import Data
from wplse_sim.methods.spec import Method
from wplse_sim.solvers.penalty import Lasso


def terms(data: Data, method: Method, variance: Variance) -> Terms:
    free = data.penalty_weight(method) < np.inf
    unique = data.squares(variance.weight, method).full.least_squares(free)[1]
    note = "least squares is not unique: columns that depend on earlier ones got the coefficient 0"
    return Terms(Lasso(), np.where(free, 0.0, np.inf), notes={note: ~unique})

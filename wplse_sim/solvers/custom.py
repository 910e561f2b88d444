"""A user's own convex penalty or constraints, solved by CVXPY."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from wplse_sim.arrays import Floats
from wplse_sim.solvers.conic import run_clarabel
from wplse_sim.solvers.gram import Grams
from wplse_sim.solvers.paths import Grid, Paths
from wplse_sim.solvers.penalty import Penalty


@dataclass
class CustomPenalty(Penalty):
    """`terms(b)` gives convex expressions, whose sum λ multiplies, and constraints, for the first `slopes` columns."""

    terms: Callable[[Any], Any]
    slope_count: int
    zero_tolerance: float  # a coefficient is 0 where ‖x_j b_j‖ is below this share of ‖y‖
    _compiled: dict[tuple[int, int], Any] = field(default_factory=dict)

    separable = False
    grid_size = 25

    def trace(self, problems: Grams, penalty_weight: Floats, grid: Grid) -> Paths:
        pieces = []
        for m, gram in enumerate(problems.gram):
            lam = grid.row(m, len(problems.gram))
            # The weights are all equal here: they carry a fold's share of λ.
            pieces.append((lam, self._solve(gram, lam * penalty_weight[m][penalty_weight[m] < np.inf].max(initial=0))))
        return Paths.join(pieces)

    def _solve(self, gram: Floats, lam: Floats) -> Floats:
        p = len(gram) - 1
        if (p, len(lam)) not in self._compiled:
            self._compiled[p, len(lam)] = self._compile(p, len(lam))
        problem, coef, root, multiplier = self._compiled[p, len(lam)]
        scale = gram[p, p] or 1.0
        values, vectors = np.linalg.eigh(gram / scale)
        root.value, multiplier.value = (vectors * np.sqrt(np.maximum(values, 0))).T, lam / scale
        if not any(run_clarabel(problem, tolerance) for tolerance in (1e-12, 1e-10, 1e-8)):
            raise ArithmeticError("CVXPY found no solution; are the constraints feasible?")
        negligible = np.abs(coef.value.T) * np.sqrt(gram.diagonal()[:p] / scale) <= self.zero_tolerance
        return np.ascontiguousarray(np.where(negligible, 0.0, coef.value.T))

    def _compile(self, p: int, count: int) -> tuple[Any, Any, Any, Any]:
        """One parametrised problem that holds a copy of the fit for each of `count` values of λ."""
        coef, root, multiplier = cp.Variable((p, count)), cp.Parameter((p + 1, p + 1)), cp.Parameter(count, nonneg=True)
        objective = cp.sum_squares(root @ cp.vstack([coef, -np.ones((1, count))]))
        constraints = []
        for g in range(count):
            given = self.terms(coef[: self.slope_count, g])
            for term in given if isinstance(given, list | tuple) else [given]:
                if isinstance(term, cp.Constraint):
                    constraints.append(term)
                else:
                    objective = objective + multiplier[g] * term
        problem = cp.Problem(cp.Minimize(objective), constraints)
        if not problem.is_dcp():
            raise ValueError("the penalty and its constraints must be convex by CVXPY's rules (DCP)")
        return problem, coef, root, multiplier

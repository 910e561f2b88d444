"""Methods that come from the user: a function, a scikit-learn regressor, or a CVXPY penalty."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from wplse_sim.arrays import Floats
from wplse_sim.methods.fitting import Fit, finish, tune
from wplse_sim.methods.parts import Terms, Variance
from wplse_sim.methods.samples import Data, Samples
from wplse_sim.methods.spec import Method
from wplse_sim.methods.tuning import choose
from wplse_sim.plugins import asked_for, new_regressor
from wplse_sim.solvers.paths import Grid, Paths


@dataclass(eq=False)
class External:
    """The user's object, ready to fit one sample at a time."""

    method: Method
    target: Any
    _penalties: dict[int, Any] = field(default_factory=dict)  # by p; they keep their compiled CVXPY problems

    def fit(self, samples: Samples, rng: np.random.Generator) -> Fit:
        """Fit a batch of one."""
        method = self.method
        if not method.function:
            data = Data.prepare(samples, bool(method.fit_intercept), method.standardize)
            return finish(data, method, tune(data, method, self._terms), "cvxpy")
        if hasattr(self.target, "fit"):
            return self._fit_regressor(samples.X[0], samples.y[0])
        sigma = samples.sigma_for(method) if method.sigma or samples.sigma else None
        call = partial(self.target, **asked_for(self.target, {"rng": rng, "sigma": sigma}) | method.params)
        lam = np.nan
        if method.tuned:
            data = Data.prepare(samples, True, False)
            with np.errstate(all="ignore"):
                lam = float(choose(data, method, _FunctionFamily(data, method, call)).lam[0])
            call = partial(call, lam=lam)
        return _as_fit(call(samples.X[0].copy(), samples.y[0].copy()), samples.X.shape[2], lam)

    def _terms(self, data: Data, method: Method, variance: Variance) -> Terms:
        from wplse_sim.solvers.custom import CustomPenalty

        if data.p not in self._penalties:
            terms = partial(self.target, **method.params)
            self._penalties[data.p] = CustomPenalty(terms, data.p, method.zero_tolerance)
        return Terms(self._penalties[data.p], data.penalty_weight(method))

    def _fit_regressor(self, X: Floats, y: Floats) -> Fit:
        model = new_regressor(self.target, self.method.params)
        model.fit(X.copy(), y.copy())
        p = X.shape[1]
        if np.size(getattr(model, "coef_", ())) == p:
            coef, intercept = np.ravel(model.coef_), np.ravel(getattr(model, "intercept_", 0.0))[0]
        else:
            # A pipeline or a search hides its coefficients, but predictions at the unit vectors reveal them.
            probes = np.ravel(model.predict(np.eye(p + 1, p)))
            coef, intercept = probes[:-1] - probes[-1], probes[-1]
            coef[np.abs(coef) <= 1e-14 * np.abs(probes).max()] = 0.0
            if not np.allclose(np.ravel(model.predict(X)), intercept + X @ coef, rtol=0, atol=1e-8 * np.abs(y).max()):
                unknown = np.full(1, np.nan)
                return Fit(np.full((1, p), np.nan), unknown, unknown, unknown, predict=model.predict)
        return _as_fit({"coef": coef, "intercept": intercept}, p, getattr(model, "lam_", np.nan))


class _FunctionFamily:
    """A user's function along their grid. Their λ has its own scale, so a fold is fitted at the same value."""

    piecewise_linear = False

    def __init__(self, data: Data, method: Method, call: Callable[..., Any]) -> None:
        self.data, self.call = data, call
        self.squares, self.open_ended = data.squares(data.weight, method), np.zeros(1, np.bool_)

    def grid(self) -> Grid:
        raise ValueError("a function that takes lam needs tuning.grid")

    def full_paths(self, grid: Grid) -> Paths:
        return Paths.join([self._path(self.squares.folds.whole, grid)])

    def fold_paths(self, grid: Grid) -> Paths:
        return Paths.join([self._path(segments, grid) for segments in self.squares.folds.training])

    def _path(self, segments: Floats, grid: Grid) -> tuple[Floats, Floats]:
        data, rows = self.data, np.sort(self.squares.folds.rows(segments)[0])
        theta = []
        for lam in grid.values[0]:
            fit = _as_fit(self.call(data.samples.X[0, rows], data.samples.y[0, rows], lam=float(lam)), data.p, lam)
            theta.append(np.append(fit.coef, fit.intercept + fit.coef @ data.shift[0, :-1] - data.shift[0, -1]))
        return grid.values[0], np.array(theta)


def _as_fit(result: Any, p: int, lam: float) -> Fit:
    """Check what the user's function returned."""
    given = dict(result) if isinstance(result, Mapping) else {"coef": result}
    if given.get("coef") is None:
        raise TypeError("the method must return coefficients, or a mapping with the key 'coef'")

    def take(name: str, size: int, default: float | None = None) -> Floats:
        values = np.array(given.pop(name, default), dtype=float).ravel()
        if len(values) != size:
            raise ValueError(f"the method returned {len(values)} values for {name!r}; expected {size}")
        return values

    fit = Fit(take("coef", p)[None], take("intercept", 1, 0.0), take("lam", 1, lam), np.full(1, np.nan))
    if not np.isfinite(fit.coef + fit.intercept).all():
        raise ValueError("the method returned coefficients that are not finite")
    if "lower" in given or "upper" in given:
        fit.lower, fit.upper = take("lower", p)[None], take("upper", p)[None]
    fit.extras = {str(name): take(name, 1) for name in list(given)}
    return fit

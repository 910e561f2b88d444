"""Monte Carlo studies of penalised regression, and Lasso-type estimators for unequal error variance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wplse_sim.errors import FitWarning, InputError, RunError

if TYPE_CHECKING:
    from wplse_sim import theory
    from wplse_sim.estimators import HeteroscedasticLasso, PenalizedRegression
    from wplse_sim.workflow.replay import replay
    from wplse_sim.workflow.results import Results, load_records, load_results
    from wplse_sim.workflow.run import run_study

__all__ = [
    "FitWarning",
    "HeteroscedasticLasso",
    "InputError",
    "PenalizedRegression",
    "Results",
    "RunError",
    "load_records",
    "load_results",
    "replay",
    "run_study",
    "theory",
]

# Imported on first use, so that the command line starts without Numba, pandas or scikit-learn.
_HOMES = {
    "HeteroscedasticLasso": "estimators",
    "PenalizedRegression": "estimators",
    "Results": "workflow.results",
    "load_records": "workflow.results",
    "load_results": "workflow.results",
    "replay": "workflow.replay",
    "run_study": "workflow.run",
}


def __getattr__(name: str) -> Any:
    if name == "theory":
        return import_module("wplse_sim.theory")
    if name in _HOMES:
        return getattr(import_module(f"wplse_sim.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'wplse_sim' has no attribute {name!r}")

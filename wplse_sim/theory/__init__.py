"""Exact and limiting distributions of penalised estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wplse_sim.theory.exact import ThresholdingLaw, thresholding, uniform_rate
from wplse_sim.theory.impossibility import cdf_error_bound, cdf_error_rates
from wplse_sim.theory.intervals import coverage, half_length, infimal_coverage
from wplse_sim.theory.limits import LimitLaw, conservative_limit, consistent_limit, error_limit, fixed_limit

if TYPE_CHECKING:
    from wplse_sim.theory.moments import Moments, row_moments, study_moments
    from wplse_sim.theory.regression import RegressionLimits

__all__ = [
    "LimitLaw",
    "Moments",
    "RegressionLimits",
    "ThresholdingLaw",
    "cdf_error_bound",
    "cdf_error_rates",
    "conservative_limit",
    "consistent_limit",
    "coverage",
    "error_limit",
    "fixed_limit",
    "half_length",
    "infimal_coverage",
    "row_moments",
    "study_moments",
    "thresholding",
    "uniform_rate",
]

# Imported on first use, so that the location model needs neither Numba nor the study loader.
_HOMES = {"Moments": "moments", "row_moments": "moments", "study_moments": "moments", "RegressionLimits": "regression"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""The scikit-learn front end."""

from wplse_sim.estimators.regression import HeteroscedasticLasso, PenalizedRegression

__all__ = ["HeteroscedasticLasso", "PenalizedRegression"]

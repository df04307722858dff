"""The mean and residuals of a model that has one linear predictor and a family's link."""

from abc import abstractmethod

import numpy as np

from rglm.contract.capabilities import HasPredictors, LinearPredictor
from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import mean_and_slope
from rglm.solver.rows.block import Outcome
from rglm.support.arrays import Floats


class LinkedMean(HasPredictors):
    """All of `HasPredictors`, for a kind with a `family` and a coefficient for each column of its design."""

    @property
    @abstractmethod
    def family(self) -> Family: ...

    @property
    def predictors(self) -> list[LinearPredictor]:
        return [LinearPredictor("", self.design, np.arange(len(self.design.column_names)))]

    def response(self, eta: Floats, values: Floats) -> Floats:
        return mean_and_slope(self.family, eta, unclamped=True)[0]

    def response_slope(self, eta: Floats, values: Floats, by: int) -> Floats:
        return np.broadcast_to(mean_and_slope(self.family, eta, unclamped=True)[1], eta.shape)

    def response_bend(self, eta: Floats, values: Floats, by: int, and_by: int) -> Floats:
        return np.broadcast_to(self.family.calculus.mean(eta)[2], eta.shape)


def family_residuals(family: Family, kind: str, outcome: Outcome, eta: Floats, unclamped: bool) -> Floats:
    """The "response", "working", "pearson" or "deviance" residuals at a linear predictor."""
    mu, slope = mean_and_slope(family, eta, unclamped)
    misses, weights = outcome.y - mu, outcome.prior_weights()
    if kind == "deviance":
        deviances = family.dev_resids(outcome.y, mu, weights)
        return np.asarray(np.copysign(np.sqrt(np.maximum(deviances, 0)), misses))
    if kind == "pearson":
        return np.asarray(misses * np.sqrt(weights / family.variance(mu)))
    return misses / slope if kind == "working" else misses

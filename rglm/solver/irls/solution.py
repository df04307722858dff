"""What the solver returns, and its values for each row of a block. Neither has the length of the data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import exact, mean_and_slope, starting_predictor
from rglm.solver.linalg.covariance import Covariance
from rglm.solver.rows.block import Block
from rglm.solver.rows.layout import Layout
from rglm.support.arrays import Floats


class Solution(NamedTuple):
    coefficients: Floats
    """One for every column of the model: NaN if aliased, the held value if it was not fitted."""
    deviance: float
    covariance: Covariance
    weights_at: Floats | None
    """The coefficients whose working weights gave the covariance; None for the family's starting means."""
    iterations: int
    converged: bool
    infinite: Floats | None = None
    """Under separation, for every column: 0, an infinity, or NaN if it can run either way."""
    boundary: bool = False
    rescued: bool = False
    """R's iteration did not find this maximum."""
    unclamped: bool = False
    """Some mean is too extreme for R's clamped link, so the deviance is the exact one."""
    penalty: float = 0.0
    """What Firth's method adds to the deviance, or what R cuts off it for zeros under the variance mu^2."""
    may_be_local: bool = False
    """The likelihood is not concave, and the search for its highest maximum may have missed it."""

    @property
    def rank(self) -> int:
        return len(self.covariance.columns)

    @property
    def objective(self) -> float:
        """What was minimised, and what likelihood-ratio tests compare."""
        return self.deviance + self.penalty


class RowValues:
    """Means, residuals and working weights. It holds no rows, so it is cheap to send to Dask workers."""

    def __init__(self, family: Family, solution: Solution, layout: Layout) -> None:
        self.family = family
        self._unclamped = solution.unclamped
        self._raw = layout.raw(solution.coefficients)
        self._raw_of_weights = None if solution.weights_at is None else layout.raw(solution.weights_at)

    def predictor(self, block: Block) -> Floats:
        return block.tied_predictor(self._raw)

    def mean(self, block: Block) -> Floats:
        eta = self.predictor(block)
        return np.exp(eta) if self._unclamped and self.family.link == "log" else self.family.linkinv(eta)

    def response_residuals(self, block: Block) -> Floats:
        return block.outcome.y - self.mean(block)

    def working_residuals(self, block: Block) -> Floats:
        mu, slope = mean_and_slope(self.family, self.predictor(block), self._unclamped)
        return (block.outcome.y - mu) / slope

    def pearson_residuals(self, block: Block) -> Floats:
        mu = mean_and_slope(self.family, self.predictor(block), self._unclamped)[0]
        return (block.outcome.y - mu) * np.sqrt(block.outcome.weighted(1 / self.family.variance(mu)))

    def deviance_residuals(self, block: Block) -> Floats:
        outcome, eta = block.outcome, self.predictor(block)
        mu = mean_and_slope(self.family, eta, self._unclamped)[0]
        if self._unclamped:
            deviances = exact(self.family, outcome, eta).deviance
        else:
            deviances = outcome.weighted(self.family.dev_resids(outcome.y, mu))
        return np.copysign(np.sqrt(np.maximum(deviances, 0)), outcome.y - mu)

    def working_weights(self, block: Block) -> Floats:
        """Those of the last least-squares solve, as R keeps them: one step behind the coefficients."""
        if self.family.is_linear:
            return block.outcome.prior_weights()
        if self._raw_of_weights is None:
            eta = starting_predictor(self.family, block.outcome)
        else:
            eta = block.predictor(self._raw_of_weights)
        mu, slope = mean_and_slope(self.family, eta, self._unclamped)
        return block.outcome.weighted(slope / self.family.variance(mu) * slope)

    def pearson_statistic(self, block: Block) -> float:
        """The sum from which R estimates the dispersion."""
        weights = self.working_weights(block)
        return float(np.where(weights > 0, weights * self.working_residuals(block) ** 2, 0.0).sum())

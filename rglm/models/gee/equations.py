"""Solving the estimating equations, and the sandwich covariance of the coefficients, scale and alpha."""

from __future__ import annotations

from math import inf, nan
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy

from rglm.models.gee.correlation import Autoregressive, Exchangeable, Unsolved, Unstructured
from rglm.models.marginal.estimate import IndependenceFit
from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import mean_and_slope
from rglm.solver.rows.regressors import Regressors, summing
from rglm.support.arrays import Floats, Ints

Correlation: TypeAlias = Exchangeable | Autoregressive | Unstructured
_MOST_STEPS = 300


class Sandwiched(NamedTuple):
    variance: Floats
    scale: float
    scale_error: float
    alpha_errors: tuple[float, ...]


class _Residuals(NamedTuple):
    """The first two are multiplied by the root of the prior weight over the variance function."""

    pearson: Floats
    slopes: Floats
    """Of the mean, in the linear predictor."""
    mu: Floats


class EstimatingEquations(NamedTuple):
    """The parameters are shifts, along `x`, from the linear predictor `eta` of the independence fit.

    Rows of weight zero are left out.
    """

    family: Family
    x: Regressors
    eta: Floats
    y: Floats
    weights: Floats
    clusters: Ints
    fixed_scale: float | None

    @classmethod
    def around(cls, fit: IndependenceFit, clusters: Ints, fixed_scale: float | None) -> EstimatingEquations:
        glm, x, weights = fit.glm, fit.x, fit.glm.observations.prior_weights()
        if not (used := weights > 0).all():
            x = x.take(np.flatnonzero(used))
        eta, y = np.asarray(glm.linear_predictors)[used], np.asarray(glm.y)[used]
        return cls(glm.family, x, eta, y, weights[used], clusters, fixed_scale)

    def residuals(self, shift: Floats) -> _Residuals:
        mu, slope = mean_and_slope(self.family, self.eta + self.x.times(shift), unclamped=True)
        factor = np.sqrt(self.weights / self.family.variance(mu))
        return _Residuals((self.y - mu) * factor, slope * factor, mu)

    def _is_valid(self, shift: Floats) -> bool:
        eta, (low, high) = self.eta + self.x.times(shift), self.family.eta_range
        return bool(low < eta.min() and eta.max() < high)

    def scale(self, rows: _Residuals) -> Any:
        return self.fixed_scale or rows.pearson @ rows.pearson / self.weights.sum()

    def _system(
        self, rows: _Residuals, correlation: Correlation | None, alpha: Floats
    ) -> tuple[Floats, Floats]:
        """The information, and what multiplies each row of `x` in the equations; for a scale of 1."""
        if correlation is None:
            return self.x.gram(rows.slopes**2), rows.slopes * rows.pearson
        pieces, slopes = correlation.inverse(alpha), scipy.sparse.diags_array(rows.slopes)
        information = sum(self.x.combined(matrix @ slopes).gram(weights) for matrix, weights in pieces)
        solved = sum(matrix.T @ (weights * (matrix @ rows.pearson)) for matrix, weights in pieces)
        return np.asarray(information), rows.slopes * solved

    def solve(self, correlation: Correlation | None, size: int) -> tuple[Floats, Floats]:
        """The shift and alpha, by turns: alpha for the residuals, then a step of Fisher scoring."""
        shift, last_step, last_gain, damping = np.zeros(size), np.zeros(size), inf, 1.0
        alpha, fault = np.zeros(0 if correlation is None else correlation.size), ""
        for _ in range(_MOST_STEPS):
            rows = self.residuals(shift)
            scale = self.scale(rows)
            s = rows.pearson * np.sqrt(self.weights / scale)
            if correlation is not None:
                alpha = correlation.solve(s, alpha)
                if fault := correlation.fault(alpha):  # on the way it may leave its range, and come back
                    alpha = correlation.inside(alpha)
            information, pulls = self._system(rows, correlation, alpha)
            gradient = self.x.cross(pulls)
            if not (np.isfinite(gradient).all() and np.isfinite(information).all()):
                break
            try:
                step = np.linalg.solve(information, gradient)
            except np.linalg.LinAlgError:
                break
            gain = step @ gradient / scale
            is_solved = abs(gain) < 1e-18 or 0 <= last_gain <= gain < 1e-10
            if is_solved and not fault:
                return shift, alpha
            if is_solved:
                raise Unsolved(f"The working correlation is out of range: {fault}.")
            if gain > 0.5 * last_gain and last_step @ gradient < 0:  # it swings about the solution
                damping = max(damping / 2, 1 / 16)
            last_step, last_gain = damping * step, gain
            while not self._is_valid(shift + last_step) and abs(last_step).max() > 0:
                last_step /= 2
            shift = shift + last_step
        raise Unsolved("The estimating equations did not converge under this working correlation.")

    def sandwich(self, shift: Floats, correlation: Correlation | None, alpha: Floats) -> Sandwiched:
        """Each estimate's variance is the sum of squares of the clusters' influences on it."""
        rows, family = self.residuals(shift), self.family
        (information, pulls), scale = self._system(rows, correlation, alpha), self.scale(rows)
        scores = self.x.combined(summing(self.clusters, int(self.clusters.max()) + 1, pulls))
        try:
            bread = np.linalg.inv(information)
        except np.linalg.LinAlgError:
            bread = np.full(information.shape, nan)
        slope = mean_and_slope(family, self.eta + self.x.times(shift), unclamped=True)[1]
        growth = family.variance_functions.slope(rows.mu) / family.variance(rows.mu)
        by_eta = -rows.slopes - rows.pearson * slope * growth / 2

        def through_coefficients(by_residual: Floats) -> Floats:
            return scores.times(bread @ self.x.cross(by_residual * by_eta))

        own = np.bincount(self.clusters, rows.pearson**2 - scale * self.weights)
        on_scale = (
            (own + through_coefficients(2 * rows.pearson)) / self.weights.sum() * (not self.fixed_scale)
        )
        factors, alpha_errors = np.sqrt(self.weights / scale), []
        s = rows.pearson * factors
        for on_alpha, curvature, by_s in () if correlation is None else correlation.equations(s, alpha):
            through_others = through_coefficients(by_s * factors) - on_scale * (by_s @ s) / (2 * scale)
            alpha_errors.append(float(np.linalg.norm(on_alpha + through_others) / curvature))
        # The scale of a saturated model of events is 1 in any sample, and its error is only rounding.
        scale_error = float(np.linalg.norm(on_scale))
        scale_error *= scale_error > 1e-9 * scale
        variance = scores.along(bread).gram()
        return Sandwiched(variance, float(scale), float(scale_error), tuple(alpha_errors))

"""A GLM's profile limits: R's interpolation where that is right, and a root of the profile elsewhere."""

from __future__ import annotations

from math import inf, isfinite, nan

import numpy as np
import scipy

from rglm.inference.coefficients.intervals import Profile, profile_limits, root_of_rise
from rglm.inference.coefficients.limits import cutoff_for
from rglm.models.glm.comparison.submodels import can_start_warm, moved
from rglm.models.glm.fit import IRLSModel
from rglm.solver.verify.audit import NEAR
from rglm.solver.verify.rescue import NoValidCoefficients
from rglm.support.arrays import Floats

_MOST_STEPS = 9
_STEPS_TO_REACH = 5


def spline(y: Floats, at: Floats) -> Floats:
    """R's default cubic spline (Forsythe, Malcolm and Moler) through values at 0, 1, 2 and so on."""
    size = len(y)
    system = np.eye(size, k=-1) + 4 * np.eye(size) + np.eye(size, k=1)
    # At each end, the third derivative is that of the cubic through four points.
    system[0, :2] = system[-1, -2:] = -1, 1
    thirds = np.diff(y, 3) if size > 3 else [0]
    curvatures = np.linalg.solve(system, np.r_[thirds[0], 6 * np.diff(y, 2), thirds[-1]])
    piece = np.minimum(at.astype(int), size - 2)
    before, after = piece + 1 - at, at - piece
    bend = (before**3 - before) * curvatures[piece] + (after**3 - after) * curvatures[piece + 1]
    return np.asarray(before * y[piece] + after * y[piece + 1] + bend / 6)


class _DevianceProfile(Profile):
    def __init__(self, fit: IRLSModel, column: int) -> None:
        super().__init__(fit, column)
        self.fit, self.has_edge = fit, fit.family.is_bounded
        self.others = np.setdiff1d(fit.solution.covariance.columns, column)
        self.coefficients = np.nan_to_num(fit.solution.coefficients)

    def _refit(self, distance: float, start: Floats | None) -> tuple[float, Floats | None]:
        """z, and the coefficients there."""
        fit, held = self.fit, np.zeros(len(self.coefficients))
        held[self.position] = self.estimate + distance
        try:
            solution = fit.refit(self.others, held=held, start=start)
        except NoValidCoefficients:
            return inf, None
        best = fit.solution.objective / fit.dispersion
        z = root_of_rise(solution.objective / fit.dispersion - best, best)
        return z, np.nan_to_num(solution.coefficients)

    def _predicted(self, distance: float) -> Floats:
        return moved(self.fit.solution, np.array([self.position]), np.array([self.estimate + distance]))

    def z(self, distance: float) -> float:
        if not self.fit.is_penalised:
            return self._refit(distance, None)[0]
        z = self._refit(distance, self._predicted(distance))[0]
        # Where it is far from quadratic, the penalised likelihood can have a second maximum.
        is_quadratic = abs(z - abs(distance) / self.error) < NEAR
        return z if is_quadratic else min(z, self._refit(distance, self.coefficients)[0])

    def _side(self, step: float, reach: float) -> list[float]:
        """R's grid on one side: z at equal steps, until it passes `reach`."""
        is_warm = can_start_warm(self.fit)
        found, path = [0.0], [self._predicted(-step), self.coefficients]
        while len(found) <= _MOST_STEPS and found[-1] < reach:
            distance, start = len(found) * step, path[-1]
            if is_warm:
                start = 2 * path[-1] - path[-2]
                start[self.position] = self.estimate + distance
            z, reached = self._refit(distance, start)
            found.append(z)
            if reached is None:
                break
            path.append(reached)
        return found[1:]

    def interpolated(self, cutoff: float, reach: float) -> Floats:
        """R's two distances, or NaN for one that its grid misses or gets wrong."""
        step = reach / _STEPS_TO_REACH * self.error
        below, above = self._side(-step, reach), self._side(step, reach)
        z = np.array([*np.negative(below[::-1]), 0, *above])
        if not np.isfinite(z).all():
            return np.full(2, nan)
        fine = np.linspace(0, len(z) - 1, 3 * len(z))
        curve, places = spline(z, fine), fine - len(below)
        order = np.argsort(curve, kind="stable")
        distances = step * np.interp([-cutoff, cutoff], curve[order], places[order], left=nan, right=nan)
        rises = np.diff(z)
        if rises.max() < 1.5 * rises.min():  # so nearly straight that no spline can stray
            return np.asarray(distances)
        return np.array([d if isfinite(d) and abs(self.z(d) - cutoff) <= NEAR else nan for d in distances])


def _grid_reach(fit: IRLSModel, level: float) -> float:
    """How far R's grid goes: to the limits for a quarter of the error rate."""
    chance = 1 - (1 - level) / 8
    df = fit.observations.rows.n_rows - len(fit.solution.coefficients)
    if fit.family.family in ("binomial", "poisson") or df < 1:
        return float(scipy.special.ndtri(chance))
    return float(scipy.special.stdtrit(df, chance))


@profile_limits.register
def _limits(fit: IRLSModel, column: int, level: float) -> Floats:
    if np.isnan(fit.solution.coefficients[column]) or np.isnan(fit.dispersion):
        return np.full(2, nan)
    profile, cutoff = _DevianceProfile(fit, column), cutoff_for(level)
    if fit.family.is_linear or fit.dispersion == 0:  # the profile is a parabola
        return np.array([profile.estimate + sign * cutoff * profile.error for sign in (-1, 1)])
    distances = np.full(2, nan)
    if not (fit.is_penalised or fit.solution.boundary or profile.runs_to):
        distances = profile.interpolated(cutoff, _grid_reach(fit, level))
    for side, sign in enumerate((-1, 1)):
        if np.isnan(distances[side]):
            distances[side] = profile.root(sign, cutoff)
    return np.asarray(distances + profile.estimate)

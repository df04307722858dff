"""The maximum of the conditional likelihood, and the coefficients that the sets cannot estimate."""

from __future__ import annotations

from math import inf, nan

import numpy as np
from msgspec import Struct

from rglm.models.clogit.likelihood import MatchedSets, Slopes
from rglm.solver.linalg.aliasing import skipping_cholesky
from rglm.solver.linalg.least_squares import cholesky, inverse_upper, solve_normal, solve_upper
from rglm.solver.newton.coordinates import check_magnitudes
from rglm.solver.newton.maximise import along_flat_directions
from rglm.solver.rows.reduce import LocalRows
from rglm.solver.rows.regressors import Regressors
from rglm.solver.verify.newton import Newton, Point
from rglm.storage.schema import Count
from rglm.support.arrays import Bools, Floats, Ints

_ALIASED = 1e-12  # the share of a column's sum of squares that earlier columns leave
_FLAT = 1e-8  # a curvature, where the differences within sets have a sum of squares of 1


class ConditionalEstimate(Struct, frozen=True):
    coefficients: Floats
    """NaN for one that is aliased."""
    variance: Floats
    """The covariance of those that were estimated."""
    log_likelihood: float
    null_log_likelihood: float
    score_test: float
    iterations: Count
    converged: bool
    infinite: Floats


class _Surface(Newton):
    """The GLM's line search, on minus twice the conditional log-likelihood."""

    def __init__(self, sets: MatchedSets, x: Regressors, offset: Floats) -> None:
        self.sets, self.x, self.offset = sets, x, offset
        self._last: tuple[Floats, Slopes] | None = None

    def at(self, parameters: Floats) -> Point:
        value = self.sets.log_likelihood(self.x.times(parameters) + self.offset)
        return Point(parameters, -2 * value if np.isfinite(value) else inf)

    def near(self, parameters: Floats) -> Slopes:
        if self._last is None or not np.array_equal(self._last[0], parameters):
            self._last = parameters, self.sets.slopes(self.x.times(parameters) + self.offset, self.x)
        return self._last[1]

    def _step(self, parameters: Floats) -> tuple[Floats, float]:
        _, gradient, information, _ = self.near(parameters)
        if not np.isfinite(information).all():
            return gradient, nan
        if (upper := cholesky(information, 1e13)) is not None:
            step = solve_normal(upper, gradient)
        else:
            values, vectors = np.linalg.eigh(information)
            step = vectors @ (gradient @ vectors / np.maximum(values, 1e-14))
        return step, float(step @ gradient)


def _independent(gram: Floats) -> tuple[Bools, Floats]:
    """The columns that are no combination of earlier ones, and the Cholesky factor of their products."""
    upper = skipping_cholesky(gram, _ALIASED * gram.diagonal())
    kept = upper.diagonal() > 0
    return kept, upper[np.ix_(kept, kept)]


class ConditionalProblem:
    """The model's columns but the intercept, as differences within the sets."""

    def __init__(self, rows: LocalRows, sets: MatchedSets) -> None:
        raw, expansion = Regressors.raw(rows), rows.layout.expansion[:, 1:]
        self.sets, self.x = sets, raw.combined(sets.differences).along(expansion)
        offset = rows.outcome().offset
        self.offset: Floats = sets.differences @ (np.zeros(rows.n_rows) if offset is None else offset)
        check_magnitudes(abs(raw.dense).max(axis=0))
        self.gram, squares = self.x.gram(), raw.along(expansion).gram().diagonal()
        is_rounding = self.gram.diagonal() <= 1e-28 * (squares + rows.n_rows * rows.layout.centres[1:] ** 2)
        self.gram[is_rounding] = self.gram[:, is_rounding] = 0

    def chances(self, coefficients: Floats) -> Floats:
        """That each of the sets' rows is a case."""
        eta = self.x.times(np.nan_to_num(coefficients)) + self.offset
        chances = self.sets.slopes(eta, Regressors(np.zeros((len(eta), 0)))).chances
        return np.where(self.sets.is_flipped, 1 - chances, chances)

    def maximise(self, held: Floats | None = None) -> ConditionalEstimate:
        """`held` has the value of each coefficient that is held, and NaN for the others."""
        coefficients = np.full(len(self.gram), nan) if held is None else held.copy()
        free: Ints = np.flatnonzero(np.isnan(coefficients))
        kept, upper = _independent(self.gram[np.ix_(free, free)])
        free, root = free[kept], inverse_upper(upper)
        axes = np.zeros((len(coefficients), len(free)))
        axes[free] = root
        offset = self.offset + self.x.times(np.nan_to_num(coefficients))
        surface, zeros = _Surface(self.sets, self.x.along(axes), offset), np.zeros(len(free))
        with np.errstate(all="ignore"):
            null, score_test = surface.near(zeros).log_likelihood, surface._step(zeros)[1]
            descent = surface.minimise_past_plateaus(zeros, 1e-13)
            at, infinite = descent.end.parameters, np.zeros(len(coefficients))
            variance, infinite[free] = _uncertainty(at, surface.near(at), root)
        coefficients[free] = solve_upper(upper, at)
        value, steps = -descent.end.value / 2, len(descent.path) - 1
        return ConditionalEstimate(
            coefficients, variance, value, null, score_test, steps, descent.converged, infinite
        )


def _uncertainty(at: Floats, near: Slopes, root: Floats) -> tuple[Floats, Floats]:
    """The covariance, and for each coefficient 0 or the infinity that it runs to (NaN for either)."""
    curvatures, vectors = np.linalg.eigh(np.nan_to_num(near.information))
    distances = at @ vectors
    is_flat = (curvatures < _FLAT) & (curvatures * distances**2 < 1e-4 + 1e-8 * abs(near.log_likelihood))
    root, infinite = along_flat_directions(root @ vectors, curvatures, distances, is_flat, 1)
    return root @ root.T, infinite


def concordance(sets: Ints, y: Floats, eta: Floats) -> tuple[float, float]:
    """How often a case outranks a control of its set, ties counting half; and the jackknife's error."""
    order = np.lexsort((eta, sets))
    sets, y, eta = sets[order], y[order], eta[order]
    ties = np.cumsum(np.r_[False, (np.diff(sets) != 0) | (np.diff(eta) != 0)])
    wins, pairs = np.zeros(len(y)), np.zeros(len(y))
    for is_case, others in ((True, 1 - y), (False, y)):
        tied, in_set = np.bincount(ties, others), np.bincount(sets, others)
        below = (np.cumsum(tied) - tied / 2)[ties] - (np.cumsum(in_set) - in_set)[sets]
        wins += (1 - others) * (below if is_case else in_set[sets] - below)
        pairs += (1 - others) * in_set[sets]
    share = wins.sum() / pairs.sum()
    return float(share), float(2 * np.linalg.norm(wins - share * pairs) / pairs.sum())

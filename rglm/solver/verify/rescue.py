"""The maximum of the exact likelihood, for fits that R's iteration does not find.

It starts near the null model, and a logarithmic barrier keeps every mean valid.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import Exact, exact
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.reduce import Rows
from rglm.solver.verify.local_maxima import MOST_PARAMETERS, Search
from rglm.solver.verify.newton import Newton, Point
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_BARRIERS = [1e-2, 1e-4, 1e-6, 1e-8, 1e-10]
_MOST_SEARCHES = 3


class NoValidCoefficients(RglmError):
    """No coefficients give every row a valid mean."""


class Maximum(NamedTuple):
    parameters: Floats
    deviance: float
    gain: float
    steps: int
    converged: bool
    on_boundary: bool
    path: list[Point]
    may_be_local: bool = False


class Rescue:
    def __init__(self, rows: Rows, family: Family, basis: Basis) -> None:
        self.rows, self.family, self.basis = rows, family, basis
        self.likelihood = Newton(rows, basis, partial(exact, family))
        level = _null_predictor(rows, family)
        self.null = self._feasible_start(level)
        if self.null.value == inf:
            raise NoValidCoefficients(
                f"No coefficients give every row a valid mean under the {family.family} family with the "
                f"{family.link} link. Add an intercept, check the offset, or choose another link."
            )
        self.width = min(level - family.eta_range[0], family.eta_range[1] - level)
        # A typical row's deviance, to scale the tolerances. Offsets could inflate it and are left out.
        weight, n_used, total = rows.reduce(partial(_null_sums, family, level))
        self.deviance_scale = (family.dispersion or 0) * weight / n_used or abs(total) / n_used or 1e-100

    def _feasible_start(self, level: float) -> Point:
        """Valid parameters whose predictors are as near to `level` as the offsets allow.

        The value is infinite if no parameters are valid.
        """
        rows, family, basis, at = self.rows, self.family, self.basis, self.likelihood.at
        nearest = Newton(rows, basis, partial(_distance_from, level, level))
        start = at(nearest.minimise(np.zeros(basis.size), 1e-20 * level**2, 1e-6).end.parameters)
        low, high = family.eta_range if family.is_bounded else (level - 5, level + 5)
        margin = min(level - low, high - level)
        for share in (0.5, 1e-2, 1e-4, 1e-6, 1e-8, 1e-10):
            if start.value < inf:
                break
            inside = Newton(rows, basis, partial(_distance_from, low + share * margin, high - share * margin))
            start = at(inside.minimise(start.parameters, (1e-3 * share * margin) ** 2).end.parameters)
        return start

    def maximise(self, guess: Floats | None, *, thorough: bool = True) -> Maximum:
        """Maximise from the guess or the null model, and from more starts if there can be several maxima."""
        is_promising = guess is not None and self.likelihood.at(guess).value < self.null.value
        found = []
        if guess is not None and is_promising and not (self.family.is_bounded and self.family.is_concave):
            found.append(self._local_maximum(guess))
        if not (found and found[0].converged and self.family.is_concave):
            found.append(self._local_maximum(self.null.parameters))
        best = min(found, key=lambda maximum: maximum.deviance)
        # Where a user's link underflows, the descent stalls, and would from every other start too.
        if self.family.is_concave or (self.family.can_underflow and not best.converged):
            return best
        best, is_doubtful = self._search(best, thorough)
        if abs(best.deviance) < 1e-12 * self.deviance_scale:  # nothing is better than a perfect fit
            return best
        # Each face of the boundary can have a maximum of its own, which few starts lead to.
        return best._replace(may_be_local=is_doubtful or best.on_boundary)

    def _search(self, best: Maximum, thorough: bool) -> tuple[Maximum, bool]:
        """The highest maximum that further starts lead to, and whether one may have been missed."""
        if not 0 < self.basis.size <= MOST_PARAMETERS:
            return best, self.basis.size > 0
        objective = partial(_with_barrier, self.family, self.width, _BARRIERS[1] * self.deviance_scale)
        search = Search(self.rows, self.family, self.basis, objective, thorough)
        for seed in range(_MOST_SEARCHES if thorough else 1):
            starts, is_doubtful = search.promising_starts(best.parameters, self.null.parameters, seed)
            found = [
                self._local_maximum(start, _BARRIERS[1:]) for start in self._valid(starts, best.parameters)
            ]
            other = min([best, *found], key=lambda maximum: maximum.deviance)
            if other.deviance > best.deviance - 1e-9 * abs(best.deviance):
                break
            best, is_doubtful = other, True
        return best, is_doubtful

    def _valid(self, starts: list[Floats], known: Floats) -> Iterator[Floats]:
        """A start from a sample may be invalid for other rows: shrink it towards the known maximum."""
        for start in starts:
            for share in (1, 0.9, 0.7, 0.4, 0.1):
                if self.likelihood.at(nearer := known + share * (start - known)).value < inf:
                    yield nearer
                    break

    def _local_maximum(self, start: Floats, barriers: list[float] = _BARRIERS) -> Maximum:
        rows, family, basis, floor = self.rows, self.family, self.basis, 1e-14 * self.deviance_scale
        if not family.is_bounded:
            last = self.likelihood.minimise_past_plateaus(start, floor)
            return Maximum(*last.end, last.gain, len(last.path) - 1, last.converged, False, last.path)
        steps = 0
        for barrier in barriers:
            before, strength = start, barrier * self.deviance_scale
            newton = Newton(rows, basis, partial(_with_barrier, family, self.width, strength))
            if barrier == barriers[-1]:
                last = newton.minimise_past_plateaus(start, floor)
            else:
                last = newton.minimise(start, 1e-2 * strength)
            start, steps = last.end.parameters, steps + len(last.path) - 1
        # The maximum is on the boundary if weakening the barrier brought the fit closer to it.
        on_boundary = self._boundary_distance(start) < self._boundary_distance(before) / 2
        return Maximum(*self.likelihood.at(start), last.gain, steps, last.converged, on_boundary, last.path)

    def _boundary_distance(self, parameters: Floats) -> float:
        """How far inside the valid range the nearest linear predictor lies."""
        basis, raw, (low, high) = self.basis, self.basis.raw(parameters), self.family.eta_range

        def of_block(block: Block) -> float:
            eta = basis.view(block).predictor(raw)[block.outcome.in_use()]
            return float(np.minimum(eta - low, high - eta).min(initial=inf))

        return self.rows.reduce(of_block, min)

    def stop_as_r_would(self, best: Maximum) -> Maximum:
        """Under separation, go back along the path to about where R's stopping rule would end it."""
        lowest = best.path[-1].value
        target = lowest + 1e-8 * (abs(lowest) + 0.1 * self.deviance_scale)
        first = next(number for number, point in enumerate(best.path) if point.value <= target)
        short, enough = best.path[max(first - 1, 0)].parameters, best.path[first].parameters
        target += best.deviance - lowest
        for _ in range(5):
            middle = (short + enough) / 2
            is_enough = self.likelihood.at(middle).value <= target
            short, enough = (short, middle) if is_enough else (middle, enough)
        steps = max(best.steps - (len(best.path) - 1 - first), 1)
        if self.family.is_bounded:
            end = self.likelihood.at(enough)
        else:  # one more step gives the finite coefficients their last digits
            end = self.likelihood.minimise(enough, 10 * (target - best.deviance)).end
        return best._replace(parameters=end.parameters, deviance=end.value, steps=steps)


def _null_predictor(rows: Rows, family: Family) -> float:
    """The linear predictor of the mean response, or where that is not valid, of the mean of |y|."""

    def sums(block: Block) -> Floats:
        weights, y = block.outcome.prior_weights(), block.outcome.y
        return np.array([weights.sum(), weights @ y, weights @ abs(y)])

    weight, total, size = rows.reduce(sums)
    low, high = family.eta_range
    for mean in (total / weight, size / weight, 0.5):
        level = float(np.ravel(family.linkfun(np.array([mean])))[0])
        if low < level < high:
            return level
    return (max(low, min(high, 1) - 2) + min(high, max(low, -1) + 2)) / 2


def _null_sums(family: Family, level: float, block: Block) -> Floats:
    weights = block.outcome.prior_weights()
    deviances = exact(family, block.outcome, np.full(len(weights), level)).deviance
    return np.array([weights.sum(), np.count_nonzero(weights), deviances.sum()])


def _distance_from(low: float, high: float, outcome: Outcome, eta: Floats) -> Exact:
    """The squared distance of each linear predictor from an interval."""
    in_use = outcome.in_use().astype(float)
    gap = (np.clip(eta, low, high) - eta) * in_use
    return Exact(gap**2, gap, ((gap != 0) | (low == high)) * in_use, in_use)


def _with_barrier(family: Family, width: float, strength: float, outcome: Outcome, eta: Floats) -> Exact:
    """The deviance plus a barrier that is zero beyond `width` from the boundary, so that it stays bounded."""
    deviance, score, curvature, information = exact(family, outcome, eta)
    for side, bound in zip((1, -1), family.eta_range, strict=True):
        if np.isfinite(bound):
            room = np.where(outcome.in_use(), np.minimum(side * (eta - bound) / width, 1), 1.0)
            deviance = deviance - strength * (2 * np.log(abs(room)) + (1 - room) * (3 - room))
            score = score + side * strength / width * (1 - room) ** 2 / room
            curvature = curvature + strength / width**2 * (1 / room**2 - 1)
    return Exact(deviance, score, curvature, information)

"""The cone of directions d with s x'd >= 0 for every row x that may be separated, where s is its sign.

A linear function can be positive on a cone exactly when its projection on the cone is not zero, and that
projection is a non-negative least-squares problem. Rows become constraints only once a trial direction
violates them (constraint generation), so few are ever gathered.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TypeAlias

import numpy as np
import scipy

from rglm.solver.linalg.least_squares import inverse_upper
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import Bools, Floats, Ints

Signs: TypeAlias = Callable[[Block], Floats]

ZERO = 1e-7
_TIE = 1e-9
"""A row nearer than this to a dividing plane lies on it."""
_AT_ONCE = 32
"""Directions checked in one pass."""
_MANY_DIMENSIONS = 10
_MOST_WORK = 2e9
"""Multiplications spent on signs. A thin cone in hundreds of dimensions could take minutes."""
_MOST_ITERATIONS, _CHECK_EVERY = 2000, 10  # of the search for certificates


class Cone:
    """Directions are in the coordinates of the columns of `free`."""

    def __init__(self, rows: Rows, basis: Basis, candidates: Signs, free: Floats) -> None:
        self.rows, self.basis, self.candidates = rows, basis, candidates
        self.raw, self.work = basis.raw_step(free), 0
        size = free.shape[1]
        self.batch = max(200, 2 * size)
        self.probe: Floats = np.random.default_rng(0).standard_normal((size,))
        self.constraints = self._most_violated(self.probe[None], np.array([inf]), self.batch)
        self.has_all = self._most_distinct() < self.batch and len(self.constraints) < self.batch

    def _most_distinct(self) -> int:
        """The largest number of distinct candidate rows in a block, told apart by a random projection."""
        basis, candidates, raw_probe = self.basis, self.candidates, self.raw @ self.probe
        return self.rows.reduce(
            lambda block: len(_distinct(candidates(block) * basis.view(block).times(raw_probe))), max
        )

    def _most_violated(self, directions: Floats, below: Floats, count: int) -> Floats:
        """For each direction, the `count` constraints that it violates most, scaled to unit length."""
        basis, candidates, raw, probe = self.basis, self.candidates, self.raw, self.probe
        raw_directions, raw_probe = raw @ directions.T, raw @ probe

        def worst(*parts: Floats) -> Floats:
            found = np.vstack(parts)
            found = found[_distinct(found @ probe)]
            return np.asarray(found[_lowest(found @ directions.T, below, count)])

        def of_block(block: Block) -> Floats:
            view, signs = basis.view(block), candidates(block)
            chosen = _distinct(signs * view.times(raw_probe))
            margins = view.take(chosen).times(raw_directions) * signs[chosen, None]
            chosen = chosen[_lowest(margins, np.maximum(below, 0), count)]
            found = view.take(chosen).times(raw) * signs[chosen, None]
            lengths = np.linalg.norm(found, axis=1)
            return worst(found[lengths > _TIE] / lengths[lengths > _TIE, None])

        return self.rows.reduce(of_block, worst)

    def _project(self, target: Floats) -> Floats | None:
        """The target's projection on the cone of the known constraints, of unit length; None if zero."""
        direction, active = target, np.zeros(0, dtype=int)
        margins = self.constraints @ target
        if margins.min(initial=0) < 1e-15 - 1:
            return None
        # An active-set method: few constraints bind, so each round adds only the most violated.
        for _ in range(100):
            worst = np.argsort(margins)[: self.batch // 2]
            worst = worst[margins[worst] < min(-_TIE / 10, 2 * margins[active].min(initial=0))]
            if not len(worst):
                break
            active = np.concatenate([active, worst])
            multipliers = scipy.optimize.nnls(
                self.constraints[active].T, -target, maxiter=30 * len(active) + 100
            )[0]
            self.work += len(active) * len(target) * int(np.count_nonzero(multipliers))
            direction, active = target + multipliers @ self.constraints[active], active[multipliers > 0]
            length = np.linalg.norm(direction)
            if length < max(_TIE, 1e-13 * multipliers.sum()):
                return None
            direction = direction / length
            if length < 1e-5:  # after heavy cancellation, make it orthogonal to the active rows again
                direction -= np.linalg.lstsq(
                    self.constraints[active], self.constraints[active] @ direction, rcond=None
                )[0]
            margins = self.constraints @ direction
        return direction

    def _confirm(self, directions: Floats) -> Bools:
        """Which directions satisfy every row. The rows that are violated join the constraints."""
        if self.has_all:
            return np.ones(len(directions), dtype=bool)
        # The known constraints are violated only by rounding, so a new one must be violated by more.
        below = np.minimum(-_TIE, 2 * (self.constraints @ directions.T).min(axis=0, initial=0))
        violated = self._most_violated(directions, below, max(self.batch // len(directions), 10))
        self.constraints = np.vstack([self.constraints, violated])
        return np.asarray(~(violated @ directions.T < below).any(axis=0))

    def any_direction(self) -> Floats | None:
        """A direction in the cone that changes some row's predictor; None if there is none."""
        basis, candidates = self.basis, self.candidates
        total = self.rows.reduce(lambda block: basis.view(block).cross(candidates(block))) @ self.raw
        if not np.linalg.norm(total) > _TIE:
            return None
        while True:
            direction = self._project(total / np.linalg.norm(total))
            if direction is None or self._confirm(direction[None])[0]:
                return direction

    def _decide_together(self, targets: Floats, interior: Floats, can: Bools, cannot: Bools) -> None:
        """Decide many targets at once by Farkas certificates, if `interior` is strictly inside the cone."""
        self.constraints = self._most_violated(interior[None], np.array([inf]), 6 * len(interior))
        for _ in range(4):
            if not (self.constraints @ interior).min(initial=inf) > _TIE:
                return
            can |= targets @ interior > ZERO
            unsettled = np.flatnonzero(~(can | cannot))
            cannot[unsettled], directions = _certify(self.constraints, interior, targets[unsettled])
            lengths = np.linalg.norm(directions, axis=1)
            if not lengths.any():
                return
            directions = directions[lengths > 0] / lengths[lengths > 0, None]
            allowed = self._confirm(directions)
            can |= (targets @ directions[allowed].T > ZERO).any(axis=1)
            if allowed.all():
                return

    def signs(self, functions: Floats, inside: Floats, estimate: Floats) -> tuple[Bools, Bools]:
        """Whether each function of unit length can be positive on the cone, and whether negative.

        `estimate` is the fit's own direction. A sign still undecided after `_MOST_WORK` counts as possible.
        """
        targets = np.vstack([functions, -functions])
        can, cannot = targets @ inside > ZERO, np.zeros(len(targets), dtype=bool)
        if not self.has_all and len(inside) >= _MANY_DIMENSIONS and estimate.any():
            self._decide_together(targets, estimate / np.linalg.norm(estimate), can, cannot)
        self.work = 0
        while self.work < _MOST_WORK and not (can | cannot).all():
            directions, shown = [], can.copy()
            # The most negative first: the directions found for them often decide the others too.
            for index in np.argsort(targets @ inside).tolist():
                if shown[index] or cannot[index]:
                    continue
                direction = self._project(targets[index])
                if direction is None:
                    cannot[index] = True
                else:
                    directions.append((index, direction))
                    shown |= targets @ direction > ZERO
                if len(directions) == _AT_ONCE or self.work >= _MOST_WORK:
                    break
            if directions:
                indexes, found = map(np.array, zip(*directions, strict=True))
                allowed = self._confirm(found)
                can[indexes[allowed]] = True
                can |= (targets @ found[allowed].T > ZERO).any(axis=1)
        return ~cannot[: len(functions)], ~cannot[len(functions) :]


def _certify(rows: Floats, interior: Floats, targets: Floats) -> tuple[Bools, Floats]:
    """Which targets are never positive; and for each of the others a direction in which it is, or zeros.

    `interior` is a direction strictly inside the cone. By Farkas's lemma, either a function is positive in
    some direction that the rows allow, or its negative is a sum of the rows with weights that are not
    negative. Douglas-Rachford iteration looks for such weights, and when there are none it drifts along
    such a direction. Both outcomes are verified.
    """
    never, directions = np.zeros(len(targets), dtype=bool), np.zeros(targets.shape)
    # Precondition: scale each row so that its product with `interior` is 1, then orthonormalise.
    axes, upper = np.linalg.qr(rows / (rows @ interior)[:, None])
    if len(rows) < len(interior) or not abs(upper.diagonal()).min() > 1e-9 * abs(upper.diagonal()).max():
        return never, directions
    back, centre = inverse_upper(upper), upper @ interior
    sums = -targets @ back
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    unsettled, state, least = np.arange(len(targets)), sums @ axes.T, 1e-3 / np.sqrt(len(rows))
    for iteration in range(1, _MOST_ITERATIONS + 1):
        clipped = np.maximum(state, least)
        mirrored = 2 * clipped - state
        weights = mirrored + (sums - mirrored @ axes) @ axes.T
        state += weights - clipped
        if iteration % _CHECK_EVERY:
            continue
        drift = clipped @ axes - sums
        drift -= 1.001 * np.minimum((drift @ axes.T).min(axis=1, keepdims=True), 0) * centre
        is_never = weights.min(axis=1) >= 0
        is_shown = np.einsum("ij,ij->i", drift, sums) < -1e-6 * np.linalg.norm(drift, axis=1)
        never[unsettled[is_never]] = True
        directions[unsettled[is_shown]] = drift[is_shown] @ back.T
        unsettled, state, sums = (each[~(is_never | is_shown)] for each in (unsettled, state, sums))
        if not len(unsettled):
            break
    return never, directions


def _distinct(keys: Floats) -> Ints:
    """One position for each different key that is not zero. Keys that differ by rounding are the same."""
    order = np.flatnonzero(keys)
    order = order[np.argsort(keys[order])]
    return order[np.diff(keys[order], prepend=-inf) > 1e-14 * abs(keys[order])]


def _lowest(margins: Floats, below: Floats, count: int) -> Bools:
    """The rows that are, for some column, under its bound and among its `count` lowest."""
    is_low = margins < below
    if len(margins) > count:
        is_low &= margins <= np.partition(margins, count - 1, axis=0)[count - 1]
    return np.asarray(is_low.any(axis=1))

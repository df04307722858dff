"""Separation: directions in which the likelihood rises for ever, and the coefficients that they move.

Such a direction moves no row's linear predictor except towards the infinity at which the row fits
perfectly. These directions form a cone. A linear function can be positive on the cone exactly when
its projection on the cone is not zero, and that projection is a non-negative least-squares problem.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan

import numpy as np
import scipy

from rglm.core.aliasing import dependencies, rows_in_use
from rglm.core.basis import Basis
from rglm.core.block import Block
from rglm.core.family import Family
from rglm.core.likelihood import escape_signs, exact
from rglm.core.rescue import Maximum
from rglm.core.rows import Rows
from rglm.support.arrays import Floats

_TIE = 1e-9
"""A row nearer than this to a dividing plane lies on it."""
_ZERO = 1e-7


def infinite_coefficients(rows: Rows, family: Family, basis: Basis, best: Maximum) -> Floats:
    """For each parameter's coefficient: 0 if finite, an infinity, or NaN if it can run either way."""
    infinite = np.zeros(basis.size)
    suspects = _suspects(family, basis, best)
    if not rows.reduce(lambda block: bool(suspects(block).any()), max):
        return infinite
    # All other rows must stay where they are, which seldom leaves more than a direction or two.
    free = dependencies(rows, basis, lambda block: rows_in_use(block) * (suspects(block) == 0)).null_space
    if not free.size:
        return infinite
    gram = basis.gram(rows.reduce(lambda block: basis.view(block).gram(rows_in_use(block))))
    lengths = np.sqrt(gram.diagonal())[:, None]
    free = np.where(abs(free * lengths) > 1e-10 * abs(free * lengths).max(axis=0), free, 0.0)
    free = _orthonormal(free, gram)
    cone = _Cone(rows, basis, suspects, free)
    inside = cone.project(cone.sum_of_rows())
    if inside is None:
        return infinite
    moves = basis.uncentred(free) * lengths
    sizes = np.linalg.norm(moves, axis=1)
    moves = np.where(sizes[:, None] > _ZERO, moves / sizes[:, None], 0.0)
    rises, falls = moves @ inside > _ZERO, moves @ inside < -_ZERO
    for index in np.flatnonzero(sizes > _ZERO):
        for sign, seen in ((1, rises), (-1, falls)):
            if not seen[index] and (direction := cone.project(sign * moves[index])) is not None:
                rises |= moves @ direction > _ZERO
                falls |= moves @ direction < -_ZERO
    return np.select([rises & falls, rises, falls], [nan, inf, -inf], 0.0)


def _suspects(family: Family, basis: Basis, best: Maximum) -> Callable[[Block], Floats]:
    """The escape signs of the rows that have next to nothing left to gain; 0 for the others."""
    raw = basis.raw(best.parameters)
    left = 100 * best.gain + 1e-11 * best.deviance if best.converged else inf

    def signs(block: Block) -> Floats:
        outcome, eta = block.outcome, basis.view(block).predictor(raw)
        pull = abs(exact(family, outcome, eta).score) * np.maximum(abs(eta), 1)
        return escape_signs(family, outcome) * (
            pull <= np.maximum(100 * left, 1e-5 * outcome.prior_weights())
        )

    return signs


def _orthonormal(directions: Floats, gram: Floats) -> Floats:
    """The same space, spanned by directions that move the predictors equally and independently."""
    directions = directions / np.sqrt(np.einsum("ij,ij->j", directions, gram @ directions))
    values, vectors = np.linalg.eigh(directions.T @ gram @ directions)
    return np.asarray(directions @ vectors / np.sqrt(np.maximum(values, 1e-14)))


class _Cone:
    """The directions that move no suspect row the wrong way. Only rows that prove to matter are gathered."""

    def __init__(self, rows: Rows, basis: Basis, suspects: Callable[[Block], Floats], free: Floats) -> None:
        self.rows, self.basis, self.suspects = rows, basis, suspects
        self.raw = basis.raw_step(free)
        self.batch = max(200, 4 * free.shape[1])
        self.known = np.zeros((0, free.shape[1]))
        self.has_all = False
        if rows.reduce(lambda block: int(np.count_nonzero(suspects(block)))) <= self.batch:
            self.known, self.has_all = self._worst_rows(np.zeros(free.shape[1]), inf), True

    def sum_of_rows(self) -> Floats:
        basis, suspects = self.basis, self.suspects
        return self.rows.reduce(lambda block: basis.view(block).cross(suspects(block))) @ self.raw

    def _worst_rows(self, direction: Floats, below: float) -> Floats:
        """The suspect rows, of unit length, that the direction moves most the wrong way."""
        basis, suspects, raw, batch = self.basis, self.suspects, self.raw, self.batch
        raw_direction = raw @ direction

        def worst(*parts: Floats) -> Floats:
            found = np.unique(np.vstack(parts), axis=0)
            return found[np.argsort(found @ direction, kind="stable")[:batch]]

        def of_block(block: Block) -> Floats:
            view, signs = basis.view(block), suspects(block)
            chosen = np.flatnonzero((signs != 0) & (signs * view.times(raw_direction) < max(below, 0)))
            found = view.take(chosen).times(raw) * signs[chosen, None]
            lengths = np.linalg.norm(found, axis=1)
            found = found[lengths > _TIE] / lengths[lengths > _TIE, None]
            return worst(found[found @ direction < below])

        return self.rows.reduce(of_block, worst)

    def project(self, target: Floats) -> Floats | None:
        """The direction in the cone nearest to the target; None if all point away from it."""
        if not target.any():
            return None
        target = direction = target / np.linalg.norm(target)
        while True:
            if len(self.known):
                pushes = scipy.optimize.nnls(self.known.T, -target, maxiter=30 * len(self.known) + 100)[0]
                direction = target + pushes @ self.known
                if np.linalg.norm(direction) < max(_ZERO, 1e-13 * pushes.sum()):
                    return None
                direction = direction / np.linalg.norm(direction)
            # What the known rows still show of violation is rounding; only worse is news.
            below = min(-_TIE, 2 * (self.known @ direction).min(initial=0))
            if self.has_all or not len(violated := self._worst_rows(direction, below)):
                return direction
            self.known = np.vstack([self.known, violated])

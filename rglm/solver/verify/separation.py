"""Separation: directions in which the likelihood rises for ever, and the coefficients that they move.

Along such a *direction of recession*, each linear predictor either stays fixed or runs to the infinity
at which its row fits best. These directions form a cone. A coefficient is infinite if some direction
in the cone changes it, and has a known sign if all of those change it in the same direction.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import exact, recession_signs
from rglm.solver.linalg.aliasing import Dependencies, dependencies, rows_in_use
from rglm.solver.linalg.information import Information
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block
from rglm.solver.rows.levels import LevelBasis
from rglm.solver.rows.reduce import Result, Rows, add
from rglm.solver.verify.cone import ZERO, Cone, Signs
from rglm.solver.verify.rescue import Maximum
from rglm.support.arrays import Bools, Floats

_LARGEST_CONE = 2e7  # parameters times dimensions


def infinite_coefficients(rows: Rows, family: Family, basis: Basis, best: Maximum) -> Floats:
    """For each parameter's coefficient: 0 if finite, an infinity, or NaN if it has no one sign."""
    candidates = _candidate_signs(family, basis, best)
    if not basis.size or not rows.reduce(lambda block: bool(candidates(block).any()), max):
        return np.zeros(basis.size)
    # The other rows' predictors stay fixed, so the cone lies in their null space, which is usually small.
    fixed = dependencies(rows, basis, lambda block: rows_in_use(block) * (candidates(block) == 0))
    if isinstance(basis, LevelBasis):
        return _limits(_moves_with_levels(rows, basis, candidates, fixed, best.parameters))
    return _limits(_moves(rows, basis, candidates, fixed.null_space, best.parameters))


def one_sided_levels(rows: Rows, basis: LevelBasis, signs: Signs) -> Floats:
    """For each level: the sign, 1 or -1, that all its rows in use share; else 0."""

    def sums(block: Block) -> list[Floats]:
        return [basis.code_sums(block, values) for values in (signs(block), rows_in_use(block))]

    total, count = map(basis.level_sums, rows.reduce(sums))
    return np.where(abs(total) == count, np.sign(total), 0.0)


class WithoutLevels:
    """The rows, with a weight of zero for those of some levels."""

    def __init__(self, rows: Rows, basis: LevelBasis, left_out: Bools) -> None:
        self.rows, self.basis, self.left_out = rows, basis, left_out.astype(float)
        self.layout, self.n_rows = rows.layout, rows.n_rows

    def reduce(
        self, function: Callable[[Block], Result], combine: Callable[[Result, Result], Result] = add
    ) -> Result:
        basis, left_out = self.basis, self.left_out

        def of_block(block: Block) -> Result:
            weights = block.outcome.prior_weights() * (1 - basis.at_rows(left_out, block))
            return function(block._replace(outcome=block.outcome._replace(weights=weights)))

        return self.rows.reduce(of_block, combine)


def limits_of_levels(basis: LevelBasis, signs: Floats) -> Floats:
    """The infinite coefficients, if only the levels' own parameters run off, each towards its sign."""
    return _limits(_level_moves(basis, signs))


def _limits(moves: Bools) -> Floats:
    rises, falls = moves
    return np.select([rises & falls, rises, falls], [nan, inf, -inf], 0.0)


def _moves(rows: Rows, basis: Basis, candidates: Signs, free: Floats, estimate: Floats) -> Bools:
    """Two rows: which coefficients can rise, and which can fall, on the cone within the span of `free`."""
    found = np.zeros((2, basis.size), dtype=bool)
    if not free.size:
        return found
    gram = _robust_gram(rows, basis)
    lengths = np.sqrt(gram.diagonal())[:, None]
    free = _orthonormal(_without_rounding(free, lengths), gram)
    cone = Cone(rows, basis, candidates, free)
    inside = cone.any_direction()
    if inside is None:
        return found
    moves = basis.uncentred(free) * lengths
    sizes = np.linalg.norm(moves, axis=1)
    can_move = sizes > ZERO
    functions = moves[can_move] / sizes[can_move, None]
    # Many levels of a factor often move as one.
    _, first, same = np.unique((functions @ cone.probe).round(12), return_index=True, return_inverse=True)
    found[:, can_move] = np.array(cone.signs(functions[first], inside, (gram @ estimate) @ free))[:, same]
    return found


def _without_rounding(directions: Floats, lengths: Floats) -> Floats:
    sizes = abs(directions * lengths)
    return np.where(sizes > 1e-10 * sizes.max(axis=0), directions, 0.0)


def _level_moves(basis: LevelBasis, signs: Floats) -> Bools:
    """The moves of the coefficients when each level can run towards its sign, whatever the others do."""
    moves = basis.to_coefficients[:, basis.own].multiply(signs).tocsr()
    return np.array([(moves > 0).sum(axis=1), (moves < 0).sum(axis=1)]) > 0


def _moved_levels(rows: Rows, basis: LevelBasis, directions: Floats) -> Bools:
    """The levels in which some of the directions, each of unit length, change a row's predictor."""
    raw = basis.raw_step(directions @ np.random.default_rng(0).uniform(1, 2, directions.shape[1]))

    def sums(block: Block) -> Floats:
        return basis.code_sums(block, abs(basis.view(block).times(raw)) * block.outcome.in_use())

    return basis.level_sums(rows.reduce(sums)) > 1e-12


def _moves_with_levels(
    rows: Rows, basis: LevelBasis, candidates: Signs, fixed: Dependencies, estimate: Floats
) -> Bools:
    """A `loose` level has only candidate rows. It joins the cone only if `free` moves some of those rows."""
    _, free, loose = fixed
    signs = one_sided_levels(rows, basis, candidates)
    is_tied, lengths = np.zeros(len(signs), dtype=bool), np.ones((basis.size, 1))
    if free.size:
        lengths = np.sqrt(Information.of(rows, basis, rows_in_use).diagonal())[:, None]
        free = _without_rounding(free, lengths)
        free /= np.linalg.norm(free * lengths, axis=0)
        is_tied = np.isin(basis.own, loose) & _moved_levels(rows, basis, free)

    def is_too_large() -> bool:
        return bool(basis.size * (free.shape[1] + is_tied.sum()) > _LARGEST_CONE)

    found = _level_moves(basis, signs * ~is_tied)
    if is_too_large():  # a one-sided level binds no other parameter; its own sign is left open
        is_open, is_tied = is_tied & (signs != 0), is_tied & (signs == 0)
        found |= _level_moves(basis, 1.0 * is_open).any(axis=0)
    if free.size and is_too_large():
        is_moved = (abs(basis.uncentred(free) * lengths) > ZERO).any(axis=1)
        return np.asarray(found | is_moved | _level_moves(basis, 1.0 * is_tied).any(axis=0))
    units = np.zeros((basis.size, is_tied.sum()))
    units[basis.own[is_tied], np.arange(units.shape[1])] = 1
    is_outside = 1.0 * ((signs != 0) & ~is_tied)

    def within(block: Block) -> Floats:
        return candidates(block) * (1 - basis.at_rows(is_outside, block))

    return found | _moves(rows, basis, within, np.hstack([free, units]), estimate)


def _candidate_signs(family: Family, basis: Basis, best: Maximum) -> Signs:
    """1 or -1 for each row whose score has vanished and whose predictor may run to that infinity; else 0."""
    raw = basis.raw(best.parameters)
    tolerance = 100 * best.gain + 1e-11 * abs(best.deviance) if best.converged else inf
    (at_minus, at_plus), (low, high) = family.calculus.limits, family.variance_functions.mean_range

    def signs(block: Block) -> Floats:
        outcome, eta = block.outcome, basis.view(block).predictor(raw)
        score = abs(exact(family, outcome, eta).score) * np.maximum(abs(eta), 1)
        has_no_score = score <= np.maximum(100 * tolerance, 1e-5 * outcome.prior_weights())
        if not low < at_minus < high or family.is_bounded:
            return recession_signs(family, outcome) * has_no_score
        # The link's limit is a valid mean, as 0 is for gaussian("log"), so any row's mean may tend to it.
        limit = np.where((eta < 0) | ~np.isfinite(at_plus), at_minus, at_plus)
        is_at_limit = abs(family.calculus.mean(eta)[0] - limit) < 1e-6 * abs(outcome.y - limit)
        if at_minus == at_plus:
            may_run = is_at_limit | has_no_score & (outcome.y == limit)
            return np.asarray(may_run * np.sign(eta) * rows_in_use(block))
        towards = np.where(limit == at_minus, -1.0, 1.0) * rows_in_use(block)
        return np.where(is_at_limit, towards, recession_signs(family, outcome) * has_no_score)

    return signs


def _robust_gram(rows: Rows, basis: Basis) -> Information:
    """X'X with outlying rows weighted down, so that they do not swamp the others in the tolerances."""

    def sizes(block: Block) -> Floats:
        view = basis.view(block)
        multipliers = [factor.multiplier for factor in view.factors if factor.multiplier is not None]
        return np.asarray(abs(np.vstack([view.dense, *multipliers])) * rows_in_use(block))

    def logarithms(block: Block) -> Floats:
        found = sizes(block)
        return np.array([np.log(np.where(found > 0, found, 1)).sum(axis=1), (found > 0).sum(axis=1)])

    total, count = rows.reduce(logarithms)
    usual = np.exp(total / np.maximum(count, 1))[:, None]

    def weights(block: Block) -> Floats:
        return np.asarray(rows_in_use(block) / np.maximum((sizes(block) / usual).max(axis=0), 1))

    return Information.of(rows, basis, weights)


def _orthonormal(directions: Floats, gram: Information) -> Floats:
    """A basis of the same space that is orthonormal in the inner product `gram`."""
    products = directions.T @ (gram @ directions)
    lengths = np.sqrt(products.diagonal())
    values, vectors = np.linalg.eigh(products / lengths / lengths[:, None])
    return np.asarray(directions / lengths @ vectors / np.sqrt(np.maximum(values, 1e-14)))

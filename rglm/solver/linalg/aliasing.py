"""Which columns are combinations of earlier ones, to within the rounding of the data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csc_array, hstack

from rglm.solver.families.links import EPSILON
from rglm.solver.linalg.information import Eliminated, Information
from rglm.solver.linalg.least_squares import cholesky, condition_limit, solve_normal, solve_upper
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import Floats, Ints

_TOLERANCE = 1e-11  # R's, at its default epsilon
_NO_PART = 1e-7  # a column's share of a dependency that counts as none
_PANEL = 64  # columns handled at once
_FEWEST_AT_A_TIME = 256


class Dependencies(NamedTuple):
    kept: Ints
    null_space: Any
    """For each dropped parameter, a column: a change of the parameters that moves no row's predictor.

    It is a sparse array if `is_wide`.
    """
    empty: Ints = np.zeros(0, dtype=int)
    """The parameters of an eliminated factor's levels that have no row. They get no such column."""


def rows_in_use(block: Block) -> Floats:
    return block.outcome.in_use().astype(float)


def may_be_aliased(basis: Basis, upper: Floats, levels: Eliminated | None = None) -> bool:
    """Whether a level has no weight, or a centred column that looks independent varies by rounding alone."""
    if levels is None:
        return bool(basis.size and _is_rounding(upper, upper[0, 0], basis.centres))
    return not levels.pivots.all() or _is_rounding(
        upper, levels.pivots.sum() ** 0.5, basis.centres[levels.rest]
    )


def _is_rounding(upper: Floats, length_of_ones: float, centres: Floats) -> bool:
    return bool(np.count_nonzero(abs(upper.diagonal()) < abs(_TOLERANCE * length_of_ones * centres)))


def dependencies(rows: Rows, basis: Basis, chosen: Callable[[Block], Floats] = rows_in_use) -> Dependencies:
    """The dependencies among the rows that `chosen` marks with 1. As in R, later columns are dropped."""
    if is_wide(rows, basis):
        return _a_few_at_a_time(rows, basis, chosen)
    information = Information.of(rows, basis, chosen)
    rule = _AliasingRule(information)
    found = _from_gram(rows, chosen, information, rule)
    found = found or _from_triangle(information.qr(rows, lambda block: (chosen(block), None)), rule)
    if (levels := information.levels) is None:
        return found
    # So far the levels came first. The columns' own order decides which member of a dependency goes.
    null_space, empty = levels.lifted(found.null_space), levels.own[levels.pivots == 0]
    vectors, dropped = null_space, empty
    if basis.has_intercept and not levels.pivots[0]:  # the intercept is the sum of the levels' columns
        vectors, dropped = np.column_stack([np.eye(basis.size, 1), null_space]), empty[1:]
    lengths = np.where(rule.all_lengths > 0, rule.all_lengths, 1.0)
    lengths[dropped] = 0
    last = _last_columns(np.ascontiguousarray(basis.uncentred(vectors).T) * lengths)
    return Dependencies(np.delete(np.arange(basis.size), np.r_[dropped, last]), null_space, empty)


def is_wide(rows: Rows, basis: Basis) -> bool:
    """Whether X'X would be far larger than X."""
    return basis.n_factorised == basis.size > 2 * max(rows.n_rows, _FEWEST_AT_A_TIME)


def _a_few_at_a_time(rows: Rows, basis: Basis, chosen: Callable[[Block], Floats]) -> Dependencies:
    """Try each group of columns beside those kept so far, which are no more than the rows."""
    kept, pieces, step = np.zeros(0, dtype=int), [], max(rows.n_rows, _FEWEST_AT_A_TIME)
    for start in range(0, basis.size, step):
        tried = np.r_[kept, start : min(start + step, basis.size)]
        found = dependencies(rows, Basis(basis.layout, basis.columns[tried]), chosen)
        kept, cells = tried[found.kept], coo_array(found.null_space)
        pieces.append(csc_array((cells.data, (tried[cells.row], cells.col)), (basis.size, cells.shape[1])))
    return Dependencies(kept, hstack(pieces, format="csc"))


def _last_columns(vectors: Floats) -> Ints:
    """Where the rows end once Gaussian elimination from the right has made them all end differently."""
    ending_at: dict[int, Floats] = {}
    for vector in vectors:
        while len(involved := np.flatnonzero(abs(vector) > _NO_PART * abs(vector).max())):
            last = int(involved[-1])
            vector = vector[: last + 1] / abs(vector).max()
            other = ending_at.setdefault(last, vector)
            if other is vector or not last:
                break
            if abs(vector[last]) > abs(other[last]):  # the larger one is the safer pivot
                ending_at[last], vector, other = vector, other, vector
            vector = (vector - vector[last] / other[last] * other)[:last]
    return np.array(list(ending_at), dtype=int)


class _AliasingRule:
    """Decides from the length of its residual whether a column of `Information.reduced` is aliased."""

    def __init__(self, information: Information) -> None:
        self.basis, self.levels = information.basis, information.levels
        self.all_lengths = np.sqrt(abs(information.diagonal()))
        rest = slice(None) if self.levels is None else self.levels.rest
        ones = self.all_lengths[:1] if self.levels is None else np.sqrt(self.levels.pivots.sum())
        self._all_uncentred = self.all_lengths + abs(self.basis.centres) * ones
        self.lengths, self.uncentred = self.all_lengths[rest], self._all_uncentred[rest]
        self.length_of_ones, self.centres = float(ones.sum()), self.basis.centres[rest]

    def lifted(self, combinations: Floats) -> Floats:
        return combinations if self.levels is None else self.levels.lifted(combinations)

    def is_aliased(self, column: int, residual: float, combination: Floats) -> bool:
        # The cap keeps a column, such as a timestamp, whose spread is tiny only beside its mean.
        if residual <= min(_TOLERANCE * self.uncentred[column], 1e-3 * self.lengths[column]):
            return True
        sizes = abs(self.basis.uncentred(self.lifted(combination)))
        return bool(residual <= 8 * EPSILON * sizes @ self._all_uncentred)


def _from_gram(
    rows: Rows, chosen: Callable[[Block], Floats], information: Information, rule: _AliasingRule
) -> Dependencies | None:
    """Find the dependencies by Cholesky and confirm them on the rows. None if QR must decide."""
    basis, gram, sizes = information.basis, information.reduced, information.corner.diagonal()
    limit, is_kept = condition_limit(rows, basis), rule.lengths > 0
    upper = cholesky(gram[np.ix_(is_kept, is_kept)], limit, sizes[is_kept])
    if upper is None:
        is_kept = skipping_cholesky(gram, 1e-9 * sizes).diagonal() > 0
        upper = cholesky(gram[np.ix_(is_kept, is_kept)], limit, sizes[is_kept])
    kept, dropped = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
    if upper is None or _is_rounding(upper, rule.length_of_ones, rule.centres[kept]):
        return None
    null_space = np.zeros((len(gram), len(dropped)))
    if not len(dropped):
        return Dependencies(kept, null_space)
    null_space[dropped, np.arange(len(dropped))] = 1
    null_space[kept] = -solve_normal(upper, gram[np.ix_(kept, dropped)])
    is_nonzero = rule.lengths[dropped] > 0
    if is_nonzero.any():
        combinations = null_space[:, is_nonzero]
        residuals = _lengths(rows, basis, chosen, rule.lifted(combinations))
        if not all(map(rule.is_aliased, dropped[is_nonzero], residuals, combinations.T)):
            return None
    return Dependencies(kept, null_space)


def _lengths(rows: Rows, basis: Basis, chosen: Callable[[Block], Floats], combinations: Floats) -> Floats:
    raw = basis.raw_step(combinations)

    def of_block(block: Block) -> Floats:
        view, marks = basis.view(block), chosen(block)
        step = min(_PANEL, 2**22 // len(marks) + 1)
        panels = (raw[:, start : start + step] for start in range(0, raw.shape[1], step))
        return np.concatenate([marks @ view.times(panel) ** 2 for panel in panels])

    return np.sqrt(rows.reduce(of_block))


def skipping_cholesky(gram: Floats, floors: Floats) -> Floats:
    """Cholesky in the columns' own order. A column whose pivot is not above its floor gets a row of zeros."""
    upper = np.zeros(gram.shape)
    for start in range(0, len(gram), _PANEL):
        span = slice(start, start + _PANEL)
        panel = gram[span, start:] - upper[:start, span].T @ upper[:start, start:]
        for column, row in enumerate(panel, start):
            rest = row[column - start :] - upper[start:column, column] @ upper[start:column, column:]
            if rest[0] > floors[column] > 0:
                upper[column, column:] = rest / np.sqrt(rest[0])
    return upper


def _from_triangle(matrix: Floats, rule: _AliasingRule) -> Dependencies:
    """Householder reflections in the columns' own order, on the R of all the rows."""
    size = len(matrix)
    kept: list[int] = []
    combinations = []
    for column in range(size):
        rank = len(kept)
        rest = matrix[rank:, column].copy()
        residual = float(np.linalg.norm(rest))
        combination = np.zeros(size)
        combination[column] = 1
        if residual <= 1e-3 * rule.uncentred[column]:
            combination[kept] = -solve_upper(matrix[:rank, kept], matrix[:rank, column])
        if rule.is_aliased(column, residual, combination):
            combinations.append(combination)
            continue
        if rest[1:].any():
            rest[0] += np.copysign(residual, rest[0])
            matrix[rank:, column:] -= np.outer(rest, rest @ matrix[rank:, column:] * (2 / (rest @ rest)))
        kept.append(column)
    return Dependencies(np.array(kept, dtype=int), np.reshape(combinations, (len(combinations), size)).T)

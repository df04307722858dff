"""The coordinates in which the maximiser works: free parameters that are not aliased, on centred columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from rglm.solver.linalg.aliasing import dependencies, may_be_aliased
from rglm.solver.linalg.least_squares import cholesky, inverse_upper, qr
from rglm.solver.newton.likelihood import RowLikelihood, spans_of
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Codes
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_CONDITION = 1e7  # past this, X'WX would cost a printed digit
_SPARSE_FROM = 100  # columns


class Axes(NamedTuple):
    """The coordinates of one predictor. Predictors on the same columns share theirs."""

    view: Callable[[Block], Block]
    to_raw: Any
    """The matrix from coordinates to the raw coefficients of a view. It may be sparse."""
    columns: Ints
    """Those that are not aliased."""
    to_coefficients: Floats
    gram: Floats
    """X'X in these coordinates, with the prior weights."""


def check_magnitudes(largest: Floats) -> None:
    """Refuse columns whose squares would overflow or vanish, given the largest absolute value of each."""
    if (largest > 1e150).any() or (largest[largest > 0] < 1e-150).any():
        raise RglmError("A variable's size lies outside 1e-150 to 1e150. Multiply it by a power of ten.")


def _column_axes(rows: Rows, columns: Ints, lose_intercept: bool, centre: bool) -> Axes:
    """`lose_intercept` is for a first column that thresholds stand in for: it has no coordinate."""

    def gram_of(basis: Basis) -> Floats:
        return basis.gram(rows.reduce(lambda block: basis.view(block).gram(block.outcome.prior_weights())))

    basis = Basis(rows.layout, columns)
    upper = cholesky(gram := gram_of(basis), _CONDITION)
    if upper is None or may_be_aliased(basis, upper) or not centre:
        check_magnitudes(rows.reduce(lambda block: abs(basis.view(block).dense).max(axis=1), np.maximum))
        basis = basis.only(dependencies(rows, basis).kept[int(not centre) :])
        upper = cholesky(gram := gram_of(basis), _CONDITION)
    free, axes = slice(int(lose_intercept and centre), None), np.eye(basis.size)
    if upper is not None:
        axes, view = axes[:, free], basis.view
        to_raw: Any = basis.raw_step(axes)
    else:  # nearly collinear columns are made orthonormal, block by block
        axes = inverse_upper(qr(rows, basis, lambda block: (block.outcome.prior_weights(), None)))[:, free]
        view, gram = partial(_combined, basis, basis.raw_step(axes)), np.eye(basis.size)
        to_raw = np.eye(axes.shape[1])
    to_raw = to_raw if basis.size < _SPARSE_FROM else scipy.sparse.csr_array(to_raw)
    return Axes(view, to_raw, basis.columns, basis.uncentred(axes), gram[free, free])


def _combined(basis: Basis, combinations: Floats, block: Block) -> Block:
    return Block(basis.view(block).times(combinations).T, (), block.outcome)


def _ones(block: Block) -> Block:
    return Block(block.dense[:1], (), block.outcome)


def _classes(size: int, block: Block) -> Block:
    return Block(block.dense[:0], (Codes(size, block.outcome.y.astype(np.intp), None),), block.outcome)


class Coordinates:
    """The parameters are `held` but for those in `free`, which are `to_parameters` times the coordinates."""

    def __init__(self, rows: Rows, likelihood: RowLikelihood, held: Floats, weight: float) -> None:
        """`held` is NaN where a parameter is free, and `weight` the sum of the prior weights."""
        self.axes: list[Axes] = []
        self.weight = weight
        spans, is_free = likelihood.spans, np.isnan(held)
        shared: dict[tuple[bytes, bool], Axes] = {}
        positions, maps = [], []
        for number, (predictor, span) in enumerate(zip(likelihood.predictors, spans, strict=False)):
            if predictor.columns is None:
                one, found = np.eye(1)[:, is_free[span]], np.flatnonzero(is_free[span])
                axes = Axes(_ones, one, found, one.T @ one, weight * one.T @ one)
            else:
                lost = bool(likelihood.n_thresholds and not number)
                columns = np.r_[np.zeros(int(lost), dtype=int), predictor.columns[is_free[span]]]
                if (key := (columns.tobytes(), lost)) not in shared:
                    shared[key] = _column_axes(rows, columns, lost, not lost or all(is_free[spans[-1]]))
                axes = shared[key]
                found = np.flatnonzero(np.isin(predictor.columns, axes.columns))
            self.axes.append(axes)
            positions.append(span.start + found)
            maps.append(axes.to_coefficients[len(axes.columns) - len(found) :])
        self.slots = spans_of(map(len, positions))
        self.grams = [axes.gram for axes in self.axes]
        thresholds = np.flatnonzero(is_free[spans[-1]])
        self.free: Ints = np.concatenate([*positions, spans[-1].start + thresholds])
        blocks = [scipy.sparse.coo_array(block) for block in (*maps, np.eye(len(thresholds)))]
        self.to_parameters = scipy.sparse.csr_array(scipy.sparse.block_diag(blocks))
        if likelihood.n_thresholds:
            self._add_thresholds(likelihood.n_thresholds, thresholds, weight)

    def mean_square(self, step: Floats) -> float:
        """Of the changes that a step makes in the rows' predictors."""
        pairs = zip(self.grams, self.slots, strict=False)
        return float(sum(step[slot] @ gram @ step[slot] for gram, slot in pairs)) / self.weight

    def _add_thresholds(self, count: int, free: Ints, weight: float) -> None:
        """Those below and above a row's class are two predictors with the same coordinates."""
        first, own = self.axes[0], slice(self.slots[-1].stop, len(self.free))
        view, unit = partial(_classes, count + 1), np.eye(len(free))
        self.axes += [Axes(view, np.eye(count + 1, count, -k)[:, free], free, unit, unit) for k in (1, 0)]
        self.slots += [own, own]
        self.grams.append(unit * weight / count)
        if len(first.columns) > len(first.gram):  # centring moves every threshold
            moved = self.to_parameters.tolil()
            moved[own, self.slots[0]] = np.tile(-first.to_coefficients[0], (len(free), 1))
            self.to_parameters = moved.tocsr()

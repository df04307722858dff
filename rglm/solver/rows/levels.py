"""The parameters of a fit whose largest factor is eliminated."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Gram, assemble, split_off
from rglm.solver.rows.layout import Layout
from rglm.support.arrays import Floats, Ints

ELIMINATED_FROM = 256
"""The number of a factor's columns from which it is eliminated."""
_FEWEST_FITTED = 31  # smaller fits get a search for several maxima, which needs the whole matrix


def fitting_basis(layout: Layout, columns: Ints, held: Floats | None = None) -> Basis:
    """A basis that eliminates the largest factor, if that is large and among the columns."""
    found = layout.indicators
    if found and len(found.codes) >= ELIMINATED_FROM and found.are_among(columns).sum() >= _FEWEST_FITTED:
        return LevelBasis(layout, columns, held)
    return Basis(layout, columns, held)


def coefficient_map(own: Ints, centres: Floats, has_intercept: bool) -> Any:
    """The sparse matrix from the parameters of a `LevelBasis` to the coefficients of its columns."""
    size = len(centres)
    if not has_intercept:
        return scipy.sparse.eye_array(size, format="csr")
    far = np.flatnonzero(centres)
    rows, columns = np.r_[:size, own[1:], 0 * far], np.r_[:size, 0 * own[1:], far]
    values = np.r_[np.ones(size), -np.ones(len(own) - 1), -centres[far]]
    return scipy.sparse.csr_array((values, (rows, columns)), (size, size))


class LevelBasis(Basis):
    """The parameters in `own` are each one level's intercept, so that their block of X'WX is diagonal.

    The model's intercept becomes that of the *reference*: all the levels that have no column of their own.
    """

    def __init__(self, layout: Layout, columns: Ints, held: Floats | None = None) -> None:
        super().__init__(layout, columns, held)
        found = layout.indicators
        assert found is not None
        self._in_block = found.number
        is_own, n_codes = found.are_among(columns), layout.sizes[found.number]
        codes = found.codes[columns[is_own] - found.start]
        is_own[0] |= self.has_intercept
        self.own, self.rest = np.flatnonzero(is_own), np.flatnonzero(~is_own)
        level = np.full(n_codes, 0 if self.has_intercept else -1)
        level[codes] = np.arange(self.has_intercept, len(self.own))
        coded = np.flatnonzero(level >= 0)
        self._by_level = _ones(level[coded], coded, (len(self.own), n_codes))
        self.to_coefficients = coefficient_map(self.own, self.centres, self.has_intercept)

        used = list(range(len(layout.sizes))) if self._factors_used is None else self._factors_used
        self._in_view, (n_raw, _) = used.index(found.number), self._transform.shape
        start = n_raw - sum(layout.sizes[number] for number in used[self._in_view :])
        others = scipy.sparse.csr_array(self._transform)
        self._rest_transform = others[np.r_[:start, start + n_codes : n_raw]][:, self.rest]
        self._transform = others @ _ones(self.rest, self.rest, (self.size, self.size))
        self._transform += _ones(start + coded, self.own[level[coded]], others.shape)

    @property
    def n_factorised(self) -> int:
        return len(self.rest)

    def only(self, kept: Ints) -> Basis:
        return fitting_basis(self.layout, self.columns[kept], self.held)

    def uncentred(self, parameters: Floats) -> Floats:
        return np.asarray(self.to_coefficients @ parameters)

    def parameters(self, coefficients: Floats) -> Floats:
        parameters = super().parameters(coefficients)
        if self.has_intercept:
            parameters[self.own[1:]] += parameters[0]
        return parameters

    def bordered(self, pieces: Gram) -> tuple[Floats, Any, Floats]:
        """X'WX as the diagonal of `own`, the border of `own` by `rest`, and the corner of `rest`."""
        diagonal, across, others = split_off(pieces, self._in_view)
        transform = self._rest_transform.T
        border = self._by_level @ (transform @ across).T
        border = border if isinstance(border, np.ndarray) else scipy.sparse.csc_array(border)
        return self._by_level @ diagonal, border, transform @ (transform @ assemble(others)).T

    def sparse_rows(self, raw_rows: Any) -> Any:
        """Sparse rows of a view's raw columns, with a column for each parameter."""
        return raw_rows @ self._transform

    def code_sums(self, block: Block, values: Floats) -> Floats:
        """Sums by the factor's codes, for `level_sums`."""
        return block.factors[self._in_block].sums(values)

    def level_sums(self, code_sums: Floats) -> Floats:
        return np.asarray(self._by_level @ code_sums)

    def at_rows(self, values: Floats, block: Block) -> Floats:
        """For each row, the value of its level; 0 if that has no parameter."""
        return np.asarray((self._by_level.T @ values)[block.factors[self._in_block].codes])


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    return scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)

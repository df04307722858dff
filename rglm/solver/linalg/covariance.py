"""The inverse of X'WX, kept as the triangular factor of the centred columns so that no digit is lost."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rglm.solver.linalg.information import Eliminated, Factorisation, Information
from rglm.solver.linalg.least_squares import inverse_upper, triangle
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block
from rglm.solver.rows.layout import Layout
from rglm.solver.rows.levels import LevelBasis, coefficient_map
from rglm.solver.rows.threads import serial_blas, serial_unless_tiny
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.implicit_matrix import ImplicitMatrix, check_square

_NUMBERS_AT_ONCE = 2**21


def covariance_from(factor: Factorisation, basis: Basis) -> Covariance:
    if factor.levels is None:
        return Covariance(factor.upper, basis.columns, basis.centres)
    return LevelCovariance(factor.upper, factor.levels, basis.columns, basis.centres, basis.has_intercept)


class Covariance:
    """Of the coefficients of `columns`, for a dispersion of 1. `centres` has one value for each."""

    def __init__(self, upper: Floats, columns: Ints, centres: Floats) -> None:
        self.factor, self.columns, self.centres = Factorisation(upper), columns, centres

    @property
    def upper(self) -> Floats:
        """R for which R'R is X'WX of the centred columns."""
        return self.factor.upper

    def _root(self) -> Floats:
        with serial_unless_tiny(*self.upper.shape):
            return inverse_upper(self.upper)

    @cached_property
    def matrix(self) -> Floats:
        root = self._root()
        root[:1] -= self.centres @ root
        with serial_unless_tiny(*root.shape):
            return root @ root.T

    @cached_property
    def variances(self) -> Floats:
        return self.matrix.diagonal()

    def times(self, right: Floats) -> Floats:
        """The covariance times a vector or a matrix."""
        return self.matrix @ right

    def among(self, places: Ints) -> Floats:
        """Some rows of the covariance, and the same columns."""
        return np.asarray(self.matrix[np.ix_(places, places)])

    def variances_of(self, gradient: Floats) -> Floats:
        """The variance of each row of `gradient` times the coefficients."""
        # On the centred columns, a predictor with a large mean costs no digits.
        return np.asarray(np.square((gradient - gradient[:, :1] * self.centres) @ self._root()).sum(axis=1))

    def raw_root(self, layout: Layout) -> tuple[Basis, Floats]:
        """A basis, and the matrix B for which the covariance of its views' predictors is (ZB)(ZB)'."""
        basis = Basis(layout, self.columns)
        return basis, basis.raw_step(self._root())

    def row_variances(self, layout: Layout) -> Callable[[Block], Floats]:
        """A function that gives the variance of each linear predictor in a block with these centres."""
        basis, root = self.raw_root(layout)
        lengths = np.linalg.norm(self.upper, axis=0)
        # With factors, z'Vz needs few entries of V and is far quicker, but squares the condition number.
        if layout.sizes and (abs(self.upper.diagonal()) > 1e-3 * lengths).all():
            with serial_blas():
                square = root @ root.T
            return lambda block: basis.view(block).quadratic(square)
        return lambda block: _row_squares(basis.view(block).times(root))


class LevelCovariance(Covariance):
    """With a large factor eliminated. Only `matrix`, `upper` and `raw_root` build a square of its size.

    The covariance of the parameters is a diagonal, 1 over each level's weight, plus BB', where B has a
    column for each of the other parameters.
    """

    def __init__(
        self, upper: Floats, levels: Eliminated, columns: Ints, centres: Floats, has_intercept: bool
    ) -> None:
        self.factor, self.columns, self.centres = Factorisation(upper, levels), columns, centres
        self.levels, self.has_intercept = levels, has_intercept
        self.to_coefficients: Any = coefficient_map(levels.own, centres, has_intercept)

    @cached_property
    def diagonal_part(self) -> Floats:
        return self.levels.levels_alone(np.ones(len(self.columns)))

    @cached_property
    def _small_root(self) -> Floats:
        with serial_blas():
            return inverse_upper(self.factor.upper)

    def panels(self) -> Iterator[Floats]:
        """B, a few columns at a time."""
        step = max(_NUMBERS_AT_ONCE // len(self.columns), 4)
        for start in range(0, len(self._small_root), step):
            yield self.levels.lifted(self._small_root[:, start : start + step])

    @cached_property
    def variances(self) -> Floats:
        to_coefficients = self.to_coefficients
        variances = to_coefficients.power(2) @ self.diagonal_part
        with serial_blas():
            return np.asarray(
                sum((_row_squares(to_coefficients @ each) for each in self.panels()), variances)
            )

    def times(self, right: Floats) -> Floats:
        with serial_blas():
            return np.asarray(self.to_coefficients @ self.factor.solve(self.to_coefficients.T @ right))

    def among(self, places: Ints) -> Floats:
        check_square(len(places))
        chosen = self.to_coefficients[places]
        square = (chosen.multiply(self.diagonal_part) @ chosen.T).toarray()
        with serial_blas():
            for root in (chosen @ panel for panel in self.panels()):
                square += root @ root.T
        return np.asarray(square)

    @cached_property
    def matrix(self) -> Floats:
        return self.among(np.arange(len(self.columns)))

    @cached_property
    def upper(self) -> Floats:
        check_square(size := len(self.columns))
        (own, rest, pivots, border), stacked = self.levels, np.zeros((size, size))
        roots = np.sqrt(pivots)
        stacked[own, own] = roots
        stacked[np.ix_(own, rest)] = border @ np.eye(len(rest)) / roots[:, None]
        stacked[np.ix_(rest, rest)] = self.factor.upper
        if self.has_intercept:
            stacked[own, 0] = roots
        with serial_blas():
            return triangle(stacked)

    def variances_of(self, gradient: Floats) -> Floats:
        gradient = gradient @ self.to_coefficients
        variances = np.square(gradient) @ self.diagonal_part
        with serial_blas():
            return np.asarray(sum((_row_squares(gradient @ panel) for panel in self.panels()), variances))

    def row_variances(self, layout: Layout) -> Callable[[Block], Floats]:
        basis = LevelBasis(layout, self.columns)

        def of_block(block: Block) -> Floats:
            view, variances = basis.view(block), basis.at_rows(self.diagonal_part[basis.own], block)
            return variances + sum(_squared_products(view, basis.raw_step(each)) for each in self.panels())

        return of_block

    def term_variances(self, layout: Layout, is_member: Bools, means: Floats) -> Callable[[Block], Floats]:
        """The same for one term's share: that of the `is_member` columns, less their `means`."""
        members = np.flatnonzero(is_member[self.columns])
        cells = np.ones(len(members)), (self.columns[members], members)
        to_shares = csr_array(cells, (layout.n_columns, len(self.columns))) @ self.to_coefficients
        # A row has a 1 in at most one of the levels' columns, so their part is linear in the row.
        centre, diagonal = means @ to_shares, self.diagonal_part
        linear = layout.raw(to_shares.power(2) @ diagonal - 2 * (to_shares @ (centre * diagonal)))
        linear[0] += centre**2 @ diagonal

        def of_block(block: Block) -> Floats:
            variances = block.times(linear)
            for shares in (to_shares @ panel for panel in self.panels()):
                raw = layout.raw(shares)
                raw[0] -= means @ shares
                variances += _squared_products(block, raw)
            return variances

        return of_block


class ClusterMeat:
    """S'S, where the sparse S has a row of summed scores for each cluster."""

    def __init__(self, sums: Any) -> None:
        self.sums = sums

    def diagonal(self) -> Floats:
        return np.asarray(self.sums.power(2).sum(axis=0))

    def __matmul__(self, right: Floats) -> Floats:
        step = 2**22 // self.sums.shape[0] + 1
        parts = (right[:, start : start + step] for start in range(0, right.shape[1], step))
        return np.hstack([self.sums.T @ (self.sums @ part) for part in parts])


def level_sandwich(covariance: LevelCovariance, meat: ClusterMeat | Information) -> ImplicitMatrix:
    """V M V for the coefficients, where M is the meat of the parameters and V = D + BB' their covariance.

    It is a diagonal and a product, in place of a square matrix.
    """
    to_coefficients, diagonal = covariance.to_coefficients, covariance.diagonal_part
    with serial_blas():
        # V M V = D M D + BB' M D + V M BB'
        variances = to_coefficients.power(2) @ (diagonal**2 * meat.diagonal())
        if covariance.has_intercept:  # a level's coefficient is its parameter less the reference's
            others, with_reference = covariance.levels.own[1:], (meat @ np.eye(len(diagonal), 1))[:, 0]
            variances[others] -= 2 * diagonal[0] * (diagonal * with_reference)[others]
        for panel in covariance.panels():
            product = meat @ panel
            both = diagonal[:, None] * product + covariance.factor.solve(product)
            variances += np.einsum("ij,ij->i", to_coefficients @ panel, to_coefficients @ both)
    # Only rounding can take one below zero.
    return ImplicitMatrix(np.maximum(variances, 0), partial(_sandwich_times, covariance, meat))


def _sandwich_times(covariance: LevelCovariance, meat: ClusterMeat | Information, right: Floats) -> Floats:
    to_coefficients, solve = covariance.to_coefficients, covariance.factor.solve
    with serial_blas():
        return np.asarray(to_coefficients @ solve(meat @ solve(to_coefficients.T @ right)))


def _squared_products(block: Block, raw: Floats) -> Floats:
    return np.concatenate([_row_squares(part.times(raw)) for part in block.parts(raw.shape[1])])


def _row_squares(matrix: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))

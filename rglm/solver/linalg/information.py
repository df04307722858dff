"""X'WX and its factor. A large factor's diagonal block is eliminated, and the Schur complement factorised."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rglm.solver.linalg.blocks import BlockDiagonal, schur_complement
from rglm.solver.linalg.least_squares import cholesky, condition_limit, qr, solve_normal, solve_upper
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Gram
from rglm.solver.rows.levels import LevelBasis
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import Floats, Ints


class Eliminated(NamedTuple):
    """The levels' rows of X'WX. Each method takes a vector, or a matrix column by column."""

    own: Ints
    rest: Ints
    pivots: Floats
    """The weight of each level. One that has none keeps its parameter as it is."""
    border: Any
    """The weighted sums of the other columns at each level. It is sparse where most are zero."""

    @property
    def size(self) -> int:
        return len(self.own) + len(self.rest)

    @property
    def divisors(self) -> Floats:
        return np.where(self.pivots == 0, 1.0, self.pivots)

    def levels_alone(self, right: Floats) -> Floats:
        """The solution of the normal equations while the other parameters are zero."""
        solution = np.zeros(right.shape)
        solution[self.own] = (right[self.own].T / self.divisors).T
        return solution

    def reduced(self, right: Floats) -> Floats:
        """The right side of the Schur complement's equations."""
        return np.asarray(right[self.rest] - self.border.T @ (right[self.own].T / self.divisors).T)

    def lifted(self, others: Floats) -> Floats:
        """All parameters for a change of the other ones, with the levels taking back its mean at each."""
        change = np.empty((self.size, *others.shape[1:]))
        change[self.rest], change[self.own] = others, ((self.border @ others).T / -self.divisors).T
        return change


class Factorisation(NamedTuple):
    """Upper R for which R'R is X'WX, or its Schur complement if there are `levels`."""

    upper: Floats
    levels: Eliminated | None = None

    def solve(self, right: Floats) -> Floats:
        """The solution of X'WX x = right."""
        upper, levels = self
        if levels is None:
            return solve_normal(upper, right)
        return levels.levels_alone(right) + levels.lifted(solve_normal(upper, levels.reduced(right)))


class Information:
    """X'WX, from the sum of the blocks' pieces. `corner` is all of it unless there are `levels`."""

    def __init__(self, basis: Basis, pieces: Gram) -> None:
        self.basis = basis
        self.levels: Eliminated | None = None
        if isinstance(basis, LevelBasis):
            pivots, border, self.corner = basis.bordered(pieces)
            self.levels = Eliminated(basis.own, basis.rest, pivots, border)
        else:
            self.corner = self.reduced = basis.gram(pieces)

    @classmethod
    def of(cls, rows: Rows, basis: Basis, weigh: Callable[[Block], Floats]) -> Information:
        """For the weights that `weigh` gives each block."""
        return cls(basis, rows.reduce(lambda block: basis.view(block).gram(weigh(block))))

    @cached_property
    def reduced(self) -> Floats:
        """The matrix that is factorised. NaN if a level's weight is negative."""
        assert self.levels is not None  # else it was set at the start
        divisors = self.levels.divisors
        if not (divisors > 0).all():
            return self.corner * np.nan
        return schur_complement(BlockDiagonal(divisors[None, None]), self.levels.border, self.corner)

    def diagonal(self) -> Floats:
        if self.levels is None:
            return self.corner.diagonal()
        diagonal = np.empty(self.levels.size)
        diagonal[self.levels.own], diagonal[self.levels.rest] = self.levels.pivots, self.corner.diagonal()
        return diagonal

    def __matmul__(self, right: Floats) -> Floats:
        if self.levels is None:
            return self.corner @ right
        (own, rest, pivots, border), product = self.levels, np.empty(right.shape)
        product[own] = (right[own].T * pivots).T + border @ right[rest]
        product[rest] = border.T @ right[own] + self.corner @ right[rest]
        return product

    def factor(self, limit: float, ridge: float = 0.0) -> Factorisation | None:
        """By Cholesky; None if the condition number passes the limit. `ridge` is relative to the diagonal."""
        if self.levels is not None and not (self.levels.pivots >= 0).all():
            return None
        matrix, sizes = self.reduced, self.corner.diagonal()
        if ridge:
            matrix, sizes = matrix + np.diag(ridge * sizes + 1e-200), sizes + 1e-200
        upper = cholesky(matrix, limit, sizes)
        return None if upper is None else Factorisation(upper, self.levels)

    def qr(self, rows: Rows, weigh: Callable[[Block], tuple[Floats, Floats | None]]) -> Floats:
        """The R of `reduced` from the rows themselves: their columns less the levels' means. See `qr`."""
        if self.levels is None:
            return qr(rows, self.basis, weigh)
        return qr(rows, self.basis, weigh, self.levels.lifted(np.eye(len(self.corner))))


def factor_of(rows: Rows, basis: Basis, weigh: Callable[[Block], Floats]) -> Factorisation:
    """By Cholesky where that costs no printed digit, and by QR elsewhere."""
    information = Information.of(rows, basis, weigh)
    factor = information.factor(condition_limit(rows, basis))
    return factor or Factorisation(
        information.qr(rows, lambda block: (weigh(block), None)), information.levels
    )


def qr_solution(
    rows: Rows, basis: Basis, weigh: Callable[[Block], tuple[Floats, Floats]]
) -> tuple[Factorisation, Floats]:
    """Weighted least squares by QR. `weigh` gives a block's weights, and its response times their roots."""
    if not isinstance(basis, LevelBasis):
        both = qr(rows, basis, weigh)
        return Factorisation(both[:-1, :-1]), solve_upper(both[:-1, :-1], both[:-1, -1])

    def sums(block: Block) -> tuple[Gram, Floats]:
        (weights, response), view = weigh(block), basis.view(block)
        return view.gram(weights), view.cross(np.sqrt(weights) * response)

    pieces, right = rows.reduce(sums)
    information = Information(basis, pieces)
    both, levels = information.qr(rows, weigh), information.levels
    assert levels is not None
    others = levels.lifted(solve_upper(both[:-1, :-1], both[:-1, -1]))
    return Factorisation(both[:-1, :-1], levels), levels.levels_alone(basis.gradient(right)) + others

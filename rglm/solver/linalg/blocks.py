"""Positive definite matrices whose leading part is block diagonal, as a large factor's part of X'WX is.

That part is eliminated, and only its Schur complement is factorised.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import scipy

from rglm.support.arrays import Floats

_NUMBERS_AT_ONCE = 2**21


class Factorised(Protocol):
    size: int
    log_determinant: float

    def solve(self, right: Floats) -> Floats:
        """The inverse times a vector or a matrix."""


class BlockDiagonal:
    """`blocks[i, j, g]` is the entry in row `i * levels + g` and column `j * levels + g`.

    A plain diagonal `d` is `d[None, None]`. Raises LinAlgError unless every block is positive definite.
    """

    def __init__(self, blocks: Floats) -> None:
        width, _, levels = blocks.shape
        self.size, self.log_determinant = width * levels, 0.0
        self.inverse = inverse = blocks.copy()
        for j in range(width):  # Gauss-Jordan, on all blocks at once
            pivot, column = inverse[j, j].copy(), inverse[:, j].copy()
            if not (pivot > 0).all():
                raise np.linalg.LinAlgError("A diagonal block is not positive definite.")
            self.log_determinant += float(np.log(pivot).sum())
            inverse[:, j], inverse[j, j] = 0, 1
            row = inverse[j] / pivot
            inverse -= column[:, None] * row
            inverse[j] = row

    def solve(self, right: Floats) -> Floats:
        stacked = right.reshape(self.inverse.shape[1:] + right.shape[1:])
        return np.asarray(np.einsum("ijg,jg...->ig...", self.inverse, stacked)).reshape(right.shape)


def _solved_columns(leading: Factorised, border: Any) -> Iterator[tuple[slice, Floats]]:
    """A^-1 B, some columns at a time, so that a sparse border is never dense as a whole."""
    step = max(_NUMBERS_AT_ONCE // max(leading.size, 1), 8)
    for start in range(0, border.shape[1], step):
        span = slice(start, min(start + step, border.shape[1]))
        columns = border[:, span]
        yield span, leading.solve(columns if isinstance(columns, np.ndarray) else columns.toarray("C"))


def schur_complement(leading: Factorised, border: Any, corner: Floats) -> Floats:
    """C - B'A^-1 B. The border B is an array, or a scipy.sparse array (best by columns)."""
    complement = corner.copy()
    for span, solved in _solved_columns(leading, border):
        complement[:, span] -= border.T @ solved
    return complement


class Bordered:
    """The matrix [[A, B], [B', C]], from A, B and the upper Cholesky factor of their `schur_complement`."""

    def __init__(self, leading: Factorised, border: Any, upper: Floats) -> None:
        self.leading, self.border, self.upper = leading, border, upper
        self.size = leading.size + len(upper)
        self.log_determinant = leading.log_determinant + 2 * float(np.log(abs(upper.diagonal())).sum())

    def solve(self, right: Floats) -> Floats:
        first, second = right[: self.leading.size], right[self.leading.size :]
        reduced = second - self.border.T @ self.leading.solve(first)
        last = scipy.linalg.cho_solve((self.upper, False), reduced, check_finite=False)
        return np.concatenate([self.leading.solve(first - self.border @ last), last])

    @cached_property
    def corner_inverse(self) -> Floats:
        """The inverse's last rows and columns: the inverse of the Schur complement."""
        half = np.triu(scipy.linalg.lapack.dpotri(self.upper)[0])
        return np.ascontiguousarray(half + np.triu(half, 1).T)

    def inverse_columns(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Spans of the border's columns, each with those columns of M = A^-1 B and of the inverse's border E.

        The inverse's leading part is A^-1 less the sum of E M' over the spans.
        """
        for span, solved in _solved_columns(self.leading, self.border):
            yield span, solved, self.leading.solve(self.border @ -self.corner_inverse[:, span])

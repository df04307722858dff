"""A block of rows small enough for the cache, and its products with vectors and with itself.

A block's *raw columns* are its dense ones, the first of which is all ones, followed by one indicator
for each code of each factor. The indicators are never built.

Products with a small result use `dot`, since `@` would hold the GIL for them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse

from rglm.solver.rows.cross_table import cross_table, summed
from rglm.solver.rows.threads import blas_libraries
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.implicit_matrix import check_square

Gram: TypeAlias = list[Any]
"""The pieces of Z'WZ that can be other than zero, in the order of `Block.gram`. See also `cross_table`."""
_SMALL_PRODUCT = 10**6  # with no more multiplications, a general product is quicker than a symmetric one
_STRIP_ROWS, _STRIP_COLUMNS = 512, 32


@cache
def _has_small_kernels() -> bool:
    """On AVX-512, OpenBLAS multiplies small matrices without packing them. Elsewhere strips are slower."""
    cores = {getattr(library, "architecture", None) for library in blas_libraries()}
    return bool(cores) and cores <= {"SkylakeX", "Cooperlake", "SapphireRapids"}


def _product_in_strips(left: Floats, right: Floats) -> Floats:
    """left @ right.T, as a sum of small products."""
    whole = left.shape[1] // _STRIP_ROWS * _STRIP_ROWS
    a, b = (each[:, :whole].reshape(len(each), -1, _STRIP_ROWS) for each in (left, right))
    strips = a.transpose(1, 0, 2) @ b.transpose(1, 2, 0)
    return np.asarray(strips.sum(axis=0) + left[:, whole:].dot(right[:, whole:].T))


class Codes(NamedTuple):
    """Indicators of `size` codes, each times the row's multiplier if there is one."""

    size: int
    codes: Ints
    multiplier: Floats | None

    def scaled(self, values: Floats) -> Floats:
        return values if self.multiplier is None else values * self.multiplier

    def sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes, self.scaled(values), self.size), dtype=float)

    def take(self, rows: Bools | Ints | slice) -> Codes:
        return Codes(self.size, self.codes[rows], None if self.multiplier is None else self.multiplier[rows])


class Outcome(NamedTuple):
    """What a row has besides its predictors. None stands for all ones, or for an offset of zero."""

    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None
    trials: Floats | None = None
    """The totals of a two-column binomial response; `weights` includes them."""

    def take(self, rows: Bools | Ints | slice) -> Outcome:
        return Outcome(self.y[rows], *(None if values is None else values[rows] for values in self[1:]))

    def weighted(self, values: Floats) -> Floats:
        """Values times the prior weights. A row of weight zero gives zero, whatever its value."""
        return values if self.weights is None else np.where(self.weights > 0, self.weights * values, 0.0)

    def prior_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def in_use(self) -> Bools:
        return self.prior_weights() > 0

    def counts(self) -> Any:
        """The number of trials behind each proportion."""
        return self.trials if self.trials is not None else 1.0 if self.weights is None else self.weights


class Block(NamedTuple):
    dense: Floats
    """One row of this array for each dense column, so that a column is contiguous."""
    factors: tuple[Codes, ...]
    outcome: Outcome
    is_binary: bool = False

    def take(self, rows: Bools | Ints | slice) -> Block:
        factors = tuple(factor.take(rows) for factor in self.factors)
        return Block(self.dense[:, rows], factors, self.outcome.take(rows), self.is_binary)

    def parts(self, width: int) -> Iterator[Block]:
        """So few rows at a time that this many numbers for each stay in the cache."""
        step = max(2**17 // max(width, 1), 16)
        return (self.take(slice(start, start + step)) for start in range(0, len(self.outcome.y) or 1, step))

    def _spans(self) -> Iterator[tuple[Codes, slice]]:
        start = len(self.dense)
        for factor in self.factors:
            yield factor, slice(start, start + factor.size)
            start += factor.size

    def times(self, raw: Floats) -> Floats:
        """Z @ raw, for a vector or a matrix."""
        if not self.factors:
            return self.dense.T @ raw
        product = self.dense.T @ raw[: len(self.dense)]
        for factor, span in self._spans():  # the codes are valid, and "clip" spares the check of each
            product += factor.scaled(raw[span].take(factor.codes, axis=0, mode="clip").T).T
        return product

    def predictor(self, raw: Floats) -> Floats:
        """The linear predictor, offset and all."""
        eta = self.times(raw)
        if self.outcome.offset is not None:
            eta += self.outcome.offset
        return eta

    def tied_predictor(self, raw: Floats) -> Floats:
        """The same, column by column: equal rows get bit-equal results, which BLAS does not promise."""
        eta = np.full(self.dense.shape[1], raw[0])
        for coefficient, column in zip(raw[1:], self.dense[1:], strict=False):
            eta += coefficient * column
        for factor, span in self._spans():
            eta += factor.scaled(raw[span][factor.codes])
        return eta if self.outcome.offset is None else eta + self.outcome.offset

    def cross(self, values: Floats) -> Floats:
        """Z' @ values."""
        product: Floats = self.dense.dot(values)
        return np.concatenate([product, *(f.sums(values) for f in self.factors)]) if self.factors else product

    def gram(self, weights: Floats, *, signed: bool = False, precision: type = np.float64) -> Gram:
        """Z'WZ: dense by dense, then for each factor its diagonal, by dense, and by each earlier factor."""
        is_large = len(self.dense) * self.dense.size > _SMALL_PRODUCT
        in_strips = is_large and len(self.dense) <= _STRIP_COLUMNS and _has_small_kernels()
        if is_large and not (self.factors or signed or in_strips):
            return [self._dense_gram(weights, precision)]
        weighted = self.dense * weights
        pieces = [_product_in_strips(weighted, self.dense) if in_strips else weighted.dot(self.dense.T)]
        for number, factor in enumerate(self.factors):
            by_dense = np.array([factor.sums(column) for column in weighted])
            own = factor.scaled(weights)
            pieces += [by_dense[0] if factor.multiplier is None else factor.sums(own), by_dense]
            for earlier in self.factors[:number]:
                cells = earlier.codes * factor.size + factor.codes
                pieces.append(cross_table(cells, earlier.scaled(own), (earlier.size, factor.size)))
        return pieces

    def _dense_gram(self, weights: Floats, precision: type) -> Floats:
        """NumPy sees that a matrix is multiplied by its own transpose, and does half the work."""
        scaled: Any = self.dense.astype(precision, copy=False)
        if weights[0] == weights[-1] and (weights == weights[0]).all():
            return np.asarray(np.multiply(scaled.dot(scaled.T), weights[0], dtype=float))
        scaled = np.multiply(
            scaled, np.sqrt(weights, dtype=precision), None if scaled is self.dense else scaled
        )
        return np.asarray(scaled.dot(scaled.T), float)

    def quadratic(self, matrix: Floats) -> Floats:
        """z' @ matrix @ z for each row z, where the matrix is symmetric."""
        dense = slice(len(self.dense))
        total = np.einsum("ij,ij->j", matrix[dense, dense] @ self.dense, self.dense)
        spans = list(self._spans())
        for number, (factor, span) in enumerate(spans):
            inner = factor.scaled(np.diagonal(matrix)[span][factor.codes])
            inner += 2 * np.einsum("ij,ij->j", matrix[dense, span][:, factor.codes], self.dense)
            for earlier, its_span in spans[:number]:
                inner += 2 * earlier.scaled(matrix[its_span, span][earlier.codes, factor.codes])
            total += factor.scaled(inner)
        return np.asarray(total)


def _joined(*pieces: Any) -> Any:
    return None if pieces[0] is None else np.concatenate(pieces)


def joined_predictors(blocks: Sequence[Block]) -> tuple[Floats, tuple[Codes, ...]]:
    """The dense columns and the factors of all the blocks together."""
    factors = tuple(
        Codes(pieces[0].size, *map(_joined, *(piece[1:] for piece in pieces)))
        for pieces in zip(*(block.factors for block in blocks), strict=True)
    )
    return np.hstack([block.dense for block in blocks]), factors


def joined_outcome(blocks: Sequence[Block]) -> Outcome:
    return Outcome(*map(_joined, *(block.outcome for block in blocks)))


def split_off(pieces: Gram, number: int) -> tuple[Floats, Any, Gram]:
    """One factor's diagonal, its products with all other raw columns, and the pieces without it."""
    pieces = list(map(summed, pieces))
    starts = [place for place, piece in enumerate(pieces) if piece.ndim == 1]
    groups = [pieces[start : start + 2 + earlier] for earlier, start in enumerate(starts)]
    diagonal, *across = groups.pop(number)
    across += [later.pop(2 + number).T for later in groups[number:]]
    stacked: Any
    if all(isinstance(piece, np.ndarray) for piece in across):
        stacked = np.vstack(across)
    else:
        stacked = scipy.sparse.vstack([scipy.sparse.csr_array(piece) for piece in across], format="csr")
    return diagonal, stacked, [pieces[0], *(piece for group in groups for piece in group)]


def assemble(pieces: Gram) -> Floats:
    """The whole symmetric matrix, from the pieces that `Block.gram` gives."""
    if len(pieces) == 1:
        return np.asarray(pieces[0])
    size = len(pieces[0]) + sum(len(piece) for piece in pieces if piece.ndim == 1)
    check_square(size)
    whole = np.zeros((size, size))
    own = slice(len(pieces[0]))
    whole[own, own] = pieces[0]
    for piece in map(summed, pieces[1:]):
        if piece.ndim == 1:
            own, start = slice(own.stop, own.stop + len(piece)), 0
            np.fill_diagonal(whole[own, own], piece)
        else:
            other = slice(start, start + piece.shape[0])
            piece = piece if isinstance(piece, np.ndarray) else piece.toarray()
            whole[other, own], whole[own, other], start = piece, piece.T, other.stop
    return whole

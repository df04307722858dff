"""R's `sample`: which of its five methods serves a request decides the result, so all five are here."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Annotated, Any, TypeAlias, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rglm.base.factors.categorical import Factor
from rglm.base.positions import RowNumbers, as_positions
from rglm.base.random.stream import stream
from rglm.base.vectors import LARGEST_EXACT_FLOAT, as_numbers, as_series, in_order
from rglm.support.arguments import Size, whole_number
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_Replace: TypeAlias = Annotated[bool, "Give weights as prob=."]

_LARGEST_POPULATION = 4.5e15
_SPARSE_ABOVE = 10**7
_ALIAS_ABOVE = 200


@overload
def sample(
    x: pd.Series[Any], size: float | None = None, replace: bool = False, prob: ArrayLike | None = None
) -> pd.Series[Any]: ...
@overload
def sample(
    x: pd.Categorical[Any], size: float | None = None, replace: bool = False, prob: ArrayLike | None = None
) -> pd.Categorical[Any]: ...
@overload
def sample(
    x: float | Sequence[Any] | NDArray[Any] | pd.Index[Any],
    size: float | None = None,
    replace: bool = False,
    prob: ArrayLike | None = None,
) -> NDArray[Any]: ...
def sample(x: Any, size: Size | None = None, replace: _Replace = False, prob: ArrayLike | None = None) -> Any:
    """Draw `size` elements of `x` (all, by default), the same ones as R's `sample` after `set_seed`.

    A number n stands for R's 1..n. To get positions for `.iloc`, sample `range(n)`.
    `prob` gives a weight to each element. A Series keeps its labels.

    >>> from rglm import *
    >>> set_seed(1)
    >>> sample(10, 4).tolist()
    [9, 4, 7, 1]
    >>> sample(["heads", "tails"], 3, replace=True, prob=[0.2, 0.8]).tolist()
    ['tails', 'heads', 'heads']
    """
    if isinstance(x, Real):
        return sample_int(whole_number(x, "x", least=1), size, replace, prob)
    if isinstance(x, range):
        drawn = x.start + x.step * sample_positions(len(x), size, replace, prob)
        return as_positions(drawn) if x == range(len(x)) and _chooses_rows(drawn, len(x), replace) else drawn
    if isinstance(x, pd.Series):
        if isinstance(prob, pd.Series) and len(prob) == len(x):
            prob = in_order(prob, x.index, "prob")
        return x.iloc[sample_positions(len(x), size, replace, prob)]
    values = x if isinstance(x, pd.Categorical) else _elements(x)
    return values[sample_positions(len(values), size, replace, prob)]


def sample_int(
    n: Size, size: Size | None = None, replace: _Replace = False, prob: ArrayLike | None = None
) -> Ints:
    """Draw from 1..n, as R's `sample.int`. Subtract 1 to get positions for `.iloc`.

    >>> from rglm import *
    >>> set_seed(1)
    >>> sample_int(10, 4).tolist()
    [9, 4, 7, 1]
    """
    drawn = sample_positions(int(n), size, replace, prob) + 1
    return drawn.view(RowNumbers) if _chooses_rows(drawn, n, replace) else drawn


def _chooses_rows(drawn: Ints, n: float, replace: bool) -> bool:
    """Part of 1..n is a choice of rows; a shuffle or a draw with repeats may well be a variable."""
    return not replace and len(drawn) < n


def sample_positions(
    n: int, size: float | None = None, replace: bool = False, prob: ArrayLike | None = None
) -> Ints:
    """R's `sample.int(n, ...) - 1`."""
    count = n if size is None else int(size)
    if n > _LARGEST_POPULATION:
        raise RglmError(f"Cannot sample from more than {_LARGEST_POPULATION:g} elements.")
    if count and not n:
        raise RglmError("Cannot take a sample from no elements.")
    if count > n and not replace:
        raise RglmError(f"Cannot take a sample of {count} from {n} elements unless replace=True.")
    if prob is None:
        if replace or count < 2:
            return stream().below(n, count)
        return _sparse(n, count) if n > _SPARSE_ABOVE and count <= n / 2 else _shuffled(n, count)
    shares = _shares(prob, n, 1 if replace else count)
    if replace and np.count_nonzero(n * shares > 0.1) > _ALIAS_ABOVE:
        return _by_alias(shares, count)
    order = _descending(shares)
    if replace:
        return order[np.searchsorted(np.cumsum(shares[order])[:-1], stream().uniforms(count))]
    return order[_weighted_without_replacement(shares[order], count)]


def _elements(x: Any) -> NDArray[Any] | Factor:
    if isinstance(x, list | tuple):
        # NumPy alone would turn [1, "a"] into text and a list of pairs into a matrix.
        column = pd.Series(x)
        if column.dtype.kind != "f" or not column.hasnans:
            return column.to_numpy()
    elif np.ndim(x) != 1:
        raise RglmError(
            f"x must be a number or a vector, not a {type(x).__name__}. "
            "To sample the rows of a data frame d, use d.iloc[sample(range(len(d)), size)]."
        )
    if isinstance(x, np.ndarray | pd.MultiIndex):
        return np.asanyarray(x)
    column = as_series(x)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Factor(column.array)
    # Beside a missing value NumPy holds integers as floats, and long ones then lose their last digits.
    is_long = column.dtype.kind in "iu" and column.hasnans and (column.abs() >= LARGEST_EXACT_FLOAT).any()
    return np.asarray(column, object if is_long else None)


def _shuffled(n: int, count: int) -> Ints:
    """Draw from a pool, filling each gap with the pool's last element."""
    pool = np.arange(n).data
    drawn = []
    for last, at in zip(range(n - 1, -1, -1), stream().below_shrinking(n, count), strict=False):
        drawn.append(pool[at])
        pool[at] = pool[last]
    return np.array(drawn, dtype=np.int64)


def _sparse(n: int, count: int) -> Ints:
    """Draw with replacement and discard repeats, which needs no pool of n elements."""
    drawn: dict[int, None] = {}
    while len(drawn) < count:
        drawn.update(dict.fromkeys(stream().below(n, count - len(drawn)).tolist()))
    return np.fromiter(drawn, np.int64, count)


def _shares(prob: ArrayLike, n: int, positives_needed: int) -> Floats:
    weights = as_numbers(prob, "prob")
    if weights.shape != (n,):
        raise RglmError(f"prob must have one weight for each of the {n} elements, not {weights.size}.")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise RglmError("prob must hold no missing, infinite or negative weight.")
    needed, positives = max(positives_needed, 1), np.count_nonzero(weights)
    if positives < needed:
        raise RglmError(f"Too few positive probabilities: prob has {positives}, the sample needs {needed}.")
    # A running sum rounds as R's does; NumPy's `sum` adds in pairs.
    shares: Floats = weights / np.cumsum(weights)[-1]
    return shares


def _descending(shares: Floats) -> Ints:
    """Positions from the largest share down. R leaves ties in the order that heapsort gives them."""
    order = np.argsort(-shares)
    if np.all(np.diff(shares[order]) < 0):
        return order
    keys, heap = shares.tolist(), list(range(len(shares)))

    def sink(item: int, at: int, end: int) -> None:
        while (child := 2 * at + 1) < end:
            if child + 1 < end and keys[heap[child + 1]] < keys[heap[child]]:
                child += 1
            if keys[item] <= keys[heap[child]]:
                break
            heap[at], at = heap[child], child
        heap[at] = item

    for at in reversed(range(len(heap) // 2)):
        sink(heap[at], at, len(heap))
    for end in reversed(range(1, len(heap))):
        item, heap[end] = heap[end], heap[0]
        sink(item, 0, end)
    return np.array(heap)


def _weighted_without_replacement(shares: Floats, count: int) -> Ints:
    """Invert the distribution of what is left, kept as a tree of sums: log n steps a draw."""
    leaves = 1 << (len(shares) - 1).bit_length()
    tiers = [np.pad(shares, (0, leaves - len(shares)))]
    while len(tiers[0]) > 1:
        tiers.insert(0, tiers[0][::2] + tiers[0][1::2])
    sums = np.concatenate([[0.0], *tiers]).tolist()
    drawn = []
    for uniform in stream().uniforms(count).tolist():
        node, target = 1, uniform * sums[1]
        while node < leaves:
            node *= 2
            if target > sums[node] and sums[node + 1]:
                target -= sums[node]
                node += 1
        drawn.append(node - leaves)
        sums[node] = 0.0
        while node := node // 2:
            sums[node] = sums[2 * node] + sums[2 * node + 1]
    return np.array(drawn, dtype=np.int64)


def _by_alias(shares: Floats, count: int) -> Ints:
    """Walker's (1977) method: n equal cells, each shared between its own element and one other."""
    n = len(shares)
    heights = (shares * n).tolist()
    short = np.flatnonzero(shares * n < 1).tolist()
    tall = np.flatnonzero(shares * n >= 1).tolist()
    alias = np.arange(n)
    for cell in short:
        if not tall:
            break
        donor = alias[cell] = tall[-1]
        heights[donor] += heights[cell] - 1
        if heights[donor] < 1:
            short.append(tall.pop())
    cells, spots = stream().spots(n, count)
    return np.where(spots < np.array(heights)[cells], cells, alias[cells])

"""The solver's only view of the data: a function of each block, combined in a fixed order."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

import numpy as np

from rglm.solver.rows.block import Block, Outcome, joined_outcome
from rglm.solver.rows.layout import Layout, find_centres
from rglm.solver.rows.threads import in_order, serial_unless_tiny
from rglm.support.arrays import Floats
from rglm.support.model_matrix import ModelMatrix

Result = TypeVar("Result")


def add(left: Any, right: Any) -> Any:
    """The sum of two numbers or arrays, or of two tuples or lists of them. None stays None."""
    if isinstance(left, list):
        return [add(one, other) for one, other in zip(left, right, strict=True)]
    if isinstance(left, tuple):
        sums = add(list(left), right)
        return left._make(sums) if hasattr(left, "_make") else tuple(sums)
    return None if left is None or right is None else left + right


class Rows(Protocol):
    """Rows in memory or on a cluster."""

    @property
    def layout(self) -> Layout: ...

    @property
    def n_rows(self) -> int: ...

    def reduce(
        self, function: Callable[[Block], Result], combine: Callable[[Result, Result], Result] = add
    ) -> Result:
        """Combine the function's results for all blocks, none of them empty. A result has no row length."""


def _spans(layout: Layout, n_rows: int) -> list[slice]:
    count = max(-(-n_rows // layout.block_rows), 1)
    if count > 2:  # so that two or four threads finish together
        count += -count % 4
    return [slice(n_rows * number // count, n_rows * (number + 1) // count) for number in range(count)]


def each_block(
    matrix: ModelMatrix,
    outcome: Outcome,
    layout: Layout,
    function: Callable[[Block], Result],
    *,
    threads: bool = True,
) -> Iterator[Result]:
    """The function's results for rows that are needed only once, and so are not kept."""
    spans = _spans(layout, matrix.n_rows)
    return in_order(lambda span: function(layout.pack(matrix, outcome, span)), spans, threads=threads)


class LocalRows:
    """Blocks in this process's memory."""

    def __init__(self, matrix: ModelMatrix, outcome: Outcome, layout: Layout | None = None) -> None:
        self.n_rows = matrix.n_rows
        self.layout = layout or Layout(matrix, find_centres(matrix), matrix.n_rows)
        spans = _spans(self.layout, self.n_rows)
        # One large allocation gets huge pages, which are several times quicker to fill.
        room = np.empty((self.n_rows, self.layout.n_dense))
        self.blocks = list(in_order(functools.partial(self.layout.pack, matrix, outcome, room=room), spans))

    def reduce(
        self, function: Callable[[Block], Result], combine: Callable[[Result, Result], Result] = add
    ) -> Result:
        return functools.reduce(combine, in_order(function, self.blocks))

    def collect(self, function: Callable[[Block], Floats]) -> Floats:
        """The function's values for every row."""
        return np.concatenate(list(in_order(function, self.blocks)))

    def outcome(self) -> Outcome:
        """Of every row, in new arrays."""
        return joined_outcome(self.blocks)


def steady_blas(rows: Rows) -> AbstractContextManager[object]:
    """A context in which the algebra on these rows gives the same bits whatever the number of threads."""
    return serial_unless_tiny(rows.n_rows, rows.layout.n_columns)

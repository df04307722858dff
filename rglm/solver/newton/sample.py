"""A few thousand of many rows. Their maximum is a start from which few passes over them all remain."""

from __future__ import annotations

import functools
from operator import concat

import numpy as np

from rglm.solver.rows.block import Block, joined_outcome, joined_predictors
from rglm.solver.rows.reduce import LocalRows, Rows

_ROWS, _ROWS_PER_PARAMETER = 8000, 100
_MOST_NUMBERS = 10**7
_WORTHWHILE = 6  # times as many rows as the sample has


def _some(share: float, block: Block) -> list[Block]:
    if share == 1:
        return [block]
    # At random, since every tenth row of a sorted design may miss a level.
    count = len(block.outcome.y)
    return [block.take(np.sort(np.random.default_rng(count).integers(count, size=round(share * count))))]


class Sample(LocalRows):
    """One block in memory, wherever the whole lies."""

    def __init__(self, rows: Rows, size: int) -> None:
        blocks = rows.reduce(functools.partial(_some, size / rows.n_rows), concat)
        dense, factors = joined_predictors(blocks)
        self.blocks = [Block(np.ascontiguousarray(dense), factors, joined_outcome(blocks))]
        self.layout, self.n_rows = rows.layout, len(self.blocks[0].outcome.y)


def sample_of(rows: Rows, n_parameters: int) -> Sample | None:
    """None if it would save little, take much memory, or have no weight."""
    size = max(_ROWS, _ROWS_PER_PARAMETER * n_parameters)
    if rows.n_rows < _WORTHWHILE * size:
        if isinstance(rows, LocalRows):
            return None
        size = rows.n_rows  # a pass over partitions is dear however small they are
    if size * rows.layout.n_dense > _MOST_NUMBERS:
        return None
    sample = Sample(rows, size)
    return sample if sample.reduce(lambda block: block.outcome.in_use().any()) else None

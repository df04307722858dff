"""Which rows of the data a model is fitted on."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from rglm.support.arrays import Bools, Ints

Rows = TypeVar("Rows", pd.Series, pd.DataFrame)


class Selection(NamedTuple):
    """`positions` are rows of the data, or None for all of them, and `index` has their labels.

    Under na.exclude, `offered` has the labels before rows with missing values went, and `kept` marks the others.
    """

    positions: Ints | None
    index: pd.Index  # type: ignore[assignment]
    n_missing: int = 0
    offered: pd.Index | None = None
    kept: Bools | None = None

    def pad(self, rows: Rows) -> Rows:
        """Under na.exclude, put the rows with missing values back as NaN."""
        if self.offered is None or self.kept is None:
            return rows
        by_position = rows.set_axis(np.flatnonzero(self.kept))
        return by_position.reindex(range(len(self.kept))).set_axis(self.offered)

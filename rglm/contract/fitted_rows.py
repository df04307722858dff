"""The way from a model to its rows of the data, and to other values that belong to those rows."""

from __future__ import annotations

from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.columns import library_of
from rglm.base.vectors import as_series
from rglm.contract.fitted import Fitted, Observed
from rglm.printing.frame_text import is_unnamed
from rglm.rlang.deparse import backtick
from rglm.rlang.table import DataColumns, as_table, is_partitioned
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError


class SomeRows(DataColumns):
    """Rows of another table. A survey is wide, so a column is cut only when it is read."""

    def __init__(self, whole: DataColumns, positions: Ints) -> None:
        assert whole.index is not None
        super().__init__(whole, whole.names, whole.index[positions])
        self.whole, self.positions = whole, positions

    @property
    def labels(self) -> dict[str, str]:
        return self.whole.labels

    def __getitem__(self, name: str) -> object:
        return self.taken(self.whole[name])

    def taken(self, values: object) -> object:
        if isinstance(values, DataColumns):
            return SomeRows(values, self.positions)
        if isinstance(values, np.ndarray):
            return values[self.positions]
        return methodcaller("gather" if library_of(values) == "polars" else "take", self.positions)(values)


def rows_in_memory(model: Fitted, verb: str, way_out: str = "Fit the model on data.compute().") -> Observed:
    observations = model.observations
    if observations.specification.is_partitioned:
        raise RglmError(f"{verb}() needs the rows in memory, and the data is a Dask frame. {way_out}")
    return observations


def as_frame(data: Any, argument: str) -> pd.DataFrame:
    """Any kind of data as a pandas frame, which may be the caller's own."""
    if isinstance(data, pd.DataFrame):
        return data
    if is_partitioned(data):
        raise RglmError(
            f"{argument} must be in memory here. Give a sample of the Dask frame, after compute()."
        )
    table = as_table(data, argument, copy=False)
    return pd.DataFrame({name: as_series(table[name], name).array for name in table.names}, index=table.index)


def fitted_positions(observations: Observed, given: Any, argument: str) -> Ints:
    """Where the fitted rows are in a vector or frame that has the rows of the fit, or of all its data."""
    positions, index = observations.selection.positions, observations.selection.index
    labels = given.index if isinstance(given, pd.Series | pd.DataFrame) else None
    if labels is not None and labels.is_unique and (found := labels.get_indexer(index)).min() >= 0:
        return found
    table = observations.specification.table
    while isinstance(table, SomeRows) and len(given) > len(table.positions):
        positions, table = table.positions if positions is None else table.positions[positions], table.whole
    own = table.index
    if positions is None or len(given) != (
        len(index) + observations.selection.n_missing if own is None else len(own)
    ):
        own, positions = index, np.arange(len(index))
        if len(given) != len(index):
            raise RglmError(
                f"{argument} has {len(given):,} rows, but it needs one for each of the {len(index):,} rows "
                "fitted, or for each row of the model's data."
            )
    if not (labels is None or own is None or is_unnamed(labels) or labels.equals(own)):
        raise RglmError(
            f"The row labels of {argument} are not those of the model's data. To pair the rows by position, "
            "give it reset_index(drop=True)."
        )
    return positions


def fitted_column(observations: Observed, given: Any, argument: str) -> pd.Series[Any]:
    """A column's name, an R expression or a vector, as its values on the fitted rows."""
    if isinstance(given, str):
        return observations.evaluate(backtick(given) if given in observations.specification.table else given)
    column = as_series(given, argument)
    positions = fitted_positions(
        observations, column if isinstance(given, pd.Series) else column.array, argument
    )
    return column.iloc[positions]

"""Data of any kind as named columns, and the copies that keep a fit apart from its caller."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.columns import library_of
from rglm.base.vectors import are_among, as_series, in_order, items_of
from rglm.support.conditions import RglmError

_PANDAS_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def is_partitioned(data: object) -> bool:
    return library_of(data) in ("dask", "dask_expr")


def is_polars_expression(value: object) -> bool:
    return library_of(value) == "polars" and not hasattr(value, "shape")


def is_frame(value: object) -> bool:
    is_foreign = library_of(value) in ("polars", "pyarrow") and len(getattr(value, "shape", ())) == 2
    return is_foreign or isinstance(value, pd.DataFrame)


class DataColumns:
    """Columns by their names as strings. `index` is None where there are no rows to speak of."""

    def __init__(self, source: Any, keys: Collection[Any], index: pd.Index | None) -> None:
        self.source = source
        self.index = index
        self.names = tuple(map(str, keys))
        self._keys = dict(zip(self.names, keys, strict=True))

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    @property
    def labels(self) -> dict[str, str]:
        """The variable labels that a pandas frame carries, as one from `read_dta` does."""
        found = self.source.attrs.get("labels") if isinstance(self.source, pd.DataFrame) else None
        pairs = found.items() if isinstance(found, Mapping) else ()
        return {str(name): text for name, text in pairs if isinstance(text, str) and text}

    def __getitem__(self, name: str) -> Any:
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise RglmError(f"the data has more than one column named '{name}': rename or drop the others.")
        return self.source[self._keys[name]]


_positions = lru_cache(maxsize=16)(pd.RangeIndex)


class _FrameColumns(DataColumns):
    """A pandas frame's columns as bare arrays, whose rows go by position."""

    def __init__(self, frame: pd.DataFrame, copy: bool) -> None:
        source = _snapshot(frame) if copy else frame.copy(deep=False)
        super().__init__(source, items_of(frame.columns), frame.index)
        source.columns = _positions(len(self.names))  # pandas is slow to find a column by a string
        self._keys = {name: place for place, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Any:
        column = super().__getitem__(name)
        return column.values if isinstance(column.dtype, np.dtype) else column.array


def _snapshot(data: Any) -> Any:
    return data.copy(deep=not (_PANDAS_COPIES_ON_WRITE or pd.options.mode.copy_on_write is True))


def capture(value: Any) -> Any:
    """A copy of a column, matrix, scalar or frame that later changes to the original cannot reach."""
    if isinstance(value, pd.Series):
        return _snapshot(value)
    if is_frame(value):
        return as_table(value)
    if isinstance(value, np.ma.MaskedArray):
        return pd.DataFrame(value, copy=True) if value.ndim == 2 else pd.Series(value, copy=True).array
    if isinstance(value, np.ndarray):
        return np.array(value)
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(value, copy=True).array
    if is_polars_expression(value):
        raise RglmError(f"A polars {type(value).__name__} holds no values yet. Make it a column of the data.")
    if library_of(value) == "polars":
        return value.clone()
    if isinstance(value, Mapping):
        fields = {key: capture(field) for key, field in value.items() if not isinstance(field, Mapping)}
        return DataColumns(fields, fields, None)
    if isinstance(value, list | tuple) and len(value) and isinstance(value[0], list | tuple | np.ndarray):
        return pd.DataFrame(list(value)).to_numpy()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        column = as_series(value)
        return (
            column.array if isinstance(column.dtype, pd.api.extensions.ExtensionDtype) else column.to_numpy()
        )
    return value


def length(values: Any) -> int | None:
    """The number of rows; None for a scalar."""
    if isinstance(values, DataColumns):
        return None if values.index is None else len(values.index)
    shape = (len(values),) if library_of(values) == "pyarrow" else getattr(values, "shape", ())
    return int(shape[0]) if shape else None


def on_index(values: Any, index: pd.Index | None, name: str) -> Any:
    """A Series that has the labels of `index`, in that order; anything else as it is."""
    if index is None or not isinstance(values, pd.Series) or len(values) < len(index):
        return values
    if len(values) == len(index):
        return in_order(values, index, name)
    # An index of 0, 1, 2, ... may come from reset_index(), and then says nothing of which rows these were.
    is_numbered = pd.RangeIndex(len(index)).equals(index)
    is_covered = values.index.is_unique and are_among(index, values.index) and not is_numbered
    return values.reindex(index) if is_covered else values


def _from_mapping(data: Mapping[Any, Any]) -> DataColumns:
    columns = {key: capture(pd.Series(v) if isinstance(v, Mapping) else v) for key, v in data.items()}
    lengths = {key: length(column) for key, column in columns.items()}
    rows = next((size for size in lengths.values() if size not in (None, 1)), 1) or 0
    labelled = (column.index for column in columns.values() if isinstance(column, pd.Series))
    index = next((labels for labels in labelled if len(labels) == rows), pd.RangeIndex(rows))
    for key, column in columns.items():
        if lengths[key] == rows:
            columns[key] = on_index(column, index, f"'{key}'")
        elif lengths[key] in (None, 1):
            column = [None] if column is None else column
            single = column if isinstance(column, np.ndarray) and column.ndim else as_series(column).array
            columns[key] = single[np.zeros(rows, dtype=np.intp)]
        else:
            raise RglmError(f"The columns differ in length: '{key}' has {lengths[key]} values, not {rows}.")
    return DataColumns(columns, columns, index)


def as_table(data: Any, argument: str = "data", *, copy: bool = True) -> DataColumns:
    """A pandas, polars or Arrow frame, a dict of columns, a list of records, or a Series as one row."""
    if isinstance(data, pd.DataFrame):
        return _FrameColumns(data, copy)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pd.Series):
        row = _from_mapping(data.to_dict())
        return DataColumns(row.source, row.source, row.index if data.name is None else pd.Index([data.name]))
    if is_frame(data) and library_of(data) == "polars":
        return DataColumns(data.clone(), data.columns, pd.RangeIndex(len(data)))
    if is_frame(data):
        # An Arrow table made from a pandas frame remembers its row labels.
        stored = (data.schema.pandas_metadata or {}).get("index_columns", [])
        labels = [name for name in data.column_names if name in stored]
        names = [name for name in data.column_names if name not in stored]
        return DataColumns(data, names, data.select(labels).to_pandas().index)
    is_records = isinstance(data, list) and len(data) > 0 and all(isinstance(row, Mapping) for row in data)
    if is_records or (isinstance(data, np.ndarray) and data.dtype.names):
        return as_table(pd.DataFrame(data))
    hint = " Call its collect() first." if type(data).__name__ == "LazyFrame" else ""
    raise RglmError(
        f"{argument} must be a data frame or a dict of columns, not a {type(data).__name__}.{hint}"
    )

"""Any kind of vector as a pandas Series, and its values as the strings R would write."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rglm.base.columns import as_doubles, kind_of, library_of, plain_column
from rglm.printing.numbers import as_character
from rglm.printing.options import settings
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

Labelled = TypeVar("Labelled", pd.Series, pd.DataFrame)

LARGEST_EXACT_FLOAT = 2**53


def as_series(values: Any, argument: str = "x") -> pd.Series:
    """`plain_column` of anything that stands for one column. A scalar is a vector of one."""
    shape = getattr(values, "shape", None)
    if shape is not None and len(shape) == 2 and shape[1] == 1:
        named = columns_of(values)
        return plain_column(named[0][1] if named else np.asarray(values)[:, 0])
    if values is None or isinstance(values, Mapping) or callable(values) or len(shape or ()) > 1:
        kind = "None" if values is None else f"a {type(values).__name__}"
        raise RglmError(f"{argument} must be one column of values, not {kind}.")
    if shape == () or isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return plain_column([np.asarray(values)[()] if shape == () else values])
    is_whole = shape or isinstance(values, list | range) or library_of(values) == "pyarrow"
    return plain_column(values if is_whole else list(values))


def columns_of(frame: Any) -> list[tuple[str, Any]] | None:
    """The named columns of a pandas, polars or Arrow frame, or of a dict; None for anything else."""
    if isinstance(frame, pd.DataFrame | Mapping):
        return [(str(name), column) for name, column in frame.items()]
    if isinstance(frame, pd.Series):
        return None
    if hasattr(frame, "get_columns"):
        return [(column.name, column) for column in frame.get_columns()]
    return (
        list(zip(frame.column_names, frame.columns, strict=True)) if hasattr(frame, "column_names") else None
    )


def as_floats(values: pd.Series, argument: str = "x") -> Floats:
    """The numbers of a column, with NaN where one is missing."""
    values = plain_column(values)
    kind = kind_of(values)
    if kind in ("numeric", "logical"):
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    if values.notna().any():
        raise RglmError(
            f"{argument} must be numeric, but it is {'text' if kind == 'text' else f'a {kind}'}: it holds "
            f"{values.dropna().iloc[0]!r}."
        )
    return np.full(len(values), np.nan)


def as_numbers(value: Any, argument: str) -> Floats:
    """`as_floats` of a scalar, a vector or a matrix, in its own shape."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise RglmError(f"{argument} must be numbers, in rows of one length.") from None
    # NumPy would lose a factor's kind, the nulls of an Arrow dictionary, and a mask.
    is_factor = isinstance(getattr(value, "dtype", None), pd.CategoricalDtype)
    is_opaque = is_factor or library_of(value) == "pyarrow" or isinstance(value, np.ma.MaskedArray)
    if array.dtype.kind in "biuf" and not (is_opaque and array.ndim == 1):
        return as_doubles(array)
    return as_floats(as_series(value if array.ndim == 1 else array.ravel()), argument).reshape(array.shape)


def distinct_values(column: pd.Series) -> tuple[Ints, pd.Index]:
    """The distinct values in order of appearance, and each row's position among them, or -1."""
    try:
        return pd.factorize(column)
    except TypeError:
        raise RglmError("each row must hold one plain value, not a list or a dict.") from None


def recode(codes: Ints, new_codes: Any, *, narrow: bool = False) -> Ints:
    """Each code replaced by its entry in `new_codes`; -1, for missing, stays. `narrow` saves memory."""
    table = np.append(np.asarray(new_codes, dtype=np.intp), -1)
    recoded: Ints = (table.astype(np.min_scalar_type(-int(table.max()) - 2)) if narrow else table)[codes]
    return recoded


def label_of(value: object) -> str:
    """R's `as.character` of one value that is not missing."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float) and 1e-3 <= abs(value) < 99999 and settings.scipen >= 0:
        # R never writes these in scientific notation, and a column can have a million of them.
        return f"{value:.15g}"
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, np.float32 | np.float16):
        return as_character(float(str(value)))
    if isinstance(value, float | np.floating | Decimal):
        return as_character(float(value))
    if isinstance(value, datetime.datetime | np.datetime64):
        text = pd.Timestamp(value).tz_localize(None).isoformat(" ")
        return text.rstrip("0") if "." in text else text.removesuffix(" 00:00:00")
    return str(value)


def items_of(index: pd.Index) -> list[Any]:
    """`index.tolist()`, which for the Arrow strings of pandas 3 would take a tenth of a small fit's time."""
    if isinstance(index.dtype, pd.StringDtype) and index.dtype.storage == "pyarrow":
        items: list[Any] = index.array.__arrow_array__().to_pylist()
        if None not in items:
            return items
    return index.tolist()


def labels_of(values: pd.Index) -> list[str]:
    """R's `as.character` of each value."""
    narrow = values.dtype.kind == "f" and values.dtype.itemsize < 8  # type: ignore[union-attr]
    items = values.to_numpy(dtype=np.float32) if narrow else items_of(values)
    return [item if type(item) is str else label_of(item) for item in items]


def line_up(columns: Sequence[tuple[str, Any]]) -> list[pd.Series]:
    """Named vectors of one length, row for row: Series with the same labels are put in the first's order."""
    lined_up: list[pd.Series] = []
    rows: pd.Index | None = None
    for name, values in columns:
        column = as_series(values, name)
        if lined_up and len(column) != len(lined_up[0]):
            raise RglmError(
                f"All arguments must have the same length, but {columns[0][0]} has {len(lined_up[0])} values "
                f"and {name} has {len(column)}. If a fit dropped rows with missing values, give it "
                'na_action="na.exclude".'
            )
        if isinstance(values, pd.Series):
            rows = column.index if rows is None else rows
            column = in_order(column, rows, name)
        lined_up.append(column)
    return lined_up


def are_among(rows: pd.Index, others: pd.Index) -> bool:
    if rows.nlevels != others.nlevels:  # a MultiIndex raises when it is searched for labels of another depth
        rows, others = rows.to_flat_index(), others.to_flat_index()
    return bool(rows.isin(others).all())


def places_of(rows: pd.Index, among: pd.Index) -> Ints | None:
    """Where each row label lies among others. None unless all are there, and no label repeats."""
    if rows.is_unique and among.is_unique and ((places := among.get_indexer(rows)) >= 0).all():
        return places
    return None


def in_order(values: Labelled, rows: pd.Index, name: str) -> Labelled:
    """Values in the order of as many row labels. Rows that are just numbered from 0 pair by position."""
    own = values.index
    if own.equals(rows):
        return values
    if not (are_among(own, rows) and are_among(rows, own)):
        positions = pd.RangeIndex(len(rows))
        if positions.equals(own) or positions.equals(rows):
            return values
        problem = "has other row labels than the values it goes with"
    elif rows.is_unique:
        return values.reindex(rows)
    else:
        problem = "has the same row labels in another order, and some repeat"
    raise RglmError(
        f"{name} {problem}, so its rows cannot be matched. Pass .to_numpy() to pair the rows by position."
    )

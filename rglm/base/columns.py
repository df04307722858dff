"""The one conversion that every column passes, whatever library and dtype it came in.

It leaves a pandas Series of one of these kinds, which `kind_of` names:

    numeric     float64, or integers (nullable, if some are missing)
    logical     bool, or pandas' nullable boolean
    factor      a categorical, with its order
    text        strings, or other objects that stand for their text
    date        `datetime.date` objects
    timestamp   datetime64, with or without a zone
    duration    timedelta64
"""

import datetime
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

Kind = Literal["numeric", "logical", "factor", "text", "date", "timestamp", "duration"]

_KINDS: dict[str, Kind] = {"f": "numeric", "i": "numeric", "u": "numeric", "b": "logical"}
_KINDS |= {"M": "timestamp", "m": "duration"}
_DATE_TYPES = ("M8[D]", "M8[W]", "M8[M]", "M8[Y]")
_BLOCK = 16_384
# For each exponent of a float32, the most decimal places whose steps are no finer than its own.
_DECIMAL_SCALES = 10.0 ** np.floor((150 - np.arange(256)) * np.log10(2)).clip(0, 22)


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def as_doubles(numbers: NDArray[Any]) -> Floats:
    """Numbers as float64. A float32 becomes the decimal that it prints as, so 0.2 does not exceed 0.2."""
    if numbers.dtype.char not in "fe":
        return numbers.astype(np.float64, copy=False)
    singles = numbers.astype(np.float32, copy=False).ravel()
    doubles = singles.astype(np.float64)
    for start in range(0, len(singles), _BLOCK):
        single, double = singles[start : start + _BLOCK], doubles[start : start + _BLOCK]
        scale = _DECIMAL_SCALES.take(single.view(np.uint32) >> 23 & 255)
        decimal = np.rint(double * scale) / scale
        double[:] = np.where(decimal.astype(np.float32) == single, decimal, double)
    return doubles.reshape(numbers.shape)


def _from_arrow(column: Any) -> pd.Series:
    import pyarrow as pa

    if pa.types.is_integer(column.type) and column.null_count:
        return pd.Series(
            pd.arrays.IntegerArray(np.asarray(column.fill_null(0)), np.asarray(column.is_null()))
        )
    if pa.types.is_decimal(column.type):
        # Through text, because the direct cast can miss the nearest double.
        column = column.cast(pa.string()).cast(pa.float64())
    series: pd.Series = column.to_pandas()
    return series


def _from_polars(column: Any) -> pd.Series:
    import polars as pl

    dtype = column.dtype
    if isinstance(dtype, pl.Enum):
        codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(dtype.categories.to_list())))
    if dtype.is_nested():
        raise RglmError("each row must hold one plain value, not a list or a dict.")
    if str(dtype).endswith("128"):  # integers that NumPy has no type for
        return pd.Series(column.to_list(), dtype=object)
    if dtype.is_integer() and column.null_count():
        return pd.Series(pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy()))
    if dtype.is_decimal():
        column = column.cast(pl.String).cast(pl.Float64)
    series = _from_python(column.to_numpy())
    zone = getattr(dtype, "time_zone", None)
    return series.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else series


def _from_python(values: Any) -> pd.Series:
    """An array or a list, without what pandas would lose of it."""
    if isinstance(values, list) and values and all(isinstance(value, np.datetime64) for value in values):
        values = np.array(values)
    if isinstance(values, np.ndarray) and values.dtype.str[1:] in _DATE_TYPES:
        days, codes = np.unique(values, return_inverse=True)
        return pd.Series(days.astype(object)[codes], dtype=object)
    column: pd.Series = pd.Series(values, copy=False)
    # A None among integers makes floats of them, and long ones then lose their last digits.
    is_long = isinstance(values, list) and column.dtype.kind == "f" and column.abs().max() >= 2**53
    return pd.Series(values, dtype=object) if is_long else column


def _typed(distinct: NDArray[Any]) -> Any:
    """Python objects in the dtype of their kind; None if they are text."""

    def all_are(kind: Any) -> bool:
        return len(distinct) > 0 and all(isinstance(value, kind) for value in distinct)

    if all_are(bool | np.bool_):
        return pd.array(distinct, dtype="boolean")
    if all_are(datetime.timedelta | np.timedelta64):
        return pd.to_timedelta(distinct).array
    if all_are(int | np.integer):
        return pd.to_numeric(pd.Series(distinct, dtype=object), dtype_backend="numpy_nullable").array
    if all_are(Real | Decimal):
        return as_doubles(np.array(distinct.tolist()))
    if all_are(datetime.date | np.datetime64) and {type(value) for value in distinct} != {datetime.date}:
        zones = {str(getattr(value, "tzinfo", None)) for value in distinct}
        return pd.to_datetime(distinct, utc=len(zones) > 1).array
    return None


def _from_objects(objects: NDArray[Any]) -> Any:
    if pd.api.types.infer_dtype(objects) == "string":
        return None
    try:
        codes, distinct = pd.factorize(objects)
    except TypeError:
        return None
    typed = _typed(distinct)
    return None if typed is None else pd.api.extensions.take(typed, codes, allow_fill=True)


def _converted(column: pd.Series) -> Any:
    """The values in the dtype of their kind; None if they have it already."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype):
        return plain_column(column.array.__arrow_array__())
    if isinstance(dtype, pd.SparseDtype):
        return plain_column(np.asarray(column, dtype.subtype if dtype.kind == "f" else None))
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pd.Categorical(column)
    if dtype.kind == "f" and dtype != np.float64:
        return as_doubles(column.to_numpy(dtype=dtype.type, na_value=np.nan))
    return _from_objects(column.to_numpy()) if dtype == np.dtype(object) else None


def plain_column(values: Any) -> pd.Series:
    """A Series, array or list, or a polars or Arrow column, in the dtype of its kind. It may share memory."""
    library = library_of(values)
    if isinstance(values, pd.Series):
        column = values
    elif library == "polars":
        column = _from_polars(values).rename(values.name or None)
    else:
        column = _from_arrow(values) if library == "pyarrow" else _from_python(values)
    converted = _converted(column)
    if converted is None:
        return column
    plain: pd.Series = pd.Series(converted, name=column.name, copy=False).set_axis(column.index)
    return plain


def kind_of(column: pd.Series) -> Kind:
    """The kind of a plain column. As in R, one that holds nothing but None is logical."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "factor"
    if column.dtype.kind == "c":
        raise RglmError("complex numbers cannot be fitted.")
    if column.dtype != np.dtype(object):
        return _KINDS.get(column.dtype.kind, "text")
    if pd.api.types.infer_dtype(column) == "string":
        return "text"
    types = set(map(type, column.dropna().to_numpy()))
    return "date" if types == {datetime.date} else "text" if types else "logical"

"""R's own files. They are parsed as data: a function or a promise in one is never run."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.readers.other_programs import labelled_factor
from rglm.base.readers.sources import File, opened
from rglm.base.readers.workspace import objects_in
from rglm.support.arguments import import_extra, listed
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

Attributes: TypeAlias = Mapping[str, Any]


def _numbers(values: Any) -> Floats:
    numbers = np.ma.filled(np.ma.asarray(values).astype(float), np.nan)
    # R's NA is a signalling NaN, at which NumPy would warn in every later sum.
    return np.where(np.isnan(numbers), np.nan, numbers)


def _factor(codes: Any, attributes: Attributes, ordered: bool = False) -> Any:
    # pandas allows no missing category, so the level NA is called "NA", as in `factor`.
    labels = ["NA" if level is None else str(level) for level in attributes["levels"]]
    if "contrasts" in attributes:
        warn(
            f"The factor with levels {listed(labels)} has contrasts of its own in R, which a column cannot "
            "hold here. For R's coefficients, give them to the model as contrasts=."
        )
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, pd.Index(labels), ordered=ordered)


def _labelled(codes: Any, attributes: Attributes) -> Any:
    labels = attributes.get("labels", ())
    # rdata keeps the names of numbers only, so codes that are text stay as they are.
    names = {code: name for name, code in labels.to_series().items()} if hasattr(labels, "to_series") else {}
    column = pd.Series(_column(codes))
    is_missing = column.isin(attributes.get("na_values", []))
    if "na_range" in attributes:
        is_missing |= column.between(*attributes["na_range"])
    return labelled_factor(column.mask(is_missing), names).values


def _dates(days: Any, _: Attributes) -> Any:
    return pd.DatetimeIndex((np.floor(_numbers(days)) * 86400).astype("datetime64[s]")).date


def _zone(attributes: Attributes) -> str:
    return str(attributes.get("tzone", [""])[0]) or "UTC"


def _times(seconds: Any, attributes: Attributes) -> Any:
    times = pd.DatetimeIndex(np.round(_numbers(seconds) * 1e6).astype("datetime64[us]"), tz="UTC")
    return times.tz_convert(_zone(attributes)).array


def _clock_times(fields: Attributes, attributes: Attributes) -> Any:
    """A POSIXlt, as `strptime` makes: the readings of a clock, with years from 1900 and months from 0."""
    sec, minute, hour, day, month, year = (
        _numbers(fields[name]) for name in ("sec", "min", "hour", "mday", "mon", "year")
    )
    days = ((year - 70) * 12 + month).astype("datetime64[M]").astype("datetime64[us]")
    times = days + np.round(((((day - 1) * 24 + hour) * 60 + minute) * 60 + sec) * 1e6).astype("m8[us]")
    zone, is_summer = _zone(attributes), _numbers(fields["isdst"]) > 0
    return pd.DatetimeIndex(times).tz_localize(zone, ambiguous=is_summer, nonexistent="NaT").array


def _column(x: Any) -> Any:
    if isinstance(x, pd.api.extensions.ExtensionArray):
        return x
    if isinstance(x, list | dict | pd.DataFrame) or np.shape(x)[1:] not in ((), (1,)):
        return pd.Series(list(x.values() if isinstance(x, dict) else getattr(x, "values", x)), dtype=object)
    x = np.asanyarray(x).ravel()
    if x.dtype == bool and np.ma.is_masked(x):
        return pd.arrays.BooleanArray(x.data, x.mask)
    if x.dtype.kind == "f" or np.ma.is_masked(x):
        return _numbers(x)
    return np.asarray(x, np.int64 if x.dtype.kind == "i" else None)


def _frame(columns: Mapping[str, Any], attributes: Attributes) -> pd.DataFrame:
    names = pd.Index(attributes["names"])
    if names.has_duplicates:
        raise RglmError(f"Two columns are called '{names[names.duplicated()][0]}'. Rename one of them in R.")
    frame = pd.DataFrame({str(name): _column(x) for name, x in columns.items()})
    rows = attributes["row.names"].tolist()
    # R stores names that only count the rows as NA and their number.
    return frame if None in rows or rows == list(range(1, len(rows) + 1)) else frame.set_axis(rows)


_CLASSES: dict[Any, Callable[[Any, Attributes], Any]] = {
    "data.frame": _frame,
    "factor": _factor,
    "ordered": partial(_factor, ordered=True),
    "haven_labelled": _labelled,
    "Date": _dates,
    "POSIXct": _times,
    "POSIXlt": _clock_times,
    # A 64-bit integer is stored in the bits of a double, and the least of them is NA.
    "integer64": lambda x, _: pd.arrays.IntegerArray(x.view(np.int64), x.view(np.int64) == -(2**63)),
}


def _converted(content: bytes) -> Any:
    import rdata

    with warnings.catch_warnings():
        # rdata warns of each class that it passes over, such as a tibble's.
        warnings.filterwarnings("ignore", "Missing constructor|Unknown (encoding|file type)|Wrong extension")
        parsed = rdata.parser.parse_data(content)
        return rdata.conversion.convert(parsed, {**rdata.conversion.DEFAULT_CLASS_MAP, **_CLASSES})


def readRDS(file: File) -> pd.DataFrame:
    """Read a data frame that R's `saveRDS` wrote, as R's `readRDS`. It needs the extra `rglm[files]`.

    Factors keep their levels and order, a Date counts days, and a POSIXct keeps its time zone.

    >>> from rglm import *
    >>> import rdata
    >>> readRDS(rdata.TESTDATA_PATH / "test_dataframe.rds").shape
    (3, 2)
    """
    import_extra("rdata", "files")
    with opened(file, "readRDS") as stream:
        found = _converted(stream.getvalue())
    if not isinstance(found, pd.DataFrame):
        raise RglmError("The file holds no data frame. For R's other objects, use rdata.read_rds().")
    return found


def load(file: File) -> dict[str, Any]:
    """The objects that R's `save` wrote, by name; R's `load` assigns them. It needs the extra `rglm[files]`.

    Data frames are as in `readRDS`, vectors are arrays, and lists are lists or dicts. What holds R's code,
    as a function or a fitted glm does, is left out with a warning.

    >>> from rglm import *
    >>> import rdata
    >>> list(load(rdata.TESTDATA_PATH / "test_dataframe.rda"))
    ['test_dataframe']
    """
    import_extra("rdata", "files")
    with opened(file, "load") as stream:
        if not stream.getvalue().startswith(b"RDX"):  # as with ascii = TRUE
            return {str(name): value for name, value in _converted(stream.getvalue()).items()}
        objects = objects_in(stream.getvalue())
    found, left_out = {}, []
    for name, content in objects.items():
        if content is None:
            left_out.append(f"'{name}' (it holds R code)")
            continue
        try:
            found[name] = _converted(content)
        except MemoryError:
            raise
        except Exception as error:  # rdata has no error of its own
            left_out.append(f"'{name}' ({str(error).rstrip('.')})")
    if left_out:
        warn(f"load() left out what it cannot read as data: {', '.join(left_out)}.")
    return found

"""A first look at data: R's `head`, `tail` and `str`."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, cast, overload

import numpy as np
import pandas as pd

from rglm.base.columns import kind_of
from rglm.base.data_frames import frame_of
from rglm.base.factors.categorical import Factor
from rglm.base.factors.levels import encode, is_ordered
from rglm.base.tables.contingency import Table
from rglm.base.vectors import as_series, columns_of, label_of
from rglm.printing.array import RArray
from rglm.printing.frame_text import cells, is_printable, quoted, series_text
from rglm.printing.labelled import NamedMatrix, NamedVector, RFrame, Tabular
from rglm.printing.layout import display_width, justified
from rglm.printing.numbers import format_numbers, signif
from rglm.printing.report import Report
from rglm.printing.row_matrix import RowVector
from rglm.rlang.table import is_frame, is_partitioned
from rglm.support.arrays import shape_of
from rglm.support.conditions import RglmError


class DataColumn(RowVector):
    """Some rows of a column. R's columns have no names, so it prints without the labels that it keeps."""

    def __repr__(self) -> str:
        values = pd.Series(self.array)
        return series_text(values) if is_printable(values) else super().__repr__()


def _rows(x: Any, rows: slice, function: str) -> Any:
    if is_partitioned(x):
        raise RglmError(f"{function}() needs data in memory. For a Dask frame, use its own .{function}().")
    if isinstance(x, Report) and frame_of.dispatch(type(x)) is not frame_of.dispatch(object):
        x = frame_of(x)
    if isinstance(x, Table) and x.index.nlevels > 1:
        return cast(Any, x)[list(x.index.unique(0)[rows]), :]
    if isinstance(x, pd.Series | pd.DataFrame):
        part: Any = x.iloc[rows].copy()
        if isinstance(x, Tabular):
            return part
        if isinstance(x, pd.DataFrame):
            return RFrame(part)
        if isinstance(x.dtype, pd.CategoricalDtype):
            part = pd.Series(Factor(part.array), part.index, name=part.name)
        is_column = x.name is not None and x.index.names == [None] and x.name not in ("count", "proportion")
        return DataColumn(part) if is_column else RowVector(part)
    if is_frame(x):
        labels = range(len(x))[rows]
        part = x[labels.start : labels.stop]
        return RFrame(
            {name: as_series(column).array for name, column in columns_of(part) or ()}, pd.Index(labels)
        )
    if isinstance(x, Mapping):
        has_columns = any(shape_of(each, str(name)) for name, each in x.items())
        return _rows(frame_of(x), rows, function) if has_columns else NamedVector(x).iloc[rows]
    if isinstance(x, Report | str) or not hasattr(x, "__len__"):
        raise RglmError(f"{function}() takes a data frame or a vector, not a {type(x).__name__}.")
    if np.ndim(np.array(x, dtype=object) if isinstance(x, list | tuple) else x) == 2:  # it may be ragged
        return NamedMatrix(x).iloc[rows].copy()
    column = as_series(x).iloc[rows]
    return Factor(column.array, copy=True) if kind_of(column) == "factor" else np.array(column).view(RArray)


@overload
def head(x: pd.DataFrame, n: int = 6) -> RFrame: ...
@overload
def head(x: pd.Series[Any], n: int = 6) -> NamedVector: ...
@overload
def head(x: Any, n: int = 6) -> Any: ...
def head(x: Any, n: int = 6) -> Any:
    """The first `n` rows or values in R's layout, as R's `head`; for a negative `n`, all but the last.

    >>> from rglm import *
    >>> head(data("cars"), 2)
      speed dist
    0     4    2
    1     4   10
    """
    return _rows(x, slice(n), "head")


@overload
def tail(x: pd.DataFrame, n: int = 6) -> RFrame: ...
@overload
def tail(x: pd.Series[Any], n: int = 6) -> NamedVector: ...
@overload
def tail(x: Any, n: int = 6) -> Any: ...
def tail(x: Any, n: int = 6) -> Any:
    """The last `n` rows or values in R's layout, as R's `tail`; for a negative `n`, all but the first.

    >>> from rglm import *
    >>> tail(data("cars").dist, 3)
    [1]  93 120  85
    """
    return _rows(x, slice(-n, None) if n else slice(0), "tail")


class StructureText(Report):
    """What `str_` gives."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    def text(self) -> str:
        return "\n".join(self.lines)


def _numbers(column: pd.Series[Any]) -> list[str]:
    """Ten, if three digits show them whole, and otherwise five."""
    values = column.iloc[:10].to_numpy(float, na_value=np.nan)
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    is_short = ((sizes > 1e-10) & (sizes < 1e10)).all() and np.allclose(signif(sizes, 3), sizes, 9e-16, 0)
    texts = [cell.strip() for cell in format_numbers(values[: 10 if is_short else 5], 3)]
    return [
        text.rstrip("0").removesuffix(".") if "." in text and "e" not in text else text.removesuffix("e+00")
        for text in texts
    ]


def _factor(column: pd.Series[Any]) -> tuple[str, list[str]]:
    codes, levels = encode(column.iloc[:10])
    widths = accumulate(3 + display_width(level) for level in levels)
    shown = levels[: 1 + sum(width <= 13 for width in widths)]
    names = [*map(quoted, shown), *[".."] * (len(shown) < len(levels))]
    title, between = ("Ord.factor", "<") if is_ordered(column) else ("Factor", ",")
    count = f"{len(levels)} level{'s' * (len(levels) != 1)}{' ' * bool(levels)}"
    numbers = ["NA" if code < 0 else str(code + 1) for code in codes]
    return f"{title} w/ {count}{between.join(names)}:", numbers


def _line(values: Any, in_frame: bool) -> str:
    column = as_series(values)
    kind, start = kind_of(column), column.iloc[:10]
    extent = " " if in_frame else "" if len(column) == 1 else f" [1:{len(column)}]"
    if kind == "factor":
        title, shown = _factor(column)
    elif kind in ("date", "timestamp"):
        size, count = ("", 2) if in_frame else (f"[1:{len(column)}]", 5)
        title = f"{'Date' if kind == 'date' else 'POSIXct'}{size}, format:"
        shown = ["NA" if cell == "<NA>" else quoted(cell) for cell in cells(start.iloc[:count])]
    elif kind == "logical":
        title, shown = "logi" + extent, ["NA" if pd.isna(flag) else label_of(flag) for flag in start.iloc[:6]]
    elif kind == "numeric":
        is_whole = column.dtype.kind in "iu"
        title, shown = ("int" + extent, cells(start)) if is_whole else ("num" + extent, _numbers(start))
    else:
        title = ("chr" if kind == "text" else "difftime") + extent
        shown = ["NA" if pd.isna(each) is True else quoted(label_of(each)) for each in start.iloc[:4]]
    return " ".join(["", title, *shown, *["..."] * (len(shown) < len(column))])


def str_(object: Any) -> StructureText:
    """The kind and the first values of each column, as R's `str`.

    >>> from rglm import *
    >>> str_(data("ToothGrowth"))
    'data.frame':   60 obs. of  3 variables:
     $ len : num  4.2 11.5 7.3 5.8 6.4 10 11.2 11.2 5.2 7 ...
     $ supp: Factor w/ 2 levels "OJ","VC": 2 2 2 2 2 2 2 2 2 2 ...
     $ dose: num  0.5 0.5 0.5 0.5 0.5 0.5 0.5 0.5 0.5 0.5 ...
    """
    if is_partitioned(object):
        raise RglmError("str_() needs data in memory. For a Dask frame, look at d.head().")
    if isinstance(object, Report):
        raise RglmError("str_() takes a data frame or a vector. For the parts of a result, see dir(x).")
    columns = columns_of(
        pd.DataFrame(object) if isinstance(object, np.ndarray) and object.ndim == 2 else object
    )
    if columns is None:
        return StructureText([_line(object, in_frame=False)])
    count, in_frame = len(columns), not isinstance(object, Mapping)
    title = f"'data.frame':\t{len(object)} obs. of  {count} variable{'s' * (count != 1)}{':' * bool(count)}"
    names = justified([name for name, _ in columns])
    lines = [f" $ {name}:{_line(values, in_frame)}" for name, (_, values) in zip(names, columns, strict=True)]
    return StructureText([title if in_frame else f"List of {count}", *lines])

"""Vectors and matrices side by side or one above another, and the diagonal of a matrix."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from rglm.base.columns import kind_of
from rglm.base.vectors import as_numbers, as_series, columns_of, places_of
from rglm.printing.frame_text import is_unnamed
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.report import Report
from rglm.printing.row_matrix import RowMatrix, RowVector
from rglm.support.arguments import listed, whole_number
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError
from rglm.support.implicit_matrix import LARGEST_SQUARE


class _Column(NamedTuple):
    name: Any
    values: Any
    labels: pd.Index | None = None
    is_data: bool = False


def _components(result: Report) -> dict[str, Any]:
    """The parts of a result that R holds as a list, such as predictions and their errors, by R's names."""
    if not hasattr(result, "keys"):
        raise RglmError(
            f"Only vectors and tables can be bound, not a {type(result).__name__}. Pick a part of it."
        )
    return dict(cast(Any, result))


def _columns(name: str | None, part: Any, prefixed: bool) -> Iterator[_Column]:
    """With `prefixed`, a named matrix gives columns such as fit.lwr, as in R's data frames."""
    if isinstance(part, Report) and not isinstance(part, float | tuple):
        part, prefixed = _components(part), True
    if isinstance(part, pd.DataFrame):
        unnamed = is_unnamed(part.columns)
        prefix = name if prefixed and part.shape[1] > 1 else None
        for place, (label, column) in enumerate(part.items(), 1):
            title = f"{prefix}.{place if unnamed else label}" if prefix else None if unnamed else label
            yield _Column(title, column.array, part.index, _is_data(part))
    elif (named := columns_of(part)) is not None:
        for key, value in named:
            yield from _columns(f"{name}.{key}" if name and prefixed else key, value, prefixed)
    elif isinstance(part, pd.Series):
        yield _Column(name or name_of(part, "") or part.name, part.array, part.index, _is_data(part))
    elif isinstance(part, list | tuple) and len({np.shape(row) for row in part if isinstance(row, list)}) > 1:
        raise RglmError("The rows of a matrix must have one length.")
    elif np.ndim(part) == 2:
        yield from (_Column(None, column) for column in np.asarray(part).T)
    elif np.ndim(part) == 1:
        yield _Column(name or name_of(part, "") or None, as_series(part).array)
    elif np.ndim(part) > 2:
        raise RglmError(
            f"Only vectors and matrices can be bound, not an array of {np.ndim(part)} dimensions."
        )
    elif isinstance(part, np.ndarray) or pd.api.types.is_scalar(part):
        yield _Column(name, as_series([part]).array if part is None else as_series(part).array)
    else:
        raise RglmError(f"Only vectors and tables in memory can be bound, not a {type(part).__name__}.")


def _is_data(part: Any) -> bool:
    """Whether it has the data's row labels, which count as labels even when they are 0, 1, 2."""
    return isinstance(part, RowMatrix | RowVector) or not isinstance(part, NamedMatrix | NamedVector)


def _rows(columns: list[_Column]) -> pd.Index:
    """The labels of the first of the longest columns that has some."""
    count = max(len(column.values) for column in columns)
    indexes = [c.labels for c in columns if c.labels is not None and len(c.labels) == count]
    return next((index for index in indexes if not is_unnamed(index)), pd.RangeIndex(count))


def _aligned(column: _Column, position: int, rows: pd.Index, function: str) -> Any:
    name, values, index, _ = column
    line, across = ("Column", "rows") if function == "cbind" else ("Row", "columns")
    which = f"{line} {position + 1}" if name is None else f"{line} '{name}'"
    if index is None and len(values) == 1:
        return values.repeat(len(rows))
    if len(values) != len(rows):
        raise RglmError(
            f"{which} has {len(values)} {across} where another has {len(rows)}. Give {function} the same "
            f"{across}."
        )
    if index is None or index.equals(rows):
        return values
    if (order := places_of(rows, index)) is not None:
        return values.take(order)
    if is_unnamed(index):
        return values
    raise RglmError(
        f"{which} is labelled {list(index[:4])} and another {list(rows[:4])}, in the first {across}; the "
        f"labels do not match one to one. To pair the {across} by position, pass it with .to_numpy()."
    )


def cbind(*parts: Any, **named: Any) -> NamedMatrix:
    """Put vectors and matrices side by side, as R's `cbind`.

    A dict or a keyword names a column; a dict can come first, where Python allows no keyword. Rows with the
    same labels in another order are lined up by label, and a single value is repeated.

    >>> from rglm import *
    >>> estimate = NamedVector({"age": 0.25, "dose": 1.5})
    >>> cbind({"Estimate": estimate}, n=[10, 12], doubled=2 * estimate[["dose", "age"]])
         Estimate  n doubled
    age      0.25 10     0.5
    dose     1.50 12     3.0
    """
    has_frame = any(isinstance(part, pd.DataFrame) and not isinstance(part, NamedMatrix) for part in parts)
    given = [part for part in (*parts, named) if part is not None]
    columns = [column for part in given for column in _columns(None, part, has_frame)]
    return _side_by_side(columns, "cbind")


def _side_by_side(columns: list[_Column], function: str) -> NamedMatrix:
    if not columns:
        raise RglmError(f"{function} needs at least one vector or matrix.")
    rows = _rows(columns)
    kind = RowMatrix if any(column.is_data for column in columns) else NamedMatrix
    matrix = kind(
        {j: _aligned(column, j, rows, function) for j, column in enumerate(columns)}, index=rows, copy=True
    )
    names = [column.name for column in columns]
    if any(name is not None for name in names):
        matrix.columns = pd.Index(["" if name is None else name for name in names])
    else:
        matrix.columns = pd.RangeIndex(len(names))
    return matrix


def _is_frame(part: Any) -> bool:
    if isinstance(part, pd.DataFrame):
        return not isinstance(part, NamedMatrix)
    return not isinstance(part, Mapping) and columns_of(part) is not None


def _turned(part: Any) -> Any:
    if isinstance(part, Mapping):
        return {name: _turned(value) for name, value in part.items()}
    if isinstance(part, list | tuple) and part and all(isinstance(row, list) for row in part):
        if len(set(map(len, part))) > 1:
            raise RglmError("The rows of a matrix must have one length.")
        return np.transpose(part)
    return part.T if isinstance(part, pd.DataFrame | np.ndarray) else part


def _blank(like: "pd.Series[Any]", count: int) -> "pd.Series[Any]":
    """Missing values of a column's type. Those of another type would turn it into objects."""
    empty = like.iloc[:0].astype("boolean") if count and like.dtype == bool else like.iloc[:0]
    return empty.reindex(range(count))


def _joined(name: str, pieces: "list[pd.Series[Any]]") -> Any:
    """One column of several frames. pandas would turn a factor into text if its levels differed."""
    kinds = {kind_of(piece) for piece in pieces if piece.notna().any()}
    if len(kinds) > 1 and not (kinds <= {"numeric", "logical"} or kinds <= {"factor", "text"}):
        raise RglmError(f"Column '{name}' is of different kinds in the frames: {listed(sorted(kinds))}.")
    if kinds == {"numeric", "logical"}:
        return np.concatenate([as_numbers(piece, name) for piece in pieces])
    if (known := next((piece for piece in pieces if piece.notna().any()), None)) is not None:
        pieces = [p if p.notna().any() or kind_of(p) == "factor" else _blank(known, len(p)) for p in pieces]
    joined = pd.concat(pieces, ignore_index=True)
    if kind_of(pieces[0]) != "factor" or kind_of(joined) == "factor":
        return joined.array
    found = (p.cat.categories if kind_of(p) == "factor" else p.dropna().unique() for p in pieces)
    levels = list(dict.fromkeys(level for each in found for level in each))
    return pd.Categorical(joined, levels, all(p.cat.ordered for p in pieces if kind_of(p) == "factor"))


def _stacked(frames: list[Any]) -> pd.DataFrame:
    """Data frames, whose columns meet by name."""
    if not all(isinstance(frame, pd.DataFrame) or _is_frame(frame) for frame in frames):
        raise RglmError("rbind adds only frames to a data frame. Make a row one with pd.DataFrame([row]).")
    # A loop often starts from pd.DataFrame().
    frames = [frame for frame in frames if columns_of(frame)] or frames
    columns = [columns_of(frame) or [] for frame in frames]
    tables = [dict(each) for each in columns]
    if any(len(table) < len(each) for table, each in zip(tables, columns, strict=True)):
        raise RglmError("rbind matches columns by name, and a frame has one name twice. Rename one.")
    if odd := sorted({name for table in tables for name in table.keys() ^ tables[0].keys()}):
        raise RglmError(f"rbind needs the same columns in every frame, and some lack {listed(odd)}.")
    stacked = pd.DataFrame({name: _joined(name, [as_series(t[name]) for t in tables]) for name in tables[0]})
    if all(isinstance(frame, pd.DataFrame) for frame in frames):
        labels = frames[0].index.append([frame.index for frame in frames[1:]])
        return stacked.set_axis(labels) if labels.is_unique else stacked
    return stacked


def rbind(*parts: Any, **named: Any) -> pd.DataFrame:
    """Put vectors, matrices or data frames one above another, as R's `rbind`.

    A dict or a keyword names a row, and columns are lined up by label. Data frames give a data frame, whose
    factors have the levels of all. It keeps their row labels, unless one repeats: then it counts from 0.

    >>> from rglm import *
    >>> rbind(seen=table(data("mtcars").cyl), expected=[8, 8, 16])
              4 6  8
    seen     11 7 14
    expected  8 8 16
    """
    given = [part for part in parts if part is not None]
    if any(map(_is_frame, [*given, *named.values()])):
        if named:
            raise RglmError("rbind takes data frames without names. Mark each with a column, by .assign().")
        return _stacked(given)
    rows = [row for part in (*given, named) for row in _columns(None, _turned(part), False)]
    turned = _side_by_side(rows, "rbind")
    if {kind_of(row) for _, row in turned.items()} == {"numeric", "logical"}:
        return NamedMatrix(turned.astype(float).T)
    return NamedMatrix(turned.T)


def diag(x: Any) -> NamedVector | NamedMatrix:
    """The diagonal of a matrix, as R's `diag`. A vector gives a diagonal matrix, and a number an identity.

    >>> from rglm import *
    >>> sqrt(diag(vcov(lm("dist ~ speed", data("cars")))))
    (Intercept)       speed
      6.7584402   0.4155128
    """
    if isinstance(x, Report) and hasattr(x, "diagonal"):  # a covariance too large to build
        return NamedVector(x.diagonal())
    values = as_numbers(x, "x")
    if values.ndim > 2:
        raise RglmError(f"diag takes a matrix or a vector, not an array of {values.ndim} dimensions.")
    if values.ndim == 2:
        size = min(values.shape)
        is_named = isinstance(x, pd.DataFrame) and x.index[:size].equals(x.columns[:size])
        return NamedVector(values.diagonal().copy(), index=x.index[:size].rename(None) if is_named else None)
    size = len(values) if values.ndim else whole_number(x, "The size of an identity matrix", least=0)
    if size > LARGEST_SQUARE:
        raise RglmError(f"A diagonal matrix of {size:,} rows is past the limit of {LARGEST_SQUARE:,}.")
    return NamedMatrix(np.diag(values) if values.ndim else np.eye(size))

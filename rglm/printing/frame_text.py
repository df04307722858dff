"""pandas objects in R's layout."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_float_dtype, is_integer_dtype

from rglm.printing.layout import justified, matrix_text, vector_text, visible
from rglm.printing.markup import Grid, labelled_grid
from rglm.printing.numbers import format_numbers
from rglm.printing.options import settings

OMITTED = " [ reached 'max' / getOption(\"max.print\") -- omitted {} ]"


def is_number_like(dtype: Any) -> bool:
    """Whether R would hold such values as double, integer or logical."""
    if isinstance(dtype, pd.CategoricalDtype):
        return False
    return is_float_dtype(dtype) or is_integer_dtype(dtype) or is_bool_dtype(dtype)


def is_printable(values: "pd.Series[Any]") -> bool:
    """Whether `series_text` takes these values: numbers, logicals or text, under one level of labels."""
    return values.index.nlevels == 1 and (is_number_like(values.dtype) or infer_dtype(values) == "string")


def _word(value: Any, na: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return na if pd.isna(value) is True else str(value)


def labels(index: pd.Index) -> list[str]:
    """An axis' labels as text."""
    return [_word(label, "<NA>") for label in index]


def is_unnamed(index: pd.Index) -> bool:
    """Whether an axis has only pandas' default numbering, which is R's having no names."""
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1


def _names(index: pd.Index) -> list[str] | None:
    return None if is_unnamed(index) else labels(index)


def cells(column: "pd.Series[Any]", digits: int | None = None) -> list[str]:
    """A column's values as R formats them together."""
    if is_float_dtype(column.dtype):
        native = isinstance(column.dtype, np.dtype)
        return format_numbers(
            column.to_numpy() if native else column.to_numpy(float, na_value=np.nan), digits
        )
    if column.dtype.kind == "M" and column.notna().any():
        times = pd.DatetimeIndex(column)
        is_dates = ((times == times.normalize()) | times.isna()).all()
        column = pd.Series(times.strftime("%Y-%m-%d" if is_dates else "%Y-%m-%d %H:%M:%S"))
    na = "NA" if is_number_like(column.dtype) else "<NA>"
    return [_word(value, na) for value in column.tolist()]


def _columns(frame: pd.DataFrame, digits: int | None) -> list[list[str]]:
    return [cells(column, digits) for _, column in frame.items()]


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def quoted(text: Any) -> str:
    """A string as R prints it."""
    return "NA" if pd.isna(text) else '"' + visible(text).replace('"', '\\"') + '"'


def series_text(series: "pd.Series[Any]", digits: int | None = None) -> str:
    """R's `print` of a vector of numbers or text."""
    if series.empty:
        kind = {"b": "logical", "i": "integer", "u": "integer", "O": "character"}.get(
            series.dtype.kind, "numeric"
        )
        return f"{'' if is_unnamed(series.index) else 'named '}{kind}(0)"
    shown = series if len(series) <= settings.max_print + 1 else series.iloc[: settings.max_print]
    names = _names(shown.index)
    if is_number_like(shown.dtype):
        text = vector_text(cells(shown, digits), names)
    else:
        text = vector_text(justified([*map(quoted, shown)], "left" if names is None else "right"), names)
    omitted = len(series) - len(shown)
    return text + "\n" + OMITTED.format(f"{omitted} entries") if omitted else text


def matrix_frame_text(frame: pd.DataFrame, digits: int | None = None) -> str:
    """R's `print` of a matrix of numbers."""
    if frame.shape == (0, 0):
        return "<0 x 0 matrix>"
    width = min(frame.shape[1], settings.max_print)
    shown = frame.iloc[: settings.max_print // max(1, width), :width]
    text = matrix_text(_columns(shown, digits), _names(shown.index), _names(shown.columns))
    omitted = zip(np.subtract(frame.shape, shown.shape), ("row", "column"), strict=True)
    parts = [_count(count, noun) for count, noun in omitted if count]
    return text + "\n" + OMITTED.format(" and ".join(parts)) if parts else text


def data_frame_text(frame: pd.DataFrame, digits: int | None = None) -> str:
    """R's `print` of a data frame."""
    if frame.shape[1] == 0:
        return f"data frame with 0 columns and {_count(len(frame), 'row')}"
    if len(frame) == 0:
        names = [visible(name) for name in labels(frame.columns)]
        return vector_text(justified(names)) + "\n<0 rows> (or 0-length row.names)"
    shown = frame.iloc[: settings.max_print // frame.shape[1]]
    columns = [[visible(cell) for cell in column] for column in _columns(shown, digits)]
    text = matrix_text(columns, labels(shown.index), labels(shown.columns))
    omitted = len(frame) - len(shown)
    return text + "\n" + OMITTED.format(f"{omitted} rows") if omitted else text


def frame_grid(frame: pd.DataFrame, digits: int | None = None) -> Grid:
    """A frame for a document: R's numbers, with labels and text set left."""
    corner = " / ".join(str(axis.name) for axis in frame.axes if axis.name not in (None, ""))
    grid = labelled_grid(_columns(frame, digits), labels(frame.index), labels(frame.columns), corner)
    text = [position for position, dtype in enumerate(frame.dtypes, 1) if not is_number_like(dtype)]
    return grid._replace(left=(0, *text))

"""R's `summary` of a column or a data frame, and how it is printed."""

from collections.abc import Iterable
from itertools import zip_longest
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.columns import kind_of
from rglm.base.factors.levels import encode
from rglm.base.quantiles import quantiles
from rglm.base.tables.contingency import Table, TwoWayTable
from rglm.base.tables.summary import TableSummary
from rglm.base.vectors import as_floats, as_series, columns_of
from rglm.printing.frame_text import cells, labels
from rglm.printing.labelled import NamedVector
from rglm.printing.layout import display_width, justified, matrix_text, vector_text, visible, widest
from rglm.printing.markup import Element, Grid
from rglm.printing.numbers import format_numbers, mark_nan, signif, zapsmall
from rglm.printing.options import Digits, digits_or
from rglm.printing.report import Report
from rglm.support.arguments import PositiveInt, did_you_mean
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]
NA_COUNT = "NA's"
# In a data frame's summary R first rounds to this many digits, which decides later ties.
_FRAME_DIGITS = 12
_UNITS = {"days": 86400, "hours": 3600, "mins": 60, "secs": 1}


def _numbers(values: "pd.Series[float]", digits: int, missing: float) -> list[str]:
    numbers = values.to_numpy(dtype=np.float64, copy=True)
    finite = np.isfinite(numbers)
    # R judges what is negligible beside the count of missing values too.
    numbers[finite] = zapsmall(np.append(numbers[finite], missing), digits + 4)[:-1]
    return format_numbers(numbers, digits)


def _formatted(summary: pd.Series, digits: int | None) -> tuple[list[str], str]:
    """A column's statistics as text, and their kind: "number", "word", "date" or a unit of time."""
    if "Mode" in summary.index:
        return [str(entry) for entry in summary], "word"
    digits = digits_or(digits, fewer=3)
    values = pd.Series(summary.drop(NA_COUNT, errors="ignore").tolist())
    if values.dtype.kind == "M":
        texts, kind = [cell.replace("<NA>", "NA") for cell in cells(values)], "date"
    elif values.dtype.kind == "m":
        seconds = values.dt.total_seconds()
        least = seconds[seconds != 0].abs().min()
        kind = next((unit for unit, size in _UNITS.items() if least >= size), "secs")
        texts = _numbers(seconds / _UNITS[kind], digits, 0)
    else:
        texts, kind = _numbers(values, digits, summary.get(NA_COUNT, 0)), "number"
    return texts + ([f"{summary[NA_COUNT]:.0f}"] if NA_COUNT in summary.index else []), kind


class ColumnSummary(NamedVector):
    """The statistics of one column, by R's names for them. What is computed from it is a NamedVector."""

    def __repr__(self) -> str:
        texts, kind = _formatted(self, None)
        if kind == "date":
            texts = [text if text == "NA" else f'"{text}"' for text in texts]
        elif not np.any(self.index == NA_COUNT):
            # R blanks what is undefined, unless it also has missing values to count.
            texts = [" " * len(text) if text.strip() in ("NA", "NaN") else text for text in texts]
        heading = f"Time differences in {kind}\n" if kind in _UNITS else ""
        return heading + vector_text(texts, labels(self.index))

    def _blocks(self, digits: int | None) -> list[Element]:
        texts = _entries(self, digits)
        return [Grid(["", *labels(self.index)], [["", *texts]])]


def _entries(summary: pd.Series, digits: int | None) -> list[str]:
    if not isinstance(summary, ColumnSummary):
        return justified([str(count) for count in summary], "right")
    texts, kind = _formatted(summary, digits)
    unit = f" {kind}" if kind in _UNITS else ""
    return [text + unit * (name != NA_COUNT) for name, text in zip(summary.index, texts, strict=True)]


class FrameSummary(Report):
    """The summaries of a data frame's columns, side by side. `summary(frame)["age"]` is that of one."""

    def __init__(self, columns: list[tuple[str, NamedVector]], digits: int | None) -> None:
        self._columns = columns
        self._digits = digits

    def __getitem__(self, name: str) -> NamedVector:
        by_name = dict(self._columns)
        if name not in by_name:
            raise KeyError(f"There is no column {name!r}.{did_you_mean(str(name), by_name)}")
        return by_name[name]

    def _cells(self, summary: NamedVector) -> tuple[list[str], list[str]]:
        if summary.empty:
            return ["NULL"], [""]
        if summary.dtype.kind == "f":
            summary = ColumnSummary(signif(summary, _FRAME_DIGITS), index=summary.index)
        return labels(summary.index), _entries(summary, self._digits)

    def text(self) -> str:
        if not self._columns:
            return "< table of extent 0 x 0 >"
        headers, columns = [], []
        for name, summary in self._columns:
            names, entries = self._cells(summary)
            headers.append(" " * int(widest(names) - display_width(name) / 2) + name)
            pairs = zip(justified(names), justified(entries), strict=True)
            columns.append([visible(f"{label}:{entry}  ") for label, entry in pairs])
        height = max(map(len, columns))
        filled = [column + [""] * (height - len(column)) for column in columns]
        return matrix_text(filled, [""] * height, headers, right=False)

    def blocks(self) -> list[Element]:
        columns = [
            [f"{label}: {entry.strip()}" for label, entry in zip(*self._cells(summary), strict=True)]
            for _, summary in self._columns
        ]
        rows = list(zip_longest(*columns, fillvalue=""))
        return [Grid([name for name, _ in self._columns], rows, range(len(columns)))] if columns else []


def _six_numbers(values: Floats) -> Floats:
    """The extremes, the quartiles and the mean of values that are not missing."""
    with np.errstate(invalid="ignore"):
        mean = float(values.mean(dtype=np.longdouble)) if len(values) else np.nan
    return np.insert(quantiles(values, np.linspace(0, 1, 5)), 3, mark_nan(mean))


def _statistics(column: pd.Series, kind: str, digits: int | None) -> list[Any]:
    """The six statistics of numbers, dates or durations, in the column's own kind."""
    if kind == "numeric":
        numbers = _six_numbers(as_floats(column))
        return list(numbers if digits is None else signif(numbers, digits))
    if column.empty:
        return [pd.NaT] * len(_STATISTICS)
    times: Any = pd.TimedeltaIndex(column) if kind == "duration" else pd.DatetimeIndex(column)
    seconds = _six_numbers((times - times.min()).total_seconds().to_numpy())
    found = times.min() + pd.to_timedelta(seconds, unit="s").round("us")
    if isinstance(found, pd.DatetimeIndex) and (times == times.normalize()).all():
        found = found.normalize()
    return list(found)


def _counts(column: pd.Series, maxsum: int) -> NamedVector:
    codes, levels = encode(column)
    missing, *by_level = np.bincount(codes + 1, minlength=len(levels) + 1).tolist()
    counts = list(zip(levels, by_level, strict=True))
    room = maxsum - bool(missing)
    if len(counts) > room:
        counts.sort(key=lambda entry: -entry[1])
        kept = max(0, room - 1)
        counts[kept:] = [("(Other)", sum(count for _, count in counts[kept:]))]
    counts += [(NA_COUNT, missing)] * bool(missing)
    return NamedVector([count for _, count in counts], index=[level for level, _ in counts], dtype=np.int64)


def _column(values: Any, maxsum: int, digits: int | None) -> NamedVector:
    column = as_series(values)
    kind = kind_of(column)
    if kind == "factor":
        return _counts(column, maxsum)
    if kind == "logical":
        return ColumnSummary({"Mode": "logical", **_counts(column, 3).to_dict()})
    if kind == "text":
        return ColumnSummary({"Length": len(column), "Class": "character", "Mode": "character"})
    known = column.dropna()
    entries = dict(zip(_STATISTICS, _statistics(known, kind, digits), strict=True))
    return ColumnSummary(entries | ({NA_COUNT: len(column) - len(known)} if len(known) < len(column) else {}))


def describe(
    x: Any, maxsum: PositiveInt | None = None, digits: Digits | None = None
) -> NamedVector | FrameSummary | TableSummary:
    """What `summary` returns for data. `maxsum` limits the levels shown of each factor."""
    if isinstance(x, Table | TwoWayTable):
        return TableSummary(x)
    if hasattr(x, "compute") and hasattr(type(x), "npartitions"):
        raise RglmError("summary() needs data in memory: use .compute() or Dask's own .describe().")
    if isinstance(x, np.ndarray) and x.ndim == 2:
        x = {f"V{number}": column for number, column in enumerate(x.T, 1)}
    columns = columns_of(x)
    if columns is not None:
        summaries = [(name, _column(values, maxsum or 7, None)) for name, values in columns]
        return FrameSummary(summaries, digits)
    if not isinstance(x, Iterable | Real):
        raise RglmError(f"summary() takes a model, a data frame or a column, not {type(x).__name__}.")
    return _column(x, maxsum or 100, digits)

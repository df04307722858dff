"""Plots of factors: bars, spines, mosaics, conditional densities and interactions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.base.tables.contingency import Table, TwoWayTable
from rglm.base.tables.counting import cells_of
from rglm.base.tables.flat import FlatTable
from rglm.base.vectors import as_numbers, labels_of
from rglm.plots import canvas
from rglm.plots.canvas import Axes
from rglm.plots.graphics import style
from rglm.plots.graphics.layers import draw_xy
from rglm.plots.graphics.samples import split
from rglm.plots.graphics.statistics import Breaks, bandwidth, bins_of, conditional_shares
from rglm.plots.graphics.style import Marks, Titles
from rglm.plots.graphics.variables import PlotData, Plotted, name_times, of_vectors
from rglm.support.arguments import Positive, PositiveInt
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_MOST_TILES = 2000
_EDGE: dict[str, Any] = {"edgecolor": "black", "linewidth": 0.6}
# Fills for Pearson residuals, parted at -4, -2, 2 and 4.
_RESIDUALS = "< −4", "−4 to −2", "−2 to 2", "2 to 4", "> 4"
_SHADING = "#E4572E", "#F5B9A8", "white", "#A9CBE8", "#2E7EBF"


def draw_bars(ax: Axes | None, counts: Any, levels: list[str], name: str, col: Any) -> Axes:
    ax, fills = style.new_plot(ax), style.colours("grey75" if col is None else col, len(levels))
    ax.bar(np.arange(len(levels)) + 1, counts, color=fills, **_EDGE)
    canvas.name_categories(ax, levels, first=1)
    return style.titled(ax, {}, name)


def _greys(count: int) -> list[str]:
    return [f"grey{shade:.0f}" for shade in np.linspace(30, 90, count)]


def _ticks(axis: Any, places: Any, names: list[str]) -> None:
    """Labels along a unit axis, without those that would cover the one before."""
    kept: list[int] = []
    width, height = axis.axes.bbox.size * 72 / axis.axes.figure.dpi
    sizes = [(6 * min(len(name), 14) + 4) / width if axis.axis_name == "x" else 11 / height for name in names]
    for at, place in enumerate(places):
        if not kept or abs(place - places[kept[-1]]) >= (sizes[at] + sizes[kept[-1]]) / 2:
            kept.append(at)
    axis.set_ticks([places[at] for at in kept], [canvas.plain(names[at], 14) for at in kept])


def _stacked(ax: Axes, shares: Floats, levels: list[str], col: Any) -> list[tuple[Floats, Floats, Any]]:
    """Each level's floor, ceiling and fill. As in R, the first level is on top, and colours start below."""
    tops = np.cumsum(shares[:, ::-1], axis=1).T
    floors = tops - shares[:, ::-1].T
    fills = style.colours(_greys(len(levels)) if col is None else col, len(levels))
    first = np.argmax(tops[-1] > 0)
    # Mixed with even spacing, a level that is rare at the left edge still has room for its name.
    even = (np.arange(len(levels)) + 0.5) / len(levels)
    _ticks(ax.yaxis, 0.8 * (tops + floors)[:, first] / 2 + 0.2 * even, levels[::-1])
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(0, 1)
    ax.secondary_yaxis("right")
    return list(zip(floors, tops, map(tuple, fills), strict=True))


def _complete(x: Plotted, y: Plotted) -> tuple[Floats, Ints, list[str]]:
    (codes, levels), places = y.levels(), x.positions()
    if not (known := np.isfinite(places) & (codes >= 0)).any():
        raise RglmError(f"No row has both {x.name} and {y.name}.")
    return places[known], codes[known], levels


def draw_spines(ax: Axes, x: Plotted, y: Plotted, breaks: Breaks | None, col: Any) -> Axes:
    """R's `spineplot`: the shares of y's levels, in bars as wide as x's levels or bins are common."""
    places, codes, levels = _complete(x, y)
    if x.vector.is_coded:
        style.refuse({"breaks": breaks}, f"the factor {x.name}")
        bins, names = places.astype(int) - 1, x.levels()[1]
        count, gap = len(names), min(0.02, 0.3 / len(names))
    else:
        edges, bins = bins_of(places, "Sturges" if breaks is None else breaks)
        count, gap, names = len(edges) - 1, 0, [f"{edge:.10g}" for edge in edges]
    _check_tiles(count * len(levels))
    counts = np.bincount(bins * len(levels) + codes, minlength=count * len(levels)).reshape(count, -1)
    widths = counts.sum(axis=1) / len(codes)
    lefts = np.cumsum(widths + gap) - widths - gap
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for floor, top, fill in _stacked(ax, shares, levels, col):
        ax.bar(lefts, top - floor, widths, floor, align="edge", color=fill, **_EDGE)
    _ticks(ax.xaxis, lefts + widths / 2 if gap else [*lefts, 1], names)
    ax.set_xlim(0, lefts[-1] + widths[-1])
    return ax


def _check_tiles(count: int) -> None:
    if count > _MOST_TILES:
        raise RglmError(
            f"This plot would have {count:,} tiles, and shows {_MOST_TILES:,}. Merge some levels."
        )


def cdplot(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    bw: Positive | Literal["nrd0"] = "nrd0",
    n: PositiveInt = 512,
    col: Any = None,
    **titles: Unpack[Titles],
) -> Axes:
    """Plot how the shares of a factor's levels change with a number, as R's `cdplot`.

    >>> from rglm import *
    >>> cdplot("factor(am) ~ wt", data("mtcars")).get_ylabel()
    'factor(am)'
    """
    across, up = PlotData(x, y, data, subset).coordinates()
    if not up.vector.is_coded and up.vector.kind != "logical":
        raise RglmError(
            f'cdplot() needs a factor as its response, as in "factor({up.name}) ~ {across.name}".'
        )
    across.some_finite()
    places, codes, levels = _complete(across, up)
    low, high = places.min(), places.max()
    if low == high:
        raise RglmError(f"{across.name} is constant, so the shares cannot change with it.")
    width, grid = bandwidth(places) if bw == "nrd0" else bw, np.linspace(low, high, n)
    shares = conditional_shares(places, codes, len(levels), grid, width)
    ax = style.new_plot(titles.get("ax"))
    for floor, top, fill in _stacked(ax, shares, levels, col):
        ax.fill_between(grid, floor, top, facecolor=fill)
        ax.plot(grid, top, color="black", linewidth=0.6)
    ax.set_xlim(low, high)
    name_times(ax.xaxis, across)
    return style.titled(ax, titles, across.name, up.name)


def _tiles(counts: Floats) -> tuple[Floats, list[Floats]]:
    """Each cell's corner and size, in 2 x 2 numbers, and the middles of each way's first parts."""
    tiles, middles = np.array([[[0.0, 0.0], [1.0, 1.0]]]), []
    for way, size in enumerate(counts.shape):
        side, gap = way % 2, min(0.02, 0.3 / size) / (1 + way // 2)
        parts = counts.reshape(len(tiles), size, -1).sum(axis=2)
        parts[parts.sum(axis=1) == 0] = 1
        whole = tiles[:, 1, side, None]
        gaps = np.minimum(gap, whole / (2 * size))
        lengths = parts / parts.sum(axis=1, keepdims=True) * (whole - gaps * (size - 1))
        starts = tiles[:, 0, side, None] + np.cumsum(lengths + gaps, axis=1) - lengths - gaps
        tiles = np.repeat(tiles, size, axis=0)
        tiles[:, 0, side], tiles[:, 1, side] = starts.ravel(), lengths.ravel()
        middles.append((starts + lengths / 2)[0])
    return tiles, middles


def _is_cell_list(data: Any) -> bool:
    """Whether it is a table as a data frame, like `data("Titanic")`: each cell once, and then its Freq."""
    if not isinstance(data, pd.DataFrame) or data.shape[1] < 2 or data.columns[-1] != "Freq":
        return False
    cells = data.iloc[:, :-1]
    is_complete = len(cells) == math.prod(cells.nunique(dropna=False)) and not cells.duplicated().any()
    return is_complete and data.iloc[:, -1].dtype.kind in "iuf"


def mosaicplot(
    x: Any, data: Any = None, *, color: Any = None, shade: bool = False, **titles: Unpack[Titles]
) -> Axes:
    """Draw a table, or a formula's, as tiles whose areas are its counts, as R's `mosaicplot`.

    A frame with a row for each cell, whose count is in a last column `Freq`, is taken for that table.
    `color` fills the levels of the last variable. `shade=True` shows the Pearson residuals of independence.

    >>> from rglm import *
    >>> mosaicplot("~ cyl + am", data("mtcars"), shade=True).get_xlabel()
    'cyl'
    """
    if data is None and _is_cell_list(x):
        x, data = "~ .", x
    if PlotData(x, data=data).is_formula:
        is_table = isinstance(data, Table | TwoWayTable | FlatTable)
        data = frame_of(data) if is_table else data
        ways, amounts = PlotData(x, data).variables(), None
        if is_table or _is_cell_list(data):
            ways = [way for way in ways if way.name != data.columns[-1]] or ways
            amounts = data.iloc[:, -1].to_numpy(float)
        codes, levels = zip(*(way.levels() for way in ways), strict=True)
        _check_tiles(math.prod(map(len, levels)))
        counts, names = np.zeros([len(each) for each in levels]), [way.name for way in ways]
        known = np.min(codes, axis=0) >= 0
        np.add.at(counts, tuple(each[known] for each in codes), 1 if amounts is None else amounts[known])
    else:
        cells, axes = cells_of(x, "mosaicplot")
        counts, names = cells.astype(float), [str(axis.name or "") for axis in axes]
        levels = tuple(labels_of(axis) for axis in axes)
        _check_tiles(counts.size)
    if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.any()) or counts.ndim > 4:
        raise RglmError("mosaicplot() needs counts in 1 to 4 ways: none missing or negative, not all 0.")
    (tiles, middles), ax = _tiles(counts), style.new_plot(titles.get("ax"))
    if shade:
        style.refuse({"color": color}, "shade=True")
        margins = [np.moveaxis(counts, k, 0).reshape(n, -1).sum(axis=1) for k, n in enumerate(counts.shape)]
        expected = counts.sum() * math.prod(np.ix_(*(margin / counts.sum() for margin in margins)))
        residuals = (counts - expected) / np.sqrt(np.where(expected, expected, 1))
        fills: Any = np.array(_SHADING)[np.searchsorted([-4, -2, 2, 4], residuals.ravel())]
        keys = [canvas.matplotlib("patches").Patch(facecolor=it, **_EDGE) for it in _SHADING[::-1]]
        beside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1.1, 0.5)}
        canvas.legend(ax, keys, _RESIDUALS[::-1], title="Residual", **beside)
    else:
        greys = _greys(counts.shape[-1])
        chosen = greys if color is True else "grey75" if color is None or color is False else color
        fills = np.resize(style.colours(chosen, counts.shape[-1]), (counts.size, 4))
    (left, top), (width, height) = tiles.transpose(1, 2, 0)
    ax.bar(left, height, width, top, align="edge", color=fills, **_EDGE)
    ax.set(xlim=(-0.01, 1.01), ylim=(1.01, -0.01), yticks=[], frame_on=False)
    for way, (places, shown) in enumerate(zip(middles, levels, strict=True)):
        side = ax if way < 2 else ax.secondary_xaxis("top") if way == 2 else ax.secondary_yaxis("right")
        axis = side.yaxis if way % 2 else side.xaxis
        _ticks(axis, places, shown)
        axis.set_label_text(canvas.plain(names[way]))
        side.tick_params(length=0)
        side.spines[:].set_visible(False)
    return style.titled(ax, titles)


def interaction_plot(
    x_factor: Any,
    trace_factor: Any,
    response: Any,
    fun: Callable[..., Any] = np.mean,
    type: Literal["l", "p", "b", "o"] = "l",
    legend: bool = True,
    trace_label: str | None = None,
    *,
    col: Any = 1,
    lty: Sequence[int | str] | None = None,
    lwd: Positive = 1,
    pch: Sequence[int | str] | None = None,
    **titles: Unpack[Titles],
) -> Axes:
    """Plot a response's means by one factor, a line for each level of another, as R's `interaction.plot`.

    As in R, a cell that is empty or holds a missing value leaves a gap.

    >>> from rglm import *
    >>> teeth = data("ToothGrowth")
    >>> interaction_plot(teeth.dose, teeth.supp, teeth.len).get_ylabel()
    'mean of len'
    """
    across, trace, values = of_vectors(x_factor=x_factor, trace_factor=trace_factor, response=response)
    places, traces = across.levels()[1], trace.levels()[1]
    cells = [fun(sample) if len(sample) else np.nan for _, sample in split(values, [across, trace])]
    means = as_numbers(cells, "The values of fun")
    if means.size != len(cells) or not np.isfinite(means).any():
        raise RglmError("fun must give one number for a cell. To skip missing values, use fun=np.nanmean.")
    ax, keys, shades = style.new_plot(titles.get("ax")), [], style.colours(col, len(traces))
    for at, row in enumerate(means.reshape(len(traces), -1)):
        marks: Marks = {
            "col": canvas.matplotlib("colors").to_hex(shades[at], keep_alpha=True),
            "lty": lty[at % len(lty)] if lty else len(traces) - at,
            "pch": pch[at % len(pch)] if pch else str((at + 1) % 10),
            "lwd": lwd,
        }
        draw_xy(ax, np.arange(1, len(places) + 1, dtype=float), row, type, marks)
        keys.append((*ax.lines[-1:][: type != "p"], *ax.collections[-1:][: type != "l"]))
    canvas.name_categories(ax, places, first=1)
    if legend:
        title = trace.name if trace_label is None else trace_label
        canvas.legend(ax, keys, [canvas.plain(name, 26) for name in traces], title=title)
    summary = own if (own := getattr(fun, "__name__", "")).isidentifier() else "fun"
    return style.titled(ax, titles, across.name, f"{summary} of {values.name}")

"""The distribution of numbers: histograms, box plots and quantile plots."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal, Unpack, overload

import numpy as np
import pandas as pd

from rglm.base.distributions import qnorm
from rglm.base.quantiles import plotting_positions, quantiles
from rglm.base.vectors import as_series, labels_of, line_up
from rglm.plots import canvas
from rglm.plots.canvas import Axes
from rglm.plots.graphics import style
from rglm.plots.graphics.layers import abline, draw_xy
from rglm.plots.graphics.statistics import BoxStatistics, Breaks, Histogram, box_statistics, histogram
from rglm.plots.graphics.style import Log, Marks, Pen, TitledMarks, TitledPen
from rglm.plots.graphics.variables import MOST_LEVELS, PlotData, Plotted, name_times, of_columns, of_vectors
from rglm.plots.marks import label_points
from rglm.support.arguments import Share, Size
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn


@overload
def hist(x: Any, *others: Any, plot: Literal[False], **options: Any) -> Histogram: ...
@overload
def hist(x: Any, *others: Any, plot: Literal[True] = True, **options: Any) -> Axes: ...
def hist(  # type: ignore[misc]
    x: Any,
    breaks: Breaks = "Sturges",
    freq: bool | None = None,
    probability: bool | None = None,
    *,
    right: bool = True,
    border: str | int = "black",
    plot: bool = True,
    add: bool = False,
    **options: Unpack[TitledPen],
) -> Axes | Histogram:
    """A histogram with R's breaks, as R's `hist`. It returns the axes; with `plot=False`, the numbers.

    `breaks` is a rule, a rough number of bins, or the break points. Bins are closed on the right.
    Bins of unequal width, or `freq=False`, give densities.

    >>> from rglm import *
    >>> hist(data("mtcars").mpg, plot=False).counts.tolist()
    [6, 12, 8, 2, 4]
    """
    (variable,) = of_vectors(x=x)
    values = variable.some_finite()
    found = histogram(values[np.isfinite(values)], breaks, right)
    if not plot:
        style.refuse({**options, "add": add or None}, "plot=False")
        return found
    if freq is not None and freq == probability:
        raise RglmError("probability= is the opposite of freq=. Give one of them.")
    widths = np.diff(found.breaks)
    is_even = np.ptp(widths) < 1e-7 * np.ptp(found.breaks)
    if freq is None:
        freq = bool(is_even) if probability is None else not probability
    if freq and not is_even:
        warn("The bins differ in width, so the areas of their counts mislead. Use freq=False.")
    ax = style.old_plot(options.get("ax"), "add=True") if add else style.new_plot(options.get("ax"))
    fill = style.colours(options.get("col", "lightgray"), len(widths))
    bars: dict[str, Any] = style.pen(options) | {"color": fill, "edgecolor": style.colour(border)}
    ax.bar(found.breaks[:-1], found.counts if freq else found.density, widths, align="edge", **bars)
    if add:
        return style.titled(ax, options)
    name_times(ax.xaxis, variable)
    ylab = "Frequency" if freq else "Density"
    return style.titled(ax, options, variable.name, ylab, f"Histogram of {variable.name}")


def split(response: Plotted, groups: list[Plotted]) -> list[tuple[str, Floats]]:
    """A sample for each combination of levels, empty ones too. The first factor varies fastest."""
    codes, levels = zip(*(group.levels() for group in reversed(groups)), strict=True)
    shape = [len(each) for each in levels]
    if math.prod(shape) > MOST_LEVELS:
        raise RglmError(f"These groups make {math.prod(shape):,} boxes, and a plot shows {MOST_LEVELS}.")
    known = np.min(codes, axis=0) >= 0
    cells = np.ravel_multi_index([each[known] for each in codes], shape)
    ends = np.cumsum(np.bincount(cells, minlength=math.prod(shape)))[:-1]
    samples = np.split(response.numbers()[known][np.argsort(cells, kind="stable")], ends)
    names = [".".join(reversed(each)) for each in itertools.product(*levels)]
    return list(zip(names, samples, strict=True))


def _samples(x: Any, others: tuple[Any, ...], data: Any, subset: Any) -> tuple[list[Any], str, str]:
    """Named samples, the name of what groups them, and the name of their values."""
    if (given := PlotData(x, others[0] if others else None, data, subset)).is_formula:
        response, groups = given.sides()
        if response is None or not groups or len(others) > 1:
            raise RglmError('boxplot() takes a formula with both sides, and its data: boxplot("y ~ g", d).')
        return split(response, groups), " : ".join(group.name for group in groups), response.name
    if not others and (columns := of_columns(x)):
        return [(column.name, column.positions()) for column in columns], "", ""
    is_nested = not others and isinstance(x, list | tuple) and len(x) and np.ndim(x[0])
    vectors = enumerate(x if is_nested else (x, *others), 1)
    return [(str(number), of_vectors(x=each)[0].numbers()) for number, each in vectors], "", ""


def draw_boxes(ax: Axes, found: BoxStatistics, marks: Marks, border: Any = 1, flat: bool = False) -> Axes:
    """Boxes at 1, 2, ..., as R places them. An empty group keeps its place."""
    count = len(found.names)
    fills, edges = style.colours(marks.get("col", "lightgray"), count), style.colours(border, count)
    for place in np.flatnonzero(found.n):
        low, lower, median, upper, high = found.stats[:, place]
        line: dict[str, Any] = style.pen(marks) | {"color": tuple(edges[place])}
        # Each part is a path of (offset from the box's place, value).
        box = np.array([[-0.4, 0.4, 0.4, -0.4], [lower, lower, upper, upper]])
        whiskers = [[0, 0, np.nan, 0, 0], [low, lower, np.nan, upper, high]]
        staples = [[-0.2, 0.2, np.nan, -0.2, 0.2], [low, low, np.nan, high, high]]
        paths = [
            (np.add(offsets, place + 1), values)[:: -1 if flat else 1]
            for offsets, values in (box, whiskers, staples, [[-0.4, 0.4], [median, median]])
        ]
        ax.fill(*paths[0], facecolor=tuple(fills[place]), edgecolor=line["color"], lw=line["linewidth"])
        dashed: dict[str, Any] = line | ({} if "lty" in marks else {"linestyle": "--"})
        thick: dict[str, Any] = line | {"linewidth": 2.5 * line["linewidth"], "solid_capstyle": "butt"}
        ax.plot(*paths[1], **dashed)
        ax.plot(*paths[2], **line)
        ax.plot(*paths[3], **thick)
    outliers = (found.group.astype(float), found.out)[:: -1 if flat else 1]
    draw_xy(ax, outliers[0], outliers[1], "p", {"pch": marks.get("pch", 1), "cex": marks.get("cex", 1)})
    if flat:
        ax.set_yticks(range(1, count + 1), [canvas.plain(name, 22) for name in found.names])
    else:
        canvas.name_categories(ax, found.names, first=1)
    ax.set(**{"ylim" if flat else "xlim": (0.4, count + 0.6)})
    return ax


@overload
def boxplot(x: Any, *others: Any, plot: Literal[False], **options: Any) -> BoxStatistics: ...
@overload
def boxplot(x: Any, *others: Any, plot: Literal[True] = True, **options: Any) -> Axes: ...
def boxplot(  # type: ignore[misc]
    x: Any,
    *others: Any,
    data: Any = None,
    subset: Any = None,
    range: Size = 1.5,
    outline: bool = True,
    names: Sequence[str | float] | None = None,
    plot: bool = True,
    border: Any = None,
    log: Log = "",
    horizontal: bool = False,
    **options: Unpack[TitledMarks],
) -> Axes | BoxStatistics:
    """Box plots of a formula's groups, of vectors or of a frame's columns, as R's `boxplot`.

    It returns the axes, where the boxes lie at 1, 2, ...; with `plot=False`, the numbers.

    >>> from rglm import *
    >>> boxplot("mpg ~ cyl", data("mtcars"), plot=False).stats[2].tolist()
    [26.0, 19.7, 15.2]
    """
    samples, across, up = _samples(x, others, data, subset)
    if names is not None and len(names) != len(samples):
        raise RglmError(f"names has {len(names)} values, but there are {len(samples)} boxes.")
    shown = [name for name, _ in samples] if names is None else [str(name) for name in names]
    found = box_statistics([sample for _, sample in samples], shown, range)
    if not plot:
        style.refuse({**options, "border": border, "log": log or None}, "plot=False")
        return found
    if not found.n.any():
        raise RglmError(f"{up or 'x'} has no values to plot.")
    if not outline:
        found = found._replace(out=found.out[:0], group=found.group[:0])
    ax = style.new_plot(options.get("ax"), log)
    draw_boxes(ax, found, options, 1 if border is None else border, horizontal)
    return style.titled(ax, options, *((up, across) if horizontal else (across, up)))


def qqnorm(y: Any, **options: Unpack[TitledMarks]) -> Axes:
    """Plot a sample against the quantiles of the normal distribution, as R's `qqnorm`.

    >>> from rglm import *
    >>> qqnorm(residuals(lm("mpg ~ wt", data("mtcars")))).get_title()
    'Normal Q-Q Plot'
    """
    values = of_vectors(y=y)[0].some_finite()
    expected = qnorm(plotting_positions(values))
    ax = draw_xy(style.new_plot(options.get("ax")), expected, values, "p", PlotData(y).by_row(options))
    return style.titled(ax, options, "Theoretical Quantiles", "Sample Quantiles", "Normal Q-Q Plot")


def qqline(
    y: Any, *, probs: tuple[Share, Share] = (0.25, 0.75), ax: Axes | None = None, **pen: Unpack[Pen]
) -> Axes:
    """Add the line through a sample's quartiles to its `qqnorm` plot, as R's `qqline`.

    >>> from rglm import *
    >>> qqnorm([1, 2, 4, 8]) is qqline([1, 2, 4, 8], col="red")
    True
    """
    if probs[0] == probs[1] or not 0 < min(probs) <= max(probs) < 1:
        raise RglmError("probs must be two different shares between 0 and 1.")
    values = of_vectors(y=y)[0].some_finite()
    sample, normal = quantiles(values[~np.isnan(values)], np.array(probs)), qnorm(np.array(probs))
    slope = (sample[1] - sample[0]) / (normal[1] - normal[0])
    return abline(sample[0] - slope * normal[0], slope, ax=ax, **pen)


def halfnorm(x: Any, nlab: Size = 2, labs: Any = None, **options: Unpack[TitledMarks]) -> Axes:
    """Plot absolute values against half-normal quantiles, as faraway's `halfnorm`.

    The `nlab` largest are labelled by `labs`, or else by their row labels.

    >>> from rglm import *
    >>> [text.get_text() for text in halfnorm(hatvalues(lm("mpg ~ hp", data("mtcars")))).texts]
    ['Maserati Bora', 'Ford Pantera L']
    """
    sizes = np.abs(of_vectors(x=x)[0].some_finite())
    count = np.count_nonzero(np.isfinite(sizes))
    rows = np.argsort(sizes, kind="stable")[:count]
    expected = np.full(len(sizes), np.nan)
    expected[rows] = qnorm((count + np.arange(1, count + 1)) / (2 * count + 1))
    names = as_series(x).index if labs is None else pd.Index(line_up([("x", x), ("labs", labs)])[1])
    ax = draw_xy(style.new_plot(options.get("ax")), expected, sizes, "p", PlotData(x).by_row(options))
    ax.set_ylim(bottom=0)
    style.titled(ax, options, "Half-normal quantiles", "Sorted Data")
    top = rows[::-1][: int(nlab)]
    label_points(ax, expected[top], sizes[top], [canvas.plain(it, 30, 1) for it in labels_of(names[top])])
    return ax

"""`plot` and `pairs` of data: the kinds of the variables choose the picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rglm.base.tables.contingency import Table, TwoWayTable
from rglm.base.tables.counting import cells_of
from rglm.base.tables.flat import FlatTable
from rglm.base.vectors import labels_of
from rglm.design.formula import Formula
from rglm.plots import canvas
from rglm.plots.canvas import Axes, Figure
from rglm.plots.generic import draw
from rglm.plots.graphics import style
from rglm.plots.graphics.categories import draw_bars, draw_spines, mosaicplot
from rglm.plots.graphics.layers import draw_xy
from rglm.plots.graphics.samples import draw_boxes, split
from rglm.plots.graphics.statistics import Breaks, box_statistics
from rglm.plots.graphics.style import Log, Marks, Type
from rglm.plots.graphics.variables import MOST_LEVELS, PlotData, Plotted, name_times
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

_MOST_VARIABLES = 16


def _check_count(variables: list[Plotted]) -> None:
    if len(variables) > _MOST_VARIABLES:
        raise RglmError(
            f"{len(variables)} variables are too many to show: choose up to {_MOST_VARIABLES} in a formula."
        )


def _picture(x: Plotted, y: Plotted, has_formula: bool) -> str:
    if y.vector.is_coded and (x.vector.is_coded or has_formula):
        return "a spine plot"
    return "a box plot" if x.vector.is_coded else "a scatter plot"


def _panel(
    ax: Axes, x: Plotted, y: Plotted, picture: str, type: str | None, breaks: Breaks | None, marks: Marks
) -> None:
    if picture == "a spine plot":
        draw_spines(ax, x, y, breaks, marks.get("col"))
    elif picture == "a box plot":
        names, samples = zip(*split(y, [x]), strict=True)
        draw_boxes(ax, box_statistics(list(samples), list(names), 1.5), marks)
    else:
        draw_xy(ax, x.positions(), y.positions(), type or "p", marks, legend=True)
        name_times(ax.xaxis, x)
        name_times(ax.yaxis, y)
    canvas.name_axes(ax, x.name, y.name)


@draw.register(str | Formula | pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray)
@draw.register(np.ndarray | range | int | float)
def plot_data(
    x: Any,
    y: Any = None,
    type: Type | None = None,
    *,
    data: Any = None,
    subset: Any = None,
    log: Log = "",
    breaks: Breaks | None = None,
    ax: Any = None,
    **marks: Unpack[Marks],
) -> Axes | Figure:
    """R's `plot.default`, `plot.formula`, `plot.factor` and `plot.data.frame`."""
    given = PlotData(x, y, data, subset)
    shape = {"type": type, "log": log or None, "breaks": breaks}
    beyond_fill = shape | {key: value for key, value in marks.items() if key != "col"}
    response, variables = given.sides()
    if response is None and len(variables) > 2:
        style.refuse(shape | {"ax": ax}, "a matrix of scatter plots")
        return _matrix(variables, given.by_row(marks))
    if response is None or not variables:
        across, response = given.coordinates()
        if across.name == "Index" and response.vector.is_coded and given.y is None:
            style.refuse(beyond_fill, "a bar plot")
            codes, levels = response.levels()
            counts = np.bincount(codes[codes >= 0], minlength=len(levels))
            return draw_bars(ax, counts, levels, response.name, marks.get("col"))
        variables = [across]
    _check_count(variables)
    pictures = [_picture(each, response, given.is_formula) for each in variables]
    unused: dict[str, dict[str, Any]] = {
        "a spine plot": beyond_fill | {"breaks": None},
        "a box plot": shape | {"log": None},
        "a scatter plot": {"breaks": breaks},
    }
    for each, picture in zip(variables, pictures, strict=True):
        if not (np.isfinite(each.positions()) & np.isfinite(response.positions())).any():
            raise RglmError(f"No row has finite values of both {each.name} and {response.name}.")
        style.refuse(unused[picture], picture)
    panels = canvas.panels_for(ax, len(variables))
    for panel, each, picture in zip(panels, variables, pictures, strict=True):
        chosen = given.by_row(marks) if picture == "a scatter plot" else marks
        _panel(style.new_plot(panel, log), each, response, picture, type, breaks, chosen)
    return canvas.whole(panels)


@draw.register(Table | TwoWayTable | FlatTable)
def plot_table(x: Any, *, col: Any = None, ax: Any = None, **options: Any) -> Axes:
    """Bars for one way, and a mosaic for more."""
    counts, axes = cells_of(x, "plot")
    if len(axes) > 1:
        return checked(mosaicplot)(x, ax=ax, **({} if col is None else {"color": col}), **options)
    style.refuse(options, "a bar plot")
    if not 0 < len(counts) <= MOST_LEVELS:
        raise RglmError(f"The table has {len(counts):,} cells, and a plot shows 1 to {MOST_LEVELS}.")
    return draw_bars(ax, counts, labels_of(axes[0]), str(axes[0].name or ""), col)


def _matrix(variables: list[Plotted], marks: Marks) -> Figure:
    _check_count(variables)
    style.refuse({key: marks.get(key) for key in ("lty", "lwd")}, "a matrix of scatter plots")
    count, places = len(variables), [variable.positions() for variable in variables]
    side = min(max(1.6 * count, 5.5), 12)
    figure = canvas.shown_once(canvas.new_figure(side, side))
    # A layout engine takes seconds over so many panels.
    figure.set_layout_engine("none")
    margins = {"left": 0.09, "right": 0.98, "bottom": 0.06, "top": 0.93, "wspace": 0.08, "hspace": 0.08}
    grid = figure.subplots(count, count, gridspec_kw=margins)
    small = Marks(**{**marks, "cex": marks.get("cex", 1) * 0.6})
    for (row, column), ax in np.ndenumerate(grid):
        draw_xy(ax, places[column], places[row], "n" if row == column else "p", small)
        if row == column:
            name = canvas.plain(variables[row].name, 14, 3)
            ax.text(0.5, 0.5, name, ha="center", va="center", transform=ax.transAxes)
        for axis, at, is_outer in ((ax.xaxis, column, row == count - 1), (ax.yaxis, row, column == 0)):
            axis.set_tick_params(labelsize=7)
            axis.set_visible(is_outer)
            # Missing values differ by pair, and the panels of a row or a column must keep one scale.
            if len(finite := places[at][np.isfinite(places[at])]):
                pad = 0.06 * (np.ptp(finite) or abs(finite[0]) or 1)
                ax.set(**{f"{axis.axis_name}lim": (finite.min() - pad, finite.max() + pad)})
    return figure


def pairs_of_data(
    x: Any,
    data: Any = None,
    *,
    subset: Any = None,
    labels: Sequence[str] | None = None,
    main: str | None = None,
    **marks: Unpack[Marks],
) -> Figure:
    """R's `pairs.default` and `pairs.formula`."""
    given = PlotData(x, None, data, subset)
    variables = given.variables()
    if len(variables) < 2 or len({each.vector.size for each in variables}) > 1:
        raise RglmError("pairs() needs two or more variables of one length.")
    if labels is not None:
        if len(labels) != len(variables):
            raise RglmError(f"labels has {len(labels)} values, but there are {len(variables)} variables.")
        variables = [Plotted(name, each.vector) for name, each in zip(labels, variables, strict=True)]
    figure = _matrix(variables, given.by_row(marks))
    if main is not None:
        figure.suptitle(canvas.plain(main))
    return figure

"""Points and lines, and the functions that add them to the current plot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from rglm.base.vectors import as_numbers
from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.plots import canvas
from rglm.plots.canvas import Axes
from rglm.plots.graphics import style
from rglm.plots.graphics.style import Log, Marks, Pen, TitledMarks, Type
from rglm.plots.graphics.variables import PlotData, of_expression
from rglm.plots.groups import x_unit
from rglm.plots.marks import corners, visible
from rglm.support.arguments import PositiveInt
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

_MOST_IN_LEGEND = 8


def _scatter(ax: Axes, x: Floats, y: Floats, marks: Marks, legend: bool) -> None:
    shades, found, levels = style.recycled(marks.get("col", 1), len(x), "col")
    shapes, symbols, _ = style.recycled(marks.get("pch", 1), len(x), "pch")
    palette = np.array([style.colour(each) for each in found])
    if len(found) > 2 and 0 in found:
        warn("Points whose col is 0 are not drawn, as in R. To colour by groups, give col a factor.")
    scaled = ax.transScale.transform(np.column_stack([x, y]))
    is_drawn = np.isfinite(scaled).all(axis=1) & (shades >= 0)
    for shape, pch in enumerate(symbols[:-1]):
        rows = np.flatnonzero(is_drawn & (shapes == shape))
        rows = rows[visible(scaled[rows, 0], scaled[rows, 1])]
        shown = palette[shades[rows]] if len(found) > 2 else palette[:1]
        ax.scatter(x[rows], y[rows], gid="rows", **style.symbol(pch, shown, marks.get("cex", 1)))
    if legend and 0 < len(levels) <= _MOST_IN_LEGEND:
        keys = [canvas.matplotlib("patches").Patch(color=each) for each in palette[:-1]]
        canvas.legend(ax, keys, [canvas.plain(level, 26) for level in levels])


def draw_xy(ax: Axes, x: Floats, y: Floats, type: str, marks: Marks, legend: bool = False) -> Axes:
    """One of R's types of plot. A missing value leaves a gap."""
    lost = ((x <= 0) & (ax.get_xscale() == "log")) | ((y <= 0) & (ax.get_yscale() == "log"))
    if lost.any():
        warn(f"{lost.sum()} values at or below 0 are left out of the logarithmic plot.")
        x, y = np.where(lost, np.nan, x), np.where(lost, np.nan, y)
    x, line = x / x_unit(ax), style.pen(marks)
    if type in "lbos":
        kept = corners(x, y)
        ax.plot(x[kept], y[kept], drawstyle="steps-post" if type == "s" else "default", **line)
    if type in "pbo":
        _scatter(ax, x, y, marks, legend)
    if type == "h":
        kept = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        kept = kept[visible(x[kept], y[kept])]
        line["color"] = style.colours(marks.get("col", 1), len(x))[kept]
        ax.vlines(x[kept], 0, y[kept], **line)
    if type == "n":
        ax.update_datalim(np.column_stack([x, y]))
        ax.autoscale_view()
    return ax


def _add(what: str, given: PlotData, type: str, ax: Axes | None, marks: Marks) -> Axes:
    (across, up), marks = given.coordinates(), given.by_row(marks)
    return draw_xy(style.old_plot(ax, what), across.positions(), up.positions(), type, marks)


def points(
    x: Any,
    y: Any = None,
    type: Type = "p",
    *,
    data: Any = None,
    subset: Any = None,
    ax: Axes | None = None,
    **marks: Unpack[Marks],
) -> Axes:
    """Add points to the current plot, as R's `points`: two vectors, or a formula and its data.

    >>> from rglm import *
    >>> ax = plot("mpg ~ wt", data("mtcars"))
    >>> points(3, 20, pch=19, col="red").collections[-1].get_offsets().tolist()
    [[3.0, 20.0]]
    """
    return _add("points()", PlotData(x, y, data, subset), type, ax, marks)


def lines(
    x: Any,
    y: Any = None,
    type: Type = "l",
    *,
    data: Any = None,
    subset: Any = None,
    ax: Axes | None = None,
    **marks: Unpack[Marks],
) -> Axes:
    """Add a line through points, in their order, to the current plot, as R's `lines`.

    >>> from rglm import *
    >>> ax = plot("mpg ~ wt", data("mtcars"))
    >>> lines([2, 4], [30, 15], lty=2) is ax
    True
    """
    return _add("lines()", PlotData(x, y, data, subset), type, ax, marks)


def _intercept_and_slope(line: Any) -> Floats:
    if not isinstance(line, Fitted):
        numbers = as_numbers(line, "The line of abline()").ravel()
    else:
        estimates = require(line, HasParameters, "abline").parameters
        numbers = estimates.values
        has_intercept = "(Intercept)" in estimates.names[:1]
        if len(numbers) == 1:
            numbers = np.array([numbers[0], 0] if has_intercept else [0, numbers[0]])
        elif not has_intercept:
            raise RglmError("abline() needs a model with an intercept and one slope. Use plot_fit().")
        if (link := getattr(getattr(line, "family", None), "link", "identity")) != "identity":
            warn(f"abline() draws this model on the scale of its {link} link. plot_fit() draws its mean.")
    if len(numbers) < 2 or not np.isfinite(numbers[:2]).all():
        raise RglmError("abline() needs a finite intercept and slope, a model, h= or v=.")
    if len(numbers) > 2:
        warn(f"abline() uses only the first two of {len(numbers)} coefficients. plot_fit() uses them all.")
    return numbers[:2]


def abline(
    a: Any = None,
    b: float | None = None,
    h: Sequence[float] | None = None,
    v: Sequence[float] | None = None,
    reg: Any = None,
    coef: Sequence[float] | None = None,
    *,
    ax: Axes | None = None,
    **pen: Unpack[Pen],
) -> Axes:
    """Add straight lines to the current plot, as R's `abline`: a + b x, a model's line, `h=` or `v=`.

    On a logarithmic axis, the intercept and the slope are those of the logarithms to base 10.

    >>> from rglm import *
    >>> ax = plot("mpg ~ wt", data("mtcars"))
    >>> len(abline(lm("mpg ~ wt", data("mtcars")), h=[15, 25], col="grey").lines)
    3
    """
    given = [each for each in (a if b is None else [a, b], reg, coef) if each is not None]
    if len(given) > 1 or not (given or h is not None or v is not None):
        raise RglmError("abline() takes one line, as a and b, a model or coef=, or else h= or v=.")
    sloped = [_intercept_and_slope(each) for each in given]
    ax, line = style.old_plot(ax, "abline()"), style.pen(pen)
    for intercept, slope in sloped:
        ends = ax.transScale.transform(ax.viewLim.get_points())[:, 0]
        heights = intercept + slope * x_unit(ax) * ends
        through = ax.transScale.inverted().transform(np.column_stack([ends, heights]))
        ax.axline(tuple(through[0]), tuple(through[1]), **line)
    for rule, places in ((ax.axhline, h or []), (ax.axvline, np.divide(v or [], x_unit(ax)))):
        for place, shade in zip(places, style.colours(np.array(pen.get("col", 1)), len(places)), strict=True):
            line["color"] = tuple(shade)
            rule(place, **line)
    return ax


def curve(
    expr: str | Callable[..., Any],
    from_: float | None = None,
    to: float | None = None,
    n: PositiveInt = 101,
    add: bool = False,
    type: Type = "l",
    *,
    log: Log = "",
    **options: Unpack[TitledMarks],
) -> Axes:
    """Draw a function of an array, or an R expression in x, as R's `curve`.

    It runs over `xlim`, or else from 0 to 1; with `add=True`, over the current plot.

    >>> from rglm import *
    >>> curve("plogis(2 * x)", -3, 3).get_ylabel()
    'plogis(2 * x)'
    >>> len(curve(pnorm, add=True, lty=2).lines)
    2
    """
    ax, limits = options.get("ax"), options.get("xlim") or (0, 1)
    if add:
        style.refuse({"log": log or None}, "a curve that is added")
        ax = style.old_plot(ax, "add=True")
        limits = options.get("xlim") or tuple(np.multiply(ax.get_xlim(), x_unit(ax)))
        log = "x" if ax.get_xscale() == "log" else ""
    ends = limits[0] if from_ is None else from_, limits[1] if to is None else to
    if not np.isfinite(ends).all() or ("x" in log and min(ends) <= 0):
        raise RglmError("from_ and to must be finite, and above 0 on a logarithmic axis.")
    x = (np.geomspace if "x" in log else np.linspace)(*ends, n)
    if isinstance(expr, str):
        name = f"{expr}(x)" if expr.isidentifier() and expr != "x" else expr
        y = of_expression(name, {"x": x}).numbers()
    else:
        name = f"{own}(x)" if (own := getattr(expr, "__name__", "")).isidentifier() else "f(x)"
        y = as_numbers(expr(x.copy()), "The function's values").ravel()
    if len(y) != n:
        raise RglmError(f"curve() needs a value for each of the {n} values of x, and {name} gave {len(y)}.")
    if add:
        assert ax is not None
        return style.titled(draw_xy(ax, x, y, type, options), options)
    return style.titled(draw_xy(style.new_plot(ax, log), x, y, type, options), options, "x", name)

"""R's graphical parameters in matplotlib's terms, and the axes that a plot starts or adds to."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from rglm.base.vectors import as_series
from rglm.classical.grouping import levels_of
from rglm.plots import canvas
from rglm.plots.canvas import Axes
from rglm.rlang.coercion import from_column
from rglm.support.annotations import Within
from rglm.support.arguments import Positive
from rglm.support.arrays import Floats, Ints, shape_of
from rglm.support.conditions import RglmError

Type: TypeAlias = Literal["p", "l", "b", "o", "h", "s", "n"]
Log: TypeAlias = Literal["x", "y", "xy"] | Annotated[str, Within('""', lambda x: not x)]

_PALETTE = ("black", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")
_SHADES = {"1": 1, "2": 0.932, "3": 0.804, "4": 0.548}
_SYMBOLS = "so^+xDvs*DoXsos" + "so^Doo" + "osD^v"


class Titles(TypedDict, total=False):
    main: str | None
    xlab: str | None
    ylab: str | None
    xlim: tuple[float, float] | None
    ylim: tuple[float, float] | None
    ax: Any


class Pen(TypedDict, total=False):
    col: Any
    lty: int | str
    lwd: Positive


class Marks(Pen, total=False):
    pch: Any
    cex: Positive


class TitledPen(Titles, Pen, total=False):
    pass


class TitledMarks(Titles, Marks, total=False):
    pass


def colour(col: Any) -> Any:
    """One of R's colours: a name, or a number in its palette. A missing one draws nothing."""
    colors = canvas.matplotlib("colors")
    name = str(col).lower().replace(" ", "")
    if pd.isna(col) or name in ("0", "0.0", "transparent"):
        return 0.0, 0.0, 0.0, 0.0
    if re.fullmatch(r"[1-9]\d*(\.\d*)?", name):
        return colors.to_rgba(_PALETTE[(int(float(name)) - 1) % len(_PALETTE)])
    if grey := re.fullmatch(r"gr[ae]y(100|\d\d?)", name):
        return colors.to_rgba(str(int(grey[1]) / 100))
    if name[-1:] in _SHADES and name[:-1] in colors.CSS4_COLORS and name[:-1] != "black":
        shade = np.array(colors.to_rgb(name[:-1]))
        return colors.to_rgba(shade / shade.max() * _SHADES[name[-1]])
    if isinstance(col, str) and colors.is_color_like(known := col if colors.is_color_like(col) else name):
        return colors.to_rgba(known)
    raise RglmError(f'col must be a number from 0, or a colour such as "red" or "#0072B2", not {col!r}.')


def is_colour(text: str) -> bool:
    """matplotlib's single letters do not count: "m" and "y" are likelier to be data."""
    try:
        colour(text)
    except RglmError:
        return False
    return len(text) > 1 or text.isdigit()


def recycled(values: Any, count: int, argument: str) -> tuple[Ints, list[Any], list[str]]:
    """Each mark's place among the distinct values; those; and the levels, if a factor stood for 1, 2, ..."""
    vector = from_column(as_series(1 if values is None else values, argument))
    if not 0 < vector.size <= max(count, 1) and (isinstance(values, pd.Series) or not vector.size):
        raise RglmError(f"{argument} has {vector.size} values, but there are {count} to draw.")
    is_own = is_colour if argument == "col" else lambda text: len(text) == 1
    if vector.kind == "factor" or (
        vector.kind == "text" and vector.size == count > 1 and not all(map(is_own, vector.labels))
    ):
        codes, levels = levels_of(vector)
        return np.resize(codes, count), [*range(1, len(levels) + 1), None], levels
    codes, found = (vector.data, vector.labels) if vector.is_coded else pd.factorize(vector.data)
    return np.resize(codes, count), [*found, None], []


def colours(col: Any, count: int) -> Floats:
    codes, found, _ = recycled(col, count, "col")
    return np.array([colour(each) for each in found])[codes]


def symbol(pch: Any, col: Any, cex: float) -> dict[str, Any]:
    """The arguments of `Axes.scatter` for one of R's symbols: open up to 14 and from 21, else filled."""
    style = {"s": 26 * cex**2, "linewidths": 0.8, "color": col}
    if pch == ".":
        return style | {"marker": "s", "s": cex**2, "linewidths": 0}
    if isinstance(pch, str) and len(pch) == 1 and pch.strip():
        glyph = canvas.matplotlib("textpath").TextPath((0, 0), pch)
        middle = glyph.get_extents().get_points().mean(axis=0)
        centred = canvas.matplotlib("path").Path(glyph.vertices - middle, glyph.codes)
        return style | {"marker": centred, "linewidths": 0, "s": 60 * cex**2}
    if pch not in range(len(_SYMBOLS)):
        raise RglmError(f"pch must be a number from 0 to 25, or one character, not {pch!r}.")
    marker = _SYMBOLS[int(pch)]
    if marker in "+x" or 15 <= pch <= 20:
        return style | {"marker": marker, "s": style["s"] * (0.45 if pch == 20 else 1)}
    return style | {"marker": marker, "color": None, "facecolors": "none", "edgecolors": col}


def pen(options: Pen) -> dict[str, Any]:
    """The arguments of a matplotlib line. As in R, it takes the first of several colours."""
    col = options.get("col", 1)
    return {
        "color": tuple(colours(col, max(math.prod(shape_of(col, "col")), 1))[0]),
        "linestyle": canvas.line_type(options.get("lty", 1)),
        "linewidth": 1.1 * options.get("lwd", 1),
    }


def new_plot(ax: Axes | None, log: str = "") -> Axes:
    """The axes of a new plot. `log` names those that are logarithmic."""
    ax = canvas.axes_for(ax)
    for name in log:
        ax.set(**{f"{name}scale": "log"})
        axis = ax.xaxis if name == "x" else ax.yaxis
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(canvas.matplotlib("ticker").LogFormatter(minor_thresholds=(2, 0.5)))
    return ax


def old_plot(ax: Axes | None, what: str) -> Axes:
    """The axes to add to. As in R, what is added leaves their ranges alone."""
    ax = canvas.axes_to_add_to(ax, what)
    if np.isfinite(ax.dataLim.get_points()).all():
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    return ax


def titled(ax: Axes, options: Titles, xlab: str = "", ylab: str = "", main: str = "") -> Axes:
    """The plot's own titles, then the caller's."""
    canvas.label(ax, main or None, xlab or None, ylab or None)
    given: Callable[[str], Any] = options.get
    canvas.label(ax, given("main"), given("xlab"), given("ylab"), given("xlim"), given("ylim"))
    return ax


def refuse(given: dict[str, Any], picture: str) -> None:
    if names := [name for name, value in given.items() if value is not None]:
        raise RglmError(f"{names[0]}= has no meaning for {picture}. Leave it out.")

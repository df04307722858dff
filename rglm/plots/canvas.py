"""What all plots share: their axes, colours and text. matplotlib is imported on first use."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rglm.support.arguments import import_extra, match_arg
from rglm.support.conditions import RglmError

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure as Figure
else:
    Axes = Figure = Any  # for annotations, which must not import matplotlib

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines and markers differ as well.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#666666")
BLUE, VERMILION = COLOURS[:2]
GREY = "#808080"
DASHES: tuple[Any, ...] = (
    "-",
    "--",
    "-.",
    ":",
    (0, (7, 2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (1, 3)),
    (0, (9, 4)),
)
_LINE_TYPES = {
    "solid": "-",
    "dashed": "--",
    "dotted": ":",
    "dotdash": "-.",
    "longdash": (0, (7, 2)),
    "twodash": (0, (2, 2, 6, 2)),
}
MARKERS = "os^DvPX"
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1, "zorder": 1}


def matplotlib(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "plot")


def new_figure(width: float, height: float) -> Figure:
    figure: Figure = matplotlib("pyplot").figure(figsize=(width, height), layout="constrained")
    return figure


def _one_axes(ax: Any) -> Axes:
    if not isinstance(ax, matplotlib("axes").Axes):
        raise RglmError(f"ax must be one matplotlib Axes, as from plt.subplots(), not a {type(ax).__name__}.")
    return cast("Axes", ax)


def axes_for(ax: Any, width: float = 6.4, height: float = 4.4) -> Axes:
    """The caller's axes, or those of a new figure of this size in inches. `lines` and its like add there."""
    if ax is None:
        return new_figure(width, height).add_subplot()
    axes = _one_axes(ax)
    if axes.figure.canvas.manager is not None:
        matplotlib("pyplot").sca(axes)
    return axes


def axes_to_add_to(ax: Any, what: str) -> Axes:
    """The caller's axes, or those of the latest plot."""
    if ax is None and not matplotlib("pyplot").get_fignums():
        raise RglmError(f"{what} needs a plot to add to. In a notebook, draw both in one cell, or give ax=.")
    return _one_axes(matplotlib("pyplot").gca() if ax is None else ax)


def line_type(lty: Any) -> Any:
    """R's `lty`, a number or a name, as a matplotlib line style. 0 draws no line."""
    if isinstance(lty, str):
        name = match_arg(lty, [*_LINE_TYPES, "-", "--", ":", "-.", "dashdot"], "lty")
        return _LINE_TYPES.get(name, name)
    return [*_LINE_TYPES.values()][(int(lty) - 1) % len(_LINE_TYPES)] if lty else "none"


def panels_for(ax: Any, count: int, way_out: str = "") -> list[Axes]:
    """The caller's axes, or those of a new figure with this many panels."""
    if ax is not None:
        given = [axes_for(each) for each in np.array(ax, dtype=object).ravel()]
        if len(given) != count:
            raise RglmError(f"These panels need {count} axes, but ax has {len(given)}.{way_out}")
        return given
    if count == 1:
        return [axes_for(None)]
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = shown_once(new_figure(4.2 * columns, 3.4 * rows))
    return [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def whole(panels: list[Axes]) -> Axes | Figure:
    """What a plot returns: the axes of one panel, the figure of several."""
    return panels[0] if len(panels) == 1 else cast("Figure", panels[0].figure)


def share_y_scale(panels: list[Axes]) -> None:
    """For panels that are read against each other."""
    ends = [end for panel in panels for end in panel.get_ylim()]
    for panel in panels:
        panel.set_ylim(min(ends), max(ends))


def shown_once(figure: Figure) -> Figure:
    """A notebook shows a figure that a cell returns, and then every figure that is still open."""
    if "inline" in matplotlib("pyplot").get_backend():
        vars(figure)["_ipython_display_"] = partial(_show_and_close, figure)
    return figure


def _show_and_close(figure: Figure) -> None:
    del vars(figure)["_ipython_display_"]
    import_module("IPython.display").display(figure)
    matplotlib("pyplot").close(figure)


def plain(text: object, width: int = 60, lines: int = 2) -> str:
    """A user's text as matplotlib must be given it to show just that, wrapped, and cut if it is too long."""
    words = str(text).strip()
    wrapped, room = textwrap.wrap(words, width), width * lines
    # The middle goes: the names of a factor's columns differ at the end.
    while len(wrapped) > lines:
        room -= 2
        wrapped = textwrap.wrap(f"{words[: room // 2]}…{words[-room // 2 :]}", width)
    # Dollars start mathematics, and a legend leaves out a label that starts with an underscore.
    return "\u200b" * words.startswith("_") + "\n".join(wrapped).replace("$", r"\$")


def name_axes(ax: Axes, x: object, y: object) -> None:
    ax.set_xlabel(plain(x))
    ax.set_ylabel(plain(y, 42))


def label(
    ax: Axes,
    main: str | None,
    xlab: str | None,
    ylab: str | None,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
) -> None:
    """R's arguments for titles and ranges. None leaves one as it is."""
    texts = {"title": main and plain(main), "xlabel": xlab and plain(xlab), "ylabel": ylab and plain(ylab)}
    ax.set(**{name: it for name, it in (texts | {"xlim": xlim, "ylim": ylim}).items() if it is not None})


def legend(ax: Axes, *keys_and_names: Any, title: str | None = None, **place: Any) -> None:
    ax.legend(*keys_and_names, title=title and plain(title, 24), fontsize="small", **place)


def small_print(notes: Iterable[str]) -> str:
    """A table's notes as one text for its plot, where what is NA is a gap."""
    return " ".join(filter(None, notes)).replace("NA: not", "Gaps: not")


def caption(ax: Axes, text: str) -> None:
    """Small print under the x axis, which leaves the title to the caller."""
    ax.annotate(
        plain(text, 78, 6),
        (0.5, 0),
        (0, -5),
        xycoords=ax.xaxis.label,
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize="small",
        annotation_clip=False,
        gid="caption",
    )


def name_categories(ax: Axes, names: list[str], room: int = 54, first: int = 0) -> None:
    """Ticks from `first` on the x axis, slanted if they would not fit side by side in `room` characters."""
    step = -(-len(names) // 25)
    shown, places = names[::step], range(first, first + len(names), step)
    width = room // len(shown)
    if width >= min(max(map(len, shown)), 12):
        ax.set_xticks(places, [plain(name, max(width, 1), 4) for name in shown])
    else:
        labels = [plain(name, 22, 1) for name in shown]
        ax.set_xticks(places, labels, rotation=40, ha="right", rotation_mode="anchor")


def ratio_ticks(ax: Axes, left: float, right: float) -> None:
    """Ticks for a logarithmic x axis whose ends have these logs."""
    ticker, decades = matplotlib("ticker"), (right - left) / np.log(10)
    if decades < 0.8:
        locator = ticker.MaxNLocator(7, steps=[1, 2, 5, 10])
    else:
        locator = ticker.LogLocator(subs=(1, 2, 5) if decades < 2.6 else (1,), numticks=7)
    ax.xaxis.set(major_locator=locator, major_formatter="{x:.10g}" if decades < 0.8 else "{x:g}")
    ax.xaxis.set_minor_locator(ticker.NullLocator())


def percent(level: float) -> str:
    return f"{100 * level:g}%"

"""Drawing fitted means with their limits, and rows of data: along a number, or level by level."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rglm.plots import canvas
from rglm.plots.canvas import BLUE, COLOURS, DASHES, GUIDE, MARKERS, Axes, plain
from rglm.plots.marks import draw_points
from rglm.rlang.vector import SECONDS_A_DAY, Vector
from rglm.support.arrays import Floats

_MOST_COLOURED_ROWS = 3000
_PALE = "#A0A0A0"
_NO_ROWS = np.zeros(0)
_RUG_HEIGHT = 0.035


class Group(NamedTuple):
    """One curve, and the rows that belong to it. `colour` and `shape` count among the plot's styles."""

    label: str | None
    colour: int
    shape: int
    mean: Floats
    lower: Floats
    upper: Floats
    x: Floats = _NO_ROWS
    y: Floats = _NO_ROWS
    weights: Floats = _NO_ROWS

    def style(self) -> dict[str, Any]:
        label = None if self.label is None else plain(self.label or " ", 24)
        return {"color": COLOURS[self.colour], "label": label, "gid": "mean"}


def _within_view(ax: Axes, groups: list[Group], is_chance: bool) -> list[Group]:
    """Call this once the means and rows are drawn. A limit that dwarfs them runs off the plot."""
    if is_chance:
        return groups
    bottom, top = ax.get_ylim()
    reach = 3 * max(top - bottom, min(abs(bottom), abs(top)))
    limits = np.concatenate([limit for group in groups for limit in (group.lower, group.upper)])
    if ((limits < bottom - reach) | (limits > top + reach)).any():
        shown = np.append(limits[(bottom - reach <= limits) & (limits <= top + reach)], [bottom, top])
        ax.set_ylim(shown.min(), shown.max())
    ends = bottom - 2 * reach, top + 2 * reach
    return [group._replace(lower=group.lower.clip(*ends), upper=group.upper.clip(*ends)) for group in groups]


def x_unit(ax: Axes) -> float:
    """R's units in one of the x axis. `draw_curves` has matplotlib's days where R counts seconds."""
    return SECONDS_A_DAY if ax.xaxis.get_gid() == "timestamp" else 1


def draw_curves(
    ax: Axes, grid: Vector, groups: list[Group], is_chance: bool, rugs: tuple[float, float] | None = None
) -> None:
    """With `rugs`, the rows are events and others, and are marked just above and below that range."""
    dates, is_time = canvas.matplotlib("dates"), grid.kind != "numeric"
    origin = dates.date2num(np.datetime64(0, "s")) if is_time else 0
    ax.xaxis.set_gid(grid.kind)
    unit = x_unit(ax)
    x, clouds = origin + grid.data / unit, []
    for group in groups:
        ax.plot(x, group.mean, linewidth=2, zorder=3, linestyle=DASHES[group.shape], **group.style())
        inside = (grid.data[0] <= group.x) & (group.x <= grid.data[-1])
        clouds.append(group._replace(x=origin + group.x[inside] / unit, y=group.y[inside]))
    if any(len(group.x) for group in groups):
        _draw_rows(ax, clouds, rugs)
    for group in _within_view(ax, groups, is_chance):
        band: dict[str, Any] = {"alpha": 0.2, "linewidth": 0, "zorder": 2, "gid": "limits"}
        ax.fill_between(x, group.lower, group.upper, color=COLOURS[group.colour], **band)
    if is_time:
        locator = dates.AutoDateLocator(grid.zone, minticks=3, maxticks=8)
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, grid.zone))


def _draw_rows(ax: Axes, groups: list[Group], rugs: tuple[float, float] | None) -> None:
    total = sum(len(group.x) for group in groups)
    if rugs is not None:
        low, high = rugs
        for number, group in enumerate(groups, 1):
            gap = _RUG_HEIGHT * (high - low) * number
            heights = np.where(group.y, high + gap, low - gap)
            draw_points(ax, group.x, heights, COLOURS[group.colour], "|", total)
        ticks = canvas.matplotlib("ticker").MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
        ax.set_yticks([tick for tick in ticks if low - 1e-9 * high <= tick <= high * (1 + 1e-9)])
    elif total > _MOST_COLOURED_ROWS:
        # The last group would hide the others, and each would hide its own curve.
        draw_points(ax, np.concatenate([g.x for g in groups]), np.concatenate([g.y for g in groups]), _PALE)
    else:
        for group in groups:
            draw_points(ax, group.x, group.y, COLOURS[group.colour], MARKERS[group.shape], total)


def draw_levels(
    ax: Axes, names: list[str], groups: list[Group], is_chance: bool, as_shares: bool = False, room: int = 54
) -> None:
    """With `as_shares`, the rows are events and others, and are drawn as each level's proportion."""
    width, total = 0.7 / len(groups), sum(len(group.x) for group in groups)
    size = 8 if len(names) * len(groups) <= 24 else 5
    shifts, places = width * (np.arange(len(groups)) - (len(groups) - 1) / 2), np.arange(len(names))
    for group, shift in zip(groups, shifts, strict=True):
        colour, marker = COLOURS[group.colour], MARKERS[group.shape]
        style: dict[str, Any] = {"marker": marker, "linestyle": "", "zorder": 4}
        ax.plot(places + shift, group.mean, markersize=size, mec="white", **style, **group.style())
        if total and as_shares:
            shares = _shares(group, len(names))
            ax.plot(places + shift - width / 5, shares, color=colour, mfc="none", gid="observed", **style)
        elif total:
            # The rows stand beside the interval, spread evenly by the golden ratio.
            jitter = np.arange(len(group.x)) * 0.6180339887 % 1
            draw_points(ax, group.x + shift - width * (0.12 + 0.25 * jitter), group.y, colour, marker, total)
    for group, shift in zip(_within_view(ax, groups, is_chance), shifts, strict=True):
        colour = COLOURS[group.colour]
        ax.vlines(places + shift, group.lower, group.upper, color=colour, linewidth=2, zorder=3, gid="limits")
    ax.set_xlim(-0.6, len(names) - 0.4)
    canvas.name_categories(ax, names, room)


def _shares(group: Group, size: int) -> Floats:
    known = ~np.isnan(group.x)
    places, weights = group.x[known].astype(int), group.weights[known]
    with np.errstate(all="ignore"):
        return np.bincount(places, weights * group.y[known], size) / np.bincount(places, weights, size)


def draw_intervals(ax: Axes, labels: list[str], band: Floats, null: float | None, is_log: bool) -> None:
    """Estimates one under another, with a line at `null`. `band` has them and their limits as its rows."""
    places, estimates, limits = np.arange(len(labels)), band[0], band[1:]
    is_open = np.isinf(limits) | (is_log & (limits == 0))
    ax.hlines(places, *np.where(is_open, estimates, limits), color=BLUE, linewidth=2, gid="limits")
    # An interval that has no end is an arrow to that edge of the axes.
    arrow = {"arrowstyle": "->", "color": BLUE, "linewidth": 2, "shrinkA": 0}
    for edge, at in np.argwhere(is_open & np.isfinite(estimates)):
        ax.annotate(
            "", (edge, at), (estimates[at], at), ax.get_yaxis_transform(), "data", arrow, gid="arrows"
        )
    ax.plot(estimates, places, "o", color=BLUE, markersize=8, mec="white", gid="estimates")
    if null is not None:
        ax.axvline(null, **GUIDE)
    if is_log:
        ax.set_xscale("log")
        canvas.ratio_ticks(ax, *np.log(ax.get_xlim()))
    ax.set_yticks(places, labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def add_legend(ax: Axes, title: str, groups: list[Group], is_beside: bool) -> None:
    """matplotlib's own search for a place is slow when there are many points, and blind to bands."""
    style: dict[str, Any] = {"loc": "best", "framealpha": 0.9}
    offsets = [np.asarray(each.get_offsets()) for each in ax.collections]
    if is_beside:
        style = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    elif sum(map(len, offsets)) >= 3000:
        rises = sum(group.mean[-1] - group.mean[0] for group in groups) > 0
        is_rug = any(len(np.unique(each[:, 1])) == 2 for each in offsets)
        style["loc"] = f"{'center' if is_rug else 'upper'} {'left' if rises else 'right'}"
    canvas.legend(ax, title=title, **style)

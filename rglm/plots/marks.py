"""Points and curves of any number of rows. Only what would be hidden under another mark is left out."""

from __future__ import annotations

from typing import Any

import numpy as np

from rglm.plots.canvas import BLUE, Axes, matplotlib
from rglm.support.arrays import Floats, Ints

MOST_MARKS = 20_000
_POINT_CELLS = 200
_CURVE_CELLS = 2000


def cells_of(values: Floats, count: int) -> Ints:
    """In which of `count` equal parts of their range finite values lie."""
    low = values.min()
    return np.asarray((values - low) / ((values.max() - low) or 1) * (count - 0.001), dtype=np.intp)


def _one_to_a_cell(x: Floats, y: Floats, columns: int) -> tuple[Ints, Floats]:
    """A point from each cell of a fine grid, and the outermost ones; and how crowded their cells are."""
    cells = cells_of(x, columns) * _POINT_CELLS + cells_of(y, _POINT_CELLS)
    counts = np.bincount(cells)
    chosen = np.zeros(len(counts), np.intp)
    chosen[cells] = np.arange(len(cells))
    kept = np.union1d(chosen[counts > 0], [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    kept = kept[np.argsort(counts[cells[kept]], kind="stable")]
    return kept, np.log(counts[cells[kept]]) / np.log(max(counts.max(), 2))


def visible(x: Floats, y: Floats) -> Ints:
    """Which finite points to draw, in their order: all, or of very many, one from each cell of a grid."""
    return np.arange(len(x)) if len(x) <= MOST_MARKS else np.sort(_one_to_a_cell(x, y, _POINT_CELLS)[0])


def draw_points(
    ax: Axes, x: Floats, y: Floats, colour: str = BLUE, marker: str = "o", total: int = 0
) -> None:
    """A scatter plot of some of the `total` rows on the axes. With many, crowded places are darker."""
    total = max(total, len(x))
    if not (is_finite := np.isfinite(x) & np.isfinite(y)).all():
        x, y = x[is_finite], y[is_finite]
    size = 22 if total <= 200 else 8
    style: dict[str, Any] = {"marker": marker, "s": size, "linewidths": 0, "gid": "rows"}
    if marker == "|":
        style |= {"s": 36, "linewidths": 1.8 if total <= 200 else 0.9}
    if total <= MOST_MARKS or not len(x):
        ax.scatter(x, y, color=colour, alpha=0.7 if total <= 200 else 0.4, **style)
        return
    kept, crowding = _one_to_a_cell(x, y, _CURVE_CELLS if marker == "|" else _POINT_CELLS)
    shades = 1 - np.outer(0.45 + 0.55 * crowding, 1 - np.array(matplotlib("colors").to_rgb(colour)))
    ax.scatter(x[kept], y[kept], c=shades, rasterized=True, **style)


def corners(x: Floats, y: Floats) -> Ints:
    """The points that a line needs: where it enters and leaves each cell of a fine grid, and its extremes."""
    is_finite = np.isfinite(x) & np.isfinite(y)
    if is_finite.sum() <= MOST_MARKS:
        return np.arange(len(x))
    rows = np.flatnonzero(is_finite)
    x, y = x[rows], y[rows]
    cells = np.full(len(is_finite), -1)
    cells[rows] = cells_of(x, _CURVE_CELLS) * _CURVE_CELLS + cells_of(y, _CURVE_CELLS)
    kept = np.diff(cells, prepend=-2).astype(bool) | np.diff(cells, append=-2).astype(bool)
    kept[rows[[x.argmin(), x.argmax(), y.argmin(), y.argmax()]]] = True
    return np.flatnonzero(kept)


def draw_stems(ax: Axes, x: Floats, y: Floats) -> None:
    """A line up to each value; with many rows, to the highest of those that share a place."""
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if len(x) > MOST_MARKS:
        cells = cells_of(x, _CURVE_CELLS)
        highest = np.zeros(_CURVE_CELLS)
        np.maximum.at(highest, cells, y)
        tallest = np.flatnonzero(y == highest[cells])
        kept = tallest[np.unique(cells[tallest], return_index=True)[1]]
        x, y = x[kept], y[kept]
    ax.vlines(x, 0, y, color=BLUE, linewidth=1.2 if len(x) <= 200 else 0.6, gid="rows")


def label_points(ax: Axes, x: Floats, y: Floats, labels: list[str]) -> None:
    """Text beside points, towards the middle of the plot, moved down where it would cover another of them."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    across, up = (x - left) / (right - left), (y - bottom) / (top - bottom)
    # Sizes in points. The layout is not final yet, so they are estimates.
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    taken: list[tuple[float, float, float]] = []
    for at in np.argsort(-up, kind="stable"):
        side = -1 if across[at] > 0.5 else 1
        start, end = sorted(across[at] * width + np.array([-3, 5 + 5 * len(labels[at])]) * side)
        level = own_level = up[at] * height
        points = [(a - 2, a + 2, u) for a, u in np.delete([across * width, up * height], at, axis=1).T]
        for other_start, other_end, other_level in sorted(taken + points, key=lambda box: -box[2]):
            if start < other_end and other_start < end and abs(level - other_level) < 9.9:
                level = other_level - 10
        taken.append((start, end, level))
        is_moved = level != own_level
        ax.annotate(
            labels[at],
            (x[at], y[at]),
            ((12 if is_moved else 5) * side, level - own_level),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=8,
            arrowprops={"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "relpos": (side < 0, 0.5)}
            if is_moved
            else None,
            in_layout=False,
            gid="label",
        )

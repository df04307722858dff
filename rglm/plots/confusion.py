"""A confusion matrix as a table of shaded cells."""

from __future__ import annotations

import numpy as np

from rglm.classify.confusion import ConfusionMatrix
from rglm.plots import canvas
from rglm.plots.canvas import Axes, plain
from rglm.plots.generic import draw

_MOST_WITH_FIGURES = 12


@draw.register(ConfusionMatrix)
def plot_confusion(result: ConfusionMatrix, *, ax: Axes | None = None) -> Axes:
    """Cells are shaded by their share of the true class, so a rare class shows as well as a common one."""
    table = result.table
    counts, names = table.to_numpy(dtype=float), [str(name) for name in table.index]
    totals, size = counts.sum(axis=0), len(names)
    shares = counts / np.where(totals > 0, totals, 1)
    side = min(3 + 0.5 * size, 8)
    ax = canvas.axes_for(ax, side + 1.2 + min(max(map(len, names)), 20) / 15, side + 0.3)
    image = ax.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100, interpolation="nearest", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Share of the true class (%)")
    if size <= _MOST_WITH_FIGURES:
        font = "medium" if size <= 5 else "x-small"
        for (row, column), count in np.ndenumerate(counts):
            share = shares[row, column]
            text = f"{count:,.0f}" if count.is_integer() or count >= 1000 else f"{count:.4g}"
            text += f"\n{share:.1%}" * bool(count)
            ink = "white" if share > 0.6 else "black"
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=font)
    canvas.name_categories(ax, names, room=int(10 * side) - 10)
    step = -(-size // 25)
    ax.set_yticks(range(0, size, step), [plain(name, 20, 2 if size <= 12 else 1) for name in names[::step]])
    canvas.name_axes(ax, table.columns.name or "Reference", table.index.name or "Prediction")
    ax.set_title(f"Accuracy {result.overall['Accuracy']:.1%}")
    ax.grid(False)
    return ax

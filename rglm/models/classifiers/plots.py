"""The plot of a linear discriminant analysis."""

from __future__ import annotations

from itertools import cycle
from typing import Any

import numpy as np

from rglm.models.classifiers.lda import LDA
from rglm.plots import canvas
from rglm.plots.canvas import Axes
from rglm.plots.generic import draw
from rglm.support.conditions import RglmError

_MOST_CLASSES = 21


@draw.register(LDA)
def _discriminants(x: LDA, *, ax: Any = None) -> Axes:
    """Each class's histogram along the one discriminant, or the rows on the first two."""
    if len(x.lev) > _MOST_CLASSES:
        raise RglmError(f"{len(x.lev)} classes are too many to tell apart: a plot shows {_MOST_CLASSES}.")
    found, axes = x.predict().x, canvas.axes_for(ax)
    assert found is not None
    # With na.exclude, the rows that were left out come back as missing.
    scores = found.dropna().to_numpy()
    codes = x._classes.codes(np.asarray(x.observations.series(lambda block: block.outcome.y, pad=False)))
    edges = np.histogram_bin_edges(scores[:, 0], "sturges")
    for code, (level, colour, marker, dash) in enumerate(
        zip(x.lev, cycle(canvas.COLOURS), cycle(canvas.MARKERS[:6]), cycle(canvas.DASHES))
    ):
        own, label = scores[codes == code], canvas.plain(level, 22, 1)
        if scores.shape[1] == 1:
            heights = np.histogram(own[:, 0], edges, density=True)[0]
            axes.stairs(heights, edges, color=colour, linestyle=dash, linewidth=1.5, label=label)
        else:
            axes.plot(own[:, 0], own[:, 1], marker, color=colour, markersize=4, alpha=0.7, label=label)
    canvas.name_axes(axes, "LD1", "Density" if scores.shape[1] == 1 else "LD2")
    axes.legend()
    return axes

"""Reading the numbers back from a plot. The plots name their marks with matplotlib's `gid`."""

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import rglm


def blank():
    return Figure().add_subplot()


def panels(fit, **options):
    return rglm.plot(fit, range(1, 7), ax=Figure().subplots(2, 3), **options).axes


def marks(ax, gid):
    return [child for child in ax.get_children() if child.get_gid() == gid]


def xy(ax, gid, number=0):
    """Points as rows of x and y; for strokes, the two ends of each; for a band, its outline."""
    mark = marks(ax, gid)[number]
    if isinstance(mark, Line2D):
        return mark.get_xydata()
    if isinstance(mark, LineCollection):
        return np.array(mark.get_segments())
    return (
        np.asarray(mark.get_offsets()) if isinstance(mark, PathCollection) else mark.get_paths()[0].vertices
    )


def band(ax, number=0):
    """The lower and the upper edge."""
    x, y = xy(ax, "limits", number).T
    return np.array([(y[x == place].min(), y[x == place].max()) for place in np.unique(x)]).T


def labelled(ax):
    return {label.get_text(): label.xy for label in marks(ax, "label")}


def caption(ax):
    return " ".join(marks(ax, "caption")[0].get_text().split())


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]

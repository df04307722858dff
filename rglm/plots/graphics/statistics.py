"""The numbers behind histograms, box plots and conditional densities, by R's rules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rglm.base.quantiles import five_numbers
from rglm.base.round_values import round_step
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

Breaks: TypeAlias = Literal["Sturges", "Scott", "FD", "sturges", "scott", "fd"] | float | Sequence[float]
MOST_BINS = 10_000


class Histogram(NamedTuple):
    """What `hist(x, plot=False)` returns."""

    breaks: Floats
    counts: Ints
    density: Floats
    mids: Floats


class BoxStatistics(NamedTuple):
    """What `boxplot(x, plot=False)` returns. A column of `stats` is a box, from whisker to whisker."""

    stats: Floats
    n: Ints
    out: Floats
    group: Ints
    names: list[str]


def _spread(x: Floats) -> tuple[float, float]:
    """The standard deviation and the interquartile range."""
    return float(x.std(ddof=1)) if len(x) > 1 else 0, float(np.ptp(np.quantile(x, [0.25, 0.75])))


def _bin_count(x: Floats, rule: str) -> float:
    if rule == "sturges":
        return math.ceil(math.log2(len(x)) + 1)
    if not np.ptp(x):  # its standard deviation may be a rounding error above zero
        return 1
    deviation, quartiles = _spread(x)
    width = 3.5 * deviation if rule == "scott" else 2 * quartiles
    # Where most values are tied, Freedman and Diaconis' rule looks ever further into the tails.
    for tail in 0.5 ** np.arange(3, 10):
        width = width or float(np.ptp(np.quantile(x, [tail, 1 - tail])) / (1 - 2 * tail))
    width = width or 3.5 * deviation
    return math.ceil(np.ptp(x) / width * len(x) ** (1 / 3)) if width else 1


def _round_breaks(low: float, high: float, count: int) -> Floats:
    size = max(abs(low), abs(high))
    if high - low <= size * count * 1e-15:
        # A constant gets one bin, whose width follows from its size.
        unit = round_step(0.75 * (9 + size / 10 if size > 10 else size or 1))
    else:
        unit = round_step((high - low) / count)
    first, last = math.floor(low / unit + 1e-10), math.ceil(high / unit - 1e-10)
    if first == last:
        first, last = (first - 1, last) if first >= 0 else (first, last + 1)
    return np.asarray(unit * np.arange(first, last + 1))


def bins_of(x: Floats, breaks: Breaks, right: bool = True) -> tuple[Floats, Ints]:
    """The breaks, and the bin of each finite value. One within rounding error of a break lies on it."""
    wanted = np.unique(_bin_count(x, breaks.lower()) if isinstance(breaks, str) else breaks).astype(float)
    if len(wanted) > 1 and np.isfinite(wanted).all():
        edges = wanted
    elif len(wanted) == 1 and 1 <= wanted[0] <= MOST_BINS:
        edges = _round_breaks(x.min(), x.max(), int(wanted[0]))
    else:
        raise RglmError(f"breaks must give 1 to {MOST_BINS:,} bins, or be finite break points.")
    widths = np.diff(edges)
    scale = np.median(widths) if len(edges) > 5 else np.ptp(x) if len(edges) <= 3 else widths.min()
    shifts = np.full(len(edges), 1e-7 * scale * (1 if right else -1))
    shifts[0 if right else -1] *= -1
    moved = edges + shifts
    if len(wanted) > 1 and (x.min() < moved[0] or x.max() > moved[-1]):
        raise RglmError(f"breaks must span the values, which run from {x.min():g} to {x.max():g}.")
    return edges, np.searchsorted(moved[1:-1], x, "left" if right else "right")


def histogram(x: Floats, breaks: Breaks, right: bool) -> Histogram:
    edges, bins = bins_of(x, breaks, right)
    counts = np.bincount(bins, minlength=len(edges) - 1)
    return Histogram(edges, counts, counts / len(x) / np.diff(edges), (edges[1:] + edges[:-1]) / 2)


def box_statistics(samples: list[Floats], names: list[str], reach: float) -> BoxStatistics:
    """Tukey's hinges, and whiskers to the last values within `reach` boxes."""
    stats, sizes, outliers = np.full((5, len(samples)), np.nan), [], []
    for box, sample in zip(stats.T, samples, strict=True):
        x = sample[~np.isnan(sample)]
        is_out = np.zeros(n := len(x), dtype=bool)
        if n:
            with np.errstate(invalid="ignore"):
                box[:] = five_numbers(x)
                if reach:
                    step = reach * (box[3] - box[1])
                    is_out = (x < box[1] - step) | (x > box[3] + step)
            box[[0, 4]] = x[~is_out].min(), x[~is_out].max()
        sizes.append(n)
        outliers.append(x[is_out])
    group = np.repeat(np.arange(len(samples)) + 1, [len(each) for each in outliers])
    return BoxStatistics(stats, np.array(sizes), np.concatenate(outliers), group, names)


def bandwidth(x: Floats) -> float:
    """Silverman's rule of thumb, R's `bw.nrd0`, for values that vary."""
    deviation, quartiles = _spread(x)
    return float(0.9 * (min(deviation, quartiles / 1.34) or deviation) * len(x) ** -0.2)


def conditional_shares(x: Floats, codes: Ints, count: int, grid: Floats, width: float) -> Floats:
    """Each level's share of a Gaussian kernel density, in a row for each point of the grid."""
    # Values within a 200th of the bandwidth are pooled, so that many rows cost no more than a few.
    cells, cell = np.unique(np.round((x - grid[0]) / width * 200), return_inverse=True)
    counts = np.bincount(cell * count + codes, minlength=len(cells) * count).reshape(-1, count).astype(float)
    places = np.bincount(cell, x - grid[0]) / counts.sum(axis=1)
    shares = np.empty((len(grid), count))
    for row, point in zip(shares, grid - grid[0], strict=True):
        squares = ((places - point) / width) ** 2
        # Measured from the nearest value, the weights do not all vanish in a gap.
        row[:] = np.exp((squares.min() - squares) / 2) @ counts
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))

"""Order statistics: R's default quantiles (type 7), Tukey's five numbers, and the places in a Q-Q plot."""

import numpy as np

from rglm.support.arrays import Floats


def quantiles(values: Floats, shares: Floats) -> Floats:
    """Of values that are not missing. They round as R's do, which decides the bin of a value at a break."""
    if not len(values):
        return np.full(len(shares), np.nan)
    part, rank = np.modf(1 + (len(values) - 1) * shares)
    ranked, below = np.sort(values), rank.astype(int) - 1
    low, high = ranked[below], ranked[below + (part > 0)]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(low == high, low, (1 - part) * low + part * high))


def five_numbers(values: Floats) -> Floats:
    """The extremes, the median and the hinges, which are not the quartiles; R's `fivenum`."""
    ranked, count = np.sort(values), len(values)
    hinge = (count + 3) // 2 / 2
    depths = np.array([1, hinge, (count + 1) / 2, count + 1 - hinge, count]) - 1
    return np.asarray((ranked[np.floor(depths).astype(int)] + ranked[np.ceil(depths).astype(int)]) / 2)


def plotting_positions(values: Floats) -> Floats:
    """R's `ppoints` at each value's rank, and NaN for a missing value."""
    count = np.count_nonzero(~np.isnan(values))
    shift, shares = 3 / 8 if count <= 10 else 1 / 2, np.full(len(values), np.nan)
    ranks = np.arange(1, count + 1)
    shares[np.argsort(values, kind="stable")[:count]] = (ranks - shift) / (count + 1 - 2 * shift)
    return shares

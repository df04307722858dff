"""Order statistics: R's quantiles, Tukey's five numbers, and the places in a Q-Q plot."""

import numpy as np

from rglm.support.arrays import Floats

# Hyndman and Fan's (1996) alpha and beta, for the types that interpolate.
_OFFSETS = {4: (0, 1), 5: (1 / 2, 1 / 2), 6: (0, 0), 7: (1, 1), 8: (1 / 3, 1 / 3), 9: (3 / 8, 3 / 8)}
_FUZZ = 4 * np.finfo(float).eps


def _ranks(count: int, shares: Floats, type: int) -> Floats:
    """Where each quantile lies among the sorted values, from 1."""
    alpha, beta = _OFFSETS.get(type, (0, 1))
    ranks = alpha + shares * (count + 1 - alpha - beta) - (type == 3) / 2
    if type != 7:  # rounding must not carry a whole rank over to its neighbour, which may be infinite
        ranks = np.where(abs(ranks - ranks.round()) < _FUZZ * ranks, ranks.round(), ranks)
    if type <= 3:
        step = ranks % 2 if type == 3 else (type - 1) / 2  # at a whole rank: the even one, itself, or halfway
        ranks = np.ceil(ranks) + np.where(ranks % 1 == 0, step, 0)
    return ranks.clip(1, count)


def quantiles(values: Floats, shares: Floats, type: int = 7) -> Floats:
    """Of values that are not missing. They round as R's do, which decides the bin of a value at a break."""
    if not len(values):
        return np.full(len(shares), np.nan)
    part, rank = np.modf(_ranks(len(values), shares, type))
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

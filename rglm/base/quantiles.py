"""R's default quantiles (type 7)."""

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

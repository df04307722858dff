"""P-values adjusted for multiple comparisons."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.vectors import as_numbers
from rglm.printing.labelled import NamedVector
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

AdjustMethod: TypeAlias = Literal["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"]


def _hommel(ascending: Floats) -> Floats:
    """Closed testing by Simes' test. Of each size, the hardest set to reject has the largest p-values."""
    adjusted = ascending.copy()
    for size in range(2, len(ascending) + 1):
        simes = size * (ascending[1 - size :] / np.arange(2, size + 1)).min()
        np.maximum(adjusted, np.minimum(size * np.minimum(ascending, ascending[-size]), simes), out=adjusted)
    return adjusted


def adjusted_p(p: Floats, method: str, n: int | None = None) -> Floats:
    """Missing values stay missing. `n` is by default the count of the others."""
    result = np.array(p, dtype=float)
    known = np.flatnonzero(~np.isnan(result))
    order, n = known[np.argsort(result[known])], len(known) if n is None else n
    ascending, ranks = result[order], np.arange(1, len(known) + 1)
    if method == "none" or n <= 1:
        return result
    if method == "bonferroni":
        found = n * ascending
    elif method == "holm":
        found = np.maximum.accumulate((n + 1 - ranks) * ascending)
    elif method == "hommel":
        found = _hommel(np.append(ascending, np.ones(n - len(known))))[: len(known)]
    else:
        factors = n + 1 - ranks if method == "hochberg" else n / ranks
        dependence = (1 / np.arange(1, n + 1)).sum() if method == "BY" else 1
        found = np.minimum.accumulate((dependence * factors * ascending)[::-1])[::-1]
    result[order] = np.minimum(found, 1)
    return result


def p_adjust(p: Any, method: AdjustMethod = "holm", n: int | None = None) -> NamedVector:
    """Adjust p-values for multiple comparisons, as R's `p.adjust`.

    `n` is the number of comparisons, if more were made than `p` holds. Missing values do not count.

    >>> from rglm import *
    >>> p_adjust([0.01, 0.04, 0.03, 0.2], "holm")
    [1] 0.04 0.09 0.09 0.20
    """
    p = pd.Series(p) if isinstance(p, Mapping) else p
    values = np.ravel(as_numbers(p, "p"), order="F")
    if (outside := values[(values < 0) | (values > 1)]).size:
        raise RglmError(f"p must hold p-values, which lie between 0 and 1, but it has {outside[0]:g}.")
    if n is not None and n < (count := int((~np.isnan(values)).sum())):
        raise RglmError(f"n must be at least the number of p-values, {count}, not {n}.")
    return NamedVector(adjusted_p(values, method, n), index=p.index if isinstance(p, pd.Series) else None)

"""R's `pairs`, whose meaning depends on its argument."""

from __future__ import annotations

from functools import singledispatch
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from rglm.base.columns import library_of
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["pairs"]


@singledispatch
def pairs_of(x: object, *others: Any, **options: Any) -> Any:
    """A class registers its meaning here. The other arguments are checked from their annotations."""
    if library_of(x) in ("polars", "pyarrow"):
        return checked(pairs_of.dispatch(dict), "pairs")(x, *others, **options)
    raise RglmError(
        f'pairs() cannot take a {type(x).__name__}. To compare levels, use pairs(emmeans(fit, "~ g")).'
    )


@overload
def pairs(x: str | pd.DataFrame, *others: Any, **options: Any) -> Figure: ...
@overload
def pairs(x: Any, *others: Any, **options: Any) -> Any: ...
def pairs(x: Any, *others: Any, **options: Any) -> Any:
    """Plot every pair of variables, or compare every pair of marginal means, as R's `pairs`.

    A frame, or a formula and its data, gives a figure of scatter plots, and takes `col`, `pch`, `cex`,
    `labels`, `main` and `subset`. Means take `reverse=True`, and the arguments of `contrast`.

    >>> from rglm import *
    >>> pairs(emmeans(lm("len ~ supp + dose", data("ToothGrowth")), "supp"), reverse=True)
     contrast estimate   SE df t.ratio p.value
     VC - OJ      -3.7 1.09 57  -3.383  0.0013
    <BLANKLINE>
    """
    return checked(pairs_of.dispatch(type(x)), "pairs")(x, *others, **options)

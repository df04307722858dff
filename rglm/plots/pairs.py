"""R's `pairs`, whose meaning depends on its argument."""

from __future__ import annotations

from typing import Any, overload

import numpy as np
import pandas as pd

from rglm.base.columns import library_of
from rglm.design.formula import Formula
from rglm.inference.means.contrasts import pairwise
from rglm.inference.means.results import AnyMeans, Means, MeansList
from rglm.plots.canvas import Figure
from rglm.plots.graphics.scatter import pairs_of_data
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError


@overload
def pairs(x: AnyMeans, reverse: bool = False, **options: Any) -> Means: ...
@overload
def pairs(x: object, *others: Any, **options: Any) -> Figure: ...
def pairs(x: Any, *others: Any, **options: Any) -> Means | Figure:
    """Plot every pair of variables, or compare every pair of marginal means, as R's `pairs`.

    A frame, or a formula and its data, gives a figure of scatter plots, and takes `col`, `pch`, `cex`,
    `labels`, `main` and `subset`. Means take `reverse=True`, and the arguments of `contrast`.

    >>> from rglm import *
    >>> pairs(emmeans(lm("len ~ supp + dose", data("ToothGrowth")), "supp"), reverse=True)
     contrast estimate   SE df t.ratio p.value
     VC - OJ      -3.7 1.09 57  -3.383  0.0013
    <BLANKLINE>
    """
    if isinstance(x, Means | MeansList):
        return checked(pairwise, "pairs")(x, *others, **options)
    is_data = isinstance(x, str | Formula | pd.DataFrame | np.ndarray | dict)
    if is_data or library_of(x) in ("polars", "pyarrow"):
        return checked(pairs_of_data, "pairs")(x, *others, **options)
    raise RglmError(
        f'pairs() cannot take a {type(x).__name__}. To compare levels, use pairs(emmeans(fit, "~ g")).'
    )

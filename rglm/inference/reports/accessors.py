"""Small functions with which lessons read a fit."""

from __future__ import annotations

from typing import Annotated, Any, overload

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rglm.base.vectors import as_numbers
from rglm.contract.capabilities import HasLikelihood
from rglm.contract.components import HasFamily, HasFittedValues, Result, having
from rglm.contract.fitted import Fitted, require
from rglm.printing.coefmat import Coefmat, coefmat
from rglm.printing.frame_text import labels
from rglm.printing.markup import Element
from rglm.printing.report import FrozenReport
from rglm.support.annotations import Within
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


def fitted_values(object: HasFittedValues[Result], **options: Any) -> Result:
    """Another name for `fitted`, as R's `fitted.values`.

    >>> from rglm import *
    >>> print(round(fitted_values(glm("am ~ wt", data("mtcars")))["Mazda RX4"], 4))
    0.8172
    """
    values: Result = having(object, HasFittedValues, "fitted_values", "fitted values").fitted(**options)
    return values


def family(object: HasFamily[Result]) -> Result:
    """A model's family, with its link, as R's `family`.

    >>> from rglm import *
    >>> family(glm("am ~ wt", data("mtcars"))).link
    'logit'
    """
    found: Result = having(object, HasFamily, "family", "a family").family
    return found


@overload
def invlogit(x: float) -> float: ...
@overload
def invlogit(x: pd.Series[Any]) -> pd.Series[float]: ...
@overload
def invlogit(x: pd.DataFrame) -> pd.DataFrame: ...
@overload
def invlogit(x: ArrayLike) -> Floats: ...
def invlogit(x: Any) -> Any:
    """The probability that has these log odds, as arm's `invlogit`. Labels are kept.

    >>> from rglm import *
    >>> invlogit(0)
    0.5
    """
    if isinstance(x, pd.Series | pd.DataFrame):
        as_numbers(x, "x")
        return scipy.special.expit(x.astype(float))
    chances = scipy.special.expit(as_numbers(x, "x"))
    return chances if np.ndim(x) else float(chances.item())


def AICc(object: Fitted) -> float:
    """The AIC with Hurvich and Tsai's correction for a small sample, as MuMIn's `AICc`.

    It is infinite unless the rows outnumber the parameters by two or more.

    >>> from rglm import *
    >>> round(AICc(lm("mpg ~ wt", data("mtcars"))), 3)
    166.887
    """
    likelihood = require(object, HasLikelihood, "AICc").logLik()
    k, spare = likelihood.df, likelihood.nobs - likelihood.df - 1
    return float(likelihood.criterion(2) + (2 * k * (k + 1) / spare if spare > 0 else np.inf))


class CoefficientText(FrozenReport):
    """What `printCoefmat` returns."""

    def __init__(self, table: Coefmat, has_legend: bool) -> None:
        self._table = table if has_legend else table._replace(starred=False)

    def text(self) -> str:
        return self._table.text()

    def blocks(self) -> list[Element]:
        return self._table.blocks()


def printCoefmat(
    x: pd.DataFrame,
    digits: Annotated[int, Within("from 1 to 22", lambda x: 1 <= x <= 22)] | None = None,
    signif_stars: bool = True,
    signif_legend: bool = True,
    *,
    has_Pvalue: bool | None = None,
    na_print: str = "NA",
) -> CoefficientText:
    """A table of estimates, errors, statistics and p-values, laid out as by R's `printCoefmat`.

    It is returned, and so shows at a prompt; in a script, `print` it.

    >>> from rglm import *
    >>> printCoefmat(coef(summary(glm("am ~ wt", data("mtcars")))), digits=3, signif_stars=False)
                Estimate Std. Error z value Pr(>|z|)
    (Intercept)    12.04       4.51    2.67   0.0076
    wt             -4.02       1.44   -2.80   0.0051
    """
    if x.shape[1] < 2:
        raise RglmError("x must be a table of two or more columns, such as coef(summary(fit)).")
    values, names = as_numbers(x, "x"), labels(x.columns)
    if has_Pvalue and ((values[:, -1] < 0) | (values[:, -1] > 1)).any():
        raise RglmError(f"has_Pvalue=True, but the last column, {names[-1]}, has values outside 0 to 1.")
    table = coefmat(
        values,
        labels(x.index),
        names,
        digits=digits,
        signif_stars=signif_stars,
        has_p_value=has_Pvalue,
        na=na_print,
    )
    return CoefficientText(table, signif_legend)

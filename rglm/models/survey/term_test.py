"""The Wald test of some terms, in the survey package's words."""

from __future__ import annotations

from math import inf
from typing import Literal

import numpy as np

from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.design.formula import Formula
from rglm.inference.coefficients.wald import wald_p_value, wald_statistic
from rglm.inference.comparison import scopes
from rglm.model.model import Model
from rglm.printing.numbers import format_number, format_pval
from rglm.printing.report import FrozenReport
from rglm.support.arguments import Names
from rglm.support.conditions import RglmError


class RegTermTest(FrozenReport):
    """`Ftest` on `df` and `ddf` degrees of freedom, or `chisq` on `df`; and the p-value `p`."""

    def __init__(self, terms: list[str], call: str, chisq: float, df: int, ddf: float) -> None:
        self.test_terms, self.mcall, self.df, self.ddf = terms, call, df, ddf
        self.chisq, self.Ftest = chisq, chisq / df
        self.p = wald_p_value(chisq, df, ddf)

    def text(self) -> str:
        test = f"F =  {format_number(self.Ftest)}  on  {self.df}  and  {format_number(self.ddf)}"
        if self.ddf == inf:
            test = f"Chisq =  {format_number(self.chisq)}  on  {self.df}"
        p = format_pval([self.p])[0]
        return f"Wald test for {' '.join(self.test_terms)}\n in {self.mcall}\n{test}  df: p= {p} "


def regTermTest(
    model: Fitted, test_terms: Formula | Names, *, df: float | None = None, method: Literal["Wald"] = "Wald"
) -> RegTermTest:
    """The Wald test that some terms are all zero, as survey's `regTermTest`.

    `test_terms` is a formula such as "~ a + b", or names. `df` is the denominator's degrees of freedom: by
    default the model's residual ones, and infinite for a chi-squared test.

    >>> from rglm import *
    >>> design = svydesign("~ 1", weights="~ gear", data=data("mtcars"))
    >>> regTermTest(svyglm("mpg ~ wt + factor(cyl)", design), "~ factor(cyl)").df
    2
    """
    fit = require(model, HasParameters, "regTermTest")
    terms = scopes.terms_in(fit, test_terms)
    scopes.require_in_model(fit, terms, "test_terms")
    chisq, count = wald_statistic(fit, fit.covariance(), scopes.positions_of(fit, terms))
    if not count:
        raise RglmError("test_terms names no term whose coefficients were estimated.")
    if not (ddf := fit.df_residual if df is None else df) > 0:
        raise RglmError(f"The test has {ddf:g} denominator degrees of freedom. Give a positive df.")
    if np.isnan(chisq):
        raise RglmError(
            f"The covariance of these {count} coefficients is singular: there are too few clusters."
        )
    call = require(fit, Model, "regTermTest").call.text()
    return RegTermTest([term.label for term in terms], call, chisq, count, ddf)

"""car's `Anova`: each term tested after the others, whatever their order in the formula."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial, singledispatch
from math import nan
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np

from rglm.contract.capabilities import HasLikelihood, HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.inference.anova_table import AnovaTable, anova_table
from rglm.inference.coefficients.covariance import ChosenCovariance
from rglm.inference.coefficients.sandwich import vcovHC
from rglm.inference.coefficients.wald import wald_statistic
from rglm.inference.comparison import scopes
from rglm.inference.comparison.conventions import (
    PENALISED,
    conventions,
    require_penalised_test,
    response_line,
    with_likelihood,
)
from rglm.inference.comparison.scopes import Term
from rglm.inference.comparison.significance import chi_squared_tail, f_statistics, f_tail, ratio
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError
from rglm.support.progress import progress

WhiteType: TypeAlias = Literal["hc0", "hc1", "hc2", "hc3", "hc4", "HC0", "HC1", "HC2", "HC3", "HC4", "HC5"]

_INTERCEPT = Term("(Intercept)", "1", frozenset())


def held_at_zero(model: HasLikelihood, positions: Ints) -> tuple[float, float]:
    """The rise in the deviance when some parameters are zero, and the degrees of freedom that this frees."""
    if not len(positions):
        return 0, 0
    found = model.holding(positions, np.zeros(len(positions)))
    return 2 * (model.logLik() - found.log_likelihood), model.parameters.rank - found.rank


class TermTests(NamedTuple):
    """What `Anova` was asked for. `test` is None for the kind's default."""

    model: HasParameters
    type: str
    test: str | None
    error_estimate: str
    vcov: Any

    def differences(
        self, loss: Callable[[Ints], tuple[float, float]], with_intercept: bool
    ) -> tuple[list[str], Floats, Floats]:
        """Each term's label, and the rises in `loss` and in its degrees of freedom when the term is left out.

        Under type II, the terms that contain it are left out on both sides.
        """
        terms = scopes.listed(self.model)
        products = [term for term in terms if len(term.variables) > 1 and self.type == "II"]
        if self.type == "III" and with_intercept and 0 in self.model.parameters.terms:
            terms = [_INTERCEPT, *terms]
        loss_without, found = cache(lambda left_out: loss(scopes.positions_of(self.model, left_out))), []
        with progress("Testing terms", len(terms)) as tick:
            for term in terms:
                aside = frozenset(other for other in products if term.variables < other.variables)
                found.append(np.subtract(loss_without(aside | {term}), loss_without(aside)))
                tick()
        rises, df = np.reshape(found, (-1, 2)).T
        return [term.label for term in terms], np.where(df == 0, nan, np.maximum(rises, 0)), df

    def heading(self, title: str = "Analysis of Deviance") -> list[str]:
        return [f"{title} Table (Type {self.type} tests)\n", response_line(self.model)]

    def by_f(
        self, labels: list[str], sums: Floats, df: Floats, error: float, name: str, heading: list[str]
    ) -> AnovaTable:
        """Each term's sum of squares against the residuals', `error`. `name` heads the statistics."""
        df_left = self.model.df_residual
        statistics = f_statistics(sums, df, ratio(error, df_left))
        columns = {"Sum Sq": [*sums, error], "Df": [*df, df_left], name: [*statistics, nan]}
        columns["Pr(>F)"] = [*f_tail(statistics, df, df_left), nan]
        return anova_table(columns, [*labels, "Residuals"], heading)

    def by_wald(self, as_f: bool) -> AnovaTable:
        statistic = partial(wald_statistic, self.model, ChosenCovariance(self.model, self.vcov).matrix)
        labels, statistics, df = self.differences(statistic, with_intercept=True)
        if as_f:
            table = self.by_f(labels, statistics, df, self.model.df_residual, "F", self.heading())
            del table["Sum Sq"]
            return table
        columns = {"Df": df, "Chisq": statistics, "Pr(>Chisq)": chi_squared_tail(statistics, df)}
        return anova_table(columns, labels, self.heading())

    def by_likelihood(self, loss: Callable[[Ints], tuple[float, float]], dispersion: float = 1) -> AnovaTable:
        labels, falls, df = self.differences(loss, with_intercept=False)
        statistics = ratio(falls, dispersion)
        columns = {"LR Chisq": statistics, "Df": df, "Pr(>Chisq)": chi_squared_tail(statistics, df)}
        return anova_table(columns, labels, self.heading() + [PENALISED] * self.model.is_penalised)


@singledispatch
def term_table(model: HasParameters, tests: TermTests) -> AnovaTable:
    """Likelihood-ratio tests, or Wald's. A kind that has others registers its own table."""
    if not scopes.listed(model):
        raise RglmError("The model has no terms to test.")
    has_ratio = isinstance(model, HasLikelihood) and tests.vcov is None
    test = tests.test or (conventions(model).term_test if has_ratio else "Wald")
    if test != "LR":
        return tests.by_wald(as_f=test == "F")
    if tests.vcov is not None:
        raise RglmError('A likelihood-ratio test takes no vcov. Give test_statistic="Wald".')
    return tests.by_likelihood(partial(held_at_zero, with_likelihood(model, "Anova")))


def Anova(
    mod: Fitted,
    type: int | str = 2,
    test_statistic: Literal["LR", "Wald", "F", "Chisq"] | None = None,
    *,
    test: Literal["LR", "Wald", "F", "Chisq"] | None = None,
    error_estimate: Literal["pearson", "dispersion", "deviance"] = "pearson",
    singular_ok: bool | None = None,
    vcov: Any = None,
    white_adjust: bool | WhiteType = False,
) -> AnovaTable:
    """Test each term after all others (type 3), or all that do not contain it (type 2), as car's `Anova`.

    `test_statistic` (or `test`) is "LR", "Wald" or "F"; an `lm` always has F tests. `error_estimate` is what
    a glm's F tests divide by: "pearson", "dispersion" or "deviance". `vcov`, a matrix or a function such as
    `vcovHC`, serves Wald tests and an `lm`; `white_adjust=True` stands for HC3. A model without a
    likelihood has Wald tests.

    >>> from rglm import *
    >>> Anova(glm("am ~ drat + qsec", data("mtcars")))["LR Chisq"].round(2)
     drat  qsec
    27.62  7.81
    """
    model = mod if isinstance(mod, HasParameters) else require(mod, HasLikelihood, "Anova")
    name, test = {"2": "II", "3": "III"}.get(str(type), str(type)), test_statistic or test
    if name not in ("II", "III"):
        raise RglmError(f"type must be 2 or 3, not {type!r}. For tests of type I, use anova().")
    aliased = model.parameters.aliased_names
    if aliased and not (name == "II" if singular_ok is None else singular_ok):
        raise RglmError(
            f"The coefficient {aliased[0]} is aliased, so tests of type {name} "
            "are not well defined. Drop its term, or give singular_ok=True."
        )
    require_penalised_test(model, "Wald" if test == "Chisq" else test or "LR")
    if white_adjust:
        vcov = vcovHC(model, cast(Any, "HC3" if white_adjust is True else white_adjust.upper()))
    return term_table(model, TermTests(model, name, test, error_estimate, vcov))

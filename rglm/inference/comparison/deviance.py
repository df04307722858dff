"""`anova`: the terms of one model in turn, or several models against each other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from math import nan
from typing import Any, Literal, NamedTuple

import numpy as np

from rglm.contract.capabilities import HasLikelihood
from rglm.contract.fitted import Fitted, require
from rglm.inference.anova_table import AnovaTable, anova_table, headed_frame
from rglm.inference.comparison import nesting, scopes
from rglm.inference.comparison.conventions import (
    PENALISED,
    conventions,
    not_negative,
    response_line,
    test_name,
    with_likelihood,
)
from rglm.inference.comparison.significance import changes, chi_squared_tail
from rglm.inference.comparison.term_tests import held_at_zero
from rglm.printing.labelled import RFrame
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class AnovaOptions(NamedTuple):
    """`test` is None for the kind's default, "none" for no test, and "Chisq" for "LRT" too."""

    test: str | None
    dispersion: float | None

    def allow_only(self, what: str, *tests: str) -> None:
        if self.dispersion or self.test not in (None, *tests):
            raise RglmError(
                f'anova() of {what} has only test="{tests[0]}", and takes no dispersion or scale.'
            )


def sequential_losses(model: HasLikelihood) -> Floats:
    """Rows of the rise in the deviance and the degrees of freedom freed, with no term, one, and so on."""
    terms = scopes.listed(model)
    held = (scopes.positions_of(model, terms[size:]) for size in range(len(terms) + 1))
    return np.array([held_at_zero(model, positions) for positions in held]).T


def sequential_columns(df_left: Floats, left: Floats) -> dict[str, Floats]:
    """An analysis of deviance, from the residual degrees of freedom and deviances of growing models."""
    df = changes(df_left)
    falls = np.where(df == 0, 0, np.maximum(changes(left), 0))
    return {"Df": df, "Deviance": falls, "Resid. Df": df_left, "Resid. Dev": left}


def sequential_table(model: HasLikelihood, columns: dict[str, Floats], *about: str) -> AnovaTable:
    """`about` are the kind's own lines under the title."""
    lines = ["Analysis of Deviance Table", *about, response_line(model), *[PENALISED] * model.is_penalised]
    heading = [*(line + "\n" for line in lines), "Terms added sequentially (first to last)\n\n"]
    return anova_table(columns, ["NULL", *(term.label for term in scopes.listed(model))], heading)


@singledispatch
def anova_of_one(given: Fitted, options: AnovaOptions) -> RFrame:
    """Likelihood-ratio tests of each term after those before it."""
    model = with_likelihood(given, "anova")
    options.allow_only("this model", "Chisq", "none")
    rises, lost = sequential_losses(model)
    columns = sequential_columns(model.df_residual + lost, model.deviance + rises)
    if options.test != "none":
        columns["Pr(>Chi)"] = chi_squared_tail(columns["Deviance"], columns["Df"])
    return sequential_table(model, columns)


@singledispatch
def anova_of_several(first: Fitted, others: Sequence[Fitted], options: AnovaOptions) -> RFrame:
    """Likelihood-ratio tests from the smallest model to the largest, laid out as in MASS and nnet."""
    models = [with_likelihood(model, "anova") for model in (first, *others)]
    options.allow_only("these models", "Chisq", "none")
    nesting.require_same_family(models)
    models.sort(key=lambda model: model.logLik().df)
    sizes, wording = [model.logLik().df for model in models], conventions(first)
    rows = [
        conventions(model).fit_columns or {"Resid. df": model.df_residual, "Resid. Dev": model.deviance}
        for model in models
    ]
    columns: dict[str, Any] = {"Model": [str(model.formula).partition(" ~ ")[2] for model in models]}
    columns |= {name: [row[name] for row in rows] for name in rows[0]}
    df, falls = abs(changes(sizes)), changes([-2 * model.logLik() for model in models])
    columns["Test"] = ["", *(f"{number} vs {number + 1}" for number in range(1, len(models)))]
    columns |= {"   Df": df, "LR stat.": falls}
    if options.test != "none":
        is_nested = nesting.nested_neighbours(models, sizes)
        columns["Pr(Chi)"] = np.where(is_nested, chi_squared_tail(falls, df), nan)
    heading = [f"Likelihood ratio tests of {wording.title}\n", response_line(first)]
    return headed_frame(wording.named(columns), heading)


def anova(
    object: Fitted,
    *others: Fitted,
    test: Literal["Chisq", "LRT", "Rao", "F", "Cp", "none", False] | None = None,
    dispersion: float | None = None,
    scale: float | None = None,
) -> RFrame:
    """Test a model's terms in the order of its formula, or nested models against each other, as R's `anova`.

    `test` is "Chisq" (or "LRT"), "Rao", "F", "Cp", or False for none. By default it is "Chisq" where the
    dispersion is known and "F" where it is estimated. `dispersion`, which R calls `scale` for linear
    models, replaces the estimate. Models that are not nested get no p-value. Kinds other than `glm` and `lm`
    have likelihood-ratio tests.

    >>> from rglm import *
    >>> small, big = glm("am ~ wt", data("mtcars")), glm("am ~ wt + hp", data("mtcars"))
    >>> anova(small, big, test=False)
    Analysis of Deviance Table
    <BLANKLINE>
    Model 1: am ~ wt
    Model 2: am ~ wt + hp
      Resid. Df Resid. Dev Df Deviance
    1        30     19.176
    2        29     10.059  1    9.117
    """
    first, *rest = (require(model, Fitted, "anova") for model in (object, *others))
    given = scale if dispersion is None else dispersion
    options = AnovaOptions(
        None if test is None else test_name(test), given and not_negative(given, "dispersion")
    )
    if not rest:
        return anova_of_one(first, options)
    nesting.require_same_rows([first, *rest])
    leader = next((model for model in rest if conventions(model).leads), first)
    return anova_of_several.dispatch(type(leader))(first, rest, options)

"""lmtest's `lrtest` and `waldtest`: each of several models against the one before."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, singledispatch
from itertools import pairwise
from math import nan
from typing import Any, Literal

import numpy as np

from rglm.contract.capabilities import HasLikelihood, HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.design.formula import Formula
from rglm.inference.anova_table import AnovaTable
from rglm.inference.coefficients.covariance import ChosenCovariance
from rglm.inference.coefficients.wald import wald_statistic
from rglm.inference.comparison import nesting, scopes
from rglm.inference.comparison.conventions import (
    conventions,
    require_penalised_test,
    table_of_models,
    with_likelihood,
)
from rglm.inference.comparison.scopes import Scope
from rglm.inference.comparison.significance import changes, chi_squared_tail, f_tail, ratio
from rglm.support.conditions import RglmError

_ROUNDING = 1e-6


def _next_formula(fit: HasParameters, change: Any) -> Formula:
    if scopes.is_formula(change):
        return fit.formula.update(change)
    terms = scopes.terms_in(fit, change)
    scopes.require_in_model(fit, terms, "The list of terms to drop")
    return scopes.changed(fit.formula, "-", terms)


def _models(
    admit: Callable[[object], scopes.Model], first: Fitted, others: Sequence[Scope]
) -> list[scopes.Model]:
    """The models named, where a formula or some terms stand for a change to the one before."""
    fits = [admit(first)]
    for other in others or [scopes.null_formula(fits[0])]:
        if not isinstance(other, Fitted):
            formula = _next_formula(fits[-1], other)
            before = scopes.on_complete_rows(fits[-1], scopes.terms_in(fits[-1], formula))
            if before is not fits[-1]:
                fits = [before.with_formula(fit.formula) for fit in fits]
            other = before.with_formula(formula)
            other.warn_of_faults()
        fits.append(admit(other))
    nesting.require_same_rows(fits)
    return fits


@singledispatch
def log_likelihoods(first: HasLikelihood, models: Sequence[HasLikelihood]) -> list[float]:
    """What `lrtest` compares, for all the models. The kind of the first may refuse or adjust them."""
    return [float(model.logLik()) for model in models]


def lrtest(object: Fitted, *others: Scope) -> AnovaTable:
    """Likelihood-ratio tests of nested models, as lmtest's `lrtest`. One model is tested against the null.

    Each further argument is a model, a formula that updates the one before, or terms to drop from it.

    >>> from rglm import *
    >>> lrtest(glm("am ~ wt + drat", data("mtcars")), "drat")
    Likelihood ratio test
    <BLANKLINE>
    Model 1: am ~ wt + drat
    Model 2: am ~ wt
      #Df  LogLik Df  Chisq Pr(>Chisq)
    1   3 -8.0107
    2   2 -9.5880 -1 3.1547    0.07571 .
    ---
    Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1
    """
    models = _models(partial(with_likelihood, verb="lrtest"), object, others)
    for model in models:
        model.check_likelihood("lrtest()", 'Use anova(small, big, test="F").')
    likelihoods = log_likelihoods(models[0], models)
    sizes = [model.logLik().df for model in models]
    df, statistics = -changes(sizes), 2 * abs(changes(likelihoods))
    p_values = np.where(nesting.nested_neighbours(models, sizes), chi_squared_tail(statistics, df), nan)
    for later in np.flatnonzero(df == 0):
        if statistics[later] < _ROUNDING:
            statistics[later], p_values[later] = 0, 1
        else:
            nesting.warn_not_nested(int(later))
    columns = {"#Df": sizes, "LogLik": likelihoods, "Df": df, "Chisq": statistics, "Pr(>Chisq)": p_values}
    return table_of_models(columns, "Likelihood ratio test", models)


def _estimated(model: HasParameters) -> dict[int, object]:
    """What each estimated parameter is: its part, its term, and its column in any order, since a:b is b:a."""
    parameters, variables = model.parameters, scopes.variables_of(model)
    return {
        place: (parameters.parts[place], variables[place], frozenset(parameters.columns[place].split(":")))
        for place in np.flatnonzero(parameters.is_estimated).tolist()
    }


def _wald_between(one: HasParameters, other: HasParameters, vcov: Any) -> float:
    small, large = sorted((one, other), key=lambda model: model.parameters.rank)
    ours, theirs = set(_estimated(small).values()), _estimated(large)
    if not (ours < set(theirs.values()) and nesting.is_nested(small, large)):
        raise RglmError(
            f"waldtest() needs the coefficients of {small.formula} to be some of those of {large.formula}. "
            "Use lrtest() for models that are nested in another way."
        )
    extra = np.array([place for place, parameter in theirs.items() if parameter not in ours])
    return wald_statistic(large, ChosenCovariance(large, vcov).matrix, extra)[0]


def waldtest(
    object: Fitted, *others: Scope, vcov: Any = None, test: Literal["F", "Chisq"] | None = None
) -> AnovaTable:
    """Wald tests of nested models, as lmtest's `waldtest`. The models are given as to `lrtest`.

    `vcov` is a function such as `vcovHC`, or the larger model's covariance. `test` is "F", the default
    for `glm` and `lm`, or "Chisq".

    >>> from rglm import *
    >>> round(float(waldtest(lm("mpg ~ wt + hp", data("mtcars")), "hp", vcov=vcovHC)["F"].iloc[1]), 2)
    11.46
    """
    fits = _models(lambda model: require(model, HasParameters, "waldtest"), object, others)
    name = test or conventions(fits[0]).wald_test
    nesting.require_same_family(fits)
    for fit in fits:
        require_penalised_test(fit, "Wald")
    df_left = np.array([fit.df_residual for fit in fits], dtype=float)
    df = -changes([fit.parameters.rank for fit in fits])
    statistics = np.array([nan, *(_wald_between(*pair, vcov) for pair in pairwise(fits))])
    if name == "F":
        statistics = ratio(statistics, abs(df))
        p_values = f_tail(statistics, df, np.minimum(df_left, df_left + df))
    else:
        p_values = chi_squared_tail(statistics, df)
    columns = {"Res.Df": df_left, "Df": df, name: statistics, f"Pr(>{name})": p_values}
    return table_of_models(columns, "Wald test", fits)

"""`drop1` and `add1`: what each term is worth, by AIC and by a test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import Any, Literal, TypeAlias, cast

import numpy as np

from rglm.contract.capabilities import HasLikelihood
from rglm.contract.fitted import Fitted
from rglm.inference.anova_table import anova_table
from rglm.inference.comparison import scopes
from rglm.inference.comparison.conventions import (
    PENALISED,
    conventions,
    not_negative,
    test_name,
    with_likelihood,
)
from rglm.inference.comparison.scopes import Scope, Term
from rglm.inference.comparison.significance import chi_squared_tail, gains
from rglm.printing.labelled import NamedVector, RFrame
from rglm.printing.numbers import format_number
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError
from rglm.support.progress import progress

TermTest: TypeAlias = Literal["Chisq", "LRT", "Rao", "F", "none", False] | None
_MASS_NAMES = {"Pr(>Chi)": "Pr(Chi)", "Pr(>F)": "Pr(F)"}


class Criterion:
    """How `verb` prices a model and its terms: by refitting each candidate, as R's default methods do.

    `k` is the price of a parameter. `scale` is the dispersion, or 0 to estimate it.
    """

    name = "AIC"

    def __init__(self, model: HasLikelihood, verb: str, k: float, scale: float, test: TermTest) -> None:
        self.verb, self.test = verb, test_name(test)
        self.follows_mass = verb in ("stepAIC", "dropterm", "addterm")
        self.k, self.scale = not_negative(k, "k"), not_negative(scale, "scale")
        self.check_options(model)

    def check_options(self, model: Any) -> None:
        if self.scale or self.test not in ("Chisq", "none"):
            raise RglmError(f'{self.verb}() of this model has only test="Chisq", and takes no scale.')

    def warn_of_fit(self, model: Any) -> None:
        """Warn if the criterion means little for this fit."""

    def of(self, model: Any) -> tuple[float, float]:
        """The number of parameters that are priced, and the criterion."""
        likelihood = model.logLik()
        return likelihood.df, likelihood.criterion(self.k)

    def columns(self, model: Any, sign: str, terms: Sequence[Term]) -> dict[str, Floats]:
        """The figures of the model, and of the model with each term dropped ("-") or added ("+")."""
        found = [self.of(model)]
        with progress("Trying terms", len(terms)) as tick:
            for term in terms:
                found.append(self.of(scopes.candidate(model, scopes.changed(model.formula, sign, [term]))))
                tick()
        sizes, values = np.array(found).T
        df, statistics = abs(gains(sign, sizes)), gains(sign, values - self.k * sizes)
        if self.test == "none":
            return {"Df": df, "AIC": values}
        return {"Df": df, "AIC": values, "LRT": statistics, "Pr(>Chi)": chi_squared_tail(statistics, df)}

    def df_residual(self, model: Any) -> float:
        """As the table of steps gives it."""
        return cast(float, model.df_residual)

    def laid_out(self, columns: Mapping[str, Floats], labels: list[str], heading: list[str]) -> RFrame:
        names = _MASS_NAMES if self.follows_mass else {}
        return anova_table({names.get(name, name): each for name, each in columns.items()}, labels, heading)

    def table(self, model: HasLikelihood, sign: str, terms: Sequence[Term]) -> RFrame:
        self.warn_of_fit(model)
        heading = [
            f"Single term {'deletions' if sign == '-' else 'additions'}",
            *["\n" + PENALISED] * model.is_penalised,
            "\nModel:",
            *model.formula.lines(),
            *[f"\nscale:  {format_number(self.scale)} \n"] * bool(self.scale),
        ]
        columns = conventions(model).named(self.columns(model, sign, terms))
        return self.laid_out(columns, ["<none>", *(term.label for term in terms)], heading)


# A kind with other tests, or a faster way to them, registers a subclass.
criterion_for = singledispatch(Criterion)


def drop1(
    object: Fitted, scope: Scope | None = None, scale: float = 0, test: TermTest = "none", k: float = 2
) -> RFrame:
    """Leave out each term in turn, as R's `drop1`. By default, those that no interaction contains.

    `scope` is a formula or the names of terms. `test` is "Chisq" (or "LRT"), "Rao" or "F". `k` is the
    price of a parameter in the AIC, and `scale` a known dispersion.

    >>> from rglm import *
    >>> drop1(glm("am ~ wt + hp", data("mtcars")))
    Single term deletions
    <BLANKLINE>
    Model:
    am ~ wt + hp
           Df Deviance    AIC
    <none>      10.059 16.059
    wt      1   41.228 45.228
    hp      1   19.176 23.176
    """
    return _deletions("drop1", object, scope, scale, test, k)


def _deletions(
    verb: str, object: Fitted, scope: Scope | None, scale: float, test: TermTest, k: float
) -> RFrame:
    model = with_likelihood(object, verb)
    terms = scopes.droppable(model) if scope is None else scopes.terms_in(model, scope)
    scopes.require_in_model(model, terms, "The scope")
    return criterion_for(model, verb, k, scale, test).table(model, "-", terms)


def add1(
    object: Fitted, scope: Scope | None = None, scale: float = 0, test: TermTest = "none", *, k: float = 2
) -> RFrame:
    """Add each term of a larger formula in turn, as R's `add1`. The other arguments are those of `drop1`.

    Where the new terms have missing values, every row of the table uses the complete rows.

    >>> from rglm import *
    >>> add1(glm("am ~ wt", data("mtcars")), "~ . + hp + drat")
    Single term additions
    <BLANKLINE>
    Model:
    am ~ wt
           Df Deviance    AIC
    <none>      19.176 23.176
    hp      1   10.059 16.059
    drat    1   16.021 22.021
    """
    return _additions("add1", object, scope, scale, test, k)


def _additions(
    verb: str, object: Fitted, scope: Scope | None, scale: float, test: TermTest, k: float
) -> RFrame:
    model = with_likelihood(object, verb)
    if model.is_penalised:
        raise RglmError(
            "Each Firth fit has a penalty of its own. Fit the larger model, and use drop1() on it."
        )
    criterion = criterion_for(model, verb, k, scale, test)
    terms = [] if scope is None else scopes.terms_in(model, scope)
    if terms and scopes.is_formula(scope):
        scopes.require_holds_model(model, terms)
        terms = scopes.addable(model, terms)
    if not terms:
        raise RglmError(f'{verb}() needs a scope with terms that the model lacks, such as "~ . + x + z".')
    return criterion.table(scopes.on_complete_rows(model, terms), "+", terms)


def _in_order(table: RFrame, is_sorted: bool) -> RFrame:
    key = next((name for name in ("AIC", "Cp", "Deviance") if name in table), None)
    return table.sort_values(key, kind="stable") if is_sorted and key else table


def dropterm(
    object: Fitted,
    scope: Scope | None = None,
    scale: float = 0,
    test: TermTest = "none",
    k: float = 2,
    sorted: bool = False,
) -> RFrame:
    """`drop1` as MASS's `dropterm`: it can sort by AIC, and estimates the theta of a `glm_nb` afresh.

    >>> from rglm import *
    >>> dropterm(glm("am ~ wt + hp", data("mtcars")), sorted=True).index.tolist()
    ['<none>', 'hp', 'wt']
    """
    return _in_order(_deletions("dropterm", object, scope, scale, test, k), sorted)


def addterm(
    object: Fitted,
    scope: Scope | None = None,
    scale: float = 0,
    test: TermTest = "none",
    k: float = 2,
    sorted: bool = False,
) -> RFrame:
    """`add1` as MASS's `addterm`, with the options of `dropterm`.

    >>> from rglm import *
    >>> addterm(glm("am ~ wt", data("mtcars")), "~ . + hp + drat", sorted=True).index.tolist()
    ['hp', 'drat', '<none>']
    """
    return _in_order(_additions("addterm", object, scope, scale, test, k), sorted)


def extractAIC(fit: Fitted, scale: float = 0, k: float = 2) -> NamedVector:
    """The number of coefficients and the AIC that `step` compares, as R's `extractAIC`.

    For an `lm` it differs from `AIC` by a constant, and with a known variance `scale` it is Mallows' Cp.

    >>> from rglm import *
    >>> extractAIC(glm("am ~ wt", data("mtcars")))
    [1]  2.00000 23.17608
    """
    model = with_likelihood(fit, "extractAIC")
    return NamedVector(list(criterion_for(model, "extractAIC", k, scale, None).of(model)))

"""What comparisons ask of a kind beyond its capabilities, and the lines above their tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import singledispatch
from math import inf
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from rglm.contract.capabilities import HasLikelihood, HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.design.design import plain_name
from rglm.inference.anova_table import AnovaTable, anova_table, row_numbers
from rglm.support.conditions import RglmError

PENALISED = "Penalised likelihood (Firth), with the penalty of the largest model"


class Conventions(NamedTuple):
    """R's wording and default tests for a kind of model."""

    family: str = ""
    """Models of different families are not compared. By default each kind is a family."""
    title: str = "Models"
    """What follows "Likelihood ratio tests of" in `anova` of several models."""
    fit_columns: Mapping[str, float] | None = None
    """This model's row in that table, if not its "Resid. df" and "Resid. Dev"."""
    renamed: Mapping[str, str] = MappingProxyType({})
    """Other names for the columns of that table, and of `drop1` and `add1`."""
    term_test: Literal["LR", "Wald"] = "LR"
    """The default of `Anova`, for a kind with a likelihood."""
    wald_test: Literal["F", "Chisq"] = "Chisq"
    """The default of `waldtest`."""
    call_details: tuple[str, ...] = ()
    """What `nagelkerke` prints after the formula."""

    leads: bool = False
    """Whether `anova` of several models takes this kind's table, wherever among them it stands."""

    def named(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        return {self.renamed.get(name, name): values for name, values in columns.items()}


@singledispatch
def conventions(model: Fitted) -> Conventions:
    return Conventions()


@singledispatch
def comparable(model: HasLikelihood) -> HasLikelihood:
    """The version of a model whose likelihood compares: a fit by REML is refitted by ML, and says so."""
    return model


def with_likelihood(model: object, verb: str) -> HasLikelihood:
    """The model as likelihood-ratio tests and the AIC need it, or a refusal."""
    try:
        found = require(model, HasLikelihood, verb)
    except RglmError as error:
        if isinstance(model, HasParameters) and not model.instead_of(HasLikelihood):
            raise RglmError(f"{error} Use the Wald tests of Anova() or waldtest().") from None
        raise
    return comparable(found)


def test_name(test: str | Literal[False] | None) -> str:
    return "Chisq" if test == "LRT" else test or "none"


def not_negative(value: float, argument: str) -> float:
    if not 0 <= value < inf:
        raise RglmError(f"{argument} must be a number that is not negative, not {value!r}.")
    return value


def require_penalised_test(model: HasParameters, test: str) -> None:
    if model.is_penalised and test not in ("Chisq", "LR", "none"):
        raise RglmError(
            f'A Firth fit has no {test} test. Use its penalised likelihood ratio: drop1(fit, test="LRT").'
        )


def response_line(model: Fitted) -> str:
    terms = model.design.terms
    return f"Response: {plain_name(terms.variables[0], terms.names[0])}"


def table_of_models(columns: Mapping[str, Any], title: str, models: Sequence[HasParameters]) -> AnovaTable:
    """A numbered row for each model, under their formulas."""
    width = len(str(len(models)))
    formulas = (f"Model {n:{width}}: " + "\n".join(fit.formula.lines()) for n, fit in enumerate(models, 1))
    heading = [title + "\n", *[PENALISED + "\n"] * models[0].is_penalised, "\n".join(formulas)]
    return anova_table(columns, row_numbers(len(models)), heading)

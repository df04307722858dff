"""Wald's test of linear hypotheses, in the words of car and of aod."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from math import inf, nan
from typing import Any, Literal

import numpy as np
import pandas as pd

from rglm.base.vectors import as_numbers
from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.design.formula import Formula
from rglm.inference.anova_table import AnovaTable, anova_table
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import positions_of
from rglm.inference.coefficients.wald import quadratic_form, wald_p_value
from rglm.inference.effects.estimability import separation_notes
from rglm.inference.hypotheses.expressions import CoefficientExpressions
from rglm.printing.labelled import NamedVector
from rglm.printing.numbers import as_character, format_number
from rglm.printing.report import FrozenReport
from rglm.support.arguments import Names
from rglm.support.arrays import Floats, shape_of
from rglm.support.conditions import RglmError


@singledispatch
def residual_squares(model: HasParameters) -> float | None:
    """The residual sum of squares, for a kind whose tests R reports in those terms."""
    return None


def _from_text(texts: Sequence[str], names: Sequence[str], values: Floats) -> tuple[Floats, Floats]:
    expressions, rows = CoefficientExpressions(names, 0 * values), []
    for text in texts:
        left, right = expressions.sides(text)
        if max(left.degree, right.degree) != 1:
            raise RglmError(
                f'"{text}" is not a linear equation in the coefficients. For other functions of them, use '
                "deltaMethod()."
            )
        rows.append([*(left.gradient - right.gradient), right.value - left.value])
    return np.array(rows)[:, :-1], np.array(rows)[:, -1]


def _as_matrix(given: Any, argument: str, width: int) -> Floats:
    matrix = np.atleast_2d(as_numbers(given, argument))
    if matrix.ndim != 2 or matrix.shape[1] != width or not len(matrix):
        raise RglmError(
            f"{argument} needs a row for each hypothesis, and {width} columns: one a coefficient."
        )
    return matrix


def _targets(given: Any, argument: str, count: int) -> Floats:
    targets = np.ravel(as_numbers(0 if given is None else given, argument))
    if len(targets) not in (1, count):
        raise RglmError(f"{argument} needs one number, or one for each of the {count} hypotheses.")
    return np.broadcast_to(targets, count)


def _statistic(matrix: Floats, targets: Floats, values: Floats, covariance: Floats) -> float:
    if not (np.isfinite(matrix).all() and np.isfinite(targets).all()):
        raise RglmError("The numbers in a hypothesis must be finite.")
    statistic = quadratic_form(matrix @ values - targets, matrix @ covariance @ matrix.T)
    if np.isnan(statistic):
        raise RglmError(
            "The hypotheses cannot be tested together: one follows from the others or names no coefficient, "
            "or their covariance is singular. Leave out those that repeat."
        )
    return statistic


def _equation(row: Floats, target: float, names: Sequence[str]) -> str:
    """With car's spacing."""
    terms = [
        (" - " if weight < 0 else "  + ") + f"{as_character(abs(weight))} " * int(abs(weight) != 1) + name
        for weight, name in zip(row, names, strict=True)
        if weight
    ]
    left = "".join(terms).removeprefix("  + ").lstrip()
    return f"{left} = {'- ' * int(target < 0)}{as_character(abs(target))}"


def linearHypothesis(
    model: Fitted,
    hypothesis_matrix: Any,
    rhs: float | Sequence[float] | None = None,
    test: Literal["F", "Chisq"] | None = None,
    vcov: Vcov = None,
    *,
    white_adjust: bool | Literal["hc0", "hc1", "hc2", "hc3", "hc4"] = False,
    singular_ok: bool = False,
) -> AnovaTable:
    """Test linear hypotheses about the coefficients, as car's `linearHypothesis`.

    They are equations such as "a = b" or "a - 2 * b = 1"; a name alone means that it is 0. They may also be
    a matrix with a column for each coefficient, which `rhs` completes. The test is F for an `lm` and
    chi-squared otherwise. `vcov` is as in `coeftest`. A model with aliased coefficients needs `singular_ok`.

    >>> from rglm import *
    >>> fit = glm("low ~ factor(race) + smoke", data("birthwt"))
    >>> print(round(linearHypothesis(fit, "factor(race)2 = factor(race)3")["Pr(>Chisq)"].iloc[1], 3))
    0.96
    """
    model = require(model, HasParameters, "linearHypothesis")
    parameters, kept = model.parameters, model.parameters.is_estimated
    if not (singular_ok or kept.all()):
        raise RglmError("The model has aliased coefficients. To take them as zero, give singular_ok=True.")
    if white_adjust and vcov is not None:
        raise RglmError("white_adjust and vcov each choose a covariance. Give one of them.")
    shape_of(hypothesis_matrix, "hypothesis_matrix")
    robust = white_adjust and ("HC3" if white_adjust is True else white_adjust.upper())
    covariance, texts = ChosenCovariance(model, robust or vcov), np.ravel(hypothesis_matrix).tolist()
    if texts and all(isinstance(text, str) for text in texts):
        matrix, targets = _from_text(texts, parameters.names, parameters.values)
        if rhs is not None:
            if targets.any() or any("=" in text for text in texts):
                raise RglmError("The equations have their own right sides. Leave out rhs.")
            targets = _targets(rhs, "rhs", len(matrix))
        matrix = matrix[:, kept]
    else:
        matrix = _as_matrix(hypothesis_matrix, "hypothesis_matrix", int(kept.sum()))
        targets = _targets(rhs, "rhs", len(matrix))
    statistic = _statistic(matrix, targets, parameters.values[kept], covariance.matrix)

    count, df, squares = len(matrix), model.df_residual, residual_squares(model)
    columns: dict[str, Any] = {"Res.Df": [df + count, df], "Df": [nan, count]}
    if squares is not None and covariance.is_own:
        rise = statistic * squares / df
        columns = {"Res.Df": [df + count, df], "RSS": [squares + rise, squares], "Df": [nan, count]}
        columns["Sum of Sq"] = [nan, rise]
    if (test or ("Chisq" if squares is None else "F")) == "F":
        columns |= {"F": [nan, statistic / count], "Pr(>F)": [nan, wald_p_value(statistic, count, df)]}
    else:
        columns |= {"Chisq": [nan, statistic], "Pr(>Chisq)": [nan, wald_p_value(statistic, count, inf)]}
    equations = [_equation(*each, parameters.estimated_names) for each in zip(matrix, targets, strict=True)]
    heading = ["\nLinear hypothesis test:", *equations, "", "Model 1: restricted model"]
    heading += [f"Model 2: {model.formula}", ""]
    if not covariance.is_own:
        is_named = isinstance(vcov, str | Formula)  # a call that car takes too keeps car's text
        heading += [covariance.note if is_named else "Note: Coefficient covariance matrix supplied.", ""]
    heading += [f"{note}\n" for note in separation_notes(model)]
    return anova_table(columns, ["1", "2"], heading)


class WaldTest(FrozenReport):
    """What `wald_test` returns. `result` holds "chi2", and "Ftest" if it was given `df`."""

    def __init__(self, statistic: float, count: int, df: float | None) -> None:
        chance = wald_p_value(statistic, count, inf)
        self.result = {"chi2": NamedVector({"chi2": statistic, "df": count, "P": chance})}
        if df is not None:
            ratio, chance = statistic / count, wald_p_value(statistic, count, df)
            self.result["Ftest"] = NamedVector({"Fstat": ratio, "df1": count, "df2": df, "P": chance})

    def text(self) -> str:
        statistic, count, chance = self.result["chi2"]
        lines = ["Wald test:", "----------", "", "Chi-squared test:"]
        lines.append(f"X2 = {_brief(statistic)}, df = {count:g}, P(> X2) = {_brief(chance)}")
        if "Ftest" in self.result:
            ratio, _, df, chance = self.result["Ftest"]
            figures = f"df1 = {count:g}, df2 = {as_character(df)}, P(> W) = {format_number(chance, 2)}"
            lines += ["", "F test:", f"W = {_brief(ratio)}, {figures}"]
        return "\n".join(lines)


def _brief(value: float) -> str:
    return format_number(value, 2, nsmall=1)


def wald_test(
    Sigma: Any,
    b: Any,
    Terms: Names | None = None,
    L: Any = None,
    H0: float | Sequence[float] | None = None,
    df: float | None = None,
) -> WaldTest:
    """Wald's test for coefficients `b` with the covariance `Sigma`, as aod's `wald.test`.

    `Terms` names the coefficients that are tested, or `L` has a row for each combination of them. `H0` gives
    their values under the hypothesis, by default 0. With `df` there is an F test too.

    >>> from rglm import *
    >>> fit = glm("low ~ factor(race) + smoke", data("birthwt"))
    >>> wald_test(b=coef(fit), Sigma=vcov(fit), Terms=["factor(race)2", "factor(race)3"])
    Wald test:
    ----------
    <BLANKLINE>
    Chi-squared test:
    X2 = 9.1, df = 2, P(> X2) = 0.01
    """
    if (Terms is None) == (L is None):
        raise RglmError("wald_test() needs either Terms, the names of coefficients, or the matrix L.")
    if df is not None and not df > 0:
        raise RglmError(f"df must be a positive number, not {df}.")
    names, values, covariance = estimates_with_covariance(b, Sigma, "Sigma")
    if Terms is None:
        matrix = _as_matrix(L, "L", len(values))
    else:
        matrix = _as_matrix(np.eye(len(values))[positions_of(Terms, names)], "Terms", len(values))
    kept = ~np.isnan(values)
    if matrix[:, ~kept].any():
        raise RglmError("The hypothesis involves an aliased (NA) coefficient, which cannot be estimated.")
    targets = _targets(H0, "H0", len(matrix))
    statistic = _statistic(matrix[:, kept], targets, values[kept], covariance[np.ix_(kept, kept)])
    return WaldTest(statistic, len(matrix), df)


def estimates_with_covariance(estimates: Any, matrix: Any, argument: str) -> tuple[list[str], Floats, Floats]:
    """A user's vector with its names, if it has any, and a covariance matrix in the same order."""
    vector = pd.Series(estimates) if isinstance(estimates, dict) else estimates
    values = np.ravel(as_numbers(vector, "The estimates"))
    names = [str(name) for name in vector.index] if isinstance(vector, pd.Series) else []
    if shape_of(matrix, argument) != (len(values),) * 2:
        raise RglmError(f"{argument} must be the covariance matrix of the {len(values)} estimates.")
    if names and isinstance(matrix, pd.DataFrame) and not pd.api.types.is_integer_dtype(matrix.columns):
        if not {*matrix.index} == {*matrix.columns} == {*names}:
            raise RglmError(f"The names of {argument} are not those of the estimates.")
        matrix = matrix if list(matrix.index) == list(matrix.columns) == names else matrix.loc[names, names]
    return names, values, as_numbers(matrix, argument)

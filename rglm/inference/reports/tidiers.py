"""broom's `tidy` and `glance`: results as plain data frames."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import Any, Literal

import numpy as np
import pandas as pd

from rglm.base.htest import HTest
from rglm.contract.capabilities import HasLikelihood, HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.inference.anova_table import AnovaTable
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.intervals import coefficient_table, table_with_limits, wald_name
from rglm.inference.coefficients.limits import wald_limits
from rglm.inference.coefficients.noted import Noted
from rglm.inference.coefficients.wald import CoefficientTests
from rglm.support.arguments import Level, Names
from rglm.support.arrays import Floats
from rglm.support.boundary import checked
from rglm.support.conditions import CallError, RglmError

_COLUMNS = ["estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high"]
_MIXED_ONLY = "effects= applies to models from lmer() and glmer()."
_ANOVA_COLUMNS = {
    **dict.fromkeys(("F", "F value", "F values", "Chisq", "LR Chisq"), "statistic"),
    **dict.fromkeys(("Pr(>F)", "Pr(>Chi)", "Pr(>Chisq)"), "p.value"),
    **dict.fromkeys(("Resid. Df", "Res.Df"), "df.residual"),
    **dict.fromkeys(("Sum Sq", "Sum of Sq"), "sumsq"),
    "Df": "df",
    "#Df": "X.Df",
    "Deviance": "deviance",
    "Resid. Dev": "residual.deviance",
    "Mean Sq": "meansq",
    "RSS": "rss",
}


class TidyFrame(Noted, pd.DataFrame):  # type: ignore[misc]
    """A pandas DataFrame in every way, but that it goes into documents as rglm's other tables do."""

    @property
    def _constructor(self) -> type[TidyFrame]:
        return TidyFrame

    def _shown_note(self) -> str:
        return self.note * any(name in self for name in ("std.error", "p.value", "conf.low", "conf.high"))


@singledispatch
def parameter_labels(model: HasParameters) -> dict[str, Sequence[str]]:
    """The columns of `tidy` that say which parameter a row is."""
    parameters = model.parameters
    return ({"component": parameters.parts} if any(parameters.parts) else {}) | {"term": parameters.columns}


def _tidy_coefficients(labels: Mapping[str, Any], table: Floats, exponentiate: bool, note: str) -> TidyFrame:
    """`table` has four columns, or six with the limits."""
    frame = TidyFrame({**labels, **dict(zip(_COLUMNS, table.T, strict=False))})
    for name in {"estimate", "conf.low", "conf.high"}.intersection(frame.columns if exponentiate else ()):
        with np.errstate(over="ignore"):
            frame[name] = np.exp(frame[name])
    frame.note = note
    return frame


@singledispatch
def tidy_model(
    model: HasParameters,
    covariance: ChosenCovariance,
    level: float | None,
    method: str | None,
    exponentiate: bool,
    effects: Names | None,
) -> TidyFrame:
    """What `tidy` gives for a kind of model. Without a `level` it has no limits."""
    if effects is not None:
        raise RglmError(_MIXED_ONLY)
    if level is None:
        table, note = coefficient_table(covariance), covariance.note * (not covariance.is_own)
    else:
        method = method or ("profile" if covariance.is_own else "wald")
        table, kind = table_with_limits(covariance, list(range(len(model.parameters.values))), level, method)
        note = covariance.note_with(level, kind)
    return _tidy_coefficients(parameter_labels(model), table, exponentiate, note)


def _tidy_coeftest(tests: CoefficientTests, level: float | None, exponentiate: bool) -> TidyFrame:
    table, note = tests.to_numpy(float), tests.note
    if level is not None:
        table = np.hstack([table, wald_limits(table[:, 0], table[:, 1], level, tests.df)])
        note = f"{tests.errors} Limits: {100 * level:g}% {wald_name(tests.df)}."
    return _tidy_coefficients({"term": list(tests.index)}, table, exponentiate, note)


def _tidy_anova(table: AnovaTable) -> TidyFrame:
    terms = [str(label).strip().removeprefix("+ ") for label in table.index]
    formulas = re.split(r"^Model +\d+: ", "\n".join(table.heading), flags=re.MULTILINE)[1:]
    if formulas and all(term.isdigit() and 0 < int(term) <= len(formulas) for term in terms):
        terms = [" ".join(formulas[int(term) - 1].split()) for term in terms]
    columns = {
        _ANOVA_COLUMNS.get(name, name.replace(" ", ".")): table[name].to_numpy() for name in table.columns
    }
    return TidyFrame({"term": terms, **columns})


def _tidy_test(test: HTest) -> TidyFrame:
    estimates = [] if test.estimate is None else list(test.estimate)
    names = ["estimate"] if len(estimates) == 1 else [f"estimate{n + 1}" for n in range(len(estimates))]
    row: dict[str, Any] = dict(zip(names, estimates, strict=True))
    if test.method.startswith(("Welch", " Two Sample")):
        row = {"estimate": estimates[0] - estimates[1], **row}
    row |= {"statistic": test.statistic} if test.statistic_name else {}
    row["p.value"] = test.p_value
    if test.parameter is not None:
        values = np.atleast_1d(test.parameter)
        names = [name.replace(" ", ".") for name in test.parameter_name or ()]
        row |= dict(zip(["parameter"] if len(values) == 1 else names, values, strict=True))
    if test.conf_int is not None:
        row["conf.low"], row["conf.high"] = test.conf_int
    row["method"] = test.method
    return TidyFrame([row if test.alternative is None else {**row, "alternative": test.alternative}])


@singledispatch
def tidy_result(x: object, level: float | None, exponentiate: bool, **options: Any) -> TidyFrame:
    """Another result registers its rows here. Without a `level` it has no limits."""
    raise RglmError(f"tidy() takes a model, a coeftest, an anova table or a test, not a {type(x).__name__}.")


def tidy(
    x: Any,
    conf_int: bool = False,
    conf_level: Level = 0.95,
    exponentiate: bool = False,
    *,
    conf_method: Literal["profile", "wald"] | None = None,
    vcov: Vcov = None,
    effects: Names | None = None,
    **options: Any,
) -> TidyFrame:
    """A row for each coefficient of a model or a `coeftest`, as broom's `tidy`; or an anova table or a test.

    A model's intervals are those of `confint`; `conf_method="wald"` is quicker and needs no rows.
    `vcov` is another covariance, as in `coeftest`, and gives Wald limits. A line under the table says which.
    `exponentiate` applies to the estimates and their limits, and not to the standard errors.
    `effects` chooses among the parameters of a mixed model, such as "fixed".

    >>> from rglm import *
    >>> tidy(glm("am ~ wt", data("mtcars"))).round(3)
              term  estimate  std.error  statistic  p.value
    0  (Intercept)    12.040      4.510      2.670    0.008
    1           wt    -4.024      1.436     -2.801    0.005
    """
    level = conf_level if conf_int else None
    is_known = isinstance(x, Fitted | CoefficientTests | AnovaTable | HTest)
    if is_known and options:
        raise CallError(f"tidy() has no argument {min(options)} for a {type(x).__name__}.")
    if isinstance(x, Fitted):
        model = require(x, HasParameters, "tidy")
        covariance = ChosenCovariance(model, vcov)
        return tidy_model(model, covariance, level, conf_method, exponentiate, effects)
    if effects is not None:
        raise RglmError(_MIXED_ONLY)
    if vcov is not None:
        raise RglmError(f"vcov applies to a model, not to a {type(x).__name__}.")
    if conf_method == "profile":
        raise RglmError(f'conf_method="profile" applies to a model, not to a {type(x).__name__}.')
    if isinstance(x, CoefficientTests):
        return _tidy_coeftest(x, level, exponentiate)
    if not isinstance(x, AnovaTable | HTest):
        return checked(tidy_result.dispatch(type(x)))(x, level, exponentiate, **options)
    if conf_int or exponentiate:
        raise RglmError("conf_int and exponentiate apply to a model's coefficients, not to a table of tests.")
    return _tidy_anova(x) if isinstance(x, AnovaTable) else _tidy_test(x)


@singledispatch
def fit_measures(model: HasParameters) -> dict[str, float]:
    """The columns of `glance`."""
    counts = {"df.residual": model.df_residual, "nobs": model.nobs()}
    if not isinstance(model, HasLikelihood):
        return counts
    likelihood = model.logLik()
    criteria = {"AIC": likelihood.criterion(2), "BIC": likelihood.criterion(None)}
    return {"logLik": float(likelihood), **criteria, "deviance": model.deviance, **counts}


def glance(x: Fitted) -> TidyFrame:
    """One row of figures for the whole model, as broom's `glance`.

    >>> from rglm import *
    >>> glance(glm("am ~ wt", data("mtcars")))[["AIC", "deviance", "nobs"]].round(2)
         AIC  deviance  nobs
    0  23.18     19.18    32
    """
    return TidyFrame([fit_measures(require(x, HasParameters, "glance"))])

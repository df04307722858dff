"""Wald tests of coefficients, singly and jointly, from a covariance of the user's choice."""

from __future__ import annotations

from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.contract.capabilities import NO_TERM, HasParameters, two_sided
from rglm.contract.fitted import Fitted, require
from rglm.design.formula import Formula
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import checked_df, percent_labels, positions_of, wald_limits
from rglm.inference.coefficients.noted import Noted, noted
from rglm.printing.coefmat import Coefmat, coefmat
from rglm.printing.frame_text import labels
from rglm.printing.labelled import NamedMatrix
from rglm.printing.markup import Element
from rglm.printing.numbers import mark_nan
from rglm.support.arguments import Names
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError


def wald_statistic(model: HasParameters, covariance: Floats, positions: Ints) -> tuple[float, int]:
    """The statistic for the hypothesis that these parameters are zero, and how many are not aliased."""
    estimated = np.flatnonzero(model.parameters.is_estimated)
    columns, places, _ = np.intersect1d(estimated, positions, return_indices=True)
    return quadratic_form(model.parameters.values[columns], covariance[np.ix_(places, places)]), len(columns)


def quadratic_form(estimates: Floats, covariance: Floats) -> float:
    """Wald's statistic for the hypothesis that these are zero. NaN if their covariance is singular."""
    with np.errstate(invalid="ignore"):
        errors = np.sqrt(covariance.diagonal())
    if not (np.isfinite(covariance).all() and (errors > 0).all()):
        return nan
    z = estimates / errors
    solved, _, rank, _ = np.linalg.lstsq(covariance / np.outer(errors, errors), z, None)
    return float(z @ solved) if rank == len(z) else nan


def wald_p_value(statistic: float, count: int, df: float) -> float:
    """For `count` restrictions: by the F of `statistic / count`, or with an infinite `df` by chi-squared."""
    if df == inf:
        return float(scipy.special.chdtrc(count, statistic))
    return float(scipy.special.fdtrc(count, df, statistic / count))


class CoefficientTests(Noted, NamedMatrix):  # type: ignore[misc]
    """A matrix that prints as lmtest's class "coeftest". What is made from it is an ordinary matrix."""

    _metadata = ["df", "note", "errors"]  # noqa: RUF012
    df: float = inf
    errors = ""
    """Which standard errors it has, whether or not it prints that."""

    def _title(self) -> str:
        return f"{'z' if self.df == inf else 't'} test of coefficients:"

    def _formatted(self, digits: int | None = None) -> Coefmat:
        return coefmat(self.to_numpy(float), labels(self.index), labels(self.columns), digits=digits)

    def __repr__(self) -> str:
        if self.shape[1] != 4:
            return super().__repr__()
        return self._with_note(f"\n{self._title()}\n\n{self._formatted().text()}") + "\n"

    def _blocks(self, digits: int | None) -> list[Element]:
        if self.shape[1] != 4:
            return super()._blocks(digits)
        return [self._title(), *self._formatted(digits).blocks()]


def tests_of(covariance: ChosenCovariance, df: float) -> pd.DataFrame:
    """Every parameter's estimate, standard error, statistic and p-value, under R's headings."""
    parameters, errors, letter = covariance.model.parameters, covariance.parameter_errors(), "tz"[df == inf]
    with np.errstate(all="ignore"):
        statistics = parameters.values / errors
    tests = mark_nan(np.column_stack([statistics, two_sided(statistics, df)]))
    tests[~parameters.is_estimated] = np.nan
    heads = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
    return pd.DataFrame(np.column_stack([parameters.values, errors, tests]), list(parameters.names), heads)


def coeftest(x: Fitted, vcov: Vcov = None, df: float | None = None, **options: Any) -> CoefficientTests:
    """Test each coefficient with the covariance of your choice, as lmtest's `coeftest`.

    `vcov` is a type such as "HC1", clusters such as "~ site", a matrix, or a function of the model, which
    gets any further arguments. The tests are t tests for an `lm` and z tests otherwise, unless you give `df`.

    >>> from rglm import *
    >>> coeftest(lm("dist ~ speed", data("cars")), vcov=vcovHC, type="HC1")["Std. Error"]
    (Intercept)       speed
       5.656150    0.406902
    """
    model = require(x, HasParameters, "coeftest")
    if vcov is None:
        vcov = options.pop("vcov_", None)  # lmtest spells it `vcov.`
    if options and not callable(vcov):
        raise RglmError(f"{min(options)}= goes to the function that vcov names, as in vcov=vcovHC.")
    given: Any = vcov(model, **options) if callable(vcov) else vcov
    covariance, is_estimated = ChosenCovariance(model, given), model.parameters.is_estimated
    df = checked_df(model.coeftest_df if df is None else df)
    # As in lmtest, an aliased coefficient has a row only if it has one in the covariance.
    is_whole = covariance.is_own or np.shape(given) == (len(is_estimated),) * 2
    shown = (is_estimated | is_whole) & (model.parameters.terms != NO_TERM)
    table = CoefficientTests(tests_of(covariance, df)[shown])
    table.df, table.errors = df, covariance.note
    # A call that lmtest takes too keeps lmtest's text.
    table.note = covariance.note * isinstance(vcov, str | Formula)
    return table


def coefci(
    x: Fitted,
    parm: Names | None = None,
    level: float = 0.95,
    vcov: Vcov = None,
    df: float | None = None,
    **options: Any,
) -> NamedMatrix:
    """Wald intervals with the covariance of your choice, as lmtest's `coefci`. See `coeftest`.

    >>> from rglm import *
    >>> coefci(lm("dist ~ speed", data("cars")), "speed", vcov=vcovHC)
             2.5 %  97.5 %
    speed 3.072788 4.79203
    """
    tests = coeftest(require(x, HasParameters, "coefci"), vcov, df, **options)
    chosen = positions_of(parm, list(tests.index))
    table = tests.to_numpy()[chosen]
    limits = wald_limits(table[:, 0], table[:, 1], level, tests.df)
    return noted(NamedMatrix(limits, tests.index[chosen], percent_labels(level)), tests.note)

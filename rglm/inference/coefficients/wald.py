"""Wald tests and intervals of coefficients, from a covariance of the user's choice."""

from __future__ import annotations

from math import inf, isnan
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.base.frame_text import labels
from rglm.base.labelled import NamedMatrix
from rglm.design.vector import some
from rglm.inference.coefficients.intervals import confint_default, percent_labels
from rglm.inference.diagnostics.influence import fitted_names
from rglm.inference.protocols import Estimates
from rglm.inference.requirements import as_fit
from rglm.support.arguments import check_level
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn
from rglm.text.coefmat import Coefmat, coefmat
from rglm.text.markup import Block
from rglm.text.numbers import NAN, mark_nan

__all__ = ["coefci", "coeftest"]


def checked_df(df: object) -> float:
    """Degrees of freedom for Student's t. Infinity, and as in R zero, stand for the normal distribution."""
    if not isinstance(df, Real) or isnan(df) or float(df) < 0:
        raise RglmError(f"df must be a positive number, or inf for the normal distribution, not {df!r}.")
    return float(df) or inf


def two_sided(statistics: Floats, df: float) -> Floats:
    lower = -abs(statistics)
    return np.asarray(2 * (scipy.special.ndtr(lower) if df == inf else scipy.special.stdtr(df, lower)))


def wald_limits(estimates: Floats, errors: Floats, level: float, df: float) -> Floats:
    """A row of two limits for each estimate."""
    upper = (1 + level) / 2
    quantile = scipy.special.ndtri(upper) if df == inf else scipy.special.stdtrit(df, upper)
    return np.asarray(estimates[:, None] + np.outer(quantile * errors, [-1, 1]))


def given_covariance(model: Estimates, vcov: Any) -> pd.DataFrame:
    """A user's matrix in the model's order. It may have or lack the aliased coefficients."""
    every, fitted = list(model.design.column_names), fitted_names(model)
    if isinstance(vcov, pd.DataFrame) and not pd.api.types.is_integer_dtype(vcov.columns):
        for names in (every, fitted):
            if list(vcov.index) == list(vcov.columns) == names:
                return vcov
            if vcov.shape == (len(names), len(names)) and set(vcov.index) == set(vcov.columns) == set(names):
                return vcov.loc[names, names]
    elif isinstance(vcov, pd.DataFrame | np.ndarray | list):
        for names in (every, fitted):
            if np.shape(vcov) == (len(names), len(names)):
                return pd.DataFrame(np.asarray(vcov, dtype=float), index=names, columns=names)
    raise RglmError(
        f"vcov must be the covariance matrix of this model's {len(fitted)} coefficients ({some(fitted)}), "
        "or a function that gives it, such as vcovHC."
    )


def standard_errors(variances: Floats) -> Floats:
    if (variances < 0).any():
        warn("Some variances are negative, so their standard errors are NaN. vcovCL(fix=True) mends that.")
    return np.where(variances < 0, NAN, np.sqrt(abs(variances)))


def _estimates_and_errors(model: Estimates, vcov: Any, options: dict[str, Any]) -> pd.DataFrame:
    if vcov is None:
        vcov = options.pop("vcov_", None)  # lmtest spells it `vcov.`
    if options and not callable(vcov):
        raise RglmError(f"{min(options)}= goes to the function that vcov names, as in vcov=vcovHC.")
    matrix = model.vcov() if vcov is None else vcov(model, **options) if callable(vcov) else vcov
    covariance = given_covariance(model, matrix)
    estimates = model.solution.coefficients
    if len(covariance) < len(estimates):
        estimates = estimates[model.solution.covariance.columns]
    errors = standard_errors(covariance.to_numpy(float).diagonal())
    return pd.DataFrame({"estimate": estimates, "error": errors}, index=covariance.index)


def _df_of(model: Estimates, df: float | None) -> float:
    return checked_df(df if df is not None else model.df_residual if model.kind == "lm" else inf)


class CoefficientTests(NamedMatrix):
    """A matrix that prints as lmtest's class "coeftest". What is made from it is an ordinary matrix."""

    _metadata = ["df"]  # noqa: RUF012
    df: float = inf

    def _title(self) -> str:
        return f"{'z' if self.df == inf else 't'} test of coefficients:"

    def _formatted(self, digits: int | None = None) -> Coefmat:
        return coefmat(self.to_numpy(float), labels(self.index), labels(self.columns), digits=digits)

    def __repr__(self) -> str:
        if self.shape[1] != 4:
            return super().__repr__()
        return f"\n{self._title()}\n\n{self._formatted().text()}\n"

    def _blocks(self, digits: int | None) -> list[Block]:
        if self.shape[1] != 4:
            return super()._blocks(digits)
        return [self._title(), *self._formatted(digits).blocks()]


def coeftest(model: Estimates, vcov: Any = None, df: float | None = None, **options: Any) -> CoefficientTests:
    """Test each coefficient with the covariance of your choice, as lmtest's `coeftest`.

    `vcov` is a matrix, or a function of the model, which gets any further arguments. The tests are t
    tests for an `lm` and z tests otherwise, unless you give `df`.

    >>> from rglm import *
    >>> coeftest(lm("dist ~ speed", data("cars")), vcov=vcovHC, type="HC1")["Std. Error"]
    (Intercept)       speed
       5.656150    0.406902
    """
    as_fit(model, "coeftest")
    figures, df = _estimates_and_errors(model, vcov, options), _df_of(model, df)
    estimates, errors = figures.to_numpy().T
    with np.errstate(all="ignore"):
        statistics = estimates / errors
    tests = np.column_stack([statistics, two_sided(statistics, df)])
    tests = np.where(np.isnan(estimates)[:, None], np.nan, mark_nan(tests))
    letter = "z" if df == inf else "t"
    table = CoefficientTests(
        np.column_stack([estimates, errors, tests]),
        index=figures.index,
        columns=["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"],
    )
    table.df = df
    return table


def coefci(
    model: Estimates,
    parm: str | list[str] | None = None,
    level: float = 0.95,
    vcov: Any = None,
    df: float | None = None,
    **options: Any,
) -> NamedMatrix:
    """Wald intervals with the covariance of your choice, as lmtest's `coefci`. See `coeftest`.

    >>> from rglm import *
    >>> coefci(lm("dist ~ speed", data("cars")), "speed", vcov=vcovHC)
             2.5 %  97.5 %
    speed 3.072788 4.79203
    """
    as_fit(model, "coefci")
    figures = _estimates_and_errors(model, vcov, options)
    if parm is not None:
        figures = figures.reindex(confint_default(model, parm).index)
    estimates, errors = figures.to_numpy().T
    limits = wald_limits(estimates, errors, check_level(level), _df_of(model, df))
    return NamedMatrix(limits, index=figures.index, columns=percent_labels(level))

"""Generalised linear models."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import inf
from typing import Any, ClassVar, Literal, overload

import pandas as pd
import scipy

from rglm.classify.curve import ROC
from rglm.design.formula import Formula, as_formula
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.reports.tidiers import fit_measures
from rglm.model.arguments import as_control, data_and_family_of
from rglm.model.prediction import PredictionWithErrors
from rglm.model.text import missing_lines, with_notes
from rglm.models.glm import prediction, scoring
from rglm.models.glm.fitting import Settings
from rglm.models.glm.methods import Regression
from rglm.models.glm.summary import GLMSummary
from rglm.printing.labelled import NamedVector
from rglm.printing.numbers import format_number, signif
from rglm.printing.options import digits_or
from rglm.solver.families.builtin import FamilyLike, as_family, binomial
from rglm.solver.families.family import Family
from rglm.solver.irls.control import Control
from rglm.solver.irls.firth import penalised_statistics
from rglm.support.arguments import Names, match_arg
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class GLM(Regression, saved_as="glm"):
    """What `glm` returns: R's class "glm". Its attributes are R's components, with underscores for dots.

    >>> from rglm import *
    >>> fit = glm("am ~ wt", data("mtcars"))
    >>> round(fit.deviance, 3), fit.df_residual, fit.iter
    (19.176, 30, 6)
    """

    function = "glm"
    own_arguments: ClassVar[tuple[str, ...]] = ("family", "start", "control", "method", *Control._fields)

    coeftest_df = inf
    confusion_matrix = scoring.confusion_matrix

    @property
    def aic(self) -> float:
        return self.AIC()

    @property
    def iter(self) -> int:
        return self.solution.iterations

    @property
    def converged(self) -> bool:
        return self.solution.converged

    @property
    def boundary(self) -> bool:
        """Whether the maximum lies on the boundary of the valid means."""
        return self.solution.boundary

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def infinite(self) -> NamedVector:
        """For each coefficient: 0 if it is finite; under separation Inf, -Inf, or NaN for either sign."""
        return NamedVector(self.infinite_parameters(), index=list(self.design.column_names))

    @property
    def linear_predictors(self) -> pd.Series[float]:
        return self._component(self.row_values.predictor)

    def summary(
        self,
        dispersion: float | None = None,
        correlation: bool = False,
        *,
        digits: int | None = None,
        show_residuals: bool = False,
        signif_stars: bool = True,
        vcov: Vcov = None,
    ) -> GLMSummary:
        """R's `summary.glm`, with the arguments of its `print` method. `vcov` is as in `coeftest`."""
        _check_dispersion(dispersion)
        if self.is_penalised and dispersion not in (None, 1):
            raise RglmError('The tests of a Firth fit take no dispersion=. For robust ones, give vcov="HC0".')
        residuals = self._shown_residuals() if show_residuals else None
        return GLMSummary(self, dispersion, residuals, correlation, digits, signif_stars, vcov)

    @cached_property
    def penalised_tests(self) -> tuple[Floats, Floats]:
        """For each coefficient of a Firth fit, the penalised likelihood-ratio statistic and its p-value."""
        statistics = penalised_statistics(self.observations.rows, self.family, self.solution)
        return statistics, scipy.special.chdtrc(1, statistics)

    def parameter_tests(self) -> tuple[Floats, Floats]:
        if not self.is_penalised:
            return super().parameter_tests()
        statistics, p_values = self.penalised_tests
        return statistics[self.parameters.is_estimated], p_values[self.parameters.is_estimated]

    @overload
    def predict(
        self, newdata: Any = None, type: Literal["link", "response"] = "link"
    ) -> pd.Series[float]: ...
    @overload
    def predict(
        self, newdata: Any = None, *, se_fit: Literal[True], **options: Any
    ) -> PredictionWithErrors: ...
    @overload
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: Literal["confidence"],
        se_fit: Literal[False] = False,
        **options: Any,
    ) -> pd.DataFrame: ...
    @overload
    def predict(
        self,
        newdata: Any = None,
        type: Literal["link", "response", "terms"] = "link",
        se_fit: bool = False,
        dispersion: float | None = None,
        terms: Names | None = None,
        *,
        interval: Literal["none", "confidence"] = "none",
        level: float = 0.95,
        vcov: Vcov = None,
    ) -> Any: ...
    def predict(  # type: ignore[misc]
        self,
        newdata: Any = None,
        type: Literal["link", "response", "terms"] = "link",
        se_fit: bool = False,
        dispersion: float | None = None,
        terms: Names | None = None,
        *,
        interval: Literal["none", "confidence"] = "none",
        level: float = 0.95,
        vcov: Vcov = None,
    ) -> Any:
        """R's `predict.glm`: on the scale of the "link" or of the "response", or by "terms".

        `interval="confidence"`, which R ignores, gives Wald limits worked out on the scale of the link.
        `vcov` is another covariance for those and for `se_fit`, as in `coeftest`.
        """
        if interval != "none" and (type == "terms" or dispersion is not None):
            raise RglmError('interval= cannot be combined with type="terms" or dispersion=. Use se_fit=True.')
        _check_dispersion(dispersion)
        return prediction.predict(self, newdata, type, se_fit, dispersion, terms, interval, level, vcov)

    def roc(self, newdata: Any = None) -> ROC:
        """The ROC curve of the fitted chances. Rows count by their weights."""
        return scoring.roc_of(self, newdata)

    def text(self) -> str:
        figures = signif([self.null_deviance, self.deviance, self.AIC()], digits_or(None, fewer=3))
        null, residual, criterion = map(format_number, figures)
        lines = [
            f"\nCall:  {self.call.text()}\n",
            self._coefficients_text() or "No coefficients\n",
            f"\nDegrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *missing_lines(self.figures.n_missing),
            f"Null Deviance:\t    {null} ",
            f"Residual Deviance: {residual} \tAIC: {criterion}",
        ]
        return with_notes("\n".join(lines), self.faults())

    def changed_settings(self, changes: dict[str, Any]) -> Settings:
        family = as_family(changes.get("family", self.family))
        method = _checked_method(changes.get("method", self.method), family)
        is_default = self.settings.is_default_family and "family" not in changes
        return Settings(family, self._changed_control(changes), method, is_default)

    def _changed_control(self, changes: dict[str, Any]) -> Control:
        alone = {name: changes.pop(name, None) for name in Control._fields}
        control = changes["control"] = as_control(changes.get("control", self.control), **alone)
        return control


@fit_measures.register
def _measures(model: GLM) -> dict[str, float]:
    null = {"null.deviance": model.null_deviance, "df.null": model.df_null}
    return null | fit_measures.dispatch(object)(model)


def _check_dispersion(dispersion: float | None) -> None:
    if dispersion is not None and not dispersion > 0:
        raise RglmError(f"dispersion must be a positive number, not {dispersion!r}.")


def _checked_method(method: str | None, family: Family) -> str:
    chosen = "glm.fit" if method is None else match_arg(method, ("glm.fit", "firth"), "method")
    if chosen == "firth" and (family.family != "binomial" or family.is_bounded):
        raise RglmError(
            'method="firth" needs the binomial family with a link such as logit, probit, cloglog or cauchit, '
            f"not {family.family} with the {family.link} link."
        )
    return chosen


def glm(
    formula: str | Formula,
    *data_and_family: Any,
    data: Any = None,
    family: FamilyLike | None = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    start: Any = None,
    offset: Any = None,
    control: Control | Mapping[str, Any] | None = None,
    method: str | None = None,
    contrasts: Mapping[str, Any] | None = None,
    maxit: int | None = None,
    epsilon: float | None = None,
    trace: bool | None = None,
) -> GLM:
    """Fit a generalised linear model, as R's `glm`. The family is binomial unless you give another.

    The data and the family follow the formula in either order. The data is a pandas, polars or Dask
    frame, an Arrow table or a dict; names that it lacks are looked up among your variables. `weights`,
    `offset` and `subset` are R expressions in strings, or arrays. `method="firth"` gives a binomial
    model finite estimates under separation.

    Every fit is checked on the exact likelihood. Where R's iteration fails, the true maximum is found.

    >>> from rglm import *
    >>> fit = glm("default ~ balance + student", data("Default"))
    >>> coef(fit)
      (Intercept)       balance    studentYes
    -10.749495878   0.005738104  -0.714877620
    """
    formula = as_formula(formula)
    data, family = data_and_family_of("glm", data_and_family, data, family)
    chosen = as_family(binomial if family is None else family)
    control = as_control(control, maxit=maxit, epsilon=epsilon, trace=trace)
    return GLM.from_call(
        Settings(chosen, control, _checked_method(method, chosen), is_default_family=family is None),
        formula=formula,
        data=data,
        family=binomial if family is None else family,
        weights=weights,
        subset=subset,
        na_action=na_action,
        offset=offset,
        contrasts=contrasts,
        start=start,
        control=control,
        method=method,
    )

"""Linear models: the gaussian case of the same solver, with R's own summary."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import nan
from typing import Any, Literal, Self, overload

import pandas as pd
import scipy

from rglm.design.formula import Formula
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.reports.tidiers import fit_measures
from rglm.model.prediction import PredictionWithErrors
from rglm.models.glm import prediction
from rglm.models.glm.fitting import Settings
from rglm.models.glm.methods import Regression
from rglm.models.glm.saved import IRLSState
from rglm.models.glm.summary import LMSummary
from rglm.solver.families.builtin import gaussian
from rglm.storage.design import require
from rglm.support.arguments import Names
from rglm.support.conditions import RglmError, warn


class LM(Regression, saved_as="lm"):
    """What `lm` returns: R's class "lm". Its attributes are R's components, with underscores for dots.

    >>> from rglm import *
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> fit.rank, fit.df_residual
    (2, 48)
    """

    function = "lm"
    is_least_squares, usual_cluster_type, has_profile_intervals = True, "HC1", False

    @classmethod
    def from_state(cls, state: IRLSState) -> Self:
        model = super().from_state(state)
        require(model.family.is_linear and "explained" in vars(model) and not model.is_penalised, "kind")
        return model

    @cached_property
    def explained(self) -> float:
        """The model's sum of squares. Taking one deviance from another would lose it when it is small."""
        rows = self.observations.rows
        raw = rows.layout.raw(self.solution.coefficients)
        if self.design.terms.intercept:  # the fitted values are centred
            raw[0] = 0
            total = rows.reduce(lambda block: block.outcome.weighted(block.times(raw)).sum())
            raw[0] = -total / self.totals.weight
        return float(rows.reduce(lambda block: block.outcome.weighted(block.times(raw) ** 2).sum()))

    def summary(
        self,
        correlation: bool = False,
        *,
        digits: int | None = None,
        signif_stars: bool = True,
        vcov: Vcov = None,
    ) -> LMSummary:
        """R's `summary.lm`, with the arguments of its `print` method. `vcov` is as in `coeftest`."""
        largest = max(abs(self.totals.low), abs(self.totals.high))
        if self.df_residual and self.deviance <= 1e-30 * largest**2 * self.totals.weight:
            warn("The fit is essentially perfect, so its standard errors and tests are only rounding errors.")
        residuals = self._shown_residuals() if self.df_residual else None
        return LMSummary(self, self.explained, residuals, correlation, digits, signif_stars, vcov)

    @overload
    def predict(self, newdata: Any = None) -> pd.Series[float]: ...
    @overload
    def predict(
        self, newdata: Any = None, *, se_fit: Literal[True], **options: Any
    ) -> PredictionWithErrors: ...
    @overload
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: Literal["confidence", "prediction"],
        se_fit: Literal[False] = False,
        **options: Any,
    ) -> pd.DataFrame: ...
    @overload
    def predict(
        self,
        newdata: Any = None,
        se_fit: bool = False,
        *,
        interval: Literal["none", "confidence", "prediction"] = "none",
        level: float = 0.95,
        type: Literal["response", "link", "terms"] = "response",
        terms: Names | None = None,
        vcov: Vcov = None,
    ) -> Any: ...
    def predict(  # type: ignore[misc]
        self,
        newdata: Any = None,
        se_fit: bool = False,
        *,
        interval: Literal["none", "confidence", "prediction"] = "none",
        level: float = 0.95,
        type: Literal["response", "link", "terms"] = "response",
        terms: Names | None = None,
        vcov: Vcov = None,
    ) -> Any:
        """R's `predict.lm`. `interval` is "confidence" for the mean, or "prediction" for a new response."""
        if type == "terms" and interval != "none":
            raise RglmError('type="terms" has no intervals. Use se_fit=True for the standard errors.')
        if interval == "prediction" and newdata is not None and self.totals.has_weights:
            warn("The model has weights; these prediction intervals are for new responses of weight 1.")
        scale = "terms" if type == "terms" else "link"
        return prediction.predict(self, newdata, scale, se_fit, None, terms, interval, level, vcov)

    def text(self) -> str:
        return f"\nCall:\n{self.call.text()}\n\n{self._coefficients_text() or 'No coefficients'}\n"


@fit_measures.register
def _measures(model: LM) -> dict[str, float]:
    summary = model.summary()
    statistic, df, df_residual = (nan, nan, nan) if summary.fstatistic is None else summary.fstatistic
    shares = {"r.squared": summary.r_squared, "adj.r.squared": summary.adj_r_squared, "sigma": summary.sigma}
    p_value = float(scipy.special.fdtrc(df, df_residual, statistic))
    test = {"statistic": statistic, "p.value": p_value, "df": df}
    return shares | test | fit_measures.dispatch(object)(model)


def lm(
    formula: str | Formula,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    *,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
) -> LM:
    """Fit a linear model by least squares, as R's `lm`. The arguments are those of `glm`.

    >>> from rglm import *
    >>> coef(lm("dist ~ speed", data("cars")))
    (Intercept)       speed
     -17.579095    3.932409
    """
    return LM.from_call(
        Settings(gaussian()),
        formula=formula,
        data=data,
        weights=weights,
        subset=subset,
        na_action=na_action,
        offset=offset,
        contrasts=contrasts,
    )

"""R's verbs. Each passes on to the method or the component of the same name."""

from __future__ import annotations

from typing import Any, Literal, TypeVar, overload

import numpy as np
import pandas as pd

from rglm.base.describe import FrameSummary, describe
from rglm.contract.capabilities import HasParameters
from rglm.contract.components import (
    HasCoefficientPath,
    HasCoefficients,
    HasCovariance,
    HasDeviance,
    HasFittedValues,
    HasPredictions,
    HasResiduals,
    HasSigma,
    HasSummary,
    HasWorkingWeights,
    having,
)
from rglm.contract.fitted import Fitted, require
from rglm.design.formula import Formula, as_formula
from rglm.inference.coefficients.covariance import Vcov
from rglm.model import data_frames  # noqa: F401  (it registers results with as_data_frame)
from rglm.model.model import Model
from rglm.model.prediction import PredictionWithErrors
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.report import Report
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

AnyModel = TypeVar("AnyModel", bound=Fitted)
Result = TypeVar("Result")


@overload
def summary(object: pd.DataFrame, *arguments: Any, **options: Any) -> FrameSummary: ...
@overload
def summary(object: pd.Series[Any], *arguments: Any, **options: Any) -> NamedVector: ...
@overload
def summary(object: HasSummary[Result], *arguments: Any, **options: Any) -> Result: ...
@overload
def summary(object: Any, *arguments: Any, **options: Any) -> Any: ...
def summary(object: Any, *arguments: Any, **options: Any) -> Any:
    """Summarise a model, a data frame or a column, as R's `summary`.

    For a model it takes the arguments of R's `print` method too: `digits`, `signif_stars`, `show_residuals`.

    >>> from rglm import *
    >>> summary(glm("am ~ wt", data("mtcars"))).coefficients
                Estimate Std. Error   z value    Pr(>|z|)
    (Intercept) 12.04037   4.509706  2.669879 0.007587858
    wt          -4.02397   1.436416 -2.801396 0.005088198
    """
    if isinstance(object, Report):
        return having(object, HasSummary, "summary", "a summary").summary(*arguments, **options)
    return checked(describe)(object, *arguments, **options)


@overload
def predict(
    object: HasWorkingWeights,
    newdata: Any = None,
    type: Literal["link", "response"] = ...,
    *,
    se_fit: Literal[False] = False,
    new_levels: str = ...,
) -> pd.Series[float]: ...
@overload
def predict(
    object: HasWorkingWeights, newdata: Any = None, *, se_fit: Literal[True], **options: Any
) -> PredictionWithErrors: ...
@overload
def predict(
    object: HasWorkingWeights,
    newdata: Any = None,
    *,
    interval: Literal["confidence", "prediction"],
    level: float = ...,
    type: Literal["link", "response"] = ...,
    vcov: Vcov = ...,
) -> pd.DataFrame: ...
@overload
def predict(object: HasWorkingWeights, newdata: Any = None, *, type: Literal["terms"]) -> pd.DataFrame: ...
@overload
def predict(object: HasPredictions[Result], newdata: Any = None) -> Result: ...
@overload
def predict(object: Any, newdata: Any = None, *arguments: Any, **options: Any) -> Any: ...
def predict(object: Any, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
    """Predict from a model, as R's `predict`. Without `newdata`, for the rows that it was fitted on.

    A `glm` takes `type` ("link", "response", "terms") and `se_fit`; an `lm` also `interval` and `level`.

    >>> from rglm import *
    >>> predict(glm("am ~ wt", data("mtcars")), {"wt": [2, 3]}, type="response")
            0         1
    0.9818796 0.4921156
    """
    method = having(object, HasPredictions, "predict", "predictions").predict
    return method(**options) if newdata is None and not arguments else method(newdata, *arguments, **options)


@overload
def update(object: AnyModel, formula: str | Formula | None = None, **changes: Any) -> AnyModel: ...
@overload
def update(object: str | Formula, formula: str | Formula | None = None) -> Formula: ...
def update(
    object: Fitted | str | Formula, formula: str | Formula | None = None, **changes: Any
) -> Fitted | Formula:
    """Fit a model again with another formula or other arguments, as R's `update`; or update a formula.

    >>> from rglm import *
    >>> fit = glm("am ~ wt", data("mtcars"))
    >>> formula(update(fit, ". ~ . + hp"))
    am ~ wt + hp
    """
    if not isinstance(object, str | Formula):
        return require(object, Fitted, "update").update(formula, **changes)
    if changes:
        raise RglmError(f"A formula has no {min(changes)}= to update. Give a fitted model.")
    return as_formula(object).update(formula or ". ~ .")


@overload
def coef(object: HasCoefficients[Result], complete: bool = True) -> Result: ...
@overload
def coef(object: Report, *arguments: Any, **options: Any) -> Any: ...
def coef(object: Any, *arguments: Any, complete: bool = True, **options: Any) -> Any:
    """A model's coefficients, or a summary's table, as R's `coef`. `complete=False` omits the aliased ones.

    Some kinds take a choice, as in `coef(fit, "zero")` for `zeroinfl` and `coef(fit, 0.1)` for `glmnet`.

    >>> from rglm import *
    >>> coef(glm("am ~ wt", data("mtcars")))
    (Intercept)          wt
       12.04037    -4.02397
    """
    result = having(object, HasCoefficients, "coef", "coefficients")
    if len(arguments) == 1 and isinstance(arguments[0], bool | np.bool_):
        complete, arguments = bool(arguments[0]), ()
    if (arguments or options) and not isinstance(result, HasCoefficientPath):
        unknown = f"{min(options)}=" if options else "but complete=, which is True or False"
        raise RglmError(f"coef() of this {type(result).__name__} has no argument {unknown}.")
    found = result.coefficients_at(*arguments, **options) if arguments or options else result.coefficients
    if complete or not isinstance(object, Fitted):
        return found
    return found.dropna() if found.ndim == 1 else found.dropna(axis=1, how="all")


def vcov(object: Fitted | HasCovariance, complete: bool = True, **options: Any) -> NamedMatrix:
    """The covariance matrix of the coefficients, as R's `vcov`. `complete=False` omits the aliased ones.

    >>> from rglm import *
    >>> vcov(glm("am ~ wt", data("mtcars")))
                (Intercept)        wt
    (Intercept)   20.337449 -6.423427
    wt            -6.423427  2.063290
    """
    if isinstance(object, Report) and isinstance(object, HasCovariance) and not isinstance(object, Fitted):
        return object.vcov(**options)
    return require(object, HasParameters, "vcov").vcov(complete=complete, **options)


def fitted(object: HasFittedValues[Result], **options: Any) -> Result:
    """The fitted means, on the data's index, as R's `fitted`.

    >>> from rglm import *
    >>> print(round(fitted(glm("am ~ wt", data("mtcars")))["Mazda RX4"], 4))
    0.8172
    """
    values: Result = having(object, HasFittedValues, "fitted", "fitted values").fitted(**options)
    return values


@overload
def residuals(object: HasResiduals[Any], type: Literal["partial"]) -> pd.DataFrame: ...
@overload
def residuals(object: HasResiduals[Result], type: str | None = None, **options: Any) -> Result: ...
def residuals(object: Any, type: str | None = None, **options: Any) -> Any:
    """Residuals, as R's `residuals`: "deviance", "pearson", "working", "response" or "partial".

    >>> from rglm import *
    >>> print(round(residuals(glm("am ~ wt", data("mtcars")), "response")["Mazda RX4"], 4))
    0.1828
    """
    method = having(object, HasResiduals, "residuals", "residuals").resid
    return method(**options) if type is None else method(type, **options)


def weights(object: Fitted, type: Literal["prior", "working"] = "prior") -> pd.Series[float]:
    """The "prior" or the "working" weights, as R's `weights`.

    >>> from rglm import *
    >>> print(weights(glm("am ~ wt", data("mtcars"), weights="gear")).sum())
    118.0
    """
    if type == "prior":
        return require(object, Model, "weights").observations.series(
            lambda block: block.outcome.prior_weights()
        )
    working: HasWorkingWeights = having(object, HasWorkingWeights, "weights", "working weights")
    return working.working_weights()


def deviance(object: Fitted | HasDeviance) -> float:
    """The residual deviance, as R's `deviance`; for an `lm`, the residual sum of squares.

    >>> from rglm import *
    >>> round(deviance(glm("am ~ wt", data("mtcars"))), 3)
    19.176
    """
    return float(having(object, HasDeviance, "deviance", "a likelihood").deviance)


def df_residual(object: Fitted) -> float:
    """The residual degrees of freedom, as R's `df.residual`.

    >>> from rglm import *
    >>> df_residual(glm("am ~ wt", data("mtcars")))
    30
    """
    return _counted(require(object, HasParameters, "df_residual").df_residual)


def nobs(object: Fitted) -> float:
    """The number of rows fitted, without those of weight zero, as R's `nobs`.

    >>> from rglm import *
    >>> nobs(lm("Ozone ~ Wind", data("airquality")))
    116
    """
    return _counted(require(object, Fitted, "nobs").nobs())


def _counted(count: float) -> float:
    """Weights that count repeated rows need not be whole."""
    return int(count) if count % 1 == 0 else float(count)


def sigma(object: Fitted | HasSigma) -> float:
    """The residual standard error, or the root of the dispersion, as R's `sigma`.

    >>> from rglm import *
    >>> round(sigma(lm("dist ~ speed", data("cars"))), 2)
    15.38
    """
    return float(having(object, HasSigma, "sigma", "a residual scale").sigma())


def formula(x: Fitted | str | Formula) -> Formula:
    """A model's formula with its '.' expanded, as R's `formula`.

    >>> from rglm import *
    >>> formula(lm("dist ~ .", data("cars")))
    dist ~ speed
    """
    return as_formula(x) if isinstance(x, str | Formula) else require(x, Fitted, "formula").formula


coefficients = coef
resid = residuals

"""R's verbs. Each passes on to the method or the component of the same name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from inspect import signature
from math import log
from typing import Any, Literal, TypeVar, overload

import pandas as pd

from rglm.base.describe import describe
from rglm.base.labelled import NamedMatrix, NamedVector, RFrame
from rglm.base.report import Report
from rglm.base.row_matrix import RowMatrix
from rglm.design.formula import Formula, as_formula
from rglm.design.frame import build
from rglm.design.frame import model_frame as variables_of
from rglm.design.specification import specify
from rglm.inference.likelihood_value import LogLik
from rglm.inference.requirements import not_negative
from rglm.models.glm import GLM
from rglm.models.glm_summary import GLMSummary
from rglm.models.lm import LM
from rglm.models.lm_summary import LMSummary
from rglm.models.model import Model
from rglm.models.prediction import Prediction
from rglm.models.summary import Summary
from rglm.support.arguments import did_you_mean, match_arg
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError, warn

__all__ = [
    "AIC",
    "BIC",
    "coef",
    "coefficients",
    "deviance",
    "df_residual",
    "fitted",
    "formula",
    "logLik",
    "model_frame",
    "model_matrix",
    "nobs",
    "predict",
    "resid",
    "residuals",
    "sigma",
    "summary",
    "update",
    "vcov",
    "weights",
]


AnyModel = TypeVar("AnyModel", bound=Model)


def _member(model: Any, name: str, verb: str | None = None) -> Any:
    if not isinstance(model, Report) or not (hasattr(type(model), name) or name in vars(model)):
        raise RglmError(
            f"{verb or name}() does not apply to this {type(model).__name__}. "
            "It takes a fitted model, such as one from glm() or lm()."
        )
    return getattr(model, name)


def _spelled_out(options: dict[str, Any], method: Callable[..., Any], verb: str) -> dict[str, Any]:
    """Keywords under their full names: as in R, `se=` is `se_fit=` when nothing else starts so."""
    known = list(signature(method).parameters) if options else []
    full: dict[str, Any] = {}
    for name, value in options.items():
        matches = [name] if name in known else [each for each in known if each.startswith(name)]
        if len(matches) != 1:
            raise RglmError(
                f"{verb}() has no argument {name}= here; it takes {', '.join(known) or 'none'}."
                f"{did_you_mean(name, known)}"
            )
        if matches[0] in full:
            raise RglmError(f"{verb}() was given {matches[0]}= twice.")
        full[matches[0]] = value
    return full


@overload
def summary(x: GLM, *arguments: Any, **options: Any) -> GLMSummary: ...
@overload
def summary(x: LM, *arguments: Any, **options: Any) -> LMSummary: ...
@overload
def summary(x: Any, *arguments: Any, **options: Any) -> Any: ...
def summary(x: Any, *arguments: Any, **options: Any) -> Any:
    """Summarise a model, a data frame or a column, as R's `summary`.

    For a model it takes the arguments of R's `print` method too: `digits`, `signif_stars`, `show_residuals`.

    >>> from rglm import *
    >>> summary(glm("am ~ wt", data("mtcars"))).coefficients
                Estimate Std. Error   z value    Pr(>|z|)
    (Intercept) 12.04037   4.509706  2.669879 0.007587858
    wt          -4.02397   1.436416 -2.801396 0.005088198
    """
    method = _member(x, "summary") if isinstance(x, Report) else partial(describe, x)
    return method(*arguments, **_spelled_out(options, method, "summary"))


@overload
def predict(
    model: GLM | LM,
    newdata: Any = None,
    *,
    type: Literal["link", "response"] = ...,
    se_fit: Literal[False] = False,
) -> pd.Series[float]: ...
@overload
def predict(model: GLM | LM, newdata: Any = None, *, se_fit: Literal[True], **options: Any) -> Prediction: ...
@overload
def predict(
    model: GLM | LM,
    newdata: Any = None,
    *,
    interval: Literal["confidence", "prediction"],
    level: float = ...,
    type: Literal["link", "response"] = ...,
) -> pd.DataFrame: ...
@overload
def predict(model: Any, newdata: Any = None, *arguments: Any, **options: Any) -> Any: ...
def predict(model: Any, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
    """Predict from a model, as R's `predict`. Without `newdata`, for the rows that it was fitted on.

    A `glm` takes `type` ("link", "response", "terms") and `se_fit`; an `lm` also `interval` and `level`.

    >>> from rglm import *
    >>> predict(glm("am ~ wt", data("mtcars")), {"wt": [2, 3]}, type="response")
    0    0.981880
    1    0.492116
    dtype: float64
    """
    method = _member(model, "predict")
    options = _spelled_out(options, method, "predict")
    if "newdata" in options and newdata is None:
        newdata = options.pop("newdata")
    return method(newdata, *arguments, **options)


@overload
def update(model: AnyModel, formula: str | Formula | None = None, **changes: Any) -> AnyModel: ...
@overload
def update(model: str | Formula, formula: str | Formula | None = None) -> Formula: ...
@overload
def update(model: Any, formula: str | Formula | None = None, **changes: Any) -> Any: ...
def update(model: Any, formula: str | Formula | None = None, **changes: Any) -> Any:
    """Fit a model again with another formula or other arguments, as R's `update`; or update a formula.

    >>> from rglm import *
    >>> fit = glm("am ~ wt", data("mtcars"))
    >>> formula(update(fit, ". ~ . + hp"))
    am ~ wt + hp
    """
    if isinstance(model, str | Formula):
        if changes:
            raise RglmError(f"A formula has no {min(changes)}= to update. Give a fitted model.")
        return as_formula(model).update(formula or ". ~ .")
    return _member(model, "update")(formula, **changes)


@overload
def coef(model: Model, complete: bool = True) -> NamedVector: ...
@overload
def coef(model: Summary, complete: bool = True) -> NamedMatrix: ...
@overload
def coef(model: Any, complete: bool = True) -> Any: ...
def coef(model: Any, complete: bool = True) -> Any:
    """A model's coefficients, or a summary's table, as R's `coef`. `complete=False` omits the aliased ones.

    >>> from rglm import *
    >>> coef(glm("am ~ wt", data("mtcars")))
    (Intercept)          wt
       12.04037    -4.02397
    """
    found = _member(model, "coefficients", "coef")
    return found if complete or found.ndim == 2 else found.dropna()


def vcov(model: Any, **options: Any) -> NamedMatrix:
    """The covariance matrix of the coefficients, as R's `vcov`. `complete=False` omits the aliased ones.

    >>> from rglm import *
    >>> vcov(glm("am ~ wt", data("mtcars")))
                (Intercept)        wt
    (Intercept)   20.337449 -6.423427
    wt            -6.423427  2.063290
    """
    method = _member(model, "vcov")
    matrix: NamedMatrix = method(**_spelled_out(options, method, "vcov"))
    return matrix


@overload
def fitted(model: Model) -> pd.Series[float]: ...
@overload
def fitted(model: Any) -> Any: ...
def fitted(model: Any) -> Any:
    """The fitted means, on the data's index, as R's `fitted`.

    >>> from rglm import *
    >>> print(round(fitted(glm("am ~ wt", data("mtcars")))["Mazda RX4"], 4))
    0.8172
    """
    return _member(model, "fitted")()


@overload
def residuals(
    model: Model, type: Literal["deviance", "pearson", "working", "response"] | None = None
) -> pd.Series[float]: ...
@overload
def residuals(model: Model, type: Literal["partial"]) -> pd.DataFrame: ...
@overload
def residuals(model: Any, type: str | None = None) -> Any: ...
def residuals(model: Any, type: str | None = None) -> Any:
    """Residuals, as R's `residuals`: "deviance", "pearson", "working", "response" or "partial".

    >>> from rglm import *
    >>> print(round(residuals(glm("am ~ wt", data("mtcars")), "response")["Mazda RX4"], 4))
    0.1828
    """
    method = _member(model, "resid", "residuals")
    return method() if type is None else method(type)


def weights(model: Model, type: str = "prior") -> pd.Series[float]:
    """The "prior" or the "working" weights, as R's `weights`.

    >>> from rglm import *
    >>> print(weights(glm("am ~ wt", data("mtcars"), weights="gear")).sum())
    118.0
    """
    working = _member(model, "row_values", "weights").working_weights
    is_prior = match_arg(type, ("prior", "working"), "type") == "prior"
    return model.observations.series((lambda block: block.outcome.prior_weights()) if is_prior else working)


def deviance(model: Any) -> float:
    """The residual deviance, as R's `deviance`; for an `lm`, the residual sum of squares.

    >>> from rglm import *
    >>> round(deviance(glm("am ~ wt", data("mtcars"))), 3)
    19.176
    """
    return float(_member(model, "deviance"))


def df_residual(model: Any) -> int:
    """The residual degrees of freedom, as R's `df.residual`.

    >>> from rglm import *
    >>> df_residual(glm("am ~ wt", data("mtcars")))
    30
    """
    return int(_member(model, "df_residual"))


def nobs(model: Any) -> int:
    """The number of rows fitted, without those of weight zero, as R's `nobs`.

    >>> from rglm import *
    >>> nobs(lm("Ozone ~ Wind", data("airquality")))
    116
    """
    return int(_member(model, "nobs")())


def sigma(model: Any) -> float:
    """The residual standard error, or the root of the dispersion, as R's `sigma`.

    >>> from rglm import *
    >>> round(sigma(lm("dist ~ speed", data("cars"))), 2)
    15.38
    """
    return float(_member(model, "dispersion", "sigma") ** 0.5)


def logLik(model: Any) -> LogLik:
    """The log-likelihood, a float with its degrees of freedom in `df`, as R's `logLik`.

    >>> from rglm import *
    >>> logLik(glm("am ~ wt", data("mtcars")))
    'log Lik.' -9.588042 (df=2)
    """
    likelihood: LogLik = model if isinstance(model, LogLik) else _member(model, "logLik")()
    return likelihood


def _criteria(name: str, models: tuple[Any, ...], k: float | None) -> Any:
    found = [each if isinstance(each, LogLik) else _member(each, "logLik", name)() for each in models]
    values = [-2 * each + (log(each.nobs) if k is None else k) * each.df for each in found]
    if len(models) == 1:
        return values[0]
    if len({each.nobs for each in found}) > 1:
        counts = ", ".join(str(each.nobs) for each in found)
        warn(f"The models have different numbers of rows ({counts}), so their {name}s do not compare.")
    names = [name_of(model, f"model{number}") for number, model in enumerate(models, 1)]
    return RFrame({"df": [each.df for each in found], name: values}, index=names)


@overload
def AIC(model: Any, *, k: float = 2) -> float: ...
@overload
def AIC(model: Any, other: Any, /, *others: Any, k: float = 2) -> RFrame: ...
def AIC(model: Any, *others: Any, k: float = 2) -> Any:
    """Akaike's criterion, as R's `AIC`: a number for one model, a table for several.

    >>> from rglm import *
    >>> small, big = glm("am ~ wt", data("mtcars")), glm("am ~ wt + hp", data("mtcars"))
    >>> AIC(small, big)
          df      AIC
    small  2 23.17608
    big    3 16.05911
    """
    return _criteria("AIC", (model, *others), not_negative(k, "k"))


@overload
def BIC(model: Any) -> float: ...
@overload
def BIC(model: Any, other: Any, /, *others: Any) -> RFrame: ...
def BIC(model: Any, *others: Any) -> Any:
    """Schwarz's criterion, as R's `BIC`: a number for one model, a table for several.

    >>> from rglm import *
    >>> round(BIC(glm("am ~ wt", data("mtcars"))), 3)
    26.108
    """
    return _criteria("BIC", (model, *others), None)


def formula(model: Any) -> Formula:
    """A model's formula with its '.' expanded, as R's `formula`.

    >>> from rglm import *
    >>> formula(lm("dist ~ .", data("cars")))
    dist ~ speed
    """
    return as_formula(model if isinstance(model, str | Formula) else _member(model, "formula"))


def model_frame(model: Any, data: Any = None) -> pd.DataFrame:
    """The response and variables of a model, or of a formula and data, as R's `model.frame`.

    >>> from rglm import *
    >>> list(model_frame(lm("log(dist) ~ speed", data("cars"))))
    ['log(dist)', 'speed']
    """
    if isinstance(model, str | Formula):
        specification = specify(model, data)
        built = build(specification, keep_unused_levels=True)
        return variables_of(specification, built.design, built.selection)
    if data is not None:
        raise RglmError("A fitted model has its own rows. Give its formula to use other data.")
    frame: pd.DataFrame = _member(model, "model", "model_frame")
    return frame


def model_matrix(
    model: Any, data: Any = None, contrasts_arg: Any = None, *, contrasts: Any = None
) -> pd.DataFrame:
    """The matrix of a model, or of a formula and data, as R's `model.matrix`.

    `contrasts_arg` is R's full name for `contrasts`.

    >>> from rglm import *
    >>> model_matrix("~ x + g", {"x": [1.5, 2.5], "g": ["a", "b"]})
      (Intercept)   x gb
    1           1 1.5  0
    2           1 2.5  1
    """
    if contrasts_arg is not None:
        if contrasts is not None:
            raise RglmError("model_matrix() was given its contrasts twice.")
        contrasts = contrasts_arg
    if isinstance(model, str | Formula):
        built = build(specify(model, data, contrasts=contrasts), keep_unused_levels=True)
        matrix, index, design = built.matrix, built.selection.index, built.design
    elif contrasts is not None:
        raise RglmError("A fitted model has its own contrasts. Give its formula to choose others.")
    elif data is None:
        own: pd.DataFrame = _member(model, "model_matrix")()
        return own
    else:
        design = _member(model, "design", "model_matrix")
        new = design.apply(data)
        matrix, index = new.matrix, new.index if new.complete is None else new.index[new.complete]
    return RowMatrix(matrix.to_array(), index=index, columns=list(design.column_names))


coefficients = coef
resid = residuals

"""The log-likelihood of a model, and the information criteria of one or several."""

from __future__ import annotations

from typing import Any, overload

from rglm.contract.capabilities import HasLikelihood
from rglm.contract.fitted import Fitted, require
from rglm.contract.log_likelihood import LogLik
from rglm.inference.comparison.conventions import not_negative
from rglm.printing.labelled import RFrame
from rglm.support.caller import name_of
from rglm.support.conditions import warn


def logLik(object: Fitted | LogLik, **options: Any) -> LogLik:
    """The log-likelihood, a float with its degrees of freedom in `df`, as R's `logLik`.

    >>> from rglm import *
    >>> logLik(glm("am ~ wt", data("mtcars")))
    'log Lik.' -9.588042 (df=2)
    """
    return _likelihood(object, "logLik", **options)


def _likelihood(model: object, verb: str, **options: Any) -> LogLik:
    if isinstance(model, LogLik) and not options:
        return model
    return require(model, HasLikelihood, verb).logLik(**options)


def _criteria(name: str, models: tuple[object, ...], k: float | None) -> float | RFrame:
    found = [_likelihood(each, name) for each in models]
    values = [each.criterion(k) for each in found]
    if len(models) == 1:
        return values[0]
    if len({each.nobs for each in found}) > 1:
        counts = ", ".join(str(each.nobs) for each in found)
        warn(f"The models have different numbers of rows ({counts}), so their {name}s do not compare.")
    names = [name_of(model, f"model{number}") for number, model in enumerate(models, 1)]
    return RFrame({"df": [each.df for each in found], name: values}, index=names)


@overload
def AIC(object: Fitted | LogLik, *, k: float = 2) -> float: ...
@overload
def AIC(
    object: Fitted | LogLik, other: Fitted | LogLik, /, *others: Fitted | LogLik, k: float = 2
) -> RFrame: ...
def AIC(object: Fitted | LogLik, *others: Fitted | LogLik, k: float = 2) -> float | RFrame:
    """Akaike's criterion, as R's `AIC`: a number for one model, a table for several.

    >>> from rglm import *
    >>> small, big = glm("am ~ wt", data("mtcars")), glm("am ~ wt + hp", data("mtcars"))
    >>> AIC(small, big)
          df      AIC
    small  2 23.17608
    big    3 16.05911
    """
    return _criteria("AIC", (object, *others), not_negative(k, "k"))


@overload
def BIC(object: Fitted | LogLik) -> float: ...
@overload
def BIC(object: Fitted | LogLik, other: Fitted | LogLik, /, *others: Fitted | LogLik) -> RFrame: ...
def BIC(object: Fitted | LogLik, *others: Fitted | LogLik) -> float | RFrame:
    """Schwarz's criterion, as R's `BIC`: a number for one model, a table for several.

    >>> from rglm import *
    >>> round(BIC(glm("am ~ wt", data("mtcars"))), 3)
    26.108
    """
    return _criteria("BIC", (object, *others), None)

"""The single methods and components that R's simplest verbs pass on to. A result need not be a model."""

from __future__ import annotations

from typing import Any, Protocol, TypeVar, runtime_checkable

import pandas as pd

from rglm.contract.fitted import refusal
from rglm.printing.labelled import NamedMatrix
from rglm.printing.report import Report

Result = TypeVar("Result", covariant=True)
Component = TypeVar("Component")


@runtime_checkable
class HasSummary(Protocol[Result]):
    def summary(self) -> Result: ...


@runtime_checkable
class HasPredictions(Protocol[Result]):
    def predict(self, newdata: Any, /) -> Result: ...


@runtime_checkable
class HasCoefficients(Protocol[Result]):
    @property
    def coefficients(self) -> Result: ...


@runtime_checkable
class HasCoefficientPath(Protocol):
    """Coefficients that depend on an argument, such as a penalty."""

    def coefficients_at(self) -> Any: ...


@runtime_checkable
class HasCovariance(Protocol):
    def vcov(self) -> NamedMatrix: ...


@runtime_checkable
class HasDeviance(Protocol):
    @property
    def deviance(self) -> float: ...


@runtime_checkable
class HasFittedValues(Protocol[Result]):
    def fitted(self) -> Result: ...


@runtime_checkable
class HasResiduals(Protocol[Result]):
    def resid(self) -> Result: ...


@runtime_checkable
class HasFamily(Protocol[Result]):
    @property
    def family(self) -> Result: ...


@runtime_checkable
class HasSigma(Protocol):
    def sigma(self) -> float: ...


@runtime_checkable
class HasWorkingWeights(Protocol):
    def working_weights(self) -> pd.Series[float]: ...


def having(result: object, component: type[Component], verb: str, lacking: str) -> Any:
    """The result, if it is rglm's and has the component; or else a refusal that names what it lacks."""
    if isinstance(result, Report) and isinstance(result, component):
        return result
    raise refusal(result, verb, lacking)

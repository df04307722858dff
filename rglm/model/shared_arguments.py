"""The arguments that every kind's `predict` and `summary` get without code of their own."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from copy import copy
from typing import Any

from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import require
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.wald import tests_of
from rglm.model.summary import OneTableSummary
from rglm.model.text import with_notes
from rglm.printing.labelled import NamedMatrix
from rglm.printing.markup import Element, Verbatim
from rglm.support.arguments import match_arg
from rglm.support.boundary import checked

Method = Callable[..., Any]


class WaldSummary(OneTableSummary):
    """The summary of any model with another covariance than its own."""

    def __init__(self, call: str, covariance: ChosenCovariance, digits: int | None, stars: bool) -> None:
        super().__init__(NamedMatrix(tests_of(covariance, covariance.model.parameters.df)), digits, stars)
        self._call, self.notes = call, (covariance.note, *covariance.model.notes())

    def text(self) -> str:
        return with_notes(f"Call:\n{self._call}\n\nCoefficients:\n{self._coefmat().text()}", self.notes)

    def blocks(self) -> list[Element]:
        return [Verbatim(self._call), "Coefficients:", *self._coefmat().blocks(), *self.notes]


def wald_summary(
    model: Any, *, vcov: Vcov = None, digits: int | None = None, signif_stars: bool = True
) -> WaldSummary:
    covariance = ChosenCovariance(require(model, HasParameters, "summary"), vcov)
    return WaldSummary(model.call.text(), covariance, digits, signif_stars)


def _taking_vcov(method: Method) -> Method:
    @functools.wraps(method)
    def summarise(self: Any, *arguments: Any, vcov: Vcov = None, **options: Any) -> Any:
        if vcov is None or vcov is True:
            return method(self, *arguments, **options)
        return checked(wald_summary, "summary")(self, *arguments, vcov=vcov, **options)

    return summarise


def _taking_new_levels(method: Method) -> Method:
    @functools.wraps(method)
    def predict(self: Any, *arguments: Any, new_levels: str = "error", **options: Any) -> Any:
        if new_levels != "error" and match_arg(new_levels, ("error", "na"), "new_levels") == "na":
            lenient = {design: design.with_new_levels_missing() for design in self.designs.values()}
            self, parts = copy(self), {name: lenient[design] for name, design in self._parts.items()}
            vars(self).update(design=lenient[self.design], _parts=parts)
        return method(self, *arguments, **options)

    return predict


def add_shared_arguments(kind: Any) -> None:
    """Give a kind's `predict` the argument `new_levels`, and its `summary` `vcov` unless it has its own."""
    if "predict" in vars(kind):
        kind.predict = _taking_new_levels(kind.predict)
    if "summary" in vars(kind) and "vcov" not in inspect.signature(kind.summary).parameters:
        kind.summary = _taking_vcov(kind.summary)

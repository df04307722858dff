"""The summary of a multinomial model, and the text that it shares with the fit."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.contract.log_likelihood import LogLik
from rglm.inference.coefficients.covariance import errors_of
from rglm.model.arguments import ModelCall
from rglm.model.classes import ClassModel
from rglm.model.summary import ModelSummary
from rglm.model.text import correlation_text, deviance_lines, with_notes
from rglm.printing.frame_text import frame_grid, matrix_frame_text, series_text
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.markup import Element
from rglm.printing.numbers import format_numbers
from rglm.printing.options import digits_or
from rglm.support.arrays import Floats

ByClass: TypeAlias = NamedMatrix | NamedVector
"""A row for each class but the first; for two classes, a vector."""


def by_class(fit: ClassModel[Any], values: Floats) -> ByClass:
    """A value for each parameter, laid out as the coefficients are."""
    columns = list(fit.design.column_names)
    if len(fit.lev) == 2:
        return NamedVector(values, index=columns, copy=True)
    return NamedMatrix(values.reshape(-1, len(columns)), fit.lev[1:], columns, copy=True)


class MultinomSummary(ModelSummary):
    """The `coefficients` of a multinomial model and their `standard_errors`."""

    def __init__(self, fit: ClassModel[Any], ratios: bool, correlation: bool, digits: int | None) -> None:
        values, errors = fit.estimate.parameters, errors_of(fit)
        self.call, self._likelihood, self.notes = fit.call, fit.logLik(), fit.notes()
        self.deviance, self.AIC = fit.deviance, self._likelihood.criterion(2)
        self._coefficients, self.standard_errors = by_class(fit, values), by_class(fit, errors)
        self.Wald_ratios = self._coefficients / self.standard_errors.to_numpy() if ratios else None
        self.correlation = fit.vcov().div(np.outer(errors, errors)) if correlation else None
        self._digits = None if digits is None else digits_or(digits)

    @property
    def coefficients(self) -> ByClass:  # type: ignore[override]
        return self._coefficients.copy()

    def _tables(self) -> dict[str, ByClass]:
        tables: list[Any] = [
            each for each in (self.coefficients, self.standard_errors, self.Wald_ratios) if each is not None
        ]
        if self.coefficients.ndim == 1:
            columns = zip(["Values", "Std. Err.", "Value/SE"], tables, strict=False)
            return {"Coefficients:": NamedMatrix(dict(columns))}
        titles = ["Coefficients:", "Std. Errors:", "Value/SE (Wald statistics):"]
        return dict(zip(titles, tables, strict=False))

    def text(self) -> str:
        text = multinom_text(self.call, self._tables(), self._likelihood, self._digits)
        if self.correlation is not None and len(self.correlation) > 1:
            names, formatted = [*map(str, self.correlation)], partial(format_numbers, digits=self._digits)
            text += "\n\n" + correlation_text(self.correlation.to_numpy(), names, formatted)
        return with_notes(text, self.notes)

    def blocks(self) -> list[Element]:
        tables = self._tables()
        if self.correlation is not None:
            tables["Correlation of Coefficients:"] = self.correlation
        grids = [
            block
            for title, each in tables.items()
            for block in (title, frame_grid(NamedMatrix(each), self._digits))
        ]
        return [*grids, deviance_lines(self._likelihood), *self.notes]


def _table_text(table: ByClass, digits: int | None) -> str:
    return series_text(table, digits) if isinstance(table, NamedVector) else matrix_frame_text(table, digits)


def multinom_text(
    call: ModelCall, tables: Mapping[str, ByClass], fit: LogLik, digits: int | None = None
) -> str:
    sections = [f"{title}\n{_table_text(table, digits)}" for title, table in tables.items()]
    return "\n\n".join([f"Call:\n{call.text()}", *sections, deviance_lines(fit)])


@frame_of.register
def _numbers(x: MultinomSummary) -> pd.DataFrame:
    """A row for each coefficient, labelled as in `vcov`."""
    values = x.coefficients
    terms = values.axes[-1]
    rows = terms if values.ndim == 1 else [f"{level}:{term}" for level in values.index for term in terms]
    tables = {"Values": values, "Std. Err.": x.standard_errors, "Value/SE": x.Wald_ratios}
    return pd.DataFrame(
        {name: each.to_numpy().ravel() for name, each in tables.items() if each is not None}, rows
    )

"""The summary of an ordered model, and the text that it shares with the fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rglm.inference.coefficients.covariance import errors_of
from rglm.model.arguments import ModelCall
from rglm.model.classes import ClassModel
from rglm.model.summary import ModelSummary
from rglm.model.text import correlation_text, deviance_lines, missing_lines, with_notes
from rglm.printing.frame_text import frame_grid, matrix_frame_text
from rglm.printing.labelled import NamedMatrix
from rglm.printing.layout import justified, matrix_text
from rglm.printing.markup import Element, labelled_grid
from rglm.printing.numbers import format_numbers, round_half_even
from rglm.printing.options import digits_or
from rglm.support.arrays import Floats


class PolrSummary(ModelSummary):
    """`coefficients` has the slopes and then the thresholds. For p-values, use `coeftest`."""

    def __init__(self, fit: ClassModel[Any], digits: int | None, correlation: bool) -> None:
        (names, values, *_), errors = fit.parameters, errors_of(fit)
        columns = {"Value": values, "Std. Error": errors, "t value": values / errors}
        self._table, self._digits = NamedMatrix(columns, index=list(names)), digits_or(digits, fewer=3)
        self.call, self.deviance, self.notes = fit.call, fit.deviance, fit.notes()
        self.pc, self._last_lines = len(names) - (len(fit.lev) - 1), self.last_lines(fit)
        self.correlation = fit.vcov().div(np.outer(errors, errors)) if correlation else None

    @staticmethod
    def last_lines(fit: ClassModel[Any]) -> str:
        dropped = map(str.strip, missing_lines(fit.facts.n_missing))
        return "\n".join([deviance_lines(fit.logLik(), nsmall=2), *dropped])

    @property
    def coefficients(self) -> NamedMatrix:
        return self._table.copy()

    def _cells(self, values: Floats) -> list[str]:
        """MASS rounds a whole table to a number of decimals, and gives all its cells one format."""
        return justified(format_numbers(round_half_even(values, self._digits)), "right")

    def _threshold_cells(self) -> list[list[str]]:
        cells = self._cells(self._table.to_numpy())
        return [cells[3 * self.pc + column :: 3] for column in range(3)]

    def text(self) -> str:
        slopes = matrix_frame_text(self._table.iloc[: self.pc], self._digits) if self.pc else None
        names, last_lines = list(self._table.index), self._last_lines
        thresholds = matrix_text(
            self._threshold_cells(), names[self.pc :], list(self._table.columns), right=False
        )
        if self.correlation is not None:
            last_lines += "\n\n" + correlation_text(self.correlation.to_numpy(), names, self._cells)
        return polr_text(self.call, slopes, thresholds, last_lines, self.notes)

    def blocks(self) -> list[Element]:
        found: list[Element] = []
        if self.pc:
            found += ["Coefficients:", frame_grid(self._table.iloc[: self.pc], self._digits)]
        names = list(self._table.index[self.pc :])
        found += ["Intercepts:", labelled_grid(self._threshold_cells(), names, list(self._table.columns))]
        if self.correlation is not None:
            found += ["Correlation of Coefficients:", frame_grid(self.correlation, self._digits)]
        return [*found, self._last_lines, *self.notes]


def polr_text(
    call: ModelCall, slopes: str | None, thresholds: str, last_lines: str, notes: Sequence[str]
) -> str:
    coefficients = "No coefficients" if slopes is None else f"Coefficients:\n{slopes}"
    sections = [f"Call:\n{call.text()}", coefficients, f"Intercepts:\n{thresholds}", last_lines]
    return with_notes("\n\n".join(sections), notes)

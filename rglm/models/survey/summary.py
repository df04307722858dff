"""What a survey's regression prints, in the survey package's layout."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from rglm.inference.coefficients.covariance import ChosenCovariance
from rglm.inference.coefficients.wald import tests_of
from rglm.model.summary import OneTableSummary
from rglm.model.text import missing_lines, with_notes
from rglm.models.marginal.model import MarginalModel
from rglm.printing.labelled import NamedMatrix
from rglm.printing.layout import vector_text
from rglm.printing.markup import Element, Verbatim
from rglm.printing.numbers import format_number, format_numbers, signif
from rglm.printing.options import digits_or
from rglm.storage.schema import Count


class SurveyFigures(Struct, frozen=True):
    """The deviances are the weighted GLM's. R prints them, and no test uses them."""

    heading: str
    design_call: str
    degf: Count
    dispersion: float
    iterations: Count
    deviance: float
    null_deviance: float


def svyglm_text(fit: MarginalModel[Any], figures: SurveyFigures) -> str:
    digits, coefficients = digits_or(None, fewer=3), fit.coefficients
    null, residual = map(format_number, signif([figures.null_deviance, figures.deviance], digits))
    df_null = fit.nobs() - fit.design.terms.intercept
    lines = [
        figures.heading,
        figures.design_call,
        f"\nCall:  {fit.call.text()}\n\nCoefficients:",
        vector_text(format_numbers(coefficients, digits), list(coefficients.index), gap=2),
        f"\nDegrees of Freedom: {df_null} Total (i.e. Null);  {fit.df_residual} Residual",
        *missing_lines(fit.estimate.n_missing),
        f"Null Deviance:\t    {null} ",
        f"Residual Deviance: {residual} \tAIC: NA",
    ]
    return with_notes("\n".join(lines), fit.faults())


class SvyglmSummary(OneTableSummary):
    """survey's `summary.svyglm`."""

    def __init__(
        self, fit: MarginalModel[Any], figures: SurveyFigures, df: float, digits: int | None, stars: bool
    ) -> None:
        self.call, self.family, self.notes, self.df_residual = fit.call, fit.family, fit.notes(), df
        self.dispersion, self.iter, self.cov_scaled = figures.dispersion, figures.iterations, fit.vcov(False)
        tests = tests_of(ChosenCovariance(fit), df).to_numpy()[fit.parameters.is_estimated]
        columns = ["Estimate", "Std. Error", "t value", "Pr(>|t|)"]
        table = NamedMatrix(tests, fit.parameters.estimated_names, columns)
        super().__init__(table, digits_or(digits, fewer=3), stars)
        self._design, self._n_aliased = figures.design_call, len(fit.parameters.aliased_names)

    def _title(self) -> str:
        aliased = f" ({self._n_aliased} not defined because of singularities)"
        return "Coefficients:" + aliased * bool(self._n_aliased)

    def _closing(self) -> list[str]:
        dispersion = format_number(self.dispersion)
        return [
            f"(Dispersion parameter for {self.family.family} family taken to be {dispersion})",
            f"Number of Fisher Scoring iterations: {self.iter}",
        ]

    def text(self) -> str:
        sections = [
            f"\nCall:\n{self.call.text()}",
            f"Survey design:\n{self._design}",
            f"{self._title()}\n{self._coefmat().text()}",
            *self._closing(),
        ]
        return with_notes("\n\n".join(sections) + "\n", self.notes)

    def blocks(self) -> list[Element]:
        calls = Verbatim(f"{self.call.text()}\n{self._design}")
        return [calls, self._title(), *self._coefmat().blocks(), *self._closing(), *self.notes]

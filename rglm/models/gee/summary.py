"""What a GEE and its summary print, in geepack's layout."""

from __future__ import annotations

from itertools import combinations
from math import isqrt
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec import Struct

from rglm.model.summary import OneTableSummary
from rglm.model.text import with_notes
from rglm.models.marginal.model import MarginalModel
from rglm.printing.frame_text import data_frame_text, frame_grid, series_text
from rglm.printing.labelled import NamedMatrix, NamedVector, RFrame
from rglm.printing.markup import Element, Verbatim
from rglm.printing.numbers import format_number
from rglm.printing.options import digits_or
from rglm.storage.schema import Count

Corstr: TypeAlias = Literal["independence", "exchangeable", "ar1", "unstructured"]


class ClusterFigures(Struct, frozen=True):
    corstr: Corstr
    """The one that was used: independence, if the one that was asked for has no solution."""
    n_clusters: Count
    largest: Count
    scale_fix: bool
    scale: float
    scale_error: float
    alpha: float | tuple[float, ...]
    alpha_error: float | tuple[float, ...]
    remarks: tuple[str, ...]

    def correlations(self) -> RFrame:
        """Each alpha and its standard error. There is none under independence."""
        table = np.column_stack([np.ravel(self.alpha), np.ravel(self.alpha_error)])
        names = ["alpha"] * (self.corstr != "independence")
        if self.corstr == "unstructured":
            times = range(1, isqrt(2 * len(table)) + 2)
            names = [f"alpha.{first}:{second}" for first, second in combinations(times, 2)]
        return RFrame(table[: len(names)], names, ["Estimate", "Std.err"])


def geeglm_text(fit: MarginalModel[Any], figures: ClusterFigures) -> str:
    scale = "Scale Link:                   identity\nEstimated Scale Parameters:  [1] "
    correlation = f"Correlation:  Structure = {figures.corstr}  "
    if figures.corstr != "independence":
        alpha = series_text(NamedVector(figures.correlations()["Estimate"]))
        correlation += f"  Link = identity \nEstimated Correlation Parameters:\n{alpha}\n"
    counts = f"Degrees of Freedom: {fit.nobs()} Total (i.e. Null);  {fit.df_residual} Residual"
    sections = [
        f"\nCall:\n{fit.call.text()}",
        f"Coefficients:\n{series_text(fit.coefficients)}",
        counts,
        "Scale is fixed." if figures.scale_fix else scale + format_number(figures.scale),
        f"{correlation}\nNumber of clusters:   {figures.n_clusters}   "
        f"Maximum cluster size: {figures.largest} \n",
    ]
    return with_notes("\n\n".join(sections), fit.faults())


class GeeglmSummary(OneTableSummary):
    """geepack's `summary.geeglm`. The scale is in `dispersion`, and alpha in `corr`."""

    def __init__(
        self, fit: MarginalModel[Any], figures: ClusterFigures, digits: int | None, stars: bool
    ) -> None:
        self.call, self.family, self.notes, self.corstr = fit.call, fit.family, fit.notes(), figures.corstr
        self._figures, self.cov_scaled = figures, fit.vcov(False)
        parameters, columns = fit.parameters, ["Estimate", "Std.err", "Wald", "Pr(>|W|)"]
        names, table = list(parameters.names), np.full((len(parameters.names), 4), np.nan)
        table[parameters.is_estimated, 1:] = np.column_stack([fit.standard_errors(), *fit.parameter_tests()])
        table[:, 0] = parameters.values
        super().__init__(NamedMatrix(table, names, columns), digits_or(digits, fewer=3), stars)
        self.dispersion = RFrame([[figures.scale, figures.scale_error]], ["(Intercept)"], columns[:2])
        self.corr = figures.correlations()

    def _clusters(self) -> str:
        figures = self._figures
        return f"Number of clusters:   {figures.n_clusters}  Maximum cluster size: {figures.largest} "

    def text(self) -> str:
        lines = ["\nCall:", self.call.text(), "\n Coefficients:", self._coefmat().text()]
        lines.append(f"\nCorrelation structure = {self.corstr} ")
        if self._figures.scale_fix:
            lines.append("Scale is fixed.\n")
        else:
            lines += ["Estimated Scale Parameters:\n", data_frame_text(self.dispersion, self._digits)]
        if len(self.corr):
            lines += ["  Link = identity \n\nEstimated Correlation Parameters:"]
            lines += [data_frame_text(self.corr, self._digits)]
        return with_notes("\n".join([*lines, self._clusters()]), self.notes)

    def blocks(self) -> list[Element]:
        found: list[Element] = [Verbatim(self.call.text()), *self._coefmat().blocks(), "Scale:"]
        found += [frame_grid(self.dispersion, self._digits), f"Correlation structure: {self.corstr}"]
        found += [frame_grid(self.corr, self._digits)] if len(self.corr) else []
        return [*found, self._clusters(), *self.notes]

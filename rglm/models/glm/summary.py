"""The summaries of `glm`, `glm_nb` and `lm`."""

from abc import abstractmethod
from functools import cache, cached_property
from math import floor, inf, isfinite, log10, nan
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.contract.capabilities import two_sided
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.wald import wald_statistic
from rglm.model.summary import ModelSummary
from rglm.model.text import missing_lines, with_notes
from rglm.models.glm.fit import IRLSModel
from rglm.printing.coefmat import Coefmat, coefmat
from rglm.printing.frame_text import labels
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.layout import justified, matrix_text, vector_text
from rglm.printing.markup import Element, Grid, Verbatim, labelled_grid
from rglm.printing.numbers import (
    format_number,
    format_numbers,
    format_pval,
    mark_nan,
    round_half_even,
    signif,
    zapsmall,
)
from rglm.printing.options import digits_or, settings
from rglm.solver.families.builtin import NegativeBinomialFamily
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_QUARTILES = ["Min", "1Q", "Median", "3Q", "Max"]


@cache
def _heads(*names: str) -> pd.Index:
    """pandas takes a twentieth of a small fit's time to make an index of text."""
    return pd.Index(names)


class RegressionSummary(ModelSummary):
    """Coefficients with their tests and covariance. It keeps no rows, and makes tables only when asked."""

    _residuals_title: str
    _residuals_gap = 1

    def __init__(
        self,
        fit: IRLSModel,
        dispersion: float | None,
        residuals: Floats | NamedVector | None,
        correlation: bool,
        digits: int | None,
        signif_stars: bool,
        vcov: Vcov,
    ) -> None:
        chosen = ChosenCovariance(fit, vcov)
        if dispersion is not None and not chosen.is_own:
            raise RglmError("dispersion= scales the model's own covariance. Give either it or vcov=.")
        self._given = None if chosen.is_own else chosen.square
        self._given_errors = None if chosen.is_own else chosen.parameter_errors()[fit.parameters.is_estimated]
        self.call, self.df_residual = fit.call, fit.df_residual
        self.notes = (*[chosen.note] * (not chosen.is_own), *fit.notes())
        self._parameters, self._names = fit.parameters, fit.design.column_names
        self._covariance = fit.solution.covariance
        self._scale = dispersion or fit.dispersion
        self._test_df = fit.parameters.df if dispersion is None else inf
        self._residuals, self._n_missing = residuals, fit.figures.n_missing
        self._chosen_digits = None if digits is None else digits_or(digits)
        self._show_correlation, self._signif_stars = correlation and fit.rank > 1, signif_stars

    @property
    def coefficients(self) -> NamedMatrix:
        """Estimates, standard errors, test statistics and p-values, without the aliased coefficients."""
        table, heads = self._table()
        columns = _heads(*heads).take(np.arange(len(heads)))  # the quickest copy
        rows = pd.Index(self._parameters.estimated_names, dtype=columns.dtype)
        return NamedMatrix(table, rows, columns, copy=False)

    @cached_property
    def aliased(self) -> NamedVector:
        """Which coefficients are not defined because of singularities."""
        return NamedVector(~self._parameters.is_estimated, index=list(self._names))

    @cached_property
    def cov_unscaled(self) -> NamedMatrix:
        """The covariance of the estimates for a dispersion of 1."""
        return self._square(self._covariance.matrix.copy())

    @cached_property
    def correlation(self) -> NamedMatrix:
        """The correlations of the estimates."""
        return self._square(self._correlations())

    @property
    def df(self) -> tuple[int, int, int]:
        """The rank, the residual degrees of freedom, and the number of coefficients with the aliased ones."""
        return len(self._covariance.columns), self.df_residual, len(self._names)

    @property
    def _digits(self) -> int:
        return digits_or(self._chosen_digits, fewer=3)

    def _square(self, values: Floats) -> NamedMatrix:
        names = self._parameters.estimated_names
        return NamedMatrix(values, index=names, columns=names)

    def _correlations(self) -> Floats:
        with np.errstate(all="ignore"):
            covariance = self._covariance.matrix if self._given is None else np.asarray(self._given)
            spread = np.sqrt(np.diag(covariance))
            return mark_nan(covariance / np.outer(spread, spread))

    def _tests(self, ratios: Floats) -> dict[str, Floats]:
        """The test statistics and p-values under their heads, given the estimates over their errors."""
        letter = "z" if self._test_df == inf else "t"
        return {f"{letter} value": ratios, f"Pr(>|{letter}|)": two_sided(ratios, self._test_df)}

    def _table(self) -> tuple[Floats, list[str]]:
        estimates = self._parameters.values[self._parameters.is_estimated]
        with np.errstate(all="ignore"):
            errors = np.sqrt(self._covariance.variances * self._scale)
            errors = errors if self._given_errors is None else self._given_errors
            columns = {"Estimate": estimates, "Std. Error": errors, **self._tests(estimates / errors)}
        return mark_nan(np.column_stack(list(columns.values()))), list(columns)

    def _coefmat(self, most: int | None = None) -> Coefmat:
        """With the cells of only the first `most` rows."""
        table = np.full((len(self._names), 4), np.nan)
        table[self._parameters.is_estimated], heads = self._table()
        cells = coefmat(
            table[:most], self._names[:most], heads, digits=self._digits, signif_stars=self._signif_stars
        )
        return cells._replace(row_names=self._names)

    def _coefficients_title(self) -> str:
        aliased = len(self._names) - len(self._covariance.columns)
        if aliased:
            return f"Coefficients: ({aliased} not defined because of singularities)"
        return "Coefficients:" if self._names else "No Coefficients"

    def _residual_grid(self, residuals: Floats | NamedVector) -> Grid:
        """Residuals are shown by their quartiles, or one by one when there are few degrees of freedom."""
        names = labels(residuals.index) if isinstance(residuals, pd.Series) else _QUARTILES
        return Grid(names, [self._residual_cells(residuals)], ())

    def _residual_lines(self) -> list[str]:
        if self._residuals is None:
            return []
        names, (cells,), _ = self._residual_grid(self._residuals)
        return [self._residuals_title, vector_text(cells, names, gap=self._residuals_gap), ""]

    @abstractmethod
    def _residual_cells(self, residuals: Floats | NamedVector) -> list[str]: ...

    @abstractmethod
    def _fit_lines(self) -> list[str]:
        """The model's own figures, under the coefficients."""

    def _closing_lines(self) -> list[str]:
        return []

    def _lower_triangle(self) -> tuple[list[list[str]], list[str], list[str]]:
        """The correlations below the diagonal by columns, then the names of the rows and of the columns."""
        names = self._parameters.estimated_names
        flat = format_numbers(round_half_even(self._correlations(), 2), self._digits, nsmall=2)
        cells = np.where(np.tri(len(names), k=-1, dtype=bool), np.reshape(flat, (len(names), -1)), "")
        return cells[1:, :-1].T.tolist(), names[1:], names[:-1]

    def text(self) -> str:
        lines = ["", "Call:", self.call.text(), "", *self._residual_lines(), self._coefficients_title()]
        if self._names:  # R formats the rows that it omits too, which takes long
            lines.append(self._coefmat(max(settings.max_print // 4, 25_000)).text())
        lines += ["", *self._fit_lines()]
        if self._show_correlation:
            lines += ["", "Correlation of Coefficients:", matrix_text(*self._lower_triangle(), right=False)]
        return with_notes("\n".join([*lines, "", *self._closing_lines()]), self.notes)

    def blocks(self) -> list[Element]:
        blocks: list[Element] = [Verbatim(self.call.text())]
        if self._residuals is not None:
            blocks += [self._residuals_title.strip(), self._residual_grid(self._residuals)]
        blocks.append(self._coefficients_title())
        if self._names:
            blocks += self._coefmat().blocks()
        blocks += "\n".join([*self._fit_lines(), *self._closing_lines()]).split("\n\n")
        if self._show_correlation:
            blocks += ["Correlation of Coefficients:", labelled_grid(*self._lower_triangle())]
        return [*blocks, *self.notes]


class GLMSummary(RegressionSummary):
    """What R's `summary.glm` returns and prints. A Firth fit's tests are of the penalised likelihood."""

    _residuals_title, _residuals_gap = "Deviance Residuals: ", 2

    def __init__(self, fit: IRLSModel, *shown: Any) -> None:
        super().__init__(fit, *shown)
        self.family, self.dispersion, self.iter = fit.family, self._scale, fit.solution.iterations
        self.deviance, self.null_deviance, self.df_null = fit.deviance, fit.null_deviance, fit.df_null
        self.aic = fit.AIC()
        self._penalised_tests = fit.parameter_tests() if fit.is_penalised and self._given is None else None
        self._has_theta = fit.has_theta
        if fit.has_theta and isinstance(fit.family, NegativeBinomialFamily):
            self.theta, self.SE_theta = fit.family.theta, fit.figures.theta_error
            self.twologlik = 2 * fit.figures.log_likelihood

    @cached_property
    def cov_scaled(self) -> NamedMatrix:
        """The covariance of the estimates."""
        return self._square(
            self._covariance.matrix * self.dispersion if self._given is None else np.array(self._given)
        )

    def _tests(self, ratios: Floats) -> dict[str, Floats]:
        if self._penalised_tests is None:
            return super()._tests(ratios)
        return dict(zip(("Chisq", "Pr(>Chi)"), self._penalised_tests, strict=True))

    def _residual_cells(self, residuals: Floats | NamedVector) -> list[str]:
        return format_numbers(zapsmall(residuals, self._digits + 1), self._digits, na="")

    def _fit_lines(self) -> list[str]:
        dispersion = format_number(self.dispersion, na="NaN")
        null, residual = format_numbers(
            [self.null_deviance, self.deviance], max(5, self._digits + 1), na="NaN"
        )
        df_null, df_residual = justified([str(self.df_null), str(self.df_residual)], "right")
        return [
            f"(Dispersion parameter for {self.family.family} family taken to be {dispersion})",
            "",
            f"    Null deviance: {null}  on {df_null}  degrees of freedom",
            f"Residual deviance: {residual}  on {df_residual}  degrees of freedom",
            *missing_lines(self._n_missing),
            f"AIC: {format_number(self.aic, max(4, self._digits + 1))}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
        ]

    def _closing_lines(self) -> list[str]:
        if not self._has_theta:
            return []
        places = max(0, 2 - floor(log10(self.SE_theta))) if 0 < self.SE_theta < inf else 3

        def rounded(value: float, decimals: int) -> str:
            return format_number(float(round_half_even(value, decimals)), nsmall=places, na="NaN")

        return [
            "",
            f"              Theta:  {rounded(self.theta, places)} ",
            f"          Std. Err.:  {rounded(self.SE_theta, places)} ",
            "",
            f" 2 x log-likelihood:  {rounded(self.twologlik, 3)} ",
        ]


class LMSummary(RegressionSummary):
    """What R's `summary.lm` returns and prints. `explained` is the model's sum of squares."""

    def __init__(self, fit: IRLSModel, explained: float, *shown: Any) -> None:
        super().__init__(fit, None, *shown)
        df_model, df_residual = fit.df_null - fit.df_residual, fit.df_residual
        with np.errstate(all="ignore"):
            share = float(np.divide(explained, explained + fit.deviance))
            ratio = float(np.divide(explained, df_model * fit.dispersion))
        if isinstance(self._given, np.ndarray) and df_model:
            ratio = wald_statistic(fit, self._given, np.flatnonzero(fit.design.assign))[0] / df_model
        elif self._given is not None:  # the test would need the whole of a large sandwich
            ratio = nan
        adjusted = 1 - (1 - share) * fit.df_null / df_residual if df_residual else nan
        self.r_squared, self.adj_r_squared = (share, adjusted) if df_model else (0.0, 0.0)
        self.sigma, self._fstatistic = fit.sigma(), (ratio, df_model, df_residual) if df_model else None
        self._residuals_title = "Weighted Residuals:" if fit.totals.weights_vary else "Residuals:"

    @property
    def fstatistic(self) -> NamedVector | None:
        """The F statistic and its degrees of freedom; None for a model without predictors."""
        if self._fstatistic is None:
            return None
        return NamedVector(np.array(self._fstatistic, dtype=float), index=["value", "numdf", "dendf"])

    def _residual_cells(self, residuals: Floats | NamedVector) -> list[str]:
        shown = zapsmall(residuals, self._digits + 1) if self.df_residual > 5 else residuals
        return format_numbers(shown, self._digits)

    def _residual_lines(self) -> list[str]:
        remark = f"ALL {self.df[0]} residuals are 0: no residual degrees of freedom!"
        return super()._residual_lines() if self.df_residual else [self._residuals_title, remark, ""]

    def _figure(self, value: float) -> str:
        """R's `formatC` with `digits` alone: C's %g, one wider than the digits."""
        digits = self._digits
        text = f"{value:.{digits}g}" if isfinite(value) else format_number(value, na="NaN")
        return text.rjust(digits + 1)

    def _fit_lines(self) -> list[str]:
        sigma = format_number(float(signif(self.sigma, self._digits)), na="NaN")
        lines = [f"Residual standard error: {sigma} on {self.df_residual} degrees of freedom"]
        lines += missing_lines(self._n_missing)
        if self._fstatistic is not None:
            value, above, below = self._fstatistic
            p_value = format_pval(scipy.special.fdtrc(above, below, max(value, 0)), self._digits)[0]
            lines += [
                f"Multiple R-squared:  {self._figure(self.r_squared)},"
                f"\tAdjusted R-squared:  {self._figure(self.adj_r_squared)} ",
                f"F-statistic: {self._figure(value)} on {format_number(above)} and {format_number(below)} DF,"
                f"  p-value: {p_value}",
            ]
        return lines

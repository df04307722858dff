"""One model's column in a table of models side by side."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import scipy

from rglm.base.labelled import NamedMatrix
from rglm.inference.coefficients.intervals import confint
from rglm.inference.protocols import Estimates
from rglm.support.conditions import RglmError
from rglm.text.numbers import format_number

STATISTICS = ("std.error", "conf.int", "statistic", "p.value")


class Reportable(Estimates, Protocol):
    def AIC(self) -> float: ...
    def BIC(self) -> float: ...


class Style(NamedTuple):
    """How the cells of every model are written."""

    fmt: int | str | Callable[[float], str] | None
    statistics: Sequence[str]
    level: float
    profile: bool
    stars: Mapping[str, float]

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return format_number(value)
        if self.fmt is None:
            # Three decimals would show a coefficient per dollar as zero.
            return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e9 else f"{value:.2e}"
        if callable(self.fmt):
            return self.fmt(value)
        return self.fmt % value if isinstance(self.fmt, str) else f"{value:.{self.fmt}f}"

    def p_value(self, value: float) -> str:
        least = 10.0 ** -(self.fmt if isinstance(self.fmt, int) else 3)
        return "<" + self.number(least) if value < least else self.number(value)

    def star(self, p_value: float) -> str:
        earned = [(limit, sign) for sign, limit in self.stars.items() if p_value < limit]
        return min(earned)[1] if earned else ""


def _errors(vcov: Any, names: pd.Index) -> Any:
    """Standard errors from a covariance matrix, by name where it has names."""
    if isinstance(vcov, pd.DataFrame) and names.isin(vcov.index).all() and names.isin(vcov.columns).all():
        return np.sqrt(np.diag(vcov.loc[names, names]))
    if isinstance(vcov, np.ndarray) and vcov.shape == (len(names), len(names)):
        return np.sqrt(np.diag(vcov))
    raise RglmError(
        f"vcov must be the covariance matrix of {', '.join(names[:6])}, or a function that gives it for a "
        "model, such as vcovHC. Give a list with one for each model."
    )


def _figures(model: Reportable, vcov: Any, style: Style) -> pd.DataFrame:
    """Estimates, errors, tests and limits. The tests are the summary's unless `vcov` replaces them."""
    table: NamedMatrix = model.summary().coefficients
    df = model.df_residual if "t value" in table.columns else math.inf
    figures = pd.DataFrame(table.to_numpy(), table.index, ["estimate", "error", "statistic", "p"])
    if vcov is not None:
        figures["error"] = _errors(vcov(model) if callable(vcov) else vcov, table.index)
        figures["statistic"] = figures.estimate / figures.error
        figures["p"] = 2 * scipy.special.stdtr(df, -figures.statistic.abs())
    if "conf.int" not in style.statistics:
        return figures.assign(low=np.nan, high=np.nan)
    if vcov is None and (style.profile or model.is_penalised):
        low, high = np.reshape(confint(model, table.index, style.level).to_numpy(), (-1, 2)).T
        return figures.assign(low=low, high=high)
    margin = float(scipy.special.stdtrit(df, (1 + style.level) / 2)) * figures.error
    return figures.assign(low=figures.estimate - margin, high=figures.estimate + margin)


def coefficient_cells(model: Reportable, vcov: Any, exponentiate: bool, style: Style) -> dict[str, list[str]]:
    """For each coefficient that is defined, its estimate and then the statistics that go under it."""
    figures = _figures(model, vcov, style)
    if exponentiate:
        with np.errstate(over="ignore"):
            figures[["estimate", "low", "high"]] = np.exp(figures[["estimate", "low", "high"]])
        figures["error"] *= figures.estimate
    cells = {}
    for name, estimate, error, statistic, p_value, low, high in figures.itertuples():
        below = {
            "std.error": f"({style.number(error)})",
            "conf.int": f"[{style.number(low)}, {style.number(high)}]",
            "statistic": f"({style.number(statistic)})",
            "p.value": f"({style.p_value(p_value)})",
        }
        cells[name] = [
            style.number(estimate) + style.star(p_value),
            *map(below.__getitem__, style.statistics),
        ]
    return cells


def fit_cells(model: Reportable) -> dict[str, str]:
    """The measures of fit. One that the model lacks, such as the AIC of a quasi family, is blank."""
    summary = model.summary()
    linear = model.kind == "lm"
    measures = {
        "Num.Obs.": (model.nobs(), 0),
        "R2": (summary.r_squared if linear else math.nan, 3),
        "R2 Adj.": (summary.adj_r_squared if linear else math.nan, 3),
        "AIC": (model.AIC(), 1),
        "BIC": (model.BIC(), 1),
        "Log.Lik.": (float(model.logLik()), 3),
        "Deviance": (math.nan if linear else model.deviance, 2),
    }
    return {
        name: "" if math.isnan(value) else f"{value:.{places}f}" for name, (value, places) in measures.items()
    }

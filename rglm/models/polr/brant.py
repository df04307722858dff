"""Brant's (1990) test of proportional odds: a logit at each threshold, and Wald's test that they agree."""

from __future__ import annotations

from functools import partial
from math import ceil

import numpy as np
import scipy

from rglm.contract.fitted import refusal
from rglm.model.maximum_likelihood import MAX_PARAMETERS
from rglm.models.polr.polr import Polr
from rglm.printing.labelled import NamedMatrix
from rglm.printing.layout import visible
from rglm.printing.numbers import format_number, round_half_even
from rglm.solver.newton.likelihood import Derivatives, PredictorColumns, RowLikelihood
from rglm.solver.newton.logistic import logistic
from rglm.solver.newton.maximise import joint_covariance, maximise
from rglm.solver.rows.block import Outcome
from rglm.support.arguments import listed
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn


class BrantTest(NamedMatrix):
    """A matrix that prints as the brant package's report. What is made from it is an ordinary matrix."""

    def __repr__(self) -> str:
        if self.shape[1] != 3:
            return super().__repr__()
        names = ["Test for", *(visible(str(name)) for name in self.index)]
        stops = ceil(max(map(len, names)) / 7)
        figures = [list(map(format_number, row)) for row in round_half_even(self.to_numpy(), 2)]
        header, *lines = (
            name + "\t" * (stops + 1 - ceil(len(name) / 7)) + "\t".join(cells)
            for name, cells in zip(names, [list(self.columns), *figures], strict=True)
        )
        rule = "-" * (28 + 8 * stops)
        return "\n".join([rule, header, rule, *lines, rule, "", "H0: Parallel Regression Assumption holds"])


def _logits(jointly: bool, outcome: Outcome, eta: Floats) -> Derivatives:
    """Of being above each threshold. `jointly`, the information is the covariance of all their scores."""
    is_above = outcome.y > np.arange(len(eta))[:, None]
    chance, complement, log_chance = logistic(eta)

    def information(j: int, k: int) -> Floats | None:
        return chance[k] * complement[j] if jointly or j == k else None

    value = (log_chance - eta * ~is_above).sum(axis=0)
    return Derivatives(value, np.where(is_above, complement, -chance), information)


def _separate_slopes(model: Polr) -> tuple[Floats, Floats]:
    """A row of slopes for each threshold, and their covariance with the axes of both."""
    rows, count, is_estimated = model.observations.rows, len(model.zeta), model.coefficients.notna()
    columns = np.flatnonzero(np.r_[True, is_estimated])
    if count * len(columns) > MAX_PARAMETERS:
        raise RglmError(
            f"The test needs {count * len(columns):,} coefficients, past the limit of {MAX_PARAMETERS:,}."
        )
    logits = RowLikelihood((PredictorColumns(columns, 0),) * count, partial(_logits, False))
    found = maximise(rows, logits)
    is_infinite = (found.infinite != 0).reshape(count, -1)[:, 1:]
    if not found.converged:
        raise RglmError("The logits at the thresholds did not converge. Merge rare classes or levels.")
    if is_infinite.any():
        names = model.coefficients.index[is_estimated][is_infinite.any(axis=0)]
        warn(
            f"Separation: the logit at {listed(list(model.zeta.index[is_infinite.any(axis=1)]))} has no "
            f"finite estimate for {listed(list(names))}, so their tests and the omnibus test are NA. "
            "Merge rare classes or levels."
        )
    covariance = joint_covariance(rows, logits, partial(_logits, True), found)
    slopes = np.where(is_infinite, np.nan, found.parameters.reshape(count, -1)[:, 1:])
    return slopes, covariance.reshape((count, len(columns)) * 2)[:, 1:, :, 1:]


def _statistic(differences: Floats, covariance: Floats) -> float:
    """Wald's. In small samples the logits can cross so far that it has no valid covariance."""
    if np.isnan(differences).any():
        return np.nan
    square = covariance.reshape(differences.size, -1)
    with np.errstate(all="ignore"):
        errors = np.sqrt(square.diagonal())
        z, correlation = differences.ravel() / errors, square / np.outer(errors, errors)
    try:
        return float(z @ scipy.linalg.cho_solve(scipy.linalg.cho_factor(correlation), z))
    except ValueError:
        warn(
            "The logits at the thresholds cross too often for Brant's test, so it is NA. Merge rare classes."
        )
        return np.nan


def brant(model: Polr, by_var: bool = False) -> BrantTest:
    """Test that a `polr` model's slopes are the same at every threshold, as the brant package's `brant`.

    A small probability speaks against proportional odds. `by_var=True` tests each term in place of each
    coefficient. The result is a matrix with the unrounded figures. Weights count repeated rows.

    >>> from rglm import *
    >>> brant(polr("Sat ~ Infl + Cont", data("housing"), weights="Freq"), by_var=True)["df"]
    Omnibus    Infl    Cont
          3       2       1
    """
    if not isinstance(model, Polr):
        raise refusal(model, "brant", "ordered classes", "Fit them with polr().")
    if model.method != "logistic":
        raise RglmError(
            f'brant() tests proportional odds, so it needs method="logistic", not "{model.method}".'
        )
    kept = np.flatnonzero(model.coefficients.notna())
    if not len(kept):
        raise RglmError("The model has no slopes to test.")
    slopes, covariance = _separate_slopes(model)
    differences, covariance = np.diff(slopes, axis=0), np.diff(np.diff(covariance, axis=0), axis=2)
    keys = model.parameters.terms[kept] if by_var else kept
    labels = model.term_labels() if by_var else model.parameters.names
    groups = [np.flatnonzero(keys == key) for key in np.unique(keys)]
    names, groups = ["Omnibus", *(labels[kept[at[0]]] for at in groups)], [np.arange(len(kept)), *groups]
    statistics = np.array([_statistic(differences[:, at], covariance[:, at][..., at]) for at in groups])
    df = np.array([differences[:, at].size for at in groups], dtype=float)
    return BrantTest({"X2": statistics, "df": df, "probability": scipy.special.chdtrc(df, statistics)}, names)

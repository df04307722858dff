"""A model's response on each row of a grid, with limits that stay in range: what every plot draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from rglm.contract.capabilities import HasPredictors
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import cutoff_for
from rglm.inference.effects.delta import Averager, with_outcomes
from rglm.inference.effects.estimability import NOT_ESTIMABLE, EstimableRows, separation_notes
from rglm.inference.effects.grid import complete_rows, designs_of, fitted_offset
from rglm.inference.effects.response import describe_response
from rglm.inference.effects.scenarios import ChangedRows, Scenarios
from rglm.support.arrays import Floats

_CELLS_AT_ONCE = 2**22


class Band(NamedTuple):
    """Each has a row for each row of the grid, and a column for each outcome."""

    fit: Floats
    lower: Floats
    upper: Floats
    error: Floats
    link: Floats
    """The fit on the scale on which its limits are symmetric."""
    link_error: Floats


class MeanCurves(NamedTuple):
    keys: pd.DataFrame
    """The first column goes on the x axis, the second gets colours, and the others panels."""
    band: Floats
    """Three rows: the means, and their lower and upper limits."""
    title: str
    is_chance: bool
    level: float
    notes: Sequence[str]


def as_levels(column: pd.Series) -> pd.Categorical:
    """A column that is drawn level by level, in the order in which its values come."""
    return pd.Categorical(column.tolist(), pd.unique(column).tolist())


@singledispatch
def mean_limits(model: HasPredictors, eta: Floats) -> Floats:
    """Rows of a linear predictor and its two limits, carried to the scale of the response."""
    values = np.nan_to_num(model.parameters.values)
    means = model.response(eta.reshape(-1, 1), values).reshape(eta.shape).copy()
    means[:, 1:].sort(axis=1)  # some links fall
    return means


class Bands:
    """Limits are worked out on the scale of the link, or with several linear predictors or outcomes, on that
    of the logit or the log. Rows that are not estimable get NaN."""

    def __init__(
        self, model: HasPredictors, vcov: Vcov | ChosenCovariance, level: float, df: float | None = None
    ) -> None:
        self.model, self.cutoff = model, cutoff_for(level, model.parameters.df if df is None else df)
        self.covariance = vcov if isinstance(vcov, ChosenCovariance) else ChosenCovariance(model, vcov)
        self.level, self.estimable = level, EstimableRows(model)

    def estimates(self, rows: Sequence[ChangedRows], on_link_scale: bool) -> tuple[Floats, Floats]:
        """The response or the linear predictors, and their standard errors by the delta method."""
        count = rows[0].matrix.n_rows
        by_row = Averager(self.model, on_link_scale, np.arange(count), np.ones(count))
        values, gradient, _ = by_row.prediction(rows)
        errors = np.where(np.isnan(values), np.nan, self.covariance.errors(np.nan_to_num(gradient)))
        return values.reshape(count, -1), errors.reshape(count, -1)

    def of(self, rows: Sequence[ChangedRows], on_link_scale: bool = False) -> Band:
        """`rows` has an entry for each linear predictor."""
        model, rows = self.model, self.estimable.masked(rows)
        reach = self.cutoff * np.array([-1, 1])[:, None, None]
        with np.errstate(all="ignore"):
            fit, error = self.estimates(rows, on_link_scale)
            if not on_link_scale and model.has_link:
                link, link_error = self.estimates(rows, True)
                means = mean_limits(model, np.hstack([link, *(link + reach * link_error)]))
                return Band(means[:, :1], means[:, 1:2], means[:, 2:], error, link, link_error)
            back: Callable[[Floats], Floats]
            if on_link_scale or (fit < 0).any():
                link, link_error, back = fit, error, np.positive
            elif model.outcomes:
                link, link_error = scipy.special.logit(fit), error / fit / (1 - fit)
                back = scipy.special.expit
            else:
                link, link_error, back = np.log(fit), error / fit, np.exp
            lower, upper = back(link + reach * link_error)
        return Band(fit, lower, upper, error, link, link_error)

    def at(self, frame: pd.DataFrame, on_link_scale: bool = False, are_fitted: bool = False) -> Band:
        """For new data or the fitted rows, a block at a time. Incomplete rows get NaN."""
        model, designs = self.model, designs_of(self.model)
        width = len(model.predictors) if on_link_scale else len(model.outcomes) or 1
        found = np.full((len(Band._fields), len(frame), width), np.nan)
        complete = None if are_fitted else complete_rows(designs, frame)
        offsets = {design: fitted_offset(model, design) if are_fitted else None for design in designs}
        places = np.arange(len(frame)) if complete is None else np.flatnonzero(complete)
        step = max(_CELLS_AT_ONCE // (width * len(model.parameters.values) or 1), 1)
        for start in range(0, len(places), step):
            block = places[start : start + step]
            new = {
                design: Scenarios(design, frame.iloc[block], None if own is None else own[block]).at({})
                for design, own in offsets.items()
            }
            found[:, block] = self.of([new[each.design] for each in model.predictors], on_link_scale)
        return Band(*found)

    def doubts(self) -> list[str]:
        """What a reader of the limits must know."""
        notes = [self.covariance.note] * (not self.covariance.is_own)
        return notes + [NOT_ESTIMABLE] * self.estimable.found_any + separation_notes(self.model)

    def curves(self, keys: pd.DataFrame, band: Band, statement: str) -> MeanCurves:
        """Outcomes get the colours if nothing else does, and otherwise panels."""
        words = describe_response(self.model)
        if outcomes := self.model.outcomes:
            keys = with_outcomes(keys, words.name, outcomes)
        notes, is_chance = [statement, *self.doubts()], words.measure == "probabilities"
        return MeanCurves(keys, np.reshape(band[:3], (3, -1)), words.title, is_chance, self.level, notes)

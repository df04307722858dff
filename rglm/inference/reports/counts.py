"""How many observations and events stand behind each row of a table."""

from __future__ import annotations

from math import nan

import numpy as np

from rglm.contract.capabilities import HasLikelihood, HasParameters, HasPredictors
from rglm.design.variable import Variable
from rglm.inference.effects.response import describe_response, observed_response
from rglm.inference.reports.tidiers import fit_measures
from rglm.rlang.coercion import from_column
from rglm.support.arrays import Floats


def _is_whole(values: Floats) -> bool:
    return bool(np.allclose(values, values.round(), rtol=0, atol=1e-6))


def _events(model: HasParameters) -> Floats | None:
    """By row. A model of several classes or parts has no one event."""
    if not isinstance(model, HasPredictors) or model.outcomes or len(model.predictors) > 1:
        return None
    observed = observed_response(model)
    if observed is None:  # as for matched sets, whose cases are not on the scale of the predictions
        observed = observed_response.dispatch(object)(model)
    return None if observed is None else observed[:, 0]


class RowCounts:
    """Trials and frequency weights are counted. Other weights are not, though a row of weight zero is out."""

    def __init__(self, model: HasParameters) -> None:
        self.total, self.notes = (float(model.nobs()), nan), list[str]()
        self._frame = model.observations.model_frame() if model.has_rows_in_memory else None
        if self._frame is None:
            # The nobs of matched sets counts only cases.
            self.total = fit_measures(model).get("n", self.total[0]), nan
            return
        weights, words = model.observations.prior_weights(), describe_response(model)
        is_chance = words.measure == "probabilities" or words.ratio == "Odds ratio"
        events = _events(model) if is_chance or words.measure == "counts" else None
        is_binomial = events is not None and is_chance
        is_matrix = model.design.variables[0].kind == "matrix"
        are_trials = is_binomial and (is_matrix or not np.isin(np.asarray(events), (0, 1)).all())
        repeat_rows = is_binomial or np.isclose(weights.sum(), model.nobs())
        # Without a likelihood, as in a survey, a weight is no count even if it is whole.
        are_frequencies = _is_whole(weights) and (
            are_trials or (repeat_rows and isinstance(model, HasLikelihood))
        )
        self._sizes = weights if are_frequencies else (weights > 0).astype(float)
        if not np.isin(weights, (0, 1)).all() and not (are_trials or is_matrix):
            self.notes.append(f"The counts are {'weighted' if are_frequencies else 'unweighted'}.")
        if events is None or not _is_whole(events * self._sizes):
            events = np.full(len(weights), nan)
        self._events = events * self._sizes
        self.total = float(self._sizes.sum()), float(self._events.sum().round())

    def by_level(self, name: str, variable: Variable) -> Floats:
        """A row of observations and events for each level."""
        count = len(variable.labels)
        if self._frame is None:
            return np.full((count, 2), nan)
        codes = variable.conform(from_column(self._frame.iloc[:, list(self._frame).index(name)])).data
        sums = [np.bincount(codes, each, count) for each in (self._sizes, self._events)]
        return np.array(sums, dtype=float).T.round()

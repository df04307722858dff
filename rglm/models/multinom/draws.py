"""New classes from a model of their probabilities, ordered or not."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from rglm.base.random.stream import stream
from rglm.base.vectors import labels_of
from rglm.contract.draws import Simulator, simulator_of
from rglm.model.classes import ClassModel
from rglm.model.maximum_likelihood import MaximumLikelihood
from rglm.model.model import local_observations
from rglm.models.glm.draws import generator, whole_trials
from rglm.support.conditions import RglmError


@simulator_of.register(ClassModel)
def _simulator(model: ClassModel[Any], verb: str) -> Simulator:
    rows, classes = local_observations(model, verb), model.settings.classes
    outcome, chances = rows.rows.outcome(), np.asarray(MaximumLikelihood[Any].predict(model))
    chances, weights = chances[~np.isnan(chances[:, 0])], outcome.prior_weights()  # na.exclude pads them
    if outcome.y.ndim == 2:
        if "weights" in dict(model.call.arguments):
            raise RglmError(f"{verb}() takes a matrix of counts or weights, but not both.")
        totals = whole_trials(weights, verb).astype(int)
        return Simulator(
            lambda: generator().multinomial(totals, chances),  # type: ignore[arg-type, return-value]
            None,
            None,
            weights,
            lambda drawn: dict(zip(classes.levels, drawn.T, strict=True)),
        )
    below, is_ordered = chances.cumsum(axis=1)[:, :-1], bool(model.structure.thresholds)
    places = pd.Index(labels_of(classes.dtype.categories)).get_indexer(pd.Index(classes.levels))
    return Simulator(
        lambda: (stream().uniforms(len(below))[:, None] > below).sum(axis=1),
        classes.codes(outcome.y) if is_ordered else None,
        chances @ np.arange(len(places)) if is_ordered else None,
        weights,
        lambda drawn: pd.Categorical.from_codes(places[drawn.astype(int)], dtype=classes.dtype),
        ignores_weights=not np.isin(weights, (0, 1)).all(),
        has_classes=True,
    )

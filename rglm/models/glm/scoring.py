"""A binomial fit as a classifier: its confusion matrix and ROC curve, on its own rows or on new ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rglm.classify import confusion, roc
from rglm.classify.curve import ROC
from rglm.design.design import Design
from rglm.model.partitioned import PartitionedRows
from rglm.models.glm.fit import IRLSModel
from rglm.models.glm.prediction import mean_recipe
from rglm.models.glm.response import outcome_of
from rglm.rlang.table import is_partitioned
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.layout import Layout
from rglm.solver.rows.reduce import LocalRows, Rows
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError
from rglm.support.model_matrix import ModelMatrix


def _rows(model: IRLSModel, newdata: Any, wanted: str) -> Rows:
    if not model.family.is_binomial:
        raise RglmError(f"A {wanted} needs a binomial model, and this one is {model.family.family}.")
    if newdata is None:
        return model.observations.rows
    if isinstance(newdata, Real):
        raise RglmError(f"The first argument is newdata. For a cutoff, write threshold={newdata}.")
    numbers = partial(_numbers, model.design, model.figures.class_labels[0])
    if is_partitioned(newdata):
        return PartitionedRows(newdata, numbers, model.nobs(), model.centres)
    matrix, outcome = numbers(newdata)
    if not matrix.n_rows:
        raise RglmError(f"newdata has no complete rows to make a {wanted} of.")
    return LocalRows(matrix, outcome, Layout(matrix, model.centres, matrix.n_rows))


def _numbers(design: Design, failure: str, newdata: Any) -> tuple[ModelMatrix, Outcome]:
    new = design.apply(newdata, response=True)
    assert new.response is not None
    outcome = outcome_of(new.response, new.weights, new.offset, failure)
    if ((outcome.y < 0) | (outcome.y > 1)).any():
        raise RglmError(f"In newdata, {new.response.name} must lie between 0 and 1, as it did in the fit.")
    return new.matrix, outcome


def _labels(model: IRLSModel, newdata: Any) -> pd.Index:
    new = model.design.apply(newdata, response=True)
    return new.index if new.complete is None else new.index[new.complete]


def _classes(model: IRLSModel) -> tuple[str, str]:
    """The names of a failure and a success. Those of `cbind(successes, failures)` are kept in its order."""
    first, second = labels = model.figures.class_labels
    if model.design.variables[0].kind != "matrix" or labels == ("0", "1"):
        return labels
    return (second, first) if len({first, second} - {""}) == 2 else ("0", "1")


def _by_class(outcome: Outcome) -> Floats:
    """The weight of failures and of successes in each row."""
    return np.column_stack([outcome.weighted(1 - outcome.y), outcome.weighted(outcome.y)])


def _counts(chance: Callable[[Block], Floats], threshold: float, block: Block) -> Floats:
    is_event = chance(block) > threshold
    return np.asarray(np.array([~is_event, is_event], dtype=float) @ _by_class(block.outcome))


def confusion_matrix(
    model: IRLSModel,
    newdata: Any = None,
    threshold: float = 0.5,
    *,
    positive: object = None,
    mode: confusion.Mode = "sens_spec",
    prevalence: float | None = None,
) -> confusion.ConfusionMatrix:
    """Predict the event where its chance is above the threshold. The event is the positive class."""
    if not 0 <= threshold <= 1:
        raise RglmError(f"threshold is a probability, between 0 and 1, not {threshold!r}.")
    rows, labels = _rows(model, newdata, "confusion matrix"), _classes(model)
    counts = rows.reduce(partial(_counts, mean_recipe(model, True)(rows.layout), threshold))
    # Successes come back from proportions, a rounding error away from whole.
    counts = np.where(np.isclose(counts, np.rint(counts), rtol=1e-10, atol=1e-9), np.rint(counts), counts)
    chosen = labels[1] if positive is None else positive
    return confusion.from_counts(counts, labels, positive=chosen, mode=mode, prevalence=prevalence)


def roc_of(model: IRLSModel, newdata: Any) -> ROC:
    rows = _rows(model, newdata, "ROC curve")
    if not isinstance(rows, LocalRows):
        raise RglmError("A ROC curve ranks all rows in memory. Give a pandas sample of the data as newdata.")
    chance = mean_recipe(model, True)(rows.layout)
    failures, successes = rows.collect(lambda block: _by_class(block.outcome)).T
    # The labels let two curves be paired when their fits leave out different rows.
    scores = (
        model.fitted_values if newdata is None else pd.Series(rows.collect(chance), _labels(model, newdata))
    )
    return roc.from_counts(scores, successes, failures, _classes(model))

"""boot's cross-validation of a regression model."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil
from numbers import Real
from typing import Annotated, Any, Protocol, Self, TypeAlias

import numpy as np

from rglm.base.random.sampling import sample_positions
from rglm.classify.splits import as_frame, take_rows
from rglm.classify.strata import members
from rglm.design.frame import build
from rglm.printing.layout import vector_text
from rglm.printing.numbers import format_numbers
from rglm.printing.report import Report
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn

Cost: TypeAlias = Annotated[
    Callable[[Floats, Floats], Any], "It compares y with its predictions; the folds are K=."
]


class Refittable(Protocol):
    """What cross-validation needs of a fit."""

    @property
    def observations(self) -> Any: ...
    @property
    def y(self) -> Any: ...
    @property
    def fitted_values(self) -> Any: ...
    def update(self, *, data: Any, weights: Any, subset: None) -> Self: ...
    def predict(self, newdata: Any, *, type: str) -> Any: ...


class CrossValidation(Report):
    """The number of folds `K`, and in `delta` the estimated cost: raw, and adjusted for its bias."""

    def __init__(self, K: int, delta: Floats) -> None:
        self.K, self.delta = K, delta

    def text(self) -> str:
        return f"$K\n[1] {self.K}\n\n$delta\n{vector_text(format_numbers(self.delta))}\n"


def _mean_squared_error(y: Floats, predicted: Floats) -> float:
    return float(np.mean((y - predicted) ** 2))


def cv_glm(
    data: Any, glmfit: Refittable, cost: Cost | None = None, K: float | None = None
) -> CrossValidation:
    """Estimate a model's error on new rows by `K`-fold cross-validation, as boot's `cv.glm`.

    `data` is what the model was fitted on; the rows that the fit left out play no part. By default each
    row is a fold. `cost(y, predicted)` gets two arrays, and is by default the mean squared error.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> cv_glm(cars, glm("vs ~ mpg", cars)).delta.round(4).tolist()
    [0.1498, 0.1494]
    """
    if not hasattr(type(glmfit), "y"):
        raise RglmError(
            f"cv_glm() takes the data and then a fit of glm or lm, not a {type(glmfit).__name__}."
        )
    frame = build(glmfit.observations.specification)
    y, fitted = np.asarray(glmfit.y), np.asarray(glmfit.fitted_values)
    rows, n = _fitted_rows(as_frame(data), glmfit, frame.selection.positions, fitted), len(y)
    measure, K = cost or _mean_squared_error, _fold_count(n, K)
    folds = members(np.tile(np.arange(K), ceil(n / K))[sample_positions(K * ceil(n / K), n)])
    if not isinstance(np.asarray(measure(y, fitted))[()], Real | np.bool_):
        raise RglmError("cost must return one number for all the rows, such as the mean of their errors.")
    error, optimism = 0.0, float(measure(y, fitted))
    for number, held_out in enumerate(folds, 1):
        kept = np.delete(np.arange(n), held_out)
        weights = None if frame.weights is None else frame.weights[kept]
        try:
            refit = glmfit.update(data=take_rows(rows, kept), weights=weights, subset=None)
            predicted = np.asarray(refit.predict(rows, type="response"))
        except RglmError as failure:
            raise RglmError(
                f"Cross-validation failed without the rows of fold {number} of {len(folds)}: {failure} Every "
                "variable must be a column of data, and every level must occur outside each fold: merge "
                "rare ones."
            ) from None
        error += len(held_out) / n * float(measure(y[held_out], predicted[held_out]))
        optimism -= len(held_out) / n * float(measure(y, predicted))
    return CrossValidation(K, np.array([error, error + optimism]))


def _fitted_rows(data: Any, fit: Refittable, positions: Ints | None, fitted: Floats) -> Any:
    """The rows of `data` that the fit used. It may hold only those, or the ones left out too."""
    if positions is not None and len(data) > max(len(positions), positions.max()):
        data = take_rows(data, positions)
    if len(data) == len(fitted):
        predicted = np.asarray(fit.predict(data, type="response"))
        if np.allclose(predicted, fitted, rtol=1e-6, atol=1e-9 * np.abs(fitted).max()):
            return data
    raise RglmError("data must be the rows that the model was fitted on, in the same order.")


def _fold_count(n: int, asked: float | None) -> int:
    """boot's choice: the nearest count that gives folds of about a whole number of rows."""
    asked = n if asked is None else asked
    if not 1 < asked <= n:
        raise RglmError(f"K must lie between 2 and the {n} rows, not {asked!r}.")
    choices = np.round(n / np.arange(1, n // 2 + 1))
    count = int(choices[np.abs(choices - round(asked)).argmin()])
    if count != asked:
        warn(f"K has been set to {count}, which divides the {n} rows more evenly.")
    return count

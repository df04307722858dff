"""Quadratic discriminant analysis."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
import scipy

from rglm.classify.strata import members
from rglm.design.formula import Formula
from rglm.model.classes import softmax
from rglm.model.prediction import Predictor, without_rows
from rglm.models.classifiers.classifier import formula_and_data
from rglm.models.classifiers.discriminant import (
    Discriminant,
    DiscriminantPrediction,
    Discrimination,
    log_of,
    tied_product,
)
from rglm.printing.numbers import EPSILON
from rglm.solver.rows.block import Block
from rglm.solver.rows.layout import Layout
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError


class QDA(Discriminant):
    """A covariance for each class. `scaling[:, :, k]` spheres class k; `ldet` has log determinants."""

    function, own_arguments = "qda", ("prior",)

    def learn(self, codes: Ints) -> None:
        super().learn(codes)
        if self._counts.min() <= len(self._names):
            raise RglmError(
                f"The class '{self.counts.idxmin()}' has {self._counts.min()} rows, too few for the "
                f"covariance of {len(self._names)} columns. Use fewer predictors, or lda()."
            )
        x, groups = self._predictors(), members(codes)
        self._means = np.array([x[rows].mean(axis=0, dtype=np.longdouble) for rows in groups], float)
        self._spherings = np.array([self._sphering(x[rows], code) for code, rows in enumerate(groups)])

    def _sphering(self, x: Floats, code: int) -> Floats:
        mean = self._means[code]
        upper = np.asarray(np.linalg.qr((x - mean) / np.sqrt(len(x) - 1), mode="r"))
        is_dependent = abs(upper.diagonal()) <= 1e-7 * np.linalg.norm(upper, axis=0) + 1e-13 * abs(mean)
        if is_dependent.any():
            raise RglmError(
                f"Within the class '{self.lev[code]}', {self._names[is_dependent.argmax()]} is constant or "
                "follows from the other predictors. Drop it, or use lda()."
            )
        return np.asarray(scipy.linalg.solve_triangular(upper, np.eye(len(mean))))

    @property
    def scaling(self) -> Floats:
        return np.moveaxis(self._spherings, 0, 2).copy()

    @property
    def ldet(self) -> Floats:
        return np.asarray(-2 * np.log(abs(self._spherings.diagonal(axis1=1, axis2=2))).sum(axis=1))

    def _distances(self, layout: Layout, block: Block) -> Floats:
        x = layout.columns(block)[:, self._first_predictor :]
        sphered = (tied_product(x - mean, by) for mean, by in zip(self._means, self._spherings, strict=True))
        return np.column_stack([np.square(each).sum(axis=1) for each in sphered])

    def predict(self, newdata: Any = None, prior: Any = None) -> DiscriminantPrediction:
        """Classify rows, by default the fitted ones."""
        constants, distances = log_of(self._shares(prior)) - self.ldet / 2, without_rows(self)._distances

        def posterior(layout: Layout, block: Block) -> Floats:
            return softmax(constants - distances(layout, block) / 2)

        chances = Predictor(self, newdata).frame(lambda layout: partial(posterior, layout), self.lev)
        return DiscriminantPrediction(self._classes, chances)

    def leave_one_out(self) -> DiscriminantPrediction:
        """Classify each row by the means and covariances of all the others, without refitting."""
        size, layout = len(self._names), self.observations.rows.layout
        if self._counts.min() < size + 2:
            raise RglmError(
                f"CV=True needs {size + 2} rows of each class, and '{self.counts.idxmin()}' has fewer."
            )

        def chances(block: Block) -> Floats:
            distances, codes = self._distances(layout, block), self._classes.codes(block.outcome.y)
            own, n = (np.arange(len(codes)), codes), self._counts[codes]
            # What is left of its class's determinant without the row, by the matrix determinant lemma.
            left = np.maximum(1 - n * distances[own] / (n - 1) ** 2, EPSILON)
            distances[own] *= n**2 * (n - 2) / (n - 1) ** 3 / left
            distances[own] += np.log(left) + size * np.log((n - 1) / (n - 2))
            return softmax(log_of(self._prior) - (distances + self.ldet) / 2)

        return DiscriminantPrediction(self._classes, self.observations.frame(chances, self.lev))


@overload
def qda(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    *,
    prior: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    CV: Literal[False] = False,
) -> QDA: ...
@overload
def qda(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    *,
    prior: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    CV: Literal[True],
) -> DiscriminantPrediction: ...
def qda(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    *,
    prior: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    CV: bool = False,
) -> QDA | DiscriminantPrediction:
    """Quadratic discriminant analysis, as MASS's `qda`. Its arguments are those of `lda`.

    >>> from rglm import *
    >>> flowers = data("iris")
    >>> float((predict(qda("Species ~ .", flowers)).class_ == flowers.Species).mean())
    0.98
    """
    formula, data = formula_and_data(formula, data)
    fit = QDA.from_call(
        Discrimination(copy(prior)), formula=formula, data=data, subset=subset, na_action=na_action
    )
    return fit.leave_one_out() if CV else fit

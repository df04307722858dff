"""Linear discriminant analysis."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from rglm.design.formula import Formula
from rglm.model.classes import softmax
from rglm.model.prediction import Predictor
from rglm.models.classifiers.classifier import formula_and_data
from rglm.models.classifiers.discriminant import (
    Discriminant,
    DiscriminantPrediction,
    Discrimination,
    log_of,
    tied_product,
)
from rglm.models.classifiers.scatter import sphering_of_codes, sphering_of_matrix
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.numbers import EPSILON, round_half_even
from rglm.solver.rows.block import Block
from rglm.solver.rows.layout import Layout
from rglm.support.arguments import whole_number
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_CELLS_AT_ONCE = 2**20


class LDA(Discriminant):
    """Linear discriminants, with MASS's components: `prior`, `counts`, `means`, `scaling`, `svd` and `N`."""

    function = "lda"

    def learn(self, codes: Ints) -> None:
        super().learn(codes)
        tol, n_classes, rows = self.settings.tol, len(self.lev), self.observations.rows
        if rows.layout.sizes and self.N * len(self._names) > _CELLS_AT_ONCE:
            found = sphering_of_codes(rows, self._classes, self._counts, self._names, tol)
        else:
            found = sphering_of_matrix(self._predictors(), codes, self._names, tol)
        self._means, self._sphering = found
        centred = self._means - self._prior @ self._means
        between = np.sqrt(self.N * self._prior / (n_classes - 1))[:, None] * centred
        _, spread, directions = np.linalg.svd(between @ self._sphering, full_matrices=False)
        if spread[0] < 1e-12:
            raise RglmError("The classes have the same means, so nothing discriminates between them.")
        self._spread = spread[spread > tol * spread[0]]
        self._scaling = self._sphering @ directions[: len(self._spread)].T

    def faults(self) -> list[str]:
        size, rank = self._sphering.shape
        return [f"The variables are collinear: {size} columns span only {rank} dimensions."] * (rank < size)

    @property
    def svd(self) -> Floats:
        return np.array(self._spread)

    @property
    def scaling(self) -> NamedMatrix:
        """The coefficients of the discriminants."""
        return NamedMatrix(
            self._scaling, self._names, [f"LD{n + 1}" for n in range(len(self._spread))], copy=True
        )

    coefficients = scaling

    def coef(self) -> NamedMatrix:
        return self.scaling

    def predict(
        self, newdata: Any = None, prior: Any = None, dimen: int | None = None
    ) -> DiscriminantPrediction:
        """Classify rows, by default the fitted ones, using the first `dimen` discriminants."""
        shares = self._shares(prior)
        scaling = self._scaling[:, : None if dimen is None else whole_number(dimen, "dimen", least=1)]
        centre, on = shares @ self._means @ scaling, Predictor(self, newdata)
        means, weights = self._means @ scaling - centre, np.pad(scaling, ((self._first_predictor, 0), (0, 0)))
        constants = log_of(shares) - (means**2).sum(axis=1) / 2

        def discriminants(layout: Layout, block: Block) -> Floats:
            return np.asarray(
                np.column_stack([block.tied_predictor(raw) for raw in layout.raw(weights).T]) - centre
            )

        def posterior(layout: Layout, block: Block) -> Floats:
            return softmax(tied_product(discriminants(layout, block), means.T) + constants)

        x = on.frame(lambda layout: partial(discriminants, layout), list(self.scaling.columns)[: len(centre)])
        chances = on.frame(lambda layout: partial(posterior, layout), self.lev)
        return DiscriminantPrediction(self._classes, chances, x)

    def leave_one_out(self) -> DiscriminantPrediction:
        """Classify each row by the means and covariance of all the others, without refitting."""
        if self._counts.min() < 2:
            raise RglmError(f"CV=True needs two rows of each class, but '{self.counts.idxmin()}' has one.")
        raw = self.observations.rows.layout.raw(np.pad(self._sphering, ((self._first_predictor, 0), (0, 0))))
        means, df, step = self._means @ self._sphering, self.N - len(self.lev), _CELLS_AT_ONCE // len(raw) + 1

        def chances(block: Block) -> Floats:
            sphered, codes = block.times(raw), self._classes.codes(block.outcome.y)
            own, stretch = sphered - means[codes], self._counts[codes] / (self._counts[codes] - 1)
            remaining = np.maximum(df - stretch * (own**2).sum(axis=1), EPSILON)
            distances = []
            for code, mean in enumerate(means):
                gaps = (sphered - mean) * np.where(codes == code, stretch, 1)[:, None]
                # Sherman and Morrison's correction of the inverse covariance for the row that is left out.
                distances.append((gaps**2).sum(axis=1) + stretch * (gaps * own).sum(axis=1) ** 2 / remaining)
            return softmax(log_of(self._prior) - np.column_stack(distances) * (df - 1) / df / 2)

        def in_pieces(block: Block) -> Floats:
            starts = range(0, len(block.outcome.y), step)
            return np.vstack([chances(block.take(slice(start, start + step))) for start in starts])

        return DiscriminantPrediction(self._classes, self.observations.frame(in_pieces, self.lev))

    def _sections(self) -> dict[str, Any]:
        sections = super()._sections() | {"Coefficients of linear discriminants:": self.scaling}
        if len(self.svd) > 1:
            shares = round_half_even(self.svd**2 / np.sum(self.svd**2), 4)
            sections["Proportion of trace:"] = NamedVector(shares, index=self.scaling.columns)
        return sections


@overload
def lda(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    *,
    prior: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    tol: float = 1e-4,
    CV: Literal[False] = False,
) -> LDA: ...
@overload
def lda(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    *,
    prior: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    tol: float = 1e-4,
    CV: Literal[True],
) -> DiscriminantPrediction: ...
def lda(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    *,
    prior: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    tol: float = 1e-4,
    CV: bool = False,
) -> LDA | DiscriminantPrediction:
    """Linear discriminant analysis, as MASS's `lda`.

    `prior` gives the classes' probabilities, by default their shares of the rows. `predict` returns
    `class_`, `posterior` and `x`. `CV=True` gives leave-one-out predictions in place of the fit. A frame of
    predictors and their classes may stand for the formula and the data.

    >>> from rglm import *
    >>> flowers = data("iris")
    >>> fit = lda("Species ~ .", flowers)
    >>> float((fit.predict().class_ == flowers.Species).mean())
    0.98
    """
    formula, data = formula_and_data(formula, data)
    fit = LDA.from_call(
        Discrimination(copy(prior), tol), formula=formula, data=data, subset=subset, na_action=na_action
    )
    return fit.leave_one_out() if CV else fit

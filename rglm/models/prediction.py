"""Predictions, their standard errors and intervals, and each term's share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from rglm.base.labelled import NamedMatrix
from rglm.base.report import FrozenReport
from rglm.core.aliasing import dependencies
from rglm.core.basis import Basis
from rglm.core.block import Block, Outcome
from rglm.core.layout import Layout
from rglm.core.likelihood import mean_and_slope
from rglm.core.rows import Rows, stream
from rglm.support.arrays import Floats
from rglm.support.conditions import warn
from rglm.text.numbers import format_number

if TYPE_CHECKING:
    from rglm.models.model import Model

BlockFunction = Callable[[Block], Floats]
Recipe = Callable[[Layout], BlockFunction]
"""New rows may be laid out otherwise than the fitted ones, so what is computed waits for the layout."""


class Prediction(FrozenReport):
    """What `predict` gives with `se_fit=True`: R's list of `fit`, `se.fit` and `residual.scale`."""

    def __init__(self, fit: Any, se_fit: Any, residual_scale: float, df: int | None = None) -> None:
        self.fit, self.se_fit, self.residual_scale, self.df = fit, se_fit, residual_scale, df

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name.replace(".", "_")]

    def text(self) -> str:
        parts = {"fit": repr(self.fit), "se.fit": repr(self.se_fit)}
        parts |= {} if self.df is None else {"df": f"[1] {self.df}"}
        parts["residual.scale"] = f"[1] {format_number(self.residual_scale)}"
        return "\n".join(f"${name}\n{text}\n" for name, text in parts.items())


class ColumnFacts(NamedTuple):
    """What prediction needs to know of the fitted rows."""

    means: Floats
    null_space: Floats
    """A column for each aliased coefficient. A row is estimable if these move it by less than 1."""


def column_facts(rows: Rows, is_aliased: bool) -> ColumnFacts:
    layout = rows.layout
    whole = Basis(layout, np.arange(layout.n_columns))
    means = (
        whole.gradient(rows.reduce(lambda block: block.cross(np.ones(len(block.outcome.y))))) / rows.n_rows
    )
    null_space = np.zeros((whole.size, 0))
    if is_aliased:
        null_space = dependencies(rows, whole).null_space
        gram = whole.gram(rows.reduce(lambda block: block.gram(np.ones(len(block.outcome.y)))))
        sizes = np.sqrt(gram.diagonal() / rows.n_rows) + 1e-6 * abs(layout.centres)
        scales = sizes @ abs(null_space)
        null_space = whole.uncentred(null_space) / (1e-6 * np.where(scales > 0, scales, 1))
    return ColumnFacts(means + layout.centres, null_space)


class Predictor:
    """Evaluates recipes on the fitted rows or on new ones."""

    def __init__(self, model: Model, newdata: Any) -> None:
        self.model = model
        self.new = None if newdata is None else model.design.apply(newdata)
        if self.new is not None and model.rank < len(model.design.column_names):
            self._warn_if_not_estimable()

    def _on_new_rows(self, recipe: Recipe) -> Floats:
        assert self.new is not None
        matrix = self.new.matrix
        layout = Layout(matrix, self.model.centres, matrix.n_rows)
        outcome = Outcome(np.zeros(matrix.n_rows), None, self.new.offset)
        return stream(matrix, outcome, layout, recipe(layout))

    def series(self, recipe: Recipe) -> pd.Series[float]:
        if self.new is None:
            observations = self.model.observations
            return observations.series(recipe(observations.rows.layout))
        return pd.Series(self.new.spread(self._on_new_rows(recipe)), index=self.new.index, copy=False)

    def frame(self, recipe: Recipe, columns: list[str]) -> pd.DataFrame:
        if self.new is None:
            observations = self.model.observations
            frame = observations.frame(recipe(observations.rows.layout), columns)
            return NamedMatrix(frame) if isinstance(frame, pd.DataFrame) else frame
        return NamedMatrix(self.new.spread(self._on_new_rows(recipe)), index=self.new.index, columns=columns)

    def _warn_if_not_estimable(self) -> None:
        null_space = self.model.column_facts.null_space

        def recipe(layout: Layout) -> BlockFunction:
            raw = layout.raw(null_space)
            return lambda block: abs(block.times(raw)).max(axis=1, initial=0)

        if count := int((self._on_new_rows(recipe) > 1).sum()):
            aliased = self.model.coefficients.index[np.isnan(self.model.solution.coefficients)]
            warn(
                f"The fit is rank-deficient, and the prediction for {count} of these rows is arbitrary: it "
                f"depends on an aliased coefficient ({', '.join(aliased[:8])}), which is taken as zero."
            )


def mean_recipe(model: Model, on_response_scale: bool) -> Recipe:
    family, coefficients, unclamped = model.family, model.solution.coefficients, model.solution.unclamped

    def recipe(layout: Layout) -> BlockFunction:
        raw = layout.raw(coefficients)
        if on_response_scale:
            return lambda block: mean_and_slope(family, block.tied_predictor(raw), unclamped)[0]
        return lambda block: block.tied_predictor(raw)

    return recipe


def error_recipe(model: Model, dispersion: float, on_response_scale: bool) -> Recipe:
    family, covariance, link = model.family, model.solution.covariance, mean_recipe(model, False)

    def recipe(layout: Layout) -> BlockFunction:
        variances, predictor = covariance.row_variances(layout), link(layout)

        def errors(block: Block) -> Floats:
            found = np.sqrt(dispersion * np.maximum(variances(block), 0))
            return found * abs(family.mu_eta(predictor(block))) if on_response_scale else found

        return errors

    return recipe


def interval_recipe(model: Model, level: float, for_new_response: bool) -> Recipe:
    """The fit with its lower and upper limits, for a linear model."""
    dispersion = model.dispersion
    means, errors = mean_recipe(model, False), error_recipe(model, dispersion, False)
    quantile = scipy.special.stdtrit(model.df_residual, (1 + level) / 2)

    def recipe(layout: Layout) -> BlockFunction:
        mean_of, error_of = means(layout), errors(layout)

        def limits(block: Block) -> Floats:
            mean, variance = mean_of(block), error_of(block) ** 2
            if for_new_response:
                variance += dispersion / block.outcome.prior_weights()
            return mean[:, None] + np.outer(quantile * np.sqrt(variance), [0, -1, 1])

        return limits

    return recipe


def _term_members(model: Model, labels: list[str]) -> Floats:
    numbers = [model.design.terms.labels.index(label) + 1 for label in labels]
    return np.equal.outer(model.design.assign, numbers).astype(float)


def term_means(model: Model) -> Floats:
    """As in R, terms are centred only in a model with an intercept."""
    return model.column_facts.means * model.design.terms.intercept


def terms_recipe(model: Model, labels: list[str]) -> Recipe:
    shares = _term_members(model, labels) * np.nan_to_num(model.solution.coefficients)[:, None]
    centres = term_means(model) @ shares

    def recipe(layout: Layout) -> BlockFunction:
        raw = layout.raw(shares)
        return lambda block: block.times(raw) - centres

    return recipe


def term_errors_recipe(model: Model, labels: list[str], dispersion: float) -> Recipe:
    columns, covariance = model.solution.covariance.columns, dispersion * model.solution.covariance.matrix
    members, means = _term_members(model, labels)[columns], term_means(model)
    within_terms = covariance * (members @ members.T)

    def recipe(layout: Layout) -> BlockFunction:
        def errors(block: Block) -> Floats:
            centred = (layout.columns(block) - means)[:, columns]
            return np.sqrt(np.maximum((centred @ within_terms * centred) @ members, 0))

        return errors

    return recipe

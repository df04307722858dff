"""A generalised linear model's means, their standard errors and intervals, and each term's share."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import cutoff_for
from rglm.inference.coefficients.noted import Noted
from rglm.inference.coefficients.sandwich import Square
from rglm.model.prediction import BlockFunction, PredictionWithErrors, Predictor, Recipe
from rglm.models.glm.fit import IRLSModel
from rglm.printing.row_matrix import RowMatrix
from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import mean_and_slope
from rglm.solver.irls.solution import Solution
from rglm.solver.linalg.covariance import LevelCovariance
from rglm.solver.rows.block import Block
from rglm.solver.rows.layout import Layout
from rglm.support.arguments import Names, did_you_mean
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class NotedLimits(Noted, RowMatrix):  # type: ignore[misc]
    """Predictions whose limits come from another covariance than the model's."""


def predict(
    model: IRLSModel,
    newdata: Any,
    type: str,
    se_fit: bool,
    dispersion: float | None,
    terms: Names | None,
    interval: str,
    level: float,
    vcov: Vcov,
) -> Any:
    """What `predict` of a GLM and of a linear model have in common, which is all but their refusals."""
    if not (vcov is None or vcov is True or ((se_fit or interval != "none") and dispersion is None)):
        raise RglmError("vcov= is for se_fit=True or interval=, and cannot be combined with dispersion=.")
    covariance = ChosenCovariance(model, vcov)
    given, note = (None, "") if covariance.is_own else (covariance.square, covariance.note)
    on, dispersion = Predictor(model, newdata), dispersion or model.dispersion
    spread = _Spread(model.family, model.solution, dispersion, given, type == "response")
    if type == "terms":
        labels = _chosen_terms(model, terms)
        fit = term_shares(model, on, labels)
        errors = on.frame(_term_errors_recipe(model, labels, dispersion, given), labels) if se_fit else None
    else:
        if interval == "none":
            fit = on.series(mean_recipe(model, type == "response"))
        else:
            limits = partial(spread.limits, cutoff_for(level, model.parameters.df), interval == "prediction")
            fit = on.frame(limits, ["fit", "lwr", "upr"])
        errors = on.series(spread.errors) if se_fit else None
    if se_fit:
        df = model.df_residual if model.is_least_squares else None
        return PredictionWithErrors(fit, errors, dispersion**0.5, df, note)
    if note and isinstance(fit, RowMatrix):  # a lazy result prints no numbers, and needs no note
        fit = NotedLimits(fit)
        fit.note = note
    return fit


def means_on(
    family: Family, coefficients: Floats, unclamped: bool, on_response_scale: bool, layout: Layout
) -> BlockFunction:
    """A block's linear predictor, or its means."""
    raw = layout.raw(coefficients)
    if on_response_scale:
        return lambda block: mean_and_slope(family, block.tied_predictor(raw), unclamped)[0]
    return lambda block: block.tied_predictor(raw)


def mean_recipe(model: IRLSModel, on_response_scale: bool) -> Recipe:
    solution = model.solution
    return partial(means_on, model.family, solution.coefficients, solution.unclamped, on_response_scale)


def as_means(family: Family, predictors: Floats, unclamped: bool) -> Floats:
    """Rows of a linear predictor and its two limits, carried to the means that the family allows."""
    limits = np.clip(predictors[:, 1:], *family.eta_range)
    # An interval that lies wholly outside holds no valid mean.
    limits[(limits[:, 0] == limits[:, 1]) & (predictors[:, 1] != predictors[:, 2])] = np.nan
    if family.link == "inverse" and not family.is_bounded:
        # A limit that passes the pole is infinite, not of the other sign.
        limits = np.where(limits * predictors[:, :1] <= 0, np.copysign(0, predictors[:, :1]), limits)
    with np.errstate(divide="ignore"):
        means = mean_and_slope(family, np.column_stack([predictors[:, 0], limits]), unclamped)[0]
    means[:, 1:].sort(axis=1)  # some links fall
    return means


class _Spread(NamedTuple):
    """The recipes for errors and limits. It holds no rows, so it can be sent to Dask's workers."""

    family: Family
    solution: Solution
    dispersion: float
    given: Square | None
    """A covariance in place of the solution's own."""
    on_response_scale: bool

    def _variances(self, layout: Layout) -> BlockFunction:
        """Of the linear predictor."""
        covariance, given = self.solution.covariance, self.given
        if given is None:
            own = covariance.row_variances(layout)
            return lambda block: self.dispersion * np.maximum(own(block), 0)

        def variances(block: Block) -> Floats:
            parts = (layout.columns(part)[:, covariance.columns] for part in block.parts(layout.n_columns))
            return np.concatenate([np.einsum("ij,ij->i", rows @ given, rows) for rows in parts])

        return variances

    def errors(self, layout: Layout) -> BlockFunction:
        variances, raw = self._variances(layout), layout.raw(self.solution.coefficients)
        if self.on_response_scale:
            slope = self.family.mu_eta
            return lambda block: np.sqrt(variances(block)) * abs(slope(block.tied_predictor(raw)))
        return lambda block: np.sqrt(variances(block))

    def limits(self, cutoff: float, for_new_response: bool, layout: Layout) -> BlockFunction:
        """The fit with its lower and upper limits."""
        variances, raw = self._variances(layout), layout.raw(self.solution.coefficients)

        def limits(block: Block) -> Floats:
            variance = variances(block)
            if for_new_response:
                variance += self.dispersion / block.outcome.prior_weights()
            fit, reach = block.tied_predictor(raw), cutoff * np.sqrt(variance)
            found = np.column_stack([fit, fit - reach, fit + reach])
            return as_means(self.family, found, self.solution.unclamped) if self.on_response_scale else found

        return limits


def _chosen_terms(model: IRLSModel, terms: Names | None) -> list[str]:
    known = model.design.terms.labels
    labels = list(known) if terms is None else [terms] if isinstance(terms, str) else list(terms)
    for label in set(labels) - set(known):
        raise RglmError(f"The model has no term {label}.{did_you_mean(label, known)}")
    return labels


def _term_members(model: IRLSModel, labels: list[str]) -> Floats:
    numbers = [model.design.terms.labels.index(label) + 1 for label in labels]
    return np.equal.outer(model.design.assign, numbers).astype(float)


def _term_means(model: IRLSModel) -> Floats:
    """As in R, terms are centred only in a model with an intercept."""
    return model.column_facts.means * model.design.terms.intercept


def term_shares(model: IRLSModel, on: Predictor, labels: list[str], plus: BlockFunction | None = None) -> Any:
    """Each term's share of the linear predictor. `plus` is added to every share."""
    coefficients, means = np.nan_to_num(model.solution.coefficients), _term_means(model)
    shares = _term_members(model, labels) * coefficients[:, None]
    centres = means @ shares

    def recipe(layout: Layout) -> BlockFunction:
        raw = layout.raw(shares)
        return lambda block: block.times(raw) - centres + (0 if plus is None else plus(block)[:, None])

    frame = on.frame(recipe, labels)
    if isinstance(frame, pd.DataFrame):
        frame.attrs["constant"] = float(means @ coefficients)
    return frame


def _term_errors_recipe(
    model: IRLSModel, labels: list[str], dispersion: float, given: Square | None
) -> Recipe:
    own, means, members = model.solution.covariance, _term_means(model), _term_members(model, labels)
    if given is None and isinstance(own, LevelCovariance):

        def by_levels(layout: Layout) -> BlockFunction:
            terms = [own.term_variances(layout, is_member, means) for is_member in members.T > 0]
            return lambda block: np.sqrt(dispersion * np.column_stack([of(block) for of in terms]).clip(0))

        return by_levels
    columns, members = own.columns, members[own.columns]
    within_terms = (dispersion * own.matrix if given is None else np.asarray(given)) * (members @ members.T)

    def recipe(layout: Layout) -> BlockFunction:
        def errors(block: Block) -> Floats:
            centred = (layout.columns(block) - means)[:, columns]
            return np.sqrt(np.maximum((centred @ within_terms * centred) @ members, 0))

        return errors

    return recipe

"""Leverages, Cook's distances and `augment` of a mixed model, while its variances are held."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from rglm.contract.fitted_rows import as_frame
from rglm.inference.reports.tidiers import TidyFrame
from rglm.models.glm.augment import AugmentOptions, augmented, beside_fitted_rows
from rglm.models.glm.checks.influence import row_measure
from rglm.models.mixed import prediction
from rglm.models.mixed.model import MixedModel
from rglm.solver.mixed.linear import LinearDeviance, LinearState
from rglm.solver.mixed.problem import Problem
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


def linearised(model: MixedModel) -> tuple[Problem, Floats, LinearState]:
    """The problem, its rows' working weights, and the penalised least squares with those weights."""
    problem, family = model.problem(), model.family
    eta = prediction.linear_predictor(model)[model.observations.prior_weights() > 0][problem.order]
    weights = problem.outcome.weighted(family.mu_eta(eta) ** 2 / family.variance(family.linkinv(eta)))
    if family.is_linear:  # its roots are relative to the sigma of weights whose mean is 1
        weights = weights / weights.mean()
    return problem, weights, LinearDeviance(problem, eta, weights, False, 1.0).state(model.estimate.roots)


def _influence(model: MixedModel) -> tuple[Floats, Floats]:
    """The leverage and Cook's distance of each fitted row."""
    problem, weights, state = linearised(model)
    effects, system = problem.effects, state.system
    variances = effects.quadratic_forms(system.conditional_covariance())
    # To the effects' variance add that of the fixed part, less what the effects take up of it.
    for column in state.covariance_root.T @ problem.fixed:
        taken = system.to_effects(system.solve(system.to_standard(effects.cross(weights * column))))
        variances = variances + (column - effects.times(taken)) ** 2
    hat = np.zeros(model.observations.n_rows)
    hat[np.flatnonzero(model.observations.prior_weights() > 0)[problem.order]] = weights * variances
    rest = np.where(hat < 1 - 1e-10, 1 - hat, np.nan)
    left_out = prediction.residuals(model, "pearson") / rest / model.sigma()
    return hat, left_out**2 * hat / (len(problem.fixed) or np.nan)


@row_measure.register(MixedModel)
def _measure(model: MixedModel, verb: str, method: Any, excluded: float = np.nan) -> pd.Series[float]:
    if verb not in ("hatvalues", "cooks_distance"):
        return row_measure.dispatch(object)(model, verb, method, excluded)
    values = model.observations.selection.labelled(_influence(model)[verb == "cooks_distance"])
    weights = model.observations.selection.labelled(model.observations.prior_weights()).to_numpy()
    used: pd.Series[float] = values[weights != 0]
    return used


@augmented.register
def _augmented(model: MixedModel, asked: AugmentOptions) -> TidyFrame:
    if asked.se_fit or asked.interval != "none":
        raise RglmError(
            'augment() of a mixed model has no errors or intervals. Use predict(re_form="~0", se_fit=True).'
        )
    if asked.newdata is not None:
        frame = as_frame(asked.newdata, "newdata")
        found = {
            name: np.asarray(model.predict(frame, re_form=form, type=asked.type_predict))
            for name, form in ((".fitted", None), (".fixed", "~0"))
        }
        return TidyFrame(frame).assign(**found)
    scale = model.family.linkinv if asked.type_predict == "response" else np.asarray
    hat, distances = _influence(model)
    columns = {
        ".fitted": scale(prediction.linear_predictor(model)),
        ".resid": prediction.residuals(model, "response" if model.family.is_linear else asked.type_residuals),
        ".hat": hat,
        ".cooksd": distances,
        ".fixed": scale(prediction.fixed_predictor(model)),
    }
    return beside_fitted_rows(model.rows.observations, asked.data, columns)

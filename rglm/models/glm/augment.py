"""broom's `augment`: the data, with each row's fitted value, residual and influence."""

from __future__ import annotations

from functools import partial, singledispatch
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from rglm.contract.fitted import Fitted, Observed, require
from rglm.contract.fitted_rows import as_frame, fitted_positions, rows_in_memory
from rglm.inference.reports.tidiers import TidyFrame
from rglm.models.glm.checks.influence import Influence, quietly
from rglm.models.glm.fit import IRLSModel
from rglm.rlang.nodes import names_in
from rglm.solver.rows.block import Block
from rglm.support.arguments import Level
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_DIAGNOSTICS = [".resid", ".hat", ".sigma", ".cooksd", ".std.resid"]


class AugmentOptions(NamedTuple):
    data: Any
    newdata: Any
    type_predict: Literal["link", "response"]
    type_residuals: Literal["deviance", "pearson"]
    se_fit: bool
    interval: str
    level: float


def _predictions(model: Any, newdata: Any, se_fit: bool, options: dict[str, Any]) -> dict[str, Floats]:
    predicted = model.predict(newdata, se_fit=se_fit, **options)
    fit = np.asarray(predicted.fit if se_fit else predicted)
    columns = dict(zip((".fitted", ".lower", ".upper"), np.atleast_2d(fit.T), strict=False))
    return columns | ({".se.fit": np.asarray(predicted.se_fit)} if se_fit else {})


def _diagnostics(model: IRLSModel, kind: str) -> dict[str, Floats]:
    influence = Influence(model)
    residuals = getattr(influence.values, f"{'response' if model.is_least_squares else kind}_residuals")

    def columns(block: Block) -> Floats:
        standardised = np.where(
            block.outcome.prior_weights() > 0, influence.standardised(block, kind), np.nan
        )
        hat, _, sigma = influence.left_out(block)
        return np.column_stack([residuals(block), hat, sigma, influence.cooks_distance(block), standardised])

    frame = model.observations.frame(partial(quietly, columns), _DIAGNOSTICS, pad=False)
    return {name: frame[name].to_numpy() for name in _DIAGNOSTICS}


def _of_new_rows(model: IRLSModel, frame: pd.DataFrame, columns: dict[str, Floats]) -> TidyFrame:
    response = model.design.variables[0].expression
    if model.is_least_squares and response is not None and set(names_in(response)) <= set(frame.columns):
        rows = model.design.apply(frame, response=True)
        assert rows.response is not None
        columns[".resid"] = rows.spread(rows.response.values) - columns[".fitted"]
    return TidyFrame(frame).assign(**columns)


def beside_fitted_rows(observations: Observed, data: Any, columns: dict[str, Floats]) -> TidyFrame:
    if data is None:
        return TidyFrame(observations.model_frame()).assign(**columns)
    frame = as_frame(data, "data")
    spread = np.full((len(columns), len(frame)), np.nan)
    positions = fitted_positions(observations, frame if frame is data else frame.index.array, "data")
    spread[:, positions] = list(columns.values())
    return TidyFrame(frame).assign(**dict(zip(columns, spread, strict=True)))


@singledispatch
def augmented(x: Fitted, asked: AugmentOptions) -> TidyFrame:
    model = require(x, IRLSModel, "augment")
    options: dict[str, Any] = {"type": asked.type_predict}
    if model.is_least_squares:
        options |= {"interval": asked.interval, "level": asked.level}
    elif asked.interval != "none":
        raise RglmError("interval is for an lm. Use se_fit=True for the standard errors of a glm.")
    if asked.newdata is not None:
        frame = as_frame(asked.newdata, "newdata")
        return _of_new_rows(model, frame, _predictions(model, frame, asked.se_fit, options))
    observations = rows_in_memory(
        model, "augment", "Use fitted(), residuals() and hatvalues(), which are lazy."
    )
    kept = slice(None) if observations.selection.kept is None else observations.selection.kept
    columns = {
        name: values[kept] for name, values in _predictions(model, None, asked.se_fit, options).items()
    }
    columns |= _diagnostics(model, asked.type_residuals)
    return beside_fitted_rows(observations, asked.data, columns)


def augment(
    x: Fitted,
    data: Any = None,
    newdata: Any = None,
    type_predict: Literal["link", "response"] = "link",
    type_residuals: Literal["deviance", "pearson"] = "deviance",
    se_fit: bool = False,
    *,
    interval: Literal["none", "confidence", "prediction"] = "none",
    conf_level: Level = 0.95,
) -> TidyFrame:
    """The model frame with fitted values, residuals and influence measures, as broom's `augment`.

    `data` takes the model frame's place; rows of it that were not fitted get NaN. `newdata` gets
    predictions. `interval` is for an `lm`, whose `.resid` is always the response less the fitted value.
    A mixed model has `.fixed`, the prediction without its random effects, as in broom.mixed.

    >>> from rglm import *
    >>> list(augment(glm("am ~ wt", data("mtcars"))))
    ['am', 'wt', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    return augmented(
        x, AugmentOptions(data, newdata, type_predict, type_residuals, se_fit, interval, conf_level)
    )

"""Predictions row by row with their limits, and grids of typical rows to make them on."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted import Fitted, require
from rglm.contract.fitted_rows import as_frame, rows_in_memory
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.effects.bands import Bands
from rglm.inference.effects.grid import Input, Inputs, check_inputs, crossing, designs_of
from rglm.inference.effects.marginal import scale_of
from rglm.inference.effects.response import describe_response
from rglm.inference.effects.rows import DeferredGrid, as_newdata, check_keys
from rglm.inference.effects.table import FIGURES, EffectInference, EffectsTable, Transform
from rglm.printing.labelled import RFrame
from rglm.support.arguments import Level
from rglm.support.conditions import RglmError

GridType = Literal["mean_or_mode", "balanced", "counterfactual"]
_BACK_TRANSFORMED = "invlink(link)"


class DataGrid(RFrame):
    """What `datagrid` returns. `varied` names the columns that were given values."""

    _metadata = ["varied"]  # noqa: RUF012
    varied: tuple[str, ...] = ()

    @property
    def _constructor(self) -> type[DataGrid]:
        return DataGrid


def _grid_of(
    frame: pd.DataFrame, inputs: Mapping[str, Input], values: Mapping[str, Any], kind: str
) -> DataGrid:
    check_inputs(values, list(inputs), "datagrid()")
    chosen = {
        name: np.sort(inputs[name].chosen(given(frame[name]) if callable(given) else given, "datagrid()"))
        for name, given in values.items()
    }
    rest = {name: inputs[name] for name in sorted(inputs) if name not in values}
    if kind == "counterfactual":
        *places, rows = crossing([*map(len, chosen.values()), len(frame)], len(inputs), most=10**8)
        columns = {name: frame[name].array[rows] for name in rest}
    else:
        held = {name: np.array([each.rounded_typical("mean")]) for name, each in rest.items()}
        if kind == "balanced":
            held |= {name: each.distinct for name, each in rest.items() if each.is_discrete}
        chosen, columns = held | chosen, {}
        places = list(crossing([len(each) for each in chosen.values()], len(inputs)))
    columns |= {name: inputs[name].column(chosen[name][at]) for name, at in zip(chosen, places, strict=True)}
    grid = DataGrid(columns, index=None if columns else [0])
    grid.varied = tuple(values)
    return grid


@overload
def datagrid(
    *named: Mapping[str, Any], model: Fitted, grid_type: GridType = ..., **values: Any
) -> DataGrid: ...
@overload
def datagrid(
    *named: Mapping[str, Any], newdata: Any, grid_type: GridType = ..., **values: Any
) -> DataGrid: ...
@overload
def datagrid(*named: Mapping[str, Any], grid_type: GridType = ..., **values: Any) -> DeferredGrid: ...
def datagrid(
    *named: Mapping[str, Any],
    model: Fitted | None = None,
    newdata: Any = None,
    grid_type: GridType = "mean_or_mode",
    **values: Any,
) -> DataGrid | DeferredGrid:
    """Every combination of some columns' values, with the rest typical, as marginaleffects' `datagrid`.

    Values come by keyword or in a dict, and may be a function of the column, such as `np.unique`. The other
    columns of `model` or `newdata` get their mean (rounded, if they are whole) or their commonest level;
    with `grid_type="balanced"` every level, and with "counterfactual" each observed row. As the `newdata` of
    `predictions` or of an average, it needs no model.

    >>> from rglm import *
    >>> datagrid(model=glm("low ~ lwt + age + smoke", data("birthwt")), lwt=[100, 150])
      age smoke lwt
    0  23     0 100
    1  23     0 150
    """
    values = {name: given for each in (*named, values) for name, given in each.items()}
    if model is None and newdata is None:
        return DeferredGrid(lambda fit: datagrid(values, model=fit, grid_type=grid_type))
    if newdata is None:
        inputs = Inputs(require(model, HasPredictors, "datagrid"), "datagrid")
        return _grid_of(inputs.frame, inputs, values, grid_type)
    frame = as_frame(newdata, "newdata").rename(columns=str)
    designs = [] if model is None else designs_of(require(model, HasPredictors, "datagrid"))
    names = dict.fromkeys(name for each in designs for name in each.inputs) if designs else frame.columns
    if missing := [name for name in names if name not in frame or frame[name].isna().all()]:
        raise RglmError(f"newdata has no values of '{missing[0]}'.")
    return _grid_of(frame, {name: Input(name, frame, designs) for name in names}, values, grid_type)


def predictions(
    model: Fitted,
    newdata: Any = None,
    *,
    vcov: Vcov = True,
    conf_level: Level = 0.95,
    type: str | None = None,
    transform: Transform = None,
    hypothesis: float = 0,
    df: float = inf,
) -> EffectsTable:
    """Each row's prediction with its limits, as R's `marginaleffects::predictions`.

    The rows are the fitted ones or `newdata`: a frame, a `datagrid`, "mean" or "median". A model with one
    link gets its limits and test on that scale, so that they stay in range; `type="response"` gives standard
    errors and symmetric limits instead, and "link" the linear predictor. For means, see `avg_predictions`.

    >>> from rglm import *
    >>> fit = glm("low ~ lwt + smoke", data("birthwt"))
    >>> predictions(fit, datagrid(lwt=[100, 150]))[["lwt", "estimate", "conf.low", "conf.high"]].round(2)
      lwt estimate conf.low conf.high
    0 100     0.33     0.23      0.45
    1 150     0.20     0.13      0.30
    """
    model = require(model, HasPredictors, "predictions")
    inference = EffectInference(model, vcov, conf_level, df, hypothesis)
    has_link = model.has_link and not _is_identity(model)
    scale = _BACK_TRANSFORMED if has_link and type in (None, _BACK_TRANSFORMED) else scale_of(model, type)
    bands = Bands(model, inference.covariance, inference.level, inference.df)
    if newdata is None:
        frame = rows_in_memory(model, "predictions", "Give newdata, or use predict().").variables()
    else:
        frame = as_newdata(model, newdata, "predictions")
    varied = list(frame.varied) if isinstance(frame, DataGrid) else []
    check_keys(varied, [*FIGURES, *["group"] * bool(model.outcomes)])
    found = bands.at(frame, scale == "link", are_fitted=newdata is None)
    fit, lower, upper, error, link, link_error = (each.ravel(order="F") for each in found)
    with np.errstate(all="ignore"):
        if vcov is False:
            figures = {"estimate": fit}
        elif scale == _BACK_TRANSFORMED:
            tests = inference.figures(link, link_error)
            figures = {"estimate": fit, **{name: tests[name] for name in ("p.value", "s.value")}}
            figures |= {"conf.low": lower, "conf.high": upper}
        else:
            figures = inference.figures(fit, error)
        figures = inference.transformed(figures, transform)
    outcomes = [each.part for each in model.predictors] if scale == "link" else list(model.outcomes)
    rows = pd.DataFrame(frame).iloc[np.tile(np.arange(len(frame)), found.fit.shape[1])]
    keys = rows[[name for name in varied if name in rows]]
    if len(outcomes) > 1:
        keys, rows = keys.reset_index(drop=True), rows.reset_index(drop=True)
        keys.insert(0, "group", pd.Series(pd.Categorical(outcomes, outcomes).repeat(len(frame))))
    table = inference.table(keys, figures, scale, bands.estimable, shows_df=True, unprinted=rows)
    table.title = "Linear predictor" if scale == "link" else describe_response(model).title
    return table


def _is_identity(model: HasPredictors) -> bool:
    eta = np.array([[0.25], [0.5]])
    with np.errstate(all="ignore"):
        return np.array_equal(model.response(eta, np.nan_to_num(model.parameters.values)), eta)

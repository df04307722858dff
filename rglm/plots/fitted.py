"""The data, with the fitted mean and its confidence band along one predictor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.effects.bands import Bands
from rglm.inference.effects.grid import Input, Inputs, check_inputs, fitted_offset
from rglm.inference.effects.response import describe_response, observed_response
from rglm.plots import canvas
from rglm.plots.canvas import COLOURS, Axes
from rglm.plots.groups import Group, add_legend, draw_curves, draw_levels
from rglm.rlang.nodes import names_in
from rglm.support.arguments import Level
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_CURVE_POINTS = 201


def plot_fit(
    model: Fitted,
    x: str | None = None,
    by: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    level: Level = 0.95,
    points: bool = True,
    vcov: Vcov = None,
    main: str | None = None,
    xlab: str | None = None,
    ylab: str | None = None,
    ylim: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the data with the fitted mean and its confidence band, as R's `visreg(scale = "response")`.

    `x` and `by` name columns that the model reads; `x` is by default the first. There is a curve for each
    level of `by`, or for the quartiles of a number, and for each outcome of a model that has several. Other
    predictors are held at their medians or commonest levels, which the plot states. `at` gives other values:
    one for a held predictor, several for `by`, the range or the levels for `x`. `points=False` leaves out
    the data. The axis of a probability spans the curves and their bands, unless `ylim` gives its range.

    >>> from rglm import *
    >>> fit = glm("default ~ balance + student + income", data("Default"))
    >>> ax = plot_fit(fit, "balance", by="student", at={"income": 40000})
    >>> ax.get_ylabel()
    'P(default = Yes)'
    """
    model = require(model, HasPredictors, "plot_fit")
    bands, inputs, words = Bands(model, vcov, level), Inputs(model, "plot_fit"), describe_response(model)
    x = _checked_names(list(inputs), x, by, at or {})
    given = {name: inputs[name].chosen(values, "at") for name, values in (at or {}).items()}
    along, across = inputs[x], None if by is None else inputs[by]
    held = {name: _held_value(each, given.get(name)) for name, each in inputs.items() if name not in (x, by)}
    grid, curves = _grid(along, given.get(x)), _split(across, given.get(by or ""))
    if len(model.outcomes) > len(COLOURS):
        raise RglmError(f"The curves of {len(model.outcomes)} outcomes would look alike. Plot an effect().")
    frame = inputs.grid(held | ({} if by is None else {by: np.array(list(curves))}) | {x: grid})
    band = np.reshape(bands.at(frame)[:3], (3, len(curves), len(grid), -1))

    places = _places_among(along.values, grid) if along.is_discrete else along.values
    y, notes = observed_response(model) if points else None, [inputs.statement(held)]
    if y is not None and model.outcomes and not along.is_discrete:
        y = None  # the rows of several outcomes would say nothing as rugs
    is_chance = words.measure == "probabilities"
    is_binary = is_chance and y is not None and bool(np.isin(y[inputs.used], (0, 1)).all())
    if y is not None and words.is_rate and (shift := _to_held_offset(model, frame, held)) is not None:
        y = y * np.exp(shift)[:, None]
        notes.append("The rows are scaled to that offset.")
    weights, groups = model.observations.prior_weights()[inputs.used], []
    keys = [words.name] * bool(model.outcomes) + ([] if by is None else [by])
    for number, (label, rows) in enumerate(curves.values()):
        for place, outcome in enumerate(model.outcomes or [None]):
            name = ", ".join(each for each in (outcome, label) if each is not None)
            colour, shape = (place if model.outcomes else number), (place if by is None else number)
            data = () if y is None else (places[rows], y[inputs.used, place][rows], weights[rows])
            groups.append(Group(name if keys else None, colour, shape, *band[:, number, :, place], *data))

    ax, kind = canvas.axes_for(ax), "band" + "s" * (len(groups) > 1)
    is_beside = bool(model.outcomes) or len(groups) > 4
    if along.is_discrete:
        draw_levels(ax, [along.text(value) for value in grid], groups, is_chance, is_binary)
        kind = "intervals" + ". Hollow marks are the raw proportions" * is_binary
    else:
        rugs = _rug_range(band, ylim, len(groups)) if is_binary else None
        draw_curves(ax, along.vector.holding(grid), groups, is_chance, rugs)
        if rugs not in (None, (0, 1)):
            is_beside = True
            notes.append("Ticks mark the rows: events above, others below.")
        if ylim is not None:
            ax.yaxis.set_major_locator(canvas.matplotlib("ticker").AutoLocator())
    canvas.name_axes(ax, x, words.title)
    canvas.label(ax, main, xlab, ylab, ylim=ylim)
    if keys:
        add_legend(ax, ", ".join(keys), groups, is_beside)
    notes = [f"{canvas.percent(level)} confidence {kind}.", *notes, *bands.doubts()]
    canvas.caption(ax, canvas.small_print(notes))
    return ax


def _checked_names(inputs: list[str], x: str | None, by: str | None, at: Mapping[str, Any]) -> str:
    if not inputs:
        raise RglmError("The model reads no predictor that newdata could supply, so there is none to plot.")
    x = next((name for name in inputs if name != by), inputs[0]) if x is None else x
    check_inputs([x, *([] if by is None else [by]), *at], inputs, "Each of x, by and at")
    if x == by:
        raise RglmError(f"x and by are both '{x}'. Give another column as by, or none.")
    return x


def _held_value(column: Input, given: Floats | None) -> float:
    if given is not None and len(given) > 1:
        raise RglmError(f"at gives {column.name} several values. For a curve each, add by='{column.name}'.")
    if given is not None:
        return float(given[0])
    return column.commonest() if column.is_discrete else float(np.median(column.known))


def _to_held_offset(model: HasPredictors, grid: pd.DataFrame, held: Mapping[str, float]) -> Floats | None:
    """From each fitted row's offset to that of the curves. Counts compare only at the same exposure."""
    design = model.design
    read = {name for node in design.offsets if node is not None for name in names_in(node)}
    offset, fitted = design.apply(grid).offset, fitted_offset(model, design)
    if offset is None or fitted is None or not len(offset) or not read <= held.keys():
        return None
    return np.asarray(offset[0] - fitted)


def _grid(along: Input, given: Floats | None) -> Floats:
    ends = along.distinct if given is None else given
    if along.is_discrete:
        return ends
    if not np.ptp(ends):
        raise RglmError(f"at must give {along.name} a range, such as [0, 10], since it is on the x axis.")
    return np.linspace(ends.min(), ends.max(), _CURVE_POINTS)


def _places_among(values: Floats, chosen: Floats) -> Floats:
    places = pd.Index(chosen).get_indexer(pd.Index(values))
    return np.where(places < 0, np.nan, places)


def _split(across: Input | None, chosen: Floats | None) -> dict[float, tuple[str | None, Any]]:
    """For each value that gets a curve: its label, and the rows that lie at or nearest to it."""
    if across is None:
        return {0: (None, slice(None))}
    if chosen is None:
        is_crowded = len(across.distinct) > len(COLOURS) and not across.levels
        chosen = np.unique(np.quantile(across.known, [0.25, 0.5, 0.75])) if is_crowded else across.distinct
    nearest = across.values
    if not across.is_discrete:
        in_order = np.sort(chosen)
        found = in_order[np.searchsorted(in_order[:-1] / 2 + in_order[1:] / 2, nearest)]
        nearest = np.where(np.isnan(nearest), np.nan, found)
    if len(chosen) > len(COLOURS):
        raise RglmError(
            f"{len(chosen)} curves for {across.name} would look alike. Choose up to {len(COLOURS)} with "
            f"at={{'{across.name}': [...]}}, or put it on the x axis."
        )
    return {value: (across.text(value), nearest == value) for value in chosen}


def _rug_range(band: Floats, ylim: tuple[float, float] | None, count: int) -> tuple[float, float]:
    """What the rugs of `count` curves enclose: the bands, and 0 or 1 if they come near. Rugs stay in view."""
    if ylim is not None:
        margin = (max(ylim) - min(ylim)) * (1 - 1 / (1 + 0.07 * (count + 1))) / 2
        return min(ylim) + margin, max(ylim) - margin
    known = band[np.isfinite(band)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    near = (high - low) / 4
    return 0 if low <= near else float(low), 1 if 1 - high <= near else float(high)

"""Judging a fit by groups of rows, since the residual of one binary row says little."""

from __future__ import annotations

from math import isqrt
from typing import Any

import numpy as np

from rglm.base.vectors import as_floats
from rglm.contract.fitted import Fitted, require
from rglm.contract.fitted_rows import fitted_column, rows_in_memory
from rglm.inference.coefficients.limits import cutoff_for
from rglm.inference.effects.response import describe_response
from rglm.models.glm.fit import IRLSModel
from rglm.models.glm.scoring import roc_of
from rglm.plots import canvas
from rglm.plots.canvas import BLUE, GREY, GUIDE, VERMILION, Axes
from rglm.support.arguments import Level
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_MOST_BINS = 1000


def _bin_means(x: Floats, weights: Floats, bins: int, *values: Floats) -> list[Floats]:
    """Each bin's weight, and its means of `x` and the values. Bins weigh alike, and never part ties."""
    if not 1 <= bins <= _MOST_BINS:
        raise RglmError(f"bins must be a whole number from 1 to {_MOST_BINS}, not {bins!r}.")
    order = np.argsort(x)
    running = np.cumsum(weights[order])
    last_rows = np.searchsorted(running, running[-1] * np.arange(1, bins) / bins)
    groups = np.searchsorted(x[order[last_rows]], x)
    totals = np.bincount(groups, weights).astype(float)
    used = totals > 0
    return [
        totals[used],
        *(np.bincount(groups, weights * each)[used] / totals[used] for each in (x, *values)),
    ]


def plot_calibration(
    model: Fitted, newdata: Any = None, *, bins: int = 10, level: Level = 0.95, ax: Axes | None = None
) -> Axes:
    """Plot the observed share of events against the predicted one, like caret's `calibration`.

    The rows of a binomial model, or of `newdata`, are put into `bins` of equal weight by their predicted
    chance. Each share has Wilson's interval. A well-calibrated model follows the diagonal.

    >>> from rglm import *
    >>> ax = plot_calibration(glm("type ~ glu + bmi", data("Pima.tr")), data("Pima.te"))
    >>> ax.get_xlabel()
    'Predicted P(type = Yes)'
    """
    model = require(model, IRLSModel, "plot_calibration")
    if not model.family.is_binomial:
        raise RglmError(
            f"Calibration is for binomial models, and this one is {model.family.family}. "
            "Use plot_binned_residuals()."
        )
    z = cutoff_for(level)
    if newdata is None:
        rows_in_memory(model, "plot_calibration", "Give a pandas sample of the data as newdata.")
    chances, events, others = roc_of(model, newdata).ranking
    sizes, predicted, observed = _bin_means(chances, events + others, bins, events / (events + others))
    pull = z**2 * model.dispersion / sizes
    centre = (observed + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * np.maximum(observed * (1 - observed), 0) + pull**2 / 4) / (1 + pull)

    ax = canvas.axes_for(ax, 5.2, 5)
    top = np.nanmax([predicted, observed, centre + margin])
    top = 1 if top > 0.7 else top
    ax.plot([0, top], [0, top], **GUIDE)
    ax.vlines(predicted, centre - margin, centre + margin, color=BLUE, linewidth=1.2, gid="limits")
    ax.plot(predicted, observed, "o", color=BLUE, markersize=5, gid="bins")
    canvas.name_axes(ax, f"Predicted {describe_response(model).title}", "Observed proportion")
    canvas.caption(ax, f"{len(sizes)} bins, with {canvas.percent(level)} Wilson intervals.")
    return ax


def plot_binned_residuals(
    model: Fitted, x: Any = None, *, bins: int | None = None, level: Level = 0.95, ax: Axes | None = None
) -> Axes:
    """Plot the mean residual in bins of the fitted values, as R's `arm::binnedplot`.

    `x` is something else to bin by: a numeric column's name, an R expression or a vector. There are by
    default as many `bins` as the root of the number of rows, up to 100. If the model is right, about
    `level` of the means lie in the band.

    >>> from rglm import *
    >>> fit = glm("default ~ balance", data("Default"))
    >>> plot_binned_residuals(fit, "income").get_xlabel()
    'income'
    """
    model = require(model, IRLSModel, "plot_binned_residuals")
    z = cutoff_for(level)
    observations = rows_in_memory(model, "plot_binned_residuals", "Fit the model on a pandas sample.")
    y, means, weights = as_floats(model.y), as_floats(model.fitted_values), observations.prior_weights()
    along = means if x is None else as_floats(fitted_column(observations, x, "x"), "x")
    if not (used := (weights > 0) & np.isfinite(along)).any():
        raise RglmError("x has no finite value on the fitted rows.")
    y, means, weights, along = y[used], means[used], weights[used], along[used]
    count = min(isqrt(len(y)), 100) if bins is None else bins
    sizes, places, residuals, variances = _bin_means(
        along, weights, count, y - means, model.family.variance(means)
    )
    bound = z * np.sqrt(model.dispersion * variances / sizes)

    ax = canvas.axes_for(ax)
    ax.axhline(0, **GUIDE)
    ax.fill_between(places, -bound, bound, color=GREY, alpha=0.25, linewidth=0, gid="limits")
    is_outside = abs(residuals) > bound
    ax.plot(places[~is_outside], residuals[~is_outside], "o", color=BLUE, markersize=4.5, gid="inside")
    ax.plot(places[is_outside], residuals[is_outside], "^", color=VERMILION, markersize=6, gid="outside")
    name = "Fitted values" if x is None else x if isinstance(x, str) else getattr(x, "name", None) or "x"
    canvas.name_axes(ax, name, "Mean residual")
    outside = f"{is_outside.sum()} of {len(sizes)}"
    canvas.caption(ax, f"Outside the {canvas.percent(level)} band (triangles): {outside} bins.")
    return ax

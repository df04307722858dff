"""The data, with the fitted mean and its confidence band along one predictor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from rglm.design.design import plain_name
from rglm.design.vector import SECONDS_A_DAY, some
from rglm.inference.access import rows_in_memory
from rglm.inference.protocols import Estimates, Fit
from rglm.inference.requirements import as_fit
from rglm.plots import canvas
from rglm.plots.canvas import COLOURS, DASHES, MARKERS, plain
from rglm.plots.marks import draw_points
from rglm.plots.predictors import CURVE_POINTS, Predictor
from rglm.support.arguments import check_level, did_you_mean
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot_fit"]

_MOST_STATED = 8


class _Group(NamedTuple):
    """The rows and the fitted curve of one value of `by`."""

    label: str | None
    x: Floats
    y: Floats
    weights: Floats
    mean: Floats
    lower: Floats
    upper: Floats


def plot_fit(
    model: Fit,
    x: str | None = None,
    by: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    points: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot the data with the fitted mean and its confidence band, as R's `visreg(scale = "response")`.

    `x` and `by` name columns that the model reads; `x` is by default the first. There is a curve for each
    level of `by`, or for the quartiles of a number. Other predictors are held at their medians or commonest
    levels, which the plot states. `at` gives other values: one for a held predictor, several for `by`, the
    range or the levels for `x`. `points=False` leaves out the data.

    >>> from rglm import *
    >>> fit = glm("default ~ balance + student + income", data("Default"))
    >>> ax = plot_fit(fit, "balance", by="student", at={"income": 40000})
    >>> ax.get_ylabel()
    'P(default = Yes)'
    """
    model = as_fit(model, "plot_fit")
    level, at = check_level(level), {} if at is None else at
    x = _checked_names(model.design.inputs, x, by, at)
    observations = rows_in_memory(model, "plot_fit", "Fit the model on a pandas sample.")
    weights = observations.series(lambda block: block.outcome.prior_weights(), pad=False).to_numpy()
    y = observations.series(lambda block: block.outcome.y, pad=False).to_numpy()
    frame = observations.variables()
    if not (used := weights > 0).all():
        frame, y, weights = frame[used], y[used], weights[used]
    held = {name: Predictor(name, frame, model.design) for name in model.design.inputs}
    along, across = held.pop(x), None if by is None else held.pop(by)
    values = {each: _held_value(each, at) for each in held.values()}
    grid = _grid(along, at)
    columns = {each.name: each.column(np.array([value])).repeat(len(grid)) for each, value in values.items()}
    columns[x] = along.column(grid)
    places = _places_among(along.values, grid) if along.levels else along.values
    groups = []
    for label, own, rows in _split(across, at, len(grid)):
        curve = _band(model, pd.DataFrame(columns | own), level)
        groups.append(_Group(label, places[rows], y[rows], weights[rows], *curve))

    ax = canvas.axes_for(ax)
    draw = _draw_levels if along.levels else _draw_curves
    note = draw(ax, along, grid, groups, points, model.family.is_binomial and model.totals.is_binary)
    canvas.name_axes(ax, x, response_title(model))
    if by is not None:
        ax.legend(title=plain(by, 24), loc=_emptier_corner(groups, ax), fontsize="small", framealpha=0.9)
    doubt = "Separation: the limits do not hold." * (model.solution.infinite is not None)
    canvas.caption(ax, f"{canvas.percent(level)} confidence {note} {_statement(values)} {doubt}")
    return ax


def response_title(model: Estimates) -> str:
    terms, response = model.design.terms, model.design.variables[0]
    name, levels = plain_name(terms.variables[0], terms.names[0]), response.labels
    if not model.family.is_binomial:
        return name
    if response.kind in ("factor", "text"):
        return f"P({name} = {levels[1]})" if len(levels) == 2 else f"P({name} ≠ {levels[0]})"
    if response.kind == "matrix":
        return f"Proportion of successes in {name}"
    return (
        f"P({name})" if response.kind == "logical" else f"P({name} = 1)" if model.totals.is_binary else name
    )


def _checked_names(inputs: tuple[str, ...], x: str | None, by: str | None, at: Mapping[str, Any]) -> str:
    if not inputs:
        raise RglmError("The model reads no predictor that newdata could supply, so there is none to plot.")
    if not isinstance(at, Mapping):
        raise RglmError(f"at must be a dict such as {{'{inputs[0]}': 1}}, not a {type(at).__name__}.")
    x = next((name for name in inputs if name != by), inputs[0]) if x is None else x
    for name in (x, *([] if by is None else [by]), *at):
        if not isinstance(name, str) or name not in inputs:
            given = f"'{name}'" if isinstance(name, str) else f"a {type(name).__name__}"
            raise RglmError(
                f"x, by and at name the columns that the model reads ({some(inputs, 8)}), not {given}."
                + did_you_mean(given, inputs)
            )
    if x == by:
        raise RglmError(f"x and by are both '{x}'. Give another column as by, or none.")
    return x


def _held_value(predictor: Predictor, at: Mapping[str, Any]) -> float:
    if predictor.name not in at:
        return predictor.typical()
    value, *others = predictor.chosen(at[predictor.name])
    if others:
        raise RglmError(
            f"at gives {predictor.name} several values. For a curve each, add by='{predictor.name}'."
        )
    return float(value)


def _statement(values: dict[Predictor, float]) -> str:
    stated = [f"{each.name}\xa0=\xa0{each.text(value)}" for each, value in values.items()]
    rest = len(stated) - _MOST_STATED
    more = f", and {rest} more at their medians or commonest levels" * (rest > 0)
    return f"Held at {', '.join(stated[:_MOST_STATED])}{more}." if stated else ""


def _grid(along: Predictor, at: Mapping[str, Any]) -> Floats:
    given = along.chosen(at[along.name]) if along.name in at else None
    if along.levels:
        return np.arange(float(len(along.levels))) if given is None else pd.unique(given)
    ends = along.known if given is None else given
    if not np.ptp(ends):
        raise RglmError(f"at must give {along.name} a range, such as [0, 10], since it is on the x axis.")
    return np.linspace(ends.min(), ends.max(), CURVE_POINTS)


def _places_among(values: Floats, chosen: Floats) -> Floats:
    places = pd.Index(chosen).get_indexer(pd.Index(values))
    return np.where(places < 0, np.nan, places)


def _split(
    across: Predictor | None, at: Mapping[str, Any], size: int
) -> list[tuple[str | None, dict[str, Any], Any]]:
    """For each curve: its label, its column of new data, and the rows that lie at or nearest to it."""
    if across is None:
        return [(None, {}, slice(None))]
    if across.name in at:
        chosen = pd.unique(across.chosen(at[across.name]))
    elif len(chosen := np.sort(pd.unique(across.known))) > len(COLOURS) and not across.levels:
        chosen = np.unique(np.quantile(across.known, [0.25, 0.5, 0.75]))
    if len(chosen) > len(COLOURS):
        raise RglmError(
            f"{len(chosen)} curves for {across.name} would look alike. Choose up to {len(COLOURS)} with "
            f"at={{'{across.name}': [...]}}, or put it on the x axis."
        )
    nearest = across.values
    if not across.levels:
        in_order = np.sort(chosen)
        found = in_order[np.searchsorted(in_order[:-1] / 2 + in_order[1:] / 2, nearest)]
        nearest = np.where(np.isnan(nearest), np.nan, found)
    return [(across.text(v), {across.name: across.column(np.full(size, v))}, nearest == v) for v in chosen]


def _band(model: Any, newdata: pd.DataFrame, level: float) -> tuple[Floats, Floats, Floats]:
    """Wald limits of the linear predictor, carried to the means that the family allows."""
    family, chance = model.family, (1 + level) / 2
    predicted = model.predict(newdata, type="link", se_fit=True)
    eta, error = predicted.fit.to_numpy(), predicted.se_fit.to_numpy()
    is_estimated = family.dispersion is None
    quantile = (
        scipy.special.stdtrit(model.df_residual, chance) if is_estimated else scipy.special.ndtri(chance)
    )
    low, high = family.eta_range
    with np.errstate(all="ignore"):
        eta = np.where((low <= eta) & (eta <= high), eta, np.nan)
        if family.link == "inverse":
            low, high = np.where(eta > 0, 0.0, -np.inf), np.where(eta > 0, np.inf, -1e-300)
        one, other = (family.linkinv(np.clip(eta + side * quantile * error, low, high)) for side in (-1, 1))
        return family.linkinv(eta), np.minimum(one, other), np.maximum(one, other)


def _within_view(ax: Axes, groups: list[_Group]) -> list[_Group]:
    """Call this once the means and rows are drawn. A limit that dwarfs them runs off the plot."""
    bottom, top = ax.get_ylim()
    reach = 3 * max(top - bottom, min(abs(bottom), abs(top)))
    limits = np.concatenate([limit for group in groups for limit in (group.lower, group.upper)])
    if ((limits < bottom - reach) | (limits > top + reach)).any():
        shown = np.append(limits[(bottom - reach <= limits) & (limits <= top + reach)], [bottom, top])
        ax.set_ylim(shown.min(), shown.max())
    ends = bottom - 2 * reach, top + 2 * reach
    return [group._replace(lower=group.lower.clip(*ends), upper=group.upper.clip(*ends)) for group in groups]


def _draw_curves(
    ax: Axes, along: Predictor, grid: Floats, groups: list[_Group], points: bool, is_binary: bool
) -> str:
    is_time, total = along.vector.kind != "numeric", len(along.values)
    dates = canvas.matplotlib("dates")
    origin = dates.date2num(np.datetime64(0, "s")) if is_time else 0
    unit = SECONDS_A_DAY if along.vector.kind == "timestamp" else 1
    for number, group in enumerate(groups):
        colour, label = COLOURS[number], None if group.label is None else plain(group.label or " ", 24)
        style: dict[str, Any] = {"color": colour, "linestyle": DASHES[number], "label": label, "gid": "mean"}
        ax.plot(origin + grid / unit, group.mean, linewidth=2, zorder=3, **style)
        if points:
            inside = (grid[0] <= group.x) & (group.x <= grid[-1])
            x, y = origin + group.x[inside] / unit, group.y[inside]
            if is_binary:
                # Each group has its own rug, just beyond 0 and 1.
                draw_points(ax, x, y + (2 * y - 1) * 0.035 * (number + 1), colour, "|", total)
            else:
                draw_points(ax, x, y, colour, MARKERS[number], total)
                if total > 500:
                    ax.lines[-1].set_path_effects(_outline())
    if is_binary and points:
        ax.set_yticks(np.linspace(0, 1, 6))
    for group, colour in zip(_within_view(ax, groups), COLOURS, strict=False):
        band: dict[str, Any] = {"color": colour, "alpha": 0.2, "linewidth": 0, "zorder": 2, "gid": "limits"}
        ax.fill_between(origin + grid / unit, group.lower, group.upper, **band)
    if is_time:
        locator = dates.AutoDateLocator(along.vector.zone, minticks=3, maxticks=8)
        ax.xaxis.set(
            major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, along.vector.zone)
        )
    return "band." if len(groups) == 1 else "bands."


def _outline() -> list[Any]:
    """A pale edge, by which a mark stands out from a cloud of its own colour."""
    return [canvas.matplotlib("patheffects").withStroke(linewidth=4.5, foreground="white")]


def _draw_levels(
    ax: Axes, along: Predictor, grid: Floats, groups: list[_Group], points: bool, is_binary: bool
) -> str:
    width, total = 0.7 / len(groups), len(along.values)
    shifts, places = width * (np.arange(len(groups)) - (len(groups) - 1) / 2), np.arange(len(grid))
    for number, (group, shift) in enumerate(zip(groups, shifts, strict=True)):
        colour, marker = COLOURS[number], MARKERS[number]
        label = None if group.label is None else plain(group.label or " ", 24)
        style: dict[str, Any] = {"color": colour, "marker": marker, "linestyle": "", "zorder": 4}
        ax.plot(places + shift, group.mean, markersize=8, mec="white", label=label, gid="mean", **style)
        if points and is_binary:
            ax.plot(
                places + shift - width / 5, _shares(group, len(grid)), mfc="none", gid="observed", **style
            )
        elif points:
            # The rows stand beside the interval, spread evenly by the golden ratio.
            jitter = np.arange(len(group.x)) * 0.6180339887 % 1
            draw_points(ax, group.x + shift - width * (0.12 + 0.25 * jitter), group.y, colour, marker, total)
    for group, shift, colour in zip(_within_view(ax, groups), shifts, COLOURS, strict=False):
        ax.vlines(places + shift, group.lower, group.upper, color=colour, linewidth=2, zorder=3, gid="limits")
    ax.set_xlim(-0.6, len(grid) - 0.4)
    canvas.name_categories(ax, [along.text(value) for value in grid])
    return "intervals." + " Hollow marks are the observed proportions." * (points and is_binary)


def _shares(group: _Group, size: int) -> Floats:
    known = ~np.isnan(group.x)
    places, weights = group.x[known].astype(int), group.weights[known]
    with np.errstate(all="ignore"):
        return np.bincount(places, weights * group.y[known], size) / np.bincount(places, weights, size)


def _emptier_corner(groups: list[_Group], ax: Axes) -> Any:
    """matplotlib's own search for a legend's place is slow when there are many points."""
    if sum(len(np.asarray(each.get_offsets())) for each in ax.collections) < 3000:
        return "best"
    rises = sum(group.mean[-1] - group.mean[0] for group in groups) > 0
    is_rug = any(len(np.unique(np.asarray(each.get_offsets())[:, 1])) == 2 for each in ax.collections)
    return f"{'center' if is_rug else 'upper'} {'left' if rises else 'right'}"

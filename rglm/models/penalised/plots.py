"""The plots of a path and of its cross-validation."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from rglm.models.penalised.cv_glmnet import TunedPath
from rglm.models.penalised.glmnet import PenalisedPath
from rglm.plots.canvas import COLOURS, DASHES, GREY, GUIDE, VERMILION, Axes, axes_for, name_axes, plain
from rglm.plots.generic import draw
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_MOST_LABELS = 20


def _log_lambda(lambdas: Floats, sign: float) -> tuple[Floats, str]:
    if sign not in (1, -1):
        raise RglmError(f"sign_lambda must be 1 or -1, not {sign}.")
    return sign * np.log(np.where(lambdas > 0, lambdas, np.nan)), "-" * (sign < 0) + "Log(λ)"


def _count_above(ax: Axes, places: Floats, counts: Ints) -> None:
    """The numbers of coefficients that are not zero, along the top."""
    ticks = np.linspace(np.nanmin(places), np.nanmax(places), 9)
    nearest = np.unique(np.nanargmin(abs(places - ticks[:, None]), axis=1))
    top = ax.secondary_xaxis("top")
    top.set_ticks(places[nearest], [str(count) for count in counts[nearest]])
    top.set_xlabel("Nonzero coefficients", fontsize="small")


def _name_curves(ax: Axes, end: float, on_right: bool, lines: list[Any], heights: Floats) -> None:
    """The names of the largest, beside the ends of their curves and moved apart where they would overlap."""
    shown = np.argsort(-abs(heights))[:_MOST_LABELS]
    shown, (low, high) = shown[np.argsort(heights[shown])], ax.get_ylim()
    steps = np.arange(len(shown)) * (high - low) / 26
    places = np.maximum.accumulate(heights[shown] - steps) + steps
    ax.set_ylim(low, max(high, places[-1] + (high - low) / 26))
    left, right = ax.get_xlim()
    room = (right - left) * (0.16 if on_right else -0.16)
    ax.set_xlim(min(left, left + room), max(right, right + room))
    style: dict[str, Any] = {"size": "small", "va": "center", "ha": "left" if on_right else "right"}
    for number, place in zip(shown, places, strict=True):
        ax.text(end + room / 12, place, lines[number].get_label(), color=lines[number].get_color(), **style)


@draw.register(PenalisedPath)
def _plot_path(
    x: PenalisedPath,
    xvar: Literal["lambda", "norm", "dev"] = "lambda",
    label: bool = False,
    sign_lambda: float = -1,
    *,
    ax: Any = None,
) -> Axes:
    beta = x.beta.loc[(x.beta != 0).any(axis=1)]
    if beta.empty or np.count_nonzero(x.lambda_) < 2:
        raise RglmError(
            "There is no path to draw: it needs two penalties, and a coefficient that is not zero."
        )
    places, title = {
        "lambda": _log_lambda(x.lambda_, sign_lambda),
        "norm": (abs(beta.to_numpy()).sum(axis=0), "L1 Norm"),
        "dev": (x.dev_ratio, "Fraction Deviance Explained"),
    }[xvar]
    axes = axes_for(ax)
    axes.axhline(0, **GUIDE)
    lines = axes.plot(places, beta.to_numpy().T, linewidth=1.3)
    for number, (line, name) in enumerate(zip(lines, beta.index, strict=True)):
        turn, colour = divmod(number, len(COLOURS))
        line.set(color=COLOURS[colour], linestyle=DASHES[turn % len(DASHES)], label=plain(name, 16, 1))
    if label:
        last = np.flatnonzero(np.isfinite(places))[-1]
        _name_curves(axes, places[last], places[last] >= places[0], lines, beta.to_numpy()[:, last])
    name_axes(axes, title, "Coefficients")
    _count_above(axes, places, x.df)
    return axes


@draw.register(TunedPath)
def _plot_scores(x: TunedPath, sign_lambda: float = -1, *, ax: Any = None) -> Axes:
    (places, title), axes = _log_lambda(x.lambda_, sign_lambda), axes_for(ax)
    axes.errorbar(
        places, x.cvm, x.cvsd, fmt="o", color=VERMILION, markersize=3, ecolor=GREY, elinewidth=0.8, capsize=2
    )
    for position in x.index:
        axes.axvline(float(places[position]), **GUIDE)
    name_axes(axes, title, x.name)
    _count_above(axes, places, x.nzero)
    return axes

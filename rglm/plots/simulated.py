"""The two panels of simulated residuals."""

from __future__ import annotations

from typing import Any

import numpy as np

from rglm.inference.checks.simulated_residuals import SimulatedResiduals, testDispersion, testUniformity
from rglm.plots.canvas import BLUE, GREY, VERMILION, Axes, Figure, label, panels_for, whole
from rglm.plots.generic import draw
from rglm.plots.marks import draw_points
from rglm.printing.numbers import format_pval


def _quantiles(ax: Axes, x: SimulatedResiduals) -> None:
    draw_points(ax, np.arange(1, x.nObs + 1) / (x.nObs + 1), np.sort(x.scaledResiduals), GREY)
    ax.plot([0, 1], [0, 1], color=VERMILION, linewidth=1)
    tests = {"KS test": testUniformity(x), "Dispersion test": testDispersion(x)}
    # No simulation was as extreme, which shows only that p is below two in their number.
    lines = [
        f"{name}: p = {format_pval([test.p_value], 2)[0]}"
        if test.p_value
        else f"{name}: p < {2 / x.nSim:.2g}"
        for name, test in tests.items()
    ]
    ax.text(0.03, 0.97, "\n".join(lines).replace("= <", "<"), transform=ax.transAxes, va="top", size="small")
    label(ax, "QQ plot residuals", "Expected", "Observed")


def _against_predictions(ax: Axes, x: SimulatedResiduals) -> None:
    ranks = np.asarray(x.fittedPredictedResponse.rank(pct=True), dtype=np.float64)
    values = np.asarray(x.scaledResiduals, dtype=np.float64)
    is_beyond = np.isin(values, (0, 1))
    for rows, colour in ((~is_beyond, GREY), (is_beyond, VERMILION)):
        draw_points(ax, ranks[rows], values[rows], colour, total=x.nObs)
    bins, levels = np.ceil(ranks * np.clip(x.nObs // 25, 2, 12)), [0.25, 0.5, 0.75]
    groups = [bins == each for each in np.unique(bins)]
    quartiles = [np.quantile(values[rows], levels) for rows in groups]
    ax.hlines(levels, 0, 1, "0.3", "dashed", linewidth=0.8)
    ax.plot([ranks[rows].mean() for rows in groups], quartiles, ".-", color=BLUE)
    label(ax, "Residual vs. predicted", "Model predictions (rank transformed)", "Scaled residual")


@draw.register(SimulatedResiduals)
def _plot(x: SimulatedResiduals, *, ax: Any = None) -> Axes | Figure:
    """Orange points lie beyond every simulation. The lines are quartiles within bins of predictions."""
    panels = panels_for(ax, 2)
    _quantiles(panels[0], x)
    _against_predictions(panels[1], x)
    return whole(panels)

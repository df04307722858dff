"""Plots of a mixed model: its residuals, and the caterpillar plot of its random effects."""

from __future__ import annotations

from typing import Any

import numpy as np

from rglm.inference.coefficients.limits import cutoff_for
from rglm.models.mixed.model import MixedModel
from rglm.models.mixed.results import RandomEffects
from rglm.plots import canvas
from rglm.plots.canvas import Axes, Figure
from rglm.plots.generic import draw
from rglm.support.arguments import Level

_MOST_NAMED = 40
_MOST_AS_SHAPES = 2000


@draw.register(RandomEffects)
def _caterpillars(x: RandomEffects, *, level: Level = 0.95, ax: Any = None) -> Axes | Figure:
    """A panel for each effect, as lattice's `dotplot`. A factor's groups are sorted by their first effect."""
    shown = [(name, column) for name, table in x.items() for column in range(table.shape[1])]
    panels = canvas.panels_for(ax, len(shown), " Choose factors with ranef(fit, whichel=...).")
    for panel, (name, column) in zip(panels, shown, strict=True):
        table = x[name]
        order, count = np.argsort(table.iloc[:, 0].to_numpy(), kind="stable"), len(table)
        modes, places = table.to_numpy()[order, column], np.arange(count)
        is_many, is_named = count > _MOST_AS_SHAPES, count <= _MOST_NAMED
        title = canvas.plain(table.columns[column], 30)
        if x.condsd:
            reach = cutoff_for(level) * x.condsd[name].to_numpy()[order, column]
            width, alpha = (1.2, 1) if is_named else (0.5, 0.5)
            bars: dict[str, Any] = {"linewidth": width, "alpha": alpha, "rasterized": is_many}
            panel.hlines(places, modes - reach, modes + reach, canvas.GREY, **bars)
            title += f", with {canvas.percent(level)} intervals"
        panel.plot(modes, places, "o", color=canvas.BLUE, markersize=4 if is_named else 2, rasterized=is_many)
        panel.axvline(0, **canvas.GUIDE)
        labels = [canvas.plain(label, 22, 1) for label in table.index[order[: count * is_named]]]
        panel.set_yticks(places[: len(labels)], labels, fontsize=min(10, 170 / min(count, _MOST_NAMED)))
        panel.set(xlabel=title, ylabel=canvas.plain(name if is_named else f"{name} ({count:,} groups)", 42))
    return canvas.whole(panels)


@draw.register(MixedModel)
def _residuals(x: MixedModel, *, ax: Any = None) -> Axes:
    """Pearson residuals against fitted values, as lme4's `plot`."""
    panel, many = canvas.axes_for(ax), x.nobs() > _MOST_AS_SHAPES
    size, alpha = (1, 0.3) if many else (4, 0.7)
    marks: dict[str, Any] = {"markersize": size, "alpha": alpha, "rasterized": many}
    panel.plot(x.fitted().to_numpy(), x.resid("pearson").to_numpy(), "o", color=canvas.BLUE, **marks)
    panel.axhline(0, **canvas.GUIDE)
    canvas.name_axes(panel, "Fitted values", "Pearson residuals")
    return panel

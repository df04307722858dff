"""Plots of marginal means: intervals side by side, and interaction plots."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from rglm.contract.fitted import Fitted
from rglm.design.formula import Formula
from rglm.inference.effects.response import response_name
from rglm.inference.means.emmeans import MeansOptions, emmeans, read_specs
from rglm.inference.means.results import AnyMeans, Means, MeansList, means_of
from rglm.inference.means.state import AllChoices, MeansState
from rglm.inference.means.summary import summarise
from rglm.inference.means.table import groups_of
from rglm.plots import canvas
from rglm.plots.canvas import COLOURS, DASHES, MARKERS, Axes, Figure, plain
from rglm.plots.generic import draw
from rglm.plots.groups import draw_intervals
from rglm.printing.numbers import format_number
from rglm.rlang.nodes import names_in
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_MOST_ROWS, _MOST_PANELS = 120, 12
_WORDS = {
    "prob": "probability",
    "odds.ratio": "odds ratio",
    "emmean": "marginal mean",
    "estimate": "contrast",
}


def _labels(frame: pd.DataFrame, named: bool = False) -> list[str]:
    columns = []
    for name, own in frame.items():
        texts = map(format_number if own.dtype.kind == "f" else str, own)
        columns.append([f"{name} = " * named + text for text in texts])
    return [", ".join(row) for row in zip(*columns, strict=True)]


class _Shown:
    """The estimates and their limits, in groups that each get a panel."""

    def __init__(self, state: MeansState, has_limits: bool) -> None:
        table = summarise(state.choosing({"infer": (True, False)}))
        self.grid, self.by = pd.DataFrame(table[list(state.grid)]), state.by
        self.name, self.groups = str(table.columns[state.grid.shape[1]]), groups_of(table, state.by)
        self.values, limits = table[self.name].to_numpy(), table.iloc[:, -2:].to_numpy().T
        self.limits = limits if has_limits else np.full_like(limits, np.nan)
        if len(self.groups) > _MOST_PANELS:
            raise RglmError(f"by gives {len(self.groups)} panels, and the limit is {_MOST_PANELS}.")
        what = _WORDS.get(self.name, self.name.replace(".trend", " trend"))
        what = f"mean {response_name(state.covariance.model)}" if self.name == "response" else what
        scale = f", {state.scale.name} scale" if state.scale and not state.is_back_transformed else ""
        adjusted = [
            f"{note.split()[2].title()}-adjusted" for note in table.notes if note.startswith("Conf-level")
        ]
        interval = ", ".join([f"{canvas.percent(state.choices.get('level', 0.95))} CI", *adjusted])
        self.title = f"Estimated {what}{scale}" + f" ({interval})" * has_limits

    def name_panel(self, ax: Axes, rows: Ints) -> None:
        if self.by:
            ax.set_title(plain(_labels(self.grid[self.by].iloc[rows[:1]], True)[0]), fontsize="medium")


def _within(limits: Floats, values: Floats, panels: list[Axes]) -> Floats:
    """An infinite limit is drawn off the edge of a view that holds all that is finite."""
    finite = np.append(limits, values)[np.isfinite(np.append(limits, values))]
    if not (len(finite) and np.isinf(limits).any()):
        return limits
    margin = np.ptp(finite) / 10 or 1.0
    for panel in panels:
        panel.set_ylim(finite.min() - margin, finite.max() + margin)
    return limits.clip(finite.min() - 2 * margin, finite.max() + 2 * margin)


@draw.register(Means | MeansList)
def plot(x: AnyMeans, *, CIs: bool = True, ax: Any = None, **choices: Unpack[AllChoices]) -> Axes | Figure:
    state = means_of(x, "plot").state.choosing(choices)
    if len(state.grid) > _MOST_ROWS:
        raise RglmError(f"plot() draws at most {_MOST_ROWS} estimates, not {len(state.grid):,}.")
    shown = _Shown(state, CIs)
    count = len(shown.groups)
    names = [name for name in shown.grid.columns if name not in shown.by] or shown.by
    if ax is None:
        figure = canvas.new_figure(6.4, 0.8 + 0.45 * count + 0.3 * len(shown.grid))
        ax = (canvas.shown_once(figure) if count > 1 else figure).subplots(count, sharex=True)
    panels, band = canvas.panels_for(ax, count), np.vstack([shown.values, shown.limits])
    is_ratio = state.is_back_transformed and shown.name.endswith("ratio")
    for panel, rows in zip(panels, shown.groups, strict=True):
        labels = [plain(label, 36, 1) for label in _labels(shown.grid[names].iloc[rows])]
        draw_intervals(panel, labels, band[:, rows], float(is_ratio) if state.compared else None, is_ratio)
        at_left = panel.get_yaxis_transform()
        for place in np.flatnonzero(np.isnan(shown.values[rows])).tolist():
            panel.text(0.02, place, "not estimable", transform=at_left, va="center", style="italic")
        panel.set_ylabel(plain(", ".join(names), 24))
        shown.name_panel(panel, rows)
    panels[-1].set_xlabel(plain(shown.title))
    return canvas.whole(panels)


def emmip(
    object: Fitted | AnyMeans,
    formula: str | Formula,
    *,
    CIs: bool = False,
    ax: Any = None,
    **options: Unpack[MeansOptions],
) -> Axes | Figure:
    """An interaction plot of marginal means, as emmeans' `emmip`. It needs rglm[plot].

    The formula is "lines ~ x | panels". It takes the options of `emmeans`, such as `at` and `type`.

    >>> from rglm import *
    >>> ax = emmip(lm("breaks ~ wool * tension", data("warpbreaks")), "wool ~ tension", CIs=True)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['A', 'B']
    """
    across, by, left = read_specs(formula, None)
    traces = [] if left is None else list(dict.fromkeys(names_in(left)))
    if not across or len({*across, *traces, *by}) < len([*across, *traces, *by]):
        raise RglmError('The formula must be such as "lines ~ x | panels", and name each variable once.')
    shown = _Shown(means_of(emmeans(object, [*across, *traces], by, **options), "emmip").state, CIs)
    along = shown.grid[across[0]].to_numpy()
    is_number = len(across) == 1 and along.dtype.kind == "f" and len(set(along)) > 2
    panels = canvas.panels_for(ax, len(shown.groups))
    limits = _within(shown.limits, shown.values, panels)
    for panel, group in zip(panels, shown.groups, strict=True):
        lines = [group[rows] for rows in groups_of(shown.grid.iloc[group], traces)]
        if len(lines) > len(COLOURS):
            raise RglmError(
                f"emmip() draws at most {len(COLOURS)} lines. Put a variable after |, or use at=."
            )
        for n, rows in enumerate(lines):
            rows = rows[np.argsort(along[rows])] if is_number else rows
            dodge = 0.3 / len(lines) * (n - (len(lines) - 1) / 2) * CIs
            x = along[rows] if is_number else np.arange(len(rows)) + dodge
            label = plain(_labels(shown.grid[traces].iloc[rows[:1]])[0], 24) if traces else None
            style: dict[str, Any] = {"linestyle": DASHES[n], "marker": MARKERS[n] * (len(rows) <= 12)}
            panel.plot(x, shown.values[rows], color=COLOURS[n], label=label, gid="mean", **style)
            if CIs and is_number:
                panel.fill_between(
                    x, *limits[:, rows], color=COLOURS[n], alpha=0.2, linewidth=0, gid="limits"
                )
            elif CIs:
                panel.vlines(x, *limits[:, rows], color=COLOURS[n], gid="limits")
        if not is_number:
            panel.set_xlim(-0.5, len(lines[0]) - 0.5)
            canvas.name_categories(panel, _labels(shown.grid[across].iloc[lines[0]]))
        canvas.name_axes(panel, ", ".join(across), shown.title)
        shown.name_panel(panel, group)
    canvas.share_y_scale(panels)
    if traces:
        canvas.legend(panels[0], title=", ".join(traces))
    return canvas.whole(panels)

"""Plots of effects, predictions and comparisons."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.vectors import label_of
from rglm.inference.effects.adjusted_table import AdjustedByTerm, AdjustedPredictions
from rglm.inference.effects.bands import MeanCurves, as_levels
from rglm.inference.effects.display_tables import TermEffect, TermEffects
from rglm.inference.effects.table import EffectsTable
from rglm.plots import canvas
from rglm.plots.canvas import COLOURS, Axes, Figure, plain
from rglm.plots.generic import draw
from rglm.plots.groups import Group, add_legend, draw_curves, draw_intervals, draw_levels
from rglm.rlang.coercion import from_column
from rglm.support.conditions import RglmError

_MOST_PANELS, _MOST_ROWS = 24, 100


def _is_continuous(column: pd.Series) -> bool:
    return from_column(column).kind in ("numeric", "date", "timestamp") and column.nunique() > 1


def _split(curves: MeanCurves) -> tuple[str | None, list[tuple[str, pd.DataFrame]]]:
    """The column that gets colours, and each panel's title and keys. Too many colours would look alike."""
    keys = curves.keys.reset_index(drop=True)
    others = list(keys.columns[1:])
    coloured = next((name for name in others if keys[name].nunique() <= len(COLOURS)), None)
    if not (rest := [name for name in others if name != coloured]):
        return coloured, [("", keys)]
    groups = keys.groupby(rest, observed=True)
    return coloured, [
        (", ".join(map("{} = {}".format, rest, map(label_of, key))), rows) for key, rows in groups
    ]


def _draw_panel(ax: Axes, curves: MeanCurves, keys: pd.DataFrame, coloured: str | None) -> list[Group]:
    name, all_keys = keys.columns[0], curves.keys.reset_index(drop=True)
    places = pd.Index(all_keys[name].drop_duplicates().sort_values())
    values = [None] if coloured is None else all_keys[coloured].drop_duplicates().sort_values().tolist()
    groups = []
    for number, value in enumerate(values):
        rows = keys if coloured is None else keys[keys[coloured] == value]
        band = np.full((3, len(places)), np.nan)
        band[:, places.get_indexer(pd.Index(rows[name]))] = curves.band[:, rows.index]
        groups.append(Group(None if coloured is None else label_of(value), number, number, *band))
    if _is_continuous(all_keys[name]):
        draw_curves(ax, from_column(pd.Series(places)), groups, curves.is_chance)
    else:
        draw_levels(ax, [label_of(each) for each in places], groups, curves.is_chance, room=40)
    canvas.name_axes(ax, name, curves.title)
    return groups


def _draw_means(several: Sequence[MeanCurves], ax: Any) -> Axes | Figure:
    splits = [_split(curves) for curves in several]
    if not 0 < (count := sum(len(panels) for _, panels in splits)) <= _MOST_PANELS:
        raise RglmError(f"A plot has 1 to {_MOST_PANELS} panels, not {count}. Choose fewer terms or values.")
    axes = canvas.panels_for(ax, count)
    remaining = iter(axes)
    for curves, (coloured, panels) in zip(several, splits, strict=True):
        for number, (title, keys) in enumerate(panels):
            groups = _draw_panel(panel := next(remaining), curves, keys, coloured)
            panel.set_title(plain(title, 36), fontsize="medium")
            if coloured is not None and number == len(panels) - 1:
                add_legend(panel, coloured, groups, is_beside=True)
    canvas.share_y_scale(axes)
    is_common = len({curves.notes[0] for curves in several}) == 1
    notes = [note for curves in several for note in curves.notes[not is_common :]]
    limits = f"{canvas.percent(several[0].level)} confidence limits."
    text = canvas.small_print([limits, *dict.fromkeys(notes)])
    if count == 1 or ax is not None:
        canvas.caption(axes[-1], text)
    else:
        axes[0].figure.supxlabel(plain(text, 110, 4), fontsize="small")
    return canvas.whole(axes)


@draw.register(TermEffect)
def plot_effect(x: TermEffect, *, ax: Any = None) -> Axes | Figure:
    return _draw_means([x.curves], ax)


@draw.register(AdjustedPredictions)
def plot_adjusted(x: AdjustedPredictions, *, ax: Any = None) -> Axes | Figure:
    shown = x.reindex(columns=["predicted", "conf.low", "conf.high"]).to_numpy(float).T
    if x.curves is None or not np.array_equal(shown, x.curves.band, equal_nan=True):
        raise RglmError("plot() takes the result of ggpredict() unchanged. Choose its rows with terms=.")
    return _draw_means([x.curves], ax)


@draw.register(TermEffects | AdjustedByTerm)
def plot_effects(x: Mapping[str, Any], *, ax: Any = None) -> Axes | Figure:
    return _draw_means([each.curves for each in x.values()], ax)


@draw.register(EffectsTable)
def plot_averages(x: EffectsTable, *, ax: Any = None) -> Axes | Figure:
    """Predictions go along their first key, and slopes and comparisons one under another."""
    if "estimate" not in x or x.empty:
        raise RglmError("plot() needs the table's column 'estimate', and at least one row.")
    frame = pd.DataFrame(x)
    keys = frame.iloc[:, : list(frame.columns).index("estimate")]
    band = frame.reindex(columns=["estimate", "conf.low", "conf.high"]).to_numpy(float).T
    is_grid = len(keys.columns) and not keys.duplicated().any() and not keys.isna().any(axis=None)
    if x.null is None and is_grid:
        keys = keys[sorted(keys.columns, key=lambda name: name == "group")]
        levels = {str(name): as_levels(column) for name, column in keys.items() if column.nunique() <= 2}
        keys = keys.assign(**levels)
        return _draw_means([MeanCurves(keys, band, x.title, False, x.conf_level, ["", *x.remarks])], ax)
    if len(frame) > _MOST_ROWS:
        raise RglmError(
            f"A plot shows up to {_MOST_ROWS} estimates, not {len(frame):,}. Use by= or datagrid()."
        )
    labels = [plain(_row_label(row) or name, 40) for name, row in keys.iterrows()]
    height = 0.42 if any("\n" in label for label in labels) else 0.32
    panel = canvas.axes_for(ax, 6.4, 1.4 + height * len(frame))
    draw_intervals(panel, labels, band, x.null, is_log=x.null == 1 and np.nanmin(band, initial=1) > 0)
    panel.set_xlabel(plain(x.title + f" ({canvas.percent(x.conf_level)} Wald interval)" * ("conf.low" in x)))
    if x.remarks:
        canvas.caption(panel, canvas.small_print(x.remarks))
    return panel


def _row_label(row: pd.Series) -> str:
    """Such as "race: black vs white, smoke = yes"."""
    rest = [f"{name} = {label_of(value)}" for name, value in row.items() if name not in ("term", "contrast")]
    contrast = str(row.get("contrast", "dY/dX"))
    if ratio := re.fullmatch(r"(?:ln\()?(?:mean|odds)\((.*)\) / (?:mean|odds)\((.*?)\)\)?", contrast):
        contrast = f"{ratio[1]} vs {ratio[2]}"
    contrast = re.sub(r"^mean\((.*)\)$", r"\1", contrast).replace(" - ", " − ")
    term = [f"{row['term']}" + f": {contrast}" * (contrast != "dY/dX")] if "term" in row else []
    return ", ".join([*term, *rest])

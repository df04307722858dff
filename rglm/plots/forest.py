"""Odds ratios, rate ratios or coefficients with their intervals, by the rows of `tbl_regression`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, Literal

import numpy as np

from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.reports.figures import estimate_text
from rglm.inference.reports.findings import Finding, Findings, TableOptions, findings_of
from rglm.inference.reports.ratios import shows_ratios
from rglm.inference.reports.regression_table import (
    AlignedRow,
    Decimals,
    ModelColumn,
    RegressionTable,
    aligned,
    attributed,
    shown_terms,
)
from rglm.plots import canvas
from rglm.plots.canvas import COLOURS, GUIDE, Axes, plain
from rglm.plots.generic import draw
from rglm.support.arguments import Level, Names
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_MOST_ROWS = 100
_LARGEST_LOG_RATIO = 100
_MARKERS = "so^DvPX"
_LINE = 0.26
"""Inches for one line, which is one unit of the y axis."""
_STEP = 0.7
"""Between the estimates of one row."""


def plot_forest(
    model: Fitted | Sequence[Fitted] | Mapping[str, Fitted] | RegressionTable,
    terms: Names | None = None,
    *,
    level: Level | None = None,
    exponentiate: bool | None = None,
    method: Literal["profile", "wald"] | None = None,
    vcov: Vcov = None,
    label: Mapping[str, str] | None = None,
    digits: Decimals | None = None,
    main: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot odds ratios with their intervals as a forest plot, as R's `sjPlot::plot_model`.

    It draws the rows of `tbl_regression`: for a model, for several in a list or a dict, or of a table.
    A log link gives rate or risk ratios and any other link the coefficients, unless `exponentiate` says
    otherwise. `terms` chooses terms or coefficients; by default all but the intercept. `level` is 0.95
    unless given. `method` is "profile", as `confint`, or "wald". By default it is "profile" unless the model
    is large or has no rows at hand; the axis says which. `vcov` gives Wald limits from other errors.
    An infinite limit is an arrow.

    >>> from rglm import *
    >>> plot_forest(glm("low ~ smoke + ht + factor(race)", data("birthwt"))).get_xlabel()
    'Odds ratio (95% profile-likelihood interval)'
    """
    if isinstance(model, RegressionTable):
        if any(each is not None for each in (terms, level, exponentiate, method, vcov, label)):
            raise RglmError("A table has its rows and intervals already. Choose them when you make it.")
        columns = [column._replace(digits=digits or column.digits) for column in model.columns]
        return _forest(columns, main, ax)
    models = _named(model)
    as_ratios = all(map(shows_ratios, models.values())) if exponentiate is None else exponentiate
    shown = shown_terms(list(models.values()), label, terms, [as_ratios] * len(models))
    _check_size(max(sum(bool(row.positions) for term in own for row in term.rows) for own in shown))
    choices = TableOptions(as_ratios, level or 0.95, method, vcov)
    columns = [
        ModelColumn(name, findings_of(each, own, choices), digits)
        for (name, each), own in zip(models.items(), shown, strict=True)
        if own
    ]
    return _forest(columns, main, ax)


@draw.register(RegressionTable)
def _draw_table(x: RegressionTable, *, ax: Axes | None = None) -> Axes:
    return _forest(x.columns, None, ax)


def _named(given: Any) -> dict[str, HasParameters]:
    if isinstance(given, list | tuple):
        given = {f"Model {number}": model for number, model in enumerate(given, 1)}
    models = given if isinstance(given, Mapping) else {"": given}
    if not models:
        raise RglmError("plot_forest() needs at least one model.")
    return {str(name): require(model, HasParameters, "plot_forest") for name, model in models.items()}


def _check_size(count: int) -> None:
    if count > _MOST_ROWS:
        raise RglmError(f"A forest plot shows 1 to {_MOST_ROWS} coefficients, not {count:,}. Give terms=.")


def _forest(columns: Sequence[ModelColumn], main: str | None, ax: Axes | None) -> Axes:
    each = [column.findings for column in columns]
    if len({findings.as_ratios for findings in each}) > 1:
        raise RglmError("Ratios and coefficients cannot share an axis. Give the tables one exponentiate=.")
    if len(columns) > len(COLOURS):
        raise RglmError(f"A forest plot shows up to {len(COLOURS)} models, not {len(columns)}.")
    _check_size(max(sum(row.has_estimate for row in findings.rows) for findings in each))
    rows, as_ratios = aligned(each), each[0].as_ratios
    labels = [_row_label(row) for row in rows]
    centres, places, height = _places(rows, labels)
    title, notes = _words(columns, 105 if ax is None else 70)
    margins = 0.8 + 0.15 * len(notes.splitlines()) + 0.3 * (len(columns) > 1) + 0.3 * bool(main)
    ax = canvas.axes_for(ax, 7.2, margins + _LINE * height)
    values = np.ravel([(row.estimate, row.low, row.high) for findings in each for row in findings.rows])
    view = _view(values, as_ratios)
    ax.set(xscale="log" if as_ratios else "linear", xlim=_scaled(view, as_ratios), ylim=(height + 0.1, -0.1))
    ax.axvline(float(as_ratios), **GUIDE)
    handles = [_draw_column(ax, column, places[j], view, j) for j, column in enumerate(columns)]
    if as_ratios:
        canvas.ratio_ticks(ax, *view)
    ax.set_xlabel(title)
    indent = _name_rows(ax, rows, labels, centres)
    if len(columns) > 1:
        names = [plain(column.name, 24) for column in columns]
        where: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
        ax.legend(handles, names, ncols=min(len(names), 3), frameon=False, **where)
    if main:
        ax.set_title(plain(main), pad=6 + 20 * -(-len(columns) // 3) * (len(columns) > 1))
    if notes:
        under: dict[str, Any] = {"xycoords": (ax.transAxes, ax.xaxis.label), "textcoords": "offset points"}
        ax.annotate(notes, (0, 0), (-indent, -8), va="top", fontsize="small", gid="caption", **under)
    return ax


def _row_label(row: AlignedRow) -> str:
    lines = plain(row.label, 34).split("\n")
    return "\n".join("    " * (row.style == "level") + line for line in lines)


def _places(
    rows: Sequence[AlignedRow], labels: Sequence[str]
) -> tuple[list[float], list[list[tuple[float, Finding]]], float]:
    """The middle of each row; where each model's findings go; and the height of all."""
    places: list[list[tuple[float, Finding]]] = [[] for _ in rows[0].findings]
    centres, top = [], 0.0
    for row, label in zip(rows, labels, strict=True):
        shown = [(j, found) for j, found in enumerate(row.findings) if found and found.role != "heading"]
        if {found.role for _, found in shown} in ({"reference"}, {"curve"}):
            shown = shown[:1]
        height = 1 + _STEP * max(len(shown) - 1, label.count("\n"), 0)
        centres.append(top + height / 2)
        for line, (j, found) in enumerate(shown):
            places[j].append((centres[-1] + _STEP * (line - (len(shown) - 1) / 2), found))
        top += height
    return centres, places, top


def _words(columns: Sequence[ModelColumn], width: int) -> tuple[str, str]:
    """The title of the axis, and the small print under it."""
    each = [column.findings for column in columns]
    names = {findings.ratio if findings.as_ratios else "Coefficient" for findings in each}
    kinds = {f"{canvas.percent(findings.level)} {findings.interval} interval" for findings in each}

    def notes_of(findings: Findings) -> list[str]:
        return [
            *[f"{findings.ratio}s."] * (len(names) > 1),
            *[f"{canvas.percent(findings.level)} {findings.interval} intervals."] * (len(kinds) > 1),
            *[f"Standard errors: {findings.errors}."] * (findings.errors != "model-based"),
            *findings.notes,
            *findings.faults,
        ]

    title = f"{min(names) if len(names) == 1 else 'Ratio'} ({min(kinds) if len(kinds) == 1 else 'interval'})"
    return title, "\n".join(plain(note, width, 6) for note in attributed(columns, notes_of))


def _scaled(values: Any, as_ratios: bool) -> Floats:
    return np.exp(values) if as_ratios else np.asarray(values)


def _draw_column(
    ax: Axes,
    column: ModelColumn,
    places: Sequence[tuple[float, Finding]],
    view: tuple[float, float],
    number: int,
) -> Any:
    (left, right), as_ratios, colour = view, column.findings.as_ratios, COLOURS[number]
    numbers = [(y, row.estimate, row.low, row.high) for y, row in places if row.has_estimate]
    ys, estimates, lower, upper = np.reshape(numbers, (-1, 4)).T
    margin = (right - left) / 60
    low, high = (_scaled(limit.clip(left + margin, right - margin), as_ratios) for limit in (lower, upper))
    ax.hlines(ys, low, high, color=colour, linewidth=1.6, gid="limits")
    for is_beyond, ends, marker in ((lower < left, low, "<"), (upper > right, high, ">")):
        ax.plot(ends[is_beyond], ys[is_beyond], marker, color=colour, gid="arrows")
    inside = (left < estimates) & (estimates < right)
    points = _scaled(estimates[inside], as_ratios), ys[inside]
    (handle,) = ax.plot(*points, _MARKERS[number], color=colour, markersize=5, gid="estimates")
    references = [y for y, row in places if row.role == "reference"]
    hollow: dict[str, Any] = {"color": canvas.GREY, "markerfacecolor": ax.get_facecolor(), "markersize": 5}
    ax.plot([float(as_ratios)] * len(references), references, "s", gid="references", **hollow)
    beside: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    for y, row in places:
        text = estimate_text(row, as_ratios, column.digits)
        ax.annotate(text, (1, y), (8, 0), va="center", fontsize="small", gid="figures", **beside)
    return handle


def _name_rows(ax: Axes, rows: Sequence[AlignedRow], labels: list[str], centres: list[float]) -> float:
    """Set the labels flush left, and return how many points from the axes they start."""
    ax.set_yticks(centres, labels, ha="left")
    for text, row in zip(ax.get_yticklabels(), rows, strict=True):
        if row.style == "section":
            text.set_fontweight("bold")
    indent = max(text.get_window_extent().width for text in ax.get_yticklabels()) * 72 / ax.figure.dpi + 8
    ax.tick_params(axis="y", length=0, pad=indent)
    ax.spines[["left", "right", "top"]].set_visible(False)
    return float(indent)


def _view(values: Floats, as_ratios: bool) -> tuple[float, float]:
    shown = np.append(values[abs(values) < (_LARGEST_LOG_RATIO if as_ratios else inf)], 0)
    margin = (np.ptp(shown) or 10) * (0.15 if np.isinf(values).any() else 0.06)
    return shown.min() - margin, shown.max() + margin

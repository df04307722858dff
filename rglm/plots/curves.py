"""ROC curves in pROC's dialect, and ROCR's curves of one measure against another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack, cast

import numpy as np
import pandas as pd

from rglm.classify.curve import ROC
from rglm.classify.performance import Performance
from rglm.plots import canvas
from rglm.plots.canvas import COLOURS, DASHES, GUIDE, Axes, plain
from rglm.plots.generic import draw
from rglm.plots.graphics.style import colour
from rglm.plots.marks import corners
from rglm.support.arguments import Size
from rglm.support.arrays import Floats
from rglm.support.boundary import checked
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

_SIZE = 5.2, 5
_HIT_RATES = ("True positive rate", "Recall", "Sensitivity")


class _Drawing(TypedDict, total=False):
    col: Any
    lty: Sequence[int | str] | None
    lwd: Sequence[Size]
    add: bool
    ax: Any


@draw.register(ROC | Performance | list | tuple | Mapping)
def plot_curves(x: Any, *others: Any, **options: Any) -> Axes:
    """Curves come one after another, in a list, or in a dict that names them."""
    if isinstance(x, list | tuple) and x and (x[0] is None or pd.api.types.is_scalar(x[0])):
        return cast("Axes", checked(draw.dispatch(np.ndarray), "plot")(x, *others, **options))
    curves = [*(x.values() if isinstance(x, Mapping) else x if isinstance(x, list | tuple) else [x]), *others]
    for kind, function in ((ROC, plot_roc), (Performance, plot_performance)):
        if curves and all(isinstance(curve, kind) for curve in curves):
            given = [str(name) for name in x] if isinstance(x, Mapping) else []
            return checked(function, "plot")(curves, [*given, *map(_name, curves[len(given) :])], **options)
    kinds = " and ".join(dict.fromkeys(type(each).__name__ for each in curves)) or "an empty list"
    raise RglmError(f"plot() draws together the results of roc(), or those of performance(), not {kinds}.")


def _name(curve: ROC | Performance) -> str:
    return name_of(curve, curve.naming.predictor if isinstance(curve, ROC) else curve.y_name)


def _axes(options: _Drawing) -> Axes:
    ax = options.get("ax")
    return canvas.axes_to_add_to(ax, "add=True") if options.get("add") else canvas.axes_for(ax, *_SIZE)


def _each(value: Any, count: int, argument: str) -> list[Any]:
    values = list(value) if np.ndim(value) else [value]
    if len(values) not in (1, count):
        raise RglmError(f"{argument} needs one value, or one for each of the {count} curves.")
    return values * (count // len(values))


def _styles(ax: Axes, count: int, options: _Drawing) -> list[dict[str, Any]]:
    """The caller's choices, in R's terms, or else the colours and dashes that follow those on the axes."""
    chosen = zip(*(_each(options.get(key), count, key) for key in ("col", "lty", "lwd")), strict=True)
    return [
        {
            "color": COLOURS[number % len(COLOURS)] if col is None else colour(col),
            "linestyle": DASHES[number % len(DASHES)] if lty is None else canvas.line_type(lty),
            "linewidth": 1.8 if lwd is None else lwd,
            "gid": "curve",
        }
        for number, (col, lty, lwd) in enumerate(chosen, len(_drawn(ax)))
    ]


def _drawn(ax: Axes) -> list[str]:
    """The names of the curves that the axes hold."""
    return [str(line.get_label()).partition(" (AUC")[0] for line in ax.lines if line.get_gid() == "curve"]


def _unlike_others(ax: Axes, name: str) -> str:
    """A curve's name for the legend, with its number if an earlier curve has that name."""
    earlier, label = _drawn(ax), plain(name, 26)
    return f"{label} {len(earlier) + 1}" if label in earlier else label


def _diagonal(ax: Axes) -> Any:
    """The x values of an earlier ROC plot's diagonal, which show its scale and its direction."""
    return next((line.get_xdata() for line in ax.lines if line.get_gid() == "chance"), None)


def _mark(ax: Axes, x: Floats, y: Floats, labels: list[str], shade: Any) -> None:
    ax.plot(x, y, "o", color=shade, markersize=5, zorder=3, gid="cutoffs")
    for label, point in zip(labels, zip(x, y, strict=True), strict=True):
        ax.annotate(label, point, (5, -11), textcoords="offset points", fontsize=8, in_layout=False)


def plot_roc(
    curves: Sequence[ROC],
    names: Sequence[str],
    /,
    *,
    legacy_axes: bool = False,
    print_auc: bool = True,
    print_thres: Any = False,
    **options: Unpack[_Drawing],
) -> Axes:
    """pROC's `plot.roc`. A curve that joins others takes their axes' direction and scale."""
    marked = [_thresholds(curve, print_thres) for curve in curves]
    ax = _axes(options)
    if (diagonal := _diagonal(ax)) is None:
        scale, unit = curves[0].scale, " (%)" * curves[0].percent
        diagonal = [0, scale] if legacy_axes else [scale, 0]
        ax.plot(diagonal, [0, scale], gid="chance", **GUIDE)
        canvas.name_axes(ax, f"{scale} − " * legacy_axes + f"Specificity{unit}", f"Sensitivity{unit}")
        ax.set_aspect("equal")
        ax.xaxis.set_inverted(not legacy_axes)
    start, end = diagonal
    styles = _styles(ax, len(curves), options)
    for curve, name, style, (rows, cutoffs) in zip(curves, names, styles, marked, strict=True):
        x = end + (start - end) * curve.specificities / curve.scale
        y = curve.sensitivities * (max(start, end) / curve.scale)
        area = f"{curve.auc:.1f}%" if curve.percent else f"{curve.auc:.3f}"
        kept = corners(x, y)
        ax.plot(x[kept], y[kept], label=_unlike_others(ax, name) + f" (AUC {area})" * print_auc, **style)
        if len(rows):
            rates = zip(cutoffs, curve.specificities[rows], curve.sensitivities[rows], strict=True)
            _mark(ax, x[rows], y[rows], ["{:.3g} ({:.3g}, {:.3g})".format(*r) for r in rates], style["color"])
    canvas.legend(ax, loc="lower right")
    return ax


def _thresholds(curve: ROC, wanted: Any) -> tuple[Any, Any]:
    """The points of the curve that `print_thres` asks for, and their thresholds."""
    if wanted is False or wanted is None:
        return [], []
    if wanted is True or (isinstance(wanted, str) and wanted == "best"):
        rows = np.argmax(curve.sensitivities + curve.specificities, keepdims=True)
        return rows, curve.thresholds[rows]
    if np.asarray(wanted).dtype.kind not in "iuf":
        raise RglmError(f'print_thres must be True, "best" or some thresholds, not {wanted!r}.')
    return np.searchsorted(curve.ranking.scores, curve.sign * np.ravel(wanted)), np.ravel(wanted)


def plot_performance(
    curves: Sequence[Performance],
    names: Sequence[str],
    /,
    *,
    colorize: bool = False,
    print_cutoffs_at: Sequence[float] = (),
    **options: Unpack[_Drawing],
) -> Axes:
    """ROCR's `plot` of a performance. The runs of a cross-validation share a style."""
    wanted = np.array(print_cutoffs_at)
    _check_measures(curves, needs_cutoffs=colorize or bool(len(wanted)))
    x_name, y_name = curves[0].x_name, curves[0].y_name
    ax = _axes(options)
    if (diagonal := _diagonal(ax)) is not None and list(diagonal) != [0, 1]:
        raise RglmError(
            "These axes hold specificities or percentages. Plot the first curve with legacy_axes=True."
        )
    if diagonal is None and x_name in ("False positive rate", "Fallout") and y_name in _HIT_RATES:
        ax.plot([0, 1], [0, 1], gid="chance", **GUIDE)
        ax.set_aspect("equal")
    if not ax.get_xlabel():
        ax.set(xlabel=x_name, ylabel=" / ".join(dict.fromkeys(curve.y_name for curve in curves)))
    for curve, name, style in zip(curves, names, _styles(ax, len(curves), options), strict=True):
        runs = list(zip(curve.x_values, curve.y_values, strict=True))
        kept = [corners(x, y) for x, y in runs]
        # One line holds all the runs, with a gap after each.
        joined = [np.c_[np.array(run)[:, rows], [np.nan] * 2] for run, rows in zip(runs, kept, strict=True)]
        ax.plot(*np.hstack(joined)[:, :-1], label=_unlike_others(ax, name), **style)
        if colorize:
            _colour_by_cutoff(ax, curve, kept, style["linewidth"])
        for (x, y), cutoffs in zip(runs, curve.alpha_values if len(wanted) else [], strict=False):
            rows = np.searchsorted(-cutoffs, -wanted, "right") - 1
            _mark(ax, x[rows], y[rows], [f"{cutoff:.3g}" for cutoff in wanted], style["color"])
    if len(_drawn(ax)) > 1:
        canvas.legend(ax, loc="best" if _diagonal(ax) is None else "lower right")
    return ax


def _check_measures(curves: Sequence[Performance], needs_cutoffs: bool) -> None:
    for curve in curves:
        if not curve.x_values:
            raise RglmError(
                f"'{curve.y_name}' is one number, which is in y_values. For a curve, use measures such as "
                'performance(pred, "tpr", "fpr").'
            )
        if curve.x_name != curves[0].x_name:
            raise RglmError(f"'{curves[0].x_name}' and '{curve.x_name}' cannot share an x axis.")
        if needs_cutoffs and not curve.alpha_values:
            raise RglmError("The cutoffs are on the x axis, so colorize and print_cutoffs_at do not apply.")


def _colour_by_cutoff(ax: Axes, curve: Performance, kept: list[Any], width: float) -> None:
    runs = zip(curve.x_values, curve.y_values, curve.alpha_values, kept, strict=True)
    points = [np.column_stack([x[rows], y[rows], cutoffs[rows]]) for x, y, cutoffs, rows in runs]
    steps = np.concatenate([np.stack([run[:-1], run[1:]], axis=1) for run in points])
    earlier = next((each for each in ax.collections if each.get_gid() == "colours"), None)
    lines = canvas.matplotlib("collections").LineCollection(
        steps[:, :, :2],
        array=steps[:, 1, 2],
        cmap="viridis",
        norm=None if earlier is None else earlier.norm,
        linewidth=width + 1.2,
        capstyle="round",
        zorder=2.5,
        gid="colours",
    )
    ax.add_collection(lines, autolim=False)
    if earlier is None:
        ax.figure.colorbar(lines, ax=ax, label="Cutoff", shrink=0.7)
    else:
        cutoffs = np.append(steps[:, 1, 2], earlier.get_clim())
        lines.set_clim(cutoffs.min(), cutoffs[np.isfinite(cutoffs)].max())

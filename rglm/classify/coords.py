"""Points of a ROC curve, and the best of them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from rglm.classify.curve import ROC
from rglm.printing.labelled import RFrame
from rglm.printing.numbers import mark_nan
from rglm.support.arguments import match_arg
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_BASIC = ("threshold", "specificity", "sensitivity")
_SHORT = {
    "t": "threshold",
    "closest_topleft": "closest.topleft",
    "topleft": "closest.topleft",
    "npe": "1-npv",
    "ppe": "1-ppv",
}


def coords(
    roc: ROC,
    x: Literal["all", "local maximas", "best"] | float | Sequence[float] = "all",
    input: Literal["threshold", "specificity", "sensitivity"] = "threshold",
    ret: Sequence[str] = _BASIC,
    *,
    best_method: Literal["youden", "closest.topleft", "topleft"] = "youden",
    best_weights: tuple[float, float] = (1, 0.5),
    transpose: bool = False,
) -> RFrame:
    """A data frame of points on a ROC curve, as pROC's `coords`.

    `x` is "all", "local maximas", "best", or values of the `input`: "threshold", "specificity" or
    "sensitivity". `ret` names the columns, such as "accuracy", "ppv" and "tp", or is "all". The best point
    is by "youden" or "closest.topleft", with `best_weights` of (a false negative's cost, the prevalence).

    >>> from rglm import *
    >>> coords(roc("am ~ mpg", data("mtcars")), "best")
      threshold specificity sensitivity
    1     19.45   0.7894737   0.8461538
    """
    if not (best_weights[0] > 0 and 0 < best_weights[1] < 1):
        raise RglmError("best_weights must be a positive cost and a prevalence between 0 and 1.")
    cost, prevalence = best_weights
    weight = (1 - prevalence) / (cost * prevalence)
    points = np.array([roc.thresholds, roc.specificities, roc.sensitivities])
    if x == "best":
        merit = _measures(roc, points, weight)[_SHORT.get(best_method, best_method)]
        points = points[:, merit == (merit.max() if best_method == "youden" else merit.min())]
    elif x == "local maximas":
        gains_specificity = np.diff(roc.specificities, prepend=-1) > 0
        points = points[:, gains_specificity & (np.diff(roc.sensitivities, append=-1) < 0)]
    elif x != "all":
        points = _at(roc, points, input, np.array(x, dtype=float, ndmin=1))
    columns = _measures(roc, points, weight)
    names = [match_arg(_SHORT.get(name, name), [*columns, "all"], "ret") for name in ret]
    rows = pd.RangeIndex(1, points.shape[1] + 1)
    frame = RFrame({name: columns[name] for name in (columns if "all" in names else names)}, index=rows)
    return RFrame(frame.T) if transpose else frame


def _at(roc: ROC, points: Floats, given: str, values: Floats) -> Floats:
    """The points at given values. Between two points of the curve there is no threshold."""
    if np.isnan(values).any():
        raise RglmError("x has a missing value.")
    if given == "threshold":
        return np.vstack([values, points[1:, np.searchsorted(roc.ranking.scores, roc.sign * values)]])
    if np.any((values < 0) | (values > roc.scale)):
        raise RglmError(f"A {given} must lie between 0 and {roc.scale}.")
    row = _BASIC.index(given)
    # In rising order of the input, the first of equal points is the best in the other coordinate.
    points = points if given == "specificity" else points[:, ::-1]
    after = np.searchsorted(points[row], values)
    result: Floats = points[:, after]
    between = result[row] != values
    start, end = points[1:, after[between] - 1], result[1:, between]
    part = (values[between] - start[row - 1]) / (end[row - 1] - start[row - 1])
    result[1:, between] = start + part * (end - start)
    result[0, between], result[row] = np.nan, values
    return result


def _measures(roc: ROC, points: Floats, weight: float) -> dict[str, Floats]:
    threshold, specificity, sensitivity = points
    scale = roc.scale
    tp, tn = _counted(sensitivity / scale * roc.n_cases), _counted(specificity / scale * roc.n_controls)
    fn, fp = _counted(roc.n_cases - tp), _counted(roc.n_controls - tn)
    accuracy = scale * (tp + tn) / (roc.n_cases + roc.n_controls)
    with np.errstate(divide="ignore", invalid="ignore"):
        npv, ppv = mark_nan(scale * tn / (tn + fn)), mark_nan(scale * tp / (tp + fp))
        lr_pos = mark_nan(sensitivity / (scale - specificity))
        lr_neg = mark_nan((scale - sensitivity) / specificity)
    return {
        "threshold": threshold,
        "specificity": specificity,
        "sensitivity": sensitivity,
        "accuracy": accuracy,
        "tn": tn,
        "tp": tp,
        "fn": fn,
        "fp": fp,
        "npv": npv,
        "ppv": ppv,
        "fdr": scale - ppv,
        "fpr": scale - specificity,
        "tpr": sensitivity,
        "tnr": specificity,
        "fnr": scale - sensitivity,
        "1-specificity": scale - specificity,
        "1-sensitivity": scale - sensitivity,
        "1-accuracy": scale - accuracy,
        "1-npv": scale - npv,
        "1-ppv": scale - ppv,
        "precision": ppv,
        "recall": sensitivity,
        "lr_pos": lr_pos,
        "lr_neg": lr_neg,
        "youden": sensitivity + weight * specificity,
        "closest.topleft": ((scale - sensitivity) ** 2 + weight * (scale - specificity) ** 2) / scale,
    }


def _counted(values: Floats) -> Floats:
    """Counts computed from rates, with the rounding error taken off those that are whole."""
    whole = np.round(values)
    return np.where(np.abs(values - whole) <= 1e-14 * whole, whole, values)

"""DeLong's test that two ROC curves have the same area."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy

from rglm.base.htest import Alternative, HTest, Tails
from rglm.classify.curve import ROC, Area, Scored, delong_variance
from rglm.classify.roc import as_curve, roc
from rglm.support.arguments import Level, match_arg
from rglm.support.arrays import Floats
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

# Classes that change this often down the rows do not agree with another sample's by chance.
_CLASS_CHANGES = 10


def roc_test(
    roc1: Any,
    roc2: Any,
    predictor2: Any = None,
    *,
    method: Literal["delong"] = "delong",
    alternative: Alternative = "two.sided",
    paired: bool | None = None,
    conf_level: Level = 0.95,
) -> HTest:
    """Test whether two ROC curves have the same area, by DeLong's method, as pROC's `roc.test`.

    Give two curves, or the classes and two scores. Curves whose classes agree, row for row or label for
    label, are taken as paired, and are compared on the rows that have both scores.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> round(roc_test(roc(cars.am, cars.mpg), roc(cars.am, cars.drat)).p_value, 4)
    0.3181
    """
    if isinstance(predictor2, str):  # after two curves, pROC's third argument is the method
        match_arg(predictor2, ["delong"], "method")
        predictor2 = None
    if predictor2 is not None:
        first, second = roc(roc1, roc2), roc(roc1, predictor2)
        _, response, predictor, levels = first.naming
        names = f"{predictor} and {second.naming.predictor} by {response} ({', '.join(levels)})"
    elif isinstance(roc1, ROC | Area) and isinstance(roc2, ROC | Area):
        first, second = as_curve(roc1), as_curve(roc2)
        names = f"{name_of(roc1, 'roc1')} and {name_of(roc2, 'roc2')}"
    else:
        raise RglmError("roc_test() takes two curves made by roc(), or the classes and two scores.")
    if first.percent != second.percent:
        raise RglmError("Only one of the curves is in percent. Give roc() the same percent= for both.")
    common = None if paired is False else _common_rows(first.rows, second.rows, bool(paired))
    if common is not None:
        both = common[0].usable() & common[1].usable()
        first, second = (
            ROC(rows.take(both), curve.naming, curve.direction, curve.percent)
            for rows, curve in zip(common, (first, second), strict=True)
        )
    elif paired:
        raise RglmError("The curves cannot be paired: their classes are not the same row for row.")
    difference = first.ranking.area() - second.ranking.area()
    is_paired = common is not None
    variance, df = (_paired_variance(first, second), np.inf) if is_paired else _welch(first, second)
    statistic = _standardised(difference, variance)
    margin = float(scipy.special.ndtri((1 + conf_level) / 2) * np.sqrt(variance))
    return HTest(
        f"DeLong's test for two {'correlated ' * is_paired}ROC curves",
        names,
        statistic,
        "Z" if is_paired else "D",
        None if is_paired else df,
        None if is_paired else "df",
        Tails(alternative).of_score(statistic, df),
        alternative=alternative,
        null_value=("difference in AUC", 0),
        conf_int=(difference - margin, difference + margin) if is_paired else None,
        conf_level=conf_level,
        estimate={"AUC of roc1": float(first.auc), "AUC of roc2": float(second.auc)},
    )


def _common_rows(first: Scored, second: Scored, is_asked: bool) -> tuple[Scored, Scored] | None:
    """The rows that both curves have, matched by label or else by position; None for separate samples."""
    ours, theirs = first.index, second.index
    if ours is not None and theirs is not None and ours.is_unique and theirs.is_unique:
        places = theirs.get_indexer(ours)
        a, b = first.take(places >= 0), second.take(places[places >= 0])
        if len(a.scores) == len(ours) == len(theirs):
            return (a, b) if _same_classes(a, b) else None
        # Separate samples can share numbers as labels, and agree by chance if they are sorted by class.
        is_mixed = np.count_nonzero(np.diff(a.cases)) >= _CLASS_CHANGES
        are_numbered = all(index.equals(pd.RangeIndex(len(index))) for index in (ours, theirs))
        overlap = not are_numbered and 2 * len(a.scores) >= min(len(ours), len(theirs))
        if (is_asked or is_mixed or overlap) and _same_classes(a, b):
            return a, b
    is_paired = len(first.scores) == len(second.scores) and _same_classes(first, second)
    return (first, second) if is_paired else None


def _same_classes(first: Scored, second: Scored) -> bool:
    """Whether the rows agree in class, even if one curve's cases are the other's controls."""
    ours, theirs = np.array([first.cases, first.controls]), np.array([second.cases, second.controls])
    # A formula's incomplete rows have lost their class along with their score.
    known = (ours.any(axis=0) | ~np.isnan(first.scores)) & (theirs.any(axis=0) | ~np.isnan(second.scores))
    ours, theirs = ours[:, known], theirs[:, known]
    return bool(ours.any()) and (np.array_equal(ours, theirs) or np.array_equal(ours, theirs[::-1]))


def _placements(curve: ROC) -> Floats:
    """For each row, the share of controls that score below it and of cases that score above it."""
    at = np.unique(curve.sign * curve.rows.scores, return_inverse=True)[1]
    return np.array(curve.ranking.placements())[:, at]


def _standardised(difference: float, variance: float) -> float:
    if not difference:
        return 0.0
    return float(difference / np.sqrt(variance) if variance else np.copysign(np.inf, difference))


def _paired_variance(first: ROC, second: ROC) -> float:
    # One curve's cases may be the other's controls.
    same_roles = np.array_equal(first.rows.cases, second.rows.cases)
    gaps = _placements(first) - _placements(second)[:: 1 if same_roles else -1]
    return delong_variance(list(gaps), first.rows.cases, first.rows.controls)


def _welch(first: ROC, second: ROC) -> tuple[float, float]:
    """The variance of the difference between independent areas, and Welch's degrees of freedom."""
    variances = np.array([first.variance(), second.variance()])
    if not variances.any():
        raise RglmError("Neither area has any variance, as when both are 1, so they cannot be compared.")
    sizes = np.array([curve.n_cases + curve.n_controls for curve in (first, second)])
    return float(variances.sum()), float(variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1)))

"""DeLong's test that two ROC curves have the same area."""

from typing import Any, SupportsFloat

import numpy as np
import scipy

from rglm.base.htest import HTest
from rglm.classify.curve import ROC, Area, Scored, delong_variance
from rglm.classify.roc import as_curve, roc
from rglm.support.arguments import check_level, match_arg
from rglm.support.arrays import Floats
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

__all__ = ["roc_test"]


def roc_test(
    roc1: Any,
    roc2: Any,
    predictor2: Any = None,
    *,
    method: str = "delong",
    alternative: str = "two.sided",
    paired: bool | None = None,
    conf_level: float = 0.95,
) -> HTest:
    """Test whether two ROC curves have the same area, by DeLong's method, as pROC's `roc.test`.

    Give two curves, or the classes and two scores. Curves of the same classes, row for row, are taken as
    paired, and are compared on the rows that have both scores.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> round(roc_test(roc(cars.am, cars.mpg), roc(cars.am, cars.drat)).p_value, 4)
    0.3181
    """
    match_arg(method, ["delong"], "method")
    side = match_arg(str(alternative).replace("_", "."), ["two.sided", "less", "greater"], "alternative")
    level = check_level(conf_level, "conf_level")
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
    partner = None if paired is False else _partner(first.rows, second.rows)
    if partner is not None:
        first, second = _on_common_rows(first, second, partner)
        return _paired(first, second, names, side, level)
    if paired:
        raise RglmError("The curves cannot be paired: their classes are not the same row for row.")
    return _unpaired(first, second, names, side)


def _partner(first: Scored, second: Scored) -> Scored | None:
    """The second rows in the order of the first, if they have the same classes."""
    if len(first.scores) != len(second.scores):
        return None
    if first.index is not None and second.index is not None and second.index.is_unique:
        order = second.index.get_indexer(first.index)
        if first.index.is_unique and order.min() >= 0:
            second = Scored(second.scores[order], second.cases[order], second.controls[order], first.index)
    ours, theirs = np.array([first.cases, first.controls]), np.array([second.cases, second.controls])
    # A formula's incomplete rows have lost their class along with their score.
    known = (ours.any(axis=0) | ~np.isnan(first.scores)) & (theirs.any(axis=0) | ~np.isnan(second.scores))
    ours, theirs = ours[:, known], theirs[:, known]
    same = np.array_equal(ours, theirs) or np.array_equal(ours, theirs[::-1])
    return second if same and ours.any() else None


def _on_common_rows(first: ROC, second: ROC, partner: Scored) -> list[ROC]:
    both = first.rows.usable() & partner.usable()
    return [
        ROC(
            Scored(rows.scores[both], rows.cases[both], rows.controls[both], None),
            c.naming,
            c.direction,
            c.percent,
        )
        for c, rows in ((first, first.rows), (second, partner))
    ]


def _placements(curve: ROC) -> Floats:
    """Each row's placement as a case and as a control."""
    at = np.unique(curve.sign * curve.rows.scores, return_inverse=True)[1]
    return np.array(curve.ranking.placements())[:, at]


def _estimates(first: ROC, second: ROC) -> dict[str, float]:
    return {"AUC of roc1": float(first.auc), "AUC of roc2": float(second.auc)}


def _standardised(difference: float, variance: float) -> float:
    if not difference:
        return 0.0
    return float(difference / np.sqrt(variance) if variance else np.copysign(np.inf, difference))


def _p_value(below: SupportsFloat, above: SupportsFloat, side: str) -> float:
    return float({"less": below, "greater": above, "two.sided": 2 * min(float(below), float(above))}[side])


def _paired(first: ROC, second: ROC, names: str, side: str, level: float) -> HTest:
    # One curve's cases may be the other's controls.
    same_roles = np.array_equal(first.rows.cases, second.rows.cases)
    gaps = _placements(first) - _placements(second)[:: 1 if same_roles else -1]
    variance = delong_variance(list(gaps), first.rows.cases, first.rows.controls)
    difference = first.ranking.area() - second.ranking.area()
    z, margin = _standardised(difference, variance), scipy.special.ndtri((1 + level) / 2) * np.sqrt(variance)
    return HTest(
        "DeLong's test for two correlated ROC curves",
        names,
        z,
        "Z",
        None,
        None,
        _p_value(scipy.special.ndtr(z), scipy.special.ndtr(-z), side),
        alternative=side,
        null_value=("difference in AUC", 0),
        conf_int=(float(difference - margin), float(difference + margin)),
        conf_level=level,
        estimate=_estimates(first, second),
    )


def _unpaired(first: ROC, second: ROC, names: str, side: str) -> HTest:
    """Welch's t test."""
    variances = np.array([first.variance(), second.variance()])
    if not variances.any():
        raise RglmError("Neither area has any variance, as when both are 1, so they cannot be compared.")
    sizes = np.array([curve.n_cases + curve.n_controls for curve in (first, second)])
    df = float(variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1)))
    t = _standardised(first.ranking.area() - second.ranking.area(), variances.sum())
    return HTest(
        "DeLong's test for two ROC curves",
        names,
        t,
        "D",
        df,
        "df",
        _p_value(scipy.special.stdtr(df, t), scipy.special.stdtr(df, -t), side),
        alternative=side,
        null_value=("difference in AUC", 0),
        estimate=_estimates(first, second),
    )

"""ROCR's functions: a `prediction`, and its `performance` at every cutoff."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.base.collation import sort_text
from rglm.base.columns import kind_of
from rglm.base.factors.levels import encode, is_ordered
from rglm.base.vectors import as_floats, line_up
from rglm.classify.labels import position_of
from rglm.classify.ranking import Ranking, area_up_to, rank
from rglm.printing.report import Report
from rglm.support.arguments import listed
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class Counts:
    """The confusion table at each cutoff, from the highest down. A score at the cutoff is positive."""

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.cutoffs: Floats = np.append(np.inf, ranking.scores[::-1])
        self.tp, self.fp = (counts[::-1] for counts in ranking.positives())
        self.tn: Floats = self.fp[-1] - self.fp
        self.fn: Floats = self.tp[-1] - self.tp
        self.n = float(self.tp[-1] + self.fp[-1])


class Prediction(Report):
    """Scores and their true classes. As in ROCR, each component is a list with an entry for each run."""

    described_as = "the result of prediction()"

    def __init__(self, runs: list[Counts]) -> None:
        self.runs = runs
        self.cutoffs = [run.cutoffs for run in runs]
        self.tp, self.fp = [run.tp for run in runs], [run.fp for run in runs]
        self.tn, self.fn = [run.tn for run in runs], [run.fn for run in runs]
        self.n_pos, self.n_neg = [int(run.tp[-1]) for run in runs], [int(run.fp[-1]) for run in runs]
        self.n_pos_pred = [run.tp + run.fp for run in runs]
        self.n_neg_pred = [run.tn + run.fn for run in runs]

    def text(self) -> str:
        if len(self.runs) == 1:
            return f"A prediction instance\n  with {self.runs[0].n:.0f} data points"
        lengths = "equal" if len({run.n for run in self.runs}) == 1 else "different"
        return f"A prediction instance\n  with {len(self.runs)} cross validation runs ({lengths} lengths)"


class Performance(Report):
    """Measures in `x_values` and `y_values`, and for two measures the cutoffs in `alpha_values`.

    Each is a list with an array for each run; a measure of the whole curve, such as "auc", has a float.
    """

    def __init__(
        self, x_name: str, y_name: str, x_values: list[Floats], y_values: list[Any], cutoffs: list[Floats]
    ) -> None:
        self.x_name, self.y_name, self.alpha_name = x_name, y_name, "Cutoff" if cutoffs else "none"
        self.x_values, self.y_values, self.alpha_values = x_values, y_values, cutoffs

    def text(self) -> str:
        if not self.x_values:
            lines = [f"'{self.y_name}'"]
        else:
            lines = [f"'{self.x_name}' vs. '{self.y_name}' (alpha: '{self.alpha_name}')"]
        if len(self.y_values) > 1:
            lines.append(f"for {len(self.y_values)} cross validation runs ")
        elif self.x_values:
            lines.append(f"with {len(self.x_values[0])} data points")
        return "\n  ".join(["A performance instance", *lines])


def prediction(predictions: Any, labels: Any, label_ordering: Sequence[Any] | None = None) -> Prediction:
    """Pair scores with their true classes for `performance`, as ROCR's `prediction`.

    The class that sorts last is the positive one, unless `label_ordering` gives (negative, positive).
    Lists of vectors, or the columns of two matrices, are the runs of a cross-validation.

    >>> from rglm import *
    >>> prediction([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    A prediction instance
      with 4 data points
    """
    scores, classes = _runs(predictions), _runs(labels)
    if len(scores) != len(classes):
        raise RglmError(
            f"predictions has {len(scores)} columns or runs, and labels has {len(classes)}. From a table of "
            "class probabilities, take the positive class's column."
        )
    return Prediction([_counts(*run, label_ordering) for run in zip(scores, classes, strict=True)])


def _runs(values: Any) -> list[Any]:
    if isinstance(values, pd.DataFrame):
        return [column for _, column in values.items()]
    if isinstance(values, list | tuple) and values and np.ndim(values[0]):
        return list(values)
    return list(values.T) if isinstance(values, np.ndarray) and values.ndim == 2 else [values]


def _counts(predictions: Any, labels: Any, ordering: Sequence[Any] | None) -> Counts:
    score_column, classes = line_up([("predictions", predictions), ("labels", labels)])
    scores, (codes, levels) = as_floats(score_column, "predictions"), encode(classes)
    for name, missing in (("predictions", np.isnan(scores)), ("labels", codes < 0)):
        if missing.any():
            raise RglmError(f"{name} has {missing.sum()} missing values. Leave those rows out, or use roc().")
    present = [levels[code] for code in np.flatnonzero(np.bincount(codes))]
    if len(present) != 2:
        raise RglmError(
            f"labels must have two classes, not {len(present)}: {listed(present)}. "
            "The scores come first and the classes second."
        )
    if ordering is not None:
        places = [position_of(label, present, "label_ordering") for label in ordering]
        if sorted(places) != [0, 1]:
            raise RglmError("label_ordering must name the negative class and then the positive one.")
        present = [present[place] for place in places]
    elif kind_of(classes) == "factor" and not is_ordered(classes):
        present = sort_text(present)
    positive = (codes == levels.index(present[1])).astype(float)
    return Counts(rank(scores, positive, 1 - positive))


def _tpr(c: Counts) -> Floats:
    return c.tp / (c.tp + c.fn)


def _fpr(c: Counts) -> Floats:
    return c.fp / (c.fp + c.tn)


def _ppv(c: Counts) -> Floats:
    return c.tp / (c.tp + c.fp)


def _phi(c: Counts) -> Floats:
    margins = (c.tp + c.fn) * (c.fp + c.tn) * (c.tp + c.fp) * (c.tn + c.fn)
    return (c.tp * c.tn - c.fp * c.fn) / np.sqrt(margins)


def _auc(c: Counts, fpr_stop: float = 1) -> float:
    if not 0 <= fpr_stop <= 1:
        raise RglmError(f"fpr_stop must lie between 0 and 1, not {fpr_stop!r}.")
    return c.ranking.area() if fpr_stop == 1 else area_up_to(_fpr(c), _tpr(c), fpr_stop)


def _aucpr(c: Counts) -> float:
    """Trapezoids over each further true positive, with Davis and Goadrich's (2006) interpolation in ties."""
    reached, first = np.unique(c.tp, return_index=True)
    gaps = np.diff(reached).astype(int)
    tp = np.arange(1, c.tp[-1] + 1)
    # ROCR bridges a tie of two cases with a straight line.
    tp = tp[np.isin(tp, reached) | np.repeat(gaps > 2, gaps)]
    precision = np.append(1.0, tp / (tp + np.interp(tp, reached, c.fp[first])))
    return area_up_to(np.append(0, tp / tp[-1]), precision, 1)


def _rmse(c: Counts) -> float:
    scores, cases, controls = c.ranking
    return float(np.sqrt(np.sum(cases * (1 - scores) ** 2 + controls * scores**2) / c.n))


def _mxe(c: Counts) -> float:
    scores, cases, controls = c.ranking
    if scores[0] < 0 or scores[-1] > 1:
        raise RglmError("The mean cross-entropy needs predictions between 0 and 1.")
    likelihood = scipy.special.xlogy(cases, scores) + scipy.special.xlogy(controls, 1 - scores)
    return -float(likelihood.sum() / c.n)


def _named(function: Callable[..., Any], **titles: str) -> dict[str, tuple[str, Callable[..., Any]]]:
    return {name: (title, function) for name, title in titles.items()}


_MEASURES = {
    **_named(lambda c: (c.tp + c.tn) / c.n, acc="Accuracy"),
    **_named(lambda c: (c.fp + c.fn) / c.n, err="Error Rate"),
    **_named(_fpr, fpr="False positive rate", fall="Fallout"),
    **_named(_tpr, tpr="True positive rate", rec="Recall", sens="Sensitivity"),
    **_named(lambda c: c.fn / (c.tp + c.fn), fnr="False negative rate", miss="Miss"),
    **_named(lambda c: c.tn / (c.tn + c.fp), tnr="True negative rate", spec="Specificity"),
    **_named(_ppv, ppv="Positive predictive value", prec="Precision"),
    **_named(lambda c: c.tn / (c.tn + c.fn), npv="Negative predictive value"),
    **_named(lambda c: c.fp / (c.tp + c.fp), pcfall="Prediction-conditioned fallout"),
    **_named(lambda c: c.fn / (c.tn + c.fn), pcmiss="Prediction-conditioned miss"),
    **_named(lambda c: (c.tp + c.fp) / c.n, rpp="Rate of positive predictions"),
    **_named(lambda c: (c.tn + c.fn) / c.n, rnp="Rate of negative predictions"),
    **_named(_phi, phi="Phi correlation coefficient", mat="Matthews correlation coefficient"),
    **_named(lambda c: c.n * _phi(c) ** 2, chisq="Chi-square test statistic"),
    **_named(lambda c: c.tp * c.tn / (c.fn * c.fp), odds="Odds ratio"),
    **_named(lambda c: _tpr(c) / ((c.tp + c.fp) / c.n), lift="Lift value"),
    **_named(
        lambda c, alpha=0.5: 1 / (alpha / _ppv(c) + (1 - alpha) / _tpr(c)), f="Precision-Recall F measure"
    ),
    **_named(lambda c, cost_fp=1, cost_fn=1: (cost_fp * c.fp + cost_fn * c.fn) / c.n, cost="Explicit cost"),
    **_named(_auc, auc="Area under the ROC curve"),
    **_named(_aucpr, aucpr="Area under the Precision/Recall curve"),
    **_named(_rmse, rmse="Root-mean-square error"),
    **_named(_mxe, mxe="Mean cross-entropy"),
    **_named(lambda c: c.cutoffs, cutoff="Cutoff"),
}


def _measure(name: str, argument: str) -> tuple[str, Callable[..., Any]]:
    """No abbreviations, as in ROCR, whose "mi" is mutual information and not the rate of misses."""
    if name not in _MEASURES:
        raise RglmError(f"{argument} must be one of {', '.join(_MEASURES)}, in full; not {name!r}.")
    return _MEASURES[name]


def performance(
    prediction_obj: Prediction, measure: str, x_measure: str = "cutoff", **arguments: float
) -> Performance:
    """One measure at every cutoff, or one against another, as ROCR's `performance`.

    At each cutoff: acc, err, tpr (rec, sens), fpr (fall), tnr (spec), fnr (miss), ppv (prec), npv, pcfall,
    pcmiss, rpp, rnp, phi (mat), chisq, odds, lift, f (takes `alpha`) and cost (takes `cost_fp`, `cost_fn`).
    Of the whole curve: auc (takes `fpr_stop`), aucpr, and for probabilities rmse and mxe.

    >>> from rglm import *
    >>> scored = prediction([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    >>> performance(scored, "auc").y_values[0]
    0.75
    >>> performance(scored, "tpr", "fpr").y_values[0].tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    y_name, y_function = _measure(measure, "measure")
    x_name, x_function = _measure(x_measure, "x_measure")
    unused = arguments.keys() - signature(x_function).parameters - signature(y_function).parameters.keys()
    if unused:
        raise RglmError(f'The measure "{measure}" takes no {min(unused)}=.')
    x, y = (_evaluate(function, prediction_obj, arguments) for function in (x_function, y_function))
    if x_name == "Cutoff":
        whole_curve = isinstance(y[0], float)
        return Performance("None" if whole_curve else x_name, y_name, [] if whole_curve else x, y, [])
    if isinstance(x[0], float) or isinstance(y[0], float):
        raise RglmError(
            f'"{measure}" and "{x_measure}" cannot be paired: one is a single number for the curve.'
        )
    return Performance(x_name, y_name, x, y, prediction_obj.cutoffs)


def _evaluate(function: Callable[..., Any], scored: Prediction, arguments: dict[str, float]) -> list[Any]:
    own = {name: value for name, value in arguments.items() if name in signature(function).parameters}
    with np.errstate(divide="ignore", invalid="ignore"):
        return [function(run, **own) for run in scored.runs]

"""caret's confusion matrix, from labels, from a table or from a fit."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import scipy

from rglm.base.columns import kind_of
from rglm.base.factors.levels import encode
from rglm.base.labels import find, meaning
from rglm.base.tables.contingency import two_way
from rglm.base.tables.counting import count
from rglm.base.vectors import labels_of, line_up
from rglm.classify.labels import MAX_CLASSES, position_of
from rglm.contract.fitted import Fitted
from rglm.printing.frame_text import frame_grid, matrix_frame_text
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.layout import justified, matrix_text
from rglm.printing.markup import Element, Grid
from rglm.printing.numbers import NAN, as_character, format_numbers, format_pval, mark_nan, round_half_even
from rglm.printing.options import settings
from rglm.printing.report import Report
from rglm.support.arguments import Share, listed
from rglm.support.arrays import Floats, Ints
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

Mode: TypeAlias = Literal["sens_spec", "prec_recall", "everything"]
Prevalence: TypeAlias = Share | Mapping[Any, Share] | None

_TITLES = ("Prediction", "Reference")
_HIDDEN = {
    "sens_spec": ["Precision", "Recall", "F1"],
    "prec_recall": ["Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value"],
    "everything": [],
}


class ConfusionMatrix(Report):
    """Counts of predicted against true classes (`table`), with `overall` and `byClass` statistics.

    For two classes `byClass` is a vector about the `positive` one; for more it has a row for each.
    """

    def __init__(
        self,
        counts: Floats,
        levels: Sequence[str],
        positive: object,
        mode: Mode,
        prevalence: Prevalence,
        titles: Sequence[str] = _TITLES,
    ) -> None:
        if not counts.sum():
            raise RglmError("There is nothing to count: no row has both a predicted and a true class.")
        at = 0 if positive is None else position_of(positive, levels, "positive")
        whole = np.array_equal(counts, np.round(counts))
        self.table = two_way(counts.astype(np.int64) if whole else counts, levels, levels, *titles)
        self.mode = mode
        self.positive = None if positive is None and len(levels) > 2 else levels[at]
        self.overall = NamedVector(_overall_statistics(counts))
        shares = None if prevalence is None else _prevalences(prevalence, levels)
        classes = NamedMatrix(_class_statistics(counts, shares), [f"Class: {level}" for level in levels])
        self.byClass: Any = classes if len(levels) > 2 else classes.iloc[at].rename(None)

    def _statistics(self, digits: int) -> list[tuple[str, str]]:
        """The lines under the table; an empty pair is a blank line."""
        rounded = round_half_even(self.overall, digits)
        accuracy, kappa, lower, upper, null = ("NaN" if x != x else as_character(x) for x in rounded[:5])
        better, symmetric = format_pval(self.overall.to_numpy()[5:], digits)
        statistics = [("Accuracy", accuracy), ("95% CI", f"({lower}, {upper})")]
        statistics += [("No Information Rate", null), ("P-Value [Acc > NIR]", better), ("", "")]
        statistics += [("Kappa", kappa), ("", ""), ("Mcnemar's Test P-Value", symmetric)]
        if len(self.table) == 2:
            shown = self.byClass.drop(_HIDDEN[self.mode])
            statistics += [("", ""), *zip(shown.index, format_numbers(shown, digits), strict=True), ("", "")]
            statistics += [("'Positive' Class", str(self.positive)), ("", "")]
        return statistics

    def _by_class(self) -> pd.DataFrame:
        shown: pd.DataFrame = self.byClass.drop(columns=_HIDDEN[self.mode]).T
        return shown

    def text(self) -> str:
        digits = max(3, settings.digits - 3)
        names, cells = zip(*self._statistics(digits), strict=True)
        margin = justified([name and f"{name} :" for name in names], "right")
        statistics = matrix_text([margin, cells], [""] * len(cells), ["", ""], right=False)
        lines = ["Confusion Matrix and Statistics", "", repr(self.table)]
        if len(self.table) == 2:
            return "\n".join([*lines, statistics])
        by_class = matrix_frame_text(self._by_class(), digits)
        return "\n".join(
            [*lines, "", "Overall Statistics", statistics, "", "Statistics by Class:", "", by_class]
        )

    def blocks(self) -> list[Element]:
        digits = max(3, settings.digits - 3)
        statistics = Grid(["Statistic", "Value"], [pair for pair in self._statistics(digits) if pair[0]])
        by_class = [frame_grid(self._by_class(), digits)] if len(self.table) > 2 else []
        return [frame_grid(self.table), statistics, *by_class]


def _overall_statistics(counts: Floats) -> dict[str, float]:
    """Of a square table, with the predicted classes in rows and the true ones in columns."""
    total, right = counts.sum(), np.trace(counts)
    wrong = (counts - np.diag(np.diag(counts))).sum()
    predicted, true = counts.sum(axis=1) / total, counts.sum(axis=0) / total
    chance, commonest = predicted @ true, min(true.max(), 1.0)
    return {
        "Accuracy": right / total,
        "Kappa": (right / total - chance) / (1 - chance) if chance < 1 else NAN,
        # Clopper and Pearson's interval and the exact binomial test, in forms that allow weighted counts.
        "AccuracyLower": scipy.special.betaincinv(right, wrong + 1, 0.025) if right else 0.0,
        "AccuracyUpper": scipy.special.betaincinv(right + 1, wrong, 0.975) if wrong else 1.0,
        "AccuracyNull": commonest,
        "AccuracyPValue": scipy.special.betainc(right, wrong + 1, commonest) if right else 1.0,
        "McnemarPValue": _mcnemar(counts),
    }


def _mcnemar(counts: Floats) -> float:
    """The test of symmetry, with a continuity correction for two classes."""
    pairs = np.triu_indices(len(counts), 1)
    gaps, sums = np.abs(counts - counts.T)[pairs], (counts + counts.T)[pairs]
    if not sums.all():
        return NAN
    if len(counts) == 2:
        gaps = np.maximum(gaps - 1, 0)
    return float(scipy.special.chdtrc(len(gaps), np.sum(gaps**2 / sums)))


def _class_statistics(counts: Floats, prevalence: Floats | None) -> dict[str, Floats]:
    """Each class against all the others. As in caret, a rate among no rows is NA, and any other 0/0 NaN."""
    total, hits = counts.sum(), np.diag(counts)
    predicted, true = counts.sum(axis=1), counts.sum(axis=0)
    others = ~np.eye(len(counts), dtype=bool)
    negatives = others @ true
    false_alarms = (counts * others).sum(axis=1)
    share = true / total if prevalence is None else prevalence
    with np.errstate(invalid="ignore", divide="ignore"):
        recall, precision = hits / true, hits / predicted
        specificity = np.maximum(negatives - false_alarms, 0) / negatives
        found, cleared = recall * share, specificity * (1 - share)
        positive_value = found / (found + (1 - specificity) * (1 - share))
        negative_value = cleared / ((1 - recall) * share + cleared)
        f1 = 2 * precision * recall / (precision + recall)
    return {
        "Sensitivity": recall,
        "Specificity": specificity,
        "Pos Pred Value": _derived(positive_value, recall + specificity),
        "Neg Pred Value": _derived(negative_value, recall + specificity),
        "Precision": precision,
        "Recall": recall,
        "F1": _derived(f1, precision + recall),
        "Prevalence": share,
        "Detection Rate": hits / total,
        "Detection Prevalence": predicted / total,
        "Balanced Accuracy": (recall + specificity) / 2,
    }


def _derived(values: Floats, inputs: Floats) -> Floats:
    """NA where a rate that it is computed from is NA; otherwise an undefined value is NaN."""
    return np.where(np.isnan(inputs), np.nan, mark_nan(values))


def _prevalences(prevalence: Prevalence, levels: Sequence[str]) -> Floats:
    shares = np.full(len(levels), np.nan)
    if isinstance(prevalence, Mapping):
        for level, share in prevalence.items():
            shares[position_of(level, levels, "prevalence")] = share
    elif len(levels) == 2:
        shares[:] = prevalence
    if np.isnan(shares).any():
        raise RglmError(
            "prevalence must be the positive class's share, between 0 and 1, or for more than two classes "
            f"a dict with the share of each: {listed(levels)}."
        )
    return shares


@checked
def from_counts(
    counts: Floats,
    levels: Sequence[str],
    *,
    positive: object,
    mode: Mode = "sens_spec",
    prevalence: Prevalence = None,
) -> ConfusionMatrix:
    """The confusion matrix of `counts[predicted, reference]`, which may be weighted."""
    return ConfusionMatrix(np.asarray(counts, dtype=float), levels, positive, mode, prevalence)


def confusion_matrix(
    data: Any,
    reference: Any = None,
    positive: object = None,
    dnn: tuple[str, str] | None = None,
    prevalence: Prevalence = None,
    mode: Mode = "sens_spec",
    **of_fit: Any,
) -> ConfusionMatrix:
    """Compare predicted classes with the true ones, as caret's `confusionMatrix`.

    `data` is the predicted classes, with the true ones as `reference`; or a table with the predictions in
    its rows; or a fit, which also takes `newdata` and `threshold`. Classes are matched by label, so their
    order and type do not matter, and rows with a missing class are left out. As in caret, the `positive`
    class of labels or a table is by default the first. `mode` ("sens_spec", "prec_recall" or "everything")
    chooses what is printed.

    >>> from rglm import *
    >>> result = confusion_matrix([1, 1, 0, 0, 1], [1, 0, 0, 1, 1], positive=1)
    >>> result.table
              Reference
    Prediction 0 1
             0 1 1
             1 1 2
    >>> float(result.overall["Accuracy"])
    0.6
    """
    if hasattr(type(data), "confusion_matrix"):
        given = {"newdata": reference, "positive": positive, "dnn": dnn, "prevalence": prevalence}
        options = {name: value for name, value in given.items() if value is not None}
        result: ConfusionMatrix = data.confusion_matrix(mode=mode, **options, **of_fit)
        return result
    if isinstance(data, Fitted):
        raise RglmError(
            f"confusion_matrix() takes a binomial glm, not a fit of {data.function}(). Give it the predicted "
            "classes and then the true ones."
        )
    if of_fit:
        raise RglmError(f"confusion_matrix() of labels or a table has no argument {next(iter(of_fit))}=.")
    if reference is not None:
        return ConfusionMatrix(*_count(data, reference), positive, mode, prevalence, dnn or _TITLES)
    counts, levels = _read_table(data)
    titles = [str(axis.name or "") for axis in data.axes] if isinstance(data, pd.DataFrame) else _TITLES
    return ConfusionMatrix(counts, levels, positive, mode, prevalence, dnn or titles)


confusionMatrix = confusion_matrix


def _classes(values: pd.Series, argument: str) -> tuple[Ints, list[str]]:
    kind = kind_of(values)
    if kind == "logical":
        return values.to_numpy(dtype=np.intp, na_value=-1), ["FALSE", "TRUE"]
    if kind == "numeric" and (values.dropna() % 1 != 0).any():
        raise RglmError(
            f"{argument} holds fractions, such as probabilities, not classes. Apply a threshold first, as in "
            'np.where(p > 0.5, "Yes", "No"); if they are classes, use factor().'
        )
    return encode(values)


def _count(data: Any, reference: Any) -> tuple[Floats, list[str]]:
    guesses, truths = line_up([("data", data), ("reference", reference)])
    (rows, predicted), (columns, true) = _classes(guesses, "data"), _classes(truths, "reference")
    _check_size(max(len(predicted), len(true)))
    return _squared(count([rows, columns], [len(predicted), len(true)]).astype(float), predicted, true)


def _check_size(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise RglmError(f"{n_classes:,} classes are past the limit of {MAX_CLASSES:,}. Are these labels?")


def _read_table(table: Any) -> tuple[Floats, list[str]]:
    if np.ndim(table) != 2:
        raise RglmError("Give the predicted classes and the true ones (reference=), or a two-way table.")
    try:
        counts = np.asarray(table, dtype=float)
    except (TypeError, ValueError):
        counts = np.array(np.nan)
    if not np.all(np.isfinite(counts) & (counts >= 0)):
        raise RglmError("The table must hold counts: numbers that are neither missing nor negative.")
    _check_size(max(counts.shape))
    if isinstance(table, pd.DataFrame):
        predicted, true = labels_of(table.index), labels_of(table.columns)
    elif counts.shape[0] == counts.shape[1]:
        predicted = true = [chr(ord("A") + at % 26) + str(at // 26 or "") for at in range(len(counts))]
    else:
        raise RglmError("A table without labels must have as many rows as columns.")
    ends_in_sums = (np.allclose(side[:-1].sum(axis=0), side[-1]) for side in (counts, counts.T))
    if {"Sum", "All"} & {*predicted[-1:], *true[-1:]} and any(ends_in_sums):
        raise RglmError("The table's last row or column holds its sums. Give the table without margins.")
    return _squared(counts, predicted, true)


def _squared(counts: Floats, predicted: list[str], true: list[str]) -> tuple[Floats, list[str]]:
    """The same classes on both sides: the reference's, or the predictions' if they include those."""
    for levels in (true, predicted):
        rows = _places(predicted, counts.any(axis=1), levels)
        columns = _places(true, counts.any(axis=0), levels)
        if rows is not None and columns is not None and len(levels) > 1:
            square = np.zeros((len(levels), len(levels)))
            np.add.at(square, np.ix_(rows, columns), counts)
            return square, levels
    alike = {*map(meaning, predicted)} == {*map(meaning, true)}
    problem = "There must be at least two classes" if alike else "The classes do not match"
    raise RglmError(
        f"{problem}: the predicted ones are {listed(predicted)} and the true ones are {listed(true)}. "
        "Give both the same levels, with factor(x, levels=[...])."
    )


def _places(labels: list[str], used: Any, levels: list[str]) -> list[int] | None:
    """Where each label is among the levels; None if one that is in use is not there."""
    places = find(labels, levels)
    if any(place is None and in_use for place, in_use in zip(places, used, strict=True)):
        return None
    return [place or 0 for place in places]

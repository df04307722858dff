"""The naive Bayes classifier. It reads variables one by one, so it needs no design."""

from __future__ import annotations

import os
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from rglm.base.tables.contingency import Table, TwoWayTable, from_array
from rglm.base.vectors import as_floats, as_series, columns_of, recode
from rglm.classical.basics.calls import as_vector, column_of
from rglm.classical.grouping import NaAction, levels_of, sides_of
from rglm.design.formula import Formula, as_formula
from rglm.model.classes import Classes, first_of_likeliest, softmax
from rglm.models.classifiers.classifier import formula_and_data
from rglm.printing.layout import matrix_text
from rglm.printing.numbers import format_numbers
from rglm.printing.report import FrozenReport
from rglm.printing.row_matrix import RowMatrix
from rglm.rlang.table import as_table, is_partitioned
from rglm.rlang.vector import Vector
from rglm.support.arguments import Positive, Size, listed
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_CATEGORICAL = ("factor", "text", "logical")


def _table_of(name: str, variable: Vector, codes: Ints, classes: pd.Index, laplace: float) -> TwoWayTable:
    """By class: a number's mean and standard deviation, or the chance of each level."""
    if variable.kind in _CATEGORICAL:
        values, levels = levels_of(variable)
        counts = np.full((len(classes), len(levels)), float(laplace))
        np.add.at(counts, (codes[values >= 0], values[values >= 0]), 1)
        with np.errstate(invalid="ignore"):
            cells = counts / counts.sum(axis=1, keepdims=True)
    else:
        numbers, levels = pd.Series(as_floats(as_series(column_of(variable)), name)), ["[,1]", "[,2]"]
        cells = numbers.groupby(codes).agg(["mean", "std"]).to_numpy()
    is_unknown = ~np.isfinite(cells).all(axis=1)
    if is_unknown.any():
        raise RglmError(f"In the class '{classes[is_unknown.argmax()]}', {name} has too few finite values.")
    return TwoWayTable(cells, classes, pd.Index(levels, name=name))


class NaiveBayes(FrozenReport):
    """e1071's components: the classes' counts `apriori`, their `levels`, and each predictor's `tables`."""

    def __init__(self, response: Vector, predictors: dict[str, Vector], laplace: float, own: Any) -> None:
        codes, levels = levels_of(response)
        known = codes >= 0
        codes, used = pd.factorize(codes[known], sort=True)
        classes = pd.Index([levels[code] for code in used], name="Y")
        if len(classes) < 2:
            raise RglmError(f"naiveBayes() needs two classes or more, and has {len(classes)}.")
        self.levels, self.apriori = list(classes), from_array(np.bincount(codes), [classes])
        self.isnumeric = {name: each.kind not in _CATEGORICAL for name, each in predictors.items()}
        self.tables = {
            name: _table_of(name, each.holding(each.data[known]), codes, classes, laplace)
            for name, each in predictors.items()
        }
        dtype = pd.Categorical(own.dropna()).dtype  # a factor keeps its own categories
        self._classes = Classes(self.levels, np.arange(len(classes), dtype=float), dtype)

    def _log_chances(self, name: str, column: Any, threshold: float, eps: float) -> Floats:
        """NaN where the value is missing."""
        table = self.tables[name]
        if self.isnumeric[name]:
            means, spreads = table.to_numpy().T
            spreads = np.where(spreads <= eps, threshold, spreads)
            # On the log scale, a far outlier does not fall to zero and come back as the threshold.
            scores = (as_floats(as_series(column), name)[:, None] - means) / spreads
            if np.isinf(scores).any():
                raise RglmError(f"In newdata, {name} has infinite values.")
            logs = -(scores**2) / 2 - np.log(spreads * np.sqrt(2 * np.pi))
            return np.where(logs <= np.log(eps), np.log(threshold), logs) if eps else np.asarray(logs)
        codes, levels = levels_of(as_vector(as_series(column)))
        places = recode(codes, table.columns.get_indexer(pd.Index(levels)))
        if unseen := [levels[code] for code in np.unique(codes[(codes >= 0) & (places < 0)])]:
            raise RglmError(f"In newdata, {name} has new levels: {listed(unseen)}. Set them to missing.")
        chances = table.to_numpy().T
        logs = np.log(np.where(chances <= eps, threshold, chances))
        return np.vstack([logs, np.full(len(table), np.nan)])[places]

    @overload
    def predict(
        self, newdata: Any, type: Literal["class"] = "class", threshold: Positive = 0.001, eps: Size = 0
    ) -> pd.Series[Any]: ...
    @overload
    def predict(
        self, newdata: Any, type: Literal["raw"], threshold: Positive = 0.001, eps: Size = 0
    ) -> pd.DataFrame: ...
    def predict(
        self,
        newdata: Any,
        type: Literal["class", "raw"] = "class",
        threshold: Positive = 0.001,
        eps: Size = 0,
    ) -> Any:
        """The likeliest class, or the "raw" chances. One of `eps` or less counts as `threshold`."""
        if is_partitioned(newdata):
            raise RglmError("naiveBayes() predicts for rows in memory. Pass newdata.compute().")
        rows, columns = as_table(newdata, "newdata"), dict(columns_of(newdata) or ())
        if absent := [name for name in self.tables if name not in columns]:
            raise RglmError(
                f"newdata must be a frame in memory with each predictor, and lacks {listed(absent)}."
            )
        assert rows.index is not None
        scores = np.log(self.apriori.to_numpy()) + np.zeros((len(rows.index), 1))
        for name in self.tables:
            scores += np.nan_to_num(self._log_chances(name, columns[name], threshold, eps))
        chances = RowMatrix(softmax(scores), rows.index, self.levels)
        return chances if type == "raw" else self._classes.predicted(chances, first_of_likeliest)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Refuses, as for the other classifiers."""
        raise RglmError("A model from naiveBayes() cannot be saved. Keep the script, or pickle it.")

    def text(self) -> str:
        return "\n".join(
            [
                "\nNaive Bayes Classifier for Discrete Predictors\n",
                "Call:\nnaiveBayes.default(x = X, y = Y, laplace = laplace)\n",
                f"A-priori probabilities:\n{self.apriori / self.apriori.sum()!r}\n",
                "Conditional probabilities:",
                *(f"{self._table_text(name)}\n" for name in self.tables),
            ]
        )

    def _table_text(self, name: str) -> str:
        table = self.tables[name]
        if not self.isnumeric[name]:
            return repr(table)
        columns = [format_numbers(column) for column in table.to_numpy().T]
        return matrix_text(columns, self.levels, list(table.columns), row_title="Y", column_title=name)


def naiveBayes(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    laplace: Size = 0,
    *,
    subset: Any = None,
    na_action: NaAction = "na.pass",
) -> NaiveBayes:
    """Classify as if the predictors were independent within each class, as e1071's `naiveBayes`.

    Numbers are normal. `laplace` is added to each count of a level. A missing value is skipped, and its row
    kept. A frame of predictors and their classes may stand for the formula and the data.

    >>> from rglm import *
    >>> flowers = data("iris")
    >>> float((predict(naiveBayes("Species ~ .", flowers), flowers) == flowers.Species).mean())
    0.96
    """
    formula, data = formula_and_data(formula, data)
    if isinstance(data, Table | TwoWayTable):
        raise RglmError("naiveBayes() takes a row for each case, not a table of counts.")
    name, response, predictors = sides_of(formula, data, subset, na_action)
    columns = dict(columns_of(data) or ())
    if response is None or not predictors or response.data.ndim > 1:
        raise RglmError('naiveBayes() needs one column of classes, and predictors, as in "Species ~ .".')
    for term in predictors.keys() - {*as_formula(formula).names, *columns}:
        raise RglmError(f"naiveBayes() takes plain columns. Make {term} a column of the data.")
    return NaiveBayes(response, predictors, laplace, as_series(columns.get(name, column_of(response))))

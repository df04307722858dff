"""Classification by the nearest neighbours."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import pandas as pd
import scipy

from rglm.base.random.sampling import sample_positions
from rglm.base.vectors import as_floats, as_numbers, as_series, columns_of
from rglm.design.formula import Formula
from rglm.model.classes import leaders
from rglm.model.prediction import Predictor, without_rows
from rglm.models.classifiers.classifier import Classifier, formula_and_data
from rglm.printing.labelled import NamedVector
from rglm.solver.rows.block import Block
from rglm.solver.rows.layout import Layout
from rglm.support.arguments import PositiveInt, Size, match_arg, whole_number
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

# A squared distance this near the k-th, relatively, ties with it. For k = 1 caret allows no such margin.
_NEAR, _ROUNDING = 1e-4, 1e-10
_CELLS_AT_ONCE = 2**21


class Neighbours(NamedTuple):
    k: int


class KNN(Classifier[Neighbours]):
    """The training rows and the number of neighbours `k`. Equal rows are kept once, with their counts."""

    function, own_arguments = "knn3", Neighbours._fields

    def learn(self, codes: Ints) -> None:
        self.k = min(whole_number(self.settings.k, "k", least=1), len(codes))
        self._points, point_of_row = _distinct(self._predictors())
        self._counts = np.zeros((len(self._points), len(self.lev)), dtype=np.int32)
        np.add.at(self._counts, (point_of_row, codes), 1)
        self._tree = scipy.spatial.KDTree(self._points)

    def faults(self) -> list[str]:
        too_many = f"k={self.settings.k} exceeds the {self.k} training rows, so all of them vote."
        return [too_many] * (self.settings.k >= self.k + 1)

    @overload
    def predict(self, newdata: Any = None, type: Literal["prob"] = "prob") -> pd.DataFrame: ...
    @overload
    def predict(self, newdata: Any = None, *, type: Literal["class"]) -> pd.Series: ...
    @overload
    def predict(self, newdata: Any = None, type: str = "prob") -> Any: ...
    def predict(self, newdata: Any = None, type: str = "prob") -> Any:
        """Each class's share of the votes, or with `type="class"` the winner. A tied vote goes by lot."""
        kind = match_arg(type, ["prob", "class"], "type")
        votes = self._votes_on(newdata)
        shares = votes.div(votes.sum(axis=1), axis=0)
        # caret draws lots whatever is asked for, and later random numbers depend on that.
        winners = self._classes.predicted(shares, _winners)
        return shares if kind == "prob" else winners

    def _votes_on(self, newdata: Any) -> Any:
        count = without_rows(self)._count
        return Predictor(self, newdata).frame(lambda layout: partial(count, layout), self.lev)

    def _count(self, layout: Layout, block: Block) -> Floats:
        points, rows = _distinct(layout.columns(block)[:, self._first_predictor :])
        votes = np.zeros((len(points), len(self.lev)))
        waiting, reach = np.arange(len(points)), self.k + 1
        while len(waiting):
            reach = min(reach, len(self._points))
            pieces = -(-len(waiting) * reach * len(self.lev) // _CELLS_AT_ONCE)
            for piece in np.array_split(waiting, min(pieces, len(waiting))):
                votes[piece] = self._votes(points[piece], reach)
            waiting, reach = waiting[~votes[waiting].any(axis=1)], 4 * reach
        return votes[rows]

    def _votes(self, points: Floats, reach: int) -> Ints:
        """The votes of the k nearest rows and their ties; none where the ties may go past `reach` points."""
        distances, nearest = map(np.asarray, self._tree.query(points, np.arange(1, reach + 1)))
        if np.isinf(distances).any():
            raise RglmError("The predictors are too large to square. Rescale them.")
        counts = self._counts[nearest]
        kth = (counts.sum(axis=2).cumsum(axis=1) >= self.k).argmax(axis=1)
        margin = np.sqrt(1 + (_NEAR if self.k > 1 else _ROUNDING))
        voting = distances <= margin * np.take_along_axis(distances, kth[:, None], axis=1)
        if reach < len(self._points):
            voting &= ~voting[:, -1:]
        votes: Ints = (counts * voting[:, :, None]).sum(axis=1)
        return votes

    def text(self) -> str:
        outcomes = NamedVector(self._counts.sum(axis=0), index=self.lev)
        return f"{self.k}-nearest neighbor model\nTraining set outcome distribution:\n\n{outcomes!r}\n"


def _distinct(rows: Floats) -> tuple[Floats, Ints]:
    """The distinct rows, and which of them each row is."""
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], which


def _winners(shares: Floats) -> Ints:
    # caret draws twice: in a scan whose result it discards, and then among the classes that tie.
    leaders(shares, 0.0, np.zeros(len(shares)), first=0)
    best = shares == shares.max(axis=1, keepdims=True)
    winners: Ints = best.argmax(axis=1)
    for row in np.flatnonzero(best.sum(axis=1) > 1):
        tied = np.flatnonzero(best[row])
        winners[row] = tied[sample_positions(len(tied), 1)[0]]
    return winners


def knn3(
    formula: str | Formula | pd.DataFrame,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    k: int = 5,
) -> KNN:
    """Classify by a vote of the `k` nearest training rows, as caret's `knn3`.

    Distance is Euclidean on the columns as they are, so write `scale(x)` for predictors in unlike units.
    Every row as near as the k-th votes too. A frame of predictors and their classes may stand for the
    formula and the data.

    >>> from rglm import *
    >>> fit = knn3("Species ~ Petal.Length + Petal.Width", data("iris"), k=7)
    >>> fit.predict({"Petal.Length": 4.0, "Petal.Width": 1.2}, type="class").tolist()
    ['versicolor']
    """
    formula, data = formula_and_data(formula, data)
    return KNN.from_call(Neighbours(k), formula=formula, data=data, subset=subset, na_action=na_action)


def _numbers(table: Any, name: str) -> pd.DataFrame:
    if columns := columns_of(table):
        frame = pd.DataFrame(
            {n: as_floats(as_series(each), title) for n, (title, each) in enumerate(columns)}
        )
        frame.columns = pd.Index([title for title, _ in columns])
    else:
        frame = pd.DataFrame(np.atleast_1d(as_numbers(table, name)))
    if frame.isna().any(axis=None):
        raise RglmError(
            f"{name} has missing values, in column {frame.isna().any().idxmax()}. Leave out those rows."
        )
    return frame.set_axis(table.index) if isinstance(table, pd.DataFrame | pd.Series) else frame


def knn(
    train: Any, test: Any, cl: Any, k: PositiveInt = 1, l: Size = 0, prob: bool = False
) -> pd.Series[Any]:
    """Classify each row of `test` by its `k` nearest rows of `train`, as class's `knn`.

    Rows as near as the k-th vote too, and a tied vote goes by R's lots. A winner with fewer than `l` votes
    is missing. `prob=True` gives the result the attribute `prob`: the winner's share of the votes.

    >>> from rglm import *
    >>> flowers = data("iris")
    >>> knn(flowers.iloc[:, :4], [[5.0, 3.4, 1.5, 0.2]], flowers.Species, k=3).tolist()
    ['setosa']
    """
    known, new = _numbers(train, "train"), _numbers(test, "test")
    if np.ndim(test) == 1 and known.shape[1] > 1:  # as in R, a vector is one row
        new = new.T
    if new.shape[1] != known.shape[1]:
        raise RglmError(f"train has {known.shape[1]} columns, and test has {new.shape[1]}.")
    if known.columns.is_unique and set(new.columns) == set(known.columns):
        new = new[known.columns]
    names = [f"x{number}" for number in range(known.shape[1])]
    classes = cl if isinstance(train, pd.DataFrame) else as_series(cl, "cl").array
    fit = knn3(known.set_axis(names, axis=1), classes, k=k)
    if fit.nobs() < len(known):
        raise RglmError("cl has missing values. Leave out those rows.")
    votes = fit._votes_on(new.set_axis(names, axis=1))
    winners = fit._classes.predicted(votes, lambda each: leaders(each, 0.0, np.zeros(len(each)), first=0))
    most, total = votes.max(axis=1), votes.sum(axis=1)
    if l:
        winners = winners.where(most >= l + total - fit.k)
    if prob:
        vars(winners)["prob"] = most / total
    return winners

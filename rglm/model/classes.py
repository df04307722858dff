"""A response that is a class: its levels, and the class that is predicted from their probabilities."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from msgspec import Struct

from rglm.base.factors.categorical import Factor
from rglm.base.factors.levels import as_factor, encode
from rglm.base.random.stream import stream
from rglm.base.vectors import labels_of
from rglm.classify.labels import MAX_CLASSES
from rglm.contract.capabilities import HasParameters
from rglm.inference.comparison.nesting import can_hold
from rglm.model.arguments import CallArguments
from rglm.model.maximum_likelihood import MaximumLikelihood
from rglm.model.model import Settings
from rglm.model.observations import AnyObservations
from rglm.model.prediction import without_rows
from rglm.model.response import AS_GIVEN
from rglm.printing.row_matrix import RowVector
from rglm.solver.rows.block import Block
from rglm.storage.design import require
from rglm.storage.schema import picked
from rglm.support.arguments import listed
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_NEAR_TIE = 1e-5


class Classes(NamedTuple):
    levels: list[str]
    values: Floats
    """What stands for each level in the response of a block, in rising order."""
    dtype: pd.CategoricalDtype
    """The response's own categories, so that predictions can be compared with it by `==`."""

    def codes(self, y: Floats) -> Ints:
        return np.searchsorted(self.values, y)

    def shares(self, y: Floats) -> Floats:
        """Each class's share of each row, with a row for each class."""
        return y.T if y.ndim == 2 else (y == self.values[:, None]).astype(float)

    def predicted(self, probabilities: Any, choose: Callable[[Floats], Ints] | None = None) -> pd.Series[Any]:
        """The likeliest class of each row. Dask's partitions draw no lots: a tie goes to the first."""
        if not isinstance(probabilities, pd.DataFrame):
            of_part = partial(self.predicted, choose=first_of_likeliest)
            lazy: pd.Series[Any] = probabilities.map_partitions(of_part, meta=(None, self.dtype))
            return lazy
        values = probabilities.to_numpy()
        known = ~np.isnan(values[:, 0])
        places = pd.Index(labels_of(self.dtype.categories)).get_indexer(pd.Index(self.levels))
        codes = np.full(len(values), -1)
        codes[known] = places[(choose or most_probable)(values[known])]
        return RowVector(Factor.from_codes(codes, dtype=self.dtype), index=probabilities.index)


class SavedClasses(Struct):
    """Only the classes that were fitted: the response's other categories may be a list of identifiers."""

    categories: list[str | bool | int | float]
    ordered: bool

    @classmethod
    def of(cls, classes: Classes) -> Self:
        own = dict(zip(labels_of(classes.dtype.categories), classes.dtype.categories.tolist(), strict=True))
        categories = [own[level] for level in classes.levels]
        is_plain = labels_of(pd.Index(categories)) == classes.levels and all(
            type(each) in (str, bool, int, float) for each in categories
        )
        return cls(categories if is_plain else [*classes.levels], bool(classes.dtype.ordered))

    def restore(self) -> Classes:
        dtype = pd.CategoricalDtype(self.categories, self.ordered)
        require(len({*labels_of(dtype.categories)}) == len(self.categories) > 1, "categories")
        return Classes(labels_of(dtype.categories), np.arange(len(self.categories), dtype=float), dtype)


def _distinct_responses(block: Block) -> Floats:
    return np.unique(block.outcome.y)[: MAX_CLASSES + 1]


def classes_of(observations: AnyObservations, function: str) -> Classes:
    """Of rows observed with their response as given. The columns of a matrix of counts are classes too."""
    response, name = observations.response, observations.response.name
    labels: Any = list(response.levels)
    if response.kind == "matrix" and len({*labels} - {""}) < (width := response.values.shape[1]):
        labels = [str(number) for number in range(1, width + 1)]
    values, classes = np.arange(len(labels), dtype=float), pd.Categorical(labels, labels)
    if response.kind not in ("factor", "text", "matrix"):
        values = observations.rows.reduce(_distinct_responses, np.union1d)
        if np.any(values % 1):
            raise RglmError(
                f"{name} holds fractions, not classes. If they are classes, write factor({name})."
            )
        classes = as_factor(values.astype(bool if response.kind == "logical" else np.int64))
    levels = encode(classes)[1]
    if not 2 <= len(levels) <= MAX_CLASSES:
        count = "more" if len(levels) > MAX_CLASSES else len(levels)
        raise RglmError(
            f"{function}() needs from 2 to {MAX_CLASSES:,} classes, but {name} has {count}: {listed(levels)}."
        )
    specification = observations.specification
    column = specification.table[name] if name in specification.table else specification.variables.get(name)
    own = getattr(column, "dtype", None)
    is_own = isinstance(own, pd.CategoricalDtype) and {*levels} <= {*labels_of(own.categories)}
    return Classes(levels, values, own if is_own else classes.dtype)  # type: ignore[arg-type]


class ClassModel(MaximumLikelihood[Settings]):
    """Its `response` is each class's probability. Its settings are a named tuple that ends in `classes`."""

    response_coding, writes_summary = AS_GIVEN, True

    @classmethod
    def from_rows(
        cls, observations: AnyObservations, arguments: CallArguments, settings: Settings, start: Floats | None
    ) -> Self:
        settings = picked(type(settings), settings, classes=classes_of(observations, cls.function))
        return super().from_rows(observations, arguments, settings, start)

    @property
    def lev(self) -> list[str]:
        return list(self.settings[-1].levels)

    outcomes = lev

    @property
    def edf(self) -> int:
        return self.estimate.rank

    def resid(self, type: Literal["response"] | None = None) -> pd.DataFrame:
        """Each class's observed share of a row, less its probability."""
        classes, recipe = self.settings[-1], self._of_predictors(without_rows(self).fitted_response)
        chances = recipe(self.observations.rows.layout)

        def of_block(block: Block) -> Floats:
            observed = classes.shares(block.outcome.y)
            return np.asarray((observed / observed.sum(axis=0)).T - chances(block))

        return self.observations.frame(of_block, self.lev)


@can_hold.register(ClassModel)
def _can_hold(large: ClassModel[Any], small: HasParameters) -> bool:
    """The classes are the same, since the rows are."""
    return type(small) is type(large) and small.settings[:-1] == large.settings[:-1]


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares


def first_of_likeliest(probabilities: Floats) -> Ints:
    return np.asarray(probabilities.argmax(axis=1))


def most_probable(probabilities: Floats) -> Ints:
    """R's `max.col`: near ties go by lot. It also draws for early ties that a later class beats."""
    return leaders(probabilities, _NEAR_TIE * probabilities.max(axis=1), probabilities[:, 0], first=1)


def leaders(values: Floats, tolerance: Floats | float, lead: Floats, first: int) -> Ints:
    """Scan each row from column `first`; the n-th to tie with the `lead` takes over with chance 1/n."""
    run = np.zeros(values.shape, dtype=np.intp)
    tied = np.ones(len(values), dtype=np.intp)
    for column in range(first, values.shape[1]):
        ahead, behind = values[:, column] > lead + tolerance, values[:, column] < lead - tolerance
        lead, tied = np.where(ahead, values[:, column], lead), np.where(ahead, 1, tied + ~behind)
        run[:, column] = tied * ~behind
    takes_over, drawn = run == 1, run > 1
    takes_over[drawn] = run[drawn] * stream().uniforms(int(drawn.sum())) < 1
    last: Ints = (takes_over * np.arange(values.shape[1])).argmax(axis=1)
    return last

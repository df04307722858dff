"""Learning from a Dask frame. Expressions are evaluated on no rows, and each summary that they ask for is
worked out in a pass over the partitions, together with every other that can be asked for by then."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from rglm.base.vectors import as_series
from rglm.design.dask.levels import SeenValues
from rglm.design.replay import Replay, input_kinds
from rglm.design.specification import Specification
from rglm.rlang.coercion import concatenate, from_column, to_column
from rglm.rlang.deparse import deparse
from rglm.rlang.evaluate import Evaluator, about
from rglm.rlang.learner import Learner, Value
from rglm.rlang.nodes import Name, Node, children, names_in
from rglm.rlang.summaries import DISTINCT, Aggregation
from rglm.rlang.table import DataColumns, as_table
from rglm.rlang.vector import Vector
from rglm.support.arguments import import_extra
from rglm.support.conditions import RglmError

Result = TypeVar("Result")
_FAN_IN = 8


class Pending(Exception):
    """A summary is needed that the next pass will bring."""


class _Request(NamedTuple):
    summary: Aggregation
    node: Node
    parameters: tuple[Any, ...]


def project(data: Any, names: Sequence[str]) -> Any:
    """Only these columns, so that no others are read from disk."""
    wanted = set(names)
    return data[list(dict.fromkeys(key for key in data.columns if str(key) in wanted))]


def first_rows(data: Any, names: Sequence[str], count: int) -> DataColumns:
    """Some columns of as many partitions as hold `count` rows. Their categories need not agree."""
    tasks = project(data, names).to_delayed()
    parts: list[pd.DataFrame] = []
    while len(parts) < len(tasks) and sum(map(len, parts)) < count:
        parts += import_extra("dask", "dask").compute(*tasks[len(parts) : 2 * len(parts) + 1])
    tables = [as_table(part, copy=False) for part in parts if len(part)]
    pieces = {name: [from_column(table[name]) for table in tables] for name in tables[0].names}
    return as_table({name: to_column(concatenate(column)) for name, column in pieces.items()})


def _merge_all(merge: Callable[[Result, Result], Result], *results: Result) -> Result:
    with np.errstate(all="ignore"):
        return reduce(merge, results)


def reduce_partitions(
    data: Any, function: Callable[[pd.DataFrame], Result], merge: Callable[[Result, Result], Result]
) -> Result:
    """Merge the partitions' results in a tree, in their order, so that only one reaches the client."""
    delayed = import_extra("dask", "dask").delayed
    each, merging = delayed(function), delayed(partial(_merge_all, merge))
    tasks = [each(part) for part in data.to_delayed()]
    while len(tasks) > 1:
        tasks = [merging(*tasks[start : start + _FAN_IN]) for start in range(0, len(tasks), _FAN_IN)]
    result: Result = tasks[0].compute()
    return result


def _subject(node: Node) -> str:
    return ", ".join(dict.fromkeys(names_in(node)))


def _answer(requests: Sequence[_Request], kinds: Mapping[str, str], part: pd.DataFrame) -> list[Any]:
    replay = Replay(as_table(part, copy=False), kinds)
    answers = []
    for summary, node, parameters in requests:
        with about(_subject(node)), np.errstate(all="ignore"):
            answers.append(summary.of(replay.evaluate(node).vector, *parameters))
    return answers


def _merge_answers(requests: Sequence[_Request], first: list[Any], second: list[Any]) -> list[Any]:
    merged = []
    for request, a, b in zip(requests, first, second, strict=True):
        with about(_subject(request.node)):
            merged.append(request.summary.merge(a, b))
    return merged


def _without_rows(vector: Vector) -> Vector | None:
    empty = Vector(vector.kind, vector.data[:0].copy(), integer=vector.integer, zone=vector.zone)
    return None if vector.missing().all() else empty


def _either(first: Vector | None, second: Vector | None) -> Vector | None:
    return second if first is None or (second is not None and second.is_coded) else first


_KIND = Aggregation(_without_rows, _either)
_SEEN = Aggregation(SeenValues.of, SeenValues.merge)


class _PassLearner(Learner):
    def __init__(self) -> None:
        super().__init__()
        self.answers: dict[Any, Any] = {}
        self.requests: dict[Any, _Request] = {}

    def summarise(self, summary: Aggregation, value: Value, *parameters: Any) -> Any:
        if value.node is None:
            return super().summarise(summary, value, *parameters)
        if summary is DISTINCT:
            return self.summarise(_SEEN, value).in_order()
        key = summary, deparse(value.node, exact=True), parameters
        if key not in self.answers:
            self.requests[key] = _Request(summary, value.node, parameters)
            raise Pending
        return self.answers[key]

    def whole(self, value: Value) -> Vector:
        if value.node is not None:
            raise RglmError(
                "this needs all the rows at once, so it cannot be learned exactly from a Dask frame. Give "
                "the numbers yourself: the knots of a spline, as in ns(x, knots = c(10, 20)), the breaks of "
                "cut(), or the value of a median or quantile."
            )
        return value.vector

    def refuse_lengths(self, sizes: list[int]) -> None:
        raise RglmError("a vector cannot be lined up with the rows of a Dask frame. Make it a column.")


class PassEvaluator(Evaluator):
    """Raises `Pending` until `run_pass` has brought all that an expression needs."""

    learner: _PassLearner

    def __init__(self, spec: Specification) -> None:
        super().__init__(spec.table, spec.variables, _PassLearner())
        self.data = spec.partitions
        self.waiting: set[int] = set()

    def is_input(self, values: Any) -> bool:
        return False

    def column(self, name: str) -> Vector:
        vector = super().column(name)
        # Without rows, a column of Python objects does not show its kind.
        if as_series(self.table[name]).dtype != object:
            return vector
        found = self.learner.summarise(_KIND, Value(vector, Name(name)))
        return vector if found is None else Vector(*found)

    def evaluate(self, node: Node) -> Value:
        if id(node) in self.waiting:
            raise Pending
        try:
            return super().evaluate(node)
        except Pending:
            self.waiting.add(id(node))
            # The other operands may need summaries too, which the same pass can bring.
            for child in children(node):
                with suppress(Pending, RglmError):
                    self.evaluate(child)
            raise

    def run_pass(self) -> None:
        requests = list(self.learner.requests.values())
        data = project(self.data, [name for request in requests for name in names_in(request.node)])
        answer = partial(_answer, requests, input_kinds(self))
        answers = reduce_partitions(data, answer, partial(_merge_answers, requests))
        self.learner.answers.update(zip(self.learner.requests, answers, strict=True))
        self.learner.requests.clear()
        self.waiting.clear()

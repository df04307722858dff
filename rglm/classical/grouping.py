"""The two sides of a formula that describes data: values on the left, and what groups them on the right."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.base.factors.levels import encode
from rglm.base.tables.contingency import Table, TwoWayTable
from rglm.base.tables.flat import FlatTable
from rglm.base.vectors import recode
from rglm.design.dask.passes import project
from rglm.design.design import plain_name
from rglm.design.formula import Formula
from rglm.design.selection import checked_lengths
from rglm.design.specification import Specification, specify
from rglm.design.terms import Key
from rglm.rlang.coercion import check_exact, to_column
from rglm.rlang.evaluate import Evaluator, about
from rglm.rlang.functions.indexing import positions_of
from rglm.rlang.learner import Learner, Value
from rglm.rlang.nodes import names_in
from rglm.rlang.vector import Vector, missing_rows, used_labels
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError, warn

NaAction: TypeAlias = Literal["na.omit", "na.exclude", "na.fail", "na.pass"]


class Sides(NamedTuple):
    """Vectors of one length. `response` may be a matrix, and each of `groups` is one column."""

    response_name: str
    response: Vector | None
    groups: dict[str, Vector]


def _in_memory(spec: Specification) -> Specification:
    """Of a Dask frame, only the columns that are read are computed."""
    if not spec.is_partitioned:
        return spec
    nodes = [*spec.frame_terms.nodes.values(), *(node for node, _ in spec.arguments.values() if node)]
    names = dict.fromkeys(name for node in nodes for name in names_in(node) if name in spec.table)
    return spec.changed(data=project(spec.partitions, list(names)).compute())


def _evaluate(spec: Specification) -> tuple[list[tuple[str, Vector]], pd.Index]:
    """Each variable that is not subtracted, on the rows of the subset, and the labels of those."""
    terms, evaluator = spec.frame_terms, Evaluator(spec.table, spec.variables, Learner())
    if terms.main.offsets or not terms.main.used:
        raise RglmError(f'{spec.formula} must name variables, and no offset, as in "~ a + b".')
    with np.errstate(all="ignore"):
        values: dict[Key, Value] = {n: evaluator.evaluate(terms.nodes[n]) for n in sorted(terms.main.used)}
        size = next(iter(values.values())).vector.size
        vectors = [value.vector for value in checked_lengths(values, terms, size).values()]
        index = evaluator.indexes.get(size, pd.RangeIndex(size))
        if "subset" in spec.arguments:
            chosen = spec.arguments["subset"].evaluate(evaluator, "subset", evaluator.indexes.get(size))
            with about("subset"):
                rows = positions_of(chosen.vector, size)
            vectors, index = [vector.take(rows) for vector in vectors], index[rows]
    for note in dict.fromkeys(evaluator.learner.notes):
        warn(note)
    names = [plain_name(terms.nodes[n], terms.names[n]) for n in values]
    return list(zip(names, vectors, strict=True)), index


def sides_of(formula: str | Formula, data: Any, subset: Any, na_action: NaAction) -> Sides:
    """Unlike a model's frame, it may keep missing and infinite values, unused levels, and no rows at all."""
    return sides_and_rows(formula, data, subset, na_action)[0]


def sides_and_rows(
    formula: str | Formula, data: Any, subset: Any, na_action: NaAction
) -> tuple[Sides, pd.Index]:
    data = frame_of(data) if isinstance(data, Table | TwoWayTable | FlatTable) else data
    spec = _in_memory(specify(formula, data, subset=subset))
    variables, index = _evaluate(spec)
    found = {} if na_action == "na.pass" else {name: missing_rows(vector) for name, vector in variables}
    if gaps := {name: rows for name, rows in found.items() if rows is not None and rows.any()}:
        if na_action == "na.fail":
            raise RglmError(f'{next(iter(gaps))} has missing values, and na_action is "na.fail".')
        kept = ~np.logical_or.reduce(list(gaps.values()))
        variables = [(name, vector.holding(vector.data[kept])) for name, vector in variables]
        index = index[kept]
    name, response = ("", None) if spec.formula.left is None else variables.pop(0)
    for group, vector in variables:
        if vector.data.ndim != 1:
            raise RglmError(f"{group} is a matrix, and only single columns can make groups.")
    return Sides(name, response, dict(variables)), index


def levels_of(vector: Vector) -> tuple[Ints, list[str]]:
    """R's `as.factor`: codes, with -1 for a missing value, and the levels."""
    if vector.kind == "factor":
        return vector.data, list(vector.labels)
    if vector.kind == "text":
        vector = used_labels(vector)
        codes, (ranks, levels) = vector.data, encode(pd.Series(vector.labels, dtype=object))
    else:
        codes, found = pd.factorize(check_exact(vector).data)
        ranks, levels = encode(to_column(vector.holding(found)))
    return recode(codes, ranks, narrow=True), levels

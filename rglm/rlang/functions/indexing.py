"""R's subscripts, `x[i]` and `x[i, j]`."""

from __future__ import annotations

import numpy as np

from rglm.rlang.coercion import match_labels
from rglm.rlang.learner import Fixed, Function, Learner, Value
from rglm.rlang.vector import Vector, numeric
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError

_MAX_LOOKUP = 10_000


def positions_of(index: Vector, size: int) -> Ints:
    """R's subscripts, logical or from 1 or negative, as positions from 0. NA is -1."""
    if index.is_coded or index.data.ndim != 1:
        raise RglmError("a subscript must be logical, or row numbers from 1.")
    if index.kind == "logical":
        if index.size not in (1, size):
            raise RglmError(f"the condition has {index.size} values, for {size} rows.")
        flags = np.broadcast_to(index.data, size)
        chosen = np.flatnonzero(flags)
        return np.where(np.isnan(flags[chosen]), -1, chosen)
    numbers = np.trunc(index.data)
    if (numbers == 0).any():
        raise RglmError("R counts rows from 1, and 0 is among these. For a column of 0 and 1, write x == 1.")
    if (numbers > size).any() or ((numbers < 0).any() and not (numbers < 0).all()):
        raise RglmError(f"row numbers must all be from 1 to {size}, or all negative to leave rows out.")
    if (numbers < 0).any():
        return np.flatnonzero(~np.isin(np.arange(1, size + 1), -numbers))
    return np.where(np.isnan(numbers), 0, numbers).astype(np.intp) - 1


def _lookup(table: Fixed, index: Vector) -> Vector:
    if (index.numbers() < 1).any():
        raise RglmError("subscripts that come from a column must be from 1 up.")
    return table.take(positions_of(index, table.size))


def _columns(x: Vector, j: Fixed) -> Vector:
    matrix = np.atleast_2d(x.numbers().T).T
    chosen = positions_of(j, matrix.shape[1])
    if (chosen < 0).any() or not len(chosen):
        raise RglmError("the matrix has no such column.")
    return numeric(matrix[:, chosen], tuple(x.labels[place] for place in chosen) if x.labels else ())


def subscript(learner: Learner, x: Value, i: Value | None = None, j: Value | None = None) -> Value:
    if j is not None:
        named = learner.whole(j)
        j = Value(numeric(match_labels(named, x.vector.labels) + 1.0)) if named.is_coded else j
        if named.is_coded and not j.vector.data.all():
            raise RglmError("the matrix has no such column.")
        x = learner.call(".columns", _columns, x, j)
    if i is None:
        return x
    is_table = x.node is None and x.vector.size != i.vector.size and x.vector.size <= _MAX_LOOKUP
    if is_table and i.node is not None and i.vector.kind in ("numeric", "factor") and x.vector.data.ndim == 1:
        if i.vector.kind == "factor":
            raise RglmError("to index by a factor's codes, write as.integer() round it.")
        found, table = learner.call(".lookup", _lookup, x, i), x.vector
        return learner.with_levels(found, table.labels, table.ordered) if table.kind == "factor" else found
    whole = learner.whole(x)
    whole = numeric(whole.data.ravel(order="F")) if j is None and whole.data.ndim == 2 else whole
    return Value(whole.take(positions_of(learner.whole(i), whole.size)))


FUNCTIONS: dict[str, Function] = {".columns": _columns, ".lookup": _lookup}

"""`strata()` in a formula, and the set that each row belongs to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.vectors import recode
from rglm.design.claims import Split, pull_special
from rglm.design.formula import Formula
from rglm.design.replay import Replay, input_kinds
from rglm.model.observations import LocalObservations
from rglm.rlang.coercion import as_text, check_exact, match_labels
from rglm.rlang.deparse import deparse
from rglm.rlang.evaluate import Evaluator, about
from rglm.rlang.nodes import Literal, Name, Node, join
from rglm.rlang.table import DataColumns, as_table, is_partitioned
from rglm.rlang.vector import Vector
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError

_WAY_OUT = 'Give reference="sample" or "zero", which need no sets.'


def claim_strata(formula: Formula) -> Split:
    """A set is one combination of the values of every variable in every `strata()`."""
    rest, calls = pull_special(formula, "strata")
    arguments = [argument for call in calls for argument in call.arguments]
    if not arguments:
        raise RglmError("clogit() needs the matched sets as a term, as in case ~ x + strata(set).")
    for name in filter(None, (argument.name for argument in arguments)):
        raise RglmError(f"strata() takes the variables that define the sets, and no argument {name}.")
    # The sets' own intercepts stand in for the model's, so factors keep their contrasts under `- 1`.
    main = Formula(rest.left, join(rest.right, "+", Literal(1.0)))
    return Split(main, arguments={f"strata({deparse(each.value)})": each.value for each in arguments})


def set_codes(variables: Mapping[str, Vector]) -> Ints:
    codes: Any = 0
    for name, variable in variables.items():
        if variable.data.ndim > 1:
            raise RglmError("strata() takes variables of one column each, not a matrix.")
        with about(name):
            own, values = pd.factorize(check_exact(variable).data)
        codes = pd.factorize(codes * len(values) + own)[0]
    return np.asarray(codes)


def _on_new_rows(seen: LocalObservations, node: Node, table: DataColumns, lenient: bool) -> Vector:
    """With what the fit learned, such as the median in `age > median(age)`."""
    evaluator = Evaluator(seen.specification.table, seen.specification.variables)
    with about(node), np.errstate(all="ignore"):
        fitted, frozen, _ = evaluator.evaluate(node)
        if frozen is None:
            raise RglmError("newdata cannot supply this. Make it a column of the data, and fit again.")
        # A set's number is only a name, so it may come as text.
        kinds = {} if isinstance(node, Name) and fitted.kind == "numeric" else input_kinds(evaluator)
        return Replay(table, kinds, lenient).vector(frozen)


def _places(new: Vector, known: Vector) -> Ints:
    """Each new value's place among some distinct values, or -1."""
    if known.is_coded or not new.is_coded:  # two numbers go by value, since long ones may be written alike
        values = match_labels(new, known.labels) if known.is_coded else new.data
        return np.asarray(pd.Index(known.data).get_indexer(pd.Index(values)))
    by_label = {label: place for place, label in enumerate(match_labels(known, new.labels).tolist())}
    return recode(new.data, [by_label.get(label, -1) for label in range(len(new.labels))])


def sets_of_new_rows(seen: LocalObservations, sets: Ints, newdata: Any, lenient: bool) -> Ints:
    """The fitted set of each new row; -1 where that is missing or, if `lenient`, unknown."""
    if is_partitioned(newdata):
        raise RglmError(f"The sets of a Dask frame's rows cannot be looked up. {_WAY_OUT}")
    nodes = [seen.specification.frame_terms.nodes[name] for name in seen.row_values]
    table = as_table(newdata, "newdata", copy=False)
    try:
        vectors = [_on_new_rows(seen, node, table, lenient) for node in nodes]
    except RglmError as error:
        raise RglmError(f"The new rows do not say which set each is in: {error} {_WAY_OUT}") from None
    first_rows, known, wanted = np.unique(sets, return_index=True)[1], [], []
    for fitted, new in zip(seen.row_values.values(), vectors, strict=True):
        codes, values = pd.factorize(fitted.data[first_rows])
        known.append(codes)
        wanted.append(_places(new, fitted.holding(values)))
    found = pd.MultiIndex.from_arrays(known).get_indexer(pd.MultiIndex.from_arrays(wanted))
    rows = np.flatnonzero((found < 0) & ~np.any([new.missing() for new in vectors], axis=0))
    if len(rows) and not lenient:
        names = ", ".join(map(deparse, nodes))
        shown = ", ".join(str(as_text(new.take(rows[:1])).scalars()[0]) for new in vectors)
        raise RglmError(f"The model was fitted on no set with {names} = {shown}. {_WAY_OUT}")
    return np.asarray(found)

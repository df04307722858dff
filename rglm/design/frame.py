"""R's model frame: evaluate on all rows, take the subset, drop rows with missing values, learn the levels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.base.vectors import as_series
from rglm.core.matrix import ModelMatrix
from rglm.design.design import Design, Response, missing_rows, plain_name
from rglm.design.evaluate import Evaluator, about
from rglm.design.functions.reductions import positions_of
from rglm.design.learner import Learner, Value, check_cells, literal
from rglm.design.nodes import Name, Node
from rglm.design.replay import input_kind
from rglm.design.selection import Selection
from rglm.design.specification import Specification
from rglm.design.table import length, on_index
from rglm.design.terms import Terms
from rglm.design.variable import Variable, describe, describe_predictor, stray_text
from rglm.design.vector import logical, some, to_column
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn

Key = int | str  # a variable's position in the terms, or the name of an argument


class ModelFrame(NamedTuple):
    """The arrays may be views of the specification's snapshot: they are only to be read."""

    design: Design
    matrix: ModelMatrix
    response: Response | None
    weights: Floats | None
    offset: Floats | None
    selection: Selection


def label_of(key: Key, terms: Terms) -> str:
    return key if isinstance(key, str) else terms.names[key]


def evaluate_variable(evaluator: Evaluator, node: Node, is_used: bool) -> Value:
    """A subtracted column matters only for its missing values, so it may hold anything."""
    if is_used or not isinstance(node, Name) or node.name not in evaluator.table:
        return evaluator.evaluate(node)
    with about(node):
        absent = np.asarray(pd.isna(as_series(evaluator.table[node.name])))
    return Value(logical(absent, absent), node)


def _evaluate(spec: Specification, terms: Terms) -> tuple[dict[Key, Value], pd.Index, Evaluator]:
    evaluator = Evaluator(spec.table, spec.variables, Learner())
    values: dict[Key, Value] = {}
    computed = 0
    for number, node in enumerate(terms.variables):
        value = values[number] = evaluate_variable(evaluator, node, number in terms.used)
        if not isinstance(node, Name):
            computed += value.vector.data.size // max(value.vector.size, 1)
            with about(node):
                check_cells(value.vector.size, computed)
    size = values[0].vector.size if values else length(spec.table) or 0
    index = evaluator.indexes.get(size)
    for name, argument in spec.arguments.items():
        values[name] = argument.evaluate(evaluator, name, index)
    return values, pd.RangeIndex(size) if index is None else index, evaluator


def _checked(values: Mapping[Key, Value], terms: Terms, size: int) -> dict[Key, Value]:
    """All but the subset, of one length, with weights and offsets that are numbers."""
    checked = {key: value for key, value in values.items() if key != "subset"}
    for key in ("weights", "offset", *terms.offset_members):
        if key in checked:
            vector, node, _ = checked[key]
            with about(label_of(key, terms)):
                if vector.numbers().ndim != 1:
                    raise RglmError("one column is needed, but this is a matrix.")
            if node is None and vector.size == 1:
                checked[key] = Value(vector.holding(np.full(size, vector.numbers()[0])), literal(vector))
    for key, value in checked.items():
        if value.vector.size != size:
            first = terms.names[0] if terms.names else "the data"
            raise RglmError(
                f"The lengths differ: {first} has {size:,} values and {label_of(key, terms)} has {value.vector.size:,}."
            )
    return checked


def _take(value: Value, positions: Ints) -> Value:
    vector = value.vector
    return Value(vector.holding(vector.data[positions]), value.node, value.contrast)


def _refuse_missing(spec: Specification, name: str, count: int) -> None:
    if spec.rows is not None:
        raise RglmError(
            f"{name} has missing values in {count:,} of the rows that the model was fitted on, so the two "
            "models could not be compared. Drop those rows from the data, and fit again."
        )
    if spec.na_action in ("na.fail", "na.pass"):
        raise RglmError(f'{name} has missing values in {count:,} rows, and na_action is "{spec.na_action}".')


def choose_rows(
    spec: Specification, terms: Terms, values: Mapping[Key, Value], index: pd.Index
) -> tuple[dict[Key, Value], Selection, dict[str, int]]:
    """The values on the rows to fit, those rows, and how many missing values each variable had."""
    chosen = _checked(values, terms, len(index))
    positions = None if spec.rows is None else spec.rows.positions
    if spec.rows is None and "subset" in values:
        with about("subset"):
            positions = positions_of(values["subset"].vector, len(index))
    suspects = {
        key: rows for key, value in chosen.items() if (rows := missing_rows(value.vector)) is not None
    }
    flags = {
        label_of(key, terms): rows if positions is None else rows[positions] for key, rows in suspects.items()
    }
    if positions is not None:
        flags["subset"], index = positions < 0, index[positions]
    counts = {name: count for name, rows in flags.items() if (count := int(np.count_nonzero(rows)))}
    for name, count in counts.items():
        _refuse_missing(spec, name, count)
    selection = spec.rows or Selection(positions, index)
    if counts:
        kept = ~np.any(list(flags.values()), axis=0)
        positions = np.flatnonzero(kept) if positions is None else positions[kept]
        padding = (index, kept) if spec.na_action == "na.exclude" else (None, None)
        selection = Selection(positions, index[kept], len(kept) - len(positions), *padding)
    chosen = {key: value for key, value in chosen.items() if isinstance(key, str) or key in terms.used}
    if positions is not None:
        chosen = {key: _take(value, positions) for key, value in chosen.items()}
    _check_values(chosen, [key for key in suspects if key in chosen], terms, selection.index)
    return chosen, selection, counts


def _check_values(
    values: Mapping[Key, Value], suspects: Sequence[Key], terms: Terms, index: pd.Index
) -> None:
    for key in suspects:
        infinite = np.nonzero(np.isinf(values[key].vector.data))[0]
        if len(infinite):
            raise RglmError(
                f"{label_of(key, terms)} has infinite values (Inf), first in the row labelled {index[infinite[0]]}. "
                "Leave those rows out with subset=, or change the values."
            )
    if "weights" in values and (negative := np.flatnonzero(values["weights"].vector.data < 0)).size:
        raise RglmError(f"weights must not be negative, as in the row labelled {index[negative[0]]}.")


def check_some_rows(n_rows: int, counts: Mapping[str, int], has_subset: bool) -> None:
    if n_rows:
        return
    if counts:
        worst = max(counts, key=counts.__getitem__)
        reason = f"every row has a missing value, and {worst} is missing in {counts[worst]:,}"
    else:
        reason = "the subset leaves none" if has_subset else "the data has none"
    raise RglmError(f"There are no rows to fit: {reason}.")


def learn_design(
    spec: Specification, terms: Terms, values: Mapping[Key, Value], n_rows: int, kinds: Mapping[str, str]
) -> Design:
    """The design, from values that show each variable's kind and every level in use."""
    variables = {}
    for number in terms.predictors:
        name, value = terms.names[number], values[number]
        try:
            variable = variables[number] = describe_predictor(value, spec.contrasts.get(name), n_rows)
        except RglmError as error:
            raise RglmError(f"In {name}: {error}") from None
        if variable.kind == "text" and (strays := stray_text(variable.labels)):
            warn(
                f"{name} is text, so each of its {len(variable.labels):,} values is a level, but all are numbers "
                f"except {some(strays)}. For a numeric column, use pd.to_numeric(..., errors='coerce'); for a "
                f"factor, write factor({name})."
            )
    if terms.response is not None and 0 not in variables:
        variables[0] = describe_response(terms.response, values[0])
    offsets = [values[key].node for key in (*terms.offset_members, "offset") if key in values]
    return Design(terms, variables, offsets, values["weights"].node if "weights" in values else None, kinds)


def describe_response(name: str, value: Value) -> Variable:
    try:
        return describe(value)
    except RglmError as error:
        raise RglmError(f"In the response {name}: {error}") from None


def assemble(design: Design, values: Mapping[Key, Value], selection: Selection) -> ModelFrame:
    terms = design.terms
    vectors = {
        number: variable.conform(values[number].vector) for number, variable in design.variables.items()
    }
    offsets = [values[key].vector.numbers() for key in (*terms.offset_members, "offset") if key in values]
    return ModelFrame(
        design,
        design.columns.matrix(vectors, len(selection.index)),
        None if terms.response is None else design.response_of(vectors[0]),
        values["weights"].vector.numbers() if "weights" in values else None,
        sum(offsets[1:], offsets[0]) if offsets else None,
        selection,
    )


def input_kinds(evaluator: Evaluator) -> dict[str, str]:
    return {name: input_kind(value.vector) for name, value in evaluator.read.items()}


def _require_memory(spec: Specification) -> None:
    if spec.is_partitioned:
        raise RglmError(
            "This needs all the rows in memory, and the data is a Dask frame. Pass data.compute()."
        )


def build(spec: Specification) -> ModelFrame:
    """Learn the design from the data, and make the numbers that a model is fitted on."""
    _require_memory(spec)
    terms = spec.terms
    with np.errstate(all="ignore"):
        values, index, evaluator = _evaluate(spec, terms)
        for note in dict.fromkeys(evaluator.learner.notes):
            warn(note)
        values, selection, counts = choose_rows(spec, terms, values, index)
    check_some_rows(len(selection.index), counts, "subset" in spec.arguments)
    design = learn_design(spec, terms, values, len(selection.index), input_kinds(evaluator))
    return assemble(design, values, selection)


def model_frame(spec: Specification, design: Design, selection: Selection) -> pd.DataFrame:
    """R's `model.frame`. Each column of a matrix, such as `poly(x, 2)`, is a column here."""
    _require_memory(spec)
    terms = design.terms
    with np.errstate(all="ignore"):
        values, index, evaluator = _evaluate(spec, terms)
    columns: list[tuple[str, Any]] = []
    for key, value in _checked(values, terms, len(index)).items():
        name = f"({key})" if isinstance(key, str) else plain_name(terms.variables[key], terms.names[key])
        if isinstance(key, int) and key not in terms.used and name in spec.table:
            columns.append((name, _raw_column(spec.table[name], selection)))
            continue
        vector = (value if selection.positions is None else _take(value, selection.positions)).vector
        variable = design.variables.get(key) if isinstance(key, int) else None
        if vector.data.ndim == 2:
            columns += zip((name + suffix for suffix in describe(value).labels), vector.data.T, strict=True)
        elif variable is not None and variable.kind == "factor":
            columns.append((name, to_column(variable.conform(vector)._replace(ordered=vector.ordered))))
        else:
            columns.append((name, to_column(vector)))
    frame = pd.DataFrame(dict(enumerate(column for _, column in columns)), index=selection.index, copy=True)
    return frame.set_axis([name for name, _ in columns], axis=1)


def _raw_column(values: Any, selection: Selection) -> Any:
    column = as_series(values).array
    return column if selection.positions is None else column[selection.positions]


def raw_variables(spec: Specification, design: Design, selection: Selection) -> pd.DataFrame:
    """The columns that the right side and the offsets read, on the fitted rows. They are valid as new data."""
    _require_memory(spec)
    with np.errstate(all="ignore"):
        index = spec.table.index if spec.table.index is not None else _evaluate(spec, design.terms)[1]
    columns = {}
    for name in design.inputs:
        values = spec.table[name] if name in spec.table else on_index(spec.variables[name], index, name)
        columns[name] = _raw_column(values, selection)
    return pd.DataFrame(columns, index=selection.index, copy=True)

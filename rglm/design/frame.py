"""R's model frame: evaluate on all rows, take the subset, drop rows with missing values, learn the levels."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.base.vectors import as_series
from rglm.design.design import Design, Response, plain_name
from rglm.design.replay import input_kinds
from rglm.design.selection import Selection, check_some_rows, checked_lengths, choose_rows, take_rows
from rglm.design.specification import COMMON_ROW_ARGUMENTS, Specification
from rglm.design.terms import Key, Terms
from rglm.design.variable import Variable, describe, describe_predictor, stray_text
from rglm.rlang.coercion import to_column
from rglm.rlang.evaluate import Evaluator, about
from rglm.rlang.learner import Value, check_cells
from rglm.rlang.nodes import Name, Node
from rglm.rlang.table import length, on_index
from rglm.rlang.vector import Vector, logical, some
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn
from rglm.support.model_matrix import ModelMatrix

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


class Part(NamedTuple):
    """The numbers of a part of the formula that a kind has claimed, on the model's rows."""

    design: Design
    matrix: ModelMatrix
    offset: Floats | None


class ModelFrame(NamedTuple):
    """The arrays may be views of the specification's snapshot: they are only to be read.

    `row_values` are the kind's own row arguments and those that it claimed. Their labels may include some
    that no fitted row has.
    """

    design: Design
    matrix: ModelMatrix
    response: Response | None
    weights: Floats | None
    offset: Floats | None
    selection: Selection
    parts: Mapping[str, Part]
    row_values: Mapping[str, Vector]


def evaluate_variable(evaluator: Evaluator, node: Node, is_used: bool) -> Value:
    """A subtracted column matters only for its missing values, so it may hold anything."""
    if is_used or not isinstance(node, Name) or node.name not in evaluator.table:
        return evaluator.evaluate(node)
    with about(node):
        absent = np.asarray(pd.isna(as_series(evaluator.table[node.name])))
    return Value(logical(absent, absent), node)


def _evaluate(spec: Specification) -> tuple[dict[Key, Value], pd.Index, Evaluator]:
    _require_memory(spec)
    evaluator = Evaluator(spec.table, spec.variables)
    values: dict[Key, Value] = {}
    terms, computed = spec.frame_terms, 0
    for key, node in terms.nodes.items():
        value = values[key] = evaluate_variable(evaluator, node, key not in terms.subtracted)
        if not isinstance(node, Name):
            computed += value.vector.data.size // max(value.vector.size, 1)
            with about(node):
                check_cells(value.vector.size, computed)
    size = next(iter(values.values())).vector.size if values else length(spec.table) or 0
    index = evaluator.indexes.get(size)
    for name, argument in spec.arguments.items():
        values[name] = argument.evaluate(evaluator, name, index)
    return values, pd.RangeIndex(size) if index is None else index, evaluator


def _of_part(values: Mapping[Key, Value], part: str) -> dict[Key, Value]:
    return {key[1]: value for key, value in values.items() if isinstance(key, tuple) and key[0] == part}


def _offsets(values: Mapping[Key, Value], terms: Terms) -> list[Value]:
    keys: list[Key] = [*terms.offset_members, "offset"]
    return [values[key] for key in keys if key in values]


def learn_designs(
    spec: Specification, values: Mapping[Key, Value], n_rows: int, kinds: Mapping[str, str]
) -> tuple[Design, dict[str, Design]]:
    """The main design and each part's, from values that show each variable's kind and every level in use."""
    terms = spec.frame_terms
    return _learn_design(spec, terms.main, values, n_rows, kinds), {
        name: _learn_design(spec, part, _of_part(values, name), n_rows, kinds)
        for name, part in terms.parts.items()
    }


def _learn_design(
    spec: Specification, terms: Terms, values: Mapping[Key, Value], n_rows: int, kinds: Mapping[str, str]
) -> Design:
    variables = {}
    for number in terms.predictors:
        name, value = terms.names[number], values[number]
        if value.vector.kind == "numeric" and value.vector.data.ndim == 1 and name not in spec.contrasts:
            variables[number] = Variable(value.node, "numeric")
            continue
        with about(name):
            variable = variables[number] = describe_predictor(value, spec.contrasts.get(name), n_rows)
        if variable.kind == "text" and len(variable.labels) == n_rows > 20 and "." in spec.formula.names:
            warn(f"{name} differs in every row, like an ID, and '.' takes it in. To leave it out: . - {name}")
        elif variable.kind == "text" and spec.is_partitioned and all(map(_DATE.fullmatch, variable.labels)):
            warn(
                f"{name} is text, so each date is a level; Dask makes text of datetime.date objects. To "
                f"count days, write as.Date({name}); for a factor, write factor({name})."
            )
        elif variable.kind == "text" and spec.is_partitioned and all(map(_NUMBER.fullmatch, variable.labels)):
            warn(
                f"{name} is text, so each number is a level; Dask makes text of Decimals and other objects. "
                f"For a slope, write as.numeric({name}); for a factor, write factor({name})."
            )
        elif variable.kind == "text" and (strays := stray_text(variable.labels)):
            warn(
                f"{name} is text, so each of its {len(variable.labels):,} values is a level, but all are "
                f"numbers except {some(strays)}. For a numeric column, use "
                f"pd.to_numeric(..., errors='coerce'); for a factor, write factor({name})."
            )
    if terms.response is not None and 0 not in variables:
        with about(f"the response {terms.response}"):
            variables[0] = describe(values[0])
    offsets = [value.node for value in _offsets(values, terms)]
    design = Design(terms, variables, offsets, values["weights"].node if "weights" in values else None, kinds)
    if len(design.column_names) > n_rows:
        design.columns.check_count(f"A model of {n_rows:,} rows")
    return design


def _numbers(design: Design, values: Mapping[Key, Value], n_rows: int) -> Part:
    vectors = {n: design.variables[n].conform(values[n].vector) for n in design.terms.predictors}
    offsets = [value.vector.numbers() for value in _offsets(values, design.terms)]
    offset = sum(offsets[1:], offsets[0]) if offsets else None
    return Part(design, design.columns.matrix(vectors, n_rows), offset)


def assemble(
    design: Design, parts: Mapping[str, Design], values: Mapping[Key, Value], selection: Selection
) -> ModelFrame:
    n_rows = len(selection.index)
    main = _numbers(design, values, n_rows)
    has_response = design.terms.response is not None
    return ModelFrame(
        design,
        main.matrix,
        design.response_of(design.variables[0].conform(values[0].vector)) if has_response else None,
        values["weights"].vector.numbers() if "weights" in values else None,
        main.offset,
        selection,
        {name: _numbers(part, _of_part(values, name), n_rows) for name, part in parts.items()},
        {k: v.vector for k, v in values.items() if isinstance(k, str) and k not in COMMON_ROW_ARGUMENTS},
    )


def _require_memory(spec: Specification) -> None:
    if spec.is_partitioned:
        raise RglmError(
            "This needs all the rows in memory, and the data is a Dask frame. Pass data.compute()."
        )


def _every_level(value: Value) -> Value:
    vector = value.vector
    if vector.kind != "factor":
        return value
    return value._replace(vector=vector.holding(np.arange(len(vector.labels))))


def build(spec: Specification, *, keep_unused_levels: bool = False) -> ModelFrame:
    """Learn the design from the data, and make the numbers that a model is fitted on.

    R's models drop a factor's unused levels, but its `model.matrix` of a formula keeps them.
    """
    with np.errstate(all="ignore"):
        values, index, evaluator = _evaluate(spec)
        for note in dict.fromkeys(evaluator.learner.notes):
            warn(note)
        values, selection, counts = choose_rows(values, spec.frame_terms, index, spec.na_action, spec.rows)
    check_some_rows(len(selection.index), counts, "subset" in spec.arguments)
    shown = {key: _every_level(value) for key, value in values.items()} if keep_unused_levels else values
    design, parts = learn_designs(spec, shown, len(selection.index), input_kinds(evaluator))
    return assemble(design, parts, values, selection)


def model_frame(spec: Specification, design: Design, selection: Selection) -> pd.DataFrame:
    """R's `model.frame`. Each column of a matrix, such as `poly(x, 2)`, is a column here."""
    terms = spec.frame_terms
    with np.errstate(all="ignore"):
        values, index, _ = _evaluate(spec)
    columns: list[tuple[str, Any]] = []
    for key, value in checked_lengths(values, terms, len(index)).items():
        name = plain_name(terms.nodes[key], terms.names[key]) if key in terms.nodes else f"({key})"
        if not isinstance(key, int) and any(name == earlier for earlier, _ in columns):
            continue
        if key in terms.subtracted and name in spec.table:
            columns.append((name, _raw_column(spec.table[name], selection)))
            continue
        vector = (value if selection.positions is None else take_rows(value, selection.positions)).vector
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
    """The columns that the right side and the offsets read, on the fitted rows: valid as new data."""
    _require_memory(spec)
    with np.errstate(all="ignore"):
        index = spec.table.index if spec.table.index is not None else _evaluate(spec)[1]
    columns = {}
    for name in design.inputs:
        values = spec.table[name] if name in spec.table else on_index(spec.variables[name], index, name)
        if design.kinds[name].startswith("matrix"):
            raise RglmError(f"This needs each predictor as a column of its own, and {name} is a matrix.")
        columns[name] = _raw_column(values, selection)
    return pd.DataFrame(columns, index=selection.index, copy=True)

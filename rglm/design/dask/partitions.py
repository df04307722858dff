"""The design of a Dask frame: the one that the same rows would give in memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.design.dask.levels import SeenValues
from rglm.design.dask.passes import PassEvaluator, Pending, project, reduce_partitions
from rglm.design.design import Design, Response
from rglm.design.frame import ModelFrame, assemble, evaluate_variable, learn_designs
from rglm.design.replay import Replay, input_kinds
from rglm.design.selection import Selection, check_some_rows, choose_rows
from rglm.design.specification import Specification
from rglm.design.terms import FrameTerms, Key
from rglm.rlang.evaluate import about
from rglm.rlang.learner import Value, literal
from rglm.rlang.nodes import Node, names_in
from rglm.rlang.table import as_table
from rglm.support.conditions import RglmError, warn


class PartRows:
    """The rule that chooses the rows of any partition. It serves `Specification.on_rows` as a selection."""

    def __init__(self, spec: Specification, nodes: Mapping[Key, Node], kinds: Mapping[str, str]) -> None:
        self.terms = spec.frame_terms
        self.na_action = spec.na_action
        self.earlier: PartRows | None = spec.rows
        self.nodes = nodes
        self.kinds = kinds
        self.names = [name for node in nodes.values() for name in names_in(node)]
        self.names += [] if self.earlier is None else self.earlier.names

    def choose(self, part: pd.DataFrame) -> tuple[dict[Key, Value], Selection, dict[str, int], list[str]]:
        """As `choose_rows`, and then the warnings."""
        replay = Replay(as_table(part, copy=False), self.kinds)
        values = {}
        with np.errstate(all="ignore"):
            for key, node in self.nodes.items():
                with about(self.terms.name(key)):
                    values[key] = evaluate_variable(replay, node, key not in self.terms.subtracted)
            rows = None if self.earlier is None else self.earlier.choose(part)[1]
            return *choose_rows(values, self.terms, part.index, self.na_action, rows), replay.learner.notes

    def build(self, design: Design, parts: Mapping[str, Design], part: pd.DataFrame) -> ModelFrame:
        values, selection, _, _ = self.choose(part)
        return assemble(design, parts, values, selection)


class PartitionedFrame(NamedTuple):
    """`data` has the columns that the model reads. `build_part` makes the numbers of one partition of it.

    The codes of its `row_values` go with their own labels, which differ between partitions.
    """

    design: Design
    response: Response | None
    n_rows: int
    n_missing: int
    data: Any
    build_part: Callable[[pd.DataFrame], ModelFrame]
    selection: PartRows
    parts: Mapping[str, Design]


class _Survey(NamedTuple):
    n_rows: int
    n_missing: int
    missing: Counter[str]
    levels: dict[Key, SeenValues]
    notes: dict[str, str]  # warnings, by their text before any colon: the rest quotes a partition's values


def _survey(rows: PartRows, part: pd.DataFrame) -> _Survey:
    values, selection, counts, notes = rows.choose(part)
    levels: dict[Key, SeenValues] = {}
    for key, value in values.items():
        if value.vector.is_coded and not isinstance(key, str):
            with about(rows.terms.name(key)):
                levels[key] = SeenValues.of(value.vector)
    by_opening = {note.partition(":")[0]: note for note in notes}
    return _Survey(len(selection.index), selection.n_missing, Counter(counts), levels, by_opening)


def _merge_surveys(terms: FrameTerms, a: _Survey, b: _Survey) -> _Survey:
    levels = a.levels | b.levels
    for key in a.levels.keys() & b.levels.keys():
        with about(terms.name(key)):
            levels[key] = a.levels[key].merge(b.levels[key])
    return _Survey(
        a.n_rows + b.n_rows, a.n_missing + b.n_missing, a.missing + b.missing, levels, b.notes | a.notes
    )


def _frozen_values(spec: Specification, evaluator: PassEvaluator) -> dict[Key, Value]:
    terms = spec.frame_terms
    nodes = dict(terms.nodes)
    for name, argument in spec.arguments.items():
        if argument.node is None:
            raise RglmError(
                f"With a Dask frame, {name}= must be an R expression over its columns, in a string."
            )
        nodes[name] = argument.node
    values: dict[Key, Value] = {}
    while True:
        for key, node in nodes.items():
            if key not in values:
                with suppress(Pending), np.errstate(all="ignore"):
                    values[key] = evaluate_variable(evaluator, node, key not in terms.subtracted)
        if len(values) == len(nodes):
            return {key: _row_by_row(key, values[key], terms) for key in nodes}
        evaluator.run_pass()


def _row_by_row(key: Key, value: Value, terms: FrameTerms) -> Value:
    if key == "subset" and value.vector.kind != "logical":
        raise RglmError(
            'The rows of a Dask frame have no numbers: give subset= a condition, such as "x > 0".'
        )
    if value.node is not None:
        return value
    if value.vector.size == 1 and key in ("subset", "weights", *terms.offsets):
        return Value(value.vector, literal(value.vector))
    raise RglmError(f"{terms.name(key)} does not come from the columns of the Dask frame: make it a column.")


def build_partitioned(spec: Specification) -> PartitionedFrame:
    """Learn the design in one pass over the partitions, plus one for each stage of learned transforms."""
    terms = spec.frame_terms
    evaluator = PassEvaluator(spec)
    values = _frozen_values(spec, evaluator)
    frozen = {key: value.node for key, value in values.items() if value.node is not None}
    rows = PartRows(spec, frozen, input_kinds(evaluator))
    data = project(spec.partitions, rows.names)
    survey = reduce_partitions(data, partial(_survey, rows), partial(_merge_surveys, terms))
    for note in dict.fromkeys([*evaluator.learner.notes, *survey.notes.values()]):
        warn(note)
    check_some_rows(survey.n_rows, survey.missing, "subset" in values)
    for key, seen in survey.levels.items():
        with about(terms.name(key)):
            values[key] = values[key]._replace(vector=seen.in_order())
    design, parts = learn_designs(spec, values, survey.n_rows, rows.kinds)
    return PartitionedFrame(
        design,
        None if terms.main.response is None else design.response_of(values[0].vector.take(np.arange(0))),
        survey.n_rows,
        survey.n_missing,
        data,
        partial(rows.build, design, parts),
        rows,
        parts,
    )

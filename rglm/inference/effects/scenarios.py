"""A model's rows as they would be if a column of the data had another value, or moved a little."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.design.design import Design
from rglm.design.replay import Replay
from rglm.design.variable import Variable
from rglm.rlang.coercion import from_column
from rglm.rlang.nodes import Argument, Call, Chain, Name, Node, Unary, children, names_in
from rglm.rlang.table import DataColumns
from rglm.rlang.vector import Vector
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, RglmWarning
from rglm.support.model_matrix import ModelMatrix

_STEP_OPERATORS = {"==", "!=", "<", ">", "<=", ">=", "&", "|", "&&", "||", "%in%", "%/%"}
_STEP_FUNCTIONS = {
    *("floor", "ceiling", "trunc", "round", "signif", "sign", "findInterval", "match", "xor"),
    *("as.integer", "as.logical", "as.character", "paste", "paste0", "format"),
    *(".levels", ".factor", ".interaction", ".cut", ".lookup"),
}
_HELD = " (held)"
_MOST_ROUNDS = 12
_SLOPE_ERROR = 1e-7


def _is_step(node: Node) -> bool:
    """Whether an expression is constant between jumps."""
    if isinstance(node, Chain):
        return not _STEP_OPERATORS.isdisjoint(node.operators)
    if isinstance(node, Unary):
        return node.operator == "!"
    return isinstance(node, Call) and node.function.rpartition("::")[2] in _STEP_FUNCTIONS


def _holding_steps(node: Node, name: str, within_step: bool = False) -> Node:
    """The expression in which steps read a copy of the column, so that moving the column trips none."""
    within_step = within_step or _is_step(node)
    if isinstance(node, Name):
        return Name(name + _HELD) if within_step and node.name == name else node
    if isinstance(node, Unary):
        return Unary(node.operator, _holding_steps(node.operand, name, within_step))
    if isinstance(node, Chain):
        return Chain(node.operators, tuple(_holding_steps(each, name, within_step) for each in node.operands))
    if isinstance(node, Call):
        held = (Argument(key, _holding_steps(value, name, within_step)) for key, value in node.arguments)
        return Call(node.function, tuple(held))
    return node


def _steps_in(node: Node, name: str) -> Iterator[Node]:
    if not _is_step(node):
        for child in children(node):
            yield from _steps_in(child, name)
    elif name in names_in(node):
        yield node


class ChangedRows(NamedTuple):
    """Rows of a model matrix, or their derivatives, with the offset."""

    matrix: ModelMatrix
    offset: Floats | float
    error: float = 0
    """Relative, if the matrix holds central differences."""

    def predictor(self, coefficients: Floats) -> Floats:
        return self.matrix.times(coefficients) + self.offset


class Scenarios:
    """Complete rows, of which only the variables that a change touches are worked out again.

    Offsets are variables too, with negative numbers. `offset` is the whole offset of these rows, which is
    needed only where part of it was given as numbers. If `lenient`, a level that the fit lacks is missing.
    """

    def __init__(
        self, design: Design, frame: pd.DataFrame, offset: Floats | None = None, lenient: bool = False
    ) -> None:
        self.design, self.n_rows, self._is_lenient = design, len(frame), lenient
        self.columns = {name: frame[name] for name in design.inputs}
        self.variables = {number: design.variables[number] for number in design.terms.predictors}
        self.variables |= {
            ~n: Variable(node, "numeric") for n, node in enumerate(design.offsets) if node is not None
        }
        self.expressions: dict[int, Node] = {}
        for number, variable in self.variables.items():
            if variable.expression is None:
                raise RglmError(
                    f"Effects need every variable to come row by row from columns, and {self._label(number)} "
                    'does not. Make it a column, and fit again with bare names: "y ~ x", not "d$y ~ d$x".'
                )
            self.expressions[number] = variable.expression
        replay = self._replay(self.columns)
        self.vectors = {
            n: replay.variable(variable, self._label(n)) for n, variable in self.variables.items()
        }
        self._fixed_offset = 0.0 if offset is None else offset - self._offset(self.vectors)

    def _label(self, number: int) -> str:
        return "the offset" if number < 0 else self.design.terms.names[number]

    def _replay(self, columns: Mapping[str, Any]) -> Replay:
        return Replay(DataColumns(columns, columns, None), self.design.kinds, self._is_lenient)

    def _offset(self, vectors: Mapping[int, Vector]) -> Floats | float:
        return sum((vector.data for number, vector in vectors.items() if number < 0), 0.0)

    def reading(self, name: str) -> dict[int, Node]:
        """The expressions that read a column, by their variable's number."""
        return {number: node for number, node in self.expressions.items() if name in names_in(node)}

    def at(self, values: Mapping[str, Any]) -> ChangedRows:
        """The rows, with each of these columns set to one value, or to a series with one for each row."""
        vectors = dict(self.vectors)
        for number in {number for name in values for number in self.reading(name)}:
            vectors[number] = self._variable_at(number, values)
        matrix = self.design.columns.matrix(vectors, self.n_rows)
        return ChangedRows(matrix, self._offset(vectors) + self._fixed_offset)

    def _variable_at(self, number: int, values: Mapping[str, Any]) -> Vector:
        by_row = {name: value for name, value in values.items() if isinstance(value, pd.Series)}
        size = 1 if values.keys() - by_row.keys() >= set(names_in(self.expressions[number])) else self.n_rows
        constants = {
            name: pd.Series([value]).repeat(size) for name, value in values.items() if name not in by_row
        }
        replay = self._replay(self.columns | constants | by_row)
        vector = replay.variable(self.variables[number], self._label(number))
        if vector.missing().any():
            where = f"for some rows once {min(by_row)} is moved" if by_row else f"at {dict(values)}"
            raise RglmError(f"{self._label(number)} has no value {where}.")
        return vector.holding(vector.data.repeat(self.n_rows // size, axis=0))

    def _smooth(self, name: str) -> dict[int, Node]:
        held = {
            n: _holding_steps(node, name)
            for n, node in self.reading(name).items()
            if not self.variables[n].has_levels
        }
        return {number: node for number, node in held.items() if name in names_in(node)}

    def has_slope(self, name: str) -> bool:
        return bool(self._smooth(name))

    def steps(self, name: str, values: pd.Series[Any]) -> list[Vector]:
        """What each step function of a column makes of these values."""
        nodes: list[Node] = []
        for number, node in self.reading(name).items():
            nodes += [node] if self.variables[number].has_levels else _steps_in(node, name)
        if others := {other for node in nodes for other in names_in(node)} - {name}:
            raise RglmError(
                f"{name} acts only in steps that also depend on {min(others)}, so it has no slope and no "
                "levels. Make that expression a column of the data, or choose others with variables=."
            )
        replay = self._replay({name: values})
        return [replay.evaluate(node).vector for node in nodes]

    def derivatives(self, name: str) -> Iterator[ChangedRows]:
        """Pieces that add up to the derivative of the rows by a numeric column: the product rule."""
        for number, node in self._smooth(name).items():
            slopes = self._slopes(node, name, self._label(number))
            error = 0 if isinstance(node, Name) else _SLOPE_ERROR
            if number < 0:
                empty = ModelMatrix(self.n_rows, len(self.design.assign), False, (), ())
                yield ChangedRows(empty, slopes, error)
                continue
            vectors = self.vectors | {number: self.vectors[number].holding(slopes)}
            whole = self.design.columns.matrix(vectors, self.n_rows)
            is_in_term = np.array([False, *(number in term for term in self.design.terms.members)])
            moves = is_in_term[self.design.assign]
            plain = tuple(column for column in whole.plain if moves[column.position])
            coded = tuple(part for part in whole.coded if moves[part.positions[0]])
            yield ChangedRows(ModelMatrix(self.n_rows, whole.n_columns, False, plain, coded), 0.0, error)

    def _moved(self, node: Node, name: str, rows: Ints, values: Floats) -> Floats:
        """An expression on some rows, a column of the result for each, with the column at other values."""
        columns = self.columns | {name + _HELD: self.columns[name]}
        read = {other: columns[other].iloc[rows] for other in set(names_in(node)) - {name}}
        with warnings.catch_warnings(action="ignore", category=RglmWarning):  # a step may leave the domain
            moved = self._replay(read | {name: values}).evaluate(node).vector
        return moved.numbers().reshape(len(rows), -1).T

    def _slopes(self, node: Node, name: str, label: str) -> Floats:
        """Central differences. A row's step shrinks until the curve is defined and straight across it."""
        if isinstance(node, Name):
            return np.ones(self.n_rows)
        x, rows = from_column(self.columns[name]).numbers(), np.arange(self.n_rows)
        centre = self._moved(node, name, rows, x)
        slopes, finest = np.empty(centre.shape), 1e-12 * abs(x)
        filled = np.nan_to_num(x)
        step = np.maximum(1e-5 * (filled.std() or abs(filled[0]) or 1), 100 * finest)
        first_reach, jumps = None, np.zeros(self.n_rows, dtype=bool)
        for _ in range(_MOST_ROUNDS):
            at, middle = x[rows], centre[:, rows]
            step = (at + step) - at
            rise, fall = (self._moved(node, name, rows, at + sign * step) - middle for sign in (1, -1))
            slopes[:, rows] = (rise - fall) / (2 * step)
            reach, bend = abs(rise - fall).max(axis=0), abs(rise + fall).max(axis=0)
            is_rough = ~(bend <= 1e-4 * reach + 1e-14 * abs(middle).max(axis=0)) | np.isinf(reach)
            if first_reach is None:
                first_reach = reach + bend
            else:
                jumps[rows] = is_rough & (reach > first_reach[rows] / 4)
            # Outside the domain, the nearest edge is most often zero.
            step = np.where(np.isfinite(bend) | (at == 0), step / 100, np.minimum(step / 100, 1e-5 * abs(at)))
            again = is_rough & (step > finest[rows] / 2)
            if not again.any():
                break
            rows, step = rows[again], step[again]
        slopes[:, np.isnan(x)] = 0  # a formula may fill in a missing value, which does not move
        if (wrong := jumps | ~np.isfinite(slopes).all(axis=0)).any():
            raise RglmError(
                f"{label} has no finite slope at {name} = {x[wrong][0]:g}, so the average has none. "
                f"Leave those {wrong.sum():,} row(s) out with newdata=, or choose others with variables=."
            )
        return slopes.T if len(slopes) > 1 else slopes[0]

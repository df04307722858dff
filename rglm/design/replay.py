"""Evaluates a fit's variables on new rows, with the fit's own levels, knots and means: R's `predvars`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.factors.contrasts import SCHEMES
from rglm.design.variable import Variable
from rglm.rlang.coercion import as_text, as_time, match_labels, with_levels
from rglm.rlang.evaluate import Evaluator, about, located
from rglm.rlang.learner import Arguments, Fixed, Function, Learner, Value
from rglm.rlang.nodes import NULL, Argument, Call, Name, Node
from rglm.rlang.summaries import Aggregation
from rglm.rlang.table import DataColumns
from rglm.rlang.vector import Vector, some, used_labels
from rglm.support.arguments import did_you_mean
from rglm.support.conditions import RglmError

ZONED = "zoned timestamp"
_KINDS = ("numeric", "logical", "date", "timestamp", ZONED, "text", "factor")
# A fit stores the results of these, never the calls: in a damaged file, 1:5e7 would take long to evaluate.
_GENERATORS = {":", "seq", "seq_len", "rep", "gl", *SCHEMES}


def input_kind(vector: Vector) -> str:
    if vector.data.ndim == 2:
        return f"matrix of {vector.data.shape[1]} columns"
    return vector.kind if vector.zone is None else ZONED


def input_kinds(evaluator: Evaluator) -> dict[str, str]:
    return {name: input_kind(value.vector) for name, value in evaluator.read.items()}


def _conform(vector: Vector, kind: str) -> Vector:
    """A new column as the kind that the fit had, where it can mean only one thing."""
    given = input_kind(vector)
    if given == kind:
        return vector
    if kind in _KINDS and vector.missing().all():
        is_coded = kind in ("text", "factor")
        return Vector(kind.split()[-1], np.full(vector.size, -1 if is_coded else np.nan))
    if kind in ("text", "factor"):
        return as_text(vector) if vector.is_coded else vector
    if (kind, given) == ("numeric", "logical"):
        return Vector(kind, vector.data)
    if (kind, given) == ("logical", "numeric") and np.isin(vector.data[~vector.missing()], (0, 1)).all():
        return Vector(kind, vector.data)
    if kind in ("date", "timestamp") and given in ("date", "timestamp", "text"):
        return as_time(vector, Vector(kind, vector.data))
    example = f" ({some(used_labels(vector).labels, 3)})" if vector.is_coded else ""
    raise RglmError(f"it was fitted as {kind}, but here it is {given}{example}.")


class _Frozen(Learner):
    def __init__(self, new_levels_missing: bool) -> None:
        super().__init__()
        self._new_levels_missing = new_levels_missing

    def coded(self, vector: Vector, levels: tuple[str, ...], ordered: bool = False) -> Vector:
        """A factor with the fit's levels. Any other value is an error, or else missing."""
        codes = match_labels(vector, levels)
        if self._new_levels_missing or codes.min(initial=0) >= 0:
            return Vector("factor", codes, levels, ordered)
        try:
            return with_levels(vector, levels, ordered)
        except RglmError as error:
            raise RglmError(f'{error} In predict(), new_levels="na" gives NA for such rows.') from None

    def apply(self, name: str, function: Function, arguments: Arguments) -> Value:
        if name in _GENERATORS:
            raise RglmError(f"'{name}' has no place in a frozen expression.")
        return super().apply(name, self._levels if name == ".levels" else function, arguments)

    def check_units(self, units: set[int]) -> None:
        """The fit has done so, and a model that was saved before the check must still predict."""

    def _levels(self, x: Vector, levels: Fixed, ordered: bool) -> Vector:
        return self.coded(x, as_text(levels).labels, ordered)

    def summarise(self, summary: Aggregation, value: Value, *parameters: Any) -> Any:
        return summary.of(self.whole(value), *parameters)

    def whole(self, value: Value) -> Vector:
        if value.node is not None:
            raise RglmError("this would have to be learned from the new rows.")
        return value.vector


class Replay(Evaluator):
    def __init__(
        self, table: DataColumns, kinds: Mapping[str, str], new_levels_missing: bool = False
    ) -> None:
        self._frozen = _Frozen(new_levels_missing)
        super().__init__(table, {}, self._frozen)
        self.kinds = kinds

    @classmethod
    def without_rows(cls, kinds: Mapping[str, str]) -> Replay:
        """For trying expressions on empty inputs of these kinds."""
        columns = {}
        for name, kind in kinds.items():
            matrix = re.fullmatch(r"matrix of ([0-9]{1,4}) columns", kind)
            if not matrix and kind not in _KINDS:
                raise ValueError("`inputs` does not fit the other fields")
            columns[name] = np.empty((0, int(matrix[1])) if matrix else 0)
        return cls(DataColumns(columns, columns, pd.RangeIndex(0)), kinds)

    def variable(self, variable: Variable, name: str) -> Vector:
        with about(name):
            vector = self.vector(variable.expression or NULL)
            if variable.kind in ("factor", "text"):
                return self._frozen.coded(vector, variable.labels)
            return variable.conform(vector)

    def locate(self, error: RglmError, node: Node) -> RglmError:
        # A frozen expression is not what the user wrote, so only a column is named here.
        return super().locate(error, node) if isinstance(node, Name) else error

    def column(self, name: str) -> Vector:
        vector = super().column(name)
        return _conform(vector, self.kinds[name]) if name in self.kinds else vector

    def name(self, node: Name) -> Value:
        if node.name not in self.table:
            hint = did_you_mean(node.name, (name for name in self.table.names if name not in self.kinds))
            hint = hint.replace("Did you mean", "Should it be renamed from")
            raise located(f"newdata has no column '{node.name}', which the model needs.{hint}")
        return super().name(node)

    def call(self, node: Call) -> Value:
        match node:
            # A saved model that was fitted on the exact values of a float32 column, not on their decimals.
            case Call(".widened", (Argument(None, Name(name) as column),)):
                value, raw = self.evaluate(column), np.asarray(self.table[name])
                is_single = raw.dtype.char in "fe" and raw.shape == value.vector.data.shape
                return Value(value.vector.holding(raw.astype(np.float64)), node) if is_single else value
            # factor(k) goes by labels, so it takes "2" as readily as the 2 that was fitted.
            case Call(".levels", (Argument(None, Name(name)), *rest)) if name in self.table:
                if self.kinds[name] in ("numeric", "logical") and (given := super().column(name)).is_coded:
                    levels, ordered = (self.evaluate(argument.value).vector for argument in rest)
                    is_ordered = bool(ordered.data.all())
                    return self.learner.with_levels(Value(given, node), levels.labels, is_ordered)
        return super().call(node)

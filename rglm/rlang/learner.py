"""Calls R's functions on values, and freezes whatever they learn from the data.

Each value carries the expression that makes it again from new rows. In that expression every reduction,
such as `mean(x)`, has become a constant, and `poly(x, 2)` has become `.poly(x, ...)` with its coefficients.

The types of a function's parameters say how it takes its arguments: `Vector` row by row, `Fixed` as a
constant of any length, `bool`, `int`, `float` and `str` as single constants, and `Value` with its expression.
A function that returns a `Value` has frozen it already.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from types import UnionType
from typing import Annotated, Any, NamedTuple, TypeAlias, Union, get_args, get_origin, get_type_hints

import numpy as np

from rglm.rlang.coding import Contrast
from rglm.rlang.coercion import as_text, sorted_levels, with_levels, zone_name
from rglm.rlang.limits import MAX_CELLS
from rglm.rlang.nodes import UNARY, Argument, Call, Literal, Name, Node, Unary, binding, call, join
from rglm.rlang.summaries import DISTINCT, Aggregation
from rglm.rlang.vector import Vector, from_scalars, numeric
from rglm.support.arguments import did_you_mean
from rglm.support.conditions import RglmError

Fixed: TypeAlias = Annotated[Vector, "the same for every row"]
Function: TypeAlias = Callable[..., Any]
_IN_ONE_UNIT = {"+", "-", "/", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "pmin", "pmax", "ifelse"}


class Value(NamedTuple):
    """A vector and the expression that gives it for new rows; None for a constant, or for `rank(x)`."""

    vector: Vector
    node: Node | None = None
    contrast: Contrast | None = None


Arguments: TypeAlias = Sequence[tuple[str | None, Value]]


def _r_name(parameter: str) -> str:
    return parameter.rstrip("_").replace("_", ".")


@cache
class _Signature:
    """A function's parameters, by R's rules for matching arguments to them."""

    def __init__(self, function: Function) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.types = {
            name: get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint
            for name, hint in hints.items()
        }
        self.takes_learner = Learner in hints.values()
        parameters = list(inspect.signature(function).parameters.values())[self.takes_learner :]
        self.dots = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "")
        self.named = {_r_name(p.name): p.name for p in parameters if p.name != self.dots}
        self.positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        self.required = [p.name for p in parameters if p.default is p.empty and p.name != self.dots]
        # What follows the dots is named in full, but R's poly() takes any lone number as its degree.
        self.abbreviable = [*self.positional, "degree"] if self.dots else list(self.named.values())

    def _parameter(self, name: str, names: list[str | None]) -> str:
        """The parameter that a name spells or abbreviates. c() and cbind() take any name into their dots."""
        begun = [
            parameter
            for text, parameter in self.named.items()
            if text.startswith(_r_name(name)) and text not in names and parameter in self.abbreviable
        ]
        if parameter := self.named.get(_r_name(name), begun[0] if len(begun) == 1 else ""):
            return parameter
        if self.named or not self.dots or name == "deparse.level":
            raise RglmError(f"there is no argument '{name}'.{did_you_mean(name, self.named)}")
        return self.dots

    def match(self, names: list[str | None]) -> list[str]:
        """The parameter that each argument fills: by name, by abbreviation, then by position."""
        filled = [name and self._parameter(name, names) for name in names]
        free = (parameter for parameter in self.positional if parameter not in filled)
        matched = [parameter or next(free, self.dots) for parameter in filled]
        if "" in matched:
            raise RglmError(f"there are too many arguments; it takes {', '.join(self.named)}.")
        for text, parameter in self.named.items():
            if matched.count(parameter) > 1:
                raise RglmError(f"the argument '{text}' is given twice.")
            if parameter in self.required and parameter not in matched:
                raise RglmError(f"the argument '{text}' is missing.")
        return matched


def _scalar(vector: Vector, kind: type, parameter: str) -> Any:
    value = (as_text(vector) if kind is str else vector).scalars()[0] if vector.data.size == 1 else None
    if isinstance(value, str if kind is str else float | bool) and (kind is not int or np.isfinite(value)):
        return kind(value)
    wanted = {bool: "TRUE or FALSE", str: "one string"}.get(kind, "one number")
    raise RglmError(f"'{_r_name(parameter)}' must be {wanted}.")


def constant(value: Any) -> Value:
    """A Python scalar, sequence or array as a constant."""
    if isinstance(value, Value | Vector):
        return value if isinstance(value, Value) else Value(value)
    if isinstance(value, np.ndarray):
        return Value(numeric(value))
    return Value(from_scalars(value if isinstance(value, list | tuple) else [value]))


def literal(vector: Vector, keeps_integer: bool = False) -> Node:
    """The expression of a constant. An integer or a zone decides how the values are written as text."""
    if vector.data.ndim == 2:
        return call("cbind", *(literal(numeric(column)) for column in vector.data.T))
    values = vector.scalars()
    node = Literal(values[0] if len(values) == 1 else values)
    if zone := zone_name(vector):
        return Call("as.POSIXct", (Argument(None, node), Argument("tz", Literal(zone))))
    if keeps_integer and vector.integer:
        return call("as.integer", node)
    maker = {"date": "as.Date", "timestamp": "as.POSIXct"}.get(vector.kind)
    return call(maker, node) if maker else node


def _node(name: str, arguments: list[Argument]) -> Node:
    if len(arguments) == 1 and name in UNARY:
        return Unary(name, arguments[0].value)
    if binding(name):
        return join(arguments[0].value, name, arguments[1].value)
    return Call(name, tuple(arguments))


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise RglmError(
            f"{rows:,} rows of {columns:,} computed columns need {rows * columns * 8e-9:,.0f} GB, and "
            f"the limit is {MAX_CELLS * 8e-9:.0f} GB. Use fewer terms, or a Dask frame of small partitions."
        )


class Learner:
    """Learns from rows that are all in memory. `notes` collects the warnings."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    def summarise(self, summary: Aggregation, value: Value, *parameters: Any) -> Any:
        return summary.of(value.vector, *parameters)

    def whole(self, value: Value) -> Vector:
        """Every row of a value at once, for what no summary can give."""
        return value.vector

    def factor(self, value: Value) -> Value:
        """R's `as.factor`, with the levels frozen. Only a column's own levels can differ in new data."""
        if value.vector.kind == "factor" and not isinstance(value.node, Name):
            return value
        found = self.summarise(DISTINCT, value)
        return self.with_levels(value, sorted_levels(found), found.ordered)

    def with_levels(self, value: Value, levels: Sequence[str], ordered: bool = False) -> Value:
        return self.call(".levels", known_levels, value, tuple(levels), ordered)

    def call(self, name: str, function: Function, *arguments: Any, **named: Any) -> Value:
        """`apply`, for values and Python constants. A named argument that is None is left out."""
        pairs = [(None, constant(argument)) for argument in arguments]
        given = [(_r_name(key), constant(each)) for key, each in named.items() if each is not None]
        return self.apply(name, function, [*pairs, *given])

    def apply(self, name: str, function: Function, arguments: Arguments) -> Value:
        signature = _Signature(function)
        parameters = signature.match([key for key, _ in arguments])
        kinds = [signature.types[parameter] for parameter in parameters]
        rows = [value for kind, (_, value) in zip(kinds, arguments, strict=True) if kind is Vector]
        size = self._common_size(rows)
        if name in _IN_ONE_UNIT and any(row.vector.unit for row in rows):
            self.check_units({row.vector.time_unit for row in rows} - {0})
        given: dict[str, Any] = {}
        rest = []
        for parameter, kind, (_, value) in zip(parameters, kinds, arguments, strict=True):
            is_null = value.node is None and not value.vector.size
            if parameter == signature.dots:
                rest.append(self._convert(value, kind, size, parameter))
            elif not is_null or kind in (Vector, Value) or parameter in signature.required:
                given[parameter] = self._convert(value, kind, size, parameter)
        leading = [self] * signature.takes_learner
        leading += [given.pop(parameter) for parameter in signature.positional if signature.dots]
        try:
            result = function(*leading, *rest, **given)
        except RglmError:
            raise
        except (OverflowError, ValueError) as error:
            # NumPy and pandas raise these for wrong shapes, dates and formats.
            raise RglmError(f"it cannot take these arguments: {error}") from error
        if isinstance(result, Value):
            return result
        if all(row.node is None for row in rows) or any(r.node is None and r.vector.size != 1 for r in rows):
            return Value(result)
        # Arithmetic takes 1L as 1, so its constants stay plain numbers.
        typed = result.integer or result.is_coded or any(value.vector.is_coded for _, value in arguments)
        frozen = [
            Argument(key, (value.node if kind is Vector else None) or literal(value.vector, typed))
            for kind, (key, value) in zip(kinds, arguments, strict=True)
        ]
        return Value(result, _node(name, frozen))

    def _common_size(self, rows: list[Value]) -> int:
        sizes = {row.vector.size for row in rows if row.node is not None or row.vector.size != 1}
        if len(sizes) > 1:
            self.refuse_lengths(sorted(sizes))
        return sizes.pop() if sizes else 1

    def check_units(self, units: set[int]) -> None:
        if len(units) > 1:
            raise RglmError(
                "these times have different units: dates and their differences count days, timestamps and "
                "timedeltas count seconds. Convert one, as in as.numeric(x) / 86400."
            )

    def refuse_lengths(self, sizes: list[int]) -> None:
        raise RglmError(
            f"the lengths {sizes[0]} and {sizes[-1]} differ, and only a single value is recycled. To test "
            "against several values, use %in%."
        )

    def _convert(self, value: Value, kind: Any, size: int, parameter: str) -> Any:
        if kind is Value:
            return value
        if kind is Vector:
            data = value.vector.data
            rows = data if len(data) == size else np.broadcast_to(data, (size, *data.shape[1:]))
            return value.vector.holding(rows)
        return self.whole(value) if kind == Fixed else _scalar(self.whole(value), kind, parameter)


def known_levels(x: Vector, levels: Fixed, ordered: bool) -> Vector:
    return with_levels(x, as_text(levels).labels, ordered)

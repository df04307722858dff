"""The values of a saved model: how each kind is written in JSON, and checked when it is read."""

from __future__ import annotations

import base64
import math
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

import numpy as np

from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

FORMAT = "rglm model"
VERSION = 1

_NOT_FINITE = {"NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf}
_DOUBLE = np.dtype("<f8")

T = TypeVar("T")


def number(value: float) -> float | str:
    """JSON has no words for the numbers that are not finite, so they are strings."""
    if math.isfinite(value):
        return float(value)
    return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def numbers(values: Iterable[float] | None) -> list[float | str] | None:
    return None if values is None else [number(value) for value in values]


def packed(values: Floats) -> str:
    """Many numbers, row by row. Decimals would take twice the room and ten times as long."""
    return base64.b64encode(values.astype(_DOUBLE, copy=False).tobytes()).decode("ascii")


def upper_triangle(size: int) -> Any:
    return ~np.tri(size, k=-1, dtype=bool)


class Record:
    """A JSON object that is not trusted. Each method gives a field, or says that it is not valid."""

    def __init__(self, fields: dict[str, Any], prefix: str = "") -> None:
        self._fields, self._prefix = fields, prefix

    def require(self, condition: object, name: str) -> None:
        if not condition:
            raise RglmError(f"Its field {self._prefix}{name} is missing or not valid.")

    def has(self, name: str) -> bool:
        """Whether a field that may be null holds a value."""
        self.require(name in self._fields, name)
        return self._fields[name] is not None

    def get(self, name: str, kind: type[T]) -> T:
        value: T = self._fields.get(name)  # type: ignore[assignment]
        self.require(type(value) is kind, name)
        return value

    def record(self, name: str) -> Record:
        return Record(self.get(name, dict), f"{self._prefix}{name}.")

    def choice(self, name: str, choices: Collection[str]) -> str:
        value = self.get(name, str)
        self.require(value in choices, name)
        return value

    def count(self, name: str, least: int = 0) -> int:
        value = self.get(name, int)
        self.require(least <= value < 2**63, name)
        return value

    def texts(self, name: str, size: int) -> tuple[str, ...]:
        values = self.get(name, list)
        self.require(len(values) == size and all(isinstance(value, str) for value in values), name)
        return tuple(values)

    def _as_number(self, value: object, name: str) -> float:
        if isinstance(value, str):
            self.require(value in _NOT_FINITE, name)
            return _NOT_FINITE[value]
        # Other tools write 1.0 as 1.
        self.require(type(value) is float or (type(value) is int and abs(value) < 1e308), name)
        return float(value)  # type: ignore[arg-type]

    def number(self, name: str) -> float:
        return self._as_number(self._fields.get(name), name)

    def numbers(self, name: str, size: int) -> Floats:
        values = self.get(name, list)
        self.require(len(values) == size, name)
        return np.array([self._as_number(value, name) for value in values], dtype=float)

    def numbers_or_none(self, name: str, size: int) -> Floats | None:
        return self.numbers(name, size) if self.has(name) else None

    def packed(self, name: str, size: int) -> Floats:
        try:
            raw = base64.b64decode(self.get(name, str), validate=True)
        except ValueError:
            raw = None
        self.require(raw is not None and len(raw) == size * _DOUBLE.itemsize, name)
        return np.frombuffer(raw or b"", _DOUBLE).astype(float, copy=False)

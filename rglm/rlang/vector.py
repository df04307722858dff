"""R's vectors and matrices, as the evaluator holds them."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rglm.base.vectors import recode
from rglm.rlang.limits import MAX_LEVELS
from rglm.rlang.nodes import Literal, Scalar
from rglm.support.arguments import listed
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError

SECONDS_A_DAY = 86_400
TIMES = ("date", "timestamp")
LOGICAL_LEVELS = ("FALSE", "TRUE")


class Vector(NamedTuple):
    """`kind` is numeric, logical, date, timestamp, text or factor.

    Text and factors are codes into `labels`, with -1 for NA. Every other kind is floats, with NaN for NA.
    Dates are days, and timestamps seconds, since 1970. A matrix has its column names, if any, in `labels`.
    """

    kind: str
    data: NDArray[Any]
    labels: tuple[str, ...] = ()
    ordered: bool = False
    integer: bool = False  # R writes the integer 100000 in full, and the same double as 1e+05
    zone: datetime.tzinfo | None = None
    unit: int = 0  # of a time difference, in seconds

    @property
    def time_unit(self) -> int:
        """The seconds that 1 stands for; 0 if these are neither times nor their differences."""
        return SECONDS_A_DAY if self.kind == "date" else 1 if self.kind == "timestamp" else self.unit

    @property
    def size(self) -> int:
        return len(self.data)

    @property
    def is_coded(self) -> bool:
        return self.kind in ("text", "factor")

    def missing(self) -> Bools:
        flags: Bools = self.data < 0 if self.is_coded else np.isnan(self.data)
        return flags

    def holding(self, data: NDArray[Any]) -> Vector:
        return Vector(self.kind, data, *self[2:])

    def take(self, positions: Ints) -> Vector:
        """These rows, and NA for the position -1."""
        blank = np.full((1, *self.data.shape[1:]), -1 if self.is_coded else np.nan, dtype=self.data.dtype)
        return self.holding(np.concatenate([self.data, blank])[positions])

    def numbers(self) -> Floats:
        if not self.is_coded:
            return self.data
        if (self.data >= 0).any():
            kind = "text" if self.kind == "text" else "a factor"
            raise RglmError(f"a numeric value is needed, but this is {kind} ({some(self.labels)}).")
        return np.full(self.size, np.nan)

    def each_label(self, function: Callable[[str], float]) -> Floats:
        """A function of text, worked out once for each distinct string."""
        table = np.array([*map(function, self.labels), np.nan], dtype=np.float64)
        return np.asarray(table[self.data])

    def scalars(self) -> tuple[Scalar, ...]:
        items = self.data.ravel(order="F").tolist()
        if self.is_coded:
            return tuple(None if code < 0 else self.labels[code] for code in items)
        convert = bool if self.kind == "logical" else float
        return tuple(None if item != item else convert(item) for item in items)


def missing_rows(vector: Vector) -> Bools | None:
    """Which rows have a missing value; None, after one quick pass, if all the values are finite."""
    data = vector.data
    if not data.size or (
        data.item(data.argmin()) >= 0 if vector.is_coded else math.isfinite(np.add.reduce(data, None))
    ):
        return None
    return vector.missing() if vector.data.ndim == 1 else np.asarray(vector.missing().any(axis=1))


def some(labels: Sequence[str], count: int = 5) -> str:
    """A few labels in quotes, for a message."""
    return listed([repr(label[:40]) for label in labels[: count + 1]], count)


def numbered(count: int) -> tuple[str, ...]:
    """R's labels for what has no names: "1", "2", ..."""
    return tuple(map(str, range(1, count + 1)))


def numeric(values: Any, labels: tuple[str, ...] = ()) -> Vector:
    data = np.atleast_1d(np.asarray(values, dtype=np.float64))
    is_column = data.ndim == 2 and data.shape[1] == 1
    return Vector("numeric", data[:, 0]) if is_column else Vector("numeric", data, labels)


def logical(flags: Any, missing: Any = False) -> Vector:
    return Vector("logical", np.atleast_1d(np.where(missing, np.nan, np.asarray(flags, dtype=np.float64))))


def coded(kind: str, codes: Ints, labels: Iterable[str | None], ordered: bool = False) -> Vector:
    """Text or a factor, in which equal labels are merged and the label None is NA."""
    given = list(labels)
    places = {label: place for place, label in enumerate(dict.fromkeys(x for x in given if x is not None))}
    if len(places) < len(given):
        codes = recode(codes, [-1 if label is None else places[label] for label in given], narrow=True)
    return Vector(kind, codes, tuple(places), ordered)


def from_scalars(values: Sequence[Scalar]) -> Vector:
    if any(isinstance(value, str) for value in values):
        return coded("text", np.arange(len(values)), [None if v is None else str(v) for v in values])
    kind = "logical" if all(value is None or isinstance(value, bool) for value in values) else "numeric"
    return Vector(kind, np.array(values, dtype=np.float64))


def from_literal(literal: Literal) -> Vector:
    vector = from_scalars(literal.values)
    is_integer = vector.kind == "numeric" and literal.text.endswith("L")
    return vector._replace(integer=True) if is_integer else vector


def used_labels(vector: Vector) -> Vector:
    """Text or a factor without the labels that no row has."""
    used = np.zeros(len(vector.labels) + 1, dtype=bool)
    used[vector.data] = True
    if np.count_nonzero(used[:-1]) == len(vector.labels):
        return vector
    labels = tuple(compress(vector.labels, used.tolist()))
    codes = recode(vector.data, np.cumsum(used[:-1]) - 1, narrow=True)
    return Vector(vector.kind, codes, labels, vector.ordered)


def check_level_count(count: int, limit: int = MAX_LEVELS) -> None:
    if count > limit:
        raise RglmError(
            f"it has more than {limit:,} distinct values, too many for the levels of a factor. If it is an "
            "identifier, leave it out of the model; if it holds numbers, convert it with pd.to_numeric."
        )


def read_number(label: str) -> float:
    """The number that R reads in a string, or NaN."""
    try:
        return float(label) if label.isascii() and "_" not in label else np.nan
    except ValueError:
        return np.nan

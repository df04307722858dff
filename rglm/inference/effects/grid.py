"""The columns that a model reads, and grids of their values."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from math import prod
from typing import Any, Literal

import numpy as np
import pandas as pd

from rglm.base.vectors import as_series
from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted_rows import rows_in_memory
from rglm.design.design import Design
from rglm.design.replay import Replay
from rglm.printing.numbers import format_number
from rglm.rlang.coercion import as_text, as_time, from_column, match_labels, sorted_levels, to_column
from rglm.rlang.nodes import Call, Name, Node, children, names_in
from rglm.rlang.table import as_table
from rglm.rlang.vector import read_number, some, used_labels
from rglm.support.arguments import did_you_mean
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError

MAX_GRID_ROWS = 100_000
MAX_GRID_CELLS = 10**8
_TRIAL_POINTS, _MOST_STATED = 201, 8


def designs_of(model: HasPredictors) -> list[Design]:
    return list(dict.fromkeys(each.design for each in model.predictors))


def complete_rows(designs: Iterable[Design], frame: pd.DataFrame) -> Bools | None:
    """Which rows of new data have a value for every variable. None if all do."""
    flags = [rows for design in designs if (rows := design.apply(frame).complete) is not None]
    return np.all(flags, axis=0) if flags else None


def fitted_offset(model: HasPredictors, design: Design) -> Floats | None:
    """One part's offset on the fitted rows, however it was given."""
    offsets = model.observations.offsets()
    if offsets is None or not design.offsets:
        return None
    return offsets if offsets.ndim == 1 else offsets[:, list(model.designs.values()).index(design)]


def _listed_values(node: Node, name: str) -> Iterator[str]:
    """A column's values, as the frozen call that makes it a factor lists them."""
    match node:
        case Call(".levels" | ".factor", ((_, Name(inner)), (_, listed), *_)) if inner == name:
            values = as_text(Replay.without_rows({}).evaluate(listed).vector).scalars()
            yield from (value for value in values if isinstance(value, str))
        case _:
            for child in children(node):
                yield from _listed_values(child, name)


def learned_levels(designs: Iterable[Design], name: str) -> tuple[str, ...]:
    """The fitted values of a column that is a factor as it stands, or is made one. Labels may differ."""
    for design, variable in ((each, each.variables[n]) for each in designs for n in each.terms.predictors):
        if not variable.has_levels or (node := variable.expression) is None:
            continue
        if isinstance(node, Name) and node.name == name:
            return variable.labels
        if not (values := list(dict.fromkeys(_listed_values(node, name)))):
            continue
        kind = design.kinds[name]
        if kind in ("numeric", "text", "factor") and {*names_in(node)} == {name}:
            # levels= may list values that no row had, and in any order.
            column = pd.Series([read_number(each) for each in values] if kind == "numeric" else values)
            replay = Replay(as_table({name: column}, "data"), design.kinds, new_levels_missing=True)
            values = list(compress(values, ~replay.variable(variable, name).missing()))
        if kind == "text":
            return sorted_levels(from_column(pd.Series(values)))
        return tuple(sorted(values, key=read_number) if kind == "numeric" else values)
    return ()


def check_inputs(names: Iterable[str], inputs: Sequence[str], argument: str) -> None:
    for name in names:
        if name not in inputs:
            raise RglmError(
                f"{argument} names the columns that the model reads ({some(inputs, 8)}), not '{name}'."
                + did_you_mean(name, inputs)
            )


def crossing(sizes: Sequence[int], width: int = 1, most: int = MAX_GRID_ROWS) -> Ints:
    """Every combination of positions, with a row for each of the `sizes`. The last varies fastest.

    Each combination will need `width` numbers. Too many are refused before any memory is taken.
    """
    count = prod(sizes)
    if count > (limit := min(most, MAX_GRID_CELLS // max(width, 1))):
        raise RglmError(
            f"The grid would have {count:,} rows, which is too many: the limit for this model is {limit:,}. "
            "Vary fewer columns, or give them fewer values."
        )
    strides = np.array([prod(sizes[n + 1 :]) for n in range(len(sizes))], dtype=int)
    return np.asarray(np.arange(count) // strides[:, None] % np.array(sizes, dtype=int)[:, None])


class Input:
    """One of the `frame`'s columns. Its values are numbers, or if it has `levels`, positions among them."""

    def __init__(self, name: str, frame: pd.DataFrame, designs: Sequence[Design]) -> None:
        self.name, self._column = name, frame[name]
        vector = from_column(self._column)
        self.vector, self.is_integer = vector._replace(integer=False), vector.integer
        if vector.data.ndim > 1:
            raise RglmError(f"{name} is a matrix, which has no place on a grid. Fit its columns one by one.")
        self.levels: tuple[str, ...] = ()
        self.values: Floats = vector.data
        is_factor = vector.kind == "logical" or vector.is_coded
        if is_factor or not all(self._may_lie_between(frame, each) for each in designs):
            self.levels = sorted_levels(used_labels(vector) if vector.is_coded else vector)
            codes = match_labels(vector, self.levels)
            self.values = np.where(codes < 0, np.nan, codes)
        self.is_number = vector.kind == "numeric" and not self.levels

    @cached_property
    def known(self) -> Floats:
        """A formula may use rows in which a column is missing, as `is.na(x)` does."""
        return self.values[np.isfinite(self.values)]

    @cached_property
    def distinct(self) -> Floats:
        return np.sort(pd.unique(self.known))

    @property
    def is_discrete(self) -> bool:
        """Whether it is a factor, or a number with only two values."""
        return bool(self.levels) or len(self.distinct) <= 2

    def _may_lie_between(self, frame: pd.DataFrame, design: Design) -> bool:
        """Whether the model takes values between those observed: `cut(x, 3)` does, `factor(x)` not."""
        data = self.vector.data[np.isfinite(self.vector.data)]
        for number in design.terms.predictors:
            variable = design.variables[number]
            if variable.has_levels and variable.expression and self.name in names_in(variable.expression):
                between = data.min() + np.ptp(data) * np.linspace(0.001, 0.999, _TRIAL_POINTS)
                # The other columns vary too: where z is 0, factor(x * z) takes any x.
                others = [name for name in {*names_in(variable.expression)} - {self.name} if name in frame]
                rows = np.flatnonzero(~frame.duplicated(others)) if others else [0]
                trial = frame.iloc[np.resize(rows, len(between))].copy()
                trial[self.name] = to_column(self.vector.holding(between))
                try:
                    if Replay(as_table(trial, "data"), design.kinds).variable(variable, "").missing().any():
                        return False
                except RglmError:
                    return False
        return True

    def commonest(self) -> float:
        """In a tie, the one that comes first."""
        codes, values = pd.factorize(self.known)
        return float(values[np.bincount(codes).argmax()])

    def mean(self, weights: Floats | None) -> float:
        """`weights` has one for each row of the frame."""
        own = None if weights is None else weights[np.isfinite(self.values)]
        return float(np.average(self.known, weights=own))

    def rounded_typical(self, centre: Literal["mean", "median"]) -> float:
        """As marginaleffects has it: a whole number where all are whole."""
        if self.is_discrete and (self.levels or set(self.distinct) <= {0, 1}):
            return self.commonest()
        middle = float(getattr(np, centre)(self.known))
        return middle if (self.distinct % 1).any() else round(middle) + 0.0

    def chosen(self, given: Any, argument: str) -> Floats:
        """The distinct values that the caller gave."""
        vector = from_column(as_series(given, f"{argument}['{self.name}']"))
        refusal = f"{argument} gives {self.name} as {reprlib.repr(given)}, but"
        if self.levels:
            codes = match_labels(vector, self.levels)
            if not len(codes) or codes.min() < 0:
                raise RglmError(f"{refusal} its values are {some(self.levels, 8)}.")
            return pd.unique(codes).astype(float)
        if self.vector.kind != "numeric" and vector.kind in ("text", "date", "timestamp"):
            vector = as_time(vector, self.vector)
        kind = "numeric" if vector.kind == "logical" else vector.kind
        if kind != self.vector.kind or not vector.size or not np.isfinite(vector.data).all():
            raise RglmError(f"{refusal} it needs {self.vector.kind} values.")
        return pd.unique(vector.data)

    def column(self, values: Floats) -> Any:
        """Values as a column of new data."""
        if not self.levels:
            return to_column(self.vector.holding(values))
        known = np.flatnonzero(~np.isnan(self.values))
        row_of_level = np.zeros(len(self.levels), dtype=int)
        row_of_level[self.values[known].astype(int)] = known
        return self._column.array[row_of_level[values.astype(int)]]

    def text(self, value: float) -> str:
        if self.levels:
            return self.levels[int(value)]
        if self.vector.kind == "numeric":
            return format_number(value)
        return as_text(self.vector.holding(np.array([value]))).labels[0]


class Inputs(dict[str, Input]):
    """Every column that a model's linear predictors read, on the fitted rows that are `used`.

    A `frame` may stand for those rows. Each of its own has a weight of 1, and it may lack columns.
    """

    def __init__(self, model: HasPredictors, verb: str, frame: pd.DataFrame | None = None) -> None:
        if frame is None:
            observations = rows_in_memory(model, verb, "Fit it on a pandas sample.")
            frame, weights = observations.variables(), observations.prior_weights()
        else:
            weights = np.ones(len(frame))
        self.used, self.designs = weights > 0, designs_of(model)
        self.frame, self.weights = frame if self.used.all() else frame[self.used], weights[self.used]
        self._width = len(model.parameters.values) * max(len(model.outcomes), 1)
        names = (name for each in self.designs for name in each.inputs if name in frame)
        super().__init__({name: Input(name, self.frame, self.designs) for name in names})

    def named(self, name: str, argument: str) -> Input:
        check_inputs([name], list(self), argument)
        return self[name]

    def single_values(self, given: Mapping[str, Any], argument: str) -> dict[str, float]:
        chosen = {name: self.named(name, argument).chosen(value, argument) for name, value in given.items()}
        for name in (name for name, values in chosen.items() if len(values) > 1):
            raise RglmError(f"{argument} holds {name} at one value, and was given several.")
        return {name: float(values[0]) for name, values in chosen.items()}

    def statement(self, held: Mapping[str, float]) -> str:
        """For a caption: where columns are held."""
        stated = [f"{name}\xa0=\xa0{self[name].text(value)}" for name, value in held.items()]
        more = f", and {len(stated) - _MOST_STATED} more at typical values" * (len(stated) > _MOST_STATED)
        return f"Held at {', '.join(stated[:_MOST_STATED])}{more}." if stated else ""

    def grid(self, values: Mapping[str, Floats | float]) -> pd.DataFrame:
        """New data with every combination of these columns' values. The last varies fastest."""
        arrays = {name: np.atleast_1d(each) for name, each in values.items()}
        places = crossing([len(each) for each in arrays.values()], self._width)
        columns = {name: self[name].column(arrays[name][at]) for name, at in zip(arrays, places, strict=True)}
        return pd.DataFrame(columns, index=range(places.shape[1]))

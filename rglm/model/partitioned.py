"""The rows of a model that was fitted on a Dask frame. Whatever has their length stays lazy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from rglm.design.dask.partitions import build_partitioned
from rglm.design.dask.passes import reduce_partitions
from rglm.design.formula import Formula
from rglm.design.frame import ModelFrame
from rglm.design.specification import Specification
from rglm.model.parts import numbers_of, part_columns
from rglm.model.response import ResponseCoding
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.layout import Layout, find_centres
from rglm.solver.rows.quantiles import quantiles
from rglm.solver.rows.reduce import add, each_block
from rglm.support.arguments import import_extra
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError
from rglm.support.model_matrix import ModelMatrix
from rglm.support.progress import progress

Result = TypeVar("Result")
Numbers: TypeAlias = Callable[[pd.DataFrame], tuple[ModelMatrix, Outcome]]


def _reduced(
    data: Any,
    numbers: Numbers,
    function: Callable[[ModelMatrix, Outcome], Result],
    combine: Callable[[Result, Result], Result],
) -> list[Result]:
    """One result for all the partitions that have rows, or none if none has."""

    def of_part(part: pd.DataFrame) -> list[Result]:
        matrix, outcome = numbers(part)
        return [function(matrix, outcome)] if matrix.n_rows else []

    def merge(one: list[Result], other: list[Result]) -> list[Result]:
        return [combine(one[0], other[0])] if one and other else one + other

    return reduce_partitions(data, of_part, merge)


class PartitionedRows:
    """The solver's rows. Each pass reads them afresh: `numbers` gives a partition's matrix and outcome."""

    def __init__(self, data: Any, numbers: Numbers, n_rows: int, centres: Floats | None = None) -> None:
        self.data, self.numbers, self.n_rows = data, numbers, n_rows
        self._tick: Callable[[], None] | None = None

        def layout_of(matrix: ModelMatrix, outcome: Outcome) -> Layout:
            return Layout(matrix, find_centres(matrix) if centres is None else centres, n_rows)

        for partitions in (data.partitions[:1], data):
            if found := _reduced(partitions, numbers, layout_of, lambda first, _: first):
                self.layout = found[0]
                return
        raise RglmError("The Dask frame has no complete rows.")

    def reduce(
        self, function: Callable[[Block], Result], combine: Callable[[Result, Result], Result] = add
    ) -> Result:
        layout = self.layout  # so that the workers are not sent `self`, with its frame

        def of_blocks(matrix: ModelMatrix, outcome: Outcome) -> Result:
            return reduce(combine, each_block(matrix, outcome, layout, function, threads=False))

        (result,) = _reduced(self.data, self.numbers, of_blocks, combine)
        if self._tick is not None:
            self._tick()
        return result

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        with progress("Passes over the data") as self._tick:
            try:
                yield
            finally:
                self._tick = None


class _Partitions(NamedTuple):
    """What the workers do with a partition."""

    build: Callable[[pd.DataFrame], ModelFrame]
    coding: ResponseCoding

    def numbers(self, part: pd.DataFrame) -> tuple[ModelMatrix, Outcome]:
        return numbers_of(self.build(part), self.coding)

    def values(
        self,
        layout: Layout,
        function: Callable[[Block], Floats],
        columns: Sequence[str] | None,
        pad: bool,
        part: pd.DataFrame,
    ) -> Any:
        frame = self.build(part)
        values = np.concatenate(
            list(each_block(*numbers_of(frame, self.coding), layout, function, threads=False))
        )
        labelled = series_or_frame(values, frame.selection.index, columns)
        return frame.selection.pad(labelled) if pad else labelled

    def fingerprint(self, part: pd.DataFrame) -> int:
        frame = self.build(part)
        _, outcome = numbers_of(frame, self.coding)
        rows = pd.DataFrame(np.column_stack([outcome.y, outcome.prior_weights()]), frame.selection.index)
        return int(pd.util.hash_pandas_object(rows).to_numpy().sum())


def series_or_frame(values: Floats, index: pd.Index, columns: Sequence[str] | None) -> Any:
    """A series, or a frame if there are columns."""
    if columns is None:
        return pd.Series(values, index, copy=False)
    return pd.DataFrame(values, index, list(columns), copy=False)


def lazily(data: Any, function: Callable[[pd.DataFrame], Any], columns: Sequence[str] | None) -> Any:
    """A Dask series of floats, or a frame if there are columns, from a function of each partition."""
    index = import_extra("dask.dataframe.utils", "dask").make_meta(data).index
    meta = series_or_frame(np.zeros(0 if columns is None else (0, len(columns))), index, columns)
    return data.map_partitions(function, meta=meta, enforce_metadata=False)


class PartitionedObservations:
    def __init__(self, specification: Specification, coding: ResponseCoding) -> None:
        frame = build_partitioned(specification)
        self.response = coding.checked(frame.response)
        self.specification, self.parts = specification, frame.parts
        self.design, self.n_rows, self.n_missing = frame.design, frame.n_rows, frame.n_missing
        self._selection, self._partitions = frame.selection, _Partitions(frame.build_part, coding)
        self.rows = PartitionedRows(frame.data, self._partitions.numbers, frame.n_rows)

    def on_same_rows(self, formula: Formula) -> PartitionedObservations:
        specification = self.specification.changed(formula=formula).on_rows(self._selection)
        observations = PartitionedObservations(specification, self._partitions.coding)
        observations.n_missing = self.n_missing
        return observations

    def showing_progress(self) -> AbstractContextManager[None]:
        return self.rows.showing_progress()

    def series(self, function: Callable[[Block], Floats], *, pad: bool = True) -> Any:
        return self.frame(function, None, pad=pad)

    def frame(
        self, function: Callable[[Block], Floats], columns: Sequence[str] | None, *, pad: bool = True
    ) -> Any:
        of_part = partial(self._partitions.values, self.rows.layout, function, columns, pad)
        return lazily(self.rows.data, of_part, columns)

    @cached_property
    def fingerprint(self) -> int:
        return reduce_partitions(self.rows.data, self._partitions.fingerprint, int.__add__) % 2**64

    def has_rows_of(self, other: Any) -> bool:
        return isinstance(other, PartitionedObservations) and self.fingerprint == other.fingerprint

    def quartiles(self, function: Callable[[Block], Floats]) -> Floats:
        return quantiles(self.rows, function, [0, 0.25, 0.5, 0.75, 1])

    def model_matrix(self) -> Any:
        layout, own = self.rows.layout, part_columns([self.design, *self.parts.values()])[0]
        return self.frame(lambda block: layout.columns(block)[:, own], self.design.column_names, pad=False)

    def variables(self) -> NoReturn:
        raise RglmError(
            "This needs the rows in memory, and the model was fitted on a Dask frame. Where the function "
            "takes newdata, give it a pandas sample, such as data.sample(frac=0.01).compute()."
        )

    model_frame = prior_weights = offsets = variables
    selection = row_values = property(variables)

    def evaluate(self, expression: str) -> NoReturn:
        self.variables()

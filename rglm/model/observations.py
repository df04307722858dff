"""The rows of a model that was fitted in memory, with what is needed to build others on them."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.vectors import places_of
from rglm.design.formula import Formula
from rglm.design.frame import build, model_frame, raw_variables
from rglm.design.specification import Specification
from rglm.model.partitioned import PartitionedObservations
from rglm.model.parts import numbers_of
from rglm.model.response import AS_GIVEN, ResponseCoding
from rglm.printing.row_matrix import RowMatrix, RowVector
from rglm.solver.rows.block import Block
from rglm.solver.rows.reduce import LocalRows
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, RglmWarning


class LocalObservations:
    def __init__(self, specification: Specification, coding: ResponseCoding) -> None:
        frame = build(specification)
        response = coding.checked(frame.response)
        self.specification, self._coding = specification, coding
        self.design = frame.design
        self.parts = {name: part.design for name, part in frame.parts.items()}
        self.selection, self.row_values = frame.selection, frame.row_values
        self.n_rows, self.n_missing = frame.matrix.n_rows, frame.selection.n_missing
        self.rows = LocalRows(*numbers_of(frame, coding))
        self.response = response._replace(values=response.values[:0].copy())

    def on_same_rows(self, formula: Formula) -> LocalObservations:
        return LocalObservations(
            self.specification.changed(formula=formula).on_rows(self.selection), self._coding
        )

    def showing_progress(self) -> AbstractContextManager[None]:
        return nullcontext()

    def series(self, function: Callable[[Block], Floats], *, pad: bool = True) -> pd.Series[float]:
        series = RowVector(self.rows.collect(function), index=self.selection.index, copy=False)
        return self.selection.pad(series) if pad else series

    def frame(
        self, function: Callable[[Block], Floats], columns: Sequence[str], *, pad: bool = True
    ) -> pd.DataFrame:
        frame = RowMatrix(self.rows.collect(function), self.selection.index, list(columns), copy=False)
        return self.selection.pad(frame) if pad else frame

    def has_rows_of(self, other: Any) -> bool:
        if not isinstance(other, LocalObservations) or self.rows.n_rows != other.rows.n_rows:
            return False
        ours, theirs = (
            pd.DataFrame(each.rows.collect(_response_and_weights), each.selection.index)
            for each in (self, other)
        )
        if ours.shape != theirs.shape:
            return False
        if not ours.index.equals(theirs.index):
            if (places := places_of(ours.index, theirs.index)) is not None:
                theirs = theirs.take(places)
            elif not (self._was_renumbered(other) or other._was_renumbered(self)):
                return False
        return bool(np.allclose(ours, theirs, rtol=1e-12, atol=0))

    def _was_renumbered(self, other: LocalObservations) -> bool:
        """Whether these are the other's rows after `reset_index`: their common predictors must agree."""
        if not self.selection.index.equals(pd.RangeIndex(self.rows.n_rows)):
            return False
        ours, theirs = self.variables(), other.variables().reset_index(drop=True)
        return all(ours[name].equals(theirs[name]) for name in ours.columns.intersection(theirs.columns))

    def variables(self) -> pd.DataFrame:
        designs = self.design, *self.parts.values()
        frame = pd.concat(
            [raw_variables(self.specification, each, self.selection) for each in designs], axis=1
        )
        return frame.loc[:, ~frame.columns.duplicated()]

    def model_frame(self) -> pd.DataFrame:
        return model_frame(self.specification, self.design, self.selection)

    def model_matrix(self) -> pd.DataFrame:
        """Built again, because taking the blocks' centres back could change a last bit."""
        names, variables = self.design.terms.names, self.design.variables
        # The default contrasts may have changed since the fit.
        used = {
            names[number]: each.contrast for number, each in variables.items() if each.contrast is not None
        }
        with warnings.catch_warnings(action="ignore", category=RglmWarning):
            matrix = build(replace(self.specification, contrasts=used)).matrix
        return RowMatrix(matrix.to_array(), self.selection.index, list(self.design.column_names))

    def evaluate(self, expression: str) -> pd.Series[Any]:
        return self.specification.evaluate(expression, self.selection)

    def prior_weights(self) -> Floats:
        return self.rows.collect(lambda block: block.outcome.prior_weights())

    def offsets(self) -> Floats | None:
        """For a formula of several parts, a column for each."""
        if self.rows.blocks[0].outcome.offset is None:
            return None
        return self.rows.collect(lambda block: np.asarray(block.outcome.offset))

    def quartiles(self, function: Callable[[Block], Floats]) -> Floats:
        """The extremes and quartiles of the function's values."""
        return np.asarray(np.quantile(self.rows.collect(function), [0, 0.25, 0.5, 0.75, 1]))


def _response_and_weights(block: Block) -> Floats:
    return np.column_stack([block.outcome.y, block.outcome.prior_weights()])


AnyObservations: TypeAlias = LocalObservations | PartitionedObservations


def observe(specification: Specification, coding: ResponseCoding = AS_GIVEN) -> AnyObservations:
    kind = PartitionedObservations if specification.is_partitioned else LocalObservations
    return kind(specification, coding)


def refuse_partitions(specification: Specification, function: str, group: str) -> None:
    """For a function that works on groups of rows, which a Dask frame's partitions may divide."""
    if specification.is_partitioned:
        raise RglmError(
            f"{function}() needs each {group} whole, so it takes no Dask frame. Pass data.compute()."
        )

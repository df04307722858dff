"""What a fit has learned from its formula and data, and how that turns new rows into a model matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.design.columns import Columns
from rglm.design.replay import Replay
from rglm.design.terms import Terms
from rglm.design.variable import Variable
from rglm.rlang.nodes import Name, Node, names_in
from rglm.rlang.table import as_table
from rglm.rlang.vector import Vector, missing_rows
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError, warn
from rglm.support.model_matrix import ModelMatrix


class Response(NamedTuple):
    """`kind` is numeric, logical, factor, text or matrix.

    For a factor or text, `values` are codes into `levels`. A matrix's `levels` name its columns.
    """

    name: str
    kind: str
    values: Floats
    levels: tuple[str, ...]


class NewRows(NamedTuple):
    """The complete rows of new data. `index` has every row, and `complete` is None if none is left out."""

    matrix: ModelMatrix
    offset: Floats | None
    response: Response | None
    weights: Floats | None
    index: pd.Index  # type: ignore[assignment]
    complete: Bools | None

    def spread(self, values: Any) -> Floats:
        """Results for the complete rows, with NaN in the others."""
        known = np.asarray(values, dtype=np.float64)
        if self.complete is None:
            return known
        spread = np.full((len(self.complete), *known.shape[1:]), np.nan)
        spread[self.complete] = known
        return spread


def plain_name(node: Node, text: str) -> str:
    """A variable's name in a model frame, where a bare name needs no backticks."""
    return node.name if isinstance(node, Name) else text


class Design:
    """`variables` are the response and predictors, by their position in the terms.

    `offsets` and `weights` are frozen expressions; an offset that new rows cannot supply is None. `kinds`
    says what each column that these read was in the fit. Nothing here is of row length.
    """

    _new_levels_missing = False

    def __init__(
        self,
        terms: Terms,
        variables: Mapping[int, Variable],
        offsets: Iterable[Node | None],
        weights: Node | None,
        kinds: Mapping[str, str],
    ) -> None:
        self.terms = terms
        self.variables = variables
        self.offsets = tuple(offsets)
        self.weights = weights
        self.kinds = kinds
        self.columns = Columns(terms, variables)
        self.column_names = self.columns.names

    @cached_property
    def assign(self) -> Ints:
        """The term of each column, from 1; 0 for the intercept."""
        return np.repeat(np.arange(len(self.terms.labels) + 1), [self.terms.intercept, *self.columns.widths])

    @cached_property
    def xlevels(self) -> dict[str, tuple[str, ...]]:
        """The levels of each predictor that is a factor or text."""
        return {
            plain_name(self.terms.variables[number], self.terms.names[number]): self.variables[number].labels
            for number in self.terms.predictors
            if self.variables[number].kind in ("factor", "text")
        }

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that new data must have."""
        nodes = [*(self.variables[number].expression for number in self.terms.predictors), *self.offsets]
        return tuple(dict.fromkeys(name for node in nodes if node is not None for name in names_in(node)))

    def with_new_levels_missing(self) -> Design:
        """A design that takes a level which the fit never saw as missing, instead of refusing it."""
        lenient = copy(self)
        lenient._new_levels_missing = True
        return lenient

    def response_of(self, vector: Vector) -> Response:
        """The response, from a vector that conforms to it."""
        variable = self.variables[0]
        name = plain_name(self.terms.variables[0], self.terms.names[0])
        return Response(name, variable.kind, vector.data.astype(np.float64, copy=False), variable.labels)

    def apply(self, newdata: Any, *, response: bool = False) -> NewRows:
        """Turn new rows into the fit's columns. With `response`, they must hold the response too."""
        table = as_table(newdata, "newdata", copy=False)
        replay = Replay(table, self.kinds, self._new_levels_missing)
        index = pd.RangeIndex(0) if table.index is None else table.index
        has_response = response and self.terms.response is not None
        with np.errstate(all="ignore"):
            numbers = [0] * has_response + list(self.terms.predictors)
            vectors = {number: self._variable(replay, number) for number in numbers}
            extras = self._extras(replay, len(index), response)
            flags = [rows for rows in map(missing_rows, (vectors | extras).values()) if rows is not None]
        for note in dict.fromkeys(replay.learner.notes):
            warn(note)
        complete = ~np.any(flags, axis=0) if any(rows.any() for rows in flags) else None
        if complete is not None:
            vectors = {number: vector.holding(vector.data[complete]) for number, vector in vectors.items()}
            extras = {name: vector.holding(vector.data[complete]) for name, vector in extras.items()}
        return NewRows(
            self.columns.matrix(vectors, len(index) if complete is None else int(complete.sum())),
            extras["offset"].data if self.offsets else None,
            self.response_of(vectors[0]) if has_response else None,
            extras["weights"].data if "weights" in extras else None,
            index,
            complete,
        )

    def _variable(self, replay: Replay, number: int) -> Vector:
        variable, name = self.variables[number], self.terms.names[number]
        if variable.expression is None:
            raise RglmError(
                f"newdata cannot supply {name}, which is not worked out row by row from columns. Make it a "
                'column of the data, and fit again with bare names: "y ~ x" with data=d, not "d$y ~ d$x".'
            )
        return replay.variable(variable, name)

    def _extras(self, replay: Replay, n_rows: int, with_weights: bool) -> dict[str, Vector]:
        offset = np.zeros(n_rows if self.offsets else 0)
        for node in self.offsets:
            if node is None:
                raise RglmError(
                    "newdata cannot supply the offset, which was given as numbers. Make it a column of the "
                    'data, and fit again with an expression such as offset="log(exposure)".'
                )
            offset += replay.variable(Variable(node, "numeric"), "the offset").data
        extras = {"offset": Vector("numeric", offset)} if self.offsets else {}
        if with_weights and self.weights is not None and {*names_in(self.weights)} <= {*replay.table.names}:
            weights = replay.variable(Variable(self.weights, "numeric"), "the weights").data
            extras["weights"] = Vector("numeric", np.broadcast_to(weights, n_rows))
        return extras

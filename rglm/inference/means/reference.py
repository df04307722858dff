"""The reference grid: the values that each column takes, and their weights in an average."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.vectors import as_numbers, as_series
from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted_rows import as_frame
from rglm.design.design import Design
from rglm.inference.effects.delta import group_rows
from rglm.inference.effects.grid import (
    MAX_GRID_ROWS,
    Inputs,
    crossing,
    designs_of,
    fitted_offset,
    learned_levels,
)
from rglm.inference.effects.scenarios import Scenarios
from rglm.rlang.nodes import NULL, names_in
from rglm.rlang.vector import read_number
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

Weights: TypeAlias = Literal["equal", "proportional", "outer", "cells", "flat"] | Sequence[float] | Floats
Reduction: TypeAlias = Callable[[Floats], Any] | bool
_NO_ROWS = "The model has no rows in memory, as it was loaded or fitted on Dask."


def combinations(sizes: Sequence[int], width: int = 1) -> Ints:
    """As `crossing`, but the first varies fastest, as in R's grids."""
    return crossing(sizes[::-1], width)[::-1]


class Cells(NamedTuple):
    """Rows of the grid, as positions among some columns' values; the mean that each is in; and its weight."""

    places: dict[str, Ints]
    groups: Ints
    weights: Floats

    def crossed(self, other: Cells, width: int) -> Cells:
        """Every row of these with every row of the others. At most one side may have groups."""
        own, its = combinations([len(self.weights), len(other.weights)], width)
        places = {name: at[own] for name, at in self.places.items()}
        places |= {name: at[its] for name, at in other.places.items()}
        return Cells(places, self.groups[own] + other.groups[its], self.weights[own] * other.weights[its])


def _totals(places: Mapping[str, Ints], weights: Floats) -> Cells:
    """The distinct rows, each with the sum of its weights."""
    codes, rows = group_rows(pd.DataFrame(places, index=range(len(weights))))
    sums = np.bincount(codes, weights).astype(float)
    return Cells({name: rows[name].to_numpy() for name in places}, np.zeros(len(sums), dtype=int), sums)


def _lies_within(inner: Ints, outer: Ints) -> bool:
    owner = np.zeros(inner.max() + 1, dtype=int)
    owner[inner] = outer
    return bool((owner[inner] == outer).all())


def _nests_in(places: Mapping[str, Ints]) -> list[list[str]]:
    """Chains of factors, each within the one before it, as subjects lie within treatments."""
    sizes = {name: np.count_nonzero(np.bincount(at)) for name, at in places.items()}
    chains: list[list[str]] = []
    for name in sorted((name for name in places if sizes[name] > 1), key=sizes.__getitem__):
        for chain in chains:
            if sizes[name] > sizes[chain[-1]] and _lies_within(places[name], places[chain[-1]]):
                chain.append(name)
                break
        else:
            chains.append([name])
    return [chain for chain in chains if len(chain) > 1]


def _equal_shares(places: Mapping[str, Ints]) -> Floats:
    """For a chain's distinct rows: each level shares its weight equally among those within it."""
    shares = np.ones(len(next(iter(places.values()))))
    for outer, inner in pairwise(places.values()):
        shares /= np.bincount(outer[np.unique(inner, return_index=True)[1]])[outer]
    return shares


def _rows_of_data(designs: Sequence[Design], data: Any) -> pd.DataFrame:
    """The columns that the model reads, on the rows in which none is missing."""
    frame = as_frame(data, "data").rename(columns=str)
    frame = frame.loc[:, frame.columns.isin([name for each in designs for name in each.inputs])].dropna()
    if not len(frame):
        raise RglmError("data has no row with a value in each column that the model reads.")
    return frame


def _rows_of_levels(designs: Sequence[Design], at: Mapping[str, Any]) -> pd.DataFrame:
    """Rows that show each factor's levels, which the model keeps, and the values of other columns in `at`."""
    columns: dict[str, pd.Series[Any]] = {}
    for name, kind in ((name, each.kinds[name]) for each in designs for name in each.inputs):
        levels = list(learned_levels(designs, name))
        if kind == "logical":
            columns[name] = pd.Series([False, True])
        elif levels and kind == "numeric":
            columns[name] = pd.Series(levels).astype(float)
        elif levels:
            columns[name] = pd.Series(pd.Categorical(levels, levels))
        elif name in at and len(given := as_series(at[name], f"at['{name}']").dropna()):
            columns[name] = given
    rows = np.arange(max(map(len, columns.values()), default=1))
    return pd.DataFrame({name: own.array[rows % len(own)] for name, own in columns.items()}, index=rows)


class ReferenceGrid:
    """Factors take every level, and so do numbers that have two values or are made into a factor.

    Other numbers are reduced to one. All are read from `data`, or the fitted rows. With neither, the model
    gives the levels and `at` the rest.
    """

    def __init__(
        self,
        model: HasPredictors,
        verb: str,
        at: Mapping[str, Any],
        reduce: Reduction,
        offset: float | None,
        data: Any,
    ) -> None:
        self.model, self._has_data = model, data is not None
        self._has_rows = self._has_data or model.has_rows_in_memory
        self.inputs = Inputs(model, verb, self._other_rows(verb, at, data))
        self.width = len(model.parameters.values) * max(len(model.predictors), len(model.outcomes))
        self._require(at.keys() & {name for design in designs_of(model) for name in design.inputs})
        given = {name: self.inputs.named(name, "at").chosen(values, "at") for name, values in at.items()}
        self.designs: dict[Design, tuple[Design, float]] = {
            design: self._with_offset(design, given, offset) for design in designs_of(model)
        }
        """Each design with the offsets that the grid works out, and the rest of its offset."""
        read = dict.fromkeys(name for design, _ in self.designs.values() for name in design.inputs)
        for name in given.keys() - read.keys():
            raise RglmError(f"at gives {name}, which only the offset reads, and offset= replaces that.")
        self._require(read)
        self.values = {name: given[name] if name in given else self._usual(name, reduce) for name in read}

    def _other_rows(self, verb: str, at: Mapping[str, Any], data: Any) -> pd.DataFrame | None:
        model = self.model
        if not (model.has_rows_in_memory or model.parameters.is_estimated.all()):
            raise RglmError(
                f"The model has aliased coefficients, and {verb}() needs its rows in memory to tell which "
                "means can be estimated. Fit it again without the terms that repeat others."
            )
        if data is not None:
            return _rows_of_data(designs_of(model), data)
        return None if model.has_rows_in_memory else _rows_of_levels(designs_of(model), at)

    def _require(self, names: Iterable[str]) -> None:
        if lacking := ", ".join(name for name in names if name not in self.inputs):
            if self._has_data:
                raise RglmError(f"data lacks {lacking}, which the model reads.")
            raise RglmError(f"{_NO_ROWS} Give values of {lacking} in at=, or rows like its own in data=.")

    def _with_offset(self, design: Design, at: Iterable[str], offset: float | None) -> tuple[Design, float]:
        """An offset in the formula follows the grid. One given beside it is held at its mean, as in R."""

        def having(offsets: Any) -> Design:
            return Design(design.terms, design.variables, offsets, None, design.kinds)

        if offset is not None and design is self.model.predictors[0].design:
            return having(()), offset
        beside = [
            node is None or (n >= len(design.terms.offset_members) and set(at).isdisjoint(names_in(node)))
            for n, node in enumerate(design.offsets)
        ]
        if not any(beside):
            return design, 0.0
        rest = having(node for node, is_held in zip(design.offsets, beside, strict=True) if not is_held)
        if self._has_data and None not in design.offsets:
            self._require(design.inputs)
            whole = Scenarios(design, self.inputs.frame).at({}).offset
        elif self.model.has_rows_in_memory and not self._has_data:
            whole = np.asarray(fitted_offset(self.model, design))[self.inputs.used]
        else:
            raise RglmError("The offset is held at its mean, which needs the fitted rows. Give offset=.")
        return rest, float(np.mean(whole - Scenarios(rest, self.inputs.frame).at({}).offset))

    def terms_of_kind(self, name: str, *kinds: str) -> list[str]:
        """The model's variables of these kinds that read a column."""
        return [
            design.terms.names[number]
            for design in self.designs
            for number in design.terms.predictors
            if (own := design.variables[number]).kind in kinds and name in names_in(own.expression or NULL)
        ]

    def _is_factor(self, name: str) -> bool:
        return self.inputs[name].is_discrete or bool(self.terms_of_kind(name, "factor", "text"))

    def _usual(self, name: str, reduce: Reduction) -> Floats:
        column = self.inputs[name]
        if self._has_data and (lost := {*learned_levels(self.designs, name)} - {*column.levels}):
            raise RglmError(
                f"data has no row in which {name} is {min(lost)}. Add one, or choose levels in at=."
            )
        if self._is_factor(name) or reduce is False:
            if not column.levels and len(column.distinct) > MAX_GRID_ROWS:
                raise RglmError(
                    f"{name} has {len(column.distinct):,} values, and the grid would take each as a level. "
                    "Give a few in at=, or make the factor a column of the data."
                )
            return column.distinct
        centre = np.mean(column.known) if reduce is True else reduce(column.known)
        reduced = np.ravel(as_numbers(centre, "cov_reduce"))
        if not len(reduced) or not np.isfinite(reduced).all():
            raise RglmError(f"cov_reduce must give finite numbers, but for {name} it does not.")
        return np.asarray(pd.unique(reduced))

    def sizes(self, names: Iterable[str]) -> list[int]:
        return [len(self.values[name]) for name in names]

    def labels(self, name: str, places: Ints) -> Any:
        """A column of the result: numbers, or a factor."""
        column, values = self.inputs[name], self.values[name]
        if column.vector.kind != "numeric":
            return pd.Categorical.from_codes(places, pd.Index([column.text(value) for value in values]))
        if column.levels:
            values = np.array([read_number(column.text(value)) for value in values])
        return values[places]

    def frame(self, cells: Cells) -> pd.DataFrame:
        """As new data. A column that the cells lack is at its first value."""
        first = np.zeros(len(cells.weights), dtype=int)
        columns = {
            name: self.inputs[name].column(values[cells.places.get(name, first)])
            for name, values in self.values.items()
        }
        return pd.DataFrame(columns, index=range(len(first)))

    def every(self, names: Sequence[str]) -> Cells:
        places = combinations(self.sizes(names), self.width)
        count = places.shape[1]
        return Cells(dict(zip(names, places, strict=True)), np.zeros(count, dtype=int), np.ones(count))

    def _places(self, name: str) -> Ints:
        """Where each row of the data lies among a column's values on the grid, or -1."""
        return pd.Index(self.values[name]).get_indexer(pd.Index(self.inputs[name].values))

    def observed(self) -> Cells:
        """The combinations of the discrete columns' values that the data has, with their prior weights."""
        if not self._has_rows:
            raise RglmError(f"{_NO_ROWS} For weights from frequencies, give data=.")
        places = {
            name: self._places(name)
            for name, values in self.values.items()
            if self._is_factor(name) and np.isin(values, self.inputs[name].distinct).all()
        }
        weights = self.inputs.weights
        kept = np.all([weights > 0, *(at >= 0 for at in places.values())], axis=0)
        if not kept.any():
            raise RglmError("No row has the levels that at gives, so weights cannot come from the data.")
        return _totals({name: at[kept] for name, at in places.items()}, weights[kept])

    def nests(self) -> list[Cells]:
        """For each chain of nested factors, the combinations that exist."""
        factors = {name: self.inputs[name].values for name in self.values if self.inputs[name].levels}
        found = []
        for chain in _nests_in({name: np.nan_to_num(at + 1).astype(int) for name, at in factors.items()}):
            places = {name: self._places(name) for name in chain}
            if (rows := np.all([at >= 0 for at in places.values()], axis=0)).any():
                cells = _totals({name: at[rows] for name, at in places.items()}, np.ones(rows.sum()))
                found.append(cells._replace(weights=_equal_shares(cells.places)))
        return found


class Weighting:
    """How the columns that are not `kept` are averaged over."""

    def __init__(self, grid: ReferenceGrid, kept: Sequence[str], weights: Weights) -> None:
        self.grid, self.kept = grid, kept
        self.averaged = [name for name, values in grid.values.items() if name not in kept and len(values) > 1]
        weights = "equal" if isinstance(weights, str) and not self.averaged else weights
        self._rule = weights if isinstance(weights, str) else "proportional"
        self.is_by_cell = self._rule in ("cells", "flat")
        """Whether the weights differ from one mean to another."""
        if not isinstance(weights, str):
            given, count = np.ravel(as_numbers(weights, "weights")), prod(grid.sizes(self.averaged))
            if len(given) != count or not (np.isfinite(given).all() and given.min() >= 0 and given.any()):
                over = ", ".join(self.averaged) or "none"
                raise RglmError(
                    f"weights needs {count:,} numbers, not negative and not all zero: one for each "
                    f"combination of the levels averaged over ({over})."
                )
            self._known = grid.every(self.averaged)._replace(weights=given)
        else:
            self._known = grid.every(()) if self._rule == "equal" else grid.observed()
        # Nesting always aliases some coefficients.
        is_aliased = not grid.model.parameters.is_estimated.all()
        self.nests = grid.nests() if isinstance(weights, str) and is_aliased and not self.is_by_cell else []
        if self._rule == "proportional":  # joint frequencies already keep to the cells that exist
            self.nests = [nest for nest in self.nests if not nest.places.keys().isdisjoint(kept)]

    def depends_on(self, name: str) -> bool:
        """Whether the weights differ between the values of this kept column."""
        return self.is_by_cell or any(name in nest.places for nest in self.nests)

    def cells(self, kept: Sequence[str], averaged: Sequence[str]) -> Cells:
        """Over some of the columns; the others are summed out. Groups count the combinations of `kept`."""
        grid, known = self.grid, self._known
        if self._rule == "flat":
            known = known._replace(weights=np.ones(len(known.weights)))
        asked = [*kept, *averaged]
        joint = [name for name in (asked if self.is_by_cell else averaged) if name in known.places]
        joint = [name for name in joint if not any(name in nest.places for nest in self.nests)]
        sources = [(known, [name]) for name in joint] if self._rule == "outer" else [(known, joint)]
        for nest in self.nests:
            names = [name for name in asked if name in nest.places]
            sources.append((nest if self._rule == "equal" else known, names))
        cells = grid.every([name for name in asked if not any(name in names for _, names in sources)])
        for source, names in sources:
            margin = _totals({name: source.places[name] for name in names}, source.weights)
            cells = cells.crossed(margin, grid.width)
        return cells._replace(groups=cells.groups + self.group_of(cells.places, kept))

    def group_of(self, places: Mapping[str, Ints], names: Sequence[str]) -> Any:
        sizes = self.grid.sizes(names)
        return np.ravel_multi_index([places[name] for name in names], sizes, order="F") if names else 0

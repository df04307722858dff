"""Evaluates a model's function of a block on its fitted rows or on new ones; lazily, for a Dask frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd

from rglm.design.dask.passes import project
from rglm.design.design import Design, NewRows
from rglm.model.observations import AnyObservations
from rglm.model.partitioned import lazily, series_or_frame
from rglm.model.parts import new_rows
from rglm.printing.numbers import format_number
from rglm.printing.report import FrozenReport
from rglm.printing.row_matrix import RowMatrix, RowVector, rows_text
from rglm.rlang.table import is_partitioned
from rglm.solver.linalg.aliasing import dependencies, is_wide
from rglm.solver.linalg.information import Information
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.layout import Layout
from rglm.solver.rows.levels import LevelBasis, fitting_basis
from rglm.solver.rows.reduce import Rows, each_block
from rglm.support.arguments import match_arg
from rglm.support.arrays import Bools, Floats
from rglm.support.conditions import warn

AnyModel = TypeVar("AnyModel")
BlockFunction = Callable[[Block], Floats]
Recipe = Callable[[Layout], BlockFunction]
"""New rows may be laid out otherwise than the fitted ones, so what is computed waits for the layout."""


class PredictionList(FrozenReport):
    """Several results for the same rows, which R gives as a list."""

    def components(self) -> dict[str, Any]:
        """Under R's names. One that is None is left out."""
        raise NotImplementedError

    def keys(self) -> list[str]:
        return [name for name, value in self.components().items() if value is not None]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> Any:
        dotted = str(name).rstrip("_").replace("_", ".")
        return self.components()[match_arg(dotted, self.keys(), "The component")]

    def text(self) -> str:
        return "\n".join(f"${name}\n{_component_text(self[name])}\n" for name in self.keys())


def _component_text(value: Any) -> str:
    if isinstance(value, float):
        return f"[1] {format_number(value)}"
    return f"[1] {value!s}" if np.isscalar(value) else rows_text(value)


class PredictionWithErrors(PredictionList):
    """What `predict` gives with `se_fit=True`: R's list of `fit`, `se.fit` and `residual.scale`."""

    def __init__(
        self, fit: Any, se_fit: Any, residual_scale: float, df: int | None = None, note: str = ""
    ) -> None:
        self.fit, self.se_fit, self.residual_scale, self.df = fit, se_fit, residual_scale, df
        self.note = note

    def text(self) -> str:
        return "\n".join(filter(None, [super().text(), self.note]))

    def components(self) -> dict[str, Any]:
        return {"fit": self.fit, "se.fit": self.se_fit, "df": self.df, "residual.scale": self.residual_scale}


class ColumnFacts(NamedTuple):
    """What prediction needs to know of the fitted rows."""

    means: Floats
    null_space: Floats
    """A row is estimable if these columns move it by less than 1.

    There is one for each aliased coefficient. With an eliminated factor, or far more columns than rows,
    there are a few random sums of those.
    """


def column_facts(rows: Rows, is_aliased: bool) -> ColumnFacts:
    layout = rows.layout
    whole = Basis(layout, np.arange(layout.n_columns))
    means = (
        whole.gradient(rows.reduce(lambda block: block.cross(np.ones(len(block.outcome.y))))) / rows.n_rows
    )
    null_space = np.zeros((whole.size, 0))
    if is_aliased:
        basis = fitting_basis(layout, whole.columns)
        _, null_space, empty = dependencies(rows, basis)
        if is_wide(rows, basis):
            squares = rows.reduce(lambda block: np.square(basis.matrix(block)).sum(axis=0))
        else:
            squares = Information.of(rows, basis, lambda block: np.ones(len(block.outcome.y))).diagonal()
        sizes = np.sqrt(squares / rows.n_rows) + 1e-6 * abs(layout.centres)
        scales = sizes @ abs(null_space)
        null_space = null_space / (1e-6 * np.where(scales > 0, scales, 1))
        if isinstance(basis, LevelBasis) or is_wide(rows, basis):
            random = np.random.default_rng(0)
            null_space = null_space @ random.uniform(1, 2, (len(scales), min(len(scales), 4)))
            null_space = np.column_stack([null_space, np.zeros(basis.size)])
            null_space[empty, -1] = 1e6 * random.uniform(1, 2, len(empty))
        null_space = basis.uncentred(null_space)
    return ColumnFacts(means + layout.centres, null_space)


class Estimability(NamedTuple):
    """The names of the aliased columns, and `ColumnFacts.null_space`."""

    aliased: list[str]
    null_space: Floats

    def warn_of(self, is_arbitrary: Bools) -> None:
        if count := np.count_nonzero(is_arbitrary):
            warn(
                f"The fit is rank-deficient, and the prediction for {count} of these rows is arbitrary: it "
                f"depends on an aliased coefficient ({', '.join(self.aliased[:8])}), which is taken as zero."
            )


class _Predicts(Protocol):
    @property
    def designs(self) -> Mapping[str, Design]: ...
    @property
    def centres(self) -> Floats: ...
    @property
    def observations(self) -> AnyObservations: ...
    def estimability(self) -> Estimability | None: ...


def without_rows(model: AnyModel) -> AnyModel:
    """A copy that is light enough to go to the workers of a Dask cluster."""
    light = copy(model)
    vars(light)["_observations"] = None
    return light


class _Replay(NamedTuple):
    """What new rows need of a model. It is small, so it can be sent to the partitions of a Dask frame."""

    designs: tuple[Design, ...]
    centres: Floats
    estimability: Estimability | None

    def values(self, new: NewRows, recipe: Recipe) -> Floats:
        layout = Layout(new.matrix, self.centres, new.matrix.n_rows)
        outcome = Outcome(np.zeros(new.matrix.n_rows), None, new.offset)
        return np.concatenate(list(each_block(new.matrix, outcome, layout, recipe(layout))))

    def read(self, newdata: Any) -> NewRows:
        new = new_rows(self.designs, newdata)
        if (found := self.estimability) is None:
            return new

        def recipe(layout: Layout) -> BlockFunction:
            raw = layout.raw(found.null_space)
            return lambda block: abs(block.times(raw)).max(axis=1, initial=0)

        found.warn_of(self.values(new, recipe) > 1)
        return new

    def labelled(self, new: NewRows, recipe: Recipe, columns: list[str] | None) -> Any:
        return series_or_frame(new.spread(self.values(new, recipe)), new.index, columns)

    def of_part(self, recipe: Recipe, columns: list[str] | None, part: pd.DataFrame) -> Any:
        return self.labelled(self.read(part), recipe, columns)


class Predictor:
    """New rows are read once, however many recipes are evaluated on them."""

    def __init__(self, model: _Predicts, newdata: Any) -> None:
        self.model, self.newdata = model, newdata
        if newdata is not None:
            self.replay = _Replay((*model.designs.values(),), model.centres, model.estimability())
            self.new = None if is_partitioned(newdata) else self.replay.read(newdata)

    def _on_new_rows(self, recipe: Recipe, columns: list[str] | None) -> Any:
        if self.new is None:
            data = project(self.newdata, [name for each in self.replay.designs for name in each.inputs])
            return lazily(data, partial(self.replay.of_part, recipe, columns), columns)
        return self.replay.labelled(self.new, recipe, columns)

    def series(self, recipe: Recipe) -> Any:
        if self.newdata is not None:
            series = self._on_new_rows(recipe, None)
            return RowVector(series) if isinstance(series, pd.Series) else series
        return self.model.observations.series(recipe(self.model.observations.rows.layout))

    def frame(self, recipe: Recipe, columns: list[str]) -> Any:
        if self.newdata is not None:
            frame = self._on_new_rows(recipe, columns)
        else:
            frame = self.model.observations.frame(recipe(self.model.observations.rows.layout), columns)
        return RowMatrix(frame) if isinstance(frame, pd.DataFrame) else frame

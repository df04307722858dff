"""Means over a reference grid, with their gradients in the parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from rglm.contract.capabilities import HasPredictors
from rglm.inference.effects.delta import ROUNDING, Average, Averager
from rglm.inference.effects.estimability import TOLERANCE, EstimableRows
from rglm.inference.effects.scenarios import ChangedRows, Scenarios
from rglm.inference.means.modes import Mode
from rglm.inference.means.reference import Cells, ReferenceGrid, Weighting
from rglm.rlang.nodes import Node, names_in
from rglm.support.arrays import Bools, Floats
from rglm.support.conditions import RglmError


class Estimates(NamedTuple):
    """Functions of the parameters, with aliased ones at zero."""

    values: Floats
    gradient: Floats
    noise: Floats
    drift: Floats
    """How far each moves under a change of the parameters that the data cannot see. Zero if estimable."""

    @property
    def average(self) -> Average:
        return Average(self.values, self.gradient, self.noise)

    def combined(self, weights: Any) -> Estimates:
        """`weights` is a sparse matrix. A combination can be estimable though its parts are not."""
        drift = weights @ self.drift
        drift[abs(drift) <= 1e-9 * (abs(weights) @ abs(self.drift))] = 0
        return Estimates(weights @ self.values, weights @ self.gradient, abs(weights) @ self.noise, drift)

    def losing(self, lost: Bools) -> Estimates:
        """With these not estimable, alone or in any combination."""
        drift = np.where(lost, np.random.default_rng(0).uniform(1, 2, len(lost)), self.drift)
        gradient, noise = (np.where(lost[:, None], 0, part) for part in (self.gradient, self.noise))
        return Estimates(np.where(lost, 0, self.values), gradient, noise, drift)


class _CellRows:
    """Some cells as each linear predictor's rows; with a `trend`, also their derivatives by that column."""

    def __init__(self, grid: ReferenceGrid, cells: Cells, trend: str | None) -> None:
        frame, rows, slopes = grid.frame(cells), {}, {}
        for key, (design, held) in grid.designs.items():
            scenarios = Scenarios(design, frame, lenient=True)
            for number, vector in scenarios.vectors.items():
                if vector.missing().any() or not np.isfinite(vector.data).all():
                    name = "The offset" if number < 0 else design.terms.names[number]
                    raise RglmError(
                        f"{name} has no value at some point of the grid. Choose others with at=, or make it "
                        "a column of the data."
                    )
            own = scenarios.at({})
            rows[key] = own._replace(offset=own.offset + held)
            slopes[key] = list(scenarios.derivatives(trend)) if trend else []
        designs = [each.design for each in grid.model.predictors]
        self.rows: list[ChangedRows] = [rows[design] for design in designs]
        self.pieces = [(n, piece) for n, design in enumerate(designs) for piece in slopes[design]]
        self._is_trend = trend is not None

    def average(self, averager: Averager) -> Average:
        return averager.slope(self.rows, self.pieces) if self._is_trend else averager.prediction(self.rows)

    def offset(self, number: int) -> Any:
        if self._is_trend:
            return sum(piece.offset for n, piece in self.pieces if n == number)
        return self.rows[number].offset


def _reading(nodes: Sequence[Node | None], among: set[str]) -> frozenset[str]:
    return frozenset(name for node in nodes if node is not None for name in names_in(node) if name in among)


def _predictor_means(weighting: Weighting, trend: str | None) -> tuple[Floats, Floats, Floats, Bools]:
    """Each mean's row, its noise and its offset in each linear predictor, and whether it has any cells.

    A term is averaged only over the columns that it reads, so the whole grid is never built.
    """
    grid, model, means = weighting.grid, weighting.grid.model, weighting.grid.every(weighting.kept)
    varied = {*weighting.kept, *weighting.averaged}
    # By the columns that they read: the positions of parameters, and the predictors whose offsets do so.
    positions: dict[frozenset[str], list[int]] = {}
    offsets: dict[frozenset[str], list[int]] = {}
    for number, (_, key, places) in enumerate(model.predictors):
        design = grid.designs[key][0]
        terms = [(), *design.terms.members]
        reads = [_reading([design.variables[n].expression for n in term], varied) for term in terms]
        for place, term in zip(places[places >= 0], design.assign[places >= 0], strict=True):
            positions.setdefault(reads[term], []).append(place)
        offsets.setdefault(_reading(design.offsets, varied), []).append(number)
    shape = len(means.weights), len(model.predictors)
    matrix, offset = np.zeros((*shape, len(model.parameters.values))), np.zeros(shape)
    noise, has_cells = np.zeros(matrix.shape), np.ones(shape[0], dtype=bool)
    for read in dict.fromkeys([*positions, *offsets]):
        kept = [name for name in weighting.kept if name in read or weighting.depends_on(name)]
        cells = weighting.cells(kept, [name for name in weighting.averaged if name in read])
        (groups, codes), rows = np.unique(cells.groups, return_inverse=True), _CellRows(grid, cells, trend)
        wanted = means.groups + weighting.group_of(means.places, kept)
        at = np.minimum(np.searchsorted(groups, wanted), len(groups) - 1)
        has_cells &= groups[at] == wanted
        if read in positions:
            found = rows.average(Averager(model, True, codes, cells.weights))
            for whole, part in ((matrix, found.gradient), (noise, found.noise)):
                whole[..., positions[read]] = part[:, positions[read]].reshape(len(groups), shape[1], -1)[at]
        for number in offsets.get(read, ()):
            sums = np.bincount(codes, cells.weights * rows.offset(number))
            offset[:, number] = (sums / np.bincount(codes, cells.weights))[at]
    return matrix, noise, offset, has_cells


def _linear_means(weighting: Weighting, mode: Mode, trend: str | None) -> Estimates:
    model = weighting.grid.model
    matrix, noise, offset, has_cells = _predictor_means(weighting, trend)
    values, count = np.nan_to_num(model.parameters.values), len(model.predictors)
    mixing = mode.value(np.eye(count), np.zeros(len(values)))
    gradient = np.einsum("mkp,kl->lmp", matrix, mixing)
    noise = np.einsum("mkp,kl->lmp", noise, abs(mixing))
    in_predictors = np.concatenate([each.positions for each in model.predictors])
    thresholds = [] if trend else np.setdiff1d(np.arange(len(values)), in_predictors).tolist()
    for position in thresholds:
        gradient[..., position] = mode.value(np.zeros((1, count)), np.eye(1, len(values), position)[0]).T
        noise[..., position] = ROUNDING * abs(gradient[..., position])
    drift = np.zeros(offset.shape)
    for n, direction in enumerate(EstimableRows(model).directions):
        if direction is not None:
            places = model.predictors[n].positions
            moves = matrix[:, n, places[places >= 0]] @ direction[places >= 0]
            if trend:
                moves *= weighting.grid.inputs[trend].known.std()
            else:
                moves += direction[places < 0].sum()
            drift[:, n] = np.where(abs(moves) > TOLERANCE, moves * np.sqrt(n + 1), 0)
    gradient, noise = np.concatenate(gradient), np.concatenate(noise)
    means = gradient @ values + (offset @ mixing).T.ravel()
    found = Estimates(means, gradient, noise, (drift @ mixing).T.ravel())
    return found if has_cells.all() else found.losing(np.tile(~has_cells, mixing.shape[1]))


class _InMode:
    """Stands for the model before an `Averager`, with a mode's value as its response."""

    response_slope: Any = HasPredictors.response_slope
    response_bend: Any = HasPredictors.response_bend

    def __init__(self, model: HasPredictors, mode: Mode) -> None:
        self.predictors, self.parameters = model.predictors, model.parameters
        self.response, self.outcomes = mode.value, mode.levels
        if mode.value == model.response:
            self.response_slope, self.response_bend = model.response_slope, model.response_bend


def _curved_means(weighting: Weighting, mode: Mode, trend: str | None) -> Estimates:
    grid, model, width = weighting.grid, weighting.grid.model, len(mode.levels) or 1
    count = len(grid.every(weighting.kept).weights)
    cells = weighting.cells(weighting.kept, weighting.averaged)
    (groups, codes), rows = np.unique(cells.groups, return_inverse=True), _CellRows(grid, cells, trend)
    found = rows.average(Averager(cast(HasPredictors, _InMode(model, mode)), False, codes, cells.weights))
    # A mean without cells takes the first group's figures until it is marked as lost.
    places = np.zeros(count, dtype=int)
    places[groups] = np.arange(len(groups))
    found = found.take((places * width + np.arange(width)[:, None]).ravel())
    lost = np.ones(count, dtype=bool)
    unseen = np.isnan(sum(own.offset for own in EstimableRows(model).masked(rows.rows)))
    lost[groups] = np.bincount(codes, cells.weights * unseen) > 0
    return Estimates(*found, np.zeros(count * width)).losing(np.tile(lost, width))


def marginal_means(weighting: Weighting, mode: Mode, trend: str | None) -> Estimates:
    """One for each combination of the kept columns, the first fastest, and each level of the mode."""
    return (_linear_means if mode.is_linear else _curved_means)(weighting, mode, trend)

"""Which rows have a prediction that does not depend on the values taken for aliased coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from rglm.contract.capabilities import HasLikelihood, HasParameters, HasPredictors, LinearPredictor
from rglm.inference.effects.scenarios import ChangedRows, Scenarios
from rglm.rlang.vector import some
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import warn

NOT_ESTIMABLE = "NA: not estimable, because the data cannot tell some coefficients apart."
_CELLS_AT_ONCE = 2**22
TOLERANCE = 1e-6


@singledispatch
def absorbed_groups(model: HasPredictors) -> Ints | None:
    """Each fitted row's group, if every group has an intercept that is not estimated, as matched sets do."""
    return None


def _unseen_direction(model: HasPredictors, predictor: LinearPredictor) -> Floats | None:
    """A change in the coefficients that moves no fitted row, and every row that is not estimable."""
    is_aliased = np.append(~model.parameters.is_estimated, False)[predictor.positions]
    if not is_aliased.any():
        return None
    design, width = predictor.design, len(is_aliased)
    is_used = model.observations.prior_weights() > 0
    frame, leaders = model.observations.variables()[is_used], None
    if (groups := absorbed_groups(model)) is not None:
        _, firsts, codes = np.unique(groups[is_used], return_index=True, return_inverse=True)
        leaders = firsts[codes]

    def matrix(at: slice | Ints) -> Floats:
        return Scenarios(design, frame.iloc[at]).at({}).matrix.to_array()

    upper, step = np.zeros((0, width)), max(_CELLS_AT_ONCE // width, width)
    for start in range(0, len(frame), step):
        rows = matrix(block := slice(start, start + step))
        if leaders is not None:  # such a fit sees only differences within a group
            rows[:, 1:] -= matrix(leaders[block])[:, 1:]
        upper = np.asarray(np.linalg.qr(np.vstack([upper, rows]), mode="r"))
    # Below its first row, the factor is that of the centred columns.
    first = int(design.terms.intercept)
    spreads = np.linalg.norm(upper[first:], axis=0) / np.sqrt(len(frame))
    spreads = np.where(spreads > 1e-12 * abs(upper[0]), spreads, 1)
    direction = np.where(is_aliased, np.random.default_rng(0).uniform(1, 2, width), 0) / spreads
    free = np.flatnonzero(~is_aliased[first:]) + first
    scaled = np.linalg.lstsq(upper[first:, free] / spreads[free], upper[first:] @ direction, None)[0]
    direction[free] = -scaled / spreads[free]
    if first:
        direction[0] -= upper[0] @ direction / upper[0, 0]
    return direction


class EstimableRows:
    """Without the fitted rows at hand it cannot tell, and warns.

    `counted` marks the rows that matter: one without weight in an average need not be estimable.
    """

    def __init__(self, model: HasPredictors, counted: Bools | bool = True) -> None:
        self._counted = counted
        self.found_any = False
        """Whether any row so far was not estimable."""
        self.directions: list[Floats | None] = [None] * len(model.predictors)
        """For each linear predictor, a change in its coefficients that only inestimable rows feel."""
        if model.has_rows_in_memory:
            self.directions = [_unseen_direction(model, each) for each in model.predictors]
        elif aliased := model.parameters.aliased_names:
            warn(
                f"The fit is rank-deficient, and its aliased coefficients ({some(aliased)}) are taken as "
                "zero. Some effects depend on that choice: leave out the terms that repeat others."
            )

    def _with_gaps(self, rows: ChangedRows, moves: Floats) -> ChangedRows:
        if not (is_moved := (abs(moves) > TOLERANCE) & self._counted).any():
            return rows
        self.found_any = True
        return rows._replace(offset=np.where(is_moved, np.nan, rows.offset))

    def masked(self, rows: Sequence[ChangedRows]) -> list[ChangedRows]:
        """Each linear predictor's rows, with an offset of NaN in those that are not estimable."""
        pairs = zip(rows, self.directions, strict=True)
        return [own if way is None else self._with_gaps(own, own.matrix.times(way)) for own, way in pairs]

    def masked_slopes(
        self, pieces: Sequence[tuple[int, ChangedRows]], spread: float
    ) -> list[tuple[int, ChangedRows]]:
        """The same for pieces that add up to derivatives by a column, which has this spread."""
        moves: dict[int, Floats] = {}
        for n, piece in pieces:
            if (direction := self.directions[n]) is not None:
                moves[n] = moves.get(n, 0) + piece.matrix.times(direction)
        return [(n, self._with_gaps(own, moves[n] * spread) if n in moves else own) for n, own in pieces]


def separation_notes(model: HasParameters) -> list[str]:
    """For whatever rests on Wald's approximation, which fails at an infinite estimate."""
    is_separated = isinstance(model, HasLikelihood) and bool(model.infinite_parameters().any())
    return ["Separation: the limits and tests do not hold."] * is_separated

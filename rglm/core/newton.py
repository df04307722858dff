"""Newton's method with a line search, for a sum over rows. It never goes uphill."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from rglm.core.basis import Basis
from rglm.core.block import Block, Gram, Outcome
from rglm.core.least_squares import cholesky, qr, solve_normal, stack
from rglm.core.likelihood import Exact
from rglm.core.rows import Rows
from rglm.support.arrays import Floats

Objective: TypeAlias = Callable[[Outcome, Floats], Exact]
"""Each row's share of what is minimised, from its linear predictor."""

_MOST_STEPS = 300


class Descent(NamedTuple):
    parameters: Floats
    value: float
    gain: float
    """What the last Newton step promised."""
    steps: int
    converged: bool


class Newton:
    def __init__(self, rows: Rows, basis: Basis, objective: Objective) -> None:
        self.rows, self.basis, self.objective = rows, basis, objective

    def _at(self, parameters: Floats) -> Callable[[Block], Exact]:
        basis, objective, raw = self.basis, self.objective, self.basis.raw(parameters)
        return lambda block: objective(block.outcome, basis.view(block).predictor(raw))

    def value(self, parameters: Floats) -> float:
        at = self._at(parameters)
        value = self.rows.reduce(lambda block: float(at(block).deviance.sum()))
        return value if np.isfinite(value) else np.inf

    def _step(self, parameters: Floats) -> tuple[Floats, float]:
        at, basis = self._at(parameters), self.basis

        def derivatives(block: Block) -> tuple[Floats, Gram]:
            now, view = at(block), basis.view(block)
            return view.cross(now.score), view.gram(now.curvature, signed=True)

        def convex_weights(block: Block) -> tuple[Floats, None]:
            now = at(block)
            return np.maximum(abs(now.curvature), 1e-6 * now.information), None

        raw_gradient, gram = self.rows.reduce(derivatives)
        gradient = basis.gradient(raw_gradient)
        upper = cholesky(basis.gram(gram), 1e13)
        if upper is None:
            upper = qr(self.rows, basis, convex_weights)
            # A slight ridge keeps the step finite where the rows' weights have vanished.
            upper = stack(upper, np.diag(1e-11 * abs(upper).max(axis=0) + 1e-100))
        step = solve_normal(upper, gradient)
        return step, float(step @ gradient)

    def _search(
        self, parameters: Floats, value: float, step: Floats, gain: float, enough: float
    ) -> tuple[Floats, float]:
        reached = self.value(parameters + step)
        # Falling by more than promised is the sign of a long, flat valley.
        if value - reached > 1.1 * gain:
            while (further := self.value(parameters + 2 * step)) < reached - enough:
                step, reached = 2 * step, further
        shrink = 0.5
        while not reached < value and gain > 1e-3 * enough:
            step, gain = shrink * step, shrink * gain
            reached = self.value(parameters + step)
            shrink = 0.5 if gain < 1e3 * abs(value) else 1e-2
        return (parameters + step, reached) if reached <= value else (parameters, value)

    def minimise(self, parameters: Floats, floor: float, precision: float = 1e-13) -> Descent:
        """Descend until a step gains less than `precision` times the value, or than `floor`."""
        value, gain = self.value(parameters), np.inf
        for steps in range(_MOST_STEPS):
            step, gain = self._step(parameters)
            if not np.isfinite(gain):
                break
            enough, before = precision * abs(value) + floor, value
            if gain <= enough:
                # Rounding hides so small a fall, but the step still sharpens the parameters.
                reached = self.value(parameters + step)
                if reached <= value + enough:
                    parameters, value = parameters + step, reached
                return Descent(parameters, value, gain, steps + 1, True)
            parameters, value = self._search(parameters, value, step, gain, enough)
            if not value < before:
                return Descent(parameters, value, gain, steps + 1, gain <= 1e6 * enough)
        return Descent(parameters, value, gain, _MOST_STEPS, False)

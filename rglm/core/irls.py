"""Iteratively reweighted least squares, with R's start, step halving and stopping rule."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np

from rglm.core.aliasing import may_be_aliased
from rglm.core.basis import Basis
from rglm.core.block import Block, Gram
from rglm.core.control import Control
from rglm.core.family import Family
from rglm.core.least_squares import cholesky, condition_limit, qr, solve_normal, solve_upper
from rglm.core.likelihood import Working, starting_predictor, working
from rglm.core.rows import Rows
from rglm.core.verify import Audit, audit
from rglm.support.arrays import Floats


class RankInDoubt(Exception):
    """The first least-squares problem did not show that the columns are independent."""


class Iterate(NamedTuple):
    """Where the iteration stopped."""

    parameters: Floats
    deviance: float
    upper: Floats
    """The factor of the last solve, whose weights lag one step behind, as R's standard errors do."""
    weights_at: Floats | None
    """The coefficients that gave those weights; None for the family's starting means."""
    iterations: int
    converged: bool
    audit: Audit | None


class _Sums(NamedTuple):
    deviance: float
    gradient: Floats
    gram: Gram | None
    audit: Audit | None


class _Iteration:
    def __init__(self, rows: Rows, family: Family, basis: Basis, start: Floats | None) -> None:
        self.rows, self.family, self.basis, self.start = rows, family, basis, start
        self.parameters = np.zeros(basis.size) if start is None else basis.parameters(start)
        # A start that moves a held coefficient only gives the first weights, as R's etastart does.
        self.is_inside = start is not None and np.array_equal(
            np.delete(np.nan_to_num(start), basis.columns), np.delete(basis.held, basis.columns)
        )
        self.needs_qr = False

    def sweep(self, parameters: Floats, *, gram: bool, last_step: Floats | None = None) -> _Sums:
        """One pass over the rows. Given the step that led here, it also audits the result."""
        family, basis = self.family, self.basis
        raw = basis.raw(parameters)
        raw_step = None if last_step is None else basis.raw_step(last_step)

        def of_block(block: Block) -> _Sums:
            view = basis.view(block)
            eta = view.predictor(raw)
            now = working(family, view, eta)
            checked = None if raw_step is None else audit(family, view, now, view.times(raw_step))
            return _Sums(
                now.deviance, view.cross(now.score), view.gram(now.weights) if gram else None, checked
            )

        return self.rows.reduce(of_block)

    def first_sweep(self) -> _Sums:
        if self.is_inside:
            return self.sweep(self.parameters, gram=True)
        state, basis = self._state(), self.basis

        def of_block(block: Block) -> _Sums:
            now, view = state(block), basis.view(block)
            return _Sums(now.deviance, view.cross(now.score), view.gram(now.weights), None)

        return self.rows.reduce(of_block)

    def _state(self) -> _State:
        start = None if self.start is None else self.basis.layout.raw(self.start)
        return _State(self.family, self.basis, self.basis.raw(self.parameters), self.is_inside, start)

    def solve(self, sums: _Sums) -> tuple[Floats, Floats]:
        """The factor of the weighted columns, and the step."""
        if sums.gram is not None and not self.needs_qr:
            upper = cholesky(self.basis.gram(sums.gram), condition_limit(self.rows, self.basis))
            if upper is not None:
                return upper, solve_normal(upper, self.basis.gradient(sums.gradient))
        self.needs_qr = True
        both = qr(self.rows, self.basis, self._state().least_squares)
        return both[:-1, :-1], solve_upper(both[:-1, :-1], both[:-1, -1])


class _State(NamedTuple):
    """The least-squares problem for the step from `raw`."""

    family: Family
    basis: Basis
    raw: Floats
    is_inside: bool
    start: Floats | None

    def __call__(self, block: Block) -> Working:
        eta = self.basis.view(block).predictor(self.raw)
        if self.is_inside:
            return working(self.family, block, eta)
        first = (
            starting_predictor(self.family, block.outcome)
            if self.start is None
            else block.predictor(self.start)
        )
        now = working(self.family, block, first)
        return now._replace(score=now.score + now.weights * (first - eta))

    def least_squares(self, block: Block) -> tuple[Floats, Floats]:
        now = self(block)
        return now.weights, np.where(now.weights > 0, now.score / np.sqrt(now.weights), 0.0)


def iterate(
    rows: Rows, family: Family, basis: Basis, start: Floats | None, control: Control, *, full_rank: bool
) -> Iterate | None:
    """R's result, or None where R stops with an error. Unless `full_rank` is known, may raise RankInDoubt."""
    run = _Iteration(rows, family, basis, start)
    sums, weights_at = run.first_sweep(), start
    if not full_rank:
        upper = cholesky(basis.gram(sums.gram or []), condition_limit(rows, basis))
        if upper is None or may_be_aliased(basis, upper) or sums.deviance == inf:
            raise RankInDoubt
        step = solve_normal(upper, basis.gradient(sums.gradient))
    elif sums.deviance == inf:
        return None
    else:
        upper, step = run.solve(sums)
    for iteration in range(1, control.maxit + 1):
        threshold = control.epsilon * (abs(sums.deviance) + 0.1)
        # The fall in deviance can be foreseen, so the last pass audits instead of building a matrix.
        closing = run.is_inside and step @ basis.gradient(sums.gradient) < 1.5 * threshold
        needs_gram = not (closing or run.needs_qr or family.is_linear)
        for _ in range(control.maxit + 1 if run.is_inside else 1):
            reached = run.sweep(run.parameters + step, gram=needs_gram, last_step=step if closing else None)
            if reached.deviance < inf or not np.isfinite(step).all():
                break
            step = step / 2
        if reached.deviance == inf:
            return None
        if control.trace:
            print(f"Deviance = {reached.deviance:.7g} Iterations - {iteration}")
        converged = abs(reached.deviance - sums.deviance) < control.epsilon * (abs(reached.deviance) + 0.1)
        run.parameters, run.is_inside, sums = run.parameters + step, True, reached
        if converged or iteration == control.maxit:
            break
        weights_at = basis.coefficients(run.parameters)
        if family.is_linear and not run.needs_qr:  # its weights never change
            step = solve_normal(upper, basis.gradient(sums.gradient))
            continue
        if sums.gram is None and not run.needs_qr:
            sums = run.sweep(run.parameters, gram=True)
        upper, step = run.solve(sums)
    checked = None
    if converged and not run.needs_qr:
        sums = sums if sums.audit else run.sweep(run.parameters, gram=False, last_step=step)
        gradient = basis.gradient(sums.gradient)
        checked = sums.audit and sums.audit._replace(gain=float(gradient @ solve_normal(upper, gradient)))
    return Iterate(run.parameters, sums.deviance, upper, weights_at, iteration, converged, checked)

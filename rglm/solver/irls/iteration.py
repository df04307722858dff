"""Iteratively reweighted least squares, with R's start, step halving and stopping rule."""

from __future__ import annotations

from functools import partial
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import Working, starting_predictor, working
from rglm.solver.irls.control import Control
from rglm.solver.linalg.aliasing import may_be_aliased
from rglm.solver.linalg.information import Eliminated, Factorisation, Information, qr_solution
from rglm.solver.linalg.least_squares import condition_limit
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Gram
from rglm.solver.rows.levels import LevelBasis
from rglm.solver.rows.reduce import Rows
from rglm.solver.verify.audit import Audit, Iterate, audit
from rglm.support.arrays import Bools, Floats

_SINGLE_FROM = 1e8  # multiplications in X'WX
_SINGLE_FROM_COLUMNS = 50  # with fewer, refining the step costs more than single precision saves
_SINGLE_CONDITION = 1e3
_DRIFT = 0.9  # a level without events moves by 1 or more in every iteration
_SETTLED = 1e-6  # the fall in deviance that is left to all other parameters, for a dispersion of 1


class PossibleAliasing(Exception):
    """The first least-squares problem did not show that the columns are independent."""


class _WorkingSums(NamedTuple):
    deviance: float
    gradient: Floats
    gram: Gram | None
    audit: Audit | None


class _State(NamedTuple):
    """The current parameters, with the functions of a block that IRLS needs. It holds no rows."""

    family: Family
    basis: Basis
    parameters: Floats
    raw: Floats
    gives_weights: bool = True
    """Whether the working weights come from the parameters. Before the first step they may not."""
    raw_start: Floats | None = None
    """The raw coefficients that give the weights otherwise; None for the family's starting means."""

    def moved(self, step: Floats) -> _State:
        parameters = self.parameters + step
        return _State(self.family, self.basis, parameters, self.basis.raw(parameters))

    def at(self, block: Block, view: Block) -> Working:
        if self.gives_weights:
            return working(self.family, view, view.predictor(self.raw))
        if self.raw_start is None:
            first = starting_predictor(self.family, block.outcome)
        else:
            first = block.predictor(self.raw_start)
        now = working(self.family, view, first)
        if np.count_nonzero(self.raw) or view.outcome.offset is not None:
            first -= view.predictor(self.raw)
        return Working(now.deviance, now.weights, now.score + now.weights * first, now.is_clamped)

    def sums(self, precision: type | None, raw_step: Floats | None, block: Block) -> _WorkingSums:
        view = self.basis.view(block)
        now = self.at(block, view)
        checked = None if raw_step is None else audit(self.family, view, now, view.times(raw_step))
        gram = None if precision is None else view.gram(now.weights, precision=precision)
        return _WorkingSums(now.deviance, view.cross(now.score), gram, checked)

    def residual(self, raw_step: Floats, block: Block) -> Floats:
        """What the step leaves of the normal equations: X'(score - W X step)."""
        view = self.basis.view(block)
        now = self.at(block, view)
        return view.cross(now.score - now.weights * view.times(raw_step))

    def least_squares(self, block: Block) -> tuple[Floats, Floats]:
        now = self.at(block, self.basis.view(block))
        return now.weights, np.where(now.weights > 0, now.score / np.sqrt(now.weights), 0.0)


def _first_state(family: Family, basis: Basis, start: Floats | None) -> _State:
    parameters = np.zeros(basis.size) if start is None else basis.parameters(start)
    state = _State(family, basis, parameters, basis.raw(parameters), False)
    if start is None:
        return state
    # A start that moves a held coefficient only gives the first weights, as R's etastart does.
    gives_weights = not np.delete(np.nan_to_num(start) - basis.held, basis.columns).any()
    return state._replace(gives_weights=gives_weights, raw_start=basis.layout.raw(start))


class _LeastSquares:
    """Solves each weighted least-squares problem: by Cholesky, or by QR if it is ill conditioned.

    A wide model's early X'WX are summed in single precision, and iterative refinement then gives
    each step its double-precision digits. The matrix behind the standard errors is always double.
    """

    def __init__(self, rows: Rows, family: Family, basis: Basis, checks_rank: bool) -> None:
        self.rows, self.basis, self.checks_rank = rows, basis, checks_rank
        self.needs_qr = self.is_single = self.was_single = self.was_well_conditioned = False
        is_large = rows.n_rows * basis.size**2 > _SINGLE_FROM and basis.size >= _SINGLE_FROM_COLUMNS
        self.may_be_single = is_large and not rows.layout.sizes and not family.is_linear

    def sweep(
        self, state: _State, *, gram: bool, single: bool = False, last_step: Floats | None = None
    ) -> _WorkingSums:
        """One pass over the rows. Given the last step, it also gathers the sums of the audit."""
        precision = None
        if gram and not self.needs_qr:
            self.is_single = single and self.may_be_single
            precision = np.float32 if self.is_single else np.float64
        raw_step = None if last_step is None else self.basis.raw_step(last_step)
        return self.rows.reduce(partial(state.sums, precision, raw_step))

    def solve(self, state: _State, sums: _WorkingSums | None) -> tuple[Factorisation, Floats]:
        """The factor of the weighted columns, and the step."""
        basis = self.basis
        if not self.needs_qr:
            sums = sums if sums and sums.gram else self.sweep(state, gram=True)
            limit = _SINGLE_CONDITION if self.is_single else condition_limit(self.rows, basis)
            is_large = self.rows.n_rows * basis.n_factorised**2 > 1e9
            if self.was_well_conditioned and not self.is_single and is_large:
                # X was well conditioned, so weights are going to zero, as under separation: skip a slow QR.
                limit = 1e15
            factor = Information(basis, sums.gram or []).factor(limit)
            step = None if factor is None else self._step(state, factor, basis.gradient(sums.gradient))
            if step is None and self.is_single:
                self.may_be_single = False
                return self.solve(state, None)
            if self.checks_rank and (factor is None or may_be_aliased(basis, *factor)):
                raise PossibleAliasing
            self.checks_rank, self.was_single = False, self.is_single
            if factor is not None and step is not None:
                self.was_well_conditioned = True
                return factor, step
        self.needs_qr = True
        return qr_solution(self.rows, basis, state.least_squares)

    def _step(self, state: _State, factor: Factorisation, gradient: Floats) -> Floats | None:
        """None if single precision was so far off that one refinement would not do."""
        step = factor.solve(gradient)
        if not self.is_single:
            return step
        residual = self.basis.gradient(self.rows.reduce(partial(state.residual, self.basis.raw_step(step))))
        correction = factor.solve(residual)
        return step + correction if correction @ residual <= 1e-10 * (step @ gradient) else None


def iterate(
    rows: Rows, family: Family, basis: Basis, start: Floats | None, control: Control, *, full_rank: bool
) -> Iterate | None:
    """R's result, or None where R stops with an error. Raises PossibleAliasing unless `full_rank`."""
    solver, state = _LeastSquares(rows, family, basis, not full_rank), _first_state(family, basis, start)
    sums = solver.sweep(state, gram=True, single=start is None)
    if sums.deviance == inf:
        if not full_rank:
            raise PossibleAliasing
        return None
    factor, step = solver.solve(state, sums)
    iteration, may_drift = 0, family.is_canonical and family.dispersion == 1 and not control.trace
    while True:
        iteration += 1
        # If the predicted fall in deviance ends the iteration, the next pass audits and skips X'WX.
        gradient = basis.gradient(sums.gradient)
        gain = float(step.dot(gradient))
        fall = gain / (abs(sums.deviance) + 0.1) if state.gives_weights else inf
        is_last = fall < 1.5 * control.epsilon
        if isinstance(basis, LevelBasis) and factor.levels and may_drift and state.gives_weights:
            chosen = _drifting_levels(factor.levels, gradient, gain)
            if chosen.any() and fall > 8 * control.epsilon:
                # Each step gains 1/e of the one before. The last two take all rows, and settle every digit.
                least, most = 3 * control.epsilon * (abs(sums.deviance) + 0.1), control.maxit - iteration - 2
                change, count = follow_drift(
                    rows, family, basis, state.parameters + step, chosen, least, most
                )
                step, iteration = step + change, iteration + count
        # Convergence is quadratic, so this predicts whether the next X'WX gives the standard errors.
        single = start is None and fall > sqrt(2 * control.epsilon)
        for _ in range(control.maxit + 1 if state.gives_weights else 1):
            reached = state.moved(step)
            needs_gram, last_step = not (is_last or family.is_linear), step if is_last else None
            new = solver.sweep(reached, gram=needs_gram, single=single, last_step=last_step)
            if new.deviance < inf or not np.isfinite(step).all():
                break
            step = step / 2
        if new.deviance == inf:
            return None
        if control.trace:
            print(f"Deviance = {new.deviance:.7g} Iterations - {iteration}")
        converged = abs(new.deviance - sums.deviance) < control.epsilon * (abs(new.deviance) + 0.1)
        if converged or iteration == control.maxit:
            break
        state, sums = reached, new
        if family.is_linear and not solver.needs_qr:  # its weights never change
            step = factor.solve(basis.gradient(sums.gradient))
        else:
            factor, step = solver.solve(state, sums)
    if solver.was_single:
        factor = solver.solve(state, None)[0]
    checked = None
    if converged and not solver.needs_qr and not family.is_linear:
        new = new if new.audit else solver.sweep(reached, gram=False, last_step=step)
        gradient = basis.gradient(new.gradient)
        checked = new.audit and Audit(*new.audit[:2], float(gradient.dot(factor.solve(gradient))))
    weights_at = basis.coefficients(state.parameters) if state.gives_weights else start
    return Iterate(reached.parameters, new.deviance, factor, weights_at, iteration, converged, checked)


def _drifting_levels(levels: Eliminated, gradient: Floats, gain: float) -> Bools:
    """The levels that still take whole steps, once nothing else has anything to gain; till then, none."""
    scores = gradient[levels.own]
    steps = scores / levels.divisors
    is_drifting = abs(steps) > _DRIFT
    return np.asarray(is_drifting & (gain - steps[is_drifting] @ scores[is_drifting] < _SETTLED))


def follow_drift(
    rows: Rows, family: Family, basis: LevelBasis, start: Floats, chosen: Bools, least: float, most: int
) -> tuple[Floats, int]:
    """Iterate on the chosen levels alone, at `most` so many times and while a step gains over `least`.

    A large factor's levels without events need only their own rows in the late iterations. This gives the
    change of the parameters and the number of iterations.
    """
    change, marks, places = np.zeros(basis.size), chosen.astype(float), basis.own[chosen]

    def sums(raw: Floats, block: Block) -> list[Floats]:
        part = block.take(np.flatnonzero(basis.at_rows(marks, block) > 0))
        view, weights, score = basis.view(part), part.outcome.y, part.outcome.y
        if len(score):
            _, weights, score, _ = working(family, view, view.predictor(raw))
        return [basis.code_sums(part, score), basis.code_sums(part, weights)]

    for count in range(most):
        by_code = rows.reduce(partial(sums, basis.raw(start + change)))
        scores, weights = (basis.level_sums(each)[chosen] for each in by_code)
        steps = scores / weights
        if not (least < steps @ scores < np.inf and (abs(steps) > _DRIFT).all()):
            return change, count
        change[places] += steps
    return change, max(most, 0)

"""The maximum of the exact likelihood, for fits that R's iteration does not find."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from rglm.core.basis import Basis
from rglm.core.block import Block, Outcome
from rglm.core.family import Family
from rglm.core.least_squares import factorise, solve_upper
from rglm.core.likelihood import Exact, exact
from rglm.core.newton import Descent, Newton
from rglm.core.rows import Rows
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_BARRIERS = [1e-2, 1e-4, 1e-6, 1e-8, 1e-10]
_RESTARTS = 12


class NoValidCoefficients(RglmError):
    """No coefficients give every row a valid mean."""


class Maximum(NamedTuple):
    parameters: Floats
    deviance: float
    gain: float
    steps: int
    converged: bool
    on_boundary: bool


def maximise(rows: Rows, family: Family, basis: Basis, guess: Floats | None) -> Maximum:
    """Climb from the guess or from a flat model; where the likelihood is not concave, from more starts."""
    likelihood = Newton(rows, basis, partial(exact, family))
    flat = _flat_start(rows, family, basis)
    flat_deviance = likelihood.value(flat)
    climb = partial(_climb, rows, family, basis, scale=_typical_deviance(rows, family, flat_deviance))
    is_promising = guess is not None and likelihood.value(guess) < flat_deviance
    if family.is_concave:
        best = climb(guess) if guess is not None and is_promising and not family.is_bounded else None
        return best if best and best.converged else climb(flat)
    found = [climb(flat), *([climb(guess)] if guess is not None and is_promising else [])]
    found += [climb(start) for start in _scattered_starts(rows, family, basis, flat, flat_deviance)]
    return min(found, key=lambda maximum: maximum.deviance)


def _typical_deviance(rows: Rows, family: Family, flat_deviance: float) -> float:
    """The deviance of a row of weight 1, roughly."""
    weight = rows.reduce(lambda block: float(block.outcome.prior_weights().sum()))
    return family.dispersion or max(abs(flat_deviance) / weight, 1e-300)


def _climb(rows: Rows, family: Family, basis: Basis, start: Floats, scale: float) -> Maximum:
    likelihood = Newton(rows, basis, partial(exact, family))
    floor = (
        1e-14 * scale * rows.reduce(lambda block: float(block.outcome.prior_weights().sum())) / rows.n_rows
    )
    if not family.is_bounded:
        return Maximum(*likelihood.minimise(start, floor), on_boundary=False)
    descents: list[Descent] = []
    for barrier in _BARRIERS:
        descents.append(
            Newton(rows, basis, partial(_behind_barrier, family, barrier * scale)).minimise(start, floor)
        )
        start = descents[-1].parameters
    # The room left to the boundary shrinks with the barrier only if the barrier is what holds the fit back.
    before, after = (_room(rows, family, basis, descent.parameters) for descent in descents[-2:])
    steps = sum(descent.steps for descent in descents)
    last = descents[-1]
    return Maximum(start, likelihood.value(start), last.gain, steps, last.converged, after < before / 2)


def _behind_barrier(family: Family, strength: float, outcome: Outcome, eta: Floats) -> Exact:
    deviance, score, curvature, information = exact(family, outcome, eta)
    for bound in filter(np.isfinite, family.eta_range):
        room = eta - bound
        # log(1 + 1/room) is flat far from the bound, so it pushes no row towards infinity.
        push = strength / (room * (1 + abs(room)))
        deviance = deviance + outcome.weighted(2 * strength * np.log1p(1 / abs(room)))
        score = score + outcome.weighted(push)
        curvature = curvature + outcome.weighted(push**2 * (1 + 2 * abs(room)) / strength)
    return Exact(deviance, score, curvature, information)


def _room(rows: Rows, family: Family, basis: Basis, parameters: Floats) -> float:
    """How far inside the valid range the nearest linear predictor lies."""
    raw, (low, high) = basis.raw(parameters), family.eta_range

    def of_block(block: Block) -> float:
        eta = basis.view(block).predictor(raw)[block.outcome.prior_weights() > 0]
        return float(np.minimum(eta - low, high - eta).min(initial=inf))

    return rows.reduce(of_block, min)


def _distance_from(low: float, high: float, outcome: Outcome, eta: Floats) -> Exact:
    """The squared distance of each linear predictor from an interval."""
    in_use = (outcome.prior_weights() > 0).astype(float)
    gap = (np.clip(eta, low, high) - eta) * in_use
    return Exact(gap**2, gap, np.where((gap != 0) | (low == high), in_use, 1e-6 * in_use), in_use)


def _flat_start(rows: Rows, family: Family, basis: Basis) -> Floats:
    """Valid parameters whose means are as near to the mean response as the offsets allow."""
    level = _flat_predictor(rows, family)
    start = (
        Newton(rows, basis, partial(_distance_from, level, level))
        .minimise(np.zeros(basis.size), 1e-20)
        .parameters
    )
    likelihood = Newton(rows, basis, partial(exact, family))
    low, high = family.eta_range if family.is_bounded else (level - 5, level + 5)
    margin = min(level - low, high - level)
    for share in (0.5, 1e-2, 1e-4, 1e-6, 1e-8):
        if likelihood.value(start) < inf:
            return start
        inside = partial(_distance_from, low + share * margin, high - share * margin)
        start = Newton(rows, basis, inside).minimise(start, (1e-3 * share * margin) ** 2).parameters
    raise NoValidCoefficients(
        f"No coefficients give every row a valid mean under the {family.family} family with the "
        f"{family.link} link. Add an intercept, check the offset, or choose another link."
    )


def _flat_predictor(rows: Rows, family: Family) -> float:
    def sums(block: Block) -> Floats:
        weights, y = block.outcome.prior_weights(), block.outcome.y
        return np.array([weights.sum(), weights @ y, weights @ abs(y)])

    weight, total, size = rows.reduce(sums)
    low, high = family.eta_range
    for mean in (total / weight, size / weight, 0.5):
        level = float(np.ravel(family.linkfun(np.array([mean])))[0])
        if low < level < high:
            return level
    raise NoValidCoefficients(f"The {family.link} link gives no valid predictor for the mean response.")


def _scattered_starts(
    rows: Rows, family: Family, basis: Basis, flat: Floats, flat_deviance: float
) -> list[Floats]:
    """Valid points at several distances from the flat model. The seed makes every fit repeatable."""
    raw, likelihood = basis.raw(flat), Newton(rows, basis, partial(exact, family))
    upper = factorise(
        rows, basis, lambda block: exact(family, block.outcome, basis.view(block).predictor(raw)).information
    )
    random, starts = np.random.default_rng(0), []
    for number in range(_RESTARTS):
        step = (
            solve_upper(upper, random.normal(size=basis.size))
            * np.sqrt(abs(flat_deviance))
            * 3 ** (number % 4 - 1)
        )
        valid = (
            flat + step / 2**halvings
            for halvings in range(30)
            if likelihood.value(flat + step / 2**halvings) < inf
        )
        starts.append(next(valid, flat))
    return starts

"""R's answer when it is the maximum, and the maximum when it is not."""

from __future__ import annotations

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import exact, recession_signs, working
from rglm.solver.families.links import EPSILON
from rglm.solver.irls.control import DEFAULT_MAXIT, Control
from rglm.solver.irls.iteration import PossibleAliasing, iterate
from rglm.solver.irls.solution import Solution
from rglm.solver.linalg.aliasing import dependencies
from rglm.solver.linalg.covariance import covariance_from
from rglm.solver.linalg.information import factor_of
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block
from rglm.solver.rows.levels import LevelBasis, fitting_basis
from rglm.solver.rows.reduce import Rows, steady_blas
from rglm.solver.verify.audit import Inspection, Iterate, inspect, measure, passes_audit
from rglm.solver.verify.rescue import Maximum, Rescue
from rglm.solver.verify.separation import (
    WithoutLevels,
    infinite_coefficients,
    limits_of_levels,
    one_sided_levels,
)
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_CANNOT_SQUARE = (
    "A variable is too large to square, or too small: its size lies outside 1e-150 to 1e150. "
    "Multiply it by a power of ten, or take its logarithm."
)


def solve(
    rows: Rows,
    family: Family,
    basis: Basis,
    control: Control,
    start: Floats | None = None,
    *,
    diagnose: bool = True,
) -> Solution:
    """Fit the columns. Without `diagnose`, no infinite coefficient is named and searches are brief."""
    with steady_blas(rows), np.errstate(all="ignore"):
        if basis.layout.indicators is not None:
            basis = fitting_basis(basis.layout, basis.columns, basis.held)
        independent, start = basis, start if basis.size else basis.held
        try:
            if basis.size > rows.n_rows:
                raise PossibleAliasing
            irls = iterate(rows, family, basis, start, control, full_rank=False)
        except PossibleAliasing:
            _check_sizes(rows, basis)
            independent = basis.only(dependencies(rows, basis).kept)
            irls = iterate(rows, family, independent, start, control, full_rank=True)
        solution = _verified(rows, family, independent, control, irls, diagnose)
        if family.family == "quasi" and family.variance_functions.name == "mu^2":
            solution = solution._replace(penalty=_cut_off(rows, family, solution))
    return mark_aliased(solution, basis) if basis.size else solution._replace(iterations=0, converged=True)


def _cut_off(rows: Rows, family: Family, solution: Solution) -> float:
    """R cuts off the deviance of a zero at 0. Without that part, tests would depend on the units."""
    raw = rows.layout.raw(solution.coefficients)

    def of_block(block: Block) -> float:
        deviances = exact(family, block.outcome, block.predictor(raw)).deviance
        return float(np.minimum(deviances[block.outcome.y == 0], 0).sum())

    return 0.0 if solution.unclamped else rows.reduce(of_block)


def _check_sizes(rows: Rows, basis: Basis) -> None:
    """Refuse a column whose squares overflow or underflow, which would look aliased."""
    sizes = rows.reduce(lambda block: abs(basis.view(block).dense).max(axis=1), np.maximum)
    if (sizes > 1e150).any() or (sizes[sizes > 0] < 1e-150).any():
        raise RglmError(_CANNOT_SQUARE)


def mark_aliased(solution: Solution, basis: Basis) -> Solution:
    if solution.rank < basis.size:
        solution.coefficients[np.setdiff1d(basis.columns, solution.covariance.columns)] = np.nan
    return solution


def _verified(
    rows: Rows, family: Family, basis: Basis, control: Control, irls: Iterate | None, diagnose: bool
) -> Solution:
    """Keep the result of IRLS if it is a maximum; else maximise afresh and test for separation."""
    if irls is None and family.is_linear:
        raise RglmError(_CANNOT_SQUARE)
    inspection = None
    if irls is not None:
        hit_maxit = not irls.converged and control.maxit < DEFAULT_MAXIT
        is_audited = passes_audit(family, basis.size, irls.deviance, irls.audit)
        if hit_maxit or family.is_linear or is_audited:
            solution = _from_irls(basis, irls, None)
            return solution._replace(converged=False) if hit_maxit else solution
        if isinstance(basis, LevelBasis) and (found := _separated_by_levels(rows, family, basis, irls)):
            return found if diagnose else found._replace(infinite=None)
        inspection = inspect(rows, family, basis, irls)
        if inspection.is_maximum or not basis.size:
            return _from_irls(basis, irls, inspection)
    rescue = Rescue(rows, family, basis)
    # Under a non-concave likelihood, diverged coefficients can have a low deviance yet no correct digit.
    is_usable = inspection is not None and (family.is_concave or not inspection.is_clamped)
    best = rescue.maximise(irls.parameters if irls and is_usable else None, thorough=diagnose)
    infinite = np.zeros(basis.layout.n_columns)
    if diagnose:
        infinite[basis.columns] = infinite_coefficients(rows, family, basis, best)
    is_separated = bool(infinite.any())
    at_best = measure(rows, family, basis, best.parameters)
    # Under separation R stops above the infimum of the deviance, by about 1e-8 of it.
    allowance = at_best.negligible + 1e-7 * (abs(best.deviance) + 0.1 * rescue.deviance_scale) * is_separated
    if irls and inspection and inspection.deviance <= best.deviance + allowance:
        solution = _from_irls(basis, irls, inspection)._replace(converged=irls.converged or not is_separated)
    else:
        if is_separated:
            best = rescue.stop_as_r_would(best)
            at_best = measure(rows, family, basis, best.parameters)
        solution = _from_rescue(rows, family, basis, best, at_best, is_separated)
    return solution._replace(
        infinite=infinite if is_separated else None, boundary=best.on_boundary, may_be_local=best.may_be_local
    )


def _separated_by_levels(rows: Rows, family: Family, basis: LevelBasis, irls: Iterate) -> Solution | None:
    """R's result, if levels without events are all that is amiss: the other rows are at a finite maximum."""
    if not (irls.converged and family.is_concave):
        return None
    signs = one_sided_levels(rows, basis, lambda block: recession_signs(family, block.outcome))
    if not signs.any() or signs.all():
        return None
    others = inspect(WithoutLevels(rows, basis, signs != 0), family, basis, irls._replace(audit=None))
    if not others.is_maximum:
        return None
    whole = others._replace(deviance=irls.deviance)
    if others.is_clamped:
        whole = measure(rows, family, basis, irls.parameters)
    if not whole.deviance <= others.deviance * (1 + 1e-7) + whole.negligible:
        return None
    infinite = np.zeros(basis.layout.n_columns)
    infinite[basis.columns] = limits_of_levels(basis, signs)
    return _from_irls(basis, irls, whole)._replace(infinite=infinite)


def _from_irls(basis: Basis, irls: Iterate, inspection: Inspection | None) -> Solution:
    covariance = covariance_from(irls.factor, basis)
    coefficients = basis.coefficients(irls.parameters)
    solution = Solution(coefficients, irls.deviance, covariance, irls.weights_at, irls.iterations, True)
    rounding = 1e-7 * (abs(irls.deviance) + 0.1)
    if (
        inspection
        and inspection.is_clamped
        and inspection.deviance >= 0
        and abs(inspection.deviance - irls.deviance) > rounding
    ):
        return solution._replace(deviance=inspection.deviance, unclamped=True)
    return solution


def _from_rescue(
    rows: Rows, family: Family, basis: Basis, best: Maximum, inspection: Inspection, is_separated: bool
) -> Solution:
    raw = basis.raw(best.parameters)

    def information(block: Block) -> Floats:
        weights = exact(family, block.outcome, basis.view(block).predictor(raw)).information
        return np.maximum(weights, EPSILON * block.outcome.prior_weights()) if is_separated else weights

    deviance = best.deviance
    if not inspection.is_clamped or deviance < 0:  # negative only for zeros under the variance mu^2
        as_r = rows.reduce(lambda block: working(family, block, basis.view(block).predictor(raw)).deviance)
        deviance = as_r if np.isfinite(as_r) else deviance
    covariance = covariance_from(factor_of(rows, basis, information), basis)
    coefficients = basis.coefficients(best.parameters)
    converged = best.converged or is_separated
    solution = Solution(coefficients, deviance, covariance, coefficients.copy(), best.steps, converged)
    return solution._replace(rescued=True, unclamped=inspection.is_clamped and best.deviance >= 0)

"""Refits of some of a model's columns, started near their maximum where no printed digit depends on it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import isclose

import numpy as np

from rglm.inference.comparison import nesting
from rglm.inference.comparison.scopes import Term
from rglm.models.glm.fit import IRLSModel
from rglm.solver.families.family import Family
from rglm.solver.irls.control import Control
from rglm.solver.irls.solution import RowValues, Solution
from rglm.solver.linalg.information import factor_of
from rglm.solver.linalg.least_squares import qr
from rglm.solver.rows.block import Block
from rglm.solver.rows.levels import LevelBasis, fitting_basis
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn

_MOST_MOVED = 300  # past this, finding a warm start costs more than a fit with an eliminated factor


def warn_if_perfect(fit: IRLSModel) -> None:
    if fit.family.is_linear and fit.deviance <= 1e-20 * fit.null_deviance:
        warn("The fit is essentially perfect, so its tests and its AIC reflect only rounding errors.")


def columns_of(fit: IRLSModel, terms: Iterable[Term]) -> Ints:
    """The intercept's column and those of some terms."""
    wanted = {term.variables for term in terms}
    is_kept = np.array([True, *(variables in wanted for variables in fit.design.terms.factors)])
    return np.flatnonzero(is_kept[fit.design.assign])


def can_start_warm(fit: IRLSModel) -> bool:
    """Under a canonical link the iteration is Newton's, whose last step leaves no trace of its start."""
    solution, family = fit.solution, fit.family
    is_regular = solution.converged and solution.infinite is None and not solution.rescued
    is_newton = family.is_canonical and not (family.is_bounded or family.is_linear)
    return is_regular and is_newton and fit.control == Control()


def moved(solution: Solution, columns: Ints, values: Floats) -> Floats:
    """The best coefficients, were the likelihood quadratic, when those of `columns` are held at `values`."""
    coefficients, fitted = np.nan_to_num(solution.coefficients), solution.covariance.columns
    is_fitted = np.isin(columns, fitted)
    places = np.searchsorted(fitted, columns[is_fitted])
    if len(places):
        among, pull = solution.covariance.among(places), np.zeros(len(fitted))
        errors = np.sqrt(among.diagonal())
        distances = (values - coefficients[columns])[is_fitted] / errors
        pull[places] = np.linalg.lstsq(among / errors / errors[:, None], distances, None)[0] / errors
        coefficients[fitted] += solution.covariance.times(pull)
    coefficients[columns] = values
    return coefficients


def submodel(fit: IRLSModel, columns: Ints, *, as_r: bool = False, near: Solution | None = None) -> Solution:
    """The fit of some columns, from `near` or else from the whole fit. `as_r` keeps R's lagged weights."""
    others = np.setdiff1d(np.arange(len(fit.solution.coefficients)), columns)
    if not len(others):
        return fit.solution
    if fit.is_penalised:
        return fit.refit(columns, start=fit.solution.coefficients)
    is_far = fit.solution.covariance.factor.levels is not None and len(others) > _MOST_MOVED
    if as_r or is_far or not can_start_warm(fit):
        return fit.refit(columns)
    return fit.refit(columns, start=moved(near or fit.solution, others, np.zeros(len(others))))


def score_statistic(host: IRLSModel, family: Family, smaller: Solution, larger: Solution) -> float:
    """Rao's statistic: what the larger model's columns explain of the smaller one's working residuals."""
    rows = host.observations.rows
    values = RowValues(family, smaller, rows.layout)
    basis = fitting_basis(rows.layout, larger.covariance.columns)

    def weigh(block: Block) -> tuple[Floats, Floats]:
        weights = values.working_weights(block)
        return weights, np.where(weights > 0, np.sqrt(weights) * values.working_residuals(block), 0.0)

    def sums(block: Block) -> tuple[Floats, float]:
        weights, residuals = weigh(block)
        return basis.view(block).cross(np.sqrt(weights) * residuals), float(weights.sum())

    with np.errstate(all="ignore"):
        if not isinstance(basis, LevelBasis):
            effects = qr(rows, basis, weigh)[int(basis.has_intercept) : -1, -1]
            return float(effects @ effects)
        raw, weight = rows.reduce(sums)
        score, factor = basis.gradient(raw), factor_of(rows, basis, lambda block: weigh(block)[0])
        return float(score @ factor.solve(score) - basis.has_intercept * raw[0] ** 2 / weight)


def _refit_within(host: IRLSModel, small: IRLSModel, test: str, way_out: str) -> Solution:
    """The smaller model as some of the host's columns, which shows that it is nested."""
    names, wanted = host.design.column_names, set(small.design.column_names)
    if wanted <= set(names) and small.family.link == host.family.link:
        solution = submodel(host, np.flatnonzero([name in wanted for name in names]), as_r=True)
        # Firth's estimates move with the penalty, so only a fit under its own penalty can be compared.
        again = host.with_formula(small.formula).deviance if host.is_penalised else solution.deviance
        if isclose(again, small.deviance, rel_tol=1e-6, abs_tol=1e-6):
            return solution
    raise RglmError(
        f"{test} needs nested models, but {small.formula} is not within {host.formula}. {way_out}"
    )


def score_between(small: IRLSModel, large: IRLSModel) -> float:
    """Rao's statistic, which is negative if the larger model comes first."""
    if small.rank > large.rank:
        return -score_between(large, small)
    host = large
    if nesting.offset_gap(small, large):
        host = nesting.with_terms_of(small, large)
    elif not set(small.design.column_names) <= set(large.design.column_names):
        host = nesting.with_terms_of(large, small)
    smaller = _refit_within(host, small, "Rao's test", 'Use test="LRT".')
    return score_statistic(host, host.family, smaller, host.solution)


def under_one_penalty(fits: Sequence[IRLSModel]) -> list[Solution]:
    """Firth fits as refits of the largest, since each has a penalty of its own."""
    if not all(fit.is_penalised for fit in fits):
        raise RglmError(
            'A Firth fit does not compare with an ordinary one. Give all the models method="firth".'
        )
    host, way_out = max(fits, key=lambda fit: fit.rank), "Give the largest model every term of the others."
    return [_refit_within(host, fit, "The penalised likelihood-ratio test", way_out) for fit in fits]

"""`confint` of a mixed model: the variances' rows as well as the fixed effects'."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import inf, nan

import numpy as np
import scipy

from rglm.inference.coefficients.intervals import interval_table, profile_limits
from rglm.inference.coefficients.limits import cutoff_for, percent_labels, positions_of, wald_limits
from rglm.models.mixed.model import MixedModel
from rglm.models.mixed.results import correlations
from rglm.printing.labelled import NamedMatrix
from rglm.solver.mixed.profile import Held, VarianceProfile
from rglm.support.arguments import Names
from rglm.support.arrays import Floats
from rglm.support.progress import progress


def spreads_of(model: MixedModel) -> dict[str, Held]:
    """The standard deviations and correlations by lme4's names, in the order of `VarCorr`'s data frame."""
    held = [
        (term, columns)
        for term, each in enumerate(model.varying)
        for count in (1, 2)
        for columns in combinations(range(len(each.columns)), count)
    ]
    found: dict[str, Held] = {f".sig{number:02}": each for number, each in enumerate(held, 1)}
    return found | {".sigma": None} if model.family.is_linear else found


def _crossing(excess: Callable[[float], float], start: float, step: float, end: float) -> float:
    """Where `excess` first turns positive on the way from `start` to `end`; else `end`."""
    near = start
    for doubling in range(30):
        far = start + step * 2**doubling
        far = min(far, end) if step > 0 else max(far, end)
        if excess(far) > 0:
            return float(scipy.optimize.brentq(excess, near, far, xtol=1e-7 * abs(step)))
        if (near := far) == end:
            break
    return end


def spread_limits(given: MixedModel, held: Held, level: float) -> Floats:
    model, cutoff = given.by_maximum_likelihood, cutoff_for(level)
    estimate, problem = model.estimate, model.problem()
    profile = VarianceProfile(problem, estimate, model.family, model.settings.nAGQ, held)
    if held is None:
        value = estimate.sigma
        step, ends = value / np.sqrt(model.nobs()), (1e-6 * value, inf)
    else:
        term, columns = held
        covariance, share = estimate.term_covariances[term], 2 / np.sqrt(model.varying[term].n_groups)
        if len(columns) == 2:
            value, step, ends = np.nan_to_num(correlations(covariance)[columns]), share, (-1.0, 1.0)
        else:
            value, ends = np.sqrt(covariance[columns * 2]), (0.0, inf)
            least = 0.1 * profile.scale * np.linalg.norm(problem.to_effects[term][columns])
            step = share * max(value, least)

    @cache
    def excess(at: float) -> float:
        rise = 0 if at == value else profile.deviance(at) - estimate.criterion
        return float(np.sqrt(np.clip(rise, 0, 1e6))) - cutoff

    return np.array([_crossing(excess, value, -step, ends[0]), _crossing(excess, value, step, ends[1])])


@profile_limits.register
def _of_fixed_effect(model: MixedModel, position: int, level: float) -> Floats:
    return profile_limits.dispatch(object)(model.by_maximum_likelihood, position, level)


@interval_table.register
def _table(model: MixedModel, parm: Names | None, level: float, method: str | None) -> NamedMatrix:
    spreads, parameters = spreads_of(model), model.parameters
    names = [*spreads, *parameters.estimated_names]
    if isinstance(parm, str):
        parm = {"theta_": names[: len(spreads)], "beta_": names[len(spreads) :]}.get(parm, parm)
    chosen = positions_of(parm, names)
    if method == "Wald":
        fixed = wald_limits(model.estimate.coefficients, model.standard_errors(), level)
        limits = np.vstack([np.full((len(spreads), 2), nan), fixed])[chosen]
    else:
        limits = np.empty((len(chosen), 2))
        with progress("Profiling parameters", len(chosen)) as tick:
            for row, number in enumerate(chosen):
                if number < len(spreads):
                    limits[row] = spread_limits(model, spreads[names[number]], level)
                else:
                    limits[row] = profile_limits(model, model.facts.estimated[number - len(spreads)], level)
                tick()
    return NamedMatrix(limits, [names[number] for number in chosen], percent_labels(level))

"""Pan's criterion for choosing the terms and the working correlation of a GEE."""

from __future__ import annotations

from typing import Any, overload

import numpy as np
import scipy

from rglm.model.model import local_observations
from rglm.model.observations import LocalObservations
from rglm.models.gee.equations import EstimatingEquations
from rglm.models.gee.geeglm import Geeglm
from rglm.models.marginal.estimate import IndependenceFit
from rglm.printing.labelled import NamedVector, RFrame
from rglm.solver.families.family import Family
from rglm.support.arrays import Floats
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError, warn

_NAMES = ["QIC", "QICu", "Quasi Lik", "CIC", "params", "QICC"]


def _quasi_likelihood(family: Family, y: Floats, mu: Floats, weights: Floats) -> float:
    """For a scale of 1. The part that is free of `mu` is McCullagh and Nelder's."""
    xlogy, variance = scipy.special.xlogy, family.variance_functions.name
    at_y: Any = np.zeros(len(y))
    if family.is_binomial:
        at_y = xlogy(y, y) + xlogy(1 - y, 1 - y)
    elif variance == "mu":
        at_y = xlogy(y, y) - y
    elif variance == "mu^2":
        at_y = -1 - np.log(np.where(y > 0, y, 1))
    return float(weights @ at_y - family.dev_resids(y, mu, weights).sum() / 2)


def _correlation_criterion(fit: Geeglm, seen: LocalObservations) -> float:
    """The trace of the information under independence times the fit's covariance."""
    plain = IndependenceFit.of(seen, fit.family, None)
    fixed = fit.dispersion if fit.figures.scale_fix else None
    equations = EstimatingEquations.around(plain, np.zeros(0, np.intp), fixed)
    rows = equations.residuals(np.zeros(fit.rank))
    along_x = np.linalg.solve(plain.root, np.linalg.solve(plain.root, fit.estimate.variance).T)
    return float(np.sum(equations.x.gram(rows.slopes**2) * along_x) / equations.scale(rows))


def _criteria(fit: object) -> list[float]:
    if not isinstance(fit, Geeglm):
        raise RglmError(f"QIC() takes fits from geeglm(), not a {type(fit).__name__}. For others use AIC().")
    seen = local_observations(fit, "QIC")
    mu = fit.response(np.asarray(fit.linear_predictors), fit.parameters.values)
    quasi = _quasi_likelihood(fit.family, np.asarray(fit.y), mu, seen.prior_weights())
    trace, size = _correlation_criterion(fit, seen), fit.rank + len(fit.alpha)
    spare = fit.figures.n_clusters - size - 1
    correction = 2 * size * (size + 1) / spare if spare > 0 else np.nan
    criterion = 2 * (trace - quasi)
    return [criterion, 2 * (fit.rank - quasi), quasi, trace, fit.rank, criterion + correction]


@overload
def QIC(object: Geeglm) -> NamedVector: ...
@overload
def QIC(object: Geeglm, other: Geeglm, /, *others: Geeglm) -> RFrame: ...
def QIC(object: Geeglm, *others: Geeglm) -> NamedVector | RFrame:
    """The quasi-likelihood information criterion of one GEE or a table for several, as geepack's `QIC`.

    Lower is better. QICu compares terms and CIC working correlations; QIC and QICC serve for both.

    >>> from rglm import *
    >>> fit = geeglm("y ~ trt + week", binomial, data("bacteria"), id="ID", corstr="exchangeable")
    >>> print(round(QIC(fit)["CIC"], 2))
    5.27
    """
    fits = object, *others
    found = [_criteria(fit) for fit in fits]
    if not others:
        return NamedVector(found[0], index=_NAMES)
    if len({(fit.nobs(), fit.family.variance_functions.name) for fit in fits}) > 1:
        warn("The models differ in their rows or their variance functions, so their QICs do not compare.")
    return RFrame(found, [name_of(fit, f"model{number}") for number, fit in enumerate(fits, 1)], _NAMES)

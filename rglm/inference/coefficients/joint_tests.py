"""Wald's statistic for several coefficients at once."""

from __future__ import annotations

from math import nan
from typing import Any

import numpy as np

from rglm.inference.coefficients.wald import given_covariance
from rglm.inference.protocols import Fit
from rglm.support.arrays import Floats, Ints


def wald_statistic(fit: Fit, covariance: Floats, columns: Ints) -> tuple[float, int]:
    """The statistic for the hypothesis that these coefficients are zero, and how many are not aliased."""
    columns = np.intersect1d(columns, fit.solution.covariance.columns)
    block = covariance[np.ix_(columns, columns)]
    errors = np.sqrt(block.diagonal())
    if not (np.isfinite(block).all() and errors.all()):
        return nan, len(columns)
    z = fit.solution.coefficients[columns] / errors
    solved, _, rank, _ = np.linalg.lstsq(block / np.outer(errors, errors), z, None)
    return float(z @ solved) if rank == len(columns) else nan, len(columns)


def covariance_of(fit: Fit, vcov: Any) -> Floats:
    """A row for every coefficient, from the fit's own covariance, a matrix, or a function of the fit."""
    if vcov is None:
        return fit.vcov().to_numpy()
    names = list(fit.design.column_names)
    given = given_covariance(fit, vcov(fit) if callable(vcov) else vcov)
    return (given if len(given) == len(names) else given.reindex(index=names, columns=names)).to_numpy()

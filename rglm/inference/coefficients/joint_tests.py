"""Wald's statistic for several coefficients at once."""

from __future__ import annotations

from math import nan

import numpy as np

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

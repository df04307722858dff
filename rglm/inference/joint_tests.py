"""Wald's statistic for several coefficients at once."""

from __future__ import annotations

from math import nan
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.frame_text import is_unnamed
from rglm.inference.protocols import Fit
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError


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
    given = vcov(fit) if callable(vcov) else vcov
    fitted, size = fit.solution.covariance.columns, len(fit.design.column_names)
    names = [fit.design.column_names[column] for column in fitted]
    if isinstance(given, pd.DataFrame) and not is_unnamed(given.index):
        is_ours = set(names) <= set(given.index) & set(given.columns) and len(given) <= size
        given = given.loc[names, names] if is_ours else None
    if np.shape(given) != (len(fitted), len(fitted)):
        raise RglmError(
            f"vcov must be the covariance matrix of the {len(fitted)} coefficients of {fit.formula}."
        )
    matrix = np.full((size, size), nan)
    matrix[np.ix_(fitted, fitted)] = given
    return matrix

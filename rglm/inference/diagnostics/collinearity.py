"""Variance inflation factors."""

from __future__ import annotations

from functools import singledispatch

import numpy as np

from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.inference.comparison import scopes
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.rlang.vector import some
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn


@singledispatch
def information_factor(model: HasParameters, slopes: Ints) -> Floats:
    """A square matrix whose cross product is the inverse of the slopes' covariance, but for their units."""
    covariance = model.covariance()[np.ix_(slopes, slopes)]
    errors = np.sqrt(covariance.diagonal())
    try:
        return np.linalg.inv(np.linalg.cholesky(covariance / np.outer(errors, errors)))
    except np.linalg.LinAlgError:
        raise RglmError(
            "The covariance of the coefficients is singular, so the inflation is infinite."
        ) from None


def _log_volume(columns: Floats) -> float:
    """The log determinant of the columns' cross product."""
    return 2 * float(np.log(abs(np.diagonal(np.linalg.qr(columns, mode="r")))).sum())


def vif(mod: Fitted) -> NamedVector | NamedMatrix:
    """How much collinearity inflates each term's variance, as car's `vif`.

    Where a term has several columns the result is a table of generalised factors, after Fox and Monette.

    >>> from rglm import *
    >>> vif(lm("mpg ~ wt + hp + qsec", data("mtcars")))
          wt       hp     qsec
    2.530443 4.921956 2.873804
    """
    model = require(mod, HasParameters, "vif")
    terms = scopes.listed(model)
    if aliased := model.parameters.aliased_names:
        raise RglmError(
            f"There are aliased coefficients in the model ({some(aliased)}), so the inflation is infinite. "
            "Leave out the terms that repeat others."
        )
    if len(terms) < 2:
        raise RglmError("The model contains fewer than 2 terms, so none can be collinear with another.")
    if not model.design.terms.intercept:
        warn("No intercept: vifs may not be sensible.")
    slopes, labels = scopes.positions_of(model, terms), [term.label for term in terms]
    factor = information_factor(model, slopes)
    root, owners = np.linalg.inv(factor), np.array(scopes.variables_of(model))[slopes]
    members = [owners == term.variables for term in terms]
    factors = np.exp([_log_volume(factor[:, own]) + _log_volume(root[own].T) for own in members])
    df = np.sum(members, axis=1, dtype=float)
    if (df == 1).all():
        return NamedVector(factors, index=labels)
    columns = {"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (0.5 / df)}
    return NamedMatrix(columns, index=labels)

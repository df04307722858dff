"""The dose at which a binomial model gives a chosen probability."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import positions_of
from rglm.inference.coefficients.noted import noted
from rglm.models.glm.fit import IRLSModel
from rglm.printing.labelled import NamedMatrix
from rglm.printing.numbers import format_numbers
from rglm.support.arguments import Names
from rglm.support.conditions import RglmError


def dose_p(
    obj: Fitted, cf: Names | None = None, p: Sequence[float] = (0.5,), *, vcov: Vcov = None
) -> NamedMatrix:
    """The dose that gives each probability `p`, with its standard error, as MASS's `dose.p`.

    `cf` names the intercept and the slope of the dose: by default the first two coefficients. Every other
    column counts as zero. `vcov` is as in `coeftest`.

    >>> from rglm import *
    >>> dose_p(glm("am ~ wt", data("mtcars")), p=[0.1, 0.5])
                 Dose        SE
    p = 0.1: 3.538196 0.2098036
    p = 0.5: 2.992162 0.1512225
    """
    model = require(obj, IRLSModel, "dose_p")
    (names, values, *_), chances = model.parameters, np.array(p, dtype=float)
    chosen = list(range(len(names)))[:2] if cf is None else positions_of(cf, names)
    if len(set(chosen)) != 2 or len(chosen) != 2 or np.isnan(values[chosen]).any():
        raise RglmError("dose_p() needs two coefficients that are not aliased: cf=[intercept, slope].")
    with np.errstate(all="ignore"):
        targets = model.family.linkfun(chances)
    if not (len(chances) and np.isfinite(targets).all()) or (
        model.family.is_binomial and (abs(chances - 0.5) >= 0.5).any()
    ):
        raise RglmError(f"p must be means that the model can give, such as 0.5, not {list(p)}.")
    intercept, slope = values[chosen]
    doses, gradient = (targets - intercept) / slope, np.zeros((len(chances), len(values)))
    gradient[:, chosen] = -np.column_stack([np.ones(len(doses)), doses]) / slope
    covariance = ChosenCovariance(model, vcov)
    rows = [f"p = {text}:" for text in format_numbers(chances)]
    table = NamedMatrix({"Dose": doses, "SE": covariance.errors(gradient)}, index=rows)
    return noted(table, covariance.note * (not covariance.is_own))

"""Any function of the coefficients, with its standard error by the delta method."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasParameters, two_sided
from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import percent_labels, wald_limits
from rglm.inference.coefficients.noted import Noted
from rglm.inference.effects.estimability import separation_notes
from rglm.inference.hypotheses.expressions import CoefficientExpressions
from rglm.inference.hypotheses.linear import estimates_with_covariance
from rglm.printing.coefmat import coefmat
from rglm.printing.frame_text import labels
from rglm.printing.labelled import NamedMatrix
from rglm.support.arguments import Level
from rglm.support.conditions import RglmError


class DeltaTable(Noted, NamedMatrix):  # type: ignore[misc]
    """A matrix that prints as car's class "deltaMethod". What is made from it is an ordinary matrix."""

    def __repr__(self) -> str:
        if self.shape[1] not in (4, 7):
            return super().__repr__()
        last = self.shape[1] - 1 - (self.shape[1] == 7)
        table = coefmat(
            self.to_numpy(float),
            labels(self.index),
            labels(self.columns),
            has_p_value=self.shape[1] == 7,
            estimates=range(last),
            tests=[last],
        )
        return self._with_note(table.text())


def deltaMethod(
    object: Fitted | pd.Series | Mapping[str, float],
    g: Sequence[str],
    vcov: Vcov = None,
    func: Sequence[str] | None = None,
    constants: Mapping[str, float] | None = None,
    level: Level = 0.95,
    rhs: float | None = None,
    *,
    parameterNames: Sequence[str] | None = None,
) -> DeltaTable:
    """A function of the coefficients with its standard error and limits, as car's `deltaMethod`.

    `g` is an R expression in their names, or in `parameterNames`, and in `constants`; or a list of such.
    `func` labels the rows, and `rhs` adds a test of that value. `object` is a model, with `vcov` as in
    `coeftest`, or named estimates with their covariance matrix as `vcov`.

    >>> from rglm import *
    >>> deltaMethod(glm("am ~ wt", data("mtcars")), "-Intercept / wt")
                    Estimate      SE   2.5 % 97.5 %
    -Intercept / wt  2.99216 0.15122 2.69577 3.2886
    """
    covariance, notes = None, []
    if isinstance(object, pd.Series | Mapping):
        names, values, matrix = estimates_with_covariance(pd.Series(object), vcov, "vcov")
        matrix = np.where(np.isnan(np.outer(values, values)), 0, matrix)
    else:
        model = require(object, HasParameters, "deltaMethod")
        names, values = list(model.parameters.names), model.parameters.values
        covariance = ChosenCovariance(model, vcov)
        # A call that car takes too keeps car's text.
        notes = [covariance.note] * isinstance(vcov, str) + separation_notes(model)
    if parameterNames is not None and len(parameterNames) != len(values):
        raise RglmError(f"parameterNames needs a name for each of the {len(values)} coefficients.")
    if not g or len(func or g) != len(g):
        raise RglmError("g needs at least one expression, and func a label for each.")
    expressions = CoefficientExpressions(parameterNames or names, values, constants)
    found = [expressions.of(text) for text in g]
    for text, each in zip(g, found, strict=True):
        if not np.isfinite([each.value, *each.gradient]).all():
            raise RglmError(f'"{text}" has no finite value and slope at the estimates.')
    estimates, slopes = np.array([each.value for each in found]), np.array([each.gradient for each in found])
    errors = covariance.errors(slopes) if covariance else np.sqrt((slopes @ matrix * slopes).sum(axis=1))
    columns = {"Estimate": estimates, "SE": errors}
    columns |= zip(percent_labels(level), wald_limits(estimates, errors, level).T, strict=True)
    if rhs is not None:
        with np.errstate(all="ignore"):
            z = (estimates - rhs) / errors
        columns |= {"Hypothesis": np.full(len(z), rhs), "z value": z, "Pr(>|z|)": two_sided(z, inf)}
    table = DeltaTable(columns, index=list(func or (text.replace("(Intercept)", "Intercept") for text in g)))
    table.note = "\n".join(notes)
    return table

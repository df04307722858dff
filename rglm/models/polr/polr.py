"""The cumulative link model, of which proportional odds is the usual case."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self, get_args, overload

import numpy as np
import pandas as pd

from rglm.design.design import Response
from rglm.design.formula import Formula
from rglm.model.classes import ClassModel, SavedClasses
from rglm.model.likelihood_state import LikelihoodState
from rglm.model.maximum_likelihood import Structure
from rglm.model.response import ResponseCoding
from rglm.models.polr.latent import Method, class_chances, class_derivatives, class_slopes, latent_of
from rglm.models.polr.summary import PolrSummary, polr_text
from rglm.printing.frame_text import series_text
from rglm.printing.labelled import NamedVector
from rglm.solver.newton.likelihood import Derivatives
from rglm.solver.newton.maximise import Estimate, highest, maximise, maximise_from_sample
from rglm.solver.rows.block import Block, Outcome
from rglm.storage.design import require
from rglm.support.arguments import listed, match_arg
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class PolrSettings(NamedTuple):
    method: Method = "logistic"
    classes: Any = None
    """The `Classes`, once the rows have been read."""


class PolrState(LikelihoodState):
    method: Method
    classes: SavedClasses
    fits_response_levels = True


def _check_response(response: Response) -> None:
    name = response.name
    if response.kind == "text":
        levels = listed([f'"{level}"' for level in response.levels], 4)
        raise RglmError(
            f"{name} is text, which has no order. List its classes from lowest to highest, as in "
            f"factor({name}, levels = c({levels})), or make it an ordered pandas Categorical."
        )
    if response.kind == "numeric":
        raise RglmError(
            f"The response must be a factor. If {name} numbers ordered classes, write factor({name})."
        )
    if response.kind == "matrix":
        raise RglmError(
            "The response must be a factor. Give each class its own rows, with the counts as weights=."
        )
    if len(response.levels) < 3:
        raise RglmError(
            f"polr() needs 3 or more ordered classes, but {name} has {listed(response.levels)}. "
            "For two classes, use glm()."
        )


def _class_weights(count: int, block: Block) -> Floats:
    return np.bincount(block.outcome.y.astype(np.intp), block.outcome.weights, count).astype(float)


class Polr(ClassModel[PolrSettings], saved_as="polr"):
    """A model of ordered classes, with MASS's components: P(y <= k) = F(zeta[k] - x @ coefficients)."""

    function, own_arguments = "polr", ("method", "start", "Hess", "model")
    response_coding = ResponseCoding(_check_response)

    @classmethod
    def derivatives(cls, settings: PolrSettings, outcome: Outcome, eta: Floats) -> Derivatives:
        return class_derivatives(settings.method, eta)

    @property
    def structure(self) -> Structure:
        return Structure(thresholds=tuple(map("|".join, pairwise(self.lev))))

    def maximum(self, start: Floats | None) -> Estimate:
        rows, likelihood = self.observations.rows, self.likelihood
        totals = rows.reduce(partial(_class_weights, len(self.lev)))
        if totals.any() and not totals.all():
            raise RglmError(
                f"Every row of the class {self.lev[np.argmin(totals)]} has a weight of zero, so the "
                "thresholds beside it have no estimate. Leave those rows out with subset=."
            )
        if start is not None and not (np.diff(start[likelihood.spans[-1]]) > 0).all():
            raise RglmError("start has the coefficients and then the thresholds, which must increase.")
        if start is None and totals.any():
            start = np.zeros(likelihood.size)
            start[likelihood.spans[-1]] = latent_of(self.method).quantile(totals.cumsum()[:-1] / totals.sum())
        found = maximise_from_sample(rows, likelihood, start)
        if self.method != "cauchit":
            return found
        # Cauchy's is the one likelihood that is not concave: a steep fit can beat it by giving up outliers.
        plain = likelihood._replace(derivatives=partial(self.derivatives, PolrSettings()))
        logit = maximise(rows, plain, diagnose=False).parameters
        return highest([found, *(maximise(rows, likelihood, scale * logit) for scale in (1, 5))])

    def changed_settings(self, changes: dict[str, Any]) -> PolrSettings:
        if "method" in changes:
            changes["method"] = match_arg(changes["method"] or "logistic", get_args(Method), "method")
        for name in ("Hess", "model"):
            changes.pop(name, None)
        return super().changed_settings(changes)

    def state(self) -> PolrState:
        return PolrState.of(self, method=self.method, classes=SavedClasses.of(self.settings.classes))

    @classmethod
    def from_state(cls, state: PolrState) -> Self:
        fit = state.restore(cls, PolrSettings(state.method, state.classes.restore()))
        require(bool((np.diff(fit.zeta) >= 0).all()), "thresholds")
        return fit

    def notes(self) -> list[str]:
        return self.faults() + self.aliased_note()

    # Predictions

    def response(self, eta: Floats, values: Floats) -> Floats:
        return class_chances(self.method, values[self.likelihood.spans[-1]], eta)

    def response_slope(self, eta: Floats, values: Floats, by: int) -> Floats:
        return class_slopes(self.method, values[self.likelihood.spans[-1]], eta)

    @overload
    def predict(self, newdata: Any = None, type: Literal["class"] = "class") -> pd.Series: ...
    @overload
    def predict(self, newdata: Any = None, type: str = "class") -> pd.Series | pd.DataFrame: ...
    def predict(self, newdata: Any = None, type: Literal["class", "probs", "link"] = "class") -> Any:  # type: ignore[misc]
        """The likeliest class; with `type="probs"` each one's probability; or the linear predictor."""
        found = super().predict(newdata, "link" if type == "link" else "response")
        return self.settings.classes.predicted(found) if type == "class" else found

    def fitted(self) -> pd.DataFrame:
        """The fitted probabilities."""
        return super().fitted()  # type: ignore[no-any-return]

    # MASS's components

    fitted_values, residuals = property(fitted), property(ClassModel.resid)

    @property
    def coefficients(self) -> NamedVector:
        """The slopes, without the thresholds."""
        return self._named(0)

    @property
    def zeta(self) -> NamedVector:
        """The thresholds."""
        return self._named(-1)

    def _named(self, number: int) -> NamedVector:
        parameters, span = self.parameters, self.likelihood.spans[number]
        return NamedVector(parameters.values[span], index=list(parameters.names[span]))

    @property
    def method(self) -> Method:
        return self.settings.method

    @property
    def lp(self) -> pd.Series[float]:
        """The linear predictor."""
        return super().predict(type="link")  # type: ignore[no-any-return]

    @property
    def n(self) -> float:
        return self.nobs()

    def nobs(self) -> float:
        """The sum of the weights."""
        return int(total) if float(total := super().nobs()).is_integer() else total

    @property
    def coeftest_df(self) -> float:
        return self.df_residual if self.df_residual > 0 else np.inf

    def summary(self, digits: int | None = None, correlation: bool = False) -> PolrSummary:
        """The coefficients and thresholds with their standard errors, and if asked their correlations."""
        return PolrSummary(self, digits, correlation)

    def text(self) -> str:
        slopes = series_text(self.coefficients) if len(self.coefficients) else None
        return polr_text(
            self.call, slopes, series_text(self.zeta), PolrSummary.last_lines(self), self.notes()
        )


def polr(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    start: Any = None,
    *,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Any = None,
    Hess: bool = True,
    model: bool = True,
    method: Literal["logistic", "probit", "loglog", "cloglog", "cauchit"] = "logistic",
) -> Polr:
    """Proportional-odds regression of ordered classes, or another cumulative link, as MASS's `polr`.

    The response is a factor whose levels run from lowest to highest, and `weights` count repeated rows.
    A positive coefficient favours the higher classes. `start` has the coefficients and then the thresholds.
    The covariance and the model frame are at hand whatever `Hess` and `model` say.

    >>> from rglm import *
    >>> round(polr("Sat ~ Infl", data("housing"), weights="Freq").zeta, 3)
     Low|Medium Medium|High
         -0.201       0.948
    """
    rows = {"data": data, "weights": weights, "subset": subset, "na_action": na_action}
    own = {"start": start, "method": None if method == "logistic" else method}
    return Polr.from_call(PolrSettings(method), formula=formula, contrasts=contrasts, **rows, **own)

"""The multinomial logit: each class against the first."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal, NamedTuple, Self, overload

import numpy as np
import pandas as pd

from rglm.design.design import Response
from rglm.design.formula import Formula
from rglm.model.classes import ClassModel, SavedClasses, softmax
from rglm.model.likelihood_state import LikelihoodState
from rglm.model.maximum_likelihood import Equation, Structure
from rglm.model.response import ResponseCoding
from rglm.model.text import with_notes
from rglm.models.multinom.summary import ByClass, MultinomSummary, by_class, multinom_text
from rglm.models.multinom.variable_metric import stopped_early
from rglm.solver.newton.likelihood import Derivatives
from rglm.solver.newton.maximise import Estimate, maximise
from rglm.solver.rows.block import Outcome
from rglm.storage.schema import Count
from rglm.support.arguments import whole_number
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class MultinomSettings(NamedTuple):
    maxit: int = 100
    reltol: float | None = None
    MaxNWts: int | None = None
    classes: Any = None
    """The `Classes`, once the rows have been read."""


class MultinomState(LikelihoodState):
    classes: SavedClasses
    maxit: Count
    reltol: float | None
    fits_response_levels = True


def _outcome(response: Response, weights: Floats | None, offset: Floats | None) -> Outcome:
    """A row of counts becomes its shares, and weighs as much as its total."""
    if response.kind != "matrix":
        return Outcome(response.values, weights, offset)
    if (response.values < 0).any():
        raise RglmError("The counts of the classes must not be negative.")
    totals = response.values.sum(axis=1)
    shares = response.values / np.where(totals > 0, totals, 1)[:, None]
    return Outcome(shares, totals if weights is None else totals * weights, offset)


def _probabilities(eta: Floats) -> Floats:
    return softmax(np.column_stack([np.zeros(len(eta)), eta]))


class Multinom(ClassModel[MultinomSettings], saved_as="multinom"):
    """A multinomial logit, with nnet's components. `infinite` names coefficients with no finite estimate."""

    function, has_profile_intervals = "multinom", False
    own_arguments = ("maxit", "reltol", "MaxNWts", "trace", "Hess", "model")
    response_coding = ResponseCoding(outcome=_outcome)

    @classmethod
    def derivatives(cls, settings: MultinomSettings, outcome: Outcome, eta: Floats) -> Derivatives:
        observed = settings.classes.shares(outcome.y)
        logs = np.vstack([np.zeros(eta.shape[1]), eta])
        logs -= logs.max(axis=0)
        chances = np.exp(logs)
        total = chances.sum(axis=0)
        chances /= total

        def information(j: int, k: int) -> Floats:
            return np.asarray(chances[j + 1] * ((j == k) - chances[k + 1]))

        log_likelihood = np.einsum("ij,ij->j", observed, logs) - np.log(total)
        return Derivatives(log_likelihood, observed[1:] - chances[1:], information)

    @property
    def structure(self) -> Structure:
        return Structure(tuple(map(Equation, self.lev[1:])))

    def label(self, equation: str, column: str) -> str:
        return column if len(self.lev) == 2 else f"{equation}:{column}"

    def response(self, eta: Floats, values: Floats) -> Floats:
        return _probabilities(eta)

    def response_slope(self, eta: Floats, values: Floats, by: int) -> Floats:
        chances = _probabilities(eta)
        slopes = -chances * chances[:, [by + 1]]
        # The slopes sum to zero. As p (1 - p), the class's own would lose its digits near p = 1.
        slopes[:, by + 1] = -np.delete(slopes, by + 1, axis=1).sum(axis=1)
        return np.asarray(slopes)

    def maximum(self, start: Floats | None) -> Estimate:
        if self.design.offsets and len(self.lev) > 2:
            raise RglmError("multinom() takes an offset only for two classes. Make it a predictor instead.")
        (maxit, reltol, most, _), rows = self.settings, self.observations.rows
        maxit = whole_number(maxit, "maxit", least=1)
        if most is not None and self.likelihood.size > whole_number(most, "MaxNWts"):
            raise RglmError(
                f"The model has {self.likelihood.size:,} coefficients. Raise MaxNWts, or omit it."
            )
        if reltol is None:
            return maximise(rows, self.likelihood, start, maxit=maxit)
        return stopped_early(rows, self.likelihood, reltol, maxit)

    def way_to_converge(self) -> str:
        return "Raise maxit." if self.settings.reltol is None else "Leave out reltol= to reach it."

    def changed_settings(self, changes: dict[str, Any]) -> MultinomSettings:
        settings = super().changed_settings(changes)
        for name in self.own_arguments:  # the call echoes only what defines the model
            changes.pop(name, None)
        return settings

    def update(self, formula: str | Formula | None = None, *, trace: bool = False, **changes: Any) -> Self:
        """Fit again with another formula, in which '.' is what it was, or with other arguments."""
        return super().update(formula, **changes)._traced(trace)

    def _traced(self, trace: bool) -> Self:
        if trace:
            print(f"final  value {self.deviance / 2:f} \n{'converged' if self.converged else 'stopped'}")
        return self

    def state(self) -> MultinomState:
        maxit, reltol, _, classes = self.settings
        return MultinomState.of(self, classes=SavedClasses.of(classes), maxit=int(maxit), reltol=reltol)

    @classmethod
    def from_state(cls, state: MultinomState) -> Self:
        return state.restore(cls, MultinomSettings(state.maxit, state.reltol, None, state.classes.restore()))

    # Predictions

    @overload
    def predict(self, newdata: Any = None, type: Literal["class"] = "class") -> pd.Series: ...
    @overload
    def predict(self, newdata: Any = None, type: str = "class") -> pd.Series | pd.DataFrame: ...
    def predict(self, newdata: Any = None, type: Literal["class", "probs"] = "class") -> Any:  # type: ignore[misc]
        """The likeliest class, or with `type="probs"` each one's probability (of two, the second's)."""
        table = self.on_rows(newdata, _probabilities, self.lev)
        if type == "probs":
            return self._per_class(table)
        return self.settings.classes.predicted(
            table, partial(np.argmax, axis=1) if len(self.lev) == 2 else None
        )

    def _per_class(self, table: pd.DataFrame) -> pd.Series | pd.DataFrame:
        return table[self.lev[1]].rename(None) if len(self.lev) == 2 else table

    def fitted(self) -> pd.Series | pd.DataFrame:
        """The fitted probabilities."""
        return self.predict(type="probs")

    def resid(self, type: Literal["response"] | None = None) -> pd.Series | pd.DataFrame:  # type: ignore[override]
        """Each class's observed share less its probability, the only type of residual that nnet has."""
        return self._per_class(super().resid())

    # nnet's components

    fitted_values, residuals = property(fitted), property(resid)

    @property
    def AIC(self) -> float:  # type: ignore[override]
        """A number, and not a method, because it is one of nnet's components."""
        return self.logLik().criterion(2)

    @property
    def coefficients(self) -> ByClass:  # type: ignore[override]
        """A row for each class but the first; for two classes, a vector."""
        return by_class(self, self.estimate.parameters)

    def summary(
        self, Wald_ratios: bool = False, *, digits: int | None = None, correlation: bool = False
    ) -> MultinomSummary:
        """The coefficients with their `standard_errors`, and if asked their ratios and correlations."""
        return MultinomSummary(self, Wald_ratios, correlation, digits)

    def text(self) -> str:
        tables = {"Coefficients:": self.coefficients}
        return with_notes(multinom_text(self.call, tables, self.logLik()), self.notes())


def multinom(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Any = None,
    Hess: bool = True,
    *,
    model: bool = True,
    maxit: int = 100,
    reltol: float | None = None,
    trace: bool = False,
    MaxNWts: int | None = None,
) -> Multinom:
    """Multinomial logistic regression, as nnet's `multinom`. The first class is the baseline.

    The response is a column of classes, or `cbind` of their counts. The estimates are the exact maximum,
    which nnet reaches to three or four digits; `reltol=1e-8` takes nnet's steps and stops where it does.
    `trace=True` prints the final value, and `MaxNWts` limits the number of coefficients. The covariance
    and the model frame are at hand whatever `Hess` and `model` say.

    >>> from rglm import *
    >>> round(multinom("gear ~ wt", data("mtcars")).coefficients, 2)
      (Intercept)    wt
    4       11.04 -3.46
    5       10.07 -3.43
    """
    rows = {"data": data, "weights": weights, "subset": subset, "na_action": na_action}
    settings = MultinomSettings(maxit, reltol, MaxNWts)
    return Multinom.from_call(settings, formula=formula, contrasts=contrasts, **rows)._traced(trace)

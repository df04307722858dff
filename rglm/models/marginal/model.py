"""The base class of models whose coefficients solve estimating equations."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from math import inf
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar, overload

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasLikelihood, HasScores, Parameters
from rglm.contract.fitted import Fitted
from rglm.design.specification import Specification
from rglm.inference.effects.bands import mean_limits
from rglm.inference.effects.response import ResponseWords, describe_response, observed_response
from rglm.model.model import Model, Settings
from rglm.model.observations import LocalObservations, refuse_partitions
from rglm.model.prediction import BlockFunction, Estimability, PredictionWithErrors, Predictor, Recipe
from rglm.models.glm.linked_mean import LinkedMean, family_residuals
from rglm.models.glm.prediction import means_on
from rglm.models.glm.response import family_coding
from rglm.models.glm.saved_family import SavedFamily
from rglm.models.glm.wording import family_limits, family_words
from rglm.models.marginal.estimate import MarginalEstimate
from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import mean_and_slope
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.layout import Layout
from rglm.storage.schema import State, picked
from rglm.support.arrays import Floats

Saved = TypeVar("Saved")
Scale: TypeAlias = Literal["link", "response"]


class MarginalState(State):
    """A kind adds its own `figures`."""

    family: SavedFamily
    estimate: MarginalEstimate


def _errors(family: Family, estimate: MarginalEstimate, is_response: bool, layout: Layout) -> BlockFunction:
    expansion = layout.expansion[:, np.flatnonzero(~np.isnan(estimate.coefficients))]
    square, raw = expansion @ (expansion @ estimate.variance).T, layout.raw(estimate.coefficients)

    def errors(block: Block) -> Floats:
        slope = mean_and_slope(family, block.predictor(raw), True)[1] if is_response else 1.0
        return np.asarray(np.sqrt(np.maximum(block.quadratic(square), 0)) * abs(slope))

    return errors


class MarginalModel(Model[Settings], LinkedMean):
    """A family's mean and link, with standard errors that come from the spread between clusters."""

    writes_summary = True
    wald_verbs: ClassVar[str]
    settings_of: ClassVar[Any]
    """The class of its settings, of which the family is the first."""
    estimate: MarginalEstimate
    figures: Any

    @classmethod
    def observe(cls, specification: Specification, settings: Settings) -> LocalObservations:
        refuse_partitions(specification, cls.function, "cluster")
        return LocalObservations(specification, family_coding(settings[0]))

    def _state(self, kind: type[Saved]) -> Saved:
        return picked(kind, self, arguments=dict(self._arguments), family=SavedFamily.of(self.family))

    @classmethod
    def from_state(cls, state: Any) -> Self:
        model = cls(state.design, (*state.arguments.items(),), cls.settings_of(state.family.restore()), None)
        model.estimate, model.figures = state.estimate.checked(state.design), state.figures
        return model

    @property
    def family(self) -> Family:
        family: Family = self.settings[0]
        return family

    @property
    @abstractmethod
    def dispersion(self) -> float: ...

    @property
    def test_df(self) -> float:
        return inf

    # The contract

    @property
    def parameters(self) -> Parameters:
        names, values = self.design.column_names, self.estimate.coefficients.copy()
        return Parameters(names, values, self.design.assign, [""] * len(names), names, self.test_df)

    @property
    def _kept_centres(self) -> Floats:
        return self.centres[~np.isnan(self.estimate.coefficients)]

    def covariance(self) -> Floats:
        matrix = self.estimate.variance.copy()
        matrix[0] -= self._kept_centres @ matrix
        matrix[:, 0] -= matrix @ self._kept_centres
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 0))  # a variance of 0 may round to less
        return matrix

    def variances_of(self, gradient: Floats) -> Floats:
        centred = gradient - gradient[:, :1] * self._kept_centres
        return np.asarray(np.maximum(np.einsum("ij,ij->i", centred @ self.estimate.variance, centred), 0))

    def nobs(self) -> int:
        return self.estimate.n_used

    @property
    def rank(self) -> int:
        return len(self.estimate.variance)

    @property
    def centres(self) -> Floats:
        return self.estimate.centres

    def estimability(self) -> Estimability | None:
        aliased = self.parameters.aliased_names
        return Estimability(aliased, self.estimate.null_space) if aliased else None

    def faults(self) -> list[str]:
        return list(self.estimate.faults)

    def instead_of(self, capability: type[Fitted]) -> str:
        if issubclass(capability, HasScores):
            return "Its own covariance, vcov(fit), is already a sandwich."
        return f"Use the Wald tests of {self.wald_verbs}." * issubclass(capability, HasLikelihood)

    # Values for each row

    def _means(self, is_response: bool) -> Recipe:
        return partial(means_on, self.family, self.estimate.coefficients, True, is_response)

    @overload
    def predict(
        self, newdata: Any = None, type: Scale = ..., se_fit: Literal[False] = ...
    ) -> pd.Series[float]: ...
    @overload
    def predict(
        self, newdata: Any = None, type: Scale = ..., *, se_fit: Literal[True]
    ) -> PredictionWithErrors: ...
    @overload
    def predict(self, newdata: Any = None, type: Scale = ..., se_fit: bool = ...) -> Any: ...
    def predict(self, newdata: Any = None, type: Scale = "link", se_fit: bool = False) -> Any:
        """On the scale of the "link" or of the "response". The standard errors are the sandwich's."""
        on, is_response = Predictor(self, newdata), type == "response"
        means = on.series(self._means(is_response))
        if not se_fit:
            return means
        errors = on.series(partial(_errors, self.family, self.estimate, is_response))
        return PredictionWithErrors(means, errors, self.dispersion**0.5)

    def fitted(self) -> pd.Series[float]:
        return self.predict(type="response")

    def _residuals(self, kind: str, divisors: Floats | float = 1.0) -> pd.Series[float]:
        """The prior weights are divided by `divisors`."""
        seen, eta = self.observations, np.asarray(self.linear_predictors)
        outcome = Outcome(np.asarray(self.y), seen.prior_weights() / divisors)
        return seen.selection.labelled(family_residuals(self.family, kind, outcome, eta, True))

    fitted_values = property(fitted)

    @property
    def y(self) -> pd.Series[float]:
        return self.observations.series(lambda block: block.outcome.y, pad=False)

    @property
    def linear_predictors(self) -> pd.Series[float]:
        seen = self.observations
        return seen.series(self._means(False)(seen.rows.layout), pad=False)

    @property
    def residuals(self) -> pd.Series[float]:
        """The working residuals, as R's `fit$residuals`."""
        return self._residuals("working")


@describe_response.register(MarginalModel)
def _words(model: MarginalModel[Any]) -> ResponseWords:
    return family_words(model, model.family, model.estimate.is_binary)


@observed_response.register(MarginalModel)
def _observed(model: MarginalModel[Any]) -> Floats:
    return np.asarray(model.y, dtype=np.float64)[:, None]


@mean_limits.register(MarginalModel)
def _limits(model: MarginalModel[Any], eta: Floats) -> Floats:
    return family_limits(model.family, eta, True)

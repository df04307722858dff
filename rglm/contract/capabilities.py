"""The capabilities that a kind of model may have."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress
from math import inf
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from rglm.contract.fitted import Fitted
from rglm.contract.log_likelihood import LogLik
from rglm.design.design import Design
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.support.arrays import Bools, Floats, Ints

NO_TERM = -1


class Parameters(NamedTuple):
    """One entry for each row of `vcov`. Match parameters by position and term: two can share a name."""

    names: Sequence[str]
    values: Floats
    """NaN where a column is aliased."""
    terms: Ints
    """The term in its part's design, from 1. It is 0 for an intercept, and `NO_TERM` for a threshold."""
    parts: Sequence[str]
    """Such as a class, or "count" and "zero". It is empty in a model of one part."""
    columns: Sequence[str]
    """The names without their parts."""
    df: float = inf
    """Of the summary's t tests. Infinity stands for the normal distribution."""

    @property
    def is_estimated(self) -> Bools:
        return ~np.isnan(self.values)

    @property
    def estimated_names(self) -> list[str]:
        return list(compress(self.names, self.is_estimated))

    @property
    def aliased_names(self) -> list[str]:
        return list(compress(self.names, ~self.is_estimated))

    @property
    def rank(self) -> int:
        return int(self.is_estimated.sum())


def two_sided(statistics: Floats, df: float) -> Floats:
    """The p-values of Student's t, or with an infinite `df` of z."""
    lower = -abs(statistics)
    return np.asarray(2 * (scipy.special.ndtr(lower) if df == inf else scipy.special.stdtr(df, lower)))


class HasParameters(Fitted):
    """Estimates with a covariance: all that Wald's tests and intervals, and the report tables, need."""

    lacking = "coefficients with standard errors"

    @property
    @abstractmethod
    def parameters(self) -> Parameters: ...

    @abstractmethod
    def covariance(self) -> Floats:
        """Of the parameters that are not aliased."""

    def standard_errors(self) -> Floats:
        """Of the parameters that are not aliased."""
        return np.sqrt(self.covariance().diagonal())

    def variances_of(self, gradient: Floats) -> Floats:
        """The delta method: `gradient` has a row for each quantity, and the columns of `covariance`."""
        return np.asarray(np.einsum("ij,ij->i", gradient @ self.covariance(), gradient))

    def df_of(self, gradient: Floats) -> Floats:
        """The degrees of freedom of each of those variances: the summary's, or Satterthwaite's."""
        return np.full(len(gradient), self.parameters.df)

    def parameter_tests(self) -> tuple[Floats, Floats]:
        """The statistic and the p-value that the summary gives each parameter that is not aliased."""
        parameters = self.parameters
        with np.errstate(all="ignore"):
            statistics = parameters.values[parameters.is_estimated] / self.standard_errors()
        return statistics, two_sided(statistics, parameters.df)

    def term_labels(self) -> list[str]:
        """The term of each parameter. An intercept or a threshold stands for itself."""
        _, _, terms, parts, columns, _ = self.parameters
        return [
            self.designs.get(part, self.design).terms.labels[term - 1] if term > 0 else column
            for term, part, column in zip(terms, parts, columns, strict=True)
        ]

    @property
    def kind_of_errors(self) -> str:
        """How a report names the standard errors that `covariance` gives."""
        return "model-based"

    @property
    def is_penalised(self) -> bool:
        """Whether the estimates maximise a penalised likelihood, under which Wald's limits are poor."""
        return False

    @property
    def df_residual(self) -> float:
        return self.nobs() - self.parameters.rank

    @property
    def coeftest_df(self) -> float:
        """The degrees of freedom that `coeftest` takes unless it is told."""
        return self.parameters.df

    @property
    def coefficients(self) -> NamedVector:
        return NamedVector(self.parameters.values.copy(), index=list(self.parameters.names))

    def coef(self) -> NamedVector:
        return self.coefficients

    def vcov(self, complete: bool = True) -> NamedMatrix:
        parameters, matrix = self.parameters, self.covariance().copy()
        if not complete or parameters.is_estimated.all():
            return NamedMatrix(matrix, parameters.estimated_names, parameters.estimated_names)
        whole = np.full((len(parameters.names),) * 2, np.nan)
        whole[np.ix_(parameters.is_estimated, parameters.is_estimated)] = matrix
        return NamedMatrix(whole, list(parameters.names), list(parameters.names))


class Restricted(NamedTuple):
    """The maximum of a likelihood while some parameters are held."""

    log_likelihood: float
    """Minus infinity where the held values are impossible."""
    rank: int
    """How many of the parameters were estimated."""


class HasLikelihood(HasParameters):
    """A maximised likelihood: all that likelihood-ratio tests, profiles and the AIC need."""

    lacking = "a likelihood"
    has_profile_intervals: ClassVar[bool] = True
    """Whether `confint` profiles it, or gives Wald's limits, as R does for this kind."""

    @abstractmethod
    def logLik(self) -> LogLik: ...

    @abstractmethod
    def holding(self, positions: Ints, values: Floats) -> Restricted:
        """Refit with the parameters at `positions` held at `values`."""

    def AIC(self, k: float = 2) -> float:
        return self.logLik().criterion(k)

    def BIC(self) -> float:
        return self.logLik().criterion(None)

    @property
    def deviance(self) -> float:
        return -2 * float(self.logLik())

    def infinite_parameters(self) -> Floats:
        """For each parameter: 0 if it is finite; under separation Inf, -Inf, or NaN for either sign."""
        return np.zeros(len(self.parameters.values))

    def infinite_names(self) -> list[str]:
        return list(compress(self.parameters.names, self.infinite_parameters() != 0))

    def check_likelihood(self, what: str, way_out: str) -> None:
        """Refuse if this fit, unlike others of its kind, has no true likelihood, as under a quasi family."""


class HasScores(HasParameters):
    """Estimating equations by row: all that the sandwich covariances need."""

    lacking = "scores by row"
    usual_cluster_type: ClassVar[str] = "HC0"

    @abstractmethod
    def scores(self) -> Floats:
        """A row for each fitted row, times its weight; a column for each parameter that is not aliased."""

    def bread(self) -> Floats:
        """The inverse of minus the derivative of the scores' sum."""
        return self.covariance()


class LinearPredictor(NamedTuple):
    """A design's columns times the parameters at `positions`, plus its offset.

    A position of -1 marks a column that has no parameter, such as the intercept of an ordered model.
    """

    part: str
    design: Design
    positions: Ints


class HasPredictors(HasParameters):
    """A response that follows from linear predictors: all that effects and marginal means need."""

    lacking = "a linear predictor"
    predictor_remarks: ClassVar[tuple[str, ...]] = ()
    """What a reader of its effects must know, such as that random effects are left out."""
    is_survey: ClassVar[bool] = False
    """Whether the weights say how much of a population each row stands for."""

    @property
    @abstractmethod
    def predictors(self) -> Sequence[LinearPredictor]: ...

    @property
    def outcomes(self) -> Sequence[str]:
        """The classes whose probabilities `response` gives. None are named if it gives one mean."""
        return ()

    @abstractmethod
    def response(self, eta: Floats, values: Floats) -> Floats:
        """From a column for each linear predictor, a column for each outcome, or one for the mean.

        `values` has every parameter, for those that are in no linear predictor.
        """

    @property
    def has_link(self) -> bool:
        """Whether one linear predictor gives the mean, with no other parameter. Limits then carry over."""
        if len(self.predictors) > 1 or self.outcomes:
            return False
        values, eta = np.nan_to_num(self.parameters.values), np.array([[0.3], [1.1]])
        moved = values + 0.1 * (self.parameters.terms == NO_TERM)
        with np.errstate(all="ignore"):
            return np.array_equal(self.response(eta, values), self.response(eta, moved), equal_nan=True)

    def response_slope(self, eta: Floats, values: Floats, by: int) -> Floats:
        """The derivative of `response` by one linear predictor."""
        step = 1e-5 * np.eye(eta.shape[1])[by]
        return (self.response(eta + step, values) - self.response(eta - step, values)) / 2e-5

    def response_bend(self, eta: Floats, values: Floats, by: int, and_by: int) -> Floats:
        """The derivative of `response_slope` by another linear predictor, or by the same."""
        step = 1e-3 * np.eye(eta.shape[1])[and_by]
        return (
            self.response_slope(eta + step, values, by) - self.response_slope(eta - step, values, by)
        ) / 2e-3

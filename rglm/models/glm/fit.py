"""What `glm`, `lm` and `glm_nb` have in common: a solution on some rows, and R's components of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import inf, nan
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasLikelihood, HasScores, Parameters, Restricted
from rglm.contract.log_likelihood import LogLik
from rglm.design.design import Design
from rglm.design.specification import Specification
from rglm.model.arguments import CallArguments
from rglm.model.model import Model
from rglm.model.observations import AnyObservations, observe
from rglm.model.prediction import ColumnFacts, Estimability, column_facts
from rglm.models.glm.faults import faults_of, remarks_on
from rglm.models.glm.fitting import FitStatistics, Settings, fitted_parts, solve_columns
from rglm.models.glm.linked_mean import LinkedMean
from rglm.models.glm.response import family_coding
from rglm.models.glm.saved import IRLSState
from rglm.plots.generic import plot
from rglm.printing.frame_text import is_unnamed
from rglm.printing.labelled import NamedVector
from rglm.solver.families.family import Family
from rglm.solver.irls.solution import RowValues, Solution
from rglm.solver.irls.totals import has_free_scale
from rglm.solver.rows.block import Block
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError


def score_factors(values: RowValues, block: Block) -> Floats:
    """What multiplies a row of the model matrix to give that row's score, for a dispersion of 1."""
    weights = values.working_weights(block)
    with np.errstate(all="ignore"):
        return np.where(weights > 0, weights * values.working_residuals(block), 0.0)


class IRLSModel(Model[Settings], HasLikelihood, HasScores, LinkedMean):
    """A fit by iteratively reweighted least squares, which has leverages and working residuals."""

    lacking = "the leverages and working residuals of glm(), lm() and glm_nb()"
    takes_large_factor = True
    is_least_squares: ClassVar[bool] = False
    """Whether R words it as a linear model: true of `lm`, and not of a gaussian `glm`."""
    has_theta: ClassVar[bool] = False
    """Whether it estimates a negative binomial theta, as `glm_nb` does."""

    def __init__(
        self,
        design: Design,
        arguments: CallArguments,
        settings: Settings,
        solution: Solution,
        figures: FitStatistics,
        observations: AnyObservations | None,
    ) -> None:
        super().__init__(design, arguments, settings, observations)
        self.solution, self.figures, self.control = solution, figures, settings.control
        self.totals, self.null_deviance = figures.totals, figures.null_deviance
        self.rank, self.df_null = solution.rank, figures.totals.n_used - design.terms.intercept
        solution.coefficients.flags.writeable = False

    @classmethod
    def observe(cls, specification: Specification, settings: Settings) -> AnyObservations:
        return observe(specification, family_coding(settings.family))

    @classmethod
    def from_rows(
        cls, observations: AnyObservations, arguments: CallArguments, settings: Settings, start: Floats | None
    ) -> Self:
        with observations.showing_progress():
            parts = fitted_parts(observations, settings, start, cls.has_theta)
        return cls(observations.design, arguments, *parts, observations)

    # The contract

    @cached_property
    def parameters(self) -> Parameters:
        names, df = self.design.column_names, self.df_residual if self.family.dispersion is None else inf
        return Parameters(names, self.solution.coefficients, self.design.assign, [""] * len(names), names, df)

    def covariance(self) -> Floats:
        return self.dispersion * self.solution.covariance.matrix

    def standard_errors(self) -> Floats:
        return np.sqrt(self.dispersion * self.solution.covariance.variances)

    def variances_of(self, gradient: Floats) -> Floats:
        return self.dispersion * self.solution.covariance.variances_of(gradient)

    def logLik(self) -> LogLik:
        df = self.rank + has_free_scale(self.family) + self.has_theta
        return LogLik(self.figures.log_likelihood, df, self.nobs())

    def holding(self, positions: Ints, values: Floats) -> Restricted:
        """The dispersion, and theta, stay as they are."""
        held = np.zeros(len(self.solution.coefficients))
        held[positions] = values
        found = self.refit(np.delete(np.arange(len(held)), positions), held=held)
        fall = (found.objective - self.solution.objective) / (2 * self.dispersion)
        return Restricted(self.figures.log_likelihood - fall, found.rank)

    def infinite_parameters(self) -> Floats:
        infinite = self.solution.infinite
        return super().infinite_parameters() if infinite is None else infinite.copy()

    def check_likelihood(self, what: str, way_out: str) -> None:
        if self.family.saturated is None:
            raise RglmError(
                f"{what} needs a likelihood, and the {self.family.family} family has none. {way_out}"
            )

    def scores(self) -> Floats:
        values, layout = self.row_values, self.observations.rows.layout

        def of_block(block: Block) -> Floats:
            pull = score_factors(values, block) / self.dispersion
            return layout.columns(block)[:, self.parameters.is_estimated] * pull[:, None]

        return np.asarray(self.observations.frame(of_block, self.parameters.estimated_names, pad=False))

    def estimability(self) -> Estimability | None:
        aliased = self.parameters.aliased_names
        return Estimability(aliased, self.column_facts.null_space) if aliased else None

    # R's components

    @property
    def family(self) -> Family:
        return self.settings.family

    @property
    def deviance(self) -> float:
        return self.solution.deviance

    @property
    def df_residual(self) -> int:
        return self.nobs() - self.rank

    @property
    def offset(self) -> pd.Series[float] | None:
        if not self.totals.has_offset:
            return None
        return self._component(lambda block: np.asarray(block.outcome.offset))

    @property
    def y(self) -> pd.Series[float]:
        return self._component(lambda block: block.outcome.y)

    @property
    def fitted_values(self) -> pd.Series[float]:
        return self._component(self.row_values.mean)

    @property
    def residuals(self) -> pd.Series[float]:
        """The working residuals, as R's `fit$residuals`. The function `residuals` gives the other kinds."""
        return self._component(self.row_values.working_residuals)

    @property
    def weights(self) -> pd.Series[float]:
        """The working weights, as R's `fit$weights`."""
        return self._component(self.row_values.working_weights)

    @property
    def prior_weights(self) -> pd.Series[float]:
        return self._component(lambda block: block.outcome.prior_weights())

    def _component(self, function: Callable[[Block], Floats]) -> pd.Series[float]:
        return self.observations.series(function, pad=False)

    # R's generics

    def sigma(self) -> float:
        return float(self.dispersion**0.5)

    def working_weights(self) -> pd.Series[float]:
        return self.observations.series(self.row_values.working_weights)

    def nobs(self) -> int:
        return self.totals.n_used

    def fitted(self) -> pd.Series[float]:
        return self.observations.series(self.row_values.mean)

    def plot(self, *which: Any, **options: Any) -> Any:
        """R's diagnostic panels; see the function `plot`."""
        return plot(self, *which, **options)

    def state(self) -> IRLSState:
        return IRLSState.of(self, dict(self._arguments))

    @classmethod
    def from_state(cls, state: IRLSState) -> Self:
        model = cls(state.design, (*state.arguments.items(),), *state.fitted_parts(), None)
        vars(model).update(state.learned_from_rows())
        return model

    @cached_property
    def residual_quartiles(self) -> Floats | None:
        """Of the deviance residuals. None where a summary lists them one by one."""
        if self.df_residual <= 5:
            return None
        return self.observations.quartiles(self.row_values.deviance_residuals)

    def _shown_residuals(self) -> Floats | NamedVector | None:
        """What a summary shows of the residuals: all of them when there are few degrees of freedom."""
        if self._observations is None or self.df_residual > 5:
            return self.residual_quartiles
        specification = self._observations.specification
        residuals: Any = self._component(self.row_values.deviance_residuals)
        if specification.is_partitioned:
            residuals = residuals.compute()
        index, own = residuals.index, specification.table.index
        if index.dtype.kind == "i" and (own is None or is_unnamed(own)):
            index = index + 1  # R numbers rows that have no names from 1
        return NamedVector(residuals.to_numpy() * bool(self.df_residual), index=index)

    # What inference needs

    @property
    def is_penalised(self) -> bool:
        return self.settings.method == "firth"

    @property
    def centres(self) -> Floats:
        return self.figures.centres

    @property
    def dispersion(self) -> float:
        if self.family.dispersion is not None:
            return self.family.dispersion
        return self.figures.pearson / self.df_residual if self.df_residual else nan

    @property
    def row_values(self) -> RowValues:
        return RowValues(self.family, self.solution, self.observations.rows.layout)

    @cached_property
    def column_facts(self) -> ColumnFacts:
        return column_facts(self.observations.rows, self.rank < len(self.design.column_names))

    def refit(self, columns: Ints, *, held: Floats | None = None, start: Floats | None = None) -> Solution:
        quiet = self.settings._replace(control=self.control._replace(trace=False))
        return solve_columns(self.observations.rows, quiet, columns, held, start, diagnose=False)

    def faults(self) -> list[str]:
        return faults_of(self.solution, self.family, self.design.column_names)

    def notes(self) -> list[str]:
        return [*self.faults(), *remarks_on(self.solution, self.is_penalised)]

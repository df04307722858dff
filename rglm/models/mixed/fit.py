"""A mixed model as it was fitted, what it gives the contract, and what a user must be told about it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rglm.contract.capabilities import (
    HasLikelihood,
    HasScores,
    Parameters,
    Restricted,
)
from rglm.contract.fitted import Fitted
from rglm.contract.log_likelihood import LogLik
from rglm.design.specification import Specification
from rglm.model.arguments import CallArguments
from rglm.model.model import Model
from rglm.model.observations import AnyObservations, LocalObservations, observe
from rglm.model.prediction import Estimability, column_facts
from rglm.model.text import infinite_labels
from rglm.models.glm.linked_mean import LinkedMean
from rglm.models.glm.response import check_values, family_coding
from rglm.models.mixed.fitting import GroupedRows, MixedSettings, Varying, check_terms, fitted, separated
from rglm.models.mixed.formula import MixedFormula
from rglm.models.mixed.groups import Levels, claim_bars
from rglm.solver.families.builtin import NegativeBinomialFamily
from rglm.solver.families.family import Family
from rglm.solver.irls.totals import totals_of
from rglm.solver.mixed.fit import GroupEffects, MixedEstimate
from rglm.solver.mixed.problem import Problem
from rglm.support.arguments import listed
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

SINGULAR = 1e-4
_POISSON_FROM = 1e6


class MixedFacts(NamedTuple):
    """What is known of a fit besides its estimate. Nothing here has the length of the data."""

    estimated: list[int]
    """The fixed columns that are not aliased."""
    n_rows: int
    deviance: float
    infinite: Floats
    null_space: Floats
    is_constant_within: list[bool]


class Predicted(NamedTuple):
    """The groups by their factor's name, and each term's effects."""

    levels: Mapping[str, Levels]
    effects: list[GroupEffects]


class MixedFitted(Model[MixedSettings], HasLikelihood, LinkedMean):
    """Its parameters are the fixed effects."""

    claim = staticmethod(claim_bars)
    predictor_remarks = ("For a typical group: every random effect is zero.",)
    estimate: MixedEstimate
    facts: MixedFacts
    varying: list[Varying]
    _predicted: Predicted | None
    _rows: GroupedRows

    @classmethod
    def observe(cls, specification: Specification, settings: MixedSettings) -> AnyObservations:
        if specification.is_partitioned:
            maker = cls.function.replace(".", "_")
            raise RglmError(f"{maker}() needs its rows in memory, not in a Dask frame. Pass data.compute().")
        return observe(specification, family_coding(settings.family))

    @classmethod
    def from_rows(
        cls,
        observations: AnyObservations,
        arguments: CallArguments,
        settings: MixedSettings,
        start: Floats | None,
    ) -> Self:
        assert isinstance(observations, LocalObservations)
        totals = totals_of(observations.rows)
        check_values(observations.response, settings.family, observations.rows, totals)
        rows = GroupedRows(observations)
        check_terms(rows.varying, totals.n_used, settings)
        size = len(observations.design.column_names)
        kept = rows.estimable(np.arange(size))
        problem = rows.problem(kept)
        fit, infinite = fitted(problem, settings), np.zeros(size)
        if settings.estimates_theta:
            settings = settings._replace(family=NegativeBinomialFamily(fit.estimate.theta, "log", 1))
        if fit.has_certain_rows and len(kept):
            infinite[kept] = separated(rows, kept, settings.family)
        model = cls(observations.design, arguments, settings, observations)
        vars(model)["formula"] = MixedFormula(model.formula.left, model.formula.right)
        model.estimate, model.varying, model._rows = fit.estimate, rows.varying, rows
        levels = {name: groups.levels for name, groups in rows.groups.items()}
        model._predicted = Predicted(levels, rows.for_all_groups(fit))
        null_space = np.zeros((observations.rows.layout.n_columns, 0))
        model.facts = MixedFacts(
            kept.tolist(),
            totals.n_used,
            fit.deviance,
            infinite,
            column_facts(observations.rows, True).null_space if len(kept) < size else null_space,
            [problem.is_constant_within(term, settings.family) for term in range(len(rows.varying))],
        )
        return model

    @property
    def rows(self) -> GroupedRows:
        _ = self.observations  # a loaded model refuses
        return self._rows

    def problem(self) -> Problem:
        return self.rows.problem(np.array(self.facts.estimated, dtype=int))

    @property
    def predicted(self) -> Predicted:
        if self._predicted is None:
            raise RglmError(
                "This needs the groups' effects, and the model was saved without them. Save it with "
                'ranef=True, or use fixef() and predict(..., re_form="~0").'
            )
        return self._predicted

    @property
    def family(self) -> Family:
        return self.settings.family

    @cached_property
    def by_maximum_likelihood(self) -> Self:
        """Itself; or if it was fitted by REML, the same model by maximum likelihood."""
        if not self.settings.REML:
            return self
        arguments = (*(pair for pair in self._arguments if pair[0] != "REML"), ("REML", "FALSE"))
        return self.from_rows(self.observations, arguments, self.settings._replace(REML=False), None)

    # The contract

    def faults(self) -> list[str]:
        return _faults_of(self)

    @property
    def parameters(self) -> Parameters:
        names = self.design.column_names
        values = np.full(len(names), np.nan)
        values[self.facts.estimated] = self.estimate.coefficients
        return Parameters(names, values, self.design.assign, [""] * len(names), names)

    def covariance(self) -> Floats:
        return self.estimate.covariance.copy()

    def nobs(self) -> float:
        return self.facts.n_rows

    def logLik(self) -> LogLik:
        others = sum(each.n_parameters for each in self.varying)
        others += self.family.is_linear or self.settings.estimates_theta
        return LogLik(-self.estimate.criterion / 2, len(self.facts.estimated) + others, self.nobs())

    @property
    def df_residual(self) -> float:
        return self.nobs() - self.logLik().df

    @property
    def deviance(self) -> float:
        """As in lme4: a linear model's criterion, or else the sum of the squared deviance residuals."""
        return self.facts.deviance

    def holding(self, positions: Ints, values: Floats) -> Restricted:
        free = np.setdiff1d(np.arange(len(self.design.column_names)), positions)
        kept = self.rows.estimable(free)
        shift = values @ self.rows.columns(self.rows.places[""][positions])
        estimate = fitted(self.rows.problem(kept, shift), self.settings._replace(REML=False)).estimate
        return Restricted(-estimate.criterion / 2, len(kept))

    def infinite_parameters(self) -> Floats:
        return self.facts.infinite.copy()

    def estimability(self) -> Estimability | None:
        aliased = self.parameters.aliased_names
        return Estimability(aliased, self.facts.null_space) if aliased else None

    def instead_of(self, capability: type[Fitted]) -> str:
        return "Its own standard errors already allow for the groups." * issubclass(capability, HasScores)

    def sigma(self) -> float:
        return self.estimate.sigma


def _faults_of(model: MixedFitted) -> list[str]:
    estimate, facts, parameters, faults = model.estimate, model.facts, model.parameters, []
    if aliased := parameters.aliased_names:
        faults.append(
            f"The fixed effects are rank deficient, so these are dropped: {listed(aliased, 12)}. Leave out "
            "the terms that repeat others."
        )
    if named := infinite_labels(parameters.names, facts.infinite):
        faults.append(
            "Separation in the fixed effects: some rows are predicted perfectly, so there is no maximum. "
            f"Infinite coefficients: {listed(named, 12)}. Their estimates, standard errors and Wald tests "
            "mean nothing. Drop or merge the terms concerned."
        )
        return faults
    if not estimate.converged:
        faults.append(
            "The iteration stopped short of the maximum likelihood, so these are not its estimates. Simplify "
            "the random terms, or use the family's usual link."
        )
    for number, each in enumerate(model.varying):
        if facts.is_constant_within[number]:
            faults.append(
                f"The response never varies within a group of {each.group}, so the variance of {each.label} "
                "cannot be estimated. Model one row for each group, without that term."
            )
        elif estimate.least_spreads[number] < SINGULAR:
            faults.append(_singular(each.label, estimate.term_covariances[number]))
        elif estimate.flatness[number] > 0.1:
            faults.append(
                f"The data do not determine the variances of {each.label}: other values fit as well. It may "
                "repeat another term, or a fixed effect. Simplify it, or leave it out."
            )
    if model.settings.estimates_theta and estimate.theta > _POISSON_FROM:
        faults.append("The counts are no more spread than Poisson counts, so theta is infinite. Use glmer().")
    return faults


def _singular(label: str, covariance: Floats) -> str:
    zero = f"Boundary (singular) fit: the variance of {label} is zero"
    if len(covariance) == 1 or not covariance.any():
        return f"{zero}. The estimates are those of a model without that term."
    return f"{zero} in some direction, as when a correlation is 1 or -1. Try || or fewer slopes."

"""A GLM on a survey's weights, with the variance that its design gives the scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from rglm.design.formula import Formula, as_formula
from rglm.design.specification import Specification
from rglm.inference.comparison.conventions import Conventions, conventions
from rglm.inference.means.modes import Mode, family_mode, modes_of
from rglm.inference.reports.tidiers import fit_measures
from rglm.model.arguments import CallArguments, ModelCall, data_and_family_of
from rglm.model.model import local_observations
from rglm.models.marginal.estimate import IndependenceFit
from rglm.models.marginal.model import MarginalModel, MarginalState
from rglm.models.survey.design import SurveyDesign
from rglm.models.survey.stages import degrees_of_freedom, variance_of_total
from rglm.models.survey.summary import SurveyFigures, SvyglmSummary, svyglm_text
from rglm.solver.families.builtin import FamilyLike, as_family, gaussian
from rglm.solver.families.family import Family
from rglm.storage.privacy import refuse_rows
from rglm.support.arguments import did_you_mean
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError


class SurveySettings(NamedTuple):
    family: Family
    design: Any = None
    """The `SurveyDesign`, which a loaded model lacks."""
    subset: Any = None
    rescale: bool = True
    part: Any = None
    """The design's rows in `subset`. With it `update` need not read the caller's variables again."""


class SvyglmState(MarginalState):
    figures: SurveyFigures


class Svyglm(MarginalModel[SurveySettings], saved_as="svyglm"):
    """A regression on a survey's design. Its tests have the design's degrees of freedom."""

    function, wald_verbs = "svyglm", "Anova(), waldtest() or regTermTest()"
    own_arguments = ("family", "design", "subset", "rescale", "start", "offset", "contrasts", "na_action")
    settings_of, coeftest_df, kind_of_errors = SurveySettings, inf, "design-based"
    is_survey = True

    figures: SurveyFigures

    @classmethod
    def on_design(
        cls, earlier: Specification, settings: SurveySettings, given: dict[str, Any], call: CallArguments = ()
    ) -> Self:
        """`earlier` has whatever an earlier call gave. Its data becomes the rows of the subset."""
        if given.keys() & {"design", "subset"}:
            design, subset = settings.design, settings.subset
            settings = settings._replace(part=design if subset is None else design.subset(subset))
        weights = settings.part.weights.to_numpy()
        if settings.rescale and weights.any():
            weights = weights / weights.mean()
        own = {name: given[name] for name in given.keys() & {"formula", "offset", "contrasts", "na_action"}}
        specification = replace(earlier, table=settings.part.source.table).changed(weights=weights, **own)
        return cls._fit(specification, settings, given, call)

    def _solve(self, start: Floats | None) -> None:
        design, rows = self.settings.design, self._positions
        fit = IndependenceFit.of(local_observations(self, self.function), self.family, start)
        glm, weights, faults = fit.glm, design.all_weights[rows], fit.faults()
        working = glm.weights.to_numpy()
        scores = np.where(working > 0, working * glm.residuals.to_numpy(), 0)
        variance = variance_of_total(design.stages, rows, fit.x, scores, design.lonely_psu)
        degf = degrees_of_freedom(design.stages[0], rows[weights > 0])
        if degf < glm.rank:
            faults.append(
                f"The design has {degf} degrees of freedom (clusters less strata), too few for {glm.rank} "
                "coefficients, so there are no p-values or intervals. Use fewer terms, or for tests of "
                "predictors that vary within clusters, summary(fit, df_resid=degf(design))."
            )
        self.estimate = fit.estimate(variance, faults)
        pearson = self.resid("pearson").dropna().to_numpy()
        count = np.count_nonzero(weights)
        spread = np.average((pearson - np.average(pearson, weights=weights)) ** 2, weights=weights)
        dispersion = float(spread * count / (count - 1)) if count > 1 else np.nan
        of_glm = int(glm.iter), float(glm.deviance), float(glm.null_deviance)
        self.figures = SurveyFigures(design.heading(rows), design.call, degf, dispersion, *of_glm)

    @property
    def _positions(self) -> Ints:
        """Where the fitted rows lie among the design's."""
        rows, positions = np.flatnonzero(self.settings.part.domain), self.observations.selection.positions
        return rows if positions is None else rows[positions]

    def update(self, formula: str | Formula | None = None, **changes: Any) -> Self:
        """Fit again with another formula, in which '.' is what it was, or with other arguments."""
        for name in changes.keys() - self.own_arguments:
            hint = did_you_mean(name, self.own_arguments) or " The data and the weights belong to design=."
            raise RglmError(f"svyglm() has no argument {name}.{hint}")
        earlier, settings = self.observations.specification.on_rows(None), self.changed_settings(changes)
        if "design" in changes:
            _checked(settings.design)
        if formula is not None:
            changes["formula"] = self.formula.update(formula)
        changes.pop("rescale", None)
        return self.on_design(
            earlier, settings._replace(family=as_family(settings.family)), changes, self._arguments
        )

    def state(self) -> SvyglmState:
        if (part := self.settings.part) is not None:
            # The design's call is saved for printing, and what is typed in it could list identifiers.
            whole = replace(self.observations.specification, table=part.sample).changed(weights=None)
            for typed in part.expressions:
                refuse_rows([], {"subset": typed}, whole, self.nobs())
        return self._state(SvyglmState)

    @property
    def call(self) -> ModelCall:
        call, first = super().call, {"design": 0, "subset": 1}
        return call._replace(arguments=tuple(sorted(call.arguments, key=lambda pair: first.get(pair[0], 2))))

    @property
    def dispersion(self) -> float:
        return self.figures.dispersion

    @property
    def deviance(self) -> float:
        """Of the weighted GLM. Differences of it are not chi-squared."""
        return self.figures.deviance

    @property
    def null_deviance(self) -> float:
        return self.figures.null_deviance

    @property
    def df_residual(self) -> int:
        return self.figures.degf + 1 - self.rank

    @property
    def test_df(self) -> float:
        return self.df_residual if self.df_residual > 0 else np.nan

    def resid(
        self, type: Literal["deviance", "pearson", "working", "response"] | None = None
    ) -> pd.Series[float]:
        """As in survey, the sampling weights enter the deviance residuals and no others."""
        if type != "pearson" or not self.has_rows_in_memory:
            return self._residuals(type or "deviance")
        weights = self.settings.design.all_weights[self._positions]
        return self._residuals(type, np.where(weights > 0, weights / weights.mean(), 1))

    def summary(
        self, *, df_resid: float | None = None, digits: int | None = None, signif_stars: bool = True
    ) -> SvyglmSummary:
        """t tests with the design's degrees of freedom, or with `df_resid`, which may be infinite."""
        if df_resid is not None and not df_resid > 0:
            raise RglmError(f"df_resid must be positive, not {df_resid!r}.")
        return SvyglmSummary(self, self.figures, df_resid or self.test_df, digits, signif_stars)

    def text(self) -> str:
        return svyglm_text(self, self.figures)


@conventions.register
def _conventions(model: Svyglm) -> Conventions:
    return Conventions(f"svyglm with {model.family.family}", wald_test="F")


@modes_of.register
def _modes(model: Svyglm) -> Mapping[str, Mode]:
    name = model.family.family
    df = model.test_df if name in ("gaussian", "Gamma") else inf  # as emmeans has it for any GLM
    return {"link": family_mode(model, name, model.family.link, df)}


@fit_measures.register
def _measures(model: Svyglm) -> dict[str, float]:
    null = {"null.deviance": model.null_deviance, "df.null": model.nobs() - model.design.terms.intercept}
    return null | {"deviance": model.deviance, "df.residual": model.df_residual, "nobs": model.nobs()}


def _checked(design: object) -> SurveyDesign:
    if not isinstance(design, SurveyDesign):
        raise RglmError(
            f"svyglm() takes a design in place of the data, not a {type(design).__name__}. Make one as in "
            'svydesign(ids="~ 1", weights="~ w", data=d).'
        )
    return design


def svyglm(
    formula: str | Formula,
    *design_and_family: Any,
    design: SurveyDesign | None = None,
    subset: Any = None,
    family: FamilyLike | None = None,
    start: Any = None,
    rescale: bool = True,
    offset: Any = None,
    contrasts: Any = None,
    na_action: str | None = None,
) -> Svyglm:
    """A generalised linear model for the data of a survey, as survey's `svyglm`.

    The design, from `svydesign`, and the family follow the formula in either order. The family is gaussian
    unless you give another. A `subset` keeps the whole design for the variances, as do rows that are
    dropped for missing values. `rescale` gives the weights a mean of 1, which changes no estimate or error.

    >>> from rglm import *
    >>> design = svydesign("~ carb", weights="~ gear", data=data("mtcars"))
    >>> df_residual(svyglm("mpg ~ wt", design))
    4
    """
    formula = as_formula(formula)
    design, family = data_and_family_of("svyglm", design_and_family, design, family)
    source = _checked(design).source
    settings = SurveySettings(as_family(family or gaussian), design, subset, rescale)
    given = {"formula": formula, "design": design, "subset": subset, "family": family, "start": start}
    return Svyglm.on_design(
        source, settings, given | {"offset": offset, "contrasts": contrasts, "na_action": na_action}
    )

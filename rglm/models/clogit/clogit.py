"""The conditional logit: each matched set has an intercept of its own, which is conditioned away."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasLikelihood, HasPredictors, LinearPredictor, Parameters, Restricted
from rglm.contract.fitted import Fitted
from rglm.contract.log_likelihood import LogLik
from rglm.design.formula import Formula, as_formula
from rglm.design.specification import Specification
from rglm.model.model import Model, local_observations
from rglm.model.observations import LocalObservations, refuse_partitions
from rglm.model.prediction import BlockFunction, Predictor
from rglm.models.clogit.faults import checked_sets, faults_of, left_out
from rglm.models.clogit.fitting import ConditionalEstimate, ConditionalProblem, concordance
from rglm.models.clogit.likelihood import MatchedSets
from rglm.models.clogit.saved import ClogitState, SetFigures
from rglm.models.clogit.strata import claim_strata, set_codes, sets_of_new_rows
from rglm.models.clogit.summary import ClogitSummary
from rglm.models.glm.response import family_coding
from rglm.solver.families.builtin import binomial
from rglm.solver.rows.block import Block
from rglm.solver.rows.layout import Layout
from rglm.storage.privacy import refuse_rows
from rglm.storage.schema import picked
from rglm.support.arguments import Level, match_arg
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

Method: TypeAlias = Literal["exact", "approximate", "efron", "breslow"]


class ClogitSettings(NamedTuple):
    method: str = "exact"


class Clogit(Model[ClogitSettings], HasLikelihood, HasPredictors, saved_as="clogit"):
    """A conditional logit, with survival's components. `infinite` names coefficients with no estimate."""

    function, has_profile_intervals = "clogit", False
    own_arguments, writes_summary = ("method",), True
    predictor_remarks = (
        "Odds against a subject of the same set whose predictors are 0: only ratios have a meaning.",
    )
    claim = staticmethod(claim_strata)

    estimate: ConditionalEstimate
    figures: SetFigures

    @classmethod
    def observe(cls, specification: Specification, settings: ClogitSettings) -> LocalObservations:
        refuse_partitions(specification, cls.function, "set")
        if "weights" in specification.arguments:
            raise RglmError("The exact conditional likelihood has no weights. Give each subject a row.")
        return LocalObservations(specification, family_coding(binomial()))

    def _solve(self, start: Floats | None) -> None:
        seen = self._seen
        y = seen.rows.outcome().y
        sets = checked_sets(seen, self.sets, y, self.settings.method)
        self.estimate = ConditionalProblem(seen.rows, sets).maximise()
        ranking = concordance(self.sets, y, self._eta())
        counts = seen.n_rows, seen.n_missing, int(y.sum()), sets.n_sets, sets.n_informative, len(sets.rows)
        self.figures = SetFigures(*counts, *ranking, float(np.mean(self._offset)))

    def changed_settings(self, changes: dict[str, Any]) -> ClogitSettings:
        if "method" in changes:
            changes["method"] = match_arg(changes["method"] or "exact", get_args(Method), "method")
        return super().changed_settings(changes)

    @property
    def _seen(self) -> LocalObservations:
        return local_observations(self, self.function)

    @cached_property
    def sets(self) -> Ints:
        """The set of each fitted row, numbered from 0 in the order in which they first appear."""
        return set_codes(self._seen.row_values)

    def _problem(self) -> ConditionalProblem:
        rows = self._seen.rows
        return ConditionalProblem(rows, MatchedSets(self.sets, rows.outcome().y))

    # The contract

    @property
    def parameters(self) -> Parameters:
        names, values = self.design.column_names[1:], self.estimate.coefficients.copy()
        return Parameters(names, values, self.design.assign[1:], [""] * len(names), names)

    def covariance(self) -> Floats:
        return self.estimate.variance.copy()

    def nobs(self) -> int:
        """The number of cases, as in survival."""
        return self.nevent

    @property
    def df_residual(self) -> int:
        return self.figures.n_informative_rows - self.figures.n_informative - len(self.estimate.variance)

    def logLik(self) -> LogLik:
        return LogLik(self.estimate.log_likelihood, len(self.estimate.variance), self.nevent)

    def holding(self, positions: Ints, values: Floats) -> Restricted:
        held = np.full(len(self.estimate.coefficients), np.nan)
        held[positions] = values
        found = self._problem().maximise(held)
        return Restricted(found.log_likelihood, len(found.variance))

    def infinite_parameters(self) -> Floats:
        return self.estimate.infinite.copy()

    @property
    def predictors(self) -> list[LinearPredictor]:
        return [LinearPredictor("", self.design, np.arange(len(self.design.column_names)) - 1)]

    def response(self, eta: Floats, values: Floats) -> Floats:
        """The odds, against those of a subject in the same set whose predictors are all zero."""
        return np.exp(eta)

    def response_slope(self, eta: Floats, values: Floats, by: int) -> Floats:
        return np.exp(eta)

    def instead_of(self, capability: type[Fitted]) -> str:
        return "Its standard errors already allow for the matching."

    def faults(self) -> list[str]:
        return faults_of(self.estimate, self.parameters.names)

    def notes(self) -> list[str]:
        return self.faults() + left_out(self.figures, self.parameters)

    def state(self) -> ClogitState:
        if self.has_rows_in_memory:
            # The formula is saved whole, and what is typed in strata() could list identifiers.
            for source in self._seen.row_values:
                refuse_rows([], {"subset": source}, self._seen.specification, self.n)
        return picked(ClogitState, self, arguments=dict(self._arguments), formula=self.formula.source)

    @classmethod
    def from_state(cls, state: ClogitState) -> Self:
        formula = as_formula(state.formula).within()
        model = cls(state.design, (*state.arguments.items(),), ClogitSettings(), None, None, formula)
        model.estimate, model.figures = state.checked_estimate(), state.figures
        vars(model)["sample_centre"] = state.sample_centre
        return model

    # Predictions

    def _linear(self, layout: Layout) -> BlockFunction:
        return partial(Block.tied_predictor, raw=layout.raw(np.r_[0, self.estimate.coefficients]))

    @property
    def _offset(self) -> Floats | float:
        return 0.0 if (offset := self._seen.offsets()) is None else offset

    def _eta(self) -> Floats:
        return self._seen.rows.collect(self._linear(self._seen.rows.layout))

    @cached_property
    def sample_centre(self) -> float:
        """The linear predictor at the columns' means. As in survival, an indicator counts as 0."""
        rows = self._seen.rows

        def sums(block: Block) -> tuple[Floats, Floats]:
            columns = rows.layout.columns(block)
            return columns.sum(axis=0), (abs(abs(abs(columns) - 0.5) - 0.5) > 1e-12).sum(axis=0)

        totals, n_other_values = rows.reduce(sums)
        means = np.where(n_other_values > 0, totals / rows.n_rows, 0)
        return float(means[1:] @ np.nan_to_num(self.estimate.coefficients))

    def predict(
        self,
        newdata: Any = None,
        type: Literal["lp", "risk", "expected"] = "lp",
        *,
        reference: Literal["strata", "sample", "zero"] = "strata",
    ) -> pd.Series[float]:
        """The log odds ("lp") or the odds ("risk") against a reference; or a row's chance of being a case.

        The reference is the mean of the row's set, the mean of the sample, or all predictors at zero.
        In each case its offset is the sample's mean.
        """
        if type == "expected":
            if newdata is not None or reference != "strata":
                raise RglmError(
                    'type="expected" is for the fitted rows, within their sets. For new sets of one case, '
                    'divide type="risk", reference="zero" by its sum in each set.'
                )
            return self._seen.selection.labelled(self._expected())
        eta = Predictor(self, newdata).series(self._linear) - self.figures.mean_offset
        if reference == "sample":
            eta = eta - self.sample_centre
        elif reference == "strata":
            eta = eta - self._set_means(newdata)
        with np.errstate(over="ignore"):
            return eta if type == "lp" else np.exp(eta)  # type: ignore[no-any-return]

    def _set_means(self, newdata: Any) -> Any:
        if not self.has_rows_in_memory:
            raise RglmError(
                'predict() needs the means of the sets, which a saved model lacks. Give reference="sample" '
                'or "zero": the differences within a set are the same.'
            )
        seen = self._seen
        means = np.bincount(self.sets, self._eta() - self._offset) / np.bincount(self.sets)
        if newdata is None:
            return seen.selection.labelled(means[self.sets]).to_numpy()
        sets = sets_of_new_rows(seen, self.sets, newdata, self.design._new_levels_missing)
        return np.append(means, np.nan)[sets]

    def _expected(self) -> Floats:
        problem, chances = self._problem(), self._seen.rows.outcome().y
        chances[problem.sets.rows] = problem.chances(self.estimate.coefficients)
        return chances

    def fitted(self) -> pd.Series[float]:
        """As in survival, the linear predictors."""
        return self.predict(reference="sample") + self.figures.mean_offset

    def resid(self, type: Literal["martingale", "deviance"] | None = None) -> pd.Series[float]:
        """The response less its chance within the set, or survival's "deviance" residuals made from that."""
        y, expected = self._seen.rows.outcome().y, self._expected()
        found = y - expected
        if type == "deviance":
            with np.errstate(divide="ignore"):
                found = np.sign(found) * np.sqrt(2 * abs(found + np.log(np.where(y > 0, expected, 1))))
        return self._seen.selection.labelled(found)

    # survival's components

    linear_predictors, residuals = property(fitted), property(resid)

    @property
    def n(self) -> int:
        return self.figures.n

    @property
    def nevent(self) -> int:
        return self.figures.nevent

    @property
    def loglik(self) -> tuple[float, float]:
        """With every coefficient zero, and at the estimates."""
        return self.estimate.null_log_likelihood, self.estimate.log_likelihood

    @property
    def iter(self) -> int:
        return self.estimate.iterations

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def infinite(self) -> list[str]:
        return self.infinite_names()

    def summary(
        self, conf_int: Level = 0.95, *, digits: int | None = None, signif_stars: bool = True
    ) -> ClogitSummary:
        """Odds ratios with their limits at the level `conf_int`, the concordance, and three overall tests."""
        of_fit = self.call, self.figures, self.loglik, self.estimate.score_test
        return ClogitSummary(self, *of_fit, conf_int, digits, signif_stars)

    def text(self) -> str:
        return self.summary().brief_text(self.faults())


def clogit(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    method: Method = "exact",
) -> Clogit:
    """Conditional logistic regression for matched sets, as survival's `clogit`.

    `strata()` in the formula names the sets, which may have any numbers of cases and controls. The
    likelihood is the exact one, which has no `weights`. The other methods are taken only where each set has
    one case, since they are then the same.

    >>> from rglm import *
    >>> coef(clogit("case ~ spontaneous + induced + strata(stratum)", data("infert")))
    spontaneous     induced
       1.985876    1.409012
    """
    rows = {"data": data, "weights": weights, "subset": subset, "na_action": na_action}
    named = None if method == "exact" else method
    return Clogit.from_call(ClogitSettings(method), formula=formula, method=named, **rows)

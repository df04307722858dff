"""What zero-inflated and hurdle models share: a count part, a zero part, and pscl's methods."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import chain
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias, overload

import numpy as np
import pandas as pd
from msgspec import Meta

from rglm.contract.capabilities import NO_TERM
from rglm.model.likelihood_state import LikelihoodState
from rglm.model.maximum_likelihood import Equation, MaximumLikelihood, Structure
from rglm.model.observations import AnyObservations
from rglm.model.prediction import BlockFunction, without_rows
from rglm.models.counts.densities import Dist, bounded_exp
from rglm.models.counts.faults import COUNTS, Tally, limits_reached
from rglm.models.counts.likelihoods import CountSettings, ZeroDist, ZeroLink
from rglm.models.counts.settings import changed, count_and_zero, counts_at, flat_start
from rglm.models.counts.summary import TwoPartSummary, two_part_text
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.solver.newton.maximise import Estimate, highest, maximise
from rglm.solver.newton.sample import sample_of
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.reduce import Rows
from rglm.storage.schema import Count, require_shape
from rglm.support.arrays import Bools, Floats
from rglm.support.conditions import RglmError

Part: TypeAlias = Literal["full", "count", "zero"]

_FEWEST_ROWS_FOR_QUARTILES = 10  # those of fewer would be the rows' own residuals


class TwoPartState(LikelihoodState):
    dist: Dist
    zero_dist: ZeroDist
    link: ZeroLink
    maxit: Count
    n_used: Annotated[int, Meta(ge=1, le=2**62)]
    largest_count: Count
    has_extra_zeros: bool
    quartiles: Floats | None


class TwoParts(MaximumLikelihood[CountSettings]):
    """The mean is the count part's mean times a `share`, which each kind defines."""

    claim, response_coding = staticmethod(count_and_zero), COUNTS
    has_profile_intervals, writes_summary = False, True
    titles: ClassVar[tuple[str, str]]
    """Of the two parts' tables, with a place for the distribution and the link."""

    @property
    def has_one_maximum(self) -> bool:
        """Whether a climb that ends at a finite maximum leaves no reason to try other starts."""
        return False

    @abstractmethod
    def share(self, eta: Floats, values: Floats) -> Floats:
        """From a column for each part, the ratio of the mean to that of the count distribution."""

    def zero_prediction(self, eta: Floats, values: Floats) -> Floats:
        """What pscl predicts for `type="zero"`."""
        return self.share(eta, values)

    @abstractmethod
    def starts(self, rows: Rows) -> Iterator[Floats]:
        """Where to climb from, the most promising first."""

    # Fitting

    @classmethod
    def checked_start(cls, start: Any, observations: AnyObservations) -> Any:
        if isinstance(start, Mapping) and "count" in start:
            return flat_start(start, [observations.design, observations.parts["zero"]])
        return start

    @property
    def structure(self) -> Structure:
        thetas = (Equation("Log(theta)", None, part) for part in self.settings.theta_parts)
        return Structure((Equation("count"), Equation("zero", "zero"), *thetas))

    @cached_property
    def tally(self) -> Tally:
        return self.observations.rows.reduce(Tally.of)

    def intercepts(self, count: float, zero: float) -> Floats:
        """A start without slopes, from the mean of the count distribution and the zero part's predictor."""
        tally, start = self.tally, np.zeros(self.likelihood.size)
        exposure = max(tally.exposure / tally.positives, 1e-260)
        values = np.log(count / exposure), zero - tally.zero_offset / (tally.zeros + tally.positives)
        for design, span, value in zip(self.designs.values(), self.likelihood.spans, values, strict=False):
            start[span][: design.terms.intercept] = value
        return start

    def maximum(self, start: Floats | None) -> Estimate:
        self.tally.check(self.observations.response.name, self.function)
        return self._search(None, start, diagnose=True)

    def held_maximum(self, held: Floats, start: Floats | None) -> Estimate:
        return self._search(held, start, diagnose=False)

    def _search(self, held: Floats | None, start: Floats | None, diagnose: bool) -> Estimate:
        rows, likelihood, maxit = self.observations.rows, self.likelihood, self.settings.maxit

        def climbs(on: Rows, maxit: int, diagnose: bool) -> Iterator[Estimate]:
            for point in chain([] if start is None else [start], self.starts(on)):
                yield (found := maximise(on, likelihood, point, held, maxit=maxit, diagnose=diagnose))
                if found.is_sound and self.has_one_maximum:
                    return

        sample = sample_of(rows, likelihood.size)
        if sample and (rough := highest(climbs(sample, 20, True))).is_sound:
            found = maximise(rows, likelihood, rough.parameters, held, maxit=maxit, diagnose=diagnose)
            if found.is_sound:
                return found
        return highest(climbs(rows, maxit, diagnose))

    def changed_settings(self, changes: dict[str, Any]) -> CountSettings:
        return changed(self.settings, changes)

    def state(self) -> TwoPartState:
        return TwoPartState.of(
            self,
            **self.settings._asdict(),
            n_used=self.n,
            largest_count=self._largest_count,
            has_extra_zeros=self.has_extra_zeros,
            quartiles=self.residual_quartiles if self.n >= _FEWEST_ROWS_FOR_QUARTILES else None,
        )

    @classmethod
    def from_state(cls, state: TwoPartState) -> Self:
        require_shape((5,), quartiles=state.quartiles)
        fit = state.restore(cls, CountSettings(state.dist, state.zero_dist, state.link, state.maxit))
        of_rows = {"n": state.n_used, "_largest_count": state.largest_count}
        vars(fit).update(of_rows, has_extra_zeros=state.has_extra_zeros, residual_quartiles=state.quartiles)
        return fit

    # Faults

    @property
    def has_extra_zeros(self) -> bool:
        return True

    def faults(self) -> list[str]:
        if not self.converged:
            return super().faults()
        found, is_unexplained = limits_reached(self, self.dist, self.has_extra_zeros)
        return found + self.separation(is_unexplained)

    def way_to_converge(self) -> str:
        if self.link == "log":
            return 'With link="log" it may lie where a probability is 1. Use another link.'
        if self.settings.zero_dist == "negbin":
            return 'The zero part says little of its theta. Use zero_dist="binomial".'
        is_cut_short = self.estimate.iterations >= self.settings.maxit
        return "Raise maxit." if is_cut_short else super().way_to_converge()

    def notes(self) -> list[str]:
        return self.faults() + self.aliased_note()

    # Predictions

    def log_thetas(self, values: Floats) -> tuple[float, float]:
        return self.settings.log_thetas(np.r_[0, 0, values[self.likelihood.spans[1].stop :]][:, None])

    def response(self, eta: Floats, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(bounded_exp(eta[:, 0]) * self.share(eta, values))[:, None]

    def _chances(self, counts: Floats, eta: Floats) -> Floats:
        thetas = self.estimate.parameters[self.likelihood.spans[1].stop :, None]
        whole = np.vstack([eta.T, np.broadcast_to(thetas, (len(thetas), len(eta)))])
        found = (self.derivatives(self.settings, Outcome(np.full(len(eta), y)), whole) for y in counts)
        return np.exp(np.column_stack([each.log_likelihood for each in found]))

    @overload  # type: ignore[override]
    def predict(
        self, newdata: Any = None, type: Literal["response", "count", "zero"] = ...
    ) -> pd.Series[float]: ...
    @overload
    def predict(
        self, newdata: Any = None, type: Literal["prob"] = ..., *, at: Any = None
    ) -> pd.DataFrame: ...
    def predict(
        self,
        newdata: Any = None,
        type: Literal["response", "prob", "count", "zero"] = "response",
        *,
        at: Any = None,
    ) -> Any:
        """The mean; the "count" part's mean; pscl's "zero" figure; or the "prob" of each count `at`."""
        light, values = without_rows(self), self.estimate.parameters
        if type == "prob":
            n_new = len(newdata) if isinstance(newdata, pd.DataFrame) else 1
            wanted = range(self._largest_count + 1) if at is None else at
            counts = counts_at(wanted, self.n_rows if newdata is None else n_new)
            return self.on_rows(newdata, partial(light._chances, counts), [f"{y:.0f}" for y in counts])
        if at is not None:
            raise RglmError('at= chooses the counts of type="prob", and applies to no other type.')
        if type == "count":
            return self.on_rows(newdata, lambda eta: np.exp(eta[:, 0]))
        return self.on_rows(
            newdata, partial(light.zero_prediction if type == "zero" else light.response, values=values)
        )

    def fitted(self) -> pd.Series[float]:
        return self.predict()

    def _residuals(self, type: str) -> BlockFunction:
        light, values = without_rows(self), self.estimate.parameters
        predictors = self.likelihood.predictors_at(self.observations.rows.layout, values)
        spread = 0 if self.dist == "poisson" else 1 / bounded_exp(self.log_thetas(values)[0])

        def of_block(block: Block) -> Floats:
            eta, (y, weights, *_) = predictors(block)[:2].T, block.outcome
            mu, share = bounded_exp(eta[:, 0]), light.share(eta, values)
            found = y - (mean := mu * share)
            if type == "pearson":  # a variance of zero goes with a perfect prediction
                found /= np.sqrt(np.maximum(mean * (1 + (1 + spread - share) * mu), 1e-300))
            return np.asarray(found if weights is None else found * np.sqrt(weights))

        return of_block

    def resid(self, type: Literal["pearson", "response"] = "pearson") -> pd.Series[float]:
        """As in pscl, both types are multiplied by the roots of the weights."""
        return self.observations.series(self._residuals(type))

    @cached_property
    def residual_quartiles(self) -> Floats | None:
        return self.observations.quartiles(self._residuals("pearson"))

    @cached_property
    def _largest_count(self) -> int:
        return int(self.observations.rows.reduce(lambda block: block.outcome.y.max(), max))

    # pscl's components

    fitted_values = property(fitted)

    @property
    def residuals(self) -> pd.Series[float]:
        return self.resid("response")

    @property
    def y(self) -> pd.Series[float]:
        return self.observations.series(lambda block: block.outcome.y, pad=False)

    @cached_property
    def n(self) -> int:
        """The rows whose weight is not zero."""
        return self.tally.n_used

    def nobs(self) -> int:
        return self.n

    @property
    def coeftest_df(self) -> float:
        return self.df_residual if self.df_residual > 0 else np.inf

    @property
    def loglik(self) -> float:
        return self.estimate.log_likelihood

    @property
    def dist(self) -> Dist:
        return self.settings.dist

    @property
    def link(self) -> ZeroLink:
        return self.settings.link

    def _in(self, model: Part) -> tuple[Bools, list[str]]:
        """The coefficients of a part or of both, and their names. Theta is not among them."""
        names, _, terms, parts, columns, _ = self.parameters
        chosen = (terms != NO_TERM) & ((np.array(parts) == model) | (model == "full"))
        return chosen, [(names if model == "full" else columns)[at] for at in np.flatnonzero(chosen).tolist()]

    def coefficients_at(self, model: Part = "full") -> NamedVector:
        """What `coef(fit, model="zero")` gives."""
        chosen, names = self._in(model)
        return NamedVector(self.estimate.parameters[chosen], index=names)

    coefficients = property(coefficients_at)

    def vcov(self, complete: bool = True, *, model: Part = "full") -> NamedMatrix:
        chosen, names = self._in(model)
        whole = NamedMatrix(self.estimate.covariance[np.ix_(chosen, chosen)], names, names)
        kept = self.parameters.is_estimated[chosen] | complete
        return whole.loc[kept, kept]

    def headings(self) -> dict[str, str]:
        zero_dist = self.settings.zero_dist
        zero = f"binomial with {self.link}" if zero_dist == "binomial" else f"censored {zero_dist} with log"
        return {"count": self.titles[0].format(self.dist), "zero": self.titles[1].format(zero)}

    def summary(self, *, digits: int | None = None, signif_stars: bool = True) -> TwoPartSummary:
        """The tests of each part's coefficients: `summary(fit).coefficients["zero"]`."""
        return TwoPartSummary(self, self.headings(), self.residual_quartiles, digits, signif_stars)

    def text(self) -> str:
        return two_part_text(self, self.headings())

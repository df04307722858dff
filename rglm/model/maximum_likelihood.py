"""The base class of kinds whose likelihood is a sum over rows. It gives them every capability."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from rglm.contract.capabilities import (
    NO_TERM,
    HasLikelihood,
    HasParameters,
    HasPredictors,
    HasScores,
    LinearPredictor,
    Parameters,
    Restricted,
)
from rglm.contract.log_likelihood import LogLik
from rglm.inference.comparison.nesting import can_hold
from rglm.model.arguments import as_start
from rglm.model.model import Model, Settings
from rglm.model.observations import AnyObservations
from rglm.model.parts import part_columns
from rglm.model.prediction import BlockFunction, Estimability, Predictor, Recipe, column_facts, without_rows
from rglm.model.response import NUMBERS
from rglm.model.text import infinite_labels, with_notes
from rglm.printing.frame_text import series_text
from rglm.printing.labelled import NamedVector
from rglm.printing.numbers import format_number
from rglm.solver.newton.likelihood import Derivatives, PredictorColumns, RowLikelihood
from rglm.solver.newton.maximise import Estimate, maximise
from rglm.solver.rows.block import Outcome
from rglm.solver.rows.layout import Layout
from rglm.support.arguments import listed
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError

MAX_PARAMETERS = 5000


class Equation(NamedTuple):
    """One linear predictor of a model."""

    name: str = ""
    """Such as a class. That of a further part of the formula, such as "zero", has the part's name."""
    part: str | None = ""
    """The part of the formula that gives its columns and offset. None is one parameter, such as log theta."""
    of: str = ""
    """The equation that such a parameter is reported with."""


class Structure(NamedTuple):
    """What a model estimates."""

    equations: tuple[Equation, ...] = (Equation(),)
    thresholds: tuple[str, ...] = ()
    """The names of the thresholds between ordered classes, which replace the first equation's intercept."""


class RowFacts(NamedTuple):
    """What a fit keeps of its rows."""

    n_rows: int
    n_missing: int
    null_space: Floats
    """As in `ColumnFacts`."""


class MaximumLikelihood(Model[Settings], HasLikelihood, HasScores, HasPredictors):
    """A kind writes `derivatives` and `response`; and `structure`, if it has more than one predictor.

    Weights count repeated rows.
    """

    response_coding = NUMBERS
    estimate: Estimate
    facts: RowFacts

    @classmethod
    @abstractmethod
    def derivatives(cls, settings: Settings, outcome: Outcome, eta: Floats) -> Derivatives:
        """Each row's log-likelihood and its derivatives. `eta` has a row for each linear predictor."""

    @property
    def structure(self) -> Structure:
        return Structure()

    def label(self, equation: str, column: str) -> str:
        """A parameter's name."""
        return f"{equation}_{column}" if equation else column

    def maximum(self, start: Floats | None) -> Estimate:
        """Override this to start from better values than zeros."""
        return maximise(self.observations.rows, self.likelihood, start)

    @classmethod
    def checked_start(cls, start: Any, observations: AnyObservations) -> Any:
        return start  # it is checked when the parameters have names

    def _solve(self, start: Floats | None) -> None:
        observations, rows = self.observations, self.observations.rows
        if (size := self.likelihood.size) > MAX_PARAMETERS:
            raise RglmError(
                f"The model has {size:,} coefficients, past the limit of {MAX_PARAMETERS:,}. "
                "Use fewer classes, levels or predictors."
            )
        with observations.showing_progress():
            self.estimate = self.maximum(as_start(start, tuple(self._unestimated.names)))
            null_space = np.zeros((rows.layout.n_columns, 0))
            if self.estimate.rank < size:
                null_space = column_facts(rows, True).null_space
        self.facts = RowFacts(observations.n_rows, observations.n_missing, null_space)
        with np.errstate(all="ignore"):
            shape = self.response(np.zeros((2, len(self.predictors))), self.estimate.parameters).shape
        if shape != (2, len(self.outcomes) or 1):
            raise TypeError(
                f"{type(self).__name__}.response() must give a column for the mean, or one for each of its "
                f"`outcomes`. For two rows it gave the shape {shape}."
            )

    @cached_property
    def likelihood(self) -> RowLikelihood:
        (equations, thresholds), parts = self.structure, list(self.designs)
        for name, part, _ in equations:
            if part and name != part:  # a parameter's part says which design has its term
                raise TypeError(f"The equation of the formula's part '{part}' needs that name, not '{name}'.")
        places = part_columns(self.designs.values())
        predictors = [
            PredictorColumns(None) if part is None else PredictorColumns(places[n := parts.index(part)], n)
            for _, part, _ in equations
        ]
        if thresholds:
            if not self.design.terms.intercept:
                raise RglmError("The thresholds act as an intercept, so take the 0 or -1 out of the formula.")
            predictors[0] = PredictorColumns(places[0][1:], 0)
        return RowLikelihood(tuple(predictors), partial(self.derivatives, self.settings), len(thresholds))

    # The contract

    @cached_property
    def _unestimated(self) -> Parameters:
        found = []
        equations = self.structure.equations
        for (name, part, of), predictor in zip(equations, self.likelihood.predictors, strict=True):
            if part is None:
                found.append((self.label(of, name), NO_TERM, of, name))
                continue
            columns = list(zip(self.designs[part].column_names, self.designs[part].assign, strict=True))
            columns = columns[len(columns) - predictor.size :]
            found += [(self.label(name, column), term, name, column) for column, term in columns]
        found += [(name, NO_TERM, "", name) for name in self.structure.thresholds]
        if not found:
            raise RglmError("The model has no coefficient to estimate.")
        names, terms, parts, columns_ = zip(*found, strict=True)
        return Parameters(names, np.zeros(0), np.array(terms), parts, columns_)

    @property
    def parameters(self) -> Parameters:
        return self._unestimated._replace(values=self.estimate.parameters.copy())

    @property
    def coefficients(self) -> NamedVector:
        """As in R, without the thresholds and scales, which `vcov` and `summary` have."""
        return NamedVector(super().coefficients[self.parameters.terms != NO_TERM])

    def covariance(self) -> Floats:
        kept = self.parameters.is_estimated
        return self.estimate.covariance[np.ix_(kept, kept)]

    def standard_errors(self) -> Floats:
        return np.sqrt(self.estimate.covariance.diagonal()[self.parameters.is_estimated])

    def nobs(self) -> float:
        return self.estimate.weight

    @property
    def n_rows(self) -> int:
        return self.facts.n_rows

    def logLik(self) -> LogLik:
        return LogLik(self.estimate.log_likelihood, self.estimate.rank, self.nobs())

    def holding(self, positions: Ints, values: Floats) -> Restricted:
        held = np.full(self.likelihood.size, np.nan)
        held[positions] = values
        found = self.held_maximum(held, self._start_near(held))
        return Restricted(found.log_likelihood, found.rank)

    def held_maximum(self, held: Floats, start: Floats | None) -> Estimate:
        """`held` is NaN where a parameter is free. Override this if there can be several maxima."""
        climb = partial(maximise, self.observations.rows, self.likelihood, held=held, diagnose=False)
        found = climb(start)
        if found.converged or start is None:
            return found
        return max(found, climb(None), key=lambda each: each.log_likelihood)

    def _start_near(self, held: Floats) -> Floats | None:
        """Where the restricted maximum would lie if the log-likelihood were quadratic."""
        values, covariance = self.estimate.parameters, self.estimate.covariance
        is_held = ~np.isnan(held - values)
        if not self.estimate.is_sound or not is_held.any():
            return None
        errors = np.sqrt(covariance.diagonal()[is_held])
        pull = covariance[:, is_held] / errors
        moves = np.linalg.lstsq(pull[is_held] / errors[:, None], (held - values)[is_held] / errors, None)[0]
        return np.asarray(values + pull @ moves)

    def infinite_parameters(self) -> Floats:
        return self.estimate.infinite.copy()

    def scores(self) -> Floats:
        parameters, layout = self.parameters, self.observations.rows.layout
        scores = self.likelihood.scores_at(layout, parameters.values)
        frame = self.observations.frame(scores, parameters.names, pad=False)
        return np.asarray(frame)[:, parameters.is_estimated]

    @property
    def predictors(self) -> list[LinearPredictor]:
        found = []
        for (name, part, _), span in zip(self.structure.equations, self.likelihood.spans, strict=False):
            if part is not None:
                positions = np.arange(span.stop - len(self.designs[part].column_names), span.stop)
                found.append(LinearPredictor(name, self.designs[part], positions))
        return found

    def estimability(self) -> Estimability | None:
        aliased = self.parameters.aliased_names
        return Estimability(aliased, self.facts.null_space) if aliased else None

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def infinite(self) -> list[str]:
        """The parameters that have no finite estimate."""
        return self.infinite_names()

    def faults(self) -> list[str]:
        if not self.converged:
            return [f"The iteration stopped short of the maximum likelihood. {self.way_to_converge()}"]
        return self.separation(self.estimate.infinite != 0)

    def separation(self, is_infinite: Bools) -> list[str]:
        """The fault that names these parameters, if there are any."""
        named = infinite_labels(self.parameters.names, np.where(is_infinite, self.estimate.infinite, 0))
        separation = (
            "Separation: the likelihood has no maximum, as when some outcomes are predicted perfectly. "
            f"Infinite coefficients: {listed(named, 12)}. Their values and standard errors mean nothing, "
            "though the predictions are usable. Drop predictors, or merge rare classes or levels."
        )
        return [separation] if named else []

    def aliased_note(self) -> list[str]:
        """For a kind whose printed text does not otherwise explain a coefficient of NA."""
        aliased = self.parameters.aliased_names
        return [f"Not defined because of singularities: {listed(aliased, 12)}."] if aliased else []

    def way_to_converge(self) -> str:
        return "Simplify the model, or give other starting values."

    # Prediction

    def _of_predictors(self, function: Callable[[Floats], Floats]) -> Recipe:
        # The response is not needed, so neither are the thresholds beside it.
        likelihood, values = self.likelihood._replace(n_thresholds=0), self.estimate.parameters
        on_columns = [equation.part is not None for equation in self.structure.equations]

        def recipe(layout: Layout) -> BlockFunction:
            predictors = likelihood.predictors_at(layout, values)
            return lambda block: function(predictors(block)[on_columns].T)

        return recipe

    def on_rows(self, newdata: Any, function: Callable[[Floats], Floats], columns: Sequence[str] = ()) -> Any:
        """A function of the linear predictors, a column each, on new or fitted rows; lazily, on Dask."""
        on = Predictor(self, newdata)
        if columns:
            return on.frame(self._of_predictors(function), list(columns))
        return on.series(self._of_predictors(lambda eta: function(eta).ravel()))

    def predict(self, newdata: Any = None, type: Literal["response", "link"] = "response") -> Any:
        """The mean, or each outcome's probability; with `type="link"`, the linear predictors."""
        if type == "link":
            names = [predictor.part for predictor in self.predictors]
            return self.on_rows(newdata, np.asarray, names if len(names) > 1 else ())
        return self.on_rows(newdata, without_rows(self).fitted_response, self.outcomes)

    def fitted_response(self, eta: Floats) -> Floats:
        return self.response(eta, self.estimate.parameters)

    def fitted(self) -> Any:
        return MaximumLikelihood.predict(self)

    def text(self) -> str:
        text = (
            f"Call:\n{self.call.text()}\n\nCoefficients:\n{series_text(super().coefficients)}\n\n"
            f"Log-likelihood: {format_number(float(self.logLik()))} on {self.estimate.rank} Df"
        )
        return with_notes(text, self.notes())


@can_hold.register(MaximumLikelihood)
def _can_hold(large: MaximumLikelihood[Any], small: HasParameters) -> bool:
    """Other settings, or another column for an argument such as `status=`, may mean another likelihood."""
    if type(small) is not type(large):
        return False
    ours, theirs = dict(small.call.arguments), dict(large.call.arguments)
    names = [name.replace("_", ".") for name in large.row_arguments]
    return small.settings == large.settings and all(ours.get(name) == theirs.get(name) for name in names)

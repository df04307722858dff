"""The base class of every kind of model: its call, its rows, fitting it again and saving it."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Mapping, Set
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted
from rglm.design.design import Design
from rglm.design.formula import Formula, as_formula
from rglm.design.specification import Specification, specify
from rglm.design.terms import Terms
from rglm.model.arguments import DESIGN_ARGUMENTS, CallArguments, ModelCall, as_start, echo
from rglm.model.methods import Methods
from rglm.model.observations import AnyObservations, LocalObservations, observe
from rglm.model.parts import width_of
from rglm.model.prediction import Estimability, PredictionList
from rglm.model.response import AS_GIVEN, ResponseCoding
from rglm.model.shared_arguments import add_shared_arguments, wald_summary
from rglm.printing.labelled import NamedMatrix
from rglm.printing.markup import Element
from rglm.printing.report import Report
from rglm.printing.row_matrix import RowMatrix
from rglm.storage import version1
from rglm.storage.files import write_file
from rglm.storage.privacy import refuse_rows
from rglm.storage.schema import VERSION, State, to_plain
from rglm.support.arguments import did_you_mean
from rglm.support.arrays import Floats
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

Settings = TypeVar("Settings", bound=tuple[Any, ...])
SAVED_KINDS: dict[str, type[Model[Any]]] = {}


class Model(Methods, Fitted, Generic[Settings]):
    """A fitted model. It is immutable: every table or series that it hands out is the caller's own copy.

    A kind writes `_solve`, `predict` and `text`. Its `settings` are a named tuple of its own arguments.
    One that is declared with `saved_as="name"` writes `state` and `from_state` too. That name is not
    inherited, since a subclass may hold more than its parent's state does.
    """

    own_arguments: ClassVar[tuple[str, ...]] = ()
    """What `update` takes besides the arguments that choose the data."""
    row_arguments: ClassVar[tuple[str, ...]] = ()
    """Its own arguments that have a value for each row, such as `id=`. See `observations.row_values`."""
    takes_large_factor: ClassVar[bool] = False
    """Whether it eliminates its largest factor, whose columns then do not count towards the limit."""
    claim: ClassVar[Any] = None
    """A `Claim`, as a static method: it takes the kind's own pieces, such as `| z`, out of the formula."""
    response_coding: ClassVar[ResponseCoding] = AS_GIVEN
    writes_summary: ClassVar[bool] = False
    """Whether a document gets the tables of its summary, in place of its text."""
    _saved_as: ClassVar[str | None] = None

    def __init_subclass__(cls, saved_as: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        add_shared_arguments(cls)
        cls._saved_as = saved_as
        if saved_as is not None:
            if SAVED_KINDS.get(saved_as, cls).__qualname__ != cls.__qualname__:
                raise TypeError(f"{SAVED_KINDS[saved_as].__qualname__} is already saved as '{saved_as}'.")
            if "return" not in cls.state.__annotations__:
                raise TypeError(f"{cls.__qualname__}.state() needs a return annotation: its files' schema.")
            SAVED_KINDS[saved_as] = cls

    def __init__(
        self,
        design: Design,
        arguments: CallArguments,
        settings: Settings,
        observations: AnyObservations | None,
        parts: Mapping[str, Design] | None = None,
        formula: Formula | None = None,
    ) -> None:
        """The claimed `parts` and the whole `formula` are given only if there are no observations."""
        if observations is not None:
            parts, formula = observations.parts, observations.specification.frame_terms.formula
        self.design, self._parts, self.settings = design, parts or {}, settings
        self.formula = formula or design.terms.formula
        self._arguments, self._observations = arguments, observations

    @classmethod
    def observe(cls, specification: Specification, settings: Settings) -> AnyObservations:
        """The rows, with the response checked and coded as this kind needs it."""
        return observe(specification, cls.response_coding)

    @classmethod
    def from_rows(
        cls, observations: AnyObservations, arguments: CallArguments, settings: Settings, start: Floats | None
    ) -> Self:
        """Fit, without a warning: `faults` says what went wrong."""
        model = cls(observations.design, arguments, settings, observations)
        model._solve(start)
        return model

    def _solve(self, start: Floats | None) -> None:
        """Set the estimates from the rows. A kind that is built from its estimates writes `from_rows`."""
        raise NotImplementedError

    @classmethod
    def from_call(cls, settings: Settings, **given: Any) -> Self:
        """Fit for a user's call. `given` has the formula and the other arguments, which the fit echoes."""
        cls._refuse_unknown(given.keys() - {"formula", "start", *getattr(settings, "_fields", ())})
        of_design = {name: given[name] for name in given.keys() & {"formula", *DESIGN_ARGUMENTS}}
        own = {name: given.get(name) for name in cls.row_arguments}
        return cls._fit(specify(**of_design, claim=cls.claim, row_arguments=own), settings, given, ())

    @classmethod
    def _refuse_unknown(cls, names: Set[str]) -> None:
        known = (*DESIGN_ARGUMENTS, *cls.row_arguments, *cls.own_arguments)
        for name in sorted(names - {*known}):
            raise RglmError(f"{cls.function}() has no argument {name}.{did_you_mean(name, known)}")

    @classmethod
    def _fit(
        cls, specification: Specification, settings: Settings, given: dict[str, Any], earlier: CallArguments
    ) -> Self:
        observations = cls.observe(specification, settings)
        if not cls.takes_large_factor:
            for design in (observations.design, *observations.parts.values()):
                design.columns.check_count(f"{cls.function}()")
        start = cls.checked_start(given.get("start"), observations)
        model = cls.from_rows(observations, echo(given | {"start": start}, earlier), settings, start)
        model.warn_of_faults()
        return model

    @classmethod
    def checked_start(cls, start: Any, observations: AnyObservations) -> Floats | None:
        return as_start(start, observations.design.column_names)

    def changed_settings(self, changes: dict[str, Any]) -> Settings:
        """The settings after `update`. It may alter `changes`, which the new fit echoes."""
        fields: tuple[str, ...] = getattr(self.settings, "_fields", ())
        own = {name: value for name, value in changes.items() if name in fields}
        return self.settings._replace(**own) if own else self.settings  # type: ignore[attr-defined]

    def update(self, formula: str | Formula | None = None, **changes: Any) -> Self:
        """Fit again with another formula, in which '.' is what it was, or with other arguments."""
        self._refuse_unknown(changes.keys())
        of_rows = (*DESIGN_ARGUMENTS, *self.row_arguments)
        of_design = {name: value for name, value in changes.items() if name in of_rows}
        if formula is not None:
            of_design["formula"] = changes["formula"] = self.formula.update(formula)
        specification = self.observations.specification.on_rows(None).changed(**of_design)
        return self._fit(specification, self.changed_settings(changes), changes, self._arguments)

    def with_formula(self, formula: Formula) -> Self:
        arguments = echo({"formula": None, "start": None}, self._arguments)
        return self.from_rows(self.observations.on_same_rows(formula), arguments, self.settings, None)

    @property
    def designs(self) -> Mapping[str, Design]:
        return {"": self.design, **self._parts}

    @property
    def observations(self) -> AnyObservations:
        if self._observations is None:
            raise RglmError(
                "This needs the rows that the model was fitted on, and a saved model holds none. "
                "Give newdata where the function takes it, use confint_default() for intervals, or fit again."
            )
        return self._observations

    @property
    def has_rows_in_memory(self) -> bool:
        return self._observations is not None and not self._observations.specification.is_partitioned

    @property
    def centres(self) -> Floats:
        """What is taken from each column of new rows, so that a large mean costs their errors no digits."""
        return np.zeros(width_of(self.designs.values()))

    def estimability(self) -> Estimability | None:
        """Which new rows have a prediction, if some columns are aliased."""
        return None

    @abstractmethod
    def predict(
        self, newdata: Any = None, *arguments: Any, **options: Any
    ) -> pd.Series[Any] | pd.DataFrame | PredictionList:
        """R's `predict`. Without `newdata`, for the fitted rows."""

    def summary(self, *arguments: Any, **options: Any) -> Report:
        """Wald's tests of the parameters, or else the fit itself, unless the kind has its own summary."""
        if isinstance(self, HasParameters):
            return checked(wald_summary, "summary")(self, *arguments, **options)
        if arguments or options:
            raise RglmError(f"The summary of a model from {self.function}() takes no arguments.")
        return self

    def blocks(self) -> list[Element]:
        return self.summary().blocks() if self.writes_summary else super().blocks()

    def model_matrix(self, data: Any = None) -> pd.DataFrame:
        """The model's columns on the fitted rows, or on the complete rows of other data."""
        if data is None:
            return self.observations.model_matrix()
        new = self.design.apply(data)
        index = new.index if new.complete is None else new.index[new.complete]
        return RowMatrix(new.matrix.to_array(), index, list(self.design.column_names))

    # Saving

    def state(self) -> State:
        """All that the model needs without its rows. The return annotation is the schema of its files."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """The state has the right types, but comes from a file: `require` that its sizes agree."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without its rows, to a JSON file that `load_model` reads; R's `saveRDS`."""
        if self._saved_as is None:
            raise RglmError(f"A model from {self.function}() cannot be saved. Keep the script, or pickle it.")
        state, seen = self.state(), self._observations
        fields, designs = to_plain(state)
        specification, n_rows = (seen.specification, seen.rows.n_rows) if seen else (None, int(self.nobs()))
        refuse_rows(designs, state.arguments, specification, n_rows, state.fits_response_levels)
        version = 1 if state.format_version() == 1 and version1.can_hold(fields["design"]) else VERSION
        write_file(path, {"version": version, "kind": self._saved_as, **fields})

    # R's components

    @property
    def call(self) -> ModelCall:
        arguments = dict(self._arguments)
        return ModelCall(
            self.function, as_formula(arguments.pop("formula", self.formula)), (*arguments.items(),)
        )

    @property
    def terms(self) -> Terms:
        return self.design.terms

    @property
    def xlevels(self) -> dict[str, list[str]]:
        return {name: list(levels) for name, levels in self.design.xlevels.items()}

    @property
    def contrasts(self) -> dict[str, str | NamedMatrix]:
        """How each factor among the predictors is coded: a name such as "contr.treatment", or a matrix."""
        names = self.design.terms.names
        return {
            names[number]: contrast
            if isinstance(contrast, str)
            else NamedMatrix(contrast.matrix, list(variable.labels), list(contrast.suffixes), copy=True)
            for number, variable in self.design.variables.items()
            if (contrast := variable.contrast) is not None
        }

    @property
    def model(self) -> pd.DataFrame:
        return self.observations.model_frame()


add_shared_arguments(Model)


def local_observations(model: Model[Any], verb: str) -> LocalObservations:
    if not isinstance(model.observations, LocalObservations):
        raise RglmError(f"{verb}() needs the rows in memory, not in a Dask frame. Fit on data.compute().")
    return model.observations

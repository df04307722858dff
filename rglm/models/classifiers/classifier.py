"""What the classifiers share that learn from all their rows at once."""

from __future__ import annotations

from abc import abstractmethod
from itertools import count
from typing import Any

import pandas as pd

from rglm.base.vectors import as_series
from rglm.contract.capabilities import HasLikelihood
from rglm.contract.fitted import Fitted
from rglm.model.classes import classes_of
from rglm.model.model import Model, Settings
from rglm.model.observations import LocalObservations
from rglm.rlang.table import on_index
from rglm.solver.rows.reduce import steady_blas
from rglm.support.arrays import Floats, Ints, shape_of
from rglm.support.conditions import RglmError


class Classifier(Model[Settings]):
    """A model that gives each row a probability of each class in `lev`. A kind writes `learn`."""

    def _solve(self, start: Floats | None) -> None:
        observations = self.observations
        if not isinstance(observations, LocalObservations):
            raise RglmError(f"{self.function}() learns from rows in memory. Give a sample of the Dask frame.")
        if observations.response.kind == "matrix":
            raise RglmError(
                f'{self.function}() needs one column of classes on the left, as in "Species ~ x".'
            )
        if self.design.offsets or observations.specification.arguments.get("weights"):
            raise RglmError(f"{self.function}() takes no offset and no weights.")
        if not self.design.terms.labels:
            raise RglmError("The formula has no predictors to tell the classes apart.")
        self._classes = classes_of(observations, self.function)
        self._first_predictor = int(self.design.terms.intercept)
        with steady_blas(observations.rows):
            self.learn(self._classes.codes(observations.rows.collect(lambda block: block.outcome.y)))

    @abstractmethod
    def learn(self, codes: Ints) -> None:
        """From the observations, and each row's class."""

    def _predictors(self) -> Floats:
        """The model matrix without its intercept."""
        return self.observations.model_matrix().to_numpy()[:, self._first_predictor :]

    @property
    def lev(self) -> list[str]:
        return list(self._classes.levels)

    def nobs(self) -> int:
        return self.observations.n_rows

    def instead_of(self, capability: type[Fitted]) -> str:
        return "To test terms, fit multinom()." * issubclass(capability, HasLikelihood)


def formula_and_data(first: Any, second: Any) -> tuple[Any, Any]:
    """R's other way to call a classifier, with a frame of predictors and their classes, as the usual way."""
    if not isinstance(first, pd.DataFrame):
        return first, second
    if second is None or isinstance(second, str) or shape_of(second, "The classes") != (len(first),):
        raise RglmError(
            'Give a formula such as "class ~ ." and its data, or a frame of predictors and the classes of '
            f"its {len(first):,} rows."
        )
    name = next(name for name in (f"class{'_' * n}" for n in count()) if name not in first)
    classes = on_index(second, first.index, "The column of classes")
    return f"{name} ~ .", first.assign(**{name: as_series(classes).array})

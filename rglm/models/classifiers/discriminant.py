"""What linear and quadratic discriminant analysis share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self, overload

import numpy as np
import pandas as pd

from rglm.base.vectors import as_floats, as_series
from rglm.classify.labels import position_of
from rglm.design.formula import Formula
from rglm.model.arguments import ModelCall
from rglm.model.classes import Classes
from rglm.model.prediction import PredictionList
from rglm.models.classifiers.classifier import Classifier
from rglm.printing.frame_text import frame_grid
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.markup import Element
from rglm.printing.numbers import format_number
from rglm.support.arguments import listed
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError


class DiscriminantPrediction(PredictionList):
    """Each row's likeliest class (`class_`), its `posterior` probabilities and any discriminants `x`."""

    def __init__(self, classes: Classes, posterior: pd.DataFrame, x: pd.DataFrame | None = None) -> None:
        self.class_, self.posterior, self.x = classes.predicted(posterior), posterior, x

    def components(self) -> dict[str, Any]:
        return {"class": self.class_, "posterior": self.posterior, "x": self.x}


class Discrimination(NamedTuple):
    prior: Any
    tol: float = 1e-4


class Discriminant(Classifier[Discrimination]):
    """Normal classes, with MASS's components `prior`, `counts`, `means` and `N`."""

    own_arguments: ClassVar[tuple[str, ...]] = Discrimination._fields
    _means: Floats

    def learn(self, codes: Ints) -> None:
        prior, tol = self.settings
        if not 0 < tol < 1:
            raise RglmError(f"tol must be a small positive number, not {tol!r}.")
        self.N, self._counts = len(codes), np.bincount(codes)
        self._prior = self._counts / self.N if prior is None else _prior(prior, self.lev)
        self._names = list(self.design.column_names[self._first_predictor :])

    @abstractmethod
    def leave_one_out(self) -> DiscriminantPrediction: ...

    @overload
    def update(
        self, formula: str | Formula | None = None, *, CV: Literal[True], **changes: object
    ) -> DiscriminantPrediction: ...
    @overload
    def update(
        self, formula: str | Formula | None = None, *, CV: Literal[False] = False, **changes: object
    ) -> Self: ...
    def update(
        self, formula: str | Formula | None = None, *, CV: object = False, **changes: object
    ) -> Self | DiscriminantPrediction:
        """Fit again with another formula or other arguments. `CV=True` gives leave-one-out predictions."""
        if not isinstance(CV, bool | np.bool_):
            raise RglmError(f"CV must be True or False, not {CV!r}.")
        fit = super().update(formula, **changes)
        return fit.leave_one_out() if CV else fit

    def _shares(self, prior: Any) -> Floats:
        return self._prior if prior is None else _prior(prior, self.lev)

    @property
    def call(self) -> ModelCall:
        arguments = [argument for argument in super().call.arguments if argument[0] != "prior"]
        if self.settings.prior is not None:
            arguments.insert(1, ("prior", f"c({', '.join(map(format_number, self._prior))})"))
        return super().call._replace(arguments=tuple(arguments))

    @property
    def prior(self) -> NamedVector:
        return NamedVector(self._prior, index=self.lev, copy=True)

    @property
    def counts(self) -> NamedVector:
        return NamedVector(self._counts, index=self.lev, copy=True)

    @property
    def means(self) -> NamedMatrix:
        return NamedMatrix(self._means, self.lev, self._names, copy=True)

    def _sections(self) -> dict[str, Any]:
        return {"Prior probabilities of groups:": self.prior, "Group means:": self.means}

    def text(self) -> str:
        call = "Call:\n" + self.call.text().replace("formula = ", "", 1)
        return "\n\n".join([call, *(f"{title}\n{table!r}" for title, table in self._sections().items())])

    def blocks(self) -> list[Element]:
        tables = {
            title: pd.DataFrame(t) if t.ndim == 2 else t.to_frame("").T
            for title, t in self._sections().items()
        }
        return [block for title, table in tables.items() for block in (title, frame_grid(table))]


def tied_product(rows: Floats, columns: Floats) -> Floats:
    """A matrix product in which equal rows get bit-equal results, so that a ROC curve keeps their ties."""
    product = np.zeros((columns.shape[1], len(rows)))
    for values, weights in zip(rows.T, columns, strict=True):
        product += weights[:, None] * values
    return product.T


def log_of(shares: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(shares)


def _prior(prior: Any, levels: list[str]) -> Floats:
    if isinstance(prior, Mapping | pd.Series):
        by_place = {position_of(level, levels, "prior"): share for level, share in prior.items()}
        prior = [by_place[place] for place in sorted(by_place)]
    shares = as_floats(as_series(prior, "prior"), "prior").copy()
    if shares.shape != (len(levels),) or not (shares.min() >= 0 and abs(shares.sum() - 1) <= 5e-6):
        raise RglmError(f"prior must have a probability for each class ({listed(levels)}), with a sum of 1.")
    return shares

"""What `lmer`, `glmer` and `glmer_nb` return."""

from __future__ import annotations

import os
from copy import copy
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rglm.model.model import Model
from rglm.model.prediction import PredictionWithErrors
from rglm.models.mixed import prediction, saved
from rglm.models.mixed.fit import MixedFitted
from rglm.models.mixed.prediction import RandomForm
from rglm.models.mixed.results import ByGroup, coefficients_by_group
from rglm.models.mixed.summary import MixedSummary, fit_text
from rglm.printing.row_matrix import RowVector
from rglm.support.conditions import RglmError


class MixedModel(MixedFitted):
    """A model with random effects, as lme4's class "merMod".

    >>> from rglm import *
    >>> fit = lmer("Reaction ~ Days + (1 | Subject)", data("sleepstudy"))
    >>> round(fit.sigma(), 2)
    30.99
    """

    _saves_effects = False

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def coefficients(self) -> ByGroup:  # type: ignore[override]
        """Each group's coefficients: the fixed effects plus its own. `fixef` gives the fixed ones."""
        return coefficients_by_group(self)

    def predict(
        self,
        newdata: Any = None,
        *,
        re_form: RandomForm = None,
        random_only: bool = False,
        type: Literal["link", "response"] = "link",
        allow_new_levels: bool = False,
        se_fit: bool = False,
    ) -> pd.Series[float] | PredictionWithErrors:
        """`re_form` names the random terms to use: None for all, "~0" for none, or such as "~ (1 | g)"."""
        terms = prediction.chosen_terms(self, re_form)
        if se_fit and (terms or random_only):
            raise RglmError('se_fit=True gives the errors of the fixed part alone, so it needs re_form="~0".')
        if newdata is None:
            eta = prediction.linear_predictor(self, terms, not random_only)
            labelled = self.observations.selection.labelled
        else:
            new = prediction.on_new_rows(self, newdata, terms, not random_only, allow_new_levels)
            eta, labelled = np.asarray(new), partial(RowVector, index=new.index)
        values = labelled(eta if type == "link" else self.family.linkinv(eta))
        if not se_fit:
            return values
        slopes = 1 if type == "link" else abs(self.family.mu_eta(eta))
        errors = labelled(prediction.fixed_errors(self, newdata) * slopes)
        return PredictionWithErrors(values, errors, self.sigma())

    def fitted(self) -> pd.Series[float]:
        return self.predict(type="response")  # type: ignore[return-value]

    def resid(
        self, type: Literal["deviance", "pearson", "working", "response"] | None = None, scaled: bool = False
    ) -> pd.Series[float]:
        """By default "response" residuals for a linear model, and else "deviance" ones."""
        values = prediction.residuals(self, type or ("response" if self.family.is_linear else "deviance"))
        return self.observations.selection.labelled(values / self.sigma() if scaled else values)

    residuals = resid

    def summary(
        self, *, correlation: bool | None = None, digits: int | None = None, signif_stars: bool = True
    ) -> MixedSummary:
        return MixedSummary(self, correlation, digits, signif_stars)

    def text(self) -> str:
        return fit_text(self)

    def save(self, path: str | os.PathLike[str], ranef: bool = False) -> None:
        """Write the model to a JSON file. Groups are often people, so only `ranef=True` writes theirs."""
        chosen = copy(self)
        vars(chosen)["_saves_effects"] = ranef
        Model.save(chosen, path)

    def state(self) -> saved.MixedState:
        return saved.state_of(self, self._saves_effects)

    @classmethod
    def from_state(cls, state: saved.MixedState) -> Self:
        settings = state.settings(cls.function)
        model = cls(state.design, tuple(state.arguments.items()), settings, None, state.parts, state.parsed())
        model.varying, model.estimate, model.facts = state.checked(model.designs)
        model._predicted = state.predicted(model.varying)
        return model

"""Generalised linear mixed models."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rglm.design.formula import Formula, as_formula
from rglm.model.arguments import data_and_family_of
from rglm.models.mixed.fitting import MixedSettings
from rglm.models.mixed.model import MixedModel
from rglm.solver.families.builtin import FamilyLike, NegativeBinomialFamily, as_family
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

__all__ = ["glmer", "glmer_nb"]

MAX_POINTS = 100


class GeneralisedMixedModel(MixedModel, saved_as="glmer"):
    function = "glmer"
    own_arguments = ("family", "nAGQ")

    def changed_settings(self, changes: dict[str, Any]) -> MixedSettings:
        return checked(_settings)(changes.get("family", self.family), changes.get("nAGQ", self.settings.nAGQ))


class NegativeBinomialMixedModel(MixedModel, saved_as="glmer.nb"):
    function = "glmer.nb"

    @property
    def theta(self) -> float:
        return self.estimate.theta


def _settings(family: FamilyLike | None, nAGQ: int) -> MixedSettings:
    if family is None:
        raise RglmError("glmer() needs a family, such as binomial or poisson. For measurements use lmer().")
    chosen = as_family(family)
    if chosen.family not in ("binomial", "poisson") and not isinstance(chosen, NegativeBinomialFamily):
        way_out = (
            "For overdispersion use glmer_nb(), or add a random intercept for each row."
            if chosen.family.startswith("quasi")
            else "For measurements use lmer(), of their logarithms if they are skewed."
        )
        raise RglmError(
            f"glmer() fits binomial, poisson and negative binomial models, not {chosen.family}. {way_out}"
        )
    if not 1 <= nAGQ <= MAX_POINTS:
        raise RglmError(f"nAGQ runs from 1, for Laplace's approximation, to {MAX_POINTS}; it is {nAGQ}.")
    return MixedSettings(chosen, nAGQ=nAGQ)


def glmer(
    formula: str | Formula,
    *data_and_family: Any,
    data: Any = None,
    family: FamilyLike | None = None,
    nAGQ: int = 1,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
) -> MixedModel:
    """Fit a binomial or Poisson model with random effects, as lme4's `glmer`. The formula is as in `lmer`.

    The data and the family follow the formula in either order. The likelihood is Laplace's approximation;
    with one random effect, `nAGQ` above 1 gives adaptive Gauss-Hermite quadrature on that many points.

    >>> from rglm import *
    >>> fit = glmer("cbind(incidence, size - incidence) ~ period + (1 | herd)", data("cbpp"), binomial)
    >>> fixef(fit).round(2)
    (Intercept)     period2     period3     period4
          -1.40       -0.99       -1.13       -1.58
    """
    formula = as_formula(formula)
    data, family = data_and_family_of("glmer", data_and_family, data, family)
    rows = {"data": data, "subset": subset, "weights": weights, "na_action": na_action, "offset": offset}
    settings, own = _settings(family, nAGQ), {"family": family, "nAGQ": None if nAGQ == 1 else nAGQ}
    return GeneralisedMixedModel.from_call(settings, formula=formula, contrasts=contrasts, **rows, **own)


def glmer_nb(
    formula: str | Formula,
    data: Any = None,
    *,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
) -> NegativeBinomialMixedModel:
    """Fit a negative binomial model with random effects, and its theta, as lme4's `glmer.nb`.

    >>> from rglm import *
    >>> round(glmer_nb("breaks ~ wool + (1 | tension)", data("warpbreaks")).theta, 1)
    9.2
    """
    rows = {"data": data, "subset": subset, "weights": weights, "na_action": na_action, "offset": offset}
    settings = MixedSettings(NegativeBinomialFamily(1.0, "log", 1), estimates_theta=True)
    return NegativeBinomialMixedModel.from_call(settings, formula=formula, contrasts=contrasts, **rows)

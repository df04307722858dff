"""The kinds of mixed model, and the functions that fit them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from rglm.design.formula import Formula, as_formula
from rglm.model.arguments import data_and_family_of
from rglm.models.mixed.fitting import MixedSettings
from rglm.models.mixed.model import MixedModel
from rglm.solver.families.builtin import FamilyLike, NegativeBinomialFamily, as_family, gaussian
from rglm.support.arrays import Floats
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

MAX_POINTS = 100


class LinearMixedModel(MixedModel, saved_as="lmer"):
    function = "lmer"
    own_arguments = ("REML",)

    def df_of(self, gradient: Floats) -> Floats:
        """Satterthwaite's: of the chi-squared that has the mean and variance of each estimated variance."""
        spreads = np.einsum("kij,ij->ki", gradient @ self.estimate.covariance_slopes, gradient)
        with np.errstate(all="ignore"):
            return np.asarray(2 / ((spreads / self.variances_of(gradient)) ** 2).sum(axis=0))

    def parameter_tests(self) -> tuple[Floats, Floats]:
        statistics = self.estimate.coefficients / self.standard_errors()
        return statistics, 2 * scipy.special.stdtr(self.df_of(np.eye(len(statistics))), -abs(statistics))

    def changed_settings(self, changes: dict[str, Any]) -> MixedSettings:
        return checked(_linear_settings)(changes.get("REML", self.settings.REML))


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


def _linear_settings(REML: bool) -> MixedSettings:
    return MixedSettings(gaussian(), REML)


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


def lmer(
    formula: str | Formula,
    data: Any = None,
    REML: bool = True,
    *,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
) -> MixedModel:
    """Fit a linear model with random effects, by REML or maximum likelihood, as lme4's `lmer`.

    `(1 | g)` gives each group its own intercept, `(x | g)` a slope too, and `(x || g)` leaves the two
    uncorrelated. `(1 | a/b)` nests b in a. The other arguments are those of `lm`.

    >>> from rglm import *
    >>> fixef(lmer("Reaction ~ Days + (Days | Subject)", data("sleepstudy")))
    (Intercept)        Days
      251.40510    10.46729
    """
    rows = {"data": data, "subset": subset, "weights": weights, "na_action": na_action, "offset": offset}
    own = {"REML": None if REML else False}
    return LinearMixedModel.from_call(
        _linear_settings(REML), formula=formula, contrasts=contrasts, **rows, **own
    )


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

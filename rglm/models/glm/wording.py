"""What the shared verbs need to know of a GLM: its wording, its response and its likelihoods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf, pi

import numpy as np

from rglm.contract.capabilities import HasLikelihood, HasParameters
from rglm.contract.log_likelihood import LogLik
from rglm.inference.comparison import nesting
from rglm.inference.comparison.conventions import Conventions, conventions
from rglm.inference.comparison.model_tests import log_likelihoods
from rglm.inference.diagnostics.collinearity import information_factor
from rglm.inference.diagnostics.pseudo_r_squared import measures_by_row, null_likelihood
from rglm.inference.effects.bands import mean_limits
from rglm.inference.effects.response import (
    ResponseWords,
    chance_title,
    describe_response,
    observed_response,
    response_name,
)
from rglm.inference.hypotheses.linear import residual_squares
from rglm.inference.means.modes import Mode, family_mode, modes_of
from rglm.model.model import local_observations
from rglm.models.glm.comparison.submodels import under_one_penalty
from rglm.models.glm.fit import IRLSModel
from rglm.models.glm.prediction import as_means
from rglm.solver.families.builtin import NegativeBinomialFamily, TweedieFamily
from rglm.solver.families.family import Family
from rglm.solver.irls.totals import has_free_scale
from rglm.support.arrays import Floats, Ints

# The variances of the gaussian, Gamma and inverse gaussian families.
_SCALE_SEPARATES = ("constant", "mu^2", "mu^3")
_LATENT_VARIANCES = {"logit": pi**2 / 3, "probit": 1.0}


def family_words(model: HasParameters, family: Family, is_binary: bool) -> ResponseWords:
    """For any model with one of `glm`'s families. `is_binary` is whether every response is 0 or 1."""
    name = response_name(model)
    is_count = family.variance_functions.name == "mu" or family.family.startswith("Negative Binomial")
    # Without an exposure, the mean of 0s and 1s is a risk, as in the modified Poisson regression.
    is_risk = family.is_binomial or (is_binary and not model.design.offsets)
    of_logs = "Risk ratio" if is_risk else "Rate ratio" if is_count else "Ratio of means"
    ratios = {"logit": "Odds ratio", "cloglog": "Hazard ratio", "log": of_logs}
    return ResponseWords(
        name,
        chance_title(model, is_binary) if family.is_binomial else name,
        "probabilities" if family.is_binomial else "counts" if is_count else "values",
        ratios.get(family.link, "exp(coefficient)"),
        shows_ratios=family.link in ("logit", "log"),
        is_rate=family.link == "log" and not family.is_binomial,
    )


def family_limits(family: Family, eta: Floats, unclamped: bool) -> Floats:
    """With gaps where the family allows no such mean."""
    low, high = family.eta_range
    return np.where((low <= eta[:, :1]) & (eta[:, :1] <= high), as_means(family, eta, unclamped), np.nan)


@describe_response.register
def _words(model: IRLSModel) -> ResponseWords:
    return family_words(model, model.family, model.totals.is_binary)


@residual_squares.register
def _squares(model: IRLSModel) -> float | None:
    return model.deviance if model.is_least_squares else None


@observed_response.register
def _observed(model: IRLSModel) -> Floats:
    return np.asarray(model.y, dtype=np.float64)[:, None]


@mean_limits.register
def _limits(model: IRLSModel, eta: Floats) -> Floats:
    return family_limits(model.family, eta, model.solution.unclamped)


@modes_of.register
def _modes(model: IRLSModel) -> Mapping[str, Mode]:
    """emmeans takes Student's t for two families only, whatever the model's summary does."""
    family = model.family
    df = None if family.family in ("gaussian", "Gamma") else inf
    return {"link": family_mode(model, family.family, family.link, df)}


@conventions.register
def _conventions(fit: IRLSModel) -> Conventions:
    family = fit.family
    if isinstance(family, NegativeBinomialFamily) and fit.has_theta:
        columns = {"theta": family.theta, "Resid. df": fit.df_residual, "   2 x log-lik.": 2 * fit.logLik()}
        return Conventions("glm_nb", "Negative Binomial Models", columns, {"   Df": "   df"}, wald_test="F")
    name = family.family
    if name == "quasi":
        name = f"quasi with variance {family.variance_functions.name}"
    elif isinstance(family, TweedieFamily):
        name = f"Tweedie with var_power {family.var_power:.15g}"
    return Conventions(name, wald_test="F", call_details=() if fit.is_least_squares else (name,))


@nesting.can_hold.register
def _can_hold(large: IRLSModel, small: HasParameters) -> bool:
    if not isinstance(small, IRLSModel) or small.has_theta > large.has_theta:
        return False
    return small.family.link == large.family.link or not (small.design.terms.labels and large.df_residual)


@log_likelihoods.register(IRLSModel)
def _log_likelihoods(first: IRLSModel, models: Sequence[HasLikelihood]) -> list[float]:
    fits = [model for model in models if isinstance(model, IRLSModel)]
    # A Poisson model is a negative binomial one whose theta is infinite.
    if not all(
        isinstance(fit.family, NegativeBinomialFamily) or fit.family.family == "poisson" for fit in fits
    ):
        nesting.require_same_family(fits)
    if not any(fit.is_penalised for fit in fits):
        return [float(model.logLik()) for model in models]
    nesting.require_same_family(models)
    solutions = under_one_penalty(fits)
    return [fit.logLik() + (fit.deviance - s.objective) / 2 for fit, s in zip(fits, solutions, strict=True)]


@null_likelihood.register
def _null_likelihood(model: IRLSModel) -> LogLik:
    """From the null deviance, where that settles it; a loaded model then needs no rows."""
    family, own, variance = model.family, model.logLik(), model.family.variance_functions.name
    is_free = has_free_scale(family)
    if (
        model.has_theta
        or not model.design.terms.intercept
        or (is_free and (variance not in _SCALE_SEPARATES or model.deviance <= 0))
    ):
        return null_likelihood.dispatch(HasLikelihood)(model)
    loss = (model.null_deviance - model.deviance) / (2 * (family.dispersion or 1))
    if is_free:
        # At the estimated dispersion, only the part of the density that is free of the response differs.
        assert family.saturated is not None
        count, one = model.nobs() if variance == "constant" else model.totals.weight, np.ones(1)
        loss = count * np.sum(
            family.saturated(one, one, model.deviance / count)
            - family.saturated(one, one, model.null_deviance / count)
        )
    return LogLik(own - loss, own.df - model.rank + 1, own.nobs)


@information_factor.register(IRLSModel)
def _information_factor(fit: IRLSModel, slopes: Ints) -> Floats:
    # The triangular factor, without the intercept's row and column, keeps digits that the covariance loses.
    return np.asarray(fit.solution.covariance.upper[np.ix_(slopes, slopes)])


@measures_by_row.register
def _explained(model: IRLSModel) -> dict[str, float]:
    """The pseudo R squared that come from the fitted values. A row counts as often as its weight."""
    seen = local_observations(model, "PseudoR2")
    weights = seen.prior_weights()
    y, mu = model.y.to_numpy()[weights > 0], model.fitted_values.to_numpy()[weights > 0]
    mean = partial(np.average, weights=weights[weights > 0])
    with np.errstate(all="ignore"):
        found = {"Efron": 1 - mean((y - mu) ** 2) / mean((y - mean(y)) ** 2)}
        if model.family.is_binomial:
            found["Tjur"] = mean(y * mu) / mean(y) - mean((1 - y) * mu) / mean(1 - y)
            if model.family.link in _LATENT_VARIANCES:
                eta = seen.rows.collect(model.row_values.predictor)[weights > 0]
                spread = mean((eta - mean(eta)) ** 2)
                found["McKelveyZavoina"] = spread / (spread + _LATENT_VARIANCES[model.family.link])
    return found

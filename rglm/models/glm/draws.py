"""New responses from each family that has a distribution."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.base.random.stream import stream
from rglm.base.random.variates import rbinom, rnorm, rpois
from rglm.contract.draws import Simulator, simulator_of
from rglm.design.design import Response
from rglm.model.model import local_observations
from rglm.model.observations import LocalObservations
from rglm.models.glm.fit import IRLSModel
from rglm.models.glm.response import class_labels
from rglm.solver.families.builtin import NegativeBinomialFamily, TweedieFamily
from rglm.solver.families.family import Family
from rglm.solver.rows.block import Outcome
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_POWERS = {"gaussian": 0, "poisson": 1, "Gamma": 2, "inverse.gaussian": 3}


def generator() -> np.random.Generator:
    """NumPy's methods on R's stream, so that `set_seed` governs them too."""
    return np.random.Generator(stream().twister)


def counts_around(means: Floats, theta: float) -> Floats:
    """Negative binomial counts, or Poisson ones if theta is infinite."""
    if theta < np.inf:
        means = means * generator().gamma(theta, 1 / theta, len(means))
    return rpois(len(means), means)


def whole_trials(trials: Any, verb: str) -> Floats:
    whole: Floats = np.rint(trials)
    if not np.allclose(whole, trials, rtol=1e-9, atol=0):
        raise RglmError(f"{verb}() takes the weights as numbers of trials, so they must be whole numbers.")
    return whole


def _of_power(power: float, scale: Floats, mu: Floats) -> Floats:
    """Draws whose variance is `scale * mu ** power`."""
    if power == 0:
        return rnorm(len(mu), mu, np.sqrt(scale))
    if power == 1:
        return np.asarray(scale * rpois(len(mu), mu / scale))
    if power == 2:
        return generator().gamma(1 / scale, mu * scale)
    if power == 3:
        return generator().wald(mu, 1 / scale)
    # A Poisson number of gamma amounts.
    amounts = generator().poisson(mu ** (2 - power) / (scale * (2 - power)))
    shapes = amounts * (2 - power) / (power - 1)
    return np.asarray(generator().gamma(shapes, scale * (power - 1) * mu ** (power - 1)))


def _binomial(
    response: Response, outcome: Outcome, expected: Floats, means: Callable[[], Floats], verb: str
) -> Simulator:
    weights, is_class = outcome.prior_weights(), response.kind in ("factor", "text", "logical")
    trials = whole_trials(np.broadcast_to(1.0 if is_class else outcome.counts(), weights.shape), verb)

    def as_response(drawn: Floats) -> Any:
        if response.kind == "logical":
            return drawn > 0
        if is_class:
            return pd.Categorical.from_codes(drawn.astype(int), pd.Index(class_labels(response)))
        if outcome.trials is not None:
            names = response.levels if len({*response.levels} - {""}) == 2 else ("successes", "failures")
            return dict(zip(names, (drawn, trials.astype(int) - drawn), strict=True))
        return drawn if (trials == 1).all() else drawn / np.where(trials > 0, trials, np.nan)

    return Simulator(
        lambda: rbinom(len(trials), trials, means()),
        np.rint(outcome.y * trials),
        expected * trials,
        weights,
        as_response,
        not np.allclose(weights[weights > 0], trials[weights > 0]),
    )


def family_simulator(
    family: Family,
    dispersion: float,
    rows: LocalObservations,
    expected: Floats,
    means: Callable[[], Floats],
    verb: str,
) -> Simulator:
    """`means` gives the rows' means for each draw, which random effects make differ."""
    outcome = rows.rows.outcome()
    y, weights = outcome.y, outcome.prior_weights()
    if family.family == "binomial":
        return _binomial(rows.response, outcome, expected, means, verb)
    if family.family == "poisson" or isinstance(family, NegativeBinomialFamily):
        theta = family.theta if isinstance(family, NegativeBinomialFamily) else np.inf
        is_weighted = not np.isin(weights, (0, 1)).all()
        return Simulator(
            lambda: counts_around(means(), theta), y, expected, weights, ignores_weights=is_weighted
        )
    power = family.var_power if isinstance(family, TweedieFamily) else _POWERS.get(family.family)
    if power is None or not (power in (0, 3) or 1 <= power <= 2):
        raise RglmError(
            f"{verb}() needs a distribution, and this {family.family} family has none "
            "to draw from. Fit binomial, poisson, glm_nb(), or tweedie() with a power from 1 to 2."
        )
    if not dispersion > 0:
        raise RglmError(f"{verb}() needs the dispersion, which a perfect fit does not show. Use fewer terms.")
    draw = partial(_of_power, power, dispersion / np.where(weights > 0, weights, 1))
    used = weights > 0  # the mean of another row may be one that the family does not allow
    return Simulator(lambda: np.where(used, draw(np.where(used, means(), 1)), np.nan), y, expected, weights)


def _gamma_dispersion(model: IRLSModel) -> float:
    """By maximum likelihood, as R's `simulate` has it."""
    weights = model.observations.prior_weights()
    weights = weights[weights > 0]
    if (rough := model.deviance / len(weights)) < 1e-8 * weights.min():
        return rough

    def score(ratio: float) -> float:
        shapes = weights / (ratio * rough)
        return float(weights @ (np.log(shapes) - scipy.special.digamma(shapes)) / model.deviance - 0.5)

    return float(rough * scipy.optimize.brentq(score, 0.4, 1.1))


@simulator_of.register
def _simulator(model: IRLSModel, verb: str) -> Simulator:
    rows = local_observations(model, verb)
    means = rows.rows.collect(model.row_values.mean)
    is_gamma = model.family.family == "Gamma" and model.df_residual
    dispersion = _gamma_dispersion(model) if is_gamma else model.dispersion
    return family_simulator(model.family, dispersion, rows, means, lambda: means, verb)

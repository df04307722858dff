"""New counts from zero-inflated and hurdle models."""

from __future__ import annotations

import numpy as np

from rglm.contract.draws import Simulator, simulator_of
from rglm.model.model import local_observations
from rglm.models.counts.densities import bounded_exp
from rglm.models.counts.hurdle import Hurdle
from rglm.models.counts.two_parts import TwoParts
from rglm.models.glm.draws import counts_around, generator
from rglm.support.arrays import Floats


def _positive_counts(mu: Floats, theta: float) -> Floats:
    """Counts given that they are positive: a first event within a unit of time, and those that follow it."""
    share = 1 - generator().random(len(mu))
    if theta == np.inf:
        rest = mu + np.log1p(share * np.expm1(-mu))
    else:
        # The first event's time is Lomax; given it, the rate is gamma with a shape of theta + 1.
        some = -np.expm1(-theta * np.log1p(mu / theta))
        with np.errstate(divide="ignore"):
            first = np.minimum(theta * np.expm1(-np.log1p(-share * some) / theta), mu)
        rest = (mu - first) * generator().gamma(theta + 1, 1 / (theta + first))
    return 1 + counts_around(np.maximum(rest, 0), np.inf)


@simulator_of.register
def _simulator(model: TwoParts, verb: str) -> Simulator:
    rows, values = local_observations(model, verb), model.estimate.parameters
    outcome, eta = rows.rows.outcome(), model.likelihood.predictors_at(rows.rows.layout, values)
    predictors = rows.rows.collect(lambda block: eta(block)[:2].T)
    mu, share = bounded_exp(predictors[:, 0]), model.share(predictors, values)
    theta = np.inf if model.dist == "poisson" else float(bounded_exp(model.log_thetas(values)[0]))
    counts, chance = counts_around, share
    if isinstance(model, Hurdle):
        hazard = mu if theta == np.inf else theta * np.log1p(mu / theta)
        counts, chance = _positive_counts, share * -np.expm1(-hazard)  # type: ignore[assignment]
    weights = outcome.prior_weights()

    def draw() -> Floats:
        return (generator().random(len(mu)) < chance) * counts(mu, theta)

    return Simulator(draw, outcome.y, mu * share, weights, ignores_weights=not np.isin(weights, (0, 1)).all())

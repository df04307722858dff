"""What each row adds to the deviance and its derivatives: as R's iteration has it, and exactly."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np
import scipy

from rglm.solver.families.family import FAR_CHANCE, Family, Saturated
from rglm.solver.families.links import Curve
from rglm.solver.families.variances import x_log_ratio
from rglm.solver.rows.block import Block, Outcome
from rglm.support.arrays import Floats, extremes

# Within this range 32 probabilities can be multiplied without underflow, and no clamp is near.
_MODERATE_LOGIT = 20.0
_LEAST_CHANCE = 1e-300  # that a link without its own logarithms can give


class Working(NamedTuple):
    """The quantities of IRLS, with R's clamped link. The deviance is infinite where R halves its step."""

    deviance: float
    weights: Floats
    score: Floats
    is_clamped: bool


class Exact(NamedTuple):
    """Row by row, times the prior weights. Curvature is the observed information in eta."""

    deviance: Floats
    score: Floats
    curvature: Floats
    information: Floats


def working(family: Family, block: Block, eta: Floats) -> Working:
    low, high = extremes(eta)
    if block.is_binary and family.is_binomial and family.is_canonical and max(-low, high) < _MODERATE_LOGIT:
        return _binary_logit(block.outcome, eta)
    y, prior = block.outcome.y, block.outcome.weights
    mu, slope = mean_and_slope(family, eta)
    deviances = family.dev_resids(y, mu)
    ratio = slope / family.variance(mu)
    if prior is not None:
        ratio *= prior
        if family.family == "inverse.gaussian":  # R lets its rows of weight zero have a negative mean
            low = eta[prior > 0].min(initial=high)
    deviance = float(deviances.sum() if prior is None else deviances @ prior)
    if not (np.isfinite(deviance) and _is_valid(family, eta, low, high)):
        deviance = inf
    lowest, highest = family.calculus.unclamped
    return Working(deviance, ratio * slope, ratio * (y - mu), bool(low < lowest or high > highest))


def _binary_logit(outcome: Outcome, eta: Floats) -> Working:
    """The most common case, in the fewest passes."""
    mu = np.exp(eta)
    rest = mu + 1.0
    np.reciprocal(rest, rest)
    mu *= rest
    score = outcome.y - mu
    weights = np.multiply(mu, rest, mu)
    chance = np.abs(np.subtract(rest, outcome.y, rest), rest)
    if outcome.weights is not None:
        deviance = -2 * np.log(chance) @ outcome.weights
        return Working(float(deviance), weights * outcome.weights, score * outcome.weights, False)
    if len(chance) > 2048:  # one logarithm serves the product of 32 rows
        whole = len(chance) // 32 * 32
        chance = np.concatenate([chance[:whole].reshape(32, -1).prod(axis=0), chance[whole:]])
    return Working(-2 * float(np.add.reduce(np.log(chance, chance))), weights, score, False)


def _is_valid(family: Family, eta: Floats, low: float, high: float) -> bool:
    valideta = family.link_functions.valideta
    inside = family.eta_range[0] < low and high < family.eta_range[1]
    return bool(inside and (valideta is None or np.all(valideta(eta))))


def mean_and_slope(family: Family, eta: Floats, unclamped: bool = False) -> tuple[Floats, Floats]:
    if unclamped and family.link == "log" and family.link_functions.calculus is not None:
        mu = np.exp(np.clip(eta, -230, 230))  # mu^3 does not overflow
        return mu, mu
    mu = family.linkinv(eta)
    return mu, mu if family.mu_eta is family.linkinv else family.mu_eta(eta)


def starting_predictor(family: Family, outcome: Outcome) -> Floats:
    """Where R's iteration starts when it is given no coefficients."""
    mu = outcome.y if family.mustart is None else family.mustart(outcome.y, outcome.counts())
    return np.array(family.linkfun(mu), dtype=float)


def exact(family: Family, outcome: Outcome, eta: Floats) -> Exact:
    """The unclamped likelihood. A row outside the valid range has an infinite deviance."""
    if family.closed_form is not None:
        rows = Exact(*family.closed_form(outcome.y, eta))
    elif family.is_binomial:
        rows = _exact_binomial(family, outcome.y, eta)
    else:
        rows = _exact_from_mean(family, outcome.y, eta)
    is_valid = (family.eta_range[0] < eta) & (eta < family.eta_range[1]) & np.isfinite(rows.deviance)
    rows = rows._replace(deviance=np.where(is_valid, rows.deviance, inf))
    return Exact(*map(outcome.weighted, rows))


def _exact_from_mean(family: Family, y: Floats, eta: Floats) -> Exact:
    mu, slope, second = family.calculus.mean(eta)
    variance = family.variance_functions
    v = variance.function(mu)
    ratio = slope / v
    information = ratio * slope
    curvature = information - (y - mu) * (second / v - ratio * (ratio * variance.slope(mu)))
    return Exact(variance.deviance(y, mu), ratio * (y - mu), curvature, information)


def log_probabilities(family: Family, eta: Floats) -> tuple[Curve, Curve]:
    """The logarithms of the chance of an event and of none."""
    if family.calculus.log_mean is not None and family.calculus.log_complement is not None:
        return family.calculus.log_mean(eta), family.calculus.log_complement(eta)
    mu, slope, second = family.calculus.mean(eta)
    rest = 1 - mu
    if not family.is_bounded:
        is_far = (np.minimum(mu, rest) < FAR_CHANCE) & (second != 0)
        if is_far.any():
            tail = np.zeros_like(mu)
            tail[is_far] = _tail(family, eta[is_far], -slope[is_far] / second[is_far])
            mu, rest = (np.where(is_far & (each < 0.5), tail, each) for each in (mu, rest))
        mu, rest = np.maximum(mu, _LEAST_CHANCE), np.maximum(rest, _LEAST_CHANCE)
    up, down = slope / mu, -slope / rest
    log_rest = np.where(mu > 0.5, np.log(rest), np.log1p(-np.minimum(mu, 0.5)))
    return (np.log(mu), up, second / mu - up**2), (log_rest, down, -second / rest - down**2)


def _tail(family: Family, eta: Floats, reach: Floats) -> Floats:
    """A chance that rounding has lost, as the integral of the link's slope, which falls by e in `reach`."""
    nodes, weights = scipy.special.roots_laguerre(12)
    slopes = [family.link_functions.mu_eta(eta + node * reach) for node in nodes]
    return np.asarray(abs(weights * np.exp(nodes) @ slopes * reach))


def _exact_binomial(family: Family, y: Floats, eta: Floats) -> Exact:
    event, no_event = log_probabilities(family, eta)
    value, slope, second = (
        np.where(y > 0, y * one, 0.0) + np.where(y < 1, (1 - y) * other, 0.0)
        for one, other in zip(event, no_event, strict=True)
    )
    if family.can_underflow:
        # At the floor a row's loss would stop growing, and a fit could gain by giving the row up.
        floor = np.log(_LEAST_CHANCE)
        value[(y > 0) & (event[0] <= floor) | (y < 1) & (no_event[0] <= floor)] = -inf
    saturated = x_log_ratio(y) + x_log_ratio(1 - y)
    return Exact(2 * (saturated - value), slope, -second, -event[1] * no_event[1])


def saturated_sum(saturated: Saturated, outcome: Outcome, dispersion: float) -> float:
    """The log-likelihood of the model that fits every row exactly."""
    outcome = outcome if outcome.weights is None else outcome.take(outcome.weights > 0)
    densities = saturated(outcome.y, outcome.counts(), dispersion)
    if outcome.trials is None:
        return float(np.sum(densities))
    return float(densities @ (outcome.prior_weights() / outcome.trials))


def recession_signs(family: Family, outcome: Outcome) -> Floats:
    """1 or -1 for a row that fits ever better as its predictor runs to that infinity; else 0."""
    signs = np.zeros(len(outcome.y))
    at_minus, at_plus = family.calculus.limits
    falls = not at_plus > at_minus and at_plus == 0
    if family.eta_range[0] == -inf and not falls and np.isfinite(at_minus):
        signs -= outcome.y <= at_minus
    if family.eta_range[1] == inf and np.isfinite(at_plus):
        signs += outcome.y <= at_plus if falls else outcome.y >= at_plus
    return signs if outcome.weights is None else signs * (outcome.weights > 0)

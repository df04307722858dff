"""Variance functions, each with the likelihood that follows from it.

That is written in the mean, and under the usual link in eta too, where it cannot overflow early.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rglm.solver.families.links import Elementwise, power_link
from rglm.support.arrays import Floats

Terms: TypeAlias = tuple[Floats, Floats, Floats, Floats]
"""The deviance, score, curvature and information of rows of weight 1."""
ClosedForm: TypeAlias = Callable[[Floats, Floats], Terms]


class Variance(NamedTuple):
    """How the variance depends on the mean."""

    name: str
    function: Elementwise
    slope: Elementwise
    deviance: Callable[[Any, Any], Any]
    """Of a row of weight 1, from the response and the mean."""
    mean_range: tuple[float, float]
    canonical_link: str = ""
    concave_links: tuple[str, ...] = ()
    """Other links under which every local maximum of the likelihood is the global one."""
    closed_form: ClosedForm | None = None
    """Under the log link, or for proportions the logit. It holds where the mean itself would overflow."""


def x_log_ratio(x: Any, y: Any = 1.0) -> Any:
    """x * log(x / y), which is 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1.0, x / y))


def _power(exponent: float, mu: Any) -> Any:
    return mu**exponent


def _power_slope(exponent: float, mu: Any) -> Any:
    return exponent * mu ** (exponent - 1 if exponent else 0)


def _power_variance(
    name: str, p: float, deviance: Callable[[Any, Any], Any], closed_form: ClosedForm | None, *links: str
) -> Variance:
    function, slope = partial(_power, p), partial(_power_slope, p)
    return Variance(
        name, function, slope, deviance, (0 if p else -inf, inf), links[0], links[1:], closed_form
    )


def _gaussian_deviance(y: Any, mu: Any) -> Any:
    return (y - mu) ** 2


def _poisson_deviance(y: Any, mu: Any) -> Any:
    return 2 * (x_log_ratio(y, mu) - (y - mu))


def _poisson_log(y: Floats, eta: Floats) -> Terms:
    mu = np.exp(eta)
    gap = np.log(np.where(y == 0, 1.0, y)) - eta
    # expm1 avoids the cancellation that a large, well-fitted count would suffer.
    deviance = np.where(y == 0, mu, y * (gap + np.expm1(-gap)))
    return 2 * deviance, y - mu, mu, mu


def _gamma_deviance(y: Any, mu: Any) -> Any:
    return -2 * (np.log(np.where(y == 0, 1.0, y) / mu) - (y - mu) / mu)


def _gamma_log(y: Floats, eta: Floats) -> Terms:
    # For y = 0 the quasi-likelihood is unbounded as mu goes to 0, so it is capped.
    gap = np.where(y == 0, np.minimum(-eta, 230), np.log(y) - eta)
    ratio = np.where(y == 0, 0.0, np.exp(gap))
    score = np.where((y == 0) & (gap == 230), 0.0, ratio - 1)
    return 2 * (ratio - 1 - gap), score, ratio, np.ones_like(ratio)


def _inverse_gaussian_deviance(y: Any, mu: Any) -> Any:
    return (y - mu) ** 2 / (y * mu**2)


def _inverse_gaussian_log(y: Floats, eta: Floats) -> Terms:
    rate = np.exp(-eta)
    excess = y * rate - 1
    return excess**2 / y, excess * rate, (2 * excess + 1) * rate, rate


def _quadratic(divisor: float, mu: Any) -> Any:
    """mu + mu^2 / divisor: the binomial variance at -1, and the negative binomial at theta."""
    return mu * (1 + mu / divisor)


def _quadratic_slope(divisor: float, mu: Any) -> Any:
    return 1 + 2 * mu / divisor


def _binomial_deviance(y: Any, mu: Any) -> Any:
    return 2 * (x_log_ratio(y, mu) + x_log_ratio(1 - y, 1 - mu))


def _binomial_logit(y: Floats, eta: Floats) -> Terms:
    odds = np.exp(-np.abs(eta))
    rarer = odds / (1 + odds)
    miss = y - (eta > 0)
    deviance = np.log1p(odds) - miss * eta
    if (y * (1 - y)).any():
        deviance += x_log_ratio(y) + x_log_ratio(1 - y)
    information = rarer * (1 - rarer)
    return 2 * deviance, miss + np.where(eta > 0, rarer, -rarer), information, information


def _negative_binomial_deviance(theta: float, y: Any, mu: Any) -> Any:
    # log((y + theta) / (mu + theta)), in a form that keeps its digits whether theta or mu is huge
    gap, low = np.abs(y - mu), np.minimum(y, mu)
    growth = np.log1p(gap / (low + theta))
    # log(y / mu) less that growth, which nearly cancel for a huge count
    rest = np.log1p(theta / np.where(y == 0, 1.0, low) * (gap / (np.maximum(y, mu) + theta)))
    return 2 * np.sign(y - mu) * (y * rest - theta * growth)


def _negative_binomial_log(theta: float, y: Floats, eta: Floats) -> Terms:
    share, rest = 1 / (1 + theta * np.exp(-eta)), 1 / (1 + np.exp(eta) / theta)
    growth = np.logaddexp(0, eta - np.log(theta)) - np.log1p(y / theta)
    gap = np.logaddexp(0, np.log(theta) - eta) - np.log1p(theta / np.where(y == 0, 1.0, y))
    deviance = y * gap + theta * growth
    return 2 * deviance, y * rest - theta * share, (y + theta) * share * rest, theta * share


def negative_binomial_variance(theta: float) -> Variance:
    functions = _quadratic, _quadratic_slope, _negative_binomial_deviance
    function, slope, deviance = (partial(each, theta) for each in functions)
    closed_form = partial(_negative_binomial_log, theta)
    return Variance("mu+mu^2/theta", function, slope, deviance, (0, inf), "", ("log",), closed_form)


def _tweedie_of_log(p: float, y: Any, log_mean: Any) -> Any:
    # expm1 keeps the digits of a row that fits well, and of a power near 1 or 2.
    positive = np.where(y == 0, 1.0, y)
    gap = np.where(y == 0, 0.0, log_mean - np.log(positive))
    half = positive ** (2 - p) * (np.expm1((2 - p) * gap) / (2 - p) - np.expm1((1 - p) * gap) / (1 - p))
    return 2 * np.where(y == 0, np.exp((2 - p) * log_mean) / (2 - p), half)


def _tweedie_deviance(p: float, y: Any, mu: Any) -> Any:
    return _tweedie_of_log(p, y, np.log(mu))


def _tweedie_log(p: float, y: Floats, eta: Floats) -> Terms:
    pull, information = y * np.exp((1 - p) * np.where(y == 0, 0.0, eta)), np.exp((2 - p) * eta)
    curvature = (p - 1) * pull + (2 - p) * information
    return _tweedie_of_log(p, y, eta), pull - information, curvature, information


def tweedie_variance(p: float) -> Variance:
    if p in (0, 1, 2, 3):
        return (CONSTANT, MU, MU_SQUARED, MU_CUBED)[int(p)]
    links = [power_link(1 - p).name, *["log"] * (1 < p < 2)]
    return _power_variance(f"mu^{p:.15g}", p, partial(_tweedie_deviance, p), partial(_tweedie_log, p), *links)


def _numerical_slope(function: Elementwise, mu: Any) -> Any:
    step = 1e-6 * np.abs(mu) + 1e-300
    return (function(mu + step) - function(mu - step)) / (2 * step)


def _unit_deviance(dev_resids: Callable[[Any, Any, Any], Any], y: Any, mu: Any) -> Any:
    return dev_resids(y, mu, np.ones_like(y))


def user_variance(
    function: Elementwise, dev_resids: Callable[[Any, Any, Any], Any], mean_range: tuple[float, float]
) -> Variance:
    slope, deviance = partial(_numerical_slope, function), partial(_unit_deviance, dev_resids)
    return Variance("", function, slope, deviance, mean_range)


CONSTANT = _power_variance("constant", 0, _gaussian_deviance, None, "identity")
BINOMIAL = Variance(
    "mu(1-mu)",
    partial(_quadratic, -1),
    partial(_quadratic_slope, -1),
    _binomial_deviance,
    (0, 1),
    "logit",
    ("probit", "cloglog", "log", "identity"),
    _binomial_logit,
)
MU = _power_variance("mu", 1, _poisson_deviance, _poisson_log, "log", "identity", "sqrt")
MU_SQUARED = _power_variance("mu^2", 2, _gamma_deviance, _gamma_log, "inverse", "log")
MU_CUBED = _power_variance("mu^3", 3, _inverse_gaussian_deviance, _inverse_gaussian_log, "1/mu^2", "inverse")
VARIANCES = {variance.name: variance for variance in (CONSTANT, BINOMIAL, MU, MU_SQUARED, MU_CUBED)}

"""Link functions: clamped as R clamps them for its iteration, and exact for checking its result."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf, nan, pi
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy

from rglm.support.arguments import did_you_mean
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

EPSILON = float(np.finfo(float).eps)
_LOGIT_LIMIT = 30.0
_PROBIT_LIMIT = 8.125890664701906  # -qnorm(EPSILON)
_CAUCHIT_LIMIT = 1 / (pi * EPSILON)

Elementwise: TypeAlias = Callable[[Any], Any]
Curve: TypeAlias = tuple[Floats, Floats, Floats]
"""A function's values, with its first and second derivatives."""


class Calculus(NamedTuple):
    """A link's exact inverse, with its derivatives and limits."""

    mean: Callable[[Floats], Curve]
    limits: tuple[float, float]
    """The mean as eta goes to minus and to plus infinity; NaN where it cannot go."""
    unclamped: tuple[float, float] = (-inf, inf)
    """The range of eta in which R's clamps change nothing."""
    log_mean: Callable[[Floats], Curve] | None = None
    log_complement: Callable[[Floats], Curve] | None = None
    """log(1 - mean). With `log_mean`, it stays accurate where the mean rounds to 0 or 1."""


class Link(NamedTuple):
    """A link function, as R's "link-glm" list. Pass one to a family to use a link of your own.

    The functions work on arrays, element by element: `linkfun` takes the mean to the linear predictor,
    `linkinv` takes it back, and `mu_eta` is the derivative of `linkinv`.

    >>> from rglm import *
    >>> import numpy as np
    >>> loglog = Link(
    ...     "loglog",
    ...     linkfun=lambda mu: -np.log(-np.log(mu)),
    ...     linkinv=lambda eta: np.exp(-np.exp(-eta)),
    ...     mu_eta=lambda eta: np.exp(-eta - np.exp(-eta)),
    ... )
    >>> round(glm("vs ~ mpg", data("mtcars"), binomial(loglog)).deviance, 3)
    24.292
    """

    name: str
    linkfun: Elementwise
    linkinv: Elementwise
    mu_eta: Elementwise
    valideta: Callable[[Floats], Any] | None = None
    calculus: Calculus | None = None


def calculus_of(link: Link) -> Calculus:
    """The link's own calculus, or a numerical one for a link that a user defined."""
    if link.calculus is not None:
        return link.calculus
    with np.errstate(all="ignore"):
        low, high = (_limiting_mean(link, np.array([end])) for end in (-700.0, 700.0))
    return Calculus(partial(_numerical_mean, link), (low, high))


def _limiting_mean(link: Link, eta: Floats) -> float:
    if link.valideta is not None and not np.all(link.valideta(eta)):
        return nan
    far, near = np.ravel(link.linkinv(eta))[0], np.ravel(link.linkinv(eta / 2))[0]
    return round(float(far), 12) if abs(far - near) < 1e-12 else nan


def _numerical_mean(link: Link, eta: Floats) -> Curve:
    step = 1e-5 * (np.abs(eta) + 1e-3)
    curvature = (link.mu_eta(eta + step) - link.mu_eta(eta - step)) / (2 * step)
    return link.linkinv(eta), link.mu_eta(eta), curvature


def _mirrored(function: Callable[[Floats], Curve], eta: Floats) -> Curve:
    value, slope, curvature = function(-eta)
    return value, -slope, curvature


def _from_log(log_mean: Callable[[Floats], Curve], eta: Floats) -> Curve:
    value, slope, curvature = log_mean(eta)
    mean = np.exp(value)
    return mean, mean * slope, mean * (curvature + slope**2)


def _symmetric(log_mean: Callable[[Floats], Curve], limit: float) -> Calculus:
    return Calculus(
        partial(_from_log, log_mean), (0, 1), (-limit, limit), log_mean, partial(_mirrored, log_mean)
    )


def _logit(mu: Any) -> Any:
    return np.log(mu / (1 - np.asarray(mu)))


def _odds(eta: Any) -> Any:
    odds = np.exp(np.clip(eta, -_LOGIT_LIMIT, _LOGIT_LIMIT))
    far = np.abs(np.asarray(eta)) > _LOGIT_LIMIT
    return odds * ~far + far * EPSILON ** -np.sign(eta) if far.any() else odds


def _logit_inverse(eta: Any) -> Any:
    odds = _odds(eta)
    return odds / (1 + odds)


def _logit_slope(eta: Any) -> Any:
    odds = _odds(eta)
    return odds / (1 + odds) ** 2


def _logit_log_mean(eta: Floats) -> Curve:
    rest = scipy.special.expit(-eta)
    return -np.logaddexp(0, -eta), rest, -rest * scipy.special.expit(eta)


def _probit(mu: Any) -> Any:
    return scipy.special.ndtri(mu)


def _probit_inverse(eta: Any) -> Any:
    return scipy.special.ndtr(np.clip(eta, -_PROBIT_LIMIT, _PROBIT_LIMIT))


def _probit_slope(eta: Any) -> Any:
    return np.maximum(np.exp(-np.square(eta) / 2) / np.sqrt(2 * pi), EPSILON)


def _probit_log_mean(eta: Floats) -> Curve:
    hazard = np.sqrt(2 / pi) / scipy.special.erfcx(-eta / np.sqrt(2))
    return scipy.special.log_ndtr(eta), hazard, -np.clip(hazard * (eta + hazard), 0, 1)


def _cauchit(mu: Any) -> Any:
    return np.tan(pi * np.subtract(mu, 0.5))


def _cauchit_inverse(eta: Any) -> Any:
    return np.arctan2(1, -np.clip(eta, -_CAUCHIT_LIMIT, _CAUCHIT_LIMIT)) / pi


def _cauchit_slope(eta: Any) -> Any:
    return np.maximum(1 / (pi * (1 + np.square(eta))), EPSILON)


def _cauchit_log_mean(eta: Floats) -> Curve:
    mean, rest = np.arctan2(1, -eta) / pi, np.arctan2(1, eta) / pi
    slope = 1 / (pi * (1 + eta**2) * mean)
    return np.where(eta < 0, np.log(mean), np.log1p(-rest)), slope, -slope * (slope + 2 * eta / (1 + eta**2))


def _cloglog(mu: Any) -> Any:
    return np.log(-np.log1p(np.negative(mu)))


def _cloglog_inverse(eta: Any) -> Any:
    return np.clip(-np.expm1(-np.exp(np.minimum(eta, 700))), EPSILON, 1 - EPSILON)


def _cloglog_slope(eta: Any) -> Any:
    rate = np.exp(np.minimum(eta, 700))
    return np.maximum(rate * np.exp(-rate), EPSILON)


def _cloglog_log_mean(eta: Floats) -> Curve:
    rate = np.exp(np.clip(eta, -700, 700))
    slope = rate / np.expm1(rate)
    value = np.where(rate > 1, np.log1p(-np.exp(-rate)), eta + np.log(-np.expm1(-rate) / rate))
    return value, slope, np.where(rate < 1e-8, -rate / 2, slope * (1 - rate - slope))


def _cloglog_log_complement(eta: Floats) -> Curve:
    value = -np.exp(np.minimum(eta, 700))
    return value, value, value


def _log_inverse(eta: Any) -> Any:
    return np.maximum(np.exp(eta), EPSILON)


def _log_log_mean(eta: Floats) -> Curve:
    return eta, np.ones_like(eta), np.zeros_like(eta)


def _log_log_complement(eta: Floats) -> Curve:
    slope = -1 / np.expm1(-eta)
    return np.where(eta < -1, np.log1p(-np.exp(eta)), np.log(-np.expm1(eta))), slope, slope * (1 - slope)


def _raised(exponent: float, x: Any) -> Any:
    return np.asanyarray(x, dtype=float) ** exponent if isinstance(x, list | tuple | int) else x**exponent


def _raised_slope(exponent: float, x: Any) -> Any:
    return exponent * _raised(exponent - 1, x)


def _raised_curve(exponent: float, eta: Floats) -> Curve:
    curvature = np.zeros_like(eta) if exponent == 1 else exponent * _raised_slope(exponent - 1, eta)
    return eta**exponent, _raised_slope(exponent, eta), curvature


def _power_link(name: str, exponent: float, limits: tuple[float, float]) -> Link:
    back = 1 / exponent
    calculus = Calculus(partial(_raised_curve, back), limits)
    return Link(
        name, partial(_raised, exponent), partial(_raised, back), partial(_raised_slope, back), None, calculus
    )


_CLOGLOG = Calculus(
    partial(_from_log, _cloglog_log_mean), (0, 1), (-36, 3.4), _cloglog_log_mean, _cloglog_log_complement
)
_LOG = Calculus(partial(_from_log, _log_log_mean), (0, inf), (-36, 230), _log_log_mean, _log_log_complement)
LINKS = {
    link.name: link
    for link in [
        Link("logit", _logit, _logit_inverse, _logit_slope, None, _symmetric(_logit_log_mean, _LOGIT_LIMIT)),
        Link("probit", _probit, _probit_inverse, _probit_slope, None, _symmetric(_probit_log_mean, 7.4)),
        Link("cauchit", _cauchit, _cauchit_inverse, _cauchit_slope, None, _symmetric(_cauchit_log_mean, 3e7)),
        Link("cloglog", _cloglog, _cloglog_inverse, _cloglog_slope, None, _CLOGLOG),
        Link("log", np.log, _log_inverse, _log_inverse, None, _LOG),
        _power_link("identity", 1, (-inf, inf)),
        _power_link("sqrt", 0.5, (nan, inf)),
        _power_link("inverse", -1, (0, 0)),
        _power_link("1/mu^2", -2, (nan, 0)),
    ]
}


def make_link(link: str | Link) -> Link:
    """The link of that name, as R's `make.link`.

    >>> from rglm import *
    >>> float(make_link("logit").linkinv(0))
    0.5
    """
    if isinstance(link, Link):
        return link
    if isinstance(link, str) and link in LINKS:
        return LINKS[link]
    raise RglmError(
        f"There is no link {link!r}.{did_you_mean(str(link), LINKS)} The links are {', '.join(LINKS)}; "
        "power() and Link() make others."
    )


def power(lambda_: float = 1) -> Link:
    """The link `mu ** lambda_`, as R's `power`; 0 gives the log link.

    >>> from rglm import *
    >>> quasi(link=power(1 / 3), variance="mu").link
    'mu^0.333'
    """
    # R takes a negative exponent for the log link, without a word.
    if not 0 <= lambda_ < inf:
        raise RglmError(f'The exponent must be 0 or more, not {lambda_!r}. For -1 use the link "inverse".')
    if lambda_ in (0, 1):
        return LINKS["identity" if lambda_ else "log"]
    return _power_link(f"mu^{round(lambda_, 3):g}", lambda_, (nan, inf))


def power_link(exponent: float) -> Link:
    """The link `mu ** exponent` for any exponent, under R's name if it has one."""
    if name := {0: "log", 1: "identity", 0.5: "sqrt", -1: "inverse", -2: "1/mu^2"}.get(exponent):
        return LINKS[name]
    return _power_link(f"mu^{exponent:.15g}", exponent, (nan, inf if exponent > 0 else 0))


def exponent_of(link: Link) -> float | None:
    """The exponent of a power link; None for any other."""
    is_power = isinstance(link.linkfun, partial) and link.linkfun.func is _raised
    return link.linkfun.args[0] if is_power else None  # type: ignore[attr-defined]

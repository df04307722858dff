"""Densities, tails and quantiles from `scipy.stats`, with patches where it loses digits that R keeps.

A distribution goes by scipy's name. Arguments are vectors of one length, and the caller silences NumPy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from rglm.support.arrays import Bools, Floats

COUNTS = ("binom", "nbinom", "nbinom_mu", "poisson")
# scipy.stats is slow to import and to call, so the two commonest distributions do without it.
# Each has its standard member's log density, lower tail and quantile.
_SCALED: dict[str, list[Callable[..., Any]]] = {
    "norm": [
        lambda z: -(z * z + np.log(2 * np.pi)) / 2,
        lambda z, log: scipy.special.log_ndtr(z) if log else scipy.special.ndtr(z),
        lambda p, log: scipy.special.ndtri_exp(p) if log else scipy.special.ndtri(p),
    ],
    "logistic": [
        lambda z: scipy.special.log_expit(z) + scipy.special.log_expit(-z),
        lambda z, log: scipy.special.log_expit(z) if log else scipy.special.expit(z),
        lambda p, log: p - np.log(-np.expm1(p)) if log else scipy.special.logit(p),
    ],
}
# Below this a probability is near underflow, and its logarithm is computed directly.
_TINY = 1e-280


def is_whole(x: Floats) -> Bools:
    """Whether x is a whole number, within R's allowance for rounding."""
    return ~(np.abs(x - np.rint(x)) > 1e-9 * np.maximum(1, np.abs(x)))


def _log_poisson(k: Floats, mean: Floats) -> Floats:
    """log(mean^k exp(-mean) / k!), in Loader's saddle-point form, in which no large terms cancel."""
    excess = (mean - k) / k
    deviance = k * (excess - np.where(excess > -0.5, np.log1p(excess), np.log(mean) - np.log(k)))
    stirling = np.polyval([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], 1 / k**2) / k
    plain = scipy.special.xlogy(k, mean) - mean - scipy.special.gammaln(k + 1)
    return np.where(k > 15, -stirling - deviance - np.log(2 * np.pi * k) / 2, plain)


def _log_binomial(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """log((a + b)! / (a! b!) x^a y^b), where y is 1 - x."""
    return _log_poisson(a, (a + b) * x) + _log_poisson(b, (a + b) * y) - _log_poisson(a + b, a + b)


def _log_fraction(numerator: Callable[[int], Floats]) -> Floats:
    """log(1 + d(1) / (1 + d(2) / (1 + ...))). Far in a tail, a few terms are enough."""
    value = 1 + numerator(40)
    for term in range(39, 0, -1):
        value = 1 + numerator(term) / value
    return np.log(value)


def _log_far_gamma(x: Floats, a: Floats, lower: bool) -> Floats:
    # Abramowitz and Stegun 6.5.31, and the limit of 26.5.8 for large b.
    if lower:
        fraction = _log_fraction(lambda j: (-(a + j // 2) if j % 2 else j // 2) * x / (a + j - 1) / (a + j))
    else:
        fraction = _log_fraction(lambda j: ((j + 1) // 2 - a * (j % 2)) / x) + np.log(x / a)
    return _log_poisson(a, x) - fraction


def _log_far_beta(log_odds: Floats, a: Floats, b: Floats, lower: bool) -> Floats:
    # Abramowitz and Stegun 26.5.8.
    log_odds, a, b = (log_odds, a, b) if lower else (-log_odds, b, a)
    log_x, log_y = scipy.special.log_expit([log_odds, -log_odds])

    def numerator(j: int) -> Floats:
        m = j // 2
        return np.asarray((-(a + m) * (a + b + m) if j % 2 else m * (b - m)) * x / (a + j - 1) / (a + j))

    x = np.exp(log_x)
    return np.asarray(
        a * log_x + b * log_y - np.log(a) - scipy.special.betaln(a, b) - _log_fraction(numerator)
    )


_LOG_FAR_TAILS: dict[str, Callable[..., Floats]] = {
    "chi2": lambda x, df, lower: _log_far_gamma(x / 2, df / 2, lower),
    "t": lambda x, df, _: _log_far_beta(np.log(df) - 2 * np.log(abs(x)), df / 2, df**0 / 2, True) - np.log(2),
    "f": lambda x, df1, df2, lower: _log_far_beta(np.log(x * df1 / df2), df1 / 2, df2 / 2, lower),
    "binom": lambda k, n, prob, lower: _log_far_beta(np.log(prob / (1 - prob)), k + 1, n - k, not lower),
    "poisson": lambda k, mean, lower: _log_far_gamma(mean, k + 1, not lower),
}


def _largest(name: str, parameters: list[Floats]) -> Floats | float:
    return parameters[0] if name == "binom" else np.inf


def _is_one(name: str, parameters: list[Floats]) -> Bools:
    """With both degrees of freedom infinite, F is the constant 1."""
    return np.isposinf(parameters[0]) & np.isposinf(parameters[-1]) & (name == "f")


def _log_f_density(x: Floats, df1: Floats, df2: Floats) -> Floats:
    odds, a, b = x * df1 / df2, df1 / 2, df2 / 2
    finite = _log_binomial(a, b, odds / (1 + odds), 1 / (1 + odds)) - np.log(1 / a + 1 / b)
    limits = [_log_poisson(a, a * x) + np.log(a), _log_poisson(b, b / x) + np.log(b)]
    return np.asarray(np.select([np.isinf(b), np.isinf(a)], limits, finite) - np.log(x))


_LOG_DENSITIES: dict[str, Callable[..., Floats]] = {
    "chi2": lambda x, df: _log_poisson(df / 2, x / 2) + np.log(df / 2) - np.log(x),
    "t": lambda x, df: np.where(
        (x < 1e150) | np.isinf(df), np.nan, scipy.stats.t.logpdf(0, df) + (df + 1) * np.log(df**0.5 / x)
    ),
    "f": _log_f_density,
    "binom": lambda k, n, prob: _log_binomial(k, n - k, prob, 1 - prob),
    "poisson": _log_poisson,
}


def _log_negative_binomial(name: str, k: Floats, size: Floats, given: Floats) -> Floats:
    """`given` is the mean for "nbinom_mu", which keeps its digits when the size is huge."""
    odds = given / size if name == "nbinom_mu" else (1 - given) / given
    mean = given if name == "nbinom_mu" else np.where(odds == 0, 0, size * odds)
    positive = _log_binomial(size, k, 1 / (1 + odds), 1 / (1 + 1 / odds)) - np.log1p(k / size)
    value = np.where(k == 0, -size * np.log1p(odds), positive)
    value = np.where(np.isinf(size), _log_poisson(k, mean), value)
    value = np.where((size == 0) | (mean == 0), np.log(k == 0), value)
    value = np.where((k < 0) | np.isinf(k) | (np.isinf(mean) & (size > 0)), -np.inf, value)
    is_valid = (size >= 0) & ((given >= 0) if name == "nbinom_mu" else (given > 0) & (given <= 1))
    return np.where(is_valid, value, np.nan)


def log_density(name: str, x: Floats, parameters: list[Floats]) -> Floats:
    """The logarithm of the density, or of a count's probability."""
    if name in _SCALED:
        centre, scale = parameters
        point = np.where(x == centre, np.inf, -np.inf)
        return np.where(scale == 0, point, _SCALED[name][0]((x - centre) / scale) - np.log(scale))
    x = np.where(is_whole(x), np.rint(x), -1) if name in COUNTS else np.abs(x) if name == "t" else x
    if name.startswith("nbinom"):
        return _log_negative_binomial(name, x, *parameters)
    family = getattr(scipy.stats, name)
    # scipy has no chi-squared without degrees of freedom, and no F with infinitely many.
    nearest = [
        np.clip(each, 1e-300 * (name == "chi2"), 1e300) if name in ("chi2", "f") else each
        for each in parameters
    ]
    plain = (family.logpmf if name in COUNTS else family.logpdf)(np.minimum(x, 1e300), *nearest)
    exact = _LOG_DENSITIES[name](x, *parameters)
    value = np.where((x > 0) & ~np.isnan(exact + family.cdf(0, *nearest)), exact, plain)
    value = np.where(_is_one(name, parameters), np.where(x == 1, np.inf, -np.inf), value)
    return np.where(np.min(parameters, axis=0) < 0, np.nan, np.where(np.isinf(x), -np.inf, value))


def tail(name: str, x: Floats, parameters: list[Floats], lower: bool, log: bool) -> Floats:
    """The probability of x or less, or else of more."""
    if name in _SCALED:
        centre, scale = parameters
        z = np.where((scale == 0) & (x == centre), np.inf, (x - centre) / np.where(scale < 0, np.nan, scale))
        return np.asarray(_SCALED[name][1](z if lower else -z, log))
    x = np.where(x < 0, x, np.floor(x + 1e-7)) if name in COUNTS else x
    family, df1, df2 = getattr(scipy.stats, name), parameters[0], parameters[-1]
    value: Floats = (family.cdf if lower else family.sf)(x, *parameters)
    if name == "chi2":
        value = np.where(df1 == 0, (x > 0) == lower, value)
    elif name == "f":  # before scipy 1.17, f loses digits to large degrees of freedom
        odds, a, b = np.maximum(x, 0) * df1 / df2, df1 / 2, df2 / 2
        beta_prime = scipy.stats.betaprime
        value = np.asarray(beta_prime.cdf(odds, a, b) if lower else beta_prime.cdf(1 / odds, b, a))
    is_inside = (x > (-np.inf if name == "t" else -1 if name in COUNTS else 0)) & (
        x < _largest(name, parameters)
    )
    # scipy cuts its series for a gamma of huge shape short, from 4.5 standard deviations on.
    is_cut_short = (name in ("chi2", "poisson")) & (df1 > 1e6) & (value < 1e-5)
    is_far, is_high = ((value < _TINY) | is_cut_short) & is_inside, value > 0.75
    if log:
        value = np.log(value)
        value[is_high] = np.log1p(
            -tail(name, x[is_high], [each[is_high] for each in parameters], not lower, False)
        )
    if is_far.any():
        far = np.fmax(_LOG_FAR_TAILS[name](x[is_far], *(each[is_far] for each in parameters), lower), -np.inf)
        value[is_far] = far if log else np.exp(far)
    if name in ("t", "f") and np.isinf(parameters).any():
        limit = _SCALED["norm"][1](x if lower else -x, log)
        if name == "f":
            inverse = tail("chi2", df2 / np.maximum(x, 0), [df2], not lower, log)
            limit = np.where(np.isinf(df2), tail("chi2", x * df1, [df1], lower, log), inverse)
            step = np.heaviside(x - 1 if lower else 1 - x, 0.5)
            limit = np.where(_is_one(name, parameters), np.log(step) if log else step, limit)
        value = np.where((df1 + df2 == np.inf) & (np.minimum(df1, df2) > 0), limit, value)
    return value


def _first_true(holds: Callable[[Floats], Bools], size: int) -> Floats:
    """The least double at which a rising condition holds. Doubles are bisected in the order of their bits."""
    high = np.full(size, np.inf).view(np.int64)
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        reached = holds(np.copysign(np.abs(middle).view(np.float64), middle))
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return np.asarray(np.copysign(np.abs(high).view(np.float64), high), np.float64)


def quantile(name: str, p: Floats, parameters: list[Floats], lower: bool, log: bool) -> Floats:
    """scipy's quantile where its tail probability is p, and elsewhere one found by search."""
    if name in _SCALED:
        centre, scale = parameters
        z: Floats = _SCALED[name][2](p, log) * (1 if lower else -1)
        return np.where(np.isinf(z), z, centre + np.where(scale < 0, np.nan, scale) * z)
    family = getattr(scipy.stats, name)
    given, other = (np.exp(p), -np.expm1(p)) if log else (p, 1 - p)
    sign, log_p = 1 if lower else -1, p if log else np.log(p)
    is_valid = (log_p <= 0) & ~np.isnan(tail(name, np.ones_like(p), parameters, lower, False))
    if name in COUNTS:
        # The allowance makes the quantile of a count's own rounded probability that count.
        found, is_right = np.zeros_like(p), np.zeros(p.shape, bool)
        target = p - sign * 8 * np.finfo(float).eps * np.abs(p)
    else:
        below, above = (given, other) if lower else (other, given)
        found = np.where(below < above, family.ppf(below, *parameters), family.isf(above, *parameters))
        is_right = np.isclose(tail(name, found, parameters, lower, True), log_p, rtol=1e-13, atol=0)
        found, target, log = np.where((name == "t") & (given == 0.5), 0, found), log_p, True
    is_end = (log_p == 0) | (log_p == -np.inf)
    if (at := is_valid & ~(is_right | is_end)).any():
        chosen = [each[at] for each in parameters]
        found[at] = _first_true(
            lambda x: sign * tail(name, x, chosen, lower, log) >= sign * target[at], at.sum()
        )
    # The search stops where a product overflows, just short of the largest double.
    found = np.where(np.abs(found) > 1e300, found * np.inf, found)
    found = np.where(_is_one(name, parameters), 1, found)
    least, most = -np.inf if name == "t" else 0, _largest(name, parameters)
    found = np.where(is_end, np.where((log_p == 0) == lower, most, least), found)
    if name in COUNTS:
        found = np.where(parameters[0] == 0, 0, np.rint(np.maximum(found, 0)))
    return np.where(is_valid, found + 0.0, np.nan)

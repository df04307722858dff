"""Each distribution as a record of functions on arrays of one shape, for parameters that are valid."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from rglm.base.tails import beta_odds, beta_tail, first_true, gamma_tail, log_binomial, log_poisson
from rglm.support.arrays import Bools, Floats


class Law(NamedTuple):
    """After the value come the parameters, and then, for tail and quantile, the flags `lower` and `log`."""

    valid: Callable[..., Bools]
    log_density: Callable[..., Floats]
    tail: Callable[..., Floats]
    quantile: Callable[..., Floats]
    discrete: bool = False


def is_whole(x: Floats) -> Bools:
    """Whether x is a whole number, within R's allowance for rounding."""
    return ~(np.abs(x - np.rint(x)) > 1e-9 * np.maximum(1, np.abs(x)))


def _both_tails(p: Floats, lower: bool, log: bool) -> tuple[Floats, Floats]:
    """The probabilities below and above a quantile."""
    given, other = (np.exp(p), -np.expm1(p)) if log else (p, 1 - p)
    return (given, other) if lower else (other, given)


def _certain(is_below: Bools, lower: bool, log: bool) -> Floats:
    value: Floats = (is_below == lower).astype(np.float64)
    return np.log(value) if log else value


def _symmetric(
    log_density: Callable[[Floats], Floats],
    tail: Callable[[Floats, bool], Floats],
    quantile: Callable[[Floats, bool], Floats],
) -> Law:
    """A family of locations and scales, from its standard member's lower tail. Scale 0 is a point mass."""

    def scaled_density(x: Floats, centre: Floats, scale: Floats) -> Floats:
        point = np.where(x == centre, np.inf, -np.inf)
        return np.where(scale == 0, point, log_density((x - centre) / scale) - np.log(scale))

    def scaled_tail(x: Floats, centre: Floats, scale: Floats, lower: bool, log: bool) -> Floats:
        z = np.where((scale == 0) & (x == centre), np.inf, (x - centre) / scale)
        return tail(z if lower else -z, log)

    def scaled_quantile(p: Floats, centre: Floats, scale: Floats, lower: bool, log: bool) -> Floats:
        z = quantile(p, log) * (1 if lower else -1)
        return np.where(np.isinf(z), z, centre + scale * z)

    return Law(lambda centre, scale: scale >= 0, scaled_density, scaled_tail, scaled_quantile)


NORMAL = _symmetric(
    lambda z: -(z * z + np.log(2 * np.pi)) / 2,
    lambda z, log: scipy.special.log_ndtr(z) if log else scipy.special.ndtr(z),
    lambda p, log: scipy.special.ndtri_exp(p) if log else scipy.special.ndtri(p),
)
LOGISTIC = _symmetric(
    lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
    lambda z, log: scipy.special.log_expit(z) if log else scipy.special.expit(z),
    lambda p, log: p - np.log(-np.expm1(p)) if log else scipy.special.logit(p),
)


def _search(tail: Callable[..., Floats], p: Floats, *parameters: Floats, lower: bool, log: bool) -> Floats:
    """The least x >= 0 whose tail probability has reached p."""
    sign = 1 if lower else -1
    return first_true(lambda x: sign * tail(x, *parameters, lower, log) >= sign * p, p)


def _refine(
    found: Floats, tail: Callable[..., Floats], p: Floats, *parameters: Floats, lower: bool, log: bool
) -> Floats:
    """Quantiles from scipy's inverses, with those so far out that they cannot be trusted found by search."""
    inside = (p > -np.inf) & (p < 0) if log else (p > 0) & (p < 1)
    far = inside & ((np.minimum(*_both_tails(p, lower, log)) < 1e-100) | ~(found < 1e150))
    if far.any():
        logarithm = p[far] if log else np.log(p[far])
        found[far] = _search(tail, logarithm, *(values[far] for values in parameters), lower=lower, log=True)
    # The search stops where a product overflows, just short of the largest double.
    return np.where(found > 1e300, np.inf, found)


def _chisq_density(x: Floats, df: Floats) -> Floats:
    at_zero = np.select([df < 2, df == 2], [np.inf, np.log(0.5)], -np.inf)
    inside = log_poisson(df / 2, x / 2) + np.log(df / 2) - np.log(x)
    return np.select([x < 0, x == 0], [-np.inf, at_zero], inside)


def _chisq_tail(x: Floats, df: Floats, lower: bool, log: bool) -> Floats:
    return gamma_tail(np.maximum(x, 0) / 2, df / 2, lower, log)


def _chisq_quantile(p: Floats, df: Floats, lower: bool, log: bool) -> Floats:
    below, above = _both_tails(p, lower, log)
    half = np.where(
        below < above, scipy.special.gammaincinv(df / 2, below), scipy.special.gammainccinv(df / 2, above)
    )
    found = np.where(df == 0, np.where(above == 0, np.inf, 0), 2 * half)
    return _refine(found, _chisq_tail, p, df, lower=lower, log=log)


CHISQ = Law(lambda df: df >= 0, _chisq_density, _chisq_tail, _chisq_quantile)

# With this many degrees of freedom, t and F equal their limits to the precision of a double.
_UNLIMITED = 1e25


def _shares(x: Floats, df1: Floats, df2: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The beta variable that corresponds to F = x, its complement, and its shapes."""
    df1, df2 = np.minimum(df1, _UNLIMITED), np.minimum(df2, _UNLIMITED)
    odds = np.maximum(x, 0) * (df1 / df2)
    return np.where(odds < 1, odds / (1 + odds), 1 / (1 + 1 / odds)), 1 / (1 + odds), df1 / 2, df2 / 2


def _f_density(x: Floats, df1: Floats, df2: Floats) -> Floats:
    share, rest, a, b = _shares(x, df1, df2)
    at_zero = np.select([df1 < 2, df1 == 2], [np.inf, 0.0], -np.inf)
    inside = log_binomial(a, b, share, rest) + np.log(a * b / (a + b)) - np.log(x)
    inside = np.where(df2 >= _UNLIMITED, _chisq_density(x * df1, df1) + np.log(df1), inside)
    inside = np.where(df1 >= _UNLIMITED, _chisq_density(df2 / x, df2) + np.log(df2 / x) - np.log(x), inside)
    return np.select([(x < 0) | np.isinf(x), x == 0], [-np.inf, at_zero], inside)


def _f_tail(x: Floats, df1: Floats, df2: Floats, lower: bool, log: bool) -> Floats:
    value = beta_tail(*_shares(x, df1, df2), lower, log)
    if (np.maximum(df1, df2) >= _UNLIMITED).any():
        value = np.where(df2 >= _UNLIMITED, _chisq_tail(x * df1, df1, lower, log), value)
        value = np.where(df1 >= _UNLIMITED, _chisq_tail(df2 / np.maximum(x, 0), df2, not lower, log), value)
    return value


def _f_quantile(p: Floats, df1: Floats, df2: Floats, lower: bool, log: bool) -> Floats:
    found = np.empty_like(p)
    finite = np.maximum(df1, df2) < _UNLIMITED
    odds = beta_odds(*_both_tails(p[finite], lower, log), df1[finite] / 2, df2[finite] / 2)
    found[finite] = odds * (df2 / df1)[finite]
    if not finite.all():
        limits = _chisq_quantile(p, df1, lower, log) / df1, df2 / _chisq_quantile(p, df2, not lower, log)
        found = np.where(finite, found, np.where(df2 >= _UNLIMITED, *limits))
    return _refine(found, _f_tail, p, df1, df2, lower=lower, log=log)


FISHER = Law(
    lambda df1, df2: (df1 > 0) & (df2 > 0) & np.isfinite(np.minimum(df1, df2)),
    _f_density,
    _f_tail,
    _f_quantile,
)


def _log_t_spread(x: Floats, df: Floats) -> Floats:
    """log(1 + x^2 / df), even where the square overflows."""
    return np.where(np.abs(x) < 1e150, np.log1p(x * x / df), 2 * np.log(np.abs(x)) - np.log(df))


def _t_density(x: Floats, df: Floats) -> Floats:
    peak = np.log(scipy.special.poch(df / 2, 0.5) / np.sqrt(df * np.pi))
    return np.where(df < _UNLIMITED, peak - (df + 1) / 2 * _log_t_spread(x, df), NORMAL.log_density(x, 0, 1))


def _t_tail(x: Floats, df: Floats, lower: bool, log: bool) -> Floats:
    beyond = _f_tail(x * x, np.ones_like(df), df, False, log)
    beyond = beyond - np.log(2) if log else beyond / 2
    huge = (np.abs(x) >= 1e150) & np.isfinite(x)
    if huge.any():
        limit = _t_density(x, df) + np.log(np.abs(x) / np.minimum(df, _UNLIMITED))
        beyond = np.where(huge, limit if log else np.exp(limit), beyond)
    return np.where((x < 0) == lower, beyond, np.log1p(-np.exp(beyond)) if log else 1 - beyond)


def _t_quantile(p: Floats, df: Floats, lower: bool, log: bool) -> Floats:
    given, other = _both_tails(p, True, log)
    beyond = np.minimum(given, other)
    size = np.sqrt(_f_quantile(2 * beyond, np.ones_like(df), df, False, False))
    logarithm = np.where(given < other, p if log else np.log(p), np.log(other))
    size = _refine(size, _t_tail, logarithm, df, lower=False, log=True)
    return np.asarray(np.where((given < other) == lower, -size, size) + 0.0)


STUDENT = Law(lambda df: df > 0, _t_density, _t_tail, _t_quantile)


def _count_quantile(
    tail: Callable[..., Floats], most: Floats, p: Floats, *parameters: Floats, lower: bool, log: bool
) -> Floats:
    # The allowance makes the quantile of a count's own rounded probability that count.
    allowance = 8 * np.finfo(float).eps * np.abs(p) * (-1 if lower else 1)
    found = np.rint(_search(tail, p + allowance, *parameters, lower=lower, log=log))
    end = (0.0 if lower else -np.inf) if log else float(lower)
    return np.where(p == end, most, found)


def _count_density(k: Floats, most: Floats | float, value: Floats) -> Floats:
    return np.where(is_whole(k) & (k >= 0) & (np.rint(k) <= most), value, -np.inf)


def _binomial_density(k: Floats, n: Floats, prob: Floats) -> Floats:
    return _count_density(k, n, log_binomial(np.rint(k), np.rint(n) - np.rint(k), prob, 1 - prob))


def _binomial_tail(x: Floats, n: Floats, prob: Floats, lower: bool, log: bool) -> Floats:
    k, n = np.floor(x + 1e-7), np.rint(n)
    inside = (x >= 0) & (k < n)
    value = beta_tail(prob, 1 - prob, np.where(inside, k + 1, 1), np.where(inside, n - k, 1), not lower, log)
    return np.where(inside, value, _certain(x >= 0, lower, log))


BINOMIAL = Law(
    lambda n, prob: (n >= 0) & np.isfinite(n) & is_whole(n) & (prob >= 0) & (prob <= 1),
    _binomial_density,
    _binomial_tail,
    lambda p, n, prob, lower, log: _count_quantile(_binomial_tail, n, p, n, prob, lower=lower, log=log),
    discrete=True,
)


def _poisson_tail(x: Floats, mean: Floats, lower: bool, log: bool) -> Floats:
    inside = (x >= 0) & np.isfinite(x)
    value = gamma_tail(mean, np.where(inside, np.floor(x + 1e-7) + 1, 1), not lower, log)
    return np.where(inside, value, _certain(x >= 0, lower, log))


POISSON = Law(
    lambda mean: mean >= 0,
    lambda k, mean: _count_density(k, np.inf, log_poisson(np.rint(k), mean)),
    _poisson_tail,
    lambda p, mean, lower, log: _count_quantile(
        _poisson_tail, np.where(mean > 0, np.inf, 0), p, mean, lower=lower, log=log
    ),
    discrete=True,
)

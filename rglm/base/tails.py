"""The gamma and beta distributions, from which the others follow, accurate far into both tails.

Arguments are arrays of one shape, and the caller silences NumPy's warnings. A beta variable is given as
both x and y = 1 - x, since either may be too small to be found from the other.
"""

from collections.abc import Callable

import numpy as np
import scipy

from rglm.support.arrays import Bools, Floats

# Below this a probability is near underflow, and its logarithm is computed directly.
_TINY = 1e-280
# That far out, the continued fractions converge within a few terms.
_FRACTION_TERMS = 40


def _stirling_error(n: Floats) -> Floats:
    """log(n!) less Stirling's approximation of it."""
    series = np.polyval([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], 1 / n**2) / n
    return np.where(
        n > 15, series, scipy.special.gammaln(n + 1) - (n + 0.5) * np.log(n) + n - np.log(2 * np.pi) / 2
    )


def log_poisson(k: Floats, mean: Floats) -> Floats:
    """log(mean^k exp(-mean) / k!), in Loader's saddle-point form, in which no large terms cancel."""
    excess = (mean - k) / k
    deviance = np.where(
        np.abs(excess) < 0.5, k * (excess - np.log1p(excess)), mean - k - k * (np.log(mean) - np.log(k))
    )
    value = -_stirling_error(k) - deviance - np.log(2 * np.pi * k) / 2
    return np.select([np.isinf(mean) | np.isinf(k), k == 0], [-np.inf, -mean], value)


def log_binomial(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """log((a + b)! / (a! b!) x^a y^b)."""
    n = a + b
    value = log_poisson(a, n * x) + log_poisson(b, n * y) - log_poisson(n, n)
    logs = [np.where(near < 0.5, np.log(near), np.log1p(-far)) for near, far in ((y, x), (x, y))]
    return np.select([n == 0, a == 0, b == 0], [0.0, b * logs[0], a * logs[1]], value)


def _fraction(numerator: Callable[[int], Floats]) -> Floats:
    """1 + d(1) / (1 + d(2) / (1 + ...)), summed from the bottom."""
    value = 1 + numerator(_FRACTION_TERMS)
    for term in range(_FRACTION_TERMS - 1, 0, -1):
        value = 1 + numerator(term) / value
    return value


def _logarithm(tail: Floats, other_tail: Floats, direct: Callable[[], Floats]) -> Floats:
    value = np.where(tail > 0.5, np.log1p(-other_tail), np.log(tail))
    return np.where(tail < _TINY, direct(), value) if (tail < _TINY).any() else value


def _log_far_gamma(x: Floats, a: Floats, lower: bool) -> Floats:
    # Abramowitz and Stegun 6.5.31, and the limit of 26.5.8 for large b.
    if lower:
        fraction = _fraction(lambda j: (-(a + j // 2) if j % 2 else j // 2) * x / ((a + j - 1) * (a + j)))
        return log_poisson(a, x) - np.log(fraction)
    fraction = _fraction(lambda j: ((j + 1) // 2 - a * (j % 2)) / x)
    return np.where(np.isinf(x), -np.inf, log_poisson(a, x) + np.log(a / x) - np.log(fraction))


def gamma_tail(x: Floats, a: Floats, lower: bool, log: bool) -> Floats:
    """The probability below, or above, x >= 0 for the gamma distribution of shape a >= 0."""
    if log:
        tails = gamma_tail(x, a, lower, False), gamma_tail(x, a, not lower, False)
        return _logarithm(*tails, lambda: np.where(x * a == 0, -np.inf, _log_far_gamma(x, a, lower)))
    value = scipy.special.gammainc(a, x) if lower else scipy.special.gammaincc(a, x)
    return np.select([x == 0, (a == 0) | np.isinf(x)], [float(not lower), float(lower)], value)


def _log_far_beta(x: Floats, y: Floats, a: Floats, b: Floats) -> Floats:
    # Abramowitz and Stegun 26.5.8.
    def numerator(j: int) -> Floats:
        m = j // 2
        return (-(a + m) * (a + b + m) if j % 2 else m * (b - m)) * x / ((a + j - 1) * (a + j))

    return np.asarray(log_binomial(a, b, x, y) + np.log(b / (a + b)) - np.log(_fraction(numerator)))


def beta_tail(x: Floats, y: Floats, a: Floats, b: Floats, lower: bool, log: bool) -> Floats:
    """The probability below, or above, x for the beta distribution of shapes a and b."""
    if not lower:
        x, y, a, b = y, x, b, a
    if log:
        tails = beta_tail(x, y, a, b, True, False), beta_tail(x, y, a, b, False, False)
        return _logarithm(*tails, lambda: _log_far_beta(x, y, a, b))
    value = np.empty_like(x)
    # Finding y from x costs y / eps of its precision; only when that matters is the slower function used.
    near_one = y < 1e-3
    value[~near_one] = scipy.special.betainc(a[~near_one], b[~near_one], x[~near_one])
    value[near_one] = scipy.special.betaincc(b[near_one], a[near_one], y[near_one])
    return value


def beta_odds(below: Floats, above: Floats, a: Floats, b: Floats) -> Floats:
    """x / (1 - x) for the beta quantile x that has these probabilities below and above it."""
    special = scipy.special
    x = np.where(below < above, special.betaincinv(a, b, below), special.betainccinv(a, b, above))
    y = np.where(below < above, special.betainccinv(b, a, below), special.betaincinv(b, a, above))
    return np.asarray(x / y)


def first_true(holds: Callable[[Floats], Bools], like: Floats) -> Floats:
    """The least double from 0 to infinity at which a rising condition holds, by bisecting their bits."""
    low = np.full(like.shape, -1, dtype=np.int64)
    high = np.full(like.shape, np.inf).view(np.int64)
    for _ in range(63):
        middle = high - (high - low) // 2
        reached = holds(middle.view(np.float64))
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return high.view(np.float64)

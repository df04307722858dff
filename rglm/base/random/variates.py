"""Uniform, normal, exponential, binomial and Poisson random numbers: R's own, after `set_seed`."""

from collections.abc import Sized
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rglm.base.random.binomial_variates import binomial_variates
from rglm.base.random.poisson_variates import exponential_variates, poisson_variates
from rglm.base.random.stream import stream
from rglm.base.vectors import as_numbers
from rglm.support.arguments import Size
from rglm.support.arrays import Bools, Floats
from rglm.support.conditions import RglmError, warn


def runif(n: Size | Sized, min: ArrayLike = 0, max: ArrayLike = 1) -> Floats:
    """`n` uniform random numbers, as R's `runif`.

    >>> from rglm import *
    >>> set_seed(1)
    >>> runif(3).round(7).tolist()
    [0.2655087, 0.3721239, 0.5728534]
    """
    low, high = _recycled(n, min=min, max=max)
    valid = np.isfinite(low) & np.isfinite(high) & (low <= high)
    random = valid & (low < high)
    values = low.copy()
    values[random] += (high[random] - low[random]) * stream().uniforms(int(random.sum()))
    return _missing_unless(valid, values, "min and max must be finite, with min <= max")


def rnorm(n: Size | Sized, mean: ArrayLike = 0, sd: ArrayLike = 1) -> Floats:
    """`n` normal random numbers, as R's `rnorm`.

    >>> from rglm import *
    >>> set_seed(1)
    >>> rnorm(3).round(7).tolist()
    [-0.6264538, 0.1836433, -0.8356286]
    """
    centre, spread = _recycled(n, mean=mean, sd=sd)
    valid = ~np.isnan(centre) & np.isfinite(spread) & (spread >= 0)
    random = valid & np.isfinite(centre) & (spread > 0)
    uniforms = stream().fine_uniforms(int(random.sum()), 27)
    # The standard library inverts by Wichura's AS 241, as R does; SciPy's ndtri differs in the last bits.
    scores = np.fromiter(map(NormalDist().inv_cdf, uniforms.data), float, len(uniforms))
    values = centre.copy()
    values[random] += spread[random] * scores
    return _missing_unless(valid, values, "mean must not be missing, and sd must be finite and not negative")


def rbinom(n: Size | Sized, size: ArrayLike, prob: ArrayLike) -> NDArray[Any]:
    """`n` counts of successes in `size` trials, as R's `rbinom`.

    >>> from rglm import *
    >>> set_seed(1)
    >>> rbinom(5, 1, [0.1, 0.3, 0.5, 0.7, 0.9]).tolist()
    [0, 0, 1, 0, 1]
    """
    trials, chance = _recycled(n, size=size, prob=prob)
    valid = (trials >= 0) & (trials <= 2**53) & (trials == np.floor(trials)) & (chance >= 0) & (chance <= 1)
    random = valid & (trials > 0) & (chance > 0) & (chance < 1)
    values = np.where(chance == 1, trials, 0.0)
    values[random] = binomial_variates(trials[random], chance[random])
    if valid.all():
        return values.astype(np.int64)
    return _missing_unless(valid, values, "size must be a count, and prob must lie between 0 and 1")


def rpois(n: Size | Sized, lambda_: ArrayLike) -> NDArray[Any]:
    """`n` Poisson counts with the means `lambda_`, as R's `rpois`.

    >>> from rglm import *
    >>> set_seed(1)
    >>> rpois(5, 4).tolist()
    [3, 3, 4, 7, 2]
    """
    (means,) = _recycled(n, lambda_=lambda_)
    valid = np.isfinite(means) & (means >= 0)
    random, values = valid & (means > 0), np.zeros(len(means))
    values[random] = poisson_variates(means[random])
    if valid.all() and values.max(initial=0) < 2**62:
        return values.astype(np.int64)
    return _missing_unless(valid, values, "lambda_ must be finite and not negative")


def rexp(n: Size | Sized, rate: ArrayLike = 1) -> Floats:
    """`n` exponential random numbers, whose mean is `1 / rate`, as R's `rexp`.

    >>> from rglm import *
    >>> set_seed(1)
    >>> rexp(3).round(7).tolist()
    [0.7551818, 1.1816428, 0.1457067]
    """
    (rates,) = _recycled(n, rate=rate)
    random, values = (rates > 0) & np.isfinite(rates), np.zeros(len(rates))
    values[random] = 1 / rates[random] * exponential_variates(int(random.sum()))
    return _missing_unless(rates > 0, values, "rate must be positive")


def _recycled(n: Size | Sized, **parameters: ArrayLike) -> list[Floats]:
    """Each parameter repeated to the number of draws. As in R, a vector `n` stands for its length."""
    count = len(n) if isinstance(n, Sized) else int(n)
    recycled = []
    for name, parameter in parameters.items():
        values = as_numbers(parameter, name).ravel()
        if count and not len(values):
            raise RglmError(f"{name} is empty: give one number, or one for each draw.")
        recycled.append(np.tile(values, -(-count // (len(values) or 1)))[:count])
    return recycled


def _missing_unless(valid: Bools, values: Floats, rule: str) -> Floats:
    if not valid.all():
        warn(f"NAs produced in {np.count_nonzero(~valid)} of {len(valid)} draws: {rule}.")
    return np.where(valid, values, np.nan)

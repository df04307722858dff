"""The record that describes a family, what follows from its link and its variance, and their checks."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from math import inf, isnan
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from rglm.solver.families.links import EPSILON, Elementwise, Link, calculus_of, make_link
from rglm.solver.families.variances import Variance, user_variance
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

Start: TypeAlias = Callable[[Floats, Any], Floats]
Saturated: TypeAlias = Callable[[Floats, Any, float], Any]

_SHARES = np.array([0.05, 0.3, 0.55, 0.7, 0.9])
_STEP = 1e-5
FAR_CHANCE = 1e-9
"""Nearer to 0 or 1, what a user's link gives may have too few digits for the likelihood."""


class Family:
    """A family of models, as R's "family" list. Call it to define a family of your own.

    `variance(mu)` and `dev_resids(y, mu, wt)` are R's, and work on arrays. `mean_range` is the open
    interval of valid means. `mustart(y, wt)` gives the means to start from (by default the response).
    `dispersion` is None when it is to be estimated. `saturated(y, wt, dispersion)` gives each row's
    weighted log-density at `mu = y`; without it the family has no likelihood and no AIC.

    >>> from rglm import *
    >>> import numpy as np
    >>> tweedie = Family(
    ...     "Tweedie",
    ...     link="log",
    ...     variance=lambda mu: mu**1.5,
    ...     dev_resids=lambda y, mu, wt: wt * 4 * (np.sqrt(y) - np.sqrt(mu)) ** 2 / np.sqrt(mu),
    ...     mean_range=(0, np.inf),
    ... )
    >>> round(glm("breaks ~ tension", data("warpbreaks"), tweedie).deviance, 3)
    41.706
    """

    def __init__(
        self,
        family: str,
        link: str | Link,
        variance: Elementwise | Variance,
        dev_resids: Callable[[Any, Any, Any], Any] | None = None,
        *,
        mean_range: tuple[float, float] = (-inf, inf),
        mustart: Start | None = None,
        dispersion: float | None = None,
        saturated: Saturated | None = None,
    ) -> None:
        if not isinstance(variance, Variance):
            if dev_resids is None:
                raise RglmError("A family needs dev_resids(y, mu, wt), the deviance of each row.")
            variance = user_variance(variance, dev_resids, mean_range)
        functions = make_link(link)
        _check_functions(functions, variance)
        if dispersion is not None and not (isinstance(dispersion, Real) and 0 < dispersion < inf):
            raise RglmError(
                f"dispersion must be a positive number, or None to estimate it, not {dispersion!r}."
            )
        self.family = family
        self.link = functions.name
        self.linkfun, self.linkinv, self.mu_eta = functions.linkfun, functions.linkinv, functions.mu_eta
        self.variance = variance.function
        self.dispersion = dispersion
        self.mustart = mustart
        self.saturated = saturated
        self.link_functions = functions
        self.variance_functions = variance
        self.calculus = calculus_of(functions)
        is_known = functions.calculus is not None
        self.is_canonical = is_known and self.link == variance.canonical_link
        self.is_concave = self.is_canonical or (is_known and self.link in variance.concave_links)
        self.is_linear = self.is_canonical and variance.name == "constant"
        self.is_binomial = variance.name == "mu(1-mu)"
        is_usual = is_known and self.link == ("logit" if self.is_binomial else "log")
        self.closed_form = variance.closed_form if is_usual else None
        self.eta_range = self._eta_range()
        # A user's link has no logarithms, so its chances can round to 0 or 1.
        self.can_underflow = self.is_binomial and not (is_known or self.is_bounded)
        if self.can_underflow:
            self.linkinv, self.mu_eta = partial(_inner_chance, functions), partial(_inner_slope, functions)
            with np.errstate(all="ignore"):
                low, high = np.sort(self.linkfun(np.array([FAR_CHANCE, 1 - FAR_CHANCE])))
            self.calculus = self.calculus._replace(unclamped=(low, high))

    def _eta_range(self) -> tuple[float, float]:
        """The open interval of linear predictors that give a valid mean."""
        low, high = self.variance_functions.mean_range
        is_known = self.link_functions.calculus is not None
        if is_known and isnan(self.calculus.limits[0]):
            low = max(low, 0)
        elif low == -inf or self.calculus.limits == (0, 1):
            return -inf, inf
        with np.errstate(all="ignore"):
            ends = np.ravel(self.linkfun(np.array([low, high], dtype=float)))
        return (-inf, inf) if np.isnan(ends).any() else (float(ends.min()), float(ends.max()))

    @property
    def is_bounded(self) -> bool:
        """Whether some linear predictors give no valid mean."""
        return self.eta_range != (-inf, inf)

    def dev_resids(self, y: Any, mu: Any, wt: Any = 1.0) -> Any:
        """Each row's share of the deviance."""
        deviances = wt * self.variance_functions.deviance(y, mu)
        # Under the variance mu^2, y = 0 has no saturated model. R takes log(1 / mu) and cuts it off at 0.
        return np.maximum(deviances, 0) if self.variance_functions.name == "mu^2" else deviances

    def __repr__(self) -> str:
        return f"\nFamily: {self.family} \nLink function: {self.link} \n"


def _inner_chance(link: Link, eta: Any) -> Any:
    """A user's link, clamped as R's own are. At 0 or 1, residuals and weights would be 0 / 0."""
    return np.clip(link.linkinv(eta), EPSILON, 1 - EPSILON)


def _inner_slope(link: Link, eta: Any) -> Any:
    slope = link.mu_eta(eta)
    return np.copysign(np.maximum(np.abs(slope), EPSILON), slope)


def _check_functions(link: Link, variance: Variance) -> None:
    """Try the functions that are not rglm's own on a few valid means. An error would bias every fit."""
    if link.calculus is not None and variance.name:
        return
    low, high = variance.mean_range
    if not low < high:
        raise RglmError(f"mean_range must be an interval such as (0, np.inf), not {variance.mean_range}.")
    means = _means_within(low, high)
    # Some of these means may lie outside what the link allows.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        if link.calculus is None:
            _check_link(link, means)
        if not variance.name:
            _check_deviance(variance, means)


def _means_within(low: float, high: float) -> Floats:
    if np.isfinite(high - low):
        return np.asarray(low + (high - low) * _SHARES)
    odds = _SHARES / (1 - _SHARES)
    return np.asarray(high - odds if np.isfinite(high) else odds + (low if np.isfinite(low) else 0))


def _values(name: str, function: Callable[..., Any], *arguments: Floats) -> Floats:
    try:
        return np.broadcast_to(np.asarray(function(*arguments), dtype=float), arguments[0].shape)
    except (TypeError, ValueError) as error:
        raise RglmError(
            f"{name} must be a function that works on arrays of any length, element by element, "
            f"as np.log does and math.log does not. It gave: {error}"
        ) from error


def _differ(found: Floats, expected: Floats) -> bool:
    return bool((abs(found - expected) > 1e-3 * abs(expected)).any())


def _check_link(link: Link, means: Floats) -> None:
    eta = _values("linkfun", link.linkfun, means)
    eta, means = eta[np.isfinite(eta)], means[np.isfinite(eta)]
    if _differ(_values("linkinv", link.linkinv, eta), means):
        raise RglmError(f"In the link '{link.name}', linkinv is not the inverse of linkfun.")
    step = _STEP * (abs(eta) + 1e-3)
    slopes = (link.linkinv(eta + step) - link.linkinv(eta - step)) / (2 * step)
    if _differ(_values("mu_eta", link.mu_eta, eta), slopes):
        raise RglmError(f"In the link '{link.name}', mu_eta is not the derivative of linkinv.")


def _check_deviance(variance: Variance, means: Floats) -> None:
    y, step = np.roll(means, 1), _STEP * np.ptp(means) / 100
    above, below = (_values("dev_resids", variance.deviance, y, means + side) for side in (step, -step))
    expected = -2 * (y - means) / _values("variance", variance.function, means)
    if _differ((above - below) / (2 * step), expected):
        raise RglmError(
            "dev_resids does not go with the variance: its derivative in mu must be "
            "-2 * wt * (y - mu) / variance(mu)."
        )

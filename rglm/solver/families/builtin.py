"""R's families, and those of MASS and statmod."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf, isfinite, log, pi
from typing import Any, TypeAlias

import numpy as np
import scipy

from rglm.solver.families import variances
from rglm.solver.families.family import Family
from rglm.solver.families.links import Link, power_link
from rglm.support.arguments import did_you_mean
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

FamilyLike: TypeAlias = Family | Callable[[], Family] | str


def _binomial_start(y: Floats, trials: Any) -> Floats:
    return np.asarray((trials * y + 0.5) / (trials + 1))


def _poisson_start(y: Floats, _: Any) -> Floats:
    return y + 0.1


def _replace_zeros(amount: float, y: Floats, _: Any) -> Floats:
    return np.where(y == 0, amount, y)


def _inside_unit_interval(y: Floats, _: Any) -> Floats:
    return np.clip(y, 0.001, 0.999)


def _stirling_remainder(n: Any) -> Any:
    """log(n!) - (n log n - n), without the cancellation that large counts would suffer."""
    large = np.maximum(n, 1e3)
    series = np.log(2 * pi * large) / 2 + (1 - 1 / (30 * large**2)) / (12 * large)
    return np.where(n > 1e3, series, scipy.special.gammaln(n + 1) - scipy.special.xlogy(n, n) + n)


def _binomial_saturated(y: Floats, trials: Any, _: float) -> Any:
    return (
        _stirling_remainder(trials) - _stirling_remainder(trials * y) - _stirling_remainder(trials * (1 - y))
    )


def _poisson_saturated(y: Floats, weights: Any, _: float) -> Any:
    is_count = np.abs(y - np.rint(y)) <= 1e-7 * np.maximum(y, 1)
    return np.where(is_count, -weights * _stirling_remainder(y), -inf)


def _gaussian_saturated(y: Floats, weights: Any, dispersion: float) -> Any:
    return np.broadcast_to(-np.log(2 * pi * dispersion / weights) / 2, y.shape)


def _gamma_saturated(y: Floats, weights: Any, dispersion: float) -> Any:
    shape = 1 / dispersion
    return weights * (log(shape) - _stirling_remainder(shape) - np.log(y))


def _inverse_gaussian_saturated(y: Floats, weights: Any, dispersion: float) -> Any:
    return -weights * (np.log(2 * pi * dispersion) + 3 * np.log(y)) / 2


def _negative_binomial_saturated(theta: float, y: Floats, weights: Any, _: float) -> Any:
    gap = _stirling_remainder(y + theta) - _stirling_remainder(theta) - _stirling_remainder(y)
    return weights * (gap - np.log1p(y / theta))


def binomial(link: str | Link = "logit") -> Family:
    """Events out of trials, as R's `binomial`. Links: logit, probit, cloglog, cauchit, log, identity.

    >>> from rglm import *
    >>> coef(glm("am ~ wt", data("mtcars"), binomial("probit")))
    (Intercept)          wt
       6.726408   -2.257763
    """
    return Family(
        "binomial",
        link,
        variances.BINOMIAL,
        mustart=_binomial_start,
        dispersion=1,
        saturated=_binomial_saturated,
    )


def quasibinomial(link: str | Link = "logit") -> Family:
    """The binomial family with an estimated dispersion, as R's `quasibinomial`.

    >>> from rglm import *
    >>> fit = glm("cbind(ncases, ncontrols) ~ agegp", data("esoph"), quasibinomial)
    >>> round(summary(fit).dispersion, 3)
    4.438
    """
    return Family("quasibinomial", link, variances.BINOMIAL, mustart=_binomial_start)


def poisson(link: str | Link = "log") -> Family:
    """Counts, as R's `poisson`. Links: log, identity, sqrt.

    >>> from rglm import *
    >>> coef(glm("breaks ~ wool", data("warpbreaks"), poisson))
    (Intercept)       woolB
      3.4351812  -0.2059884
    """
    return Family(
        "poisson", link, variances.MU, mustart=_poisson_start, dispersion=1, saturated=_poisson_saturated
    )


def quasipoisson(link: str | Link = "log") -> Family:
    """The Poisson family with an estimated dispersion, as R's `quasipoisson`.

    >>> from rglm import *
    >>> fit = glm("breaks ~ wool + tension", data("warpbreaks"), quasipoisson)
    >>> round(summary(fit).dispersion, 3)
    4.262
    """
    return Family("quasipoisson", link, variances.MU, mustart=_poisson_start)


def gaussian(link: str | Link = "identity") -> Family:
    """Measurements of constant variance, as R's `gaussian`. Links: identity, log, inverse.

    >>> from rglm import *
    >>> coef(glm("dist ~ speed", data("cars"), gaussian))
    (Intercept)       speed
     -17.579095    3.932409
    """
    return Family("gaussian", link, variances.CONSTANT, saturated=_gaussian_saturated)


def Gamma(link: str | Link = "inverse") -> Family:
    """Positive measurements whose spread grows with the mean, as R's `Gamma`. Links: inverse, log, identity.

    >>> from rglm import *
    >>> round(glm("Volume ~ log(Girth)", data("trees"), Gamma("log")).deviance, 3)
    0.384
    """
    return Family("Gamma", link, variances.MU_SQUARED, saturated=_gamma_saturated)


def inverse_gaussian(link: str | Link = "1/mu^2") -> Family:
    """Positive, very skewed measurements, as R's `inverse.gaussian`. Links: 1/mu^2, inverse, log, identity.

    >>> from rglm import *
    >>> round(glm("Volume ~ log(Girth)", data("trees"), inverse_gaussian("log")).deviance, 4)
    0.0161
    """
    return Family("inverse.gaussian", link, variances.MU_CUBED, saturated=_inverse_gaussian_saturated)


def quasi(link: str | Link = "identity", variance: str = "constant") -> Family:
    """Any link with a variance of "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3", as R's `quasi`.

    >>> from rglm import *
    >>> coef(glm("breaks ~ wool", data("warpbreaks"), quasi(link="log", variance="mu^2")))
    (Intercept)       woolB
      3.4351812  -0.2059884
    """
    chosen = variances.VARIANCES.get(str(variance).replace(" ", "").replace("**", "^"))
    if chosen is None:
        raise RglmError(
            f"There is no variance {variance!r}. Choose from {', '.join(variances.VARIANCES)}, "
            "or define your own with Family()."
        )
    starts = {"constant": None, "mu(1-mu)": _inside_unit_interval}
    return Family("quasi", link, chosen, mustart=starts.get(chosen.name, partial(_replace_zeros, 0.1)))


class NegativeBinomialFamily(Family):
    """It keeps its `theta`, which `glm_nb` estimates."""

    def __init__(self, theta: float, link: str | Link, dispersion: float | None) -> None:
        super().__init__(
            f"Negative Binomial({round(theta, 4):.15g})",
            link,
            variances.negative_binomial_variance(theta),
            mustart=partial(_replace_zeros, 1 / 6),
            dispersion=dispersion,
            saturated=partial(_negative_binomial_saturated, theta),
        )
        self.theta = theta


def negative_binomial(theta: float, link: str | Link = "log") -> Family:
    """Counts with variance `mu + mu^2 / theta`, as MASS's `negative.binomial`. `glm_nb` estimates theta.

    >>> from rglm import *
    >>> coef(glm("Days ~ Eth", data("quine"), negative_binomial(2)))
    (Intercept)        EthN
      3.0555040  -0.5555595
    """
    if not 0 < theta < inf:
        raise RglmError(f"theta must be a positive number, not {theta!r}. glm_nb() estimates it.")
    return NegativeBinomialFamily(float(theta), link, None)


class TweedieFamily(Family):
    def __init__(self, var_power: float, link_power: float) -> None:
        variance = variances.tweedie_variance(var_power)
        super().__init__("Tweedie", power_link(link_power), variance, mustart=partial(_replace_zeros, 0.1))
        self.var_power, self.link_power = var_power, link_power

    def __repr__(self) -> str:
        return f"\nFamily: Tweedie \nLink function: {link_label(self)} \n"


def link_label(family: Family) -> str:
    """The link as R prints it: statmod writes even the log as a power."""
    return f"mu^{family.link_power:.15g}" if isinstance(family, TweedieFamily) else family.link


def tweedie(var_power: float = 0, link_power: float | None = None) -> Family:
    """The family with variance `mu ** var_power`, as statmod's `tweedie`.

    A power between 1 and 2 suits amounts with exact zeros, such as claims or rainfall. The link is
    `mu ** link_power`, where 0 is the log; by default the power is `1 - var_power`. There is no AIC.

    >>> from rglm import *
    >>> coef(glm("count ~ spray == 'C'", data("InsectSprays"), tweedie(1.5, 0))).round(3).tolist()
    [2.396, -1.662]
    """
    link_power = 1 - var_power if link_power is None else link_power
    if not (isfinite(var_power) and isfinite(link_power)):
        raise RglmError(f"var_power and link_power must be finite, not {var_power!r} and {link_power!r}.")
    return TweedieFamily(float(var_power), float(link_power))


FAMILIES: dict[str, Callable[..., Family]] = {
    "binomial": binomial,
    "quasibinomial": quasibinomial,
    "poisson": poisson,
    "quasipoisson": quasipoisson,
    "gaussian": gaussian,
    "Gamma": Gamma,
    "inverse.gaussian": inverse_gaussian,
    "inverse_gaussian": inverse_gaussian,
    "quasi": quasi,
    "tweedie": tweedie,
    "Tweedie": tweedie,
}


def as_family(family: FamilyLike) -> Family:
    """The family given as an object, as its function or by its name."""
    if str(getattr(family, "__name__", family)).startswith("negative"):
        raise RglmError("Give theta, as in negative_binomial(2), or use glm_nb(), which estimates it.")
    if isinstance(family, str):
        if family not in FAMILIES:
            raise RglmError(
                f"There is no family {family!r}.{did_you_mean(family, FAMILIES)} "
                'For another link, call the function: family=binomial("probit").'
            )
        family = FAMILIES[family]
    made = family() if callable(family) else family
    if not isinstance(made, Family):
        raise RglmError(f'family must be like binomial(), binomial or "binomial", not {type(made).__name__}.')
    return made

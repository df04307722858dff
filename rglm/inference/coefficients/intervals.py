"""Confidence intervals for coefficients: Wald's, and where the profile likelihood has fallen far enough."""

from __future__ import annotations

from functools import cache, singledispatch
from math import inf, nan, sqrt
from typing import Any, Literal, TypeGuard, overload

import numpy as np
import scipy

from rglm.contract.capabilities import NO_TERM, HasLikelihood, HasParameters
from rglm.contract.fitted import Fitted, refusal, require
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov, errors_of
from rglm.inference.coefficients.limits import cutoff_for, percent_labels, positions_of, tails_of, wald_limits
from rglm.inference.coefficients.noted import noted
from rglm.inference.coefficients.wald import tests_of
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.numbers import as_character, round_half_even
from rglm.support.arguments import Names
from rglm.support.arrays import Floats
from rglm.support.boundary import checked
from rglm.support.conditions import CallError, RglmError
from rglm.support.progress import progress

_MOST_WIDENINGS = 40
_LEAP = 0.05
_FAR = 1e3
"""Stands for an infinite z while a root is sought."""


def root_of_rise(rise: float, deviance: float) -> float:
    """The root of a rise in the scaled deviance, which R calls z."""
    if rise < -1e-3 - 1e-6 * abs(deviance):
        raise RglmError(
            "Profiling found a better fit than the model's own, which had not converged. "
            "Fit it again with the default maxit and epsilon."
        )
    return sqrt(max(rise, 0))


class Profile:
    """The profile likelihood of one parameter. Distances are from its estimate."""

    has_edge = True
    """Whether the likelihood can end, at values that are impossible."""

    def __init__(self, model: HasLikelihood, position: int) -> None:
        self.model, self.position = model, position
        self.estimate = float(model.parameters.values[position])
        self.error = float(errors_of(model)[position])
        self.runs_to = float(model.infinite_parameters()[position])

    def z(self, distance: float) -> float:
        # An aliased column stays out, or it would make up for the one that is held.
        positions = np.r_[self.position, np.flatnonzero(~self.model.parameters.is_estimated)]
        held = self.model.holding(positions, (self.estimate + distance) * (positions == self.position))
        best = float(self.model.logLik())
        return root_of_rise(2 * (best - held.log_likelihood), 2 * best)

    def root(self, sign: float, cutoff: float) -> float:
        """The distance on one side at which z reaches the cutoff; infinite if it never does."""
        if self.runs_to != 0 and not sign * self.runs_to < 0:
            return sign * inf
        near, far = 0.0, sign * cutoff * self.error
        if self.runs_to and self.estimate:  # its standard error means nothing
            far = sign * min(abs(far), abs(self.estimate))

        @cache
        def excess(distance: float) -> float:
            return min(self.z(distance) if distance else 0, _FAR) - cutoff

        for _ in range(_MOST_WIDENINGS):
            if excess(far) >= 0:
                found = float(scipy.optimize.brentq(excess, near, far, xtol=1e-9 * abs(far)))
                # A leap in z is the edge of the valid means or, where they have none, an overflow.
                is_overflow = abs(excess(found)) > _LEAP and excess(far) == _FAR - cutoff
                return sign * inf if is_overflow and not self.has_edge else found
            near, far = far, far * min(max(1.2 * cutoff / max(excess(far) + cutoff, 1e-9), 1.5), 4)
        return sign * inf


@singledispatch
def profile_limits(model: HasLikelihood, position: int, level: float) -> Floats:
    profile = Profile(model, position)
    if np.isnan(profile.estimate):
        return np.full(2, nan)
    return np.array([profile.estimate + profile.root(sign, cutoff_for(level)) for sign in (-1, 1)])


def _chosen(model: HasParameters, parm: Names | None) -> list[int]:
    """A name may leave out its part, and then stands for that column in every part."""
    parameters = model.parameters
    if parm is None:  # as in coef(), without thresholds and the like
        return [position for position, term in enumerate(parameters.terms) if term != NO_TERM]
    try:
        return positions_of(parm, parameters.names)
    except RglmError:
        return sorted(positions_of(parm, parameters.columns))


def wald_table(covariance: ChosenCovariance, chosen: list[int], level: float, df: float) -> NamedMatrix:
    names, values = covariance.model.parameters[:2]
    limits = wald_limits(values[chosen], covariance.parameter_errors()[chosen], level, df)
    return NamedMatrix(limits, index=[names[position] for position in chosen], columns=percent_labels(level))


def wald_name(df: float) -> str:
    return "Wald" if df == inf else "Wald t"


def is_profiled(model: HasParameters) -> TypeGuard[HasLikelihood]:
    """Whether `confint` follows the profile likelihood."""
    return isinstance(model, HasLikelihood) and model.has_profile_intervals


def _profiled(model: HasLikelihood, chosen: list[int], level: float) -> Floats:
    limits = np.empty((len(chosen), 2))
    with progress("Profiling coefficients", len(chosen)) as tick:
        for row, position in enumerate(chosen):
            limits[row] = profile_limits(model, position, level)
            tick()
    return limits


def _df_by_parameter(covariance: ChosenCovariance, chosen: list[int]) -> Floats:
    """Those of the tests, so that an interval holds zero just when its test is not significant."""
    model, parameters = covariance.model, covariance.model.parameters
    found = np.full(len(parameters.values), float(parameters.df))
    estimated = np.flatnonzero(parameters.is_estimated)
    if covariance.is_own:
        for place in np.flatnonzero(np.isin(estimated, chosen)).tolist():
            found[estimated[place]] = model.df_of(np.eye(1, len(estimated), place))[0]
    return found[chosen]


def coefficient_table(covariance: ChosenCovariance) -> Floats:
    """Estimates, errors, statistics and p-values, with NaN in aliased rows. By default, the summary's."""
    model = covariance.model
    table = tests_of(covariance, model.parameters.df).to_numpy(copy=True)
    if covariance.is_own:
        table[model.parameters.is_estimated, 2:] = np.column_stack(model.parameter_tests())
    return table


def table_with_limits(
    covariance: ChosenCovariance, chosen: list[int], level: float, method: str
) -> tuple[Floats, str]:
    """`coefficient_table` with two more columns for the limits of the chosen rows, and their name.

    `method` is "profile" or "wald". A kind that `confint` does not profile gets its limits by either.
    """
    model = covariance.model
    if method == "profile" and not covariance.is_own:
        raise RglmError('Profile intervals cannot use vcov. Leave out either "profile" or vcov.')
    table = np.pad(coefficient_table(covariance), [(0, 0), (0, 2)], constant_values=nan)
    if method == "profile" and is_profiled(model):
        table[chosen, 4:] = _profiled(model, chosen, level)
        return table, "profile-likelihood"
    df = _df_by_parameter(covariance, chosen)
    reach = scipy.special.stdtrit(df, tails_of(level)[1]) * table[chosen, 1]
    table[chosen, 4:] = table[chosen, :1] + np.outer(reach, [-1, 1])
    return table, wald_name(df.min(initial=inf))


def confint_default(
    object: Fitted, parm: Names | None = None, level: float = 0.95, *, vcov: Vcov = None
) -> NamedMatrix:
    """Wald intervals from the normal distribution, as R's `confint.default`. `parm` names coefficients.

    `vcov` is another covariance, as in `coeftest`.

    >>> from rglm import *
    >>> confint_default(glm("am ~ wt", data("mtcars")))
                    2.5 %    97.5 %
    (Intercept)  3.201508 20.879231
    wt          -6.839293 -1.208647
    """
    model = require(object, HasParameters, "confint_default")
    covariance = ChosenCovariance(model, vcov)
    table = wald_table(covariance, _chosen(model, parm), level, inf)
    return table if covariance.is_own else noted(table, covariance.note_with(level, "Wald"))


@overload
def confint(
    object: Fitted,
    parm: Names | None = None,
    level: float = 0.95,
    *,
    method: Literal["profile", "Wald"] | None = None,
) -> NamedMatrix | NamedVector: ...
@overload
def confint(object: Any, *, level: float = 0.95, **options: Any) -> Any: ...
def confint(
    object: Any,
    parm: Names | None = None,
    level: float = 0.95,
    *,
    method: Literal["profile", "Wald"] | None = None,
    **options: Any,
) -> Any:
    """Confidence intervals, as R's `confint`: from the profile likelihood, or from Student's t for an `lm`.

    `parm` names coefficients. As in R, the profile of just one is a vector and not a matrix. Under
    separation a limit is infinite; for a Firth fit the limits are those of the penalised likelihood.
    `method="Wald"` needs no refits.

    >>> from rglm import *
    >>> confint(glm("am ~ wt", data("mtcars")))
                    2.5 %    97.5 %
    (Intercept)  5.213795 23.628911
    wt          -7.698930 -1.833365
    """
    if not isinstance(object, Fitted):
        given = {name: value for name, value in (("parm", parm), ("method", method)) if value is not None}
        return checked(limits_of.dispatch(type(object)))(object, level, **given, **options)
    if options:
        hint = " For Wald limits from other errors, use confint_default()." * ("vcov" in options)
        raise CallError(
            f"confint() of a model has no argument {min(options)}=; it takes parm, level, method.{hint}"
        )
    return interval_table(require(object, HasParameters, "confint"), parm, level, method)


@singledispatch
def limits_of(result: object, level: float, **options: Any) -> Any:
    """A result that is not a model registers its `confint` here."""
    raise refusal(result, "confint", HasParameters.lacking)


@singledispatch
def interval_table(
    model: HasParameters, parm: Names | None, level: float, method: str | None
) -> NamedMatrix | NamedVector:
    """What `confint` returns. A kind registers its own if that has other rows than its parameters."""
    chosen, names, tails = _chosen(model, parm), model.parameters.names, tails_of(level)
    if method == "profile" and not is_profiled(model):
        raise RglmError(f"A model from {model.function}() has no profile intervals. Leave out method=.")
    if method == "Wald" or not is_profiled(model):
        return wald_table(ChosenCovariance(model), chosen, level, model.parameters.df)
    limits = _profiled(model, chosen, level)
    labels = [f"{as_character(percent)} %" for percent in round_half_even(100 * tails, 1)]
    if len(chosen) == 1:
        return NamedVector(limits[0], index=labels)
    return NamedMatrix(limits, index=[names[column] for column in chosen], columns=labels)

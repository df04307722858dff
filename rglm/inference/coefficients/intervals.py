"""Confidence intervals for coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy

from rglm.base.labelled import NamedMatrix, NamedVector
from rglm.inference.coefficients.profile import profile_limits
from rglm.inference.protocols import Estimates
from rglm.inference.requirements import as_fit, is_multinomial
from rglm.support.arguments import check_level, did_you_mean
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError
from rglm.support.progress import progress
from rglm.text.numbers import as_character, round_half_even

__all__ = ["confint", "confint_default"]


def _positions(parm: str | Iterable[str] | None, names: Sequence[str]) -> list[int]:
    if parm is None:
        return list(range(len(names)))
    wanted = list(parm) if isinstance(parm, Iterable) and not isinstance(parm, str) else [parm]
    for name in wanted:
        if isinstance(name, float) and 0 < name < 1:
            raise RglmError(f"The second argument names coefficients. For the level, write level={name}.")
        if not isinstance(name, str):
            raise RglmError(
                f"parm takes names, not {name!r}: R counts positions from 1 and Python from 0. "
                f'Write parm="{names[-1] if names else "x"}", or pick from coef(fit).index.'
            )
        if name not in names:
            raise RglmError(f"The model has no coefficient '{name}'.{did_you_mean(name, names)}")
    return [names.index(name) for name in wanted]


def _tails(level: float) -> Floats:
    tail = (1 - check_level(level)) / 2
    return np.array([tail, 1 - tail])


def percent_labels(level: float) -> list[str]:
    """R's names for the two limits, such as "2.5 %"."""
    percents = 100 * _tails(level)
    shortest = (np.format_float_positional(percent, 3, fractional=False) for percent in percents)
    decimals = max(len(text.partition(".")[2].rstrip("0")) for text in shortest)
    return [f"{percent:.{decimals}f} %" for percent in percents]


def _symmetric(
    fit: Estimates, parm: str | Iterable[str] | None, quantiles: Floats, level: float
) -> NamedMatrix:
    names = fit.design.column_names
    chosen = _positions(parm, names)
    errors = np.sqrt(fit.vcov().to_numpy().diagonal()[chosen])
    limits = fit.solution.coefficients[chosen, None] + errors[:, None] * quantiles
    return NamedMatrix(limits, index=[names[column] for column in chosen], columns=percent_labels(level))


def confint_default(model: Any, parm: str | Iterable[str] | None = None, level: float = 0.95) -> NamedMatrix:
    """Wald intervals from the normal distribution, as R's `confint.default`. `parm` names coefficients.

    >>> from rglm import *
    >>> confint_default(glm("am ~ wt", data("mtcars")))
                    2.5 %    97.5 %
    (Intercept)  3.201508 20.879231
    wt          -6.839293 -1.208647
    """
    if is_multinomial(model):
        return NamedMatrix(model.confint(parm, level))
    return _symmetric(as_fit(model, "confint_default"), parm, scipy.special.ndtri(_tails(level)), level)


def confint(model: Any, parm: str | Iterable[str] | None = None, level: float = 0.95) -> Any:
    """Confidence intervals, as R's `confint`: from the profile likelihood, or from Student's t for an `lm`.

    `parm` names coefficients. As in R, the profile of just one is a vector and not a matrix. Under
    separation a limit is infinite; for a Firth fit the limits are those of the penalised likelihood.

    >>> from rglm import *
    >>> confint(glm("am ~ wt", data("mtcars")))
                    2.5 %    97.5 %
    (Intercept)  5.213795 23.628911
    wt          -7.698930 -1.833365
    """
    if is_multinomial(model):
        return model.confint(parm, level)
    fit, tails = as_fit(model, "confint"), _tails(level)
    if fit.kind == "lm":
        return _symmetric(fit, parm, scipy.special.stdtrit(fit.df_residual, tails), level)
    names = fit.design.column_names
    chosen = _positions(parm, names)
    limits = np.empty((len(chosen), 2))
    with progress("Profiling coefficients", len(chosen)) as tick:
        for row, column in enumerate(chosen):
            limits[row] = profile_limits(fit, column, level)
            tick()
    labels = [f"{as_character(percent)} %" for percent in round_half_even(100 * tails, 1)]
    if len(chosen) == 1:
        return NamedVector(limits[0], index=labels)
    return NamedMatrix(limits, index=[names[column] for column in chosen], columns=labels)

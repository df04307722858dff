"""What a test or an interval requires of its arguments, and the message when that is lacking."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from numbers import Real
from typing import Any, TypeGuard

from rglm.inference.protocols import Fit, Multinomial
from rglm.support.arguments import match_arg
from rglm.support.conditions import RglmError, warn


def is_model(value: object) -> TypeGuard[Fit]:
    return hasattr(type(value), "with_formula")


def is_multinomial(value: object) -> TypeGuard[Multinomial]:
    return hasattr(type(value), "spans")


def as_fit(model: object, function: str) -> Fit:
    if not is_model(model):
        hint = " Name every argument that is not a model." if isinstance(model, str) else ""
        raise RglmError(
            f"{function}() takes a model from glm(), lm() or glm_nb(), not a {type(model).__name__}.{hint}"
        )
    return model


def chosen_test(test: object, choices: Sequence[str]) -> str:
    """The test that is named, with "LRT" as "Chisq"; "none" for None or False."""
    if test is None or test is False:
        return "none"
    name = match_arg(test, (*choices, "none"), "test")
    return "Chisq" if name == "LRT" else name


def not_negative(value: Any, argument: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < inf:
        raise RglmError(f"{argument} must be a number that is not negative, not {value!r}.")
    return float(value)


def require_likelihood(fit: Fit, what: str, way_out: str) -> None:
    if fit.family.saturated is None:
        raise RglmError(f"{what} needs a likelihood, and the {fit.family.family} family has none. {way_out}")


def require_penalised_test(fit: Fit, test: str) -> None:
    if fit.is_penalised and test not in ("Chisq", "none"):
        raise RglmError(
            f'A Firth fit has no {test} test. Use its penalised likelihood ratio: drop1(fit, test="LRT").'
        )


def warn_if_perfect(fit: Fit) -> None:
    if fit.family.is_linear and fit.deviance <= 1e-20 * fit.null_deviance:
        warn("The fit is essentially perfect, so its tests and its AIC reflect only rounding errors.")

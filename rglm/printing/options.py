"""The settings that govern printing, and the default contrasts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from types import MappingProxyType
from typing import Annotated, Any, Literal, TypeAlias

from rglm.support.annotations import Within
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError


def _whole(low: int, high: int) -> Within:
    return Within(f"a whole number from {low} to {high}", lambda value: low <= value <= high)


Digits: TypeAlias = Annotated[int, _whole(1, 22)]
Coding: TypeAlias = Literal["contr.treatment", "contr.SAS", "contr.sum", "contr.helmert", "contr.poly"]


@dataclass
class PrintOptions:
    """The current options, which start at R's defaults."""

    digits: int = 7
    scipen: int = 0
    width: int = 80
    max_print: int = 99999
    show_signif_stars: bool = True
    contrasts: tuple[str, str] = ("contr.treatment", "contr.poly")


settings = PrintOptions()


def options(
    saved: Mapping[str, Any] | None = MappingProxyType({}),
    /,
    *,
    digits: Digits | None = None,
    scipen: Annotated[int, _whole(-9, 9999)] | None = None,
    width: Annotated[int, _whole(10, 10000)] | None = None,
    max_print: Annotated[int, _whole(1, 2**31 - 1)] | None = None,
    show_signif_stars: bool | None = None,
    contrasts: tuple[Coding, Coding] | None = None,
) -> dict[str, Any] | None:
    """Set how results print, as R's `options`. With no argument, return the current settings.

    `digits` is the number of significant digits, `scipen` a penalty on scientific notation (999 turns it
    off), `width` the line length and `max_print` the most entries of a vector or matrix that are shown.
    `contrasts` names the coding that later fits give to unordered and to ordered factors.

    >>> from rglm import *
    >>> saved = options()
    >>> options(digits=3)
    >>> NamedVector({"pi": 3.14159265})
      pi
    3.14
    >>> options(saved)
    """
    if saved is None:
        raise RglmError(
            "options() was given None, and has nothing to restore: unlike R's, a call that sets options "
            "returns nothing. Write saved = options() before you set them."
        )
    given = zip(vars(settings), (digits, scipen, width, max_print, show_signif_stars, contrasts), strict=True)
    changes = {name: value for name, value in given if value is not None}
    if saved:
        return checked(options)(**{**saved, **changes})
    vars(settings).update(changes)
    return None if changes else asdict(settings)


@checked
def _valid(digits: Digits) -> int:
    return digits


def digits_or(digits: int | None, fewer: int = 0) -> int:
    """The digits asked for, or else the option less `fewer`, which tables of estimates keep at 3 or more."""
    if digits is not None:
        return _valid(digits)
    return max(3, settings.digits - fewer) if fewer else settings.digits

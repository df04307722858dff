"""The settings that govern printing."""

from collections.abc import Mapping
from numbers import Real

from rglm.support.arguments import did_you_mean
from rglm.support.conditions import RglmError

__all__ = ["options"]

_RANGES = {
    "digits": (1, 22),
    "scipen": (-9, 9999),
    "width": (10, 10000),
    "max_print": (1, 2**31 - 1),
    "show_signif_stars": (False, True),
}


class Settings:
    """The current options, which start at R's defaults."""

    def __init__(self) -> None:
        self.digits = 7
        self.scipen = 0
        self.width = 80
        self.max_print = 99999
        self.show_signif_stars = True


settings = Settings()


def checked(name: str, value: object) -> int:
    """The value of an option, or of an argument that stands in for it."""
    if name not in _RANGES:
        raise RglmError(
            f"Unknown option '{name}'; rglm has {', '.join(_RANGES)}.{did_you_mean(name, _RANGES)}"
        )
    low, high = _RANGES[name]
    if not isinstance(value, Real) or not low <= float(value) <= high or float(value) % 1:
        allowed = "True or False" if high is True else f"a whole number from {low} to {high}"
        raise RglmError(f"{name} must be {allowed}, not {value!r}.")
    return type(low)(float(value))


def options(
    saved: Mapping[str, int] | None = None,
    /,
    *,
    digits: int | None = None,
    scipen: int | None = None,
    width: int | None = None,
    max_print: int | None = None,
    show_signif_stars: bool | None = None,
) -> dict[str, int] | None:
    """Set how results print, as R's `options`. With no argument, return the current settings.

    `digits` is the number of significant digits, `scipen` a penalty on scientific notation (999 turns it
    off), `width` the line length and `max_print` the most entries of a vector or matrix that are shown.

    >>> from rglm import *
    >>> saved = options()
    >>> options(digits=3)
    >>> NamedVector({"pi": 3.14159265})
      pi
    3.14
    >>> options(saved)
    """
    given = zip(_RANGES, (digits, scipen, width, max_print, show_signif_stars), strict=True)
    changes = {**(saved or {}), **{name: value for name, value in given if value is not None}}
    if not changes:
        return dict(vars(settings))
    vars(settings).update({name: checked(name, value) for name, value in changes.items()})
    return None


def digits_or(digits: int | None, fewer: int = 0) -> int:
    """The digits asked for, or else the option less `fewer`, which tables of estimates keep at 3 or more."""
    if digits is not None:
        return checked("digits", digits)
    return max(3, settings.digits - fewer) if fewer else settings.digits

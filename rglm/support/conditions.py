"""R's `stop` and `warning`."""

import warnings

from rglm.support.caller import caller_depth


class RglmError(ValueError):
    """Input that rglm cannot use, where R would `stop()`. The message names the cause and the way out.

    >>> from rglm import *
    >>> try:
    ...     data("no such set")
    ... except RglmError:
    ...     print("refused")
    refused
    """


class CallError(RglmError, TypeError):
    """An argument that is unknown, missing, doubled or one too many, which Python calls a TypeError."""


class RglmWarning(UserWarning):
    """A result that needs a second look, where R would give a `warning()`.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", RglmWarning)
    """


def warn(message: str) -> None:
    """Warn, pointing at the user's line."""
    warnings.warn(message, RglmWarning, stacklevel=caller_depth() + 1)

"""When the iteration stops."""

from math import inf
from numbers import Real
from typing import NamedTuple

from rglm.support.conditions import RglmError

DEFAULT_MAXIT = 25


class Control(NamedTuple):
    epsilon: float = 1e-8
    maxit: int = DEFAULT_MAXIT
    trace: bool = False


def glm_control(epsilon: float = 1e-8, maxit: float = DEFAULT_MAXIT, trace: bool = False) -> Control:
    """The stopping rule of `glm`, as R's `glm.control`. With `maxit` below 25 an unfinished fit is left so.

    >>> from rglm import *
    >>> glm("am ~ wt", data("mtcars"), control=glm_control(epsilon=1e-3)).iter
    5
    """
    if not isinstance(epsilon, Real) or not 0 < epsilon < inf:
        raise RglmError(f"epsilon must be a positive number, such as 1e-8, not {epsilon!r}.")
    if not isinstance(maxit, Real) or not 1 <= maxit < inf:
        raise RglmError(f"maxit must be 1 or more, not {maxit!r}.")
    return Control(float(epsilon), int(maxit), bool(trace))

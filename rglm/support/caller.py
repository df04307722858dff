"""The user's side of the call stack: their line, and their names for objects."""

import sys
from types import FrameType

_COMPREHENSIONS = {"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"}


def _is_ours(frame: FrameType) -> bool:
    # Doctests borrow a module's globals, and pandas' `pipe` only passes the user's call on.
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in ("rglm", "pandas", "functools") and not frame.f_code.co_filename.startswith("<doctest")


def _caller() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(1), 0
    while frame.f_back is not None and _is_ours(frame):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def caller_depth() -> int:
    """How many frames lie between the function that asks and the user's line."""
    return _caller()[1] - 1


def name_of(value: object, stand_in: str) -> str:
    """The user's name for this very object, which R would echo, or else the stand-in."""
    frame = _caller()[0]
    scopes = [frame.f_locals]
    while frame.f_code.co_name in _COMPREHENSIONS and frame.f_back is not None:
        frame = frame.f_back
        scopes.append(frame.f_locals)
    for scope in (*scopes, frame.f_globals):
        for name, candidate in list(scope.items()):
            if candidate is value and name.isidentifier() and not name.startswith("_"):
                return name
    return stand_in

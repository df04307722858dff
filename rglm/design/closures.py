"""The variables of the user's function and of the functions round it.

Python keeps an outer function's variable only for the inner functions that name it in their code. A name
in a string must therefore be read from the outer function's running call, and is lost once that returns.
Python does not record which call made an inner function either, so that is told from the outer one's code.
"""

from __future__ import annotations

import dis
import gc
import inspect
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

_MAKING = ("MAKE_FUNCTION", "SET_FUNCTION_ATTRIBUTE")


class Unreachable(NamedTuple):
    """Stands for a function's variable that cannot be read, so that no global is taken for it."""

    reason: str


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _all_frames() -> Iterator[FrameType]:
    return (frame for top in sys._current_frames().values() for frame in stack(top))


def _is_nested(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_NESTED) or "<locals>" in code.co_qualname


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED)


def _path(outer: CodeType, code: CodeType) -> list[CodeType]:
    """The blocks of code round `code`, outwards as far as `outer`; none if it is not in there."""
    for inner in outer.co_consts:
        if isinstance(inner, CodeType) and ((path := _path(inner, code)) or inner is code):
            return [*path, outer]
    return []


def _defined_code() -> Iterator[CodeType]:
    yield from (frame.f_code for frame in _all_frames())
    yield from (each.__code__ for each in gc.get_objects() if type(each) is FunctionType)


@lru_cache(maxsize=256)
def _enclosing(code: CodeType, identity: int) -> list[CodeType] | None:
    """The functions round a nested one, or None if they are gone. Equal code can lie in different ones."""
    for outer in _defined_code():
        if outer.co_filename == code.co_filename and not _is_nested(outer) and (path := _path(outer, code)):
            return list(filter(is_function, path))
    return None


class _Progress(NamedTuple):
    """What the place that a call has reached says of an inner function."""

    has_defined: bool  # every way to this place passes the definition
    own_names: set[str]  # variables that are only ever given a function that is defined on the spot
    in_use: list[Any]  # the names and the code that the running expression holds
    offered: list[Any]  # those given to `setdefault`, which may hand back an earlier call's function instead


@lru_cache(maxsize=256)
def _progress(outer: CodeType, offset: int, code: CodeType) -> _Progress:
    steps = list(dis.get_instructions(outer))
    done = [step for step in steps if step.offset <= offset]
    blocks = (step for step in done if isinstance(step.argval, CodeType))
    defined = [step.offset for step in blocks if _holds(step.argval, code)]
    jumps = [step for step in done if step.opcode in dis.hasjrel and step.argval <= offset]
    has_defined = any(not any(jump.offset < at < jump.argval for jump in jumps) for at in defined)
    stores = [(step.argval, before.opname) for before, step in pairwise(steps) if "STORE" in step.opname]
    others = {name for name, source in stores if source not in _MAKING}
    own_names = {name for name, _ in stores} - others - {*inspect.getargs(outer).args}
    spans = [(step.argval, step.positions or dis.Positions()) for step in done]
    first = spans[-1][1].lineno or 0
    in_use = [held for held, span in spans if (span.lineno or 0) >= first]
    return _Progress(has_defined, own_names, in_use, _offered(done))


def _offered(steps: list[dis.Instruction]) -> list[Any]:
    """The last argument of each call of `setdefault`. A call starts in the source where its callee does."""
    acts = [step for step in steps if step.opname not in ("PRECALL", *_MAKING)]
    starts = {step.offset: (step.positions or ())[::2] for step in acts}
    callees = {starts[step.offset] for step in acts if step.argval == "setdefault"}
    calls = (pair for pair in pairwise(acts) if pair[1].opname == "CALL")
    return [last.argval for last, call in calls if starts[call.offset] in callees]


def _holds(block: CodeType, code: CodeType) -> bool:
    return block == code or any(_holds(each, code) for each in block.co_consts if isinstance(each, CodeType))


def _names_for(call: FrameType, code: CodeType) -> list[str]:
    """The variables in which a call holds a function of this code that it has defined itself."""
    own = call.f_locals
    names = _progress(call.f_code, call.f_lasti, code).own_names
    return [name for name in names if getattr(own.get(name), "__code__", None) is code]


def _has_made(call: FrameType, code: CodeType) -> bool:
    progress = _progress(call.f_code, call.f_lasti, code)
    offered = (getattr(call.f_locals.get(each), "__code__", each) for each in progress.offered)
    if any(isinstance(block, CodeType) and _holds(block, code) for block in offered):
        return False
    return progress.has_defined or bool(_names_for(call, code))


def _is_called_by_its_maker(frame: FrameType, outers: list[CodeType]) -> bool:
    """Is each outer function just now calling, or passing on, the inner one that it has made?"""
    for outer in outers:
        call, code = next((each for each in stack(frame) if each.f_code is outer), None), frame.f_code
        if call is None or not _has_made(call, code):
            return False
        in_use = _progress(outer, call.f_lasti, code).in_use
        if not any(each in in_use for each in (code, *_names_for(call, code))):
            return False
        frame = call
    return True


def _are_all_makers_running(code: CodeType, outer: CodeType) -> bool:
    """Is no function of this code left over from a finished call? It takes a search of all objects."""

    def count() -> int:
        return sum(type(each) is FunctionType for each in gc.get_referrers(code))

    makers = sum(_has_made(call, code) for call in _all_frames() if call.f_code is outer)
    if count() > makers > 0:
        gc.collect()
        return count() <= makers
    return makers > 0


def _makers(frame: FrameType, outers: list[CodeType]) -> list[dict[str, Any]]:
    """The variables of each running call of the last of `outers` that may have made the frame's function."""
    code, outer = frame.f_code, outers[-1]
    if not (_is_called_by_its_maker(frame, outers) or _are_all_makers_running(code, outer)):
        return []
    frames = [each for each in stack(frame) if each.f_code is outer]
    calls = (each.f_locals for each in frames or _all_frames() if each.f_code is outer)
    own = frame.f_locals
    shared = {*own} & {*code.co_freevars} & {*outer.co_cellvars}
    return [call for call in calls if all(call.get(name) is own[name] for name in shared)]


def function_variables(frame: FrameType, names: set[str]) -> dict[str, Any]:
    """Those of the names that belong to the frame's function or to one round it."""
    code, found = frame.f_code, {}
    if is_function(code):
        own = frame.f_locals
        for name in names.intersection(code.co_varnames + code.co_cellvars + code.co_freevars):
            found[name] = own.get(name, Unreachable(f"is not yet assigned in {code.co_name}()"))
    outers = _enclosing(code, id(code)) if _is_nested(code) and names - found.keys() else []
    if outers is None:
        lost = Unreachable(f"may belong to the function that made {code.co_name}(), which is gone")
        return dict.fromkeys(names & frame.f_globals.keys(), lost) | found
    for depth, outer in enumerate(outers, 1):
        if wanted := names.intersection(outer.co_varnames + outer.co_cellvars) - found.keys():
            calls = _makers(frame, outers[:depth])
            lost = Unreachable(f"belongs to {outer.co_name}(), and {code.co_name}() cannot reach it")
            for name in wanted:
                values = [call.get(name, lost) for call in calls]
                found[name] = values[0] if len(set(map(id, values))) == 1 else lost
    return found

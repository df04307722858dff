"""The check of arguments that every public function and method passes through.

Keywords are matched as R matches them, and values are checked against the annotations. No error that a
function raises is caught here, so a fault in rglm or in the user's own callback shows as what it is.
"""

import functools
import inspect
import reprlib
from collections.abc import Callable, Iterable
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, TypeVar, Unpack, cast, get_args, get_origin, get_type_hints

from rglm.support.annotations import REFUSED, Expectation, expectation
from rglm.support.arguments import did_you_mean
from rglm.support.conditions import CallError, RglmError

Function = TypeVar("Function", bound=Callable[..., Any])
# An unknown keyword is as often an argument that only R has, as `control`, which is no slip for `contrasts`.
_SLIP = 0.75


def _resolved(parameter: Parameter, function: Callable[..., Any]) -> Any:
    if parameter.annotation is Parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return get_type_hints(holder, inspect.unwrap(function).__globals__, include_extras=True)["it"]
    except (NameError, TypeError):  # it exists for type checkers only, as `Axes` and `pd.Series[float]` do
        return Any


def _shown(value: object) -> str:
    if isinstance(value, str):
        return f'"{value}"' if len(value) <= 60 else f'"{value[:57]}..."'
    if value is None or type(value) in (bool, int, float, list, tuple, dict):
        return reprlib.repr(value)
    return f"a {type(value).__name__}"


class _Formals:
    """A function's arguments: their names, their order and what each may be."""

    def __init__(self, function: Callable[..., Any], name: str, is_method: bool) -> None:
        self.name = name
        self.hidden = int(is_method)  # the user does not count `self`
        self.positional: list[tuple[str, Expectation | None]] = []
        self.keywords: dict[str, Expectation | None] = {}
        self.required: list[tuple[float, str]] = []
        self.more_positional: tuple[str, Expectation | None] | None = None
        self.more_keywords: tuple[str, Expectation | None] | None = None
        after_dots = set()
        for index, (key, parameter) in enumerate(inspect.signature(function).parameters.items()):
            annotation = Any if index < self.hidden else _resolved(parameter, function)
            if get_origin(annotation) is Unpack:
                options = get_type_hints(get_args(annotation)[0], include_extras=True)
                self.keywords |= {option: expectation(each) for option, each in options.items()}
            elif parameter.kind is Parameter.VAR_KEYWORD:
                self.more_keywords = key, expectation(annotation)
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                self.more_positional = f"Each of {key}", expectation(annotation)
            else:
                expected, by_name = expectation(annotation), parameter.kind is Parameter.KEYWORD_ONLY
                if not by_name:
                    self.positional.append((key, expected))
                elif self.more_positional:
                    after_dots.add(key)
                if parameter.kind is not Parameter.POSITIONAL_ONLY and index >= self.hidden:
                    self.keywords[key] = expected
                if parameter.default is Parameter.empty:
                    self.required.append((float("inf") if by_name else index, key))
        self.places = {key: index for index, (key, _) in enumerate(self.positional)}
        # As in R, what follows `...` is named in full: `table(d=x)` names a variable, not `dnn`.
        self.shortened = [key for key in self.keywords if not (self.more_keywords and key in after_dots)]

    def full_name(self, key: str, count: int, given: Iterable[str]) -> str:
        """The argument that a dotted or abbreviated keyword means, after `count` positional ones."""
        plain = key.replace(".", "_").removesuffix("_")
        for exact in (plain, plain + "_"):
            if exact in self.keywords:
                return exact
        matches = [each for each in self.shortened if plain and each.startswith(plain) and each not in given]
        if self.more_keywords:
            matches = [each for each in matches if self.places.get(each, count) >= count]
        if len(matches) > 1:
            raise CallError(f"In {self.name}(), {key}= could be {' or '.join(matches)}. Write it in full.")
        if matches or self.more_keywords:
            return matches[0] if matches else key
        raise CallError(
            f"{self.name}() has no argument {key}=; it takes {', '.join(self.keywords) or 'none'}."
            f"{did_you_mean(plain, self.keywords, _SLIP)}"
        )

    def admit(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        count, slots = len(args), self.positional
        if count > len(slots):
            if self.more_positional is None:
                raise self.surplus(count)
            slots = slots + [self.more_positional] * (count - len(slots))
        values = [
            value
            if expected is None or type(value) in expected.exact
            else self.check(key, value, expected, count)
            for value, (key, expected) in zip(args, slots, strict=False)
        ]
        named: dict[str, Any] = {}
        for key, value in kwargs.items():
            if key not in self.keywords:
                key = self.full_name(key, count, kwargs)
            if key in named or (key in self.keywords and self.places.get(key, count) < count):
                how = "" if key in named else ": by position and by name"
                raise CallError(f"{self.name}() was given {key}= twice{how}.")
            expected = self.keywords.get(key, self.more_keywords[1] if self.more_keywords else None)
            if expected is not None and type(value) not in expected.exact:
                value = self.check(key, value, expected)
            named[key] = value
        for place, key in self.required:
            if place >= count and key not in named:
                raise CallError(f"{self.name}() needs its argument {key}, which has no default.")
        return values, named

    def check(self, key: str, value: Any, expected: Expectation, by_position: int = 0) -> Any:
        admitted = expected.admit(value)
        if admitted is not REFUSED:
            return admitted
        hint = did_you_mean(value, expected.choices) if isinstance(value, str) else ""
        if by_position and not hint and isinstance(value, str | int | float):
            hint = self.meant_for(value, by_position)
        raise RglmError(f"{key} must be {expected.words}, not {_shown(value)}.{hint}{expected.hint}")

    def meant_for(self, value: str | float, count: int) -> str:
        """A hint for a value in the wrong position: the later arguments that would take it."""
        later = {key: of for key, of in self.keywords.items() if of and self.places.get(key, count) >= count}
        keys = [key for key, of in later.items() if value in of.choices]
        keys = keys or [key for key, of in later.items() if type(value) in of.exact]
        calls = " or ".join(f"{key}={_shown(value)}" for key in keys[:3])
        return f" Did you mean {calls}?" if keys else ""

    def surplus(self, count: int) -> CallError:
        names = [key for key, _ in self.positional[self.hidden :]]
        by_name = ", ".join(f"{key}=" for key in self.keywords if key not in names)
        return CallError(
            f"{self.name}() takes {', '.join(names) or 'nothing'} by position, and was given "
            f"{count - self.hidden - len(names)} too many."
            + (f" Name the rest: {by_name}." if by_name else "")
        )


def _wrapped(function: Function, name: str, is_method: bool) -> Function:
    formals: _Formals | None = None

    @functools.wraps(function)
    def at_boundary(*args: Any, **kwargs: Any) -> Any:
        nonlocal formals
        if formals is None:  # at the first call, when every annotated name exists; importing stays quick
            formals = _Formals(function, name, is_method)
        if is_method and len(args) == 1 == len(formals.required) and not kwargs:  # only `self` to check
            return function(*args)
        values, named = formals.admit(args, kwargs)
        return function(*values, **named)

    vars(at_boundary)["is_checked"] = True
    return cast(Function, at_boundary)


@functools.cache
def _checked(function: Function, name: str) -> Function:
    return _wrapped(function, name or function.__name__, is_method=False)


def checked(function: Function, name: str = "") -> Function:
    """The function behind the boundary, for passing on a user's `**options`: `checked(roc)(**options)`.

    `name` is what the user called, where that is another name.
    """
    return cast(Function, _checked(function, name))


def check_functions(package: dict[str, Any]) -> None:
    """Put the public functions among a package's globals behind the boundary."""
    for name, function in list(package.items()):
        if inspect.isfunction(function) and not name.startswith("_"):
            public = _wrapped(function, name, is_method=False)
            # Pickle finds a function by its module and name.
            public.__module__, public.__name__, public.__qualname__ = package["__name__"], name, name
            package[name] = public


def check_methods(cls: type) -> None:
    """Put the public methods that rglm gives a class, those of its mixins too, behind the boundary."""
    for owner in cls.__mro__:
        if owner.__module__.partition(".")[0] == "rglm":
            for name, method in list(vars(owner).items()):
                if inspect.isfunction(method) and not (name.startswith("_") or hasattr(method, "is_checked")):
                    setattr(owner, name, _wrapped(method, name, is_method=True))

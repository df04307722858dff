"""What an annotation lets an argument be: a check, and the words for a refusal."""

import inspect
import math
import os
import typing
from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from numbers import Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import numpy as np

REFUSED: Any = object()
_SEQUENCES = (list, tuple, abc.Sequence, abc.Collection, abc.Iterable)


class Expectation(NamedTuple):
    """`admit` returns the value in the annotated type, or REFUSED. Values of the `exact` types skip it."""

    words: str
    admit: Callable[[Any], Any]
    exact: frozenset[type] = frozenset()
    choices: tuple[str, ...] = ()
    hint: str = ""


class Within(NamedTuple):
    """A range, as in `Annotated[float, Within("a positive number", lambda x: x > 0)]`."""

    words: str
    holds: Callable[[Any], bool]


def _is_vector(value: object) -> bool:
    if isinstance(value, str | bytes | Mapping | type) or not isinstance(value, Iterable):
        return False
    return len(getattr(value, "shape", (0,))) == 1


def _scalar(value: Any) -> Any:
    """Python's own scalar for NumPy's, or for an array of one element, which in R is a scalar."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, type) and getattr(value, "shape", None) in ((), (1,), (1, 1)):
        return np.asarray(value).item()
    return value


def _flag(value: Any) -> Any:
    value = _scalar(value)
    return bool(value) if isinstance(value, int | float) and value in (0, 1) else REFUSED


def _number(value: Any) -> Any:
    value = _scalar(value)
    if isinstance(value, int):
        return int(value)
    return float(value) if isinstance(value, Real | Decimal) else REFUSED


def _whole(value: Any) -> Any:
    value = _number(value)
    return int(value) if value is not REFUSED and math.isfinite(value) and value % 1 == 0 else REFUSED


def _passing(words: str, test: Callable[[Any], bool], *exact: type) -> Expectation:
    return Expectation(words, lambda value: value if test(value) else REFUSED, frozenset(exact))


_SIMPLE: dict[Any, Expectation] = {
    NoneType: _passing("None", lambda value: value is None, NoneType),
    bool: Expectation("True or False", _flag, frozenset({bool})),
    int: Expectation("a whole number", _whole, frozenset({int})),
    float: Expectation("a number", _number, frozenset({int, float})),
    str: _passing("a string", lambda value: isinstance(value, str), str),
    abc.Callable: _passing("a function", callable),
    abc.Sized: _passing("a vector", lambda value: _is_vector(value) and isinstance(value, abc.Sized)),
    os.PathLike: _passing("a path", lambda value: isinstance(value, os.PathLike)),
    typing.IO: _passing("an open file", lambda value: hasattr(value, "read") or hasattr(value, "write")),
}


def _admitted(expected: Expectation | None, value: Any) -> Any:
    return value if expected is None or type(value) in expected.exact else expected.admit(value)


def one_of(choices: tuple[Any, ...]) -> Expectation:
    """A choice, or a unique abbreviation of one, as R's `match.arg`."""
    texts = tuple(choice for choice in choices if isinstance(choice, str))
    others = [choice for choice in choices if not isinstance(choice, str)]

    def admit(value: Any) -> Any:
        if isinstance(value, str):
            start = value.replace("_", ".")  # "two_sided" is R's "two.sided"
            begun = [text for text in texts if start and text.replace("_", ".").startswith(start)]
            matches = [text for text in begun if len(text) == len(start)] or begun
        else:
            value = _scalar(value)
            matches = [other for other in others if isinstance(value, Real | None) and value == other]
        return matches[0] if len(matches) == 1 else REFUSED

    quoted = ", ".join(f'"{choice}"' if isinstance(choice, str) else str(choice) for choice in choices)
    return Expectation(f"one of {quoted}" if len(choices) > 1 else quoted, admit, choices=texts)


def _with_note(expected: Expectation, note: Within | str) -> Expectation:
    if not isinstance(note, Within):
        return expected._replace(hint=f" {note}")

    def admit(value: Any) -> Any:
        value = _admitted(expected, value)
        return value if value is not REFUSED and note.holds(value) else REFUSED

    return Expectation(note.words, admit, hint=expected.hint)


def _function_of(count: int) -> Expectation:
    def fits(value: Any) -> bool:
        try:
            inspect.signature(value).bind(*range(count))
        except ValueError:  # some built-in functions do not tell their arguments
            return True
        except TypeError:
            return False
        return True

    return _passing(f"a function of {count} argument{'s' * (count != 1)}", fits)


def _sequence(origin: type, parameters: tuple[Any, ...]) -> Expectation:
    length = len(parameters) if origin is tuple and parameters and ... not in parameters else None
    each = expectation(parameters[0]) if len(set(parameters) - {...}) == 1 else None

    def admit(value: Any) -> Any:
        if isinstance(value, str | Real):  # as in R, one value is a vector
            value = [value]
        if not _is_vector(value) or (isinstance(value, set | frozenset) and origin is not abc.Iterable):
            return REFUSED
        if each is None and length is None and isinstance(value, origin):
            return value
        given = list(value)
        items = [_admitted(each, item) for item in given]
        if any(item is REFUSED for item in items) or length not in (None, len(items)):
            return REFUSED
        unchanged = all(item is old for item, old in zip(items, given, strict=True))
        if unchanged and isinstance(value, list | tuple) and isinstance(value, origin):
            return value  # the very object, whose name a call may echo
        return tuple(items) if origin is tuple else items

    words = f"a list of {length}" if length else "a list"
    return Expectation(words + (f" (each {each.words})" if each else ""), admit)


def _mapping(parameters: tuple[Any, ...]) -> Expectation:
    keys, values = map(expectation, parameters or (Any, Any))

    def admit(value: Any) -> Any:
        if isinstance(value, type) or not hasattr(value, "keys"):  # a named vector serves as a dict
            return REFUSED
        given = dict(value)
        items = {_admitted(keys, key): _admitted(values, item) for key, item in given.items()}
        if REFUSED in items or any(item is REFUSED for item in items.values()):
            return REFUSED
        unchanged = all(key in items and items[key] is item for key, item in given.items())
        return value if unchanged and isinstance(value, dict) else items

    parts = [f"each {part} {of.words}" for part, of in (("key", keys), ("value", values)) if of]
    return Expectation("a dict" + (f" ({', '.join(parts)})" if parts else ""), admit)


def _strictness(annotation: Any) -> int:
    """The order in which a union tries its members: those that convert the most come last."""
    origin = get_origin(annotation) or annotation
    if origin is Annotated:
        return _strictness(get_args(annotation)[0])
    if origin in _SEQUENCES:
        return 3
    return {int: 1, float: 1, bool: 2, abc.Mapping: 4, dict: 4}.get(origin, 0)


def _any_of(annotations: Sequence[Any]) -> Expectation | None:
    members = {each: expected for each in annotations if (expected := expectation(each))}
    if len(members) < len(annotations):
        return None
    in_order = [members[each] for each in sorted(members, key=_strictness)]
    takes_names = any(_strictness(each) == 4 for each in members)

    def admit(value: Any) -> Any:
        if isinstance(value, np.bool_) and bool in members:
            return bool(value)
        labels = getattr(getattr(value, "index", None), "inferred_type", None)
        # Where both a list and a dict will do, a vector with names must not lose them.
        for member in reversed(in_order) if takes_names and labels == "string" else in_order:
            if (admitted := member.admit(value)) is not REFUSED:
                return admitted
        return REFUSED

    *first, last = dict.fromkeys(of.words for each, of in members.items() if each is not NoneType)
    return Expectation(
        f"{', '.join(first)}{',' if len(first) > 1 else ''} or {last}" if first else last,
        admit,
        frozenset().union(*(member.exact for member in in_order)),
        tuple(choice for member in in_order for choice in member.choices),
        "".join(member.hint for member in in_order),
    )


def expectation(annotation: Any) -> Expectation | None:
    """The check that an annotation stands for; None where the function itself must judge the value.

    `Annotated[type, "A sentence."]` adds the sentence to a refusal, and `Within` limits the range. A class
    may say what it is in `described_as`, or leave the refusal to the function by `checks_itself`.
    """
    origin, parameters = get_origin(annotation) or annotation, get_args(annotation)
    if isinstance(annotation, TypeVar):
        return expectation(annotation.__bound__ or Any)
    if origin is Annotated:
        expected = expectation(parameters[0])
        return expected and reduce(_with_note, parameters[1:], expected)
    if origin in (Union, UnionType):
        return _any_of(parameters)
    if origin is Literal:
        return one_of(parameters)
    if origin is abc.Callable and parameters and isinstance(parameters[0], list):
        return _function_of(len(parameters[0]))
    if origin in _SIMPLE:
        return _SIMPLE[origin]
    if origin in _SEQUENCES:
        return _sequence(origin, parameters)
    if origin in (dict, abc.Mapping):
        return _mapping(parameters)
    if not isinstance(origin, type) or origin in (Any, object, np.ndarray) or typing.is_typeddict(origin):
        return None
    if getattr(origin, "checks_itself", False) or typing.Protocol in origin.__bases__:
        return None
    words = vars(origin).get("described_as", f"a {origin.__name__}")
    return _passing(words, lambda value: isinstance(value, origin), origin)

"""The arguments of a call that fits a model: sorting them out, and echoing them as R would."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from inspect import isfunction, unwrap
from typing import Any, NamedTuple

import numpy as np

from rglm.base import datasets
from rglm.base.vectors import as_numbers
from rglm.design.formula import Formula, as_formula
from rglm.printing.numbers import as_character
from rglm.rlang import nodes
from rglm.rlang.deparse import deparse, deparse_lines
from rglm.rlang.syntax import parse_expression
from rglm.solver.families.builtin import FAMILIES, NegativeBinomialFamily, TweedieFamily
from rglm.solver.families.family import Family
from rglm.solver.irls.control import Control, glm_control
from rglm.support.arguments import match_arg
from rglm.support.arrays import Floats
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

DESIGN_ARGUMENTS = ("data", "weights", "subset", "na_action", "offset", "contrasts")
_R_ORDER = (
    "formula",
    "family",
    "data",
    "weights",
    "subset",
    "na.action",
    "start",
    "offset",
    "control",
    "method",
    "contrasts",
)

_CHOICES = ("method", "dist", "zero_dist", "link", "corstr")
"""Their strings are words. Any other argument's string is an R expression."""
_CUTOFF = 60
CallArguments = tuple[tuple[str, str], ...]


def as_control(control: Control | Mapping[str, Any] | None, **settings: Any) -> Control:
    """`control` as `glm_control` or a dict gives it, with settings that were passed by themselves."""
    given = {name: value for name, value in settings.items() if value is not None}
    if control is None and not given:
        return Control()
    if not isinstance(control, Control | Mapping | None):
        raise RglmError(f"control must be like glm_control(maxit=50), not {control!r}.")
    earlier = control._asdict() if isinstance(control, Control) else control or {}
    named = {match_arg(name, Control._fields, "A key of control"): value for name, value in earlier.items()}
    return glm_control(**{**named, **given})


def as_start(start: Any, names: tuple[str, ...]) -> Floats | None:
    if start is None:
        return None
    if hasattr(start, "keys") and set(start.keys()) == set(names):
        start = [start[name] for name in names]
    try:
        values = np.array(start, dtype=float).reshape(-1)
    except (TypeError, ValueError):
        raise RglmError(f"start needs a number for each of {', '.join(names[:20])}.") from None
    if len(values) != len(names) or np.isinf(values).any():
        raise RglmError(
            f"start needs {len(names)} finite values, for {', '.join(names[:20])}; it has {len(values)}."
        )
    return values


def _is_family(value: object) -> bool:
    # A user who has not assigned `data` passes rglm's function of that name.
    return isinstance(value, str | Family) or (
        callable(value) and not (isfunction(value) and unwrap(value) is datasets.data)
    )


def data_and_family_of(function: str, unnamed: Sequence[Any], data: Any, family: Any) -> tuple[Any, Any]:
    """They follow a formula in either order."""
    given = {"data": data, "family": family}
    for value in unnamed:
        name = "family" if _is_family(value) else "data"
        if given[name] is not None:
            raise RglmError(
                f"{function}() was given its {name} twice. After the formula come the data and the family; "
                "name every other argument, as in weights=."
            )
        given[name] = value
    return given["data"], given["family"]


def _family_text(family: Any) -> str:
    if isinstance(family, str):
        return f'"{family}"'
    if not isinstance(family, Family):
        return str(getattr(family, "__name__", "family")).replace("_", ".")
    if isinstance(family, NegativeBinomialFamily):
        return f"negative.binomial({as_character(family.theta)})"
    if isinstance(family, TweedieFamily):
        powers = as_character(family.var_power), as_character(family.link_power)
        return "tweedie(var.power = {}, link.power = {})".format(*powers)
    if family.family not in FAMILIES or family.family == "Tweedie":
        return name_of(family, family.family)
    variance = f', variance = "{family.variance_functions.name}"' if family.family == "quasi" else ""
    return f'{family.family}(link = "{family.link}"{variance})'


def _text(name: str, value: Any) -> str:
    if name == "family":
        return _family_text(value)
    if isinstance(value, str):
        return f'"{value}"' if name in _CHOICES else value
    if isinstance(value, bool | int | float) and name != "start":
        return str(value).upper() if isinstance(value, bool) else as_character(value)
    if isinstance(value, Control):
        pairs = zip(("epsilon", "maxit"), value, Control(), strict=False)
        changed = [f"{field} = {as_character(given)}" for field, given, usual in pairs if given != usual]
        return f"glm.control({', '.join(changed)})"
    if name == "start":
        return name_of(value, "") or f"c({', '.join(map(as_character, as_numbers(value, name).ravel()))})"
    if isinstance(value, Mapping) and name == "contrasts" and all(isinstance(v, str) for v in value.values()):
        return "list(" + ", ".join(f'{factor} = "{scheme}"' for factor, scheme in value.items()) + ")"
    return name_of(value, name)


def echo(arguments: Mapping[str, Any], earlier: CallArguments = ()) -> CallArguments:
    """The arguments as R would echo them, over those of an earlier call. None takes an argument away."""
    texts = dict(earlier)
    for name, value in arguments.items():
        if name == "formula" and value is not None:  # it is kept only while it has a '.' to show
            value = as_formula(value).source if "." in as_formula(value).names else None
        if value is not None and not (isinstance(value, Control) and value == Control()):
            texts[name.replace("_", ".")] = _text(name, value)
        elif texts:
            texts.pop(name.replace("_", "."), None)
    return tuple((name, texts[name]) for name in dict.fromkeys([*_R_ORDER, *texts]) if name in texts)


def _expression(text: str) -> nodes.Node:
    try:
        return parse_expression(text)
    except RglmError:
        # A Python name, such as a family's `<lambda>`, need not be valid R.
        return nodes.Literal(None, text)


def argument_text(text: str) -> str:
    """An argument as R spaces it."""
    return deparse(_expression(text))


class ModelCall(NamedTuple):
    """A function's name, its formula, and its other arguments as R's names with their values in text."""

    function: str
    formula: Formula
    arguments: CallArguments = ()

    def text(self) -> str:
        """R's `deparse`: a line ends at the first operator or comma that lies past the cutoff."""
        left, right = self.formula.left, self.formula.right
        formula = _expression(str(self.formula)) if left is None else nodes.Chain(("~",), (left, right))
        arguments = [nodes.Argument(name, _expression(value)) for name, value in self.arguments]
        call = nodes.Call(self.function, (nodes.Argument("formula", formula), *arguments))
        return "\n".join(deparse_lines(call, _CUTOFF))

    def __repr__(self) -> str:
        return self.text()

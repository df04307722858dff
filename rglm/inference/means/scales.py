"""The scale that means are on, from a link or a transformed response, and the way back from it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log, pi
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy

from rglm.contract.capabilities import HasPredictors
from rglm.inference.effects.bands import mean_limits
from rglm.printing.numbers import as_character, format_number
from rglm.rlang import nodes
from rglm.rlang.deparse import deparse
from rglm.rlang.nodes import Call, Chain, Name, Node
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

Transformation: TypeAlias = Literal[
    "log",
    "log2",
    "log10",
    "log1p",
    "sqrt",
    "logit",
    "probit",
    "cloglog",
    "inverse",
    "asin.sqrt",
    "asinh",
    "exp",
]
_Curve: TypeAlias = Callable[[Any], Any]

# Each scale's inverse, and the derivative of that.
_INVERSES: dict[str, tuple[_Curve, _Curve]] = {
    "identity": (np.positive, np.ones_like),
    "log": (np.exp, np.exp),
    "logit": (lambda x: scipy.special.expit(x), lambda x: 0.25 / np.cosh(x / 2) ** 2),
    "probit": (lambda x: scipy.special.ndtr(x), lambda x: np.exp(-(x**2) / 2) / np.sqrt(2 * pi)),
    "cloglog": (lambda x: -np.expm1(-np.exp(x)), lambda x: np.exp(x - np.exp(x))),
    "loglog": (lambda x: np.exp(-np.exp(-x)), lambda x: np.exp(-x - np.exp(-x))),
    "cauchit": (lambda x: 0.5 + np.arctan(x) / pi, lambda x: 1 / (pi * (1 + x**2))),
    "inverse": (lambda x: 1 / np.maximum(x, 0), lambda x: -1 / x**2),
    "1/mu^2": (lambda x: np.maximum(x, 0) ** -0.5, lambda x: -0.5 * x**-1.5),
    "sqrt": (lambda x: np.maximum(x, 0) ** 2, lambda x: 2 * np.maximum(x, 0)),
    "clr": (np.exp, np.exp),
    "log2": (np.exp2, lambda x: log(2) * 2**x),
    "log10": (lambda x: 10**x, lambda x: log(10) * 10**x),
    "log1p": (np.expm1, np.exp),
    "asin.sqrt": (lambda x: np.sin(x.clip(0, pi / 2)) ** 2, lambda x: np.sin(2 * x.clip(0, pi / 2))),
    "asinh": (np.sinh, np.cosh),
    "exp": (lambda x: np.log(np.maximum(x, 0)), np.reciprocal),
}


@dataclass(frozen=True)
class Scale:
    """The response is `stretch * inverse(x / multiplier) - shift`, by the inverse of `function`."""

    name: str
    function: str
    multiplier: float = 1
    shift: float = 0
    stretch: float = 1

    def back(self, x: Floats) -> Floats:
        return np.asarray(self.stretch * _INVERSES[self.function][0](x / self.multiplier) - self.shift)

    def slope(self, x: Floats) -> Floats:
        return np.asarray(self.stretch * _INVERSES[self.function][1](x / self.multiplier) / self.multiplier)

    def limits(self, rows: Floats) -> Floats:
        """Rows of an estimate and its two limits, carried back."""
        means = self.back(rows)
        return np.column_stack([means[:, 0], np.sort(means[:, 1:], axis=1)])

    def of_differences(self) -> Scale | None:
        """The scale on which a difference is the log of a ratio, if there is one."""
        if self.shift or self.function not in ("log", "log2", "log10", "logit", "clr"):
            return None
        if self.function in ("logit", "clr"):
            return Scale("log odds ratio", "log", self.multiplier)
        return Scale(self.name, self.function, self.multiplier)


def scale_named(name: str) -> Scale:
    return Scale("asin(sqrt(mu))" if name == "asin.sqrt" else name, name)


@dataclass(frozen=True, kw_only=True)
class LinkScale(Scale):
    """The scale of a model's one linear predictor. The way back is the model's own."""

    model: HasPredictors

    def back(self, x: Floats) -> Floats:
        return self.model.response(x.reshape(-1, 1), self._values).reshape(x.shape)

    def slope(self, x: Floats) -> Floats:
        return self.model.response_slope(x[:, None], self._values, 0)[:, 0]

    def limits(self, rows: Floats) -> Floats:
        return mean_limits(self.model, rows)

    @property
    def _values(self) -> Floats:
        return np.nan_to_num(self.model.parameters.values)


@dataclass(frozen=True, kw_only=True)
class TwoScales(Scale):
    """A link on a transformed response."""

    link: Scale
    response: Scale

    def back(self, x: Floats) -> Floats:
        return self.response.back(self.link.back(x))

    def slope(self, x: Floats) -> Floats:
        return self.response.slope(self.link.back(x)) * self.link.slope(x)

    def limits(self, rows: Floats) -> Floats:
        return self.response.limits(self.link.limits(rows))

    def of_differences(self) -> Scale | None:
        """The ratio of two powers is the power of their ratio."""
        if (
            self.link.function != "log"
            or self.response.shift
            or self.response.function not in ("sqrt", "inverse")
        ):
            return None
        return replace(self, link=scale_named("log"), response=scale_named(self.response.function))


def link_of(model: HasPredictors, name: str | None = None) -> Scale | None:
    """None stands for the identity. Without a `name`, the link is known by its shape."""
    if name is None:
        eta = np.array([0.3, 1.1, 2.0])
        means = LinkScale("", "", model=model).back(eta)
        name = next((key for key, (back, _) in _INVERSES.items() if np.allclose(back(eta), means)), "link")
    return None if name == "identity" else LinkScale(name, name, model=model)


def _bare(node: Node) -> Node:
    while isinstance(node, Call) and node.function in ("(", "I") and len(node.arguments) == 1:
        node = node.arguments[0].value
    return node


def _number(node: Node) -> float | None:
    node = _bare(node)
    return node.value if isinstance(node, nodes.Literal) and isinstance(node.value, float) else None


def _with_multiplier(node: Node) -> tuple[Node, float | None]:
    """The two sides of a product of which one side is a number."""
    node = _bare(node)
    if isinstance(node, Chain) and node.operators == ("*",):
        for side, other in (node.operands, node.operands[::-1]):
            if (number := _number(other)) is not None:
                return _bare(side), number
    return node, None


def _shift(node: Node) -> float:
    """The total of the numbers in a sum. A reflection such as `10 - y` has none."""
    node = _bare(node)
    if not (isinstance(node, Chain) and {*node.operators} <= {"+", "-"}):
        return 0
    signs = [1, *(1 if operator == "+" else -1 for operator in node.operators)]
    parts = list(zip(signs, map(_number, node.operands), strict=True))
    if next((sign for sign, number in parts if number is None), 1) < 0:
        return 0
    return sum(sign * number for sign, number in parts if number)


def _folded(model: HasPredictors, node: Node) -> Node:
    """With a number for each part that is the same in every row. For `d$y`, which no fit freezes."""
    if isinstance(node, nodes.Literal) or (isinstance(node, Call) and node.function in ("$", "[", "[[")):
        return node
    whole, part = (deparse(each, exact=True) for each in (model.design.terms.variables[0], node))
    with suppress(RglmError):  # a part may not be a number
        if (values := model.observations.evaluate(f"0 * ({whole}) + ({part})")).nunique() == 1:
            return nodes.Literal(float(values.iloc[0]))
    if isinstance(node, Chain):
        return node._replace(operands=tuple(_folded(model, each) for each in node.operands))
    if isinstance(node, Call):
        return Call(node.function, tuple(a._replace(value=_folded(model, a.value)) for a in node.arguments))
    return node


def _standardised(model: HasPredictors, inner: Node) -> Scale:
    """The centre and spread may come from more rows than were fitted, so they are read off the values."""
    raw = model.observations.evaluate(deparse(inner, exact=True)).to_numpy(float)
    scaled = np.ravel(model.observations.model_frame().iloc[:, 0].to_numpy(float))
    spread = raw.std() / scaled.std()
    centre = raw.mean() - spread * scaled.mean()
    name = f"scale({format_number(centre, 3)}, {format_number(spread, 3)})"
    return Scale(name, "identity", shift=-centre, stretch=spread)


def _of_call(node: Call) -> Scale | None:
    arguments = sorted(node.arguments, key=lambda each: each.name == "base")
    function, (first, *others) = node.function.rpartition("::")[2], [each.value for each in arguments]
    function = "logit" if function == "qlogis" else "probit" if function == "qnorm" else function
    if function == "asin" and isinstance(first, Call) and first.function == "sqrt":
        return scale_named("asin.sqrt")
    base = _number(others[0]) if function == "log" and len(others) == 1 else None
    if function not in _INVERSES or (others and not base) or arguments[0].name not in (None, "x", "p"):
        return None
    scale = Scale(f"log (base {as_character(base)})", "log", 1 / log(base)) if base else scale_named(function)
    if shift := _shift(first):
        sign = "+" if shift > 0 else "-"
        return replace(scale, name=f"{scale.name}(mu {sign} {as_character(abs(shift))})", shift=shift)
    return scale


def response_scale(model: HasPredictors) -> Scale | str | None:
    """How the formula transforms a numeric response; or its text, if there is no known way back."""
    whole = model.design.terms.variables[0]
    if model.design.terms.response is None or isinstance(whole, Name):
        return None
    node, multiplier = _with_multiplier(whole)
    if isinstance(node, Call) and node.function == "scale" and multiplier is None:
        return _standardised(model, node.arguments[0].value)
    if model.design.variables[0].kind != "numeric":
        return None
    # In the frozen expression, the caller's variables and the arithmetic on them are numbers.
    frozen = model.design.variables[0].expression
    if frozen is None and model.has_rows_in_memory:
        frozen = _folded(model, whole)
    node, multiplier = _with_multiplier(frozen or whole)
    if isinstance(node, Call) and node.arguments and (scale := _of_call(node)):
        if not multiplier:
            return scale
        name = f"{as_character(multiplier)}*{scale.name}"
        return replace(scale, name=name, multiplier=multiplier * scale.multiplier)
    if isinstance(written := _with_multiplier(whole)[0], Call):
        return None if written.function.startswith("as.") else deparse(whole)
    is_power = isinstance(node, Chain) and node.operators == ("^",)
    is_inverse = (
        isinstance(node, Chain) and node.operators == ("/",) and _number(node.operands[0]) is not None
    )
    return deparse(whole) if is_power or is_inverse else None

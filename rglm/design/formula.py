"""A parsed formula: how it prints, and how one formula updates another."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache

from rglm.design.environment import Environment
from rglm.rlang.algebra import expand, is_bar, product, total
from rglm.rlang.deparse import backtick, deparse, deparse_lines
from rglm.rlang.nodes import (
    SUM,
    Argument,
    Call,
    Chain,
    Name,
    Node,
    Unary,
    call,
    children,
    names_in,
    tightness,
)
from rglm.rlang.syntax import parse_formula
from rglm.support.conditions import RglmError


class Formula:
    """A model formula, as R's class "formula". `as_formula` makes one; a string serves wherever one does.

    >>> from rglm import *
    >>> as_formula("y~x+z").update("log(.) ~ . - z + a*b")
    log(y) ~ x + a + b + a:b
    """

    def __init__(self, left: Node | None, right: Node, environments: tuple[Environment, ...] = ()) -> None:
        self.left = left
        self.right = right
        self.environments = environments

    def within(self, *environments: Environment) -> Formula:
        """This formula, with its variables to be found there. A fit keeps it within none."""
        if environments == self.environments:
            return self
        formula = Formula(self.left, self.right, environments)
        formula.source, formula.names = self.source, self.names
        return formula

    def _text(self, exact: bool) -> str:
        start = "~" if self.left is None else deparse(self.left, exact=exact) + " ~ "
        return start + deparse(self.right, exact=exact)

    @cached_property
    def source(self) -> str:
        """Text that parses to this very formula: its numbers keep every digit."""
        return self._text(exact=True)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The variables that it names, as R's `all.vars`."""
        left = () if self.left is None else names_in(self.left)
        return tuple(dict.fromkeys([*left, *names_in(self.right)]))

    @property
    def sides(self) -> tuple[Node, ...]:
        """The right side, or its parts if `|` divides it."""
        right = self.right
        is_divided = isinstance(right, Chain) and is_bar(right) and "||" not in right.operators
        return tuple(children(right)) if is_divided else (right,)

    def __str__(self) -> str:
        return self._text(exact=False)

    def __repr__(self) -> str:
        return "\n".join(line.rstrip() for line in self.lines())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source)

    def lines(self, cutoff: int = 60, prefix: str = "") -> list[str]:
        """The text with R's line breaks. `prefix`, such as "glm(formula = ", starts the first line."""
        if self.left is None:
            return deparse_lines(self.right, cutoff, prefix + "~")
        return deparse_lines(Chain(("~",), (self.left, self.right)), cutoff, prefix)

    def update(self, new: str | Formula) -> Formula:
        """R's `update.formula`: in `new`, '.' stands for the same side of this formula.

        `y ~ x | z` is updated part by part. A side without `|` serves every part, as it does in a model:
        `. ~ . - x` takes x out of both, and `. ~ . - x | .` only out of the first.
        """
        new = as_formula(new)
        left = self.left if new.left is None else replace_dot(new.left, self.left or Name("."))
        olds, news = self.sides if "." in names_in(new.right) else (self.right,), new.sides
        count = max(len(olds), len(news))
        if {len(olds), len(news)} - {1, count}:
            raise RglmError(f"{self} has {len(olds)} parts, and {new} has {len(news)}.")
        pairs = zip(olds * (count // len(olds)), news * (count // len(news)), strict=True)
        sides = tuple(_simplified(left, replace_dot(side, old)) for old, side in pairs)
        right = sides[0] if count == 1 else Chain(("|",) * (count - 1), sides)
        added = new.environments if {*new.names} - {*self.names, "."} else ()
        return Formula(left, right, self.environments + added)


def _simplified(left: Node | None, right: Node) -> Node:
    variables, terms, offsets, intercept, _ = expand(left, right, None, keep_bars=True)
    return total([product(variables, term) for term in terms] + [variables[n] for n in offsets], intercept)


def replace_dot(node: Node, meaning: Node, *, in_calls: bool = True) -> Node:
    """`node` with `meaning` for each '.'. Deparsing adds any parentheses that this calls for."""
    if isinstance(node, Name) and node.name == ".":
        return meaning
    if isinstance(node, Unary):
        return Unary(node.operator, replace_dot(node.operand, meaning, in_calls=in_calls))
    if isinstance(node, Chain):
        operands = [replace_dot(operand, meaning, in_calls=in_calls) for operand in node.operands]
        if operands[0] is meaning and node.operators[0] == "-" and tightness(meaning) == SUM:
            operands[0] = call("(", meaning)
        return Chain(node.operators, tuple(operands))
    if isinstance(node, Call) and (in_calls or node.function == "("):
        arguments = [(name, replace_dot(value, meaning, in_calls=in_calls)) for name, value in node.arguments]
        return Call(node.function, tuple(Argument(*argument) for argument in arguments))
    return node


@lru_cache(maxsize=128)
def _parsed(text: str) -> Formula:
    return Formula(*parse_formula(text))


def formula_of(given: str | Formula) -> Formula:
    """A formula to use at once. Unlike `as_formula`, it does not look for the variables of a string."""
    if not isinstance(given, str | Formula):
        raise RglmError(f'The formula must be a string such as "y ~ x + z", not a {type(given).__name__}.')
    return _parsed(given) if isinstance(given, str) else given


def as_formula(object: str | Formula) -> Formula:
    """Parse a formula, as R's `as.formula`. It keeps the variables that it names, wherever it is fitted.

    >>> from rglm import *
    >>> as_formula("y~x**2+log( z,base=2 )")
    y ~ x^2 + log(z, base = 2)
    """
    formula = formula_of(object)
    return formula if formula is object else formula.within(Environment(formula.names))


def reformulate(
    termlabels: str | Iterable[str], response: str | None = None, intercept: bool = True
) -> Formula:
    """Make a formula from the labels of its terms, as R's `reformulate`.

    Each label is R code, so an unusual column name needs its backticks.

    >>> from rglm import *
    >>> reformulate(["wt", "log(hp)"], response="am")
    am ~ wt + log(hp)
    """
    labels = [termlabels] if isinstance(termlabels, str) else list(termlabels)
    parts = [label if isinstance(label, str) else backtick(str(label)) for label in labels]
    left = _parsed(f"{response or ''} ~ 1").left
    formula = Formula(left, total([_parsed("~" + part).right for part in parts], intercept))
    return formula.within(Environment(formula.names))

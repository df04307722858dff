"""A mixed model's formula, from which `update` can take one of the terms of `(x || g)` or `(1 | a/b)`."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rglm.design.claims import RandomTerm, pull_bars
from rglm.design.formula import Formula, as_formula
from rglm.models.mixed.groups import identity_of, label_of
from rglm.rlang.algebra import is_bar, product, total
from rglm.rlang.nodes import SUM, Call, Chain, Node, Unary, call, children, join, tightness
from rglm.support.conditions import RglmError


def _terms(node: Node) -> list[RandomTerm]:
    return pull_bars(Formula(None, call("(", node)))[1]


def _bar(term: RandomTerm) -> Node:
    group = product(term.factors, tuple(range(len(term.factors))))
    return call("(", join(term.effects.right, "|", group))


def _signed(node: Node, is_added: bool = True) -> Iterator[tuple[RandomTerm, bool]]:
    """The random terms of a sum, and whether each is added."""
    if is_bar(node):
        yield from ((term, is_added) for term in _terms(node))
    elif isinstance(node, Unary):
        yield from _signed(node.operand, is_added == (node.operator != "-"))
    elif isinstance(node, Call) and node.function == "(":
        yield from _signed(children(node)[0], is_added)
    elif isinstance(node, Chain) and tightness(node) == SUM:
        for sign, operand in zip(("+", *node.operators), node.operands, strict=True):
            yield from _signed(operand, is_added == (sign == "+"))


def _with_bars(node: Node, rewrite: Callable[[Node], Node]) -> Node:
    if isinstance(node, Call) and node.function == "(":
        inner = children(node)[0]
        return call("(", rewrite(inner) if is_bar(inner) else _with_bars(inner, rewrite))
    if isinstance(node, Chain) and tightness(node) == SUM:
        return Chain(node.operators, tuple(_with_bars(operand, rewrite) for operand in node.operands))
    return node


class MixedFormula(Formula):
    def update(self, new: str | Formula) -> Formula:
        """A random term that is subtracted is matched by its meaning, however either side spells it."""
        new = as_formula(new)
        named = list(_signed(new.right))
        if all(is_added for _, is_added in named):
            return super().update(new)
        own = {identity_of(term): term for term in _terms(self.right)}
        for term, is_added in named:
            if not is_added and identity_of(term) not in own:
                raise RglmError(
                    f"{label_of(term)} cannot be subtracted, since the model's random terms are "
                    f"{', '.join(map(label_of, own.values()))}. To change one, subtract it and add another."
                )
        shared = own.keys() & {identity_of(term) for term, _ in named}

        def written_out(bar: Node) -> Node:
            terms = {identity_of(term): term for term in _terms(bar)}
            return (
                bar if shared.isdisjoint(terms) else total([_bar(own.get(*pair)) for pair in terms.items()])
            )

        old, new = (Formula(f.left, _with_bars(f.right, written_out), f.environments) for f in (self, new))
        return old.update(new)

"""A formula's random terms, and the groups that rows belong to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rglm.base.collation import sort_text
from rglm.design.claims import RandomTerm, Split, pull_bars
from rglm.design.formula import Formula
from rglm.design.terms import terms_of
from rglm.rlang.coercion import as_text, match_labels
from rglm.rlang.deparse import deparse
from rglm.rlang.evaluate import about
from rglm.rlang.nodes import Argument, Call, Node
from rglm.rlang.vector import Vector, used_labels
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError

INTERCEPT = "(Intercept)"


def label_of(term: RandomTerm) -> str:
    return f"({deparse(term.effects.right)} | {term.group})"


def identity_of(term: RandomTerm) -> tuple[object, ...]:
    """The same for `(x | a:b)` and `(1 + x | b:a)`."""
    effects = terms_of(term.effects)
    return frozenset(term.factors), effects.intercept, frozenset(effects.factors)


def part_of(term: RandomTerm) -> str | None:
    """The name of the design of its effects. A lone intercept needs none."""
    return str(term.effects) if term.effects.names else None


def plain_factor(node: Node) -> Node:
    """A group is a factor anyway, so `factor(id)` is `id`, free of the limit on a factor's levels."""
    match node:
        case Call("factor" | "as.factor", (Argument(None, inner),)):
            return inner
    return node


def key_of(node: Node) -> str:
    return f"group {deparse(node)}"


def claim_bars(formula: Formula) -> Split:
    fixed, terms = pull_bars(formula)
    if not terms:
        raise RglmError(
            f"The formula {formula} has no random term. Add one, such as + (1 | group), or use lm() or glm()."
        )
    for term in terms:
        if "." in term.effects.names:
            raise RglmError(f"Name the effects of {label_of(term)} instead of the dot.")
        effects = terms_of(term.effects)
        if effects.offsets or not (effects.intercept or effects.labels):
            raise RglmError(
                f"{label_of(term)} needs an intercept or a variable before the bar, and no offset."
            )
    parts = {name: term.effects for term in terms if (name := part_of(term))}
    return Split(fixed, parts, {key_of(node): plain_factor(node) for term in terms for node in term.factors})


class Levels:
    """The groups of one factor, or of several at once: `table` has a row of codes into each one's labels."""

    def __init__(self, labels: Sequence[tuple[str, ...]], table: Ints) -> None:
        self.labels, self.table = labels, table

    def __len__(self) -> int:
        return len(self.table[0])

    @cached_property
    def names(self) -> list[str]:
        columns = [
            [own[code] for code in codes] for own, codes in zip(self.labels, self.table.tolist(), strict=True)
        ]
        return list(map(":".join, zip(*columns, strict=True)))

    def find(self, vectors: Sequence[Vector]) -> Ints:
        """Each row's group, or -1."""
        codes = [match_labels(vector, own) for vector, own in zip(vectors, self.labels, strict=True)]
        return pd.MultiIndex.from_arrays(list(self.table)).get_indexer(pd.MultiIndex.from_arrays(codes))


class Membership(NamedTuple):
    codes: Ints
    levels: Levels


def _as_factor(vector: Vector) -> tuple[Ints, tuple[str, ...]]:
    if vector.data.ndim != 1:
        raise RglmError("a group is one column, but this is a matrix.")
    if vector.is_coded:
        text = used_labels(vector)
        labels = text.labels if vector.kind == "factor" else tuple(sort_text(text.labels))
        return match_labels(text, labels), labels
    codes, found = pd.factorize(vector.data, sort=True)
    text = as_text(vector.holding(found))
    return text.data[codes], text.labels


def groups_of(name: str, vectors: Sequence[Vector]) -> Membership:
    """The combinations that occur, with the first factor varying slowest."""
    with about(name):
        factors = [_as_factor(vector) for vector in vectors]
    codes = factors[0][0].astype(np.intp)
    for own, labels in factors[1:]:
        codes = pd.factorize(codes * len(labels) + own, sort=True)[0]
    table = np.empty((len(factors), codes.max() + 1), dtype=np.intp)
    for row, (own, _) in zip(table, factors, strict=True):
        row[codes] = own
    return Membership(codes, Levels([labels for _, labels in factors], table))

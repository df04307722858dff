"""A subset of a sample as data in its own right, so that `scale(x)` and `median(x)` see only its rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from rglm.contract.fitted_rows import SomeRows
from rglm.design.selection import Selection
from rglm.design.specification import RowArgument, Specification
from rglm.rlang.evaluate import Evaluator
from rglm.rlang.nodes import Name, Node, children, names_in
from rglm.rlang.table import DataColumns, length, on_index
from rglm.support.conditions import RglmError


def on_table(values: object, table: DataColumns, name: str) -> object:
    """A caller's vector on the table's rows, if it has those of the sample or of a subset on the way."""
    if not isinstance(table, SomeRows):
        return values
    values = on_index(on_table(values, table.whole, name), table.whole.index, name)
    if length(values) != length(table.whole):
        return values
    return table.taken(values.array if isinstance(values, pd.Series) else values)


def _too_long(node: Node, given: Specification) -> Iterator[str]:
    """The caller's variables that must be cut to fit. One that is used whole, as in `mean(v)`, is not."""
    if given.variables.keys().isdisjoint(names_in(node)):
        return
    with suppress(RglmError):
        if Evaluator(given.table, given.variables).vector(node).size in (1, length(given.table)):
            return
    if isinstance(node, Name):
        yield node.name
    for child in children(node):
        yield from _too_long(child, given)


@dataclass(frozen=True, kw_only=True)
class DomainSpecification(Specification):
    """The caller's vectors are cut to the table's rows. `given` has them whole, for another subset."""

    given: Specification

    @classmethod
    def of(cls, given: Specification) -> DomainSpecification:
        table, variables, arguments = given.table, dict(given.variables), dict(given.arguments)
        if isinstance(table, SomeRows):
            nodes = list(given.frame_terms.nodes.values())
            for name, (node, values) in given.arguments.items():
                nodes += [] if node is None else [node]
                arguments[name] = RowArgument(node, on_table(values, table, name))
            for name in {name for node in nodes for name in _too_long(node, given)}:
                variables[name] = on_table(variables[name], table, name)
        return cls(**vars(replace(given, variables=variables, arguments=arguments)), given=given)

    def changed(self, **arguments: object) -> DomainSpecification:
        return self.of(replace(self.given, table=self.table, rows=self.rows).changed(**arguments))

    def evaluate(self, expression: str, selection: Selection) -> pd.Series:
        # As an argument, the expression has its variables found and cut.
        return Specification.evaluate(self.changed(subset=expression), expression, selection)

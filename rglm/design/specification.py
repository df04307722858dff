"""All that is needed to build a model again: its formula, arguments, and copies of the data it reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from rglm.design.claims import Claim
from rglm.design.environment import Environment, captured
from rglm.design.formula import Formula, formula_of
from rglm.design.selection import Selection
from rglm.design.terms import FrameTerms, frame_terms_of
from rglm.rlang.coding import Contrast, as_contrast
from rglm.rlang.coercion import check_exact, from_column, to_column
from rglm.rlang.evaluate import Evaluator, about
from rglm.rlang.learner import Value
from rglm.rlang.nodes import NULL, Name, Node, names_in
from rglm.rlang.syntax import parse_expression
from rglm.rlang.table import (
    DataColumns,
    as_table,
    capture,
    is_partitioned,
    is_polars_expression,
    length,
    on_index,
)
from rglm.support.arguments import import_extra, match_arg
from rglm.support.conditions import RglmError, warn

COMMON_ROW_ARGUMENTS = ("subset", "weights", "offset")
_NO_DATA = DataColumns({}, (), None)


class RowArgument(NamedTuple):
    """An argument such as `subset=`, `weights=` or `id=`: an R expression, or else the values themselves."""

    node: Node | None
    values: Any = None

    def evaluate(self, evaluator: Evaluator, name: str, index: pd.Index | None) -> Value:
        with about(name):
            if self.node is not None:
                return evaluator.evaluate(self.node)
            if isinstance(self.values, DataColumns):
                return Value(evaluator.labelled(self.values, name))
            return Value(from_column(on_index(self.values, index, "it")))


@dataclass(frozen=True)
class Specification:
    """It holds no stack frame, and later changes to the caller's data do not reach it.

    A Dask frame is only referred to, in `partitions`; `table` then has its columns and no rows.
    """

    formula: Formula
    table: DataColumns = _NO_DATA
    partitions: Any = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[str, RowArgument] = field(default_factory=dict)
    na_action: str = "na.omit"
    contrasts: Mapping[str, Contrast] = field(default_factory=dict)
    rows: Any = None  # a Selection, or for a Dask frame the `selection` of its PartitionedFrame
    claim: Claim | None = None
    row_argument_names: tuple[str, ...] = COMMON_ROW_ARGUMENTS

    @property
    def is_partitioned(self) -> bool:
        return self.partitions is not None

    @property
    def frame_terms(self) -> FrameTerms:
        return frame_terms_of(self.formula, self.table.names, self.claim)

    def changed(self, **arguments: Any) -> Specification:
        """With some of `specify`'s arguments replaced. Variables that were captured keep their values."""
        unknown = arguments.keys() - {"formula", "data", "na_action", "contrasts", *self.row_argument_names}
        if unknown:
            raise RglmError(f"There is no argument '{min(unknown)}'.")
        formula = formula_of(arguments.get("formula", self.formula))
        table, partitions = _data(arguments["data"]) if "data" in arguments else (self.table, self.partitions)
        given = dict(self.arguments)
        for name in self.row_argument_names:
            if arguments.get(name) is not None:
                given[name] = _row_argument(arguments[name], name, table)
            elif name in arguments:
                given.pop(name, None)
        variables = _with_variables(self.variables, formula.names, table, formula.environments)
        names = [name for node, _ in given.values() if node is not None for name in names_in(node)]
        variables = _with_variables(variables, names, table)
        formula = formula.within()
        na_action = _na_action(arguments["na_action"]) if "na_action" in arguments else self.na_action
        terms = frame_terms_of(formula, table.names, self.claim)
        contrasts = _contrasts(arguments["contrasts"], terms) if "contrasts" in arguments else self.contrasts
        if "formula" in arguments:
            for message in dict.fromkeys(terms.warnings):
                warn(message)
        rows = self.rows if arguments.keys().isdisjoint(("data", "subset", "na_action")) else None
        kind = self.claim, self.row_argument_names
        return Specification(formula, table, partitions, variables, given, na_action, contrasts, rows, *kind)

    def on_rows(self, selection: Any) -> Specification:
        """To be built on exactly these rows: a missing value in them is an error. None frees them again."""
        return replace(self, rows=selection)

    def evaluate(self, expression: str, selection: Selection) -> pd.Series:
        """An R expression, such as the name of a column, on the fitted rows."""
        node = _node_of(expression, self.table)
        variables = _with_variables(self.variables, names_in(node), self.table)
        vector = Evaluator(self.table, variables).vector(node)
        size = vector.size if self.table.index is None else len(self.table.index)
        last = -1 if selection.positions is None else selection.positions.max()
        if vector.data.shape != (size,) or size <= last:
            raise RglmError(f"{expression} must give one value for each row of the data.")
        chosen = vector if selection.positions is None else vector.take(selection.positions)
        with about(expression):
            check_exact(chosen)
        return pd.Series(to_column(chosen), index=selection.index, name=expression, copy=True)


def _data(data: Any) -> tuple[DataColumns, Any]:
    if data is None:
        return _NO_DATA, None
    if not is_partitioned(data):
        return as_table(data), None
    if getattr(data, "ndim", 0) != 2 or not hasattr(data, "columns"):
        raise RglmError("Of Dask's collections, only a DataFrame can be the data.")
    return as_table(import_extra("dask.dataframe.utils", "dask").make_meta(data)), data.copy()


_expression = lru_cache(maxsize=128)(parse_expression)


def _node_of(text: str, table: DataColumns) -> Node:
    """A column's very name needs no backticks, and a one-sided formula stands for its right side."""
    return Name(text) if text in table else _expression(text.strip().removeprefix("~"))


def _row_argument(value: Any, name: str, table: DataColumns) -> RowArgument:
    if isinstance(value, str):
        return RowArgument(_node_of(value, table))
    if is_partitioned(value):
        raise RglmError(f'With Dask, {name}= is an R expression over the columns, in a string such as "w".')
    if isinstance(value, Mapping | Set) or is_polars_expression(value):
        raise RglmError(
            f"{name}= takes one value for each row, or an R expression over the columns in a string, not a "
            f"{type(value).__name__}."
        )
    values = capture(value)
    if name == "subset" and (length(values) is None or from_column(values).kind != "logical"):
        raise RglmError(
            'subset= takes a condition, as a string such as "age > 20" or as one True or False for each row. '
            "Row numbers count from 1 in R and from 0 in Python, so choose rows with data.iloc[...] instead."
        )
    return RowArgument(None, values)


def _with_variables(
    known: Mapping[str, Any], names: Iterable[str], table: DataColumns, origins: Iterable[Environment] = ()
) -> Mapping[str, Any]:
    """The known variables, and copies of the user's for the other names that are not columns."""
    wanted = [name for name in names if name not in table and name not in known and name != "."]
    return {**known, **captured(wanted, origins)} if wanted else known


def _na_action(choice: Any) -> str:
    if choice is None:
        return "na.omit"
    name = "na." + choice.replace("_", ".").removeprefix("na.") if isinstance(choice, str) else choice
    return match_arg(name, ("na.omit", "na.exclude", "na.fail", "na.pass"), "na_action")


def _contrasts(choices: Any, terms: FrameTerms) -> dict[str, Contrast]:
    """The contrasts by the name of their variable, however that was spaced or quoted."""
    if choices is None:
        return {}
    if not isinstance(choices, Mapping):
        raise RglmError(
            'contrasts= is a dict from factors to their contrasts, such as {"group": "contr.sum"}.'
        )
    return {terms.find(str(key), "contrasts="): as_contrast(choice) for key, choice in choices.items()}


@lru_cache(maxsize=64)
def _blank(claim: Claim | None, *own: str) -> Specification:
    return Specification(Formula(None, NULL), claim=claim, row_argument_names=(*COMMON_ROW_ARGUMENTS, *own))


def specify(
    formula: str | Formula,
    data: Any = None,
    *,
    claim: Claim | None = None,
    row_arguments: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> Specification:
    """Take a model's arguments, and a snapshot of all that they refer to.

    `arguments` are `subset`, `weights`, `offset`, `na_action` and `contrasts`. `row_arguments` are a kind's
    own, such as `id=`; one that is None is absent until `changed` gives it.
    """
    own = row_arguments or {}
    return _blank(claim, *own).changed(formula=formula, data=data, **arguments, **own)

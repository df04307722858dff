"""A saved model holds no value per row and no list of identifiers.

They could reach the file as constants of a term: typed in the formula, taken from one of the caller's lists
(`id %in% sick`), learned from a column (`as.numeric(factor(pay))`), or put in arithmetic that singles rows
out (`abs(id - 123) < 1`). Levels that have coefficients are the model itself, and are kept.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rglm.design.dask.passes import first_rows
from rglm.design.design import Design
from rglm.design.specification import Specification
from rglm.design.variable import Variable
from rglm.printing.numbers import as_character
from rglm.rlang.algebra import brief
from rglm.rlang.coding import Given
from rglm.rlang.coercion import match_labels, sorted_levels
from rglm.rlang.deparse import deparse
from rglm.rlang.evaluate import Evaluator
from rglm.rlang.nodes import Call, Chain, Literal, Name, Node, children, names_in
from rglm.rlang.syntax import parse_expression
from rglm.rlang.table import DataColumns
from rglm.rlang.vector import Vector
from rglm.storage.design import saved_expression
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError

_FEW_CODES = 12
_MOST_ROWS = 1_000_000
_FEW_BREAKS, _PERCENTILES = 25, 101
_FACTORS = (".levels", ".factor", ".interaction")
_WITH_BREAKS = (".cut", "findInterval", ".bs", ".ns")
_WITH_MOMENTS = (".poly", ".scale", ".columns")
_MATCHING = ("==", "!=", "%in%", "match", ".lookup", "grepl", "startsWith", "endsWith", ".levels", ".factor")

Constant = float | str


class _Term(NamedTuple):
    """As the user typed it, and as it is saved for new rows. Of its `levels`, `n_fitted` are estimated."""

    name: str
    typed: Node | None
    frozen: Node | None = None
    levels: tuple[str, ...] = ()
    n_fitted: int = 0


def refuse_rows(
    designs: Iterable[Design],
    arguments: Mapping[str, str],
    specification: Specification | None,
    n_rows: int,
    fits_response_levels: bool = False,
) -> None:
    """`arguments` are the texts of the echoed call. A model that was loaded has no specification."""
    terms = [term for design in designs for term in _terms(design, arguments, fits_response_levels)]
    for name in {"subset", "weights", "offset", *(specification.arguments if specification else ())}:
        with suppress(KeyError, RglmError):  # an odd column name is no expression
            typed = parse_expression(arguments[name].strip().removeprefix("~"))
            terms.append(_Term(f"{name} = {brief(typed)}", typed))
    rows = None if specification is None else _Rows(specification, terms)
    for term in terms:
        if count := _n_private(term, rows, n_rows):
            raise RglmError(
                f"This model cannot be saved: {term.name} would put {count:,} values in the file, which may "
                "identify rows of the data. Work it out as a column of the data, and fit again with that."
            )


def _terms(design: Design, arguments: Mapping[str, str], fits_response_levels: bool) -> Iterator[_Term]:
    terms = design.terms
    offsets = dict(zip(terms.offset_members, design.offsets, strict=False))
    for number, typed in enumerate(terms.variables):
        variable = design.variables.get(number) or Variable(offsets.get(number), "numeric")
        n_fitted = len(variable.labels)
        if isinstance(variable.contrast, Given):
            n_fitted = len(variable.contrast.suffixes) + 1
        elif variable.has_levels and number not in terms.predictors and not fits_response_levels:
            n_fitted = min(n_fitted, 2)
        yield _Term(brief(typed), typed, saved_expression(variable), variable.labels, n_fitted)
    for name, node in [("weights", design.weights), *(("offset", n) for n in design.offsets[len(offsets) :])]:
        yield _Term(f"{name} = {arguments.get(name, name):.60}", None, node)


def _n_private(term: _Term, rows: _Rows | None, n_rows: int) -> int:
    """How many values the term would give away; 0 if they are a few codes, or ordinary knots or breaks."""
    saved = _Lists(term.frozen, term)
    kept = {*map(_text, _constants(term.frozen))}
    typed = {*map(_text, _constants(term.typed))}
    only_typed = _Lists(term.typed, term, known=kept)
    if len(term.levels) > term.n_fitted:
        saved.add(term.levels, term.frozen)
    is_quantile = term.typed is not None and "quantile(" in deparse(term.typed)
    most_breaks = max(_FEW_CODES, min(n_rows // 4, _PERCENTILES if is_quantile else _FEW_BREAKS))
    for breaks in saved.breaks + only_typed.breaks:
        if len(breaks) > min(max(most_breaks, term.n_fitted + 2), n_rows - 1) and not _is_regular(breaks):
            return len(breaks)
    if len(codes := saved.codes | only_typed.codes) > _FEW_CODES:
        return len(codes)
    if rows is None:
        return 0
    # Typing a case or two, or the three years of a crisis, is how outliers are marked.
    for text, operand in (saved.operands | only_typed.operands).items():
        values = saved.matched[text] | only_typed.matched[text] | only_typed.matched[""]
        if len(values) > 1:
            column = rows.evaluate(operand)
            is_list = len(values - typed) > 1 or len(values) > (2 if column.is_coded else 3)
            if is_list and _tells_rows_apart(column):
                return len(values)
    for node in (term.frozen, term.typed):
        count = len(rows.singled_out(node)) if node is not None and len(kept | typed) > 1 else 0
        if count > (1 if len(kept - typed) > 1 else 3):
            return count
    return 0


class _Lists:
    """The lists in an expression: `breaks` or knots, and `codes`, some of them `matched` to operands."""

    def __init__(self, node: Node | None, term: _Term, known: Iterable[str] = ()) -> None:
        self.n_fitted = term.n_fitted
        self.known = {*known, *(term.levels if len(term.levels) == term.n_fitted else ())}
        self.breaks: list[set[Constant]] = []
        self.codes: set[str] = set()
        self.matched: dict[str, set[str]] = defaultdict(set)
        self.operands: dict[str, Node] = {}
        if node is not None:
            self.visit(node, is_outermost=True)

    def add(self, values: Iterable[Constant], operand: Node | None = None) -> None:
        listed = {*values}
        texts = {*map(_text, listed)} - self.known
        self.codes |= set() if _is_regular(listed) else texts
        key = "" if operand is None else deparse(operand)
        self.matched[key] |= texts
        if operand is not None:
            self.operands[key] = operand

    def visit(self, node: Node, is_outermost: bool = False) -> None:
        if not any(names_in(node)) or _function(node) == "c":
            values = list(_constants(node))
            if len(values) > 1 or any(isinstance(value, str) for value in values):
                self.add(values)
            return
        function, parts = _function(node), children(node)
        operands = [part for part in parts if any(names_in(part)) and _function(part) != "c"]
        lists = [{*_constants(part)} for part in parts if part not in operands]
        is_outermost = is_outermost and function in _FACTORS
        if function in _WITH_BREAKS:
            self.breaks += lists
        elif function in _MATCHING and operands and _function(operands[0]) != ".cut":
            for constants in lists:
                if not (is_outermost and len(constants) <= self.n_fitted):
                    self.add(constants, operands[0])
        elif function not in (*_WITH_MOMENTS, *_FACTORS):
            operands = list(parts)
        for operand in operands:
            self.visit(operand, is_outermost)


def _function(node: Node) -> str:
    if isinstance(node, Chain):
        return next((operator for operator in node.operators if operator in _MATCHING), "")
    return node.function.rpartition("::")[2] if isinstance(node, Call) else ""


def _constants(node: Node | None) -> Iterator[Constant]:
    if isinstance(node, Literal):
        for value in node.values:
            if isinstance(value, str):
                yield from value.split("|")  # a pattern can list identifiers too
            elif isinstance(value, float):
                yield value
    elif isinstance(node, Call) and node.function == "as.POSIXct":
        yield from (value for key, each in node.arguments if key != "tz" for value in _constants(each))
    elif node is not None:
        for child in children(node):
            yield from _constants(child)


def _text(value: Constant) -> str:
    return value if isinstance(value, str) else as_character(value)


def _is_regular(values: set[Constant]) -> bool:
    """Evenly spaced numbers say no more than their ends do. `cut` moves the outer two."""
    if len(values) < 5 or any(isinstance(value, str) for value in values):
        return False
    steps = np.diff(sorted(values)[1:-1])
    return bool(np.allclose(steps, steps[0], rtol=1e-6, atol=0))


def _tells_rows_apart(vector: Vector) -> bool:
    values = vector.data[~vector.missing()].ravel()
    n_distinct = len(pd.unique(values))
    # A person may have several rows, but measurements have ties too, so numbers must nearly all differ.
    return n_distinct > 0.9 * len(values) or (vector.is_coded and n_distinct > max(20, len(values) / 6))


class _Rows:
    """The data of a fit. A Dask frame is judged by the partitions that hold its first million rows."""

    def __init__(self, specification: Specification, terms: list[_Term]) -> None:
        self.specification = specification
        self.nodes = [node for term in terms for node in (term.typed, term.frozen) if node is not None]
        self.orders: dict[str, Ints | None] = {}

    @cached_property
    def table(self) -> DataColumns:
        spec = self.specification
        if not spec.is_partitioned:
            return spec.table
        names = [name for node in self.nodes if not isinstance(node, Name) for name in names_in(node)]
        return first_rows(spec.partitions, names, _MOST_ROWS)

    def evaluate(self, node: Node) -> Vector:
        return Evaluator(self.table, self.specification.variables).vector(node)

    def order(self, name: str) -> Ints | None:
        """A row for each value of a column, in rising order; None unless the column tells rows apart."""
        if name not in self.orders:
            column = self.evaluate(Name(name))
            keys = match_labels(column, sorted_levels(column)) if column.is_coded else column.data
            is_identifier = keys.ndim == 1 and _tells_rows_apart(column)
            self.orders[name] = np.unique(keys, return_index=True)[1] if is_identifier else None
        return self.orders[name]

    def singled_out(self, node: Node) -> set[int]:
        """The rows that a function of one identifier, anywhere in an expression, sets apart one by one.

        It has one value on all but a few rows, and a constant for each of those. A tail or a run of
        neighbouring values is a range, and does not count.
        """
        if not (n_constants := len([*_constants(node)])):
            return set()
        found = {row for child in children(node) for row in self.singled_out(child)}
        if _function(node) in (*_WITH_BREAKS, *_WITH_MOMENTS, *_FACTORS):  # their lists have their own rules
            return found
        names = {*names_in(node)}
        with suppress(RglmError):  # a part of a term may mean nothing alone
            if len(names) == 1 and (order := self.order(*names)) is not None and len(order) > 2:
                values = self.evaluate(node).data
                if values.ndim == 1 and len(values) > order.max():
                    codes = pd.factorize(values[order], use_na_sentinel=False)[0]
                    odd = codes != np.bincount(codes).argmax()
                    if odd.sum() <= n_constants:
                        found.update(order[1:-1][odd[1:-1] & ~odd[:-2] & ~odd[2:]].tolist())
        return found

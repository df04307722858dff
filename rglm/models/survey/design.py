"""How a sample was drawn: its weights, strata, clusters and finite populations."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rglm.base.describe import describe
from rglm.base.vectors import as_series
from rglm.contract.fitted_rows import SomeRows
from rglm.design.formula import Formula, as_formula
from rglm.design.selection import Selection
from rglm.design.specification import Specification, specify
from rglm.design.terms import terms_of
from rglm.model.observations import refuse_partitions
from rglm.models.survey.domain import DomainSpecification, on_table
from rglm.models.survey.stages import Stage, degrees_of_freedom, stages_of
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.layout import justified, vector_text
from rglm.printing.numbers import format_number
from rglm.printing.report import FrozenReport
from rglm.rlang.coercion import check_exact, from_column
from rglm.rlang.deparse import backtick, deparse, deparse_lines
from rglm.rlang.evaluate import about
from rglm.rlang.nodes import Argument, Call, Chain, Name, Node
from rglm.rlang.nodes import Literal as Verbatim
from rglm.rlang.syntax import parse_expression
from rglm.rlang.table import capture, is_frame, on_index
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError, warn


class SurveyDesign(FrozenReport):
    """What `svydesign` returns. `design.subset(condition)` is a part of it, as R's `subset(design, ...)`.

    >>> from rglm import *
    >>> design = svydesign("~ cyl", weights="~ gear", data=data("mtcars"))
    >>> len(design.subset("am == 1").weights)
    13
    """

    def __init__(
        self,
        source: Specification,
        stages: Sequence[Stage],
        all_weights: Floats,
        flags: tuple[bool, bool, str],
        call: str,
        expressions: tuple[str, ...],
    ) -> None:
        """`expressions` are the R expressions that `call` shows.

        In a subset, `domain` marks its rows of the `sample`, and `source` has only those.
        """
        self.sample, self.source = source.table, DomainSpecification.of(source)
        self.stages, self.all_weights = stages, all_weights
        self.domain: Bools = np.ones(len(all_weights), dtype=bool)
        self.has_strata, self.has_fpc, self.lonely_psu = flags
        self.call, self.expressions = call, expressions

    @property
    def weights(self) -> pd.Series[float]:
        """The sampling weights."""
        return pd.Series(self.all_weights[self.domain], self.source.table.index)

    def subset(self, subset: Any) -> SurveyDesign:
        """The rows that meet a condition. The variances still allow for every cluster that was drawn."""
        is_text = isinstance(subset, str)
        values = from_column(_column(self.source, subset, "subset"))
        if values.kind != "logical":
            raise RglmError('subset takes a condition such as "age > 20", or True or False for each row.')
        if not (is_kept := values.data == 1).any():
            raise RglmError("The subset leaves no rows.")
        source = replace(self.source, table=SomeRows(self.source.table, np.flatnonzero(is_kept)))
        domain = self.domain.copy()
        domain[self.domain] = is_kept
        call = f"subset({name_of(self, 'design')}, {subset if is_text else name_of(subset, 'rows')})"
        part, expressions = copy(self), self.expressions + (subset,) * is_text
        vars(part).update(source=source, domain=domain, call=call, expressions=expressions)
        return part

    def heading(self, rows: Any) -> str:
        """The kind of design, and how many clusters the rows lie in."""
        title, first = "Stratified " * self.has_strata, self.stages[0]
        replacement = "" if self.has_fpc else " (with replacement)"
        counts = [np.count_nonzero(np.bincount(stage.units[rows])) for stage in self.stages]
        if len(counts) == 1 and counts[0] == len(first.units[rows]):
            return f"{title}Independent Sampling design{replacement}"
        clusters = f"With ({', '.join(map(str, counts))}) clusters."
        return f"{title}{len(counts)} - level Cluster Sampling design{replacement}\n{clusters}"

    def text(self) -> str:
        return f"{self.heading(self.domain)}\n{self.call}"

    def summary(self) -> SurveyDesignSummary:
        """The chances of being drawn, and the sizes of the first stage's strata and populations."""
        return SurveyDesignSummary(self)


class SurveyDesignSummary(FrozenReport):
    """`strata` counts each stratum's rows, the clusters that were drawn, and those that hold the rows."""

    def __init__(self, design: SurveyDesign) -> None:
        stage, rows = design.stages[0], _rows_in_use(design)
        self._heading, self._has_strata = design.text(), design.has_strata
        self.variables = design.source.table.names
        self.probabilities = describe(pd.Series(1 / design.all_weights[rows]))
        order = stage.labels.sort_values(list(stage.labels.columns)).index.to_numpy()
        units, size = stage.units[rows], len(order)
        of_rows, of_units = (
            np.bincount(stage.strata[each], None, size) for each in (units, np.unique(units))
        )
        names, counts = stage.texts(order), np.array([of_rows, stage.sizes, of_units])[:, order]
        self.strata = NamedMatrix(counts, ["obs", "design.PSU", "actual.PSU"], names)
        sizes = NamedVector(stage.sizes[order], names)
        self.populations = sizes / stage.fractions[order] if design.has_fpc else None

    def text(self) -> str:
        lines = [self._heading, "Probabilities:", repr(self.probabilities)]
        if self._has_strata:
            lines += ["Stratum Sizes: ", repr(self.strata)]
        if self.populations is not None and self._has_strata:
            lines += ["Population stratum sizes (PSUs): ", repr(self.populations)]
        elif self.populations is not None:
            lines.append(f"Population size (PSUs): {format_number(self.populations.iloc[0])} ")
        quoted = justified([f'"{name}"' for name in self.variables])
        return "\n".join([*lines, "Data variables:", vector_text(quoted)])


def _rows_in_use(design: SurveyDesign) -> Ints:
    return np.flatnonzero(design.domain & (design.all_weights > 0))


def _column(source: Specification, value: Any, name: str) -> pd.Series:
    index = source.table.index
    assert index is not None
    with about(name):
        if isinstance(value, str):
            return source.evaluate(value, Selection(None, index))
        if isinstance(source.table, SomeRows):
            value = on_table(capture(value), source.table, "it")
        column = as_series(on_index(value, index, "it"))
        if len(column) != len(index):
            raise RglmError(f"it has {len(column):,} values, and the data has {len(index):,} rows.")
        return column


def _one_sided(source: Specification, value: Any) -> Any:
    if isinstance(value, str) and (value in source.table or "~" not in value):
        return "~" + (backtick(value) if value in source.table else f"I({value})" if "/" in value else value)
    return value


def _columns(source: Specification, value: Any, name: str) -> list[pd.Series]:
    """A column for each variable of a formula or a frame; or the values themselves."""
    if value is None:
        return []
    if isinstance(value := _one_sided(source, value), str | Formula):
        terms = terms_of(value)
        if terms.response is not None or any(len(term) > 1 for term in terms.members):
            raise RglmError(
                f'{name} takes a formula such as "~ a + b", with a variable for each stage. To cross '
                'variables write "~ interaction(a, b)", and for arithmetic "~ I(a * b)".'
            )
        values = [deparse(terms.variables[number], exact=True) for number in terms.predictors]
    else:
        values = [value[column] for column in value.columns] if is_frame(value) else [value]
    columns = [_column(source, each, name) for each in values]
    for column in columns:
        if name in ("ids", "strata") and isinstance(value, str | Formula):
            with about(name):  # an expression's numbers have been doubles
                check_exact(from_column(column)._replace(integer=True))
        if missing := int(column.isna().sum()):
            raise RglmError(
                f"{name} has missing values in {missing:,} rows. The design must be known for every row: "
                "fill them in, or drop the rows that were not part of the sample."
            )
    return columns


def _numbers(source: Specification, value: Any, name: str) -> list[Floats]:
    columns = _columns(source, value, name)
    with about(name):
        numbers = [from_column(column).numbers() for column in columns]
    for column in numbers:
        if not np.isfinite(column).all() or (column < 0 if name == "weights" else column <= 0).any():
            raise RglmError(
                f"{name} must be finite and positive, but runs from {column.min():g} to {column.max():g}."
            )
    return numbers


def _weights(stages: Sequence[Stage], weights: list[Floats], probs: list[Floats], n_fpc: int) -> Floats:
    if weights and probs:
        raise RglmError("Give weights or probs, not both: a weight is one over the chance of being drawn.")
    chances = probs or [stage.fractions[stage.strata[stage.units]] for stage in stages[:n_fpc]]
    if not (weights or chances):
        warn(
            "No weights or probabilities supplied, assuming equal probability. Give weights= if they differ."
        )
        return np.ones(len(stages[0].units))
    return np.asarray(np.prod(weights, axis=0) if weights else 1 / np.prod(chances, axis=0))


def _echoed(value: Any, name: str) -> Node:
    if not isinstance(value, str | Formula):
        return Name(name_of(value, name))
    # No node is a one-sided formula, so the tilde joins the first variable.
    right = as_formula(value).right
    first, *rest = right.operands if isinstance(right, Chain) else (right,)
    start = Verbatim(None, "~" + deparse(first))
    return Chain(right.operators, (start, *rest)) if isinstance(right, Chain) else start


def svydesign(
    ids: Any,
    probs: Any = None,
    strata: Any = None,
    *,
    fpc: Any = None,
    data: Any = None,
    nest: bool = False,
    check_strata: bool = True,
    weights: Any = None,
    lonely_psu: Literal["fail", "adjust", "certainty", "remove"] = "fail",
) -> SurveyDesign:
    """Describe how a sample was drawn, as survey's `svydesign`.

    Each argument is a formula such as "~ district + school", with a variable for each stage; a column's
    name; or the values. `ids="~ 1"` means no clusters. `fpc` gives each stratum's population of units, or
    the fraction that was drawn. `nest=True` says that clusters are numbered anew in each stratum.
    `lonely_psu` is R's option `survey.lonely.psu`: what to do with a stratum that has one cluster.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> svydesign("~ 1", strata="~ am", weights="~ cyl", data=cars)
    Stratified Independent Sampling design (with replacement)
    svydesign(ids = ~1, strata = ~am, weights = ~cyl, data = cars)
    """
    source = specify("~ 1", data)
    refuse_partitions(source, "svydesign", "cluster")
    if source.table.index is None or not len(source.table.index):
        raise RglmError("svydesign() needs data=, a data frame with a row for each member of the sample.")
    clusters, layers = _columns(source, ids, "ids"), _columns(source, strata, "strata")
    populations, n_rows = _numbers(source, fpc, "fpc"), len(source.table.index)
    if max(len(layers), len(populations)) > max(len(clusters), 1):
        raise RglmError(
            "strata and fpc have at most one variable for each stage of ids. For strata that cross two "
            'variables, write "~ interaction(a, b)".'
        )
    stages = stages_of(n_rows, clusters, layers, populations)
    if clusters and check_strata and not nest and clusters[0].nunique() < len(stages[0].strata):
        raise RglmError(
            "Clusters are not nested in strata: some cluster's label occurs in more than one. If clusters "
            "are numbered anew in each stratum, give nest=True."
        )
    found = _weights(
        stages, _numbers(source, weights, "weights"), _numbers(source, probs, "probs"), len(populations)
    )
    given = {"ids": ids, "probs": probs, "strata": strata, "weights": weights, "fpc": fpc}
    shown = {
        name: _echoed(_one_sided(source, value), name) for name, value in given.items() if value is not None
    }
    expressions = tuple(map(deparse, shown.values()))
    shown |= {"data": Name(name_of(data, "data"))} | ({"nest": parse_expression("TRUE")} if nest else {})
    call = Call("svydesign", tuple(Argument(name, node) for name, node in shown.items()))
    flags = bool(layers), bool(populations), lonely_psu
    return SurveyDesign(source, stages, found, flags, "\n".join(deparse_lines(call, 60)), expressions)


def degf(design: SurveyDesign) -> int:
    """A design's degrees of freedom, as survey's `degf`: its clusters less its strata.

    >>> from rglm import *
    >>> degf(svydesign("~ carb", weights="~ cyl", data=data("mtcars")))
    5
    """
    return degrees_of_freedom(design.stages[0], _rows_in_use(design))

"""Summaries by group: R's `aggregate` and `tapply`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from rglm.base.describe import describe
from rglm.base.tables.contingency import combinations, from_array
from rglm.base.tables.counting import check_size, table
from rglm.base.vectors import are_among, as_series, columns_of, labels_of, line_up
from rglm.classical.basics.calls import as_vector, call, column_of, unnamed
from rglm.classical.basics.statistics import mean, median, quantile, sd, var
from rglm.classical.grouping import NaAction, levels_of, sides_and_rows
from rglm.design.formula import Formula, as_formula
from rglm.design.specification import specify
from rglm.printing.frame_text import is_unnamed
from rglm.printing.labelled import NamedMatrix, NamedVector, RFrame
from rglm.printing.numbers import format_numbers
from rglm.printing.options import settings
from rglm.rlang.deparse import backtick
from rglm.rlang.evaluate import about
from rglm.rlang.nodes import Name, names_in
from rglm.rlang.table import is_partitioned
from rglm.rlang.vector import TIMES, Vector
from rglm.support.arguments import did_you_mean
from rglm.support.arrays import Ints
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

Summary: TypeAlias = str | Callable[..., Any]

# These take one pass over all the groups, under pandas' names for them.
_AT_ONCE = {"sd": "std", "length": "size"} | {n: n for n in ("mean", "median", "var", "sum", "min", "max")}


def _in_r(name: str, x: pd.Series[Any], **options: Any) -> Any:
    return unnamed(call(name, x, **options))


_BY_NAME: dict[str, Callable[..., Any]] = {
    **{name: partial(_in_r, name) for name in ("sum", "min", "max", "length", "range", "IQR", "mad")},
    **{function.__name__: checked(function) for function in (mean, median, var, sd, quantile, table)},
    "summary": checked(describe),
}
_NAMES = {len: "length"} | {each: each.__name__ for each in (sum, min, max, mean, median, var, sd)}


def _name_of(function: Summary) -> str | None:
    """R's name for the function. Python's own `min` and `max` would depend on where a missing value lies."""
    if not isinstance(function, str):
        bare = getattr(function, "__wrapped__", function)
        return next((name for known, name in _NAMES.items() if known is bare), None)
    if function not in _BY_NAME:
        in_pandas = {"std": "sd", "count": "length", "size": "length"}
        hint = did_you_mean(in_pandas.get(function, function), _BY_NAME)
        raise RglmError(f"FUN is a Python function, or one of {', '.join(_BY_NAME)}; not {function!r}.{hint}")
    return function


def _at_once(name: str, values: Vector, group: Ints, count: int, na_rm: bool = False) -> Any:
    if name == "length":
        return np.bincount(group, minlength=count)
    groups = pd.Series(pd.Categorical.from_codes(group, pd.RangeIndex(count)))
    by_group = pd.Series(values.numbers()).groupby(groups, observed=False)
    found = by_group.agg(_AT_ONCE[name]).to_numpy(copy=True)
    if not na_rm:
        found[group[values.missing()]] = np.nan
    is_whole = name in ("sum", "min", "max") and (values.integer or values.kind == "logical")
    is_time = values.kind in TIMES and name not in ("var", "sd", "sum")
    return column_of(values.holding(found) if is_time else Vector("numeric", found, integer=is_whole))


def _extremes(name: str, values: Vector, group: Ints, count: int, options: dict[str, Any]) -> dict[str, Any]:
    """The min, max or range of text or of an ordered factor, which is that of its ranks."""
    codes, levels = levels_of(values)
    ranks, found = Vector("numeric", np.where(codes < 0, np.nan, codes)), {}
    for end, each in _summaries(ranks, pd.RangeIndex(len(group)), group, count, name, options).items():
        codes = np.where(np.isfinite(each), each, -1).astype(int)
        found[end] = column_of(Vector(values.kind, codes, tuple(levels), values.ordered))
    return found


def _is_by_row(result: Any, rows: pd.Index) -> bool:
    """Whether it is labelled by the group's rows, as `x.nlargest(2)` is, and not by what its values mean."""
    is_like = isinstance(result, pd.Series) and result.name is None and result.index.names == rows.names
    return is_like and are_among(result.index, rows)


def _summaries(
    values: Vector, index: pd.Index, group: Ints, count: int, FUN: Summary, options: dict[str, Any]
) -> dict[str, Any]:
    """A column for each value that FUN gives, under the suffix for its name. Each group has some rows."""
    name = _name_of(FUN)
    if name in ("min", "max", "range") and (values.kind == "text" or values.ordered):
        return _extremes(name, values, group, count, options)
    if name in _AT_ONCE and options.keys() <= ({"na_rm"} if name != "length" else set()):
        return {"": checked(_at_once)(name, values, group, count, **options)}
    function: Any = FUN if name is None else _BY_NAME[name]
    order, ends = np.argsort(group, kind="stable"), np.bincount(group, minlength=count).cumsum().tolist()
    column, index = pd.Series(column_of(values.holding(values.data[order]))).array, index[order]
    parts = list(map(slice, [0, *ends], ends))
    results = [function(pd.Series(column[part], index[part]), **options) for part in parts]
    if all(np.ndim(each) == 0 and not isinstance(each, Mapping) for each in results):
        return {"": as_series(results).array}
    if name is None and all(_is_by_row(each, index[part]) for each, part in zip(results, parts, strict=True)):
        results = [each.reset_index(drop=True) for each in results]
    rows = [
        pd.Series(each) if isinstance(each, Mapping) else as_series(each, "FUN's result") for each in results
    ]
    names = rows[0].index
    if any(not row.index.equals(names) for row in rows):
        raise RglmError(
            "FUN must give each group the same number of values, under the same names. To count values, "
            "use xtabs()."
        )
    suffixes = [f".{n}" for n in (range(1, len(names) + 1) if is_unnamed(names) else labels_of(names))]
    columns = [as_series(list(each)).array for each in zip(*(row.tolist() for row in rows), strict=True)]
    return dict(zip([""] if len(names) == 1 else suffixes, columns, strict=True))


class Groups:
    """The combinations of levels that have rows, the first variable varying fastest."""

    def __init__(self, variables: Sequence[tuple[str, Vector]], size: int) -> None:
        self.codes, self.levels = [], []
        self.kept = np.ones(size, dtype=bool)
        for name, vector in variables:
            with about(name):
                codes, levels = levels_of(vector)
            self.codes.append(codes)
            self.levels.append(levels)
            self.kept &= codes >= 0
        self.shape = [len(levels) for levels in self.levels]
        self.of_row: Ints = np.zeros(np.count_nonzero(self.kept), dtype=np.intp)
        for codes, count in zip(self.codes[::-1], self.shape[::-1], strict=True):
            self.of_row = pd.factorize(self.of_row * count + codes[self.kept], sort=True)[0]
        self.count = int(self.of_row.max(initial=-1)) + 1
        self.examples = np.empty(self.count, dtype=np.intp)
        self.examples[self.of_row] = np.flatnonzero(self.kept)

    def summarise(
        self, name: str, values: Vector, index: pd.Index, FUN: Summary, options: dict[str, Any]
    ) -> dict[str, Any]:
        options = {key.replace(".", "_"): value for key, value in options.items()}
        if not self.kept.all():
            values, index = values.holding(values.data[self.kept]), index[self.kept]
        with about(name):
            return _summaries(values, index, self.of_row, self.count, FUN, options)

    def grid(self) -> Ints:
        """The group in each cell of the table of all levels; -1 where there is none."""
        check_size(self.shape)
        cells = np.full(self.shape, -1)
        cells[tuple(codes[self.examples] for codes in self.codes)] = np.arange(self.count)
        return cells

    def every_level(self, at: int, vector: Vector) -> Vector:
        """A variable's value in each cell of the grid."""
        codes = self.codes[at]
        values = np.arange(self.shape[at]).astype(vector.data.dtype)
        values[codes[codes >= 0]] = vector.data[codes >= 0]
        cells = np.arange(math.prod(self.shape))
        return vector.holding(values[cells // math.prod(self.shape[:at]) % self.shape[at]])


class GroupSummaries(RFrame):
    """What `aggregate` gives. As in R, the columns that come from one variable share one number format."""

    _metadata = ["together"]  # noqa: RUF012
    together: Sequence[list[str]] = ()

    @property
    def _constructor(self) -> type[GroupSummaries]:
        return GroupSummaries

    def __repr__(self) -> str:
        shown = RFrame(self, copy=True)
        for names in self.together if self.columns.is_unique and 0 < self.size <= settings.max_print else ():
            if all(name in shown and shown[name].dtype.kind in "if" for name in names):
                texts = format_numbers(shown[names].to_numpy(float, na_value=np.nan))
                shown[names] = np.reshape(texts, (len(shown), -1))
        return repr(shown)


def _from_formula(formula: Formula, data: Any, subset: Any, na_action: NaAction) -> tuple[Any, Any]:
    if formula.left is None:
        raise RglmError('aggregate() needs something on the left to summarise, as in "y ~ group".')
    if formula.left == Name("."):
        taken = set(names_in(formula.right))
        others = [name for name in specify("~ 1", data).table.names if name not in taken]
        if not others or "." in taken:
            raise RglmError(
                "In aggregate(), '.' on the left stands for the data's other columns: there are none."
            )
        left = as_formula(f"cbind({', '.join(map(backtick, others))}) ~ 1").left
        formula = Formula(left if len(others) > 1 else Name(others[0]), formula.right, formula.environments)
    (name, response, groups), index = sides_and_rows(formula, data, subset, na_action)
    assert response is not None
    if response.data.ndim == 1:
        return [(name, response, index)], list(groups.items())
    names = response.labels or [""] * response.data.shape[1]
    columns = [
        (name or f"V{n + 1}", Vector("numeric", response.data[:, n]), index) for n, name in enumerate(names)
    ]
    return columns, list(groups.items())


def _from_lists(x: Any, by: Any, stand_in: str) -> tuple[Any, Any]:
    if is_partitioned(x):
        raise RglmError('For a Dask frame, use a formula: aggregate("y ~ group", data, "mean").')
    if isinstance(x, np.ndarray) and x.ndim == 2:
        x = {f"V{n}": column for n, column in enumerate(x.T, 1)}
    columns, groups = columns_of(x) or [("x", x)], columns_of(by)
    if groups is None:
        is_text = isinstance(by, list) and {type(each) for each in by} == {str}
        if by is None or isinstance(by, str) or (is_text and len(by) != len(as_series(columns[0][1]))):
            raise RglmError(
                'Give the groups themselves, as {"g": d.g}, or a formula: aggregate("y ~ g", d, "mean").'
            )
        is_list = isinstance(by, list | tuple) and all(np.ndim(each) == 1 for each in by)
        groups = [(stand_in.format(n), each) for n, each in enumerate(by if is_list else [by], 1)]
    named = [*columns, *groups]
    lined_up = line_up([(name or "INDEX", values) for name, values in named])
    vectors = [(name, as_vector(each), each.index) for (name, _), each in zip(named, lined_up, strict=True)]
    return vectors[: len(columns)], [each[:2] for each in vectors[len(columns) :]]


def aggregate(
    x: Any,
    by: Any = None,
    FUN: Summary | None = None,
    *,
    data: Any = None,
    subset: Any = None,
    na_action: NaAction | None = None,
    drop: bool = True,
    **options: Any,
) -> RFrame:
    """Summarise columns within groups, as R's `aggregate`: `("y ~ g", data, FUN)` or `(x, by, FUN)`.

    `by` is a dict or list of groups. `FUN` is "mean", "median", "sd", "var", "sum", "min", "max", "length",
    "range", "IQR", "mad", "quantile", "summary" or "table", or a function of a Series, which may return a
    list or a dict. Other keywords, such as `na_rm`, go to it. A formula drops incomplete rows first.
    `drop=False` keeps the combinations that have no rows.

    >>> from rglm import *
    >>> aggregate("mpg ~ am", data("mtcars"), lambda x: {"mean": mean(x), "n": len(x)})
      am mpg.mean    mpg.n
    1  0 17.14737 19.00000
    2  1 24.39231 13.00000
    """
    if FUN is None:
        raise RglmError('aggregate() needs FUN, such as FUN="mean".')
    if isinstance(by, str | Formula) and "~" in str(by):
        x, by = by, x
    if isinstance(x, str | Formula):
        if by is not None and data is not None:
            raise RglmError("With a formula, aggregate() takes the data once, and no by=.")
        columns, variables = _from_formula(
            as_formula(x), by if data is None else data, subset, na_action or "na.omit"
        )
    elif data is not None or subset is not None or na_action is not None:
        raise RglmError('data=, subset= and na_action= go with a formula, such as "y ~ group".')
    else:
        columns, variables = _from_lists(x, by, "Group.{}")
    groups = Groups(variables, columns[0][1].size)
    if not groups.count:
        raise RglmError("There are no rows to aggregate: each has a missing value, or is outside the subset.")
    cells = None if drop or not variables else groups.grid().ravel(order="F")
    found = [
        (name, column_of(v.holding(v.data[groups.examples]) if cells is None else groups.every_level(at, v)))
        for at, (name, v) in enumerate(variables)
    ]
    together = []
    for name, values, index in columns:
        summaries = groups.summarise(name, values, index, FUN, options)
        for end, each in summaries.items():
            found.append((name + end, each if cells is None else take(each, cells, allow_fill=True)))
        together += [[name + end for end in summaries]] * (len(summaries) > 1)
    frame = GroupSummaries(dict(enumerate(column for _, column in found)))
    frame.columns, frame.index = pd.Index([name for name, _ in found]), pd.RangeIndex(1, len(frame) + 1)
    frame.together = together
    return frame


def tapply(X: Any, INDEX: Any, FUN: Summary, **options: Any) -> NamedVector | NamedMatrix:
    """A summary of `X` for each level, as R's `tapply`. A list or dict of two groups gives a matrix.

    `FUN` is as in `aggregate`. A combination that has no rows is missing. If `FUN` gives several values,
    each level gets a row of them.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> tapply(cars.mpg, cars.cyl, "mean")
           4        6        8
    26.66364 19.74286 15.10000
    """
    columns, variables = _from_lists(X, INDEX, "")
    if len(columns) != 1 or not variables:
        raise RglmError("tapply() takes one column and its groups. For several columns, use aggregate().")
    groups = Groups(variables, columns[0][1].size)
    cells = groups.grid()
    summaries = groups.summarise("X", columns[0][1], columns[0][2], FUN, options)
    found = {end[1:]: take(each, cells.ravel(), allow_fill=True) for end, each in summaries.items()}
    axes = [pd.Index(own, name=name or None) for own, (name, _) in zip(groups.levels, variables, strict=True)]
    index = combinations(axes)
    if list(found) != [""]:
        return NamedMatrix(found, index)
    values = np.asarray(found[""]).reshape(cells.shape)
    if len(axes) > 2 or any(axis.name for axis in axes):
        return from_array(values, axes)
    if len(axes) == 2:
        return NamedMatrix(values, axes[0], axes[1])
    return NamedVector(values if isinstance(found[""], pd.Categorical) else found[""], index)

"""What the tests take: tables of counts, samples of numbers, and formulas that stand for either."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.base.labels import find
from rglm.base.tables.contingency import Table, as_array
from rglm.base.tables.counting import table
from rglm.base.vectors import as_floats, as_numbers, as_series, columns_of, labels_of, line_up
from rglm.classical.basics.calls import column_of
from rglm.classical.grouping import NaAction, Sides, levels_of, sides_of
from rglm.design.formula import Formula
from rglm.rlang.vector import Vector
from rglm.support.arguments import listed
from rglm.support.arrays import Floats, Ints, shape_of
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError


def title_of(value: Any, stand_in: str) -> str:
    """What the line "data:" calls an argument."""
    if isinstance(value, int | float):
        return f"{value:g}"
    if isinstance(value, list | tuple) and len(value) <= 12 and all(type(v) in (int, float) for v in value):
        stand_in = f"c({', '.join(f'{each:g}' for each in value)})"
    elif isinstance(value, pd.Series) and not isinstance(value, Table) and isinstance(value.name, str):
        stand_in = value.name
    return name_of(value, stand_in)


class CountTable(NamedTuple):
    cells: Floats
    axes: list[pd.Index]
    title: str

    def whole(self, test: str) -> Ints:
        if (abs(self.cells - self.cells.round()) > 1e-7).any():
            raise RglmError(f"{test}() needs whole counts, and {self.title} has fractions.")
        return self.cells.round().astype(np.int64)


def counts_of(x: Any, *others: Any, paired: bool = False) -> CountTable:
    """A table or array of counts; or the table of several variables, on their complete rows.

    Unused levels go, but `paired` variables with the same levels keep each one that either of them uses.
    """
    if any(other is not None for other in others):
        if len(shape_of(x, "x")) != 1 or isinstance(x, Table) or any(other is None for other in others):
            raise RglmError(f"Give either a table of counts, or {len(others) + 1} variables to tabulate.")
        titles = [title_of(each, name) for each, name in zip((x, *others), "xyz", strict=False)]
        cells, axes = as_array(table(x, *others, dnn=titles))
        ways = range(cells.ndim)
        used: list[Any] = [cells.any(tuple(w for w in ways if w != way)) for way in ways]
        if paired and set(axes[0]) == set(axes[1]):
            used = [axis.isin([*axes[0][used[0]], *axes[1][used[1]]]) for axis in axes]
        axes = [axis[kept] for axis, kept in zip(axes, used, strict=True)]
        return CountTable(cells[np.ix_(*used)].astype(float), axes, " and ".join(titles))
    title = title_of(x, "x")
    if not isinstance(x, pd.DataFrame) and (columns := columns_of(x)):
        x = pd.DataFrame({name: as_series(column, name) for name, column in columns})
    cells, axes = as_array(x) if isinstance(x, pd.Series | pd.DataFrame) else (x, [])
    cells = np.atleast_1d(as_numbers(cells, title))
    if not cells.size or not (np.isfinite(cells) & (cells >= 0)).all():
        raise RglmError(f"{title} must hold counts: none may be missing, infinite or negative.")
    return CountTable(cells, axes or [pd.RangeIndex(size) for size in cells.shape], title)


def two_way_counts(x: Any, y: Any, test: str, paired: bool = False) -> CountTable:
    counts = counts_of(x, y, paired=paired)
    if counts.cells.ndim != 2 or min(counts.cells.shape) < 2:
        shape = " x ".join(map(str, counts.cells.shape))
        raise RglmError(f"{test}() needs a table of at least 2 x 2, and that of {counts.title} is {shape}.")
    return counts


def is_numbered(labels: pd.Index) -> bool:
    return labels_of(labels) == [str(at) for at in range(len(labels))]


def by_group(values: Any, groups: pd.Index | None, name: str) -> Floats:
    """Numbers in the order of the groups. Labels meet as written or as meant, since a table's are strings."""
    values = pd.Series(values) if isinstance(values, Mapping) else values
    numbers = np.ravel(as_numbers(values, name))
    if groups is None or not isinstance(values, pd.Series):
        return numbers
    ours, theirs = (
        labels_of(axis if axis.nlevels > 1 else axis.get_level_values(0)) for axis in (groups, values.index)
    )
    places = [at for at in find(ours, theirs) if at is not None]
    if len(ours) == len(theirs) == len(set(places)):
        return numbers[places]
    if ours == theirs or is_numbered(groups) or is_numbered(values.index):
        return numbers
    raise RglmError(
        f"{name} has the labels {listed(theirs)}, and the counts have {listed(ours)}. Give both the same "
        f"labels, or give {name} as a list to pair them by position."
    )


def sample_of(values: Any, name: str) -> Floats:
    numbers = as_floats(as_series(values, name), name)
    return numbers[~np.isnan(numbers)]


def pairs_of(x: Any, y: Any) -> tuple[Floats, Floats]:
    """The complete pairs."""
    first, second = map(as_floats, line_up([("x", x), ("y", y)]), "xy")
    complete = ~(np.isnan(first) | np.isnan(second))
    return first[complete], second[complete]


def formula_sides(x: Any, second: Any, data: Any, subset: Any, na_action: NaAction | None) -> Sides | None:
    """None unless `x` is a formula, in which case the second argument is its data."""
    if not isinstance(x, str | Formula):
        if data is not None or subset is not None or na_action is not None:
            raise RglmError('data=, subset= and na_action= go with a formula, such as "y ~ group".')
        return None
    if second is not None and data is not None:
        raise RglmError("After a formula comes its data, once. Name every other argument.")
    action: NaAction = "na.fail" if na_action == "na.fail" else "na.omit"
    return sides_of(x, second if data is None else data, subset, action)


def numbers_of(vector: Vector, name: str) -> Floats:
    if vector.data.ndim != 1:
        raise RglmError(f"{name} must be one column of numbers.")
    return as_floats(as_series(column_of(vector)), name)


class Samples(NamedTuple):
    """The numbers of each group, or the differences of pairs. `levels` name the groups of a formula."""

    numbers: list[Floats]
    title: str
    levels: list[str] | None = None


def grouped(sides: Sides, test: str) -> Samples:
    """A sample for each level that has rows."""
    if sides.response is None or len(sides.groups) > 1:
        raise RglmError(f'{test}() takes a formula with one variable on each side, such as "y ~ group".')
    values = numbers_of(sides.response, sides.response_name)
    if not sides.groups:
        return Samples([values], sides.response_name)
    ((name, group),) = sides.groups.items()
    codes, levels = levels_of(group)
    used, sizes = np.unique(codes, return_counts=True)
    numbers = np.split(values[codes.argsort(kind="stable")], sizes.cumsum())[:-1]
    return Samples(numbers, f"{sides.response_name} by {name}", [levels[code] for code in used])


def samples_of(x: Any, y: Any, paired: bool, sides: Sides | None, test: str) -> Samples:
    """One sample or two."""
    if sides is not None:
        if paired:
            raise RglmError(f"A formula does not say which rows are pairs. Write {test}(x, y, paired=True).")
        samples = grouped(sides, test)
        if sides.groups and (count := len(samples.numbers)) != 2:
            raise RglmError(
                f"{test}() compares two groups, and {next(iter(sides.groups))} has {count} in the "
                "complete rows. Choose two with subset=, or use lm() or kruskal_test()."
            )
        return samples
    if y is None:
        if paired:
            raise RglmError("A paired test needs y.")
        return Samples([sample_of(x, "x")], title_of(x, "x"))
    numbers = [np.subtract(*pairs_of(x, y))] if paired else [sample_of(x, "x"), sample_of(y, "y")]
    return Samples(numbers, f"{title_of(x, 'x')} and {title_of(y, 'y')}")

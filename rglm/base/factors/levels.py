"""R's factors, as pandas categoricals.

Categories keep their Python type, so `factor(y) == 1`, `groupby` and `astype(int)` work as pandas users
expect. R's strings for them ("1", "TRUE") are what `levels` gives, what is printed and what is matched.
"""

from __future__ import annotations

from typing import Any, Literal, TypeVar, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rglm.base.collation import text_order
from rglm.base.columns import kind_of
from rglm.base.factors.binning import cut_codes, cut_labels, cut_points
from rglm.base.factors.categorical import Factor
from rglm.base.vectors import as_floats, as_series, distinct_values, label_of, labels_of, recode
from rglm.support.arguments import did_you_mean, listed
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError, warn

Data = TypeVar("Data")


def _merge_equal(codes: Ints, categories: pd.Index) -> tuple[Ints, pd.Index, list[str]]:
    """Make one level of categories that R writes alike, such as 0.3 and 0.1 + 0.2."""
    labels = labels_of(categories)
    if len(set(labels)) == len(labels):
        return codes, categories, labels
    merged, kept = pd.factorize(np.array(labels, dtype=object))
    return recode(codes, merged), categories[np.unique(merged, return_index=True)[1]], list(kept)


def _distinct(column: pd.Series) -> tuple[Ints, pd.Index, list[str]]:
    """Codes, the distinct values in R's order, and R's strings for them."""
    kind = kind_of(column)
    if kind == "factor":
        return _merge_equal(column.cat.codes.to_numpy(np.intp), column.cat.categories)
    codes, found = distinct_values(column)
    if kind == "text":
        labels = labels_of(found)
        found, order = pd.Index(labels), np.array(text_order(labels), dtype=np.intp)
    else:
        order = found.argsort()
        found = pd.Index(found.to_numpy()) if kind in ("numeric", "logical") else found
    return _merge_equal(recode(codes, order.argsort()), found[order])


def encode(values: Any) -> tuple[Ints, list[str]]:
    """R's `as.factor`: integer codes, -1 where a value is missing, and the levels as R's strings."""
    codes, _, labels = _distinct(as_series(values))
    return codes, labels


def _like(original: Any, codes: Ints, categories: pd.Index, has_order: bool) -> Any:
    """A factor in the container that `original` came in."""
    if categories.dtype.kind == "f" and (np.abs(categories) < 1e5).all() and (categories % 1 == 0).all():
        # Whole numbers that are floats only because one was missing. From 1e5 on, R writes floats otherwise.
        categories = categories.astype(np.int64)
    result = Factor.from_codes(codes, dtype=pd.CategoricalDtype(categories, bool(has_order)))
    if isinstance(original, pd.Series):
        return pd.Series(result, index=original.index, name=original.name, copy=False)
    return result


def _as_index(values: Any, argument: str) -> pd.Index:
    column = as_series(values, argument)
    index: pd.Index = pd.Index(column.tolist() if column.dtype.kind == "O" else column.array)
    return index


def _match(found: pd.Index, wanted: pd.Index) -> Ints:
    """Where each found value is among the wanted, by R's string or, among numbers, by value; else -1."""
    by_label = pd.Index(labels_of(wanted), dtype=object).get_indexer(pd.Index(labels_of(found), dtype=object))
    if found.dtype.kind in "iuf" and wanted.dtype.kind in "iuf":
        return np.where(by_label >= 0, by_label, wanted.get_indexer(found))
    return by_label


def _given_levels(codes: Ints, found: pd.Index, given: pd.Index) -> Ints:
    labels = pd.Index(labels_of(given), dtype=object)
    if labels.has_duplicates:
        raise RglmError(f"The factor level '{labels[labels.duplicated()][0]}' is duplicated in levels=.")
    recoded = recode(codes, _match(found, given))
    if (recoded < 0).all() and (codes >= 0).any():
        warn(
            f"No value is among the levels ({listed(labels.tolist())}), so all are missing. The values are "
            f"{listed(labels_of(found))}; to rename them, use labels=."
        )
    return recoded


def _keep(codes: Ints, categories: pd.Index, kept: Any) -> tuple[Ints, pd.Index]:
    return recode(codes, np.where(kept, np.cumsum(kept) - 1, -1)), categories[kept]


def _used(codes: Ints, categories: pd.Index) -> tuple[Ints, pd.Index]:
    return _keep(codes, categories, np.bincount(codes[codes >= 0], minlength=len(categories)) > 0)


def _relabel(codes: Ints, count: int, labels: Any) -> tuple[Ints, pd.Index]:
    names = _as_index(labels, "labels")
    if len(names) == 1 and count != 1:
        names = pd.Index([f"{label_of(names[0])}{number}" for number in range(1, count + 1)])
    if len(names) != count:
        raise RglmError(f"labels= has {len(names)} entries, but there are {count} levels to name.")
    if names.hasnans:  # as in R, a missing label is a level, and its rows stay in a model
        names = pd.Index(["NA" if pd.isna(name) else label_of(name) for name in names])
    return _merge_equal(codes, names)[:2]


@overload
def factor(
    x: pd.Series, levels: Any = ..., labels: Any = ..., exclude: Any = ..., ordered: bool | None = ...
) -> pd.Series: ...
@overload
def factor(
    x: Any, levels: Any = ..., labels: Any = ..., exclude: Any = ..., ordered: bool | None = ...
) -> Factor: ...
def factor(
    x: Any, levels: Any = None, labels: Any = None, exclude: Any = np.nan, ordered: bool | None = None
) -> pd.Series | Factor:
    """Make a categorical variable, as R's `factor`. A Series gives a Series on the same index.

    `levels` are the values to keep, in order (by default those present, sorted as R sorts them); others
    become missing. `labels` renames them, and equal labels merge. `exclude` lists values to leave out;
    unless a missing value is among them, as by default, missing values become the level "NA".

    >>> from rglm import *
    >>> factor([1, 0, 1, 1], levels=[0, 1], labels=["No", "Yes"])
    [1] Yes No  Yes Yes
    Levels: No Yes
    """
    column = as_series(x)
    codes, categories, _ = _distinct(column)
    missing = codes < 0
    if levels is None:
        codes, categories = _used(codes, categories)
        missing_at = len(categories) if missing.any() else None
    else:
        given = _as_index(levels, "levels")
        missing_at = int(given.isna().argmax()) if given.hasnans else None
        codes, categories = _given_levels(codes, categories, given.dropna()), given.dropna()
    if isinstance(exclude, bool) and kind_of(column) != "logical":
        raise RglmError(f"The fourth argument of factor() is exclude, as in R. Write ordered={exclude}.")
    excluded = _as_index([] if exclude is None else exclude, "exclude")
    if missing_at is not None and not excluded.hasnans:
        codes = np.where(missing, missing_at, codes + (codes >= missing_at))
        codes, categories, _ = _merge_equal(codes, pd.Index(labels_of(categories)).insert(missing_at, "NA"))
    if len(excluded := excluded.dropna().unique()):
        codes, categories = _keep(codes, categories, _match(categories, excluded) < 0)
    if labels is not None:
        codes, categories = _relabel(codes, len(categories), labels)
    has_order = is_ordered(column) if ordered is None else ordered
    result: pd.Series | Factor = _like(x, codes, categories, has_order)
    return result


def is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


@overload
def as_factor(x: pd.Series) -> pd.Series: ...
@overload
def as_factor(x: Any) -> Factor: ...
def as_factor(x: Any) -> Any:
    """R's `as.factor`: like `factor`, but a factor keeps its unused levels.

    >>> from rglm import *
    >>> as_factor(["b", "A", "a"])
    [1] b A a
    Levels: a A b
    """
    column = as_series(x)
    return _like(x, *_distinct(column)[:2], is_ordered(column))


@overload
def ordered(x: pd.Series, levels: Any = ..., labels: Any = ..., exclude: Any = ...) -> pd.Series: ...
@overload
def ordered(x: Any, levels: Any = ..., labels: Any = ..., exclude: Any = ...) -> Factor: ...
def ordered(x: Any, levels: Any = None, labels: Any = None, exclude: Any = np.nan) -> Any:
    """Make a factor whose levels have an order, as R's `ordered`. Models give it polynomial contrasts.

    >>> from rglm import *
    >>> ordered(["low", "high"], levels=["low", "mid", "high"])
    [1] low  high
    Levels: low < mid < high
    """
    return factor(x, levels, labels, exclude, ordered=True)


def _factor_column(x: Any, function: str) -> pd.Series:
    """A factor, or text, which a model takes as one."""
    column = as_series(x)
    if kind_of(column) not in ("factor", "text"):
        raise RglmError(f"{function}() needs a factor, and this is {kind_of(column)}: use factor() first.")
    return column


def levels(x: Any) -> list[str]:
    """The levels of a factor as strings, as R's `levels`. For text, those that a model would use.

    >>> from rglm import *
    >>> levels(data("iris").Species)
    ['setosa', 'versicolor', 'virginica']
    """
    return encode(_factor_column(x, "levels"))[1]


def nlevels(x: Any) -> int:
    """The number of levels of a factor, as R's `nlevels`.

    >>> from rglm import *
    >>> nlevels(data("iris").Species)
    3
    """
    return len(encode(_factor_column(x, "nlevels"))[1])


def droplevels(x: Data, exclude: Any = np.nan) -> Data:
    """Drop the unused levels of a factor, or of every factor in a data frame, as R's `droplevels`.

    >>> from rglm import *
    >>> levels(droplevels(data("iris").iloc[:60]).Species)
    ['setosa', 'versicolor']
    """
    result: Any
    if isinstance(x, pd.DataFrame):
        if isinstance(exclude, int):
            raise RglmError("droplevels() of a data frame takes no column numbers: choose the columns first.")
        result = x.copy()
        for position, dtype in enumerate(x.dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                result.isetitem(position, factor(x.iloc[:, position], exclude=exclude).array)
    else:
        _factor_column(x, "droplevels")
        result = factor(x, exclude=exclude)
    return result  # type: ignore[no-any-return]


def _reference(ref: Any, labels: list[str]) -> int:
    """The position of the level that `ref` names or, as R reads a number, counts to."""
    name = label_of(ref)
    if isinstance(ref, int | float | np.number) and not isinstance(ref, bool):
        counted = labels[int(ref) - 1] if ref in range(1, len(labels) + 1) else None
        if counted is not None and name in labels and counted != name:
            raise RglmError(
                f'ref={name} could mean the level "{name}" or, as in R, level number {name}, which is '
                f'"{counted}". Give the level as a string.'
            )
        name = counted or name
    if name not in labels:
        raise RglmError(f"'{name}' must be an existing level: {listed(labels)}.{did_you_mean(name, labels)}")
    return labels.index(name)


@overload
def relevel(x: pd.Series, ref: str | float) -> pd.Series: ...
@overload
def relevel(x: Any, ref: str | float) -> Factor: ...
def relevel(x: Any, ref: str | float) -> Any:
    """Put the level `ref` first, so that a model compares the others with it, as R's `relevel`.

    >>> from rglm import *
    >>> levels(relevel(data("iris").Species, ref="virginica"))
    ['virginica', 'setosa', 'versicolor']
    """
    column = _factor_column(x, "relevel")
    if is_ordered(column):
        raise RglmError("relevel() is only for unordered factors: use factor(x, ordered=False) first.")
    codes, categories, labels = _distinct(column)
    first = _reference(ref, labels)
    order = np.array([first, *range(first), *range(first + 1, len(labels))])
    return _like(x, recode(codes, order.argsort()), categories[order], False)


@overload
def cut(x: pd.Series, *arguments: Any, **options: Any) -> pd.Series: ...
@overload
def cut(x: Any, breaks: Any, labels: Literal[False], *arguments: Any, **options: Any) -> NDArray[Any]: ...
@overload
def cut(x: Any, *arguments: Any, **options: Any) -> Factor: ...
def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Any:
    """Turn numbers into a factor of intervals, as R's `cut`. A Series gives a Series on the same index.

    `breaks` are the cut points, or how many equal intervals to make. Values outside them are missing.
    `labels=False` gives the intervals' numbers, from 1.

    >>> from rglm import *
    >>> cut([1, 5, 10], breaks=[0, 5, 10])
    [1] (0,5]  (0,5]  (5,10]
    Levels: (0,5] (5,10]
    """
    values = as_floats(as_series(x))
    known = values[~np.isnan(values)]
    points = cut_points(
        as_floats(as_series(breaks, "breaks"), "breaks"),
        lambda: (known.min(initial=np.inf), known.max(initial=-np.inf)),
    )
    codes = cut_codes(values, points, right, include_lowest)
    if labels is False:
        numbers = np.where(codes < 0, np.nan, codes + 1) if (codes < 0).any() else codes + 1
        return pd.Series(numbers, index=x.index, name=x.name) if isinstance(x, pd.Series) else numbers
    count = len(points) - 1
    names = _as_index(
        cut_labels(points, right, include_lowest, dig_lab) if labels is None else labels, "labels"
    )
    if len(names) != count:
        raise RglmError(f"labels= has {len(names)} entries, but the breaks make {count} intervals.")
    return _like(x, *_relabel(codes, count, names), ordered_result)

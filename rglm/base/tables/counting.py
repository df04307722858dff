"""Counting: R's `table`, and the proportions and margins of one."""

import math
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rglm.base.factors.levels import encode
from rglm.base.tables.contingency import NA_LABEL, Table, TwoWayTable, as_array, from_array, margin_sums
from rglm.base.tables.flat import FlatTable, unflatten
from rglm.base.vectors import as_floats, as_numbers, as_series, columns_of, labels_of, line_up
from rglm.printing.numbers import NAN
from rglm.support.arrays import Floats, Ints
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

MAX_CELLS = 50_000_000

Margin = int | str | Sequence[int | str] | None


def _variables(unnamed: tuple[Any, ...], named: dict[str, Any]) -> list[tuple[str, Any]]:
    """Each variable with its title: its keyword, the caller's name for it, its own name, or none."""
    variables = []
    for values in unnamed:
        if (columns := columns_of(values)) is not None:
            variables += columns
        else:
            own_name = getattr(values, "name", None)
            variables.append((name_of(values, own_name if isinstance(own_name, str) else ""), values))
    return [*variables, *named.items()]


def exclusions(exclude: Any) -> tuple[list[str], bool]:
    """The levels that `exclude` names, and whether the missing value is among them."""
    excluded = as_series([] if exclude is None else exclude, "exclude")
    return labels_of(pd.Index(excluded.dropna())), excluded.hasnans


def classify(codes: Ints, levels: list[str], use_na: str, excluded: list[str]) -> tuple[Ints, list[str]]:
    """The place of each row along one way of the table (-1 if it is not counted), and that way's labels."""
    labels = [level for level in levels if level not in excluded]
    places = pd.Index(labels, dtype=object).get_indexer(pd.Index(levels, dtype=object))
    counts_na = use_na == "always" or (use_na == "ifany" and (codes < 0).any())
    return np.append(places, len(labels) if counts_na else -1)[codes], labels + [NA_LABEL] * bool(counts_na)


def table(
    *variables: Any,
    useNA: Literal["no", "ifany", "always"] | None = None,
    exclude: Any = np.nan,
    dnn: str | Sequence[str] | None = None,
    **named: Any,
) -> Table | TwoWayTable:
    """Count each combination of levels, as R's `table`. A data frame stands for its columns.

    Two variables give a DataFrame; one gives a Series, and so do three or more, on a MultiIndex.
    `useNA` is "no", "ifany" or "always"; `exclude` lists levels to leave out; `dnn` sets the titles.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> table(manual=cars.am, cylinders=cars.cyl)
          cylinders
    manual  4  6  8
         0  3  4 12
         1  8  3  2
    """
    given = _variables(variables, named)
    if not given:
        raise RglmError("table() has nothing to count: give it one or more variables.")
    titles = [title for title, _ in given] if dnn is None else as_series(dnn, "dnn").tolist()
    if len(titles) != len(given):
        raise RglmError(f"dnn= has {len(titles)} names for {len(given)} variables.")
    left_out, drops_missing = exclusions(exclude)
    use_na = useNA or ("no" if drops_missing else "ifany")
    columns = line_up([(title or f"argument {at}", values) for at, (title, values) in enumerate(given, 1)])
    places, labels = zip(*(classify(*encode(column), use_na, left_out) for column in columns), strict=True)
    axes = [pd.Index(names, name=title or None) for names, title in zip(labels, titles, strict=True)]
    return from_array(count(places, [len(names) for names in labels]), axes)


def check_size(shape: list[int]) -> int:
    size = math.prod(shape)
    if size > MAX_CELLS or len(shape) > 30:
        raise RglmError(
            f"A table of {' x '.join(map(str, shape))} cells is past the limit of {MAX_CELLS:,} cells and 30 "
            "variables. Use fewer variables, or group continuous ones with cut()."
        )
    return size


def count(places: Sequence[Ints], shape: list[int], amounts: Floats | None = None) -> NDArray[Any]:
    """The rows in each cell, or the total of their `amounts`."""
    size = check_size(shape)
    counted = np.logical_and.reduce([place >= 0 for place in places])
    cells = np.ravel_multi_index([place[counted] for place in places], shape) if size else np.array([], int)
    return np.bincount(cells, None if amounts is None else amounts[counted], size).reshape(shape)


def cells_of(x: Any, function: str) -> tuple[NDArray[Any], list[pd.Index]]:
    """The numbers of a table, a matrix or a vector, and its labels."""
    if isinstance(x, FlatTable):
        return unflatten(x)
    if isinstance(x, pd.DataFrame) and x.index.nlevels + x.columns.nlevels > 2:
        raise RglmError(f"{function}() needs one variable on each axis of a DataFrame: use table() for more.")
    if isinstance(x, pd.Series | pd.DataFrame):
        array, axes = as_array(x)
    else:
        numbers = as_numbers(x, f"The table given to {function}()")
        array = np.atleast_1d(x if np.asarray(x).dtype.kind in "iu" else numbers)
        axes = [pd.RangeIndex(1, size + 1) for size in array.shape]
    if array.dtype.kind not in "iuf":
        array = as_floats(pd.Series(array.ravel()), f"The table given to {function}()").reshape(array.shape)
    return array, axes


def ways_of(margin: Margin, axes: list[pd.Index], argument: str = "margin") -> list[int]:
    """The positions, from 0, of the ways that `margin` names or counts from 1."""
    titles = [axis.name for axis in axes]
    ways = []
    for way in [] if margin is None else as_series(margin, argument).tolist():
        if way not in (titles if isinstance(way, str) else range(1, len(axes) + 1)):
            named = "".join(f', "{title}"' for title in titles if title)
            choices = ["1 (rows)", "2 (columns)", *map(str, range(3, len(axes) + 1))][: len(axes)]
            raise RglmError(f"{argument} must be among {', '.join(choices)}{named}, not {way!r}.")
        ways.append(titles.index(way) if isinstance(way, str) else int(way) - 1)
    return list(dict.fromkeys(ways))


@overload
def prop_table(x: FlatTable, margin: Margin = None) -> FlatTable: ...  # type: ignore[overload-overlap]
@overload
def prop_table(x: pd.DataFrame, margin: Margin = None) -> TwoWayTable: ...
@overload
def prop_table(x: "pd.Series[Any]", margin: Margin = None) -> Table: ...
@overload
def prop_table(x: Sequence[Any] | NDArray[Any], margin: Margin = None) -> Floats: ...
def prop_table(x: Any, margin: Margin = None) -> Table | TwoWayTable | FlatTable | Floats:
    """Shares of a table's total, as R's `prop.table`; with `margin=1` of each row, with 2 of each column.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> prop_table(table(cars.am, cars.vs), margin=1)
       vs
    am          0         1
      0 0.6315789 0.3684211
      1 0.4615385 0.5384615
    """
    if isinstance(x, FlatTable):
        return FlatTable(prop_table(x.to_numpy(), margin), x.index, x.columns)
    array, axes = cells_of(x, "prop_table")
    others = tuple(set(range(array.ndim)) - set(ways_of(margin, axes)))
    with np.errstate(divide="ignore", invalid="ignore"):
        totals = array.sum(axis=others, keepdims=True)
        shares = np.where((totals == 0) & (array == 0), NAN, array / totals)
    return from_array(shares, axes) if isinstance(x, pd.Series | pd.DataFrame) else shares


proportions = prop_table


@overload
def margin_table(x: Any, margin: None = None) -> float: ...
@overload
def margin_table(x: Any, margin: int | str) -> Table: ...
@overload
def margin_table(x: Any, margin: Sequence[int | str]) -> Table | TwoWayTable: ...
def margin_table(x: Any, margin: Margin = None) -> Table | TwoWayTable | float:
    """The totals of a table for each level of the ways in `margin`, as R's `margin.table`.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> margin_table(table(cars.am, cars.cyl), 2).to_dict()
    {'4': 11, '6': 7, '8': 14}
    """
    array, axes = cells_of(x, "margin_table")
    ways = ways_of(margin, axes)
    totals = margin_sums(array, ways)
    return from_array(totals, [axes[way] for way in ways]) if ways else totals.item()


def addmargins(A: Any, margin: Margin = None) -> Table | TwoWayTable:
    """A table with its sums, as R's `addmargins`; `margin=1` adds only the row of sums, 2 only the column.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> addmargins(table(cars.am, cars.vs))
         vs
    am     0  1 Sum
      0   12  7  19
      1    6  7  13
      Sum 18 14  32
    """
    array, axes = cells_of(A, "addmargins")
    array = array.astype(np.float64)
    for way in range(array.ndim) if margin is None else ways_of(margin, axes):
        array = np.concatenate([array, array.sum(axis=way, keepdims=True)], axis=way)
        axes[way] = pd.Index([*labels_of(axes[way]), "Sum"], name=axes[way].name)
    return from_array(array, axes)

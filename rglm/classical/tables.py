"""Tables from formulas: R's `xtabs` and `ftable`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from rglm.base.tables.contingency import Table, TwoWayTable, from_array
from rglm.base.tables.counting import Margin, cells_of, classify, count, exclusions, table, ways_of
from rglm.base.tables.flat import FlatTable, flatten
from rglm.base.vectors import recode
from rglm.classical.grouping import NaAction, levels_of, sides_of
from rglm.design.formula import Formula, as_formula
from rglm.design.terms import terms_of
from rglm.printing.labelled import NamedMatrix
from rglm.rlang.evaluate import about
from rglm.rlang.nodes import Chain, Name, Node
from rglm.support.conditions import RglmError


def xtabs(
    formula: str | Formula = "~ .",
    data: Any = None,
    subset: Any = None,
    *,
    na_action: NaAction = "na.pass",
    na_rm: bool = False,
    addNA: bool = False,
    exclude: Any = np.nan,
    drop_unused_levels: bool = False,
) -> Table | TwoWayTable:
    """Count rows, or add up the left side, for each combination of the right side, as R's `xtabs`.

    A row whose group is missing is left out, unless `addNA`. A missing value on the left makes its cell
    missing, which prints blank, unless `na_rm`. `cbind(a, b) ~ ...` gives the table one more way.

    >>> from rglm import *
    >>> xtabs("Freq ~ Gender + Admit", data("UCBAdmissions"))
            Admit
    Gender   Admitted Rejected
      Male       1198     1493
      Female      557     1278
    """
    name, response, groups = sides_of(formula, data, subset, na_action)
    if not groups:
        raise RglmError(f'xtabs() needs a variable on the right side, as in "{name} ~ group".')
    left_out, drops_missing = exclusions(exclude)
    places, axes = [], []
    for title, vector in groups.items():
        with about(title):
            place, labels = classify(
                *levels_of(vector), "ifany" if addNA or not drops_missing else "no", left_out
            )
        if drop_unused_levels:
            used = np.bincount(place[place >= 0], minlength=len(labels)) > 0
            place, labels = recode(place, used.cumsum() - 1), np.array(labels, dtype=object)[used].tolist()
        places.append(place)
        axes.append(pd.Index(labels, name=title))
    shape = [len(axis) for axis in axes]
    if response is None:
        return from_array(count(places, shape), axes)
    if response.is_coded or response.kind in ("date", "timestamp"):
        raise RglmError(
            f"xtabs() adds up the left side, and {name} is not numeric. To count its values, put it on the "
            f'right: "~ {name} + {" + ".join(groups)}".'
        )
    amounts = np.where(response.missing(), 0, response.data) if na_rm else response.data
    totals: Any = np.stack([count(places, shape, column) for column in np.atleast_2d(amounts.T)], axis=-1)
    if (response.integer or response.kind == "logical") and (np.abs(totals) < 2**53).all():
        totals = totals.astype(np.int64)
    if amounts.ndim == 1:
        return from_array(totals[..., 0], axes)
    names = response.labels or [""] * amounts.shape[1]
    return from_array(totals, [*axes, pd.Index([name or f"V{n}" for n, name in enumerate(names, 1)])])


def _flat_from_formula(formula: Formula, data: Any, subset: Any, na_action: NaAction) -> FlatTable:
    if formula.left is None:
        raise RglmError('ftable() needs both sides of its formula, as in "columns ~ rows".')
    sides: list[Node] = [formula.left, formula.right]
    across, down = (
        [] if side == Name(".") else [name.strip("`") for name in terms_of(Formula(None, side)).names]
        for side in sides
    )
    if not isinstance(data, Table | TwoWayTable | FlatTable):
        both = Formula(None, Chain(("+",), tuple(sides)), formula.environments)
        data = xtabs(both, data, subset, na_action=na_action)
    elif subset is not None:
        raise RglmError("subset= chooses rows of a data frame. Give it to xtabs(), which makes the table.")
    return _flat(data, down or None, across or None)


def _flat(x: Any, row_vars: Margin, col_vars: Margin) -> FlatTable:
    array, axes = cells_of(x, "ftable")
    rows, columns = ways_of(row_vars, axes, "row_vars"), ways_of(col_vars, axes, "col_vars")
    if row_vars is None and col_vars is None:
        columns = list(range(len(axes)))[-(x.columns.nlevels if isinstance(x, FlatTable) else 1) :]
    if {*rows} & {*columns}:
        raise RglmError("ftable() cannot put a variable both down the rows and across the columns.")
    others = [way for way in range(len(axes)) if way not in rows + columns]
    if row_vars is None:
        return flatten(array, axes, others, columns)
    return flatten(array, axes, rows, others if col_vars is None else columns)


def ftable(
    *x: Any,
    data: Any = None,
    subset: Any = None,
    na_action: NaAction = "na.omit",
    exclude: Any = np.nan,
    row_vars: Margin = None,
    col_vars: Margin = None,
) -> FlatTable:
    """Lay a table of several ways flat, as R's `ftable`.

    It takes a table, the variables to count, or a formula `"columns ~ rows"` with a table or data.
    `row_vars` and `col_vars` name the ways, or count them from 1. By default the last goes across.

    >>> from rglm import *
    >>> ftable("gear ~ am + vs", data("mtcars"))
          gear  3  4  5
    am vs
    0  0       12  0  0
       1        3  4  0
    1  0        0  2  4
       1        0  6  1
    """
    is_formula = bool(x) and isinstance(x[0], str | Formula)
    is_table = len(x) == 1 and (
        isinstance(x[0], Table | NamedMatrix | FlatTable) or (isinstance(x[0], np.ndarray) and x[0].ndim > 1)
    )
    if (is_formula or is_table) and exclusions(exclude) != ([], True):
        raise RglmError("Give exclude= to xtabs() or table(), and their result to ftable().")
    if is_formula:
        if len(x) + (data is not None) > 2 or row_vars is not None or col_vars is not None:
            raise RglmError("With a formula, ftable() takes the data, and subset= and na_action= by name.")
        return _flat_from_formula(as_formula(x[0]), x[1] if len(x) > 1 else data, subset, na_action)
    if data is not None or subset is not None or na_action != "na.omit":
        raise RglmError('data=, subset= and na_action= go with a formula, as in ftable("a ~ b + c", data).')
    return _flat(x[0] if is_table else table(*x, exclude=exclude), row_vars, col_vars)

"""Regular vectors and grids: R's `rep`, `seq`, `gl` and `expand.grid`."""

from __future__ import annotations

import math
from collections.abc import Sized
from typing import Annotated, Any, overload

import numpy as np
import pandas as pd

from rglm.base.columns import kind_of
from rglm.base.factors.categorical import Factor
from rglm.base.factors.levels import factor
from rglm.base.vectors import as_series, columns_of, distinct_values
from rglm.classical.basics.calls import as_vector, call, unnamed
from rglm.printing.array import RArray
from rglm.printing.labelled import RFrame
from rglm.rlang.limits import MAX_SEQUENCE
from rglm.support.annotations import Within
from rglm.support.arguments import PositiveInt, Size
from rglm.support.conditions import RglmError

Finite = Annotated[float, Within("one finite number", math.isfinite)]


@overload
def rep(x: pd.Categorical, times: Any = ..., length_out: float | None = ..., each: float = ...) -> Factor: ...
@overload
def rep(x: Any, times: Any = ..., length_out: float | None = ..., each: float = ...) -> RArray: ...
def rep(x: Any, times: Any = None, length_out: Size | None = None, each: Size = 1) -> RArray | Factor:
    """Repeat values, as R's `rep`: the whole `times` times, or each value by its own count in `times`.

    The result has no labels, so it goes into any frame by position. As in R, plain numbers become floats
    and text has no fixed width, so whatever is put in later is kept whole.

    >>> from rglm import *
    >>> guess = rep("No", 3)
    >>> guess[[False, True, False]] = "Yes"
    >>> guess
    [1] "No"  "Yes" "No"
    """
    vector = as_vector(x)
    if vector.data.ndim != 1:
        raise RglmError("rep() takes one column of values, not a matrix.")
    if vector.kind == "factor":
        rows = call("rep", np.arange(vector.size), times=times, length_out=length_out, each=each).data
        return Factor(as_series(x).array.take(rows.astype(np.intp)))
    if vector.kind == "logical" and vector.missing().all():
        vector = vector._replace(kind="numeric")
    if isinstance(x, int | list | tuple):
        vector = vector._replace(integer=False)
    return unnamed(call("rep", vector, times=times, length_out=length_out, each=each))


def seq(
    from_: Finite | Sized | None = None,
    to: Finite | None = None,
    by: Finite | None = None,
    length_out: Size | None = None,
    along_with: Sized | None = None,
) -> RArray:
    """Evenly spaced numbers that include both ends, as R's `seq`. Alone, `seq(n)` counts from 1 to n.

    >>> from rglm import *
    >>> seq(0, 1, by=0.25)
    [1] 0.00 0.25 0.50 0.75 1.00
    """
    if isinstance(from_, Sized):
        if isinstance(from_, str) or any(each is not None for each in (to, by, length_out, along_with)):
            raise RglmError("seq() starts from one number. For dates, use pd.date_range.")
        from_, along_with = None, from_
    if along_with is not None:
        if length_out is not None:
            raise RglmError("Give seq() length_out= or along_with=, not both.")
        length_out = len(along_with)
    values = call("seq", from_=from_, to=to, by=by, length_out=length_out)
    is_counting = from_ is None and to is None and by is None
    return unnamed(values._replace(integer=values.integer or is_counting))


def gl(
    n: PositiveInt, k: PositiveInt, length: Size | None = None, labels: Any = None, ordered: bool = False
) -> Factor:
    """A factor of `n` levels, each `k` times in turn, as R's `gl`. `length` repeats the pattern.

    >>> from rglm import *
    >>> gl(2, 2, 6, labels=["low", "high"])
    [1] low  low  high high low  low
    Levels: low high
    """
    numbers = np.asarray(seq(n))
    if labels is not None and len(as_series(labels, "labels")) != n:
        raise RglmError(f"gl() needs a label for each of its {n} levels, and has {len(as_series(labels))}.")
    return factor(rep(numbers, length_out=length, each=k), numbers, labels, ordered=ordered)


def expand_grid(*vectors: Any, stringsAsFactors: bool = True, **named: Any) -> RFrame:
    """A row for each combination of values, as R's `expand.grid`. The first varies fastest.

    A dict names columns that a keyword cannot. Text becomes a factor, with its levels in the order given.
    The rows are labelled from 0, as those of any other frame.

    >>> from rglm import *
    >>> expand_grid(dose=[1, 2], sex=["M", "F"])
      dose sex
    0    1   M
    1    2   M
    2    1   F
    3    2   F
    """
    given: list[tuple[str, Any]] = []
    for each in (*vectors, named):
        parts = columns_of(each)
        given += [(f"Var{len(given) + 1}", each)] if parts is None else parts
    columns = [as_series(values, name) for name, values in given]
    shape = [len(column) for column in columns]
    if (size := math.prod(shape)) * len(shape) > MAX_SEQUENCE:
        raise RglmError(
            f"A grid of {' x '.join(map(str, shape))} rows is past the limit of {MAX_SEQUENCE:,} cells. Give "
            "each variable fewer values."
        )
    grid = {}
    for at, column in enumerate(columns):
        if stringsAsFactors and kind_of(column) == "text":
            column = factor(column, levels=distinct_values(column)[1])
        grid[at] = column.array.take(np.arange(size) // max(1, math.prod(shape[:at])) % max(1, len(column)))
    return RFrame(grid, pd.RangeIndex(size)).set_axis([name for name, _ in given], axis=1)

"""Functions of each value, whose results keep the names of their argument."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, overload

import numpy as np
import pandas as pd

from rglm.base.vectors import as_floats, as_numbers, columns_of, in_order
from rglm.classical.basics.calls import as_vector, call, column_of, scalar, unnamed
from rglm.printing.array import RArray
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.numbers import NAN
from rglm.printing.report import Report
from rglm.printing.row_matrix import RowVector
from rglm.rlang.table import is_frame, is_partitioned
from rglm.support.arguments import Positive
from rglm.support.arrays import shape_of
from rglm.support.conditions import RglmError, warn

Labelled = TypeVar("Labelled", bound="pd.Series[Any] | pd.DataFrame")


def _like(x: pd.Series[Any] | pd.DataFrame, values: Any) -> Any:
    """Other values in the class and on the labels of `x`, as NumPy's functions give them."""
    return x._constructor(values, *x.axes).__finalize__(x)  # type: ignore[operator]


def _each(name: str, x: Any, **options: Any) -> Any:
    if is_partitioned(x):
        raise RglmError(f"{name}() needs values in memory. For a Dask collection, use np.{name}.")
    if isinstance(x, Report) and not isinstance(x, float | tuple):
        raise RglmError(
            f"{name}() takes numbers, not a {type(x).__name__}. Pick a part of it, such as coef(x)."
        )
    if isinstance(x, Mapping):
        x = NamedVector(x)
    elif is_frame(x) and not isinstance(x, pd.DataFrame):
        x = NamedMatrix({key: as_floats(column, key) for key, column in columns_of(x) or ()})
    if isinstance(x, pd.DataFrame):
        columns = [as_floats(column, f"The column {key} given to {name}()") for key, column in x.items()]
        numbers = np.reshape(columns, x.shape[::-1]).T
    else:
        numbers = as_numbers(x, f"What {name}() is given")
    values = call(name, numbers.ravel(), **options).data.reshape(numbers.shape)
    if (undefined := np.isnan(values) & ~np.isnan(numbers)).any():
        warn(f"{name}() of a negative number is NaN, which counts as a missing value.")
        values = np.where(undefined, NAN, values)
    if isinstance(x, pd.Series | pd.DataFrame):
        return _like(x, values)
    return values.view(RArray) if values.ndim else float(values)


@overload
def exp(x: Labelled) -> Labelled: ...
@overload
def exp(x: float) -> float: ...
@overload
def exp(x: Any) -> RArray: ...
def exp(x: Any) -> Any:
    """The exponential of each value, as R's `exp`. Names are kept.

    >>> from rglm import *
    >>> exp(coef(glm("am ~ wt", data("mtcars"))))
     (Intercept)           wt
    1.694596e+05 1.788183e-02
    """
    return _each("exp", x)


@overload
def log(x: Labelled, base: float | None = None) -> Labelled: ...
@overload
def log(x: float, base: float | None = None) -> float: ...
@overload
def log(x: Any, base: float | None = None) -> RArray: ...
def log(x: Any, base: Positive | None = None) -> Any:
    """The logarithm of each value, natural unless `base` is given, as R's `log`. Names are kept.

    >>> from rglm import *
    >>> log([0, 1, 8], base=2)
    [1] -Inf    0    3
    """
    return _each("log", x, base=base)


@overload
def sqrt(x: Labelled) -> Labelled: ...
@overload
def sqrt(x: float) -> float: ...
@overload
def sqrt(x: Any) -> RArray: ...
def sqrt(x: Any) -> Any:
    """The square root of each value, as R's `sqrt`. Names are kept.

    >>> from rglm import *
    >>> sqrt({"a": 4, "b": 6.25})
      a   b
    2.0 2.5
    """
    return _each("sqrt", x)


@overload
def ifelse(test: pd.Series[Any], yes: Any, no: Any) -> RowVector: ...
@overload
def ifelse(test: Any, yes: Any, no: Any) -> Any: ...
def ifelse(test: Any, yes: Any, no: Any) -> Any:
    """`yes` where the test holds and `no` where it fails, as R's `ifelse`. A Series keeps its labels.

    Where the test is missing, so is the result. Mind that pandas makes `NaN > 0.5` False, not missing,
    unless the dtype is "Float64". A factor gives its labels, where R would give its codes.

    >>> from rglm import *
    >>> ifelse([True, None, False], "Up", "Down")
    [1] "Up"   NA     "Down"
    """
    if len(shape := shape_of(test, "test")) == 2:
        flat = (np.ravel(each) if shape_of(each, "yes and no") == shape else each for each in (test, yes, no))
        values = np.asarray(ifelse(*flat)).reshape(shape)
        return _like(test, values) if isinstance(test, pd.DataFrame) else values
    condition, branches = as_vector(test), []
    for name, branch in (("yes", yes), ("no", no)):
        if isinstance(test, pd.Series) and isinstance(branch, pd.Series) and len(branch) == len(test):
            branch = in_order(branch, test.index, name)
        branches.append(as_vector(branch))
        if (size := branches[-1].size) not in (1, condition.size):
            raise RglmError(f"In ifelse(), {name} has {size} values and the test has {condition.size}.")
    chosen = call("ifelse", condition, *branches)
    if isinstance(test, pd.Series):
        kind = test._constructor if isinstance(test, NamedVector) else RowVector
        return kind(column_of(chosen), test.index)
    return unnamed(chosen) if np.ndim(test) else scalar(chosen)

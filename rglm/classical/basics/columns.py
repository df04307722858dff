"""Functions of the columns of a matrix: R's `scale`, `cor` and `cov`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, overload

import numpy as np
import pandas as pd
import scipy

from rglm.base.vectors import as_floats, as_series, columns_of, in_order
from rglm.classical.basics.calls import as_vector
from rglm.printing.array import RArray
from rglm.printing.frame_text import is_unnamed
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.row_matrix import RowMatrix, RowVector
from rglm.rlang.evaluate import about
from rglm.rlang.functions.bases import centers_and_scales
from rglm.rlang.learner import Learner, Value
from rglm.rlang.table import is_partitioned
from rglm.support.arrays import Floats, shape_of
from rglm.support.conditions import RglmError, warn

Use: TypeAlias = Literal["everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs"]
Method: TypeAlias = Literal["pearson", "kendall", "spearman"]
Column: TypeAlias = pd.Series | Sequence[float]


def _matrix(x: Any, function: str) -> tuple[pd.DataFrame, bool]:
    """Floats under the labels that `x` has, and whether it is one bare column."""
    if is_partitioned(x):
        raise RglmError(f"{function}() needs values in memory, and these are in Dask. Pass x.compute().")
    if isinstance(x, np.ndarray | list) and len(shape_of(x, f"A list for {function}()")) == 2:
        x = pd.DataFrame(x)
    named = columns_of(x)
    columns = [("x", x)] if named is None else named
    numbers = [as_floats(as_series(values), f"For {function}(), {name}") for name, values in columns]
    if len({len(column) for column in numbers}) != 1:
        raise RglmError(f"{function}() needs one or more columns, all of one length.")
    names = x.columns if isinstance(x, pd.DataFrame) else [name for name, _ in columns]
    index = x.index if isinstance(x, pd.Series | pd.DataFrame) else None
    return pd.DataFrame(np.transpose(numbers), index, names), named is None


class ScaledMatrix(RowMatrix):
    """What `scale` gives. `scaled_center` and `scaled_scale` are what it took off and divided by, or None."""

    _metadata = ["scaled_center", "scaled_scale"]  # noqa: RUF012
    scaled_center: NamedVector | None = None
    scaled_scale: NamedVector | None = None

    def __repr__(self) -> str:
        used = {"center": self.scaled_center, "scale": self.scaled_scale}
        notes = (f'\nattr(,"scaled:{name}")\n{each!r}' for name, each in used.items() if each is not None)
        return super().__repr__() + "".join(notes)


def _by_column(given: Any, columns: pd.Index, argument: str) -> list[Any]:
    if isinstance(given, bool | np.bool_):
        return [bool(given)] * len(columns)
    if isinstance(given, pd.Series) and not is_unnamed(columns) and len(given) == len(columns) > 1:
        given = in_order(given, columns, argument)
    numbers = as_floats(as_series(given, argument), argument)
    if len(numbers) != len(columns):
        raise RglmError(f"{argument} needs True, False, or a number for each of the {len(columns)} columns.")
    return list(numbers)


@overload
def scale(x: pd.Series[Any], center: Any = True, scale: Any = True) -> RowVector: ...
@overload
def scale(x: pd.DataFrame, center: Any = True, scale: Any = True) -> ScaledMatrix: ...
@overload
def scale(x: Any, center: Any = True, scale: Any = True) -> Any: ...
def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Take each column's mean off, and divide by its standard deviation, as R's `scale`.

    `center` and `scale` may be False, or a number for each column, such as the `scaled_center` and
    `scaled_scale` of the training rows. One column gives one column.

    >>> from rglm import *
    >>> scale([1, 2, 6], scale=False)
    [1] -2 -1  3
    """
    matrix, is_column = _matrix(x, "scale")
    shifts, spreads = _by_column(center, matrix.columns, "center"), _by_column(scale, matrix.columns, "scale")
    used = []
    for (name, column), *given in zip(matrix.items(), shifts, spreads, strict=True):
        with about("scale()" if is_column else f"scale() of {name}"):
            used.append(centers_and_scales(Learner(), Value(as_vector(column)), *map(as_vector, given)))
    centers, scales = np.hstack(used)
    values = (matrix.to_numpy() - centers) / scales
    if isinstance(x, pd.Series):
        return RowVector(values[:, 0], x.index, name=x.name)
    if is_column:
        return values[:, 0].view(RArray)
    scaled = ScaledMatrix(values, matrix.index, matrix.columns)
    scaled.scaled_center = None if center is False else NamedVector(centers, matrix.columns)
    scaled.scaled_scale = None if scale is False else NamedVector(scales, matrix.columns)
    return scaled


def _deviations(values: Floats) -> Floats:
    """From each column's mean. Taking the first row off first leaves a constant column exactly zero."""
    shifted = values - values[0]
    return np.asarray(shifted - shifted.mean(axis=0))


def _covariances(x: Floats, y: Floats) -> Floats:
    return np.asarray(_deviations(x).T @ _deviations(y) / (len(x) - 1))


def _pearson(x: Floats, y: Floats) -> Floats:
    # Scaled twice, so that the squares of huge or tiny values neither overflow nor vanish.
    a, b = (each / np.abs(each).max(axis=0) for each in (_deviations(x), _deviations(y)))
    return np.asarray((a / np.linalg.norm(a, axis=0)).T @ (b / np.linalg.norm(b, axis=0))).clip(-1, 1)


def _spearman(x: Floats, y: Floats) -> Floats:
    return _pearson(pd.DataFrame(x).rank().to_numpy(), pd.DataFrame(y).rank().to_numpy())


def _kendall(x: Floats, y: Floats) -> Floats:
    method: Any = "auto" if len(x) < 3 else "asymptotic"
    return np.array([[scipy.stats.kendalltau(a, b, method=method).statistic for b in y.T] for a in x.T])


def _between(function: str, measure: Callable[[Floats, Floats], Floats], x: Any, y: Any, use: Use) -> Any:
    left, is_column = _matrix(x, function)
    if y is None and is_column:
        raise RglmError(f"{function}() needs two vectors, or a data frame.")
    right, other_is_column = (left, False) if y is None else _matrix(y, function)
    if len(left) != len(right):
        raise RglmError(f"In {function}(), x has {len(left)} rows and y has {len(right)}.")
    a, b = left.to_numpy(), in_order(right, left.index, "y").to_numpy()
    complete = ~(np.isnan(a).any(axis=1) | np.isnan(b).any(axis=1))
    if (use == "all.obs" and not complete.all()) or (use == "complete.obs" and not complete.any()):
        raise RglmError(f'There are missing values, and use is "{use}". Try use="pairwise.complete.obs".')
    if use in ("complete.obs", "na.or.complete"):
        a, b = a[complete], b[complete]

    def measured(u: Floats, v: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return measure(u, v) if len(u) > 1 else np.full((u.shape[1], v.shape[1]), np.nan)

    if use == "pairwise.complete.obs" and not complete.all():
        values = np.empty((a.shape[1], b.shape[1]))
        for i, j in np.ndindex(values.shape):
            both = ~(np.isnan(a[:, i]) | np.isnan(b[:, j]))
            values[i, j] = measured(a[both, i, None], b[both, j, None]).item()
    else:
        values = measured(a, b)
    if function == "cor" and len(a) > 1:
        pairs = (pair for names, m in ((left, a), (right, b)) for pair in zip(names, m.T, strict=True))
        if constant := [name for name, column in pairs if np.fmin.reduce(column) == np.fmax.reduce(column)]:
            which = "a vector" if is_column or other_is_column else constant[0]
            warn(f"The standard deviation of {which} is zero, so its correlations are missing.")
        if y is None and use != "pairwise.complete.obs":
            np.fill_diagonal(values, 1)
    if is_column and other_is_column:
        return float(values.item())
    return NamedMatrix(
        values, None if is_column else left.columns, None if other_is_column else right.columns
    )


@overload
def cor(x: pd.DataFrame, y: Any = None, use: Use = ..., method: Method = ...) -> NamedMatrix: ...
@overload
def cor(x: Column, y: Column, use: Use = ..., method: Method = ...) -> float: ...
@overload
def cor(x: Any, y: Any = None, use: Use = ..., method: Method = ...) -> Any: ...
def cor(x: Any, y: Any = None, use: Use = "everything", method: Method = "pearson") -> Any:
    """The correlation of two vectors, or a matrix of those between columns, as R's `cor`.

    A missing value makes a correlation missing, unless `use` is "complete.obs" or "pairwise.complete.obs".

    >>> from rglm import *
    >>> cor(data("mtcars")[["mpg", "wt"]])
               mpg         wt
    mpg  1.0000000 -0.8676594
    wt  -0.8676594  1.0000000
    """
    measure = {"pearson": _pearson, "kendall": _kendall, "spearman": _spearman}[method]
    return _between("cor", measure, x, y, use)


@overload
def cov(x: pd.DataFrame, y: Any = None, use: Use = ...) -> NamedMatrix: ...
@overload
def cov(x: Column, y: Column, use: Use = ...) -> float: ...
@overload
def cov(x: Any, y: Any = None, use: Use = ...) -> Any: ...
def cov(x: Any, y: Any = None, use: Use = "everything") -> Any:
    """The covariance of two vectors, or a matrix of those between columns, as R's `cov`.

    >>> from rglm import *
    >>> cov([1, 2, 6], [2, 4, 12])
    14.0
    """
    return _between("cov", _covariances, x, y, use)

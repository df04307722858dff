"""Summaries of a column, by R's rules: one missing value makes the answer missing, and spread has n - 1."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np

from rglm.classical.basics.calls import as_vector, call, column_of, scalar
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.rlang.table import is_frame
from rglm.rlang.vector import Vector
from rglm.support.annotations import Within
from rglm.support.conditions import RglmError


def _values(x: Any, function: str) -> Vector:
    """One column, or all the cells of a matrix."""
    if is_frame(x) and x.shape[1] > 1 and not isinstance(x, NamedMatrix):
        raise RglmError(
            f"{function}() takes one column, not a data frame. For each column: d.apply({function})."
        )
    vector = as_vector(x)
    return vector if vector.data.ndim == 1 else Vector(vector.kind, vector.data.ravel())


def mean(
    x: Any, trim: Annotated[float, Within("from 0 to 0.5", lambda x: 0 <= x <= 0.5)] = 0, na_rm: bool = False
) -> float:
    """The mean, as R's `mean`; of a condition, the share of rows in which it holds.

    >>> from rglm import *
    >>> mean([1, None, 4]), mean([1, None, 4], na_rm=True)
    (nan, 2.5)
    """
    result: float = scalar(call("mean", _values(x, "mean"), trim=trim, na_rm=na_rm))
    return result


def median(x: Any, na_rm: bool = False) -> float:
    """The median, as R's `median`.

    >>> from rglm import *
    >>> median(data("mtcars").mpg)
    19.2
    """
    result: float = scalar(call("median", values := _values(x, "median"), na_rm=True))
    return result if na_rm or not values.missing().any() else np.nan


def var(x: Any, *, na_rm: bool = False) -> float:
    """The variance of one column, with n - 1 as its divisor, as R's `var`. For several, see `cov`.

    >>> from rglm import *
    >>> var([1, 2, 6])
    7.0
    """
    if math.prod(getattr(x, "shape", ())[1:]) > 1:
        raise RglmError("var() takes one column. For the covariances of several, use cov().")
    return float(scalar(call("var", x, na_rm=na_rm)))


def sd(x: Any, na_rm: bool = False) -> float:
    """The standard deviation, with n - 1 as its divisor, as R's `sd`.

    >>> from rglm import *
    >>> sd([1, 3, 5])
    2.0
    """
    return float(scalar(call("sd", _values(x, "sd"), na_rm=na_rm)))


def quantile(
    x: Any, probs: Any = None, na_rm: bool = False, names: bool = True, type: int = 7
) -> NamedVector:
    """Quantiles under their percentages, as R's `quantile`; by default the extremes and the quartiles.

    >>> from rglm import *
    >>> quantile(data("mtcars").mpg, [0.025, 0.5])
    2.5%  50%
    10.4 19.2
    """
    shares = np.linspace(0, 1, 5) if probs is None else as_vector(probs).numbers()
    found = call("quantile", _values(x, "quantile"), probs=shares, na_rm=na_rm, type=type)
    values = column_of(found)[: len(shares)]  # the call takes an empty probs for none given
    return NamedVector(values, [f"{100 * share:.7g}%" for share in shares] if names else None)

"""R's `as.data.frame`: the numbers of any result, unrounded."""

from __future__ import annotations

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.tables.contingency import NA_LABEL, Table, TwoWayTable, as_array
from rglm.base.tables.flat import FlatTable, unflatten
from rglm.printing.report import Report
from rglm.support.arrays import shape_of
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError


@singledispatch
def frame_of(x: object) -> pd.DataFrame:
    """A result registers its numbers here: `@frame_of.register`. Other arguments are options of the user."""
    hint = " Try tidy()." * isinstance(x, Report)
    raise RglmError(f"as_data_frame() takes a table or a result with rows, not a {type(x).__name__}.{hint}")


@frame_of.register
def _of_frame(x: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(x, copy=True)


@frame_of.register(pd.Series)
def _of_vector(x: pd.Series[Any]) -> pd.DataFrame:
    return pd.Series(x, copy=True).to_frame("x" if x.name is None else x.name)


@frame_of.register(np.ndarray)
@frame_of.register(list)
def _of_array(x: Any) -> pd.DataFrame:
    ways, frame = len(shape_of(x, "x")), pd.DataFrame(x, copy=True)
    if isinstance(frame.columns, pd.RangeIndex):
        frame.columns = pd.Index(["x"] if ways == 1 else [f"V{n + 1}" for n in frame.columns])
    return frame


@frame_of.register(Mapping)
def _of_columns(x: Mapping[str, Any]) -> pd.DataFrame:
    try:
        return pd.DataFrame(dict(x), index=None if any(map(np.ndim, x.values())) else [0])
    except ValueError as error:
        raise RglmError(f"as_data_frame() needs columns of one length: {error}.") from None


@frame_of.register(Table)
@frame_of.register(TwoWayTable)
@frame_of.register(FlatTable)
def _of_table(x: Table | TwoWayTable | FlatTable, responseName: str = "Freq") -> pd.DataFrame:
    """A row for each cell. The first variable varies fastest."""
    counts, axes = unflatten(x) if isinstance(x, FlatTable) else as_array(x)
    places = np.unravel_index(np.arange(counts.size), counts.shape, order="F")
    columns = [
        pd.Series(
            pd.Categorical(axis.where(axis != NA_LABEL)[at], axis[axis != NA_LABEL].dropna().rename(None))
        )
        for axis, at in zip(axes, places, strict=True)
    ]
    names = [axis.name or f"Var{n}" for n, axis in enumerate(axes, 1)]
    return pd.concat([*columns, pd.Series(counts.ravel("F"))], axis=1).set_axis(
        [*names, responseName], axis=1
    )


def as_data_frame(x: Any, **options: Any) -> pd.DataFrame:
    """A result's numbers, unrounded, in a plain pandas frame with R's column names, as R's `as.data.frame`.

    A table gives a row for each cell, and its counts are in the column `responseName`.

    >>> from rglm import *
    >>> as_data_frame(table(data("mtcars")[["am", "vs"]]))
      am vs  Freq
    0  0  0    12
    1  1  0     6
    2  0  1     7
    3  1  1     7
    """
    return checked(frame_of.dispatch(type(x)), "as_data_frame")(x, **options)

"""Training and test sets as rsample and caTools draw them: the same rows after the same seed."""

from __future__ import annotations

from typing import Annotated, Any, Generic, TypeAlias, TypeVar, cast

import numpy as np
import pandas as pd

from rglm.base.factors.levels import encode
from rglm.base.positions import as_positions
from rglm.base.random.sampling import sample_positions
from rglm.base.random.stream import stream
from rglm.base.vectors import as_series, columns_of, line_up
from rglm.classify.strata import members, pooled_strata
from rglm.printing.report import Report
from rglm.support.annotations import Within
from rglm.support.arguments import Share, Size, did_you_mean
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError

Frame = TypeVar("Frame")
_Part: TypeAlias = Annotated[float, Within("between 0 and 1, such as 0.75", lambda p: 0 < p < 1)]


def as_frame(data: Any) -> Any:
    """A pandas, polars or Arrow frame as it is, and a dict as a pandas one."""
    if isinstance(data, dict):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise RglmError(f"data must be a dict of columns of one length: {error}.") from None
    if columns_of(data) is None:
        raise RglmError(f"data must be a data frame, not a {type(data).__name__}.")
    return data


def take_rows(data: Frame, positions: Ints) -> Frame:
    """A new frame of the same library with these rows."""
    frame: Any = data
    positions = np.asarray(positions)
    return cast(Frame, frame.take(positions) if hasattr(frame, "take") else frame[positions])


class DataSplit(Report, Generic[Frame]):
    """A frame divided in two. `in_id` and `out_id` are the positions, from 0, of the two parts' rows."""

    described_as = "the result of initial_split()"

    def __init__(self, data: Frame, in_id: Ints, n: int) -> None:
        self.data: Frame = take_rows(data, np.arange(n))
        self.in_id = as_positions(in_id)
        self.out_id = as_positions(np.delete(np.arange(n), in_id))

    def training(self) -> Frame:
        """The rows to fit on."""
        return take_rows(self.data, self.in_id)

    def testing(self) -> Frame:
        """The rows held out."""
        return take_rows(self.data, self.out_id)

    def text(self) -> str:
        inside, outside = len(self.in_id), len(self.out_id)
        return f"<Training/Testing/Total>\n<{inside}/{outside}/{inside + outside}>"


def initial_split(
    data: Frame, prop: _Part = 0.75, strata: Any = None, breaks: Size = 4, pool: Share = 0.1
) -> DataSplit[Frame]:
    """Split the rows at random into a training and a test set, as rsample's `initial_split`.

    `strata` is a column, or its name, whose classes keep their proportions in both sets. A numeric one is
    cut at `breaks` quantiles. A class with less than `pool` of the rows is spread over the others.

    >>> from rglm import *
    >>> set_seed(1)
    >>> initial_split(data("iris"), prop=0.8, strata="Species")
    <Training/Testing/Total>
    <120/30/150>
    """
    frame = as_frame(data)
    n = len(frame)
    if strata is None:
        chosen = sample_positions(n, n * prop)
    else:
        codes = pooled_strata(_strata_column(frame, strata), int(breaks), pool)
        chosen = np.concatenate(
            [np.sort(rows[sample_positions(len(rows), len(rows) * prop)]) for rows in members(codes)]
        )
    if not len(chosen):
        raise RglmError(f"prop={prop:g} of {n} rows leaves none for training.")
    return DataSplit(frame, chosen, n)


def _strata_column(frame: Any, strata: Any) -> pd.Series:
    if not isinstance(strata, str):
        rows = frame.index.to_series() if isinstance(frame, pd.DataFrame) else range(len(frame))
        return line_up([("data", rows), ("strata", strata)])[1]
    columns = dict(columns_of(frame) or ())
    if strata not in columns:
        raise RglmError(f"strata: the data has no column '{strata}'.{did_you_mean(strata, columns)}")
    return as_series(columns[strata], "strata")


def training(x: DataSplit[Frame]) -> Frame:
    """The training rows of a split, with their labels, as rsample's `training`.

    >>> from rglm import *
    >>> len(training(initial_split(data("mtcars"))))
    24
    """
    return x.training()


def testing(x: DataSplit[Frame]) -> Frame:
    """The test rows of a split, with their labels, as rsample's `testing`.

    >>> from rglm import *
    >>> len(testing(initial_split(data("mtcars"))))
    8
    """
    return x.testing()


# Without this, pytest takes the function for a test in any test file that has `from rglm import *`.
testing.__test__ = False  # type: ignore[attr-defined]


def sample_split(Y: Any, SplitRatio: float = 2 / 3, group: Any = None) -> Bools:
    """True for the training rows, keeping the proportions of the labels `Y`, as caTools' `sample.split`.

    A `SplitRatio` of 1 or more is a number of rows. Rows of one `group` are kept together, as far as the
    proportions allow. As in R, a row whose label is missing belongs to no class, and is False.

    >>> from rglm import *
    >>> flowers = data("iris")
    >>> chosen = sample_split(flowers.Species, SplitRatio=0.8)
    >>> len(flowers[chosen]), len(flowers[~chosen])
    (120, 30)
    """
    labels, *groups = line_up([("Y", Y)] + ([] if group is None else [("group", group)]))
    n = len(labels)
    if not 0 < SplitRatio < n:
        raise RglmError(f"SplitRatio must be a share, or a number of rows below {n}, not {SplitRatio!r}.")
    # caTools draws for the classes in their order of appearance.
    codes = encode(labels)[0]
    classes = members(pd.factorize(codes)[0])
    if 1 < len(classes) <= n / 2:
        share = SplitRatio if SplitRatio < 1 else SplitRatio / n
        classes = [rows for rows in classes if codes[rows[0]] >= 0]
        sizes = [round(len(rows) * share) for rows in classes]
    else:
        classes, sizes = [np.arange(n)], [int(SplitRatio * n if SplitRatio < 1 else SplitRatio)]
    group_codes = encode(groups[0])[0] if groups else None
    chosen = np.zeros(n, dtype=bool)
    for rows, size in zip(classes, sizes, strict=True):
        keys = stream().uniforms(len(rows))
        if group_codes is not None:
            keys = _group_means(keys, group_codes[rows])
        chosen[rows[np.argsort(keys, kind="stable")[: max(size, 1)]]] = True
    if SplitRatio >= 1 and (excess := int(chosen.sum() - SplitRatio)):
        movable = np.flatnonzero(chosen == (excess > 0))
        chosen[movable[sample_positions(len(movable), abs(excess))]] = excess < 0
    return chosen


def _group_means(keys: Floats, codes: Ints) -> Floats:
    means = pd.Series(keys).groupby(codes).transform("mean").to_numpy()
    return np.where(codes < 0, keys, means)

"""caret's partitions and folds. They give row positions from 0, for `.iloc`."""

from math import ceil
from typing import Annotated, Any, Literal, TypeAlias, overload

import numpy as np
import pandas as pd

from rglm.base.factors.levels import encode
from rglm.base.positions import as_positions
from rglm.base.random.sampling import sample_positions
from rglm.base.vectors import as_floats, as_series
from rglm.classify.strata import in_text_order, is_numeric, members, quantile_bins
from rglm.support.annotations import Within
from rglm.support.arguments import PositiveInt, listed
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError, warn

_Times: TypeAlias = Annotated[PositiveInt, "It is the number of samples; give the share of the rows as p=."]
_Part: TypeAlias = Annotated[float, Within("a share of the rows, such as 0.8", lambda p: 0 < p <= 1)]


def _classes(y: pd.Series, n_breaks: int) -> tuple[Ints, list[str]]:
    if len(y) < 2:
        raise RglmError("y must have at least 2 values: give the outcome's column.")
    return quantile_bins(as_floats(y), np.linspace(0, 1, max(n_breaks, 2))) if is_numeric(y) else encode(y)


def _numbered(prefix: str, parts: list[Ints]) -> dict[str, Ints]:
    width = len(str(len(parts)))
    return {f"{prefix}{number:0{width}}": as_positions(part) for number, part in enumerate(parts, 1)}


@overload
def create_data_partition(
    y: Any, times: int = 1, p: float = 0.5, list: Literal[True] = True, groups: int | None = None
) -> dict[str, Ints]: ...
@overload
def create_data_partition(
    y: Any, times: int = 1, p: float = 0.5, *, list: Literal[False], groups: int | None = None
) -> Ints: ...
def create_data_partition(
    y: Any, times: _Times = 1, p: _Part = 0.5, list: bool = True, groups: PositiveInt | None = None
) -> dict[str, Ints] | Ints:
    """Positions of a share `p` of each class of `y`, as caret's `createDataPartition`, but from 0.

    A numeric `y` is cut at `groups` quantiles. The result is a dict of `times` samples; with `list=False`
    it is an array, which has a column for each sample if there are several.

    >>> from rglm import *
    >>> flowers = data("iris")
    >>> rows = createDataPartition(flowers.Species, p=0.8, list=False)
    >>> len(flowers.iloc[rows]), len(flowers.drop(flowers.index[rows]))
    (120, 30)
    """
    outcome = as_series(y, "y")
    codes, labels = _classes(outcome, min(5, len(outcome)) if groups is None else groups)
    if not is_numeric(outcome):
        counts = np.bincount(codes[codes >= 0], minlength=len(labels))
        if single := [labels[code] for code in np.flatnonzero(counts == 1)]:
            warn(f"Classes with a single row, which every sample will hold: {listed(single)}.")
        # When caret drops an unused level, it sorts the others anew.
        codes = codes if counts.all() else in_text_order(codes, labels)
    classes = members(codes)
    samples = [_share_of_each(classes, p) for _ in range(times)]
    if list:
        return _numbered("Resample", samples)
    return as_positions(samples[0] if len(samples) == 1 else np.column_stack(samples))


def _share_of_each(classes: list[Ints], share: float) -> Ints:
    parts = [
        rows[sample_positions(len(rows), ceil(len(rows) * share))] if len(rows) > 1 else rows
        for rows in classes
    ]
    return np.sort(np.concatenate(parts))


@overload
def create_folds(
    y: Any, k: int = 10, list: Literal[True] = True, returnTrain: bool = False
) -> dict[str, Ints]: ...
@overload
def create_folds(y: Any, k: int = 10, *, list: Literal[False]) -> Ints: ...
def create_folds(
    y: Any, k: PositiveInt = 10, list: bool = True, returnTrain: bool = False
) -> dict[str, Ints] | Ints:
    """`k` folds with like proportions of the classes of `y`, as caret's `createFolds`.

    The result is a dict of each fold's positions from 0, or with `returnTrain` of the other rows'. With
    `list=False` it is each row's fold, numbered from 1.

    >>> from rglm import *
    >>> {name: len(rows) for name, rows in createFolds(data("iris").Species, k=2).items()}
    {'Fold1': 75, 'Fold2': 75}
    """
    if returnTrain and not list:
        raise RglmError("returnTrain=True needs list=True.")
    outcome = as_series(y, "y")
    n = len(outcome)
    codes = in_text_order(*_classes(outcome, min(n // k, 5)))
    folds = np.arange(n)
    if k < n:
        for rows in members(codes):
            folds[rows] = _dealt(len(rows), k)
    if not list:
        return folds + 1
    parts = [np.delete(np.arange(n), rows) if returnTrain else rows for rows in members(folds)]
    return _numbered("Fold", parts)


def _dealt(n: int, k: int) -> Ints:
    """A fold for each of n rows: whole rounds of the k folds and a random few more, shuffled."""
    rounds, spare = divmod(n, k)
    folds = np.append(np.tile(np.arange(k), rounds), sample_positions(k, spare))
    return folds[sample_positions(n)] if rounds else folds


createDataPartition = create_data_partition
createFolds = create_folds

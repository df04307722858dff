"""The ordinary and the parametric bootstrap, with the resamples of R's package boot."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sized
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rglm.base.data_frames import frame_of
from rglm.base.factors.levels import factor
from rglm.base.random.stream import stream
from rglm.base.vectors import as_numbers, as_series, labels_of, line_up, places_of
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.markup import Element, labelled_grid
from rglm.printing.numbers import format_numbers
from rglm.printing.report import FrozenReport
from rglm.support.arguments import PositiveInt
from rglm.support.arrays import Floats, Ints
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError, warn
from rglm.support.progress import progress

_MOST_POSITIONS = 5 * 10**8


def _resamples(strata: Ints, count: int) -> NDArray[Any]:
    """A row of positions for each resample. R fills the matrix by columns, so all of it must be held."""
    positions = np.empty((count, len(strata)), np.min_scalar_type(len(strata)))
    for members in map(np.asarray, pd.Series(strata).groupby(strata).indices.values()):
        for piece in np.array_split(members, min(len(members), 1 + len(members) * count // 2**20)):
            drawn = stream().below(len(members), len(piece) * count) if len(members) > 1 else [0] * count
            positions[:, piece] = members[drawn].reshape(len(piece), count).T
    return positions


def _strata(strata: Any, data: Any) -> Ints:
    if strata is None:
        return np.zeros(len(data), dtype=int)
    if isinstance(strata, str):
        raise RglmError(f'strata takes a value for each row, as in strata=data["{strata}"].')
    if isinstance(data, pd.DataFrame | pd.Series) and isinstance(strata, pd.Series):
        strata = line_up([("data", data.index.to_series()), ("strata", strata)])[1]
    codes = np.asarray(pd.Categorical(factor(as_series(strata, "strata"))).codes, dtype=int)
    if len(codes) != len(data) or (codes < 0).any():
        raise RglmError(f"strata needs a value for each of the {len(data):,} rows, and none may be missing.")
    return codes


class Bootstrap(FrozenReport):
    """What `boot` returns. `t0` has the statistics of the data, and `t` a row of them for each resample."""

    def __init__(self, data: Any, first: Any, draws: Iterable[Any], R: int, title: str, call: str) -> None:
        self.data, self.R, self._title, self.call = data, R, title, call
        values = as_numbers(first, "What statistic returns").ravel()
        is_named = isinstance(first, pd.Series) and all(isinstance(label, str) for label in first.index)
        labels = first.index if isinstance(first, pd.Series) and first.index.is_unique else None
        numbered = [f"t{number + 1}" for number in range(len(values))]
        self.t0 = NamedVector(values, labels_of(labels) if is_named and labels is not None else numbered)
        found = []
        with progress("Resampling", R) as tick:
            for each in draws:
                found.append(self._read(each, labels))
                tick()
        # The labels of the data's rows name no statistic: they repeat, change, or are as many as the rows.
        size = len(data) if isinstance(data, Sized) else None
        is_by_row = any(at is None for _, at in found) or all(len(numbers) == size for numbers, _ in found)
        self._labels = None if is_by_row else labels
        replicates = np.array([self._matched(*each) for each in found])
        self.t = NamedMatrix(replicates, columns=self.t0.index)
        if lacking := int((~np.isfinite(replicates) & np.isfinite(values)).any(axis=1).sum()):
            warn(
                f"In {lacking} of {R} resamples a statistic is missing or infinite. Those are left out of it."
            )

    def _read(self, found: Any, labels: pd.Index | None) -> tuple[Floats, Ints | None]:
        """A resample's numbers, and the places of their labels among the data's, if all are there."""
        values, places = as_numbers(found, "What statistic returns").flatten(), None
        if labels is not None and isinstance(found, pd.Series):
            places = places_of(found.index.to_flat_index(), labels.to_flat_index())
        # What value_counts() leaves out is 0, and to take it as missing would bias the rest.
        if places is None or found.name in ("count", "proportion"):
            self._check_length(values)
        return values, places

    def _check_length(self, values: Floats) -> None:
        if len(values) != len(self.t0):
            raise RglmError(
                f"statistic gave {len(self.t0)} numbers for the data, but {len(values)} for a resample. "
                "Make it return the same ones each time, as the counts of a factor() column do, or keep rare "
                "groups in with strata=."
            )

    def _matched(self, values: Floats, places: Ints | None) -> Floats:
        """Statistics meet by label, since a resample can lack a level, or give them in another order."""
        if self._labels is None or places is None:
            self._check_length(values)
            return values
        matched = np.full(len(self.t0), np.nan)
        matched[places] = values
        return matched

    def table(self) -> NamedMatrix:
        """Each statistic with its bias and standard error."""
        finite = pd.DataFrame(self.t).where(np.isfinite(self.t))
        return NamedMatrix({"original": self.t0, "bias": finite.mean() - self.t0, "std. error": finite.std()})

    def text(self) -> str:
        table = self.table().set_axis(["original", " bias  ", " std. error"], axis=1)
        table = table.set_axis([f"t{number + 1}*" for number in range(len(table))])
        return f"\n{self._title} BOOTSTRAP\n\n\nCall:\n{self.call}\n\n\nBootstrap Statistics :\n{table!r}"

    def blocks(self) -> list[Element]:
        table = self.table()
        cells = [format_numbers(table[name]) for name in table]
        grid = labelled_grid(cells, list(table.index), list(table.columns))
        return [f"Bootstrap of {self.R} resamples", grid]


class RowBootstrap(Bootstrap):
    """A bootstrap that draws rows. `positions` has a row of them for each resample."""

    def __init__(self, data: Any, statistic: Callable[[Ints], Any], R: int, strata: Ints, call: str) -> None:
        self.statistic, self.strata, self.positions = statistic, strata, _resamples(strata, R)
        draws = (statistic(rows.astype(np.intp)) for rows in self.positions)
        title = "STRATIFIED" if strata.any() else "ORDINARY NONPARAMETRIC"
        super().__init__(data, statistic(np.arange(len(strata))), draws, R, title, call)

    def of_rows(self, rows: Ints) -> Floats:
        return self._matched(*self._read(self.statistic(rows), self._labels))


@frame_of.register
def _numbers(x: Bootstrap) -> pd.DataFrame:
    return pd.DataFrame(x.table())


def boot(
    data: Any,
    statistic: Callable[..., Any],
    R: PositiveInt,
    sim: Literal["ordinary", "parametric"] = "ordinary",
    *,
    strata: Any = None,
    ran_gen: Callable[[Any, Any], Any] | None = None,
    mle: Any = None,
    **options: Any,
) -> Bootstrap:
    """A statistic on `R` resamples of the rows, as boot's `boot`; after `set_seed`, on R's own resamples.

    `statistic(data, rows)` gets positions that count from 0, for `data.iloc[rows]`, and any further
    arguments by name. With `strata`, each group is resampled by itself. With `sim="parametric"`,
    `ran_gen(data, mle)` makes each new set of data, and `statistic` gets only that.

    >>> from rglm import *
    >>> set_seed(1)
    >>> drawn = boot(data("mtcars"), lambda d, rows: d.mpg.iloc[rows].mean(), R=99)
    >>> round(float(drawn.t["t1"].std()), 4)
    1.0676
    """
    call = f"boot(data = {name_of(data, 'data')}, statistic = {name_of(statistic, 'statistic')}, R = {R}"
    if sim == "parametric":
        if ran_gen is None or strata is not None:
            raise RglmError('sim="parametric" needs ran_gen=, which makes new data, and takes no strata.')
        _check_takes(ran_gen, "ran_gen", ["the data", "mle"], {})
        _check_takes(statistic, "statistic", ["the data"], options)
        # R's functions work on copies, so one ported from R may well write into its argument.
        draws = (statistic(ran_gen(_copied(data), mle), **options) for _ in range(R))
        first = statistic(_copied(data), **options)
        return Bootstrap(data, first, draws, R, "PARAMETRIC", f'{call}, sim = "parametric")')
    if ran_gen is not None or mle is not None:
        raise RglmError('ran_gen= and mle= are for sim="parametric".')
    _check_takes(statistic, "statistic", ["the data", "the rows' positions"], options)
    if not isinstance(data, Sized) or isinstance(data, str | dict) or not len(data):
        raise RglmError("data must be a frame, a matrix or a vector with at least one row.")
    if R * len(data) > _MOST_POSITIONS:
        raise RglmError(
            f"{R:,} resamples of {len(data):,} rows are past the limit of {_MOST_POSITIONS:,} rows in all. "
            "Lower R, or use vcovHC()."
        )
    of_rows = partial(statistic, _copied(data), **options)
    return RowBootstrap(data, of_rows, R, _strata(strata, data), f"{call})")


def _check_takes(function: Callable[..., Any], name: str, given: list[str], options: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind(*given, **options)
    except TypeError as error:
        raise RglmError(
            f"{name} must take {', '.join(given)} and any further arguments given: {error}. "
            "boot() itself takes only R, sim, strata, ran_gen and mle."
        ) from None


def _copied(data: Any) -> Any:
    return data.copy() if isinstance(data, pd.DataFrame | pd.Series | np.ndarray | list) else data

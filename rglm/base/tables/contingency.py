"""Contingency tables: pandas objects that print as R's tables. Their labels are R's strings."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rglm.base.factors.levels import encode
from rglm.printing.frame_text import cells, is_number_like, is_unnamed, labels
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.layout import justified, matrix_text, vector_text
from rglm.printing.options import settings
from rglm.printing.subscripts import by_labels
from rglm.support.conditions import RglmError

NA_LABEL = "<NA>"


class Table(NamedVector):
    """A one-way table or, with one index level for each way, a table of three ways or more."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    @property
    def _constructor_expanddim(self) -> type["TwoWayTable"]:
        return TwoWayTable

    def _part(self, keys: tuple[Any, ...]) -> Any:
        """R's `x["a", , "c"]`. A way that is given one label is dropped."""
        array, axes = as_array(self)
        kept: list[pd.Index] = []
        for axis, key in zip(axes, by_labels(keys, axes), strict=True):
            chosen = pd.Series(np.arange(len(axis)), axis).loc[key]
            array = array.take(chosen, axis=len(kept))
            kept += [chosen.index] if np.ndim(chosen) else []
        return from_array(array, kept) if kept else array

    if not TYPE_CHECKING:  # which keeps pandas' overloads

        def __getitem__(self, key):
            if self.index.nlevels > 1 and isinstance(key, tuple | int):
                return self._part(key if isinstance(key, tuple) else (key,))
            return super().__getitem__(key)

    def _frame(self) -> pd.DataFrame:
        if self.index.nlevels == 1:
            return pd.Series(self).to_frame("Freq")
        frame = pd.Series(self).rename("Freq").reset_index(allow_duplicates=True)
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))

    def __repr__(self) -> str:
        if not is_number_like(self.dtype) or self.size > settings.max_print or not self.index.is_unique:
            return super().__repr__()
        return table_text(*as_array(self))


class TwoWayTable(NamedMatrix):
    """A two-way table. The names of its axes are the names of the variables."""

    @property
    def _constructor(self) -> type["TwoWayTable"]:
        return TwoWayTable

    def __repr__(self) -> str:
        plain = self.index.nlevels == self.columns.nlevels == 1 and all(map(is_number_like, self.dtypes))
        # Shares or expected counts of a matrix without names print as that matrix does.
        plain = plain and not any(is_unnamed(axis) and axis.name is None for axis in self.axes)
        if not plain or self.size > settings.max_print or self.to_numpy().dtype == object:
            return super().__repr__()
        return table_text(*as_array(self))


def as_array(table: pd.Series | pd.DataFrame) -> tuple[NDArray[Any], list[pd.Index]]:
    """The cells of a table, one dimension for each way, and the labels of each. An absent cell is 0."""
    if isinstance(table, pd.DataFrame) or not isinstance(table.index, pd.MultiIndex):
        return table.to_numpy(), list(table.axes)
    index, values = table.index, table.to_numpy()
    if not index.is_unique:
        raise RglmError(
            f"The table has the cell {index[index.duplicated()][0]} more than once. Add those up first, with "
            "xtabs() or groupby()."
        )
    places, codes = zip(*map(pd.factorize, index.codes), strict=True)
    axes = [index.unique(way) for way in range(index.nlevels)]
    array = np.zeros([len(axis) for axis in axes], dtype=values.dtype)
    array[places] = values
    is_ours = isinstance(table, NamedVector)
    if is_ours and np.array_equal(np.ravel_multi_index(places, array.shape), np.arange(array.size)):
        return array, axes
    # The order in which labels first appear depends on the counts, and would turn an odds ratio over.
    ranks = codes if is_ours else [encode(axis)[0] for axis in axes]
    orders = [np.lexsort((rank, rank < 0)) for rank in ranks]
    return array[np.ix_(*orders)], [axis[order] for axis, order in zip(axes, orders, strict=True)]


def combinations(axes: Sequence[pd.Index]) -> pd.Index:
    """A label for each cell of these ways, of which the last varies fastest."""
    if len(axes) == 1:
        return axes[0]
    # pandas would sort the levels, which alone keep the order once some cells are left out.
    codes, levels = zip(*(pd.factorize(axis, use_na_sentinel=False) for axis in axes), strict=True)
    return pd.MultiIndex.from_product(codes, names=[axis.name for axis in axes]).set_levels(levels)


def margin_sums(array: NDArray[Any], ways: Sequence[int]) -> NDArray[Any]:
    """The sums over all but these ways, which come in the order given."""
    others = tuple(range(len(ways), array.ndim))
    return np.asarray(np.moveaxis(array, ways, range(len(ways))).sum(axis=others))


def from_array(array: NDArray[Any], axes: Sequence[pd.Index]) -> Table | TwoWayTable:
    """The table with these cells and labels."""
    if len(axes) == 2:
        return TwoWayTable(array, index=axes[0], columns=axes[1])
    return Table(array.ravel(), index=combinations(axes), name="Freq")


def two_way(
    counts: ArrayLike,
    row_levels: Sequence[str],
    column_levels: Sequence[str],
    row_title: str = "",
    column_title: str = "",
) -> TwoWayTable:
    """A two-way table of counts that are already made."""
    rows = pd.Index(row_levels, name=row_title or None)
    return TwoWayTable(np.asarray(counts), rows, pd.Index(column_levels, name=column_title or None))


def table_text(array: NDArray[Any], axes: Sequence[pd.Index]) -> str:
    """R's `print` of a table. All cells share one format, and those that are undefined stay blank."""
    if array.size == 0:
        return f"< table of extent {' x '.join(map(str, array.shape))} >"
    values = pd.Series(array.ravel())
    texts = np.where(values.isna(), "", justified(cells(values), "right")).reshape(array.shape)
    titles = ["" if axis.name is None else str(axis.name) for axis in axes]
    names = [labels(axis) for axis in axes]
    if len(axes) == 1:
        return f"{titles[0]}\n{vector_text(texts.tolist(), names[0])}"
    if len(axes) == 2:
        return _slice_text(texts, names, titles)
    slices = []
    for backwards in product(*(range(size) for size in array.shape[:1:-1])):
        at = backwards[::-1]
        shown = [names[way][level].replace(NA_LABEL, "NA") for way, level in enumerate(at, 2)]
        heading = ", ".join(f"{title} = {name}" for title, name in zip(titles[2:], shown, strict=True))
        slices.append(f", , {heading}\n\n{_slice_text(texts.T[backwards].T, names, titles)}\n")
    return "\n".join(slices)


def _slice_text(texts: NDArray[np.str_], names: list[list[str]], titles: list[str]) -> str:
    # R keeps the line and the indent of the titles even when there are none.
    column_title = titles[1] or ("" if titles[0] else " ")
    return matrix_text(texts.T.tolist(), names[0], names[1], row_title=titles[0], column_title=column_title)

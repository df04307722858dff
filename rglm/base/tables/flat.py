"""A table of any number of ways, laid flat as R's "ftable"."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rglm.base.tables.contingency import NA_LABEL, Table, as_array, combinations, margin_sums
from rglm.printing.frame_text import cells, is_number_like, labels
from rglm.printing.labelled import RFrame
from rglm.printing.layout import justified, visible
from rglm.printing.markup import Element, Grid
from rglm.printing.options import settings


def _ways(axis: pd.Index) -> list[pd.Index]:
    """The label of each row along each way. An axis that is not a MultiIndex, and has no title, has none."""
    has_ways = isinstance(axis, pd.MultiIndex) or axis.name is not None or list(axis) != [""]
    return [axis.get_level_values(level) for level in range(axis.nlevels * has_ways)]


def _margin(axis: pd.Index) -> tuple[list[str], list[list[str]]]:
    """The title and the labels of each way. A label is shown where it, or one further out, changes."""
    titles, shown, changes = [], [], np.arange(len(axis)) == 0
    for way in _ways(axis):
        names = np.array([visible(name.replace(NA_LABEL, "NA")) for name in labels(way)])
        changes[1:] |= names[1:] != names[:-1]
        titles.append("" if way.name is None else str(way.name))
        shown.append(np.where(changes, names, "").tolist())
    return titles, shown


class FlatTable(RFrame):
    """A DataFrame with a level of its index, or of its columns, for each way of a table."""

    @property
    def _constructor(self) -> type["FlatTable"]:
        return FlatTable

    def _is_table(self) -> bool:
        return 0 < self.size <= settings.max_print and all(map(is_number_like, self.dtypes))

    def _sheet(self, digits: int | None) -> tuple[list[list[str]], list[list[str]]]:
        """The columns of labels, and those of numbers, each from its heading down."""
        (row_titles, row_labels), (column_titles, column_labels) = _margin(self.index), _margin(self.columns)
        texts = np.reshape(justified(cells(pd.Series(self.to_numpy().ravel()), digits), "right"), self.shape)
        above = [""] * len(column_titles)
        stub = [[*above, title, *names] for title, names in zip(row_titles, row_labels, strict=True)]
        body = [
            [*(way[j] for way in column_labels), "", *column] for j, column in enumerate(texts.T.tolist())
        ]
        return [*stub, column_titles + [""] * (len(self) + 1)], body

    def _blocks(self, digits: int | None) -> list[Element]:
        if not self._is_table():
            return super()._blocks(digits)
        stub, body = self._sheet(digits)
        header, *rows = ([cell.strip() for cell in row] for row in zip(*stub, *body, strict=True))
        return [Grid(header, rows, tuple(range(len(stub))))]

    def __repr__(self) -> str:
        if not self._is_table():
            return repr(self._frame())
        stub, body = self._sheet(None)
        columns = [*map(justified, stub), *(justified(column, "right") for column in body)]
        return "\n".join(map(" ".join, zip(*columns, strict=True)))


def flatten(
    array: NDArray[Any], axes: Sequence[pd.Index], rows: Sequence[int], columns: Sequence[int]
) -> FlatTable:
    """The ways at the positions `rows` down the side, and `columns` across. Any others are summed over."""
    index, header = (combinations([axes[at] for at in ways] or [pd.Index([""])]) for ways in (rows, columns))
    return FlatTable(margin_sums(array, [*rows, *columns]).reshape(len(index), len(header)), index, header)


def unflatten(flat: FlatTable) -> tuple[NDArray[Any], list[pd.Index]]:
    """`as_array` of a flat table: the ways of its rows, then those of its columns."""
    height, width = flat.shape
    ways = [way.repeat(width) for way in _ways(flat.index)]
    ways += [way[np.tile(np.arange(width), height)] for way in _ways(flat.columns)]
    return as_array(Table(flat.to_numpy().ravel(), pd.MultiIndex.from_arrays(ways)))

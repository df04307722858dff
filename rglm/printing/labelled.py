"""Series and data frames that print as R's vectors, matrices and data frames, and are otherwise pandas'."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, cast, overload

import numpy as np
import pandas as pd

from rglm.printing import markup
from rglm.printing.frame_text import (
    data_frame_text,
    frame_grid,
    is_number_like,
    is_printable,
    is_unnamed,
    matrix_frame_text,
    series_text,
)
from rglm.printing.markup import Element, Grid
from rglm.printing.numbers import round_half_even
from rglm.printing.options import Digits, settings
from rglm.printing.report import Target, deliver
from rglm.printing.subscripts import (
    by_labels,
    column_refusal,
    counts,
    is_pair,
    number_refusal,
    vector_refusal,
)
from rglm.support.boundary import check_methods
from rglm.support.conditions import RglmError

if TYPE_CHECKING:
    _Series = pd.Series[Any]
else:
    _Series = pd.Series

# With more rows than this, a notebook's table and a result for each row of the data are shortened.
LONG = 500
_NOTEBOOK_CELLS = 10_000


def _without_labels(block: Element) -> Element:
    if not isinstance(block, Grid):
        return block
    return Grid(block.header[1:], [row[1:] for row in block.rows], [column - 1 for column in block.left])


def _for_product(names: pd.Index, other: Any) -> Any:
    """The right side of a matrix product, with its rows in the order of the left side's `names`.

    The same names pair by name. Others pair by position, as in R, unless a shared one would be misplaced.
    """
    if np.ndim(other) and len(other) != len(names):
        raise RglmError(f"A product needs as many rows as columns, not {len(other)} and {len(names)}.")
    if not isinstance(other, pd.Series | pd.DataFrame):
        return other
    if names.is_unique and names.isin(other.index).all():
        return other.loc[names]
    misplaced = [
        a for a, b in zip(names, other.index, strict=True) if a != b and a != "" and a in other.index
    ]
    if misplaced and not (is_unnamed(names) or is_unnamed(other.index)):
        raise RglmError(
            f"'{misplaced[0]}' has different places on the two sides of the product. Put them in one order, "
            "or pair them by position with .to_numpy()."
        )
    return other.set_axis(names)


class Tabular:
    """Writes a pandas subclass into documents and notebooks. A subclass may write its own `_blocks`."""

    def _frame(self) -> pd.DataFrame:
        """The same values in a plain data frame."""
        if isinstance(self, pd.Series):
            return pd.Series(self).to_frame("" if self.name is None else self.name)
        assert isinstance(self, pd.DataFrame)
        return pd.DataFrame(self)

    def dot(self, other: Any) -> Any:
        """R's `%*%`, which is also written `@`."""
        return super().dot(_for_product(cast(Any, self).axes[-1], other))  # type: ignore[misc]

    def _blocks(self, digits: int | None) -> list[Element]:
        return [frame_grid(self._frame(), digits)]

    def _document(self, digits: int | None, index: bool) -> list[Element]:
        blocks = self._blocks(digits)
        return blocks if index else [_without_labels(block) for block in blocks]

    @overload
    def to_markdown(self, buf: None = None, *, digits: int | None = None, index: bool = True) -> str: ...
    @overload
    def to_markdown(self, buf: Target, *, digits: int | None = None, index: bool = True) -> None: ...
    def to_markdown(
        self, buf: Target | None = None, *, digits: Digits | None = None, index: bool = True
    ) -> str | None:
        """This table as Markdown with R's numbers: returned, or written to the path or file `buf`."""
        return deliver(markup.to_markdown(self._document(digits, index)), buf)

    @overload
    def to_latex(self, buf: None = None, *, digits: int | None = None, index: bool = True) -> str: ...
    @overload
    def to_latex(self, buf: Target, *, digits: int | None = None, index: bool = True) -> None: ...
    def to_latex(
        self, buf: Target | None = None, *, digits: Digits | None = None, index: bool = True
    ) -> str | None:
        """This table as LaTeX with R's numbers: returned, or written to the path or file `buf`."""
        return deliver(markup.to_latex(self._document(digits, index)), buf)

    @overload
    def to_html(self, buf: None = None, *, digits: int | None = None, index: bool = True) -> str: ...
    @overload
    def to_html(self, buf: Target, *, digits: int | None = None, index: bool = True) -> None: ...
    def to_html(
        self, buf: Target | None = None, *, digits: Digits | None = None, index: bool = True
    ) -> str | None:
        """This table as HTML with R's numbers: returned, or written to the path or file `buf`."""
        return deliver(markup.to_html(self._document(digits, index)), buf)

    def __repr__(self) -> str:
        """pandas' text, with every column."""
        return self._frame().to_string(
            max_rows=LONG, min_rows=20, line_width=settings.width, show_dimensions=len(self._frame()) > LONG
        )

    def _repr_html_(self) -> str | None:
        frame = self._frame()
        if len(frame) > LONG or frame.size > _NOTEBOOK_CELLS or not _is_flat(frame):
            html: str | None = frame._repr_html_()  # type: ignore[operator]
            return None if html is None else markup.without_mathematics(html)
        return self.to_html()


check_methods(Tabular)


def _is_flat(table: "pd.Series[Any] | pd.DataFrame") -> bool:
    """Whether every axis has one level of labels, as R's have."""
    return all(axis.nlevels == 1 for axis in table.axes)


class NamedVector(Tabular, _Series):  # type: ignore[misc]
    """A pandas Series that prints as R's named vector, such as `c(a = 1.5, b = 20)`.

    >>> from rglm import *
    >>> NamedVector({"a": 1.5, "b": 20}) / 3
           a        b
    0.500000 6.666667
    """

    @property
    def _constructor(self) -> type["NamedVector"]:
        return NamedVector

    @property
    def _constructor_expanddim(self) -> type["NamedMatrix"]:
        return NamedMatrix

    def round(self, decimals: int = 0, *args: Any, **kwargs: Any) -> Self:
        """Round as R does, which differs from NumPy at some halves: 0.8875 gives 0.887."""
        rounded = super().round(decimals, *args, **kwargs)
        if self.dtype == np.float64:
            rounded.iloc[:] = round_half_even(self, decimals)
        return cast(Self, rounded)

    if not TYPE_CHECKING:  # which keeps pandas' overloads

        def __getitem__(self, key):
            if counts(key, self.index):  # pandas 2 would count from 0
                raise number_refusal([key], [self.index])
            try:
                return super().__getitem__(key)
            except KeyError as error:
                raise vector_refusal(key, self.index) or error from None

        def __setitem__(self, key, value):
            if counts(key, self.index):
                raise number_refusal([key], [self.index])
            super().__setitem__(key, value)

    def __repr__(self) -> str:
        return series_text(self) if is_printable(self) else repr(pd.Series(self))


class RFrame(Tabular, pd.DataFrame):  # type: ignore[misc]
    """A pandas DataFrame that prints as R's data frame."""

    @property
    def _constructor(self) -> type["RFrame"]:
        return RFrame

    def round(self, decimals: Any = 0, *args: Any, **kwargs: Any) -> Self:
        """Round as R does, which differs from NumPy at some halves: 0.8875 gives 0.887."""
        rounded = super().round(decimals, *args, **kwargs)
        for position, (name, column) in enumerate(self.items()):
            places = decimals.get(name) if isinstance(decimals, dict | pd.Series) else decimals
            if column.dtype == np.float64 and places is not None:
                rounded.iloc[:, position] = round_half_even(column, places)
        return rounded

    if not TYPE_CHECKING:  # which keeps pandas' overloads

        def __getitem__(self, key):
            if is_pair(key, self):
                return self.loc[by_labels(key, self.axes)]
            try:
                return super().__getitem__(key)
            except KeyError as error:
                raise column_refusal(key, self) or error from None

        def __setitem__(self, key, value):
            if is_pair(key, self):
                self.loc[by_labels(key, self.axes)] = value
            else:
                super().__setitem__(key, value)

    def __repr__(self) -> str:
        return data_frame_text(self) if _is_flat(self) else repr(self._frame())


class NamedMatrix(RFrame):
    """A pandas DataFrame that prints as R's `matrix` with dimnames. Its rows and columns are NamedVectors.

    >>> from rglm import *
    >>> NamedMatrix([[1.5, 2e-10], [30, 4]], index=["a", "b"], columns=["x", "y"])
         x     y
    a  1.5 2e-10
    b 30.0 4e+00
    """

    _constructor_sliced = NamedVector

    @property
    def _constructor(self) -> type["NamedMatrix"]:
        return NamedMatrix

    def __repr__(self) -> str:
        if _is_flat(self) and all(map(is_number_like, self.dtypes)):
            return matrix_frame_text(self)
        return super().__repr__()


def _by_row(matrix: pd.DataFrame, other: Any) -> Any:
    """A vector with a value for each row, in their order; None if it is none, or may be for the columns."""
    if isinstance(other, pd.Series):
        labels = other.index
        fits_rows, fits_columns = (
            axis.equals(labels) or (axis.is_unique and len(axis) == len(labels) and set(axis) == set(labels))
            for axis in matrix.axes
        )
        # A square table's two margins differ only in their titles.
        is_titled = labels.name is not None and labels.name == matrix.index.name != matrix.columns.name
        return other.reindex(matrix.index) if fits_rows and (is_titled or not fits_columns) else None
    is_vector = isinstance(other, list | tuple | np.ndarray) and np.ndim(other) == 1
    return other if is_vector and len(other) == len(matrix) != matrix.shape[1] else None


def _operator(name: str) -> Callable[[NamedMatrix, Any], Any]:
    """R pairs a vector with the rows. pandas pairs it with the columns, and gives NaN if it is not theirs."""

    def operate(self: NamedMatrix, other: Any) -> Any:
        if (values := _by_row(self, other)) is None:
            return getattr(RFrame, f"__{name}__")(self, other)
        return getattr(RFrame, name)(self, values, axis=0)

    return operate


_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow"
for _name in (*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC), "lt", "le", "gt", "ge"):
    setattr(NamedMatrix, f"__{_name}__", _operator(_name))

"""Choices of rows, marked so that positions from 0 and R's row numbers are not taken for each other."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from rglm.support.arrays import Ints
from rglm.support.caller import caller_depth
from rglm.support.conditions import RglmError

_SET_OPERATIONS = {np.concatenate, np.append, np.hstack, np.delete, np.unique}
_SET_OPERATIONS |= {np.setdiff1d, np.union1d, np.intersect1d, np.setxor1d}


class _ChosenRows(np.ndarray[Any, np.dtype[np.intp]]):
    """Its parts and unions keep its class; arithmetic gives a plain array."""

    def _is_in_users_hands(self) -> bool:
        """Is the operator that asks on the user's own line? In a column of pandas, these are just numbers."""
        return self.dtype.kind == "i" and caller_depth() == 2

    def __neg__(self) -> Any:
        return self._refuse_complement() if self._is_in_users_hands() else -np.asarray(self)

    def __invert__(self) -> Any:
        return self._refuse_complement() if self._is_in_users_hands() else ~np.asarray(self)

    def _refuse_complement(self) -> NoReturn:
        rows = "rows" if isinstance(self, Positions) else "rows - 1"
        raise RglmError(
            "In Python, -rows and ~rows count from the end; they do not leave rows out. For the other rows "
            f"of d, write d.iloc[np.delete(np.arange(len(d)), {rows})]. For negative numbers, write 0 - rows."
        )

    def __sub__(self, other: Any) -> Any:
        difference = np.asarray(self) - other
        if not (isinstance(other, int) and other == 1 and self._is_in_users_hands()):
            return difference
        if isinstance(self, Positions):
            raise RglmError("These positions count from 0 already: give them to .iloc as they are.")
        return as_positions(difference)

    __isub__ = __sub__

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array) if array.ndim else np.asarray(array)[()]

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(func, types, args, kwargs)
        is_whole = isinstance(result, np.ndarray) and result.dtype.kind == "i"
        if func is np.delete and is_whole and args and not isinstance(args[0], _ChosenRows):
            # What is left of a column is no choice of rows; what is left of 0..n-1 is.
            is_whole = np.array_equal(args[0], np.arange(len(args[0])))
        return result.view(type(self)) if is_whole and func in _SET_OPERATIONS else result

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Positions(_ChosenRows):
    """From 0, for `.iloc`."""


class RowNumbers(_ChosenRows):
    """From 1, as R draws them."""


def as_positions(rows: Ints) -> Ints:
    return rows.view(Positions)


def refuse_positions(name: str, value: object) -> None:
    """Stop a variable that holds positions from 0 before an R expression reads it as numbers from 1."""
    parts = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else [value]
    if Positions in map(type, parts):
        raise RglmError(
            f"'{name}' holds row positions from 0, but inside a string rows count from 1, as in R. Choose "
            "the rows with data.iloc[...] instead."
        )

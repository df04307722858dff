"""Which rows of the data a model is fitted on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from rglm.design.terms import FrameTerms, Key
from rglm.printing.row_matrix import RowVector
from rglm.rlang.evaluate import about
from rglm.rlang.functions.indexing import positions_of
from rglm.rlang.learner import Value, literal
from rglm.rlang.vector import missing_rows
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError

Rows = TypeVar("Rows", pd.Series, pd.DataFrame)


class Selection(NamedTuple):
    """`positions` are rows of the data, or None for all of them, and `index` has their labels.

    Under na.exclude, `offered` has the labels before incomplete rows went, and `kept` marks the others.
    """

    positions: Ints | None
    index: pd.Index  # type: ignore[assignment]
    n_missing: int = 0
    offered: pd.Index | None = None
    kept: Bools | None = None

    def pad(self, rows: Rows) -> Rows:
        """Under na.exclude, put the rows with missing values back as NaN."""
        if self.offered is None or self.kept is None:
            return rows
        by_position = rows.set_axis(np.flatnonzero(self.kept))
        return by_position.reindex(range(len(self.kept))).set_axis(self.offered)

    def labelled(self, values: Floats) -> pd.Series[float]:
        """A value for each fitted row, with its label, and padded."""
        return self.pad(RowVector(values, self.index))


def checked_lengths(values: Mapping[Key, Value], terms: FrameTerms, size: int) -> dict[Key, Value]:
    """All but the subset, of one length, with weights and offsets that are numbers."""
    checked = {key: value for key, value in values.items() if key != "subset"}
    for key in ("weights", *terms.offsets):
        if key in checked:
            vector, node, _ = checked[key]
            with about(terms.name(key)):
                if vector.numbers().ndim != 1:
                    raise RglmError("one column is needed, but this is a matrix.")
            if node is None and vector.size == 1:
                checked[key] = Value(vector.holding(np.full(size, vector.numbers()[0])), literal(vector))
    for key, value in checked.items():
        if value.vector.size != size:
            first = next(iter(terms.names.values()), "the data")
            raise RglmError(
                f"The lengths differ: {first} has {size:,} values and {terms.name(key)} has "
                f"{value.vector.size:,}."
            )
    return checked


def take_rows(value: Value, positions: Ints) -> Value:
    vector = value.vector
    return Value(vector.holding(vector.data[positions]), value.node, value.contrast)


def choose_rows(
    values: Mapping[Key, Value], terms: FrameTerms, index: pd.Index, na_action: str, rows: Selection | None
) -> tuple[dict[Key, Value], Selection, dict[str, int]]:
    """The values on the rows to fit, those rows, and how many missing values each variable had.

    `rows` are those of an earlier fit, which must be kept exactly.
    """
    chosen = checked_lengths(values, terms, len(index))
    positions = None if rows is None else rows.positions
    if rows is None and "subset" in values:
        with about("subset"):
            positions = positions_of(values["subset"].vector, len(index))
    suspects = {key: found for key, v in chosen.items() if (found := missing_rows(v.vector)) is not None}
    offered = slice(None) if positions is None else positions
    flags = {terms.name(key): found[offered] for key, found in suspects.items()}
    if positions is not None:
        flags["subset"], index = positions < 0, index[positions]
    counts = {name: count for name, found in flags.items() if (count := int(np.count_nonzero(found)))}
    selection = rows or Selection(positions, index)
    if counts:
        name, count = next(iter(counts.items()))
        if rows is not None:
            raise RglmError(
                f"{name} has missing values in {count:,} of the rows that the model was fitted on, so the "
                "two models could not be compared. Drop those rows from the data, and fit again."
            )
        if na_action in ("na.fail", "na.pass"):
            raise RglmError(f'{name} has missing values in {count:,} rows, and na_action is "{na_action}".')
        kept = ~np.any(list(flags.values()), axis=0)
        positions = np.flatnonzero(kept) if positions is None else positions[kept]
        padding = (index, kept) if na_action == "na.exclude" else (None, None)
        selection = Selection(positions, index[kept], len(kept) - len(positions), *padding)
    chosen = {key: value for key, value in chosen.items() if key not in terms.subtracted}
    if positions is not None:
        chosen = {key: take_rows(value, positions) for key, value in chosen.items()}
    _check_values(chosen, [key for key in suspects if key in chosen], terms, selection.index)
    return chosen, selection, counts


def _check_values(
    values: Mapping[Key, Value], suspects: Sequence[Key], terms: FrameTerms, index: pd.Index
) -> None:
    for key in suspects:
        data = values[key].vector.data
        infinite = np.nonzero(np.isinf(data))[0]
        if len(infinite):
            first = "-Inf" if data[np.isinf(data)][0] < 0 else "Inf"
            raise RglmError(
                f"{terms.name(key)} has infinite values ({first}), first in the row labelled "
                f"{index[infinite[0]]}. Leave those rows out with subset=, or change the values."
            )
    if "weights" in values and (negative := np.flatnonzero(values["weights"].vector.data < 0)).size:
        raise RglmError(f"weights must not be negative, as in the row labelled {index[negative[0]]}.")


def check_some_rows(n_rows: int, counts: Mapping[str, int], has_subset: bool) -> None:
    if n_rows:
        return
    if counts:
        worst = max(counts, key=counts.__getitem__)
        reason = f"every row has a missing value, and {worst} is missing in {counts[worst]:,}"
    else:
        reason = "the subset leaves none" if has_subset else "the data has none"
    raise RglmError(f"There are no rows to fit: {reason}.")

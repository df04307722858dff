"""A pandas categorical that prints and compares as an R factor does."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.vectors import label_of, labels_of
from rglm.printing.frame_text import OMITTED
from rglm.printing.layout import display_width, justified, vector_text, visible
from rglm.printing.options import settings

# What R reserves on the line of levels for its title, a count and an ellipsis.
_RESERVED_WIDTH = 15


class Factor(pd.Categorical):
    """What `factor` makes. As in R, the level 1 equals both `1` and `"1"`."""

    def __repr__(self) -> str:
        labels = [visible(label) for label in labels_of(self.categories)]
        shown = self.codes[: settings.max_print]
        cells = np.array([*labels, "<NA>"], dtype=object)[shown].tolist()
        body = vector_text(justified(cells)) if cells else "ordered()" if self.ordered else "factor()"
        if len(shown) < len(self):
            body += "\n" + OMITTED.format(f"{len(self) - len(shown)} entries")
        return f"{body}\n{_levels_line(labels, ' < ' if self.ordered else ' ')}"

    def _in_own_terms(self, other: Any) -> Any:
        """`other`, with each value that R would take for a level replaced by that category."""
        if isinstance(other, pd.Categorical | pd.Series | pd.Index | pd.DataFrame) or np.ndim(other) > 1:
            return other
        is_scalar = np.ndim(other) == 0
        values = pd.Index([other] if is_scalar else other)
        if (values.dtype.kind == "O") == (self.categories.dtype.kind == "O"):
            return other
        category_of = dict(zip(labels_of(self.categories), self.categories, strict=True))
        codes, distinct = pd.factorize(values)
        own = np.array([*(category_of.get(label_of(value), value) for value in distinct), None], dtype=object)
        return own[codes[0]] if is_scalar else own[codes]

    def __eq__(self, other: object) -> Any:
        return super().__eq__(self._in_own_terms(other))

    def __ne__(self, other: object) -> Any:
        return super().__ne__(self._in_own_terms(other))

    def __lt__(self, other: object) -> Any:
        return super().__lt__(self._in_own_terms(other))

    def __le__(self, other: object) -> Any:
        return super().__le__(self._in_own_terms(other))

    def __gt__(self, other: object) -> Any:
        return super().__gt__(self._in_own_terms(other))

    def __ge__(self, other: object) -> Any:
        return super().__ge__(self._in_own_terms(other))

    def isin(self, values: Any) -> Any:
        return super().isin(self._in_own_terms(list(values)))


def _levels_line(labels: list[str], separator: str) -> str:
    widths = accumulate(display_width(label) + len(separator) for label in labels)
    fitting = max(1, sum(width <= settings.width - _RESERVED_WIDTH for width in widths))
    if fitting >= len(labels):
        return "Levels: " + separator.join(labels)
    shown = [*labels[: max(1, fitting - 1)], "...", *(labels[-1:] if fitting > 1 else [])]
    return f"{len(labels)} Levels: " + separator.join(shown)

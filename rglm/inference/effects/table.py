"""From estimates to marginaleffects' table: the rows that are compared, their tests, and the layout."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from math import inf
from typing import Literal, TypeVar

import numpy as np
import pandas as pd
import scipy

from rglm.base.vectors import as_numbers, label_of
from rglm.contract.capabilities import HasPredictors, two_sided
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import checked_df, wald_limits
from rglm.inference.effects.delta import Average
from rglm.inference.effects.estimability import NOT_ESTIMABLE, EstimableRows, separation_notes
from rglm.inference.effects.grid import crossing
from rglm.printing.frame_text import cells, is_number_like
from rglm.printing.labelled import RFrame
from rglm.printing.layout import justified, matrix_text, visible
from rglm.printing.markup import Element, Grid
from rglm.printing.numbers import format_number, format_pval
from rglm.support.arguments import match_arg
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

FIGURES = ("estimate", "std.error", "statistic", "p.value", "s.value", "conf.low", "conf.high", "df")
Transform = Literal["exp", "ln"] | Callable[[float], float] | None
PAIRINGS = ("reference", "sequential", "pairwise", "revreference", "revsequential", "revpairwise", "minmax")
Item = TypeVar("Item")
_LONGEST_IN_FULL, _ROWS_AT_EACH_END = 30, 5


class EffectsTable(RFrame):
    """A DataFrame with marginaleffects' columns, which prints in its layout while it has them all."""

    _metadata = ["scale", "conf_level", "remarks", "title", "null", "_names", "_unprinted"]  # noqa: RUF012
    scale = "response"
    conf_level = 0.95
    remarks: tuple[str, ...] = ()
    title = "Estimate"
    null: float | None = None
    """The value that means no effect. Predictions have none."""
    _names: tuple[str, ...] = ()
    _unprinted: tuple[str, ...] = ()

    @property
    def _constructor(self) -> type[EffectsTable]:
        return EffectsTable

    def _is_whole(self) -> bool:
        return not self.empty and tuple(self.columns) == self._names

    def _is_constant(self, name: str) -> bool:
        return name in self and name not in self._unprinted and self[name].nunique() == 1

    def _headings(self) -> dict[str, str | None]:
        """Each column's heading, or None for one that is left out."""
        is_t = "df" in self and bool(np.isfinite(self["df"]).any())
        letter, tail = "t" if is_t else "z", 50 * (1 - self.conf_level)
        tests, limits = [letter, f"Pr(>|{letter}|)", "S"], [f"{tail:.1f} %", f"{100 - tail:.1f} %"]
        names = ["Estimate", "Std. Error", *tests, *limits, "Df" if is_t else None]
        headings = dict(zip(FIGURES, names, strict=True))
        headings["group"] = "Group" if self.scale == "probs" else "group"
        headings["hypothesis"] = "Hypothesis"
        for name in ("term", "contrast"):
            headings[name] = None if self._is_constant(name) else name.title()
        return headings | dict.fromkeys(self._unprinted)

    def _cells(self, name: str, digits: int) -> list[str]:
        column = self[name]
        if name == "p.value":
            return format_pval(column, digits, eps=0.001)
        if name == "s.value":
            return [f"{value:.1f}" if np.isfinite(value) else format_number(value) for value in column]
        if is_number_like(column.dtype):
            return cells(column, digits)
        return justified(
            ["NA" if gap else visible(cell) for cell, gap in zip(cells(column), column.isna(), strict=True)]
        )

    def _shown(self, digits: int) -> dict[str, list[str]]:
        headings = self._headings()
        return {
            head: self._cells(name, digits) for name in self.columns if (head := headings.get(name, name))
        }

    def _notes(self) -> list[str]:
        """A term or a contrast that is the same in every row is said once, under the table."""
        term, contrast = (
            [f"{title}: {self[name].iloc[0]}"] if self._is_constant(name) else []
            for name, title in (("term", "Term"), ("contrast", "Comparison"))
        )
        return [*term, f"Type: {self.scale}", *contrast, *self.remarks]

    def __repr__(self) -> str:
        if not self._is_whole():
            return super().__repr__()
        shown, is_long = self._shown(3), len(self) > _LONGEST_IN_FULL
        columns = [c[:_ROWS_AT_EACH_END] + c[-_ROWS_AT_EACH_END:] if is_long else c for c in shown.values()]
        lines = matrix_text(columns, [""] * len(columns[0]), list(shown)).split("\n")
        if is_long:
            omitted = len(self) - 2 * _ROWS_AT_EACH_END
            lines.insert(_ROWS_AT_EACH_END + 1, f"--- {omitted} rows omitted. See .to_string() ---")
        return "\n".join(["", *lines, "", *self._notes(), ""])

    def _document(self, digits: int | None, index: bool) -> list[Element]:
        if not self._is_whole():
            return super()._document(digits, index)
        shown = self._shown(digits or 3)
        rows = [[cell.strip() for cell in row] for row in zip(*shown.values(), strict=True)]
        return [Grid(list(shown), rows, range(list(shown).index("Estimate"))), "\n".join(self._notes())]


def paired(
    items: Sequence[Item], how: str, argument: str, check: Callable[[int], object]
) -> list[tuple[Item, Item]]:
    """Each pair starts with the one that is subtracted. `check` may refuse their number beforehand."""
    how = match_arg(how, PAIRINGS, argument)
    check(len(items) * (len(items) - 1) // 2 if how.endswith("pairwise") else len(items) - 1)
    pairs = {
        "reference": ((items[0], other) for other in items[1:]),
        "sequential": pairwise(items),
        "pairwise": combinations(items, 2),
        "minmax": [(items[0], items[-1])],
    }[how.removeprefix("rev")]
    return [(high, low) if how.startswith("rev") else (low, high) for low, high in pairs]


def _differences(keys: pd.DataFrame, averages: Average, hypothesis: str) -> tuple[pd.DataFrame, Average]:
    """The differences between rows that a `hypothesis` such as "~ pairwise" asks for."""
    if len(keys) < 2:
        raise RglmError(
            f'hypothesis="{hypothesis}" compares rows, and there is only one. Give groups in by=.'
        )
    how, width = hypothesis.strip(" ~"), averages.gradient.shape[1]
    low, high = np.transpose(paired(range(len(keys)), how, "hypothesis", lambda n: crossing([n], width)))
    varied = keys.loc[:, keys.nunique(dropna=False) > 1].astype(object)
    labels = [" ".join(map(label_of, row)) for row in varied.to_numpy()]
    names = [f"({labels[one]}) - ({labels[other]})" for one, other in zip(high, low, strict=True)]
    return pd.DataFrame({"hypothesis": names}), averages.take(high).less(averages.take(low))


class EffectInference:
    """marginaleffects' arguments for errors, tests and limits. `vcov=False` leaves those out."""

    def __init__(
        self, model: HasPredictors, vcov: Vcov, conf_level: float, df: float, hypothesis: float | str
    ) -> None:
        self.model, self.level, self.df, self.hypothesis = model, conf_level, checked_df(df), hypothesis
        self.covariance = None if vcov is False else ChosenCovariance(model, vcov)

    def figures(self, estimates: Floats, errors: Floats) -> dict[str, Floats]:
        statistics = (estimates - (0 if isinstance(self.hypothesis, str) else self.hypothesis)) / errors
        statistics[errors == 0] = np.nan
        p_values = two_sided(statistics, self.df)
        if self.df == inf:  # R's tail goes on into the subnormal numbers, where SciPy's is 0
            at = p_values == 0
            p_values[at] = 2 * np.exp(scipy.special.log_ndtr(-abs(statistics[at])))
        limits = wald_limits(estimates, errors, self.level, self.df).T
        figures = [estimates, errors, statistics, p_values, -np.log2(p_values), *limits]
        return dict(zip(FIGURES, figures, strict=False))

    def tested(self, keys: pd.DataFrame, averages: Average) -> tuple[pd.DataFrame, dict[str, Floats]]:
        """The keys and figures of the averages, or of the differences between them that are asked for."""
        if isinstance(self.hypothesis, str):
            keys, averages = _differences(keys, averages, self.hypothesis)
        values, gradient, _ = averages.settled(self.model.parameters.values)
        if self.covariance is None:
            return keys, {"estimate": values}
        # An average that no coefficient moves has no test.
        moves = gradient[:, self.model.parameters.is_estimated].any(axis=1) & ~np.isnan(values)
        errors = np.where(moves, self.covariance.errors(np.nan_to_num(gradient)), np.nan)
        return keys, self.figures(values, errors)

    def transformed(self, figures: dict[str, Floats], transform: Transform) -> dict[str, Floats]:
        """The estimates and their limits on another scale, to which the errors do not carry over."""
        if transform is None:
            return figures
        function = {"exp": np.exp, "ln": np.log}[transform] if isinstance(transform, str) else transform
        moved = {name: values for name, values in figures.items() if name not in ("std.error", "statistic")}
        for name in moved.keys() & {"estimate", "conf.low", "conf.high"}:
            results = np.vectorize(function, otypes=[object])(moved[name])
            moved[name] = as_numbers(results.tolist(), "The result of transform")
        if "conf.low" in moved:
            moved["conf.low"], moved["conf.high"] = np.sort([moved["conf.low"], moved["conf.high"]], axis=0)
        return moved

    def table(
        self,
        keys: pd.DataFrame,
        figures: dict[str, Floats],
        scale: str,
        estimable: EstimableRows,
        shows_df: bool = False,
        unprinted: pd.DataFrame | None = None,
    ) -> EffectsTable:
        """The columns of `unprinted` follow the figures, unless their names are taken."""
        table = EffectsTable(keys.assign(**figures, **({"df": self.df} if shows_df or self.df < inf else {})))
        if unprinted is not None:
            rest = unprinted.loc[:, ~unprinted.columns.isin([*table.columns, *FIGURES])]
            table = EffectsTable(pd.concat([table, rest], axis=1))
            table._unprinted = tuple(rest.columns)
        table.scale, table.conf_level, table._names = scale, self.level, tuple(table.columns)
        if self.covariance is not None and not self.covariance.is_own:
            table.remarks = (self.covariance.note,)
        table.remarks += self.model.predictor_remarks
        if self.covariance is not None:
            table.remarks += tuple(separation_notes(self.model))
        table.remarks += (NOT_ESTIMABLE,) * estimable.found_any
        return table

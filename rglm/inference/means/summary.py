"""Intervals and tests of means or contrasts, with the notes that say what they are."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.vectors import as_numbers
from rglm.inference.means.adjustments import STEPWISE, Comparisons, f_tail, loadings_of
from rglm.inference.means.scales import TwoScales
from rglm.inference.means.state import MeansState
from rglm.inference.means.table import MeansTable, groups_of
from rglm.printing.numbers import NAN, as_character, format_number
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError

_SIDES: dict[Any, int] = {
    **dict.fromkeys((0, 2, "two-sided", "both", "=", "!=", "equivalence"), 0),
    **dict.fromkeys((-1, "<", "left", "less", "-", "nonsuperiority"), -1),
    **dict.fromkeys((1, ">", "right", "greater", "+", "noninferiority"), 1),
}


class Inference:
    """The estimates on their own scale, with NaN for those that cannot be estimated."""

    def __init__(self, state: MeansState) -> None:
        self.state, choices, model = state, state.choices, state.covariance.model
        values, gradient, _ = state.estimates.average.settled(model.parameters.values)
        self.known = state.estimates.drift == 0
        self._gradient = gradient[:, model.parameters.is_estimated]
        self.values = np.where(self.known, values, np.nan)
        self.errors = np.where(self.known, state.covariance.errors(gradient), np.nan)
        self.df, df = np.full(len(values), np.nan), choices.get("df", state.df)
        self.df[self.known] = df or model.df_of(self._gradient[self.known])
        is_by_row = df is None and model.parameters.df == inf and np.isfinite(self.df).any()
        self.df_method = "user-specified" if "df" in choices else "satterthwaite" if is_by_row else ""
        if choices.get("side", 0) not in _SIDES:
            raise RglmError(f'side must be "<", ">" or "two-sided", not {choices["side"]}.')
        self.side, self.delta = _SIDES[choices.get("side", 0)], choices.get("delta", 0)
        self.groups = groups_of(state.grid, state.by)
        null = np.ravel(as_numbers(choices.get("null", 0), "null"))
        if len(null) not in (1, len(values), len(self.groups[0])) or not np.isfinite(null).all():
            raise RglmError(f"null must be one number, or one for each of the {len(values)} estimates.")
        self.null = np.resize(null, len(values))
        for rows in self.groups if 1 < len(null) < len(values) else ():
            self.null[rows] = null

    def covariance(self, rows: Ints) -> Floats:
        return np.asarray(self._gradient[rows] @ self.state.covariance.matrix @ self._gradient[rows].T)

    def _families(self, two_sided: bool, counted: Bools) -> list[tuple[Ints, Comparisons]]:
        """Sidak's method stands in for one that does not apply."""
        state, method = self.state, str(self.state.choices.get("adjust", "none"))
        if (method == "tukey" and state.pairs_within != frozenset(state.by)) or (
            method in ("tukey", "dunnettx", "scheffe") and not two_sided
        ):
            method = "sidak"
        estimable = (rows[counted[rows]] for rows in self.groups)
        return [
            (rows, Comparisons(method, len(rows), two_sided, partial(self.covariance, rows)))
            for rows in estimable
            if len(rows)
        ]

    def limits(self, level: float) -> tuple[Floats, list[str]]:
        cutoffs, families = np.full(len(self.values), np.nan), self._families(self.side == 0, self.known)
        for rows, family in families:
            cutoffs[rows] = family.cutoffs(level, self.df[rows]) if self.errors[rows].any() else 0
        limits = self.values[:, None] + np.outer(cutoffs * self.errors, [-1, 1])
        if self.side:
            limits[self.known, int(self.side > 0)] = self.side * inf
        note = _adjustment_note("Conf-level", [family for _, family in families], "estimates")
        return limits, [f"Confidence level used: {as_character(level)}", *note]

    def tests(self) -> tuple[Floats, Floats, list[str]]:
        distance, is_equivalence = self.values - self.null, self.delta > 0 and not self.side
        tail = -1 if is_equivalence else self.side
        statistics = ((abs(distance) if is_equivalence else distance) + tail * self.delta) / self.errors
        statistics[self.errors == 0] = NAN  # a constant has no test, and is not one of the family
        p, families = np.full(len(statistics), np.nan), self._families(tail == 0, ~np.isnan(statistics))
        for rows, family in families:
            p[rows] = family.p_values((tail or 1) * statistics[rows], self.df[rows])
        notes = _adjustment_note("P value", [family for _, family in families], "tests")
        if self.delta:
            kind = ("nonsuperiority", "equivalence", "noninferiority")[self.side + 1]
            notes.append(f"Statistics are tests of {kind} with a threshold of {format_number(self.delta, 5)}")
        return statistics, p, notes + [f"P values are {'right' if tail > 0 else 'left'}-tailed"] * (tail != 0)


def _adjustment_note(what: str, families: list[Comparisons], noun: str) -> list[str]:
    adjusted = [family for family in families if family.method != "none"]
    if not adjusted:
        return []
    method = "bonferroni" if noun == "estimates" and adjusted[0].method in STEPWISE else adjusted[0].method
    extent, varying = adjusted[0].extent(noun)
    is_same = all(family.extent(noun)[0] == extent for family in families)
    return [f"{what} adjustment: {method} method {extent if is_same else varying}"]


def _wanted(infer: Any) -> tuple[bool, bool]:
    flags = np.ravel(infer)
    if len(flags) not in (1, 2):
        raise RglmError("infer must be one flag, or two: for the intervals, and for the tests.")
    return bool(flags[0]), bool(flags[-1])


def _opening_notes(inference: Inference) -> list[str]:
    state = inference.state
    notes = [f"Results are averaged over the levels of: {', '.join(state.averaged)}"] * bool(state.averaged)
    notes += state.remarks
    notes += [f"Degrees-of-freedom method: {inference.df_method}"] * bool(inference.df_method)
    if state.choices.get("type") == "response":
        return notes + list(state.response_remarks)
    if state.scale is not None:
        scale = state.scale.link if isinstance(state.scale, TwoScales) else state.scale
        notes.append(f"Results are given on the {scale.name} (not the response) scale.")
    return notes


def _closing_notes(state: MeansState) -> list[str]:
    return [state.covariance.note] * (not state.covariance.is_own) + state.covariance.model.faults()


def _table(grid: pd.DataFrame, columns: dict[str, Any]) -> MeansTable:
    for name in grid.columns.intersection(list(columns)):
        raise RglmError(f"The variable {name} has the name of a column of the result. Rename it, and refit.")
    return MeansTable({**grid, **columns})


@np.errstate(all="ignore")
def summarise(state: MeansState) -> MeansTable:
    found, grid = Inference(state), state.grid.copy()
    has_limits, has_tests = _wanted(state.choices.get("infer", False))
    scale = state.scale if state.is_back_transformed else None
    is_asymptotic, name = not np.isfinite(found.df).any(), state.response_name if scale else state.name
    notes, columns = _opening_notes(found), {name: found.values, "SE": found.errors, "df": found.df}
    if scale:
        columns |= {name: scale.back(found.values), "SE": found.errors * abs(scale.slope(found.values))}
        grid = state.ratio_grid(" / ")
    if has_limits:
        limits, more = found.limits(state.choices.get("level", 0.95))
        if scale:
            limits = scale.limits(np.column_stack([found.values, limits]))[:, 1:]
            more.append(f"Intervals are back-transformed from the {scale.name} scale")
        names = ("asymp.LCL", "asymp.UCL") if is_asymptotic else ("lower.CL", "upper.CL")
        columns, notes = columns | dict(zip(names, limits.T, strict=True)), notes + more
    if has_tests:
        statistics, p, more = found.tests()
        if (null := scale.back(found.null) if scale else found.null).any():
            columns["null"] = null
        columns |= {"z.ratio" if is_asymptotic else "t.ratio": statistics, "p.value": p}
        notes += more + ([f"Tests are performed on the {scale.name} scale"] if scale else [])
    return _table(grid, columns).described(name, state.by, notes + _closing_notes(state))


def joint_test(state: MeansState) -> MeansTable:
    """Wald's test, in each group, that all its estimable rows have their null values."""
    found, tests = Inference(state), []
    if found.side or found.delta:
        raise RglmError("A joint test has no side and no delta.")
    for group in found.groups:
        rows = group[found.errors[group] > 0]
        loadings = loadings_of(found.covariance(rows))
        rank, ratios = loadings.shape[1], (found.values - found.null)[rows] / found.errors[rows]
        statistic = np.square(ratios @ loadings / np.square(loadings).sum(axis=0)).mean() if rank else np.nan
        df = found.df[rows].min() if rank else np.nan
        note = (" d" if rank < len(rows) else "  ") + (" e" if len(rows) < len(group) else "  ")
        tests.append((rank, df, statistic, float(f_tail(np.array(statistic), rank, np.array(df))), note))
    table = pd.DataFrame(tests, columns=["df1", "df2", "F.ratio", "p.value", "note"])
    marks = "".join(table["note"])
    notes = ["d: df1 reduced due to linear dependence"] * ("d" in marks)
    notes += ["e: df1 reduced due to non-estimability"] * ("e" in marks)
    if (table["df2"] == inf).all():
        table.insert(3, "Chisq", table["F.ratio"] * table["df1"])
    labels = state.grid[state.by].iloc[[group[0] for group in found.groups]].reset_index(drop=True)
    columns = {str(name): column for name, column in table.items() if notes or name != "note"}
    return _table(labels, columns).described("", (), notes + _closing_notes(state))

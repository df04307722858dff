"""A model's estimates, limits, tests and counts, by the rows of a table or a forest plot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import singledispatch
from math import inf, nan
from typing import NamedTuple

import numpy as np

from rglm.contract.capabilities import HasLikelihood, HasParameters, two_sided
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.intervals import is_profiled, table_with_limits
from rglm.inference.coefficients.limits import wald_limits
from rglm.inference.coefficients.wald import wald_p_value, wald_statistic
from rglm.inference.reports.counts import RowCounts
from rglm.inference.reports.ratios import NO_RATIO, part_title, ratio_name
from rglm.inference.reports.term_rows import TermRow, TermRows
from rglm.rlang.nodes import names_in
from rglm.support.arrays import Floats

# Rows times columns squared. Profiles of this size take about a second.
_QUICK_PROFILE = 4_000_000


class Finding(NamedTuple):
    """One row. Its numbers are on the scale of the coefficients, and NaN where it has none."""

    section: str
    name: str
    label: str
    is_level: bool
    role: str
    """As in `TermRow`, or "aliased"."""
    n: float
    events: float
    estimate: float = nan
    error: float = nan
    statistic: float = nan
    p_value: float = nan
    low: float = nan
    high: float = nan

    @property
    def has_estimate(self) -> bool:
        return self.role in ("coefficient", "remainder")


class Findings(NamedTuple):
    """One column of estimates. They may come from several models, as crude ratios do."""

    rows: Sequence[Finding]
    ratio: str
    as_ratios: bool
    level: float
    interval: str
    errors: str
    tests: str
    notes: Sequence[str]
    """On what the rows mean."""
    faults: Sequence[str]
    count_notes: Sequence[str]


class TableOptions(NamedTuple):
    as_ratios: bool
    level: float
    method: str | None
    vcov: Vcov


def labels_for(model: HasParameters, given: Mapping[str, str] | None) -> dict[str, str]:
    """Those given, over those that the data carries."""
    carried = model.observations.specification.table.labels if model.has_rows_in_memory else {}
    return {**carried, **(given or {})}


@singledispatch
def usual_method(model: HasParameters, count: int, vcov: Vcov) -> str:
    """The limits of `confint` for this many parameters, unless they would be slow or cannot be had."""
    # A fit with notes, such as one on a boundary, has poor Wald limits, so it is worth some waiting.
    budget = _QUICK_PROFILE * (25 if model.notes() else 1)
    is_quick = model.nobs() * len(model.parameters.values) * count <= budget
    return "profile" if (vcov is None or vcov is True) and is_quick and model.has_rows_in_memory else "wald"


def _wald_or_t(model: HasParameters) -> str:
    return "Wald" if model.parameters.df == inf else "t"


@singledispatch
def name_of_tests(model: HasParameters) -> str:
    """Of those that `parameter_tests` gives."""
    return "penalised likelihood-ratio" if model.is_penalised else _wald_or_t(model)


@singledispatch
def unshown_parts(model: HasParameters) -> list[str]:
    """Notes on what the model has besides the coefficients in its table."""
    return []


class _RowNumbers:
    """The estimate, error, statistic, p-value and limits of each row."""

    def __init__(self, model: HasParameters, rows: Sequence[TermRow], choices: TableOptions) -> None:
        self.model, self.level, self.parameters = model, choices.level, model.parameters
        self.covariance = ChosenCovariance(model, choices.vcov)
        shown = [row.positions[0] for row in rows if row.role == "coefficient"]
        method = choices.method or usual_method(model, len(shown), choices.vcov)
        self.table, self.interval = table_with_limits(self.covariance, shown, choices.level, method)
        self.is_infinite = np.zeros(len(self.table), bool)
        if isinstance(model, HasLikelihood):
            infinite = model.infinite_parameters()
            self.is_infinite = infinite != 0
            self.table[self.is_infinite, :4] = nan
            self.table[self.is_infinite, 0] = infinite[self.is_infinite]
            if self.interval != "profile-likelihood":
                self.table[self.is_infinite, 4:] = -inf, inf

    def of(self, row: TermRow) -> tuple[str, Sequence[float] | Floats]:
        positions = list(row.positions)
        estimated = [position for position in positions if self.parameters.is_estimated[position]]
        if len(estimated) < (min(len(positions), 1) if row.role == "curve" else len(positions)):
            return "aliased", ()
        if row.role == "coefficient":
            return row.role, self.table[positions[0]]
        if not positions or self.is_infinite[positions].any():
            return row.role, ()
        return row.role, self._joint_test(estimated) if row.role == "curve" else self._remainder(positions)

    def _joint_test(self, positions: list[int]) -> Sequence[float]:
        statistic, count = wald_statistic(self.model, self.covariance.matrix, np.array(positions))
        df = self.parameters.df
        return nan, nan, statistic if df == inf else statistic / count, wald_p_value(statistic, count, df)

    def _remainder(self, positions: list[int]) -> Floats:
        gradient = np.zeros((1, len(self.table)))
        gradient[0, positions] = -1
        estimate, error = -self.table[positions, :1].sum(axis=0), self.covariance.errors(gradient)
        df = self.parameters.df
        if self.covariance.is_own:
            df = self.model.df_of(gradient[:, self.parameters.is_estimated])[0]
        limits = wald_limits(estimate, error, self.level, df)[0]
        return np.hstack([estimate, error, estimate / error, two_sided(estimate / error, df), limits])


def _sections(model: HasParameters, terms: Sequence[TermRows], as_ratios: bool) -> tuple[dict[str, str], str]:
    """The title of each part, and the name of the ratios in them all."""
    ratios = {term.part: ratio_name(model, term.part) for term in terms if not term.is_constant}
    names = set(ratios.values()) or {ratio_name(model, terms[0].part)}
    titles = {term.part: part_title(model, term.part) for term in terms}
    if any(titles.values()) and "" in titles:
        titles[""] = "Other parameters"
    if len(names) == 1:
        return titles, names.pop()
    if as_ratios:
        titles |= {part: f"{titles[part]}: {ratio.lower()}" for part, ratio in ratios.items()}
    return titles, NO_RATIO if NO_RATIO in names else "Ratio"


def _shared_columns(model: HasParameters, terms: Sequence[TermRows]) -> list[str]:
    """Notes on terms such as x and I(x^2), of which neither can change while the other is held."""
    notes = []
    for term in terms:
        own = model.designs.get(term.part, model.design).terms
        alone = [members[0] for members in own.members if len(members) == 1]
        readers = [own.names[n] for n in alone if term.columns & {*names_in(own.variables[n])}]
        if len(readers) > 1 and term.term in readers:
            notes.append(f"{' and '.join(readers)} change together, so none is an effect by itself.")
    return notes


def findings_of(model: HasParameters, terms: Sequence[TermRows], choices: TableOptions) -> Findings:
    numbers = _RowNumbers(model, [row for term in terms for row in term.rows], choices)
    tally, (titles, ratio), rows = RowCounts(model), _sections(model, terms, choices.as_ratios), []
    notes = [note for term in terms for note in term.notes] + _shared_columns(model, terms)
    notes += unshown_parts(model)
    for term in terms:
        by_level = tally.by_level(*term.factor) if term.factor else np.empty(0)
        for place, row in enumerate(term.rows):
            is_counted = not (place or term.is_constant or np.isfinite(by_level).any())
            counts = tally.total if is_counted else (nan, nan)
            n, events = counts if row.code is None else by_level[row.code]
            role, found = numbers.of(row)
            rows.append(Finding(titles[term.part], term.name, row.label, place > 0, role, n, events, *found))
            if role == "remainder" and numbers.interval == "profile-likelihood":
                notes.append(
                    f"{term.rows[0].label}: {row.label} follows from the others, and has Wald limits."
                )
    if not model.parameters.is_estimated.all():
        notes.append("Aliased coefficients cannot be told from the others, which are estimated without them.")
    covariance, interval = numbers.covariance, numbers.interval
    tests = name_of_tests(model) if covariance.is_own else _wald_or_t(model)
    return Findings(
        rows,
        ratio,
        choices.as_ratios,
        choices.level,
        # A linear model's limits are exact.
        "confidence" if interval == "Wald t" and covariance.is_own and not is_profiled(model) else interval,
        covariance.label,
        tests,
        list(dict.fromkeys(notes)),
        model.notes(),
        tally.notes,
    )

"""The table of a paper: labelled variables, their counts, and estimates with intervals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import isnan, nan
from typing import Annotated, Literal, NamedTuple, TypeAlias

import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.coefficients.limits import as_names
from rglm.inference.reports.figures import count_text, estimate_text, on_scale, p_value_text
from rglm.inference.reports.findings import Finding, Findings, TableOptions, findings_of, labels_for
from rglm.inference.reports.ratios import NO_RATIO, SHORT_NAMES
from rglm.inference.reports.sheet import (
    Sheet,
    SheetLine,
    Spanner,
    sheet_html,
    sheet_latex,
    sheet_markdown,
    sheet_text,
)
from rglm.inference.reports.term_rows import TermRows, check_labels, chosen_rows, known_names, term_rows
from rglm.inference.reports.word import WordTarget, write_docx
from rglm.printing.report import Report
from rglm.support.annotations import Within
from rglm.support.arguments import Level, Names, did_you_mean
from rglm.support.conditions import RglmError

Decimals: TypeAlias = Annotated[int, Within("a number of decimals from 1 to 15", lambda x: 1 <= x <= 15)]


class ModelColumn(NamedTuple):
    """The columns of one model, under their `name`."""

    name: str
    findings: Findings
    digits: int | None = None


class AlignedRow(NamedTuple):
    """A row across the models, with None for one that lacks it."""

    label: str
    style: Literal["plain", "level", "section"]
    findings: Sequence[Finding | None]


def aligned(columns: Sequence[Findings]) -> list[AlignedRow]:
    """Rows are matched by part, variable and level, in the order in which they first appear."""
    sections: dict[str, dict[tuple[str, bool, int], dict[str | None, list[Finding | None]]]] = {}
    for j, column in enumerate(columns):
        for row in column.rows:
            if not row.is_level:
                # A factor is not the number of that name, and two terms of one model can share a name.
                terms, key = sections.setdefault(row.section, {}), (row.name, row.role == "heading", 0)
                while key in terms and terms[key][None][j] is not None:
                    key = (*key[:2], key[2] + 1)
                levels = terms.setdefault(key, {})
            level = row.label if row.is_level else None
            while level is not None and level in levels and levels[level][j] is not None:
                level += " "
            levels.setdefault(level, [None] * len(columns))[j] = row
    rows = []
    for title, terms in sections.items():
        rows += [AlignedRow(title, "section", [None] * len(columns))] * bool(title)
        for found in (found for levels in terms.values() for found in levels.values()):
            labelled = max(filter(None, found), key=lambda row: row.label != row.name)
            rows.append(AlignedRow(labelled.label, "level" if labelled.is_level else "plain", found))
    return rows


def attributed(columns: Sequence[ModelColumn], notes_of: Callable[[Findings], Iterable[str]]) -> list[str]:
    """Each note once, after the names of the models that it is about unless it is about them all."""
    owners: dict[str, list[str]] = {}
    for name, findings, _ in columns:
        for note in dict.fromkeys(notes_of(findings)):
            owners.setdefault(note, []).append(name)
    return [note if len(own) == len(columns) else f"{', '.join(own)}: {note}" for note, own in owners.items()]


def _estimate_heading(findings: Findings) -> str:
    short = SHORT_NAMES.get(findings.ratio)
    if findings.as_ratios:
        name = short or ("exp(Beta)" if findings.ratio == NO_RATIO else findings.ratio)
    else:
        name = f"log({short})" if short else "Beta"
    return f"{name} ({100 * findings.level:g}% CI)"


def _methods(findings: Findings) -> list[str]:
    interval = "t" if findings.interval == "confidence" else findings.interval
    return [
        f"Intervals: {interval}. P-values: {findings.tests} tests. Standard errors: {findings.errors}.",
        *["A curve's p-value is a joint Wald test."] * any(row.role == "curve" for row in findings.rows),
    ]


def _count_columns(rows: Sequence[Finding | None]) -> dict[str, list[str]]:
    columns = {
        "N": [count_text(row.n) if row else "" for row in rows],
        "Events": [count_text(row.events) if row else "" for row in rows],
    }
    return {name: cells for name, cells in columns.items() if any(cells)}


def _common_counts(rows: Sequence[AlignedRow]) -> list[Finding | None] | None:
    """The counts of all the models, if they agree."""
    counted = [[each for each in row.findings if each and not isnan(each.n)] for row in rows]
    if any(len({(each.n, count_text(each.events)) for each in row}) > 1 for row in counted):
        return None
    return [row[0] if row else None for row in counted]


class RegressionTable(Report):
    """What `tbl_regression`, `tbl_uvregression` and `tbl_merge` return."""

    def __init__(self, columns: Sequence[ModelColumn], title: str | None, hide_n: bool) -> None:
        self.columns, self.title, self.hide_n = tuple(columns), title, hide_n

    def _sheet(self) -> Sheet:
        rows = aligned([column.findings for column in self.columns])
        common = _common_counts(rows)
        shared = {} if self.hide_n or common is None else _count_columns(common)
        groups = [("", {"Characteristic": [row.label for row in rows]} | shared)]
        for j, (name, findings, digits) in enumerate(self.columns):
            own = [row.findings[j] for row in rows]
            cells = {} if self.hide_n or shared else _count_columns(own)
            cells[_estimate_heading(findings)] = [
                estimate_text(row, findings.as_ratios, digits) if row else "" for row in own
            ]
            cells["p-value"] = [p_value_text(row.p_value) if row else "" for row in own]
            groups.append((name, cells))
        body = zip(*(column for _, cells in groups for column in cells.values()), strict=True)
        return Sheet(
            self.title,
            [Spanner(name, len(cells)) for name, cells in groups] if any(name for name, _ in groups) else [],
            [heading for _, cells in groups for heading in cells],
            [SheetLine(cells, row.style) for cells, row in zip(body, rows, strict=True)],
            self._notes(),
        )

    def _notes(self) -> list[str]:
        ratios = dict.fromkeys(column.findings.ratio for column in self.columns)
        key = [f"{SHORT_NAMES[ratio]} = {ratio.lower()}" for ratio in ratios if ratio in SHORT_NAMES]
        return [
            ", ".join([*key, "CI = confidence interval."]),
            *attributed(self.columns, _methods),
            *attributed(self.columns, lambda each: () if self.hide_n else each.count_notes),
            *attributed(self.columns, lambda each: [*each.notes, *each.faults]),
        ]

    def to_frame(self) -> pd.DataFrame:
        """The cells as text. `as_data_frame` gives the numbers."""
        sheet = self._sheet()
        return pd.DataFrame([line.cells for line in sheet.lines], columns=sheet.flat_header())

    def text(self) -> str:
        return sheet_text(self._sheet())

    def _written(self, form: str) -> str:
        return {"markdown": sheet_markdown, "latex": sheet_latex, "html": sheet_html}[form](self._sheet())

    def to_docx(self, path: WordTarget) -> None:
        """Write the table as a Word document. It needs the extra `rglm[word]`."""
        write_docx(self._sheet(), path)

    def _repr_html_(self) -> str:
        return self.to_html()


@frame_of.register
def _table_numbers(x: RegressionTable) -> pd.DataFrame:
    """The numbers, unrounded. Errors stay on the scale of the coefficients; merged tables get _1, _2."""
    records = []
    for label, style, found in aligned([column.findings for column in x.columns]):
        if (first := next(filter(None, found), None)) is None:
            continue
        record: dict[str, object] = {"component": first.section, "variable": first.name, "label": label}
        record["row_type"] = "level" if style == "level" else "label"
        for j, (row, column) in enumerate(zip(found, x.columns, strict=True), 1):
            numbers = _numbers(row or Finding("", "", "", False, "", nan, nan), column.findings)
            record |= {name + f"_{j}" * (len(found) > 1): value for name, value in numbers.items()}
        records.append(record)
    frame = pd.DataFrame(records)
    return frame if any(frame["component"]) else frame.drop(columns="component")


def _numbers(row: Finding, findings: Findings) -> dict[str, float]:
    estimate, low, high = on_scale(row, findings.as_ratios)
    return {
        "reference_row": row.role == "reference",
        "n_obs": row.n,
        "n_event": row.events,
        "estimate": estimate,
        "std.error": row.error,
        "statistic": row.statistic,
        "conf.low": low,
        "conf.high": high,
        "p.value": row.p_value,
    }


def shown_terms(
    models: Sequence[HasParameters],
    label: Mapping[str, str] | None,
    include: Names | None,
    as_ratios: Sequence[bool],
    intercept: bool = False,
) -> list[list[TermRows]]:
    """Of each model. A name must be in one of them. Without predictors, the intercept is all there is."""
    if not any(model.parameters.names for model in models):
        raise RglmError("The model has no coefficients to show. Give it a term.")
    known = known_names(models)
    check_labels(label or {}, known)
    every = [term_rows(m, labels_for(m, label), ratios) for m, ratios in zip(models, as_ratios, strict=True)]
    if include is None:
        return [[term for term in terms if intercept or not term.is_constant] or terms for terms in every]
    if not (names := as_names(include)):
        raise RglmError("Name at least one term to show.")
    for name in names:
        if not any(chosen_rows(model, terms, [name]) for model, terms in zip(models, every, strict=True)):
            hint = did_you_mean(str(name), [*known, *(n for model in models for n in model.parameters.names)])
            raise RglmError(f"The model has no term or coefficient {name}.{hint}")
    return [
        chosen_rows(model, terms, [term.term for term in terms if intercept and term.is_constant] + names)
        for model, terms in zip(models, every, strict=True)
    ]


def tbl_regression(
    x: Fitted,
    label: Mapping[str, str] | None = None,
    exponentiate: bool = False,
    include: Names | None = None,
    *,
    conf_level: Level = 0.95,
    intercept: bool = False,
    conf_method: Literal["profile", "wald"] | None = None,
    vcov: Vcov = None,
    hide_n: bool = False,
    digits: Decimals | None = None,
    title: str | None = None,
) -> RegressionTable:
    """A model as the table of a paper, as gtsummary's `tbl_regression`. `to_docx` writes it for Word.

    `label` names variables or terms, over the labels from `read_dta` and `read_sav`. `include` chooses and
    orders them. `intercept` adds the intercept or thresholds. The intervals are those of `confint`, or
    Wald's for a large model or with `vcov`; a footnote says which, and `conf_method` decides it.

    >>> from rglm import *
    >>> fit = glm("low ~ factor(smoke) + age", data("birthwt"))
    >>> tbl_regression(fit, {"smoke": "Smoker"}, exponentiate=True)
    Characteristic    N  Events        OR (95% CI)  p-value
    Smoker
      0             115      29          Reference
      1              74      30  2.00 (1.06, 3.77)    0.032
    age             189      59  0.95 (0.89, 1.01)    0.119
    OR = odds ratio, CI = confidence interval.
    Intervals: profile-likelihood. P-values: Wald tests. Standard errors:
    model-based.
    """
    model = require(x, HasParameters, "tbl_regression")
    (terms,) = shown_terms([model], label, include, [exponentiate], intercept)
    findings = findings_of(model, terms, TableOptions(exponentiate, conf_level, conf_method, vcov))
    return RegressionTable([ModelColumn("", findings, digits)], title, hide_n)


def tbl_merge(
    tbls: Sequence[RegressionTable] | Mapping[str, RegressionTable],
    tab_spanner: Names | None = None,
    *,
    title: str | None = None,
) -> RegressionTable:
    """Tables side by side, as gtsummary's `tbl_merge`. `tab_spanner`, or a dict's keys, head their columns.

    Counts that are the same in all of them are shown once.

    >>> from rglm import *
    >>> fits = glm("am ~ wt", data("mtcars")), glm("am ~ wt + hp", data("mtcars"))
    >>> tbl_merge([tbl_regression(fit) for fit in fits], ["Crude", "Adjusted"]).to_frame().columns[3]
    'Crude log(OR) (95% CI)'
    """
    tables = list(tbls.values() if isinstance(tbls, Mapping) else tbls)
    if not tables:
        raise RglmError("tbl_merge() needs at least one table from tbl_regression() or tbl_uvregression().")
    usual = tbls if isinstance(tbls, Mapping) else [f"Table {n}" for n in range(1, len(tables) + 1)]
    given = usual if tab_spanner is None else tab_spanner
    names = [given] if isinstance(given, str) else list(given)
    if len(names) != len(tables):
        raise RglmError(f"tab_spanner has {len(names)} headings for {len(tables)} tables. Give one for each.")
    columns = [
        column._replace(name=", ".join(filter(None, [str(name), column.name])))
        for name, table in zip(names, tables, strict=True)
        for column in table.columns
    ]
    title = title or next((table.title for table in tables if table.title), None)
    return RegressionTable(columns, title, all(table.hide_n for table in tables))

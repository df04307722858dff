"""Crude estimates: a model for each predictor by itself, in one table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from inspect import unwrap
from typing import Any, Literal

from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import require
from rglm.design.formula import Formula, as_formula
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.coefficients.limits import as_names
from rglm.inference.reports.findings import Findings, TableOptions, findings_of, labels_for, usual_method
from rglm.inference.reports.regression_table import Decimals, ModelColumn, RegressionTable, attributed
from rglm.inference.reports.term_rows import check_labels, known_names, term_rows
from rglm.models.glm.glm import glm
from rglm.models.survey.design import SurveyDesign
from rglm.models.survey.svyglm import svyglm
from rglm.rlang.deparse import backtick
from rglm.rlang.nodes import names_in
from rglm.rlang.syntax import parse_expression
from rglm.rlang.table import as_table, is_partitioned
from rglm.support.arguments import Level, Name, Names
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError


def _columns(data: Any) -> Sequence[str]:
    if isinstance(data, SurveyDesign):
        return data.source.table.names
    return list(map(str, data.columns)) if is_partitioned(data) else as_table(data, copy=False).names


def _unused(columns: Sequence[str], formula: str, arguments: Sequence[Any]) -> list[str]:
    """The columns that are not the response, nor weights, offsets, clusters or the like."""
    used = set(as_formula(formula).names)
    for text in (str(each) for each in arguments if isinstance(each, str | Formula)):
        used.update([text] if text in columns else names_in(parse_expression(text.strip().removeprefix("~"))))
    return [name for name in columns if name not in used]


def _stacked(each: Mapping[str, Findings]) -> Findings:
    """A fault says which model it is about."""
    first, columns = next(iter(each.values())), [ModelColumn(*pair) for pair in each.items()]
    return first._replace(
        rows=[row for findings in each.values() for row in findings.rows],
        notes=list(dict.fromkeys(note for findings in each.values() for note in findings.notes)),
        faults=attributed(columns, lambda findings: findings.faults),
        count_notes=attributed(columns, lambda findings: findings.count_notes),
    )


def tbl_uvregression(
    data: Any,
    y: Name,
    *,
    method: Callable[..., Any] = glm,
    method_args: Mapping[str, Any] | None = None,
    exponentiate: bool = False,
    label: Mapping[str, str] | None = None,
    include: Names | None = None,
    formula: str = "{y} ~ {x}",
    conf_level: Level = 0.95,
    conf_method: Literal["profile", "wald"] | None = None,
    vcov: Vcov = None,
    hide_n: bool = False,
    digits: Decimals | None = None,
    title: str | None = None,
) -> RegressionTable:
    """Crude estimates, from a model of `y` for each variable, as gtsummary's `tbl_uvregression`.

    `include` names columns, or terms such as "factor(race)"; by default every other column. `method` fits
    each model, with `method_args` such as {"family": poisson}, on the rows that are complete for it.
    `formula` may add to each, as "{y} ~ {x} + (1 | site)" does. With `method=svyglm`, `data` is a survey
    design. The rest is as in `tbl_regression`.

    >>> from rglm import *
    >>> crude = tbl_uvregression(data("birthwt"), "low", include=["smoke", "ht"], exponentiate=True)
    >>> list(crude.to_frame()["OR (95% CI)"])
    ['2.02 (1.08, 3.80)', '3.37 (1.03, 11.83)']
    """
    if "{x}" not in formula or "{y}" not in formula:
        raise RglmError('formula must have a place for both variables, as "{y} ~ {x} + age" has.')
    arguments, is_survey = dict(method_args or {}), isinstance(data, SurveyDesign)
    if unwrap(method) is (glm if is_survey else svyglm):
        raise RglmError("A survey needs both its design, from svydesign(), as data, and method=svyglm.")
    columns, given = _columns(data), {"design" if is_survey else "data": data}

    def source(text: str) -> str:
        return backtick(text) if text in columns else text

    def written(x: str) -> str:
        return source(y).join(piece.replace("{x}", x) for piece in formula.split("{y}"))

    others = [*arguments.values(), vcov, *(data.expressions if is_survey else ())]
    names = _unused(columns, written("1"), others) if include is None else as_names(include)
    if not names:
        raise RglmError("There is no variable to put in the table. Name some in include=.")
    fit = checked(glm) if method is glm else method
    models = {
        name: require(fit(written(source(name)), **given, **arguments), HasParameters, "tbl_uvregression")
        for name in names
    }
    check_labels(label or {}, known_names(list(models.values())))
    # One kind of interval serves the whole column.
    usual = {usual_method(model, len(model.parameters.values), vcov) for model in models.values()}
    choices = TableOptions(
        exponentiate, conf_level, conf_method or ("wald" if "wald" in usual else "profile"), vcov
    )
    each = {}
    for name, model in models.items():
        reads = set(names_in(parse_expression(source(name))))
        terms = [
            term for term in term_rows(model, labels_for(model, label), exponentiate) if term.columns & reads
        ]
        if not terms:
            raise RglmError(f"include names {name}, which gives the model of {y} no term.")
        each[name] = findings_of(model, terms, choices)
    return RegressionTable([ModelColumn("", _stacked(each), digits)], title, hide_n)

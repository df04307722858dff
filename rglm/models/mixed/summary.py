"""A mixed model and its summary in lme4's text."""

from __future__ import annotations

import numpy as np

from rglm.design.claims import pull_bars
from rglm.design.formula import Formula
from rglm.model.arguments import argument_text
from rglm.model.summary import ModelSummary
from rglm.model.text import with_notes
from rglm.models.mixed import prediction
from rglm.models.mixed.fit import MixedFitted
from rglm.models.mixed.results import VarianceComponents, correlations, fixef, group_counts
from rglm.printing.abbreviate import abbreviate
from rglm.printing.coefmat import Coefmat, frame_coefmat
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.layout import matrix_text, vector_text, wrap
from rglm.printing.markup import Element, Verbatim
from rglm.printing.numbers import format_number, format_numbers, round_half_even, zapsmall
from rglm.printing.options import digits_or
from rglm.rlang.algebra import is_bar
from rglm.rlang.deparse import deparse
from rglm.rlang.nodes import Argument, Call, Chain, Node, children

_MOST_CORRELATED = 12


def formula_text(formula: Formula) -> str:
    """On one line, and with each `||` written out, as lme4 shows it."""
    text = str(formula)
    for bar in _double_bars(formula.right):
        terms = pull_bars(Formula(None, Call("(", (Argument(None, bar),))))[1]
        effects = dict.fromkeys(deparse(term.effects.right) for term in terms)
        written = " + ".join(f"({each} | {deparse(bar.operands[1])})" for each in effects)
        text = text.replace(f"({deparse(bar)})", f"({written})")
    return text


def _double_bars(node: Node) -> list[Chain]:
    if isinstance(node, Chain) and is_bar(node):
        return [node] * (node.operators[0] == "||")
    is_sum = isinstance(node, Chain) or (isinstance(node, Call) and node.function == "(")
    return [bar for child in children(node) for bar in _double_bars(child)] if is_sum else []


def _heading(model: MixedFitted) -> list[str]:
    family, points, arguments = model.family, model.settings.nAGQ, dict(model.call.arguments)
    if family.is_linear:
        method = "REML" if model.settings.REML else "maximum likelihood "
        lines = [f"Linear mixed model fit by {method} ['lmerMod']"]
    else:
        method = (
            "Laplace Approximation" if points == 1 else f"Adaptive Gauss-Hermite Quadrature, nAGQ = {points}"
        )
        first, *rest = wrap(f"Generalized linear mixed model fit by maximum likelihood ({method}) [glmerMod]")
        lines = [first, *wrap(" ".join(rest), prefix="  ") * bool(rest)]
        lines.append(f" Family: {family.family}  ( {family.link} )")
    lines.append(f"Formula: {formula_text(model.formula)}")
    shown = [name for name in ("data", "weights", "offset", "subset") if name in arguments]
    return lines + [f"{name.title():>7}: {argument_text(arguments[name])}" for name in shown]


def _criteria(model: MixedFitted) -> NamedVector:
    likelihood = model.logLik()
    if model.settings.REML:
        return NamedVector({"REML": -2 * likelihood})
    values = model.AIC(), model.BIC(), float(likelihood), -2 * likelihood, model.df_residual
    return NamedVector(values, index=["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"])


def _criteria_text(criteria: NamedVector, places: int) -> str:
    values = round_half_even(criteria, places)
    if len(values) == 1:
        return f"REML criterion at convergence: {format_number(values[0])}"
    return vector_text([*format_numbers(values)[:-1], f"{values[-1]:.0f}"], list(criteria.index))


def _counts(model: MixedFitted) -> str:
    groups = "; ".join(f"{name}, {count}" for name, count in group_counts(model).items())
    return f"Number of obs: {model.nobs():.0f}, groups:  {groups}"


def fit_text(model: MixedFitted) -> str:
    digits, fixed = digits_or(None, fewer=3), fixef(model)
    lines = [
        *_heading(model),
        _criteria_text(_criteria(model), 4),
        "Random effects:",
        VarianceComponents(model).table_text(digits, False),
        _counts(model),
        f"Fixed Effects:\n{vector_text(format_numbers(fixed, digits), list(fixed.index), gap=2)}"
        if len(fixed)
        else "No fixed effect coefficients",
    ]
    return with_notes("\n".join(lines), model.notes())


class MixedSummary(ModelSummary):
    """lme4's "summary.merMod", with `coefficients`, `varcor`, `sigma`, `ngrps` and `AICtab`."""

    def __init__(self, model: MixedFitted, correlation: bool | None, digits: int | None, stars: bool) -> None:
        self._digits, self._stars = None if digits is None else digits_or(digits), stars
        self._heading, self._counts, self.notes = _heading(model), _counts(model), tuple(model.notes())
        self.varcor, self.sigma, self.logLik = VarianceComponents(model), model.sigma(), model.logLik()
        self.AICtab, self.ngrps = _criteria(model), NamedVector(group_counts(model))
        self.vcov, names = model.vcov(complete=False), model.parameters.estimated_names
        statistics, p_values = model.parameter_tests()
        columns = {"Estimate": model.estimate.coefficients, "Std. Error": model.standard_errors()}
        tests = {"z value": statistics, "Pr(>|z|)": p_values}
        self._table = NamedMatrix(
            columns | ({"t value": statistics} if model.family.is_linear else tests), names
        )
        is_wanted = len(names) <= _MOST_CORRELATED if correlation is None else correlation
        self._is_correlated = is_wanted and len(names) > 1
        scaled = prediction.residuals(model, "pearson") / self.sigma if model.has_rows_in_memory else None
        self._quartiles = None if scaled is None else np.quantile(scaled, [0, 0.25, 0.5, 0.75, 1])

    @property
    def coefficients(self) -> NamedMatrix:
        return self._table.copy()

    def _coefmat(self, digits: int) -> Coefmat:
        return frame_coefmat(self._table, digits, self._stars)

    def _correlation_text(self) -> str:
        names, size = list(self.vcov.index), len(self.vcov)
        cells = format_numbers(round_half_even(correlations(self.vcov.to_numpy()), 3), nsmall=3)
        columns = [[cells[i * size + j] * (i > j) for i in range(1, size)] for j in range(size - 1)]
        table = matrix_text(columns, abbreviate(names, 11)[1:], abbreviate(names, 6)[:-1], right=False)
        return f"Correlation of Fixed Effects:\n{table}"

    def text(self) -> str:
        digits = digits_or(self._digits, fewer=3)
        sections = ["\n".join(self._heading), _criteria_text(self.AICtab, 1)]
        if self._quartiles is not None:
            cells = format_numbers(zapsmall(self._quartiles, digits + 1), digits)
            sections.append("Scaled residuals: \n" + vector_text(cells, ["Min", "1Q", "Median", "3Q", "Max"]))
        sections.append(f"Random effects:\n{self.varcor.table_text(digits, True)}\n{self._counts}")
        if len(self._table):
            sections.append(f"Fixed effects:\n{self._coefmat(digits).text()}")
        if self._is_correlated:
            sections.append(self._correlation_text())
        return with_notes("\n\n".join(sections), self.notes)

    def blocks(self) -> list[Element]:
        digits = digits_or(self._digits, fewer=3)
        heading = Verbatim("\n".join([*self._heading, "", _criteria_text(self.AICtab, 1)]))
        random: list[Element] = ["Random effects:", self.varcor.grid(digits, True), self._counts]
        fixed = ["Fixed effects:", *self._coefmat(digits).blocks()] if len(self._table) else []
        return [heading, *random, *fixed, *self.notes]

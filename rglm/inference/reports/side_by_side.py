"""Several models in one table."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import singledispatch
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import require
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.intervals import table_with_limits
from rglm.inference.reports.sheet import Sheet, SheetLine
from rglm.inference.reports.tidiers import fit_measures
from rglm.inference.reports.word import WordTarget, write_docx
from rglm.printing.layout import matrix_text, visible, wrap
from rglm.printing.markup import Element, Grid
from rglm.printing.numbers import format_number
from rglm.printing.options import settings
from rglm.printing.report import Report
from rglm.support.arguments import Level, did_you_mean, match_arg
from rglm.support.conditions import RglmError

_STARS = {"+": 0.1, "*": 0.05, "**": 0.01, "***": 0.001}
STATISTICS = ("std.error", "conf.int", "statistic", "p.value")
_MEASURES = {
    "nobs": ("Num.Obs.", 0),
    "r.squared": ("R2", 3),
    "adj.r.squared": ("R2 Adj.", 3),
    "AIC": ("AIC", 1),
    "BIC": ("BIC", 1),
    "logLik": ("Log.Lik.", 3),
    "deviance": ("Deviance", 2),
}


class Style(NamedTuple):
    """How the cells of every model are written."""

    fmt: int | str | Callable[[float], str] | None
    statistics: Sequence[str]
    level: float
    profile: bool
    stars: Mapping[str, float]

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return format_number(value)
        if self.fmt is None:
            # Three decimals would show a coefficient per dollar as zero.
            return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e9 else f"{value:.2e}"
        if callable(self.fmt):
            return self.fmt(value)
        return self.fmt % value if isinstance(self.fmt, str) else f"{value:.{self.fmt}f}"

    def p_value(self, value: float) -> str:
        most = self.fmt if isinstance(self.fmt, int) else 3
        # A format of the user's may have fewer decimals, and must not show a p-value as zero.
        least = next((10.0**-n for n in range(most, 0, -1) if self.number(10.0**-n) != self.number(0.0)), 1.0)
        return "<" + self.number(least) if value < least else self.number(value)

    def star(self, p_value: float) -> str:
        earned = [(limit, sign) for sign, limit in self.stars.items() if p_value < limit]
        return min(earned)[1] if earned else ""


def coefficient_cells(
    model: HasParameters, names: Sequence[str], vcov: Vcov, exponentiate: bool, style: Style
) -> tuple[dict[str, list[str]], str]:
    """For each coefficient that is defined, its estimate and the statistics that go under it; and a note."""
    covariance, has_limits = ChosenCovariance(model, vcov), "conf.int" in style.statistics
    estimated = np.flatnonzero(model.parameters.is_estimated).tolist()
    is_profiled = has_limits and covariance.is_own and (style.profile or model.is_penalised)
    table, kind = table_with_limits(covariance, estimated, style.level, "profile" if is_profiled else "wald")
    cells = {}
    for position in estimated:
        estimate, error, statistic, p_value, low, high = table[position].tolist()
        if exponentiate:
            with np.errstate(over="ignore"):
                estimate, low, high = np.exp([estimate, low, high]).tolist()
            error *= estimate
        below = {
            "std.error": f"({style.number(error)})",
            "conf.int": f"[{style.number(low)}, {style.number(high)}]",
            "statistic": f"({style.number(statistic)})",
            "p.value": f"({style.p_value(p_value)})",
        }
        first = style.number(estimate) + style.star(p_value)
        cells[names[position]] = [first, *(below[name] for name in style.statistics)]
    return cells, covariance.note_with(style.level, kind) if has_limits else covariance.note


@singledispatch
def other_estimates(model: HasParameters) -> dict[str, float]:
    """Estimates that have no standard error and are never exponentiated, such as a random effect's SD."""
    return {}


def fit_cells(model: HasParameters) -> dict[str, str]:
    """The measures of fit. One that the model lacks, such as the AIC of a quasi family, is blank."""
    measures = fit_measures.dispatch(object)(model) | fit_measures(model)
    measures["nobs"] = measures.get("n", measures["nobs"])  # the nobs of matched sets counts only cases
    if "r.squared" in measures or "REMLcrit" in measures:
        del measures["deviance"]
    values = {title: (measures.get(name, math.nan), places) for name, (title, places) in _MEASURES.items()}
    return {
        title: "" if math.isnan(value) else f"{value:.{places}f}" for title, (value, places) in values.items()
    }


class ModelTable(Report):
    """What `modelsummary` returns: text cells, a column for each model."""

    def __init__(self, grid: Grid, title: str | None, notes: Sequence[str], first_measure: int) -> None:
        self.grid = grid
        self.title = title
        self.notes = tuple(notes)
        self._first_measure = first_measure

    def to_frame(self) -> pd.DataFrame:
        """The cells as text, for a spreadsheet or for changes of your own."""
        return pd.DataFrame(list(self.grid.rows), columns=["term", *self.grid.header[1:]])

    def text(self) -> str:
        positions = range(len(self.grid.header))
        terms, *columns = ([row[position] for row in self.grid.rows] for position in positions)
        columns = [[visible(cell) for cell in column] for column in columns]
        table = matrix_text(columns, terms, self.grid.header[1:], gap=2)
        notes = [line for note in self.notes for line in wrap(note, settings.width)]
        lines = [*([self.title] if self.title else []), *table.split("\n"), *notes]
        return "\n".join(line.rstrip() for line in lines)

    def blocks(self) -> list[Element]:
        return [self.title or "", self.grid, *self.notes]

    def to_docx(self, path: WordTarget) -> None:
        """Write the table as a Word document. It needs the extra `rglm[word]`."""
        lines = [
            SheetLine(row, "ruled" if n == self._first_measure else "plain")
            for n, row in enumerate(self.grid.rows)
        ]
        write_docx(Sheet(self.title, (), self.grid.header, lines, self.notes), path)

    def _repr_html_(self) -> str:
        return self.to_html()


def _named(given: tuple[Any, ...]) -> dict[str, HasParameters]:
    models = given[0] if len(given) == 1 and isinstance(given[0], Mapping | list | tuple) else given
    if not isinstance(models, Mapping):
        models = {f"({number})": model for number, model in enumerate(models, 1)}
    if not models:
        raise RglmError("modelsummary needs at least one model.")
    return {str(name): require(model, HasParameters, "modelsummary") for name, model in models.items()}


def _distinct_names(models: Sequence[HasParameters]) -> list[list[str]]:
    """Each model's names. One that two terms share, as level 2 of q and a column q2 do, gets its term too."""
    pairs = [list(zip(model.parameters.names, model.term_labels(), strict=True)) for model in models]
    owners = defaultdict(set)
    for name, term in (pair for own in pairs for pair in own):
        owners[name].add(term)
    return [[name if len(owners[name]) == 1 else f"{name} ({term})" for name, term in own] for own in pairs]


def _for_each(value: Any, count: int, argument: str) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise RglmError(f"{argument} has {len(values)} values for {count} models. Give one, or one for each.")
    return values


def _checked_format(fmt: Any) -> Any:
    is_decimals = isinstance(fmt, int) and 0 <= fmt <= 20
    is_pattern = isinstance(fmt, str) and re.fullmatch(r"[^%]*%[-+ #0]*\d{0,2}(\.\d{1,2})?[eEfgG][^%]*", fmt)
    if not (fmt is None or is_decimals or is_pattern or callable(fmt)):
        raise RglmError(
            f'fmt must be a number of decimals, a format such as "%.2f" or a function, not {fmt!r}.'
        )
    return fmt


def _without(names: Sequence[str], pattern: str | None, argument: str) -> list[str]:
    try:
        return [name for name in names if not (pattern and re.search(pattern, name))]
    except re.error as error:
        raise RglmError(
            f'{argument} must be a regular expression such as "Intercept|age": {error}.'
        ) from None


def _term_labels(
    names: list[str], chosen: Mapping[str, str] | Sequence[str] | None, renamed: Mapping[str, str] | None
) -> dict[str, str]:
    """The coefficients to show, in order, with their labels."""
    for name in (*(chosen or ()), *(renamed or ())):
        if name not in names:
            raise RglmError(f"No model has a coefficient '{name}'.{did_you_mean(name, names)}")
    labels = {**(renamed or {}), **(chosen if isinstance(chosen, Mapping) else {})}
    return {name: str(labels.get(name, name)) for name in (names if chosen is None else chosen)}


def _coefficient_rows(
    columns: Sequence[dict[str, list[str]]], labels: dict[str, str], depth: int
) -> list[list[str]]:
    """Coefficients of different models that were given one label share its rows."""
    by_label: dict[str, dict[int, list[str]]] = {label: {} for label in labels.values()}
    for name, label in labels.items():
        for position, column in enumerate(columns):
            if name in column and by_label[label].setdefault(position, column[name]) is not column[name]:
                raise RglmError(f"Two coefficients of one model are both labelled '{label}'. Rename one.")
    return [
        ["" if line else label, *(cells[j][line] if j in cells else "" for j in range(len(columns)))]
        for label, cells in by_label.items()
        for line in range(depth)
    ]


def modelsummary(
    *models: Any,
    exponentiate: bool | Sequence[bool] = False,
    statistic: str | Sequence[str] | None = "std.error",
    conf_level: Level = 0.95,
    ci_method: Literal["wald", "profile"] = "wald",
    vcov: Vcov = None,
    stars: bool | Mapping[str, float] = False,
    fmt: int | str | Callable[[float], str] | None = None,
    coef_map: Mapping[str, str] | Sequence[str] | None = None,
    coef_rename: Mapping[str, str] | None = None,
    coef_omit: str | None = None,
    gof_omit: str | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
) -> ModelTable:
    """Put models side by side, as R's `modelsummary`. Give them one by one, in a list, or named in a dict.

    Under each estimate goes its `statistic`: "std.error", "conf.int", "statistic", "p.value", several of
    them, or None. `exponentiate` gives odds or rate ratios. Intervals are Wald's, or those of `confint`
    with `ci_method="profile"`. `vcov` is another covariance, as in `coeftest`; a note says which is shown.
    `coef_omit` and `gof_omit` are regular expressions; `coef_map` chooses, orders and renames.

    >>> from rglm import *
    >>> cars = data("mtcars")
    >>> small, large = glm("am ~ wt", cars), glm("am ~ wt + hp", cars)
    >>> modelsummary(small, large, coef_omit="Intercept", gof_omit="BIC|Log|Dev")
                  (1)      (2)
    wt         -4.024   -8.083
              (1.436)  (3.069)
    hp                   0.036
                       (0.018)
    Num.Obs.       32       32
    AIC          23.2     16.1
    Standard errors: model-based.
    """
    named = _named(models)
    asked = [statistic] if isinstance(statistic, str) else statistic or []
    style = Style(
        _checked_format(fmt),
        [match_arg(str(name).replace("_", "."), STATISTICS, "statistic") for name in asked],
        conf_level,
        ci_method == "profile",
        stars if isinstance(stars, Mapping) else _STARS if stars else {},
    )
    if style.profile and vcov is not None:
        raise RglmError('Profile intervals cannot use vcov. Leave out either ci_method="profile" or vcov.')
    own_names = _distinct_names(list(named.values()))
    vcovs = _for_each(vcov, len(named), "vcov")
    as_ratios = _for_each(exponentiate, len(named), "exponentiate")
    each = zip(named.values(), own_names, vcovs, as_ratios, strict=True)
    columns, methods = zip(*(coefficient_cells(*choices, style) for choices in each), strict=True)
    names = list(dict.fromkeys(name for own in own_names for name in own))
    labels = _term_labels(names, coef_map, coef_rename)
    kept = _without(list(labels), coef_omit, "coef_omit")
    shown = {name: labels[name] for name in kept if any(name in column for column in columns)}
    rows = _coefficient_rows(columns, shown, 1 + len(style.statistics))
    others = [other_estimates(model) for model in named.values()]
    for name in _without(list(dict.fromkeys(name for own in others for name in own)), coef_omit, "coef_omit"):
        if coef_map is None:
            rows.append([name, *(style.number(own[name]) if name in own else "" for own in others)])

    fits, first_measure = [fit_cells(model) for model in named.values()], len(rows)
    for measure in _without(list(fits[0]), gof_omit, "gof_omit"):
        if any(fit[measure] for fit in fits):
            rows.append([measure, *(fit[measure] for fit in fits)])

    key = ", ".join(f"{sign} p < {limit:g}" for sign, limit in style.stars.items())
    # A separated or unconverged fit must not look sound once it is in a report.
    remarks = [f"{name}: {note}" for name, model in named.items() for note in model.notes()]
    if len(set(methods)) > 1:
        methods = tuple(f"{name}: {method}" for name, method in zip(named, methods, strict=True))
    below = [*dict.fromkeys(methods if style.statistics or style.stars else ()), key, *remarks, *notes]
    return ModelTable(Grid(["", *named], rows), title, list(filter(None, below)), first_measure)

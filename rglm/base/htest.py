"""The result of a classical test, and what its alternative makes of p-values and limits."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self, SupportsFloat, TypeAlias

import numpy as np
import scipy

from rglm.printing.labelled import NamedVector
from rglm.printing.layout import wrap
from rglm.printing.markup import Element, Grid
from rglm.printing.numbers import format_number, format_numbers, format_pval
from rglm.printing.options import settings
from rglm.printing.report import Report

Alternative: TypeAlias = Literal["two.sided", "less", "greater"]
Limits: TypeAlias = tuple[float, float]

_RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


class Tails(NamedTuple):
    """The tails that count against the null hypothesis, and the level of the interval."""

    alternative: Alternative
    level: float = 0.95

    def p_value(self, below: SupportsFloat, above: SupportsFloat) -> float:
        """From the chances of a statistic at most, and at least, as large as the one observed."""
        chances = {"less": float(below), "greater": float(above)}
        return chances.get(self.alternative, min(2 * min(chances.values()), 1.0))  # NaN stays NaN

    def of_score(self, score: float, df: float = np.inf) -> float:
        """The p-value of a t statistic, or by default of a standard normal one."""
        return self.p_value(scipy.special.stdtr(df, score), scipy.special.stdtr(df, -score))

    @property
    def beyond(self) -> float:
        """The chance that an interval leaves beyond each limit that it has."""
        return (1 - self.level) / (2 if self.alternative == "two.sided" else 1)

    def limits(self, low: float, high: float, least: float = -np.inf, most: float = np.inf) -> Limits:
        """A one-sided interval runs to an end of the parameter's range."""
        low = least if self.alternative == "less" else max(low, least)
        return float(low), float(most if self.alternative == "greater" else min(high, most))


class HTest(Report):
    """A test with its statistic, degrees of freedom and p-value, as R's class "htest".

    `null_value` is the name and value of what is tested, such as `("difference in AUC", 0)`; or a
    dict of several.
    """

    def __init__(
        self,
        method: str,
        data_name: str,
        statistic: float | None,
        statistic_name: str,
        parameter: float | Sequence[float] | None,
        parameter_name: str | Sequence[str] | None,
        p_value: float,
        *,
        alternative: str | None = None,
        null_value: tuple[str, float] | None = None,
        conf_int: Limits | None = None,
        conf_level: float = 0.95,
        estimate: Mapping[str, float] | None = None,
    ) -> None:
        self.method = method
        self.data_name = data_name
        self.statistic = np.nan if statistic is None else statistic
        self.statistic_name = statistic_name
        self.parameter = parameter
        self.parameter_name = parameter_name
        self.p_value = p_value
        self.about(estimate, null_value, alternative, conf_int, conf_level)

    def about(
        self,
        estimate: Mapping[str, float] | None,
        null_value: tuple[str, float] | Mapping[str, float] | None,
        alternative: str | None,
        conf_int: Limits | None = None,
        conf_level: float = 0.95,
    ) -> Self:
        """Say what is tested, and how it is estimated."""
        self.estimate = None if estimate is None else NamedVector(dict(estimate), dtype=float)
        self.null_value, self.alternative = null_value, alternative
        self.conf_int, self.conf_level = conf_int, conf_level
        return self

    def _figures(self) -> list[tuple[str, str]]:
        digits = max(1, settings.digits - 2)
        figures = [(self.statistic_name, format_number(self.statistic, digits))] * bool(self.statistic_name)
        if self.parameter is not None and self.parameter_name is not None:
            names = np.atleast_1d(self.parameter_name).tolist()
            figures.extend(zip(names, format_numbers(self.parameter, digits), strict=True))
        return [*figures, ("p-value", format_pval([self.p_value], max(1, settings.digits - 3))[0])]

    def _details(self) -> list[str]:
        lines = []
        if self.alternative is not None:
            claim = self.alternative
            if isinstance(self.null_value, tuple):
                name, value = self.null_value
                claim = f"true {name} is {_RELATIONS[self.alternative]} {format_number(value)}"
            lines.append(f"alternative hypothesis: {claim}")
            if isinstance(self.null_value, Mapping):
                lines += ["null values:", repr(NamedVector(dict(self.null_value)))]
        if self.conf_int is not None:
            lines.append(f"{format_number(100 * self.conf_level)} percent confidence interval:")
            lines.append(" " + " ".join(format_numbers(self.conf_int)))
        return lines

    def text(self) -> str:
        figures = (f"{name} {'' if cell.startswith('<') else '= '}{cell}" for name, cell in self._figures())
        lines = ["", *wrap(self.method, prefix="\t"), "", f"data:  {self.data_name}"]
        lines += [*wrap(", ".join(figures)), *self._details()]
        if self.estimate is not None:
            lines += ["sample estimates:", repr(self.estimate)]
        return "\n".join([*lines, ""])

    def blocks(self) -> list[Element]:
        figures = self._figures()
        if self.estimate is not None:
            figures[:0] = zip(self.estimate.index, format_numbers(self.estimate), strict=True)
        names, cells = zip(*figures, strict=True)
        return [
            f"{self.method}\ndata: {self.data_name}",
            Grid(names, [cells], ()),
            "\n".join(self._details()),
        ]

"""R's `summary` of a table."""

import math
from functools import reduce

import numpy as np
import scipy

from rglm.base.tables.contingency import Table, TwoWayTable, as_array, margin_sums
from rglm.printing.numbers import NAN, format_number, format_pval, round_half_even
from rglm.printing.options import settings
from rglm.printing.report import FrozenReport
from rglm.support.conditions import RglmError


class TableSummary(FrozenReport):
    """`n_cases` and `n_vars`; for two ways or more, Pearson's test that all are independent."""

    def __init__(self, table: Table | TwoWayTable) -> None:
        counts = as_array(table)[0].astype(float)
        if not (counts >= 0).all():
            raise RglmError("summary() of a table needs counts, and a cell is negative or missing.")
        self.n_cases, self.n_vars = float(counts.sum()), counts.ndim
        if counts.ndim == 1:
            return
        margins = [margin_sums(counts, [way]) for way in range(counts.ndim)]
        with np.errstate(all="ignore"):
            expected = self.n_cases * reduce(np.multiply.outer, [each / self.n_cases for each in margins])
            statistic = float(((counts - expected) ** 2 / expected).sum())
        self.statistic = NAN if math.isnan(statistic) else statistic
        self.parameter = counts.size - 1 - sum(size - 1 for size in counts.shape)
        self.p_value = float(scipy.special.chdtrc(self.parameter, statistic))
        self.approx_ok = bool((expected >= 5).all())

    def text(self) -> str:
        lines = [
            f"Number of cases in table: {format_number(self.n_cases)} ",
            f"Number of factors: {self.n_vars} ",
        ]
        if self.n_vars > 1:
            digits = max(1, settings.digits - 3)
            # R rounds to decimals, so the statistic shows that many digits, or one more.
            size = math.log10(self.statistic) if 0 < self.statistic < math.inf else 0
            statistic = format_number(float(round_half_even(self.statistic, round(max(0, digits - size)))))
            chance = format_pval([self.p_value], digits, eps=0)[0]
            lines += [
                "Test for independence of all factors:",
                f"\tChisq = {statistic}, df = {self.parameter}, p-value = {chance}",
            ]
            lines += ["\tChi-squared approximation may be incorrect"] * (not self.approx_ok)
        return "\n".join(lines)

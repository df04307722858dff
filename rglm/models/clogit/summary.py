"""What a conditional logit and its summary print, in survival's layout."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy

from rglm.contract.capabilities import HasParameters, two_sided
from rglm.inference.coefficients.covariance import errors_of
from rglm.inference.coefficients.limits import wald_limits
from rglm.inference.coefficients.wald import wald_statistic
from rglm.model.arguments import ModelCall
from rglm.model.summary import ModelSummary
from rglm.model.text import missing_lines, with_notes
from rglm.models.clogit.saved import SetFigures
from rglm.printing.coefmat import Coefmat, coefmat
from rglm.printing.frame_text import frame_grid, matrix_frame_text
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.markup import Element, Verbatim
from rglm.printing.numbers import format_number, format_pval, round_half_even
from rglm.printing.options import digits_or


def _rounded(value: float, places: int, digits: int | None = None) -> str:
    return format_number(float(round_half_even(value, places)), digits)


class ClogitSummary(ModelSummary):
    """survival's `summary.coxph`: `coefficients`, `conf_int`, `logtest`, `waldtest`, `sctest`."""

    def __init__(
        self,
        fit: HasParameters,
        call: ModelCall,
        figures: SetFigures,
        loglik: tuple[float, float],
        score_test: float,
        level: float,
        digits: int | None,
        signif_stars: bool,
    ) -> None:
        self.call, self.loglik, self.notes = call, loglik, fit.notes()
        self.n, self.nevent, self._n_missing = figures.n, figures.nevent, figures.n_missing
        self._digits, self._stars = digits_or(digits, fewer=3), signif_stars
        names, values, errors = list(fit.parameters.names), fit.parameters.values, errors_of(fit)
        with np.errstate(all="ignore"):
            z = values / errors
            ratios = np.exp([values, -values, *wald_limits(values, errors, level, np.inf).T])
        table = np.column_stack([values, ratios[0], np.nan_to_num(errors), z, two_sided(z, np.inf)])
        self._table = NamedMatrix(table, names, ["coef", "exp(coef)", "se(coef)", "z", "Pr(>|z|)"])
        limits = [f"{side} .{_rounded(100 * level, 2)}" for side in ("lower", "upper")]
        self.conf_int = NamedMatrix(ratios.T, names, ["exp(coef)", "exp(-coef)", *limits])
        wald, df = wald_statistic(fit, fit.covariance(), np.arange(len(names)))
        self.logtest, self.waldtest, self.sctest = (
            NamedVector(
                [test, df, scipy.special.chdtrc(df, test) if df else 1], index=["test", "df", "pvalue"]
            )
            for test in (max(2 * (loglik[1] - loglik[0]), 0), wald, score_test)
        )
        self.concordance = NamedVector([figures.concordance, figures.concordance_error], index=["C", "se(C)"])
        self.rsq = NamedVector(
            -np.expm1(np.array([-self.logtest["test"], 2 * loglik[0]]) / self.n), index=["rsq", "maxrsq"]
        )

    @property
    def coefficients(self) -> NamedMatrix:
        return self._table.copy()

    def _coefmat(self, last: str = "Pr(>|z|)") -> Coefmat:
        rows, columns = list(self._table.index), [*self._table.columns[:-1], last]
        stars = self._stars and last != "p"
        return coefmat(
            self._table.to_numpy(), rows, columns, digits=self._digits, signif_stars=stars, has_p_value=True
        )

    def _counts(self) -> str:
        missing = [" " + line for line in missing_lines(self._n_missing)]
        return "\n".join([f"n= {self.n}, number of events= {self.nevent} ", *missing])

    def _test_lines(self) -> str:
        share, error = (_rounded(value, 3, self._digits) for value in self.concordance)
        lines = [f"Concordance= {share}  (se = {error} )"]
        for name, (test, df, p_value) in (
            ("Likelihood ratio test", self.logtest),
            ("Wald test            ", self.waldtest),
            ("Score (logrank) test ", self.sctest),
        ):
            p = format_pval([p_value], max(1, self._digits - 4))[0]
            lines.append(f"{name}= {_rounded(test, 2, self._digits)}  on {df:.0f} df,   p={p}")
        return "\n".join(lines)

    def _null_text(self) -> str:
        likelihood = format_number(self.loglik[1])
        lines = [f"Call:  {self.call.text()}\n", "Null model", f"  log likelihood= {likelihood} "]
        return "\n".join([*lines, f"  n= {self.n} ", *missing_lines(self._n_missing)])

    def brief_text(self, faults: Sequence[str]) -> str:
        """What the fit itself prints."""
        if self._table.empty:
            return self._null_text()
        test, df, p_value = self.logtest
        p = format_pval([p_value], self._digits)[0]
        ratio = f"Likelihood ratio test={_rounded(test, 2, self._digits)}  on {df:.0f} df, p={p}"
        table = self._coefmat("p").text()
        return with_notes(f"Call:\n{self.call.text()}\n\n{table}\n\n{ratio}\n{self._counts()}", faults)

    def text(self) -> str:
        if self._table.empty:
            return with_notes(self._null_text(), self.notes)
        tables = self._coefmat().text(), matrix_frame_text(self.conf_int, self._digits)
        sections = f"Call:\n{self.call.text()}", f"  {self._counts()}", *tables, self._test_lines()
        return with_notes("\n\n".join(sections) + "\n", self.notes)

    def blocks(self) -> list[Element]:
        if self._table.empty:
            return super().blocks()
        tables = *self._coefmat().blocks(), frame_grid(self.conf_int, self._digits)
        call, tests = Verbatim(self.call.text()), Verbatim(self._test_lines())
        return [call, self._counts(), *tables, tests, *self.notes]

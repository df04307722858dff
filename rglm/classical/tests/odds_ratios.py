"""Tests that condition on a table's margins: Fisher's, and Mantel and Haenszel's for strata."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import exp, inf, log
from typing import Any

import numpy as np
import scipy

from rglm.base.htest import Alternative, HTest, Limits, Tails
from rglm.classical.tests.contingency import chi_squared_test, simulated_p_value
from rglm.classical.tests.inputs import counts_of, two_way_counts
from rglm.classical.tests.network import MAX_STEPS, exact_p_value
from rglm.support.arguments import Level, Positive, PositiveInt
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

MAX_EXACT_VALUES = 20_000_000
MAX_STRATIFIED_VALUES = 20_000


def _log_chances(table: Ints) -> Floats:
    """Of each value that the first cell can have, up to a constant."""
    (a, b), (c, d) = table
    shift = np.arange(-min(a, d), min(b, c) + 1)
    cells = a + shift, b - shift, c - shift, d + shift
    return -np.asarray(sum(scipy.special.gammaln(1.0 + n) for n in cells))


def _log_convolve(longer: Floats, shorter: Floats) -> Floats:
    total = np.full(len(longer) + len(shorter) - 1, -inf)
    for at, term in enumerate(shorter):
        total[at : at + len(longer)] = np.logaddexp(total[at : at + len(longer)], longer + term)
    return total


class _FirstCell:
    """The distribution of the first cell of 2 x 2 tables, summed over strata, given all their margins."""

    def __init__(self, strata: Ints) -> None:
        below, above = (np.minimum(strata[:, 0, n], strata[:, 1, 1 - n]).sum() for n in (0, 1))
        limit = MAX_EXACT_VALUES if len(strata) == 1 else MAX_STRATIFIED_VALUES
        if below + above > limit:
            raise RglmError(
                f"The exact test would sum over {below + above:,} tables, past the limit of {limit:,}. With "
                "such counts the chi-squared test serves."
            )
        self.shifts = np.arange(-below, above + 1)
        self.log_chances = reduce(_log_convolve, map(_log_chances, strata))

    def chances(self, log_ratio: float) -> Floats:
        return np.asarray(scipy.special.softmax(self.log_chances + log_ratio * self.shifts))

    def p_value(self, ratio: float, tails: Tails) -> float:
        chances = self.chances(log(ratio))
        if tails.alternative == "two.sided":
            return min(1.0, float(chances[chances <= chances[-self.shifts[0]] * (1 + 1e-7)].sum()))
        return tails.p_value(chances[self.shifts <= 0].sum(), chances[self.shifts >= 0].sum())

    def _ratio_where(self, rising: Callable[[Floats], float]) -> float:
        return exp(scipy.optimize.brentq(lambda at: rising(self.chances(at)), -100, 100, xtol=1e-11))

    def estimate(self) -> float:
        """The conditional maximum-likelihood estimate of the odds ratio."""
        if not (self.shifts[0] and self.shifts[-1]):
            return inf if self.shifts[0] else 0.0
        return self._ratio_where(lambda chances: float(chances @ self.shifts))

    def interval(self, tails: Tails) -> Limits:
        tail, at = tails.beyond, -self.shifts[0]
        low = self._ratio_where(lambda chances: chances[at:].sum() - tail) if at else 0
        high = self._ratio_where(lambda chances: tail - chances[: at + 1].sum()) if self.shifts[-1] else inf
        return tails.limits(low, high, least=0)


def fisher_test(
    x: Any,
    y: Any = None,
    workspace: Positive = 200_000,
    *,
    or_: Positive = 1,
    alternative: Alternative = "two.sided",
    conf_int: bool = True,
    conf_level: Level = 0.95,
    simulate_p_value: bool = False,
    B: PositiveInt = 2000,
) -> HTest:
    """Fisher's exact test of independence, for a table of any shape, as R's `fisher.test`.

    A 2 x 2 table also gets the conditional estimate of its odds ratio, with exact limits. A larger one is
    refused after 50 million steps; a larger `workspace` raises that limit in proportion.

    >>> from rglm import *
    >>> round(fisher_test([[3, 1], [1, 3]], alternative="greater").p_value, 4)
    0.2429
    """
    counts, method = two_way_counts(x, y, "fisher_test"), "Fisher's Exact Test for Count Data"
    cells = counts.whole("fisher_test")
    if cells.shape == (2, 2):
        first, tails = _FirstCell(cells[None]), Tails(alternative, conf_level)
        test = HTest(method, counts.title, None, "", None, None, first.p_value(or_, tails))
        limits = first.interval(tails) if conf_int else None
        name = "odds ratio"
        return test.about({name: first.estimate()}, (name, or_), alternative, limits, conf_level)
    if alternative != "two.sided" or or_ != 1:
        raise RglmError("alternative= and or_= need a 2 x 2 table. The test of a larger one is two-sided.")
    cells = cells[np.ix_(cells.any(1), cells.any(0))]
    if min(cells.shape) < 2:
        p_value = 1.0  # the margins allow no other table
    elif simulate_p_value:
        method += f" with simulated p-value\n\t (based on {B} replicates)"
        p_value = simulated_p_value(
            cells, None, lambda drawn: scipy.special.gammaln(drawn + 1).sum((1, 2)), B
        )
    else:
        p_value = exact_p_value(cells, max(MAX_STEPS, int(250 * workspace)))
    return HTest(method, counts.title, None, "", None, None, p_value, alternative="two.sided")


def _departures(strata: Floats) -> tuple[Floats, Floats]:
    """Observed minus expected counts over all strata, and their covariance; no last row or column."""
    sizes = strata.sum((1, 2))[:, None]
    rows, columns = (strata.sum(2) / sizes)[:, :-1], (strata.sum(1) / sizes)[:, :-1]
    of_rows, of_columns = (p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :]) for p in (rows, columns))
    gaps = (strata[:, :-1, :-1].sum(0) - (sizes * rows).T @ columns).ravel()
    covariance = np.einsum("k,kab,kcd->acbd", (sizes**2 / (sizes - 1))[:, 0], of_rows, of_columns)
    return gaps, covariance.reshape(len(gaps), -1)


def _common_ratio(strata: Floats, tails: Tails) -> tuple[float, Limits]:
    """Mantel and Haenszel's estimate, with the limits of Robins, Breslow and Greenland."""
    sizes, (a, b, c, d) = strata.sum((1, 2)), strata.reshape(-1, 4).T
    same, crossed, on_diagonal = a * d / sizes, b * c / sizes, (a + d) / sizes
    with np.errstate(all="ignore"):
        shares = same / same.sum() + crossed / crossed.sum()
        variance = (on_diagonal / same.sum() + (1 - on_diagonal) / crossed.sum()) @ shares / 2
        ratio = same.sum() / crossed.sum()
        reach = np.exp(-scipy.special.ndtri(tails.beyond) * variance**0.5)
    return float(ratio), tails.limits(ratio / reach, ratio * reach, least=0)


def mantelhaen_test(
    x: Any,
    y: Any = None,
    z: Any = None,
    alternative: Alternative = "two.sided",
    correct: bool = True,
    exact: bool = False,
    conf_level: Level = 0.95,
) -> HTest:
    """The Cochran-Mantel-Haenszel test of independence within strata, as R's `mantelhaen.test`.

    `x` is a table of three ways whose last gives the strata, or with `y` and `z` three variables.

    >>> from rglm import *
    >>> mantelhaen_test(xtabs("Freq ~ Admit + Gender + Dept", data("UCBAdmissions"))).estimate
    common odds ratio
            0.9046968
    """
    counts, tails = counts_of(x, y, z), Tails(alternative, conf_level)
    if counts.cells.ndim != 3 or min(counts.cells.shape[:2]) < 2:
        raise RglmError(
            'mantelhaen_test() needs a table of at least 2 x 2 x strata, such as xtabs("~ a + b + s").'
        )
    strata = np.moveaxis(counts.whole("mantelhaen_test") if exact else counts.cells, 2, 0)
    strata = strata[strata.sum((1, 2)) > 1]  # a smaller one says nothing
    gaps, covariance = _departures(strata) if len(strata) else (np.zeros(1), np.zeros((1, 1)))
    if np.linalg.matrix_rank(covariance) < len(gaps):
        raise RglmError(f"In {counts.title}, some row or column never varies within a stratum. Leave it out.")
    if len(gaps) > 1:
        if exact or alternative != "two.sided":
            raise RglmError("exact= and alternative= need a table of 2 x 2 x strata.")
        statistic, method = float(gaps @ np.linalg.solve(covariance, gaps)), "Cochran-Mantel-Haenszel"
        return chi_squared_test(f"{method} test", counts.title, statistic, len(gaps), f"{method} M^2")
    if exact:
        first, method = _FirstCell(strata), "Exact conditional test of independence in 2 x 2 x k tables"
        total = float(counts.cells[0, 0].sum())
        test = HTest(method, counts.title, total, "S", None, None, first.p_value(1, tails))
        ratio, limits = first.estimate(), first.interval(tails)
    else:
        yates = 0.5 * (correct and abs(gaps[0]) >= 0.5)
        score = np.sign(gaps[0]) * (abs(gaps[0]) - yates) / covariance[0, 0] ** 0.5
        method = f"Mantel-Haenszel chi-squared test with{'' if yates else 'out'} continuity correction"
        test = chi_squared_test(method, counts.title, score**2, 1, "Mantel-Haenszel X-squared")
        test.p_value = tails.of_score(score)
        ratio, limits = _common_ratio(strata, tails)
    return test.about({"common odds ratio": ratio}, ("common odds ratio", 1), alternative, limits, conf_level)

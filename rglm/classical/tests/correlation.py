"""Tests of correlation."""

from __future__ import annotations

from itertools import permutations
from math import atanh, copysign, exp, inf, sqrt, tanh
from typing import Any, Literal

import numpy as np
import scipy

from rglm.base.htest import Alternative, HTest, Tails
from rglm.classical.grouping import NaAction
from rglm.classical.tests.inputs import formula_sides, numbers_of, pairs_of, title_of
from rglm.classical.tests.ranks import ranks_and_ties
from rglm.support.arguments import Level
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

MAX_EXACT_KENDALL = 170


def _student(r: float, size: int, tails: Tails) -> tuple[float, float]:
    t = r * sqrt((size - 2) / (1 - r * r)) if abs(r) < 1 else copysign(inf, r)
    return t, tails.of_score(t, size - 2)


def _pearson(x: Floats, y: Floats, title: str, tails: Tails) -> HTest:
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise RglmError(f'{title} must be finite. Leave out infinite values, or use method="spearman".')
    r, size, limits = float(np.corrcoef(x, y)[0, 1]), len(x), None
    if size > 3:
        centre = atanh(r) if abs(r) < 1 else copysign(inf, r)
        width = -scipy.special.ndtri(tails.beyond) / sqrt(size - 3)
        limits = tails.limits(tanh(centre - width), tanh(centre + width), -1, 1)
    t, p_value = _student(r, size, tails)
    test = HTest("Pearson's product-moment correlation", title, t, "t", size - 2, "df", p_value)
    return test.about({"cor": r}, ("correlation", 0), tails.alternative, limits, tails.level)


def _is_exact(exact: bool, *ties: Floats) -> bool:
    has_ties = max(each.max() for each in ties) > 1
    if exact and has_ties:
        warn("Cannot compute an exact p-value with ties, so this one is approximate.")
    return exact and not has_ties


def _kendall(x: Floats, y: Floats, title: str, tails: Tails, exact: bool | None, continuity: bool) -> HTest:
    (x, u), (y, v), n = ranks_and_ties(x), ranks_and_ties(y), len(x)
    exact = _is_exact(n < 50 if exact is None else exact, u, v)
    if exact and n > MAX_EXACT_KENDALL:
        raise RglmError(f"Kendall's exact test takes at most {MAX_EXACT_KENDALL} pairs. Give exact=False.")
    sides: Any = tails.alternative.replace(".", "-")
    found = scipy.stats.kendalltau(x, y, method="exact" if exact else "asymptotic", alternative=sides)
    tau, p_value = float(found.statistic), float(found.pvalue)
    name, statistic = "T", float(round((tau + 1) * n * (n - 1) / 4))
    if not exact:  # scipy gives neither the z statistic nor its continuity correction
        whole = np.array([float(n)])
        pairs, triples, spread = np.transpose(
            [[t @ (t - 1), t * (t - 1) @ (t - 2), t * (t - 1) @ (2 * t + 5)] for t in (whole, u, v)]
        )
        variance = (spread[0] - spread[1] - spread[2]) / 18
        variance += pairs[1] * pairs[2] / (2 * pairs[0]) + triples[1] * triples[2] / (9 * triples[0])
        score = round(tau * sqrt((pairs[0] - pairs[1]) * (pairs[0] - pairs[2])) / 2)
        name, statistic = "z", float((score - continuity * np.sign(score)) / sqrt(variance))
        p_value = tails.of_score(statistic)
    test = HTest("Kendall's rank correlation tau", title, statistic, name, None, None, p_value)
    return test.about({"tau": tau}, ("tau", 0), tails.alternative)


def _spearman_tails(squares: int, n: int) -> tuple[float, float]:
    """The chances of a sum of squared differences of ranks at least, and at most, this large."""
    if n <= 9:
        every = np.square(np.array(list(permutations(range(n))), dtype=np.int8) - np.arange(n)).sum(1)
        return float((every >= squares).mean()), float((every <= squares).mean())

    def above(total: int) -> float:
        """The Edgeworth series of Best and Roberts (1975)."""
        if not 0 < total <= n * (n * n - 1) // 3:
            return float(total <= 0)
        b, z = 1 / n, (6 * (total - 1) / (n * (n * n - 1)) - 1) * sqrt(n - 1)
        terms = [
            0.2274 + 0.2531 * b + 0.1745 * b**2,
            -0.0758 + 0.1033 * b + 0.3932 * b**2,
            -0.0879 * b - 0.0151 * b**2,
            0.0072 * b - 0.0831 * b**2,
            0.0131 * b**2,
            -0.00046 * b**2,
        ]
        series = z * b * np.polynomial.polynomial.polyval(z * z, terms) * exp(-z * z / 2)
        return float(np.clip(scipy.special.ndtr(-z) + series, 0, 1))

    return above(squares), above(n * (n * n - 1) // 3 - squares)


def _spearman(x: Floats, y: Floats, title: str, tails: Tails, exact: bool | None, continuity: bool) -> HTest:
    (x, u), (y, v), n = ranks_and_ties(x), ranks_and_ties(y), len(x)
    rho, middle = float(np.corrcoef(x, y)[0, 1]), (n**3 - n) / 6
    squares = middle * (1 - rho)
    if _is_exact(exact is not False, u, v) and n <= 1290:
        squares = round(squares)
        p_value = tails.p_value(*_spearman_tails(squares, n))
    else:
        p_value = _student(1 - squares / (middle + continuity), n, tails)[1]
    test = HTest("Spearman's rank correlation rho", title, squares, "S", None, None, p_value)
    return test.about({"rho": rho}, ("rho", 0), tails.alternative)


def cor_test(
    x: Any,
    y: Any = None,
    alternative: Alternative = "two.sided",
    method: Literal["pearson", "kendall", "spearman"] = "pearson",
    exact: bool | None = None,
    conf_level: Level = 0.95,
    continuity: bool = False,
    *,
    data: Any = None,
    subset: Any = None,
    na_action: NaAction | None = None,
) -> HTest:
    """Test Pearson's, Kendall's or Spearman's correlation, as R's `cor.test`.

    It takes two columns, or a formula such as "~ x + y" and its data.

    >>> from rglm import *
    >>> cor_test("~ speed + dist", data("cars")).estimate
          cor
    0.8068949
    """
    if sides := formula_sides(x, y, data, subset, na_action):
        if sides.response is not None or len(sides.groups) != 2:
            raise RglmError('cor_test() takes a formula with two variables on its right, such as "~ x + y".')
        (x, y), titles = (numbers_of(each, name) for name, each in sides.groups.items()), list(sides.groups)
    else:
        titles, (x, y) = [title_of(x, "x"), title_of(y, "y")], pairs_of(x, y)
    title, tails = " and ".join(titles), Tails(alternative, conf_level)
    if len(x) < (2 if method != "pearson" and exact is not False else 3):
        raise RglmError(
            f"cor_test() needs three complete pairs, or two if exact by ranks; {title} have {len(x)}."
        )
    for name, values in zip(titles, (x, y), strict=True):
        if values.min() == values.max():
            raise RglmError(f"{name} is constant, so it has no correlation.")
    if method == "pearson":
        return _pearson(x, y, title, tails)
    return (_kendall if method == "kendall" else _spearman)(x, y, title, tails, exact, continuity)

"""Tests of location by ranks: Wilcoxon's, and Kruskal and Wallis's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import comb, exp, inf, isfinite, log, sqrt
from typing import Any, TypeAlias

import numpy as np
import scipy

from rglm.base.htest import Alternative, HTest, Tails
from rglm.base.vectors import columns_of, line_up
from rglm.classical.basics.calls import as_vector
from rglm.classical.grouping import NaAction, Sides
from rglm.classical.tests.contingency import chi_squared_test
from rglm.classical.tests.inputs import Samples, formula_sides, grouped, sample_of, samples_of, title_of
from rglm.printing.numbers import signif
from rglm.support.arguments import Level, Positive
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

MAX_EXACT_SIZE = 400
# The lower limit, the estimate, the upper limit, and whether they reach the level that was asked for.
_Shift: TypeAlias = tuple[float, float, float, bool]


def ranks_and_ties(values: Floats) -> tuple[Floats, Floats]:
    """The ranks, averaged over equal values, and how many there are of each distinct value."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (ties.cumsum() - (ties - 1) / 2)[places], ties.astype(float)


class _Wilcoxon:
    """The rank-sum statistic of two samples, or the signed-rank statistic of one, after a shift of `x`."""

    def __init__(self, x: Floats, y: Floats | None, shift: float, digits: float) -> None:
        values = x[x != shift] - shift if y is None else np.concatenate([x - shift, y])
        ranked = abs(values) if y is None else values
        ranks, ties = ranks_and_ties(signif(ranked, int(digits)) if isfinite(digits) else ranked)
        size, tied = len(values), float((ties**3 - ties).sum())
        self.obstacle = "ties" if tied else "zeroes" if size < len(x) else ""
        if y is None:
            self.statistic, self.mean = float(ranks[values > 0].sum()), size * (size + 1) / 4
            self.variance = self.mean * (2 * size + 1) / 6 - tied / 48
        else:
            self.statistic = float(ranks[: len(x)].sum()) - len(x) * (len(x) + 1) / 2
            self.mean = len(x) * len(y) / 2
            self.variance = self.mean / 6 * (size + 1 - tied / (size * (size - 1)))
        self.gap = self.statistic - self.mean

    def score(self, alternative: Alternative, correct: bool) -> float:
        gap = self.gap - correct * {"less": -1, "greater": 1}.get(alternative, int(np.sign(self.gap))) / 2
        return float(gap / sqrt(self.variance)) if self.variance > 0 else 0.0


def _null_chances(x: Floats, y: Floats | None) -> Floats:
    """Of each value of the statistic, from 0, without ties. scipy has no public form, which limits need."""
    if len(x) + (0 if y is None else len(y)) > MAX_EXACT_SIZE:
        raise RglmError(f"The exact test takes at most {MAX_EXACT_SIZE} values. Give exact=False.")
    if y is None:
        chances = np.ones(1)
        for rank in range(1, len(x) + 1):
            chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
        return chances
    # The coefficients of a Gaussian binomial, in Python's integers, since the subtractions cancel.
    (few, many), ways = sorted((len(x), len(y))), np.zeros(len(x) * len(y) + 1, dtype=object)
    ways[0] = 1
    for step in range(1, few + 1):
        ways[many + step :] -= ways[: -many - step].copy()
        for start in range(step):
            ways[start::step] = ways[start::step].cumsum()
    return np.asarray(ways / comb(few + many, few), dtype=float)


def _exact_shift(x: Floats, y: Floats | None, chances: Floats, tail: float) -> _Shift:
    shifts = (np.add.outer(x, x) / 2)[np.triu_indices(len(x))] if y is None else np.subtract.outer(x, y)
    shifts = np.sort(shifts, None)
    beyond = max(int(np.searchsorted(chances.cumsum(), tail * (1 - 1e-12))), 1)
    is_reached = float(chances[:beyond].sum()) <= 1.5 * tail
    return shifts[beyond - 1], float(np.median(shifts)), shifts[-beyond], is_reached


def _normal_shift(x: Floats, y: Floats | None, digits: float, tails: Tails, correct: bool) -> _Shift:
    """The shifts at which the score, which falls in steps, passes each normal quantile."""
    ends = (x.min(), x.max()) if y is None else (x.min() - y.max(), x.max() - y.min())
    span = (ends[1] - ends[0]) or 1.0
    low, high, reach = ends[0] - span * 1e-9, ends[1] + span * 1e-9, -float(scipy.special.ndtri(tails.beyond))

    def gap(shift: float) -> float:
        return _Wilcoxon(x, y, shift, digits).gap

    def score(shift: float) -> float:
        return _Wilcoxon(x, y, shift, digits).score(tails.alternative, correct)

    def passing(falling: Callable[[float], float], value: float) -> float:
        if falling(low) <= value or falling(high) >= value:
            return float(ends[falling(low) > value])
        found = scipy.optimize.bisect(lambda shift: falling(shift) - value, low, high, xtol=span * 1e-13)
        return round(float(found), 11 - int(np.log10(span)))

    middle = (passing(gap, -0.1) + passing(gap, 0.1)) / 2
    if _widest_level(x, y, tails, False) < tails.level - 1e-12:  # whatever the approximation says
        return ends[0], middle, ends[1], False
    return passing(score, reach), middle, passing(score, -reach), True


def _widest_level(x: Floats, y: Floats | None, tails: Tails, is_exact: bool) -> float:
    """The level of the interval that runs to the most extreme shift."""
    ends = 2 if tails.alternative == "two.sided" else 1
    if y is not None:
        return 1 - ends / float(scipy.special.comb(len(x) + len(y), len(x)))
    # R keeps two digits of the exact test's chance. Through exp(), a final 5 rounds as it does there.
    return 1 - (float(signif(ends * exp(-len(x) * log(2)), 2)) if is_exact else ends * 0.5 ** len(x))


def wilcox_test(
    x: Any,
    y: Any = None,
    alternative: Alternative = "two.sided",
    mu: float = 0,
    paired: bool = False,
    exact: bool | None = None,
    correct: bool = True,
    conf_int: bool = False,
    conf_level: Level = 0.95,
    *,
    digits_rank: Positive | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: NaAction | None = None,
) -> HTest:
    """Wilcoxon's signed-rank test, or his rank-sum (Mann-Whitney) test, as R's `wilcox.test`.

    It takes the samples, or a formula such as "y ~ group" and its data. Below 50 values without ties,
    it is exact.

    >>> from rglm import *
    >>> round(wilcox_test("len ~ supp", data("ToothGrowth"), exact=False).p_value, 5)
    0.06449
    """
    sides, tails = formula_sides(x, y, data, subset, na_action), Tails(alternative, conf_level)
    samples, title, _ = samples_of(x, y, paired, sides, "wilcox_test")
    x, y = samples[0], samples[1] if len(samples) == 2 else None
    if not min(map(len, samples)) or not isfinite(mu):
        raise RglmError(f"Each sample of {title} needs some values, and mu must be finite.")
    found = _Wilcoxon(x, y, mu, digits_rank or inf)
    if not found.variance > 0:
        raise RglmError(f"All values of {title} are tied, so their ranks say nothing.")
    if exact is None:
        exact = max(map(len, samples)) < 50
    if exact and found.obstacle:
        warn(f"Cannot compute an exact p-value with {found.obstacle}, so this one is approximate.")
    method, chances = f"Wilcoxon {'signed rank' if y is None else 'rank sum'}", None
    if exact and not found.obstacle:
        chances, at = _null_chances(x, y), round(found.statistic)
        method += " exact test"
        p_value = tails.p_value(chances[: at + 1].sum(), chances[at:].sum())
    else:
        method += " test" + " with continuity correction" * correct
        p_value = tails.of_score(found.score(alternative, correct))
    test = HTest(method, title, found.statistic, "V" if y is None else "W", None, None, p_value)
    null = "location" if y is None and not paired else "location shift", mu
    if not conf_int:
        return test.about(None, null, alternative)
    if not all(np.isfinite(each).all() for each in samples):
        raise RglmError(f"conf_int=True needs finite values, and {title} has infinite ones.")
    if chances is not None:
        low, middle, high, is_reached = _exact_shift(x, y, chances, tails.beyond)
    else:
        x = x[x != mu] if y is None else x
        low, middle, high, is_reached = _normal_shift(x, y, digits_rank or inf, tails, correct)
    if not is_reached:
        conf_level = _widest_level(x, y, tails, chances is not None)
        warn(f"So few values cannot reach that level. The widest interval has a level of {conf_level:g}.")
    estimate = {"(pseudo)median" if y is None else "difference in location": middle}
    return test.about(estimate, null, alternative, tails.limits(low, high), conf_level)


def _by_order(sides: Sides) -> Samples:
    if sides.response is not None and sides.response.ordered:  # ranks need only the order
        sides = sides._replace(response=as_vector(sides.response.data.astype(float)))
    return grouped(sides, "kruskal_test")


def _groups(x: Any, g: Any) -> Samples:
    if g is not None:
        values, groups = line_up([("x", x), ("g", g)])
        kept = values.notna().to_numpy() & groups.notna().to_numpy()
        sides = Sides("x", as_vector(values[kept]), {"g": as_vector(groups[kept])})
        return _by_order(sides)._replace(title=f"{title_of(x, 'x')} and {title_of(g, 'g')}")
    if not isinstance(x, list | tuple | Mapping) and columns_of(x) is None:
        raise RglmError("kruskal_test() takes a formula, values and their groups g, or a list of samples.")
    named = columns_of(x) or [(f"sample {number}", each) for number, each in enumerate(x, 1)]
    samples = {name: found for name, each in named if len(found := sample_of(each, name))}
    return Samples(list(samples.values()), title_of(x, "x"))


def kruskal_test(
    x: Any, g: Any = None, *, data: Any = None, subset: Any = None, na_action: NaAction | None = None
) -> HTest:
    """Kruskal and Wallis's test that several groups have one location, as R's `kruskal.test`.

    It takes a formula and its data, values and their groups, or a list of samples.

    >>> from rglm import *
    >>> round(kruskal_test("weight ~ group", data("PlantGrowth")).p_value, 5)
    0.01842
    """
    sides = formula_sides(x, g, data, subset, na_action)
    samples, title, _ = _by_order(sides) if sides else _groups(x, g)
    values, sizes = np.concatenate([[], *samples]), np.array([len(each) for each in samples])
    if len(samples) < 2 or values.min() == values.max():
        raise RglmError(f"kruskal_test() needs two groups or more, and values that differ; {title} has not.")
    centred = ranks_and_ties(values)[0] - (len(values) + 1) / 2
    between = (np.add.reduceat(centred, sizes.cumsum() - sizes) ** 2 / sizes).sum()
    statistic = (len(values) - 1) * between / (centred @ centred)
    return chi_squared_test(
        "Kruskal-Wallis rank sum test", title, statistic, len(samples) - 1, "Kruskal-Wallis chi-squared"
    )

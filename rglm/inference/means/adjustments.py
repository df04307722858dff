"""P-values and critical values for one family of estimates, and the tails of its largest t statistic."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache
from importlib import import_module
from math import inf, log, log1p, pi, sqrt
from typing import Literal, TypeAlias

import numpy as np
import scipy

from rglm.base.multiplicity import AdjustMethod, adjusted_p
from rglm.printing.numbers import as_character
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

Adjustment: TypeAlias = Literal["tukey", "dunnettx", "sidak", "scheffe", "mvt", "bonferroni", AdjustMethod]
STEPWISE = ("holm", "hochberg", "hommel", "BH", "BY", "fdr")
"""These have no intervals of their own, and take Bonferroni's."""
MAX_MVT = 1000
_WIDEST_RANGE = 52.0  # beyond it the tail is below 1e-290
_CELLS_AT_ONCE = 2**21
_BINS = 2048


@lru_cache(maxsize=32)
def _log_range_tail(size: float) -> Callable[[Floats], Floats]:
    """The log of the chance that `size` normal values span more than w, as a spline in the root of w."""
    roots = np.linspace(0, sqrt(_WIDEST_RANGE), 700)
    spans = roots[:, None] ** 2
    largest = spans / 2 + np.arange(-9, 9, 0.1)
    below = scipy.special.log_ndtr(largest)
    too_low = np.minimum(np.exp(scipy.special.log_ndtr(largest - spans) - below), 1)
    with np.errstate(divide="ignore"):
        any_too_low = -np.expm1((size - 1) * np.log1p(-too_low))
    density = size * np.exp((size - 1) * below - largest**2 / 2) / sqrt(2 * pi)
    spline: Callable[[Floats], Floats] = scipy.interpolate.CubicSpline(
        roots, np.log(0.1 * (density * any_too_low).sum(axis=1))
    )
    return spline


def _range_tail(spans: Floats, size: float) -> Floats:
    tails = np.exp(_log_range_tail(size)(np.sqrt(np.minimum(spans, _WIDEST_RANGE))))
    return np.where(spans >= _WIDEST_RANGE, 0, tails)


def _studentised(q: Floats, size: float, df: float) -> Floats:
    """The trapezoid rule over the log of the estimated scale, about the peak of each integrand."""
    spread = 1 / sqrt(2 * df)
    nodes = np.arange(-9 * spread - 30 / df, 9 * spread + log1p(8 * log(size) / df), min(spread / 2, 0.04))

    def density(logs: Floats) -> Floats:
        return np.asarray(np.exp(df * (logs - np.expm1(2 * logs) / 2)))

    found = []
    for block in np.array_split(q, len(q) * len(nodes) // _CELLS_AT_ONCE + 1):
        logs = nodes - np.log1p(block[:, None] ** 2 / (2 * df)) / 2
        found.append((density(logs) * _range_tail(block[:, None] * np.exp(logs), size)).sum(axis=1))
    return np.asarray(np.concatenate(found) / density(nodes).sum())


def studentised_range_tail(q: Floats, size: float, df: Floats) -> Floats:
    """R's `ptukey(q, size, df, lower.tail = FALSE)`, with its digits kept far into the tail."""
    tails, q = np.full(len(q), np.nan), np.minimum(q, 1e100)
    for each in np.unique(df[df > 0]):
        at = df == each
        tails[at] = _range_tail(q[at], size) if each > 1e12 else _studentised(q[at], size, each)
    return tails.clip(max=1)


def f_tail(statistic: Floats, rank: float, df: Floats) -> Floats:
    """Of F, whose second degrees of freedom may be infinite."""
    finite = scipy.special.fdtrc(rank, np.where(df == inf, 1, df), statistic)
    return np.where(df == inf, scipy.special.chdtrc(rank, rank * statistic), finite)


class _LargestT:
    """The largest of some t statistics, or of their sizes. Each is a row of `loadings` times a spherical t.

    Along one direction the tail is that of an F. Directions are averaged over a fixed Sobol sequence.
    """

    def __init__(self, loadings: Floats, two_sided: bool) -> None:
        count, self._rank = loadings.shape
        sequence = scipy.stats.qmc.Sobol(self._rank, seed=0)
        reaches = []
        for _ in range(64 if count <= 100 else 16):
            points = scipy.special.ndtri(sequence.random(2**12) + 2**-31)
            along = points @ loadings.T / np.linalg.norm(points, axis=1)[:, None]
            reaches += [abs(along).max(axis=1)] if two_sided else [along.max(axis=1), -along.min(axis=1)]
        reach = np.concatenate(reaches)
        bins = np.floor((reach + 2) * _BINS).astype(int)
        counts = np.bincount(bins)
        self._reaches = np.bincount(bins, reach)[counts > 0] / counts[counts > 0]
        self._shares = counts[counts > 0] / len(reach)

    def tail(self, t: Floats, df: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            beyond = f_tail((t[:, None] / self._reaches) ** 2 / self._rank, self._rank, df[:, None])
        chances = np.where(t[:, None] >= 0, beyond * (self._reaches > 0), 1 - beyond * (self._reaches < 0))
        return np.asarray(chances @ self._shares)


def loadings_of(covariance: Floats) -> Floats:
    """A root of the correlation matrix, with a column for each dimension that it spans."""
    errors = np.sqrt(covariance.diagonal())
    errors = np.where(errors > 0, errors, 1)
    sizes, directions = np.linalg.eigh(covariance / errors / errors[:, None])
    kept = sizes > 1e-10 * sizes.max(initial=0)
    return np.asarray(directions[:, kept] * np.sqrt(sizes[kept]))[:, ::-1]


def _t_tail(t: Floats, df: Floats) -> Floats:
    return np.where(df == inf, scipy.special.ndtr(-t), scipy.special.stdtr(df, -t))


class Comparisons:
    """A family of `count` estimates, all estimable. Statistics come signed so that large ones tell."""

    def __init__(self, method: str, count: int, two_sided: bool, covariance: Callable[[], Floats]) -> None:
        self.method = method if count > 1 else "none"
        self.count, self._sides, self._covariance = count, 1 + two_sided, covariance
        if method == "mvt" and count > MAX_MVT:
            raise RglmError(f'adjust="mvt" takes at most {MAX_MVT:,} estimates, not {count:,}. Use "sidak".')

    @cached_property
    def _loadings(self) -> Floats:
        return loadings_of(self._covariance())

    @cached_property
    def _largest(self) -> _LargestT:
        return _LargestT(self._loadings, self._sides == 2)

    @property
    def _means(self) -> float:
        """How many means have this many pairs."""
        return (1 + sqrt(1 + 8 * self.count)) / 2

    def _tail(self, t: Floats, df: Floats) -> Floats:
        alone = self._sides * _t_tail(t, df)
        with np.errstate(divide="ignore"):
            sidak = -np.expm1(self.count * np.log1p(-alone))
        if self.method == "scheffe":
            rank = self._loadings.shape[1]
            return f_tail(t**2 / rank, rank, df)
        if self.method == "mvt":  # the bounds are exact, and hold it where the tail is too thin to sample
            return np.clip(self._largest.tail(t, df), alone, self.count * alone)
        if self.method in ("tukey", "dunnettx"):
            tukey = studentised_range_tail(sqrt(2) * t, self._means, df)
            # emmeans' approximation to Dunnett's test lies between the two.
            return tukey if self.method == "tukey" else tukey + (sidak - tukey) / self.count
        return np.asarray(sidak) if self.method == "sidak" else adjusted_p(alone, self.method, self.count)

    def p_values(self, statistics: Floats, df: Floats) -> Floats:
        return self._tail(abs(statistics) if self._sides == 2 else statistics, df)

    def cutoffs(self, level: float, df: Floats) -> Floats:
        """How many standard errors each limit lies from its estimate."""
        distinct, places = np.unique(df, return_inverse=True)

        def alone(chance: float) -> Floats:
            chance /= self._sides
            return -np.where(
                distinct == inf, scipy.special.ndtri(chance), scipy.special.stdtrit(distinct, chance)
            )

        if self.method in ("none", "bonferroni", *STEPWISE):
            return alone((1 - level) / (1 if self.method == "none" else self.count))[places]
        low, high = alone(1 - level / 2), (abs(alone((1 - level) / self.count)) + 1) * sqrt(self.count)
        root = import_module("scipy.optimize.elementwise").find_root(
            lambda t, own: self._tail(t, own) - (1 - level), (low, high), args=(distinct,)
        )
        return np.asarray(root.x[places])

    def extent(self, noun: str) -> tuple[str, str]:
        """The end of the note on the adjustment; and what it says instead if the families differ."""
        if self.method == "tukey":
            means = as_character(round(self._means, 2))
            return f"for comparing a family of {means} estimates", "for varying family sizes"
        if self.method == "scheffe":
            return f"with rank {self._loadings.shape[1]}", "with varying rank"
        return f"for {self.count} {noun}", f"for varying numbers of {noun}"

"""Binomial variates by the methods of Kachitvichyanukul and Schmeiser (1988), which R uses."""

from collections.abc import Callable
from functools import lru_cache
from math import floor, log, sqrt

import numpy as np

from rglm.base.distributions import qbinom
from rglm.base.random.stream import INT_MAX, stream
from rglm.support.arrays import Bools, Floats, Ints

_SMALL_MEAN = 30
_LONGEST_SEARCH = 110


def binomial_variates(size: Floats, prob: Floats) -> Floats:
    """One variate for each pair, where every size is positive and 0 < prob < 1."""
    rarer = np.minimum(prob, 1 - prob)
    huge = size >= INT_MAX
    small = ~huge & (size * rarer < _SMALL_MEAN)
    start = stream().twister.state
    wasted = np.zeros(len(size), dtype=np.int64)
    while True:
        counts, uniforms = _draw_in_order(size, rarer, ~(huge | small), wasted)
        counts[small] = _inverted(size[small], rarer[small], uniforms[small])
        failed = np.flatnonzero(np.isnan(counts))
        if not len(failed):
            break
        # A search that fails takes another uniform, which moves every later variate along the stream.
        wasted[failed[0]] += 1
        stream().twister.state = start
    counts = np.where(prob > 0.5, size - counts, counts)
    if huge.any():
        counts[huge] = qbinom(uniforms[huge], size[huge], prob[huge], lower_tail=False)
    return counts


def _draw_in_order(size: Floats, prob: Floats, by_rejection: Bools, wasted: Ints) -> tuple[Floats, Floats]:
    """The variates that need rejection, and one uniform for each of the others, in the stream's order."""
    taken = np.cumsum(np.where(by_rejection, 0, 1 + wasted))
    source, pieces, drawn, accepted = stream(), [np.zeros(1)], 0, []
    for due, n, p in zip(*(values[by_rejection].tolist() for values in (taken, size, prob)), strict=True):
        if due > drawn:
            pieces.append(source.uniforms(due - drawn))
            drawn = due
        accepted.append(_hat(n, p).draw(source.uniform))
    pieces.append(source.uniforms(int(taken.max(initial=0)) - drawn))
    counts = np.zeros(len(size))
    counts[by_rejection] = accepted
    return counts, np.concatenate(pieces)[taken]


def _inverted(size: Floats, prob: Floats, uniforms: Floats) -> Floats:
    """Search upward from 0. NaN where rounding leaves the probabilities' sum short of the uniform."""
    odds = prob / (1 - prob)
    counts = np.full(len(size), np.nan)
    searching, mass, left = np.arange(len(size)), _power(1 - prob, size), uniforms
    for count in range(_LONGEST_SEARCH + 2):
        found = left < mass
        counts[searching[found]] = count
        searching, left, mass = searching[~found], (left - mass)[~found], mass[~found]
        if not len(searching):
            break
        mass = mass * (odds[searching] * (size[searching] + 1) / (count + 1) - odds[searching])
    return counts


def _power(base: Floats, exponent: Floats) -> Floats:
    """By repeated squaring, whose rounding decides some variates when the exponent is in the millions."""
    result, bits = np.ones(len(base)), exponent.astype(np.int64)
    while bits.any():
        result = np.where(bits & 1, result * base, result)
        base, bits = base * base, bits >> 1
    return result


class _Hat:
    """The BTPE envelope: a triangle, two parallelograms and two exponential tails. For p <= 1/2."""

    def __init__(self, n: float, p: float) -> None:
        q, peak = 1 - p, n * p + p
        self.n, self.p, self.mode, self.variance = n, p, floor(peak), n * p * q
        self.radius = floor(2.195 * sqrt(self.variance) - 4.6 * q) + 0.5
        self.centre = self.mode + 0.5
        self.left, self.right = self.centre - self.radius, self.centre + self.radius
        self.height = 0.134 + 20.5 / (15.3 + self.mode)
        slopes = (peak - self.left) / (peak - self.left * p), (self.right - peak) / (self.right * q)
        self.left_rate, self.right_rate = (slope * (1 + slope / 2) for slope in slopes)
        self.body_area = self.radius * (1 + 2 * self.height)
        self.area_with_left = self.body_area + self.height / self.left_rate
        self.area = self.area_with_left + self.height / self.right_rate

    def draw(self, uniform: Callable[[], float]) -> int:
        while True:
            u, v = uniform() * self.area, uniform()
            if u <= self.radius:
                return floor(self.centre - self.radius * v + u)
            if u <= self.body_area:
                x = self.left + (u - self.radius) / self.height
                v = v * self.height + 1 - abs(self.centre - x) / self.radius
                if not 0 < v <= 1:
                    continue
            elif u <= self.area_with_left:
                x = self.left + log(v) / self.left_rate
                v *= (u - self.body_area) * self.left_rate
            else:
                x = self.right - log(v) / self.right_rate
                v *= (u - self.area_with_left) * self.right_rate
            if 0 <= int(x) <= self.n and self._accepts(int(x), v):
                return int(x)

    def _accepts(self, count: int, v: float) -> bool:
        """Whether v lies under P(count) / P(mode)."""
        n, mode, variance = self.n, self.mode, self.variance
        odds, distance = self.p / (1 - self.p), abs(count - mode)
        if distance <= 20 or distance >= variance / 2 - 1:
            ratio = 1.0
            for k in range(min(count, mode) + 1, max(count, mode) + 1):
                step = odds * (n + 1) / k - odds
                ratio = ratio * step if count > mode else ratio / step
            return v <= ratio
        normal = -(distance**2) / (2 * variance)
        slack = distance / variance * ((distance * (distance / 3 + 0.625) + 1 / 6) / variance + 0.5)
        if abs(log(v) - normal) > slack:
            return log(v) < normal
        above, rest, mode_rest = count + 1, n - count + 1, n - mode + 1
        return log(v) <= (
            self.centre * log((mode + 1) / above)
            + (n - mode + 0.5) * log(mode_rest / rest)
            + (count - mode) * log(rest * odds / above)
            + sum(map(_stirling_error, (mode + 1, mode_rest, above, rest)))
        )


_hat = lru_cache(maxsize=256)(_Hat)


def _stirling_error(x: float) -> float:
    square = x * x
    return (13860 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320

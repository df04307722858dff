"""R's stream of uniform numbers, on a Mersenne Twister of our own: NumPy's global one is never touched."""

from __future__ import annotations

from functools import cache
from math import ceil, log2
from typing import Annotated, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rglm.support.annotations import Within
from rglm.support.arrays import Floats, Ints

INT_MAX = 2**31 - 1
_WORD = 2**32
_SEEDS = Within(f"a whole number between -{INT_MAX} and {INT_MAX}", lambda seed: abs(seed) <= INT_MAX)
Seed = Annotated[float, _SEEDS]
_STATE_WORDS = 624
# R's uniforms are never 0: a zero word gives about half a step.
_SMALLEST = 0.5 * 2.328306437080797e-10


class Stream:
    """Every method takes exactly as many words as R would, so the two stay in step."""

    def __init__(self) -> None:
        self.twister = np.random.MT19937()
        self.rounding = False

    def seed(self, seed: int) -> None:
        """Fill the state from a congruential generator, whose first 51 values R discards."""
        words = []
        for _ in range(51 + _STATE_WORDS):
            seed = (69069 * seed + 1) % _WORD
            words.append(seed)
        key = np.array(words[-_STATE_WORDS:], dtype=np.uint32)
        self.twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": _STATE_WORDS}}

    def uniform(self) -> float:
        return self.twister.random_raw() / _WORD or _SMALLEST

    def uniforms(self, count: int) -> Floats:
        return _as_uniforms(self.twister.random_raw(count))

    def bits(self, count: int, width: int) -> Ints:
        pieces = width // 16 + 1
        return _joined(self.twister.random_raw(count * pieces).reshape(count, pieces), width)

    def below(self, limit: int, count: int) -> Ints:
        """Independent integers from 0 to `limit - 1`."""
        if self.rounding:
            fractions = self.fine_uniforms(count, 25) if limit > INT_MAX else self.uniforms(count)
            return (limit * fractions).astype(np.int64)
        found: list[Ints] = [np.empty(0, np.int64)]
        while count:
            # Asking only for as many as are still wanted never draws past R's last word.
            candidates = self.bits(count, ceil(log2(limit)))
            found.append(candidates[candidates < limit])
            count -= len(found[-1])
        return np.concatenate(found)

    def below_shrinking(self, limit: int, count: int) -> list[int]:
        """An integer below `limit`, then one below `limit - 1`, and so on."""
        if self.rounding:
            limits = np.arange(limit, limit - count, -1)
            return list((limits * self.uniforms(count)).astype(np.int64).tolist())
        found: list[int] = []
        last = limit - count
        while limit > last:
            width = ceil(log2(limit))
            for candidate in self.bits(limit - max(last, 2**width // 2), width).tolist():
                if candidate < limit:
                    found.append(candidate)
                    limit -= 1
        return found

    def spots(self, limit: int, count: int) -> tuple[Ints, Floats]:
        """Integers below `limit`, each followed by a uniform."""
        if self.rounding:
            within, cells = np.modf(self.uniforms(count) * limit)
            return cells.astype(np.int64), within
        width = ceil(log2(limit))
        pieces = width // 16 + 1
        words = np.empty(0, np.uint64)
        found: list[tuple[Ints, Floats]] = [(np.empty(0, np.int64), np.empty(0))]
        while count:
            words = np.append(words, self.twister.random_raw(count * (pieces + 1) - len(words)))
            candidates = _joined(sliding_window_view(words, pieces), width)
            fits, starts, at = (candidates < limit).tolist(), [], 0
            while at + pieces < len(words):
                if fits[at]:
                    starts.append(at)
                at += pieces + fits[at]
            found.append((candidates[starts], _as_uniforms(words[pieces:][starts])))
            words, count = words[at:], count - len(starts)
        return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])

    def fine_uniforms(self, count: int, leading_bits: int) -> Floats:
        """Uniforms made of two words each: one for the leading bits and one for the rest."""
        coarse, fine = self.uniforms(2 * count).reshape(count, 2).T
        values: Floats = (np.floor(coarse * 2**leading_bits) + fine) / 2**leading_bits
        return values


def _as_uniforms(words: NDArray[np.uint64]) -> Floats:
    return np.maximum(words / _WORD, _SMALLEST)


def _joined(words: NDArray[np.uint64], width: int) -> Ints:
    """An integer of `width` bits from each row, pieced together from the upper halves of its words."""
    values = np.zeros(len(words), np.uint64)
    for column in words.T:
        values = values << np.uint64(16) | column >> np.uint64(16)
    return (values & np.uint64(2**width - 1)).astype(np.int64)


@cache
def stream() -> Stream:
    """The one stream of this process, seeded by the system until `set_seed` is called."""
    return Stream()


def set_seed(
    seed: Seed | None,
    kind: Literal["Mersenne-Twister", "default"] | None = None,
    normal_kind: Literal["Inversion", "default"] | None = None,
    sample_kind: Literal["Rejection", "Rounding", "default"] | None = None,
) -> None:
    """Seed the random numbers as R's `set.seed` does, so that samples and splits come out as in R.

    `sample_kind="Rounding"` gives the samples of R before 3.6.0, which older books print; as in R, it
    holds until `sample_kind="Rejection"`. The generators are R's default ones, "Mersenne-Twister" and
    "Inversion". `set_seed(None)` seeds from the system. NumPy's own random numbers are not affected.

    >>> from rglm import *
    >>> set_seed(1234)
    >>> sample(777, 3).tolist()
    [284, 101, 623]
    """
    if sample_kind is not None:
        stream().rounding = sample_kind == "Rounding"
    if seed is None:
        stream().twister = np.random.MT19937()
    else:
        stream().seed(int(seed))

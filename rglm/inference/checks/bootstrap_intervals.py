"""Confidence intervals from a bootstrap, as in Davison and Hinkley (1997), chapter 5."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, log10
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import scipy

from rglm.base.data_frames import frame_of
from rglm.inference.checks.bootstrap import Bootstrap, RowBootstrap
from rglm.printing.markup import Element, labelled_grid
from rglm.printing.numbers import format_number, format_numbers, round_half_even
from rglm.printing.report import FrozenReport
from rglm.support.arguments import Level, listed
from rglm.support.arrays import Floats
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError, warn

IntervalType: TypeAlias = Literal["all", "norm", "basic", "stud", "perc", "bca"]

# Each type's heading, and its name in a note.
_WORDS = {
    "norm": ("     Normal        ", ""),
    "basic": ("     Basic         ", "basic"),
    "stud": ("   Studentized     ", "studentized"),
    "perc": ("    Percentile     ", "percentile"),
    "bca": ("      BCa          ", "BCa"),
}
_LARGEST_REGRESSION = 5 * 10**7


def _order_statistics(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The ranks of quantiles, and their values by interpolation on the normal scale."""
    count, scores = len(values), scipy.special.ndtri
    ranks = (count + 1) * shares
    if ((ranks <= 1) | (ranks >= count)).any():
        warn("The most extreme resamples were used as limits, which may be too narrow. Raise R.")
    places = scores(np.arange(1, count + 1) / (count + 1))
    return round_half_even(ranks, 2), np.interp(scores(shares), places, np.sort(values))


def _influence(drawn: RowBootstrap, column: int) -> Floats:
    """Each row's pull on a statistic: by regression on how often it was drawn, or else by the jackknife."""
    values, strata = drawn.t.to_numpy()[:, column], drawn.strata
    kept, size, sizes = np.isfinite(values), len(strata), np.bincount(strata)[strata]
    if kept.sum() > size and kept.sum() * size <= _LARGEST_REGRESSION:
        shares = np.array([np.bincount(rows, minlength=size) for rows in drawn.positions[kept]]) / sizes
        centred = values[kept] - values[kept].mean()
        pull = np.linalg.lstsq(shares - shares.mean(axis=0), centred, rcond=1e-9)[0]
    else:
        left_out = np.array([drawn.of_rows(np.delete(np.arange(size), row))[column] for row in range(size)])
        pull = (sizes - 1) * (drawn.t0.iloc[column] - left_out)
    return np.asarray(pull - pd.Series(pull).groupby(strata).transform("mean"))


def _corrected(drawn: RowBootstrap, column: int, values: Floats, shares: Floats) -> Floats:
    """The shares, corrected for bias and acceleration."""
    bias, pull = scipy.special.ndtri(np.mean(values < drawn.t0.iloc[column])), _influence(drawn, column)
    with np.errstate(all="ignore"):
        pull = pull / abs(pull).max()
        acceleration = np.sum(pull**3) / (6 * np.sum(pull**2) ** 1.5)
    if not np.isfinite(bias + acceleration):
        raise RglmError(
            "There is no BCa interval: the resamples lie all on one side of the estimate, or single rows "
            'have no measurable effect on it. Use type="perc".'
        )
    scores = bias + scipy.special.ndtri(shares)
    return np.asarray(scipy.special.ndtr(bias + scores / (1 - acceleration * scores)))


class BootstrapIntervals(FrozenReport):
    """What `boot_ci` returns: `normal`, `basic`, `student`, `percent` and `bca`, or None if not asked for.

    Each has the level; but for `normal`, two ranks; and last the limits. Several levels give a row each.
    """

    def __init__(self, tables: dict[str, Floats], t0: float, R: int, call: str) -> None:
        self._tables, self.t0, self.R, self.call = tables, t0, R, call
        found = [tables[name].squeeze() if name in tables else None for name in _WORDS]
        self.normal, self.basic, self.student, self.percent, self.bca = found

    def _rows(self, names: Sequence[str]) -> list[tuple[str, list[str]]]:
        """For each level, the limits of these types in one format."""
        size = ceil(log10(abs(self.t0))) if self.t0 else 0
        limits = np.hstack([self._tables[name][:, -2:] for name in names])
        decimals = min(max(4 - size, 0), 4)
        if (least := abs(np.diff(limits)[:, ::2]).min()) and least < 10.0**-decimals:
            decimals = 3 - ceil(log10(least))  # R would print two limits that look the same
        levels = 100 * self._tables[names[0]][:, 0]
        together = round_half_even(np.column_stack([levels, limits]), decimals)  # as wide as the level, in R
        cells = np.reshape(format_numbers(together), together.shape)[:, 1:].tolist()
        return list(zip(map(format_number, levels), cells, strict=True))

    def _notes(self) -> list[str]:
        notes = []
        for name, table in self._tables.items():
            if word := _WORDS[name][1]:
                margin = min(table[:, 1:3].min(), self.R + 1 - table[:, 1:3].max())
                title = word[0].upper() + word[1:]
                notes += [f"Warning : {title} Intervals used Extreme Quantiles"] * bool(margin <= 1)
                notes += [f"Some {word} intervals may be unstable"] * bool(margin <= 10)
        return notes

    def text(self) -> str:
        names = list(self._tables)
        cut = 2 if len(names) == 4 else 3
        lines = ["BOOTSTRAP CONFIDENCE INTERVAL CALCULATIONS", f"Based on {self.R} bootstrap replicates"]
        lines += ["", "CALL : ", self.call, "", "Intervals : "]
        for group in filter(None, (names[:cut], names[cut:])):
            lines += [""] * (group[0] != names[0]) + [" ".join(["Level", *(_WORDS[n][0] for n in group)])]
            for level, cells in self._rows(group):
                pairs = (f"({low}, {high} )  " for low, high in zip(cells[::2], cells[1::2], strict=True))
                lines.append(" ".join([f"{level}%  ", *pairs]))
        return "\n".join([*lines, "Calculations and Intervals on Original Scale", *self._notes()])

    def blocks(self) -> list[Element]:
        levels, rows = zip(*self._rows(list(self._tables)), strict=True)
        cells = [
            [f"({row[at].strip()}, {row[at + 1].strip()})" for row in rows]
            for at in range(0, len(rows[0]), 2)
        ]
        headings = [_WORDS[name][0].strip() for name in self._tables]
        return [labelled_grid(cells, [f"{level}%" for level in levels], headings), *self._notes()]


@frame_of.register
def _numbers(x: BootstrapIntervals) -> pd.DataFrame:
    rows = [(name, row[0], *row[-2:]) for name, table in x._tables.items() for row in table]
    return pd.DataFrame(rows, columns=["type", "conf", "conf.low", "conf.high"])


def _columns(drawn: Bootstrap, index: str | int | Sequence[str] | None) -> list[int]:
    names = list(drawn.t0.index)
    if index is None or (index in (0, 1) and len(names) == 1):
        return [0]
    chosen = [index] if isinstance(index, str | int) else list(index)
    # The printed table calls them t1*, t2* and so on, whatever their names.
    places = {f"t{at + 1}{star}": at for at in range(len(names)) for star in ("", "*")}
    places |= {name: at for at, name in enumerate(names)}
    if not 1 <= len(chosen) <= 2 or any(each not in places for each in chosen):
        raise RglmError(
            f"index takes the name of a statistic, not {index!r}, because R counts positions from 1 and "
            f'Python from 0: {listed(names)}. R\'s index = 2 is index="t2".'
        )
    return [places[str(each)] for each in chosen]


def boot_ci(
    boot_out: Bootstrap,
    conf: Level | Sequence[Level] = 0.95,
    type: IntervalType | Sequence[IntervalType] = "all",
    index: str | int | Sequence[str] | None = None,
) -> BootstrapIntervals:
    """Normal, basic, percentile and BCa intervals for one statistic of `boot`, as boot's `boot.ci`.

    `index` names it, and by default is the first. A second name, of its variance, adds the studentized one.

    >>> from rglm import *
    >>> set_seed(1)
    >>> drawn = boot(data("mtcars"), lambda d, rows: d.mpg.iloc[rows].mean(), R=99)
    >>> boot_ci(drawn, type="perc").percent[-2:].round(2).tolist()
    [18.15, 22.16]
    """
    columns, wanted = _columns(boot_out, index), {type} if isinstance(type, str) else set(type)
    if "stud" in wanted and len(columns) < 2:
        raise RglmError("type=\"stud\" needs each variance: index=[the statistic's name, its variance's].")
    replicates, levels = boot_out.t.to_numpy()[:, columns], np.atleast_1d(np.asarray(conf, dtype=float))
    replicates, original = replicates[np.isfinite(replicates).all(axis=1)], boot_out.t0.to_numpy()[columns]
    values, t0 = replicates[:, 0], float(original[0])
    if not (wanted and len(levels)):
        raise RglmError("type and conf must each have at least one value.")
    if not (len(values) > 1 and np.ptp(values) > 0 and np.isfinite(t0)):
        raise RglmError(f"The statistic, {format_number(t0)}, is missing or the same in every resample.")
    shares, tables = np.column_stack([1 - levels, 1 + levels]) / 2, {}
    for name in (name for name in _WORDS if wanted & {name, "all"}):
        if name == "norm":
            parts = [2 * t0 - values.mean() + values.std(ddof=1) * scipy.special.ndtri(shares)]
        elif name == "basic":
            ranks, limits = _order_statistics(values, shares[:, ::-1])
            parts = [ranks, 2 * t0 - limits]
        elif name == "stud":
            if len(columns) < 2:
                continue
            if not (original[1] > 0 and (replicates[:, 1] > 0).all()):
                raise RglmError("The second name in index must be of a variance, which is always positive.")
            ranks, scores = _order_statistics((values - t0) / np.sqrt(replicates[:, 1]), shares[:, ::-1])
            parts = [ranks, t0 - np.sqrt(original[1]) * scores]
        elif name == "perc":
            parts = list(_order_statistics(values, shares))
        elif isinstance(boot_out, RowBootstrap):
            parts = list(_order_statistics(values, _corrected(boot_out, columns[0], values, shares)))
        elif name in wanted:
            raise RglmError('A parametric bootstrap has no BCa interval. Use type="basic" or "perc".')
        else:
            continue
        tables[name] = np.column_stack([levels, *parts])
    call = f'boot.ci(boot.out = {name_of(boot_out, "drawn")}, index = "{boot_out.t0.index[columns[0]]}")'
    return BootstrapIntervals(tables, t0, len(values), call)

"""Chi-squared tests of tables of counts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.base.htest import HTest
from rglm.base.labels import find
from rglm.base.random.stream import stream
from rglm.base.tables.contingency import Table, TwoWayTable, from_array
from rglm.base.vectors import labels_of
from rglm.classical.tests.inputs import CountTable, by_group, counts_of, two_way_counts
from rglm.printing.labelled import NamedVector
from rglm.support.arguments import PositiveInt
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn

_CELLS_AT_ONCE = 1_000_000


class ChiSquaredTest(HTest):
    """An "htest" with the `observed` and `expected` counts, Pearson's `residuals`, and `stdres`."""

    observed: Table | TwoWayTable
    expected: NamedVector | TwoWayTable
    residuals: Table | TwoWayTable
    stdres: Table | TwoWayTable


def chi_squared_test(method: str, title: str, statistic: float, df: int, name: str = "X-squared") -> HTest:
    return HTest(method, title, float(statistic), name, df, "df", float(scipy.special.chdtrc(df, statistic)))


def warn_of_small(expected: Floats, way_out: str) -> None:
    if (expected < 5).any():
        warn(f"Chi-squared approximation may be incorrect: some expected counts are below 5. {way_out}")


def simulated_p_value(
    cells: Ints, chances: Floats | None, statistic: Callable[[Any], Floats], replicates: int
) -> float:
    """Over random tables with these margins, or with this total and these chances. `set_seed` repeats it."""
    generator = np.random.default_rng(stream().below(2**30, 4))
    least, count, step = statistic(cells[None])[0] * (1 - 1e-12), 0, max(1, _CELLS_AT_ONCE // cells.size)
    drawn: Any
    for start in range(0, replicates, step):
        size = min(step, replicates - start)
        if chances is None:
            drawn = scipy.stats.random_table.rvs(
                cells.sum(1), cells.sum(0), size=size, random_state=generator
            )
        else:
            drawn = generator.multinomial(cells.sum(), chances, size)
        count += int((statistic(drawn) >= least).sum())
    return (1 + count) / (1 + replicates)


def _independence(counts: CountTable) -> tuple[Floats, Floats]:
    """The expected counts, and the variances of the differences from them."""
    rows, columns, total = counts.cells.sum(1), counts.cells.sum(0), counts.cells.sum()
    for way, margin, axis in zip(("row", "column"), (rows, columns), counts.axes, strict=True):
        if not margin.all():
            raise RglmError(
                f"The {way} '{axis[margin.argmin()]}' of {counts.title} is empty, so the statistic is not "
                "defined. Leave it out, as with droplevels() or xtabs(drop_unused_levels=True)."
            )
    expected = np.outer(rows, columns) / total
    return expected, expected * np.outer(1 - rows / total, 1 - columns / total)


def _chances(p: Any, size: int, groups: pd.Index | None, rescale: bool) -> Floats:
    chances = np.ones(size) / size if p is None else by_group(p, groups, "p")
    if size < 2 or len(chances) != size or not (np.isfinite(chances) & (chances > 0)).all():
        raise RglmError(f"x needs two counts or more, and p a positive chance for each of its {size}.")
    if not rescale and abs(chances.sum() - 1) > 1.5e-8:
        raise RglmError(f"p sums to {chances.sum():g}, not to 1. Give rescale_p=True to divide by that sum.")
    return np.asarray(chances / chances.sum())


def chisq_test(
    x: Any,
    y: Any = None,
    correct: bool = True,
    p: Any = None,
    rescale_p: bool = False,
    simulate_p_value: bool = False,
    B: PositiveInt = 2000,
) -> ChiSquaredTest:
    """Pearson's test of independence, or of given probabilities `p`, as R's `chisq.test`.

    `x` is a table, a vector of counts, or with `y` two variables to tabulate.

    >>> from rglm import *
    >>> round(chisq_test(xtabs("~ smoke + low", data("birthwt"))).p_value, 5)
    0.03958
    """
    counts = counts_of(x) if y is None else two_way_counts(x, y, "chisq_test")
    if counts.cells.ndim > 2:
        raise RglmError("chisq_test() takes a table of one or two ways. For three, use mantelhaen_test().")
    if counts.cells.ndim == 2 and min(counts.cells.shape) == 1:
        counts = CountTable(counts.cells.ravel(), [max(counts.axes, key=len)], counts.title)
    cells, chances, yates = counts.cells, None, 0.0
    if not cells.any():
        raise RglmError(f"Every count of {counts.title} is zero.")
    if cells.ndim == 1:
        groups = counts.axes[0] if isinstance(x, pd.Series | pd.DataFrame | Mapping) else None
        chances = _chances(p, len(cells), groups, rescale_p)
        expected, method = cells.sum() * chances, "Chi-squared test for given probabilities"
        variance, df = expected * (1 - chances), len(cells) - 1
    elif p is not None:
        raise RglmError("p= goes with one vector of counts. A two-way table is tested for independence.")
    else:
        (expected, variance), df = _independence(counts), (cells.shape[0] - 1) * (cells.shape[1] - 1)
        if correct and df == 1 and not simulate_p_value:
            yates = min(0.5, abs(cells - expected).min())
        method = "Pearson's Chi-squared test" + " with Yates' continuity correction" * bool(yates)

    def statistic(tables: Any) -> Floats:
        return np.asarray(((abs(tables - expected) - yates) ** 2 / expected).reshape(len(tables), -1).sum(1))

    value = float(statistic(cells[None])[0])
    if simulate_p_value:
        method += f" with simulated p-value\n\t (based on {B} replicates)"
        p_value = simulated_p_value(counts.whole("chisq_test"), chances, statistic, B)
    else:
        warn_of_small(expected, "Use fisher_test(), or simulate_p_value=True.")
        p_value = float(scipy.special.chdtrc(df, value))
    shown_df = np.nan if simulate_p_value else df
    test = ChiSquaredTest(method, counts.title, value, "X-squared", shown_df, "df", p_value)
    test.observed = from_array(cells.astype(np.int64) if (cells % 1 == 0).all() else cells, counts.axes)
    test.expected = (
        NamedVector(expected, counts.axes[0]) if cells.ndim == 1 else from_array(expected, counts.axes)
    )
    test.residuals = from_array((cells - expected) / np.sqrt(expected), counts.axes)
    test.stdres = from_array((cells - expected) / np.sqrt(variance), counts.axes)
    return test


def mcnemar_test(x: Any, y: Any = None, correct: bool = True) -> HTest:
    """McNemar's test of symmetry for paired classes, as R's `mcnemar.test`.

    >>> from rglm import *
    >>> round(mcnemar_test([[794, 150], [86, 570]]).statistic, 3)
    16.818
    """
    cells, (rows, columns), title = two_way_counts(x, y, "mcnemar_test", paired=True)
    if len(rows) != len(columns):
        raise RglmError(
            f"mcnemar_test() needs a square table, and that of {title} is {len(rows)} x {len(columns)}."
        )
    facing = find(labels_of(rows), labels_of(columns))
    if set(facing) == set(range(len(rows))):  # agreement must lie on the diagonal
        cells = cells[:, np.array(facing)]
    elif any(place not in (at, None) for at, place in enumerate(facing)):
        warn(
            f"The classes of {title} differ, so they are paired by position. To pair them by label, give "
            "both the same levels, with factor(x, levels=[...])."
        )
    above = np.triu_indices(len(rows), 1)
    gaps, sums = abs(cells - cells.T)[above], (cells + cells.T)[above]
    if not sums.all():
        first, second = (rows[at[sums.argmin()]] for at in above)
        raise RglmError(f"No pair moves between '{first}' and '{second}', so the statistic is not defined.")
    is_corrected = correct and len(rows) == 2 and bool(gaps.any())
    method = "McNemar's Chi-squared test" + " with continuity correction" * is_corrected
    return chi_squared_test(
        method, title, ((gaps - is_corrected) ** 2 / sums).sum(), len(sums), "McNemar's chi-squared"
    )

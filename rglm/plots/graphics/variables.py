"""What a plot is given, vectors or a formula, as named variables of one length."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.base.vectors import as_series, columns_of, in_order, line_up
from rglm.classical.grouping import levels_of, sides_of
from rglm.design.formula import Formula
from rglm.plots.canvas import matplotlib
from rglm.plots.graphics.style import Marks, is_colour, refuse
from rglm.rlang.coercion import from_column, to_column
from rglm.rlang.vector import SECONDS_A_DAY, TIMES, Vector, numeric
from rglm.support.arrays import Floats, Ints
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

MOST_LEVELS = 500


class Plotted(NamedTuple):
    name: str
    vector: Vector

    def positions(self) -> Floats:
        """Places on an axis. A factor's levels lie at 1, 2, ..."""
        if not self.vector.is_coded:
            return self.numbers()
        codes = levels_of(self.vector)[0]
        return np.where(codes < 0, np.nan, codes + 1.0)

    def numbers(self) -> Floats:
        if self.vector.data.ndim != 1:
            raise RglmError(f"{self.name} is a matrix, and a plot needs one column, such as a proportion.")
        if self.vector.is_coded and not self.vector.missing().all():
            raise RglmError(f"{self.name} must be numeric here. For its counts, use plot(table(...)).")
        return self.vector.numbers()

    def some_finite(self) -> Floats:
        """The numbers, of which at least one must be finite."""
        values = self.numbers()
        if not np.isfinite(values).any():
            raise RglmError(f"{self.name} has no finite values to plot.")
        return values

    def levels(self) -> tuple[Ints, list[str]]:
        codes, levels = levels_of(self.vector)
        if not 0 < len(levels) <= MOST_LEVELS:
            raise RglmError(
                f"{self.name} has {len(levels):,} levels, and a plot shows 1 to {MOST_LEVELS}. "
                "If it holds numbers, group them with cut()."
            )
        return codes.astype(np.intp), levels


def of_vectors(**given: Any) -> list[Plotted]:
    """Each is named after its column, the caller's variable or, failing those, the argument."""
    columns = line_up(list(given.items()))
    return [
        Plotted(own if isinstance(own := getattr(x, "name", 0), str) and own else name_of(x, key), vector)
        for (key, x), vector in zip(given.items(), map(from_column, columns), strict=True)
    ]


def of_columns(x: Any) -> list[Plotted] | None:
    """The columns of a frame, a dict or a matrix; None for anything else."""
    if isinstance(x, np.ndarray) and x.ndim == 2:
        x = {f"var {number}": column for number, column in enumerate(x.T, 1)}
    columns = columns_of(x)
    return None if columns is None else [Plotted(k, from_column(as_series(v, k))) for k, v in columns]


def of_expression(expression: str, data: Any, subset: Any = None) -> Plotted:
    return PlotData(f"~ I({expression})", data, subset=subset).variables()[0]


class PlotData:
    """Vectors, columns, or a formula. Its data may come second, where a vector's partner would."""

    def __init__(self, x: Any, y: Any = None, data: Any = None, subset: Any = None) -> None:
        self.is_formula = isinstance(x, str | Formula)
        if not self.is_formula:
            refuse({"data": data, "subset": subset}, "a plot without a formula")
        elif data is None:
            y, data = None, y
        elif y is not None:
            raise RglmError("The data was given twice: after the formula, and as data=.")
        self.x, self.y, self.data, self.subset = x, y, data, subset

    def sides(self) -> tuple[Plotted | None, list[Plotted]]:
        """A formula's response and the rest, or the columns. Incomplete rows stay, so `col=` lines up."""
        if not self.is_formula:
            return None, (of_columns(self.x) or []) if self.y is None else []
        name, response, others = sides_of(self.x, self.data, self.subset, "na.pass")
        return None if response is None else Plotted(name, response), [Plotted(*it) for it in others.items()]

    def variables(self) -> list[Plotted]:
        response, others = self.sides()
        return [response, *others] if response else others

    def coordinates(self) -> tuple[Plotted, Plotted]:
        """R's `xy.coords`: two vectors, y ~ x, two columns, or one vector against its positions."""
        response, found = self.sides()
        found += [response] if response else []
        if not found:
            found = of_vectors(x=self.x) if self.y is None else of_vectors(x=self.x, y=self.y)
        if len(found) == 1:
            return Plotted("Index", numeric(np.arange(found[0].vector.size) + 1)), found[0]
        if len(found) != 2 or found[0].vector.size != found[1].vector.size:
            raise RglmError('Two variables of one length are needed, as in "y ~ x".')
        return found[0], found[1]

    def by_row(self, marks: Marks) -> Marks:
        """`col` and `pch` in the order of the rows. They may be R expressions in a formula's data."""
        lined_up, data, subset = marks.copy(), self.data, self.subset
        rows = getattr(data if self.is_formula else self.x, "index", None)
        for key in ("col", "pch"):
            value: Any = marks.get(key)
            if isinstance(value, str):
                is_style = is_colour(value) if key == "col" else len(value) == 1
                if data is not None and (not is_style or value in getattr(data, "columns", ())):
                    try:
                        lined_up[key] = to_column(of_expression(value, data, subset).vector)
                    except RglmError as error:
                        raise RglmError(f"{key}={value!r} is no style and no column. {error}") from None
            elif subset is not None and np.size(value) > 1:
                raise RglmError(
                    f'With subset=, give {key} as an expression in the data, as in {key}="group".'
                )
            elif isinstance(value, pd.Series) and isinstance(rows, pd.Index):
                if len(value) != len(rows):
                    raise RglmError(f"{key} has {len(value)} values, but there are {len(rows)} rows to draw.")
                lined_up[key] = in_order(value, rows, key)
        return lined_up


def name_times(axis: Any, variable: Plotted) -> None:
    """Calendar ticks. The axis keeps R's units, days or seconds, so that a model's line fits it."""
    if variable.vector.kind in TIMES:
        dates, unit = matplotlib("dates"), 1 if variable.vector.kind == "date" else SECONDS_A_DAY
        (low, high), zone = np.array(axis.get_view_interval()) / unit, variable.vector.zone
        locator = dates.AutoDateLocator(zone, minticks=3, maxticks=6)
        days = np.array(locator.tick_values(*dates.num2date([low, high], zone)))
        days = days[(low <= days) & (days <= high)]
        formatter = dates.AutoDateFormatter(locator, zone)
        axis.set_ticks(days * unit, formatter.format_ticks(days))

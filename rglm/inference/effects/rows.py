"""The rows that effects are averaged over, and the values of a column that are compared."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rglm.base.factors.levels import encode
from rglm.base.vectors import as_floats, as_series, label_of, line_up
from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted_rows import as_frame, fitted_column, rows_in_memory
from rglm.design.design import Design
from rglm.inference.effects.delta import Average, Averager, group_rows, with_outcomes
from rglm.inference.effects.estimability import EstimableRows
from rglm.inference.effects.grid import (
    MAX_GRID_CELLS,
    MAX_GRID_ROWS,
    Inputs,
    complete_rows,
    designs_of,
    fitted_offset,
    learned_levels,
)
from rglm.inference.effects.scenarios import ChangedRows, Scenarios
from rglm.rlang.coercion import as_text, from_column
from rglm.support.arguments import did_you_mean, match_arg
from rglm.support.arrays import Bools, Floats
from rglm.support.conditions import RglmError, warn

_WAY_OUT = "Give newdata, such as a sample of the rows."


def check_keys(names: Iterable[str], taken: Iterable[str]) -> None:
    for name in set(names).intersection(taken):
        raise RglmError(f"The result has a column '{name}' of its own. Rename that column of the data.")


class DeferredGrid(NamedTuple):
    """A `datagrid` that waits for its model."""

    for_model: Callable[[HasPredictors], pd.DataFrame]

    def __repr__(self) -> str:
        return "A datagrid for newdata=. To see its rows, give it model=."


def as_newdata(model: HasPredictors, newdata: Any, verb: str) -> pd.DataFrame:
    """A frame, a `datagrid`, or "mean" or "median" for one typical row."""
    if isinstance(newdata, DeferredGrid):
        return newdata.for_model(model)
    if not isinstance(newdata, str):
        return as_frame(newdata, "newdata").rename(columns=str)
    inputs = Inputs(model, verb)
    centre: Any = match_arg(newdata, ("mean", "median"), "newdata")
    return inputs.grid({name: each.rounded_typical(centre) for name, each in inputs.items()})


class Setting(NamedTuple):
    """A value that a column is set to in every row."""

    label: str
    value: Any


class EffectRows:
    """The fitted rows, new ones, or one typical row, averaged within the groups of the columns `by`.

    `known` shows which values each column takes. `groups` has each average's keys, with outcomes as "group".
    """

    def __init__(
        self, model: HasPredictors, verb: str, newdata: Any, scale: str, by: list[str], wts: Any
    ) -> None:
        self.model, self.designs = model, designs_of(model)
        self.kinds = {name: design.kinds[name] for design in self.designs for name in design.inputs}
        self._complete: Bools | None = None
        self.is_own = newdata is None
        if self.is_own:
            self.frame = self.known = rows_in_memory(model, verb, _WAY_OUT).variables()
        else:
            self._given = as_newdata(model, newdata, verb)
            self.frame = self._complete_rows()
            self.known = model.observations.variables() if model.has_rows_in_memory else self.frame
        self._scenarios = [Scenarios(each, self.frame, self._given_offset(each)) for each in self.designs]
        self._numbers = [self.designs.index(each.design) for each in model.predictors]
        keys = pd.DataFrame({name: self._column(name, "by").array for name in by}, range(len(self.frame)))
        (codes, self.groups), weights = group_rows(keys), self._weights(wts)
        self.averager = Averager(model, scale == "link", codes, weights)
        self.estimable = EstimableRows(model, counted=weights > 0)
        if outcomes := self.averager.outcomes:
            check_keys(by, ["group"])
            self.groups = with_outcomes(self.groups, "group", outcomes)

    def _given_offset(self, design: Design) -> Floats | None:
        return fitted_offset(self.model, design) if self.is_own and None in design.offsets else None

    def _at(self, settings: Mapping[str, Any]) -> list[ChangedRows]:
        """For each linear predictor, the rows with these columns set to other values, if estimable."""
        changed = [each.at(settings) for each in self._scenarios]
        return self.estimable.masked([changed[number] for number in self._numbers])

    def _defined(self, average: Average, changed: Iterable[str] = ()) -> Average:
        if np.isnan(average.values).any() and not self.estimable.found_any:
            once = f" once {', '.join(changed)} is changed" if changed else ""
            raise RglmError(
                f"Some rows have no prediction{once}: their linear predictor is outside the range of the "
                'link. Choose other values or rows, or use type="link".'
            )
        return average

    def mean_at(self, settings: Mapping[str, Any]) -> Average:
        return self._defined(self.averager.prediction(self._at(settings)), settings)

    def mean_slope(self, name: str) -> Average:
        found = [list(each.derivatives(name)) for each in self._scenarios]
        pieces = [(n, piece) for n, number in enumerate(self._numbers) for piece in found[number]]
        spread = float(self.numbers(name).std()) or 1
        return self._defined(self.averager.slope(self._at({}), self.estimable.masked_slopes(pieces, spread)))

    def check_size(self, scenarios: int = 1) -> None:
        """Refuse a table with a row for each group in each scenario, if it is too large."""
        count = len(self.groups) * scenarios
        if scenarios > MAX_GRID_ROWS or count * len(self.model.parameters.values) > MAX_GRID_CELLS:
            raise RglmError(
                f"The table would have {count:,} rows, which is too many. Narrow variables= or by=."
            )

    def _complete_rows(self) -> pd.DataFrame:
        self._complete = complete_rows(self.designs, self._given)
        frame = self._given if self._complete is None else self._given[self._complete]
        if not len(frame):
            raise RglmError("newdata has no complete rows to average over.")
        if lost := len(self._given) - len(frame):
            warn(f"{lost:,} row(s) of newdata have missing values, and are left out.")
        return frame

    def _column(self, given: Any, argument: str) -> pd.Series[Any]:
        """A column by its name, or a value for each row."""
        if isinstance(given, str) and given in self.frame:
            return self.frame[given]
        if self.is_own:
            return fitted_column(rows_in_memory(self.model, argument), given, argument)
        if isinstance(given, str):
            hint = did_you_mean(given, self.frame.columns)
            raise RglmError(f"{argument} names '{given}', which is not a column of newdata.{hint}")
        column = line_up([("newdata", pd.Series(0, index=self._given.index)), (argument, given)])[1]
        return column if self._complete is None else column[self._complete]

    def _weights(self, wts: Any) -> Floats:
        if wts is False and self.is_own and self.model.is_survey:
            warn("The average is over the sample, without the survey's weights. For those, give wts=True.")
        if wts is None or wts is False:
            return np.ones(len(self.frame))
        if wts is not True:
            weights = as_floats(self._column(wts, "wts"), "wts")
        elif self.is_own:
            weights = self.model.observations.prior_weights()
        else:
            raise RglmError(
                'wts=True takes the weights of the fitted rows. With newdata, name a column: wts="w".'
            )
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise RglmError("wts must be finite and not negative, with none missing.")
        return weights

    def numbers(self, name: str) -> Floats:
        """A column's known values as the fit reads them: a duration is in seconds."""
        return from_column(self.known[name].dropna()).numbers()

    def _has_slope(self, name: str) -> bool:
        return self.kinds[name] == "numeric" and any(each.has_slope(name) for each in self._scenarios)

    def is_discrete(self, name: str) -> bool:
        """Whether the column is compared between levels. A number that is only 0 or 1 is."""
        return not self._has_slope(name) or self._is_binary(name)

    def _is_binary(self, name: str) -> bool:
        values = self.numbers(name)
        return bool(values.min(initial=1) == 0 and values.max(initial=0) == 1 and (values % 1 == 0).all())

    def levels(self, name: str) -> list[Setting]:
        """The values of a discrete column. The others are compared with the first."""
        kind = self.kinds[name]
        if kind == "logical":
            return [Setting("FALSE", False), Setting("TRUE", True)]
        if kind in ("text", "factor"):
            codes, labels = encode(self.known[name])
            learned = () if self.model.has_rows_in_memory else learned_levels(self.designs, name)
            used = learned or [labels[code] for code in np.unique(codes[codes >= 0])]
            return [Setting(label, label) for label in used]
        if self.known is self.frame and not self.is_own and (learned := learned_levels(self.designs, name)):
            return [Setting(label, float(label)) for label in learned]
        # With is.na(x), being missing is one of the steps.
        gap = [np.nan] if self.known[name].isna().any() and not self._has_slope(name) else []
        if self._is_binary(name) and not gap:
            return [Setting("0", 0.0), Setting("1", 1.0)]
        return self._pieces(name, as_series(np.append(np.unique(self.numbers(name)), gap)))

    def compared_levels(self, name: str) -> list[Setting]:
        if len(levels := self.levels(name)) < 2:
            raise RglmError(f"{name} has only one level in these rows, so there is nothing to compare.")
        return levels

    def _pieces(self, name: str, values: pd.Series[float]) -> list[Setting]:
        """One value for each stretch on which the column's step functions are constant."""
        steps = [step for each in self._scenarios for step in each.steps(name, values)]
        codes = group_rows(pd.DataFrame({n: step.data for n, step in enumerate(steps)}))[0]
        examples = np.unique(codes, return_index=True)[1]
        if len(examples) == len(values) and not values.hasnans:
            return [Setting(label_of(value), value) for value in values.iloc[examples]]
        texts = [as_text(step.take(examples)).scalars() for step in steps]
        return [
            Setting(", ".join(map(str, labels)), values.iloc[example])
            for example, *labels in zip(examples, *texts, strict=True)
        ]

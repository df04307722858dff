"""A model's response on some rows, or its means over groups of them, with gradients in the parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from rglm.contract.capabilities import HasPredictors
from rglm.inference.effects.scenarios import ChangedRows
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError
from rglm.support.model_matrix import ModelMatrix

_EPSILON = float(np.finfo(float).eps)
ROUNDING = 256 * _EPSILON
_DIFFERENCED = 1e-9  # the relative error of one central difference; a second multiplies it by about 100


def group_rows(keys: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
    """Each row's group, and the groups' keys. As marginaleffects sorts them: missing first, text by code."""
    codes: Any = np.zeros(len(keys), dtype=np.intp)
    for _, column in keys.items():
        own, found = pd.factorize(column, sort=True)
        codes = pd.factorize(codes * (len(found) + 1) + own + 1, sort=True)[0]
    examples = np.empty(codes.max() + 1, dtype=np.intp)
    examples[codes] = np.arange(len(keys))
    return codes, keys.iloc[examples].reset_index(drop=True)


def with_outcomes(keys: pd.DataFrame, name: str, outcomes: Sequence[str]) -> pd.DataFrame:
    """Each row once for each outcome."""
    return keys.merge(pd.DataFrame({name: pd.Categorical(list(outcomes), list(outcomes))}), how="cross")


class Average(NamedTuple):
    """A value and a row of derivatives for each group."""

    values: Floats
    gradient: Floats
    noise: Floats
    """How much of each derivative may be rounding error. It stays when the derivatives cancel."""

    @staticmethod
    def stacked(averages: Iterable[Average]) -> Average:
        return Average(*(np.concatenate(parts) for parts in zip(*averages, strict=True)))

    def less(self, other: Average) -> Average:
        return Average(self.values - other.values, self.gradient - other.gradient, self.noise + other.noise)

    def take(self, rows: Ints) -> Average:
        return Average(*(part[rows] for part in self))

    def through(self, values: Floats, slopes: Floats, error: float = 0) -> Average:
        """The chain rule, for a function with these values and slopes. `error` is relative, in the slopes."""
        gradient = self.gradient * slopes[:, None]
        return Average(values, gradient, self.noise * abs(slopes[:, None]) + error * abs(gradient))

    def settled(self, parameters: Floats) -> Average:
        """A row whose derivatives are all noise is a constant. Tested, it would be noise over noise."""
        is_fixed = np.asarray(((abs(self.gradient) <= self.noise) & (self.noise < np.inf)).all(axis=1))
        is_zero = is_fixed & (abs(self.values) <= self.noise @ abs(np.nan_to_num(parameters)))
        gradient = np.where(is_fixed[:, None], 0, self.gradient)
        return Average(np.where(is_zero, 0, self.values), gradient, self.noise)


def slope_error(model: object) -> float:
    """The relative error of a model's `response_slope`. A kind without its own takes differences."""
    function = getattr(getattr(model, "response_slope", None), "__func__", None)
    return _DIFFERENCED if function is HasPredictors.response_slope else 0


class _LinkScale:
    """Stands for a model whose response is its linear predictors."""

    def __init__(self, model: HasPredictors) -> None:
        self.outcomes = [each.part for each in model.predictors] if len(model.predictors) > 1 else []

    def response(self, eta: Floats, values: Floats) -> Floats:
        return eta

    def response_slope(self, eta: Floats, values: Floats, by: int) -> Floats:
        return np.broadcast_to(np.eye(eta.shape[1])[by], eta.shape)

    def response_bend(self, eta: Floats, values: Floats, by: int, and_by: int) -> Floats:
        return np.broadcast_to(0.0, eta.shape)


class Averager:
    """Averages a model's response, or its linear predictors, within groups that `codes` number from 0.

    Rows come as a list with an entry for each linear predictor. In a result, outcomes vary fastest.
    """

    def __init__(self, model: HasPredictors, on_link_scale: bool, codes: Ints, weights: Floats) -> None:
        self._scale = _LinkScale(model) if on_link_scale else model
        self._positions = [each.positions for each in model.predictors]
        # The last value is the zero of columns that have no parameter.
        self._values = np.append(np.nan_to_num(model.parameters.values), 0)
        self._others = np.setdiff1d(np.arange(len(self._values) - 1), np.concatenate(self._positions))
        self.weights = np.asarray(np.bincount(codes, weights), dtype=float)
        if not self.weights.all():
            raise RglmError("wts is zero throughout a group, so that group has no average.")
        self._codes, self._shares, self._count = codes, weights / self.weights[codes], len(self.weights)
        self._is_by_row = self._count == len(codes) and bool((np.diff(codes) > 0).all())
        self.outcomes = list(self._scale.outcomes)
        # The error of a running sum of like terms grows with their number.
        self._error = ROUNDING + _EPSILON * np.bincount(codes).max() / 4 + slope_error(self._scale)

    def _sums(self, shares: Floats, column: Floats) -> Any:
        if self._is_by_row:
            return shares * column
        if self._count == 1:  # BLAS would add in an order that depends on its threads
            return np.einsum("i,i", shares, column)
        return np.bincount(self._codes, shares * column)

    def _mean(self, values: Floats) -> Floats:
        return np.column_stack([self._sums(self._shares, column) for column in values.T]).ravel()

    def _mean_rows(self, matrix: ModelMatrix, multipliers: Any, of: Callable[[Any], Any]) -> Floats:
        """Each group's mean of the matrix's rows times their multipliers, as `of` gives their entries.

        No dummies are built.
        """
        shares, count = self._shares * of(multipliers), self._count
        means = np.zeros((count, matrix.n_columns), order="F")
        if matrix.intercept:
            means[:, 0] = self._sums(shares, np.ones(len(shares)))
        for position, values in matrix.plain:
            means[:, position] = self._sums(shares, of(values))
        for positions, codes, coding, multiplier in matrix.coded:
            size, own = coding.shape[0], shares if multiplier is None else shares * of(multiplier)
            if self._is_by_row:
                means[:, positions] = scipy.sparse.csr_array(of(coding))[codes].toarray() * own[:, None]
                continue
            cells = np.bincount(codes if count == 1 else self._codes * size + codes, own, count * size)
            means[:, positions] = cells.reshape(count, size) @ of(coding)
        return means

    def _predictors(self, rows: Sequence[ChangedRows]) -> Floats:
        pairs = zip(rows, self._positions, strict=True)
        return np.column_stack([own.predictor(self._values[at]) for own, at in pairs])

    def _average(
        self,
        of_values: Callable[[Floats], Floats],
        pulls: Iterable[tuple[int, ModelMatrix, Floats]],
        error: float,
    ) -> Average:
        """Each of `pulls` is a predictor's number, a matrix, and its rows' multipliers in the gradient."""
        values = self._values[:-1]
        means = self._mean(of_values(values))
        gradient = np.zeros((len(means), len(self._values)), order="F")
        noise = np.zeros_like(gradient)
        for number, matrix, multipliers in pulls:
            width, positions = multipliers.shape[1], self._positions[number]
            for outcome, column in enumerate(multipliers.T):
                rows = self._mean_rows(matrix, column, lambda entries: entries)
                sizes = abs(rows) if self._is_by_row else self._mean_rows(matrix, column, abs)
                gradient[outcome::width, positions] += rows
                noise[outcome::width, positions] += error * sizes
        for position in self._others:  # such as thresholds
            step = 1e-4 * (np.arange(len(values)) == position)
            gradient[:, position] = self._mean(of_values(values + step) - of_values(values - step)) / 2e-4
            noise[:, position] = (error + _DIFFERENCED) * (abs(means) + abs(gradient[:, position]))
        return Average(means, gradient[:, :-1], noise[:, :-1])

    def prediction(self, rows: Sequence[ChangedRows]) -> Average:
        eta, scale, fitted = self._predictors(rows), self._scale, self._values[:-1]
        pulls = ((n, own.matrix, scale.response_slope(eta, fitted, n)) for n, own in enumerate(rows))
        return self._average(lambda values: scale.response(eta, values), pulls, self._error)

    def slope(self, rows: Sequence[ChangedRows], pieces: Sequence[tuple[int, ChangedRows]]) -> Average:
        """`pieces` add up to the derivatives of the rows. Each comes with its predictor's number."""
        eta, scale, fitted = self._predictors(rows), self._scale, self._values[:-1]
        rates: dict[int, Floats] = {}
        for n, piece in pieces:
            rates[n] = rates.get(n, 0) + piece.predictor(self._values[self._positions[n]])[:, None]

        def slopes(values: Floats) -> Any:
            return sum(scale.response_slope(eta, values, n) * rate for n, rate in rates.items())

        def bends(by: int) -> Any:
            return sum(scale.response_bend(eta, fitted, n, by) * rate for n, rate in rates.items())

        direct = ((n, piece.matrix, scale.response_slope(eta, fitted, n)) for n, piece in pieces)
        pulls = chain(((n, own.matrix, bends(n)) for n, own in enumerate(rows)), direct)
        error = self._error + 100 * slope_error(scale) + max((piece.error for _, piece in pieces), default=0)
        return self._average(slopes, pulls, error)

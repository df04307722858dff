"""How much each row sways a fit. Every measure comes from its leverage and residuals, without a refit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, singledispatch
from math import nan
from typing import Any, Literal

import numpy as np
import pandas as pd

from rglm.contract.fitted import Fitted, require
from rglm.models.glm.fit import IRLSModel
from rglm.printing.row_matrix import RowMatrix
from rglm.solver.families.links import EPSILON
from rglm.solver.linalg.least_squares import inverse_upper
from rglm.solver.rows.block import Block
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


def _rounding_of_leverage(upper: Floats) -> float:
    """How far rounding can take a leverage from 1. It grows with the collinearity of the columns."""
    inflation = np.square(upper).sum(axis=0) * np.square(inverse_upper(upper)).sum(axis=1)
    return min(200 * EPSILON * float(inflation.max(initial=1)), 1e-7)


def _finite(values: Floats) -> Floats:
    return np.where(np.isinf(values), nan, values)


class Influence:
    """The influence measures of a block of rows. It holds no data, so Dask can send it to each partition.

    Call them `quietly`: a leverage of 1 divides by zero, and the result is NaN.
    """

    def __init__(self, model: IRLSModel) -> None:
        covariance, layout = model.solution.covariance, model.observations.rows.layout
        self.values = model.row_values
        self.rank, self.df = model.rank, model.df_residual
        self.deviance, self.dispersion = model.deviance, model.dispersion
        self._is_scaled = model.family.family not in ("binomial", "poisson")
        self._variances = covariance.row_variances(layout)
        self._rounding = _rounding_of_leverage(covariance.factor.upper)

    def hat(self, block: Block) -> Floats:
        hat = self.values.working_weights(block) * self._variances(block)
        return np.where(hat > 1 - self._rounding, 1.0, np.maximum(hat, 0))

    def left_out(self, block: Block) -> tuple[Floats, Floats, Floats]:
        """The leverage, the deviance residual over 1 less the leverage, and sigma without the row."""
        hat, residuals = self.hat(block), self.values.deviance_residuals(block)
        predictive = np.where(hat < 1, residuals / (1 - hat), 0.0)
        spare = np.where(block.outcome.prior_weights() > 0, self.df - 1 or nan, self.df)
        return hat, predictive, np.sqrt((self.deviance - predictive * residuals) / spare)

    def standardised(self, block: Block, kind: str) -> Floats:
        rest = 1 - self.hat(block)
        residuals = self.values.pearson_residuals if kind == "pearson" else self.values.deviance_residuals
        return _finite(residuals(block) / (rest if kind == "predictive" else np.sqrt(self.dispersion * rest)))

    def studentised(self, block: Block) -> Floats:
        hat, _, sigma = self.left_out(block)
        deviance, pearson = self.values.deviance_residuals(block), self.values.pearson_residuals(block)
        residuals = np.copysign(np.sqrt(deviance**2 + hat * pearson**2 / (1 - hat)), deviance)
        return _finite(residuals / sigma if self._is_scaled else residuals)

    def cooks_distance(self, block: Block) -> Floats:
        hat = self.hat(block)
        return _finite(
            (self.values.pearson_residuals(block) / (1 - hat)) ** 2 * hat / (self.dispersion * self.rank)
        )

    def dffits(self, block: Block) -> Floats:
        hat, predictive, sigma = self.left_out(block)
        return _finite(np.where(hat < 1, predictive * np.sqrt(hat) / sigma, nan))

    def covratio(self, block: Block) -> Floats:
        hat, _, sigma = self.left_out(block)
        return _finite((sigma**2 * self.df / self.deviance) ** self.rank / (1 - hat))


def coefficient_shifts(model: IRLSModel) -> tuple[Callable[[Block], Block], Floats]:
    """A view of blocks, and the matrix that turns a view's row x into the inverse of X'WX times x."""
    covariance = model.solution.covariance
    basis, root = covariance.raw_root(model.observations.rows.layout)
    return basis.view, root @ basis.uncentred(inverse_upper(covariance.upper)).T


def quietly(function: Callable[[Block], Floats], block: Block) -> Floats:
    with np.errstate(all="ignore"):
        return function(block)


def _per_row(
    model: IRLSModel, function: Callable[[Block], Floats], names: Sequence[str], excluded: float = nan
) -> pd.DataFrame:
    """As in R, rows of weight zero are left out, and those that `na.exclude` dropped get `excluded`."""

    def with_weights(block: Block) -> Floats:
        return np.column_stack([block.outcome.prior_weights(), quietly(function, block)])

    places = [str(place) for place in range(len(names))]
    frame = model.observations.frame(with_weights, ["weight", *places])
    if model.totals.lightest == 0:
        frame = frame[frame["weight"] != 0]
    if excluded == 0:
        frame = frame.assign(**{place: frame[place].where(frame["weight"] > 0, 0.0) for place in places})
    return frame[places].rename(columns=dict(zip(places, names, strict=True)))


@singledispatch
def row_measure(
    model: Fitted, verb: str, method: Callable[[Influence, Block], Floats], excluded: float = nan
) -> pd.Series[float]:
    fit = require(model, IRLSModel, verb)
    values: Any = _per_row(fit, partial(method, Influence(fit)), [verb], excluded)[verb]
    values.name = None
    return values  # type: ignore[no-any-return]


def hatvalues(model: Fitted) -> pd.Series[float]:
    """The leverage of each row, as R's `hatvalues`. Rows of weight zero are left out.

    >>> from rglm import *
    >>> hatvalues(glm("am ~ wt", data("mtcars"))).idxmax()
    'Mazda RX4'
    """
    return row_measure(model, "hatvalues", Influence.hat, excluded=0)


def cooks_distance(model: Fitted) -> pd.Series[float]:
    """Cook's distance for each row, as R's `cooks.distance`.

    >>> from rglm import *
    >>> cooks_distance(lm("mpg ~ wt", data("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    return row_measure(model, "cooks_distance", Influence.cooks_distance)


def rstandard(
    model: Fitted, *, type: Literal["deviance", "pearson", "sd.1", "predictive"] = "deviance"
) -> pd.Series[float]:
    """Residuals with a variance of 1, as R's `rstandard`.

    `type` is "deviance" or "pearson"; for an `lm` also "predictive", the leave-one-out residual.

    >>> from rglm import *
    >>> print(round(rstandard(lm("mpg ~ wt", data("mtcars")))["Fiat 128"], 4))
    2.3349
    """
    if type in ("sd.1", "predictive") and not require(model, IRLSModel, "rstandard").is_least_squares:
        raise RglmError(f'type="{type}" is for an lm. For a glm, type must be one of "deviance", "pearson".')
    return row_measure(model, "rstandard", partial(Influence.standardised, kind=type))


def rstudent(model: Fitted) -> pd.Series[float]:
    """Each row's residual as judged by the fit without that row, as R's `rstudent`.

    >>> from rglm import *
    >>> print(round(rstudent(lm("mpg ~ wt", data("mtcars")))["Fiat 128"], 4))
    2.5378
    """
    return row_measure(model, "rstudent", Influence.studentised)


def dffits(model: Fitted) -> pd.Series[float]:
    """How far each row moves its own fitted value, in standard errors, as R's `dffits`.

    >>> from rglm import *
    >>> dffits(lm("mpg ~ wt", data("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    return row_measure(model, "dffits", Influence.dffits)


def covratio(model: Fitted) -> pd.Series[float]:
    """The generalised variance of the coefficients without each row, over that with it, as R's `covratio`.

    >>> from rglm import *
    >>> covratio(lm("mpg ~ wt", data("mtcars"))).idxmin()
    'Fiat 128'
    """
    return row_measure(model, "covratio", Influence.covratio)


def _coefficient_changes(model: IRLSModel, is_scaled: bool) -> pd.DataFrame:
    influence, (view, shifts) = Influence(model), coefficient_shifts(model)
    if is_scaled:
        shifts = shifts / np.sqrt(model.solution.covariance.variances)

    def changes(block: Block) -> Floats:
        _, predictive, sigma = influence.left_out(block)
        pull = predictive * np.sqrt(influence.values.working_weights(block))
        return view(block).times(shifts) * (pull / sigma if is_scaled else pull)[:, None]

    frame = _per_row(model, changes, model.parameters.estimated_names, excluded=0)
    return RowMatrix(frame) if isinstance(frame, pd.DataFrame) else frame


def dfbeta(model: Fitted) -> pd.DataFrame:
    """How far each row moves each coefficient, as R's `dfbeta`. It is exact for an `lm`.

    >>> from rglm import *
    >>> dfbeta(lm("mpg ~ wt", data("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    return _coefficient_changes(require(model, IRLSModel, "dfbeta"), is_scaled=False)


def dfbetas(model: Fitted) -> pd.DataFrame:
    """How far each row moves each coefficient, in standard errors, as R's `dfbetas`.

    >>> from rglm import *
    >>> dfbetas(glm("am ~ wt", data("mtcars"))).shape
    (32, 2)
    """
    return _coefficient_changes(require(model, IRLSModel, "dfbetas"), is_scaled=True)

"""The path of the lasso, the ridge or the elastic net."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.inference.anova_table import AnovaTable, anova_table, row_numbers
from rglm.model.arguments import CallArguments
from rglm.model.observations import AnyObservations
from rglm.models.penalised.inputs import sample_of
from rglm.models.penalised.model import PenalisedModel, SparseCoefficients
from rglm.models.penalised.path import trace_paths
from rglm.models.penalised.saved import PathState, Solutions
from rglm.models.penalised.settings import OF_PATH, Length, PathSettings, Ratio
from rglm.printing.labelled import NamedVector
from rglm.printing.markup import Element
from rglm.printing.numbers import round_half_even, signif
from rglm.printing.options import digits_or
from rglm.solver.rows.threads import serial_blas
from rglm.support.arguments import Names, Positive, PositiveInt, Share
from rglm.support.arrays import Floats, Ints


class PenalisedPath(PenalisedModel, saved_as="glmnet"):
    """The fits at each penalty in `lambda_`: intercepts `a0`, slopes `beta`, `df` and `dev_ratio`."""

    function, own_arguments = "glmnet", OF_PATH

    @classmethod
    def from_rows(
        cls,
        observations: AnyObservations,
        arguments: CallArguments,
        settings: PathSettings,
        start: Floats | None,
    ) -> Self:
        sample = sample_of(observations, settings)
        with serial_blas():
            (path,) = trace_paths(sample.rows, [(sample.rows.weights, sample.plan)])
        return cls(observations.design, arguments, settings, observations, Solutions.of(sample, path))

    def state(self) -> PathState:
        return PathState(dict(self._arguments), self.design, self._solutions)

    @property
    def a0(self) -> NamedVector:
        return NamedVector(self.coefficients.iloc[0].rename(None))

    @property
    def beta(self) -> SparseCoefficients:
        return SparseCoefficients(self.coefficients.iloc[1:])

    @property
    def df(self) -> Ints:
        """The number of slopes that are not zero."""
        return np.asarray(np.count_nonzero(self._solutions.coefficients[:, 1:], axis=1))

    @property
    def dim(self) -> tuple[int, int]:
        return len(self._solutions.names), len(self.lambda_)

    @property
    def dev_ratio(self) -> Floats:
        """The share of the null deviance that is explained."""
        return self._solutions.dev_ratio.copy()

    @property
    def nulldev(self) -> float:
        return self._solutions.nulldev

    @property
    def npasses(self) -> int:
        return self._solutions.npasses

    @property
    def classnames(self) -> list[str]:
        return [str(label) for label in self._solutions.classes]

    def _table(self) -> AnovaTable:
        shares = round_half_even(100 * self.dev_ratio, 2)
        columns = {"Df": self.df, "%Dev": shares, "Lambda": signif(self.lambda_, digits_or(None, fewer=3))}
        return anova_table(columns, row_numbers(len(shares)), ())

    def text(self) -> str:
        return f"{self._call_text()}{self._table()!r}{self._notes_text()}"

    def blocks(self) -> list[Element]:
        return [*self._table()._formatted().blocks(), *self.faults()]


@frame_of.register
def _of_path(x: PenalisedPath) -> pd.DataFrame:
    return pd.DataFrame({"Df": x.df, "%Dev": 100 * x.dev_ratio, "Lambda": x.lambda_})


def glmnet(
    x: Any,
    y: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    alpha: Share = 1,
    nlambda: Length = 100,
    lambda_min_ratio: Ratio | None = None,
    lambda_: Any = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: Positive = 1e-14,
    dfmax: PositiveInt | None = None,
    *,
    exclude: Names | None = None,
    penalty_factor: Any = None,
    lower_limits: Any = None,
    upper_limits: Any = None,
    maxit: PositiveInt = 100_000,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Mapping[str, Any] | None = None,
) -> PenalisedPath:
    """Fit the lasso (`alpha=1`), the ridge (`alpha=0`) or the elastic net along a path, as R's `glmnet`.

    It takes a matrix and a response, or a formula and its data. The family is "gaussian" (the default),
    "binomial" or "poisson". `penalty_factor` and the limits have a value for each column, or are dicts by
    the columns' names. `coef(fit, s=)` and `predict(fit, newx, s=)` read the path at any penalty.

    >>> from rglm import *
    >>> fit = glmnet("type ~ glu + bp + bmi", data("Pima.tr"), "binomial", lambda_=0.1)
    >>> predict(fit, type="nonzero")
    ['glu', 'bmi']
    """
    rows = {"data": data, "weights": weights, "subset": subset, "na_action": na_action, "offset": offset}
    own = {"alpha": alpha, "nlambda": nlambda, "lambda_min_ratio": lambda_min_ratio, "lambda_": lambda_}
    own |= {"standardize": standardize, "intercept": intercept, "thresh": thresh, "dfmax": dfmax}
    own |= {"exclude": exclude, "penalty_factor": penalty_factor}
    own |= {"lower_limits": lower_limits, "upper_limits": upper_limits, "maxit": maxit}
    return PenalisedPath.from_either(x, y, family=family, contrasts=contrasts, **rows, **own)

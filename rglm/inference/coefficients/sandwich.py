"""Covariances of the coefficients that hold when the variance is misjudged, or rows come in clusters."""

from __future__ import annotations

from functools import singledispatch
from itertools import combinations
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from rglm.base.vectors import columns_of
from rglm.contract.capabilities import HasLikelihood, HasScores
from rglm.contract.fitted import Fitted, Observed, require
from rglm.contract.fitted_rows import fitted_column, rows_in_memory
from rglm.design.formula import Formula
from rglm.design.terms import terms_of
from rglm.inference.coefficients.large_sandwich import LargeSandwich
from rglm.printing.labelled import NamedMatrix
from rglm.support.arguments import listed
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn
from rglm.support.implicit_matrix import ImplicitMatrix

HCType = Literal["HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5"]
HC_TYPES = get_args(HCType)
Square: TypeAlias = Floats | ImplicitMatrix
_MAX_DIMENSIONS = 8
_LARGEST_BUILT = 2_000  # coefficients


class Sandwich(NamedMatrix):
    """A covariance that can say which kind it is. What is made from it is an ordinary matrix."""

    label = ""


def _labelled(model: HasScores, square: Square, label: str) -> Sandwich | LargeSandwich:
    if isinstance(model, HasLikelihood) and (infinite := model.infinite_names()):
        # Rows that are predicted perfectly have no residuals, so they seem to show no variance.
        warn(
            f"Separation: the robust standard errors of {listed(infinite)} are far too small, and their "
            "tests and limits mean nothing. Drop or merge the terms concerned, or use confint() "
            "without vcov=."
        )
    names = model.parameters.estimated_names
    if isinstance(square, ImplicitMatrix) and len(names) > _LARGEST_BUILT:
        return LargeSandwich(square, names, label)
    matrix = np.asarray(square)
    labelled = Sandwich((matrix + matrix.T) / 2, index=names, columns=names)
    labelled.label = label
    return labelled


def _check_spare_rows(model: HasScores) -> None:
    if not model.df_residual:
        raise RglmError("The model has no residual degrees of freedom, so it has no robust covariance.")


class ClusterScores:
    """The scores of the rows that have weight, which are to be added up within clusters."""

    def __init__(self, model: HasScores) -> None:
        self.model, self.used = model, np.flatnonzero(model.observations.prior_weights())
        self._shifts = model.scores()[self.used] @ model.bread()

    def plain(self, codes: Ints, count: int) -> Square:
        """The sum over clusters of the outer product of the shift that each gives the coefficients."""
        sums = np.array([np.bincount(codes, column, count) for column in self._shifts.T])
        return sums @ sums.T

    def adjusted(self, codes: Ints, power: float) -> Floats:
        """The same, after dividing each cluster's residuals by a power of its part of I - H."""
        raise RglmError(f'A model from {self.model.function}() lacks leverages. Use type="HC0" or "HC1".')


# A kind with leverages, or a faster way to the sums, registers a subclass.
cluster_scores = singledispatch(ClusterScores)


@singledispatch
def heteroscedastic(model: HasScores, kind: str | None) -> tuple[Square, str]:
    """The covariance, and its type: the kind of model chooses one for None."""
    scores = cluster_scores(model)
    count = len(scores.used)
    if kind not in (None, "HC", "HC0", "HC1"):
        return scores.adjusted(np.arange(count), 1), kind
    scale = count / (count - model.parameters.rank) if kind == "HC1" else 1
    return scores.plain(np.arange(count), count) * scale, kind or "HC0"


def vcovHC(x: Fitted, type: HCType | None = None) -> NamedMatrix | LargeSandwich:
    """The heteroscedasticity-consistent covariance of the coefficients, as sandwich's `vcovHC`.

    `type` is "HC0" (White's), "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5" or "const". The default is
    "HC3", or "HC0" for a model without leverages. Aliased coefficients and rows of weight zero are left out.

    >>> from rglm import *
    >>> vcovHC(lm("dist ~ speed", data("cars")), type="HC1")
                (Intercept)      speed
    (Intercept)   31.992028 -2.1599931
    speed         -2.159993  0.1655692
    """
    model = require(x, HasScores, "vcovHC")
    _check_spare_rows(model)
    matrix, kind = heteroscedastic(model, type)
    return _labelled(model, matrix, "for a constant variance" if kind == "const" else f"robust ({kind})")


def sandwich(x: Fitted, *, adjust: bool = False) -> NamedMatrix | LargeSandwich:
    """The plain robust covariance, as sandwich's `sandwich`: `vcovHC` of type "HC0", or "HC1" with `adjust`.

    >>> from rglm import *
    >>> sqrt(diag(sandwich(lm("dist ~ speed", data("cars")))))
    (Intercept)       speed
      5.5418722   0.3986809
    """
    return vcovHC(require(x, HasScores, "sandwich"), "HC1" if adjust else "HC0")


def _cluster_columns(observations: Observed, cluster: Any) -> list[tuple[str, pd.Series[Any]]]:
    table = observations.specification.table
    if isinstance(cluster, Formula) or (isinstance(cluster, str) and "~" in cluster and cluster not in table):
        terms = terms_of(cluster)
        if terms.response is not None or not terms.predictors:
            raise RglmError('A formula for cluster names its columns on the right, as in "~ firm + year".')
        return [(terms.names[n], observations.evaluate(terms.names[n])) for n in terms.predictors]
    is_short_list = isinstance(cluster, list | tuple) and 0 < len(cluster) <= _MAX_DIMENSIONS
    if is_short_list and all(np.ndim(each) or (isinstance(each, str) and each in table) for each in cluster):
        cluster = {each if isinstance(each, str) else n: each for n, each in enumerate(cluster, 1)}
    if isinstance(cluster, np.ndarray) and cluster.ndim == 2:
        cluster = dict(enumerate(cluster.T, 1))
    named = columns_of(cluster)
    if named is None:
        named = [(cluster if isinstance(cluster, str) else "given", cluster)]
    return [(name, fitted_column(observations, values, "cluster")) for name, values in named]


def _cluster_codes(columns: list[tuple[str, pd.Series[Any]]], used: Ints) -> list[Ints]:
    """For each way of clustering, the cluster of each row that has weight, numbered from 0."""
    if not 0 < len(columns) <= _MAX_DIMENSIONS:
        raise RglmError(f"cluster takes from 1 to {_MAX_DIMENSIONS} columns, not {len(columns)}.")
    ways: list[Ints] = []
    for name, column in columns:
        codes, found = pd.factorize(column.iloc[used])
        if missing := int((codes < 0).sum()):
            raise RglmError(
                f"The cluster {name} is missing (NA) in {missing:,} of the fitted rows. Fill them in, or "
                "leave them out of the fit."
            )
        if len(found) < 2:
            raise RglmError(f"The cluster {name} has only one value in the fitted rows; it needs 2 or more.")
        ways.append(np.asarray(codes))
    return ways


def _crossed(ways: tuple[Ints, ...]) -> Ints:
    codes = ways[0]
    for other in ways[1:]:
        codes = pd.factorize(codes.astype(np.int64) * (other.max() + 1) + other)[0]
    return codes


def vcovCL(
    x: Fitted,
    cluster: Any = None,
    type: Literal["HC", "HC0", "HC1", "HC2", "HC3"] | None = None,
    *,
    cadjust: bool = True,
    multi0: bool = False,
    fix: bool = False,
) -> NamedMatrix | LargeSandwich:
    """The covariance of the coefficients when rows come in clusters, as sandwich's `vcovCL`.

    `cluster` is a formula such as "~ firm + year", a column's name, values, or a frame or list of them.
    `type` is "HC0" to "HC3": by default "HC1" for an `lm` and "HC0" otherwise. `cadjust` multiplies by
    G / (G - 1) for G clusters. With several ways of clustering, `multi0` takes HC0 for their intersection,
    and `fix` sets negative eigenvalues to zero. Past 2,000 coefficients, most of them one factor's, entries
    are worked out only when asked for; "HC2", "HC3" and `fix` still build the whole matrix.

    >>> from rglm import *
    >>> vcovCL(lm("mpg ~ wt", data("mtcars")), cluster="~ cyl").shape
    (2, 2)
    """
    model = require(x, HasScores, "vcovCL")
    kind = type or model.usual_cluster_type
    observations = rows_in_memory(model, "vcovCL")
    _check_spare_rows(model)
    scores = cluster_scores(model)
    ways: list[Ints]
    if cluster is None:
        ways, label = [np.arange(len(scores.used))], "clustered by row"
    else:
        columns = _cluster_columns(observations, cluster)
        ways, label = _cluster_codes(columns, scores.used), "clustered"
        if all(name in observations.specification.table or "(" in str(name) for name, _ in columns):
            label += " by " + " and ".join(name for name, _ in columns)
    parts: list[Any] = []
    for depth in range(1, len(ways) + 1):
        for chosen in combinations(ways, depth):
            codes = _crossed(chosen)
            count = int(codes.max()) + 1
            scale = count / (count - 1) if cadjust else 1.0
            if multi0 and 1 < depth == len(ways):
                part = scores.plain(np.arange(len(codes)), len(codes))
            elif kind in ("HC2", "HC3"):
                part = scores.adjusted(codes, 0.5 if kind == "HC2" else 1) * scale * (count - 1) / count
            else:
                scale *= (len(codes) - 1) / (len(codes) - model.parameters.rank) if kind == "HC1" else 1
                part = scores.plain(codes, count) * scale
            parts.append(part * (1 if depth % 2 else -1))
    if fix or kind in ("HC2", "HC3"):
        parts = list(map(np.asarray, parts))
    total = sum(parts[1:], parts[0])
    if fix:
        eigenvalues, vectors = np.linalg.eigh(total)
        if (eigenvalues < 0).any():
            total = vectors * np.maximum(eigenvalues, 0) @ vectors.T
    return _labelled(model, total, f"{label} ({kind})")

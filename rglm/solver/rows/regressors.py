"""All the rows of a model matrix at once, for models whose rows are tied together in groups."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from rglm.solver.rows.block import joined_predictors
from rglm.solver.rows.reduce import LocalRows
from rglm.support.arrays import Floats, Ints


class Regressors(NamedTuple):
    """The matrix `[dense, coded] @ axes`. A factor's indicators stay sparse, in `coded`.

    Without such a factor `dense` is the matrix itself, so that its products lose no digits to `axes`.
    """

    dense: Floats
    coded: Any = None
    axes: Any = None

    @classmethod
    def raw(cls, rows: LocalRows) -> Regressors:
        """The raw columns of the blocks."""
        dense, factors = joined_predictors(rows.blocks)
        if not factors:
            return cls(dense.T)
        indicators = [summing(codes, size, multiplier).T for size, codes, multiplier in factors]
        coded = scipy.sparse.hstack(indicators, format="csr")
        return cls(dense.T, coded, scipy.sparse.eye_array(len(dense) + coded.shape[1], format="csr"))

    def along(self, axes: Any) -> Regressors:
        """X @ axes."""
        if self.coded is None:
            return Regressors(np.asarray(self.dense @ axes))
        return self._replace(axes=self.axes @ axes)

    def combined(self, combinations: Any) -> Regressors:
        """combinations @ X, for a sparse matrix."""
        coded = None if self.coded is None else scipy.sparse.csr_array(combinations @ self.coded)
        return Regressors(combinations @ self.dense, coded, self.axes)

    def take(self, rows: Ints | slice) -> Regressors:
        return Regressors(self.dense[rows], None if self.coded is None else self.coded[rows], self.axes)

    def to_array(self) -> Floats:
        if self.coded is None:
            return self.dense
        width = self.dense.shape[1]
        return np.asarray(self.dense @ self.axes[:width] + self.coded @ self.axes[width:])

    def times(self, parameters: Floats) -> Floats:
        if self.coded is None:
            return self.dense @ parameters
        raw, width = self.axes @ parameters, self.dense.shape[1]
        return np.asarray(self.dense @ raw[:width] + self.coded @ raw[width:])

    def cross(self, values: Floats) -> Floats:
        """X' @ values."""
        if self.coded is None:
            return values @ self.dense
        return np.asarray(self.axes.T @ np.r_[values @ self.dense, self.coded.T @ values])

    def gram(self, weights: Floats | float = 1.0) -> Floats:
        """X'WX."""
        column = np.reshape(weights, (-1, 1))
        weighted = self.dense * column
        if self.coded is None:
            return np.asarray(weighted.T @ self.dense)
        across, among = self.coded.T @ weighted, (self.coded.T @ self.coded.multiply(column)).toarray()
        whole = np.block([[weighted.T @ self.dense, across.T], [across, among]])
        return np.asarray(self.axes.T @ (self.axes.T @ whole).T)


def summing(groups: Ints, n_groups: int, values: Floats | None = None) -> Any:
    """The sparse matrix that adds up the rows of each group, each times its value."""
    values = np.ones(len(groups)) if values is None else values
    return scipy.sparse.csc_array((values, groups, np.arange(len(groups) + 1)), (n_groups, len(groups)))

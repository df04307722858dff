"""Working correlations within clusters. Only the unstructured one builds a cluster's matrix.

As in geepack, alpha is fitted by least squares to the products of all pairs of residuals in a cluster.
A pair weighs the product of its prior `weights`; `s` is the standardised residuals times those weights.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.linalg import lapack

from rglm.solver.rows.regressors import summing
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_EDGE = 1 - 1e-8
_MOST_TIMES = 30


class AlphaEquation(NamedTuple):
    """Alpha's estimating equation."""

    by_cluster: Floats
    information: float
    """Minus its expected derivative in alpha."""
    by_residual: Floats
    """Its derivative in each row's `s`."""


class Unsolved(Exception):
    """The equations have no usable solution under this working correlation. The message says why."""


class _OneParameter:
    size, lowest = 1, -1.0

    def fault(self, alpha: Floats) -> str:
        """Why no correlation matrix has this alpha; or nothing, if one has."""
        if self.lowest * _EDGE < alpha[0] < _EDGE:
            return ""
        return f"alpha would be {alpha[0]:.3g}, and it must lie between {self.lowest:.3g} and 1 here"

    def inside(self, alpha: Floats) -> Floats:
        return np.clip(alpha, 0.95 * self.lowest, 0.95)


class Exchangeable(_OneParameter):
    """Every two rows of a cluster have the correlation alpha."""

    def __init__(self, clusters: Ints, weights: Floats) -> None:
        self.clusters, self.sizes = clusters, np.bincount(clusters)
        self.pairs = self._products(weights)
        self.lowest = -1 / max(int(self.sizes.max()) - 1, 1)

    def _products(self, values: Floats) -> Floats:
        return np.asarray(
            (np.bincount(self.clusters, values) ** 2 - np.bincount(self.clusters, values**2)) / 2
        )

    def solve(self, s: Floats, start: Floats) -> Floats:
        return np.array([self._products(s).sum() / self.pairs.sum()])

    def equations(self, s: Floats, alphas: Floats) -> Iterator[AlphaEquation]:
        others = np.bincount(self.clusters, s)[self.clusters] - s
        yield AlphaEquation(self._products(s) - alphas * self.pairs, float(self.pairs.sum()), others)

    def inverse(self, alpha: Floats) -> list[tuple[Any, Any]]:
        """Pairs of a sparse M and weights w, such that the inverse correlation is the sum of M'wM."""
        of_sums = -alpha / (1 - alpha) / (1 + (self.sizes - 1) * alpha)
        rows = scipy.sparse.eye_array(len(self.clusters), format="csr")
        return [(rows, 1 / (1 - alpha[0])), (summing(self.clusters, len(self.sizes)), of_sums)]


def _lagged_sums(values: Floats, gaps: Ints, base: float, order: int) -> list[Floats]:
    """For each row, the sum over earlier rows of its cluster of value * base^lag; then its derivatives.

    `gaps` is the time since the row before, and 0 at the start of a cluster.
    """
    lags = np.arange(gaps.max() + 1)
    factors = [lags > 0, lags, lags * (lags - 1)]
    decay = [(factors[k] * base ** np.maximum(lags - k, 0))[gaps] for k in range(order + 1)]
    band = np.asfortranarray([np.ones(len(gaps)), -np.roll(decay[0], -1)])

    def carried(fresh: Floats) -> Floats:
        return np.asarray(lapack.dtbtrs(band, fresh, uplo="L", diag="U")[0])

    sums = [carried(decay[0] * np.roll(values, 1))]
    before = np.roll(sums[0] + values, 1)
    sums.append(carried(decay[1] * before))
    if order == 2:
        sums.append(carried(decay[2] * before + 2 * decay[1] * np.roll(sums[1], 1)))
    return sums


class Autoregressive(_OneParameter):
    """Rows that are k steps apart in time have the correlation alpha^k."""

    def __init__(self, clusters: Ints, weights: Floats, times: Ints) -> None:
        self.order = np.lexsort((times, clusters))
        self.clusters, self.weights = clusters[self.order], weights[self.order]
        steps = np.diff(times[self.order], prepend=0)
        self.gaps: Ints = np.where(np.diff(self.clusters, prepend=-1) == 0, steps, 0)

    def _by_row(self, s: Floats, alpha: float) -> Floats:
        expected = alpha * self.weights * _lagged_sums(self.weights, self.gaps, alpha**2, 1)[1]
        return s * _lagged_sums(s, self.gaps, alpha, 1)[1] - expected

    def _information(self, alpha: float) -> float:
        _, slopes, bends = _lagged_sums(self.weights, self.gaps, alpha**2, 2)
        return float(self.weights @ (slopes + alpha**2 * bends))

    def solve(self, s: Floats, start: Floats) -> Floats:
        return np.array([self._downhill(s[self.order], float(start[0]))])

    def _downhill(self, s: Floats, start: float) -> float:
        """The nearest minimum of the sum of squares; 1 or -1 if there is none."""

        def total(alpha: float) -> float:
            return float(self._by_row(s, alpha).sum())

        if not (information := self._information(start)) > 0:  # no two rows are one step apart
            information = self._information(start := 0.5)
        pull = total(start)
        step = float(np.clip(1.5 * pull / information, -0.25, 0.25))
        while abs(step) > 1e-15:
            end = float(np.clip(start + step, -_EDGE, _EDGE))
            if total(end) * pull <= 0:
                return float(scipy.optimize.brentq(total, start, end, xtol=1e-13, disp=False))
            if abs(end) == _EDGE:
                return float(np.sign(end))
            start, step = end, float(np.clip(2 * step, -0.25, 0.25))
        return start if np.isfinite(step) else np.nan

    def equations(self, s: Floats, alphas: Floats) -> Iterator[AlphaEquation]:
        s, alpha, by_residual = s[self.order], float(alphas[0]), np.empty(len(s))
        later = _lagged_sums(s[::-1], np.roll(self.gaps, -1)[::-1], alpha, 1)[1][::-1]
        by_residual[self.order] = _lagged_sums(s, self.gaps, alpha, 1)[1] + later
        by_cluster = np.asarray(np.bincount(self.clusters, self._by_row(s, alpha)), dtype=float)
        yield AlphaEquation(by_cluster, self._information(alpha), by_residual)

    def inverse(self, alpha: Floats) -> list[tuple[Any, Any]]:
        """Each row less what the one before predicts of it is independent of the rest."""
        decay, places = np.where(self.gaps > 0, alpha**self.gaps, 0.0), np.arange(len(self.gaps))
        cells = np.r_[places, places], np.r_[self.order, np.roll(self.order, 1)]
        innovations = scipy.sparse.csr_array((np.r_[np.ones(len(places)), -decay], cells), (len(places),) * 2)
        return [(innovations, 1 / (1 - decay**2))]


class Unstructured:
    """Each pair of times has its own correlation, in the order 1:2, 1:3, ..., 2:3, ..."""

    def __init__(self, clusters: Ints, weights: Floats, times: Ints) -> None:
        self.clusters, self.times = clusters, np.unique(times, return_inverse=True)[1]
        if (n_times := int(self.times.max()) + 1) > _MOST_TIMES:
            raise RglmError(
                f'corstr="unstructured" takes up to {_MOST_TIMES} times, and there are {n_times:,}. '
                'Use "exchangeable" or "ar1".'
            )
        self.n_times, self.pairs = n_times, np.triu_indices(n_times, 1)
        self.weights, self.size = self._wide(weights), len(self.pairs[0])
        self.information = (self.weights.T @ self.weights)[self.pairs]
        if not self.information.all():
            first, second = (each[self.information.argmin()] + 1 for each in self.pairs)
            raise Unsolved(
                f"No cluster has both times {first} and {second}, so their correlation is unknown."
            )
        self.patterns, self.pattern_of = np.unique(self._wide(1), axis=0, return_inverse=True)

    def _wide(self, values: Floats | Ints | float) -> Floats:
        """A row for each cluster and a column for each time, with 0 where it was missed."""
        wide = np.zeros((self.clusters.max() + 1, self.n_times))
        wide[self.clusters, self.times] = values
        return wide

    def _matrix(self, alpha: Floats) -> Floats:
        matrix = np.eye(self.n_times)
        matrix[self.pairs] = matrix[self.pairs[::-1]] = alpha
        return matrix

    def _least_eigenvalue(self, alpha: Floats) -> float:
        return float(np.linalg.eigvalsh(self._matrix(alpha))[0]) if np.isfinite(alpha).all() else np.nan

    def fault(self, alpha: Floats) -> str:
        return "" if self._least_eigenvalue(alpha) > 1e-8 else "its matrix would not be positive definite"

    def inside(self, alpha: Floats) -> Floats:
        return np.nan_to_num(alpha * 0.95 / (1 - self._least_eigenvalue(alpha)))

    def solve(self, s: Floats, start: Floats) -> Floats:
        wide = self._wide(s)
        return np.asarray((wide.T @ wide)[self.pairs] / self.information)

    def equations(self, s: Floats, alphas: Floats) -> Iterator[AlphaEquation]:
        wide, weights = self._wide(s), self.weights
        for j, k, alpha, information in zip(*self.pairs, alphas, self.information, strict=True):
            by_cluster = wide[:, j] * wide[:, k] - alpha * weights[:, j] * weights[:, k]
            others = (self.times == j) * wide[self.clusters, k] + (self.times == k) * wide[self.clusters, j]
            yield AlphaEquation(by_cluster, information, others)

    def inverse(self, alpha: Floats) -> list[tuple[Any, Any]]:
        """Clusters that were seen at the same times share a matrix."""
        is_seen = self.patterns[:, :, None] * self.patterns[:, None, :] > 0
        matrices = np.where(is_seen, self._matrix(alpha), np.eye(self.n_times))
        roots, places = np.linalg.inv(np.linalg.cholesky(matrices)), np.arange(len(self.times))
        entries = roots[self.pattern_of.ravel()[self.clusters], self.times]
        rows, times = np.nonzero(entries)
        cells = rows, self._wide(places)[self.clusters[rows], times].astype(np.intp)
        return [(scipy.sparse.csr_array((entries[rows, times], cells), (len(places),) * 2), 1.0)]

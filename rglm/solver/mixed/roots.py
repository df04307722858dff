"""The coordinates of the random effects' covariances.

A term's covariance is LL' with L = sinh(S), for a free symmetric S. There are no bounds, and a singular
covariance is an ordinary minimum, which it is not for a Cholesky factor. The sinh makes the steps
relative where a variance is huge.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from rglm.solver.newton.likelihood import spans_of
from rglm.support.arrays import Floats

PullBack: TypeAlias = Callable[[Sequence[Floats]], Floats]
"""From a gradient by each term's L, the gradient by the coordinates."""


class Roots:
    def __init__(self, widths: Sequence[int]) -> None:
        self.widths, self.spans = widths, spans_of(width * (width + 1) // 2 for width in widths)
        self.size: int = self.spans[-1].stop
        self._bases = [_symmetric_basis(width) for width in widths]

    def _spectra(self, at: Floats) -> list[tuple[Floats, Floats]]:
        return [
            (at[span], np.ones((1, 1))) if len(basis) == 1 else np.linalg.eigh(basis @ at[span])
            for span, basis in zip(self.spans, self._bases, strict=True)
        ]

    def _packed(self, matrices: Sequence[Floats]) -> Floats:
        pairs = zip(matrices, self._bases, strict=True)
        return np.concatenate([matrix.ravel() @ basis.reshape(matrix.size, -1) for matrix, basis in pairs])

    def identity(self, scale: float = 1.0) -> Floats:
        """Where each term's L is the identity times the scale."""
        return self._packed([np.arcsinh(scale) * np.eye(width) for width in self.widths])

    def at(self, at: Floats) -> tuple[list[Floats], PullBack]:
        spectra = self._spectra(at)

        def pull_back(gradients: Sequence[Floats]) -> Floats:
            return self._packed([_through_sinh(*s, g) for s, g in zip(spectra, gradients, strict=True)])

        return [vectors * np.sinh(values) @ vectors.T for values, vectors in spectra], pull_back

    def tidied(self, at: Floats, negligible: float) -> Floats:
        """The same covariances from positive roots, but for the negligible ones, which become zero."""
        return self._packed(
            [v * np.where(abs(values) < negligible, 0, abs(values)) @ v.T for values, v in self._spectra(at)]
        )


def _symmetric_basis(width: int) -> Floats:
    """Orthonormal symmetric matrices, along the last axis."""
    rows, columns = np.tril_indices(width)
    basis, each = np.zeros((width, width, len(rows))), np.arange(len(rows))
    basis[rows, columns, each] = basis[columns, rows, each] = np.where(rows == columns, 1, 0.5**0.5)
    return basis


def _through_sinh(values: Floats, vectors: Floats, gradient: Floats) -> Floats:
    """The chain rule for a function of a symmetric matrix, by its divided differences."""
    if len(values) == 1:
        return gradient * np.cosh(values)
    half = np.maximum(abs(values[:, None] - values) / 2, 1e-9)
    differences = np.cosh((values[:, None] + values) / 2) * np.sinh(half) / half
    return np.asarray(vectors @ (vectors.T @ gradient @ vectors * differences) @ vectors.T)

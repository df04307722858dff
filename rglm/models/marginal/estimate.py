"""The GLM that takes the rows as independent, and the estimates that are made from it."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from rglm.design.design import Design
from rglm.model.maximum_likelihood import MAX_PARAMETERS
from rglm.model.observations import LocalObservations
from rglm.models.glm.fitting import Settings
from rglm.models.glm.glm import GLM
from rglm.solver.families.family import Family
from rglm.solver.linalg.least_squares import inverse_upper
from rglm.solver.rows.regressors import Regressors
from rglm.storage.design import require
from rglm.storage.schema import Count, require_shape
from rglm.support.arguments import listed
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, RglmWarning


class MarginalEstimate(Struct, frozen=True):
    """Nothing here has the length of the data, so it is saved as it is."""

    coefficients: Floats
    """NaN for one that is aliased."""
    variance: Floats
    """The covariance of the others, with the intercept that of the centred columns."""
    centres: Floats
    null_space: Floats
    n_used: Count
    n_missing: Count
    is_binary: bool
    faults: tuple[str, ...]

    def checked(self, design: Design) -> MarginalEstimate:
        size, rank = len(design.column_names), int(np.isfinite(self.coefficients).sum())
        require_shape((size,), coefficients=self.coefficients, centres=self.centres)
        require_shape((rank, rank), variance=self.variance)
        require(self.null_space.shape[:-1] == (size,), "null_space")
        require(design.terms.response and not np.isinf(self.coefficients).any(), "coefficients")
        return self


class IndependenceFit(NamedTuple):
    """`x` is the model's columns times `root`, so that the GLM's X'WX is the identity."""

    glm: GLM
    x: Regressors
    root: Floats

    @classmethod
    def of(cls, seen: LocalObservations, family: Family, start: Floats | None) -> IndependenceFit:
        if not 0 < (size := len(seen.design.column_names)) <= MAX_PARAMETERS:
            raise RglmError(f"The model has {size:,} coefficients. It needs from 1 to {MAX_PARAMETERS:,}.")
        # glm warns of counts that are not whole, which only a likelihood minds.
        with warnings.catch_warnings(action="ignore", category=RglmWarning):
            glm = GLM.from_rows(seen, (), Settings(family), start)
        covariance = glm.solution.covariance
        root = inverse_upper(covariance.upper)
        axes = seen.rows.layout.expansion[:, covariance.columns] @ root
        return cls(glm, Regressors.raw(seen.rows).along(axes), root)

    def faults(self) -> list[str]:
        glm = self.glm
        if named := glm.infinite_names():
            return [
                f"Separation: some rows are predicted perfectly. Infinite coefficients: {listed(named, 12)}. "
                "Their estimates mean nothing, and their standard errors are far too small. Drop or merge "
                "the terms concerned."
            ]
        if glm.boundary:
            return [
                f"The estimates lie on the boundary of the means that the {glm.family.link} link allows, so "
                "the standard errors and tests do not hold. Use a link that cannot reach it, such as "
                f"{'logit' if glm.family.is_binomial else 'log'}."
            ]
        if not glm.converged:
            return [f"The fit did not converge in {glm.iter} iterations. Simplify it, or try another link."]
        return glm.faults()

    def estimate(self, variance: Floats, faults: list[str], shift: Floats | None = None) -> MarginalEstimate:
        """`variance`, and the `shift` from the GLM's estimates, are in the coordinates of `x`."""
        glm, columns = self.glm, self.glm.solution.covariance.columns
        coefficients, centres = glm.solution.coefficients.copy(), glm.centres
        if shift is not None:
            coefficients[columns] += (moved := self.root @ shift)
            coefficients[0] -= centres[columns] @ moved
        variance = self.root @ variance @ self.root.T
        estimability = glm.estimability()
        return MarginalEstimate(
            coefficients,
            (variance + variance.T) / 2,
            centres,
            np.zeros((len(centres), 0)) if estimability is None else estimability.null_space,
            glm.nobs(),
            glm.figures.n_missing,
            bool(glm.totals.is_binary),
            tuple(faults),
        )

"""A GLM's sandwich covariances, which can allow for leverage and need no matrix of scores."""

from __future__ import annotations

import operator
from functools import cached_property

import numpy as np
import scipy.sparse

from rglm.inference.coefficients.sandwich import ClusterScores, Square, cluster_scores, heteroscedastic
from rglm.models.glm.checks.influence import Influence, coefficient_shifts
from rglm.models.glm.fit import IRLSModel, score_factors
from rglm.solver.linalg.covariance import ClusterMeat, LevelCovariance, level_sandwich
from rglm.solver.linalg.information import Information
from rglm.solver.linalg.least_squares import inverse_upper
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Outcome, assemble, joined_predictors
from rglm.solver.rows.levels import LevelBasis
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_CELLS_AT_ONCE = 2**21


def _leverage_power(kind: str, relative: Floats, highest: float) -> Floats | float:
    """The power of 1 less the leverage that divides a squared score. Leverages are relative to their mean."""
    if kind == "HC4":
        return np.minimum(4, relative)
    if kind == "HC4m":
        return np.minimum(1, relative) + np.minimum(1.5, relative)
    if kind == "HC5":
        return np.minimum(relative, max(4, 0.7 * highest)) / 2
    return 1.0 if kind == "HC2" else 2.0


@heteroscedastic.register
def _heteroscedastic(model: IRLSModel, kind: str | None) -> tuple[Square, str]:
    kind = kind or "HC3"
    rows, influence, covariance = model.observations.rows, Influence(model), model.solution.covariance
    values, mean_hat = influence.values, model.rank / model.nobs() or 1.0
    uses_hat, scale, highest = kind not in ("const", "HC", "HC0", "HC1"), 1.0, 0.0
    if uses_hat and (highest := rows.reduce(lambda block: float(influence.hat(block).max()), max)) == 1:
        raise RglmError(
            f'"{kind}" divides by 1 less the leverage, and some row has a hat value of 1: a coefficient '
            'rests on it alone. Use type="HC1" or "HC0", or merge rare levels; hatvalues() shows the row.'
        )
    if kind == "HC1":
        scale = model.nobs() / model.df_residual
    elif kind == "const":
        scale = (
            rows.reduce(lambda block: float(np.square(score_factors(values, block)).sum()))
            / model.df_residual
        )

    def spread_of(block: Block) -> Floats:
        spread = (
            np.sign(block.outcome.prior_weights()) if kind == "const" else score_factors(values, block) ** 2
        )
        if uses_hat:
            hat = influence.hat(block)
            spread /= (1 - hat) ** _leverage_power(kind, hat / mean_hat, highest / mean_hat)
        return spread

    if isinstance(covariance, LevelCovariance):
        sums = Information.of(rows, LevelBasis(rows.layout, covariance.columns), spread_of)
        return level_sandwich(covariance, sums) * scale, kind
    view, shifts = coefficient_shifts(model)

    def meat(block: Block) -> list[Floats]:
        seen = view(block)
        if not seen.factors:  # solving first keeps the digits that collinear columns would cost
            seen = seen._replace(dense=seen.times(shifts).T)
        return seen.gram(spread_of(block))

    pieces = rows.reduce(meat)
    return scale * (pieces[0] if len(pieces) == 1 else shifts.T @ assemble(pieces) @ shifts), kind


@cluster_scores.register(IRLSModel)
class _CodedScores(ClusterScores):
    """Factors stay codes, and no matrix of scores is built."""

    def __init__(self, model: IRLSModel) -> None:
        rows, values = model.observations.rows, model.row_values
        self.fit, self.covariance = model, model.solution.covariance
        self.basis = Basis(rows.layout, self.covariance.columns)
        blocks = rows.reduce(lambda block: [block], operator.add)
        self.used = np.flatnonzero(np.concatenate([block.outcome.prior_weights() for block in blocks]))
        self.scores = np.concatenate([score_factors(values, block) for block in blocks])[self.used]
        self.weights = np.concatenate([values.working_weights(block) for block in blocks])[self.used]
        dense, factors = joined_predictors([self.basis.view(block) for block in blocks])
        self.block = Block(dense, factors, Outcome(dense[0]))
        if len(self.used) < rows.n_rows:
            self.block = self.block.take(self.used)

    @cached_property
    def shifts(self) -> Floats:
        return coefficient_shifts(self.fit)[1]

    @cached_property
    def root(self) -> Floats:
        return self.covariance.raw_root(self.basis.layout)[1]

    def plain(self, codes: Ints, count: int) -> Square:
        dense = np.array([np.bincount(codes, column * self.scores) for column in self.block.dense]).T
        if not self.block.factors:
            shifts = dense @ self.shifts
            return shifts.T @ shifts
        coded = [
            scipy.sparse.csr_array((factor.scaled(self.scores), (codes, factor.codes)), (count, factor.size))
            for factor in self.block.factors
        ]
        if isinstance(self.covariance, LevelCovariance):
            raw = scipy.sparse.hstack([scipy.sparse.csr_array(dense), *coded], format="csr")
            basis = LevelBasis(self.basis.layout, self.basis.columns)
            return level_sandwich(self.covariance, ClusterMeat(basis.sparse_rows(raw)))
        sums = scipy.sparse.hstack(coded, format="csr")
        between = sums.T @ dense
        meat = np.block([[dense.T @ dense, between.T], [between, (sums.T @ sums).toarray()]])
        return np.asarray(self.shifts.T @ meat @ self.shifts)

    def adjusted(self, codes: Ints, power: float) -> Floats:
        """Clusters of one size are done together, through the singular values of their rows."""
        order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
        starts, rank = np.cumsum(sizes) - sizes, self.root.shape[1]
        meat = np.zeros((rank, rank))
        for size in np.unique(sizes):
            members = order[starts[sizes == size, None] + np.arange(size)]
            step = max(_CELLS_AT_ONCE // int(size * max(rank, 1)), 1)
            for first in range(0, len(members), step):
                sums = self._adjusted_sums(members[first : first + step], power)
                meat += sums.T @ sums
        to_coefficients = self.basis.uncentred(inverse_upper(self.covariance.upper))
        return to_coefficients @ meat @ to_coefficients.T

    def _adjusted_sums(self, members: Ints, power: float) -> Floats:
        rows = self.block.take(members.ravel()).times(self.root).reshape(*members.shape, -1)
        sums = np.einsum("gij,gi->gj", rows, self.scores[members])
        _, singular, axes = np.linalg.svd(
            rows * np.sqrt(self.weights[members])[..., None], full_matrices=False
        )
        # A direction that one cluster alone determines has no residual, and counts for nothing.
        rest = np.where(singular**2 < 1 - 1e-9, 1 - singular**2, np.inf)
        return np.asarray(np.einsum("gkj,gk->gj", axes, np.einsum("gkj,gj->gk", axes, sums) / rest**power))

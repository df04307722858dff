"""Whether a fit has reached a finite maximum of the exact likelihood.

An *audit* uses sums from the last pass of IRLS, and clears an ordinary fit at no further cost.
Other fits get an *inspection*, which takes one Newton step on the exact likelihood.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import Exact, Working, exact, recession_signs
from rglm.solver.linalg.information import Factorisation, Information
from rglm.solver.linalg.least_squares import inverse_upper
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Gram
from rglm.solver.rows.reduce import Rows
from rglm.solver.verify.local_maxima import MOST_PARAMETERS
from rglm.support.arrays import Floats

NEAR = 0.05
"""The distance from the maximum, in standard errors, that is accepted. R's sound fits reach 0.02."""
_SCORE_LOST = 0.25


class Audit(NamedTuple):
    doubts: int
    """The number of blocks in which R's link clamps a mean, or a row may be separated."""
    scale: _Scale
    gain: float = 0.0
    """By how much one more step would lower the deviance."""


class Iterate(NamedTuple):
    """Where the iteration stopped."""

    parameters: Floats
    deviance: float
    factor: Factorisation
    """That of the last solve, whose weights lag one step behind, as R's standard errors do."""
    weights_at: Floats | None
    """The coefficients that gave those weights; None for the family's starting means."""
    iterations: int
    converged: bool
    audit: Audit | None


class _Scale(NamedTuple):
    """The sums that estimate the dispersion, which is the scale of a fall in deviance."""

    n_used: int
    weight: float
    pearson: float
    squares: float
    """The Pearson statistic that a response of all zeros would have."""

    def negligible(self, family: Family, rank: int, deviance: float, distance: float = NEAR) -> float:
        """The fall in deviance that goes with moving so many standard errors."""
        if family.dispersion is not None:
            # Small weights widen the standard errors, but must not widen the tolerance.
            return distance**2 * family.dispersion * min(1.0, self.weight / self.n_used)
        # Far from the maximum Pearson's statistic can be huge, so the deviance caps it.
        dispersion = min(self.pearson, 10 * abs(deviance)) / max(self.n_used - rank, 1)
        # The floor is for perfect fits, which have no standard errors.
        return max(distance**2 * dispersion, 1e-14 * self.squares)


def _scale_of(family: Family, block: Block, score: Floats, information: Floats) -> _Scale:
    y, prior = block.outcome.y, block.outcome.weights
    n_used, weight = (len(y), len(y)) if prior is None else (int(np.count_nonzero(prior)), float(prior.sum()))
    if family.dispersion is not None:
        return _Scale(n_used, weight, 0.0, 0.0)
    pearson = np.where(information > 0, score**2 / information, 0.0).sum()
    squares = block.outcome.weighted(np.where(y != 0, y**2 / family.variance(y), 0.0)).clip(0, 1e300)
    return _Scale(n_used, weight, float(pearson), weight if family.is_binomial else float(np.nansum(squares)))


def _may_be_separated(family: Family, block: Block, score: Floats, loss: Floats) -> bool:
    """Whether a step removes much of the score of a row that could be separated, such as a 0 or a 1.

    After a Newton step the linearised scores s satisfy X's = 0. If none of those rows' scores has
    changed sign, no direction improves them all, so there is no separation (Stiemke's lemma).
    """
    losing = (loss * score > _SCORE_LOST * score * score).nonzero()[0]
    return bool(len(losing) and recession_signs(family, block.outcome.take(losing)).any())


def audit(family: Family, block: Block, now: Working, moved: Floats) -> Audit:
    """`moved` is how far the last step moved each row's linear predictor."""
    doubt = now.is_clamped or _may_be_separated(family, block, now.score, now.weights * moved)
    return Audit(int(doubt), _scale_of(family, block, now.score, now.weights))


def passes_audit(family: Family, rank: int, deviance: float, checked: Audit | None) -> bool:
    if checked is None or checked.doubts or not family.is_concave:
        return False
    if family.is_bounded and not family.is_canonical:
        return False
    # The audit has only the expected information, which under other links is not quite the curvature.
    distance = NEAR if family.is_canonical else NEAR / 5
    return checked.gain <= checked.scale.negligible(family, rank, deviance, distance)


class Inspection(NamedTuple):
    """The exact likelihood at given parameters."""

    deviance: float
    is_clamped: bool
    negligible: float
    """The fall in deviance that a move of `NEAR` standard errors would bring."""
    is_maximum: bool
    """Finite, and with no sign of a higher one."""


class _ExactSums(NamedTuple):
    deviance: float
    clamped: int
    scale: _Scale
    gradient: Floats
    gram: Gram
    influential: int


def _exact_sums(
    rows: Rows, family: Family, basis: Basis, raw: Floats, gram: bool, root: Floats | None
) -> tuple[_ExactSums, Inspection]:
    """The sums, and an inspection that claims no maximum.

    Given a root of the covariance, this also counts the blocks that have an influential row.
    """
    lowest, highest = family.calculus.unclamped
    raw_root = None if root is None else basis.raw_step(root)

    def of_block(block: Block) -> _ExactSums:
        view = basis.view(block)
        eta = view.predictor(raw)
        now = exact(family, view.outcome, eta)
        return _ExactSums(
            float(now.deviance.sum()),
            int(eta.min() < lowest or eta.max() > highest),
            _scale_of(family, view, now.score, now.information),
            view.cross(now.score),
            view.gram(now.curvature, signed=bool(now.curvature.min() < 0)) if gram else [],
            int(raw_root is not None and _has_influential_row(now, view.times(raw_root))),
        )

    sums = rows.reduce(of_block)
    negligible = sums.scale.negligible(family, basis.size, sums.deviance)
    return sums, Inspection(sums.deviance, sums.clamped > 0, negligible, False)


def measure(rows: Rows, family: Family, basis: Basis, parameters: Floats) -> Inspection:
    """An inspection without its test for a maximum."""
    return _exact_sums(rows, family, basis, basis.raw(parameters), False, None)[1]


def inspect(rows: Rows, family: Family, basis: Basis, irls: Iterate) -> Inspection:
    """Take one exact Newton step, and see whether it is short, valid and shows no sign of separation."""
    raw = basis.raw(irls.parameters)
    is_searched = not family.is_concave and 0 < basis.size <= MOST_PARAMETERS
    root = inverse_upper(irls.factor.upper) if is_searched else None  # of the expected information
    sums, failed = _exact_sums(rows, family, basis, raw, True, root)
    factor = Information(basis, sums.gram).factor(1e12)
    if factor is None or not np.isfinite(sums.deviance):
        return failed
    gradient = basis.gradient(sums.gradient)
    step = factor.solve(gradient)
    if not step @ gradient <= failed.negligible:
        return failed
    if root is not None and (sums.influential or not _informations_agree(factor.upper @ root)):
        return failed
    # Where there is no boundary, an audit without doubts has already ruled out separation.
    needs_check = irls.audit is None or irls.audit.doubts > 0 or family.is_bounded
    raw_step, (low, high) = basis.raw_step(step), family.eta_range

    def doubts(block: Block) -> int:
        view = basis.view(block)
        eta, moved = view.predictor(raw), view.times(raw_step)
        far = (eta + 4 * moved)[view.outcome.in_use()]
        if ((far <= low) | (far >= high)).any():
            return 1
        now = exact(family, view.outcome, eta)
        return int(_may_be_separated(family, view, now.score, now.curvature * moved))

    return failed._replace(is_maximum=not (needs_check and rows.reduce(doubts)))


def _informations_agree(ratio: Floats) -> bool:
    """Whether observed and expected information agree to a factor of 3, given their factors' ratio."""
    return bool(np.isfinite(ratio).all() and (abs(np.log(np.linalg.svd(ratio)[1] ** 2)) < np.log(3)).all())


def _has_influential_row(now: Exact, whitened: Floats) -> bool:
    """Whether one row dominates the expected or the observed information: a sign of several maxima."""
    variances = np.einsum("ij,ij->i", whitened, whitened)
    leverage, excess = now.information * variances, abs(now.curvature - now.information) * variances
    return bool((leverage > 0.8).any() or (excess > 0.2).any())

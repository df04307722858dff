"""Sums over the response, the null deviance and the log-likelihood."""

from __future__ import annotations

from math import inf, nan
from typing import NamedTuple

import numpy as np

from rglm.solver.families.builtin import NegativeBinomialFamily, TweedieFamily
from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import saturated_sum
from rglm.solver.irls.control import Control
from rglm.solver.irls.solve import solve
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import extremes


class Totals(NamedTuple):
    """Of the rows whose weight is not zero."""

    n_used: int
    weight: float
    weighted_y: float
    low: float
    high: float
    is_binary: bool
    has_offset: bool
    has_weights: bool = False
    lightest: float = 1.0
    heaviest: float = 1.0
    """The smallest and the largest weight count the rows of weight zero too."""

    @property
    def weights_vary(self) -> bool:
        return self.lightest != self.heaviest


def _totals_of(block: Block) -> Totals:
    y, weights, offset, _ = block.outcome
    if weights is None:
        return Totals(
            len(y), float(len(y)), np.add.reduce(y), *extremes(y), block.is_binary, offset is not None
        )
    used = y[weights > 0]
    sums = len(used), weights.sum(), float(weights @ y), used.min(initial=inf), used.max(initial=-inf)
    return Totals(*sums, block.is_binary, offset is not None, True, weights.min(), weights.max())


def _merge(one: Totals, other: Totals) -> Totals:
    return one._replace(
        n_used=one.n_used + other.n_used,
        weight=one.weight + other.weight,
        weighted_y=one.weighted_y + other.weighted_y,
        low=min(one.low, other.low),
        high=max(one.high, other.high),
        is_binary=one.is_binary and other.is_binary,
        lightest=min(one.lightest, other.lightest),
        heaviest=max(one.heaviest, other.heaviest),
    )


def totals_of(rows: Rows) -> Totals:
    return rows.reduce(_totals_of, _merge)


def null_deviance(rows: Rows, family: Family, totals: Totals, control: Control) -> float:
    """The deviance with the intercept and the offset alone."""
    has_intercept, mean = rows.layout.intercept, totals.weighted_y / totals.weight
    if has_intercept and (totals.has_offset or not _can_reach(family, mean)):
        quiet = control._replace(trace=False)
        return solve(rows, family, Basis(rows.layout, np.arange(1)), quiet, diagnose=False).deviance
    if has_intercept and totals.is_binary and family.is_binomial:
        return float(-2 * totals.weight * (mean * np.log(mean) + (1 - mean) * np.log1p(-mean)))

    def of_block(block: Block) -> float:
        y, _, offset, _ = block.outcome
        mu = mean if has_intercept else family.linkinv(np.zeros(len(y)) if offset is None else offset)
        return float(block.outcome.weighted(family.dev_resids(y, mu)).sum())

    return rows.reduce(of_block)


def _can_reach(family: Family, mean: float) -> bool:
    """Whether the link can give this mean: a log link cannot give a negative one."""
    low, high = sorted(family.calculus.limits)
    return not (low < high and (mean < low or mean > high))


def has_free_scale(family: Family) -> bool:
    """Whether the likelihood has a dispersion, which counts as one more parameter."""
    return family.dispersion is None and not isinstance(family, NegativeBinomialFamily | TweedieFamily)


def log_likelihood(rows: Rows, family: Family, totals: Totals, deviance: float) -> float:
    """That of the saturated model, less half the scaled deviance. NaN for a quasi family."""
    saturated, dispersion = family.saturated, family.dispersion or 1.0
    if saturated is None:
        return nan
    if family.is_binomial and totals.is_binary:
        return -deviance / 2
    if has_free_scale(family):
        if deviance <= 0:
            return inf
        # As in R, a gaussian weight is a precision, and any other counts repeated rows.
        dispersion = deviance / (
            totals.n_used if family.variance_functions.name == "constant" else totals.weight
        )
    highest = rows.reduce(lambda block: saturated_sum(saturated, block.outcome, dispersion))
    return highest - deviance / (2 * dispersion)

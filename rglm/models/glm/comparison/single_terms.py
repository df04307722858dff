"""`drop1`, `add1` and `step` of a GLM or a linear model, from refits on its rows that differ by one term."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from rglm.inference.comparison import scopes
from rglm.inference.comparison.conventions import require_penalised_test
from rglm.inference.comparison.scopes import Term
from rglm.inference.comparison.significance import chi_squared_tail, f_statistics, f_tail, gains, ratio
from rglm.inference.comparison.single_terms import Criterion, criterion_for
from rglm.models.glm.comparison.submodels import columns_of, score_statistic, submodel, warn_if_perfect
from rglm.models.glm.fit import IRLSModel
from rglm.solver.irls.control import Control
from rglm.solver.irls.solution import Solution
from rglm.solver.irls.solve import solve
from rglm.solver.linalg.least_squares import triangle
from rglm.solver.rows.basis import Basis
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn
from rglm.support.progress import progress

_LARGEST_BATCH = 32
_ROWS_FOR_A_TERM = 50


class Candidate(NamedTuple):
    rank: int
    deviance: float
    score: float = nan


def _extra_sum_of_squares(solution: Solution, kept: Ints) -> float:
    """What the other columns explain beyond these, from a least-squares fit's triangular factor alone."""
    upper = solution.covariance.upper
    lost = np.delete(upper, kept, axis=1) @ np.delete(solution.coefficients, kept)
    return float(triangle(np.column_stack([upper[:, kept], lost]))[-1, -1] ** 2)


def _dropped(fit: IRLSModel, terms: Sequence[Term], with_scores: bool) -> Iterator[Candidate]:
    own = scopes.listed(fit)
    for term in terms:
        columns = columns_of(fit, scopes.outside(own, [term]))
        if fit.family.is_linear and len(fit.solution.covariance.factor.upper) == len(fit.design.assign):
            rise = _extra_sum_of_squares(fit.solution, columns)
            yield Candidate(len(columns), fit.deviance + rise, rise)
            continue
        smaller = submodel(fit, columns, as_r=with_scores)
        score = score_statistic(fit, fit.family, smaller, fit.solution) if with_scores else nan
        yield Candidate(smaller.rank, smaller.objective, score)


def _batch_size(fit: IRLSModel, terms: Sequence[Term]) -> int:
    """How many terms can share one matrix. Without their margins they would change each other's coding."""
    present = set(fit.design.terms.factors)
    margins = (term.variables - {variable} for term in terms for variable in term.variables)
    if not (fit.design.terms.intercept and all(not margin or margin in present for margin in margins)):
        return 1
    return min(max(fit.df_residual // _ROWS_FOR_A_TERM, 1), _LARGEST_BATCH)


def _within(
    host: IRLSModel, fit: IRLSModel, terms: Sequence[Term], near: Solution | None, as_r: bool
) -> Solution:
    """Some of the host's terms under the model's family. As in R, theta stays at the model's."""
    columns, rows = columns_of(host, terms), host.observations.rows
    if fit.has_theta:
        return solve(rows, fit.family, Basis(rows.layout, columns), Control(), diagnose=False)
    return submodel(host, columns, as_r=as_r, near=near)


def _added(fit: IRLSModel, terms: Sequence[Term], with_scores: bool) -> Iterator[Candidate]:
    size, own = _batch_size(fit, terms), scopes.listed(fit)
    for first in range(0, len(terms), size):
        batch = terms[first : first + size]
        host = scopes.candidate(fit, scopes.changed(fit.formula, "+", batch))
        base = _within(host, fit, own, None, with_scores) if with_scores or batch[1:] else None
        for term in batch:
            larger = _within(host, fit, [*own, term], base, False)
            score = score_statistic(host, fit.family, base, larger) if base and with_scores else nan
            yield Candidate(larger.rank, larger.objective, score)


def candidates(fit: IRLSModel, sign: str, terms: Sequence[Term], with_scores: bool) -> Floats:
    """Ranks, deviances and scores: of the model, then with each term dropped ("-") or added ("+")."""
    found = [Candidate(fit.rank, fit.solution.objective)]
    with progress("Trying terms", len(terms)) as tick:
        for each in (_dropped if sign == "-" else _added)(fit, terms, with_scores):
            # A term that changes no rank changes only the rounding.
            found.append(found[0]._replace(score=0) if each.rank == fit.rank else each)
            tick()
    return np.array(found, dtype=float).T


@criterion_for.register(IRLSModel)
class DevianceCriterion(Criterion):
    """Prices a model by its deviance, and refits only columns of one matrix."""

    def check_options(self, fit: IRLSModel) -> None:
        self.name = "Cp" if fit.is_least_squares and self.scale else "AIC"
        self.refits_theta = self.follows_mass and fit.has_theta
        if self.refits_theta:
            super().check_options(fit)
        if self.test == "Rao" and fit.is_least_squares:
            raise RglmError('For a linear model, test must be one of "Chisq", "LRT", "F", "none", not "Rao".')
        require_penalised_test(fit, self.test)
        if self.test == "F" and fit.family.family in ("binomial", "poisson"):
            warn(f'An F test assumes the quasi{fit.family.family} family. For this one use test="Chisq".')

    def warn_of_fit(self, fit: IRLSModel) -> None:
        warn_if_perfect(fit)

    def losses(self, fit: IRLSModel, deviances: Floats) -> Floats:
        """Minus twice the log-likelihood, but for a constant. R estimates only a gaussian variance afresh."""
        if fit.family.family != "gaussian":
            return ratio(deviances, self.scale or fit.dispersion)
        if self.scale:
            return deviances / self.scale - fit.nobs()
        with np.errstate(divide="ignore"):
            return fit.nobs() * np.log(deviances / fit.nobs())

    def of(self, fit: IRLSModel) -> tuple[float, float]:
        if fit.is_least_squares:
            return fit.rank, float(self.losses(fit, np.array([fit.deviance]))[0] + self.k * fit.rank)
        likelihood = fit.logLik()
        # MASS leaves theta out, and R prices a dispersion at 2 whatever k is.
        others = 0 if fit.has_theta else likelihood.df - fit.rank
        return fit.rank, -2 * likelihood + 2 * others + self.k * fit.rank

    @np.errstate(invalid="ignore")  # a perfect fit has an infinite likelihood
    def columns(self, fit: IRLSModel, sign: str, terms: Sequence[Term]) -> dict[str, Floats]:
        if self.refits_theta:
            return super().columns(fit, sign, terms)
        ranks, deviances, scores = candidates(fit, sign, terms, with_scores=self.test == "Rao")
        df, falls = abs(gains(sign, ranks)), np.maximum(gains(sign, deviances), 0)
        losses, dispersion = self.losses(fit, deviances), self.scale or fit.dispersion
        values = losses + self.k * ranks
        if fit.is_least_squares:
            columns = {"Df": df, "Sum of Sq": falls, "RSS": deviances}
        else:
            columns, values = {"Df": df, "Deviance": deviances}, values - values[0] + self.of(fit)[1]
        if not (np.isnan(values).all() or fit.is_penalised):
            columns[self.name] = values
        if self.test == "none":
            return columns
        if self.test == "F":
            is_larger = ranks > ranks[0]
            df_left = fit.df_residual - np.where(is_larger, df, 0)
            errors = ratio(np.where(is_larger, deviances, deviances[0]), df_left)
            if fit.family.variance_functions.name == "mu^2" and fit.totals.low == 0:
                # With zeros, only differences of deviances are free of the units.
                errors, df_left = np.full(len(df), fit.dispersion), np.full(len(df), fit.df_residual)
            statistics = f_statistics(falls, df, errors)
            name = "F Value" if self.follows_mass and fit.is_least_squares else "F value"
            return columns | {name: statistics, "Pr(>F)": f_tail(statistics, df, df_left)}
        if self.test == "Rao":
            name, statistics = "Rao score" if dispersion == 1 else "scaled Rao sc.", ratio(scores, dispersion)
        else:
            name, statistics = "LRT" if dispersion == 1 else "scaled dev.", np.maximum(gains(sign, losses), 0)
        if not fit.is_least_squares:
            columns[name] = statistics
        return columns | {"Pr(>Chi)": chi_squared_tail(statistics, df)}

"""`anova` and car's `Anova` of GLMs and linear models: analyses of deviance and of variance."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from math import inf, nan

import numpy as np

from rglm.contract.fitted import Fitted
from rglm.inference.anova_table import AnovaTable, anova_table
from rglm.inference.comparison import nesting, scopes
from rglm.inference.comparison.conventions import require_penalised_test, response_line, table_of_models
from rglm.inference.comparison.deviance import (
    AnovaOptions,
    anova_of_one,
    anova_of_several,
    sequential_columns,
    sequential_table,
)
from rglm.inference.comparison.significance import changes, chi_squared_tail, f_statistics, f_tail, ratio
from rglm.inference.comparison.term_tests import TermTests, term_table
from rglm.models.glm.comparison.submodels import (
    columns_of,
    score_between,
    score_statistic,
    submodel,
    under_one_penalty,
    warn_if_perfect,
)
from rglm.models.glm.fit import IRLSModel
from rglm.printing.labelled import RFrame
from rglm.printing.numbers import NAN
from rglm.solver.families.builtin import NegativeBinomialFamily, link_label
from rglm.solver.irls.solution import Solution
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError, warn
from rglm.support.progress import progress

_ERRORS = {"pearson": "Pearson residuals", "dispersion": "estimated dispersion", "deviance": "deviance"}


class _Test:
    """A test, with the dispersion that it divides by and the degrees of freedom of that."""

    def __init__(self, largest: IRLSModel, options: AnovaOptions) -> None:
        family, is_fixed = largest.family, largest.family.dispersion is not None
        if not largest.is_least_squares and (is_fixed or options.dispersion):
            self.name = options.test or "Chisq"
        else:
            self.name = options.test or ("none" if isinstance(family, NegativeBinomialFamily) else "F")
        require_penalised_test(largest, self.name)
        if self.name == "F" and is_fixed:
            warn(
                f"The {family.family} family has a fixed dispersion, so F is no test for it. "
                'Use test="Chisq".'
            )
        self.scale, self.n_used = options.dispersion or largest.dispersion, largest.nobs()
        self.df_scale = inf if is_fixed else largest.df_residual

    def columns(self, df_left: Floats, left: Floats, df: Floats, falls: Floats) -> dict[str, Floats]:
        if self.name == "Cp":
            return {"Cp": left + 2 * self.scale * (self.n_used - df_left)}
        if self.name == "F":
            statistics = f_statistics(falls, df, self.scale)
            return {"F": statistics, "Pr(>F)": f_tail(statistics, df, self.df_scale)}
        if self.name == "none":
            return {}
        return {"Pr(>Chi)": chi_squared_tail(ratio(falls * np.sign(df), self.scale), df)}


def _growing_models(fit: IRLSModel, as_r: bool) -> list[Solution]:
    """The null model, then one more term at a time. Each starts from the next larger one."""
    terms, solutions = scopes.listed(fit), [fit.solution]
    with progress("Refitting", len(terms)) as tick:
        for size in reversed(range(len(terms))):
            solutions.append(submodel(fit, columns_of(fit, terms[:size]), as_r=as_r, near=solutions[-1]))
            tick()
    return solutions[::-1]


def _sequential(fit: IRLSModel, test: _Test) -> AnovaTable:
    solutions = _growing_models(fit, as_r=test.name == "Rao")
    df_left = np.array([fit.nobs() - solution.rank for solution in solutions], dtype=float)
    left = np.array([solution.objective for solution in solutions])
    if not fit.is_penalised:
        left[0] = fit.null_deviance + solutions[0].penalty
    columns = sequential_columns(df_left, left)
    df, falls = columns["Df"], columns["Deviance"]
    if test.name == "Rao":
        scores = [score_statistic(fit, fit.family, *pair) for pair in pairwise(solutions)]
        falls = columns["Rao"] = np.array([nan, *scores])
    columns |= test.columns(df_left, left, df, falls)
    return sequential_table(fit, columns, f"Model: {fit.family.family}, link: {link_label(fit.family)}")


def _explained_by_terms(fit: IRLSModel) -> Floats:
    """The triangular factor holds each column's share, unless a large factor's were eliminated."""
    covariance = fit.solution.covariance
    if covariance.factor.levels is not None:
        deviances = [solution.deviance for solution in _growing_models(fit, as_r=False)]
        return np.asarray(np.maximum(-np.diff(deviances), 0))
    effects = covariance.upper @ fit.solution.coefficients[covariance.columns]
    terms = fit.design.assign[covariance.columns]
    return np.asarray(np.bincount(terms, effects**2, len(fit.design.terms.labels) + 1)[1:], dtype=float)


def _sums_of_squares(fit: IRLSModel) -> AnovaTable:
    terms, labels = fit.design.assign[fit.solution.covariance.columns], fit.design.terms.labels
    counts = np.bincount(terms, minlength=len(labels) + 1)[1:]
    shown = np.flatnonzero(counts)
    df = np.append(counts[shown], fit.df_residual).astype(float)
    sums = np.append(_explained_by_terms(fit)[shown], fit.deviance)
    warn_if_perfect(fit)
    means = np.where(df > 0, ratio(sums, df), NAN)
    statistics = np.append(ratio(means[:-1], fit.dispersion), nan)
    columns = {"Df": df, "Sum Sq": sums, "Mean Sq": means, "F value": statistics}
    columns["Pr(>F)"] = f_tail(statistics, df, fit.df_residual)
    rows = [*(labels[term] for term in shown), "Residuals"]
    return anova_table(columns, rows, ["Analysis of Variance Table\n", response_line(fit)])


def _between(fits: Sequence[IRLSModel], test: _Test) -> AnovaTable:
    is_lm, is_penalised = fits[0].is_least_squares, any(fit.is_penalised for fit in fits)
    solutions = under_one_penalty(fits) if is_penalised else [fit.solution for fit in fits]
    df_left = np.array([fit.df_residual for fit in fits], dtype=float)
    left = np.array([solution.objective for solution in solutions])
    df, falls = changes(df_left), changes(left)
    names = ("Res.Df", "RSS", "Df", "Sum of Sq") if is_lm else ("Resid. Df", "Resid. Dev", "Df", "Deviance")
    columns = dict(zip(names, (df_left, left, df, falls), strict=True))
    if test.name not in ("none", "Cp"):
        nested = nesting.nested_neighbours(fits, [fit.rank for fit in fits])
        if test.name == "Rao" and not is_lm:
            pairs = zip(pairwise(fits), nested[1:] & (df[1:] != 0), strict=True)
            falls = columns["Rao"] = np.array([nan, *(score_between(*p) if ok else nan for p, ok in pairs)])
        falls = np.where(nested, falls, nan)
    columns |= test.columns(df_left, left, df, falls)
    return table_of_models(columns, f"Analysis of {'Variance' if is_lm else 'Deviance'} Table", fits)


@anova_of_one.register
def _of_one(fit: IRLSModel, options: AnovaOptions) -> RFrame:
    if fit.is_least_squares:
        # Lessons pass test="Chisq" to every kind of model, and R gives a linear one its F tests all the same.
        options._replace(test=None).allow_only("one linear model", "F")
        return _sums_of_squares(fit)
    if fit.has_theta:
        warn("These tests hold theta at the full model's. drop1() does too; lrtest() estimates it again.")
    return _sequential(fit, _Test(fit, options))


@anova_of_several.register(IRLSModel)
def _of_several(first: IRLSModel, others: Sequence[IRLSModel], options: AnovaOptions) -> RFrame:
    if first.has_theta:
        return anova_of_several.dispatch(Fitted)(first, others, options)
    fits = [first, *others]
    nesting.require_same_family(fits)
    return _between(fits, _Test(min(fits, key=lambda fit: fit.df_residual), options))


def _error_sum(fit: IRLSModel, estimate: str) -> float:
    if estimate == "deviance":
        return fit.deviance
    if estimate == "dispersion":
        return fit.dispersion * fit.df_residual
    residuals = fit.row_values.pearson_residuals
    return float(fit.observations.rows.reduce(lambda block: np.square(residuals(block)).sum()))


def _without(fit: IRLSModel, columns: Ints) -> tuple[float, float]:
    solution = submodel(fit, np.delete(np.arange(len(fit.design.assign)), columns))
    return solution.objective, fit.rank - solution.rank


def _f_table(fit: IRLSModel, tests: TermTests) -> AnovaTable:
    labels, falls, df = tests.differences(partial(_without, fit), with_intercept=False)
    error, name = tests.error_estimate, "F value"
    if error == "dispersion" and fit.family.family in ("binomial", "poisson"):
        warn("For F tests the dispersion is estimated from the Pearson residuals, and not taken as 1.")
        error = "pearson"
    if tests.type == "III":
        falls, name = np.where(df == 0, 0, falls), "F values"
    heading = [*tests.heading(), f"Error estimate based on {_ERRORS[error]} \n"]
    return tests.by_f(labels, falls, df, _error_sum(fit, error), name, heading)


@term_table.register
def _table(fit: IRLSModel, tests: TermTests) -> AnovaTable:
    if not fit.design.terms.labels:
        if not (fit.is_least_squares and fit.rank):
            raise RglmError("The model has no terms to test.")
        warn("The model has only an intercept, which is tested instead.")
        tests = tests._replace(type="III")
    if fit.is_least_squares and tests.vcov is None:
        labels, sums, df = tests.differences(partial(_without, fit), with_intercept=True)
        return tests.by_f(labels, sums, df, fit.deviance, "F value", tests.heading("Anova"))
    if fit.is_least_squares or tests.test == "Wald":
        return tests.by_wald(as_f=fit.is_least_squares)
    if tests.test == "Chisq" or tests.vcov is not None:
        raise RglmError('For a glm, test_statistic is "LR", "Wald" or "F", and only "Wald" takes a vcov.')
    if tests.test == "F":
        return _f_table(fit, tests)
    return tests.by_likelihood(partial(_without, fit), fit.dispersion)

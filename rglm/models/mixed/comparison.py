"""`anova`, `drop1` and `Anova` of mixed models, in the layouts of lme4 and car."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import nan
from typing import Any

import numpy as np
import scipy

from rglm.base.vectors import places_of
from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted
from rglm.inference.anova_table import AnovaTable, anova_table
from rglm.inference.comparison import nesting, scopes
from rglm.inference.comparison.conventions import (
    Conventions,
    comparable,
    conventions,
    response_line,
    with_likelihood,
)
from rglm.inference.comparison.deviance import AnovaOptions, anova_of_one, anova_of_several
from rglm.inference.comparison.scopes import Term
from rglm.inference.comparison.significance import chi_squared_tail
from rglm.inference.comparison.term_tests import TermTests, term_table
from rglm.model.model import Model
from rglm.models.glm.fit import IRLSModel
from rglm.models.mixed.influence import linearised
from rglm.models.mixed.model import MixedModel
from rglm.models.mixed.summary import formula_text
from rglm.printing.labelled import RFrame
from rglm.solver.families.builtin import NegativeBinomialFamily
from rglm.support.arrays import Floats, Ints
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

_REFITTING = "refitting model(s) with ML (instead of REML)"
_BINS = 2000  # summing the rows into this many keeps a linear relation, and makes none


@conventions.register
def _conventions(model: MixedModel) -> Conventions:
    return Conventions(renamed={"Df": "npar", "Pr(>Chi)": "Pr(Chi)"}, term_test="Wald", leads=True)


@comparable.register
def _by_maximum_likelihood(model: MixedModel) -> MixedModel:
    if model.settings.REML:
        print(_REFITTING, file=sys.stderr)
    return model.by_maximum_likelihood


def _family_of(model: Fitted) -> tuple[str, str] | None:
    if not isinstance(model, MixedModel | IRLSModel):
        return None
    family = model.family
    return "negative binomial" if isinstance(family, NegativeBinomialFamily) else family.family, family.link


def _covariances_times(model: MixedModel, places: Ints) -> Floats:
    """The rows' covariance is a sum of one matrix for each variance or covariance. Each times a random probe.

    `places` are the rows' positions in the probe.
    """
    probe, bins, products = np.random.default_rng(0).normal(size=len(places))[places], places % _BINS, []
    for term in model.varying:
        codes = model.rows.groups[term.group].codes
        columns = np.linalg.qr(model.rows.effect_columns(term).T)[0].T
        sums = [np.bincount(codes, column * probe)[codes] for column in columns]
        for i, j in combinations_with_replacement(range(len(columns)), 2):
            products.append(np.bincount(bins, columns[i] * sums[j] + columns[j] * sums[i]))
    return np.asarray(np.transpose(products) / np.linalg.norm(products, axis=1))


def _has_effects_of(large: MixedModel, small: MixedModel) -> bool:
    """Whether the larger model's covariances span the smaller one's, as (f | g) spans (1 | g/f)."""
    ours, theirs = (model.observations.selection.index for model in (large, small))
    in_order, places = np.arange(len(ours)), places_of(theirs, ours)  # one frame may have been sorted
    have = _covariances_times(large, in_order)
    wanted = _covariances_times(small, in_order if places is None else places)
    return bool(abs(wanted - have @ np.linalg.lstsq(have, wanted, rcond=1e-10)[0]).max() < 1e-7)


@nesting.can_hold.register
def _can_hold(large: MixedModel, small: HasParameters) -> bool:
    is_poisson_limit = large.settings.estimates_theta and _family_of(small) == ("poisson", "log")
    if _family_of(small) != _family_of(large) and not is_poisson_limit:
        return False
    return not isinstance(small, MixedModel) or _has_effects_of(large, small)


def _row_covariance(model: MixedModel) -> Floats:
    """Of the fixed effects, while the variances are held: what lme4's sums of squares are made of."""
    if model.family.is_linear:
        return model.covariance() / model.sigma() ** 2
    problem, _, state = linearised(model)
    root = problem.to_coefficients @ state.covariance_root
    return root @ root.T


@anova_of_one.register
def _sequential(model: MixedModel, options: AnovaOptions) -> RFrame:
    if options != (None, None):
        raise RglmError(
            "anova() of one mixed model takes no test or dispersion. For tests use Anova() or drop1()."
        )
    # Reversed, the covariance's Cholesky factor gives each effect after those before it.
    lower = np.linalg.cholesky(_row_covariance(model)[::-1, ::-1])
    squares = np.linalg.solve(lower, model.estimate.coefficients[::-1])[::-1] ** 2
    assign, labels = model.design.assign[model.facts.estimated], model.design.terms.labels
    terms = np.unique(assign[assign > 0])
    counts, sums = np.bincount(assign)[terms], np.bincount(assign, squares)[terms]
    means = sums / counts
    columns = {"npar": counts, "Sum Sq": sums, "Mean Sq": means, "F value": means / model.sigma() ** 2}
    return anova_table(columns, [labels[term - 1] for term in terms], ["Analysis of Variance Table"])


@anova_of_several.register(MixedModel)
def _likelihood_ratios(first: Model[Any], others: Sequence[Fitted], options: AnovaOptions) -> RFrame:
    options.allow_only("mixed models", "Chisq")
    given = [first, *others]
    names = [name_of(model, f"MODEL{number}") for number, model in enumerate(given, 1)]
    if any(isinstance(model, MixedModel) and model.settings.REML for model in given):
        print(_REFITTING, file=sys.stderr)
    models = [
        m.by_maximum_likelihood if isinstance(m, MixedModel) else with_likelihood(m, "anova") for m in given
    ]
    families = {(_family_of(model) or (model.function,))[0] for model in models}
    if len(families) > 1 and families != {"poisson", "negative binomial"}:
        raise RglmError(
            f"The models are of different families ({', '.join(sorted(families))}), and do not compare."
        )
    if len({model.settings.nAGQ for model in models if isinstance(model, MixedModel)}) > 1:
        raise RglmError("The models differ in nAGQ, so their likelihoods do not compare. Give them the same.")
    order = sorted(range(len(models)), key=lambda number: models[number].logLik().df)
    models, names = [models[number] for number in order], [names[number] for number in order]
    sizes, values = np.array([(model.logLik().df, model.logLik()) for model in models]).T
    gains, df = np.r_[nan, 2 * np.maximum(np.diff(values), 0)], np.r_[nan, np.diff(sizes)]
    is_tested = nesting.nested_neighbours(models, sizes.tolist()) & (df > 0)
    columns = {
        "npar": sizes,
        "AIC": [model.AIC() for model in models],
        "BIC": [model.BIC() for model in models],
        "logLik": values,
        "-2*log(L)": -2 * values,
        "Chisq": gains,
        "Df": df,
        "Pr(>Chisq)": np.where(is_tested, chi_squared_tail(gains, df), nan),
    }
    arguments = dict(first.call.arguments)
    heading = [f"{name.title()}: {arguments[name]}" for name in ("data", "subset") if name in arguments]
    formulas = [f"{name}: {formula_text(model.formula)}" for name, model in zip(names, models, strict=True)]
    return anova_table(columns, names, [*heading, "Models:", *formulas])


def _satterthwaite_df(model: MixedModel, hypothesis: Floats) -> float:
    """Fai and Cornelius's denominator for an F test, from the t tests of its principal components."""
    vectors = np.linalg.eigh(hypothesis @ model.covariance() @ hypothesis.T)[1]
    df = model.df_of(vectors.T @ hypothesis)
    if len(df) == 1 or df.min() <= 2:
        return float(df[0]) if np.ptp(df) < 1e-6 else 2.0
    mean = (df / (df - 2)).sum()
    return float(2 * mean / (mean - len(df)))


def _hypothesis(model: MixedModel, term: Term, aside: Sequence[Term]) -> Floats:
    """That the term's coefficients are zero in a model without the terms set aside."""
    identity = np.eye(len(model.design.column_names))[:, model.facts.estimated]
    own, others = (identity[scopes.positions_of(model, terms).astype(int)] for terms in ([term], aside))
    own, others = own[own.any(axis=1)], others[others.any(axis=1)]
    across = model.covariance() @ others.T
    return np.asarray(own - own @ across @ np.linalg.solve(others @ across, others))


@term_table.register
def _wald_tests(model: MixedModel, tests: TermTests) -> AnovaTable:
    if tests.test == "LR" or not scopes.listed(model):
        likelihood_model = comparable(model) if scopes.listed(model) else model
        return term_table.dispatch(object)(likelihood_model, tests._replace(model=likelihood_model))
    found = tests.by_wald(as_f=False)
    statistics, df = found["Chisq"].to_numpy(), found["Df"].to_numpy()
    columns: dict[str, Any] = {name: found[name] for name in ("Chisq", "Df", "Pr(>Chisq)")}
    kind = "chisquare tests"
    if tests.test == "F":
        if not model.family.is_linear or tests.vcov is not None:
            raise RglmError(
                'F tests need a model from lmer() and its own covariance. Use test="Chisq" or "LR".'
            )
        terms = scopes.listed(model)
        terms = [Term("(Intercept)", "1", frozenset())] * (len(found) - len(terms)) + terms
        asides = [[t for t in terms if term.variables < t.variables and tests.type == "II"] for term in terms]
        hypotheses = [_hypothesis(model, *pair) for pair in zip(terms, asides, strict=True)]
        left = np.array([_satterthwaite_df(model, each) if len(each) else nan for each in hypotheses])
        p_values = scipy.special.fdtrc(df, left, statistics / df)
        columns = {"F": statistics / df, "Df": df, "Df.res": left, "Pr(>F)": p_values}
        kind = "F tests with Satterthwaite df"
    heading = [f"Analysis of Deviance Table (Type {tests.type} Wald {kind})\n", response_line(model)]
    return anova_table(columns, list(found.index), heading)

"""geepack's `anova`, which has Wald tests, and broom's figures for a GEE."""

from collections.abc import Mapping, Sequence

import numpy as np

from rglm.base.vectors import places_of
from rglm.contract.fitted import Fitted
from rglm.inference.anova_table import AnovaTable, anova_table
from rglm.inference.coefficients.wald import wald_statistic
from rglm.inference.comparison import nesting, scopes
from rglm.inference.comparison.conventions import Conventions, conventions, response_line
from rglm.inference.comparison.deviance import AnovaOptions, anova_of_one, anova_of_several
from rglm.inference.comparison.significance import chi_squared_tail
from rglm.inference.means.modes import Mode, family_mode, modes_of
from rglm.inference.reports.tidiers import fit_measures
from rglm.models.gee.geeglm import Geeglm
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

_TITLE = "Analysis of 'Wald statistic' Table"


@conventions.register
def _conventions(model: Geeglm) -> Conventions:
    return Conventions(f"geeglm with {model.family.family} and the {model.family.link} link")


def _table(tests: Floats, rows: list[str], heading: list[str], options: AnovaOptions) -> AnovaTable:
    options.allow_only("a GEE", "Chisq")
    statistics, df = tests.reshape(-1, 2).T
    return anova_table(
        {"Df": df, "X2": statistics, "P(>|Chi|)": chi_squared_tail(statistics, df)}, rows, heading
    )


@anova_of_one.register
def _terms_in_turn(model: Geeglm, options: AnovaOptions) -> AnovaTable:
    """Each term is tested in the model that ends with it."""
    if not (terms := scopes.listed(model)):
        raise RglmError("The model has no terms to test.")
    tests = []
    for size, term in enumerate(terms, 1):
        later = terms[size:]
        fit = scopes.candidate(model, scopes.changed(model.formula, "-", later)) if later else model
        for fault in set(fit.faults()) - set(model.faults()):
            warn(f"In the model that ends with {term.label}: {fault}")
        tests.append(wald_statistic(fit, fit.covariance(), scopes.positions_of(fit, [term])))
    family = f"Model: {model.family.family}, link: {model.family.link}"
    heading = [_TITLE, family, response_line(model), "Terms added sequentially (first to last)\n"]
    return _table(np.array(tests), [term.label for term in terms], heading, options)


def _wald_within(large: Geeglm, small: Geeglm) -> tuple[float, int]:
    """That the larger model's linear predictor lies in the span of the smaller one's columns."""
    ours, theirs = large.model_matrix(), small.model_matrix()
    if (places := places_of(ours.index, theirs.index)) is not None:
        theirs = theirs.take(places)
    wide = ours.to_numpy()[:, large.parameters.is_estimated]
    narrow = theirs.to_numpy()[:, small.parameters.is_estimated]
    basis, upper = np.linalg.qr(wide)
    outside = np.linalg.svd(basis.T @ np.linalg.qr(narrow)[0])[0][:, small.rank :].T @ upper
    values = outside @ large.parameters.values[large.parameters.is_estimated]
    solved = np.linalg.lstsq(outside @ large.covariance() @ outside.T, values, None)[0]
    return float(values @ solved), len(values)


@anova_of_several.register(Geeglm)
def _two_models(first: Geeglm, others: Sequence[Fitted], options: AnovaOptions) -> AnovaTable:
    nesting.require_same_family([first, *others])
    if len(others) > 1 or not isinstance(other := others[0], Geeglm):
        raise RglmError("anova() compares two GEEs at a time. For more, use waldtest().")
    small, large = sorted((first, other), key=lambda model: model.parameters.rank)
    if small.rank == large.rank or nesting.offset_gap(small, large) or not nesting.is_nested(small, large):
        raise RglmError("The models are not nested, with the same offset, so no Wald test compares them.")
    heading = [f"{_TITLE}\n", f"Model 1 {large.formula} \nModel 2 {small.formula}"]
    return _table(np.array(_wald_within(large, small)), ["1"], heading, options)


@modes_of.register
def _modes(model: Geeglm) -> Mapping[str, Mode]:
    mode = family_mode(model, model.family.family, model.family.link, model.df_residual)
    return {"link": mode._replace(remarks=("Covariance estimate used: vbeta",))}


@fit_measures.register
def _measures(model: Geeglm) -> dict[str, float]:
    figures = model.figures
    counts = {"df.residual": model.df_residual, "n.clusters": figures.n_clusters}
    return counts | {
        "max.cluster.size": figures.largest,
        "alpha": model.alpha.iloc[0] if len(model.alpha) == 1 else np.nan,
        "gamma": figures.scale,
        "nobs": model.nobs(),
    }

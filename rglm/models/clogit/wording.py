"""Where survival, car and broom word a conditional logit's tables in their own way, and what compares."""

from collections.abc import Sequence

import numpy as np

from rglm.base.vectors import places_of
from rglm.contract.capabilities import HasParameters
from rglm.contract.fitted import Fitted
from rglm.inference.anova_table import AnovaTable, anova_table, row_numbers
from rglm.inference.comparison import nesting, scopes
from rglm.inference.comparison.conventions import Conventions, conventions
from rglm.inference.comparison.deviance import AnovaOptions, anova_of_one, anova_of_several, sequential_losses
from rglm.inference.comparison.model_tests import log_likelihoods
from rglm.inference.comparison.significance import changes, chi_squared_tail
from rglm.inference.effects.estimability import absorbed_groups
from rglm.inference.effects.response import ResponseWords, describe_response, observed_response, response_name
from rglm.inference.reports.tidiers import fit_measures
from rglm.models.clogit.clogit import Clogit
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError


@absorbed_groups.register
def _sets(model: Clogit) -> Ints:
    return model.sets


@conventions.register
def _conventions(model: Clogit) -> Conventions:
    return Conventions(term_test="Wald")


@describe_response.register
def _words(model: Clogit) -> ResponseWords:
    name = response_name(model)
    return ResponseWords(name, f"Relative odds of {name}", ratio="Odds ratio", shows_ratios=True)


@observed_response.register
def _observed(model: Clogit) -> None:
    """Cases and controls are not on the scale of relative odds."""


@nesting.can_hold.register
def _has_sets_of(large: Clogit, small: HasParameters) -> bool:
    if not isinstance(small, Clogit) or len(small.sets) != len(large.sets):
        return False
    places = places_of(large.observations.selection.index, small.observations.selection.index)
    sets = small.sets if places is None else small.sets[places]
    n_pairs = len(np.unique(large.sets * len(sets) + sets))
    return n_pairs == large.figures.n_sets == small.figures.n_sets


@log_likelihoods.register(Clogit)
def _on_the_same_sets(first: Clogit, models: Sequence[Fitted]) -> list[float]:
    found = [model for model in models if isinstance(model, Clogit) and _has_sets_of(first, model)]
    if len(found) < len(models):
        raise RglmError(
            "Conditional likelihoods compare only on the same matched sets. Fit every model by clogit(), "
            "with the same strata()."
        )
    return [float(model.logLik()) for model in found]


def _table(
    options: AnovaOptions, values: Floats, sizes: Floats, nested: Bools, rows: list[str], heading: list[str]
) -> AnovaTable:
    options.allow_only("a conditional logit", "Chisq", "none")
    statistics, df = 2 * abs(changes(values)), abs(changes(sizes))
    columns = {"loglik": values, "Chisq": statistics, "Df": df}
    if options.test != "none":
        columns["Pr(>|Chi|)"] = np.where(nested, chi_squared_tail(statistics, df), np.nan)
    return anova_table(columns, rows, ["Analysis of Deviance Table", *heading])


def _response(model: Clogit) -> str:
    return f"Surv(1 + 0 * {model.design.terms.response}, {model.design.terms.response})"


@anova_of_one.register
def _terms_in_turn(model: Clogit, options: AnovaOptions) -> AnovaTable:
    rises, lost = sequential_losses(model)
    heading = [f" Cox model: response is {_response(model)}", "Terms added sequentially (first to last)\n"]
    rows = ["NULL", *(term.label for term in scopes.listed(model))]
    return _table(options, model.loglik[1] - rises / 2, lost, np.ones(len(rows), bool), rows, heading)


@anova_of_several.register(Clogit)
def _models_in_turn(first: Clogit, others: Sequence[Clogit], options: AnovaOptions) -> AnovaTable:
    models = [first, *others]
    values, sizes = _on_the_same_sets(first, models), [model.logLik().df for model in models]
    heading = [f" Cox model: response is  {_response(first)}"]
    heading += [f" Model {n}: ~ {str(each.formula).partition(' ~ ')[2]}" for n, each in enumerate(models, 1)]
    nested = nesting.nested_neighbours(models, sizes)
    return _table(options, np.array(values), np.array(sizes), nested, row_numbers(len(models)), heading)


@fit_measures.register
def _measures(model: Clogit) -> dict[str, float]:
    summary = model.summary()
    found: dict[str, float] = {"n": model.n, "nevent": model.nevent}
    for name, test in (("log", summary.logtest), ("sc", summary.sctest), ("wald", summary.waldtest)):
        found |= {f"statistic.{name}": test["test"], f"p.value.{name}": test["pvalue"]}
    found |= zip(("r.squared", "r.squared.max"), summary.rsq, strict=True)
    found |= zip(("concordance", "std.error.concordance"), summary.concordance, strict=True)
    return found | {"logLik": model.loglik[1], "AIC": model.AIC(), "BIC": model.BIC(), "nobs": model.nobs()}

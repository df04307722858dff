"""broom.mixed's `tidy` and `glance`, and a mixed model's rows in a table of models."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import as_names, wald_limits
from rglm.inference.effects.response import ResponseWords, describe_response, observed_response
from rglm.inference.means.modes import Mode, family_mode, modes_of
from rglm.inference.reports.findings import labels_for, name_of_tests, unshown_parts, usual_method
from rglm.inference.reports.side_by_side import other_estimates
from rglm.inference.reports.tidiers import TidyFrame, fit_measures, tidy_model
from rglm.models.glm.wording import family_words
from rglm.models.mixed.groups import INTERCEPT
from rglm.models.mixed.intervals import spread_limits, spreads_of
from rglm.models.mixed.model import MixedModel
from rglm.models.mixed.results import VarianceComponents, ranef
from rglm.support.arguments import Names, match_arg
from rglm.support.arrays import Floats

_EFFECTS = ("fixed", "ran_pars", "ran_vals")
_COLUMNS = ("effect", "group", "level", "term", "estimate", "std.error", "statistic", "df", "p.value")
_LIMITS = ["conf.low", "conf.high"]


def _fixed(
    model: MixedModel, covariance: ChosenCovariance, level: float | None, method: str, exponentiate: bool
) -> TidyFrame:
    whole = tidy_model.dispatch(object)(model, covariance, level, method, exponentiate, None)
    table, note = whole[model.parameters.is_estimated].copy(), whole.note
    if exponentiate:  # broom.mixed gives the ratio's error, where broom keeps the coefficient's
        table["std.error"] *= table["estimate"]
    if model.family.is_linear and covariance.is_own:
        table["df"] = model.df_of(np.eye(len(table)))
        note = f"{note} Degrees of freedom: Satterthwaite's.".strip()
    table.note = note
    return table


def _variances(model: MixedModel, level: float | None, method: str) -> pd.DataFrame:
    components = VarianceComponents(model).components()
    names = [f"cor__{c.var1}.{c.var2}" if c.var2 else f"sd__{c.var1 or 'Observation'}" for c in components]
    table = pd.DataFrame(
        {"group": [c.grp for c in components], "term": names, "estimate": [c.sdcor for c in components]}
    )
    if level is not None and method == "profile":
        table[_LIMITS] = np.array([spread_limits(model, held, level) for held in spreads_of(model).values()])
    return table


def _groups(model: MixedModel, level: float | None) -> pd.DataFrame:
    table = frame_of(ranef(model)).set_axis(["group", "term", "level", "estimate", "std.error"], axis=1)
    if level is not None:
        table[_LIMITS] = wald_limits(table["estimate"].to_numpy(), table["std.error"].to_numpy(), level)
    return table


@tidy_model.register
def _tidy(
    model: MixedModel,
    covariance: ChosenCovariance,
    level: float | None,
    method: str | None,
    exponentiate: bool,
    effects: Names | None,
) -> TidyFrame:
    chosen = [match_arg(name, _EFFECTS, "effects") for name in as_names(effects)] or _EFFECTS[:2]
    method, note, pieces = method or "wald", "", []
    if "fixed" in chosen:
        fixed = _fixed(model, covariance, level, method, exponentiate)
        note, pieces = fixed.note, [pd.DataFrame(fixed).assign(effect="fixed")]
    if "ran_pars" in chosen:
        pieces.append(_variances(model, level, method).assign(effect="ran_pars"))
    if "ran_vals" in chosen:
        pieces.append(_groups(model, level).assign(effect="ran_vals"))
    whole = pd.concat(pieces, ignore_index=True)
    columns = [name for name in _COLUMNS if name in whole] + _LIMITS * (level is not None)
    table = TidyFrame(whole.reindex(columns=columns))
    table.note = note
    return table


@fit_measures.register
def _measures(model: MixedModel) -> dict[str, float]:
    return {
        "nobs": model.nobs(),
        "sigma": model.sigma(),
        "logLik": float(model.logLik()),
        "AIC": model.AIC(),
        "BIC": model.BIC(),
        "REMLcrit" if model.settings.REML else "deviance": model.deviance,
        "df.residual": model.df_residual,
    }


@other_estimates.register
def _spreads(model: MixedModel) -> dict[str, float]:
    found = {}
    for group, var1, var2, _, value in VarianceComponents(model).components():
        names = "~".join(filter(None, (var1, var2))).replace(INTERCEPT, "Intercept")
        found[f"{'Cor' if var2 else 'SD'} ({names} {group})" if var1 else "SD (Observations)"] = value
    return found


@describe_response.register
def _words(model: MixedModel) -> ResponseWords:
    is_binary = model.has_rows_in_memory and bool(np.isin(model.rows.outcome().y, (0, 1)).all())
    return family_words(model, model.family, is_binary)


@observed_response.register
def _observed(model: MixedModel) -> Floats:
    return model.rows.outcome().y[:, None]


@name_of_tests.register
def _tests(model: MixedModel) -> str:
    return "Satterthwaite t" if model.family.is_linear else name_of_tests.dispatch(object)(model)


@usual_method.register
def _limits(model: MixedModel, count: int, vcov: Vcov) -> str:
    """Wald's, as in gtsummary, since each point of a profile is a whole fit. They fail under separation."""
    return usual_method.dispatch(object)(model, count, vcov) if model.facts.infinite.any() else "wald"


@unshown_parts.register
def _random_terms(model: MixedModel) -> list[str]:
    labels, by_group = {**labels_for(model, None), INTERCEPT: "intercept"}, dict[str, list[str]]()
    for each in model.varying:
        group = f"{labels.get(each.group, each.group)} ({each.n_groups:,} groups)"
        by_group.setdefault(group, []).extend(labels.get(name, name) for name in each.columns)
    phrases = [f"{', '.join(own)} by {group}" for group, own in by_group.items()]
    return [f"Random effects: {'; '.join(phrases)}."]


@modes_of.register
def _modes(model: MixedModel) -> Mapping[str, Mode]:
    return {"link": family_mode(model, model.family.family, model.family.link)}

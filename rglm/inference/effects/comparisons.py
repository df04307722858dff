"""How the mean prediction changes when a column is set to another value in every row."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from math import inf
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy

from rglm.base.vectors import as_series, label_of
from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.effects.delta import Average
from rglm.inference.effects.marginal import (
    TERM_COLUMNS,
    Groups,
    by_term,
    effect_variables,
    group_names,
    scale_of,
)
from rglm.inference.effects.response import describe_response
from rglm.inference.effects.rows import EffectRows, Setting
from rglm.inference.effects.table import PAIRINGS, EffectInference, EffectsTable, Transform, paired
from rglm.rlang.coercion import from_column
from rglm.support.arguments import Level, Names, match_arg
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

Comparison = Literal[
    "difference",
    "ratio",
    "lnratio",
    "lnor",
    "lift",
    "differenceavg",
    "ratioavg",
    "lnratioavg",
    "lnoravg",
    "liftavg",
]
_LABELS = {
    "difference": "{1} - {0}",
    "ratio": "mean({1}) / mean({0})",
    "lnratio": "ln(mean({1}) / mean({0}))",
    "lnor": "ln(odds({1}) / odds({0}))",
    "lift": "(mean({1}) - mean({0})) / mean({0})",
}
Pair = tuple[Setting, Setting]


def _spread_pair(values: Floats, how: str, argument: str) -> Pair:
    mean, spread, (lower, upper) = values.mean(), values.std(ddof=1), np.quantile(values, [0.25, 0.75])
    pairs = {
        "sd": (Setting("(x - sd/2)", mean - spread / 2), Setting("(x + sd/2)", mean + spread / 2)),
        "2sd": (Setting("(x - sd)", mean - spread), Setting("(x + sd)", mean + spread)),
        "iqr": (Setting("Q1", lower), Setting("Q3", upper)),
        "minmax": (Setting("Min", values.min()), Setting("Max", values.max())),
    }
    return pairs[match_arg(how, list(pairs), argument)]


def _pairs(rows: EffectRows, name: str, given: Any) -> list[Pair]:
    """The values that are compared, the lower first. A shift of each row's own value starts at no label."""
    argument, is_number = f"variables['{name}']", rows.kinds[name] == "numeric"
    if (given is None or isinstance(given, str)) and rows.is_discrete(name):
        return paired(rows.compared_levels(name), given or "reference", argument, rows.check_size)
    rows.check_size()
    if is_number and isinstance(given, str):
        return [_spread_pair(rows.numbers(name), given, argument)]
    if is_number and (given is None or isinstance(given, Real)):
        step, own = 1.0 if given is None else float(given), pd.Series(from_column(rows.frame[name]).numbers())
        return [(Setting("", own), Setting(f"{'+' * (step >= 0)}{label_of(step)}", own + step))]
    values = as_series(given, argument)
    if len(values) != 2 or values.isna().any():
        words = (
            'a step, "sd", "2sd", "iqr" or "minmax"' if is_number else ", ".join(f'"{p}"' for p in PAIRINGS)
        )
        raise RglmError(f"{argument} must be the two values to compare, or {words}.")
    low, high = sorted(values) if is_number and values.dtype.kind in "iuf" else values
    return [(Setting(label_of(low), low), Setting(label_of(high), high))]


def _log_odds(average: Average) -> Average:
    means = average.values
    return average.through(scipy.special.logit(means), 1 / (means * (1 - means)))


def _compared(low: Average, high: Average, comparison: str) -> Average:
    if comparison == "difference":
        return high.less(low)
    if comparison == "lnor":
        return _log_odds(high).less(_log_odds(low))
    ratio = high.values / low.values
    excess = high.less(low.through(high.values, ratio))
    if comparison == "lnratio":
        return excess.through(np.log(ratio), 1 / high.values)
    return excess.through(ratio - (comparison == "lift"), 1 / low.values)


def _is_tiny(pair: Pair, name: str) -> bool:
    """Whether a step is so small beside its column, as 1 is in 1e12, that it could pass for rounding."""
    low, high = (from_column(as_series(each.value, name)).numbers() for each in pair)
    return bool(np.nanmax(abs(high - low), initial=0) < 1e-5 * np.nanmax(abs(low), initial=0))


def _contrasts(name: str, pairs: list[Pair], rows: EffectRows, comparison: str) -> dict[str, Average]:
    values = {label: value for pair in pairs for label, value in pair}

    @cache
    def mean_at(label: str) -> Average:
        return rows.mean_at({name: values[label]})

    def title(low: str, high: str) -> str:
        if low == "" and isinstance(values[low], pd.Series):
            return f"mean({high})" if comparison in ("ratio", "lnratio") else high
        text = _LABELS[comparison].format(low, high)
        return re.sub(r"mean\(\((x [-+] sd(?:/2)?)\)\)", r"mean(\1)", text)

    return {
        title(low.label, high.label): _compared(mean_at(low.label), mean_at(high.label), comparison)
        for low, high in pairs
    }


def avg_comparisons(
    model: Fitted,
    newdata: Any = None,
    variables: Names | Mapping[str, Any] | None = None,
    type: str | None = None,
    vcov: Vcov = True,
    by: Groups = True,
    conf_level: Level = 0.95,
    comparison: Comparison = "difference",
    transform: Transform = None,
    *,
    wts: Any = False,
    hypothesis: float | str = 0,
    df: float = inf,
) -> EffectsTable:
    """Risk differences, risk ratios and odds ratios, as R's `marginaleffects::avg_comparisons`.

    Every row gets one value of a column and then another, and the two mean predictions are compared: by their
    "difference", "ratio" or "lift", or by the log of their ratio ("lnratio") or odds ratio ("lnor"), which
    `transform="exp"` carries back. A number rises by 1, and levels are compared with the first. A dict of
    `variables` gives two values, a step, "sd", "2sd", "iqr", "minmax", "pairwise" or "sequential". A number
    in `hypothesis` is tested before any transform. See `avg_slopes` for the rest.

    >>> from rglm import *
    >>> fit = glm("low ~ lwt + smoke", data("birthwt"))
    >>> ratio = avg_comparisons(fit, variables="smoke", comparison="lnratioavg", transform="exp")
    >>> ratio[["estimate", "conf.low", "conf.high"]].round(2)
      estimate conf.low conf.high
    0     1.56     1.03      2.36
    """
    model, how = require(model, HasPredictors, "avg_comparisons"), comparison.removesuffix("avg")
    scale, inference = scale_of(model, type), EffectInference(model, vcov, conf_level, df, hypothesis)
    if how == "lnor" and (scale == "link" or describe_response(model).measure != "probabilities"):
        raise RglmError('An odds ratio needs predictions that are probabilities. Use comparison="lnratio".')
    is_paired = isinstance(hypothesis, str)
    with np.errstate(all="ignore"):
        rows = EffectRows(model, "avg_comparisons", newdata, scale, group_names(by, TERM_COLUMNS), wts)
        given = variables if isinstance(variables, Mapping) else {}
        effects, tiny = {}, []
        for name in effect_variables(rows, variables):
            pairs = _pairs(rows, name, given.get(name))
            effects[name] = _contrasts(name, pairs, rows, how)
            if not rows.is_discrete(name) and _is_tiny(pairs[0], name):
                tiny.append(name)
        keys, averages = by_term(effects, rows)
        if not rows.estimable.found_any and np.isnan(averages.values).any():
            raise RglmError(f'Some mean predictions have no "{how}": they are zero, or differ in sign.')
        if not is_paired:  # both means add the same rows in the same order, so their rounding is shared
            averages.noise[keys["term"].isin(tiny).to_numpy()] = 0
        keys, figures = inference.tested(keys, averages)
        if is_paired and tiny and (figures["estimate"] == 0).any():
            warn(
                f"The step in {tiny[0]} is so small beside its values that rounding may hide a difference. "
                f'Give a larger one, as in variables={{"{tiny[0]}": "sd"}}.'
            )
        table = inference.table(keys, inference.transformed(figures, transform), scale, rows.estimable)
    is_ratio = (how == "ratio" and not is_paired) or (how.startswith("ln") and transform in ("exp", np.exp))
    names = {"lnor": "Odds ratio", "difference": "Difference", "lift": "Lift"}
    name = names.get(how, "Risk ratio" if describe_response(model).measure == "probabilities" else "Ratio")
    title = f"Log {name.lower()}" if how.startswith("ln") and not is_ratio else name
    if is_paired:
        title = f"{'Ratio of' if is_ratio else 'Difference in'} {title.lower()}s"
    table.title, table.null = title, float(is_ratio)
    return table

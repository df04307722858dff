"""Average slopes, contrasts and predictions, with standard errors by the delta method."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import inf, prod
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import scipy

from rglm.base.quantiles import five_numbers
from rglm.base.vectors import as_series
from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.coefficients.limits import as_names
from rglm.inference.effects.delta import Average, group_rows
from rglm.inference.effects.grid import check_inputs, crossing
from rglm.inference.effects.response import describe_response
from rglm.inference.effects.rows import EffectRows, check_keys
from rglm.inference.effects.table import FIGURES, EffectInference, EffectsTable
from rglm.rlang.nodes import names_in
from rglm.support.arguments import Level, Names, match_arg
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

Groups: TypeAlias = Annotated[str, "It takes the names of columns."] | list[str] | Literal[True] | None
"""`by=`: the columns whose groups get an average each. True is one average of all rows."""
TERM_COLUMNS = ("term", "contrast", *FIGURES)


def group_names(by: Groups, taken: Iterable[str]) -> list[str]:
    names = as_names(None if by is True else by)
    check_keys(names, taken)
    return names


def scale_of(model: HasPredictors, type: str | None) -> str:
    usual = "probs" if model.outcomes else "response"
    return usual if type in (None, "response") else match_arg(type, (usual, "link"), "type")


def _comparable(rows: EffectRows, names: list[str]) -> list[str]:
    """A column that nobody asked for, and that has nothing to compare, does not stop the rest."""
    refusals = {}
    for name in filter(rows.is_discrete, names):
        try:
            rows.compared_levels(name)
        except RglmError as error:
            refusals[name] = error
    for name, refusal in refusals.items():
        if len(refusals) == len(names):
            raise refusal
        warn(f"{name} is left out: {refusal}")
    return [name for name in names if name not in refusals]


def effect_variables(rows: EffectRows, variables: Any) -> list[str]:
    """By default all that the formula reads, its offsets included. Dates have no unit to give a slope in."""
    usable = [name for name, kind in rows.kinds.items() if kind in ("numeric", "logical", "text", "factor")]
    if variables is None:
        terms = [each.terms for each in rows.designs]
        nodes = [own.variables[n] for own in terms for n in own.used if n or own.response is None]
        in_formula = {name for node in nodes for name in names_in(node)}
        chosen = _comparable(rows, [name for name in usable if name in in_formula])
    else:
        check_inputs(chosen := as_names(variables), list(rows.kinds), "variables")
    for name in set(chosen) - set(usable):
        raise RglmError(f"{name} is a date or a time. For its slope, fit it as a number, such as days.")
    if not chosen:
        raise RglmError("There is no variable to take a slope of. For the mean, use avg_predictions().")
    return sorted(chosen)


def _effects_of(name: str, rows: EffectRows) -> dict[str, Average]:
    if not rows.is_discrete(name):
        rows.check_size()
        return {"dY/dX": rows.mean_slope(name)}
    first, *others = rows.compared_levels(name)
    rows.check_size(len(others))
    base = rows.mean_at({name: first.value})
    return {f"{label} - {first.label}": rows.mean_at({name: value}).less(base) for label, value in others}


def by_term(effects: dict[str, dict[str, Average]], rows: EffectRows) -> tuple[pd.DataFrame, Average]:
    """Each term's contrasts in one table, in marginaleffects' order: by term, then group, then contrast."""
    labels = [(term, contrast) for term, own in effects.items() for contrast in sorted(own)]
    keys = pd.DataFrame(labels, columns=["term", "contrast"]).merge(rows.groups, how="cross")
    if rows.averager.outcomes:
        keys.insert(1, "group", keys.pop("group"))
    order = np.lexsort([np.arange(len(keys)) % len(rows.groups), pd.factorize(keys["term"])[0]])
    stacked = Average.stacked(effects[term][contrast] for term, contrast in labels)
    return keys.iloc[order].reset_index(drop=True), stacked.take(order)


def avg_slopes(
    model: Fitted,
    newdata: Any = None,
    variables: Names | None = None,
    type: str | None = None,
    by: Groups = True,
    vcov: Vcov = True,
    conf_level: Level = 0.95,
    *,
    wts: Any = False,
    hypothesis: float | str = 0,
    df: float = inf,
) -> EffectsTable:
    """Average marginal effects, as R's `marginaleffects::avg_slopes`.

    A numeric column gets its mean slope through every term that it is in. A factor, a logical and a column
    of 0 and 1 get the mean change from their first level. The average is over the fitted rows or `newdata`
    (also "mean" or "median", for one typical row), within the groups of `by`, weighted by `wts` (True for
    the model's weights). `vcov` is as in `coeftest`, or False for no errors. `hypothesis` is the value
    that is tested, or "~ pairwise", "~ reference" or "~ sequential" for differences between the rows.

    >>> from rglm import *
    >>> avg_slopes(glm("low ~ lwt + smoke", data("birthwt")))[["term", "contrast", "estimate"]]
       term contrast     estimate
    0   lwt    dY/dX -0.002708074
    1 smoke    1 - 0  0.143145431
    """
    model = require(model, HasPredictors, "avg_slopes")
    scale, inference = scale_of(model, type), EffectInference(model, vcov, conf_level, df, hypothesis)
    with np.errstate(all="ignore"):
        rows = EffectRows(model, "avg_slopes", newdata, scale, group_names(by, TERM_COLUMNS), wts)
        effects = {name: _effects_of(name, rows) for name in effect_variables(rows, variables)}
        keys, averages = by_term(effects, rows)
        estimates, gradient, _ = averages
        # Even a model without its rows can tell that these have no estimate.
        estimates[gradient.any(axis=1) & ~gradient[:, model.parameters.is_estimated].any(axis=1)] = np.nan
        table = inference.table(*inference.tested(keys, averages), scale, rows.estimable)
    table.title, table.null = "Difference" if isinstance(hypothesis, str) else "Average marginal effect", 0
    return table


def _usual_values(rows: EffectRows, name: str) -> pd.Series[Any]:
    kind = rows.kinds[name]
    if kind == "numeric" and not rows.is_discrete(name):
        return pd.Series(np.unique(five_numbers(rows.numbers(name))))
    if kind not in ("numeric", "logical", "text", "factor"):
        raise RglmError(f'{name} is a date or a time: give its values, as in variables={{"{name}": [...]}}.')
    values = [level.value for level in rows.levels(name)]
    return pd.Series(pd.Categorical(values, values) if kind == "factor" else values)


def _settings(rows: EffectRows, variables: Any) -> dict[str, pd.Series[Any]]:
    """The values that each column is to be set to."""
    check_inputs(names := as_names(variables), list(rows.kinds), "variables")
    if not isinstance(variables, Mapping):
        return {name: _usual_values(rows, name) for name in names}
    settings = {name: as_series(variables[name], name).drop_duplicates() for name in names}
    for name, values in settings.items():
        if values.empty:
            raise RglmError(f"variables gives no values for {name}.")
    return settings


def _pooled(keys: pd.DataFrame, averages: Average, weights: Floats) -> tuple[pd.DataFrame, Average]:
    """The weighted mean of the averages that have the same keys."""
    codes, groups = group_rows(keys)
    shares = weights / np.bincount(codes, weights)[codes]
    pooling = scipy.sparse.csr_array((shares, (codes, np.arange(len(codes)))))
    return groups, Average(*(np.asarray(pooling @ part) for part in averages))


def avg_predictions(
    model: Fitted,
    newdata: Any = None,
    variables: Names | Mapping[str, Any] | None = None,
    vcov: Vcov = True,
    conf_level: Level = 0.95,
    type: str | None = None,
    by: Groups = True,
    *,
    wts: Any = False,
    hypothesis: float | str = 0,
    df: float = inf,
) -> EffectsTable:
    """The mean prediction, overall or in the groups of `by`, as R's `marginaleffects::avg_predictions`.

    `variables` sets a column of every row to each of its levels in turn (a numeric one to its five-number
    summary, or as in {"age": [20, 30]}), which gives standardised means. See `avg_slopes` for the rest.

    >>> from rglm import *
    >>> avg_predictions(glm("low ~ lwt + smoke", data("birthwt")), by="smoke")[["smoke", "estimate"]]
      smoke  estimate
    0     0 0.2521739
    1     1 0.4054054
    """
    model = require(model, HasPredictors, "avg_predictions")
    scale, inference = scale_of(model, type), EffectInference(model, vcov, conf_level, df, hypothesis)
    with np.errstate(all="ignore"):
        varied = as_names(variables)
        shown = group_names(varied if by is True or not by else by, FIGURES)
        rows = EffectRows(
            model, "avg_predictions", newdata, scale, [n for n in shown if n not in varied], wts
        )
        settings, outcomes = _settings(rows, variables), rows.averager.outcomes
        sizes = [len(values) for values in settings.values()]
        rows.check_size(prod(sizes))
        columns = {name: settings[name].array[at] for name, at in zip(varied, crossing(sizes), strict=True)}
        grid = pd.DataFrame(columns, index=range(prod(sizes)))
        averages = Average.stacked(rows.mean_at({n: grid[n].iloc[row] for n in varied}) for row in grid.index)
        keys = grid.merge(rows.groups, how="cross")[["group"] * bool(outcomes) + shown]
        weights = np.tile(rows.averager.weights.repeat(len(outcomes) or 1), len(grid))
        keys, figures = inference.tested(*_pooled(keys, averages, weights))
        table = inference.table(keys, figures, scale, rows.estimable, shows_df=True)
    table.title = "Linear predictor" if scale == "link" else describe_response(model).title
    if isinstance(hypothesis, str):
        table.title, table.null = f"Difference in {table.title}", 0
    return table

"""Predictions along a few columns with the rest held at one value, in the words of ggeffects."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
import pandas as pd

from rglm.base.round_values import pretty
from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted import Fitted, require
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.coefficients.limits import as_names
from rglm.inference.effects.adjusted_table import KEYS, AdjustedByTerm, AdjustedPredictions, AdjustedWords
from rglm.inference.effects.bands import Band, Bands, as_levels
from rglm.inference.effects.grid import Input, Inputs, crossing
from rglm.inference.effects.response import describe_response
from rglm.printing.numbers import round_half_even, signif
from rglm.rlang.nodes import Call, Name
from rglm.rlang.vector import read_number
from rglm.support.arguments import Level, Names
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

_SUMMARIES: dict[str, Callable[[Floats], Any]] = {
    "meansd": lambda x: x.mean() + x.std(ddof=1) * np.array([-1, 0, 1]),
    "minmax": lambda x: [x.min(), x.max()],
    "zeromax": lambda x: [0, x.max()],
    **dict.fromkeys(("quart", "quartiles", "fivenum"), lambda x: np.quantile(x, [0, 0.25, 0.5, 0.75, 1])),
    **dict.fromkeys(("quart2", "quartiles2", "threenum"), lambda x: np.quantile(x, [0.25, 0.5, 0.75])),
    "terciles": lambda x: np.quantile(x, [0, 1 / 3, 2 / 3, 1]),
    "terciles2": lambda x: np.quantile(x, [1 / 3, 2 / 3]),
}
_INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log1p": np.expm1,
    "log2": np.exp2,
    "log10": lambda y: 10**y,
    "sqrt": lambda y: np.maximum(y, 0) ** 2,
}


PredictionType = Literal["fixed", "count", "zero_inflated"]


class HeldOptions(TypedDict, total=False):
    type: PredictionType
    typical: Literal["mean", "median"]
    condition: Mapping[str, Any] | None
    back_transform: bool
    vcov: Vcov


def _round_range(column: Input) -> Floats:
    """Round values, as densely as ggeffects has them where its choice is of use."""
    low, high, count = column.distinct[0], column.distinct[-1], len(column.distinct)
    stride = np.sqrt(high - low) / 10
    strides = np.floor((high - low) / stride + 1e-10)
    wanted = (3 if count > 100 else 5 if count > 50 else 10) ** np.floor(np.log10(strides + 1))
    if not 1 < wanted <= 1000:
        return pretty(low, high, 20)
    few, more, most = (pretty(low, low + strides * stride, np.ceil(wanted * n)) for n in (1, 1.5, 2))
    if len(few) < min(count, 10) and len(more) < 25:
        return more
    return most if len(few) < count and len(more) < 15 and len(most) < 25 else few


def _summarised(column: Input, name: str) -> Floats:
    """With the fewest decimals that tell the values apart."""
    values = np.unique(_SUMMARIES[name](column.known))
    fewest = 2 if (column.distinct % 1).any() else 1
    rounded = (round_half_even(values, places) for places in range(fewest, 15))
    return next((each for each in rounded if len(np.unique(each)) == len(values)), values)


def _values(column: Input, given: Any, is_first: bool) -> Floats:
    """`given` is None, some values, or the text between a term's brackets."""
    if given is None:
        if column.is_number and not is_first and len(column.distinct) >= 10:
            return _summarised(column, "meansd")
        if column.levels or len(column.distinct) < 20:
            return column.distinct
        if column.is_number:
            return _round_range(column)
        return np.quantile(column.known, np.linspace(0, 1, 21 if is_first else 3))
    if not isinstance(given, str):
        return np.sort(column.chosen(given, "terms"))
    if given == "all" and given not in column.levels:
        return column.distinct
    if column.is_number and given in _SUMMARIES:
        return _summarised(column, given)
    if column.is_number and (match := re.fullmatch(r"n\s*=\s*([1-9]\d{0,3})", given)):
        return pretty(column.distinct[0], column.distinct[-1], int(match[1]))
    words: Any = [given] if given in column.levels else [word.strip() for word in given.split(",")]
    match = re.fullmatch(r"(\S+?)\s*:\s*([^\s,]+)(?:,?\s*by\s*=\s*(\S+))?", given)
    if match and column.vector.kind == "numeric":
        low, high, step = (read_number(each or "1") for each in match.groups())
        if not (np.isfinite([low, high]).all() and step > 0 and low <= high):
            raise RglmError(
                f'A range of {column.name} is written as "[0:10]" or "[0:10 by=2]", not "[{given}]".'
            )
        words = signif(low + step * crossing([int((high - low) / step + 1e-10) + 1])[0], 12)
    elif column.is_number:
        words = [read_number(word) for word in words]
        if np.isnan(words).any():
            choices = ", ".join(["all", "n=20", *_SUMMARIES])
            raise RglmError(
                f'The values of {column.name} are numbers, a range or one of {choices}; not "{given}".'
            )
    return np.sort(column.chosen(words, "terms"))


def _held(column: Input, typical: str, weights: Floats) -> float:
    """A factor's first level, the median of integers, and the weighted mean of other numbers."""
    if column.levels:
        return column.commonest() if column.vector.kind in ("text", "logical") else 0.0
    if column.is_integer or typical == "median":
        return float(np.median(column.known))
    return column.mean(weights)


def _focal(terms: Names | Mapping[str, Any], inputs: Inputs) -> dict[str, Floats]:
    given = dict(terms) if isinstance(terms, Mapping) else {}
    for term in () if given else as_names(terms):
        match = None if term in inputs else re.fullmatch(r"(.*?)\s*\[\s*(.*?)\s*\]", term.strip())
        given[match[1] if match else term] = match[2] if match else None
    if not 1 <= len(given) <= len(KEYS):
        raise RglmError(f"terms takes from 1 to {len(KEYS)} columns, not {len(given)}.")
    return {
        name: _values(inputs.named(name, "terms"), of, n == 0) for n, (name, of) in enumerate(given.items())
    }


def _count_part(bands: Bands, grid: pd.DataFrame) -> Band:
    """The mean of a two-part model's count distribution, whose link is the log."""
    link, lower, upper, error, *_ = (each[:, :1] for each in bands.at(grid, on_link_scale=True))
    return Band(np.exp(link), np.exp(lower), np.exp(upper), np.exp(link) * error, link, error)


def _adjusted(
    bands: Bands,
    inputs: Inputs,
    focal: dict[str, Floats],
    given: dict[str, float],
    typical: str,
    back: bool,
    part: str | None,
) -> AdjustedPredictions:
    """`part` is the type of prediction, if the model has two parts."""
    held = {n: given.get(n, _held(inputs[n], typical, inputs.weights)) for n in inputs if n not in focal}
    bands.estimable.found_any = False
    grid, words = inputs.grid(held | focal), describe_response(bands.model)
    is_conditional = part in ("fixed", "count")
    band, name = _count_part(bands, grid) if is_conditional else bands.at(grid), words.name
    match bands.model.design.terms.variables[0]:
        case Call(function, ((None, Name(inner)),)) if back and function in _INVERSES:
            undo, name = _INVERSES[function], inner
            band = band._replace(fit=undo(band.fit), lower=undo(band.lower), upper=undo(band.upper))
    keys = grid[list(focal)]
    keys = keys.assign(**{each: as_levels(keys[each]) for each in focal if inputs[each].levels})
    discrete = [each for each in focal if inputs[each].is_discrete or len(focal[each]) == 1]
    shown = keys.assign(**{each: as_levels(keys[each]) for each in discrete})
    curves = bands.curves(shown, band, inputs.statement(held))
    columns = {
        KEYS[n]: curves.keys[each] if n else keys[each].array.repeat(band.fit.shape[1])
        for n, each in enumerate(focal)
    }
    figures = {"predicted": band.fit, "std.error": band.link_error}
    figures |= {"conf.low": band.lower, "conf.high": band.upper}
    table = AdjustedPredictions({"x": columns.pop("x")} | {head: of.ravel() for head, of in figures.items()})
    for key, column in ({"group": pd.Series(["1"] * len(table))} | columns).items():
        table[key] = as_levels(column)
    if bands.model.outcomes:
        table["response.level"] = curves.keys.iloc[:, -1]
    stated = {
        n: f"{v:.2f}" if inputs[n].is_number else inputs[n].text(v) for n, v in held.items() if n not in given
    }
    heading = f"Predicted {'(conditional) ' * is_conditional}{words.measure}"
    if part == "zero_inflated":
        heading = "Expected counts"
    notes = [*bands.doubts(), *bands.model.predictor_remarks]
    table.words = AdjustedWords(heading, name, list(focal), stated, bands.level, notes, table.shape)
    title = f"{name} (count part)" if is_conditional else curves.title if name == words.name else name
    table.curves = curves._replace(title=title)
    return table


@overload
def ggpredict(
    model: Fitted, terms: Names | Mapping[str, Any], ci_level: float = ..., **options: Unpack[HeldOptions]
) -> AdjustedPredictions: ...
@overload
def ggpredict(model: Fitted, *, ci_level: float = ..., **options: Unpack[HeldOptions]) -> AdjustedByTerm: ...
def ggpredict(
    model: Fitted,
    terms: Names | Mapping[str, Any] | None = None,
    ci_level: Level = 0.95,
    type: PredictionType = "fixed",
    typical: Literal["mean", "median"] = "mean",
    condition: Mapping[str, Any] | None = None,
    *,
    back_transform: bool = True,
    vcov: Vcov = None,
) -> AdjustedPredictions | AdjustedByTerm:
    """Predictions along up to four columns with the others held still, as ggeffects' `ggpredict`.

    A term may carry its values: "age [20, 30]", "age [20:40 by=5]", "age [all]", "age [meansd]", "age
    [quart]". A dict gives them too. Other numbers are held at their means (integers at their medians) and
    factors at their first level, unless `condition` sets them. A response such as `log(y)` is carried back to
    y. Without `terms` there is a table for each predictor. `vcov` is as in `coeftest`.

    For `zeroinfl` and `hurdle`, the default is the mean of the count part alone, as in R;
    `type="zero_inflated"` gives the mean of the response.

    >>> from rglm import *
    >>> ggpredict(glm("low ~ lwt + smoke", data("birthwt")), "lwt [100, 150]", condition={"smoke": 1})
    # Predicted probabilities of low
    <BLANKLINE>
    lwt | Predicted |     95% CI
    ----------------------------
    100 |      0.49 | 0.36, 0.63
    150 |      0.33 | 0.22, 0.47
    """
    model = require(model, HasPredictors, "ggpredict")
    part = type if len(model.predictors) == 2 and not model.outcomes else None
    if part is None and type == "zero_inflated":
        raise RglmError('type="zero_inflated" is for a model from zeroinfl() or hurdle(). Leave it out.')
    bands, inputs = Bands(model, vcov, ci_level), Inputs(model, "ggpredict")
    given = inputs.single_values(condition or {}, "condition")

    def adjusted(terms: Names | Mapping[str, Any]) -> AdjustedPredictions:
        focal = _focal(terms, inputs)
        for name in given.keys() & focal.keys():
            raise RglmError(f"{name} is in both terms and condition. Give its values in one of them.")
        return _adjusted(bands, inputs, focal, given, typical, back_transform, part)

    if terms is None and inputs:
        return AdjustedByTerm({name: adjusted([name]) for name in inputs if name not in given})
    return adjusted(terms or ())

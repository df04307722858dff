"""What a model's response is, in the words and numbers that plots and tables need."""

from __future__ import annotations

from functools import singledispatch
from typing import Literal, NamedTuple

import numpy as np
import scipy

from rglm.contract.capabilities import HasParameters, HasPredictors
from rglm.design.design import plain_name
from rglm.rlang.coercion import from_column, match_labels
from rglm.support.arrays import Floats


class ResponseWords(NamedTuple):
    name: str
    title: str
    """What the fitted mean is, such as "P(low = 1)"."""
    measure: Literal["probabilities", "counts", "values"] = "values"
    ratio: str = "exp(coefficient)"
    """What the exponential of a coefficient is, such as "Odds ratio"."""
    shows_ratios: bool = False
    """Whether reports give those ratios unless they are told."""
    is_rate: bool = False
    """Whether the mean is proportional to the exponential of the offset."""


def response_name(model: HasParameters) -> str:
    terms = model.design.terms
    return plain_name(terms.variables[0], terms.names[0])


def chance_title(model: HasParameters, is_binary: bool) -> str:
    name, response = response_name(model), model.design.variables[0]
    if response.kind in ("factor", "text"):
        first, *others = response.labels
        return f"P({name} = {others[0]})" if len(others) == 1 else f"P({name} ≠ {first})"
    if response.kind == "matrix":
        return f"Proportion of successes in {name}"
    return f"P({name})" if response.kind == "logical" else f"P({name} = 1)" if is_binary else name


@singledispatch
def describe_response(model: HasParameters) -> ResponseWords:
    """A kind registers its own words if the shape of its response function does not tell them."""
    name = response_name(model)
    if not isinstance(model, HasPredictors):
        return ResponseWords(name, name)
    if model.outcomes:
        return ResponseWords(name, f"P({name})", "probabilities")
    eta = np.zeros((5, len(model.predictors)))
    eta[:, 0] = -9, -1, 0, 1, 9
    with np.errstate(all="ignore"):
        means = model.response(eta, np.nan_to_num(model.parameters.values))[:, 0]
    if np.allclose(means, scipy.special.expit(eta[:, 0])):
        return ResponseWords(name, chance_title(model, False), "probabilities", "Odds ratio", True)
    if np.allclose(means, means[2] * np.exp(eta[:, 0])) and len(model.predictors) == 1:
        return ResponseWords(name, name, ratio="Ratio of means", shows_ratios=True, is_rate=True)
    if ((means >= 0) & (means <= 1)).all():
        return ResponseWords(name, chance_title(model, False), "probabilities")
    return ResponseWords(name, name)


@singledispatch
def observed_response(model: HasPredictors) -> Floats | None:
    """The fitted rows on the scale of the model's `response`, a column for each outcome. None if unknown."""
    response = model.design.variables[0]
    if response.kind == "matrix":
        return None
    vector = from_column(model.observations.model_frame().iloc[:, 0])
    if model.outcomes:
        return np.equal.outer(match_labels(vector, model.outcomes), range(len(model.outcomes))).astype(float)
    values = match_labels(vector, response.labels) > 0 if vector.is_coded else vector.data
    return np.asarray(values, dtype=float)[:, None]

"""What a kind of model means by a marginal mean. A kind with other ways registers them in its own folder."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from rglm.contract.capabilities import HasPredictors
from rglm.inference.effects.response import describe_response, response_name
from rglm.inference.means.scales import Scale, link_of
from rglm.support.arrays import Floats


def first_predictor(eta: Floats, values: Floats) -> Floats:
    return eta[:, :1]


class Mode(NamedTuple):
    """One quantity that can be averaged, as emmeans' `mode=` chooses it."""

    value: Callable[[Floats, Floats], Floats] = first_predictor
    """Of the linear predictors and the parameters, as a model's `response` is. It has a column a level."""
    is_linear: bool = True
    """Whether `value` is linear in both. If so, averaging does not need the whole grid."""
    factor: str = ""
    """The name under which the columns of `value` are a factor of the grid, if there are several."""
    levels: Sequence[str] = ()
    name: str = "emmean"
    scale: Scale | None = None
    """The scale that `value` is on, if `type="response"` should leave it."""
    response_name: str = "response"
    df: float | None = None
    """By default, what the model's `df_of` gives."""
    on_link: Any = None
    """The `Mode` that `lin_pred=True` chooses instead."""
    remarks: tuple[str, ...] = ()


@singledispatch
def modes_of(model: HasPredictors) -> Mapping[str, Mode]:
    """The kind's modes by name. The first is the default."""
    if model.outcomes:
        return {"prob": class_probabilities(model)}
    if not model.has_link:
        return {"response": Mode(model.response, is_linear=False)}
    name = "prob" if describe_response(model).measure == "probabilities" else "response"
    return {"link": Mode(scale=link_of(model), response_name=name)}


def class_probabilities(model: HasPredictors) -> Mode:
    return Mode(model.response, False, response_name(model), model.outcomes, "prob")


def family_mode(model: HasPredictors, family: str, link: str, df: float | None = None) -> Mode:
    """For a model with one of `glm`'s families, by their names."""
    name = "prob" if family.endswith("binomial") else "rate" if family.endswith("poisson") else "response"
    return Mode(scale=link_of(model, link), response_name=name, df=df)

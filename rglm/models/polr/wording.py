"""Where MASS, broom and emmeans word an ordered model's tables in their own way."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf

import numpy as np

from rglm.inference.comparison.conventions import Conventions, conventions
from rglm.inference.effects.response import ResponseWords, describe_response, response_name
from rglm.inference.means.modes import Mode, class_probabilities, modes_of
from rglm.inference.means.scales import scale_named
from rglm.inference.reports.tidiers import fit_measures, parameter_labels
from rglm.models.polr.polr import Polr
from rglm.support.arrays import Floats


@conventions.register
def _conventions(model: Polr) -> Conventions:
    return Conventions(title="ordinal regression models")


@describe_response.register
def _words(model: Polr) -> ResponseWords:
    name = response_name(model)
    words = ResponseWords(name, f"P({name})", "probabilities")
    return words._replace(ratio="Odds ratio", shows_ratios=True) if model.method == "logistic" else words


@parameter_labels.register
def _labels(model: Polr) -> dict[str, Sequence[str]]:
    kinds = ["coefficient"] * len(model.coefficients) + ["scale"] * len(model.zeta)
    return {"term": model.parameters.names, "coef.type": kinds}


@fit_measures.register
def _measures(model: Polr) -> dict[str, float]:
    return {"edf": model.edf} | fit_measures.dispatch(object)(model)


def _latent(cuts: int, eta: Floats, values: Floats) -> Floats:
    return eta - float(values[-cuts:].mean())


def _below_cuts(cuts: int, eta: Floats, values: Floats) -> Floats:
    return values[-cuts:] - eta


def _sums(
    chances: Callable[[Floats, Floats], Floats], weights: Floats, eta: Floats, values: Floats
) -> Floats:
    return chances(eta, values) @ weights


@modes_of.register
def _modes(model: Polr) -> Mapping[str, Mode]:
    cuts, classes = model.structure.thresholds, np.arange(len(model.lev), dtype=np.float64)[:, None]
    below = (classes <= np.arange(len(cuts))).astype(np.float64)
    link = scale_named("logit" if model.method == "logistic" else model.method)
    modes = {
        "latent": Mode(partial(_latent, len(cuts))),
        "linear.predictor": Mode(partial(_below_cuts, len(cuts)), True, "cut", cuts, scale=link),
        "cum.prob": Mode(partial(_sums, model.response, below), False, "cut", cuts, "cumprob"),
        "exc.prob": Mode(partial(_sums, model.response, 1 - below), False, "cut", cuts, "exc.prob"),
        "prob": class_probabilities(model),
        "mean.class": Mode(partial(_sums, model.response, classes + 1.0), False, name="mean.class"),
    }
    return {name: mode._replace(response_name="cumprob", df=inf) for name, mode in modes.items()}

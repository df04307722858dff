"""MASS's and nnet's comparison of models: from the smallest to the largest, each against the one before."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rglm.inference.comparison.headed_frame import HeadedFrame, headed_frame
from rglm.inference.comparison.headings import response_of
from rglm.inference.comparison.nesting import nested_neighbours, require_same_classes
from rglm.inference.comparison.significance import changes, chi_squared_tail
from rglm.inference.protocols import Fit, Multinomial
from rglm.support.arrays import Bools
from rglm.support.conditions import RglmError


def _ladder(
    title: str,
    models: Sequence[Fit] | Sequence[Multinomial],
    figures: Mapping[str, Any],
    df_name: str,
    nested: Bools,
) -> HeadedFrame:
    df, falls = changes(figures["Resid. df"]), changes([-2 * model.logLik() for model in models])
    columns = {
        "Model": [str(model.formula).partition(" ~ ")[2] for model in models],
        **figures,
        "Test": ["", *(f"{number} vs {number + 1}" for number in range(1, len(models)))],
        df_name: df,
        "LR stat.": falls,
        "Pr(Chi)": np.where(nested, chi_squared_tail(falls, df), np.nan),
    }
    heading = [f"Likelihood ratio tests of {title} Models\n", f"Response: {response_of(models[0].design)}"]
    return headed_frame(columns, heading)


def negative_binomial_ladder(fits: Sequence[Fit]) -> HeadedFrame:
    ordered: list[Any] = sorted(fits, key=lambda fit: fit.rank)
    figures = {
        "theta": [fit.theta for fit in ordered],
        "Resid. df": [fit.df_residual for fit in ordered],
        "   2 x log-lik.": [fit.twologlik for fit in ordered],
    }
    nested = nested_neighbours(ordered, [fit.rank for fit in ordered])
    return _ladder("Negative Binomial", ordered, figures, "   df", nested)


def multinomial_ladder(models: Sequence[Multinomial]) -> HeadedFrame:
    if len(models) == 1:
        raise RglmError("anova() of a multinomial model needs a second one to compare it with.")
    require_same_classes(models)
    ordered, free = sorted(models, key=lambda model: model.edf), models[0].n_rows * (len(models[0].lev) - 1)
    figures = {
        "Resid. df": [free - model.edf for model in ordered],
        "Resid. Dev": [model.deviance for model in ordered],
    }
    nested = nested_neighbours(ordered, [model.edf for model in ordered])
    return _ladder("Multinomial", ordered, figures, "   Df", nested)

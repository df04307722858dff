"""MASS's and nnet's comparison of models: from the smallest to the largest, each against the one before."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rglm.design.design import Design
from rglm.inference.comparison.headed_frame import HeadedFrame, headed_frame
from rglm.inference.comparison.headings import response_of
from rglm.inference.comparison.nesting import nested_neighbours
from rglm.inference.comparison.significance import changes, chi_squared_tail
from rglm.inference.protocols import Fit
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


def _ladder(
    title: str, designs: Sequence[Design], figures: Mapping[str, Any], df_name: str, df: Floats, falls: Floats
) -> HeadedFrame:
    columns = {
        "Model": [str(design.terms.formula).partition(" ~ ")[2] for design in designs],
        **figures,
        "Test": ["", *(f"{number} vs {number + 1}" for number in range(1, len(designs)))],
        df_name: df,
        "LR stat.": falls,
        "Pr(Chi)": chi_squared_tail(falls, df),
    }
    return headed_frame(
        columns, [f"Likelihood ratio tests of {title} Models\n", f"Response: {response_of(designs[0])}"]
    )


def negative_binomial_ladder(fits: Sequence[Fit]) -> HeadedFrame:
    ordered: list[Any] = sorted(fits, key=lambda fit: -fit.df_residual)
    left, twice = [fit.df_residual for fit in ordered], np.array([fit.twologlik for fit in ordered])
    figures = {"theta": [fit.theta for fit in ordered], "Resid. df": left, "   2 x log-lik.": twice}
    designs = [fit.design for fit in ordered]
    table = _ladder("Negative Binomial", designs, figures, "   df", changes(left), changes(-twice))
    table["Pr(Chi)"] = table["Pr(Chi)"].where(nested_neighbours(ordered, [fit.rank for fit in ordered]))
    return table


def require_same_classes(models: Sequence[Any]) -> None:
    """Multinomial models must have the same classes in the same rows."""
    observed = [model.resid() + model.fitted() for model in models]
    for number, (model, shares) in enumerate(zip(models, observed, strict=True), 1):
        is_alike = model.lev == models[0].lev and model.nobs() == models[0].nobs()
        if not (
            is_alike
            and shares.index.equals(observed[0].index)
            and np.allclose(shares, observed[0], equal_nan=True)
        ):
            raise RglmError(
                f"Models 1 and {number} were not fitted to the same rows and classes: they have "
                f"{len(observed[0])} and {len(shares)} rows. Fit all to the same complete rows."
            )


def multinomial_ladder(models: Sequence[Any]) -> HeadedFrame:
    if len(models) == 1:
        raise RglmError("anova() of a multinomial model needs a second one to compare it with.")
    require_same_classes(models)
    ordered = sorted(models, key=lambda model: model.edf)
    cells_in_all = int(models[0].fitted().notna().to_numpy().reshape(-1, 1).sum())
    n_classes = len(models[0].lev)
    free = cells_in_all if n_classes == 2 else cells_in_all // n_classes * (n_classes - 1)
    left, deviances = [free - model.edf for model in ordered], [model.deviance for model in ordered]
    figures = {"Resid. df": left, "Resid. Dev": deviances}
    designs = [model.design for model in ordered]
    return _ladder("Multinomial", designs, figures, "   Df", changes(left), changes(deviances))

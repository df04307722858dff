"""Vuong's (1989) test of two models of the same counts, neither of which holds the other."""

from __future__ import annotations

from math import log, sqrt
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.base.vectors import places_of
from rglm.contract.fitted import Fitted, refusal
from rglm.contract.fitted_rows import rows_in_memory
from rglm.inference.comparison.nesting import require_same_rows
from rglm.models.counts.densities import log_density
from rglm.models.counts.two_parts import TwoParts
from rglm.models.glm.glm import GLM
from rglm.printing.frame_text import data_frame_text
from rglm.printing.labelled import RFrame
from rglm.printing.numbers import format_pval
from rglm.printing.options import digits_or
from rglm.solver.families.builtin import NegativeBinomialFamily
from rglm.support.conditions import RglmError

_HEADING = f"""Vuong Non-Nested Hypothesis Test-Statistic:
(test-statistic is asymptotically distributed N(0,1) under the
 null that the models are indistinguishible)
{"-" * 61}
"""


class VuongTest(RFrame):
    """A data frame that prints as pscl's report. What is made from it is an ordinary one."""

    _metadata = ["digits"]  # noqa: RUF012
    digits: int | None = None

    def __repr__(self) -> str:
        if "p-value" not in self:
            return super().__repr__()
        shown = RFrame(self).assign(**{"p-value": format_pval(self["p-value"], digits_or(self.digits, 2))})
        return _HEADING + data_frame_text(shown, self.digits)


def _of_glm(model: GLM) -> pd.Series[float]:
    family, y = model.family, model.y
    mu: Any = model.fitted_values.dropna().to_numpy()
    is_counts = family.family == "poisson" or isinstance(family, NegativeBinomialFamily)
    if family.family == "binomial" and y.isin([0, 1]).all():
        return pd.Series(np.log(np.where(y, mu, 1 - mu)), y.index)
    if not is_counts or (y % 1).any():
        raise RglmError(
            f"vuong() needs the probability of each count, which this {family.family} model does not give. "
            "It takes Poisson, negative binomial, binary, zero-inflated and hurdle models."
        )
    counts, eta = np.asarray(y, dtype=np.float64), np.log(mu)
    if isinstance(family, NegativeBinomialFamily):
        return pd.Series(log_density("negbin", counts, eta, log(family.theta)).value, y.index)
    return pd.Series(log_density("poisson", counts, eta).value, y.index)


def _row_likelihoods(model: TwoParts | GLM) -> pd.Series[float]:
    if isinstance(model, GLM):
        return _of_glm(model)
    likelihood, seen = model.likelihood, model.observations
    predictors = likelihood.predictors_at(seen.rows.layout, model.estimate.parameters)
    return seen.series(
        lambda block: likelihood.derivatives(block.outcome, predictors(block)).log_likelihood, pad=False
    )


def _admitted(model: Any) -> TwoParts | GLM:
    if not isinstance(model, TwoParts | GLM):
        raise refusal(model, "vuong", "the probability of each count")
    rows_in_memory(model, "vuong")
    return model


def vuong(m1: Fitted, m2: Fitted, digits: int | None = None) -> VuongTest:
    """Test which of two models that are not nested lies nearer the truth, as pscl's `vuong`.

    They come from `zeroinfl`, `hurdle`, `glm_nb` or `glm`. The p-values are one-sided. The corrections count
    every parameter that `AIC` counts, and weights count repeated rows.

    >>> from rglm import *
    >>> quine = data("quine")
    >>> vuong(glm_nb("Days ~ Eth", quine), hurdle("Days ~ Eth", quine)).loc["Raw", "H_A"]
    'model1 > model2'
    """
    first, second = _admitted(m1), _admitted(m2)
    weights = first.observations.prior_weights()
    require_same_rows([first, second])
    ours, theirs = _row_likelihoods(first), _row_likelihoods(second)
    if (places := places_of(ours.index, theirs.index)) is not None:
        theirs = theirs.take(places)
    gaps, weights = (ours.to_numpy() - theirs.to_numpy())[weights > 0], weights[weights > 0]
    count, total = weights.sum(), weights @ gaps
    if count < 2:
        raise RglmError("vuong() takes weights for counts of repeated rows, and these sum to less than 2.")
    spread = sqrt(weights @ (gaps - total / count) ** 2 / (count - 1))
    if not spread > 1e-6:
        raise RglmError("The two models give every row the same probability, so no test can tell them apart.")
    extra = first.logLik().df - second.logLik().df
    z = (total - extra * np.array([0, 1, log(count) / 2])) / (spread * sqrt(count))
    sides = np.where(z > 0, "model1 > model2", "model2 > model1")
    columns = {"Vuong z-statistic": z, "H_A": sides, "p-value": scipy.special.ndtr(-abs(z))}
    table = VuongTest(columns, index=["Raw", "AIC-corrected", "BIC-corrected"])
    table.digits = None if digits is None else digits_or(digits)
    return table

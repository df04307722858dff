"""The functions that only a GLM has, as methods of its fit."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from rglm.model.prediction import Predictor
from rglm.models.glm import prediction
from rglm.models.glm.augment import augment
from rglm.models.glm.checks import goodness, influence
from rglm.models.glm.fit import IRLSModel
from rglm.printing.frame_text import OMITTED
from rglm.printing.layout import vector_text
from rglm.printing.numbers import format_numbers
from rglm.printing.options import digits_or, settings


class Regression(IRLSModel):
    """What `GLM` and `LM` share. Each method is the function of the same name."""

    hatvalues = influence.hatvalues
    cooks_distance = influence.cooks_distance
    rstandard = influence.rstandard
    rstudent = influence.rstudent
    dffits = influence.dffits
    covratio = influence.covratio
    dfbeta = influence.dfbeta
    dfbetas = influence.dfbetas
    hoslem_test = goodness.hoslem_test
    augment = augment

    @overload
    def resid(
        self, type: Literal["deviance", "pearson", "working", "response"] | None = None
    ) -> pd.Series[float]: ...
    @overload
    def resid(self, type: Literal["partial"]) -> pd.DataFrame: ...
    def resid(
        self, type: Literal["deviance", "pearson", "working", "response", "partial"] | None = None
    ) -> Any:
        kind = type or ("working" if self.is_least_squares else "deviance")
        if kind == "partial":
            terms, working = list(self.terms.labels), self.row_values.working_residuals
            return prediction.term_shares(self, Predictor(self, None), terms, plus=working)
        if kind == "deviance" and not self.df_residual:
            return self.observations.series(lambda block: np.zeros(len(block.outcome.y)))
        return self.observations.series(getattr(self.row_values, f"{kind}_residuals"))

    def _coefficients_text(self) -> str:
        """As a fit prints them; nothing if it has none."""
        names, values = self.parameters[:2]
        shown = len(names) if len(names) <= settings.max_print + 1 else settings.max_print
        cells = format_numbers(values[: max(shown, 100_000)], digits_or(None, fewer=3))[:shown]
        omitted = [OMITTED.format(f"{len(names) - shown} entries")] * (shown < len(names))
        return (
            "\n".join(["Coefficients:", vector_text(cells, names[:shown], gap=2), *omitted]) if names else ""
        )

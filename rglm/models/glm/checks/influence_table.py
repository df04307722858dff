"""All the influence measures in one table, with R's marks on the large ones."""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy

from rglm.base.data_frames import frame_of
from rglm.contract.fitted import Fitted, require
from rglm.model.model import local_observations
from rglm.models.glm.checks import influence
from rglm.models.glm.fit import IRLSModel
from rglm.printing.abbreviate import abbreviate
from rglm.printing.frame_text import data_frame_text, labels
from rglm.printing.labelled import LONG
from rglm.printing.layout import matrix_text
from rglm.printing.numbers import format_numbers, round_half_even
from rglm.printing.options import settings
from rglm.printing.report import FrozenReport
from rglm.printing.row_matrix import RowMatrix
from rglm.support.conditions import RglmError


class InfluentialRows(FrozenReport):
    """The rows of `influence_measures` that have a mark, as `infmat` and `is_inf`."""

    def __init__(self, whole: InfluenceMeasures) -> None:
        marked = whole.is_inf.any(axis=1).to_numpy()
        self.infmat, self.is_inf, self.call = whole.infmat[marked], whole.is_inf[marked], whole.call

    def text(self) -> str:
        heading = f"Potentially influential observations of\n\t {self.call} :\n"
        if self.infmat.empty:
            return f"{heading}NONE"
        shown = self.infmat.iloc[:LONG]
        cells = np.reshape(format_numbers(round_half_even(shown.to_numpy(), 2)), shown.shape)
        cells = np.char.add(cells, np.where(self.is_inf.iloc[:LONG], "_*", ""))
        table = matrix_text(cells.T.tolist(), labels(shown.index), list(shown.columns), right=False)
        return f"{heading}\n{table}{_rest(len(self.infmat))}"


def _rest(count: int) -> str:
    return f"\n [ {LONG} of {count} rows; infmat has all ]" * (count > LONG)


class InfluenceMeasures(FrozenReport):
    """What `influence_measures` returns: the measures in `infmat`, and their marks in `is_inf`."""

    def __init__(self, model: IRLSModel) -> None:
        measures = influence.dffits, influence.covratio, influence.cooks_distance, influence.hatvalues
        shifts, k = influence.dfbetas(model), model.rank
        dffit, ratio, cook, hat = (measure(model).to_numpy() for measure in measures)
        if (n := np.count_nonzero(hat > 0)) <= k:
            raise RglmError("influence_measures() needs more rows than coefficients.")
        short = abbreviate(["1_" if name == "(Intercept)" else name for name in shifts.columns], 4)
        names = [*(f"dfb.{name}" for name in short), "dffit", "cov.r", "cook.d", "hat"]
        marks = [
            abs(shifts.to_numpy()) > 1,
            abs(dffit) > 3 * np.sqrt(k / (n - k)),
            abs(1 - ratio) > 3 * k / (n - k),
            scipy.special.fdtr(k, n - k, cook) > 0.5,
            hat > 3 * k / n,
        ]
        self.infmat = RowMatrix(np.column_stack([shifts, dffit, ratio, cook, hat]), shifts.index, names)
        self.is_inf, self.call = RowMatrix(np.column_stack(marks), shifts.index, names), model.call.text()

    def summary(self) -> InfluentialRows:
        return InfluentialRows(self)

    def text(self) -> str:
        shown = self.infmat.iloc[:LONG].assign(inf=np.where(self.is_inf.iloc[:LONG].any(axis=1), "*", " "))
        table = data_frame_text(shown.set_axis(labels(shown.index)), max(3, settings.digits - 4))
        return f"Influence measures of\n\t {self.call} :\n\n{table}{_rest(len(self.infmat))}"


@frame_of.register
def _numbers(x: InfluenceMeasures | InfluentialRows) -> pd.DataFrame:
    return pd.DataFrame(x.infmat, copy=True)


def influence_measures(model: Fitted) -> InfluenceMeasures:
    """Each row's `dfbetas`, `dffits`, `covratio`, Cook's distance and leverage, as R's `influence.measures`.

    `summary` keeps the rows that pass one of R's thresholds.

    >>> from rglm import *
    >>> summary(influence_measures(lm("mpg ~ wt + hp", data("mtcars")[:8]))).infmat.index.tolist()
    ['Datsun 710', 'Valiant', 'Duster 360', 'Merc 240D']
    """
    fit = require(model, IRLSModel, "influence_measures")
    local_observations(fit, "influence_measures")
    return InfluenceMeasures(fit)

"""The short summary of Gelman and Hill's books."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from rglm.contract.fitted import Fitted, require
from rglm.models.glm.fit import IRLSModel
from rglm.models.lm import LM
from rglm.printing.labelled import NamedVector
from rglm.printing.layout import justified, matrix_text
from rglm.printing.numbers import round_half_even
from rglm.printing.report import FrozenReport
from rglm.support.annotations import Within


class Display(FrozenReport):
    """What `display` returns. `coef` and `se` leave out aliased coefficients."""

    def __init__(self, model: IRLSModel, digits: int, detail: bool) -> None:
        parameters = model.parameters
        self.coef = NamedVector(parameters.values[parameters.is_estimated], index=parameters.estimated_names)
        self.se = NamedVector(model.standard_errors(), index=self.coef.index)
        self.n, self.k = model.nobs(), model.rank
        self._model, self._digits, self._detail = model, digits, detail

    def _closing(self) -> list[str]:
        model, sizes = self._model, f"n = {self.n}, k = {self.k}"
        if isinstance(model, LM):
            share = model.summary().r_squared
            return [sizes, f"residual sd = {model.sigma():.{self._digits}f}, R-Squared = {share:.2f}"]
        left, null = model.deviance, model.null_deviance
        lines = [
            sizes,
            f"residual deviance = {left:.1f}, null deviance = {null:.1f} (difference = {null - left:.1f})",
        ]
        if model.dispersion != 1:
            lines.append(f"overdispersion parameter = {model.dispersion:.1f}")
            if model.family.family == "gaussian":
                lines.append(f"residual sd is sqrt(overdispersion) = {model.sigma():.{self._digits}f}")
        return [f"  {line}" for line in lines]

    def text(self) -> str:
        model, columns = self._model, {"coef.est": self.coef.to_numpy(), "coef.se": self.se.to_numpy()}
        if self._detail:
            letter = "z" if model.parameters.df == np.inf else "t"
            names = ("Chisq", "Pr(>Chi)") if model.is_penalised else (f"{letter} value", f"Pr(>|{letter}|)")
            columns |= zip(names, model.parameter_tests(), strict=True)
        values = round_half_even(np.concatenate(list(columns.values())), self._digits) + 0.0
        cells = justified([f"{value:.{self._digits}f}" for value in values], "right")
        by_column = np.reshape(cells, (len(columns), -1)).tolist()
        table = matrix_text(by_column, list(self.coef.index), list(columns), right=False)
        return "\n".join([model.call.text(), table, "---", *self._closing(), *model.notes()])


def display(
    object: Fitted,
    digits: Annotated[int, Within("from 0 to 22", lambda x: 0 <= x <= 22)] = 2,
    detail: bool = False,
) -> Display:
    """Estimates and standard errors in brief, as arm's `display`. Call it as `rglm.display`.

    It is not in `from rglm import *`, because a notebook has a `display` of its own.

    >>> import rglm
    >>> print(rglm.display(rglm.lm("mpg ~ wt", rglm.data("mtcars"))).text().splitlines()[-1])
    residual sd = 3.05, R-Squared = 0.75
    """
    return Display(require(object, IRLSModel, "display"), digits, detail)

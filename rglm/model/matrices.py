"""The model frame and the model matrix, of a fit or of a formula and data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rglm.contract.fitted import Fitted, require
from rglm.design.formula import Formula
from rglm.design.frame import build
from rglm.design.frame import model_frame as variables_of
from rglm.design.specification import specify
from rglm.model.model import Model
from rglm.printing.row_matrix import RowMatrix
from rglm.support.conditions import RglmError


def model_frame(formula: Fitted | str | Formula, data: Any = None) -> pd.DataFrame:
    """The response and variables of a model, or of a formula and data, as R's `model.frame`.

    >>> from rglm import *
    >>> list(model_frame(lm("log(dist) ~ speed", data("cars"))))
    ['log(dist)', 'speed']
    """
    if isinstance(formula, str | Formula):
        specification = specify(formula, data)
        built = build(specification, keep_unused_levels=True)
        return variables_of(specification, built.design, built.selection)
    if data is not None:
        raise RglmError("A fitted model has its own rows. Give its formula to use other data.")
    return require(formula, Fitted, "model_frame").observations.model_frame()


def model_matrix(
    object: Fitted | str | Formula, data: Any = None, contrasts_arg: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """The matrix of a model, or of a formula and data, as R's `model.matrix`.

    >>> from rglm import *
    >>> model_matrix("~ x + g", {"x": [1.5, 2.5], "g": ["a", "b"]})
      (Intercept)   x gb
    0           1 1.5  0
    1           1 2.5  1
    """
    if isinstance(object, str | Formula):
        built = build(specify(object, data, contrasts=contrasts_arg), keep_unused_levels=True)
        return RowMatrix(built.matrix.to_array(), built.selection.index, list(built.design.column_names))
    if contrasts_arg is not None:
        raise RglmError("A fitted model has its own contrasts. Give its formula to choose others.")
    return require(object, Model, "model_matrix").model_matrix(data)

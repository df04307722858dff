"""How a factor's levels become columns of numbers: R's contrast matrices, through formulaic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from formulaic.transforms.contrasts import (
    HelmertContrasts,
    PolyContrasts,
    SASContrasts,
    SumContrasts,
    TreatmentContrasts,
)

from rglm.base.columns import kind_of
from rglm.base.factors.levels import encode, is_ordered
from rglm.base.vectors import as_series
from rglm.printing.labelled import NamedMatrix
from rglm.printing.options import settings
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

SCHEMES = {
    "contr.treatment": TreatmentContrasts,
    "contr.SAS": SASContrasts,
    "contr.sum": SumContrasts,
    "contr.helmert": HelmertContrasts,
    "contr.poly": PolyContrasts,
}
MAX_POLYNOMIAL_LEVELS = 95
MAX_DENSE_LEVELS = 10_000


def default_scheme(ordered: bool) -> str:
    return settings.contrasts[ordered]


def scheme_suffixes(levels: Sequence[str], scheme: str) -> list[str]:
    """What each column adds to the factor's name."""
    if scheme == "contr.treatment":
        return list(levels[1:])
    if scheme == "contr.poly":
        return [(".L", ".Q", ".C")[n - 1] if n <= 3 else f"^{n}" for n in range(1, len(levels))]
    return list(levels[:-1]) if scheme == "contr.SAS" else [str(n) for n in range(1, len(levels))]


def coding(levels: Sequence[str], scheme: str) -> tuple[Floats, list[str]]:
    """The coding matrix, one row for each level, and the suffixes that name its columns."""
    count = len(levels)
    limit = MAX_POLYNOMIAL_LEVELS if scheme == "contr.poly" else MAX_DENSE_LEVELS
    if not 2 <= count <= limit:
        raise RglmError(f"{scheme} needs a factor with 2 to {limit:,} levels, and this one has {count:,}.")
    matrix = SCHEMES[scheme]().get_coding_matrix(list(range(count)))
    return np.array(matrix, dtype=np.float64), scheme_suffixes(levels, scheme)


def contrasts(x: Any, contrasts: bool = True) -> NamedMatrix:
    """The columns that a model makes of a factor, as R's `contrasts`; with `contrasts=False`, all dummies.

    >>> from rglm import *
    >>> contrasts(data("Default").student)
        Yes
    No    0
    Yes   1
    """
    column = as_series(x)
    kind = kind_of(column)
    if kind not in ("factor", "text", "logical"):
        raise RglmError(f"Contrasts apply only to factors, and this is {kind}: use factor().")
    levels = ["FALSE", "TRUE"] if kind == "logical" else encode(column)[1]
    scheme = default_scheme(is_ordered(column)) if contrasts else "contr.treatment"
    matrix, suffixes = coding(levels, scheme)
    if not contrasts:
        return NamedMatrix(np.eye(len(levels)), index=levels, columns=levels)
    columns = None if scheme in ("contr.sum", "contr.helmert") else suffixes
    return NamedMatrix(matrix, index=None if scheme == "contr.poly" else levels, columns=columns)

"""From a matrix or a formula to the numbers of a penalised fit, and what is wrong with them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import scipy

from rglm.base.columns import as_doubles, kind_of, plain_column
from rglm.design.design import Response
from rglm.design.formula import Formula
from rglm.model.arguments import data_and_family_of
from rglm.model.observations import AnyObservations, LocalObservations
from rglm.models.penalised.losses import FamilyName, ScaledRows
from rglm.models.penalised.path import Path, Plan
from rglm.models.penalised.settings import PathSettings, plan_of
from rglm.rlang.table import as_table, is_frame, is_partitioned, on_index
from rglm.support.arguments import listed
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

Label: TypeAlias = str | bool | int | float

IN_MEMORY = "A penalised model needs its rows in memory. Give the Dask frame's compute(), or a sample of it."
_FEW = 8


def read_matrix(x: Any, argument: str) -> tuple[Floats, tuple[str, ...] | None, pd.Index]:
    """The numbers, the columns' names if they have any, and the rows' labels."""
    if is_partitioned(x):
        raise RglmError(IN_MEMORY)
    if scipy.sparse.issparse(x):
        raise RglmError(f"{argument} is sparse, and the fit needs a dense matrix. Give {argument}.toarray().")
    if isinstance(x, pd.DataFrame) and (x.dtypes == np.float64).all():
        return x.to_numpy(), tuple(map(str, x.columns)), x.index
    if is_frame(x) or isinstance(x, dict | pd.Series):
        table = as_table(x, argument, copy=False)
        columns = [plain_column(table[name]) for name in table.names]
        is_other = [kind_of(column) not in ("numeric", "logical") for column in columns]
        if others := list(compress(table.names, is_other)):
            raise RglmError(
                f"{argument} must hold numbers, and {listed(others)} does not. Fit from a formula, which "
                "codes factors, or use model_matrix()."
            )
        values = np.array([column.to_numpy(float, na_value=np.nan) for column in columns]).T
        return values, table.names, pd.RangeIndex(0) if table.index is None else table.index
    try:
        values = np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else np.asarray(x)
        values = as_doubles(values) if values.dtype.kind != "c" else np.zeros(0)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.ndim != 2:
        raise RglmError(
            f"{argument} must be a matrix or a frame of numbers, with a column for each predictor."
        )
    return values, None, pd.RangeIndex(len(values))


def as_formula_call(function: str, x: Any, y: Any, given: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """The arguments of either kind of call as a formula's, and the names of a matrix's columns."""
    if isinstance(x, str | Formula):
        unnamed = [each for each in (y, given["family"]) if each is not None]
        data, family = data_and_family_of(function, unnamed, given["data"], None)
        return given | {"formula": x, "data": data, "family": family}, None
    for name in ("data", "subset", "na_action", "contrasts"):
        if given.get(name) is not None:
            raise RglmError(f"{name}= goes with a formula, and x is a matrix.")
    values, names, index = read_matrix(x, "x")
    columns = names or tuple(f"V{number + 1}" for number in range(values.shape[1]))
    if not values.size or len(set(columns)) < len(columns):
        raise RglmError("x needs at least one row and one column, and no two columns of one name.")
    if not (finite := np.isfinite(values).all(axis=0)).all():
        raise RglmError(
            f"x has missing or infinite values in {listed([columns[j] for j in np.flatnonzero(~finite)])}. "
            "Fill them in, or fit from a formula, which drops incomplete rows."
        )
    if is_partitioned(y):
        raise RglmError(IN_MEMORY)
    if not hasattr(y, "__len__") or isinstance(y, str) or len(y) != len(values):
        raise RglmError(
            f"y must be the response itself, with a value for each of the {len(values):,} rows of x."
        )
    if np.ndim(y) == 2:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else np.squeeze(np.asarray(y))
    if isinstance(x, pd.DataFrame):
        y = pd.Series(on_index(y, index, "y")).set_axis(index) if isinstance(y, pd.Series) else y
    labels = {".rows": pd.Series(0, index)} if isinstance(x, pd.DataFrame) else {}
    data = {**labels, "y": y, "x": values}
    return given | {"formula": "y ~ x", "data": data, "na_action": "na.fail"}, columns


class PathSample(NamedTuple):
    """The fitted rows and their plan. A binomial `y` is the share of the second of the `classes`."""

    rows: ScaledRows
    names: tuple[str, ...]
    classes: tuple[Label, ...]
    plan: Plan
    from_matrix: bool
    n_missing: int


def _events(response: Response, y: Floats, is_matrix: bool) -> tuple[Floats, Any, tuple[Label, ...]]:
    """The shares of events, the numbers of trials, and the two classes."""
    if y.ndim == 2:
        if y.shape[1] != 2 or (y < 0).any():
            raise RglmError(f"{response.name} must have two columns of counts, none of them negative.")
        # glmnet counts the events in the second column, and a formula's cbind() in the first.
        trials = y.sum(axis=1)
        return y[:, int(is_matrix)] / np.where(trials > 0, trials, 1), trials, (0, 1)
    values = np.unique(y)
    labels: list[Any] = [int(value) if value % 1 == 0 else float(value) for value in values]
    if response.kind != "numeric":
        labels = [bool(code) if response.kind == "logical" else response.levels[code] for code in labels]
    if len(values) != 2:
        raise RglmError(
            f"The binomial family needs two classes, but {response.name} has {len(values):,}: "
            f"{listed([*map(str, labels[:7])])}."
            + " For proportions, give two columns of counts."
            * bool((values % 1).any())
        )
    return (y == values[1]).astype(float), 1, tuple(labels)


def sample_of(observations: AnyObservations, settings: PathSettings) -> PathSample:
    design, response, family = observations.design, observations.response, settings.family
    assert isinstance(observations, LocalObservations)
    y, weights = observations.rows.collect(lambda block: block.outcome.y), observations.prior_weights()
    is_matrix = settings.columns is not None
    classes: tuple[Label, ...] = ()
    if family == "binomial":
        y, trials, classes = _events(response, y, is_matrix)
        weights = weights * trials
    elif response.kind not in ("numeric", "logical"):
        raise RglmError(
            f"The {family} family needs one column of numbers, which {response.name} is not. For two "
            'classes, give family="binomial".'
        )
    elif family == "poisson" and (y < 0).any():
        raise RglmError(f"The poisson family needs counts, and {response.name} has negative values.")
    first = int(design.terms.intercept)
    if len(design.column_names) == first:
        raise RglmError("The formula has no predictors to penalise.")
    if lack := lack_of(family, y, weights):
        raise RglmError(f"There is nothing to fit: {lack}.")
    x, offset = observations.model_matrix().to_numpy()[:, first:], observations.offsets()
    offset = np.zeros(len(y)) if offset is None else offset
    rows = ScaledRows(family, x, y, weights, offset, settings.intercept and bool(first))
    names = settings.columns or design.column_names[first:]
    return PathSample(rows, names, classes, plan_of(settings, names), is_matrix, observations.n_missing)


def lack_of(family: FamilyName, y: Floats, weights: Floats) -> str:
    """Why these rows have no fit, if they have none."""
    used = y[weights > 0]
    if len(used) < 2:
        return "fewer than two rows have any weight"
    if family == "binomial" and (not used.any() or (used == 1).all()):
        return "all the rows are of one class"
    return "every count is zero" * (family == "poisson" and not used.any())


def _has_no_minimum(rows: ScaledRows, plan: Plan, coefficients: Floats, free: Any) -> bool:
    """Whether the free columns separate the rows. A linear program decides, if some mean is extreme."""
    used = rows.weights > 0
    eta = rows.linear(coefficients[None], slice(None))[0, used]
    y = rows.y[used]
    side = np.where(y == 0, -1, (y == 1) & (rows.family == "binomial"))
    if not (side * eta > 12).any():
        return False
    columns = np.append(rows.intercept, free)
    x = rows.x[np.ix_(used, columns)]
    edges = x[side != 0] * side[side != 0, None]
    ways = np.column_stack(
        [-1.0 * np.isinf(np.append(np.inf, plan.lower)), np.isinf(np.append(np.inf, plan.upper))]
    )
    inside = x[side == 0]
    found = scipy.optimize.linprog(
        -edges.sum(axis=0), -edges, np.zeros(len(edges)), inside, np.zeros(len(inside)), ways[columns]
    )
    return bool(found.success and (found.fun or 0) < -1e-6)


def faults_of(sample: PathSample, path: Path) -> Sequence[str]:
    rows, plan, faults = sample.rows, sample.plan, []
    if not path.converged:
        faults.append(
            f"The fit did not converge below lambda = {path.lambdas[-1]:.4g}, so the path ends there. "
            "Raise maxit, or use larger penalties."
        )
    if rows.family == "binomial" and not (rows.y % 1).any():
        counts = np.bincount(rows.y[rows.weights > 0].astype(int))
        if counts.min() < _FEW:
            faults.append(
                f"The class {sample.classes[counts.argmin()]} has only {counts.min()} of the rows, so the "
                "estimates are unstable."
            )
    free = ~plan.excluded & ((plan.factors == 0) | (path.lambdas[-1] == 0))
    if rows.family != "gaussian" and free.any() and _has_no_minimum(rows, plan, path.coefficients[-1], free):
        names = listed([sample.names[column] for column in np.flatnonzero(free)])
        faults.append(
            f"Separation: without a penalty on {names}, some estimates are infinite, and the numbers shown "
            "for them are arbitrary. Make lambda_ and penalty_factor positive."
        )
    return faults

"""From a model's rows and settings to its solution and figures."""

from __future__ import annotations

from math import nan
from typing import NamedTuple

import numpy as np

from rglm.model.observations import AnyObservations
from rglm.models.glm.response import check_default_family, check_values, class_labels
from rglm.solver.families.builtin import NegativeBinomialFamily
from rglm.solver.families.family import Family
from rglm.solver.irls.control import Control
from rglm.solver.irls.firth import solve_firth
from rglm.solver.irls.solution import RowValues, Solution
from rglm.solver.irls.solve import solve
from rglm.solver.irls.theta import solve_with_theta
from rglm.solver.irls.totals import Totals, log_likelihood, null_deviance, totals_of
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import Floats, Ints


class Settings(NamedTuple):
    """How a model is fitted."""

    family: Family
    control: Control = Control()
    method: str = "glm.fit"
    is_default_family: bool = False


class FitStatistics(NamedTuple):
    """What is known of a fit besides its solution. Nothing here has the length of the data."""

    totals: Totals
    n_missing: int
    class_labels: tuple[str, str]
    centres: Floats
    null_deviance: float
    log_likelihood: float
    pearson: float
    """The sum of squares from which the dispersion is estimated; NaN where the family fixes it."""
    theta_error: float


def solve_columns(
    rows: Rows, settings: Settings, columns: Ints, held: Floats | None, start: Floats | None, diagnose: bool
) -> Solution:
    basis = Basis(rows.layout, columns, held)
    if settings.method == "firth":
        return solve_firth(rows, settings.family, basis, start)
    return solve(rows, settings.family, basis, settings.control, start, diagnose=diagnose)


def fitted_parts(
    observations: AnyObservations, settings: Settings, start: Floats | None, has_theta: bool
) -> tuple[Settings, Solution, FitStatistics]:
    """If theta is estimated, the family in the settings that come back has it."""
    rows, family, theta_error = observations.rows, settings.family, nan
    totals = totals_of(rows)
    if settings.is_default_family:
        check_default_family(observations.response, totals)
    check_values(observations.response, family, rows, totals)
    if has_theta and isinstance(family, NegativeBinomialFamily):
        family, theta, solution = solve_with_theta(rows, family, settings.control, start)
        settings, theta_error = settings._replace(family=family), theta.standard_error
    else:
        solution = solve_columns(rows, settings, np.arange(rows.layout.n_columns), None, start, diagnose=True)
    pearson = solution.deviance if family.is_linear else nan
    if family.dispersion is None and not family.is_linear:
        pearson = rows.reduce(RowValues(family, solution, rows.layout).pearson_statistic)
    figures = FitStatistics(
        totals,
        observations.n_missing,
        class_labels(observations.response),
        rows.layout.centres,
        null_deviance(rows, family, totals, settings.control),
        log_likelihood(rows, family, totals, solution.deviance),
        pearson,
        theta_error,
    )
    return settings, solution, figures

"""The state of a `glm`, `lm` or `glm_nb`. Every field is named, so the format cannot follow the internals."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from msgspec import Struct
from msgspec.structs import asdict

from rglm.design.design import Design
from rglm.model.prediction import ColumnFacts
from rglm.models.glm.fitting import FitStatistics, Settings
from rglm.models.glm.saved_family import SavedFamily
from rglm.solver.irls.control import glm_control
from rglm.solver.irls.solution import Solution
from rglm.solver.irls.totals import Totals
from rglm.solver.linalg.covariance import Covariance, LevelCovariance
from rglm.solver.linalg.information import Eliminated
from rglm.storage.design import require
from rglm.storage.schema import Count, State, pack, picked, require_shape, unpack
from rglm.support.arrays import Floats, Ints


class _SavedLevelTerm(Struct):
    term: Count
    weights: bytes
    sums: bytes
    cells: bytes | None
    """Where the sums lie in their matrix, counted row by row; None if they fill it."""


class SavedCovariance(Struct, omit_defaults=True):
    """A triangular factor, and an eliminated factor's sums by level."""

    centres: Floats
    triangle: bytes
    levels: _SavedLevelTerm | None = None

    @classmethod
    def of(cls, covariance: Covariance, design: Design) -> Self:
        (upper, levels), saved = covariance.factor, None
        if levels is not None:
            sums, cells = levels.border, None
            if not isinstance(sums, np.ndarray):
                sparse = sums.tocoo()
                sums = sparse.data
                cells = pack(np.ravel_multi_index(sparse.coords, sparse.shape).astype(float))
            term = int(design.assign[covariance.columns[levels.own[-1]]])
            saved = _SavedLevelTerm(term, pack(levels.pivots), pack(sums), cells)
        return cls(covariance.centres, pack(upper[~np.tri(len(upper), k=-1, dtype=bool)]), saved)

    def restore(self, columns: Ints, design: Design) -> Covariance:
        require_shape((len(columns),), centres=self.centres)
        if self.levels is None:
            return Covariance(self._upper(len(columns)), columns, self.centres)
        terms, saved = design.assign[columns], self.levels
        is_own = (terms == saved.term) | (terms == 0)
        own, rest = np.flatnonzero(is_own), np.flatnonzero(~is_own)
        weights, shape = unpack(saved.weights, len(own)), (len(own), len(rest))
        require(saved.term and saved.term in terms and (weights > 0).all(), "levels")
        border: Any
        if saved.cells is None:
            border = unpack(saved.sums, *shape)
        else:
            down, across = np.unravel_index(unpack(saved.cells, -1).astype(np.intp), shape)
            border = scipy.sparse.csc_array((unpack(saved.sums, -1), (down, across)), shape)
        levels = Eliminated(own, rest, weights, border)
        return LevelCovariance(self._upper(len(rest)), levels, columns, self.centres, design.terms.intercept)

    def _upper(self, size: int) -> Floats:
        triangle, upper = unpack(self.triangle, size * (size + 1) // 2), np.zeros((size, size))
        upper[~np.tri(size, k=-1, dtype=bool)] = triangle
        return upper


class _Control(Struct):
    epsilon: float
    maxit: Count
    trace: bool


class _Solution(Struct, omit_defaults=True):
    coefficients: Floats
    deviance: float
    penalty: float
    iterations: Count
    converged: bool
    infinite: Floats | None
    boundary: bool
    rescued: bool
    unclamped: bool
    may_be_local: bool = False


class _Response(Struct, rename={"weighted_y": "weighted_sum"}):
    n_used: Count
    n_missing: Count
    class_labels: tuple[str, str]
    weight: float
    weighted_y: float
    range: tuple[float, float]
    weight_range: tuple[float, float]
    is_binary: bool
    has_offset: bool
    has_weights: bool


class _Figures(Struct):
    null_deviance: float
    log_likelihood: float
    pearson: float
    theta_error: float
    residual_quartiles: Floats | None
    explained: float | None
    penalised_statistics: Floats | None
    penalised_p_values: Floats | None


class _Prediction(Struct):
    centres: Floats
    means: Floats
    n_dependencies: Count
    dependencies: bytes


class IRLSState(State):
    family: SavedFamily
    method: Literal["glm.fit", "firth"]
    control: _Control
    columns: tuple[str, ...]
    solution: _Solution
    response: _Response
    figures: _Figures
    prediction: _Prediction
    covariance: SavedCovariance

    def format_version(self) -> int:
        """The oldest that holds all of this model, so that an older rglm reads it if it can."""
        return 2 if self.solution.may_be_local or self.covariance.levels or self.family.parameters else 1

    @classmethod
    def of(cls, fit: Any, arguments: dict[str, str]) -> Self:
        totals, facts = fit.totals, fit.column_facts
        ranges = {"range": (totals.low, totals.high), "weight_range": (totals.lightest, totals.heaviest)}
        statistics, p_values = fit.penalised_tests if fit.is_penalised else (None, None)
        tests = {"penalised_statistics": statistics, "penalised_p_values": p_values}
        return cls(
            arguments,
            fit.design,
            SavedFamily.of(fit.family),
            fit.settings.method,
            picked(_Control, fit.control),
            fit.design.column_names,
            picked(_Solution, fit.solution),
            picked(_Response, totals, fit.figures, **ranges),
            picked(_Figures, fit.figures, fit, explained=getattr(fit, "explained", None), **tests),
            _Prediction(fit.centres, facts.means, facts.null_space.shape[1], pack(facts.null_space)),
            SavedCovariance.of(fit.solution.covariance, fit.design),
        )

    def fitted_parts(self) -> tuple[Settings, Solution, FitStatistics]:
        response, coefficients = self.response, self.solution.coefficients
        columns = np.flatnonzero(~np.isnan(coefficients))
        rank, centres = len(columns), self.prediction.centres
        require(self.design.terms.response and self.columns == self.design.column_names, "columns")
        require_shape((len(self.columns),), coefficients=coefficients, infinite=self.solution.infinite)
        require_shape((len(self.columns),), centres=centres, means=self.prediction.means)
        require(not np.isinf(coefficients).any(), "coefficients")
        require(response.n_used >= max(rank, 1) and not self.figures.pearson < 0, "response")
        covariance = self.covariance.restore(columns, self.design)
        (low, high), (lightest, heaviest) = response.range, response.weight_range
        totals = picked(Totals, response, low=low, high=high, lightest=lightest, heaviest=heaviest)
        return (
            Settings(self.family.restore(), glm_control(**asdict(self.control)), self.method),
            picked(Solution, self.solution, covariance=covariance, weights_at=None),
            picked(FitStatistics, response, self.figures, totals=totals, centres=centres),
        )

    def learned_from_rows(self) -> dict[str, Any]:
        """The values of the cached properties that a fit works out from its rows when first asked."""
        figures, prediction, size = self.figures, self.prediction, len(self.columns)
        require_shape((5,), residual_quartiles=figures.residual_quartiles)
        dependencies = unpack(prediction.dependencies, size, prediction.n_dependencies)
        learned: dict[str, Any] = {"column_facts": ColumnFacts(prediction.means, dependencies)}
        if self.method == "firth":
            learned["penalised_tests"] = tests = figures.penalised_statistics, figures.penalised_p_values
            require(all(each is not None and each.shape == (size,) for each in tests), "penalised_statistics")
        if figures.explained is not None:
            learned["explained"] = figures.explained
        return learned | {"residual_quartiles": figures.residual_quartiles}

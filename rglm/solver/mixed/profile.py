"""The least deviance while one standard deviation or correlation of the random effects is held."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.mixed.fit import MixedEstimate, linear_deviance, quietly
from rglm.solver.mixed.laplace import GeneralisedDeviance
from rglm.solver.mixed.minimise import Slope, guarded, minimise
from rglm.solver.mixed.problem import Problem
from rglm.support.arrays import Floats

Held: TypeAlias = tuple[int, tuple[int, ...]] | None
"""A term and one of its columns for a standard deviation, or two for a correlation; or None for sigma."""

_Evaluation: TypeAlias = Callable[[Sequence[Floats], Floats], tuple[float, list[Floats], Floats]]


class VarianceProfile:
    """The estimate is one by maximum likelihood.

    Each term's effects are B^-1 K times standard normals, for a lower triangle K. The first rows of B give
    the effects concerned, so the held value fixes one entry of K, or the angle of its second row.
    """

    def __init__(
        self, problem: Problem, estimate: MixedEstimate, family: Family, n_points: int, held: Held
    ) -> None:
        self._held, self._sigma, self._has_sigma = held, estimate.sigma, family.is_linear
        # A linear model's roots are relative to the sigma of weights whose mean is 1.
        mean_weight = problem.outcome.prior_weights().mean() if family.is_linear else 1
        self.scale = float(estimate.sigma / np.sqrt(mean_weight))
        with quietly():
            self._evaluate, others = _evaluation(problem, estimate, family, n_points)
        self._backs, self._unit, triangles = [], 1.0, []
        for number, (root, to_effects) in enumerate(zip(estimate.roots, problem.to_effects, strict=True)):
            rows = to_effects[list(held[1]) if held and held[0] == number else []]
            lengths = np.linalg.norm(rows, axis=1)
            rest = np.linalg.qr(rows.T, "complete")[0].T[len(rows) :]
            basis = np.vstack([rows / lengths[:, None], rest]) / (size := max(abs(root).max(), 1))
            self._backs.append(np.linalg.inv(basis))
            triangle = np.linalg.qr((basis @ root).T)[1].T
            triangle *= np.where(triangle.diagonal() < 0, -1, 1)
            if len(rows) == 1:
                self._unit = float(lengths[0] * size * self.scale)
            elif len(rows) == 2:  # their spreads are squares, so that neither can change the sign
                triangle[[0, 1], [0, 1]] = np.sqrt(np.linalg.norm(triangle[:2], axis=1)) + 0.01
            triangles.append(triangle[np.tril_indices(len(root))])
        ends = np.cumsum([0, *map(len, triangles)])
        self._ends, self._start = ends, np.concatenate([*triangles, others])
        self._position = ends[-1] if held is None else ends[held[0]] + len(held[1]) - 1
        self._inverse = np.eye(len(self._start) - 1) / problem.n_rows

    def _roots(self, at: Floats, value: float) -> list[Floats]:
        """Each term's L, relative to sigma."""
        roots = []
        for number, back in enumerate(self._backs):
            triangle = np.zeros(back.shape)
            triangle[np.tril_indices(len(back))] = at[self._ends[number] : self._ends[number + 1]]
            if self._held and self._held[0] == number and len(self._held[1]) == 2:
                triangle[0, 0] **= 2
                triangle[1, :2] = triangle[1, 1] ** 2 * np.array([value, np.sqrt(1 - value**2)])
            roots.append(back @ triangle / (np.exp(at[-1]) if self._has_sigma else 1))
        return roots

    def deviance(self, value: float) -> float:
        entry = np.log(value / self._sigma) if self._held is None else value / self._unit

        def objective(free: Floats) -> Slope:
            at, count = np.insert(free, self._position, entry), self._ends[-1]
            deviance, by_roots, by_others = self._evaluate(self._roots(at, value), at[count:])
            gradient = np.r_[np.zeros(count), by_others]
            # The roots are cheap, and at most quadratic in K, so their differences serve as derivatives.
            for number, step in enumerate(1e-5 * np.eye(count + self._has_sigma, len(at))):
                moves = map(np.subtract, self._roots(at + step, value), self._roots(at - step, value))
                gradient[number] += sum(map(np.vdot, by_roots, moves)) / 2e-5
            return Slope(free, deviance, np.delete(gradient, self._position))

        with quietly():
            safe, start = guarded(objective), np.delete(self._start, self._position)
            found = minimise(safe, safe(start), self._inverse, lambda at, _: at)
        if found.converged and not found.curvature.flat_directions().size:
            self._inverse = found.curvature.inverse()
        return found.end.value


def _evaluation(
    problem: Problem, estimate: MixedEstimate, family: Family, n_points: int
) -> tuple[_Evaluation, Floats]:
    """The deviance at each term's L and the other coordinates, and the estimates of those."""
    if not family.is_linear:
        has_theta = bool(np.isfinite(estimate.theta))
        coefficients = np.linalg.solve(problem.to_coefficients, estimate.coefficients)
        others = np.r_[coefficients, [np.log(estimate.theta)] * has_theta]
        return GeneralisedDeviance(problem, family, n_points, has_theta).evaluate, others
    deviance, unit = linear_deviance(problem, False)

    def evaluate(roots: Sequence[Floats], log_ratio: Floats) -> tuple[float, list[Floats], Floats]:
        state = deviance.state(roots, estimate.sigma / unit * np.exp(log_ratio[0]))
        return state.deviance, state.by_roots, np.array([state.by_log_sigma])

    return evaluate, np.zeros(1)

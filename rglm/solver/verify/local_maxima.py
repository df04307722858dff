"""A multistart search for other local maxima of a likelihood that is not concave.

Such maxima arise where a few rows can be either fitted or left as outliers. So, as in robust regression,
each start fits a few random rows exactly (an elemental subset). Newton's method runs from all starts at
once, on a sample of bounded size. The search is seeded, so fits are repeatable.
"""

from __future__ import annotations

from math import inf

import numpy as np

from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import Exact, starting_predictor
from rglm.solver.families.links import EPSILON
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.reduce import Rows
from rglm.solver.verify.newton import Objective
from rglm.support.arrays import Floats

MOST_PARAMETERS = 30
_SAMPLE_ROWS = 300
_MOST_BATCHES = 5
_ROUNDS = [(1, 6), (3, 10), (10, 20), (40, 40)]
"""Each round keeps the best 1/k of the starts and takes m Newton steps; these are the pairs (k, m)."""


class Search:
    """On a sample of the rows: their `matrix`, and the `fixed` share that offsets and held coefficients add.

    For each row, `targets` has a linear predictor that fits its response.
    """

    def __init__(
        self, rows: Rows, family: Family, basis: Basis, objective: Objective, thorough: bool
    ) -> None:
        self.family, self.objective, self.thorough = family, objective, thorough
        stride, raw = -(-rows.n_rows // _SAMPLE_ROWS), basis.raw(np.zeros(basis.size))

        def of_block(block: Block) -> Floats:
            view = basis.view(block).take(np.flatnonzero(block.outcome.prior_weights())[::stride])
            y, weights = view.outcome.y, view.outcome.prior_weights()
            targets = starting_predictor(family, view.outcome)
            return np.column_stack([view.predictor(raw), y, weights, targets, basis.matrix(view)])

        found = rows.reduce(of_block, lambda one, other: np.vstack([one, other])[: 2 * _SAMPLE_ROWS])
        self.fixed, y, weights, self.targets = found.T[:4].copy()
        self.matrix, self.outcome, self.is_whole = found[:, 4:].copy(), Outcome(y, weights), stride == 1

    def _at(self, points: Floats) -> Exact:
        return self.objective(self.outcome, points @ self.matrix.T + self.fixed)

    def promising_starts(self, known: Floats, null: Floats, seed: int) -> tuple[list[Floats], bool]:
        """A few points near maxima that could be higher than the known one, and whether one may be missed.

        `null` is a second valid point.
        """
        random, points = np.random.default_rng(seed), known[None]
        count = int(np.clip(12_000 // len(self.fixed), 128, 512)) if self.thorough else 24
        for batch in range(_MOST_BATCHES if self.thorough else 1):
            starts = (self._elemental_starts(base, random, count) for base in (known, null))
            points, values = self._multistart(np.vstack([points, *starts]))
            # The more maxima there are nearly as high as the best, the likelier it is that one was missed.
            n_maxima = len(np.unique(np.round(values[values < 1.3 * values.min()] / values.min(), 3)))
            if n_maxima < 2 + (batch > 1):
                break
        if not self.is_whole:
            return list(points[:3]), n_maxima > 2
        # The barrier changes the values a little, so those nearly as high as the known one count too.
        slack = abs(values[0]) * (1e-3 if self.family.is_bounded else 1e-7)
        is_better = (values < values[0] + slack) & (abs(values - values[0]) > 1e-7 * abs(values[0]))
        is_better[0] = values[0] < self._at(known).deviance.sum() - slack
        return list(points[is_better][:3]), n_maxima > 2

    def _multistart(self, points: Floats) -> tuple[Floats, Floats]:
        """The local minima reached from the first point and from the best others, without duplicates."""
        count = len(points)
        for share, steps in _ROUNDS:
            points, values = self._descend(points[: count // share + 1], steps)
            order = np.argsort(values)
            is_new = np.diff(values[order], prepend=-inf) > 1e-7 * abs(values[order])
            order = np.array([0, *order[is_new & (order != 0) & np.isfinite(values[order])]])
            points, values = points[order], values[order]
        return points, values

    def _elemental_starts(self, base: Floats, random: np.random.Generator, count: int) -> Floats:
        """`count` valid starts: each is `base`, moved so that it fits a random few rows."""
        (n, size), eta = self.matrix.shape, base @ self.matrix.T + self.fixed
        gaps = np.where(np.isfinite(self.targets), self.targets - eta, 0.0)
        if self.family.is_binomial:
            gaps = self.targets * random.exponential(size=(count, n))
            gaps = gaps * 10 ** random.uniform(0, 2, (count, 1)) - eta
        now = self._at(base)
        # Rows are drawn with probability proportional to a random power of their deviance.
        deviances = np.maximum(now.deviance, 0)
        chances = (deviances + 1e-2 * deviances.mean() + 1e-300) ** random.choice([0, 0.5, 1], (count, 1))
        ranks = (random.exponential(size=(count, n)) / chances).argsort(axis=1).argsort(axis=1)
        shifts = random.choice([0, 0, 0, 0, -30, -8, 8, 30], (count, 1))
        is_drawn = ranks < np.minimum(random.integers(1, np.where(shifts, size + 1, 4 * size)), size)
        # The other rows get tiny weights, which only fix what the drawn rows leave undetermined.
        anchors = np.clip(np.nan_to_num(now.information / np.median(now.information)), 1e-3, 1e3)
        sizes = abs(self.matrix)
        usual = np.exp(
            np.log(np.where(sizes > 0, sizes, 1)).sum(axis=0) / np.maximum((sizes > 0).sum(axis=0), 1)
        )
        anchors /= np.maximum((sizes / usual).max(axis=1) / 100, 1) ** 2  # less for outliers in x
        # In half the starts their predictors stay put; in the others they are sent far to one side.
        away = shifts * (1 if self.family.link == "log" else eta)
        weights = np.where(is_drawn, 1, 1e-6 * anchors)
        steps = _solve_each(self.matrix, weights, weights * np.where(is_drawn, gaps, away))
        if self.family.is_bounded:
            moves, (low, high) = steps @ self.matrix.T, self.family.eta_range
            room = np.where(moves < 0, eta - low, high - eta) / abs(moves)
            steps *= np.minimum(0.99 * np.fmin.reduce(room, axis=1, keepdims=True), 1)
        return base + steps

    def _descend(self, points: Floats, steps: int) -> tuple[Floats, Floats]:
        """Newton steps from all points at once, lengthened after a large fall and shortened after a rise."""
        values, lengths = np.full(len(points), inf), np.ones(len(points))
        directions, gains = np.zeros(points.shape), np.full(len(points), inf)
        for _ in range(steps + 1):
            trials = points + lengths[:, None] * directions
            now = self._at(trials)
            # Add the rounding error, or huge parameters that cancel could seem to fit best.
            rounding = 4 * EPSILON * abs(trials) @ abs(self.matrix.T)
            reached = (now.deviance + abs(now.score) * rounding).sum(axis=1)
            fell = reached < values
            if not (abs(reached - values) > 1e-10 * abs(reached)).any():
                break
            is_too_short = values - reached > 1.1 * gains * np.minimum(lengths, 1)
            lengths = np.where(
                is_too_short, 2 * lengths, np.where(fell, np.minimum(3 * lengths, 1), lengths / 4)
            )
            points[fell], values[fell] = trials[fell], reached[fell]
            weights = np.maximum(abs(now.curvature[fell]), 1e-3 * now.information[fell])
            directions[fell] = _solve_each(self.matrix, weights, now.score[fell])
            gains[fell] = np.einsum("ij,ij->i", directions[fell] @ self.matrix.T, now.score[fell])
        return points, values


def _solve_each(matrix: Floats, weights: Floats, scores: Floats) -> Floats:
    """For each row of the weights and of the scores, the solution of X'WX step = X'score."""
    grams = (matrix.T * np.nan_to_num(weights, posinf=0)[:, None]) @ matrix
    scales = np.sqrt(np.diagonal(grams, axis1=1, axis2=2)) + 1e-150
    grams = np.nan_to_num(grams / scales[:, None] / scales[..., None]) + 1e-12 * np.eye(matrix.shape[1])
    return np.asarray(np.linalg.solve(grams, (scores @ matrix / scales)[..., None])[..., 0] / scales)

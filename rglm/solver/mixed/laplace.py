"""The deviance of a generalised mixed model, by Laplace's approximation or by adaptive quadrature.

As in lme4, the determinant is of the expected information. Under a canonical link that is the observed one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np
import scipy

from rglm.solver.families.builtin import NegativeBinomialFamily
from rglm.solver.families.family import Family
from rglm.solver.families.likelihood import exact, log_probabilities, saturated_sum
from rglm.solver.mixed.effects import scaled
from rglm.solver.mixed.minimise import Slope
from rglm.solver.mixed.problem import Problem
from rglm.solver.mixed.system import System
from rglm.solver.rows.block import Outcome
from rglm.support.arrays import Floats


class RowTerms(NamedTuple):
    """What each row adds to the deviance given its group's effects, times the prior weights.

    Under a canonical link `curvature` is `information` itself.
    """

    deviance: float
    score: Floats
    curvature: Floats
    information: Floats
    information_slope: Callable[[], Floats]
    """Its derivative by eta."""


class Responses:
    """A family and the rows' outcomes. The `constant` turns a deviance into minus twice a log-likelihood."""

    def __init__(self, family: Family, outcome: Outcome) -> None:
        self.family, self.outcome = family, outcome
        y = outcome.y
        is_binary = family.is_binomial and not (y * (1 - y)).any()
        self._is_binary_logit = is_binary and family.is_canonical
        self.constant = 0.0
        if family.saturated is not None and not is_binary:
            self.constant = -2 * saturated_sum(family.saturated, outcome, 1.0)
        if family.is_canonical and not family.is_binomial:
            self._log_y, self._is_positive = np.log(np.where(y > 0, y, 1)), (y > 0).astype(float)

    def at(self, eta: Floats) -> RowTerms:
        family, weights = self.family, self.outcome.weights
        if self._is_binary_logit and eta.min() > -20 and eta.max() < 20:
            return self._binary_logit(eta)
        if family.is_canonical and not family.is_binomial:
            return self._poisson_log(eta)
        deviance, score, curvature, information = exact(family, self.outcome, eta)
        curvature = information if family.is_canonical else curvature
        return RowTerms(
            float(deviance.sum()), score, curvature, information, lambda: scaled(self._slope(eta), weights)
        )

    def _binary_logit(self, eta: Floats) -> RowTerms:
        """The most common case, in the fewest passes."""
        y, weights = self.outcome.y, self.outcome.weights
        mu = np.exp(eta)
        rest = mu + 1
        np.reciprocal(rest, out=rest)
        mu *= rest
        information = scaled(mu * rest, weights)
        chance = np.abs(np.subtract(rest, y, out=rest), out=rest)
        logs = scaled(np.log(chance, out=chance), weights)
        score = scaled(y - mu, weights)
        return RowTerms(
            -2 * float(logs.sum()), score, information, information, lambda: information * (1 - 2 * mu)
        )

    def _poisson_log(self, eta: Floats) -> RowTerms:
        y, weights = self.outcome.y, self.outcome.weights
        mu, gap = np.exp(eta), eta - self._log_y
        # expm1 avoids the cancellation that a large, well-fitted count would suffer.
        halves = scaled(y * (np.expm1(gap) - gap) + mu * (1 - self._is_positive), weights)
        information = scaled(mu, weights)
        return RowTerms(
            2 * float(halves.sum()), scaled(y - mu, weights), information, information, lambda: information
        )

    def _slope(self, eta: Floats) -> Floats:
        if self.family.is_binomial:
            event, no_event = log_probabilities(self.family, eta)
            return -(event[2] * no_event[1] + event[1] * no_event[2])
        mu, slope, second = self.family.calculus.mean(eta)
        ratio = slope / self.family.variance(mu)
        return np.asarray(ratio * (2 * second - ratio * slope * self.family.variance_functions.slope(mu)))

    def by_log_theta(self, eta: Floats) -> tuple[float, Floats, Floats]:
        """For a negative binomial under the log link: the derivatives of deviance, score and information."""
        assert isinstance(self.family, NegativeBinomialFamily)
        y, weights, theta, mu = self.outcome.y, self.outcome.weights, self.family.theta, np.exp(eta)
        excess, share = (y - mu) / (theta + mu), mu / (theta + mu)
        rows = _digamma_less_log(y + theta) - _digamma_less_log(np.array(theta)) + np.log1p(excess) - excess
        deviance = -2 * theta * float(scaled(rows, weights).sum())
        return deviance, scaled(theta * excess * share, weights), scaled(theta * share**2, weights)


def _digamma_less_log(x: Floats) -> Floats:
    """Without the cancellation that a huge theta would suffer."""
    return np.where(x > 1e3, -(0.5 + 1 / (12 * x)) / x, scipy.special.digamma(x) - np.log(x))


class Modes(NamedTuple):
    """The most likely u, short of one last Newton `step`, which is negligible."""

    u: Floats
    step: Floats
    eta: Floats
    rows: RowTerms
    group_scores: Floats
    """Z' times the rows' scores."""
    system: System
    """Of the observed information."""


class _Integral(NamedTuple):
    """The deviance without its determinant, and its derivatives while the modes and the determinant stay."""

    value: float
    by_eta: Floats
    by_roots: list[Floats]
    by_modes: Floats | float = 0.0
    by_log_determinant: Floats | None = None
    """For each group; None stands for ones."""


class GeneralisedDeviance:
    """Its coordinates are the covariances', the fixed effects, and log theta if that is estimated."""

    def __init__(self, problem: Problem, family: Family, n_points: int, estimates_theta: bool) -> None:
        self.problem, self.n_points, self.estimates_theta = problem, n_points, estimates_theta
        self.responses = Responses(family, problem.outcome)
        self.modes: Modes | None = None
        """The latest, from which the next are sought."""

    def __call__(self, at: Floats) -> Slope:
        roots, pull_back = self.problem.roots.at(at)
        value, by_roots, by_others = self.evaluate(roots, at[self.problem.roots.size :])
        return Slope(at, value, np.concatenate([pull_back(by_roots), by_others]))

    def evaluate(self, roots: Sequence[Floats], others: Floats) -> tuple[float, list[Floats], Floats]:
        """At each term's L and the other coordinates: the deviance, and its gradient by each of those."""
        problem, effects = self.problem, self.problem.effects
        if self.estimates_theta:
            family = NegativeBinomialFamily(float(np.exp(others[-1])), "log", 1)
            self.responses = Responses(family, problem.outcome)
        fixed = others[: len(problem.fixed)] @ problem.fixed
        if problem.outcome.offset is not None:
            fixed += problem.outcome.offset
        self.modes = modes = self._modes(problem.by_factor(roots), fixed)
        u, step, eta, rows, scores, observed = modes
        expected = self.expected_system(modes)
        integral = self._laplace(modes) if self.n_points == 1 else self._quadrature(modes, expected)
        leverages = effects.quadratic_forms(expected.conditional_covariance())
        of_determinant = expected.log_determinant_gradient()
        if (shares := integral.by_log_determinant) is not None:
            leverages *= effects.spread((0, 0), shares)
            of_determinant = [2 * expected.roots[0] * (expected.gram[0, 0] * expected.inverse[0, 0] @ shares)]
        # The determinant moves with eta, and so with the modes. `pull` carries that back to the parameters.
        through_weights = rows.information_slope() * leverages
        by_modes = observed.to_standard(effects.cross(through_weights)) + integral.by_modes
        value = integral.value + expected.log_determinant + by_modes @ step + self.responses.constant
        pull = observed.solve(by_modes)
        if shares is None:
            pull -= 2 * step
        pulled = effects.times(observed.to_effects(pull))
        indirect = through_weights
        indirect -= rows.curvature * pulled
        pieces = (
            integral.by_roots,
            of_determinant,
            effects.outer(effects.cross(indirect), u),
            effects.outer(scores, pull),
        )
        indirect += integral.by_eta
        by_others = problem.fixed @ indirect
        if self.estimates_theta:
            direct, of_scores, of_information = self.responses.by_log_theta(eta)
            by_others = np.append(by_others, direct + of_scores @ pulled + of_information @ leverages)
        by_roots = problem.by_term([np.sum(each, axis=0) for each in zip(*pieces, strict=True)])
        return float(value), by_roots, by_others

    def expected_system(self, modes: Modes) -> System:
        if modes.rows.curvature is modes.rows.information:
            return modes.system
        effects = self.problem.effects
        return System(effects, effects.gram(modes.rows.information), modes.system.roots)

    def _laplace(self, modes: Modes) -> _Integral:
        by_roots = self.problem.effects.outer(-2 * modes.group_scores, modes.u)
        return _Integral(modes.rows.deviance + float(modes.u @ modes.u), -2 * modes.rows.score, by_roots)

    def _quadrature(self, modes: Modes, expected: System) -> _Integral:
        """Gauss-Hermite's rule for one scalar effect, about each group's mode and scaled to its width."""
        effects, root = self.problem.effects, expected.roots[0][0, 0]
        nodes, weights = np.polynomial.hermite_e.hermegauss(self.n_points)
        shifts = nodes[:, None] * np.sqrt(expected.inverse[0, 0][0, 0])
        points, logs, sums, scores = modes.u + shifts, np.empty(shifts.shape), np.empty(shifts.shape), []
        for number, shift in enumerate(shifts):
            rows = exact(self.responses.family, self.problem.outcome, modes.eta + effects.times(root * shift))
            scores.append(np.where(rows.deviance < 1e100, rows.score, 0))
            logs[number], sums[number] = effects.sums((0, 0), rows.deviance), effects.cross(scores[-1])
        logs = (np.log(weights / weights.sum()) + nodes**2 / 2)[:, None] - (logs + points**2) / 2
        totals = scipy.special.logsumexp(logs, axis=0)
        posterior = np.exp(logs - totals)
        slopes = 2 * posterior * (points - root * sums)
        by_eta = sum(
            effects.spread((0, 0), -2 * p) * score for p, score in zip(posterior, scores, strict=True)
        )
        return _Integral(
            -2 * float(totals.sum()),
            np.asarray(by_eta),
            [np.full((1, 1), -2 * (posterior * sums * points).sum())],
            slopes.sum(axis=0),
            1 - (slopes * shifts).sum(axis=0) / 2,
        )

    def _modes(self, roots: Sequence[Floats], fixed: Floats) -> Modes:
        """Newton's method, from the modes that the latest ones predict; or else from zero."""
        effects, found = self.problem.effects, None
        if (last := self.modes) is not None:
            is_same = all(map(np.array_equal, roots, last.system.roots))
            system = last.system if is_same else System(effects, last.system.gram, roots)
            working = last.group_scores + effects.cross(last.rows.curvature * (last.eta - fixed))
            found = self._climb(roots, fixed, system.solve(system.to_standard(working)))
        if (found := found or self._climb(roots, fixed, np.zeros(effects.size))) is None:
            raise np.linalg.LinAlgError("The random effects have no mode here.")
        return found

    def _climb(self, roots: Sequence[Floats], fixed: Floats, u: Floats) -> Modes | None:
        effects, best, step, halvings = self.problem.effects, inf, 0 * u, 0
        for _ in range(100):
            eta = effects.times(effects.each_times(roots, u))
            eta += fixed
            rows = self.responses.at(eta)
            if not (value := rows.deviance + float(u @ u)) < best + 1e-9 + 1e-13 * best:
                if best == inf or (halvings := halvings + 1) > 40:
                    return None
                step = step / 2
                u = u - step
                continue
            try:
                system = System(effects, effects.gram(rows.curvature), roots)
            except np.linalg.LinAlgError:  # the likelihood is not concave here
                system = System(effects, effects.gram(rows.information), roots)
            scores = effects.cross(rows.score)
            best, step = value, system.solve(system.to_standard(scores) - u)
            if (longest := abs(system.to_effects(step)).max()) < 1e-7:
                return Modes(u, step, eta, rows, scores, system)
            if longest > 5 and self.responses.family.link not in ("identity", "sqrt"):
                step *= 5 / longest
            u = u + step
        return None

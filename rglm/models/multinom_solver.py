"""Maximum likelihood for the multinomial logit. Coefficients have a row for each class but the first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from rglm.support.arrays import Bools, Floats

_HALVINGS = 40


class Likelihood(NamedTuple):
    """`counts` has a row for each class, with its weight in each row of `x`."""

    x: Floats
    counts: Floats

    def log_probabilities(self, coefficients: Floats) -> Floats:
        scores = np.vstack([np.zeros(len(self.x)), coefficients @ self.x.T])
        return np.asarray(scipy.special.log_softmax(scores, axis=0))

    def loss(self, coefficients: Floats) -> float:
        """Half the deviance."""
        return -float(np.sum(self.counts * self.log_probabilities(coefficients)))

    def score(self, coefficients: Floats) -> Floats:
        expected = self.counts.sum(axis=0) * np.exp(self.log_probabilities(coefficients))
        return np.asarray((self.counts - expected)[1:] @ self.x)

    def information(self, coefficients: Floats) -> Floats:
        logs, totals = self.log_probabilities(coefficients)[1:], self.counts.sum(axis=0)
        shares = np.exp(logs)
        classes, size = coefficients.shape
        blocks = np.empty((classes, size, classes, size))
        for one in range(classes):
            for other in range(one + 1):
                rest = -np.expm1(logs[one]) if one == other else -shares[other]
                weights = totals * shares[one] * rest
                blocks[one, :, other] = blocks[other, :, one] = (self.x.T * weights) @ self.x
        return blocks.reshape(classes * size, classes * size)


def inverse(information: Floats) -> Floats:
    """The inverse, in which a direction without information gets a huge variance and not an error."""
    values, vectors = np.linalg.eigh(information)
    return np.asarray(vectors / np.maximum(values, max(values[-1] * 1e-15, 1e-200)) @ vectors.T)


class Whitening(NamedTuple):
    """Columns made orthonormal, so that neither their units nor their means cost any accuracy."""

    columns: Floats
    kept: Bools
    """False for a column that is a combination of earlier ones."""
    to_coefficients: Floats


def whiten(x: Floats, intercept: bool) -> Whitening:
    centres = np.append(0, x[:, 1:].mean(axis=0)) if intercept else np.zeros(x.shape[1])
    centred = x - centres
    noise = 1e-9 * np.linalg.norm(centred, axis=0) + 1e-14 * np.linalg.norm(x, axis=0)
    triangle = np.asarray(np.linalg.qr(centred, mode="r"))
    kept = np.ones(x.shape[1], dtype=bool)
    while True:
        upper = np.asarray(np.linalg.qr(triangle[:, kept], mode="r"))
        pivots = np.pad(np.abs(upper.diagonal()), (0, kept.sum() - len(upper.diagonal())))
        dependent = np.flatnonzero(kept)[pivots <= noise[kept]]
        if not len(dependent):
            break
        kept[dependent[0]] = False
    transform = np.linalg.inv(upper) * np.sqrt(len(x))
    columns = (transform.T @ centred[:, kept].T).T
    transform[:1] -= centres[kept] @ transform
    return Whitening(columns, kept, transform)


class Maximum(NamedTuple):
    coefficients: Floats
    converged: bool
    escape: Floats | None
    """Under separation, a direction in which the likelihood goes on rising."""


def newton(likelihood: Likelihood, maxit: int) -> Maximum:
    """Near a maximum the steps vanish. Under separation they stay long while their gain vanishes."""
    coefficients = np.zeros((len(likelihood.counts) - 1, likelihood.x.shape[1]))
    loss, idle_steps = likelihood.loss(coefficients), 0
    negligible = likelihood.counts.sum() * max(1e-8 / len(likelihood.x), 1e-12)
    for _ in range(maxit):
        score = likelihood.score(coefficients)
        step = (inverse(likelihood.information(coefficients)) @ score.ravel()).reshape(score.shape)
        if np.sum(step * score) < negligible:
            length, idle_steps = np.abs(likelihood.x @ step.T).max(), idle_steps + 1
            if length < 1e-6 or idle_steps == 3:
                return (
                    Maximum(coefficients + step, True, None)
                    if length < 1e-3
                    else Maximum(coefficients, True, step)
                )
        for _ in range(_HALVINGS):
            if (lower := likelihood.loss(coefficients + step)) <= loss * (1 + 1e-13):
                coefficients, loss = coefficients + step, lower
                break
            step = step / 2
    return Maximum(coefficients, False, None)


def variable_metric(likelihood: Likelihood, reltol: float, maxit: int) -> Floats:
    """Nash's (1990) BFGS from zero, as nnet runs it. It stops when a step gains less than `reltol`."""
    shape = (len(likelihood.counts) - 1, likelihood.x.shape[1])

    def loss_at(point: Floats) -> float:
        return likelihood.loss(point.reshape(shape))

    point = np.zeros(shape).ravel()
    loss, gradient = loss_at(point), -likelihood.score(point.reshape(shape)).ravel()
    metric, age, iteration = np.eye(len(point)), 0, 1
    while iteration < maxit:
        direction = -metric @ gradient
        step, lower = _backtrack(loss_at, point, loss, direction, float(direction @ gradient))
        gained = lower > 1e-4 and loss - lower > reltol * (loss + reltol)
        point, loss = point + step, lower
        if not gained:
            if not age:
                break
            metric, age = np.eye(len(point)), 0
            continue
        change = -likelihood.score(point.reshape(shape)).ravel() - gradient
        gradient, iteration, age = gradient + change, iteration + 1, age + 1
        if (curvature := step @ change) <= 0 or age > 2 * len(point):
            metric, age = np.eye(len(point)), 0
        else:
            bent = metric @ change
            outer = (1 + change @ bent / curvature) * np.outer(step, step)
            metric = metric + (outer - np.outer(bent, step) - np.outer(step, bent)) / curvature
    return point.reshape(shape)


def _backtrack(
    loss_at: Callable[[Floats], float], point: Floats, loss: float, direction: Floats, slope: float
) -> tuple[Floats, float]:
    """The first of ever shorter steps that lowers the loss enough, and that loss; or no step."""
    length = 1.0
    while slope < 0 and np.any(10 + point + length * direction != 10 + point):
        lower = loss_at(point + length * direction)
        if lower <= loss + 1e-4 * length * slope:
            return length * direction, lower
        length *= 0.2
    return np.zeros(len(point)), loss

"""Intervals of `predict` where a limit is infinite or does not exist."""

import numpy as np
import pytest

from rglm import Gamma, data, glm, lm, poisson, predict

CARS = data("cars")


def test_the_fit_stays_when_its_limits_are_not_finite():
    weighted = lm("dist ~ speed", CARS, weights=np.arange(50) % 2)
    first = predict(weighted, interval="prediction").iloc[0]
    assert list(first) == pytest.approx([weighted.fitted().iloc[0], -np.inf, np.inf])
    line = lm("y ~ x", {"x": [0, 1], "y": [1, 3]})
    found = predict(line, {"x": [2]}, interval="confidence").iloc[0]
    assert list(found) == pytest.approx([5, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("family", "speed"), [(poisson("sqrt"), -50), (poisson("identity"), -50), (Gamma(), 90)]
)
def test_an_interval_without_a_valid_mean_is_missing(family, speed):
    found = predict(glm("dist ~ speed", CARS, family), {"speed": [speed]}, "response", interval="confidence")
    assert found.isna().iloc[0].tolist() == [False, True, True]


def test_a_gamma_interval_keeps_its_positive_means():
    fit, new = glm("dist ~ speed", CARS, Gamma), {"speed": [31]}
    eta, _, upper = predict(fit, new, interval="confidence").iloc[0]
    assert eta < 0 < upper
    found = predict(fit, new, "response", interval="confidence").iloc[0]
    assert list(found[1:]) == pytest.approx([1 / upper, np.inf])

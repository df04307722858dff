"""The way back from a transformed response, and the values that a grid gives a number."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rglm import as_data_frame, data, emmeans, lm

CARS, WOOL = data("mtcars"), data("warpbreaks")
K = 3


@pytest.mark.parametrize(
    ("response", "shift", "power"),
    [
        ("log(breaks + K)", 3, 0),
        ("log(breaks + 1/2)", 0.5, 0),
        ("log(1 + breaks - K + 1/2)", -1.5, 0),
        ("log(breaks + min(breaks) / 2)", 5, 0),
        ("log(breaks, base = K)", 0, 0),
        ("log(base = K, x = breaks + 1)", 1, 0),
        ("log(WOOL$breaks + K / 2)", 1.5, 0),
        ("K * sqrt(breaks + 3/8)", 0.375, 0.5),
    ],
)
def test_constants_in_the_response_are_undone(response, shift, power):
    found = emmeans(lm(f"{response} ~ tension", WOOL), "tension", type="response")
    y = WOOL.breaks + shift
    means = (y**power if power else np.log(y)).groupby(WOOL.tension, observed=True).mean()
    assert_allclose(as_data_frame(found)["response"], (means**2 if power else np.exp(means)) - shift)

"""The way back from a transformed response, and the values that a grid gives a number."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rglm import Gamma, as_data_frame, data, emmeans, glm, lm, pairs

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


def test_a_log_link_on_a_power_gives_ratios():
    """The text is that of R's emmeans."""
    fit = glm("sqrt(breaks) ~ wool + tension", WOOL, Gamma("log"))
    text = repr(pairs(emmeans(fit, "wool", type="response")))
    assert "A / B     1.18 0.124 50    1   1.592  0.1178" in text
    assert "Tests are performed on the sqrt[log] scale" in text
    assert "given on the log (not the response) scale" in repr(pairs(emmeans(fit, "wool")))
    for response in ("2 * sqrt(breaks)", "sqrt(breaks + 1)", "log(breaks)"):
        means = emmeans(glm(f"{response} ~ wool", WOOL, Gamma("log")), "wool", type="response")
        (a, b), found = as_data_frame(means)["response"], as_data_frame(pairs(means))
        assert found["ratio"][0] == pytest.approx(a / b) if response[0] == "2" else "ratio" not in found

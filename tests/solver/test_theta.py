"""Where MASS warns or stops, against a direct maximisation. Its sound fits are among the parity cases."""

import numpy as np
import pytest
from scipy import optimize, stats

from rglm import RglmWarning, glm, glm_nb, poisson


@pytest.mark.parametrize("theta", [0.02, 1, 200])
def test_theta_and_its_error_are_those_of_the_likelihood(theta):
    draw = np.random.default_rng(3)
    x, w = draw.normal(size=400), draw.integers(0, 3, 400)
    y = draw.poisson(np.exp(5 + x / 2) * draw.gamma(theta, 1 / theta, 400))

    def minus_log_likelihood(point):
        size = np.exp(point[2])
        return -w @ stats.nbinom.logpmf(y, size, size / (size + np.exp(point[0] + point[1] * x)))

    fit = glm_nb("y ~ x", {"x": x, "y": y}, weights=w)
    best = optimize.minimize(minus_log_likelihood, [5, 0.5, np.log(theta)], method="Nelder-Mead", tol=1e-7)
    assert [*fit.coefficients, np.log(fit.theta)] == pytest.approx(best.x, abs=1e-3)
    assert fit.twologlik == pytest.approx(-2 * best.fun)
    below, here, above = (minus_log_likelihood(best.x + np.array([0, 0, h])) for h in (-0.01, 0, 0.01))
    assert fit.SE_theta == pytest.approx(fit.theta * 0.01 / np.sqrt(above - 2 * here + below), 1e-3)


def test_counts_without_overdispersion_get_the_poisson_fit():
    d = {"y": [3, 4, 3, 5, 4, 6, 5, 7], "x": range(8)}
    with pytest.warns(RglmWarning, match="theta is infinite"):
        fit = glm_nb("y ~ x", d)
    plain = glm("y ~ x", d, poisson)
    assert [*fit.coefficients, fit.twologlik] == pytest.approx([*plain.coefficients, 2 * plain.logLik()])


def test_a_level_of_zeros_leaves_theta_to_the_others():
    d = {"y": [0, 7, 1, 19, 3, 30, 0, 0, 0], "g": list("aaaaaabbb")}
    with pytest.warns(RglmWarning, match=r"gb \(-Inf\)"):
        fit = glm_nb("y ~ g", d)
    assert fit.theta == pytest.approx(glm_nb("y ~ 1", {"y": d["y"][:6]}).theta, 1e-5)


@pytest.mark.parametrize("size", [1e8, 1e11])
def test_huge_counts_converge_to_the_gamma_fit(size):
    y = np.rint(size * np.random.default_rng(0).gamma(3, size=200))
    fit = glm_nb("y ~ 1", {"y": y})
    assert fit.converged
    assert fit.theta == pytest.approx(stats.gamma.fit(y, floc=0)[0], 1e-5)

"""Zeros under the variance mu^2, against a direct maximisation of the quasi-likelihood."""

import numpy as np
import pytest
from scipy import optimize, stats

import rglm

D = rglm.data("bioChemists")


def least_deviance(names, offset=0):
    x = np.column_stack([np.ones(len(D)), D[names].to_numpy(float)])

    def deviance(coefficients):
        eta = x @ coefficients + offset
        return 2 * np.sum(eta + D.art.to_numpy() * np.exp(-eta))

    return optimize.minimize(deviance, np.zeros(x.shape[1])).fun


@pytest.mark.parametrize("unit", [0.001, 1, 10_000])
def test_tests_and_intervals_do_not_depend_on_the_units(unit):
    fit = rglm.glm("y ~ ment + kid5", D.assign(y=D.art * unit), rglm.quasi("log", "mu^2"))
    null, one, two, three = (least_deviance(["ment", "kid5", "phd"][:k]) / fit.dispersion for k in range(4))
    assert list(rglm.anova(fit)["F"][1:]) == pytest.approx([null - one, one - two], 1e-4)
    assert rglm.drop1(fit, test="F").loc["kid5", "F value"] == pytest.approx(one - two, 1e-4)
    assert rglm.add1(fit, "~ . + phd", test="F").loc["phd", "F value"] == pytest.approx(two - three, 1e-4)
    for limit in rglm.confint(fit, "kid5"):
        rise = least_deviance(["ment"], limit * D.kid5.to_numpy()) / fit.dispersion - two
        assert rise == pytest.approx(stats.chi2.ppf(0.95, 1), 1e-3)

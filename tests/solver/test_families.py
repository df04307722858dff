import math
import pickle

import numpy as np
import pytest
from hard_problems import MODELS, problem
from referee import unit_deviances
from scipy import optimize, special

from rglm import Family, Link, RglmError, RglmWarning, binomial, data, glm, make_link, poisson, power
from rglm.solver.families.likelihood import exact
from rglm.solver.families.links import LINKS
from rglm.solver.rows.block import Outcome

EVERY_MODEL = pytest.mark.parametrize(
    "case", {model: problem(seed) for seed, model in enumerate(MODELS)}.values(), ids=lambda p: p.r_family()
)
MEANS = np.array([0.02, 0.3, 0.6, 0.95])
LOGLOG = Link(
    "loglog",
    lambda mu: -np.log(-np.log(mu)),
    lambda eta: np.exp(-np.exp(-eta)),
    lambda eta: np.exp(-eta - np.exp(-eta)),
)


def slope(function, x):
    step = 1e-6 * (abs(x) + 1e-2)
    return (function(x + step) - function(x - step)) / (2 * step)


@pytest.mark.parametrize("link", [*LINKS.values(), power(1 / 3)], ids=lambda link: link.name)
def test_a_link_agrees_with_its_inverse_and_derivatives(link):
    eta = link.linkfun(MEANS)
    assert link.linkinv(eta) == pytest.approx(MEANS)
    assert link.mu_eta(eta) == pytest.approx(slope(link.linkinv, eta))
    mean, first, second = link.calculus.mean(eta)
    assert [*mean, *first] == pytest.approx([*MEANS, *link.mu_eta(eta)])
    assert second == pytest.approx(slope(link.mu_eta, eta), rel=1e-5, abs=1e-8)


@EVERY_MODEL
def test_the_exact_likelihood_agrees_with_its_derivatives(case):
    family, outcome = case.rglm_family(), Outcome(np.array([0.4, 1, 0.1, 0.7]))
    eta = family.linkfun(MEANS)
    with np.errstate(all="ignore"):
        now = exact(family, outcome, eta)
        assert now.deviance == pytest.approx(unit_deviances(case.variance, case.link, outcome.y, eta))
        assert now.score == pytest.approx(slope(lambda x: exact(family, outcome, x).deviance, eta) / -2)
        assert now.curvature == pytest.approx(-slope(lambda x: exact(family, outcome, x).score, eta), 1e-5)
    assert now.information == pytest.approx(family.mu_eta(eta) ** 2 / family.variance(MEANS))


@EVERY_MODEL
def test_far_predictors_keep_their_exact_deviance(case):
    family, y = case.rglm_family(), np.array([0.5, 0.5, 0.5, 0.5])
    eta = np.array([-300.0, -40, 40, 300])
    with np.errstate(all="ignore"):
        is_valid = (family.eta_range[0] < eta) & (eta < family.eta_range[1])
        expected = np.where(is_valid, unit_deviances(case.variance, case.link, y, eta), np.inf)
        assert exact(family, Outcome(y), eta).deviance == pytest.approx(expected)


@EVERY_MODEL
def test_a_family_pickles(case):
    family = case.rglm_family()
    copy = pickle.loads(pickle.dumps(family))
    assert (repr(copy), copy.eta_range, copy.is_concave) == (
        repr(family),
        family.eta_range,
        family.is_concave,
    )
    assert copy.dev_resids(MEANS[::-1], MEANS).tolist() == family.dev_resids(MEANS[::-1], MEANS).tolist()
    assert copy.linkinv(copy.linkfun(MEANS)) == pytest.approx(MEANS)


@pytest.mark.parametrize("method", ["glm.fit", "firth"])
def test_the_loglog_link_mirrors_cloglog(method):
    cars = data("mtcars")
    ours = glm("vs ~ mpg", cars, binomial(LOGLOG), method=method)
    mirrored = glm("1 - vs ~ mpg", cars, binomial("cloglog"), method=method)
    assert ours.coefficients.to_numpy() == pytest.approx(-mirrored.coefficients.to_numpy(), 1e-5)


def test_a_link_of_ones_own_finds_separation_and_the_boundary():
    with pytest.warns(RglmWarning, match="Separation"):
        fit = glm("y ~ g", {"y": [0, 1, 0, 1, 0, 0, 0], "g": list("aaaabbb")}, binomial(LOGLOG))
    assert fit.infinite.tolist() == [0, -np.inf]
    with pytest.warns(RglmWarning, match="boundary"), pytest.warns(RglmWarning, match="several maxima"):
        fit = glm(
            "y ~ g", {"y": [0, 1, 1, 1], "g": list("aabb")}, binomial(Link("own", np.log, np.exp, np.exp))
        )
    assert fit.coefficients.tolist() == pytest.approx([math.log(0.5), math.log(2)])


def test_a_family_of_ones_own_gives_the_built_in_fit():
    def deviances(y, mu, wt):
        return 2 * wt * (special.xlogy(y, y / mu) - y + mu)

    own = Family("own", "log", lambda mu: mu, deviances, mean_range=(0, np.inf), dispersion=1)
    ours, theirs = (glm("carb ~ wt", data("mtcars"), family, weights="gear") for family in (own, poisson))
    assert np.allclose(ours.summary().coefficients, theirs.summary().coefficients, rtol=1e-4)
    assert ours.deviance == pytest.approx(theirs.deviance)


def squares(y, mu, wt):
    return wt * (y - mu) ** 2


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: poisson(Link("own", math.log, math.exp, math.exp)), "linkfun must be a function that works"),
        (lambda: poisson(Link("own", np.sqrt, np.exp, np.exp)), "not the inverse"),
        (lambda: poisson(Link("own", np.log, np.exp, np.ones_like)), "not the derivative"),
        (lambda: Family("own", "log", np.exp, squares), "does not go with the variance"),
        (lambda: Family("own", "log", "mu", squares), "variance must be a function"),
        (lambda: Family("own", "log", np.ones_like), "needs dev_resids"),
        (lambda: Family("own", "log", np.ones_like, squares, mean_range=(1, 0)), "interval"),
        (lambda: Family("own", "log", np.ones_like, squares, dispersion=0), "dispersion"),
        (lambda: make_link("probbit"), "Did you mean 'probit'"),
        (lambda: power("half"), "lambda_ must be a number"),
        (lambda: power(lambda_=-1), "exponent"),
    ],
)
def test_a_faulty_definition_is_refused(make, message):
    with pytest.raises(RglmError, match=message):
        make()


def test_a_users_link_may_round_to_0_and_1():
    d = {"x": np.array([-40, -2, -1, -0.5, 0, 0.5, 1, 2, 200]), "y": np.array([0, 0, 1, 0, 0, 1, 0, 1, 1])}
    own, mirror = glm("y ~ x", d, binomial(LOGLOG)), glm("1 - y ~ x", d, binomial("cloglog"))
    for kind in ("pearson", "working"):
        assert list(own.resid(kind)) == pytest.approx(list(-mirror.resid(kind)), abs=1e-3)
    assert list(own.hatvalues()) == pytest.approx(list(mirror.hatvalues()), abs=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_misfitted_row_counts_in_full_where_a_users_link_rounds(sign):
    draw = np.random.default_rng(0)
    x = draw.normal(size=3000)
    y = 2 * x + draw.normal(size=3000) > 0
    x[0], y[0] = 8 * sign, sign < 0
    link = Link(
        "own probit",
        special.ndtri,
        lambda eta: (1 + special.erf(eta / 2**0.5)) / 2,
        lambda eta: np.exp(-(eta**2) / 2) / (2 * np.pi) ** 0.5,
    )
    fit, signs = glm("y ~ x", {"x": x, "y": y}, binomial(link)), 2 * y - 1
    best = optimize.minimize(lambda b: -2 * special.log_ndtr(signs * (b[0] + b[1] * x)).sum(), [0, 1])
    assert [*fit.coefficients, fit.deviance] == pytest.approx([*best.x, best.fun], abs=1e-4)


def loglog_rows_and_an_outlier(count, outlier):
    draw = np.random.default_rng(1)
    x = draw.normal(size=count)
    y = draw.random(count) < np.exp(-np.exp(-x))
    x[0], y[0] = outlier, True
    return {"x": x, "y": y}


def test_a_fit_cannot_gain_by_putting_a_row_where_a_users_link_underflows():
    d = loglog_rows_and_an_outlier(20_000, -30)
    fit = glm("y ~ x", d, binomial(LOGLOG))

    def deviance(b):
        hazard = np.exp(-b[0] - b[1] * d["x"])
        return 2 * hazard[d["y"]].sum() - 2 * np.log(-np.expm1(-hazard[~d["y"]])).sum()

    best = optimize.minimize(deviance, [0, 0.1], method="Nelder-Mead", options={"xatol": 1e-7})
    assert [*fit.coefficients, fit.deviance] == pytest.approx([*best.x, best.fun], abs=1e-4)


def test_a_maximum_where_a_users_link_underflows_is_not_claimed():
    d = loglog_rows_and_an_outlier(500, -8)
    weights = [1, *[1000] * 499]  # which put the outlier's chance at the maximum below exp(-1000)
    with pytest.warns(RglmWarning, match="did not converge"):
        glm("y ~ x", d, binomial(LOGLOG), weights=weights)

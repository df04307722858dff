"""`zeroinfl`, `hurdle` and `vuong` where R is silent or wrong. R's answers are in the parity cases."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from rglm import (
    Gamma,
    RglmError,
    RglmWarning,
    avg_predictions,
    coef,
    coeftest,
    data,
    glm,
    glm_nb,
    hurdle,
    lrtest,
    predict,
    summary,
    update,
    vuong,
    zeroinfl,
)
from rglm.models.counts.densities import log_density
from rglm.models.counts.likelihoods import CountSettings, hurdled

students = data("bioChemists")


@pytest.mark.parametrize("function", [zeroinfl, hurdle])
@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("art + 1 ~ ment", {}, "no zeros"),
        ("art ~ ment", {"weights": "1 * (art > 0)"}, "no zeros"),
        ("0 * art ~ ment", {}, "always zero"),
        ("art / 2 ~ ment", {}, "must hold counts.* 0.5"),
        ("art - 1 ~ ment", {}, "must hold counts.* -1"),
        ("fem ~ ment", {}, "is a factor"),
        ("art ~ ment | fem | phd", {}, "3 parts"),
        ("art ~ ment", {"start": {"count": [0, 0]}}, "keys"),
        ("art ~ ment", {"start": {"count": [0, 0, 0], "zero": [0]}}, "count.* 2"),
        ("art ~ ment", {"maxit": 0}, "maxit"),
    ],
)
def test_refusals(function, formula, options, message):
    with pytest.raises(RglmError, match=message):
        function(formula, students, **options)


def test_a_hurdle_refuses_what_it_cannot_use():
    with pytest.raises(RglmError, match="never above 1"):
        hurdle("pmin(art, 1) ~ ment", students)
    with pytest.raises(RglmError, match="has the log link"):
        hurdle("art ~ ment", students, zero_dist="poisson", link="probit")


def test_no_excess_of_zeros_is_named_and_leaves_the_poisson_fit():
    rows = {"y": [0, 1, 1, 1, 2, 2, 1, 1, 2, 3, 1, 2], "x": [5, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12]}
    with pytest.warns(RglmWarning, match="no excess of zeros") as caught:
        fit = zeroinfl("y ~ x", rows)
    plain = glm("y ~ x", rows, "poisson", epsilon=1e-14)
    assert len(caught) == 1
    assert_allclose(fit.coefficients[:2], plain.coefficients, rtol=1e-6)
    assert_allclose(fit.standard_errors()[:2], plain.standard_errors(), rtol=1e-5)


@pytest.mark.parametrize("function", [zeroinfl, hurdle])
def test_an_infinite_theta_is_named_and_leaves_the_poisson_fit(function):
    rows = {"y": [0, 0, 0, 4, 5, 6, 5, 0, 4, 6, 7, 5], "x": range(12)}
    with pytest.warns(RglmWarning, match="Theta of the count part is infinite") as caught:
        fit = function("y ~ x", rows, dist="negbin")
    plain = update(fit, dist="poisson")
    assert len(caught) == 1 and "Theta of the count" in repr(summary(fit))
    assert_allclose(fit.coefficients, plain.coefficients, rtol=1e-6)
    assert_allclose(fit.vcov(), plain.vcov(), rtol=1e-5, atol=1e-10)


def test_a_theta_of_zero_is_named_and_leaves_the_logarithmic_series():
    y = np.array([0] * 5 + [1] * 20 + [2, 2, 3, 40, 90])
    with pytest.warns(RglmWarning, match="runs to zero") as caught:
        fit = hurdle("y ~ 1", {"y": y}, dist="negbin")
    series = stats.logser.logpmf(y[5:, None], np.linspace(0.9, 0.99, 901)).sum(axis=0).max()
    assert (
        fit.loglik == pytest.approx(series + 5 * np.log(5 / 30) + 25 * np.log(25 / 30)) and len(caught) == 1
    )


def test_separation_and_stopping_short_are_named():
    rows = {"y": [0, 0, 3, 5, 1, 2, 4, 2, 6], "g": list("aaaaabbbb")}
    with pytest.warns(RglmWarning, match=r"Infinite coefficients: zero_gb \(\+Inf\)\."):
        hurdle("y ~ g", rows)
    with pytest.warns(RglmWarning, match=r"Infinite coefficients: zero_gb \(-Inf\)\."):
        zeroinfl("y ~ g", rows)
    with pytest.warns(RglmWarning, match="stopped short.*Raise maxit"):
        assert not zeroinfl("art ~ ment", students, maxit=1).converged


def test_densities():
    y = np.array([0, 1, 5, 30, 3000.0])
    for theta in (0.01, 3, 500):
        expected = stats.nbinom.logpmf(y, theta, theta / (theta + 7))
        assert_allclose(log_density("negbin", y, np.full(5, np.log(7)), np.log(theta)).value, expected, 1e-11)
    for dist in ("poisson", "negbin"):
        assert_allclose(
            log_density(dist, y, np.full(5, np.log(7)), 50).value, stats.poisson.logpmf(y, 7), 1e-12
        )


@pytest.mark.parametrize("dist", ["poisson", "negbin"])
def test_counts_in_the_billions(dist):
    rng = np.random.default_rng(1)
    x, spread = rng.normal(size=60), rng.gamma(3, 1 / 3, 60) if dist == "negbin" else 1
    rows = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(22 + x / 2) * spread) * (np.arange(60) % 4 > 0)})
    fit, positives = zeroinfl("y ~ x | 1", rows, dist=dist), rows[rows.y > 0]
    plain = glm("y ~ x", positives, "poisson" if dist == "poisson" else Gamma("log"), epsilon=1e-14)
    assert_allclose(fit.coefficients, [*plain.coefficients, -np.log(3)], rtol=1e-6)
    with pytest.raises(RglmError, match=r"at=range"):
        predict(fit, type="prob")


def test_a_vanishing_mean_leaves_a_truncated_count_of_one():
    for dist in ("poisson", "negbin"):
        eta = np.array([[-100, -400, -900.0], [0, 0, 0], [0, 0, 0]])[: 2 + (dist == "negbin")]
        with np.errstate(all="ignore"):
            assert_allclose(hurdled(CountSettings(dist), np.ones(3), eta).log_likelihood, np.log(0.5))


def test_the_error_of_a_hurdle_s_mean_allows_for_theta():
    """With no slopes the fitted mean is the sample's, and its variance that of the fitted distribution."""
    fit, counts = hurdle("art ~ 1", students, dist="negbin"), np.arange(200)
    chances = predict(fit, students[:1], type="prob", at=counts).to_numpy()[0]
    variance = chances @ (counts - students.art.mean()) ** 2
    assert_allclose(avg_predictions(fit)["std.error"], np.sqrt(variance / 915), rtol=1e-5)


@pytest.mark.parametrize("function", [zeroinfl, hurdle])
def test_a_covariance_without_theta_is_taken(function):
    fit = function("art ~ ment + I(2 * ment) + fem | ment", students, dist="negbin")
    for given in fit.vcov(), fit.vcov(False), fit.vcov(False).to_numpy(), fit.vcov().iloc[::-1, ::-1]:
        assert_allclose(avg_predictions(fit, vcov=given)["std.error"], avg_predictions(fit)["std.error"])
    errors = coeftest(fit, vcov=4 * fit.vcov())["Std. Error"].dropna()
    assert_allclose(errors, 2 * np.sqrt(np.diag(fit.vcov(False))))
    with pytest.raises(RglmError, match="5 coefficients"):
        coeftest(fit, vcov=fit.vcov(model="zero"))


def test_intervals_are_of_the_coefficients_unless_theta_is_named():
    fit = hurdle("art ~ ment | 1", students, dist="negbin")
    assert list(fit.confint().index) == list(fit.coefficients.index)
    assert fit.confint("Log(theta)").mean(axis=None) == pytest.approx(np.log(fit.theta["count"]))


def test_the_poisson_is_nested_in_the_negative_binomial():
    small = zeroinfl("art ~ ment", students)
    assert lrtest(small, update(small, dist="neg"))["Pr(>Chisq)"].iloc[1] < 1e-10


def test_vuong_names_the_way_from_a_dask_frame():
    parts = pytest.importorskip("dask.dataframe").from_pandas(data("quine"), npartitions=2)
    fits = glm_nb("Days ~ Eth", data("quine")), glm_nb("Days ~ Sex", parts)
    for pair in fits, fits[::-1]:
        with pytest.raises(RglmError, match=r"vuong\(\) needs the rows in memory.*compute"):
            vuong(*pair)


def test_vuong_counts_theta_and_weights_and_matches_rows():
    rows = students.assign(w=1 + np.arange(915) % 2)
    long = rows.loc[rows.index.repeat(rows.w)].reset_index(drop=True)
    first, second = zeroinfl("art ~ ment", rows, weights="w"), glm_nb("art ~ ment", rows[::-1], weights="w")
    z = vuong(first, second)["Vuong z-statistic"].to_numpy()
    assert_allclose(z, vuong(zeroinfl("art ~ ment", long), glm_nb("art ~ ment", long)).iloc[:, 0], rtol=1e-5)
    assert z[1] / z[0] == pytest.approx((first.AIC() - second.AIC()) / (first.deviance + 2 * second.logLik()))
    for other, message in [
        (first, "tell them apart"),
        (glm("art ~ ment", rows, "quasipoisson", weights="w"), "probability of each count"),
        (zeroinfl("art ~ ment", rows[1:], weights="w"), "same rows"),
    ]:
        with pytest.raises(RglmError, match=message):
            vuong(first, other)


def test_a_part_is_chosen_by_position_as_in_pscl():
    fit = hurdle("art ~ ment", students)
    assert_allclose(coef(fit, "zero"), coef(glm("art > 0 ~ ment", students), False), rtol=1e-6)
    with pytest.raises(RglmError, match="no argument but complete"):
        coef(glm("art > 0 ~ ment", students), "zero")

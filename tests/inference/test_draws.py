"""Draws that are not R's own, against the moments and probabilities of their distributions."""

import numpy as np
import pytest

import rglm
from rglm import RglmError, RglmWarning, data, glm, simulate, simulateResiduals

DRAWS = 800


def assert_moments(fit, mean, variance, **options):
    scores = (simulate(fit, DRAWS, seed=1, **options).to_numpy().T - np.asarray(mean)) / np.sqrt(variance)
    for values, expected in ((scores.mean(axis=1), 0), (np.square(scores).mean(axis=1), 1)):
        assert abs(values.mean() - expected) < 4 * values.std() / DRAWS**0.5 < 0.2


@pytest.mark.parametrize("power", [1, 1.4, 2, 3])
def test_the_variance_is_a_power_of_the_mean_over_the_weight(power):
    cars = data("mtcars")
    fit = glm("mpg ~ wt", cars, rglm.tweedie(power, 0), weights="gear")
    mean = fit.fitted().to_numpy()
    assert_moments(fit, mean, fit.dispersion * mean**power / cars.gear.to_numpy())


def test_gamma_takes_the_shape_of_greatest_likelihood():
    fit = glm("breaks ~ tension", data("warpbreaks"), rglm.Gamma)
    mean = fit.fitted().to_numpy()
    assert_moments(fit, mean, mean**2 / 7.015098)  # MASS::gamma.shape


def test_negative_binomial():
    fit = rglm.glm_nb("Days ~ Eth", data("quine"))
    mean = fit.fitted().to_numpy()
    assert_moments(fit, mean, mean + mean**2 / fit.theta)


@pytest.mark.parametrize("dist", ["poisson", "negbin", "geometric"])
@pytest.mark.parametrize("kind", [rglm.zeroinfl, rglm.hurdle])
def test_two_part_counts_have_the_predicted_probabilities(kind, dist):
    fit = kind("art ~ ment", data("bioChemists"), dist=dist)
    drawn = simulate(fit, 150, seed=2).to_numpy().ravel()
    expected = fit.predict(type="prob", at=range(8)).mean().to_numpy() * len(drawn)
    assert (abs(np.bincount(drawn)[:8] - expected) < 4 * np.sqrt(expected)).all()


@pytest.mark.parametrize("kind", [rglm.polr, rglm.multinom])
def test_classes_have_the_predicted_probabilities(kind):
    fit = kind("factor(gear) ~ mpg", data("mtcars"))
    drawn = simulate(fit, 400, seed=3).astype(str).to_numpy()
    shares = np.column_stack([(drawn == level).mean(axis=1) for level in "345"])
    np.testing.assert_allclose(shares, fit.fitted(), atol=0.1)


def test_a_mixed_model_draws_new_effects_unless_told_to_keep_them():
    sleep = data("sleepstudy")
    fit = rglm.lmer("Reaction ~ Days + (Days | Subject)", sleep)
    z = np.column_stack([np.ones(len(sleep)), sleep.Days])
    of_groups = np.einsum("ij,jk,ik->i", z, np.asarray(rglm.VarCorr(fit)["Subject"]), z)
    assert_moments(fit, fit.predict(re_form="~0"), of_groups + fit.sigma() ** 2)
    assert_moments(fit, fit.fitted(), fit.sigma() ** 2, re_form=None)


def test_simulated_residuals_tell_a_true_model_from_a_false_one():
    herds, formula = data("cbpp"), "cbind(incidence, size - incidence) ~ period"
    assert rglm.testDispersion(glm(formula, herds)).p_value < 0.01
    assert rglm.testDispersion(rglm.glmer(formula + " + (1 | herd)", herds, rglm.binomial)).p_value > 0.1


def test_excluded_rows_are_padded_and_rows_without_weight_are_not_checked():
    air = data("airquality")
    fit = rglm.lm("Ozone ~ Wind", air, weights="as.numeric(Month > 5)", na_action="na.exclude")
    used = air.Ozone.notna() & (air.Month > 5)
    assert simulate(fit)["sim_1"].notna().tolist() == used.tolist()
    assert simulateResiduals(fit, 20).scaledResiduals.index.equals(air.index[used])


def test_what_would_mislead_is_refused_or_warned_of():
    cars = data("mtcars")
    with pytest.warns(RglmWarning, match="repeated rows"):
        simulateResiduals(glm("am ~ wt", cars, weights="gear"), 10)
    with pytest.raises(RglmError, match="without an order"):
        simulateResiduals(rglm.multinom("factor(gear) ~ mpg", cars))
    with pytest.raises(RglmError, match="no argument re_form"):
        simulate(glm("am ~ wt", cars), re_form=None)
    with pytest.raises(RglmError, match="past the limit"):
        simulate(glm("am ~ wt", cars), 10**8)
    with pytest.warns(RglmWarning, match="so few"):
        rglm.testUniformity(simulateResiduals(rglm.lm("waiting ~ eruptions", data("faithful")), 10))


def test_the_plot_shows_the_residuals():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    found = simulateResiduals(glm("breaks ~ tension", data("warpbreaks"), rglm.poisson), 50)
    figure = rglm.plot(found)
    ranked, within, beyond = (each.get_offsets()[:, 1] for ax in figure.axes for each in ax.collections[:2])
    is_beyond = found.scaledResiduals.isin([0, 1])
    np.testing.assert_array_equal(ranked, np.sort(found.scaledResiduals))
    np.testing.assert_array_equal(within, found.scaledResiduals[~is_beyond])
    np.testing.assert_array_equal(beyond, found.scaledResiduals[is_beyond])
    pyplot.close(figure)


@pytest.mark.parametrize(
    "family", [rglm.Gamma("identity"), rglm.inverse_gaussian("identity"), rglm.tweedie(1.5, 1)]
)
def test_a_row_of_weight_zero_may_have_an_impossible_mean(family):
    cars = data("cars")
    cars.loc[cars.index[0], "speed"] = -50
    fit = glm("dist ~ speed", cars, family, weights="as.numeric(speed > 0)")
    assert simulate(fit)["sim_1"].isna().tolist() == (cars.speed < 0).tolist()


def test_classes_have_no_dispersion():
    with pytest.raises(RglmError, match="has classes"):
        rglm.testDispersion(rglm.polr("factor(gear) ~ mpg", data("mtcars")))

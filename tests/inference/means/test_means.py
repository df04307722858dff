"""Marginal means: against R's recorded answers, and against what mathematics says."""

import json
import pickle

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy
from inference.means import random_models
from numpy.testing import assert_allclose

import rglm
from rglm import (
    RglmError,
    as_data_frame,
    coef,
    confint,
    contrast,
    data,
    emmeans,
    emmip,
    emtrends,
    glm,
    lm,
    p_adjust,
    pairs,
    plot,
    poisson,
    predict,
    ref_grid,
    regrid,
    test,
    tidy,
    vcov,
)
from rglm.inference.means.adjustments import studentised_range_tail

matplotlib.use("agg")


@pytest.fixture(scope="module")
def fit():
    return glm("Days ~ Age * Lrn + Sex", data("quine"), poisson)


@pytest.fixture(scope="module")
def balanced():
    return emmeans(lm("sqrt(count) ~ spray", data("InsectSprays")), "spray")


@pytest.mark.parametrize(("seed", "expected"), list(enumerate(json.loads(random_models.RECORD.read_text()))))
def test_random_models_agree_with_emmeans(seed, expected):
    random_models.check(seed, expected)


@pytest.mark.parametrize("df", [1, 2.5, 12, 300, 1e7, np.inf])
def test_the_range_of_two_is_students_t_far_into_the_tail(df):
    q = np.array([0, 0.01, 0.5, 2, 4, 9, 20, 35])
    expected = 2 * scipy.stats.t.sf(q / np.sqrt(2), df)
    assert_allclose(studentised_range_tail(q, 2, np.full(len(q), df)), expected, 1e-7)


@pytest.mark.parametrize(("size", "df"), [(3, 1), (5, 7.5), (40, 3), (200, 60)])
def test_the_studentised_range_is_scipys(size, df):
    q = np.array([1.5, 4, 7])
    expected = scipy.stats.studentized_range.sf(q, size, df)
    assert_allclose(studentised_range_tail(q, size, np.full(3, df)), expected, 1e-6)


def test_the_multivariate_t_of_balanced_pairs_is_tukeys(balanced):
    sampled, exact = (pairs(balanced, adjust=each).summary(infer=True) for each in ("mvt", "tukey"))
    assert_allclose(sampled["p.value"], exact["p.value"], atol=1e-4)
    assert_allclose(sampled["lower.CL"], exact["lower.CL"], atol=1e-4)


@pytest.mark.parametrize("side", ["<", ">"])
def test_the_multivariate_t_of_independent_means_is_sidaks(balanced, side):
    sampled, exact = (test(balanced, 2, side=side, df=np.inf, adjust=each) for each in ("mvt", "sidak"))
    assert_allclose(sampled["p.value"], exact["p.value"], atol=3e-4)


def test_averaging_over_many_factors_needs_no_grid():
    random = np.random.default_rng(1)
    d = pd.DataFrame({f"f{n}": random.choice(list("abcd"), 400) for n in range(30)})
    d["y"] = random.normal(size=400)
    treatment = lm("y ~ .", d)
    b = coef(treatment).to_numpy()
    expected = b[0] + np.append(0, b[1:4]) + b[4:].sum() / 4
    assert_allclose(as_data_frame(emmeans(treatment, "f0"))["emmean"], expected)
    with pytest.raises(RglmError, match="the limit for this model"):
        ref_grid(treatment)


def test_too_many_pairs_are_refused():
    means = emmeans(lm("mpg ~ wt", data("mtcars")), "wt", at={"wt": np.arange(5000)})
    with pytest.raises(RglmError, match="12,497,500 rows"):
        pairs(means)


def test_a_difference_can_be_estimated_where_its_means_cannot(fit):
    means = emmeans(fit, "Sex")
    assert as_data_frame(means)["emmean"].isna().all()
    assert_allclose(as_data_frame(pairs(means, reverse=True))["estimate"], coef(fit)["SexM"])
    assert as_data_frame(pairs(regrid(means)))["estimate"].isna().all()


def test_a_trend_is_the_exact_slope():
    cars = lm("dist ~ speed + I(speed^2)", data("cars"))
    found = as_data_frame(emtrends(cars, "speed", "speed", at={"speed": [5, 20]}))
    gradient = np.array([[0, 1, 10], [0, 1, 40]])
    assert_allclose(found["speed.trend"], gradient @ coef(cars).to_numpy())
    assert_allclose(found["SE"] ** 2, np.diag(gradient @ vcov(cars).to_numpy() @ gradient.T))


def test_a_trend_of_the_response():
    logistic = glm("am ~ wt", data("mtcars"))
    chance = predict(logistic, {"wt": [3]}, type="response").iloc[0]
    found = as_data_frame(emtrends(logistic, "~ 1", "wt", at={"wt": 3}, regrid="response"))
    assert_allclose(found["wt.trend"], chance * (1 - chance) * coef(logistic)["wt"], 1e-6)


@pytest.mark.parametrize("response", ["log(breaks, 3)", "I(log(breaks))", "0.5 * log2(breaks)"])
def test_any_logarithm_gives_geometric_means(response):
    d = data("warpbreaks")
    expected = np.exp(np.log(d["breaks"]).groupby(d["wool"], observed=True).mean()).to_numpy()
    both = emmeans(lm(f"{response} ~ wool", d), "pairwise ~ wool", type="response")
    assert_allclose(as_data_frame(both.emmeans)["response"], expected)
    assert_allclose(as_data_frame(both["contrasts"])["ratio"], expected[0] / expected[1])


def test_notes_say_what_a_reader_must_know(fit):
    assert "Standard errors: robust (HC1)." in repr(emmeans(fit, "~ Age | Lrn", vcov="HC1"))
    squared = lm("I(breaks^2) ~ wool", data("warpbreaks"))
    assert "no transformation done" in repr(emmeans(squared, "wool", type="response"))


def test_tidy_has_brooms_names(balanced):
    table = tidy(pairs(balanced), conf_int=True, adjust="holm")
    names = "contrast null.value estimate std.error df conf.low conf.high statistic adj.p.value"
    assert list(table) == names.split()
    assert_allclose(table["adj.p.value"], p_adjust(tidy(pairs(balanced), adjust="none")["p.value"]))


def test_results_pickle_and_go_into_documents(fit):
    both = emmeans(fit, "pairwise ~ Age | Lrn", type="response")
    for result in (both, confint(both), both.contrasts.summary()):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert "nonEst" in both.to_markdown() and "tukey method" in both.to_html()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: emmeans(fit, "~ age"), "Did you mean 'Age'"),
        (lambda fit: emmeans(fit, "Age", at={"Lrn": "XL"}), "its values are"),
        (lambda fit: emmeans(fit, "Age", weights=[1, 2]), "needs 4 numbers"),
        (lambda fit: emmeans(fit, "Age", mode="prob"), "mode must be"),
        (lambda fit: emmeans(fit, "Days ~ Age"), "left side"),
        (lambda fit: emtrends(fit, "Age", "Sex"), "no slope in Sex"),
        (lambda fit: contrast(emmeans(fit, "Age"), {"mine": [1, -1]}), "needs 4 numbers"),
        (lambda fit: contrast(emmeans(fit, "Age"), "trt.vs.ctrl", ref=2), "takes names"),
        (lambda fit: contrast(emmeans(fit, "Age"), "poly", ref="F0"), "does not apply"),
        (lambda fit: pairs(emmeans(fit, "~ 1")), "two or more"),
        (lambda fit: as_data_frame(emmeans(fit, "pairwise ~ Age")), "two tables"),
    ],
)
def test_refusals(fit, call, message):
    with pytest.raises(RglmError, match=message):
        call(fit)


def test_plots_draw_the_tables_numbers(fit):
    means = emmeans(fit, "~ Age | Lrn", type="response")
    table = as_data_frame(means)
    first, second = plot(means).axes
    assert_allclose(first.lines[0].get_xdata(), table["rate"][:4])
    assert_allclose(np.array(first.collections[0].get_segments())[..., 0], table.iloc[:4, -2:])
    assert [text.get_text() for text in second.texts] == ["not estimable"]
    lines = emmip(fit, "Lrn ~ Age", type="response").lines
    assert_allclose(np.concatenate([line.get_ydata() for line in lines]), table["rate"])
    plt.close("all")


def test_the_covariance_of_balanced_means_is_the_variance_over_their_size():
    fit = rglm.lm("weight ~ group", rglm.data("PlantGrowth"))
    expected = np.eye(3) * rglm.sigma(fit) ** 2 / 10
    np.testing.assert_allclose(rglm.vcov(rglm.emmeans(fit, "group")), expected, atol=1e-15)

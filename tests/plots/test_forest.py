import numpy as np
import pytest
from numpy.testing import assert_allclose
from plots.drawn import blank, xy

import rglm
from rglm import RglmError, RglmWarning, coef, confint, confint_default, data, glm, lm, plot_forest

BIRTHS = data("birthwt")


def test_odds_ratios_and_profile_limits():
    fit = glm("low ~ smoke + factor(race)", BIRTHS)
    ax = plot_forest(fit, level=0.9)
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "Odds ratio (90% profile-likelihood interval)")
    assert [label.get_text() for label in ax.get_yticklabels()] == list(coef(fit).index[1:])
    assert_allclose(xy(ax, "estimates")[:, 0], np.exp(coef(fit))[1:])
    assert_allclose(xy(ax, "limits")[:, :, 0], np.exp(confint(fit, level=0.9))[1:])


@pytest.mark.parametrize(
    ("family", "title"),
    [
        ("poisson", "Rate ratio"),
        (rglm.binomial("log"), "Risk ratio"),
        (rglm.binomial("probit"), "Coefficient"),
    ],
)
def test_the_link_decides_the_scale(family, title):
    fit = glm("low ~ smoke", BIRTHS, family)
    ax = plot_forest(fit, method="wald", ax=blank())
    scale = np.asarray if title == "Coefficient" else np.exp
    assert ax.get_xlabel() == f"{title} (95% Wald interval)"
    assert_allclose(xy(ax, "limits")[:, :, 0], scale(confint_default(fit))[1:])


def test_terms_choose_the_rows_and_aliased_ones_say_so():
    fit = lm("bwt ~ smoke + factor(race) + I(2 * smoke)", BIRTHS)
    ax = plot_forest(fit, ["factor(race)", "(Intercept)", "I(2 * smoke)"], ax=blank())
    assert_allclose(xy(ax, "estimates")[:, 0], coef(fit).iloc[[2, 3, 0]])
    assert ax.texts[-1].get_text() == "aliased"
    with pytest.raises(RglmError, match="Did you mean 'smoke'"):
        plot_forest(fit, "smok")


def test_infinite_limits_are_arrows(tmp_path):
    with pytest.warns(RglmWarning, match="Separation"):
        fit = glm("y ~ x", {"y": [0, 1, 0, 1, 1, 1], "x": [0, 0, 0, 1, 1, 1]})
    ax = plot_forest(fit, ax=blank())
    assert_allclose(xy(ax, "limits")[0, 0, 0], np.exp(confint(fit).iloc[1, 0]))
    assert [len(xy(ax, *mark)) for mark in [("arrows", 0), ("arrows", 1), ("estimates",)]] == [0, 1, 0]
    fit.save(tmp_path / "model.json")
    ax = plot_forest(rglm.load_model(tmp_path / "model.json"), ax=blank())
    assert "Wald" in ax.get_xlabel()
    assert ax.texts[0].get_text() == "∞ (0, ∞)"


def test_figures_have_the_digits_that_tell_them_apart():
    ax = plot_forest(glm("default ~ balance", data("Default")), ax=blank())
    # R: exp(confint(fit)) is 1.005092 to 1.005961, about 1.005514.
    assert ax.texts[0].get_text() == "1.0055 (1.0051, 1.0060)"

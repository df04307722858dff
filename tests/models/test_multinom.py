import pickle

import numpy as np
import pandas as pd
import pytest

from rglm import RglmError, RglmWarning, anova, confint, data, lrtest, multinom, update, vcov


@pytest.fixture
def cars():
    return data("mtcars")


def test_a_saturated_model_has_the_log_odds_of_its_table():
    cells = pd.DataFrame({"y": list("abcabc"), "g": list("uuuvvv"), "n": [2, 4, 6, 10, 5, 1]})
    fit = pickle.loads(pickle.dumps(multinom("y ~ g - 1", cells, weights="n")))
    np.testing.assert_allclose(fit.coefficients, np.log([[2, 0.5], [3, 0.1]]), rtol=1e-12)
    variances = [[1 / 2 + 1 / 4, 1 / 10 + 1 / 5], [1 / 2 + 1 / 6, 1 / 10 + 1]]
    np.testing.assert_allclose(fit.summary().standard_errors ** 2, variances)
    assert fit.confint("gv").index.tolist() == ["b:gv", "c:gv"]
    assert "Std. Errors:" in fit.to_markdown()


def test_units_means_and_aliased_columns_change_nothing(cars):
    plain = multinom("gear ~ wt + hp", cars)
    awkward = multinom("gear ~ I(wt / 1e9) + I(2 * wt) + I(hp + 1e9)", cars)
    assert (awkward.deviance, awkward.AIC) == pytest.approx((plain.deviance, plain.AIC))
    np.testing.assert_allclose(awkward.coefficients.iloc[:, 3], plain.coefficients.hp, rtol=1e-8)
    assert awkward.coefficients["I(2 * wt)"].isna().all()
    np.testing.assert_allclose(awkward.predict(cars, "probs"), plain.fitted(), atol=1e-7)


def test_an_empty_cell_is_separation_and_its_coefficient_is_named():
    cells = pd.DataFrame({"y": list("abcab"), "g": list("uuuvv"), "n": [2, 4, 6, 10, 5]})
    with pytest.warns(RglmWarning, match="Separation.*c:gv"):
        fit = multinom("y ~ g", cells, weights="n")
    assert fit.infinite == ["c:gv"]
    assert fit.coefficients.loc["b", "gv"] == pytest.approx(np.log(1 / 4))
    assert "Separation" in repr(fit.summary())


def test_complete_separation_still_predicts():
    rows = pd.DataFrame({"y": np.repeat(list("abc"), 5), "x": np.arange(15)})
    with pytest.warns(RglmWarning, match="Separation"):
        assert multinom("y ~ x", rows).predict().tolist() == rows.y.tolist()


def test_an_extreme_row_is_not_separation(cars):
    extreme = pd.concat([cars, cars.iloc[[4]].assign(wt=1e4)])
    assert extreme.gear.iloc[-1] == 3
    assert multinom("gear ~ wt", extreme).deviance == pytest.approx(multinom("gear ~ wt", cars).deviance)


@pytest.mark.parametrize("arguments", [{"maxit": 1}, {"reltol": 0.1}])
def test_stopping_short_is_said(cars, arguments):
    with pytest.warns(RglmWarning, match="stopped short"):
        assert not multinom("gear ~ wt", cars, **arguments).converged


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("gear ~ 0", {}, "no coefficient"),
        ("cbind(am, -vs) ~ wt", {}, "negative"),
        ("gear ~ wt", {"weights": np.zeros(32)}, "zero"),
    ],
)
def test_refusals(cars, formula, arguments, message):
    with pytest.raises(RglmError, match=message):
        multinom(formula, cars, **arguments)


@pytest.mark.parametrize("test", [anova, lrtest])
def test_only_nested_models_on_the_same_rows_get_a_p_value(cars, test):
    small, curved = multinom("gear ~ mpg", cars), multinom("gear ~ poly(mpg, 2)", cars)
    # With two degrees of freedom, the tail of chi-squared is exp(-x / 2).
    assert test(small, curved).iloc[1, -1] == pytest.approx(np.exp((curved.deviance - small.deviance) / 2))
    with pytest.warns(RglmWarning, match="not nested"):
        assert np.isnan(test(small, multinom("gear ~ poly(wt, 2)", cars)).iloc[1, -1])
    with pytest.raises(RglmError, match="same rows"):
        test(update(small, weights="carb"), update(curved, weights=cars.carb.to_numpy()[::-1]))


def test_the_arguments_of_confint_and_vcov_are_those_of_other_models(cars):
    fit = multinom("gear ~ wt + I(2 * wt)", cars)
    assert vcov(fit, complete=False).equals(vcov(fit).dropna(how="all").dropna(axis=1))
    with pytest.raises(RglmError, match=r"level=0\.9"):
        confint(fit, 0.9)

import pickle
from math import log

import pytest

import rglm
from rglm import RglmError, RglmWarning, data, glm, inverse_gaussian, lm, logLik, nagelkerke, pR2

AIR = data("airquality")


def test_the_null_model_keeps_the_rows_weights_and_offset():
    fit = glm("Temp ~ Ozone + offset(Wind / 100)", AIR, inverse_gaussian("log"), weights="Month")
    null = glm("Temp ~ offset(Wind / 100)", AIR.dropna(subset="Ozone"), fit.family, weights="Month")
    assert pR2(fit)["llhNull"] == pytest.approx(logLik(null), rel=1e-10)
    assert repr(nagelkerke(fit)) == repr(nagelkerke(fit, null=null))


def test_a_null_model_on_other_rows_is_refused():
    with pytest.raises(RglmError, match="same rows"):
        nagelkerke(lm("Temp ~ Ozone", AIR), null=lm("Temp ~ 1", AIR))


def test_the_result_pickles_and_goes_into_documents():
    result = pickle.loads(pickle.dumps(nagelkerke(glm("am ~ wt", data("mtcars")))))
    assert result["Likelihood.ratio.test"]["Chisq"].iloc[0] == 24.054
    assert "0.713123" in result.to_latex()


def test_a_null_model_that_is_not_nested_gets_no_p_value():
    with pytest.warns(RglmWarning, match="not nested"):
        found = nagelkerke(lm("Temp ~ Wind + Day", AIR), lm("Temp ~ Month", AIR))
    assert found.Likelihood_ratio_test["p.value"].isna().all()


def test_restricting_the_rows_refits_a_given_null_model():
    cars = data("mtcars")
    fit, null = lm("mpg ~ wt", cars.iloc[4:]), lm("mpg ~ 1", cars)
    found = nagelkerke(fit, null, restrictNobs=True).Pseudo_R_squared_for_model_vs_null
    explained = cars.mpg.iloc[4:].corr(cars.wt.iloc[4:]) ** 2
    assert found.loc["Cox and Snell (ML)"].item() == pytest.approx(explained, abs=1e-6)


def test_a_multinomial_model_has_pseudo_r_squared():
    """Three equal classes have a null deviance of 2 n log 3."""
    fit = rglm.multinom("Species ~ Sepal.Width", data("iris"))
    expected = [1 - fit.deviance / (300 * log(3)), fit.deviance + 2 * 4, fit.deviance + log(150) * 4]
    assert list(rglm.PseudoR2(fit, ["McFadden", "AIC", "BIC"])) == pytest.approx(expected)

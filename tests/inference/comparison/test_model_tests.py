import numpy as np
import pytest

from rglm import (
    Anova,
    Gamma,
    RglmError,
    RglmWarning,
    data,
    gaussian,
    glm,
    lm,
    lrtest,
    multinom,
    poisson,
    quasipoisson,
    vcovHC,
    waldtest,
)

CARS = data("mtcars")


def test_the_null_model_keeps_the_offset():
    fit = glm("carb ~ wt + offset(log(hp))", CARS, poisson)
    assert lrtest(fit)["Chisq"].iloc[1] == pytest.approx(fit.null_deviance - fit.deviance)


def test_an_updated_model_keeps_the_rows():
    fit = glm("I(Temp > 80) ~ Ozone", data("airquality"))
    assert lrtest(fit, "Ozone")["Chisq"].iloc[1] == pytest.approx(fit.null_deviance - fit.deviance)


def test_different_models_of_one_size_get_no_p_value():
    with pytest.warns(RglmWarning, match="not nested"):
        assert lrtest(glm("am ~ wt", CARS), glm("am ~ hp", CARS))["Pr(>Chisq)"].isna().all()


def test_multinomial_models():
    small, large = multinom("gear ~ 1", CARS), multinom("gear ~ wt", CARS)
    row = lrtest(small, large).iloc[1]
    assert (row["Df"], row["Chisq"]) == pytest.approx((2, small.deviance - large.deviance))


def test_a_wald_test_skips_aliased_columns_and_reads_a_covariance_by_its_labels():
    fit = lm("mpg ~ wt + I(2 * wt) + hp", CARS)
    covariance = vcovHC(fit)
    table = waldtest(fit, ". ~ wt", vcov=covariance.iloc[::-1, ::-1], test="Chisq")
    assert table["Chisq"].iloc[1] == pytest.approx(fit.coefficients["hp"] ** 2 / covariance.loc["hp", "hp"])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: lrtest(glm("carb ~ wt", CARS, quasipoisson)), 'test="F"'),
        (lambda: lrtest(glm("mpg ~ 1", CARS, gaussian), glm("mpg ~ wt", CARS, Gamma)), "different families"),
        (lambda: lrtest(lm("mpg ~ wt", CARS), "hp"), "not in the model"),
        (lambda: waldtest(lm("mpg ~ wt", CARS), lm("mpg ~ poly(wt, 2)", CARS)), "Use lrtest"),
        (lambda: waldtest(lm("mpg ~ wt", CARS), vcov=np.eye(3)), "2 coefficients"),
        (lambda: Anova(lm("mpg ~ wt", CARS), type=1), "use anova"),
        (lambda: Anova(lm("mpg ~ wt + I(2 * wt)", CARS), type=3), "singular_ok=True"),
        (lambda: Anova(glm("am ~ 1", CARS)), "no terms"),
        (lambda: Anova(glm("am ~ wt", CARS), vcov=vcovHC), 'only "Wald"'),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(RglmError, match=message):
        ask()

"""marginaleffects' figures are in the parity cases. Here slopes are checked against calculus."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rglm import (
    RglmError,
    RglmWarning,
    avg_comparisons,
    avg_predictions,
    avg_slopes,
    coef,
    data,
    fitted,
    glm,
    lm,
    load_model,
    poisson,
    predict,
)

BIRTHS = data("birthwt")
FIT = glm("low ~ age + factor(race) + smoke", BIRTHS)
SMALL = np.geomspace(1e-9, 50, 40)
WHOLE = np.arange(40.0) % 9 - 3


@pytest.mark.parametrize(
    ("term", "x", "derivative"),
    [
        ("log(x)", SMALL, 1 / SMALL),
        ("log(x - 1)", 1 + SMALL[10:], 1 / SMALL[10:]),
        ("qlogis(x)", 1 - SMALL[10:] / 51, 1 / (SMALL[10:] / 51 * (1 - SMALL[10:] / 51))),
        ("I(1 / x)", SMALL, -1 / SMALL**2),
        ("log1p(x)", SMALL, 1 / (1 + SMALL)),
        ("I(x^2)", WHOLE, 2 * WHOLE),
        ("I((x - 1e9)^2)", WHOLE + 1e9, 2 * WHOLE),
        ("scale(x)", WHOLE * 1e-12, np.full(40, 1e12 / WHOLE.std(ddof=1))),
        ("pmax(x - 2, 0)", WHOLE, (WHOLE > 2) + (WHOLE == 2) / 2),
        ("abs(x)", WHOLE, np.sign(WHOLE)),
        ("I(x * (x >= 2))", WHOLE, WHOLE >= 2),
        ("I(x - floor(x / 2))", WHOLE, np.ones(40)),
    ],
)
def test_slopes_are_derivatives(term, x, derivative):
    fit = lm(f"y ~ {term}", {"x": x, "y": np.cos(np.arange(len(x)))})
    rate, found = np.mean(derivative), avg_slopes(fit).iloc[0]
    assert found["estimate"] == pytest.approx(rate * fit.coefficients.iloc[1], rel=1e-6)
    assert found["std.error"] == pytest.approx(abs(rate) * fit.vcov().iloc[1, 1] ** 0.5, rel=1e-6)


@pytest.mark.parametrize("term", ["sqrt(ftv)", "I(ftv %% 2)"])
def test_a_slope_that_is_not_finite_is_refused(term):
    with pytest.raises(RglmError, match="no finite slope at ftv = 0"):
        avg_slopes(lm(f"lwt ~ {term}", BIRTHS))


def test_a_number_used_in_steps_gets_contrasts():
    fit = lm("lwt ~ I(ptl > 0) + cut(age, c(0, 20, 30, 50)) + relevel(factor(race), '3')", BIRTHS)
    table = avg_slopes(fit)
    assert list(table.contrast) == ["(20,30] - (0,20]", "(30,50] - (0,20]", "TRUE - FALSE", "1 - 3", "2 - 3"]
    np.testing.assert_allclose(table.estimate, fit.coefficients.iloc[[2, 3, 1, 4, 5]])


def test_steps_stay_put_under_a_slope():
    fit = lm("lwt ~ ftv + I(ftv > 0)", BIRTHS)
    assert avg_slopes(fit).estimate.tolist() == pytest.approx([fit.coefficients["ftv"]])


@pytest.mark.parametrize("offset", ["log(lwt)", np.log(BIRTHS.lwt)])
def test_an_offset_counts_however_it_was_given(offset):
    fit = glm("ftv ~ age", BIRTHS, poisson, offset=offset)
    assert avg_slopes(fit).estimate.tolist() == pytest.approx([fit.coefficients["age"] * BIRTHS.ftv.mean()])


def test_a_large_factor_in_an_interaction():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(
        {"x": rng.normal(size=3000), "g": rng.integers(30, size=3000), "y": rng.normal(size=3000)}
    )
    fit = lm("y ~ 0 + factor(g) + factor(g):x", frame)
    table, expected = avg_slopes(fit, variables="x", by="g"), fit.summary().coefficients.iloc[30:, :2]
    np.testing.assert_allclose(table[["estimate", "std.error"]], expected)


def test_a_large_mean_costs_no_digits():
    near, far = (glm("low ~ age", BIRTHS.assign(age=BIRTHS.age + shift)) for shift in (0, 1e8))
    np.testing.assert_allclose(avg_slopes(far)["std.error"], avg_slopes(near)["std.error"], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["category", "string", "Int64", "boolean", "float32"])
def test_a_binary_column_of_any_dtype(dtype):
    fit = glm("low ~ age + factor(race) + smoke", BIRTHS.astype({"smoke": dtype}))
    np.testing.assert_allclose(avg_slopes(fit).estimate, avg_slopes(FIT).estimate)
    np.testing.assert_allclose(
        avg_predictions(fit, by="smoke").estimate, fitted(FIT).groupby(BIRTHS.smoke).mean()
    )
    np.testing.assert_allclose(avg_slopes(fit, "median").estimate, avg_slopes(FIT, "median").estimate)


def test_a_loaded_model_keeps_its_levels(tmp_path):
    FIT.save(tmp_path / "fit.json")
    white = BIRTHS[BIRTHS.race == 1]
    assert repr(avg_slopes(load_model(tmp_path / "fit.json"), white)) == repr(avg_slopes(FIT, white))


def test_incomplete_new_rows_are_left_out():
    new = BIRTHS.assign(age=BIRTHS.age.mask(BIRTHS.age > 30))
    with pytest.warns(RglmWarning, match="20 row"):
        found = avg_predictions(FIT, new, wts=BIRTHS.lwt.iloc[::-1])
    chances = predict(FIT, new, type="response").dropna()
    assert found.estimate[0] == pytest.approx(np.average(chances, weights=BIRTHS.lwt[chances.index]))


def test_an_aliased_column_has_no_effect_to_report():
    table = avg_slopes(glm("low ~ age + twice + lwt", BIRTHS.assign(twice=2 * BIRTHS.age)))
    assert table.estimate.isna().tolist() == [True, False, True]
    assert "not estimable" in repr(table)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_slope_is_estimable_only_if_aliased_terms_move_together(unit):
    frame = BIRTHS.assign(x=BIRTHS.age * unit, twice=2 * BIRTHS.age * unit)
    slope = np.polyfit(BIRTHS.age, BIRTHS.bwt, 1)[0] / unit
    assert avg_slopes(lm("bwt ~ x + I(2 * x)", frame)).estimate[0] == pytest.approx(slope)
    assert avg_slopes(lm("bwt ~ x + twice", frame)).estimate.isna().all()


def test_averages_over_an_empty_cell_are_not_estimable():
    quine = data("quine")  # no slow learner is in form F3
    fit = glm("Days ~ Age * Lrn", quine, poisson)
    expected = quine[quine.Lrn == "SL"].groupby("Age", observed=False).Days.mean()
    np.testing.assert_allclose(avg_predictions(fit, quine.assign(Lrn="SL"), by="Age").estimate, expected)
    np.testing.assert_allclose(avg_predictions(fit, variables={"Lrn": "SL"}, by="Age").estimate, expected)
    assert avg_slopes(fit, variables="Lrn", by="Age").estimate.isna().tolist() == [False] * 3 + [True]


def test_the_table_is_a_data_frame_that_pickles_and_goes_into_documents():
    table = pickle.loads(pickle.dumps(avg_slopes(FIT, conf_level=0.9)))
    assert "95.0 %" in repr(table[table.term == "race"])
    assert "Type:" not in repr(table[["term", "estimate"]])
    assert "Std. Error" in table.to_markdown()
    assert "rows omitted" in repr(avg_predictions(FIT, by="lwt"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": "agee"}, "Did you mean 'age'"),
        ({"by": "rase"}, "race"),
        ({"by": "ui", "newdata": "mean"}, "not a column of newdata"),
        ({"by": BIRTHS.race}, "names of columns"),
        ({"by": "estimate"}, "of its own"),
        ({"vcov": "HC9"}, "vcov must be"),
        ({"conf_level": 95}, "conf_level"),
        ({"wts": "age - 20"}, "not negative"),
        ({"wts": "smoke", "by": "smoke"}, "zero throughout"),
        ({"newdata": BIRTHS.head(0)}, "no complete rows"),
        ({"newdata": BIRTHS[["age"]]}, "no column 'race'"),
    ],
)
@pytest.mark.parametrize("function", [avg_slopes, avg_predictions])
def test_bad_arguments_are_refused(function, arguments, message):
    with pytest.raises(RglmError, match=message):
        function(FIT, **arguments)


def test_rows_without_weight_need_not_be_estimable():
    births = BIRTHS.assign(race=BIRTHS.race.astype(str), kept=1.0 * (BIRTHS.race != BIRTHS.race.iloc[0]))
    fit, rest = lm("bwt ~ race + age", births, weights="kept"), births[births.kept > 0]
    assert avg_predictions(fit, wts=True).estimate[0] == pytest.approx(rest.bwt.mean())
    slope = lm("bwt ~ race + age", rest).coef()["age"]
    assert avg_slopes(fit, variables="age", wts=True).estimate[0] == pytest.approx(slope)


def test_a_formula_may_fill_in_missing_values():
    fit = lm("Temp ~ ifelse(is.na(Ozone), 0, Ozone) + Wind", data("airquality"))
    means = avg_predictions(fit, variables="Ozone")
    # R's fivenum(), and the mean of its predict() at each.
    assert means.Ozone.tolist() == [1, 18, 31.5, 63.5, 168]
    expected = [74.5803997127, 76.3945907451, 77.8352718590, 81.2502196846, 92.4021586776]
    assert means.estimate.tolist() == pytest.approx(expected)
    # Ozone is known, and so can move, in 116 of the 153 rows.
    assert avg_slopes(fit, variables="Ozone").estimate[0] == pytest.approx(fit.coef().iloc[1] * 116 / 153)


def test_a_column_of_0_and_1_is_compared_though_some_are_missing():
    births = BIRTHS.assign(smoke=BIRTHS.smoke.where(BIRTHS.age < 30))
    fit = lm("bwt ~ ifelse(is.na(smoke), 0, smoke)", births)
    found = avg_slopes(fit)
    assert (found.contrast[0], found.estimate[0]) == ("1 - 0", pytest.approx(fit.coef().iloc[1]))


def test_awkward_columns_do_not_stop_the_others():
    cars = data("mtcars")
    cars = cars.assign(time=pd.to_timedelta(cars.qsec, unit="s"), m=cars.hp.where(cars.carb < 4))
    fit = lm("mpg ~ is.na(m) + time + wt", cars)
    for found in (avg_slopes(fit), avg_comparisons(fit)):
        assert found["contrast"][0] == "TRUE - FALSE"
        np.testing.assert_allclose(found["estimate"], coef(fit)[1:])
    assert len(avg_predictions(fit, variables="time")) == 5
    assert len(avg_comparisons(fit, variables={"time": "sd"})) == 1
    with pytest.warns(RglmWarning, match="is left out: .* acts only in steps"):
        assert list(avg_slopes(lm("mpg ~ wt + I(hp > disp)", cars))["term"]) == ["wt"]


def test_rows_that_leave_the_range_of_the_link_are_named_as_the_cause():
    fit = glm("mpg ~ wt", data("mtcars"), "inverse_gaussian")
    for verb in (avg_comparisons, avg_predictions):
        with pytest.raises(RglmError, match=r"once wt is changed: .* outside the range of the link"):
            verb(fit, variables={"wt": -5})

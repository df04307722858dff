"""The way back from a transformed response, and the values that a grid gives a number."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rglm import (
    Effect,
    Gamma,
    RglmError,
    as_data_frame,
    avg_comparisons,
    avg_predictions,
    avg_slopes,
    coef,
    data,
    emmeans,
    emtrends,
    geeglm,
    ggpredict,
    glm,
    lm,
    lmer,
    load_model,
    pairs,
    ref_grid,
    regrid,
)

CARS, WOOL = data("mtcars"), data("warpbreaks")
K = 3


@pytest.mark.parametrize(
    ("response", "shift", "power"),
    [
        ("log(breaks + K)", 3, 0),
        ("log(breaks + 1/2)", 0.5, 0),
        ("log(1 + breaks - K + 1/2)", -1.5, 0),
        ("log(breaks + min(breaks) / 2)", 5, 0),
        ("log(breaks, base = K)", 0, 0),
        ("log(base = K, x = breaks + 1)", 1, 0),
        ("log(WOOL$breaks + K / 2)", 1.5, 0),
        ("K * sqrt(breaks + 3/8)", 0.375, 0.5),
    ],
)
def test_constants_in_the_response_are_undone(response, shift, power):
    found = emmeans(lm(f"{response} ~ tension", WOOL), "tension", type="response")
    y = WOOL.breaks + shift
    means = (y**power if power else np.log(y)).groupby(WOOL.tension, observed=True).mean()
    assert_allclose(as_data_frame(found)["response"], (means**2 if power else np.exp(means)) - shift)


def test_a_log_link_on_a_power_gives_ratios():
    """The text is that of R's emmeans."""
    fit = glm("sqrt(breaks) ~ wool + tension", WOOL, Gamma("log"))
    text = repr(pairs(emmeans(fit, "wool", type="response")))
    assert "A / B     1.18 0.124 50    1   1.592  0.1178" in text
    assert "Tests are performed on the sqrt[log] scale" in text
    assert "given on the log (not the response) scale" in repr(pairs(emmeans(fit, "wool")))
    for response in ("2 * sqrt(breaks)", "sqrt(breaks + 1)", "log(breaks)"):
        means = emmeans(glm(f"{response} ~ wool", WOOL, Gamma("log")), "wool", type="response")
        (a, b), found = as_data_frame(means)["response"], as_data_frame(pairs(means))
        assert found["ratio"][0] == pytest.approx(a / b) if response[0] == "2" else "ratio" not in found


@pytest.mark.parametrize(
    ("term", "weights", "expected"),
    [
        ("factor(carb > 2)", "equal", [16.21451, 22.51762]),
        ("factor(carb > 2)", "proportional", [17.529987, 23.833096]),
        ("ifelse(carb > 2, 'a', 'b')", "equal", [16.21451, 22.51762]),
        ("cut(wt, 3)", "equal", [19.95479, 20.81701]),
        ("factor(round(wt))", "equal", [19.74029, 20.99547]),
        ("factor(wt > 3) + wt", "equal", [20.86945, 19.52553]),
        ("interaction(carb > 2, vs)", "equal", [17.27983, 23.25009]),
        ("I(carb > 2)", "equal", [13.99896, 20.30207]),
    ],
)
def test_a_number_made_into_a_factor_is_averaged_over(term, weights, expected, capsys):
    """The figures are those of R's emmeans."""
    found = emmeans(lm(f"mpg ~ factor(am) + {term}", CARS), "am", weights=weights)
    assert_allclose(as_data_frame(found)["emmean"], expected, rtol=1e-6)
    assert ("averaged over" in repr(found)) != ("taken at carb = 2.8125" in capsys.readouterr().err)


def test_such_a_number_keeps_its_slope():
    found = emtrends(lm("mpg ~ factor(am) + factor(wt > 3) * wt", CARS), "am", "wt")
    assert_allclose(as_data_frame(found)["wt.trend"], -6.04472768)


def test_a_factor_of_two_columns():
    fit = lm("mpg ~ factor(am) + factor(carb * vs)", CARS)
    with pytest.raises(RglmError, match=r"factor\(carb \* vs\) has no value .* make it a column"):
        emmeans(fit, "am")
    cells = as_data_frame(emmeans(fit, "am", weights="cells"))
    assert_allclose(cells["emmean"], CARS.groupby("am").mpg.mean())
    assert_allclose(as_data_frame(Effect("am", fit))["fit"].diff()[1], coef(fit).iloc[1])
    assert_allclose(ggpredict(fit, "am", condition={"vs": 1})["predicted"].diff()[1], coef(fit).iloc[1])


@pytest.mark.parametrize(
    ("term", "name"),
    [
        ("relevel(factor(g), 'c')", "g"),
        ("factor(g, levels = c('d', 'z', 'c', 'b', 'a'))", "g"),
        ("factor(cyl, levels = c(8, 4, 5, 6))", "cyl"),
        ("factor(cyl, labels = c('x', 'y', 'z'))", "cyl"),
        ("interaction(g, am)", "g"),
    ],
)
def test_a_loaded_model_knows_the_values_behind_its_levels(term, name, tmp_path):
    cars = CARS.assign(g=list("abcd") * 8)
    lm(f"mpg ~ {term}", cars).save(tmp_path / "fit.json")
    loaded, means = load_model(tmp_path / "fit.json"), cars.groupby(name).mpg.mean()
    expected = cars.groupby(["g", "am"]).mpg.mean().groupby("g").mean() if "am" in term else means
    found = as_data_frame(emmeans(loaded, name))
    assert list(found[name]) == list(means.index)
    assert_allclose(found["emmean"], expected)
    if "am" not in term:
        assert_allclose(avg_slopes(loaded, cars[:1])["estimate"], means.iloc[1:] - means.iloc[0])


def test_rows_of_weight_zero_are_not_in_the_mean_of_the_offset():
    cars, formula = CARS.assign(w=[0, 1] * 16), "carb ~ am + wt + offset(log(hp))"
    fits = glm(formula, cars, "poisson", weights="w"), glm(formula, cars[cars.w > 0], "poisson")
    assert_allclose(*(as_data_frame(Effect("am", fit))["fit"] for fit in fits))


def test_a_model_without_coefficients_has_a_grid():
    fit = glm("carb ~ 0 + offset(log(wt))", CARS, "poisson")
    assert_allclose(as_data_frame(ref_grid(fit))[["prediction", "SE"]], [[np.log(CARS.wt.mean()), 0]])
    assert_allclose(as_data_frame(emmeans(fit, "1", regrid="response"))["rate"], CARS.wt.mean())
    mixed = lmer("Reaction ~ 0 + (1 | Subject)", data("sleepstudy"))
    assert as_data_frame(ref_grid(mixed))["prediction"].tolist() == [0]
    assert "overall" in repr(emmeans(mixed, "1"))


def test_labels_and_notes_are_those_of_r():
    ratios = regrid(pairs(emmeans(glm("breaks ~ wool + tension", WOOL, "poisson"), "tension")))
    assert "(L/M) - (L/H)   -0.301" in repr(pairs(ratios))
    means = emmeans(geeglm("breaks ~ wool", data=WOOL.assign(id=np.arange(54) // 3), id="id"), "wool")
    assert "vbeta" in repr(means)
    assert "vbeta" not in repr(pairs(means))
    fit = lm("mpg ~ wt", CARS)
    found = avg_comparisons(fit, variables={"wt": "sd"}, comparison="ratio")
    assert found["contrast"][0] == "mean(x + sd/2) / mean(x - sd/2)"
    mean, error = avg_predictions(fit).iloc[0, :2]
    assert avg_predictions(fit, hypothesis=mean - 38 * error)["s.value"][0] == pytest.approx(1047.2, abs=0.05)


NESTED = CARS.assign(g=CARS.am.astype(str), n=CARS.am.astype(str) + CARS.cyl.astype(str))


@pytest.mark.parametrize("weights", ["proportional", "outer"])
def test_frequencies_keep_to_the_nested_cells_that_exist(weights):
    """The first figures are those of R's emmeans. Other factors weigh the same in each mean."""
    found = emmeans(lm("mpg ~ g/n + wt", NESTED), "g", weights=weights)
    assert_allclose(as_data_frame(found)["emmean"], [18.82478164, 21.94070376])
    fit = lm("mpg ~ g/n + vs", NESTED)
    expected = NESTED.mpg - coef(fit)["vs"] * (NESTED.vs - NESTED.vs.mean())
    assert_allclose(
        as_data_frame(emmeans(fit, "g", weights=weights))["emmean"], expected.groupby(NESTED.g).mean()
    )


def test_a_grid_of_nested_factors_stands_for_its_model():
    """The figures are those of R's emmeans."""
    fit = lm("mpg ~ g/n + wt", NESTED)
    for grid in (ref_grid(fit), emmeans(fit, "~ n | g"), emmeans(ref_grid(fit), "~ g * n")):
        assert_allclose(as_data_frame(emmeans(grid, "g"))["emmean"], [19.81162489, 19.84255823])
    assert as_data_frame(grid)["emmean"].isna().sum() == 6

"""What the model makes constant gets no test, whatever rounding leaves. A small effect keeps its own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rglm import (
    RglmWarning,
    as_data_frame,
    avg_comparisons,
    avg_predictions,
    avg_slopes,
    coef,
    contrast,
    data,
    emmeans,
    emtrends,
    glm,
    lm,
    lmer,
    multinom,
    pairs,
    polr,
    predictions,
    regrid,
    vcov,
    zeroinfl,
)

CARS, WOOL, HOUSING = data("mtcars"), data("warpbreaks"), data("housing")
LINE = lm("mpg ~ wt + am + factor(cyl) + scale(hp)", CARS)
COUNTS = glm("carb ~ wt + am + factor(cyl) + offset(log(hp))", CARS, "poisson")
ZEROS = zeroinfl("art ~ fem + mar + ment | ment", data("bioChemists"))
BY_CYL = {"by": "cyl", "hypothesis": "~ pairwise"}


def many_rows():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.integers(0, 3, (200_000, 3)), columns=["y", "x", "cyl"])
    return lm("y ~ x + factor(cyl)", rows.assign(x=rows.x + 2000))


@pytest.mark.parametrize(
    "effects",
    [
        lambda: avg_comparisons(LINE, variables=["am"], **BY_CYL),
        lambda: avg_comparisons(LINE, variables="wt", **BY_CYL),
        lambda: avg_comparisons(many_rows(), variables="x", **BY_CYL),
        lambda: avg_slopes(LINE, variables="wt", **BY_CYL),
        lambda: avg_slopes(LINE, variables="hp", **BY_CYL),
        lambda: avg_slopes(lm("mpg ~ wt:scale(hp)", CARS), variables="wt"),
        lambda: avg_comparisons(lm("mpg ~ wt:scale(hp)", CARS), variables="wt"),
        lambda: avg_comparisons(COUNTS, variables="am", comparison="lnratio", **BY_CYL),
        lambda: avg_comparisons(COUNTS, variables="wt", comparison="ratio", **BY_CYL),
        lambda: avg_comparisons(ZEROS, None, "fem", by="mar", comparison="lnratio", hypothesis="~ pairwise"),
        lambda: avg_predictions(lm("breaks ~ ordered(tension)", WOOL), by="wool", hypothesis="~ pairwise"),
    ],
)
def test_an_effect_that_the_model_rules_out_is_zero(effects):
    found = effects()
    assert (found["estimate"] == 0).all()
    assert found[["std.error", "p.value"]].isna().all(axis=None)


def test_a_constant_keeps_its_value():
    found = avg_comparisons(COUNTS, variables={"hp": [100, 300]}, comparison="ratio")
    assert_allclose(found[["estimate", "p.value"]], [[3, np.nan]])
    assert predictions(lm("mpg ~ 0 + am + offset(wt)", CARS))["p.value"].isna().tolist() == list(CARS.am == 0)
    thirds = emmeans(multinom("Sat ~ Infl", HOUSING, weights="Freq"), "Infl", infer=True)
    assert_allclose(as_data_frame(thirds)[["prob", "SE", "p.value"]], [[1 / 3, 0, np.nan]] * 3)


def crossed(means):
    return contrast(means, interaction=["poly", "eff"])


@pytest.mark.parametrize(
    "contrasts",
    [
        lambda: pairs(emmeans(multinom("Sat ~ Infl + Type", HOUSING, weights="Freq"), "Infl")),
        lambda: pairs(emmeans(polr("Sat ~ Infl + Type", HOUSING, weights="Freq"), "Infl", mode="prob")),
        lambda: crossed(emmeans(LINE, "~ cyl * am")),
        lambda: crossed(emmeans(lmer("mpg ~ am + factor(cyl) + (1 | carb)", CARS), "~ cyl * am")),
        lambda: crossed(regrid(emmeans(COUNTS, "~ cyl * am", regrid="response"), "log")),
        lambda: crossed(regrid(emmeans(ZEROS, "~ fem * mar"), "log")),
        lambda: pairs(emtrends(LINE, "hp", "hp", at={"hp": [60, 123.4, 300]})),
    ],
)
def test_a_contrast_that_the_model_rules_out_is_zero(contrasts):
    found = contrasts()
    table = as_data_frame(found, infer=True, adjust="mvt")
    assert (table[["estimate", "SE"]] == 0).all(axis=None)
    assert table["p.value"].isna().all()
    assert "NaN      NA" in repr(found)


def test_a_constant_is_not_one_of_the_family():
    """The figures are those of R's emmeans."""
    own = {"a": [0, 0, 0], "b": [1, -1, 0], "c": [0, 1, -1]}
    found = contrast(emmeans(lm("breaks ~ tension", WOOL), "tension"), own, adjust="bonferroni")
    assert_allclose(as_data_frame(found)["p.value"], [np.nan, 0.0294, 0.4772], atol=5e-5)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-12), (1.7e9, 100), (0, 1e11)])
def test_a_small_effect_keeps_the_test_of_its_coefficient(origin, unit):
    fit = lm("mpg ~ x * am", CARS.assign(x=origin + unit * CARS.wt))
    ratio = coef(fit).iloc[3] / np.sqrt(vcov(fit).iloc[3, 3])
    found = [
        avg_slopes(fit, variables="x", by="am", hypothesis="~ pairwise")["statistic"],
        avg_comparisons(fit, variables="x", by="am", hypothesis="~ pairwise")["statistic"],
        as_data_frame(pairs(emtrends(fit, "am", "x"), reverse=True))["t.ratio"],
    ]
    assert_allclose(np.ravel(found), ratio, rtol=1e-3)


def test_a_step_that_is_tiny_beside_its_column_survives():
    fit = lm("mpg ~ x", pd.concat([CARS.assign(x=1e12 * CARS.wt)] * 200, ignore_index=True))
    assert_allclose(avg_comparisons(fit)["estimate"], coef(fit).iloc[1], rtol=0.05)


def test_a_tiny_step_keeps_its_ratio():
    rows = data("bioChemists").assign(x=lambda own: 1.7e12 + 1e9 * own.ment)
    poisson = glm("art ~ x", pd.concat([rows] * 20, ignore_index=True), "poisson")
    zeros = zeroinfl("art ~ x + fem | 1", rows)
    for fit in (poisson, zeros):
        found = avg_comparisons(fit, variables="x", comparison="lnratio")
        assert_allclose(found["estimate"], coef(fit).iloc[1], rtol=1e-3)
        assert found["p.value"].iloc[0] < 1e-6
    with pytest.warns(RglmWarning, match="rounding may hide a difference"):
        avg_comparisons(zeros, variables="x", by="fem", hypothesis="~ pairwise")


def test_a_chance_near_one_keeps_its_error():
    fit = glm("am ~ wt", CARS, "binomial")
    row, at = np.array([1, -4]), {"wt": -4}
    expected = np.exp(-row @ coef(fit)) * np.sqrt(row @ vcov(fit).to_numpy() @ row)
    assert_allclose(as_data_frame(emmeans(fit, "wt", at=at, regrid="response"))["SE"], expected, rtol=1e-6)

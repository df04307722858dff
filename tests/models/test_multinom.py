import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rglm import (
    RglmError,
    RglmWarning,
    anova,
    avg_slopes,
    confint,
    data,
    glance,
    glm,
    lrtest,
    multinom,
    tidy,
    update,
    vcov,
)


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
        ("gear ~ wt + offset(hp)", {}, "only for two classes"),
        ("gear ~ wt", {"MaxNWts": 3}, "MaxNWts"),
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


def test_two_classes_with_an_offset_are_a_logistic_regression(cars):
    formula = "cbind(gear, carb) ~ wt + offset(hp / 100)"
    ours, logistic = multinom(formula, cars), glm(formula.replace("gear, carb", "carb, gear"), cars)
    np.testing.assert_allclose(ours.coefficients, logistic.coefficients, rtol=1e-7)
    np.testing.assert_allclose(ours.residuals, logistic.resid("response"), atol=1e-8)


def test_finite_contrasts_keep_their_errors_beside_separation():
    """Setosa is told apart perfectly, so the other two are compared as if it were not there."""
    flowers = data("iris")
    with pytest.warns(RglmWarning, match="Separation"):
        fit = multinom("Species ~ .", flowers)
    pair = glm("Species == 'virginica' ~ .", flowers.iloc[50:], epsilon=1e-14)
    contrast = np.hstack([-np.eye(5), np.eye(5)])
    np.testing.assert_allclose(contrast @ fit.covariance() @ contrast.T, pair.vcov(), rtol=1e-4)
    assert (tidy(fit)["p.value"] > 0.9).all()


def test_broom_s_tables_and_the_slopes(cars):
    fit = multinom("gear ~ wt", cars)
    assert tidy(fit)["y.level"].tolist() == ["4", "4", "5", "5"]
    assert glance(fit).iloc[0].to_dict() == pytest.approx(
        {"edf": 4, "deviance": 44.64816, "AIC": 52.64816, "nobs": 32}
    )
    above, below = (fit.predict(cars.assign(wt=cars.wt + h), "probs").mean() for h in (1e-5, -1e-5))
    np.testing.assert_allclose(avg_slopes(fit)["estimate"], (above - below) / 2e-5, rtol=1e-6)


@pytest.mark.parametrize("response", ["gear", "am", "cbind(gear, carb, cyl)"])
def test_a_dask_frame_is_fitted_and_predicted_lazily(cars, response):
    dd = pytest.importorskip("dask.dataframe")
    cars = cars.sort_values("gear").reset_index(drop=True)  # a partition lacks some classes
    lazy, eager = (multinom(f"{response} ~ wt", each) for each in (dd.from_pandas(cars, npartitions=2), cars))
    np.testing.assert_allclose(lazy.vcov(), eager.vcov(), rtol=1e-8)
    np.testing.assert_allclose(lazy.resid().compute(), eager.resid(), atol=1e-10)
    assert eager.predict(dd.from_pandas(cars, npartitions=2)).compute().tolist() == eager.predict().tolist()


def test_a_large_factor_is_fitted_without_its_dummies():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"y": rng.integers(3, size=40_000), "g": rng.integers(150, size=40_000)})
    tracemalloc.start()
    fit = multinom("y ~ factor(g) - 1", rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    counts = pd.crosstab(rows.y, rows.g).to_numpy()
    np.testing.assert_allclose(fit.coefficients, np.log(counts[1:] / counts[0]), atol=1e-10)
    assert peak < 40_000 * 150 * 8 / 3


def test_a_fit_cannot_be_changed(cars):
    fit = multinom("gear ~ wt", cars)
    coefficients, before = fit.coefficients, repr(fit)
    coefficients.iloc[0, 0], fit.lev[1] = 0, "other"
    assert repr(fit) == before
    with pytest.raises(AttributeError, match="read-only"):
        fit.deviance = 0


def test_the_slope_of_a_nearly_certain_class_keeps_its_digits():
    fit = multinom("gear ~ wt", data("mtcars"))
    slopes = fit.response_slope(np.array([[40.0, 0.0]]), fit.parameters.values, 0)
    np.testing.assert_allclose(slopes, np.exp(-40) * np.array([[-1, 2, -1]]), rtol=1e-12)

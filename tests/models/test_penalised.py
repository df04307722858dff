"""`glmnet` and `cv_glmnet`: R's answers on random problems, the mathematics, and what is refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models.random_penalties import BELOW, DIFFER, Objective, Problem, problem, verdict
from numpy.testing import assert_allclose

from rglm import RglmError, RglmWarning, coef, cv_glmnet, data, glm, glmnet, load_model, plot, predict

ANSWERS = dict(map(json.loads, Path(__file__).with_name("random_penalties.jsonl").read_text().splitlines()))
cars = data("mtcars")
x, y = cars[["wt", "hp", "qsec", "drat"]], cars.mpg


@pytest.mark.parametrize("seed", ANSWERS)
def test_a_random_problem_has_its_minimum(seed):
    assert verdict(problem(seed), ANSWERS[seed]) not in (BELOW, DIFFER)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_far_more_columns_than_rows(alpha):
    rng = np.random.default_rng(1)
    wide = rng.normal(size=(20, 400))
    options = {"alpha": alpha, "standardize": True, "intercept": True}
    case = Problem(wide, rng.poisson(np.exp(wide[:, 0])), "poisson", options)
    fit = glmnet(case.x, case.y, case.family, nlambda=6, **options)
    assert max(map(Objective(case).violation, fit.lambda_[1:], coef(fit).to_numpy().T[1:])) < 1e-8


@pytest.mark.parametrize(
    ("response", "family"), [("mpg", "gaussian"), ("vs", "binomial"), ("carb", "poisson")]
)
def test_no_penalty_is_the_plain_maximum(response, family):
    formula = f"{response} ~ wt + drat + offset(hp / 500)"
    fit = glmnet(formula, cars, family, weights="gear", nlambda=5)
    plain = glm(formula, cars, family, weights="gear", epsilon=1e-13)
    assert_allclose(np.ravel(coef(fit, s=0, exact=True)), coef(plain), rtol=1e-7)
    with pytest.warns(RglmWarning, match="outside the path"):
        coef(fit, s=0)


def test_units_constants_and_repeats_change_nothing():
    usual = glmnet(x, y, nlambda=10)
    other = x.assign(wt=x.wt * 1e150, hp=x.hp + 1e12, same=7.0, again=-2 * x.qsec)
    fit = glmnet(other, y, nlambda=10)
    assert_allclose(predict(fit, other), predict(usual, x), rtol=1e-5)
    assert not fit.beta.loc[["same", "again"]].any(axis=None)


def test_a_fold_is_a_fit_of_the_other_rows():
    odd = x.assign(rare=np.arange(32) == 0, far=np.where(np.arange(32) == 0, 1e9, cars.disp))
    held, lambdas = np.arange(32) % 4 == 0, [1, 0.1]
    tuned = cv_glmnet(odd, y, lambda_=lambdas, foldid=np.arange(32) % 4, keep=True)
    assert_allclose(
        tuned.fit_preval[held], predict(glmnet(odd[~held], y[~held], lambda_=lambdas), odd[held]), rtol=1e-6
    )


def test_rows_and_columns_go_by_their_labels():
    fit = glmnet(x, y[::-1], lambda_=0.5)
    assert_allclose(
        y - predict(fit, cars.iloc[:, ::-1]), y - predict(glmnet(x.to_numpy(), [*y], lambda_=0.5)).to_numpy()
    )
    with pytest.raises(RglmError, match="lacks the columns hp"):
        predict(fit, x.rename(columns={"hp": "power"}))


def test_a_formula_drops_incomplete_rows_with_their_folds():
    air = data("airquality")
    whole = air.dropna()
    ours = cv_glmnet("Ozone ~ . - Month", air, foldid="Month", nlambda=5)
    matrix = cv_glmnet(whole.drop(columns=["Ozone", "Month"]), whole.Ozone, foldid=whole.Month, nlambda=5)
    assert_allclose(ours.cvm, matrix.cvm)
    assert predict(ours, air).isna().equals(air["Solar.R"].isna())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: glmnet(x.assign(hp=x.hp.where(x.hp > 60)), y), "missing or infinite values in hp"),
        (lambda: glmnet(x, y.where(y > 11)), "y has missing"),
        (lambda: glmnet(x.assign(g="a"), y), "g does not"),
        (lambda: glmnet(x, y[:5]), "each of the 32 rows"),
        (lambda: glmnet(x * 0, y), "Every predictor is constant"),
        (lambda: glmnet(x, y * 0 + 0.1), "response is constant"),
        (lambda: glmnet(x, cars.cyl, "binomial"), "two classes"),
        (lambda: glmnet(x, -y, "poisson"), "negative"),
        (lambda: glmnet(x, y, penalty_factor=[1, 2]), "2 values for 4 columns"),
        (lambda: glmnet(x, y, exclude="Wt"), "Did you mean 'wt'"),
        (lambda: glmnet(x, y, offset=cars.am, nlambda=3).predict(x), "newoffset"),
        (lambda: cv_glmnet(x, y > 33, "binomial"), "Without fold .* one class"),
        (lambda: cv_glmnet(x, y, type_measure="auc"), "binomial"),
        (lambda: cv_glmnet(x, y, nfolds=2), "at least 3 folds"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RglmError, match=message):
        call()


def test_a_dask_frame_is_refused():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(cars), 2)
    for arguments in (("mpg ~ .", lazy), (lazy, y)):
        with pytest.raises(RglmError, match="in memory"):
            glmnet(*arguments)


@pytest.mark.parametrize(
    ("response", "options", "message"),
    [
        (y > 30, {"nlambda": 3}, "class True has only 4"),
        (x.wt > 3.3, {"lambda_": 0}, "Separation"),
        (cars.am, {"maxit": 12}, "did not converge"),
    ],
)
def test_a_fault_is_a_warning_and_is_printed(response, options, message):
    with pytest.warns(RglmWarning, match=message):
        assert message in repr(glmnet(x, response, "binomial", **options))


def test_a_matrix_fit_is_saved(tmp_path):
    fit = glmnet(x, cars.vs == 1, "binomial", offset=cars.am, nlambda=4)
    fit.save(tmp_path / "fit.json")
    options = {"newx": x, "newoffset": cars.am, "type": "class"}
    assert load_model(tmp_path / "fit.json").predict(**options).equals(fit.predict(**options))


def test_the_plots_show_the_fit():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(2)
    tuned = cv_glmnet(x, y, foldid=np.arange(32) % 4, nlambda=8)
    curve = plot(tuned.glmnet_fit, label=True, ax=axes[0]).lines[1]
    assert_allclose(curve.get_xydata().T, [-np.log(tuned.lambda_), tuned.glmnet_fit.beta.loc["wt"]])
    scores, *_, least, simplest = plot(tuned, sign_lambda=1, ax=axes[1]).lines
    assert_allclose(scores.get_ydata().astype(float), tuned.cvm)
    assert_allclose(
        np.exp([least.get_xdata()[0], simplest.get_xdata()[0]]), [tuned.lambda_min, tuned.lambda_1se]
    )


def test_the_data_that_r_needs_again_for_an_exact_fit_is_checked():
    ridge = glmnet(x, y, alpha=0)
    found = ridge.predict(s=0, type="coefficients", exact=True, x=x.to_numpy(), y=y.tolist())
    assert_allclose(np.ravel(found), np.linalg.lstsq(np.c_[np.ones(32), x], y, None)[0], rtol=1e-6)
    for other in {"x": x[:9], "y": y[:9]}, {"x": x, "y": -y}, {"y": y}, {"x": "y ~ wt", "y": y}:
        with pytest.raises(RglmError, match="leave them out"):
            coef(ridge, 0, True, **other)


def test_rows_of_weight_zero_do_not_shrink_the_ungrouped_error():
    rows = {"weights": np.tile([0, 1, 2, 1], 8), "foldid": np.arange(32) % 3 + 1}
    fit = cv_glmnet(x[["wt", "hp"]], y, lambda_=[1, 0.1], grouped=False, **rows)
    assert_allclose(fit.cvsd, [2.47386879, 2.39589179], rtol=1e-6)  # glmnet's at thresh=1e-16, without them

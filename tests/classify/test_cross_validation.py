import numpy as np
import polars as pl
import pytest

from rglm import RglmError, cv_glm, data, gaussian, glm, lm


@pytest.fixture
def cars():
    return data("mtcars").iloc[:14]


def test_leave_one_out_of_least_squares_has_its_closed_form(cars):
    x, weights = np.column_stack([np.ones(14), cars.wt]), cars.carb.to_numpy()
    hat = x @ np.linalg.solve(x.T * weights @ x, x.T * weights)
    expected = np.mean(((cars.mpg - hat @ cars.mpg) / (1 - hat.diagonal())) ** 2)
    for rows in (cars, cars.set_axis([0] * 14), pl.DataFrame(cars.to_dict("list"))):
        assert cv_glm(rows, lm("mpg ~ wt", rows, weights=weights)).delta[0] == pytest.approx(expected)


def test_rows_that_the_fit_left_out_play_no_part(cars):
    holed = cars.assign(wt=cars.wt.mask(cars.hp == 110))
    weights, complete = cars.carb.to_numpy(), holed.dropna()
    expected = cv_glm(complete, glm("mpg ~ wt", complete, gaussian, weights="carb")).delta
    fit = glm("mpg ~ wt", holed, gaussian, weights=weights, na_action="na.exclude")
    assert cv_glm(holed, fit).delta == pytest.approx(expected)
    assert cv_glm(complete, fit).delta == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: cv_glm(d, lm("mpg ~ cut(wt, c(0, 2.5, 3.5, 9))", d)), r"fold \d+ of 14.*new level"),
        (lambda d: cv_glm(d[::-1], lm("mpg ~ wt", d)), "same order"),
        (lambda d: cv_glm(d[1:], lm("mpg ~ wt", d)), "fitted on"),
        (lambda d: cv_glm(d, lm("mpg ~ wt", d), 5), "K="),
        (lambda d: cv_glm(d, lm("mpg ~ wt", d), K=1), "between 2 and"),
        (lambda d: cv_glm(lm("mpg ~ wt", d), d), "data and then a fit"),
    ],
)
def test_refusals(cars, call, message):
    with pytest.raises(RglmError, match=message):
        call(cars)

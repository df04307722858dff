"""Positions, labels and pairs of rows never stand for other rows."""

import numpy as np
import pandas as pd
import pytest

import rglm
from rglm import RglmError, cbind, coef, data, glm, lm, predict, roc, roc_test
from rglm.base.positions import refuse_positions

CARS = data("mtcars").reset_index(drop=True)


def chosen_rows():
    rglm.set_seed(4)
    rows, folds = rglm.createDataPartition(CARS.am, p=0.7, list=False), rglm.createFolds(CARS.am, 4)
    joined = np.concatenate([folds["Fold1"], folds["Fold2"]])
    derived = [rows[2:], np.setdiff1d(np.arange(32), rows), joined, np.sort(rows), rglm.sample(rows)]
    drawn = [rglm.sample(range(32), 20), rglm.sample(32, 20) - 1, rglm.sample_int(32, 20)[:9] - 1]
    return [rows, folds["Fold1"], rglm.initial_split(CARS).in_id, *drawn, *derived]


@pytest.mark.parametrize("rows", chosen_rows())
def test_positions_serve_iloc_and_refuse_the_idioms_of_r(rows):
    assert CARS.iloc[rows].index.tolist() == rows.tolist()
    assert type(rows + 1) is np.ndarray and np.isscalar(rows.max())
    for idiom in (lambda: -rows, lambda: ~rows, lambda: rows - 1, lambda: refuse_positions("x", {"a": rows})):
        with pytest.raises(RglmError, match="iloc"):
            idiom()


def test_row_numbers_are_left_out_inside_a_string_and_refused_in_iloc():
    train = rglm.sample(32, 20)
    assert lm("mpg ~ wt", CARS, subset="-train").fitted().index.tolist() == sorted(
        {*range(32)} - {*train - 1}
    )
    with pytest.raises(RglmError, match=r"rows - 1\)"):
        CARS.iloc[-train]
    train -= 1
    with pytest.raises(RglmError, match=r", rows\)"):
        CARS.iloc[-train]


@pytest.mark.parametrize("population", [100, range(100)])
def test_a_draw_that_became_a_column_is_plain_numbers(population):
    drawn = rglm.sample(population, 32)
    numbers = np.array(drawn.tolist())
    for column in (CARS.assign(x=drawn).x, pd.Series(drawn), drawn.astype(float)):
        assert (-column).tolist() == (-numbers).tolist()
        assert (column - 1 - 1).tolist() == (numbers - 2).tolist()


def test_a_column_without_some_rows_is_plain_numbers():
    rows = rglm.sample(32, 20) - 1
    assert type(np.delete(CARS.gear.to_numpy(int), rows)) is np.ndarray
    assert type(np.delete(np.arange(32), rows)) is type(rows)


@pytest.mark.parametrize("subset", ["rows", "-rows", "folds$Fold1", "1:32 %in% rows"])
def test_positions_are_refused_inside_a_string(subset):
    rows, folds = rglm.createDataPartition(CARS.am, p=0.7, list=False), rglm.createFolds(CARS.am, 4)
    assert len(rows) and folds
    with pytest.raises(RglmError, match="positions from 0"):
        lm("mpg ~ wt", CARS, subset=subset)


def test_a_printed_label_is_the_one_that_loc_takes():
    fit = lm("mpg ~ wt", CARS)
    limits = predict(fit, CARS, interval="confidence")
    for result in (limits, rglm.dfbeta(fit), rglm.model_matrix(fit), cbind(CARS.wt, CARS.hp)):
        label, *_, shown = repr(result).splitlines()[3].split()
        assert result.loc[int(label)].iloc[-1] == pytest.approx(float(shown), rel=1e-5)
    assert repr(limits["fit"]).split()[0] == "0"


def test_cbind_spreads_predictions_under_the_names_of_r():
    grid = pd.DataFrame({"wt": [2.0, 3.0]})
    both = cbind(grid, predict(lm("mpg ~ wt", CARS), grid, se_fit=True, interval="confidence"))
    assert list(both) == ["wt", "fit.fit", "fit.lwr", "fit.upr", "se.fit", "df", "residual.scale"]
    assert both["df"].tolist() == [30, 30]
    with pytest.raises(RglmError, match="Pick a part"):
        cbind(grid, glm("am ~ wt", CARS))


def test_a_product_pairs_by_name_or_else_by_position():
    beta = coef(lm("mpg ~ wt + hp", CARS))
    expected = np.column_stack([np.ones(32), CARS.wt, CARS.hp]) @ beta.to_numpy()
    by_name = cbind({"hp": CARS.hp, "wt": CARS.wt, "(Intercept)": 1})
    for design in (cbind(1, CARS.wt, CARS.hp), cbind(1, a=CARS.wt, b=CARS.hp), by_name):
        np.testing.assert_allclose(design @ beta, expected)
        np.testing.assert_allclose(beta @ design.T, expected)
    with pytest.raises(RglmError, match="'hp' has different places"):
        cbind(1, CARS.hp, CARS.wt) @ beta


@pytest.mark.parametrize("gaps", [([3, 8], [5, 20]), ([3, 8, 9], [5]), ([], [0, 1])])
def test_curves_of_fits_that_drop_rows_are_paired_on_the_rest(gaps):
    d = CARS.assign(a=CARS.mpg.drop(gaps[0]), b=CARS.drat.drop(gaps[1]))
    fits = glm("vs ~ a", d), glm("vs ~ b", d)
    padded = roc_test(*(roc(d.vs, predict(fit, d)) for fit in fits))
    for curves in ([fit.roc() for fit in fits], [roc(fit.y, fit.fitted_values) for fit in fits]):
        assert roc_test(*curves).statistic == pytest.approx(padded.statistic)


def test_separate_samples_sorted_by_class_stay_unpaired():
    rng = np.random.default_rng(1)
    classes = [pd.Series(np.repeat([0, 1], [20, cases])) for cases in (20, 30)]
    assert "correlated" not in roc_test(*(roc(y, y + rng.normal(size=len(y))) for y in classes)).method

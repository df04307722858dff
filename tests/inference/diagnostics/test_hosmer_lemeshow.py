import pickle

import numpy as np
import pandas as pd
import pytest

from rglm import RglmError, data, fitted, glm, hoslem_test, poisson, tidy

BIRTHS = data("birthwt")
FIT = glm("low ~ age + lwt", BIRTHS)


def test_the_statistic_by_hand():
    test = hoslem_test([0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.4, 0.6, 0.8, 0.9], g=3)
    assert test.observed.to_numpy().tolist() == [[2, 0], [1, 1], [0, 2]]
    assert test.statistic == pytest.approx(2 * (0.09 / 0.3 + 0.09 / 1.7))
    assert list(tidy(pickle.loads(pickle.dumps(test)))) == ["statistic", "p.value", "parameter", "method"]


@pytest.mark.parametrize(
    "responses",
    [BIRTHS.low.iloc[::-1], BIRTHS.low.tolist(), BIRTHS.low == 1, BIRTHS.low.map({0: "no", 1: "yes"})],
)
def test_responses_of_any_kind_and_order(responses):
    assert hoslem_test(responses, fitted(FIT)).statistic == pytest.approx(hoslem_test(FIT).statistic)


def test_excluded_rows_are_left_out():
    frame = BIRTHS.assign(age=BIRTHS.age.mask(BIRTHS.age > 33))
    fit = glm("low ~ age + lwt", frame, na_action="na.exclude")
    expected = pytest.approx(hoslem_test(glm("low ~ age + lwt", frame.dropna())).statistic)
    assert hoslem_test(fit.y, fitted(fit)).statistic == expected
    assert hoslem_test(frame.low, fitted(fit)).statistic == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((glm("ftv ~ age", BIRTHS, poisson),), "poisson.*Pearson"),
        ((glm("low ~ smoke", BIRTHS),), "2 value"),
        ((glm("low ~ age", BIRTHS, "quasibinomial", weights="lwt / 100"),), "whole numbers"),
        ((FIT, 8), "g="),
        ((FIT, None, 2), "from 3"),
        ((fitted(FIT), BIRTHS.low), "probabilities come second"),
        ((BIRTHS.low, FIT.linear_predictors), "from 0 to 1"),
        ((BIRTHS.low,), "responses and their probabilities"),
        ((pd.Series([], dtype=float), np.empty(0)), "0 group"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(RglmError, match=message):
        hoslem_test(*arguments)

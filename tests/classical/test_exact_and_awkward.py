"""The classical tests where R refuses, gives NaN or errs, against mathematics."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import random_table

import rglm
from rglm import RglmError, chisq_test, fisher_test, mcnemar_test, set_seed, t_test, wilcox_test
from rglm.base.htest import Tails


@pytest.mark.parametrize("seed", range(5))
def test_fishers_p_value_is_the_sum_over_every_table(seed):
    cells = np.random.default_rng(seed).integers(1, 5, (3, 3))
    rows, columns = cells.sum(1), cells.sum(0)
    corners = np.array(list(product(range(13), repeat=4))).reshape(-1, 2, 2)
    tops = np.concatenate([corners, (rows[:2] - corners.sum(2))[:, :, None]], axis=2)
    tables = np.concatenate([tops, (columns - tops.sum(1))[:, None]], axis=1)
    chances = random_table.pmf(tables[(tables >= 0).all((1, 2))], rows, columns)
    least = random_table.pmf(cells, rows, columns) * (1 + 1e-7)
    assert fisher_test(cells).p_value == pytest.approx(chances[chances <= least].sum(), rel=1e-9)


def test_a_simulated_p_value_repeats_and_is_near_the_exact_one():
    cells, found = [[3, 8], [4, 3], [12, 2]], []
    for _ in range(2):
        set_seed(1)
        found.append(fisher_test(cells, simulate_p_value=True, B=20_000).p_value)
    assert found[0] == found[1] == pytest.approx(0.009105, abs=0.003)


def test_the_shift_between_tied_samples_is_the_median_difference():
    x, y = np.array([1, 2, 2, 4, 7, 9.0]), np.array([0, 2, 3, 3, 12.0, 13])
    found = wilcox_test(x, y, exact=False, conf_int=True).estimate.iloc[0]
    assert found == pytest.approx(np.median(np.subtract.outer(x, y)), abs=1e-9)


def test_pairs_and_classes_are_matched_by_label():
    cells = pd.DataFrame([[10, 3], [9, 20]], ["no", "yes"], ["no", "yes"])
    assert mcnemar_test(cells[["yes", "no"]]).statistic == pytest.approx((9 - 3 - 1) ** 2 / 12)
    before, after = pd.Series([1.0, 5, 9]), pd.Series([2.0, 7, 12])
    assert t_test(before, after[::-1], paired=True).statistic == pytest.approx(-2 * 3**0.5)


def test_the_components_of_a_chi_squared_test():
    found = chisq_test([[10, 20], [30, 40]], correct=False)
    assert np.allclose(found.expected, [[12, 18], [28, 42]])
    assert np.allclose(found.stdres**2, found.statistic)
    assert (found.residuals**2).to_numpy().sum() == pytest.approx(found.statistic)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("chisq_test", [pd.DataFrame([[5, 6], [0, 0], [7, 8]], list("abc"))], "row 'b' .* is empty"),
        ("chisq_test", [[[5, np.nan], [7, 8]]], "none may be missing"),
        ("fisher_test", [np.full((6, 6), 500) + 40 * np.eye(6)], "past the limit"),
        ("fisher_test", [[[1.5, 2], [3, 4]]], "whole counts"),
        ("mcnemar_test", [[[5, 0], [0, 7]]], "No pair moves"),
        ("mantelhaen_test", [[[[3, 4], [2, 5]], [[0, 0], [0, 0]]]], "never varies"),
        ("prop_test", [[0, 0], [10, 12]], "every trial is a failure"),
        ("binom_test", [12, 10], "from 0 to that many"),
        ("t_test", [[2, 2, 2], [2, 2]], "constant"),
        ("t_test", ["y ~ g", {"y": [1, 2, 3], "g": list("abc")}], "g has 3"),
        ("wilcox_test", [[1, 1], [1, 1, 1]], "are tied"),
        ("kruskal_test", [[1, 2, 3], ["a", "a", None]], "two groups"),
        ("cor_test", ["~ a + b", {"a": [1, 2, 3], "b": [5, 5, 5]}], "b is constant"),
        ("shapiro_test", [[1, None, 2]], "has 2"),
    ],
)
def test_what_has_no_answer_is_refused(name, arguments, message):
    with pytest.raises(RglmError, match=message):
        getattr(rglm, name)(*arguments)


@pytest.mark.parametrize("levels", ["abc", "cab", "abcd"])
def test_mcnemar_keeps_a_level_that_only_one_side_uses(levels):
    before = rglm.factor(np.repeat(["a", "b"], 12), levels=sorted(levels))
    after = rglm.factor(np.repeat(["b", "c", "b", "c"], [3, 9, 4, 8]), levels=list(levels))
    test = mcnemar_test(before, after)
    assert (test.statistic, test.parameter, test.p_value) == pytest.approx((20, 3, 0.000169742436))  # R's


def test_mcnemar_when_all_end_in_one_class():
    after = rglm.factor(["y"] * 12, levels=["n", "y"])
    assert mcnemar_test(["n"] * 9 + ["y"] * 3, after).statistic == pytest.approx(8**2 / 9)


def test_mcnemar_warns_when_a_shared_label_is_off_the_diagonal():
    with pytest.warns(rglm.RglmWarning, match="paired by position"):
        mcnemar_test([1, 1, 2, 2], [2, 3, 2, 3])


def test_kruskal_ranks_an_ordered_factor():
    cars = rglm.data("mtcars")
    test = rglm.kruskal_test(rglm.factor(cars.gear, ordered=True), cars.am)
    assert test.statistic == pytest.approx(20.223, abs=5e-4)  # R's


X, Y, TIED = [1, 4, 2, 8, 5, 7, 3, 9], [2, 3, 1, 9, 7, 5, 6, 8], [1, 1, 2, 3, 3, 3, 2, 4]


@pytest.mark.parametrize(
    ("other", "options", "from_r"),
    [
        (Y, {}, (23, 0.0311507936507935)),
        (Y, {"alternative": "less"}, (23, 0.992931547619048)),
        (TIED, {"exact": False}, (2.45973155641199, 0.0139040971459661)),
        (
            TIED,
            {"exact": False, "continuity": True, "alternative": "greater"},
            (2.33027200081136, 0.00989588981102349),
        ),
    ],
)
def test_kendalls_test_is_rs(other, options, from_r):
    test = rglm.cor_test(X, other, method="kendall", **options)
    assert (test.statistic, test.p_value) == pytest.approx(from_r, rel=1e-12)


@pytest.mark.parametrize(
    ("arguments", "from_r"),
    [
        ([[X, Y, TIED]], (4.56812638580932, 0.101869449442577)),
        ([X, TIED], (5.83333333333334, 0.120006547653215)),
    ],
)
def test_kruskals_test_without_a_formula_is_rs(arguments, from_r):
    test = rglm.kruskal_test(*arguments)
    assert (test.statistic, test.p_value) == pytest.approx(from_r, rel=1e-12)


@pytest.mark.parametrize("alternative", ["two.sided", "less", "greater"])
def test_an_undefined_statistic_has_no_p_value(alternative):
    assert np.isnan(Tails(alternative).of_score(np.nan))

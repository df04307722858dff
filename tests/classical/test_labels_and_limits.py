"""Labels that must meet, rows that must keep theirs, and the least data that a test takes."""

import numpy as np
import pandas as pd
import pytest

import rglm
from rglm import RglmError, RglmWarning, aggregate, chisq_test, prop_test, quantile, tapply, wilcox_test


@pytest.mark.parametrize("rows", [[0, 1], [0.0, 1.0], ["0", "1"], [False, True]])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_mcnemar_pairs_classes_that_are_written_in_two_ways(rows, order):
    cells = pd.DataFrame([[10, 18], [3, 20]], rows, [False, True]).iloc[:, order]
    assert rglm.mcnemar_test(cells).statistic == pytest.approx((18 - 3 - 1) ** 2 / 21)


def cases(counts, **levels):
    cells = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    return cells.repeat(counts).to_frame(index=False)


@pytest.mark.parametrize(
    "count", [lambda d: d.groupby(["a", "b"], observed=True).size(), pd.DataFrame.value_counts]
)
@pytest.mark.parametrize("first", [["a", "B"], [2, 10], pd.CategoricalIndex(["z", "a"], ["z", "a"])])
def test_counts_on_a_multiindex_take_the_order_of_factor(count, first):
    counts = count(cases([0, 5, 7, 2], a=first, b=[False, True]))
    assert rglm.fisher_test(counts, alternative="less").p_value == pytest.approx(21 / 2002)
    assert rglm.margin_table(counts, 1).tolist() == [5, 9]


def test_a_missing_label_comes_last_and_a_repeated_cell_is_refused():
    counts = cases([9, 1, 2, 3], a=[np.nan, 1], b=[0, 1]).value_counts(dropna=False)
    assert rglm.prop_table(counts).to_numpy() * 15 == pytest.approx(np.array([[2, 3], [9, 1]]))
    with pytest.raises(RglmError, match="more than once"):
        chisq_test(rglm.data("UCBAdmissions").set_index(["Admit", "Gender"]).Freq)


def test_a_table_keeps_its_own_order():
    counts = rglm.xtabs("Freq ~ Gender + Admit + Dept", rglm.data("UCBAdmissions"))
    assert rglm.mantelhaen_test(counts.sort_values()).estimate.iloc[0] == pytest.approx(0.9046968)  # R's
    assert list(rglm.margin_table(counts.iloc[::-1].iloc[1:], 1).index) == ["Male", "Female"]
    assert list(rglm.margin_table(counts[:, :, "A"].stack(), 1).index) == ["Male", "Female"]


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_chances_and_scores_meet_their_counts_by_label(kind):
    values, p = pd.Series(np.repeat([4, 6, 8], [10, 30, 20])), kind({8: 0.3, 4: 0.2, 6: 0.5})
    for counts in (values.value_counts(), rglm.table(values), values.to_frame().value_counts()):
        assert chisq_test(counts, p=p).statistic == pytest.approx(4 / 12 + 4 / 18)
    x, n = pd.Series({4: 20, 6: 50, 8: 30}), pd.Series({6: 100, 8: 100, 4: 100})
    assert prop_test(x, n, p).statistic == prop_test(x.tolist(), n[[4, 6, 8]], p).statistic == 0
    assert prop_test(pd.DataFrame({"yes": x, "no": n - x}), p=p).statistic == 0
    trend = rglm.prop_trend_test(kind(x), kind(n), kind({8: 3, 4: 1, 6: 2}))
    assert trend.statistic == pytest.approx(100 / (2 / 9 * 200))
    with pytest.raises(RglmError, match="p has the labels 8, 4, 5, and the counts have 6, 8, 4"):
        chisq_test(values.value_counts(), p=kind({8: 0.3, 4: 0.2, 5: 0.5}))


def test_chances_without_labels_go_by_position():
    assert chisq_test(pd.Series({"b": 30, "a": 10}), p=pd.Series([0.75, 0.25])).statistic == 0
    assert chisq_test([30, 10], p=pd.Series({1: 0.75, 0: 0.25})).statistic == 0


def test_the_trials_are_called_n():
    with pytest.raises(RglmError, match="n has 3"):
        prop_test([1, 2], [5, 5, 5])


def test_a_function_gets_the_labels_of_its_group():
    d = pd.DataFrame({"y": [9, 1, np.nan, 5, 7, 2], "g": [None, *"ababa"]}, [60, 50, 40, 30, 20, 10])
    assert tapply(d.y, d.g, lambda v: v.idxmax()).tolist() == [30, 20]
    assert tapply(d.y.to_numpy(), d.g, lambda v: v.idxmax()).tolist() == [3, 4]
    assert aggregate(d[["y"]], d[["g"]], lambda v: v.idxmax()).y.tolist() == [30, 20]
    assert aggregate("y ~ g", d, lambda v: v.idxmax(), subset=d.y != 5).y.tolist() == [10, 20]
    assert tapply(d.y, d.g, lambda v: v.fillna(0).nlargest(2)).to_numpy().tolist() == [[5, 2], [7, 0]]


def test_the_extremes_of_text_and_of_an_ordered_factor_are_rs():
    grade = rglm.ordered(["lo", "hi", "lo", "lo"], ["lo", "hi"])
    d = pd.DataFrame({"g": [1, 1, 2, 2], "s": ["b", "A", "a", "B"], "o": grade})
    assert aggregate("s ~ g", d, max).s.tolist() == ["b", "B"]
    assert aggregate("s ~ g", d, "range").iloc[:, 1:].to_numpy().tolist() == [["A", "b"], ["a", "B"]]
    highest = aggregate("o ~ g", d, "max").o
    assert (highest.tolist(), highest.cat.ordered) == (["hi", "lo"], True)
    assert tapply(d.o, d.g, "max").to_dict() == {"1": "hi", "2": "lo"}
    assert tapply(d.s.shift(), d.g, "min").isna().tolist() == [True, False]
    with pytest.raises(RglmError, match="factor"):
        aggregate("factor(s) ~ g", d, "max")


@pytest.mark.parametrize(
    ("x", "y", "alternative", "level"),
    [
        ([1, 2, 2, 4], None, "greater", 15 / 16),
        ([1, 2, 2, 4], None, "less", 15 / 16),
        ([1, 2, 3], None, "greater", 0.87),  # R's, as are those below
        ([1, 2, 3, 4], None, "two.sided", 0.88),
        ([1, 2], [3, 4.5], "less", 5 / 6),
    ],
)
def test_few_values_lower_the_level_of_wilcoxons_interval(x, y, alternative, level):
    with pytest.warns(RglmWarning, match="cannot reach"):
        test = wilcox_test(x, y, alternative, exact=len(set(x)) == len(x), conf_int=True)
    assert test.conf_level == pytest.approx(level)


@pytest.mark.parametrize("method", ["kendall", "spearman"])
def test_two_pairs_have_an_exact_test(method):
    found = [rglm.cor_test([1, 2], [2, 1], side, method).p_value for side in ("two.sided", "less", "greater")]
    assert found == [1, 0.5, 1]
    with pytest.raises(RglmError, match="three complete pairs"):
        rglm.cor_test([1, 2], [2, 1], method=method, exact=False)


@pytest.mark.parametrize(
    ("type", "from_r"),
    list(
        enumerate(
            [(1, 2, np.inf)] * 2
            + [(1, 2, 2), (1, 1.5, np.inf)]
            + [(low, 2, np.inf) for low in (1.25, 1, 1.5, 7 / 6, 1.1875)],
            1,
        )
    ),
)
def test_every_type_of_quantile(type, from_r):
    assert quantile([1, 2, np.inf], type=type).tolist() == pytest.approx([1, *from_r, np.inf])
    assert quantile([], type=type).isna().tolist() == [True] * 5
    assert quantile([1, 2], [], type=type).empty


def test_a_quantile_at_a_whole_rank_is_not_moved_by_rounding():
    found = [quantile(range(1, 101), [0.07, 0.145, 0.155], type=type).tolist() for type in (1, 2, 3)]
    assert found == [[7, 15, 16], [7.5, 15, 16], [7, 14, 16]]

import pandas as pd
import polars as pl
import pytest

from rglm import (
    RglmError,
    anova,
    confusion_matrix,
    cut,
    factor,
    levels,
    lm,
    pnorm,
    rnorm,
    sample,
    summary,
    table,
)
from rglm.base.vectors import as_numbers, as_series


def test_a_polars_column_keeps_its_time_zone():
    moments = pd.Series(pd.to_datetime(["2024-03-01 00:30", None])).dt.tz_localize("Asia/Tokyo")
    converted = as_series(pl.from_pandas(moments))
    assert converted.dt.day.iloc[0] == 1
    assert converted.iloc[0] == moments.iloc[0]
    assert converted.isna().to_list() == [False, True]


@pytest.mark.parametrize("function", [table, confusion_matrix, pnorm, lambda x, p: sample(x, 1, prob=p)])
def test_series_of_other_rows_are_not_paired(function):
    values = pd.Series([0, 1, 1, 0], index=list("abcd"))
    with pytest.raises(RglmError, match="other row labels"):
        function(values.iloc[:3], values.iloc[1:])


def test_numbered_rows_pair_by_position():
    assert table(pd.Series([0, 1], index=["b", "a"]), pd.Series([0, 1])).to_numpy().tolist() == [
        [1, 0],
        [0, 1],
    ]


def test_labels_of_several_levels_meet_plain_ones():
    plain = pd.DataFrame({"y": [1.0, 2, 6], "w": [1.0, 1, 2]})
    nested = plain.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]))
    assert lm("y ~ 1", plain, weights=nested.w).coef().iloc[0] == pytest.approx(15 / 4)
    with pytest.raises(RglmError, match="other row labels"):
        table(plain.y.set_axis(list("abc")), nested.w)
    with pytest.raises(RglmError, match="lengths differ"):
        lm("y ~ 1", nested[:2], weights=plain.w)
    with pytest.raises(RglmError, match="same rows"):
        anova(lm("y ~ 1", plain), lm("y ~ w", nested[::-1]))


def test_frames_line_up_by_label():
    frame = pd.DataFrame({"a": [1, 2]})
    assert pnorm(frame, frame.iloc[::-1]).a.tolist() == [0.5, 0.5]


def test_long_integers_beside_a_missing_value_stay_distinct():
    assert levels(factor([2**53, 2**53 + 1, None])) == ["9007199254740992", "9007199254740993"]


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: rnorm(2, mean="a"), "mean"),
        (lambda: sample(2, prob=["a", "b"]), "prob"),
        (lambda: cut([1, 2], 2, dig_lab=-1), "dig_lab"),
        (lambda: summary([1.5, 2], digits=10**9), "digits"),
    ],
)
def test_an_unusable_number_names_its_argument(call, argument):
    with pytest.raises(RglmError, match=argument):
        call()


def test_ragged_rows_are_refused_by_name():
    with pytest.raises(RglmError, match="prob must be numbers"):
        as_numbers([[1, 2], [3]], "prob")

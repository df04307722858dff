"""A statistic that is a Series, against the same resamples read by NumPy."""

import numpy as np
import pandas as pd
import pytest

from rglm import RglmError, boot, boot_ci, data, set_seed


@pytest.mark.parametrize("y", [[0, 1], [False, True], [0.5, 1.5], ["a", "b"]])
def test_shares_meet_by_label(y):
    set_seed(1)
    values = pd.Series(np.repeat(y, [14, 16]))
    drawn = boot(values, lambda d, i: d.iloc[i].value_counts(normalize=True), 30)
    assert drawn.t.iloc[:, 0].tolist() == pytest.approx((drawn.positions >= 14).mean(axis=1))


def test_a_count_that_is_left_out_is_not_taken_as_missing():
    set_seed(1)
    with pytest.raises(RglmError, match="factor"):
        boot(pd.Series([*"aaaab"]), lambda d, i: d.iloc[i].value_counts(), 30)


@pytest.mark.parametrize("labels", [range(8), [*"abcdefgh"]])
@pytest.mark.parametrize(
    "statistic", [lambda v: v, lambda v: v.nlargest(2), lambda v: v.reset_index(drop=True).sort_values()]
)
def test_the_labels_of_rows_are_not_matched(labels, statistic):
    set_seed(1)
    values = pd.Series([3.0, 1, 4, 15, 9, 2, 6, 5], labels)
    drawn = boot(values, lambda d, i: statistic(d.iloc[i]), 30)
    assert np.array_equal(drawn.t, [statistic(values.iloc[rows]) for rows in drawn.positions])


def test_limits_are_as_wide_as_the_level():
    set_seed(1)
    drawn = boot(data("mtcars").wt.to_numpy(), lambda d, i: d[i].mean(), 199)
    lines = repr(boot_ci(drawn, [0.9, 0.975], "norm")).split("\n")[8:10]
    assert [line.rstrip() for line in lines] == [
        "90%   ( 2.966,  3.504 )",
        "97.5%   ( 2.868,  3.602 )",
    ]  # R's

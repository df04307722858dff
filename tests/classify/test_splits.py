import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rglm import RglmError, initial_split, sample_split, set_seed, testing, training


@pytest.fixture
def rows():
    return pd.DataFrame({"x": np.arange(40), "g": list("aaab") * 10}, index=[7, 7, *range(38)])


def test_the_parts_make_up_the_data_as_it_was(rows):
    parts = pickle.loads(pickle.dumps(initial_split(rows, strata="g")))
    rows["x"] = -1
    assert sorted([*training(parts).x, *testing(parts).x]) == list(range(40))
    assert training(parts).g.value_counts().to_dict() == {"a": 22, "b": 7}


def test_later_changes_to_the_data_do_not_reach_a_split(rows):
    parts = initial_split(rows)
    rows.iloc[:, 0] = -1
    assert training(parts).x.min() >= 0


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_other_frames_give_the_same_rows_in_their_own_kind(rows, kind):
    set_seed(1)
    expected = training(initial_split(rows, strata="g")).x.tolist()
    set_seed(1)
    frame = kind(rows.to_dict("list"))
    part = training(initial_split(frame, strata="g"))
    assert type(part) is type(frame)
    assert np.asarray(part["x"]).tolist() == expected


def test_strata_follow_their_labels(rows):
    rows = rows.reset_index(drop=True)
    set_seed(1)
    expected = initial_split(rows, strata="g").in_id
    set_seed(1)
    assert np.array_equal(initial_split(rows, strata=rows.g[::-1]).in_id, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: initial_split(d, 70), "prop must"),
        (lambda d: initial_split(d, 0.01), "none for training"),
        (lambda d: initial_split(d, strata="G"), "Did you mean 'g'"),
        (lambda d: initial_split(d.x), "data frame"),
        (training, "initial_split"),
        (sample_split, "one column"),
        (lambda d: sample_split(d.g, 70), "SplitRatio"),
    ],
)
def test_refusals(rows, call, message):
    with pytest.raises(RglmError, match=message):
        call(rows)

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rglm import RglmError, addmargins, data, margin_table, prop_table, table


@pytest.fixture
def cars():
    return data("mtcars")


def test_a_table_is_a_data_frame_with_rs_labels(cars):
    counts = table(cars.am, heavy=cars.wt > 3)
    assert counts.to_dict() == {"FALSE": {"0": 1, "1": 11}, "TRUE": {"0": 18, "1": 2}}
    assert repr(pickle.loads(pickle.dumps(counts))) == repr(counts)


def test_titles_come_from_keywords_then_variables_then_series(cars):
    manual = cars.am * 1
    counts = table(manual, cars.vs, cars.gear.to_numpy(), size=cars.cyl)
    assert counts.index.names == ["manual", "vs", None, "size"]
    assert table(manual, dnn="gearbox").index.name == "gearbox"


def test_frames_of_any_kind_stand_for_their_columns(cars):
    columns = cars[["am", "vs"]].to_dict("list")
    for frame in (columns, pd.DataFrame(columns), pl.DataFrame(columns)):
        assert repr(table(frame)) == repr(table(cars.am, cars.vs))


def test_series_line_up_by_label(cars):
    assert table(cars.am, cars.vs.sort_index()).equals(table(cars.am, cars.vs))


def test_many_levels_do_not_overflow_their_codes():
    levels = pd.Categorical(range(100))
    assert (table(levels, levels).to_numpy() == np.eye(100)).all()


def test_pandas_own_counts_are_accepted(cars):
    crossed = pd.crosstab(cars.am, cars.vs)
    assert repr(addmargins(prop_table(crossed, "vs"))) == repr(
        addmargins(prop_table(table(cars.am, cars.vs), 2))
    )
    assert margin_table(cars.groupby(["am", "gear", "vs"]).size(), "gear").to_dict() == {3: 15, 4: 12, 5: 5}
    assert prop_table([1, 3]).tolist() == [0.25, 0.75]


def test_every_table_has_markdown(cars):
    for counts in (table(cars.am), table(cars.am, cars.vs), table(cars.am, cars.vs, cars.gear)):
        text = counts.to_markdown()
        assert "| am" in text
        assert f" {counts.to_numpy().max()} |" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: table(), "nothing to count"),
        (lambda: table(a=[1, 2], b=[1]), "a has 2 values and b has 1"),
        (
            lambda: table(pd.Series([1, 2, 3], [0, 0, 1]), pd.Series([1, 2, 3], [1, 0, 0])),
            "cannot be matched",
        ),
        (lambda: table([1], useNA="yes"), "ifany"),
        (lambda: table([1], dnn=["a", "b"]), "2 names for 1"),
        (lambda: table(range(10_000), range(10_000)), "past the limit"),
        (lambda: prop_table(table([1], [1]), 0), r"1 \(rows\), 2 \(columns\)"),
        (lambda: prop_table(pd.Series(["a"])), "numeric"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(RglmError, match=message):
        call()

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rglm import RglmError, factor, sample, set_seed


def test_containers_keep_their_kind():
    set_seed(1)
    series = pd.Series([10, 20, 30], index=list("abc"))
    assert sample(series).sort_index().equals(series)
    assert sample(factor(["b", "a"]), 1).categories.tolist() == ["a", "b"]
    assert set(sample([1, "a", (2, 3)])) == {1, "a", (2, 3)}


def test_a_vector_of_one_number_is_not_a_range():
    assert sample([7]).tolist() == [7]


def test_weights_follow_their_labels():
    values, weights = pd.Series({"a": 1, "b": 2}), pd.Series({"b": 1.0, "a": 0.0})
    assert set(sample(values, 20, True, weights)) == {2}


def test_tiny_weights_keep_their_odds_once_the_large_ones_are_drawn():
    set_seed(1)
    seconds = [sample(3, 2, prob=[1, 3e-30, 1e-30])[1] for _ in range(400)]
    assert np.mean(np.equal(seconds, 2)) == pytest.approx(0.75, abs=0.07)


def test_nothing_can_be_drawn_from_nothing():
    assert len(sample([])) == len(sample(5, 0)) == len(sample(300, 0, True, np.ones(300))) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3, 4), "replace=True"),
        ((3, -1), "size"),
        (([], 1, True), "no elements"),
        ((3, 1, [0.2, 0.3, 0.5]), "prob="),
        ((3, 1, False, [1, 1]), "one weight for each"),
        ((2, 1, False, [1, np.nan]), "missing"),
        ((3, 2, False, [1, 0, 0]), "Too few positive"),
        ((pd.DataFrame({"x": [1, 2]}),), "iloc"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(RglmError, match=message):
        sample(*arguments)


def test_a_column_of_any_library_keeps_its_levels_nulls_and_digits():
    coded = pa.DictionaryArray.from_arrays([0, None, 1], ["z", "a"])
    for column in (coded, pa.chunked_array([coded]), pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "a"]))):
        drawn = sample(column)
        assert (list(drawn.categories), sorted(drawn.codes)) == (["z", "a"], [-1, 0, 1])
    for kind in (list, pl.Series, pa.array):
        assert [each for each in sample(kind([2**60 + 1, None])) if pd.notna(each)] == [2**60 + 1]


def test_a_hidden_weight_is_not_taken_for_a_number():
    for prob in (pa.DictionaryArray.from_arrays([0, None], [0.5]), np.ma.array([0.5, 0.5], mask=[0, 1])):
        with pytest.raises(RglmError, match="prob must"):
            sample(2, prob=prob)

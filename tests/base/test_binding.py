import numpy as np
import pandas as pd
import pytest

from rglm.base.binding import cbind, rbind
from rglm.printing.labelled import NamedVector
from rglm.support.conditions import RglmError


@pytest.mark.parametrize("labels", [["a", "b", "c"], pd.RangeIndex(3)])
def test_rows_line_up_by_label(labels):
    x = pd.Series([1, 2, 3], index=labels)
    for matrix in (cbind(x=x, y=x.iloc[[2, 0, 1]]), cbind(x=x.iloc[[2, 0, 1]], y=x)):
        assert matrix["x"].tolist() == matrix["y"].tolist()


def test_rows_without_labels_pair_by_position():
    matrix = cbind(n=pd.Series([5, 6]), x=NamedVector({"b": 1, "a": 2}), m=np.array([7, 8]))
    assert matrix.loc["b"].tolist() == [5, 1, 7]


def test_columns_take_the_names_of_variables():
    dose, weight = [1, 2], pd.Series([3, 4], name="kg")
    assert list(cbind(dose, weight, weight * 2, [5, 6])) == ["dose", "weight", "kg", ""]


def test_the_result_owns_its_values():
    values = np.array([1.0, 2.0])
    matrix = cbind(x=values)
    values[0] = 9
    assert matrix["x"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (NamedVector({"a": 1, "z": 2}), "'y'.*do not match"),
        (NamedVector([1, 2], index=["a", "a"]), "'y'.*do not match"),
        ([1, 2, 3], "'x' has 2 rows where another has 3"),
        (NamedVector({"a": 1}), "'y' has 1 rows"),
        (np.ones((2, 2, 2)), "3 dimensions"),
    ],
)
def test_rows_that_do_not_match_are_refused(other, message):
    with pytest.raises(RglmError, match=message):
        cbind(x=NamedVector({"a": 1, "b": 2}), y=other)


def test_a_loop_can_start_from_an_empty_frame():
    assert rbind(pd.DataFrame(), pd.DataFrame({"x": [1, 2]})).to_dict("list") == {"x": [1, 2]}


@pytest.mark.parametrize("blank", [[None], [np.nan], pd.array([None], "boolean")])
def test_a_blank_column_takes_the_type_of_the_others(blank):
    def joined(values):
        return rbind(pd.DataFrame({"x": blank}), pd.DataFrame({"x": values})).x

    assert joined([2.5]).dtype == float and joined([2]).sum() == 2 and joined([True]).dtype == "boolean"
    assert list(joined(pd.Categorical(["a"], ["b", "a"])).cat.categories) == ["b", "a"]


def test_rows_of_logicals_and_numbers_make_a_matrix_of_numbers():
    assert repr(rbind([1, 2], [True, False])) == "     [,1] [,2]\n[1,]    1    2\n[2,]    1    0"

import pickle

import numpy as np
import pandas as pd
import pytest

from rglm import RglmError, addmargins, confusion_matrix, data, factor, glm, lda, load_model, table
from rglm.classify.confusion import from_counts

GUESS, TRUTH = np.array([1, 1, 0, 0, 1, 1, 1]), np.array([1, 0, 0, 1, 1, 0, 1])
COUNTS = [[1, 1], [2, 3]]
WRITINGS = [
    lambda y: y,
    lambda y: y.astype(float),
    lambda y: y.astype(bool),
    lambda y: y.astype(str),
    lambda y: y.astype(float).astype(str),
    lambda y: y.astype(bool).astype(str),
    lambda y: pd.array(y, dtype="boolean"),
]


@pytest.mark.parametrize("truth", WRITINGS)
@pytest.mark.parametrize("guess", [*WRITINGS, lambda y: factor(y, [2, 1, 0])])
def test_classes_match_however_they_are_written(guess, truth):
    result = confusion_matrix(guess(GUESS), truth(TRUTH), positive=True)
    assert result.table.to_numpy().tolist() == COUNTS
    assert result.byClass["Sensitivity"] == 3 / 4


def test_rows_pair_by_label_and_missing_ones_are_left_out():
    guess, truth = pd.Series([*GUESS, None, 1]), pd.Series([*TRUTH, 0, None])
    assert confusion_matrix(guess[::-1], truth).table.to_numpy().tolist() == COUNTS


def test_a_class_may_be_absent_from_one_side():
    never, both = ["No"] * 3, ["No", "Yes", "No"]
    assert confusion_matrix(never, both).table.to_numpy().tolist() == [[2, 1], [0, 0]]
    assert confusion_matrix(table(never, both)).table.to_numpy().tolist() == [[2, 1], [0, 0]]
    assert confusion_matrix(both, never).table.to_numpy().tolist() == [[2, 0], [1, 0]]


def test_a_tables_rows_are_put_in_its_columns_order():
    assert confusion_matrix(pd.crosstab(GUESS, TRUTH)[::-1]).table.to_numpy().tolist() == COUNTS


def test_weighted_counts_keep_their_rates():
    whole = from_counts(np.array(COUNTS), ["a", "b"], positive="b")
    weighted = from_counts(np.array(COUNTS) * 0.3, ["a", "b"], positive="b")
    assert weighted.byClass.tolist() == pytest.approx(whole.byClass.tolist())
    assert weighted.overall["AccuracyLower"] < whole.overall["AccuracyLower"]


def test_it_pickles_and_goes_into_documents():
    result = confusion_matrix(["<b>", "x", "y"], ["<b>", "y", "x"])
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert "Class: &lt;b&gt;" in result.to_html()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GUESS, TRUTH + 1), "do not match"),
        ((["no", "Yes"], ["No", "Yes"]), "do not match"),
        (([1, 1], [1, 1]), "at least two classes"),
        ((TRUTH, GUESS / 2), "reference holds fractions"),
        ((GUESS, TRUTH, "Yes"), "not one of the classes"),
        ((GUESS, TRUTH[1:]), "same length"),
        ((GUESS, TRUTH, 1, None, 30), "prevalence"),
        ((GUESS,), "reference="),
        ((addmargins(table(GUESS, TRUTH)),), "margins"),
        (([[1, -1], [0, 2]],), "counts"),
        (([[0, 0], [0, 0]],), "nothing to count"),
        ((range(3000), range(3000)), "limit"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(RglmError, match=message):
        confusion_matrix(*arguments)


def test_long_numbers_are_different_classes():
    with pytest.raises(RglmError, match="do not match"):
        confusion_matrix(["9007199254740993", "1"], ["9007199254740992", "1"])


def test_a_fit_that_is_no_glm_is_named_as_the_fault():
    with pytest.raises(RglmError, match=r"not a fit of lda\(\)"):
        confusion_matrix(lda("Species ~ .", data("iris")), data("iris"))


@pytest.mark.parametrize(
    "response, names", [("Yes = s, No = 12 - s", ["No", "Yes"]), ("s, 12 - s", ["0", "1"])]
)
def test_the_first_column_of_counts_is_the_event(response, names, tmp_path):
    counts = pd.DataFrame({"s": [1, 4, 9], "x": [1, 2, 3]})
    fit = glm(f"cbind({response}) ~ x", counts)
    fit.save(tmp_path / "fit.json")
    for found in (fit.confusion_matrix(), load_model(tmp_path / "fit.json").confusion_matrix(counts)):
        assert (list(found.table.columns), found.positive) == (names, names[1])
        assert np.asarray(found.table).tolist() == [[11 + 8, 1 + 4], [3, 9]]

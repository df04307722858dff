"""The files in files/ were written by R and haven, from files/write.R."""

import datetime
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rglm import (
    RglmError,
    RglmWarning,
    data,
    glm,
    levels,
    load,
    read_csv,
    read_dta,
    read_excel,
    read_sav,
    readRDS,
)

for package in ("pyreadstat", "python_calamine", "rdata", "openpyxl"):
    pytest.importorskip(package)

FILES = Path(__file__).parent / "files"
DAYS = [datetime.date(2024, 1, 3), None, datetime.date(1969, 12, 31), datetime.date(2024, 3, 9)]


def values(column):
    return [None if pd.isna(x) else x for x in column]


def workbook(*rows, **sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        for name, cells in {"first": rows, **sheets}.items():
            pd.DataFrame(cells, dtype=object).to_excel(book, sheet_name=name, header=False, index=False)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(
    ("read", "name"), [(read_dta, "survey.dta"), (read_sav, "survey.sav"), (readRDS, "tibble.rds")]
)
def test_labels_make_unordered_factors_in_the_order_of_their_codes(read, name):
    found = read(FILES / name)
    assert levels(found.race) == ["white", "black", "other", "unused"]
    assert not found.race.cat.ordered
    assert values(found.race) == ["other", "black", None, "white"]
    assert levels(found.pain) == ["none", "2", "worst"]
    assert found.income.dtype == float
    assert values(found.income) == [10, None, 30, 40]
    assert values(found.day) == DAYS
    assert found.town[0] == "Año"


def test_havens_arguments():
    found = read_sav(FILES / "survey.sav", user_na=True, col_select=["sex", "income"], skip=1, n_max=2)
    assert found.to_dict("list") == {"sex": ["female", "female"], "income": ["refused", "30"]}
    with pytest.raises(RglmError, match="col_select names wage"):
        read_dta(FILES / "survey.dta", col_select=["age", "wage"])


def test_rs_columns_keep_their_meaning():
    trial = readRDS(FILES / "trial.rds")
    assert list(trial.index) == list("abcd")
    assert (levels(trial.arm), trial.arm.cat.ordered) == (["placebo", "drug", "unused"], False)
    assert (levels(trial.dose), trial.dose.cat.ordered) == (["low", "high"], True)
    assert values(trial.n) == [1, None, 3, 4]
    assert values(np.floor(trial.x)) == [0, None, np.inf, 2]
    assert values(trial.ok) == [True, None, False, True]
    assert values(trial.town) == ["Año", None, "NA", ""]
    assert values(trial.day) == DAYS
    assert str(trial.time["c"]) == "2024-07-02 01:00:05+02:00"


def test_load_gives_the_objects_by_name():
    found = load(FILES / "trial.RData")
    assert list(found) == ["trial", "cutoff", "heavy", "kept"]
    assert found["trial"].equals(readRDS(FILES / "trial.rds"))
    assert found["kept"].dist.to_dict() == {3: 4, 7: 18}


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("survey.dta", "read_dta"),
        ("survey.sav", "read_sav"),
        ("trial.rds", "readRDS"),
        ("trial.RData", "load"),
    ],
)
def test_the_wrong_reader_names_the_right_one(name, right):
    for read in (read_csv, read_excel):
        with pytest.raises(RglmError, match=f"with {right}"):
            read(FILES / name)


@pytest.mark.parametrize("read", [load, readRDS, read_csv])
def test_a_saved_model_is_sent_to_load_model(read, tmp_path):
    glm("am ~ wt", data("mtcars")).save(tmp_path / "fit.json")
    with pytest.raises(RglmError, match="with load_model"):
        read(tmp_path / "fit.json")


@pytest.mark.parametrize("read", [read_dta, read_sav, read_excel, readRDS, load])
def test_text_and_pickles_are_refused(read):
    for content in (b"a,b\n1,2\n", pickle.dumps(pd.DataFrame({"a": [1]}))):
        with pytest.raises(RglmError, match="cannot read this file"):
            read(io.BytesIO(content))


def test_a_sheet_is_read_as_readxl_reads_it():
    rows = ["", "", "", ""], ["paid late", "x", "x", None], [1, " a ", "007", True], [0, "NA", "008", False]
    found = read_excel(workbook(["cover"], data=rows), sheet=2)
    assert list(found) == ["paid late", "x...2", "x...3", "...4"]
    assert found.to_numpy().tolist() == [[1, "a", "007", True], [0, "NA", "008", False]]
    assert values(read_excel(workbook(["x"], [1.5], ["?"], ["2"]), na="?").x) == [1.5, None, 2]
    with pytest.raises(RglmError, match="first, data, or its number from 1"):
        read_excel(workbook(["cover"], data=rows), sheet=0)
    with pytest.raises(RglmError, match="with read_excel"):
        read_csv(workbook(["cover"]))


def test_titles_units_and_totals_in_a_sheet_are_reported():
    header, rows = ["arm", "dose", "n"], [["a", 1, 10], ["b", 2, 20], ["c", 4, 30]]
    with pytest.warns(RglmWarning, match="skip=1"):
        read_excel(workbook(["Trial 7", "", ""], header, *rows))
    with pytest.warns(RglmWarning, match="Line 2 has text such as 'mg'"):
        read_excel(workbook(header, ["", "mg", "mice"], *rows))
    with pytest.raises(RglmError, match="n_max=3"):
        read_excel(workbook(header, *rows, ["Total", 7, 60]))


def test_load_gives_the_data_beside_a_fitted_model():
    with pytest.warns(RglmWarning, match="left out.*'fit'.*'twice'.*'counts'"):
        found = load(FILES / "session.RData")
    assert list(found) == ["trial", "frame"]
    assert found["trial"].equals(readRDS(FILES / "trial.rds"))
    assert found["frame"].dist.tolist() == [2, 10, 4, 22, 16]


def test_logicals_among_other_cells():
    found = read_excel(workbook(["n", "text", True], [1, True, "a"], [True, "FALSE", False], [0, True, "b"]))
    assert found.to_dict("list") == {"n": [1, 1, 0], "text": [True, False, True], "TRUE": ["a", "FALSE", "b"]}


def test_times_from_strptime_are_read_and_lost_contrasts_are_reported():
    with pytest.warns(RglmWarning, match="levels a, b, c has contrasts"):
        found = readRDS(FILES / "extras.rds")
    assert [x and x.timestamp() for x in values(found.time)] == [1719874805, None, -60]

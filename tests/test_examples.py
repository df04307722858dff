"""The lessons print what R prints, and the porting guide's Python runs.

Beside each lesson's steps in R, in tests/examples/, is what they print: `Rscript NAME.R > NAME.txt`.
"""

import json
import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from rglm import plogis, rbinom, rnorm, set_seed

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
RECORDED = ROOT / "tests" / "examples"
LESSONS = sorted(path.stem for path in EXAMPLES.glob("*.py") if path.stem != "lesson")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def run(monkeypatch, capsys):
    def run_lesson(name, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_lesson


def assert_prints_as_r(name, printed):
    """Every line of R's comes up, in order; the lesson's own words lie between them."""
    ours = (line.rstrip() for line in printed.splitlines())
    for line in (RECORDED / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        assert not line.strip() or line.rstrip() in ours, f"{name} does not print: {line}"


@pytest.mark.parametrize("name", LESSONS)
def test_lesson_prints_as_r(run, name):
    assert_prints_as_r(name, run(name))


def test_lesson_reads_a_file_with_other_names_and_an_incomplete_row(run):
    set_seed(7)
    abi = rnorm(40, 0.95, 0.22).round(2)
    patients = pd.DataFrame({"ill": rbinom(40, 1, plogis(8 - 9 * abi)), "ankle index": abi})
    patients.loc[40] = [None, 1.0]
    patients.to_csv("study.csv", sep=";", decimal=",", index=False)
    printed = run("clinical_study", "study.csv", "--abi", "ankle index", "--disease", "ill")
    assert "Read 41 rows from study.csv, of which 40 are complete." in printed
    assert_prints_as_r("clinical_study", printed)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dose_response", "mg,Y\n1,0\n2,1\n", "has no column X. Choose one with --dose: mg, Y."),
        ("dose_response", "X,Y\n1,1\n2,2\n", "The column Y must hold both 0 and 1"),
        ("dose_response", "X,Y\n1,0\n2\n", "line 3 has 1 field"),
        ("clinical_study", "ITB,Vasculopatia\nlow,0\nhigh,1\n", "The column ITB must hold numbers."),
        ("ad_purchases", "Gender,Age\nMale,30\n", "has no column EstimatedSalary"),
        ("ad_purchases", None, "data.csv"),
    ],
)
def test_lesson_says_what_is_wrong_with_a_file(run, capsys, name, text, message):
    if text is not None:
        Path("data.csv").write_text(text)
    with pytest.raises(SystemExit):
        run(name, "data.csv")
    assert message in capsys.readouterr().err


def test_notebooks_are_kept_without_outputs():
    cells = [cell for path in EXAMPLES.glob("*.ipynb") for cell in json.loads(path.read_bytes())["cells"]]
    assert cells and not any(cell.get("outputs") for cell in cells)


def test_porting_tables_run_as_one_script():
    page = (ROOT / "docs" / "porting.md").read_text(encoding="utf-8")
    tables = re.findall(r"^\| R \| Python \|.*\n.*\n((?:\|.*\n)+)", page, re.M)
    assert tables
    variables = {"__name__": "__main__"}
    for row in "".join(tables).splitlines():
        python = re.split(r"(?<!\\)\|", row)[2].strip(" `").replace(r"\|", "|")
        exec(compile(python, python, "exec"), variables)

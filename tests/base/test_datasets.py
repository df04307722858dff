from pathlib import Path

import pandas as pd
import pytest
from parity import parity

import rglm
from rglm import RglmError, data

FOLDER = Path(rglm.__file__).parent / "base" / "data"
RECORDED = parity.HERE / "expected" / "frames"
NAMES = data().index.tolist()


@pytest.mark.parametrize("name", [name for name in NAMES if (RECORDED / f"{name}.json").exists()])
def test_values_and_levels_are_rs_to_the_last_bit(name):
    expected = parity.load_frame(RECORDED / f"{name}.json")
    found = data(name)
    if found.index.dtype.kind == "i":
        found = found.reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_exact=True, check_dtype=False)


def test_numeric_row_names_are_kept_unless_they_only_count():
    assert data("longley").index.tolist() == list(range(1947, 1963))
    assert data("cars").index.equals(pd.RangeIndex(50))


def test_every_set_loads_and_has_its_source_in_the_notice():
    notice = (FOLDER / "NOTICE.md").read_text(encoding="utf-8")
    assert sorted(NAMES) == sorted(path.stem for path in FOLDER.glob("*.csv"))
    for name in NAMES:
        assert data(name).notna().any().all()
        assert f"\n| {name} | " in notice


def test_the_data_stays_under_a_megabyte():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 1_000_000


def test_each_call_gives_a_fresh_copy():
    first = data("cars")
    first.iloc[0, 0] = -1
    assert data("cars").iloc[0, 0] == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pima.tr"], "Did you mean 'Pima.tr'"),
        (["iris", "MASS"], "from MASS"),
        (["iris", "x"], "ISLR"),
        ([3], "name"),
    ],
)
def test_a_wrong_name_is_refused(arguments, message):
    with pytest.raises(RglmError, match=message):
        data(*arguments)

import numpy as np
import pytest

from rglm.base.labelled import NamedMatrix, NamedVector
from rglm.inference.anova_table import anova_table
from rglm.support.conditions import RglmError
from rglm.text.options import options


@pytest.fixture(autouse=True)
def restored():
    saved = options()
    yield
    options(saved)


def test_setting_is_silent_and_can_be_undone():
    saved = options()
    assert options(digits=np.int64(3), width=40.0) is None
    assert options() == saved | {"digits": 3, "width": 40}
    options(saved)
    assert options() == saved


@pytest.mark.parametrize("bad", [{"digits": 0}, {"digits": 2.5}, {"digits": "3"}, {"width": np.nan}])
def test_a_bad_value_changes_nothing(bad):
    saved = options()
    with pytest.raises(RglmError, match="whole number"):
        options(scipen=5, **bad)
    assert options() == saved


def test_an_unknown_option_gets_the_nearest_name():
    with pytest.raises(RglmError, match="Did you mean 'digits'"):
        options({"digit": 3})


def test_max_print_shortens_vectors_and_matrices():
    options(max_print=4)
    omitted = " [ reached 'max' / getOption(\"max.print\") -- omitted "
    assert repr(NamedVector(np.arange(10**6))) == f"[1] 0 1 2 3\n{omitted}999996 entries ]"
    assert repr(NamedVector(np.arange(5))) == "[1] 0 1 2 3 4"
    assert repr(NamedMatrix(np.ones((3, 2)))).splitlines()[2:] == ["[2,]    1    1", f"{omitted}1 row ]"]


def test_stars_can_be_turned_off():
    table = anova_table({"Df": [1], "Pr(>Chi)": [0.0001]}, ["x"], [])
    assert "***" in repr(table)
    options(show_signif_stars=False)
    assert "*" not in repr(table)

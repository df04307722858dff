"""No value per row and no list of identifiers reaches a saved model, and ordinary constants still do."""

import re
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rglm import RglmError, RglmWarning, glm, lm, load_model, multinom, predict

RANDOM = np.random.default_rng(1)
PEOPLE = pd.DataFrame(
    {
        "id": [f"P{row:03}x" for row in range(400)],
        "number": RANDOM.choice(10**6, 400, replace=False),
        "row": np.arange(1, 401),
        "household": [f"H{row // 4:03}" for row in range(400)],
        "clinic": [f"C{row % 40:02}" for row in range(400)],
        "month": np.arange(400) % 12 + 1,
        "age": RANDOM.integers(18, 90, 400),
        "pay": RANDOM.uniform(5e4, 9e4, 400).round(2),
        "x": RANDOM.normal(size=400),
        "y": RANDOM.integers(0, 2, 400),
    }
)
sick = PEOPLE.id[PEOPLE.y == 1].tolist()
two, numbers, households = sick[:2], PEOPLE.number[:5].tolist(), ["H001", "H017", "H050"]
clinics = [f"C{number:02}" for number in range(20)]
risk, pays = RANDOM.uniform(size=401), np.sort(PEOPLE.pay[:80])
pattern, ages, summer = "|".join(sick[:5]), list(range(30, 65)), [6, 7, 8]
TYPED = "c(" + ", ".join(map(repr, sick)) + ")"
first, second, low, high = *numbers[:2], *np.sort(PEOPLE.x)[[1, -2]]
NEAR = " | ".join(f"abs(number - {number}) < 1" for number in numbers)
BETWEEN = " | ".join(f"row > {row - 1} & row < {row + 1}" for row in (7, 90, 151, 333))
BANDS = "c(0, 19, 21, 25, 30, 35, 40, 50, 55, 60, 62, 65, 70, 80, 85, Inf)"


@pytest.mark.parametrize(
    ("formula", "options", "named"),
    [
        ("I(id %in% sick) ~ x", {}, "sick"),
        ("y ~ I(id %in% two)", {}, "two"),
        ("y ~ I(tolower(id) %in% tolower(two))", {}, "two"),
        ("y ~ I(number %in% numbers)", {}, "numbers"),
        ("y ~ I(household %in% households)", {}, "households"),
        ("y ~ x:I(clinic %in% clinics)", {}, "clinics"),
        ("y ~ is.na(match(id, sick))", {}, "sick"),
        ("y ~ grepl(pattern, id)", {}, "pattern"),
        ("y ~ I(endsWith(id, '001') | endsWith(id, '004') | endsWith(id, '009'))", {}, "endsWith"),
        (f"y ~ I({NEAR})", {}, "abs(number"),
        (f"y ~ I(x + ({BETWEEN} | x > 0))", {}, "row > 6"),
        ("y ~ x", {"subset": f"!({NEAR})"}, "subset"),
        ("y ~ I((number - first) * (number - second) == 0)", {}, "first"),
        ("y ~ pmax(0, 1 - pmin(abs(number - first), abs(number - second)))", {}, "first"),
        ("y ~ as.numeric(factor(pay))", {}, "pay"),
        ("y ~ as.numeric(factor(row))", {}, "row"),
        ("y ~ risk[row]", {}, "risk"),
        ("y ~ findInterval(pay, pays)", {}, "pays"),
        ("y ~ cut(pay, c(0, pays, Inf), labels = FALSE)", {}, "pays"),
        ("y ~ C(factor(household), contr.sum, 1)", {}, "household"),
        ("y ~ household", {"contrasts": {"household": risk[:100]}}, "household"),
        ("x ~ factor(id, id, labels = y)", {}, "factor(id"),
        ("x ~ factor(id, levels = c(id, 'other'))", {"subset": "row < 9"}, "factor(id"),
        ("factor(id) ~ x", {"family": "binomial"}, "factor(id)"),
        ("y ~ x + offset(risk[row])", {}, "risk"),
        ("y ~ x", {"offset": "risk[row]"}, "offset = risk"),
        ("y ~ x", {"weights": "1 + id %in% sick"}, "weights = 1 + id %in% sick"),
        ("x ~ age", {"subset": f"id %in% {TYPED}"}, "subset = id %in%"),
        ("y ~ x", {"subset": "id != 'P001x' & id != 'P002x' & id != 'P007x'"}, "subset"),
        (f"x ~ I(id %in% {TYPED})", {}, "id %in%"),
        (f"x ~ age - I(id %in% {TYPED})", {}, "id %in%"),
        (f"y ~ I(x * c({', '.join(map(str, PEOPLE.pay))}))", {}, "x * c("),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_term_that_tells_of_rows_is_refused_by_name(formula, options, named, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RglmWarning)
        fit = glm(formula, PEOPLE, **{"family": "gaussian", **options})
    with pytest.raises(RglmError, match=rf"cannot be saved: .*{re.escape(named)}"):
        fit.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "term",
    [
        "I(month %in% summer) + I(clinic %in% c('C01', 'C02', 'C09')) + I(age %in% ages)",
        "I(id == 'P001x') + I(row %in% c(73, 74, 79)) + I(row > 100 & row < 200)",
        "I(substr(id, 1, 2) %in% c('P0', 'P2', 'P7'))",
        "I(abs(row - 123) < 1) + I(x < low | x > high) + I(abs(x - mean(x)) > 2.5 * sd(x))",
        "I(row %% summer[1] == summer[2] - 5)",
        "I(abs(row - 50) + abs(row - 99) + abs(row - 170) + abs(row - 300))",
        "I(row > 10 & row < 20 | row > 50 & row < 70) + sin(2 * pi * row / 12) + pmin(pmax(x, low), high)",
        "ns(row, 20) + bs(pay, 30) + poly(x, 12)",
        f"cut(age, {BANDS})",
        f"findInterval(age, {BANDS})",
        "cut(pay, 200) + as.numeric(cut(x, 30))",
        "findInterval(pay, quantile(pay, 0:50 / 50))",
        "as.numeric(factor(month)) + c(31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)[month]",
        "household",
        "relevel(factor(household), 'H007')",
        "factor(clinic, labels = 'c') + interaction(month, age > 50)",
        f"factor(clinic, levels = c({', '.join(map(repr, PEOPLE.clinic[:40]))}))",
        "I(" + " + ".join(f"{weight:.3f} * x^{power % 3}" for power, weight in enumerate(risk[:20])) + ")",
    ],
    ids=lambda value: value[:40],
)
def test_knots_breaks_codes_and_levels_with_coefficients_are_saved(term, tmp_path):
    fit = lm(f"y ~ {term}", PEOPLE)
    fit.save(tmp_path / "model.json")
    assert_array_equal(predict(load_model(tmp_path / "model.json"), PEOPLE), predict(fit, PEOPLE))


def test_a_list_that_only_chooses_the_rows_is_saved_by_its_name(tmp_path):
    lm("x ~ age", PEOPLE, subset="id %in% sick").save(tmp_path / "model.json")
    assert sick[0] not in (tmp_path / "model.json").read_text()


def test_identifiers_in_a_dask_frame_are_refused(tmp_path):
    frame = pytest.importorskip("dask.dataframe").from_pandas(PEOPLE, npartitions=2)
    with pytest.raises(RglmError, match="two"):
        lm("y ~ I(id %in% two)", frame).save(tmp_path / "model.json")


@pytest.mark.parametrize("cuts", [(0, 0, 400), (0, 1, 2, 3, 200, 400)])
def test_a_dask_frame_is_judged_by_more_than_its_first_partition(cuts, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    frame = dd.from_map(lambda ends: PEOPLE[::-1].iloc[slice(*ends)], [*pairwise(cuts)], meta=PEOPLE.iloc[:0])
    for term in ("id %in% two", NEAR):
        with pytest.raises(RglmError, match="cannot be saved"):
            lm(f"y ~ I({term})", frame).save(tmp_path / "model.json")
    lm("y ~ I(month %in% c(1, 2, 11, 12))", frame).save(tmp_path / "model.json")


def test_a_multinomial_model_is_held_to_the_same_rule(tmp_path):
    with pytest.raises(RglmError, match="sick"):
        multinom("month ~ x", PEOPLE, weights="1 + id %in% sick").save(tmp_path / "model.json")


@pytest.mark.parametrize("response", ["clinic", "factor(clinic)", "kept"])
def test_only_the_classes_that_were_fitted_are_named(response, tmp_path):
    people = PEOPLE.assign(kept=PEOPLE.clinic.astype("category"))
    fit = multinom(f"{response} ~ x", people, subset="row %% 40 < 3")
    fit.save(tmp_path / "model.json")
    assert {*re.findall(r"C\d\d(?=\\?\")", (tmp_path / "model.json").read_text())} == {"C00", "C01", "C39"}
    assert_array_equal(predict(load_model(tmp_path / "model.json"), people), predict(fit, people))

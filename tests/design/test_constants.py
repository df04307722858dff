"""A constant that a fit freezes means on new rows what it meant in the fit."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rglm import RglmError, coef, emmeans, lm, load_model, model_matrix, predict

RNG = np.random.default_rng(2)
K, HOURS = np.arange(48) % 4 + 1, RNG.integers(0, 200, 48)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=48),
        "k": K,
        "id": (K * 100_000).astype(str),
        "word": np.array(["lo", "mid", "hi", "lo"])[K - 1],
        "t": pd.Timestamp("2020-06-01", tz="Asia/Tokyo") + pd.to_timedelta(HOURS, "h"),
        "day": [datetime.date(2020, 6, 1) + datetime.timedelta(int(hours)) for hours in HOURS],
    }
)
ids, one, pair = [100_000, 300_000], 100_000, np.array([[1.0, 2.0]])
grade = pd.Categorical(["lo", "hi", "mid", "lo"], ["lo", "mid", "hi"], ordered=True)
start, week = pd.Timestamp("2020-06-01", tz="Asia/Tokyo"), datetime.timedelta(7)
by_dateutil = start.tz_convert("dateutil/Asia/Tokyo")
by_offset = start.tz_convert(datetime.timezone(datetime.timedelta(hours=9)))


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I(id %in% ids)", K % 2),
        ("I(k %in% 1:(0.3 / 0.1))", K < 4),
        ("match(id, ids, 0)", [1, 0, 2, 0] * 12),
        ("nchar(paste0(word, one))", [8, 9, 8, 8] * 12),
        ("as.integer(grade[k])", [1, 3, 2, 1] * 12),
        ("I(grade[k] > 'lo')", [0, 1, 1, 0] * 12),
        ("I(word > grade[3])", K == 3),
        ("rowSums(cbind(k, 1) * pair)", K + 2),
        ("I(day - start)", HOURS * 86_400),
        ("as.numeric(format(start + 3600 * k^3, '%H'))", K**3 % 24),
        pytest.param(
            "as.numeric(format(by_dateutil + 3600 * k^3, '%H'))",
            K**3 % 24,
            marks=pytest.mark.skipif(
                by_dateutil.tz is None, reason="this pandas loses this dateutil's zones"
            ),
        ),
        ("as.numeric(format(by_offset + 3600 * k^3, '%H'))", K**3 % 24),
        ("I(t == min(t))", HOURS.min() == HOURS),
    ],
)
def test_a_constant_keeps_its_type(term, column, tmp_path):
    columns = np.column_stack([np.ones(48), column])
    expected = columns @ np.linalg.lstsq(columns, DATA.y, rcond=None)[0]
    fit = lm(f"y ~ {term}", DATA)
    fit.save(tmp_path / "model.json")
    for model in (fit, load_model(tmp_path / "model.json")):
        assert_allclose(predict(model, DATA), expected, atol=1e-10)


def test_an_integer_in_the_response_is_still_undone():
    means = emmeans(lm("log(k + one) ~ word", DATA), "word", type="response")
    assert "log(mu + 1e+05) scale" in repr(means)


@pytest.mark.parametrize(
    "term",
    [
        "day + week",
        "day + 2 * week",
        "day + week / 7",
        "day + -week",
        "day + cumsum(t - start)",
        "day + (t - start) %% week",
        "day + round(t - start)",
        "day + floor((t - start) * k)",
        "day + ifelse(k > 2, 0, week)",
        "ifelse(k > 2, week, day - min(day))",
        "day - min(day) > week",
        "abs(day - median(day)) / week",
        "difftime(t, start, units = 'days') > week",
        "difftime(t, start, units = 'days') - max(difftime(t, start, units = 'hours'))",
    ],
)
def test_days_are_not_mixed_with_seconds(term):
    with pytest.raises(RglmError, match="different units"):
        lm(f"y ~ I({term})", DATA)


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("t - start > week", HOURS > 168),
        ("t - start > week / 7 * 2", HOURS > 48),
        ("day - as.Date('2020-06-01') > 7 * ((t - start) / week)", HOURS > 0),
        ("day - as.Date('2020-06-01') > as.numeric(week) / 86400", HOURS > 7),
    ],
)
def test_times_in_one_unit_compare(term, column):
    assert_allclose(model_matrix(f"~ I({term})", DATA).iloc[:, 1], column)


@pytest.mark.parametrize("term", ["addNA(region)", "factor(region, exclude = NULL)"])
def test_missing_values_are_kept_apart_from_the_text_na(term):
    data = {"region": ["EU", "NA", None] * 2, "y": [1, 2, 7, 1, 4, 9]}
    assert_allclose(predict(lm(f"y ~ {term}", data), data), [1, 3, 8] * 2)


def test_contrasts_with_a_base_are_named_by_level():
    assert list(coef(lm("y ~ C(factor(word), base = 2)", DATA)).index[1:]) == [
        "C(factor(word), base = 2)hi",
        "C(factor(word), base = 2)mid",
    ]

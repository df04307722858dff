"""The same data gives the same model, whatever library and dtype hold it."""

import datetime
import json
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rglm import RglmError, RglmWarning, coef, glm, lm, load_model, model_frame, predict, summary, table
from rglm.base.columns import as_doubles, kind_of
from rglm.base.vectors import as_series

ROWS = 90
LEVELS = ["low", "mid", "high"]
FORMULA = "flag ~ dose + I(dose <= 0.2) + count + arm + site + day + time"


def sample(seed):
    """Columns as Python's own values, and the model matrix that R makes of the complete rows."""
    rng = np.random.default_rng(seed)
    tenths, count, arm, site, day, hour, flag = (rng.integers(0, n, ROWS) for n in (7, 9, 3, 2, 99, 99, 2))
    columns = {
        "flag": flag.astype(bool).tolist(),
        "dose": (tenths / 10).tolist(),
        "count": count.tolist(),
        "arm": [LEVELS[code] for code in arm],
        "site": [("a", "B")[code] for code in site],
        "day": [datetime.date(1970, 1, 1) + datetime.timedelta(days=int(n)) for n in day],
        "time": [datetime.datetime(1970, 1, 1) + datetime.timedelta(hours=int(n)) for n in hour],
    }
    for row, values in enumerate(columns.values()):
        values[row] = None
    parts = [np.ones(ROWS), tenths / 10, tenths <= 2, count, arm == 1, arm == 2, site, day, hour * 3600]
    return columns, np.column_stack(parts)[len(columns) :], flag[len(columns) :]


def decimals(values):
    return [None if value is None else Decimal(str(value)) for value in values]


def pandas_as(dtype):
    return lambda values: pd.Series(values, dtype=dtype)


def arrow_as(kind):
    return lambda values: pa.array(values, kind)


def polars_as(dtype):
    return lambda values: pl.Series(values, dtype=dtype)


def dictionary(values):
    return pa.array(pd.Categorical(values, LEVELS))


IN_PANDAS = {
    "flag": [pandas_as(dtype) for dtype in (object, "boolean", "bool[pyarrow]")],
    "dose": [pandas_as(dtype) for dtype in (float, "float32", "Float32", object, "Sparse[float]")]
    + [lambda values: pd.Series(decimals(values))],
    "count": [pandas_as(dtype) for dtype in (float, object, "Int8", "UInt64", "int32[pyarrow]")],
    "arm": [pandas_as(pd.CategoricalDtype(LEVELS))],
    "site": [pandas_as(dtype) for dtype in (object, "string[python]", "string[pyarrow]")],
    "day": [pandas_as(object), pandas_as("date32[pyarrow]")],
    "time": [pandas_as(dtype) for dtype in (object, "M8[s]", "M8[ns]", "timestamp[ms][pyarrow]")],
}
IN_ARROW = {
    "flag": [pa.array],
    "dose": [pa.array, arrow_as(pa.float32()), lambda values: pa.array(decimals(values))],
    "count": [pa.array, arrow_as(pa.uint8())],
    "arm": [dictionary],
    "site": [pa.array, arrow_as(pa.large_string())],
    "day": [pa.array, arrow_as(pa.date64())],
    "time": [pa.array, arrow_as(pa.timestamp("s"))],
}
IN_POLARS = {
    "flag": [pl.Series],
    "dose": [pl.Series, polars_as(pl.Float32), lambda values: pl.Series(decimals(values))],
    "count": [pl.Series, polars_as(pl.UInt8)],
    "arm": [polars_as(pl.Enum(LEVELS))],
    "site": [pl.Series, polars_as(pl.Categorical)],
    "day": [pl.Series],
    "time": [pl.Series, polars_as(pl.Datetime("ms"))],
}
IN_PYTHON = {
    "flag": [list, np.array],
    "dose": [tuple, decimals, lambda values: np.array(values, "float32")],
    "count": [list, np.array],
    "arm": [lambda values: pd.Categorical(values, LEVELS)],
    "site": [list, np.array],
    "day": [list, lambda values: np.array(values, "M8[D]"), lambda values: list(np.array(values, "M8[D]"))],
    "time": [list, lambda values: np.array(values, "M8[s]")],
}
IN_ANY = {name: IN_PYTHON[name] + IN_POLARS[name] + IN_ARROW[name] for name in IN_PANDAS}


def arrow_backed(columns):
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)


CONTAINERS = {
    "pandas": (IN_PANDAS, pd.DataFrame),
    "polars": (IN_POLARS, pl.DataFrame),
    "arrow": (IN_ARROW, pa.table),
    "arrow-backed": (IN_ARROW, arrow_backed),
    "lists and arrays": (IN_PYTHON, dict),
    "mixed": (IN_ANY, dict),
    "dask": (IN_PANDAS, lambda columns: dd.from_pandas(pd.DataFrame(columns), npartitions=2)),
    "arrow-backed dask": (IN_ARROW, lambda columns: dd.from_pandas(arrow_backed(columns), npartitions=2)),
}


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def held(columns, container, turn):
    """Over successive turns, each column takes every dtype that the container offers."""
    makers, frame = CONTAINERS[container]
    return frame({name: makers[name][turn % len(makers[name])](values) for name, values in columns.items()})


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_and_dtype_gives_the_same_fit(container):
    for turn in range(max(map(len, CONTAINERS[container][0].values()))):
        columns, matrix, response = sample(turn)
        expected = np.linalg.lstsq(matrix, response, rcond=None)[0]
        fit = lm(FORMULA, held(columns, container, turn))
        assert list(coef(fit).index[4:7]) == ["armmid", "armhigh", "siteB"]
        assert_allclose(coef(fit), expected, rtol=1e-7)
        for other in ("pandas", "polars", "arrow-backed", "mixed"):
            predicted = predict(fit, held(columns, other, turn + 1)).to_numpy()
            assert np.isnan(predicted[1 : len(columns)]).all()
            assert_allclose(predicted[len(columns) :], matrix @ expected, rtol=1e-7)


@pytest.mark.parametrize("name", IN_ANY)
def test_tables_and_summaries_see_the_same_column(name):
    values = sample(0)[0][name]
    kinds = {"flag": "logical", "arm": "factor", "site": "text", "day": "date", "time": "timestamp"}
    columns = [make(values) for make in IN_PANDAS[name] + IN_ANY[name]]
    assert {kind_of(as_series(column)) for column in columns} == {kinds.get(name, "numeric")}
    assert len({(repr(summary(column)), *table(column).items()) for column in columns}) == 1


def test_a_float32_is_the_decimal_that_was_stored():
    rng = np.random.default_rng(1)
    written = zip(rng.integers(-999_999, 999_999, 40_000), rng.integers(0, 15, 40_000), strict=True)
    numbers = np.array([float(f"{digits}e-{places}") for digits, places in written])
    assert_array_equal(as_doubles(numbers.astype("float32")), numbers)
    singles = np.append(rng.normal(size=999) * 10.0 ** rng.integers(-44, 38, 999), [np.inf, np.nan, 0])
    assert_array_equal(as_doubles(singles.astype("float32")).astype("float32"), singles.astype("float32"))


@pytest.mark.parametrize(
    "term", ["I(x <= 0.2)", "I(x %in% c(0.1, 0.2))", "I(x <= limit)", "cut(x, c(1, 0.2, 0))"]
)
def test_a_float32_stays_on_its_side_of_a_threshold(term):
    limit = np.float32(0.2)  # noqa: F841
    data = {"x": np.array([0.1, 0.2, 0.3, 0.4], "float32"), "y": [1, 3, 6, 8]}
    assert_allclose(predict(lm(f"y ~ {term}", data)), [2, 2, 7, 7])


def test_saved_models_keep_their_unit_of_time_and_their_levels(tmp_path):
    days = [datetime.date(2024, 1, day) for day in (1, 2, 4, 8)]
    doses = np.array([0.1, 0.2, 0.2, 0.1], "float32")
    data = {"day": pd.to_datetime(days), "dose": doses.astype(float), "y": [1, 3, 5, 8]}
    lm("y ~ day + factor(dose)", data).save(tmp_path / "fit.json")
    assert "0.200000002980232" in json.dumps(json.loads((tmp_path / "fit.json").read_text()))
    assert_allclose(predict(load_model(tmp_path / "fit.json"), {"day": days, "dose": doses}), data["y"])


def test_a_model_frame_keeps_dates_in_days():
    fit = lm("y ~ day", {"day": np.array([0, 1, None, 3], "M8[D]"), "y": [1, 3, 0, 7]})
    assert_allclose(coef(lm("y ~ day", model_frame(fit))), [1, 2])


def test_dates_that_dask_has_made_text_are_not_fitted_in_silence():
    frame = pd.DataFrame({"day": [datetime.date(1970, 1, day) for day in (1, 2, 4, 4)], "y": [1, 3, 7, 7]})
    with dask.config.set({"dataframe.convert-string": True}):
        data = dd.from_pandas(frame, npartitions=2)
        with pytest.warns(RglmWarning, match=r"as.Date\(day\)"):
            lm("y ~ day", data)
        assert_allclose(coef(lm("y ~ as.Date(day)", data)), [1, 2])


def test_an_arrow_table_keeps_its_row_labels():
    frame = pd.DataFrame({"x": [1.0, 2, 4], "y": [1.0, 2, 3]}, index=list("abc"))
    assert list(predict(lm("y ~ .", pa.Table.from_pandas(frame))).index) == list("abc")


def partitions(*orders, ordered=False):
    parts = [
        pd.DataFrame({"g": pd.Categorical([*order] * 2, [*order], ordered), "y": [0, 1] * len(order)})
        for order in orders
    ]
    return dd.from_map(
        lambda at: parts[at], range(len(parts)), meta=dd.utils.clear_known_categories(parts[0])
    )


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        (["ma", "zm"], "zma"),
        (["z", "a", "za"], "za"),
        (["abce", "abde"], "abcde"),
        (["za", "m", "zma"], "zma"),
    ],
)
@pytest.mark.parametrize("term", ["g", "factor(g)"])
def test_partitions_keep_the_declared_order(orders, expected, term):
    names = coef(lm(f"y ~ 0 + {term}", partitions(*orders))).index
    assert [name[-1] for name in names] == [*expected]


@pytest.mark.parametrize(
    ("orders", "message"), [(["z", "a"], "which of 'a', 'z'"), (["az", "za"], "disagree")]
)
def test_an_order_that_partitions_leave_open_is_asked_for(orders, message):
    data = partitions(*orders)
    for formula in ("g ~ y", "y ~ g", "y ~ as.numeric(g)"):
        with pytest.raises(RglmError, match=message):
            glm(formula, data)
    assert coef(lm("y ~ factor(g, levels = c('z', 'a'))", data)).index[1].endswith(")a")
    assert coef(lm("y ~ as.character(g)", data)).index[1].endswith(")z")
    assert coef(lm("y ~ g", data.assign(g=data.g.cat.set_categories(["z", "a"])))).index[1] == "ga"


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="This polars has no 128-bit integers")
def test_polars_types_that_numpy_lacks():
    rows = pl.DataFrame({"x": pl.Series([1, 2, None, 4], dtype=pl.Int128), "y": [3.0, 5, 0, 9]})
    assert_allclose(coef(lm("y ~ x", rows)), [1, 2])
    with pytest.raises(RglmError, match="In both: each row must hold one plain value"):
        lm("y ~ both", rows.with_columns(both=pl.struct("y")))


def test_objects_keep_their_zone_and_sparse_singles_their_decimals():
    times = [
        pd.Timestamp("2020-01-01", tz="America/New_York"),
        pd.Timestamp("2020-07-01", tz="America/New_York"),
    ]
    assert as_series(pd.Series([*times, pd.NA], dtype=object)).dt.hour.dropna().tolist() == [0, 0]
    singles = pd.Series([0.2, np.nan, 0.7], dtype=pd.SparseDtype("float32"))
    assert_array_equal(as_series(singles), [0.2, np.nan, 0.7])

import datetime
import pickle
from decimal import Decimal
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rglm.design.dask.partitions import build_partitioned
from rglm.design.frame import build
from rglm.design.specification import specify
from rglm.support.conditions import RglmError, RglmWarning

RNG = np.random.default_rng(2)
DATA = pd.DataFrame(
    {
        "y": RNG.choice(["no", "yes"], 120),
        "x": 1e6 + RNG.normal(size=120),
        "m": np.where(np.arange(120) % 7 == 0, np.nan, RNG.random(120)),
        "k": np.arange(120) // 40 * 5 + 1,
        "s": ["b"] * 50 + ["C", None] * 30 + ["a"] * 10,
        "g": pd.Categorical(RNG.choice(list("cab"), 120), list("czab"), ordered=True),
        "day": [None] * 5 + [datetime.date(2020, 1, 1) + datetime.timedelta(days=n) for n in range(115)],
    }
)
EDGES = [0, 0, 5, *range(10, 121, 10), 120]


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def partitioned(data=DATA, reads=None):
    def read(edge):
        if reads is not None:
            reads.append(edge)
        return data.iloc[slice(*edge)]

    return dd.from_map(read, list(pairwise(EDGES)), meta=data.iloc[:0])


def assert_same(result, expected):
    build_part = pickle.loads(pickle.dumps(result.build_part))
    parts = [build_part(part) for part in dask.compute(*result.data.to_delayed())]
    assert result.design.column_names == expected.design.column_names
    assert (result.n_rows, result.n_missing) == (expected.matrix.n_rows, expected.selection.n_missing)
    assert result.response.levels == expected.response.levels
    assert_allclose(
        np.vstack([part.matrix.to_array() for part in parts]), expected.matrix.to_array(), atol=1e-8
    )
    assert_allclose(np.concatenate([part.response.values for part in parts]), expected.response.values)
    return parts


@pytest.mark.parametrize(
    "right",
    [
        ". - day",
        "day + I(day - min(day, na.rm = TRUE))",
        "poly(x, 4) + scale(m) * s",
        "factor(k) + as.numeric(g) + I(g > 'a') + relevel(factor(s), 'b')",
        "cut(x, 3) + ns(m, knots = 0.5) + bs(x) + I((x - mean(x)) / sd(x) / length(x))",
        "interaction(s, k, drop = TRUE) + ifelse(m > 0.5, 'high', 'low')",
    ],
)
def test_the_design_is_the_one_in_memory(right):
    arguments = {"subset": "m > 0.1", "weights": "k / max(k)", "offset": "log(k)"}
    expected = build(specify(f"y ~ {right}", DATA, **arguments))
    parts = assert_same(build_partitioned(specify(f"y ~ {right}", partitioned(), **arguments)), expected)
    assert_allclose(np.concatenate([part.weights for part in parts]), expected.weights)
    assert_allclose(np.concatenate([part.offset for part in parts]), expected.offset)


def test_unknown_categories():
    data = DATA.assign(s=np.resize(list("abcdefghijklm"), 120), k=np.arange(120) % 13)
    kinds = {"s": "category", "k": "category"}
    formula = "y ~ s + k + as.numeric(s)"
    result = build_partitioned(specify(formula, partitioned(data).astype(kinds)))
    assert_same(result, build(specify(formula, data.astype(kinds))))


def test_a_smaller_model_keeps_the_rows_of_a_larger():
    spec = specify("y ~ x + m", partitioned())
    smaller = build_partitioned(spec.changed(formula="y ~ x").on_rows(build_partitioned(spec).selection))
    assert_same(smaller, build(specify("y ~ x + m - m", DATA)))
    with pytest.raises(RglmError, match="s has missing"):
        build_partitioned(spec.changed(formula="y ~ s").on_rows(smaller.selection))


@pytest.mark.parametrize(
    ("right", "passes"),
    [
        ("x * g", 1),
        ("scale(x) + factor(k) + I(m / max(k) - mean(x) + sd(k))", 2),
        ("poly(x, 2) + poly(m, 3)", 3),
    ],
)
def test_passes_are_shared(right, passes):
    reads = []
    build_partitioned(specify(f"k ~ {right}", partitioned(reads=reads)))
    assert len(reads) == passes * (len(EDGES) - 1)


@pytest.mark.parametrize(
    ("right", "arguments", "message"),
    [
        ("ns(x, 3)", {}, "knots"),
        ("I(x > median(x))", {}, "median"),
        ("I(x * 1:120)", {}, "column"),
        ("x", {"subset": "1:10"}, "condition"),
        ("x", {"weights": np.ones(120)}, "expression"),
        ("x", {"subset": "x < 0"}, "no rows"),
        ("log(k - 1)", {}, "Inf"),
        ("m", {"na_action": "na.fail"}, "missing"),
    ],
)
def test_refusals(right, arguments, message):
    with pytest.raises(RglmError, match=message):
        build_partitioned(specify(f"y ~ {right}", partitioned(), **arguments))


def test_an_identifier_is_refused():
    data = pd.DataFrame({"y": np.arange(30_000), "id": np.arange(30_000).astype(str)})
    with pytest.raises(RglmError, match=r"In id: .*identifier"):
        build_partitioned(specify("y ~ .", dd.from_pandas(data, npartitions=10)))


def test_numbers_that_dask_made_text_get_a_warning():
    with dask.config.set({"dataframe.convert-string": True}):
        frame = dd.from_pandas(DATA.assign(price=[Decimal(int(k)) / 4 for k in DATA.k]), npartitions=2)
        with pytest.warns(RglmWarning, match=r"as\.numeric\(price\)"):
            build_partitioned(specify("y ~ price", frame))

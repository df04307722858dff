import io
import pickle

import numpy as np
import pandas as pd
import pytest

from rglm.inference.anova_table import anova_table
from rglm.printing.labelled import NamedMatrix, NamedVector, RFrame

ROWS = ["a", "b", "c"]
COLUMNS = {"Df": [1.0, 2, np.nan], "Pr(>Chi)": [0.003, 0.5, np.nan]}
TABLES = [
    NamedVector([1.5, -0.002, np.nan], index=ROWS),
    NamedMatrix(COLUMNS, index=ROWS),
    RFrame(COLUMNS, index=ROWS),
    anova_table(COLUMNS, ROWS, ["Title\n"]),
]
OPERATIONS = {
    "exp": np.exp,
    "round": lambda x: round(x, 2),
    "arithmetic": lambda x: 1 - 2 * x,
    "comparison": lambda x: x > 1,
    "transpose": lambda x: x.T,
    "no rows": lambda x: x.iloc[:0],
    "labels": lambda x: x.loc[["b", "a"]],
    "concat": lambda x: pd.concat([x, x], axis=1),
    "two levels": lambda x: pd.concat({"k": x}),
    "describe": lambda x: x.describe(),
    "text": lambda x: x.reset_index().assign(note="é"),
    "nullable": lambda x: x.astype("Float64"),
    "objects": lambda x: x.astype(object),
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
}


def plain(table):
    return pd.Series(table) if table.ndim == 1 else pd.DataFrame(table)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: type(table).__name__)
@pytest.mark.parametrize("name", OPERATIONS)
def test_behaves_as_pandas_and_still_prints(table, name):
    result = OPERATIONS[name](table)
    assert result.to_csv() == OPERATIONS[name](plain(table)).to_csv()
    assert repr(result)
    if isinstance(result, NamedVector | RFrame):
        assert "<table" in result._repr_html_()


def test_what_r_cannot_lay_out_prints_as_pandas():
    for result in (pd.concat({"k": TABLES[1]}), TABLES[1].stack(), TABLES[0].astype(object)):
        assert repr(result) == repr(plain(result))


def test_rounding_is_rs_and_leaves_the_original():
    matrix = NamedMatrix({"x": [0.8875], "y": [0.8875], "n": [15]})
    assert matrix.round({"x": 3}).iloc[0].tolist() == [0.887, 0.8875, 15]
    assert np.round(matrix["x"], 3).tolist() == [0.887]
    assert matrix["x"].tolist() == [0.8875]


def test_a_rounded_p_value_claims_no_significance():
    assert repr(round(TABLES[3], 1)).splitlines()[1].split() == ["a", "1", "0.0"]


def test_documents_have_rs_numbers():
    matrix = NamedMatrix({"x": [1 / 3, 20], "p": [1e-10, np.nan]}, index=["a", "b"])
    rows = [line.replace("|", " ").split() for line in matrix.to_markdown(digits=3).splitlines()[2:]]
    assert rows == [["a", "0.333", "1e-10"], ["b", "20.000", "NA"]]
    assert matrix.to_markdown(index=False).splitlines()[0].replace(" ", "") == "|x|p|"


def test_documents_go_to_a_path_or_a_file(tmp_path):
    vector, buffer = NamedVector({"é": 1.5}), io.StringIO()
    vector.to_latex(tmp_path / "table.tex")
    vector.to_html(buffer)
    assert (tmp_path / "table.tex").read_text(encoding="utf-8") == vector.to_latex() + "\n"
    assert buffer.getvalue() == vector.to_html() + "\n"


def test_a_notebook_gets_a_long_vector_shortened():
    assert NamedVector(np.arange(10**6))._repr_html_().count("<tr") < 100


def test_a_shortened_table_is_kept_from_mathjax_too():
    page = NamedVector(np.arange(1000), index=["$10-$20"] * 1000)._repr_html_()
    assert page.startswith('<div class="rglm tex2jax_ignore mathjax_ignore">')


def test_a_vector_of_the_rows_goes_down_them():
    limits = NamedMatrix([[1.0, 3], [10, 30], [5, 7]], ["c", "a", "b"], ["low", "high"])
    middle = NamedVector({"a": 20, "b": 6, "c": 2})
    assert (limits - middle).to_numpy().tolist() == [[-1, 1], [-10, 10], [-1, 1]]
    assert (middle - limits).equals(-(limits - [2, 20, 6]))
    assert (limits > middle).to_numpy().tolist() == [[False, True]] * 3
    assert (limits / limits.sum()).sum().tolist() == [1, 1]


def test_the_margins_of_a_square_table_are_told_by_their_titles():
    counts = NamedMatrix([[1, 3], [4, 12]], pd.Index(["n", "y"], name="a"), pd.Index(["n", "y"], name="b"))
    assert (counts / counts.sum(axis=1)).to_numpy().tolist() == [[0.25, 0.75]] * 2
    assert (counts / counts.sum(axis=0)).to_numpy().tolist() == [[0.2, 0.2], [0.8, 0.8]]

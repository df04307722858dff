import pickle

import numpy as np
import pandas as pd
import pytest

from rglm import RglmError, RglmWarning, data, lda


@pytest.fixture
def flowers():
    return data("iris").iloc[30:130:3].set_axis(["a", "b", "c", "d", "kind"], axis=1)


def test_leave_one_out_is_refitting_without_each_row(flowers):
    prior = [0.2, 0.3, 0.5]
    refits = [
        lda("kind ~ a + b", flowers.drop(row), prior).predict(flowers.loc[[row]]) for row in flowers.index
    ]
    expected = pd.concat([refit.posterior for refit in refits])
    pd.testing.assert_frame_equal(lda("kind ~ a + b", flowers, prior, CV=True).posterior, expected)


def test_units_and_repeated_columns_do_not_matter(flowers):
    expected = lda("kind ~ a + b", flowers).predict().posterior
    np.testing.assert_allclose(
        lda("kind ~ I(a / 1e9) + I(b + 1e5)", flowers).predict().posterior, expected, 1e-6
    )
    with pytest.warns(RglmWarning, match="collinear"):
        np.testing.assert_allclose(lda("kind ~ a + b + I(a - b)", flowers).predict().posterior, expected)


@pytest.mark.parametrize(
    "written",
    [
        lambda kind: kind.cat.add_categories("unseen").cat.as_ordered(),
        lambda kind: kind.astype(str),
        lambda kind: kind.cat.codes * 10,
        lambda kind: kind.cat.codes.astype("category"),
        lambda kind: kind == "setosa",
    ],
)
def test_predicted_classes_compare_with_the_response(flowers, written):
    flowers = flowers.assign(kind=written(flowers.kind))
    assert (lda("kind ~ .", flowers).predict(flowers)["class"] == flowers.kind).mean() > 0.9


def test_incomplete_rows_get_missing_predictions(flowers):
    flowers = flowers.assign(a=flowers.a.mask(flowers.index == flowers.index[2]))
    fit = pickle.loads(pickle.dumps(lda("kind ~ a", flowers, na_action="na.exclude")))
    for predicted in (fit.predict(), fit.predict(flowers)):
        assert predicted.class_.isna().equals(flowers.a.isna())
    assert fit.predict(flowers.iloc[[2]]).posterior.isna().all(axis=None)


def test_it_goes_into_documents(flowers):
    assert "Proportion of trace:" in lda("kind ~ .", flowers).to_markdown()


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("a ~ b", {}, r"factor\(a\)"),
        ("kind ~ 1", {}, "no predictors"),
        ("kind ~ a + offset(b)", {}, "offset"),
        ("kind ~ a", {"subset": "kind == 'setosa'"}, "has 1: setosa"),
        ("kind ~ a + I(kind == 'setosa')", {}, "constant within groups: I"),
        ("kind ~ a", {"prior": [0.5, 0.5]}, "prior must"),
    ],
)
def test_refusals(flowers, formula, arguments, message):
    with pytest.raises(RglmError, match=message):
        lda(formula, flowers, **arguments)

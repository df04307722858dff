import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rglm import RglmError, RglmWarning, confint, data, knn3, lda, naiveBayes, qda, tidy, update


@pytest.fixture
def flowers():
    return data("iris").iloc[30:130:3].set_axis(["a", "b", "c", "d", "kind"], axis=1)


def test_leave_one_out_is_refitting_without_each_row(flowers):
    prior = [0.2, 0.3, 0.5]
    refits = [
        lda("kind ~ a + b", flowers.drop(row), prior=prior).predict(flowers.loc[[row]])
        for row in flowers.index
    ]
    expected = pd.concat([refit.posterior for refit in refits])
    pd.testing.assert_frame_equal(lda("kind ~ a + b", flowers, prior=prior, CV=True).posterior, expected)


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


def test_the_prior_must_be_named_and_stays_as_it_was_given(flowers):
    prior = [0.2, 0.3, 0.5]
    with pytest.raises(RglmError, match="prior"):
        lda("kind ~ a", flowers, prior)
    fit = lda("kind ~ a", flowers, prior=prior)
    prior.reverse()
    assert fit.update(". ~ b").prior.tolist() == [0.2, 0.3, 0.5]


@pytest.fixture(scope="module")
def many_levels():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"y": rng.integers(3, size=20_000), "g": rng.integers(100, size=20_000)})
    return rows.assign(x=1e6 + rows.y + rows.g / 50 + rng.normal(size=20_000))


@pytest.mark.parametrize("formula", ["y ~ x + factor(g)", "y ~ factor(g):I(x - 1e6) - 1"])
def test_a_large_factor_gives_bayes_rule_without_its_dummies(many_levels, formula):
    tracemalloc.start()
    fit = lda(formula, many_levels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    x = fit.observations.model_matrix().drop(columns="(Intercept)", errors="ignore").to_numpy()
    assert peak < x.nbytes / 2
    x, y = x - x.mean(axis=0), many_levels.y.to_numpy()
    means = np.array([x[y == k].mean(axis=0) for k in range(3)])
    slopes = np.linalg.solve(np.cov((x - means[y]).T, ddof=3), means.T)
    odds = np.bincount(y) * np.exp(x @ slopes - (means @ slopes).diagonal() / 2)
    np.testing.assert_allclose(fit.predict().posterior, odds / odds.sum(axis=1, keepdims=True), rtol=1e-6)


def test_a_large_factor_is_checked_as_a_small_one_is(many_levels):
    with pytest.warns(RglmWarning, match="101 columns span only 100"):
        lda("y ~ x + g + factor(g)", many_levels)
    with pytest.raises(RglmError, match=r"constant within groups: I\(y/3\), factor\(h\)100\."):
        lda("y ~ I(y / 3) + factor(h)", many_levels.assign(h=many_levels.g.mask(many_levels.y == 2, 100)))


def test_naive_bayes_names_the_way_from_a_dask_frame(flowers):
    parts = pytest.importorskip("dask.dataframe").from_pandas(flowers, npartitions=3)
    with pytest.raises(RglmError, match=r"newdata\.compute"):
        naiveBayes("kind ~ a", flowers).predict(parts)


@pytest.mark.parametrize("learn", [lda, knn3])
def test_a_classifier_is_immutable_predicts_lazily_and_names_what_it_lacks(flowers, learn):
    dd = pytest.importorskip("dask.dataframe")
    fit = learn("kind ~ a + b", flowers)
    lazy, eager = fit.predict(dd.from_pandas(flowers, npartitions=3)), fit.predict(flowers)
    if learn is lda:
        assert lazy.class_.compute().tolist() == eager.class_.tolist()
        lazy, eager = lazy.posterior, eager.posterior
    np.testing.assert_array_equal(lazy.compute(), eager)
    with pytest.raises(AttributeError, match="read-only"):
        fit.lev = []
    for verb in (tidy, confint):
        with pytest.raises(RglmError, match="needs coefficients"):
            verb(fit)


def test_a_prediction_lists_its_components_and_refuses_a_position():
    found = lda("Species ~ .", data("iris")).predict()
    assert list(found) == ["class", "posterior", "x"]
    with pytest.raises(RglmError, match="posterior"):
        found[0]


@pytest.mark.parametrize("kind", [lda, qda])
def test_update_can_leave_one_out(kind, flowers):
    fit = kind("kind ~ a", flowers)
    found = update(fit, ". ~ . + b", CV=True).posterior
    pd.testing.assert_frame_equal(found, kind("kind ~ a + b", flowers, CV=True).posterior)
    assert repr(update(fit, CV=False)) == repr(fit)
    with pytest.raises(RglmError, match="True or False"):
        update(fit, CV="no")


def test_naive_bayes_refuses_to_be_saved(flowers, tmp_path):
    with pytest.raises(RglmError, match=r"cannot be saved.*pickle"):
        naiveBayes("kind ~ a", flowers).save(tmp_path / "model.json")

import pickle

import numpy as np
import pandas as pd
import pytest

from rglm import (
    RglmError,
    RglmWarning,
    coefci,
    coeftest,
    data,
    glm,
    lm,
    model_matrix,
    poisson,
    residuals,
    vcovCL,
    vcovHC,
)

AIR = data("airquality")
FIT = lm("Ozone ~ Wind", AIR)


def test_a_large_factor_gives_the_textbook_sandwich():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"x": rng.normal(size=40_000), "g": rng.integers(12, size=40_000)})
    frame = frame.assign(y=rng.poisson(2, len(frame)), site=rng.integers(50, size=len(frame)))
    fit = glm("y ~ x * factor(g)", frame, poisson, epsilon=1e-14)
    scores = pd.DataFrame(model_matrix(fit)).mul(residuals(fit, "response"), axis=0)
    bread, sums = fit.vcov().to_numpy(), scores.groupby(frame.site).sum().to_numpy()
    np.testing.assert_allclose(vcovHC(fit, "HC0"), bread @ (scores.T @ scores).to_numpy() @ bread, atol=1e-10)
    np.testing.assert_allclose(vcovCL(fit, "site", cadjust=False), bread @ sums.T @ sums @ bread, atol=1e-10)


def test_hc3_for_clusters_is_the_jackknife():
    fit = lm("Ozone ~ Wind", AIR, weights="Day")
    refits = [lm("Ozone ~ Wind", AIR[AIR.Month != month], weights="Day") for month in range(5, 10)]
    shifts = np.array([refit.coefficients - fit.coefficients for refit in refits])
    np.testing.assert_allclose(vcovCL(fit, "Month", type="HC3"), shifts.T @ shifts)


@pytest.mark.parametrize(
    "cluster",
    [
        "Month",
        ["Month"],
        AIR.Month,
        AIR.Month.iloc[::-1],
        AIR.Month.tolist(),
        AIR.Month.astype(str).astype("category"),
        AIR.dropna(subset="Ozone").Month.to_numpy(),
        AIR.dropna(subset="Ozone").Month.reset_index(drop=True),
        AIR[["Month"]].iloc[::-1],
        AIR[["Month"]].to_numpy(),
    ],
)
def test_clusters_meet_their_rows_however_they_are_given(cluster):
    np.testing.assert_allclose(vcovCL(FIT, cluster), vcovCL(FIT, "~ Month"))


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ("~ Solar.R", "Solar.R is missing"),
        ("Mnth", "Month"),
        ([1, 2, 3], "3 rows"),
        (np.ones(153), "only one value"),
        ("Ozone ~ Month", "on the right"),
        (AIR.Month.rename(str), "row labels"),
    ],
)
def test_bad_clusters_are_refused(cluster, message):
    with pytest.raises(RglmError, match=message):
        vcovCL(FIT, cluster)


def test_a_covariance_is_matched_by_name():
    robust = vcovHC(FIT)
    assert repr(coeftest(FIT, robust.iloc[::-1, ::-1])) == repr(coeftest(FIT, robust.to_numpy()))
    with pytest.raises(RglmError, match="this model's 2 coefficients"):
        coeftest(FIT, vcovHC(lm("Ozone ~ Temp", AIR)))
    with pytest.raises(RglmError, match="type= goes to the function"):
        coefci(FIT, vcov=robust, type="HC1")
    with pytest.warns(RglmWarning, match="negative"):
        assert coeftest(FIT, -robust)["Std. Error"].isna().all()


def test_the_table_of_tests_pickles_and_goes_into_documents():
    table = pickle.loads(pickle.dumps(coeftest(FIT)))
    assert repr(table).startswith("\nt test of coefficients:")
    assert "t test of coefficients" in table.to_markdown()


@pytest.mark.parametrize("cluster", ["id", "~ id"])
def test_long_identifiers_are_not_merged_into_one_cluster(cluster):
    cars = data("mtcars").assign(id=lambda d: d.carb.astype("int64") + 2**60)
    with pytest.raises(RglmError, match=r"id.*2\^53"):
        vcovCL(lm("mpg ~ wt", cars), cluster=cluster)


@pytest.mark.parametrize("vcov", ["HC0", "~ site", vcovHC])
def test_a_sandwich_names_the_infinite_coefficients_that_it_makes_look_precise(vcov):
    frame = {"y": [0, 1, 0, 1, 1, 0, 0, 0, 0], "arm": ["a"] * 6 + ["b"] * 3, "site": [1, 2, 3] * 3}
    with pytest.warns(RglmWarning, match="Separation"):
        fit = glm("y ~ arm", frame)
    with pytest.warns(RglmWarning, match="robust standard errors of armb are far too small"):
        coeftest(fit, vcov)

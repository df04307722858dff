"""Comparisons, influence measures and tables of mixed models, against lme4 or algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rglm
from rglm import RglmWarning, anova, augment, cooks_distance, data, glmer, hatvalues, lmer, tbl_regression

sleep = data("sleepstudy")
sleep = sleep.assign(half=rglm.factor(sleep.Days // 5), w=1 + sleep.Days % 3, year=2000 + sleep.Days)
cbpp = data("cbpp")
herds = glmer("cbind(incidence, size - incidence) ~ period + (1 | herd)", cbpp, "binomial")


def p_value(*random_parts):
    fits = [lmer(f"Reaction ~ half + {part}", sleep, REML=False) for part in random_parts]
    return anova(*fits)["Pr(>Chisq)"].iloc[1]


def test_compound_symmetry_is_nested_in_any_covariance():
    assert p_value("(1 | Subject/half)", "(0 + half | Subject)") == pytest.approx(0.0027983, rel=1e-4)


def test_the_order_of_the_rows_does_not_bear_on_nesting():
    small = lmer("Reaction ~ half + (1 | Subject/half)", sleep.sort_values("Reaction"), REML=False)
    large = lmer("Reaction ~ half + (0 + half | Subject)", sleep, REML=False)
    assert anova(small, large)["Pr(>Chisq)"].iloc[1] == pytest.approx(0.0027983, rel=1e-4)


def test_a_shifted_slope_is_the_same_term():
    assert 0 < p_value("(Days || Subject)", "(year | Subject)") < 1


@pytest.mark.filterwarnings("ignore:Boundary")
@pytest.mark.parametrize(
    "parts",
    [
        ("(1 | Subject)", "(0 + Days + w | Subject)"),
        ("(Days | Subject)", "(Days + w + I(Days^2) || Subject)"),
    ],
)
def test_an_intercept_or_a_correlation_that_the_larger_model_lacks(parts):
    with pytest.warns(RglmWarning, match="not nested"):
        assert np.isnan(p_value(*parts))


def test_influence_is_lme4s():
    fit = lmer("Reaction ~ Days + (Days | Subject)", sleep, weights="w")
    assert_allclose(hatvalues(fit)[:3], [0.15034151, 0.21744536, 0.23416805], rtol=1e-5)
    assert_allclose(cooks_distance(fit)[:3], [0.00023657599, 0.03556617725, 0.88653378616], rtol=1e-4)
    row = augment(fit).iloc[2]
    assert row["Subject"] == "308"
    assert_allclose(row[-5:].astype(float), [289.49796, -38.697363, 0.23416805, 0.8865338, 271.30544], 1e-5)
    assert_allclose(augment(fit, newdata=sleep[2:3]).iloc[0, -2:].astype(float), [289.49796, 271.30544], 1e-5)


def test_leverages_are_those_of_the_penalised_least_squares():
    rng = np.random.default_rng(1)
    frame = sleep.assign(other=rng.integers(7, size=180), w=rng.integers(4, size=180)).sample(
        180, random_state=1
    )
    frame["y"] = rng.poisson(np.exp(frame.Reaction / 200 + frame.other / 5))
    frame.loc[3, "Days"] = np.nan
    fit = glmer(
        "y ~ Days + (1 | other) + (1 | Subject)", frame, "poisson", weights="w", na_action="na.exclude"
    )
    rows = frame[frame.Days.notna() & (frame.w > 0)]
    spreads = rglm.as_data_frame(rglm.VarCorr(fit)).set_index("grp").sdcor
    effects = [
        spreads[g] * (rows[g].to_numpy()[:, None] == np.array(rows[g].unique())) for g in spreads.index
    ]
    columns = np.column_stack([np.ones(len(rows)), rows.Days, *effects])
    columns *= np.sqrt(rows.w * fit.fitted()[rows.index]).to_numpy()[:, None]
    curvature = columns.T @ columns + np.diag([0, 0] + [1] * 25)
    found = hatvalues(fit)
    assert_allclose(found[rows.index], np.diag(columns @ np.linalg.solve(curvature, columns.T)), rtol=1e-8)
    assert np.isnan(found[3]) and len(found) == len(rows) + 1
    assert_allclose(augment(fit, data=frame)[".hat"][rows.index], found[rows.index])


def test_tidy_gives_the_error_of_a_ratio():
    errors = rglm.tidy(herds, effects="fixed", exponentiate=True)["std.error"]
    assert_allclose(errors, [0.057411401, 0.113677147, 0.105655738, 0.088013585], rtol=1e-4)


def test_a_table_names_the_groups_and_has_walds_limits():
    labelled = cbpp.copy()
    labelled.attrs["labels"] = {"herd": "Cattle herd"}
    table = tbl_regression(rglm.update(herds, data=labelled), exponentiate=True)
    assert "Random effects: intercept by Cattle herd (15 groups)." in str(table)
    assert "0.37 (0.20, 0.68)" in str(table) and "Intervals: Wald" in str(table)

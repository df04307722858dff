"""The expected figures are those of R's summary, confint, AIC and lmtest::coeftest, rounded."""

import pandas as pd
import pytest

import rglm
from rglm import RglmError, RglmWarning, confint, data, glm, lm, modelsummary, vcovHC

CARS = data("mtcars")
LOGIT = glm("am ~ wt", CARS)
LINE = lm("mpg ~ wt + hp", CARS)


def column(table, name="(1)"):
    return table.to_frame()[name].tolist()


def test_models_share_rows():
    assert modelsummary({"logit": LOGIT, "line": LINE}, stars=True).to_frame().to_numpy().tolist() == [
        ["(Intercept)", "12.040**", "37.227***"],
        ["", "(4.510)", "(1.599)"],
        ["wt", "-4.024**", "-3.878***"],
        ["", "(1.436)", "(0.633)"],
        ["hp", "", "-0.032**"],
        ["", "", "(0.009)"],
        ["Num.Obs.", "32", "32"],
        ["R2", "", "0.827"],
        ["R2 Adj.", "", "0.815"],
        ["AIC", "23.2", "156.7"],
        ["BIC", "26.1", "162.5"],
        ["Log.Lik.", "-9.588", "-74.326"],
        ["Deviance", "19.18", ""],
    ]


@pytest.mark.parametrize(
    ("model", "arguments", "cells"),
    [
        (LOGIT, {"exponentiate": True}, ["0.018", "(0.026)"]),
        (LOGIT, {"exponentiate": [True], "statistic": "conf.int"}, ["0.018", "[0.001, 0.299]"]),
        (LOGIT, {"statistic": "conf_int", "conf_level": 0.9}, ["-4.024", "[-6.387, -1.661]"]),
        (LOGIT, {"statistic": "conf", "ci_method": "profile"}, ["-4.024", "[-7.699, -1.833]"]),
        (LOGIT, {"statistic": ["statistic", "p.value"]}, ["-4.024", "(-2.801)", "(0.005)"]),
        (LOGIT, {"statistic": None, "fmt": 1, "stars": {"*": 0.05, "†": 0.001}}, ["-4.0*"]),
        (LOGIT, {"fmt": "%.2g"}, ["-4", "(1.4)"]),
        (LINE, {"statistic": ["conf.int", "p.value"]}, ["-3.878", "[-5.172, -2.584]", "(<0.001)"]),
        (LINE, {"vcov": vcovHC, "statistic": ["std.error", "statistic"]}, ["-3.878", "(0.769)", "(-5.046)"]),
        (LINE, {"vcov": LINE.vcov().iloc[::-1, ::-1]}, ["-3.878", "(0.633)"]),
    ],
)
def test_cells_of_one_coefficient(model, arguments, cells):
    assert column(modelsummary([model], coef_map=["wt"], gof_omit=".", **arguments)) == cells


def test_a_small_coefficient_is_not_shown_as_zero():
    table = modelsummary(lm("mpg ~ I(1000 * disp)", CARS), coef_omit="Int", gof_omit=".")
    assert column(table) == ["-4.12e-05", "(4.71e-06)"]


def test_coefficients_given_one_label_share_a_row():
    other = lm("mpg ~ mass + hp", CARS.assign(mass=CARS.wt))
    table = modelsummary(
        LINE, other, coef_map={"wt": "Weight", "mass": "Weight"}, statistic=None, gof_omit="."
    )
    assert table.to_frame().to_numpy().tolist() == [["Weight", "-3.878", "-3.878"]]


def test_what_a_model_lacks_is_left_out():
    table = modelsummary(glm("am ~ wt + I(2 * wt)", CARS, "quasibinomial"), statistic=None)
    assert column(table, "term") == ["(Intercept)", "wt", "Num.Obs.", "Deviance"]


@pytest.mark.parametrize("formula", ["am ~ 1", "am ~ wt + I(2 * wt) + hp"])
def test_a_firth_fit_gets_its_penalised_intervals(formula):
    fit = glm(formula, CARS, method="firth")
    limits = confint(fit).dropna().to_numpy().reshape(-1, 2)
    cells = column(modelsummary(fit, statistic="conf.int", gof_omit="."))
    assert cells[1::2] == [f"[{low:.3f}, {high:.3f}]" for low, high in limits]


def test_separation_is_noted_under_the_table():
    with pytest.warns(RglmWarning):
        separated = glm("y ~ x", pd.DataFrame({"y": [0, 0, 1, 1], "x": [1, 2, 3, 4]}))
    assert "(2): Separation" in modelsummary(LOGIT, separated).to_markdown()


@pytest.mark.parametrize(
    ("models", "arguments", "message"),
    [
        ([], {}, "at least one"),
        ([LOGIT, CARS], {}, "not a DataFrame"),
        ([LOGIT], {"statistic": "se"}, "std.error"),
        ([LOGIT], {"exponentiate": [True, False]}, "2 values for 1"),
        ([LOGIT], {"coef_rename": {"wtt": "Weight"}}, "Did you mean 'wt'"),
        ([LINE], {"coef_rename": {"wt": "hp"}}, "both labelled 'hp'"),
        ([LOGIT], {"coef_omit": "(Int"}, "regular expression"),
        ([LOGIT], {"fmt": "two"}, "fmt must"),
        ([LINE], {"vcov": LOGIT.vcov()}, "covariance matrix of"),
        ([LOGIT], {"vcov": vcovHC, "ci_method": "profile"}, "cannot use vcov"),
    ],
)
def test_mistakes_are_named(models, arguments, message):
    with pytest.raises(RglmError, match=message):
        modelsummary(*models, **arguments)


@pytest.mark.parametrize("complete", [True, False])
def test_a_plain_covariance_may_have_or_lack_the_aliased_coefficients(complete):
    fit = lm("mpg ~ wt + I(2 * wt) + hp", CARS)
    assert column(modelsummary(fit, vcov=fit.vcov(complete).to_numpy())) == column(modelsummary(LINE))


def test_matched_sets_count_their_controls_too(tmp_path):
    fit = rglm.clogit("case ~ induced + strata(stratum)", data("infert"))
    assert dict(modelsummary(fit).to_frame().to_numpy())["Num.Obs."] == "248"
    fit.save(tmp_path / "fit.rglm")
    assert rglm.tbl_regression(rglm.load_model(tmp_path / "fit.rglm")).to_frame().N[0] == "248"


def test_the_criterion_of_reml_is_not_called_a_deviance():
    fits = [rglm.lmer("Reaction ~ Days + (1 | Subject)", data("sleepstudy"), REML=it) for it in (True, False)]
    assert modelsummary(fits).to_frame().iloc[-1].tolist() == ["Deviance", "", "1794.08"]


@pytest.mark.parametrize("fmt", [1, "%.1f", "{:.1f}".format])
def test_no_format_shows_a_p_value_as_zero(fmt):
    assert column(modelsummary(LOGIT, fmt=fmt, statistic="p.value"))[1] == "(<0.1)"


def test_a_table_of_tests_cannot_be_profiled():
    with pytest.raises(RglmError, match="applies to a model"):
        rglm.tidy(rglm.coeftest(LOGIT), conf_int=True, conf_method="profile")

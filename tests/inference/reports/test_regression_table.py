import io
import sys
from xml.etree import ElementTree

import docx
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import rglm
from rglm import RglmError, RglmWarning, as_data_frame, glm, tbl_merge, tbl_regression, tbl_uvregression

BIRTHS = rglm.data("birthwt").assign(race=lambda d: rglm.factor(d.race, labels=["white", "black", "other"]))
FIT = glm("low ~ race + smoke", BIRTHS)


def cells(table):
    return table.to_frame().to_numpy().tolist()


def labels(table):
    return [row[0] for row in cells(table)]


def words(table):
    return " ".join(repr(table).split())


def in_word(table):
    table.to_docx(file := io.BytesIO())
    return docx.Document(file)


def test_crude_beside_adjusted_shares_counts_that_agree():
    crude = tbl_uvregression(
        BIRTHS, "low", include=["smoke", "ht"], exponentiate=True, label={"ht": "Pressure"}
    )
    both = tbl_merge({"Crude": crude, "Adjusted": tbl_regression(FIT, {"smoke": "Smoker"}, True, vcov="HC0")})
    assert labels(both) == ["Smoker", "Pressure", "race", "white", "black", "other"]
    assert cells(both)[3] == ["white", "96", "23", "", "", "Reference", ""]
    assert "Crude: Intervals: profile-likelihood." in words(both)
    assert "Adjusted: Intervals: Wald. P-values: Wald tests. Standard errors: robust (HC0)." in words(both)
    fewer = tbl_regression(FIT.update(subset="age > 20"))
    frame = tbl_merge([tbl_regression(FIT), fewer]).to_frame()
    assert list(frame[["Table 1 N", "Table 2 N"]].iloc[-1]) == ["189", str((BIRTHS.age > 20).sum())]


def test_merged_tables_keep_their_own_reference_levels():
    other = tbl_regression(glm('low ~ relevel(race, "other")', BIRTHS))
    rows = as_data_frame(tbl_merge([tbl_regression(FIT, include="race"), other])).set_index("label")
    assert (rows.reference_row_1.idxmax(), rows.reference_row_2.idxmax()) == ("white", "other")


def test_the_datas_labels_serve_unless_others_are_given(tmp_path):
    BIRTHS.to_stata(tmp_path / "births.dta", variable_labels={"lwt": "Weight", "age": "Age", "ftv": "Visits"})
    labelled = rglm.read_dta(tmp_path / "births.dta").query("age > 15").assign(other=1)
    assert labels(tbl_uvregression(labelled, "low", include="age")) == ["Age"]
    fit = glm("low ~ log(lwt) + age + poly(ftv, 2)", labelled)
    assert labels(tbl_regression(fit, {"age": "Years"}, True)) == [
        "log(Weight)",
        "Years",
        "Visits (polynomial, 2 df)",
    ]


def test_other_codings_have_no_reference_row_and_say_what_they_are():
    ordered = tbl_regression(glm("low ~ ordered(race)", BIRTHS))
    assert labels(ordered) == ["race", "Linear trend", "Quadratic trend"] and "trends" in words(ordered)
    helmert = tbl_regression(FIT.update(contrasts={"race": "contr.helmert"}))
    assert labels(helmert)[1:3] == ["Contrast 1", "Contrast 2"]
    alone = tbl_regression(glm("low ~ 0 + race", BIRTHS), exponentiate=True)
    assert_allclose(as_data_frame(alone).estimate[1:], [23 / 73, 11 / 15, 25 / 42], 1e-6)
    assert "baseline of its own" in words(alone)
    assert not any("Reference" in words(table) for table in (ordered, helmert, alone))
    given = tbl_regression(FIT.update(contrasts={"race": [[0, 1], [0, 0], [1, 0]]}), include="race")
    white, black, other = as_data_frame(tbl_regression(FIT)).estimate.fillna(0)[1:4]
    assert_allclose(as_data_frame(given).estimate[1:], [white - black, np.nan, other - black], 1e-6)


def test_only_an_interaction_with_its_margins_is_a_ratio_of_ratios():
    crossed, nested = (
        tbl_regression(glm(f"low ~ race {sign} smoke", BIRTHS), exponentiate=True) for sign in "*/"
    )
    assert "ratio of ratios" in words(crossed) and "at race = white and at smoke = 0" in words(crossed)
    assert "ratio of ratios" not in words(nested) and labels(nested)[-3] == "white × smoke"


def test_faults_are_under_the_table_and_no_number_is_made_up():
    rows = {"y": [0, 1, 0, 1, 1, 1], "x": [0, 0, 0, 1, 1, 1], "z": [1, 2, 3, 1, 2, 3]}
    with pytest.warns(RglmWarning, match="Separation"):
        table = tbl_uvregression(rows, "y", exponentiate=True, conf_method="wald")
    assert cells(table)[0] == ["x", "6", "4", "∞ (0, ∞)", ""] and "x: Separation" in words(table)
    assert cells(tbl_regression(glm("low ~ smoke + I(2 * smoke)", BIRTHS)))[1][3] == "aliased"


def test_a_saved_model_has_no_counts_by_level(tmp_path):
    FIT.save(tmp_path / "fit.json")
    table = tbl_regression(rglm.load_model(tmp_path / "fit.json"))
    assert [row[1] for row in cells(table)] == ["189", "", "", "", "189"] and "Intervals: Wald" in words(
        table
    )


def test_crude_models_take_a_method_and_leave_out_its_columns():
    rates = BIRTHS[["ftv", "smoke", "lwt"]].rename(columns={"smoke": "smokes {y}"})
    arguments = {"family": "poisson", "offset": "log(lwt)"}
    table = tbl_uvregression(rates, "ftv", method_args=arguments, exponentiate=True)
    totals = BIRTHS.groupby("smoke")[["ftv", "lwt"]].sum()
    assert labels(table) == ["smokes {y}"] and "IRR (95% CI)" in words(table)
    assert_allclose(as_data_frame(table).estimate, (totals.ftv / totals.lwt).pct_change()[1] + 1, 1e-6)
    assert labels(tbl_uvregression(BIRTHS, "low", include="ht", formula="{y} ~ {x} + age")) == ["ht"]


def test_names_stay_text_in_every_format():
    name = r"<b>a|b_1 & 5% \x</b>"
    one = tbl_regression(
        glm("low ~ g", BIRTHS.assign(g=BIRTHS.smoke.map({0: "!\x07", 1: name}))), {"g": name}
    )
    table = tbl_merge([one], name, title=name)
    assert table.to_markdown().count(r"&lt;b&gt;a\|b\_1 &amp; 5% \\x&lt;/b&gt;") == 5
    assert table.to_latex().count(r"a\textbar{}b\_1 \& 5\% \textbackslash{}x") == 4
    page = ElementTree.fromstring(table._repr_html_().replace("<br>", "").replace("\x07", ""))
    assert list(page.itertext()).count(name) == 4
    document = in_word(table)
    assert document.paragraphs[0].text == name
    assert [row.cells[0].text for row in document.tables[0].rows] == ["", "Characteristic", name, "! ", name]


def test_word_holds_the_cells_and_notes_and_turns_the_page_if_it_must(monkeypatch):
    table, models = tbl_regression(FIT, exponentiate=True), rglm.modelsummary(FIT, FIT)
    for each in (table, models):
        document = in_word(each)
        assert [[cell.text for cell in row.cells] for row in document.tables[0].rows][1:] == cells(each)
        assert "model-based" in document.paragraphs[-1].text
    pages = [in_word(tbl_merge([table] * count)).sections[0] for count in (2, 4)]
    assert [page.page_width > page.page_height for page in pages] == [False, True]
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(ImportError, match=r"rglm\[word\]"):
        table.to_docx(io.BytesIO())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tbl_regression(FIT, {"smok": "Smoker"}), "Did you mean 'smoke'"),
        (lambda: tbl_regression(FIT, include=["rac"]), "Did you mean 'race'"),
        (lambda: tbl_regression(FIT, vcov="HC0", conf_method="profile"), "cannot use vcov"),
        (lambda: tbl_merge([]), "at least one"),
        (lambda: tbl_merge([tbl_regression(FIT)], ["a", "b"]), "2 headings for 1"),
        (lambda: tbl_uvregression(BIRTHS, "low", formula="low ~ age"), "place for both"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(RglmError, match=message):
        call()


def test_each_part_and_kind_names_its_own_ratio():
    for fit, event in ((rglm.hurdle, "a count above zero"), (rglm.zeroinfl, "an excess zero")):
        shown = labels(tbl_regression(fit("ftv ~ age | smoke", BIRTHS), exponentiate=True))
        assert shown == ["Count part: rate ratio", "age", f"Zero part ({event}): odds ratio", "smoke"]
    for method, heading in (("logistic", "OR (95% CI)"), ("probit", "exp(Beta) (95% CI)")):
        fit = rglm.polr("Sat ~ Infl", rglm.data("housing"), weights="Freq", method=method)
        table = tbl_regression(fit, exponentiate=True, intercept=True, conf_method="wald")
        assert heading in table.to_frame() and labels(table)[-1] == "exp(Medium|High)"
    matched = tbl_regression(rglm.clogit("case ~ induced + strata(stratum)", rglm.data("infert")))
    assert cells(matched)[0][:3] == ["induced", "248", "83"]


def test_wald_limits_of_a_mixed_model_have_the_degrees_of_freedom_of_its_tests():
    fit = rglm.lmer("mpg ~ wt + I(cyl > 5) + (1 | cyl)", rglm.data("mtcars"))
    found = as_data_frame(tbl_regression(fit, conf_method="wald"))[["conf.low", "conf.high"]].dropna()
    assert_allclose(found, [[-4.944177, -2.019398], [-17.30766, 7.426801]], rtol=1e-3)  # broom.mixed


def test_levels_without_events_do_not_make_a_large_table_profile_them_all():
    rows = np.arange(3000)
    with pytest.warns(RglmWarning, match="Separation"):
        fit = glm("y ~ factor(area)", {"area": rows // 10, "y": (rows % 10 < 2) & (rows < 2900)})
    table = tbl_regression(fit)
    assert "Intervals: Wald" in str(table)
    assert_allclose(as_data_frame(table)["conf.high"].dropna().iloc[0], 1.959964 * np.sqrt(1.25), rtol=1e-4)


def test_crude_estimates_of_a_survey():
    design = rglm.svydesign("~ 1", weights="~ gear", data=rglm.data("mtcars")[["am", "wt", "gear"]])
    table = tbl_uvregression(design, "am", method=rglm.svyglm, method_args={"family": rglm.quasibinomial})
    found = as_data_frame(table)[["estimate", "std.error", "p.value"]]
    assert_allclose(found, [[-3.979047326, 1.595465485, 0.01837112559]], rtol=1e-5)  # survey
    with pytest.raises(RglmError, match="method=svyglm"):
        tbl_uvregression(design, "am")


def test_a_poisson_model_of_events_gives_risk_ratios_unless_it_has_an_exposure():
    risks = BIRTHS.groupby("smoke").low.mean()
    for fit in glm("low ~ smoke", BIRTHS, "poisson"), rglm.geeglm("low ~ smoke", "poisson", BIRTHS, id="age"):
        table = tbl_regression(fit, exponentiate=True)
        assert "RR = risk ratio" in words(table)
        assert_allclose(as_data_frame(table)["estimate"], risks[1] / risks[0], rtol=1e-6)
    rates = glm("low ~ smoke + offset(log(age))", BIRTHS, "poisson")
    assert "IRR = rate ratio" in words(tbl_regression(rates, exponentiate=True))


def test_the_last_level_of_sum_contrasts_has_satterthwaites_test_too():
    """Which level is the last is arbitrary, so its row is the one that it has as the first."""
    rows, tables = rglm.data("warpbreaks").assign(loom=np.arange(54) // 3), []
    for levels in (["L", "M", "H"], ["H", "M", "L"]):
        rows["tension"] = rglm.factor(rows["tension"], levels)
        fit = rglm.lmer("breaks ~ C(tension, contr.sum) + (1 | loom)", rows)
        tables.append(as_data_frame(tbl_regression(fit)).set_index("label"))
    last, first = (table.loc["H", ["conf.low", "conf.high", "p.value"]].astype(float) for table in tables)
    assert_allclose(last, first, rtol=1e-4)


@pytest.mark.parametrize("verb", [tbl_regression, rglm.plot_forest])
def test_a_model_without_coefficients_is_refused(verb):
    with pytest.raises(RglmError, match="no coefficients"):
        verb(glm("low ~ 0", BIRTHS))


def test_a_forest_leaves_out_a_model_without_coefficients():
    assert rglm.plot_forest([glm("low ~ 0", BIRTHS), FIT], ax=Figure().subplots()).get_yticklabels()

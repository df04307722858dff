"""clogit, svyglm, geeglm and tweedie: R's answers on random problems, mathematics, and their faults."""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models.design_problems import problem, verdict
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp

from rglm import (
    AIC,
    QIC,
    Anova,
    Gamma,
    RglmError,
    RglmWarning,
    anova,
    avg_predictions,
    binomial,
    check_overdispersion,
    clogit,
    coef,
    data,
    dispersiontest,
    drop1,
    geeglm,
    glm,
    hoslem_test,
    load_model,
    lrtest,
    polr,
    predict,
    quasibinomial,
    step,
    summary,
    svydesign,
    svyglm,
    tweedie,
    vcov,
)

ANSWERS = [
    json.loads(line) for line in (Path(__file__).parent / "design_answers.jsonl").read_text().splitlines()
]
infert, bacteria, sprays = data("infert"), data("bacteria"), data("InsectSprays")


def clustered(count, size, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"id": np.repeat(range(count), size), "t": np.tile(range(size), count)})
    d["x"], d["w"], d["s"] = rng.normal(size=len(d)), rng.uniform(1, 9, len(d)), d.id % 3
    d["m"] = d.x + rng.normal(size=count)[d.id] + rng.logistic(size=len(d))
    return d.assign(y=1 * (d.m > 0), name="subject" + d.id.astype(str))


FITS = {
    "clogit": lambda d, terms="x": clogit(f"y ~ {terms} + strata(name)", d),
    "svyglm": lambda d, terms="x": svyglm(f"y ~ {terms}", svydesign("name", weights="w", data=d), binomial),
    "geeglm": lambda d, terms="x": geeglm(f"y ~ {terms}", binomial, d, id="name", waves="t", corstr="ar1"),
}


@pytest.mark.parametrize(("kind", "seed", "answer"), ANSWERS, ids=[f"{k}{s}" for k, s, _ in ANSWERS])
def test_a_random_problem_stands_up_to_r(kind, seed, answer):
    assert not verdict(problem(kind, seed), answer).isupper()


@pytest.mark.parametrize("kind", FITS)
def test_the_order_of_rows_and_the_origin_of_a_predictor_do_not_matter(kind):
    d = clustered(40, 5)
    fit, other = FITS[kind](d), FITS[kind](d.sample(frac=1, random_state=1).eval("x = x + 1e6"))
    assert_allclose(other.coef()["x"], fit.coef()["x"], rtol=1e-7)
    assert_allclose(other.standard_errors()[-1], fit.standard_errors()[-1], rtol=1e-7)


@pytest.mark.parametrize("kind", FITS)
def test_a_factor_kept_as_codes_gives_what_its_dummies_give(kind):
    d = clustered(300, 6).assign(g=lambda d: d.index * 7 % 41)
    dummies = pd.get_dummies(d.g, prefix="g", drop_first=True, dtype=float)
    coded, plain = FITS[kind](d, "x + factor(g)"), FITS[kind](d.join(dummies), " + ".join(["x", *dummies]))
    assert coded.observations.rows.layout.sizes
    assert_allclose(coded.coef(), plain.coef(), atol=1e-8)
    assert_allclose(vcov(coded), vcov(plain), atol=1e-8)


@pytest.mark.parametrize("kind", FITS)
def test_separation_is_named(kind):
    d = clustered(40, 5).assign(rare=lambda d: 1 * ((d.y == 1) & (d.id < 6)))
    with pytest.warns(RglmWarning) as caught:
        fit = FITS[kind](d, "x + rare")
    assert "Infinite coefficients: rare" in str(caught[0].message)
    assert "Separation" in repr(fit) and "Separation" in repr(summary(fit))


@pytest.mark.parametrize("kind", FITS)
def test_a_dask_frame_is_refused(kind):
    frame = pytest.importorskip("dask.dataframe").from_pandas(clustered(9, 4), npartitions=2)
    with pytest.raises(RglmError, match=r"no Dask frame.*compute"):
        FITS[kind](frame)


@pytest.mark.parametrize("kind", FITS)
def test_a_file_names_no_cluster_and_does_not_grow(kind, tmp_path):
    for count in (30, 600):
        (fit := FITS[kind](clustered(count, 4))).save(tmp_path / f"{count}.json")
    small, large = ((tmp_path / f"{count}.json").read_text() for count in (30, 600))
    assert "subject" not in large and len(large) < len(small) + 100
    assert repr(summary(load_model(tmp_path / "600.json"))) == repr(summary(fit))


def test_identifiers_typed_in_a_design_or_in_strata_are_not_saved(tmp_path):
    d, listed = clustered(40, 4), f"id %in% c({', '.join(str(n * n % 37) for n in range(18))})"
    part = svydesign("id", weights="w", data=d).subset(listed)
    for fit in (svyglm("m ~ x", part), clogit(f"y ~ x + strata(t, {listed})", d)):
        with pytest.raises(RglmError, match="cannot be saved"):
            fit.save(tmp_path / "model.json")


@pytest.mark.parametrize("kind", ["svyglm", "geeglm"])
@pytest.mark.parametrize("verb", [AIC, lrtest, drop1, step])
def test_likelihood_verbs_name_the_wald_test(kind, verb):
    with pytest.raises(RglmError, match=r"Wald.*waldtest"):
        verb(FITS[kind](clustered(20, 4)))


@pytest.mark.parametrize("kind", ["svyglm", "geeglm"])
@pytest.mark.parametrize("check", [check_overdispersion, dispersiontest, hoslem_test])
def test_checks_that_take_the_rows_as_independent_refuse(kind, check):
    with pytest.raises(RglmError, match=kind):
        check(FITS[kind](clustered(20, 4)).update("t ~ x", family="poisson"))


def test_classes_have_no_overdispersion():
    with pytest.raises(RglmError, match="has classes"):
        check_overdispersion(polr("factor(parity) ~ age", infert))


# Matched sets


def test_the_recursion_gives_what_listing_every_choice_gives():
    d = clustered(12, 7)
    fit, total, variance, chances = FITS["clogit"](d), 0, 0, []
    for _, rows in d.groupby("id"):
        ways = np.array([np.isin(range(7), way) for way in itertools.combinations(range(7), rows.y.sum())])
        sums, slope = ways @ rows.x.to_numpy(), fit.coef()["x"]
        odds = np.exp(slope * sums - logsumexp(slope * sums))
        total += slope * (rows.x @ rows.y) - logsumexp(slope * sums)
        variance += odds @ (sums - odds @ sums) ** 2
        chances += list(odds @ ways)
    assert_allclose([fit.logLik(), vcov(fit).iloc[0, 0]], [total, 1 / variance], rtol=1e-10)
    assert_allclose(predict(fit, type="expected"), chances, atol=1e-12)


def test_a_set_with_more_choices_than_a_float_holds():
    d = pd.DataFrame({"y": np.repeat([1, 1, 0, 0], [400, 200, 250, 450]), "set": 1})
    d["x"] = np.repeat([1, 0, 1, 0], [400, 200, 250, 450])
    fit, k = clogit("y ~ x + strata(set)", d), np.arange(601)
    # The exposed cases are Fisher's noncentral hypergeometric, whose mean is their number at the maximum.
    logs = k * fit.coef()["x"] - gammaln([k + 1, 651 - k, 601 - k, 51 + k]).sum(axis=0)
    assert np.exp(logs - logsumexp(logs)) @ k == pytest.approx(400, rel=1e-9)


def test_the_last_term_can_go():
    fit = clogit("case ~ induced + strata(stratum)", infert)
    null = -82 * np.log(3) - np.log(2)
    assert drop1(fit)["AIC"].iloc[1] == pytest.approx(-2 * null)
    assert lrtest(fit)["LogLik"].iloc[1] == pytest.approx(null)
    assert Anova(fit, test="LR")["LR Chisq"].iloc[0] == pytest.approx(2 * (fit.logLik() - null))
    assert "Null model" in repr(step(fit, trace=0))


def test_models_on_other_sets_do_not_compare():
    fit = clogit("case ~ induced + spontaneous + strata(stratum)", infert)
    shuffled = clogit("case ~ induced + strata(-stratum)", infert.sample(frac=1, random_state=0))
    assert anova(shuffled, fit)["Df"].iloc[1] == 1
    for verb in (anova, lrtest):
        with pytest.raises(RglmError, match="same matched sets"):
            verb(clogit("case ~ induced + strata(education)", infert), fit)


@pytest.mark.parametrize(
    "sets", ["age > median(age)", "cut(age, 3, labels = FALSE)", "education, age > least", "factor(parity)"]
)
def test_new_rows_find_their_sets_by_what_the_fit_learned(sets):
    least = 30
    fit = clogit(f"case ~ induced + strata({sets})", infert)
    least += 5
    assert_allclose(predict(fit, infert[:4]), predict(fit)[:4])


@pytest.mark.parametrize(("fitted", "given"), [*itertools.permutations([float, "category", str], 2)])
def test_a_set_is_found_as_a_number_or_as_its_label(fitted, given):
    d = infert.assign(g=infert.stratum.astype(int) * 100_000)
    fit, new = clogit("case ~ induced + strata(g)", d.astype({"g": fitted})), d.astype({"g": given})
    assert_allclose(predict(fit, new[::-9]), predict(fit)[::-9])


def test_new_rows_without_a_known_set():
    d = infert.assign(g=infert.stratum.astype(int) + 2.0**52)
    fit = clogit("case ~ induced + strata(g)", d)
    new = d[:3].assign(g=[d.g.iloc[0], np.nan, 7])
    assert_allclose(predict(fit, new, new_levels="na"), [predict(fit).iloc[0], np.nan, np.nan])
    with pytest.raises(RglmError, match="no set with g = 7"):
        predict(fit, new)
    with pytest.raises(RglmError, match="Make it a column"):
        predict(clogit("case ~ induced + strata(rank(age) > 99)", d), d)


def test_the_sample_s_reference_has_the_mean_offset():
    fit = clogit("case ~ induced + offset(log(age)) + strata(stratum)", infert)
    survival_with_se_fit = [-0.14657150041, 0.33300157985, 0.33263348698]
    assert_allclose(predict(fit, reference="sample")[:3], survival_with_se_fit, rtol=1e-6)


def test_what_the_sets_cannot_tell_is_noted():
    notes = summary(clogit("case ~ age + induced + strata(stratum)", infert[2:])).notes
    assert "2 of 83" in notes[0] and "Not estimated: age" in notes[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clogit("case ~ induced", infert), r"strata\(set\)"),
        (lambda: clogit("parity ~ induced + strata(stratum)", infert), "1 for a case"),
        (lambda: clogit("case ~ induced + strata(case)", infert), "None of the 2 sets"),
        (lambda: clogit("case ~ induced + strata(stratum)", infert, weights="age"), "no weights"),
        (lambda: clogit("case ~ induced + strata(education)", infert, method="efron"), "approximation"),
        (lambda: FITS["clogit"](clustered(9, 4)).update(method="best"), "method must be one of"),
        (lambda: FITS["clogit"](clustered(1, 12_000)), "past the limit"),
        (lambda: predict(FITS["clogit"](clustered(9, 4)), clustered(10, 4)), "no set with name = subject9"),
        (lambda: glm("case ~ induced + strata(stratum)", infert), "clogit"),
        (lambda: glm("case ~ induced | age", infert), "glmer.*zeroinfl"),
        (lambda: svyglm("m ~ x", clustered(4, 3)), "svydesign"),
        (
            lambda: svyglm("m ~ x", svydesign("id", None, "s", weights="w", data=clustered(5, 3))),
            "stratum '2'",
        ),
        (lambda: svydesign("t", strata="s", weights="w", data=clustered(6, 3)), "nest=True"),
        (lambda: svydesign("id", fpc="w", data=clustered(6, 3)), "constant"),
        (lambda: svydesign("id", fpc=[3] * 18, data=clustered(6, 3)), "below the number"),
        (lambda: svydesign("id", weights="x", data=clustered(6, 3)), "positive"),
        (lambda: svydesign("id", weights="w", data=clustered(6, 3).assign(id=np.nan)), "ids has missing"),
        (lambda: svydesign("id", strata="~ s + t", weights="w", data=clustered(6, 3)), "interaction"),
        (lambda: geeglm("m ~ x", clustered(6, 3)), "needs id="),
        (lambda: geeglm("m ~ x", clustered(6, 3), id="s", waves="t", corstr="ar1"), "same id and waves"),
        (lambda: geeglm("m ~ x", clustered(6, 3), id="t", waves="name", corstr="ar1"), "order in time"),
        (lambda: geeglm("m ~ x", clustered(4, 31), id="id", corstr="unstructured"), "up to 30 times"),
        (lambda: QIC(glm("y ~ x", clustered(6, 3))), "use AIC"),
        (lambda: glm("count ~ spray", sprays, tweedie(2.5, 0)), "between 1 and 2"),
        (lambda: anova(*(glm("count ~ spray", sprays, tweedie(p, 0)) for p in (1.2, 1.7))), "families"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(RglmError, match=message):
        call()


@pytest.mark.parametrize("kind", FITS)
@pytest.mark.parametrize("start", [np.int64(2**55), np.uint64(2**63)])
def test_long_identifiers_are_not_rounded_together(kind, start):
    d = clustered(30, 4)
    with pytest.raises(RglmError, match=r"In (id|name|strata).*past 2\^53"):
        FITS[kind](d.assign(name=d.id.astype(start.dtype) + start))


# Surveys


def test_a_subset_is_the_whole_design_with_weights_of_zero():
    d = clustered(30, 4)
    design = svydesign("id", strata="s", weights="w", data=d)
    zeroed = svydesign("id", strata="s", weights=d.w * (d.id > 7), data=d)
    assert_allclose(vcov(svyglm("m ~ x", design, subset="id > 7")), vcov(svyglm("m ~ x", zeroed)))


@pytest.mark.parametrize(
    ("term", "in_survey"),
    [
        ("scale(wt)", [-5.5531375256, 0.67121775919]),
        ("I(wt > median(wt))", [-10.228888889, 0.94509463417]),
        ("ns(wt, 2)", [-19.744118217, 3.0102549933]),
        ("cut(wt, 2)", [-10.228888889, 0.94509463417]),
        ("qsec + offset(hp / mean(hp))", [3.0949416888, 0.37263383221]),
    ],
)
def test_terms_are_learned_from_the_rows_of_a_subset(term, in_survey):
    design, formula = svydesign("carb", weights="gear", data=data("mtcars")), f"mpg ~ {term}"
    part = design.subset("am == 1")
    for fit in (
        svyglm(formula, part),
        svyglm(formula, design, subset="am == 1"),
        svyglm(formula, design, subset="vs == 0").update(subset="am == 1"),
        svyglm(formula, design).update(design=part),
        svyglm("mpg ~ 1", part).update(formula),
    ):
        assert_allclose([fit.coef().iloc[1], fit.standard_errors()[1]], in_survey, rtol=1e-8)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_subset_of_a_subset_sees_only_its_rows(library):
    cars = data("mtcars")
    make = getattr(pytest.importorskip(library), "table" if library == "pyarrow" else "DataFrame")
    part = svydesign("~ 1", weights="gear", data=make(cars.to_dict("list"))).subset("am == 1")
    wt = cars.wt.to_numpy()
    heavy = wt > np.median(wt[cars.am == 1])
    for subset in ("wt > median(wt)", heavy, list(heavy[cars.am == 1])):
        assert len(part.subset(subset).weights) == svyglm("mpg ~ wt", part, subset=subset).nobs() == 6
    assert len(part.subset("wt > median(cars$wt)").weights) == 1


def test_the_caller_s_vectors_follow_a_subset():
    d = clustered(30, 4).rename(index="row{}".format)
    d.loc["row50", "m"] = np.nan
    design, rows = svydesign("id", weights="w", data=d), (d.id > 7).to_numpy()
    wanted = svyglm("m ~ scale(x)", design, subset="id > 7", offset="t")
    for v, u in [(d.x.to_numpy(), list(d.t)), (d.x[::-1], d.t[::-1]), (d.x[rows], d.t.to_numpy()[rows])]:
        fit = svyglm("m ~ scale(v)", design, subset="id > 7", offset=u)
        assert_allclose(vcov(pickle.loads(pickle.dumps(fit)).update(". ~ .")), vcov(wanted))
        assert_allclose(wanted.observations.evaluate("v + t"), (d.x + d.t)[rows & d.m.notna()])
        if len(v) == len(d):
            for other in ("id < 20", None):
                assert_allclose(vcov(fit.update(subset=other)), vcov(wanted.update(subset=other)))
    v = d.x.to_numpy()
    mixed = svyglm("m ~ I(v - mean(d$t))", design, subset="t > 0")
    assert_allclose(mixed.coef(), mixed.update("m ~ I(x - 1.5)").coef())


@pytest.mark.parametrize("response", ["m", "ifelse(t == 3, NA, m)"])
def test_a_verb_takes_a_vector_with_the_rows_of_the_sample_or_of_any_subset(response):
    d = clustered(30, 4).set_axis(np.arange(120) // 2)
    fit = svyglm(f"{response} ~ x", svydesign("id", weights="w", data=d).subset("id > 7"), subset="t > 0")
    used = d.query("id > 7 and t > 0" + " and t < 3" * (response != "m"))
    wanted = np.average(fit.fitted(), weights=used.w)
    for rows in d, d.query("id > 7"), d.query("id > 7 and t > 0"), used:
        for given in rows.w, rows.w.to_numpy():
            assert_allclose(avg_predictions(fit, wts=given).estimate, wanted)
    with pytest.raises(RglmError, match="wts has 119 rows"):
        avg_predictions(fit, wts=np.ones(119))


def test_update_keeps_the_rows_of_a_subset():
    d, least = clustered(30, 4), 8
    fit = svyglm("m ~ x", svydesign("id", weights="w", data=d), subset="id >= least")
    least = 20
    assert fit.update(". ~ . + t").nobs() == 88
    assert fit.update(subset="id >= least").nobs() == 4 * (30 - least)


def test_glm_points_survey_weights_to_svyglm():
    with pytest.warns(RglmWarning, match=r"survey weights use svyglm"):
        glm("y ~ x", clustered(9, 4), weights="w")


def test_a_design_without_degrees_of_freedom_says_so():
    with pytest.warns(RglmWarning, match="1 degrees of freedom"):
        fit = svyglm("y ~ x", svydesign("id", weights="w", data=clustered(2, 30)), quasibinomial)
    assert coef(summary(fit))["Pr(>|t|)"].isna().all()


# Repeated measures


def test_a_correlation_out_of_range_gives_way_to_independence():
    d = pd.DataFrame({"id": np.r_[np.repeat(range(20), 2), [20] * 9], "m": np.r_[[3, -3] * 20, range(9)] / 3})
    with pytest.warns(RglmWarning, match="out of range.*independence"):
        fit = geeglm("m ~ 1", d.assign(m=d.m * np.where(d.id == 20, 0.1, 1)), id="id", corstr="exchangeable")
    assert fit.corstr == "independence" and fit.coef().iloc[0] == pytest.approx(1.2 / 49)


@pytest.mark.parametrize("corstr", ["exchangeable", "ar1"])
def test_the_errors_of_scale_and_alpha_are_the_jackknife_s(corstr):
    d = clustered(400, 4).query("x < 1.5").assign(y=lambda d: 1 * (d.m > 1.5))

    def fitted(rows):
        return geeglm("y ~ t", binomial, rows, id="id", waves="t", weights="w", corstr=corstr)

    # Clusters with the same rows have the same influence, so one of each kind is left out.
    d["w"] = 1 + d.id % 2
    kinds = d.groupby("id").apply(lambda rows: str(rows[["t", "y", "w"]].to_numpy()), include_groups=False)
    common = kinds[kinds.map(kinds.value_counts()) >= 12]
    d, fits, counts = d[d.id.isin(common.index)], [], []
    for _, alike in common.groupby(common):
        fit = fitted(d[d.id != alike.index[0]])
        fits.append([fit.dispersion, fit.alpha.iloc[0]])
        counts.append(len(alike))
    jackknife = np.sqrt(np.diag(np.cov(np.transpose(fits), fweights=counts)) * len(common))
    found = summary(fitted(d))
    assert_allclose([found.dispersion.iloc[0, 1], found.corr.iloc[0, 1]], jackknife, rtol=0.1)


def test_rows_of_weight_zero_give_geepack_s_fit_without_them():
    fit = geeglm("y ~ week", binomial, bacteria, id="ID", weights=1 * (np.arange(220) % 7 > 0), corstr="exch")
    assert_allclose([*fit.coef(), *fit.alpha], [1.776927878771, -0.093421831362, 0.16961313932], rtol=1e-7)


@pytest.mark.parametrize("waves", ["t", None])
@pytest.mark.parametrize("corstr", ["independence", "exchangeable", "ar1", "unstructured"])
def test_a_row_of_weight_zero_is_a_missed_visit(corstr, waves):
    d = clustered(60, 5).eval("w = w * (index % 7 > 0) * (id != 3) * (t < 4)")
    fit = geeglm("y ~ x", binomial, d, id="id", waves=waves, weights="w", corstr=corstr)
    without = fit.update(subset="w > 0", waves="t")
    assert fit.corstr == corstr
    assert repr(summary(fit)).partition("Coef")[2] == repr(summary(without)).partition("Coef")[2]
    assert_allclose(QIC(fit), QIC(without))


def test_update_takes_the_one_kind_of_standard_error():
    fit = FITS["geeglm"](clustered(20, 4))
    assert repr(fit.update(std_err="san.se")) == repr(fit)
    with pytest.raises(RglmError, match=r"std_err must be.*san\.se"):
        fit.update(std_err="jack")


def test_a_scale_that_is_one_in_any_sample_has_no_error():
    assert summary(geeglm("y ~ factor(t)", binomial, clustered(30, 4), id="id")).dispersion.iloc[0, 1] == 0


def test_qic_takes_weights_and_the_gamma_s_own_quasi_likelihood():
    d = clustered(30, 4).assign(m=lambda d: np.exp(d.m / 3))
    fit = geeglm("m ~ x", Gamma("log"), d, id="id", weights="w", corstr="exchangeable")
    assert QIC(fit)["Quasi Lik"] == pytest.approx(-d.w @ (d.m / fit.fitted() + np.log(fit.fitted())))


# Tweedie


@pytest.mark.parametrize("powers", [(1.5, 0), (1.5, None), (1, 0.5), (1.2, 1 / 3)])
def test_a_tweedie_fit_saves_and_pickles(powers, tmp_path):
    fit = glm("count ~ spray", sprays, tweedie(*powers))
    fit.save(tmp_path / "model.json")
    for again in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert repr(summary(again)) == repr(summary(fit))
        means = sprays.groupby("spray", observed=True)["count"].transform("mean")
        assert_allclose(predict(again, sprays, type="response"), means, rtol=1e-6)

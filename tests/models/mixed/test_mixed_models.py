"""What lmer and glmer do beyond R's numbers, which tests/parity/cases/random_effects.txt has."""

import json
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models.mixed.mixed_problems import problem
from numpy.testing import assert_allclose

import rglm
from rglm import RglmError, RglmWarning, VarCorr, data, fixef, glmer, glmer_nb, lmer, logLik, predict, ranef

HERE = Path(__file__).parent
SAVED = HERE.parents[1] / "storage" / "version2" / "lmer_with_effects.json"
rng, sleep = np.random.default_rng(2), data("sleepstudy")
subject = sleep.Subject.cat.codes
sleep = sleep.assign(
    row=range(180),
    twin=subject,
    shift=rng.normal(size=18)[subject],
    noise=rng.normal(size=180),
    even=rng.binomial(8, 0.5, 180),
    slow=sleep.Reaction > 300,
)
SLOPES = "Reaction ~ Days + (Days | Subject)"


@pytest.mark.parametrize(("seed", "peers"), json.loads((HERE / "peers.json").read_text()).items())
def test_the_likelihood_is_at_least_that_of_lme4_and_glmmTMB(seed, peers):
    fit = problem(int(seed)).fit()
    assert fit.converged
    assert max(peers) - 1e-4 < logLik(fit) < max(peers) + 1


@pytest.mark.parametrize("time", ["I(1e9 + 1e3 * Days)", "I(Days / 1e12)"])
def test_a_predictors_scale_changes_nothing(time):
    for fit in lmer(SLOPES, sleep, REML=False), glmer("slow ~ Days + (Days | Subject)", sleep, "binomial"):
        moved = fit.update(f". ~ {time} + ({time} | Subject)")
        assert logLik(moved) == pytest.approx(logLik(fit), abs=1e-7)
        assert_allclose(moved.fitted(), fit.fitted(), rtol=1e-4)


@pytest.mark.parametrize("spread", [1, 1e3, 1e6])
def test_a_balanced_design_has_the_variances_of_its_mean_squares(spread):
    y = spread * sleep["shift"] + sleep.noise
    means = y.groupby(subject).mean()
    within = ((y - means[subject].to_numpy()) ** 2).sum() / 162
    fit = lmer("y ~ (1 | Subject)", sleep.assign(y=y))
    assert_allclose(rglm.as_data_frame(VarCorr(fit)).vcov, [means.var() - within / 10, within], rtol=1e-6)
    assert rglm.tidy(fit, effects="fixed").df[0] == pytest.approx(17, rel=1e-4)


def test_huge_counts_leave_the_groups_means_to_decide():
    counts = rng.poisson(1e8 * np.exp(sleep["shift"]))
    fit, logs = glmer("k ~ (1 | Subject)", sleep.assign(k=counts), "poisson"), sleep["shift"][::10]
    assert VarCorr(fit)["Subject"].iloc[0, 0] == pytest.approx(logs.var(ddof=0), rel=1e-3)
    assert fit.standard_errors() == pytest.approx(logs.std(ddof=0) / 18**0.5, rel=1e-3)


def test_a_variance_of_zero_is_reached_exactly_and_gives_the_plain_model():
    with pytest.warns(RglmWarning, match=r"singular.*\(1 \| Subject\) is zero"):
        fit = glmer("even ~ Days + (1 | Subject)", sleep, "poisson")
    plain = rglm.glm("even ~ Days", sleep, "poisson")
    assert rglm.isSingular(fit) and VarCorr(fit)["Subject"].iloc[0, 0] == 0
    assert logLik(fit) == pytest.approx(logLik(plain), abs=1e-8)
    assert_allclose(fit.vcov(), plain.vcov(), rtol=1e-3)


def test_profile_limits_are_those_of_lme4():
    from_r = {
        ".sig01": [14.3813850, 37.7158318],
        ".sig02": [3.8011641, 8.7533831],
        ".sig03": [-0.4815008, 0.6849863],
        ".sigma": [22.8982669, 28.8579965],
        "Days": [7.3586533, 13.5759188],
    }
    assert_allclose(rglm.confint(lmer(SLOPES, sleep), list(from_r)), list(from_r.values()), rtol=1e-4)


@pytest.mark.parametrize("unit", [1, 1e-4, 1e6])
def test_the_size_of_the_weights_moves_only_the_limits_of_sigma(unit):
    from_r = np.array([[11.947555, 44.425582], [3.7805059, 9.3328386], [55.778740, 70.296267]])
    fit = lmer(SLOPES, sleep, weights=unit * (1 + sleep.Days))
    limits = rglm.confint(fit, [".sig01", ".sig02", ".sigma"])
    assert_allclose(limits, from_r * [[1], [1], [unit**0.5]], rtol=1e-4)


def test_rows_of_weight_zero_count_for_nothing():
    fit, fewer = lmer(SLOPES, sleep, weights="as.numeric(row > 14)"), lmer(SLOPES, sleep[15:])
    assert logLik(fit) == pytest.approx(logLik(fewer)) and fit.nobs() == 165
    assert_allclose(ranef(fit)["Subject"], np.vstack([[0, 0], ranef(fewer)["Subject"]]), rtol=1e-5)


@pytest.mark.parametrize("group", ["twin", "factor(twin)", "paste0('p', twin)", "cut(row, 18)", "day"])
def test_a_group_may_be_of_any_type_and_new_rows_find_it(group):
    frame = sleep.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(subject, unit="D"))
    fit = lmer(f"Reaction ~ Days + (Days | {group})", frame)
    assert logLik(fit) == pytest.approx(-871.814136)
    assert_allclose(predict(fit, frame[95:105]), fit.fitted()[95:105])


def test_a_missing_group_has_no_prediction_unless_new_levels_are_allowed():
    fit, new = lmer(SLOPES, sleep), {"Days": [0, 0], "Subject": [308, None]}
    assert list(predict(fit, new).isna()) == [False, True]
    assert predict(fit, new, allow_new_levels=True)[1] == pytest.approx(fixef(fit)["(Intercept)"])


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (
            lambda: glmer("slow ~ I(slow & Days > 8) + (1 | Subject)", sleep, "binomial"),
            r"Days > 8\)TRUE \(\+Inf",
        ),
        (lambda: glmer("I(shift > 0) ~ Days + (1 | Subject)", sleep, "binomial"), "never varies.*Subject"),
        (lambda: lmer("Reaction ~ Subject + (1 | Subject)", sleep), r"do not determine.*\(1 \| Subject\)"),
        (lambda: lmer("Reaction ~ Days + I(2 * Days) + (1 | Subject)", sleep), r"dropped: I\(2 \* Days\)"),
        (lambda: glmer_nb("I(even + twin) ~ (1 | Subject)", sleep), "theta is infinite"),
    ],
)
def test_faults_are_named(fit, message):
    with pytest.warns(RglmWarning, match=message):
        model = fit()
    assert model.faults()[0][:30] in repr(model.summary())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lmer("Reaction ~ Days", sleep), "no random term"),
        (lambda: lmer(SLOPES, sleep[:10]), "Subject has one"),
        (lambda: lmer(SLOPES, sleep, subset="Days < 2"), r"\(Days \| Subject\) has 36 random effects for 36"),
        (lambda: lmer("Reaction ~ (Days + I(2 * Days) | Subject)", sleep), "collinear"),
        (lambda: lmer("I(Days / 3) ~ Days + (1 | Subject)", sleep), "exactly"),
        (lambda: lmer(SLOPES, sleep).update(REML="no"), "REML"),
        (lambda: glmer(SLOPES, sleep, "Gamma"), "lmer"),
        (lambda: glmer("slow ~ (Days | Subject)", sleep, "binomial", nAGQ=5), "single random effect"),
        (lambda: predict(lmer(SLOPES, sleep), {"Days": 1}), "no column 'Subject'"),
        (lambda: predict(lmer(SLOPES, sleep), re_form="~ (1 | row)"), "not one of the model's"),
        (lambda: fixef(rglm.lm("Reaction ~ Days", sleep)), "random effects"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RglmError, match=message):
        call()


def test_a_dask_frame_is_refused():
    frames = pytest.importorskip("dask.dataframe")
    with pytest.raises(RglmError, match="compute"):
        lmer(SLOPES, frames.from_pandas(sleep, 2))


def test_only_crossed_factors_have_a_limit():
    rows = np.arange(24_000)
    frame = pd.DataFrame({"a": rows // 2, "b": rows // 4, "c": rows % 5999})
    frame["y"] = sum(rng.normal(size=len(rows))[codes] for codes in (rows, frame.a, frame.b))
    found = rglm.as_data_frame(VarCorr(lmer("y ~ (1 | b) + (1 | a)", frame)))
    assert_allclose(found.vcov, 1, atol=0.1)
    with pytest.raises(RglmError, match="5,999 random effects of c are crossed with a"):
        lmer("y ~ (1 | a) + (1 | c)", frame)


def test_models_that_are_not_nested_get_no_p_value():
    by_day, slopes = lmer("Reaction ~ Days + (1 | I(row %/% 20))", sleep, False), lmer(SLOPES, sleep, False)
    with pytest.warns(RglmWarning, match="not nested"):
        assert rglm.anova(by_day, slopes)["Pr(>Chisq)"].isna().all()
    plain = rglm.lm("Reaction ~ Days", sleep)
    assert rglm.anova(plain, slopes).equals(rglm.anova(slopes, plain))


def test_a_comparison_says_when_it_refits(capsys):
    fit = lmer(SLOPES, sleep)
    assert rglm.drop1(fit)["AIC"].iloc[0] == pytest.approx(1763.9393)
    assert "refitting model(s) with ML" in capsys.readouterr().err


def test_average_effects_say_that_they_are_for_a_typical_group():
    assert "every random effect is zero" in repr(rglm.avg_slopes(lmer(SLOPES, sleep)))


def test_a_file_names_the_groups_only_if_asked(tmp_path):
    frame, path = sleep.assign(Subject="person " + sleep.Subject.astype(str)), tmp_path / "m.json"
    fit = lmer(SLOPES, frame)
    fit.save(path)
    assert "person" not in path.read_text()
    with pytest.raises(RglmError, match="ranef=True"):
        predict(rglm.load_model(path), frame)
    fit.save(path, ranef=True)
    assert_allclose(predict(rglm.load_model(path), frame), fit.fitted())


def test_a_file_with_effects_keeps_loading():
    loaded = rglm.load_model(SAVED)
    assert_allclose(ranef(loaded)["Subject"].loc["308"], [2.2586, 9.199], rtol=1e-4)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("estimated", [0, 2]),
        ("n_groups.Subject", 17),
        ("formula", "Reaction ~ Days"),
        ("estimate.term_covariances", [[1.0]]),
        ("levels.Subject.table", [[0] * 18]),
        ("levels.Subject.table", [list(range(1, 19))]),
        ("family.name", "poisson"),
    ],
)
def test_fields_that_disagree_are_refused(path, value, tmp_path):
    fields, (*outer, last) = json.loads(SAVED.read_text()), path.split(".")
    reduce(dict.get, outer, fields)[last] = value
    (tmp_path / "m.json").write_text(json.dumps(fields))
    with pytest.raises(RglmError, match="damaged"):
        rglm.load_model(tmp_path / "m.json")


def test_the_caterpillar_plot_sorts_the_groups_and_draws_their_intervals():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = rglm.plot(ranef(lmer(SLOPES, sleep)))
    first = figure.axes[0]
    assert [label.get_text() for label in first.get_yticklabels()][::17] == ["309", "337"]
    assert_allclose(
        first.collections[0].get_segments()[0][:, 0], -40.3987 + np.array([-1.96, 1.96]) * 12.071, rtol=1e-3
    )
    pyplot.close(figure)


def test_an_aliased_column_leaves_the_profile_intervals_as_they_are():
    with pytest.warns(RglmWarning, match="rank deficient"):
        fit = lmer("Reaction ~ Days + I(2 * Days) + (1 | Subject)", sleep)
    assert_allclose(rglm.confint(fit, "Days"), [[8.88655096, 12.048021]], rtol=1e-5)


@pytest.mark.parametrize(
    ("random", "change", "in_lme4"),
    [
        ("(Days || Subject)", "- (0 + Days | Subject)", -893.2325427),
        ("(Days || Subject)", "- (Days - 1 | Subject)", -893.2325427),
        ("(Days || Subject)", "- (1 | Subject)", -883.26251374),
        ("(Days || Subject)", "- (Days || Subject) + (1 | Subject)", -893.2325427),
        ("(1 | Subject) + (0 + Days | Subject)", "- (Days || Subject) + (1 | Subject)", -893.2325427),
        ("(Days | Subject)", "- (1 + Days | Subject) + (1 | Subject)", -893.2325427),
        ("(1 | Subject/late)", "- (1 | late:Subject)", -893.2325427),
        ("(1 | Subject/late)", "- ((1 | Subject:late))", -893.2325427),
    ],
)
def test_a_random_term_is_subtracted_however_it_is_spelt(random, change, in_lme4):
    fit = lmer(f"Reaction ~ Days + {random}", sleep.assign(late=sleep.Days > 4))
    assert logLik(fit.update(f". ~ . {change}")) == pytest.approx(in_lme4, abs=1e-6)
    assert rglm.lrtest(fit, f". ~ . {change}")["#Df"].iloc[1] == 4


def test_an_absent_random_term_cannot_be_subtracted():
    with pytest.raises(RglmError, match=r"\(0 \+ Days \| Subject\) cannot be.*are \(Days \| Subject\)"):
        lmer(SLOPES, sleep).update(". ~ . - (0 + Days | Subject)")


def test_a_group_that_is_made_from_a_factor_is_found_in_new_rows():
    fit = lmer("Reaction ~ Days + (1 | interaction(factor(twin), slow))", sleep)
    assert_allclose(predict(fit, sleep[::7]), fit.fitted()[::7])


def test_an_excluded_row_has_no_leverage():
    gapped = sleep.assign(Days=sleep.Days.mask(sleep.row == 2))
    fit = lmer("Reaction ~ Days + (1 | Subject)", gapped, na_action="na.exclude")
    assert_allclose(rglm.hatvalues(fit)[1:4], [0.1135019178, np.nan, 0.10603329113], rtol=1e-6)

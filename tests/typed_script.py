"""An analysis as a user types it. CI has basedpyright check it; the types are asserted, not only accepted."""

from typing import assert_type

import pandas as pd
from matplotlib.figure import Figure

from rglm import *
from rglm.contract.log_likelihood import LogLik
from rglm.inference.means.results import Means, MeansList
from rglm.inference.means.table import MeansTable
from rglm.model.prediction import PredictionWithErrors
from rglm.models.glm.summary import GLMSummary
from rglm.printing.report import Report
from rglm.support.arrays import Floats


def analysis() -> None:
    births = assert_type(data("birthwt"), pd.DataFrame)
    fit = assert_type(glm("low ~ age + lwt + smoke", births), GLM)
    small = assert_type(update(fit, ". ~ . - age"), GLM)
    assert_type(summary(fit), GLMSummary)
    assert_type(coef(fit), NamedVector)
    assert_type(coef(summary(fit)), NamedMatrix)
    assert_type(vcov(fit), NamedMatrix)
    assert_type(logLik(fit), LogLik)
    assert_type(AIC(fit), float)
    assert_type(step(fit, trace=0), GLM)
    assert_type(predict(fit, births, type="response"), "pd.Series[float]")
    assert_type(fitted(fit), "pd.Series[float]")
    assert_type(residuals(fit, "pearson"), "pd.Series[float]")
    print(vif(fit), coeftest(fit), coeftest(fit, vcovHC(fit)), confint(fit), confint_default(fit))
    print(anova(small, fit), Anova(fit), drop1(fit), lrtest(small, fit), waldtest(small, fit), pR2(fit))
    print(tidy(fit), glance(fit), augment(fit), hatvalues(fit), cooks_distance(fit), hoslem_test(fit))
    print(avg_slopes(fit), modelsummary(fit).to_markdown(), fit.confusion_matrix(), auc(fit.roc()))
    print(fit.vif(), fit.anova(), fit.tidy(), summary(lm("bwt ~ lwt", births)).r_squared)

    species = multinom("Species ~ Sepal.Width", data("iris"))
    print(Anova(species), tidy(species), predict(species), AIC(species), coef(species))

    line = lm("bwt ~ lwt", births)
    assert_type(fit.predict(births, type="response"), "pd.Series[float]")
    assert_type(line.predict(births), "pd.Series[float]")
    assert_type(fit.predict(births, type="response", se_fit=True), PredictionWithErrors)
    assert_type(predict(line, births, se_fit=True), PredictionWithErrors)
    assert_type(line.predict(births, interval="prediction", level=0.9), pd.DataFrame)
    assert_type(predict(fit, births, interval="confidence", vcov="HC1"), pd.DataFrame)
    assert_type(predict(fit, type="terms"), pd.DataFrame)
    print(exp(confint(fit)), confint(fit).round(2), sigma(line), deviance(fit), df_residual(fit))


def exploring() -> None:
    births = data("birthwt")
    fit = glm("low ~ age + lwt + smoke", births)
    assert_type(pchisq(3.84, df=1, lower_tail=False), float)
    assert_type(plogis(coef(fit)), NamedVector)
    assert_type(qnorm([0.025, 0.975]), Floats)
    assert_type(invlogit(0.5), float)
    assert_type(invlogit(predict(fit)), "pd.Series[float]")
    assert_type(cut(births["age"], 3), pd.Series)
    assert_type(cor(births), NamedMatrix)
    assert_type(cov(births["age"], births["lwt"]), float)
    assert_type(pairs(births), Figure)

    means = assert_type(emmeans(fit, "pairwise ~ smoke"), Means | MeansList[Means])
    assert_type(test(means.contrasts), MeansTable)
    assert_type(pairs(emmeans(fit, "smoke")), Means)
    assert_type(vcov(contrast(emtrends(fit, "smoke", var="age"))), NamedMatrix)

    visits = zeroinfl("ftv ~ age", births)
    assert_type(predict(visits), "pd.Series[float]")
    assert_type(visits.predict(births, type="prob"), pd.DataFrame)
    gee = geeglm("low ~ age", births, binomial, id="race")
    assert_type(gee.predict(births, se_fit=True), PredictionWithErrors)


def scoring(path: str) -> None:
    births, loaded = data("birthwt"), load_model(path)
    assert_type(summary(loaded), Report)
    assert_type(vcov(loaded), NamedMatrix)
    assert_type(AIC(loaded), float)
    print(coef(loaded), deviance(loaded), tidy(loaded), loaded.predict(births, type="response"))
    assert isinstance(loaded, GLM)
    assert_type(predict(loaded, births, type="response"), "pd.Series[float]")


if __name__ == "__main__":
    analysis()
    exploring()

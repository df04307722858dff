"""The main job as a script, to be run by any Python in which rglm is installed."""

import sys

from rglm import anova, binomial, confint_default, data, glm, logLik, predict, summary


def main():
    fit = glm("default ~ balance + student", data("Default"), family=binomial())
    chance = predict(fit, {"balance": 1500, "student": "Yes"}, type="response")
    results = summary(fit), logLik(fit), confint_default(fit), anova(fit), fit.confusion_matrix()
    text = "\n".join(map(repr, results)) + summary(fit).to_markdown()

    # The figures are R's.
    assert abs(chance.iloc[0] - 0.05430945) < 1e-8
    assert "Residual deviance: 1571.7  on 9997  degrees of freedom" in text
    assert "'log Lik.' -785.8408 (df=3)" in text
    assert not {"matplotlib", "dask", "scipy.stats"} & set(sys.modules)
    print("The main job runs.")


if __name__ == "__main__":
    main()

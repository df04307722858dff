"""Who defaults on a credit card? The simulated customers of "An Introduction to Statistical Learning"."""
# ruff: noqa: F403, F405

import numpy as np
import pandas as pd
from lesson import heading, show

from rglm import *

Default = data("Default")

heading("1. 10,000 customers")
show("One in thirty defaults:", summary(Default))

heading("2. Linear beside logistic")
linear = lm('I(default == "Yes") ~ balance', Default)
logistic = glm("default ~ balance", family=binomial, data=Default)
balances = pd.DataFrame({"balance": [0, 1000, 2000, 2500]}, index=["$0", "$1000", "$2000", "$2500"])
chances = cbind(linear=predict(linear, balances), logistic=predict(logistic, balances, type="response"))
show("A straight line gives negative chances, and misses the steep rise:", round(chances, 4))

heading("3. Three predictors")
fit = update(logistic, ". ~ . + income + student")
show("At the same balance a student is the safer customer, and income adds little:", summary(fit))


def odds_ratios(model):
    return round(np.exp(cbind({"odds ratio": coef(model)}, confint(model))).drop("(Intercept)"), 5)


heading("4. Odds ratios, with intervals from the profile likelihood")
show("For one dollar more, they are too near 1 to read:", odds_ratios(fit))
scaled = update(fit, ". ~ scale(balance) + scale(income) + student")
show("For one standard deviation more, they can be compared. It is the same model:", odds_ratios(scaled))

heading("5. Linear discriminant analysis")
discriminant = lda("default ~ balance + student", Default)
guess = predict(discriminant)
counts = table(guess=guess.class_, truth=Default.default)
show("It is right for 97% of customers, but misses most defaults:", counts)
chance = guess.posterior["Yes"]
flagged = chance > 0.2
show("Flagging every chance above 0.2 finds more of them:", table(flagged, truth=Default.default))
of_lda, of_glm = auc(roc(Default.default, chance)), auc(fit.roc())
print(f"\nArea under the ROC curve: {of_lda:.4f} for LDA, {of_glm:.4f} for logistic regression")

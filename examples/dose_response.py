"""Dose and response: logistic regression built up by hand, then judged as a classifier."""
# ruff: noqa: F403, F405

import numpy as np
import pandas as pd
from lesson import heading, own_data, show
from scipy.optimize import minimize

from rglm import *

trial = own_data(__doc__, outcome="response", dose="X", response="Y")
if trial is None:
    set_seed(2024)
    dose = runif(1000, min=0, max=10)
    trial = pd.DataFrame({"dose": dose, "response": rbinom(1000, 1, plogis(-4 + 0.8 * dose))})

heading("1. The share that responds, in bins of the dose")
bins = trial.groupby(cut(trial.dose, 10).rename("bin"), observed=True)
binned = bins.agg(n=("response", "size"), dose=("dose", "mean"), share=("response", "mean"))
binned["logit"] = qlogis(binned.share)
show("Shares level off near 0 and 1. Their log odds, the empirical logits, do not:", binned.round(3))

# A share of 0 or 1 has an infinite logit, which no line can reach.
line = lm("logit ~ dose", binned, subset="is.finite(logit)")
show("A straight line through the logits is a first estimate:", coef(line))

heading("2. Maximum likelihood needs no bins")
fit = glm("response ~ dose", family=binomial, data=trial)
show("glm() uses every row:", summary(fit))


def minus_log_likelihood(beta):
    log_odds = beta[0] + beta[1] * trial.dose
    return -plogis(np.where(trial.response == 1, log_odds, -log_odds), log_p=True).sum()


best = minimize(minus_log_likelihood, x0=[0, 0], method="Nelder-Mead", options={"xatol": 1e-8})
show("A general optimiser finds the same maximum:", round(cbind(by_hand=best.x, glm=coef(fit)), 4))
print(f"\nLog-likelihood: {-best.fun:.3f} by hand, {logLik(fit):.3f} from glm()")

heading("3. Does the dose matter?")
slope = summary(fit).coefficients.loc["dose"]
z = slope["Estimate"] / slope["Std. Error"]
g = fit.null_deviance - fit.deviance
print("\nWald's test divides the slope by its standard error. The G test takes the fall in deviance.\n")
print(f"Wald: z = {z:.2f}, p = {2 * pnorm(-abs(z)):.3g}")
print(f"G test: G = {g:.2f}, p = {pchisq(g, df=1, lower_tail=False):.3g}")
show("Wald intervals:", confint_default(fit))

heading("4. From chances to decisions")
show("Predict a response where its chance is above a half:", fit.confusion_matrix(threshold=0.5).table)
print("\nA higher threshold trades sensitivity for specificity:\n")
for threshold in (0.25, 0.5, 0.75):
    sensitivity, specificity = fit.confusion_matrix(threshold=threshold).byClass.iloc[:2]
    print(f"Above {threshold:.2f}: sensitivity {sensitivity:.3f}, specificity {specificity:.3f}")

heading("5. Against the nearest neighbours, on rows that neither has seen")
set_seed(1)
parts = initial_split(trial, prop=0.7)
train, test = training(parts), testing(parts)
logistic = roc(test.response, predict(update(fit, data=train), test, type="response"))
neighbours = roc(test.response, predict(knn3("factor(response) ~ dose", train, k=5), test)["1"])
show(
    "The ROC curve tries every threshold. Are the areas under the two alike?", roc_test(logistic, neighbours)
)

heading("6. Are the chances themselves right?")
observed, expected = trial.response, fitted(fit)
show("A small p-value would say that they are not:", hoslem_test(observed, expected, g=10))

"""A small clinical study: does a low ankle-brachial index of blood pressure point to vascular disease?"""
# ruff: noqa: F403, F405

import numpy as np
import pandas as pd
from lesson import heading, own_data, show

from rglm import *

patients = own_data(__doc__, outcome="disease", abi="ITB", disease="Vasculopatia")
if patients is None:
    set_seed(7)
    abi = rnorm(40, mean=0.95, sd=0.22).round(2)
    patients = pd.DataFrame({"abi": abi, "disease": rbinom(40, 1, plogis(8 - 9 * abi))})

heading("1. The patients")
show("The index, abi, is the pressure at the ankle over that in the arm:", summary(patients))

heading("2. Why a straight line fails")
line = lm("disease ~ abi", patients)
show("Least squares on an outcome of 0 and 1:", coef(line))
chance = fitted(line)
print(f"\nIts fitted values run from {chance.min():.2f} to {chance.max():.2f}.")
print(f"{(~chance.between(0, 1)).sum()} of {len(patients)} patients get a chance below 0 or above 1.")

heading("3. A straight line for the log odds")
logit = glm("disease ~ abi", family=binomial, data=patients)
show("The logistic curve stays between 0 and 1:", summary(logit))

heading("4. Odds ratios")
# A whole unit of the index spans nearly all patients, so a tenth is the step worth reporting.
per_tenth = np.exp(0.1 * cbind({"odds ratio": coef(logit)}, confint(logit)))
show(
    "A rise of 0.1 multiplies the odds of disease by this, with its profile interval:", per_tenth.loc[["abi"]]
)
show("Wald's interval is rougher in a small study:", np.exp(0.1 * confint_default(logit, "abi")))
intercept, slope = coef(logit)
print(f"\nThe odds are even at an index of {-intercept / slope:.3f}.")

heading("5. Logit beside probit")
probit = update(logit, family=binomial(link="probit"))
show("The two links put the coefficients on different scales:", cbind(logit=coef(logit), probit=coef(probit)))
typical = pd.DataFrame({"abi": patients.abi.quantile([0.1, 0.3, 0.5, 0.7, 0.9])})
typical.index = ["10%", "30%", "50%", "70%", "90%"]
chances = cbind(
    abi=typical.abi,
    line=predict(line, typical),
    logit=predict(logit, typical, type="response"),
    probit=predict(probit, typical, type="response"),
)
show("Compare their chances instead, here at five percentiles of the index:", round(chances, 3))
show("The lower AIC is the better, but a gap below 2 says little:", AIC(logit, probit))

heading("6. How much is explained?")
pseudo = nagelkerke(logit).Pseudo_R_squared_for_model_vs_null
show("Each pseudo R squared compares the likelihood with that of a model without predictors:", pseudo)

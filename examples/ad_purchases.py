"""Who buys after seeing an advertisement? Choosing whom to target, by precision and recall."""
# ruff: noqa: F403, F405

import numpy as np
import pandas as pd
from lesson import heading, own_data, show

from rglm import *

columns = {"gender": "Gender", "age": "Age", "salary": "EstimatedSalary", "bought": "Purchased"}
users = own_data(__doc__, outcome="bought", labels=["gender"], **columns)
if users is None:
    set_seed(42)
    users = pd.DataFrame({"gender": sample(["Female", "Male"], 400, replace=True)})
    users["age"] = sample(range(18, 61), 400, replace=True)
    users["salary"] = 1000 * sample(range(15, 151), 400, replace=True)
    users["bought"] = rbinom(400, 1, plogis(-12 + 0.21 * users.age + 0.000035 * users.salary))

heading("1. Factors with labels that read well")
users["bought"] = factor(users.bought, levels=[0, 1], labels=["no", "yes"])
# The first level is the reference, with which the model compares the others.
gender = factor(users.gender)
users["gender"] = relevel(gender, ref=levels(gender)[-1])
show("The outcome now reads no or yes, and gender has a new reference level:", summary(users))

heading("2. The model")
fit = glm("bought ~ gender + age + I(salary / 1000)", family=binomial, data=users)
show("Salary is counted in thousands:", summary(fit))
show("What would be lost without each term:", drop1(fit, test="LRT"))

heading("3. Target only those whose chance is above 0.7")
targeted = fitted(fit) > 0.7
counts = table(targeted, bought=users.bought)
show("Those targeted, against those who bought:", addmargins(counts))
hits = targeted & (users.bought == "yes")
print(f"\nPrecision, the share of the targeted who bought: {hits[targeted].mean():.4f}")
print(f"Recall, the share of the buyers who were targeted: {hits[users.bought == 'yes'].mean():.4f}")
show("confusion_matrix() works out these and more:", fit.confusion_matrix(threshold=0.7, mode="prec_recall"))

heading("4. Every threshold at once, as ROCR does it")
scored = prediction(fitted(fit), users.bought)
balance = performance(scored, "f")
best = np.nanargmax(balance.y_values[0])
cutoff, f1 = balance.x_values[0][best], balance.y_values[0][best]
print(f"\nF1, which balances precision and recall, peaks at {f1:.4f} with a cutoff of {cutoff:.4f}.")

of_chances = performance(scored, "auc").y_values[0]
of_decisions = performance(prediction(targeted.astype(int), users.bought), "auc").y_values[0]
print(f"\nThe area under the ROC curve of the chances is {of_chances:.4f}.")
print(f"That of the yes-or-no decisions is {of_decisions:.4f}: they have lost the ranking.")

"""Is a college private? A published lesson's figures, and what they become when the test rows are unseen."""
# ruff: noqa: F403, F405

import numpy as np
from lesson import heading, show

from rglm import *

colleges = data("College")[["Private", "Apps"]]

heading("1. 777 colleges in the United States, and their applications")
show("Most are private:", summary(colleges))
show("The level coded 1 is the event, so the model gives the chance of Yes:", contrasts(colleges.Private))

heading("2. A 70/30 split")
set_seed(1234)
parts = initial_split(colleges, prop=0.7)
train, test = training(parts), testing(parts)
print(f"\n{len(train)} rows to train on and {len(test)} to test on, the same ones as R draws.")


def judge(model):
    chance = predict(model, test, type="response")
    counts = table(guess=np.where(chance > 0.5, "Yes", "No"), Private=test.Private)
    show("On the test rows:", confusion_matrix(counts, positive="Yes", mode="everything"))
    show("Over all thresholds:", auc(roc(test.Private, chance)))


heading("3. As published: fitted on all rows")
published = glm("Private ~ Apps", family=binomial, data=colleges)
show("More applications, lower odds of being private:", summary(published))
judge(published)

heading("4. Honestly: fitted on the training rows")
honest = update(published, data=train)
show(
    "The first model had seen the rows that it was tested on. This one has not:",
    cbind(published=coef(published), honest=coef(honest)),
)
judge(honest)
print("""
Little changes here, since two coefficients cannot learn many rows by heart. The area does not change at
all: any negative slope ranks the colleges alike. A larger model would have been flattered more.""")

"""Time confint, anova, drop1 and step against R on one logistic regression, and compare the answers.

    RSCRIPT=/path/to/Rscript python benchmarks/inference.py [rows] [predictors]

Without RSCRIPT only rglm is timed. Half of the predictors have no effect, so that step has work to do.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from rglm import anova, confint, drop1, glm, step

TASKS = {
    "confint": (lambda fit: confint(fit).to_numpy().ravel(), "t(suppressMessages(confint(fit)))"),
    "anova": (lambda fit: anova(fit)["Resid. Dev"], 'anova(fit)[["Resid. Dev"]]'),
    "drop1": (lambda fit: drop1(fit)["Deviance"], "drop1(fit)$Deviance"),
    "step": (lambda fit: step(fit, trace=0).coefficients, "coef(step(fit, trace = 0))"),
}

R_SCRIPT = """
args <- commandArgs(TRUE)
d <- as.data.frame(matrix(readBin(args[1], "double", file.size(args[1]) / 8), as.integer(args[2])))
names(d) <- c(paste0("x", seq_len(ncol(d) - 1)), "y")
fit <- glm(y ~ ., binomial, d)
for (task in args[-(1:2)]) {
  seconds <- system.time(answer <- eval(str2lang(task)))[["elapsed"]]
  cat(sprintf("%.17g", c(seconds, answer)), "\\n")
}
"""


def simulate(n_rows, n_predictors):
    random = np.random.default_rng(1)
    x = random.normal(size=(n_rows, n_predictors))
    effects = random.uniform(-0.5, 0.5, n_predictors) * (np.arange(n_predictors) % 2)
    frame = pd.DataFrame(x, columns=[f"x{number + 1}" for number in range(n_predictors)])
    return frame.assign(y=(random.logistic(size=n_rows) < x @ effects - 0.5).astype(float))


def run_r(rscript, frame):
    """For each task, its seconds followed by its answer."""
    with tempfile.TemporaryDirectory() as folder:
        script, numbers = Path(folder, "tasks.R"), Path(folder, "data.bin")
        script.write_text(R_SCRIPT)
        frame.to_numpy().T.tofile(numbers)
        command = [rscript, script, numbers, str(len(frame)), *(code for _, code in TASKS.values())]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return [np.array(line.split(), dtype=float) for line in lines]


def main(n_rows=100_000, n_predictors=20):
    frame = simulate(n_rows, n_predictors)
    fit = glm("y ~ .", frame)
    rscript = os.environ.get("RSCRIPT")
    from_r = run_r(rscript, frame) if rscript else [None] * len(TASKS)
    print(f"{n_rows:,} rows, {n_predictors} predictors")
    for (name, (task, _)), theirs in zip(TASKS.items(), from_r, strict=True):
        started = time.perf_counter()
        answer = task(fit)
        seconds = time.perf_counter() - started
        line = f"{name:8} rglm {seconds:7.3f} s"
        if theirs is not None:
            np.testing.assert_allclose(answer, theirs[1:], rtol=1e-7, atol=1e-9, err_msg=name)
            line += f"   R {theirs[0]:8.2f} s   {theirs[0] / seconds:5.1f} times as fast, same answer"
        print(line)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

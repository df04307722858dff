"""Time `roc` with `ci_auc` beside pROC's on the same scores, and check that the two agree.

    RSCRIPT=/path/to/Rscript python benchmarks/roc.py [ROWS]

Both sides draw the scores from the same seed. Each time is the best of three, on the wall clock.
"""

import os
import subprocess
import sys
import timeit

import numpy as np

from rglm import ci_auc, rbinom, rnorm, roc, set_seed

REPEATS = 3
R_PROGRAM = """
suppressMessages(library(pROC))
set.seed(1)
y <- rbinom({rows}, 1, 0.3)
score <- rnorm({rows}) + y
job <- function() ci.auc(roc(y, score, quiet = TRUE))
seconds <- min(replicate({repeats}, system.time(job())[["elapsed"]]))
cat(sprintf("%.17g", c(seconds, job())))
"""


def with_rglm(rows: int) -> tuple[float, list[float]]:
    set_seed(1)
    y = rbinom(rows, 1, 0.3)
    score = rnorm(rows) + y
    seconds = min(timeit.repeat(lambda: ci_auc(roc(y, score)), number=1, repeat=REPEATS))
    return seconds, list(ci_auc(roc(y, score)))


def with_proc(rows: int) -> tuple[float, list[float]]:
    command = [os.environ.get("RSCRIPT", "Rscript"), "-e", R_PROGRAM.format(rows=rows, repeats=REPEATS)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds, *interval = map(float, output.split())
    return seconds, interval


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 10**6
    (ours, our_interval), (theirs, their_interval) = with_rglm(rows), with_proc(rows)
    if not np.allclose(our_interval, their_interval, rtol=1e-10, atol=0):
        sys.exit(f"The intervals differ: rglm {our_interval}, pROC {their_interval}")
    print(f"roc and ci_auc on {rows:,} scores; the intervals agree to 10 digits")
    print(f"rglm {ours:.3f} s, pROC {theirs:.3f} s: rglm is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()

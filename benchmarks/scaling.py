"""How rglm's cost varies with the rows, the kind of model and the task, and what importing it costs.

python benchmarks/scaling.py
"""

from __future__ import annotations

import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from tabulate import tabulate
from workloads import SHAPES, Shape, measure, simulate

from rglm import Gamma, anova, binomial, cooks_distance, glm, lm, poisson, predict

TIME_IMPORT = """
import time
started = time.perf_counter()
import formulaic, numpy, pandas, scipy, tabulate
middle = time.perf_counter()
import rglm
print(middle - started, time.perf_counter() - middle)
"""


def fit_cost(shape: Shape) -> tuple[float, float, float]:
    formula, d = simulate(shape)
    seconds, added, _ = measure(lambda: glm(formula, d).summary())
    return seconds, added, d.memory_usage().sum() / 2**20


def by_size() -> list[list[Any]]:
    shapes = [Shape(10**power, 20) for power in (5, 6, 7)] + [Shape(1_000_000, 5, (5000,))]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        costs = list(fresh.map(fit_cost, shapes))
    return [
        [f"{shape.rows:,}", 1 + shape.numeric + sum(n - 1 for n in shape.factors), *cost]
        for shape, cost in zip(shapes, costs, strict=True)
    ]


def by_task(workload: str) -> dict[str, float]:
    formula, d = simulate(SHAPES[workload])
    random, right = np.random.default_rng(2), formula.partition("~")[2]
    d = d.assign(
        n=random.poisson(1 + 2 * d.y), w=random.integers(1, 4, len(d)), size=random.gamma(2, 1 + d.y)
    )
    as_text = d.astype(dict.fromkeys(d.select_dtypes("category"), str))
    fit = glm(formula, d)
    jobs = {
        "logit": lambda: glm(formula, d).summary(),
        "logit with weights": lambda: glm(formula, d, weights="w").summary(),
        "probit": lambda: glm(formula, d, binomial("probit")).summary(),
        "Poisson": lambda: glm(f"n ~ {right}", d, poisson).summary(),
        "Gamma, log link": lambda: glm(f"size ~ {right}", d, Gamma("log")).summary(),
        "lm": lambda: lm(f"size ~ {right}", d).summary(),
        "predict on new rows": lambda: predict(fit, d, type="response"),
        "the same with se_fit": lambda: predict(fit, d, type="response", se_fit=True),
        "cooks_distance": lambda: cooks_distance(fit),
        "anova": lambda: anova(fit),
    }
    if SHAPES[workload].factors:
        jobs["logit, factors as text"] = lambda: glm(formula, as_text).summary()
        jobs["logit with x0:f1"] = lambda: glm(f"{formula} + x0:f1", d).summary()
    return {name: measure(job, 1.0)[0] for name, job in jobs.items()}


def import_times() -> Any:
    runs = [subprocess.check_output([sys.executable, "-c", TIME_IMPORT], text=True).split() for _ in range(9)]
    return np.array(runs, dtype=float).min(axis=0)


def main() -> None:
    heads = ["rows", "columns", "seconds", "MB added", "MB of data"]
    print(tabulate(by_size(), heads, "github", floatfmt=("", "", ".3g", ".0f", ".0f")), end="\n\n")
    tall, factors = by_task("tall"), by_task("factors")
    rows = [
        [name, tall[name] / tall["logit"] if name in tall else None, factors[name] / factors["logit"]]
        for name in factors
    ]
    print(tabulate(rows, ["time over the logit's", "tall", "factors"], "github", floatfmt=".1f"), end="\n\n")
    dependencies, own = import_times()
    print(f"rglm adds {own:.3f} s ({own / dependencies:.0%}) to its dependencies' {dependencies:.3f} s")


if __name__ == "__main__":
    main()

"""Fit a Parquet data set several times the size of a local Dask cluster's memory.

    python benchmarks/cluster.py [--workers 2] [--megabytes 700] [--times 3.2]

The data is written to a temporary folder, which needs workers × megabytes × times of disk.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from workloads import megabytes

from rglm import glm

PART_ROWS = 250_000
SLOPES = np.linspace(-0.5, 0.5, 20)


def write_part(path: Path, seed: int) -> None:
    random = np.random.default_rng(seed)
    x = random.normal(size=(PART_ROWS, len(SLOPES)))
    y = random.random(PART_ROWS) < 1 / (1 + np.exp(0.5 - x @ SLOPES))
    pd.DataFrame(x).add_prefix("x").assign(y=y.astype(float)).to_parquet(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--megabytes", type=int, default=700, help="each worker's memory limit")
    parser.add_argument("--times", type=float, default=3.2, help="the data's size over all the limits")
    arguments = parser.parse_args()
    limit = arguments.workers * arguments.megabytes
    n_parts = int(np.ceil(arguments.times * limit * 2**20 / (PART_ROWS * 8 * len(SLOPES))))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(n_parts):
            write_part(Path(folder) / f"{number:04}.parquet", number)
        on_disk = sum(path.stat().st_size for path in Path(folder).iterdir()) / 2**20
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with Client(
            n_workers=arguments.workers, memory_limit=arguments.megabytes * 2**20, **options
        ) as client:
            workers, started = set(client.nthreads()), time.perf_counter()
            fit = glm("y ~ .", dd.read_parquet(folder))
            summary = fit.summary()
            seconds = time.perf_counter() - started
            peaks = client.run(megabytes, "VmHWM")
    table = summary.coefficients
    furthest = (abs(table["Estimate"] - [-0.5, *SLOPES]) / table["Std. Error"]).max()
    print(f"{fit.nobs():,} rows in {n_parts} files, {on_disk:,.0f} MB")
    print(f"that is {on_disk / limit:.1f} times the workers' limit of {limit:,} MB")
    print(f"{seconds:.0f} s for {fit.iter} iterations")
    print(f"peak MB: workers {[round(peak) for peak in peaks.values()]}, client {megabytes('VmHWM'):.0f}")
    print(f"the estimate furthest from its true value is {furthest:.1f} standard errors away")
    if set(peaks) != workers or furthest > 4.5:
        raise SystemExit("A worker was restarted, or the estimates are wrong.")


if __name__ == "__main__":
    main()

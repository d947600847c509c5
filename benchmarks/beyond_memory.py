"""Fits from Parquet files of four times the workers' memory. It writes 6.1 GB of them."""

import functools
import re
import resource
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd

import mlopt
from benchmarks import harness
from benchmarks.blocks import two_workers

WORKER_BYTES = 750_000_000
FILES, ROWS, COLUMNS, GROUPS = 128, 180_000, 32, 16


def write_files(folder: Path) -> None:
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(GROUPS, COLUMNS))
    for number in range(FILES):
        X = centres[rng.integers(GROUPS, size=ROWS)] + rng.normal(size=(ROWS, COLUMNS))
        frame = pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1) + rng.normal(size=ROWS))
        frame.to_parquet(folder / f"{number:03}.parquet", compression=None, use_dictionary=False)


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run(pattern: str) -> str:
    table = harness.MarkdownTable()
    models = {
        "LinearRegression": mlopt.LinearRegression(),
        "KMeans": mlopt.KMeans(GROUPS, random_state=0),
    }
    with tempfile.TemporaryDirectory() as folder, two_workers(memory_limit=WORKER_BYTES) as client:
        write_files(Path(folder))
        frame, workers = dd.read_parquet(folder), set(client.nthreads())
        for name in filter(re.compile(pattern).search, models):
            model = models[name]
            seconds = harness.once(
                functools.partial(model.fit, frame.drop(columns="y"), frame["y"])
            )
            noise = FILES * ROWS * (COLUMNS if name == "KMeans" else 1)
            peak = max(client.run(peak_bytes).values())
            table.add(
                {
                    f"Default fit on {FILES * ROWS:,} x {COLUMNS}": name,
                    "Seconds": f"{seconds:.0f}",
                    "Objective over the noise": f"{model.result_.fun / noise:.4f}",
                    "A worker's peak MB (limit)": f"{peak / 1e6:.0f} ({WORKER_BYTES / 1e6:.0f})",
                    "Workers lost": str(len(workers - set(client.nthreads()))),
                }
            )
    return str(table)

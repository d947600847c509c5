"""Fits from Parquet files of four times the workers' memory. It writes 6.1 GB of them."""

import functools
import resource
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd

import mlopt
from benchmarks import harness
from benchmarks.portable import blocks, timing

WORKER_BYTES = 750_000_000
FILES, ROWS, COLUMNS, GROUPS = 128, 180_000, 32, 16


def write_files(folder: Path, n_files: int, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(GROUPS, COLUMNS))
    for number in range(n_files):
        X = centres[rng.integers(GROUPS, size=n_rows)] + rng.normal(size=(n_rows, COLUMNS))
        frame = pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1) + rng.normal(size=n_rows))
        frame.to_parquet(folder / f"{number:03}.parquet", compression=None, use_dictionary=False)


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run(scope: harness.Scope) -> str:
    n_files, n_rows = 4 if scope.smoke else FILES, scope.rows(ROWS)
    table = harness.MarkdownTable()
    models = {
        "LinearRegression": mlopt.LinearRegression(),
        "KMeans": mlopt.KMeans(GROUPS, random_state=0),
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        blocks.two_workers(memory_limit=WORKER_BYTES) as client,
    ):
        write_files(Path(folder), n_files, n_rows)
        frame, workers = dd.read_parquet(folder), set(client.nthreads())
        for name in scope.pick(models):
            model = models[name]
            seconds = timing.once(functools.partial(model.fit, frame.drop(columns="y"), frame["y"]))
            noise = n_files * n_rows * (COLUMNS if name == "KMeans" else 1)
            peak = max(client.run(peak_bytes).values())
            table.add(
                {
                    f"Default fit on {n_files * n_rows:,} x {COLUMNS}": name,
                    "Seconds": f"{seconds:.0f}",
                    "Objective over the noise": f"{model.result_.fun / noise:.4f}",
                    "A worker's peak MB (limit)": f"{peak / 1e6:.0f} ({WORKER_BYTES / 1e6:.0f})",
                    "Workers lost": str(len(workers - set(client.nthreads()))),
                }
            )
    return str(table)

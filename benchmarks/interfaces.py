"""Each method through each kind of input, on shapes that the other suites do not use."""

import functools
import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import mlopt
from benchmarks import harness, peers, workloads

SHAPES = [(1_000, 5, 4), (1_000, 40, 12), (400_000, 3, 20), (150_000, 24, 10), (20_000, 384, 200)]
CONTAINERS: dict[str, Callable[[workloads.Array], Any]] = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("column_"),
    "Polars": pl.DataFrame,
    "CSR": lambda X: sparse.csr_matrix(np.where(X > 1, X, 0)),
}


def speed_ups(X: Any, k: int) -> dict[str, float]:
    """Each library fits its own model. Ours is `refine=False`, the same algorithm as theirs."""
    models = {name: one(k, random_state=0) for name, one in peers.ESTIMATORS.items()}
    models["mlopt"] = mlopt.KMeans(k, random_state=0, refine=False)
    calls = {name: (name, X) for name in ("fit", "predict", "transform", "score")}
    ratios = {}
    for title, (method, rows) in (calls | {"predict 1 row": ("predict", X[:1])}).items():
        timings = harness.race(
            {name: functools.partial(getattr(one, method), rows) for name, one in models.items()},
            patience=0.1,
        )
        ours = timings.pop("mlopt").seconds
        ratios[title] = min(timing.seconds for timing in timings.values()) / ours
    return ratios


def run(pattern: str) -> str:
    table, rows = harness.MarkdownTable(), []
    for (n_rows, n_columns, k), name in itertools.product(SHAPES, CONTAINERS):
        label = f"{n_rows:,} x {n_columns}, k = {k}, {name}"
        if re.search(pattern, label):
            rows.append(speed_ups(CONTAINERS[name](workloads.blobs(n_rows, n_columns, k)), k))
            table.add({"Input": label} | {title: f"{one:.1f}x" for title, one in rows[-1].items()})
    totals = [
        f"- {title}: {harness.ratio_summary(row[title] for row in rows)}" for title in rows[0]
    ]
    return "\n".join([str(table), "", *totals])

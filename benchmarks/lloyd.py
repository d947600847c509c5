"""Lloyd's algorithm from the same start, for up to 50 iterations."""

from typing import Any

import numpy as np
from scipy import sparse

import mlopt
from benchmarks import harness, peers, workloads


def distinct_rows(X: Any, k: int) -> workloads.Array:
    rows = X[np.random.default_rng(0).choice(X.shape[0], 2 * k, replace=False)]
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])[:k]]


def brute_force_seconds(X: Any, k: int, iterations: int) -> float:
    """The machine's least time to read X and multiply it by the centres in each iteration."""
    values = X.data if sparse.issparse(X) else X
    arithmetic = 2 * values.size * k / harness.gemm_rate(X.dtype)
    return iterations * max(arithmetic, values.nbytes / harness.read_rate())


def compare(label: str, X: Any, k: int) -> tuple[harness.Row, float]:
    start = distinct_rows(X, k)
    model = mlopt.KMeans(k, init=start, max_iter=50, tol=0)
    memory = harness.peak_extra_bytes(lambda: model.fit(X))
    timings = harness.race(
        {
            "mlopt": lambda: model.fit(X).cluster_centers_,
            **peers.lloyd_fits(X, start, model.n_iter_),
        }
    )
    row = {"Workload": label, "Iterations": str(model.n_iter_)}
    times = {name: harness.milliseconds(timing.seconds) for name, timing in timings.items()}
    ours = timings.pop("mlopt")
    fastest = min(timings.values(), key=lambda timing: timing.seconds)
    ratio = fastest.seconds / ours.seconds
    inertias = [workloads.inertia(X, timing.value) for timing in (ours, fastest)]
    row["Speed-up"] = f"**{ratio:.1f}x**"
    row["Inertia"] = f"{inertias[0]:.6g}"
    row["Peer's inertia"] = f"{inertias[1]:.6g}"
    row["Of limit"] = f"{brute_force_seconds(X, k, model.n_iter_) / ours.seconds:.0%}"
    row["Extra MB (allowed)"] = workloads.memory_cell(memory, X)
    return row | times, ratio


def run(pattern: str) -> str:
    table, ratios = harness.MarkdownTable(), []
    for workload in workloads.selected(pattern):
        row, ratio = compare(*workload)
        table.add(row)
        ratios.append(ratio)
    return f"{table}\n\nAgainst the fastest peer on each row: {harness.ratio_summary(ratios)}."

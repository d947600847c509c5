"""Lloyd's algorithm from the same start, for up to 50 iterations."""

from typing import Any

import numpy as np
from scipy import sparse

import mlopt
from benchmarks import harness, hosts, peers, workloads
from benchmarks.portable import estimators
from benchmarks.portable.resident import peak_extra_bytes
from mlopt import _mlopt_core


def distinct_rows(X: Any, k: int) -> workloads.Array:
    rows = X[np.random.default_rng(0).choice(X.shape[0], 2 * k, replace=False)]
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])[:k]]


def brute_force_seconds(X: Any, k: int, iterations: int) -> float:
    """The machine's least time to read X and multiply it by the centres in each iteration."""
    values = X.data if sparse.issparse(X) else X
    arithmetic = 2 * values.size * k / harness.gemm_rate(X.dtype)
    return iterations * max(arithmetic, values.nbytes / harness.read_rate())


def entrants(X: Any, start: workloads.Array, iterations: int) -> dict[str, hosts.Entrant]:
    """With subsampling turned off. faiss and SuperKMeans take no sparse rows."""
    k, n_rows = len(start), X.shape[0]
    found = peers.with_mlopt(
        "cluster", "KMeans", n_clusters=k, init=start, n_init=1, max_iter=iterations, tol=0
    )
    found["Elkan"] = found["scikit-learn"].given(algorithm="elkan")
    if not sparse.issparse(X):
        found["faiss"] = peers.FAISS_KMEANS.given(
            n_clusters=k,
            init=start,
            niter=iterations,
            min_points_per_centroid=1,
            max_points_per_centroid=n_rows,
        )
        found["SuperKMeans"] = peers.SUPER_KMEANS.given(
            n_clusters=k,
            hierarchical=False,
            iters=iterations,
            sampling_fraction=1.0,
            max_points_per_cluster=n_rows,
            early_termination=False,
            n_threads=_mlopt_core.thread_count(),
        )
    return found


def compare(label: str, X: Any, k: int) -> tuple[harness.Row, float]:
    start = distinct_rows(X, k)
    model = mlopt.KMeans(k, init=start, max_iter=50, tol=0)
    memory = peak_extra_bytes(lambda: model.fit(X))
    timings = hosts.race(entrants(X, start, model.n_iter_), estimators.best_fit, (X,))
    seconds = harness.seconds_of(timings)
    fastest, ratio = harness.fastest_peer(seconds)
    ours, theirs = (
        workloads.inertia(X, timings[name].value.cluster_centers_) for name in ("mlopt", fastest)
    )
    row = {
        "Workload": label,
        "Iterations": str(model.n_iter_),
        "Speed-up": f"**{ratio:.1f}x**",
        "Inertia": f"{ours:.6g}",
        "Peer's inertia": f"{theirs:.6g}",
        "Of limit": f"{brute_force_seconds(X, k, model.n_iter_) / seconds['mlopt']:.0%}",
        "Extra MB (allowed)": workloads.memory_cell(memory, X),
    }
    return row | harness.time_cells(seconds), ratio


def run(scope: harness.Scope) -> str:
    return harness.speed_table(compare(*one) for one in workloads.selected(scope))

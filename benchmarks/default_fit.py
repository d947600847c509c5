"""`KMeans(k).fit(X)` with every library's defaults, from 40,000 rows up."""

from typing import Any

from scipy import sparse

import mlopt
from benchmarks import harness, hosts, peers, workloads
from benchmarks.portable import estimators
from benchmarks.portable.resident import peak_extra_bytes
from mlopt import _mlopt_core


def entrants(X: Any, k: int) -> dict[str, hosts.Entrant]:
    """By default faiss and SuperKMeans train on a sample, and label no rows."""
    found = peers.with_mlopt("cluster", "KMeans", n_clusters=k)
    if not sparse.issparse(X):
        found["faiss"] = peers.FAISS_KMEANS.given(n_clusters=k)
        threads = _mlopt_core.thread_count()
        found["SuperKMeans"] = peers.SUPER_KMEANS.given(n_clusters=k, n_threads=threads)
    return found


def compare(label: str, X: Any, k: int) -> tuple[harness.Row, float]:
    memory = peak_extra_bytes(lambda: mlopt.KMeans(k, random_state=0).fit(X))
    seconds, inertias = {}, {}
    for name, entrant in entrants(X, k).items():
        fits = entrant.run(estimators.seeded_fits, (X,), seeds=5, limit=5)
        seconds[name], inertias[name] = workloads.mean_time_and_inertia(X, fits)
    fastest, ratio = harness.fastest_peer(seconds)
    ours = inertias.pop("mlopt")
    row = {
        "Workload": label,
        "Speed-up": f"**{ratio:.1f}x**",
        "Inertia": f"{ours:.6g}",
        "Against the fastest peer": f"{ours / inertias[fastest] - 1:+.3%}",
        "Against the lowest peer": f"{ours / min(inertias.values()) - 1:+.3%}",
        "Extra MB (allowed)": workloads.memory_cell(memory, X),
    }
    return row | harness.time_cells(seconds), ratio


def run(scope: harness.Scope) -> str:
    return harness.speed_table(compare(*one) for one in workloads.selected(scope, 40_000))

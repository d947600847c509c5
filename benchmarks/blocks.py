"""Fits through Dask, beside the same fit in memory and dask-ml's."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask.array as da
import distributed
import numpy as np

import mlopt
from benchmarks import harness, workloads


@contextmanager
def two_workers(**options: Any) -> Iterator[distributed.Client]:
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def fits(start: workloads.Array) -> dict[str, tuple[list[Any], Any]]:
    """Our models to average over, and dask-ml's.

    A seed gives another start through Dask than in memory, and starts differ fourfold in their
    iterations. So default fits are compared over several seeds.
    """
    from dask_ml.cluster import KMeans
    from dask_ml.linear_model import LinearRegression

    ten_steps = {"n_clusters": len(start), "init": start, "max_iter": 10, "tol": 0}
    seeded = [mlopt.KMeans(len(start), random_state=seed) for seed in range(8)]
    return {
        "Ten iterations, k = 64": ([mlopt.KMeans(**ten_steps)], KMeans(**ten_steps)),
        "Default KMeans, k = 64": (seeded, None),
        "LinearRegression": ([mlopt.LinearRegression()], LinearRegression()),
    }


def objective(model: Any, X: workloads.Array, y: workloads.Array) -> float:
    if hasattr(model, "coef_"):
        return float(np.sum((X @ model.coef_ + model.intercept_ - y) ** 2))
    return workloads.inertia(X, model.cluster_centers_)


def speeds(pattern: str) -> str:
    X = workloads.blobs(4_000_000, 32, 64)
    y = X @ np.linspace(-1, 1, 32) + np.random.default_rng(5).normal(size=len(X))
    table, cases = harness.MarkdownTable(), fits(X[:64])
    cases = {name: calls for name, calls in cases.items() if re.search(pattern, name)}

    def timed(models: list[Any], *data: Any) -> tuple[workloads.Array, float]:
        repeats = range(3 if len(models) == 1 else 1)
        seconds = [
            min(harness.once(partial(model.fit, *data)) for _ in repeats) for model in models
        ]
        return np.array(seconds), float(np.mean([objective(model, X, y) for model in models]))

    def spread(seconds: workloads.Array) -> str:
        return f" ({seconds.min():.2f} to {seconds.max():.2f})" if len(seconds) > 1 else ""

    def compare(where: str, rows: Any, targets: Any, with_peer: bool) -> None:
        for name, (ours, theirs) in cases.items():
            (each, found), (alone, least) = timed(ours, rows, targets), in_memory[name]
            seconds = each.mean()
            row = {"Fit": name, "Through Dask": where}
            row["Seconds"] = f"**{seconds:.2f}**{spread(each)}"
            row["In memory"] = f"{alone.mean():.2f}{spread(alone)}"
            row["1.5x + 0.5 s"] = f"{1.5 * alone.mean() + 0.5:.2f}"
            row["Objective against it"] = f"{found / least - 1:+.1e}"
            if with_peer and theirs is not None:
                (peer_seconds,), peer_found = timed([theirs], rows, targets)
                row["dask-ml"] = f"{peer_seconds:.1f} (**{peer_seconds / seconds:.0f}x**)"
                row["Its objective"] = f"{peer_found / least - 1:+.1e}"
            table.add(row)

    in_memory = {name: timed(ours, X, y) for name, (ours, _) in cases.items()}
    compare(
        "threads, 8 blocks",
        *(da.from_array(one, (500_000, 32)[: one.ndim]).persist() for one in (X, y)),
        False,
    )
    for count in (8, 80):
        with two_workers(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Dask advises against sending it so large an array.
            chunks = (len(X) // count, 32)
            held = [da.from_array(one, chunks[: one.ndim]).persist() for one in (X, y)]
            distributed.wait(held)
            compare(f"2 workers, {count} blocks", *held, count == 8)
    return str(table)


def optima(pattern: str) -> str:
    table = harness.MarkdownTable()
    for name in filter(re.compile(pattern).search, ["a3", "birch1", "birch2", "s4", "unbalance"]):
        data = workloads.public_data("clustering", name)
        X, k = data["X"].astype(float), len(np.unique(data["y"]))
        through_dask, in_memory = (
            np.array([mlopt.KMeans(k, random_state=seed).fit(rows).inertia_ for seed in range(10)])
            for rows in (da.from_array(X, (len(X) // 8, -1)), X)
        )
        table.add(
            {
                "Set, in 8 blocks": f"{name}: {len(X):,} rows, k = {k}",
                "Inertia against in memory": f"{through_dask.mean() / in_memory.mean() - 1:+.3%}",
                "Worst of 10 seeds": f"{(through_dask / in_memory).max() - 1:+.3%}",
            }
        )
    return str(table)


def run(pattern: str) -> str:
    return f"{speeds(pattern)}\n\n{optima(pattern)}"

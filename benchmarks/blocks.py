"""Fits through Dask, beside the same fit in memory and dask-ml's."""

from typing import Any

import dask.array as da
import numpy as np

import mlopt
from benchmarks import harness, peers, workloads
from benchmarks.hosts import Entrant
from benchmarks.portable import blocks
from benchmarks.portable.timing import Timing


def contests(start: workloads.Array) -> dict[str, tuple[list[Entrant], Entrant | None]]:
    """Our models to average over, and dask-ml's.

    A seed gives another start through Dask than in memory, and starts differ fourfold in their
    iterations. So default fits are compared over several seeds.
    """
    ours = peers.MLOPT.model("mlopt:KMeans", n_clusters=len(start))
    theirs = peers.DASK_ML.model("dask_ml.cluster:KMeans", n_clusters=len(start))
    ten_steps = {"init": start, "max_iter": 10, "tol": 0}
    return {
        "Ten iterations, k = 64": ([ours.given(**ten_steps)], theirs.given(**ten_steps)),
        "Default KMeans, k = 64": ([ours.given(random_state=seed) for seed in range(8)], None),
        "LinearRegression": (
            [peers.MLOPT.model("mlopt:LinearRegression")],
            peers.DASK_ML.model("dask_ml.linear_model:LinearRegression"),
        ),
    }


def objective(model: Any, X: workloads.Array, y: workloads.Array) -> float:
    if hasattr(model, "coef_"):
        return float(np.sum((X @ model.coef_ + model.intercept_ - y) ** 2))
    return workloads.inertia(X, model.cluster_centers_)


def spread(seconds: workloads.Array) -> str:
    return f" ({seconds.min():.2f} to {seconds.max():.2f})" if len(seconds) > 1 else ""


def speeds(scope: harness.Scope) -> str:
    X = workloads.blobs(scope.rows(4_000_000), 32, 64)
    y = X @ np.linspace(-1, 1, 32) + np.random.default_rng(5).normal(size=len(X))
    table = harness.MarkdownTable()
    chosen = scope.pick(contests(X[:64]).items(), lambda one: one[0])
    if not chosen:
        return harness.NO_ROWS
    ours = {name: [one.factory for one in models] for name, (models, _) in chosen}
    theirs = {name: [peer.factory] for name, (_, peer) in chosen if peer}

    def measured(fits: list[Timing]) -> tuple[workloads.Array, float]:
        objectives = [objective(one.value, X, y) for one in fits]
        return np.array([one.seconds for one in fits]), float(np.mean(objectives))

    def add(where: str, fits: dict[str, list[Timing]], peer_fits: dict[str, list[Timing]]) -> None:
        for name in fits:
            (each, found), (alone, least) = measured(fits[name]), in_memory[name]
            seconds = each.mean()
            row = {"Fit": name, "Through Dask": where}
            row["Seconds"] = f"**{seconds:.2f}**{spread(each)}"
            row["In memory"] = f"{alone.mean():.2f}{spread(alone)}"
            row["1.5x + 0.5 s"] = f"{1.5 * alone.mean() + 0.5:.2f}"
            row["Objective against it"] = f"{found / least - 1:+.1e}"
            if name in peer_fits:
                (peer_seconds,), peer_found = measured(peer_fits[name])
                row["dask-ml"] = f"{peer_seconds:.1f} (**{peer_seconds / seconds:.0f}x**)"
                row["Its objective"] = f"{peer_found / least - 1:+.1e}"
            table.add(row)

    in_memory = {name: measured(blocks.timed_fits(makes, (X, y))) for name, makes in ours.items()}
    held = blocks.persisted((X, y), 8)
    add("threads, 8 blocks", {name: blocks.timed_fits(ours[name], held) for name in ours}, {})
    del held
    for count, rivals in [(8, theirs), (80, {})]:
        fits = peers.MLOPT.run(blocks.fits_on_workers, ours, (X, y), count)
        peer_fits = (
            peers.DASK_ML.run(blocks.fits_on_workers, rivals, (X, y), count) if rivals else {}
        )
        add(f"2 workers, {count} blocks", fits, peer_fits)
    return str(table)


def optima(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    for name in scope.pick(["a3", "birch1", "birch2", "s4", "unbalance"]):
        data = workloads.public_data("clustering", name, scope)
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


def run(scope: harness.Scope) -> str:
    return f"{speeds(scope)}\n\n{optima(scope)}"

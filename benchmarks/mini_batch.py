"""`MiniBatchKMeans` with both libraries' defaults: `fit`, and one sweep of `partial_fit`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans

import mlopt
from benchmarks import harness, workloads

STREAM_BATCH = 1024


def fit(model: Any, X: Any) -> None:
    model.fit(X)


def stream(model: Any, batches: list[Any]) -> None:
    for batch in batches:
        model.partial_fit(batch)


def over_seeds(estimator: Any, train: Callable[[Any], None], X: Any, k: int) -> tuple[float, float]:
    """The mean time and inertia of three seeds, or of as many as start within three seconds."""
    runs: list[tuple[float, float]] = []
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 3:
        model = estimator(k, random_state=len(runs))
        seconds = harness.once(functools.partial(train, model), settle=not runs)
        runs.append((seconds, workloads.inertia(X, model.cluster_centers_)))
    seconds, inertia = np.mean(runs, axis=0)
    return seconds, inertia


def run(pattern: str) -> str:
    table = harness.MarkdownTable()
    ratios: dict[str, list[float]] = {"fit": [], "partial_fit": []}
    for label, X, k in workloads.selected(pattern):
        if X.shape[0] > 1_000_000:  # scikit-learn's fit takes time in the square of the rows.
            continue
        shuffled = X[np.random.default_rng(0).permutation(X.shape[0])]
        batches = [shuffled[one : one + STREAM_BATCH] for one in range(0, X.shape[0], STREAM_BATCH)]
        row = {"Workload": label}
        for name, train in {
            "fit": functools.partial(fit, X=X),
            "partial_fit": functools.partial(stream, batches=batches),
        }.items():
            ours, theirs = (
                over_seeds(one, train, X, k) for one in (mlopt.MiniBatchKMeans, MiniBatchKMeans)
            )
            ratios[name].append(theirs[0] / ours[0])
            row[f"{name}, ms"] = harness.milliseconds(ours[0])
            row[f"{name}: speed-up"] = f"**{ratios[name][-1]:.1f}x**"
            row[f"{name}: inertia"] = f"{ours[1] / theirs[1] - 1:+.2%}"
        table.add(row)
    totals = [f"- {name}: {harness.ratio_summary(found)}" for name, found in ratios.items()]
    return "\n".join([str(table), "", *totals])

"""`KMeans(k).fit(X)` with every library's defaults, from 40,000 rows up."""

from typing import Any

import numpy as np

import mlopt
from benchmarks import harness, peers, workloads


def over_seeds(estimator: Any, X: Any, k: int) -> tuple[float, float]:
    """The mean time and inertia of five seeds, or of as many as start within five seconds."""
    times: list[float] = []
    inertias = []
    while len(times) < 5 and sum(times) < 5:
        model = estimator(k, random_state=len(times))
        times.append(harness.once(lambda model=model: model.fit(X), settle=not times))
        inertias.append(workloads.inertia(X, model.cluster_centers_))
    return float(np.mean(times)), float(np.mean(inertias))


def run(pattern: str) -> str:
    table, ratios = harness.MarkdownTable(), []
    for label, X, k in workloads.selected(pattern):
        if X.shape[0] < 40_000:
            continue
        memory = harness.peak_extra_bytes(lambda X=X, k=k: mlopt.KMeans(k, random_state=0).fit(X))
        seconds, inertia = over_seeds(mlopt.KMeans, X, k)
        theirs = {name: over_seeds(one, X, k) for name, one in peers.ESTIMATORS.items()}
        fastest, lowest = np.min(list(theirs.values()), axis=0)
        ratios.append(fastest / seconds)
        table.add(
            {
                "Workload": label,
                "Speed-up": f"**{ratios[-1]:.1f}x**",
                "Inertia": f"{inertia:.6g}",
                "Against the lower peer": f"{inertia / lowest - 1:+.3%}",
                "Extra MB (allowed)": workloads.memory_cell(memory, X),
                "mlopt": harness.milliseconds(seconds),
                **{name: harness.milliseconds(time) for name, (time, _) in theirs.items()},
            }
        )
    return f"{table}\n\nAgainst the faster peer on each row: {harness.ratio_summary(ratios)}."

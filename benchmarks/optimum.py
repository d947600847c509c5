"""How close default fits come to the lowest known inertia on nine real sets."""

import functools
import itertools
import re
from typing import Any

import numpy as np
import sklearn.cluster
from bkmeans import BKMeans

import mlopt
from benchmarks import harness, workloads

SETS = "liver ionosphere pima tsplib1060 image tsplib3038 page pendigit letter"
SEEDS = range(5)
ESTIMATORS = {
    "mlopt": mlopt.KMeans,
    "refine=True": functools.partial(mlopt.KMeans, refine=True),
    "bkmeans": BKMeans,
    "scikit-learn": sklearn.cluster.KMeans,
    "ten starts": functools.partial(sklearn.cluster.KMeans, n_init=10),
}


def mean_time_and_inertia(estimator: Any, X: Any, k: int) -> tuple[float, float]:
    models = [estimator(n_clusters=k, random_state=seed) for seed in SEEDS]
    seconds = harness.once(lambda: [model.fit(X) for model in models]) / len(models)
    return seconds, float(np.mean([workloads.inertia(X, one.cluster_centers_) for one in models]))


def run(pattern: str) -> str:
    table, ratios = harness.MarkdownTable(), []
    gaps: dict[str, list[float]] = {name: [] for name in ESTIMATORS}
    for name, k in itertools.product(filter(re.compile(pattern).search, SETS.split()), (10, 50)):
        data = workloads.public_data("clustering", f"mssc_{name}")
        row, times = {"Set": f"{name}, k = {k}"}, {}
        for title, estimator in ESTIMATORS.items():
            times[title], inertia = mean_time_and_inertia(estimator, data["X"], k)
            gaps[title].append(inertia / data["best_sse"][data["k"] == k].item() - 1)
            row[title] = f"{gaps[title][-1]:.2%} in {harness.milliseconds(times[title])}"
        ratios.append(times["bkmeans"] / times["mlopt"])
        table.add(row | {"Speed-up over bkmeans": f"**{ratios[-1]:.0f}x**"})
    table.add({"Set": "Mean"} | {name: f"**{np.mean(one):.2%}**" for name, one in gaps.items()})
    clipped = {name: f"**{np.maximum(one, 0).mean():.2%}**" for name, one in gaps.items()}
    table.add({"Set": "Mean, with negatives as 0"} | clipped)
    return f"{table}\n\nAgainst bkmeans: {harness.ratio_summary(ratios)}."

"""How close default fits come to the lowest known inertia on nine real sets."""

import itertools

import numpy as np

from benchmarks import harness, peers, workloads
from benchmarks.portable import estimators

SETS = "liver ionosphere pima tsplib1060 image tsplib3038 page pendigit letter"
ENTRANTS = {
    "mlopt": peers.MLOPT.model("mlopt:KMeans"),
    "refine=True": peers.MLOPT.model("mlopt:KMeans", refine=True),
    "bkmeans": peers.BKMEANS.model("bkmeans:BKMeans"),
    "scikit-learn": peers.SCIKIT_LEARN.model("sklearn.cluster:KMeans"),
    "ten starts": peers.SCIKIT_LEARN.model("sklearn.cluster:KMeans", n_init=10),
}


def run(scope: harness.Scope) -> str:
    table, over_bkmeans, over_fastest = harness.MarkdownTable(), [], []
    gaps: dict[str, list[float]] = {name: [] for name in ENTRANTS}
    for name, k in itertools.product(scope.pick(SETS.split()), (10, 50)):
        data = workloads.public_data("clustering", f"mssc_{name}", scope)
        row, times, X = {"Set": f"{name}, k = {k}"}, {}, data["X"]
        for title, entrant in ENTRANTS.items():
            fits = entrant.given(n_clusters=k).run(estimators.seeded_fits, (X,), seeds=5)
            times[title], inertia = workloads.mean_time_and_inertia(X, fits)
            gaps[title].append(inertia / data["best_sse"][data["k"] == k].item() - 1)
            row[title] = f"{gaps[title][-1]:.2%} in {harness.milliseconds(times[title])}"
        del times["refine=True"]
        over_bkmeans.append(times["bkmeans"] / times["mlopt"])
        over_fastest.append(harness.fastest_peer(times)[1])
        table.add(row | {"Speed-up over bkmeans": f"**{over_bkmeans[-1]:.0f}x**"})
    if over_fastest:
        for title, least in [("Mean", -np.inf), ("Mean, with negatives as 0", 0)]:
            means = {name: np.maximum(one, least).mean() for name, one in gaps.items()}
            table.add({"Set": title} | {name: f"**{one:.2%}**" for name, one in means.items()})
    return (
        f"{table}\n\nAgainst the fastest peer on each row: {harness.ratio_summary(over_fastest)}. "
        f"Against bkmeans: {harness.ratio_summary(over_bkmeans)}."
    )

"""`MiniBatchKMeans` with both libraries' defaults: `fit`, and one sweep of `partial_fit`."""

import numpy as np

from benchmarks import harness, hosts, peers, workloads
from benchmarks.portable import estimators

STREAM_BATCH = 1024
MOST_ROWS = 1_000_000  # scikit-learn's fit takes time in the square of the rows.


def run(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    ratios: dict[str, list[float]] = {"fit": [], "partial_fit": []}
    for label, X, k in workloads.selected(scope, most_rows=MOST_ROWS):
        shuffled = X[np.random.default_rng(0).permutation(X.shape[0])]
        entrants = peers.with_mlopt("cluster", "MiniBatchKMeans", n_clusters=k)
        row = {"Workload": label}
        for name, rows, batch in [("fit", X, None), ("partial_fit", shuffled, STREAM_BATCH)]:
            fits = hosts.race(
                entrants, estimators.seeded_fits, (rows,), seeds=3, limit=3, batch=batch
            )
            ours, theirs = (workloads.mean_time_and_inertia(X, one) for one in fits.values())
            ratios[name].append(theirs[0] / ours[0])
            row[f"{name}, ms"] = harness.milliseconds(ours[0])
            row[f"{name}: speed-up"] = f"**{ratios[name][-1]:.1f}x**"
            row[f"{name}: inertia"] = f"{ours[1] / theirs[1] - 1:+.2%}"
        table.add(row)
    totals = [f"- {name}: {harness.ratio_summary(found)}" for name, found in ratios.items()]
    return "\n".join([str(table), "", *totals])

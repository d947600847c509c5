"""`elbow` on sets with known groups, beside a loop of scikit-learn fits over the same k."""

import math

import mlopt
from benchmarks import harness, peers, workloads
from benchmarks.portable import estimators, timing

SETS = "s1 s2 s3 s4 a1 a2 a3 unbalance d31 r15 dim032 dim512"


def compare(X: workloads.Array, last: int) -> tuple[int | None, float, float]:
    """The k found, the speed-up, and the mean ratio of our inertias to scikit-learn's."""
    ks = range(1, last + 1)
    ours = timing.best_time(lambda: mlopt.elbow(X, ks, random_state=0), patience=0.3)
    loop = peers.SCIKIT_LEARN.model("sklearn.cluster:KMeans", random_state=0)
    theirs = loop.run(estimators.inertia_curve, X, ks, patience=0.3)
    return ours.value.k, theirs.seconds / ours.seconds, (ours.value.inertias / theirs.value).mean()


def run(scope: harness.Scope) -> str:
    table, ratios, hits = harness.MarkdownTable(), [], []
    for name in scope.pick(SETS.split()):
        data = workloads.public_data("clustering", name, scope)
        true_k = len(set(data["y"]))
        row = {"Set": name, "True k": str(true_k)}
        for factor in (1.5, 2, 3):
            k, ratio, inertia = compare(data["X"].astype(float), math.ceil(factor * true_k))
            row[f"To {factor}x"] = f"k = {k}, **{ratio:.0f}x**"
            ratios.append(ratio)
            hits.append(k == true_k)
        table.add(row | {"Inertia against the loop's, to 3x": f"{inertia - 1:+.1%}"})
    return (
        f"{table}\n\nThe true k in {sum(hits)} of {len(hits)} scans. "
        f"Against the loop: {harness.ratio_summary(ratios)}."
    )

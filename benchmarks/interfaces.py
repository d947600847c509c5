"""Every method and data function through each kind of input, on shapes that no other suite uses."""

import collections
import functools
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import mlopt
from benchmarks import harness, hosts, peers, workloads
from benchmarks.portable.interfaces import CONTAINERS, Input, time_methods
from mlopt import _mlopt_core

COLUMNS, SPARSE_COLUMNS, SMALL = 44, 2600, 1000


@dataclass
class Contest:
    """`rows` is the large size, at which the slowest peer still fits within seconds."""

    entrants: dict[str, hosts.Entrant]
    rows: int
    sparse_columns: int = SPARSE_COLUMNS
    streams: bool = False
    is_function: bool = False


def moments(X: Any, y: Any) -> Any:
    return mlopt.Moments().update(X, y)


def elbow(X: Any, _: Any) -> Any:
    return mlopt.elbow(X, range(1, 9))


def median(X: Any, _: Any) -> Any:
    return mlopt.geometric_median(X)


def function_contest(ours: str, recipe: str, *sizes: int) -> Contest:
    entrants = {
        "mlopt": peers.function(ours, peers.MLOPT),
        "peer": peers.function(f"benchmarks.portable.recipes:{recipe}"),
    }
    return Contest(entrants, *sizes, is_function=True)


clustering = functools.partial(peers.with_mlopt, "cluster", n_clusters=18, random_state=0)
linear = functools.partial(peers.with_mlopt, "linear_model")
five_epochs = functools.partial(linear, max_iter=5, tol=None, random_state=0)
network = functools.partial(
    peers.with_mlopt, "neural_network", hidden_layer_sizes=(48, 24), max_iter=3, random_state=0
)
ZERO_ONE = {
    "mlopt": peers.MLOPT.model("mlopt:ZeroOneClassifier", random_state=0),
    "liblinear": peers.SCIKIT_LEARN.model(
        "sklearn.linear_model:LogisticRegression", solver="liblinear", random_state=0
    ),
}
CONTESTS = {
    "KMeans": Contest(clustering("KMeans"), 70_000),
    "MiniBatchKMeans": Contest(clustering("MiniBatchKMeans"), 70_000, streams=True),
    "LinearRegression": Contest(linear("LinearRegression"), 130_000),
    "Ridge": Contest(linear("Ridge"), 130_000),
    "RidgeCV": Contest(linear("RidgeCV"), 35_000, sparse_columns=350),
    "ZeroOneClassifier": Contest(ZERO_ONE, 70_000),
    "SGDRegressor": Contest(five_epochs("SGDRegressor"), 70_000, streams=True),
    "SGDClassifier": Contest(five_epochs("SGDClassifier", loss="log_loss"), 70_000, streams=True),
    "MLPRegressor": Contest(network("MLPRegressor"), 18_000, streams=True),
    "MLPClassifier": Contest(network("MLPClassifier"), 18_000, streams=True),
    "LinearSVR": Contest(peers.with_mlopt("svm", "LinearSVR", random_state=0), 9_000),
    "SVR": Contest(peers.with_mlopt("svm", "SVR"), 2_600),
    "lstsq": function_contest("mlopt:lstsq", "least_squares", 60_000),
    "Moments.update": function_contest(f"{__name__}:moments", "moments", 60_000, 350),
    "elbow": function_contest(f"{__name__}:elbow", "inertia_curve", 9_000, 350),
    "geometric_median": function_contest(f"{__name__}:median", "median", 35_000),
}


def table(name: str, n_rows: int, sparse_columns: int | None = None) -> tuple[Any, workloads.Array]:
    """Overlapping groups or documents, and a noisy linear target of unit size, or its sign."""
    if sparse_columns is None:
        X = workloads.blobs(n_rows, COLUMNS, 18)
    else:
        X = workloads.documents(n_rows, sparse_columns, length=30)
    rng = np.random.default_rng(6)
    signal = X @ rng.normal(size=X.shape[1])
    y = (signal - signal.mean()) / signal.std() + 0.5 * rng.normal(size=n_rows)
    return X, (y > 0).astype(int) if "Classifier" in name else y


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}"


def cells(name: str, scope: harness.Scope) -> Iterator[tuple[str, str, float, float]]:
    """The method, the input, our time and our speed-up over the fastest peer."""
    contest = CONTESTS[name]
    counts = sorted({1, _mlopt_core.thread_count()})
    chosen = scope.pick(
        itertools.product(counts, CONTAINERS, ["float64", "float32"]),
        lambda one: f"{name} {one[1]} {one[2]}, {counted(one[0], 'thread')}",
    )
    data = functools.cache(functools.partial(table, name, scope.rows(contest.rows)))
    for threads, kinds in itertools.groupby(chosen, lambda one: one[0]):
        inputs = [
            Input(container, dtype, *data(contest.sparse_columns if container == "CSR" else None))
            for _, container, dtype in kinds
        ]
        times = hosts.race(contest.entrants, time_methods, inputs, SMALL, contest.streams, threads)
        for cell, ours in times["mlopt"].items():
            method, n_rows, container, dtype = cell
            label = f"{counted(n_rows, 'row')}, {container} {dtype}, {counted(threads, 'thread')}"
            seconds = {library: found[cell] for library, found in times.items()}
            yield method, label, ours, harness.fastest_peer(seconds)[1]


def run(scope: harness.Scope) -> str:
    report, by_method = harness.MarkdownTable(), collections.defaultdict(list)
    for name in CONTESTS:
        ratios = collections.defaultdict(dict)
        for method, label, ours, ratio in cells(name, scope):
            ratios[method][label] = ratio
            print(f"{name}.{method}|{label}|{ours:.3g}|{ratio:.2f}", file=sys.stderr)
        for method, found in ratios.items():
            worst = min(found, key=found.get)
            by_method["functions" if CONTESTS[name].is_function else method] += found.values()
            report.add(
                {
                    "Call": name if CONTESTS[name].is_function else f"{name}.{method}",
                    "Geometric mean": f"**{harness.geometric_mean(found.values()):.1f}x**",
                    "Slower cells": f"{sum(one < 1 for one in found.values())} of {len(found)}",
                    "Least": f"{found[worst]:.1f}x",
                    "On": worst,
                }
            )
    totals = [f"- {method}: {harness.ratio_summary(found)}" for method, found in by_method.items()]
    return "\n".join([str(report), "", *totals])

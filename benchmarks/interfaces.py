"""Every method and data function through each kind of input, on shapes that no other suite uses."""

import collections
import copy
import functools
import itertools
import re
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import cluster, linear_model, neural_network, svm
from threadpoolctl import threadpool_limits

import mlopt
from benchmarks import harness, peers, workloads
from mlopt import _mlopt_core

COLUMNS, SPARSE_COLUMNS, SMALL = 44, 2600, 1000
CONTAINERS: dict[str, Callable[[Any], Any]] = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("column_"),
    "Polars": pl.DataFrame,
    "CSR": sparse.csr_matrix,
}
METHODS = ["predict", "transform", "decision_function", "predict_proba", "score"]


@dataclass
class Contest:
    """`rows` is the large size, at which the slowest peer still fits within seconds."""

    peer: Any
    rows: int
    options: dict[str, Any] = field(default_factory=dict)
    sparse_columns: int = SPARSE_COLUMNS
    ours: Any = None


def as_estimator(function: Callable[[Any, Any], Any]) -> Callable[[], Any]:
    return lambda: types.SimpleNamespace(fit=function)


def function_contest(
    ours: Any, theirs: Any, rows: int, sparse_columns: int = SPARSE_COLUMNS
) -> Contest:
    return Contest(as_estimator(theirs), rows, {}, sparse_columns, as_estimator(ours))


FIVE_EPOCHS = {"max_iter": 5, "tol": None, "random_state": 0}
NETWORK = {"hidden_layer_sizes": (48, 24), "max_iter": 3, "random_state": 0}
CONTESTS = {
    "KMeans": Contest(cluster.KMeans, 70_000, {"n_clusters": 18, "random_state": 0}),
    "MiniBatchKMeans": Contest(
        cluster.MiniBatchKMeans, 70_000, {"n_clusters": 18, "random_state": 0}
    ),
    "LinearRegression": Contest(linear_model.LinearRegression, 130_000),
    "Ridge": Contest(linear_model.Ridge, 130_000),
    "RidgeCV": Contest(linear_model.RidgeCV, 35_000, sparse_columns=350),
    "ZeroOneClassifier": Contest(
        functools.partial(linear_model.LogisticRegression, solver="liblinear"),
        70_000,
        {"random_state": 0},
    ),
    "SGDRegressor": Contest(linear_model.SGDRegressor, 70_000, FIVE_EPOCHS),
    "SGDClassifier": Contest(
        linear_model.SGDClassifier, 70_000, FIVE_EPOCHS | {"loss": "log_loss"}
    ),
    "MLPRegressor": Contest(neural_network.MLPRegressor, 18_000, NETWORK),
    "MLPClassifier": Contest(neural_network.MLPClassifier, 18_000, NETWORK),
    "LinearSVR": Contest(svm.LinearSVR, 9_000, {"random_state": 0}),
    "SVR": Contest(svm.SVR, 2_600),
    "lstsq": function_contest(mlopt.lstsq, peers.least_squares, 60_000),
    "Moments.update": function_contest(
        lambda X, y: mlopt.Moments().update(X, y), peers.moments, 60_000, 350
    ),
    "elbow": function_contest(
        lambda X, _: mlopt.elbow(X, range(1, 9)), peers.inertia_curve, 9_000, 350
    ),
    "geometric_median": function_contest(
        lambda X, _: mlopt.geometric_median(X), peers.median, 35_000
    ),
}


@functools.cache
def table(n_rows: int, sparse_columns: int | None) -> tuple[Any, workloads.Array]:
    """Overlapping groups or documents, and a noisy linear target of unit size."""
    if sparse_columns is None:
        X = workloads.blobs(n_rows, COLUMNS, 18)
    else:
        X = workloads.documents(n_rows, sparse_columns, length=30)
    rng = np.random.default_rng(6)
    signal = X @ rng.normal(size=X.shape[1])
    return X, (signal - signal.mean()) / signal.std() + 0.5 * rng.normal(size=n_rows)


def models(name: str, threads: int) -> dict[str, Any]:
    contest = CONTESTS[name]
    found = {"mlopt": contest.ours or getattr(mlopt, name), "peer": contest.peer}
    if name in peers.INTELEX:
        found["intelex"] = functools.partial(peers.INTELEX[name], n_jobs=threads)
    return {library: make(**contest.options) for library, make in found.items()}


def calls(name: str, model: Any, container: str, dtype: str) -> Iterator[tuple[str, int, Any]]:
    """Each method with its row count. The methods after `fit` use the fit on the most rows."""
    contest = CONTESTS[name]
    X, y = table(contest.rows, contest.sparse_columns if container == "CSR" else None)
    y = (y > 0).astype(int) if "Classifier" in name else y.astype(dtype)
    data = {n: (CONTAINERS[container](X[:n].astype(dtype)), y[:n]) for n in (1, SMALL, len(y))}
    for n_rows in (SMALL, len(y)):
        yield "fit", n_rows, functools.partial(model.fit, *data[n_rows])
    for method, (n_rows, (rows, targets)) in itertools.product(METHODS, data.items()):
        if hasattr(model, method) and (method, n_rows) != ("score", 1):
            arguments = (rows, targets) if method == "score" else (rows,)
            yield method, n_rows, functools.partial(getattr(model, method), *arguments)
    if hasattr(contest.peer, "partial_fit"):
        for n_rows, arguments in data.items():
            yield (
                "partial_fit",
                n_rows,
                functools.partial(copy.deepcopy(model).partial_fit, *arguments),
            )


def cells(name: str, pattern: str) -> Iterator[tuple[str, str, float, float]]:
    """The method, the input, our time and the fastest peer's."""
    for threads in sorted({1, _mlopt_core.thread_count()}):
        times: dict[tuple[str, str], dict[str, float]] = collections.defaultdict(dict)
        with threadpool_limits(threads):
            for library, model in models(name, threads).items():
                harness.let_workers_sleep()
                for container, dtype in itertools.product(CONTAINERS, ["float64", "float32"]):
                    kind = f"{container} {dtype}, {threads} thread{'s' * (threads > 1)}"
                    if re.search(pattern, f"{name} {kind}"):
                        for method, n_rows, call in calls(name, model, container, dtype):
                            seconds = harness.best_time(call, patience=0.02).seconds
                            times[method, f"{n_rows:,} row{'s' * (n_rows > 1)}, {kind}"][
                                library
                            ] = seconds
        for (method, label), found in times.items():
            if "mlopt" in found:
                yield method, label, found.pop("mlopt"), min(found.values())


def run(pattern: str) -> str:
    report, by_method = harness.MarkdownTable(), collections.defaultdict(list)
    for name in CONTESTS:
        ratios = collections.defaultdict(dict)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The epochs are limited on purpose.
            for method, label, ours, theirs in cells(name, pattern):
                ratios[method][label] = theirs / ours
                print(f"{name}.{method}|{label}|{ours:.3g}|{theirs / ours:.2f}", file=sys.stderr)
        for method, found in ratios.items():
            worst = min(found, key=found.get)
            by_method["functions" if CONTESTS[name].ours else method] += found.values()
            report.add(
                {
                    "Call": name if CONTESTS[name].ours else f"{name}.{method}",
                    "Geometric mean": f"**{harness.geometric_mean(found.values()):.1f}x**",
                    "Slower cells": f"{sum(one < 1 for one in found.values())} of {len(found)}",
                    "Least": f"{found[worst]:.1f}x",
                    "On": worst,
                }
            )
    totals = [f"- {method}: {harness.ratio_summary(found)}" for method, found in by_method.items()]
    return "\n".join([str(report), "", *totals])

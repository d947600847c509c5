"""`LinearRegression.fit` on correlated, off-centre columns."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model

import mlopt
from benchmarks import harness, peers, workloads

SHAPES = [
    (200, 5, "float64", "C"),
    (5_000, 20, "float32", "F"),
    (10_000_000, 10, "float64", "C"),
    (10_000_000, 10, "float32", "C"),
    (5_000_000, 16, "float32", "F"),
    (1_000_000, 50, "float64", "F"),
    (500_000, 100, "float32", "C"),
    (100_000, 500, "float64", "C"),
    (30_000, 2_000, "float32", "C"),
    (30_000, 2_000, "float64", "F"),
]


def make(n_rows: int, n_columns: int, dtype: str, order: Any) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    X += 0.7 * np.roll(X, 1, axis=1) + 0.5 * rng.standard_normal((n_rows, 1), np.float32)
    X = np.asarray(X + rng.uniform(-5, 5, n_columns).astype(dtype), order=order)
    return X, X @ rng.normal(size=n_columns).astype(dtype) + rng.normal(size=n_rows).astype(dtype)


def centred_blocks(X: Any, y: Any) -> Any:
    means, level = X.mean(axis=0, dtype=float), y.mean(dtype=float)
    return ((X[i : i + 8192] - means, y[i : i + 8192] - level) for i in range(0, len(X), 8192))


def reference_coefficients(X: Any, y: Any) -> workloads.Array:
    """Centred float64 normal equations, refined once against the data."""
    gram = sum(rows.T @ rows for rows, _ in centred_blocks(X, y))
    solution = np.zeros(X.shape[1])
    for _ in range(2):
        slope = sum(rows.T @ (targets - rows @ solution) for rows, targets in centred_blocks(X, y))
        solution = solution + np.linalg.solve(gram, slope)
    return solution


def compare(X: Any, y: Any) -> tuple[harness.Row, float]:
    def coefficients(estimator: Any) -> Callable[[], Any]:
        return lambda: estimator.fit(X, y).coef_

    rivals = {"Ridge": coefficients(linear_model.Ridge(1e-10, solver="cholesky"))}
    if peers.INTELEX:
        rivals["intelex"] = coefficients(peers.INTELEX["LinearRegression"]())
    others = {
        "scikit-learn": coefficients(linear_model.LinearRegression()),
        "numpy lstsq": functools.partial(np.linalg.lstsq, X, y),
        "bare X.T @ X": lambda: np.linalg.solve(X.T @ X, X.T @ y),
    }
    ours = coefficients(mlopt.LinearRegression())
    memory = harness.peak_extra_bytes(ours)
    timings = harness.race({"mlopt": ours, **rivals, **others}, patience=0.5)
    fastest = min((timings[name] for name in rivals), key=lambda timing: timing.seconds)
    ratio = fastest.seconds / timings["mlopt"].seconds
    truth = reference_coefficients(X, y)
    errors = [
        np.linalg.norm(one.value - truth) / np.linalg.norm(truth)
        for one in (timings["mlopt"], fastest)
    ]
    reads = timings["mlopt"].seconds * harness.read_rate() / X.nbytes
    row = {
        "Speed-up": f"**{ratio:.1f}x**",
        "Error": f"{errors[0]:.0e}",
        "Peer's error": f"{errors[1]:.0e}",
        "Reads of X": f"{reads:.1f}" if X.nbytes > 1e8 else "",
        "Extra MB": f"{memory / 1e6:.0f}",
    }
    return row | {name: harness.milliseconds(one.seconds) for name, one in timings.items()}, ratio


def run(pattern: str) -> str:
    table, ratios = harness.MarkdownTable(), []
    for n_rows, n_columns, dtype, order in SHAPES:
        label = f"{n_rows:,} x {n_columns:,} {dtype}, {order}"
        if re.search(pattern, label):
            row, ratio = compare(*make(n_rows, n_columns, dtype, order))
            table.add({"X": label} | row)
            ratios.append(ratio)
    return f"{table}\n\nAgainst the faster of Ridge and intelex: {harness.ratio_summary(ratios)}."

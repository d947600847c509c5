"""`LinearRegression.fit` on correlated, off-centre columns."""

from typing import Any

import numpy as np

import mlopt
from benchmarks import harness, hosts, peers, workloads
from benchmarks.portable import estimators
from benchmarks.portable.resident import peak_extra_bytes

ENTRANTS = peers.with_mlopt("linear_model", "LinearRegression") | {
    "Ridge": peers.SCIKIT_LEARN.model("sklearn.linear_model:Ridge", alpha=1e-10, solver="cholesky")
}
WITHOUT_INTERCEPT = {
    "numpy lstsq": peers.function("numpy.linalg:lstsq"),
    "bare X.T @ X": peers.function("benchmarks.portable.recipes:normal_equations"),
}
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


def label(shape: tuple[int, int, str, str]) -> str:
    return "{:,} x {:,} {}, {}".format(*shape)


def compare(n_rows: int, *layout: Any) -> tuple[harness.Row, float]:
    X, y = make(n_rows, *layout)
    memory = peak_extra_bytes(lambda: mlopt.LinearRegression().fit(X, y))
    timings = hosts.race(ENTRANTS | WITHOUT_INTERCEPT, estimators.best_fit, (X, y), patience=0.5)
    seconds = harness.seconds_of(timings)
    fastest, ratio = harness.fastest_peer({name: seconds[name] for name in ENTRANTS})
    truth = reference_coefficients(X, y)
    errors = [
        np.linalg.norm(timings[name].value.coef_ - truth) / np.linalg.norm(truth)
        for name in ("mlopt", fastest)
    ]
    reads = seconds["mlopt"] * harness.read_rate() / X.nbytes
    row = {
        "X": label((n_rows, *layout)),
        "Speed-up": f"**{ratio:.1f}x**",
        "Error": f"{errors[0]:.0e}",
        "Peer's error": f"{errors[1]:.0e}",
        "Reads of X": f"{reads:.1f}" if X.nbytes > 1e8 else "",
        "Extra MB": f"{memory / 1e6:.0f}",
    }
    return row | harness.time_cells(seconds), ratio


def run(scope: harness.Scope) -> str:
    return harness.speed_table(
        compare(scope.rows(n_rows), min(n_columns, scope.rows(n_rows) // 10), dtype, order)
        for n_rows, n_columns, dtype, order in scope.pick(SHAPES, label)
    )

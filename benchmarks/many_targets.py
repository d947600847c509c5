"""`LinearRegression.fit` and `Ridge.fit` to thousands of targets."""

import numpy as np

from benchmarks import harness, hosts, peers, regression
from benchmarks.portable import estimators

CASES = [
    ("LinearRegression", 5_000, False),
    ("Ridge", 5_000, False),
    ("Ridge", 5_000, True),
    ("LinearRegression", 30_000, False),
    ("Ridge", 30_000, False),
    ("Ridge", 30_000, True),
]
"""The estimator, the targets of a 300 x 20 table, and whether each has an alpha of its own."""


def label(case: tuple[str, int, bool]) -> str:
    name, n_targets, own_alphas = case
    return f"{name}, {n_targets:,} targets{', an alpha for each' * own_alphas}"


def compare(name: str, n_targets: int, own_alphas: bool) -> tuple[harness.Row, float]:
    X, _ = regression.make(300, 20, "float64", "C")
    rng = np.random.default_rng(1)
    Y = X @ rng.normal(size=(X.shape[1], n_targets)) + rng.normal(size=(len(X), n_targets))
    options = {"alpha": np.geomspace(0.01, 100, n_targets)} if own_alphas else {}
    entrants = peers.with_mlopt("linear_model", name, **options)
    memory = hosts.race(entrants, estimators.fit_memory, (X, Y))
    timings = hosts.race(entrants, estimators.best_fit, (X, Y), patience=0.5)
    seconds = harness.seconds_of(timings)
    ours, theirs = (timings[one].value.coef_ for one in ("mlopt", "scikit-learn"))
    _, ratio = harness.fastest_peer(seconds)
    row = {
        "Fit": label((name, n_targets, own_alphas)),
        "Speed-up": f"**{ratio:.1f}x**",
        "Difference": f"{np.linalg.norm(ours - theirs) / np.linalg.norm(theirs):.0e}",
        f"Extra MB: {', '.join(memory)}": "; ".join(f"{one / 1e6:.0f}" for one in memory.values()),
    }
    return row | harness.time_cells(seconds), ratio


def run(scope: harness.Scope) -> str:
    return harness.speed_table(
        compare(name, scope.rows(n_targets), own_alphas)
        for name, n_targets, own_alphas in scope.pick(CASES, label)
    )

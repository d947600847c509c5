"""Stochastic gradient descent: raw data under defaults, five epochs, and time to the optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.metrics import r2_score

import mlopt
from benchmarks import harness, hosts, peers, workloads
from benchmarks.portable import estimators
from benchmarks.portable.sgd import ALPHA, objective, time_to_goal

TIME_LIMIT = 20.0


def correlated(n_rows: int, n_columns: int) -> Any:
    X = workloads.noise(n_rows, n_columns)
    return (X + 0.8 * np.roll(X, 1, axis=1) + 0.5 * X[:, :1]) / 1.375


TABLES: dict[str, tuple[Callable[[int, int], Any], int, int]] = {
    "narrow": (correlated, 1_000_000, 20),
    "medium": (correlated, 100_000, 100),
    "wide": (correlated, 100_000, 500),
    "sparse": (workloads.documents, 200_000, 20_000),
}


def make(name: str, scope: harness.Scope) -> Any:
    generate, n_rows, n_columns = TABLES[name]
    return generate(scope.rows(n_rows), n_columns)


def targets(X: Any, classes: bool) -> Any:
    rng = np.random.default_rng(1)
    scores = X @ rng.normal(size=X.shape[1])
    scores = (scores - scores.mean()) / scores.std()
    if classes:
        return np.where(rng.random(len(scores)) < special.expit(3 * scores), 1.0, -1.0)
    return scores + 0.5 * rng.normal(size=len(scores))


def raw_table(scope: harness.Scope) -> harness.MarkdownTable:
    table, entrants = harness.MarkdownTable(), peers.with_mlopt("linear_model", "SGDRegressor")
    for name in scope.pick(workloads.public_names("regression")):
        X, y = workloads.regression_set(name, scope)
        row = {"Set": name, "Exact R^2": f"{mlopt.Ridge(ALPHA * len(y)).fit(X, y).score(X, y):.4f}"}
        for title, fits in hosts.race(entrants, estimators.seeded_fits, (X, y), seeds=5).items():
            worst = min(r2_score(y, X @ one.value.coef_ + one.value.intercept_) for one in fits)
            row[f"{title} R^2"] = f"{worst:.4g}"
            row[f"{title} ms"] = harness.milliseconds(np.mean([one.seconds for one in fits]))
        table.add(row)
    return table


def epoch_report(scope: harness.Scope) -> str:
    table, ratios = harness.MarkdownTable(), []
    cases = [
        ("float64", "squared_error"),
        ("float32", "hinge"),
        ("float32", "squared_error"),
        ("float64", "log_loss"),
    ]
    for name in scope.pick(["narrow", "wide", "sparse"]):
        source = make(name, scope)
        for dtype, loss in cases:
            X, y = source.astype(dtype), targets(source, loss != "squared_error").astype(dtype)
            kind = "SGDRegressor" if loss == "squared_error" else "SGDClassifier"
            entrants = peers.with_mlopt(
                "linear_model", kind, loss=loss, max_iter=5, tol=None, random_state=0
            )
            timings = hosts.race(entrants, estimators.best_fit, (X, y))
            ratios.append(harness.fastest_peer(harness.seconds_of(timings))[1])
            row = {
                "X": f"{name}: {X.shape[0]:,} x {X.shape[1]:,} {dtype}",
                "Loss": loss,
                "Speed-up": f"**{ratios[-1]:.1f}x**",
            }
            for title, one in timings.items():
                row[f"{title} objective"] = f"{objective(one.value, X, y, loss):.5f}"
                row[title] = harness.milliseconds(one.seconds)
            table.add(row)
    return f"{table}\n\nFive epochs: {harness.ratio_summary(ratios)}."


def logistic_peers(X: Any) -> dict[str, hosts.Entrant]:
    logistic = peers.namesakes(
        "linear_model", "LogisticRegression", C=1 / ALPHA / X.shape[0], tol=1e-10, random_state=0
    )
    stock, scaling = logistic["scikit-learn"], 1 if sparse.issparse(X) else 10
    return {
        "L-BFGS": stock,
        "intelex": logistic["intelex"],
        "liblinear": stock.given(solver="liblinear", intercept_scaling=scaling),
        "SAGA": stock.given(solver="saga"),
        "SGD": peers.SCIKIT_LEARN.model(
            "sklearn.linear_model:SGDClassifier", loss="log_loss", tol=None, random_state=0
        ),
    }


def optimum_report(scope: harness.Scope) -> str:
    table, ratios = harness.MarkdownTable(), []
    ours = peers.MLOPT.model("mlopt:SGDClassifier", loss="log_loss", random_state=0)
    for name in scope.pick(TABLES):
        X = make(name, scope)
        y, rivals = targets(X, classes=True), logistic_peers(X)
        best = rivals["L-BFGS"].given(max_iter=1000).run(estimators.fit, (X, y))
        least = objective(best, X, y, "log_loss")
        default = ours.run(estimators.best_fit, (X, y))
        times = {
            "mlopt, default fit": default.seconds,
            "mlopt": ours.given(tol=None).run(time_to_goal, X, y, 1.001 * least, TIME_LIMIT),
        }
        fastest = TIME_LIMIT
        for title, peer in rivals.items():
            times[title] = peer.run(time_to_goal, X, y, 1.001 * least, fastest)
            fastest = min(fastest, times[title])
        ratios.append(fastest / times["mlopt"])
        cells = {
            title: harness.milliseconds(one) if one < np.inf else "slower"
            for title, one in times.items()
        }
        excess = objective(default.value, X, y, "log_loss") / least - 1
        table.add(
            {"X": f"{name}: {X.shape[0]:,} x {X.shape[1]:,}", "Speed-up": f"**{ratios[-1]:.1f}x**"}
            | {"Default fit's excess": f"{excess:.4%}"}
            | cells
        )
    return f"{table}\n\nTo within 0.1%: {harness.ratio_summary(ratios)}."


def run(scope: harness.Scope) -> str:
    return f"{raw_table(scope)}\n\n{epoch_report(scope)}\n\n{optimum_report(scope)}"

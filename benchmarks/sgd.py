"""Stochastic gradient descent: raw data under defaults, five epochs, and time to the optimum."""

import functools
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import mlopt
from benchmarks import harness, workloads

ALPHA = 1e-4
LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "squared_error": lambda scores, y: (scores - y) ** 2 / 2,
    "hinge": lambda scores, y: np.maximum(0, 1 - scores * y),
    "log_loss": lambda scores, y: np.logaddexp(0, -scores * y),
}


def correlated(n_rows: int, n_columns: int) -> Any:
    X = workloads.noise(n_rows, n_columns)
    return (X + 0.8 * np.roll(X, 1, axis=1) + 0.5 * X[:, :1]) / 1.375


TABLES: dict[str, Callable[[], Any]] = {
    "narrow": lambda: correlated(1_000_000, 20),
    "medium": lambda: correlated(100_000, 100),
    "wide": lambda: correlated(100_000, 500),
    "sparse": lambda: workloads.documents(200_000, 20_000),
}


def targets(X: Any, classes: bool) -> Any:
    rng = np.random.default_rng(1)
    scores = X @ rng.normal(size=X.shape[1])
    scores = (scores - scores.mean()) / scores.std()
    if classes:
        return np.where(rng.random(len(scores)) < special.expit(3 * scores), 1.0, -1.0)
    return scores + 0.5 * rng.normal(size=len(scores))


def objective(model: Any, X: Any, y: Any, loss: str) -> float:
    coefficients = np.ravel(model.coef_).astype(float)
    scores = X @ coefficients + model.intercept_
    return float(LOSSES[loss](scores, y).mean() + ALPHA / 2 * coefficients @ coefficients)


def raw_table(pattern: str) -> harness.MarkdownTable:
    table = harness.MarkdownTable()
    for name, X, y in workloads.regression_sets(pattern):
        models = {"mlopt": mlopt.SGDRegressor(), "scikit-learn": linear_model.SGDRegressor()}
        row = {"Set": name, "Exact R^2": f"{mlopt.Ridge(ALPHA * len(y)).fit(X, y).score(X, y):.4f}"}
        for title, model in models.items():
            worst = min(
                model.set_params(random_state=seed).fit(X, y).score(X, y) for seed in range(5)
            )
            seconds = harness.once(functools.partial(model.fit, X, y))
            row |= {f"{title} R^2": f"{worst:.4g}", f"{title} ms": harness.milliseconds(seconds)}
        table.add(row)
    return table


def epoch_report(pattern: str) -> str:
    table, ratios = harness.MarkdownTable(), []
    cases = [
        ("float64", "squared_error"),
        ("float32", "hinge"),
        ("float32", "squared_error"),
        ("float64", "log_loss"),
    ]
    for name in filter(functools.partial(re.search, pattern), ["narrow", "wide", "sparse"]):
        source = TABLES[name]()
        for dtype, loss in cases:
            X, y = source.astype(dtype), targets(source, loss != "squared_error").astype(dtype)
            kind = "SGDRegressor" if loss == "squared_error" else "SGDClassifier"
            timings = harness.race(
                {
                    title: functools.partial(
                        getattr(library, kind)(loss, max_iter=5, tol=None, random_state=0).fit, X, y
                    )
                    for title, library in [("mlopt", mlopt), ("scikit-learn", linear_model)]
                }
            )
            ratios.append(timings["scikit-learn"].seconds / timings["mlopt"].seconds)
            row = {
                "X": f"{name}: {X.shape[0]:,} x {X.shape[1]:,} {dtype}",
                "Loss": loss,
                "Speed-up": f"**{ratios[-1]:.1f}x**",
            }
            for title, one in timings.items():
                row[f"{title} objective"] = f"{objective(one.value, X, y, loss):.5f}"
                row[title] = harness.milliseconds(one.seconds)
            table.add(row)
    return f"{table}\n\nFive epochs: {harness.ratio_summary(ratios or [1])}."


def time_to_goal(model: Any, X: Any, y: Any, goal: float, limit: float) -> float:
    """With the least `max_iter` of a growing series that reaches the goal within the time limit."""
    for count in np.unique(np.geomspace(1, 1000, 32).astype(int)):
        seconds = harness.once(functools.partial(model.set_params(max_iter=count).fit, X, y))
        if objective(model, X, y, "log_loss") <= goal:
            return min(seconds, harness.once(functools.partial(model.fit, X, y)))
        if seconds > limit:
            break
    return np.inf


def optimum_report(pattern: str) -> str:
    table, ratios = harness.MarkdownTable(), []
    for name in filter(functools.partial(re.search, pattern), TABLES):
        X = TABLES[name]()
        y = targets(X, classes=True)
        logistic = functools.partial(
            linear_model.LogisticRegression, C=1 / ALPHA / len(y), tol=1e-10, random_state=0
        )
        goal = 1.001 * objective(logistic(max_iter=1000).fit(X, y), X, y, "log_loss")
        default = mlopt.SGDClassifier("log_loss", random_state=0)
        times = {
            "mlopt, default fit": harness.race({"": functools.partial(default.fit, X, y)})[
                ""
            ].seconds
        }
        excess = 1.001 * objective(default, X, y, "log_loss") / goal - 1
        times["mlopt"] = time_to_goal(default.set_params(tol=None), X, y, goal, 10)
        peers = {
            "L-BFGS": logistic(),
            "liblinear": logistic(
                solver="liblinear", intercept_scaling=1 if sparse.issparse(X) else 10
            ),
            "SAGA": logistic(solver="saga"),
            "SGD": linear_model.SGDClassifier("log_loss", tol=None, random_state=0),
        }
        fastest = 20.0
        for title, peer in peers.items():
            times[title] = time_to_goal(peer, X, y, goal, fastest)
            fastest = min(fastest, times[title])
        ratios.append(fastest / times["mlopt"])
        cells = {
            title: harness.milliseconds(one) if one < np.inf else "slower"
            for title, one in times.items()
        }
        table.add(
            {"X": f"{name}: {X.shape[0]:,} x {X.shape[1]:,}", "Speed-up": f"**{ratios[-1]:.1f}x**"}
            | {"Default fit's excess": f"{excess:.4%}"}
            | cells
        )
    return f"{table}\n\nTo within 0.1%: {harness.ratio_summary(ratios or [1])}."


def run(pattern: str) -> str:
    warnings.simplefilter("ignore", ConvergenceWarning)
    return f"{raw_table(pattern)}\n\n{epoch_report(pattern)}\n\n{optimum_report(pattern)}"

"""The convex linear models beside their peers: default fits, Dask and streams."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.metrics import roc_auc_score

import mlopt
from benchmarks import harness, hosts, peers, sgd, text, workloads
from benchmarks.labelled_sets import Split, standardised
from benchmarks.portable import blocks, estimators, streams

SETS = [
    "wdbc",
    "german",
    "spambase",
    "magic",
    "musk2",
    "adult",
    "yeast",
    "wall_following",
    "letter",
]
SHAPES = {"tall": (1_000_000, 20), "broad": (100_000, 200)}
NEAR = 1e-3
"""A peer counts if it ends within this share of the optimum."""


def tables(scope: harness.Scope) -> Iterator[tuple[str, Any, Any]]:
    for name in scope.pick([*SETS, *SHAPES, "text"]):
        if name in SETS:
            data = workloads.public_data("classification", name, scope)
            X, y = data["X"].astype(float), np.unique(data["y"], return_inverse=True)[1]
            yield f"{name}, raw", X, y
            yield f"{name}, standardised", standardised(X, X), y
        elif name in SHAPES:
            X = sgd.correlated(scope.rows(SHAPES[name][0]), SHAPES[name][1])
            yield name, X, 1 * (sgd.targets(X, classes=True) > 0)
        else:
            X, libraries = text.tfidf()
            kept = np.random.default_rng(0).permutation(len(libraries))[: scope.rows(X.shape[0])]
            yield "TF-IDF of docstrings", X[kept], 1 * (libraries[kept] == 0)


def scores_of(model: Any, X: Any) -> Any:
    return X @ np.atleast_2d(model.coef_).T + model.intercept_


def logistic_objective(model: Any, X: Any, y: Any) -> float:
    scores = scores_of(model, X)
    scores = np.c_[0 * scores, scores] if scores.shape[1] == 1 else scores
    losses = special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return float(losses.sum() + np.sum(model.coef_**2) / 2)


def svc_objective(model: Any, X: Any, y: Any) -> float:
    scores = scores_of(model, X)
    signs = 2 * np.eye(y.max() + 1)[y][:, -scores.shape[1] :] - 1
    return float(np.sum(np.maximum(1 - signs * scores, 0) ** 2) + np.sum(model.coef_**2) / 2)


def logistic_peers(X: Any, y: Any) -> dict[str, hosts.Entrant]:
    """Each at its defaults. SAG and SAGA are left out, as several times slower than the rest."""
    found = peers.namesakes("linear_model", "LogisticRegression")
    stock, narrow, binary = found.pop("scikit-learn"), X.shape[1] < 2000, bool(y.max() == 1)
    solvers = ["lbfgs", "newton-cg", *["newton-cholesky"] * narrow, *["liblinear"] * binary]
    found |= {solver: stock.given(solver=solver) for solver in solvers}
    if binary and narrow:
        found["glum"] = peers.GLUM.model(
            "glum:GeneralizedLinearRegressor", family="binomial", alpha=1 / len(y), l1_ratio=0
        )
    return found


def exact_report(scope: harness.Scope, name: str) -> str:
    objective = logistic_objective if name == "LogisticRegression" else svc_objective
    table, ratios = harness.MarkdownTable(), []
    for title, X, y in tables(scope):
        rivals = {"liblinear": peers.SCIKIT_LEARN.model("sklearn.svm:LinearSVC")}
        rivals = logistic_peers(X, y) if name == "LogisticRegression" else rivals
        entrants = {"mlopt": peers.MLOPT.model(f"mlopt:{name}")} | rivals
        timings = hosts.race(entrants, estimators.best_fit, (X, y), patience=0.2)
        least = objective(getattr(mlopt, name)(tol=1e-10).fit(X, y), X, y)
        excess = {one: objective(found.value, X, y) / least - 1 for one, found in timings.items()}
        near = {one: found.seconds for one, found in timings.items() if excess[one] <= NEAR}
        row = {"Table": f"{title}: {X.shape[0]:,} x {X.shape[1]:,}", "Speed-up": "No peer is near"}
        if len(near) > 1:
            ratios.append(harness.fastest_peer(near)[1])
            row["Speed-up"] = f"**{ratios[-1]:.1f}x**"
        for one, found in timings.items():
            row[one] = f"{harness.milliseconds(found.seconds)} ({max(excess[one], 0):.0e})"
        table.add(row)
    return f"{table}\n\n`{name}`: {harness.ratio_summary(ratios)}."


def held_out_score(model: Any, split: Split) -> float:
    """The area under the ROC curve or, beyond two classes, the accuracy."""
    scores = scores_of(model, split.test_X)
    if scores.shape[1] == 1:
        return float(roc_auc_score(split.test_y, scores[:, 0]))
    return float(np.mean(np.unique(split.y)[scores.argmax(axis=1)] == split.test_y))


def sgd_report(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    ratios: dict[str, list[float]] = {"l2": [], "l1": []}
    for title, X, y in tables(scope):
        held = np.random.default_rng(0).random(len(y)) < 0.25
        split, row = Split(X[~held], y[~held], X[held], y[held]), {"Table": title}
        for penalty, found in ratios.items():
            entrants = peers.with_mlopt(
                "linear_model", "SGDClassifier", penalty=penalty, random_state=0
            )
            timings = hosts.race(entrants, estimators.best_fit, (split.X, split.y), patience=0.2)
            found.append(harness.fastest_peer(harness.seconds_of(timings))[1])
            row[penalty] = f"**{found[-1]:.1f}x**"
            row[f"{penalty}: times"] = "; ".join(
                harness.time_cells(harness.seconds_of(timings)).values()
            )
            scores = (held_out_score(one.value, split) for one in timings.values())
            row[f"{penalty}: scores"] = "; ".join(f"{score:.3f}" for score in scores)
        table.add(row)
    return f"{table}\n\n" + "\n".join(
        f"- `SGDClassifier`, {penalty}: {harness.ratio_summary(one)}"
        for penalty, one in ratios.items()
    )


def large_report(scope: harness.Scope) -> harness.MarkdownTable:
    X = sgd.correlated(scope.rows(1_000_000), 20)
    y, table = 1 * (sgd.targets(X, classes=True) > 0), harness.MarkdownTable()
    names = ["LogisticRegression", "LinearSVC", "SGDClassifier", "SGDRegressor", "LinearSVR"]
    entrants = {name: peers.MLOPT.model(f"mlopt:{name}") for name in names}
    cases = {name: [entrant.factory] for name, entrant in entrants.items()}
    on_workers = peers.MLOPT.run(blocks.fits_on_workers, cases, (X, y), 2)
    for name, entrant in entrants.items():
        seconds = entrant.run(estimators.best_fit, (X, y)).seconds
        extra = entrant.run(estimators.fit_memory, (X, y))
        table.add(
            {
                "Estimator": name,
                "In memory": harness.milliseconds(seconds),
                "Two workers": harness.milliseconds(on_workers[name][0].seconds),
                "Extra memory over X's": f"{extra / X.nbytes:.2f}",
            }
        )
    return table


def stream_report(scope: harness.Scope) -> harness.MarkdownTable:
    table = harness.MarkdownTable()
    n_rows = scope.rows(20_000)
    hashed = sparse.random_array((n_rows, 2**20), density=30 / 2**20, rng=0, format="csr")
    eyes = workloads.public_data("classification", "eeg_eye_state", scope)
    X, y = eyes["X"].astype(float), 1 * (eyes["y"] == eyes["y"][0])
    for title, data in {
        "2^20 hashed columns, random labels": (hashed, np.arange(n_rows) % 2),
        "eeg_eye_state, raw": (X, y),
        "eeg_eye_state, standardised": (standardised(X, X), y),
    }.items():
        entrants = peers.with_mlopt("linear_model", "SGDClassifier", random_state=0)
        found = hosts.race(entrants, streams.follow, *data, 100).values()
        table.add(
            {
                "Stream": title,
                "Time for each call": "; ".join(harness.milliseconds(one.seconds) for one in found),
                "Pickle, kB": "; ".join(f"{one.stored_bytes / 1e3:,.0f}" for one in found),
                "Next batch's accuracy": "; ".join(f"{one.accuracy:.3f}" for one in found),
            }
        )
    return table


def run(scope: harness.Scope) -> str:
    parts = [exact_report(scope, name) for name in ("LogisticRegression", "LinearSVC")]
    return "\n\n".join(
        map(str, [*parts, sgd_report(scope), large_report(scope), stream_report(scope)])
    )

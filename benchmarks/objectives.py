"""`ZeroOneClassifier`'s objectives, steps and strategies, at equal work."""

import functools
import time
from typing import Any

import numpy as np

import mlopt
from benchmarks import harness, labelled_sets

OBJECTIVES = ["smoothed", "margin+error", "error", "margin"]
STEPS = [None, 0.01, 100]
STRATEGIES = ["ils", "restarts", "annealing", "mcmc"]

limited = functools.partial(mlopt.ZeroOneClassifier, n_perturbations=20, max_evaluations=2000)


def mean_error(splits: list[labelled_sets.Split], objective: str, step: float | None) -> float:
    models = (
        limited(objective, step=step, random_state=seed).fit(split.X, split.y)
        for seed, split in enumerate(splits)
    )
    return float(
        np.mean(
            [
                one.test_error(model.predict(one.test_X))
                for one, model in zip(splits, models, strict=True)
            ]
        )
    )


def objective_table(sets: list[Any]) -> harness.MarkdownTable:
    errors = np.zeros((len(OBJECTIVES), 1 + len(STEPS)))
    for _, X, y in sets:
        inner, outer = (
            list(labelled_sets.inner_splits(X, y, 5 if X.size < 50_000 else 1)),
            list(labelled_sets.splits(X, y)),
        )
        for row, objective in zip(errors, OBJECTIVES, strict=True):
            row[0] += mean_error(inner, objective, None)
            row[1:] += [mean_error(outer, objective, step) for step in STEPS]
    table = harness.MarkdownTable()
    titles = ["Within the training parts", "Test, line search", "Test, step 0.01", "Test, step 100"]
    for row, objective in zip(errors / len(sets), OBJECTIVES, strict=True):
        cells = zip(titles, row, strict=True)
        table.add({"Objective": objective} | {title: f"{error:.2f}%" for title, error in cells})
    return table


def strategy_table(sets: list[Any]) -> harness.MarkdownTable:
    work = {"n_perturbations": 10**9, "max_evaluations": 10_000}
    table = harness.MarkdownTable()
    for search in STRATEGIES:
        start = time.perf_counter()
        model = mlopt.ZeroOneClassifier("error", search=search, random_state=0).set_params(**work)
        shares = np.array([model.fit(X, y).n_errors_ / len(y) for _, X, y in sets])
        cells = {"Training error": f"{shares.mean():.2%}"}
        table.add({"Strategy": search} | cells | {"Seconds": f"{time.perf_counter() - start:.1f}"})
    return table


def run(scope: harness.Scope) -> str:
    sets = list(labelled_sets.two_class_sets(scope))
    return f"{objective_table(sets)}\n\n{strategy_table(sets)}" if sets else harness.NO_ROWS

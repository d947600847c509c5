"""`ZeroOneClassifier` beside liblinear and logistic regression, on clean and spoiled rows."""

import functools
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import mlopt
from benchmarks import harness, labelled_sets


def models(seed: int) -> dict[str, Any]:
    return {
        "mlopt": mlopt.ZeroOneClassifier(random_state=seed),
        "liblinear": LinearSVC(random_state=seed),
        "logistic": LogisticRegression(),
    }


def run(pattern: str) -> str:
    warnings.simplefilter("ignore", ConvergenceWarning)
    errors: dict[tuple[str, str], list[float]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)
    by_set = harness.MarkdownTable()
    for title, X, y in labelled_sets.two_class_sets("classification", pattern):
        splits = list(labelled_sets.splits(X, y))
        for name in models(0):
            harness.let_workers_sleep()
            for damage, spoil in list(labelled_sets.SPOILERS.items())[
                : 6 if name == "mlopt" else 3
            ]:
                found, times = [], []
                for seed, split in enumerate(splits):
                    spoiled, model = split.spoiled(spoil, seed), models(seed)[name]
                    fit = functools.partial(model.fit, spoiled.X, spoiled.y)
                    times.append(harness.once(fit, settle=False))
                    found.append(split.test_error(model))
                errors[damage, name].append(float(np.mean(found)))
                if damage == "clean":
                    seconds[name].append(float(np.mean(times)))
        by_set.add(
            {"Set": title, "Shape": f"{X.shape[0]:,} x {X.shape[1]}"}
            | {f"{name} %": f"{errors['clean', name][-1]:.1f}" for name in seconds}
            | {f"{name} ms": harness.milliseconds(seconds[name][-1]) for name in seconds}
        )
    means = harness.MarkdownTable()
    for damage in labelled_sets.SPOILERS:
        tried = [name for name in seconds if errors[damage, name]]
        row = {name: f"{np.mean(errors[damage, name]):.2f}%" for name in tried}
        means.add({"Training rows": damage} | row)
    ours, theirs = np.array(seconds["mlopt"]), np.array(seconds["liblinear"])
    return (
        f"{means}\n\nClean fits against liblinear: {theirs.sum() / ours.sum():.1f}x in total; "
        f"{harness.ratio_summary(theirs / ours)}.\n\n{by_set}"
    )

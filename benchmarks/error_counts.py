"""The least error counts that `ZeroOneClassifier` finds, and how its cost grows with the rows."""

import functools

import numpy as np

import mlopt
from benchmarks import harness, labelled_sets
from benchmarks.portable import timing
from benchmarks.portable.resident import peak_extra_bytes

KNOWN = {
    "classification": {"bupa": 84, "ilpd": 129, "pima": 150, "haberman": 66, "breast_w": 12},
    "zero_one": {
        "heart_raw13": 25,
        "ice_voicepath704": 19,
        "ice_haberman283": 65,
        "ice_transfusion502": 108,
        "ice_caesarian72": 15,
    },
}


def count_table(scope: harness.Scope) -> harness.MarkdownTable:
    table = harness.MarkdownTable()
    for folder, known in KNOWN.items():
        for name in scope.pick(sorted(known)):
            X, y = labelled_sets.two_class_set(folder, name, scope)
            models = [mlopt.ZeroOneClassifier("error", random_state=seed) for seed in range(5)]
            rows = labelled_sets.standardised(X, X)
            times = [timing.once(functools.partial(one.fit, rows, y), False) for one in models]
            table.add(
                {
                    "Set": name,
                    "Goal": str(known[name]),
                    "Errors, seeds 0 to 4": ", ".join(str(one.n_errors_) for one in models),
                    "Longest fit": harness.milliseconds(max(times)),
                }
            )
    return table


def growth_table(scope: harness.Scope) -> harness.MarkdownTable:
    table, rng = harness.MarkdownTable(), np.random.default_rng(0)
    shapes = [(10**4, "float64"), (10**5, "float64"), (10**6, "float64"), (10**6, "float32")]
    for size, dtype in scope.pick(shapes, lambda shape: "{:,} x 50 {}".format(*shape)):
        n_rows = scope.rows(size)
        X = rng.normal(size=(n_rows, 50)).astype(dtype)
        y = X @ rng.normal(size=50) + 3 * rng.normal(size=n_rows) > 0
        row = {"X": f"{n_rows:,} x 50 {dtype}"}
        for objective in ("smoothed", "error"):
            fit = functools.partial(mlopt.ZeroOneClassifier(objective, random_state=0).fit, X, y)
            row[objective] = harness.milliseconds(timing.once(fit))
            row[f"{objective}, extra memory / X"] = f"{peak_extra_bytes(fit) / X.nbytes:.2f}"
        table.add(row)
    return table


def run(scope: harness.Scope) -> str:
    return f"{count_table(scope)}\n\n{growth_table(scope)}"

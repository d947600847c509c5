"""`ZeroOneClassifier` beside liblinear and logistic regression, on clean and spoiled rows."""

from collections import defaultdict

import numpy as np
from scipy import stats

from benchmarks import harness, labelled_sets, peers
from benchmarks.hosts import Entrant
from benchmarks.portable import estimators

LOGISTIC = peers.namesakes("linear_model", "LogisticRegression")
ENTRANTS = {
    "mlopt": peers.MLOPT.model("mlopt:ZeroOneClassifier"),
    "liblinear": peers.SCIKIT_LEARN.model("sklearn.svm:LinearSVC"),
    "logistic": LOGISTIC["scikit-learn"],
    "intelex logistic": LOGISTIC["intelex"],
}
PEERS_DAMAGE = list(labelled_sets.SPOILERS)[:3]  # On the rest, liblinear needs minutes for a set.


def mean_error_and_time(entrant: Entrant, splits: list[labelled_sets.Split]) -> tuple[float, float]:
    tasks = [((split.X, split.y), split.test_X) for split in splits]
    fits = entrant.run(estimators.held_out_predictions, tasks)
    errors = [split.test_error(fit.value) for split, fit in zip(splits, fits, strict=True)]
    return float(np.mean(errors)), float(np.mean([fit.seconds for fit in fits]))


def lead(ours: list[float], theirs: list[float]) -> str:
    """How much lower our error is on the same sets, with the standard error of that mean."""
    gains = np.subtract(theirs, ours)
    error = f"{stats.sem(gains):.2f}" if len(gains) > 1 else "unknown"
    return f"{gains.mean():.2f} points (standard error {error})"


def run(scope: harness.Scope) -> str:
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    by_set, ratios = harness.MarkdownTable(), []
    for title, X, y in labelled_sets.two_class_sets(scope):
        splits, seconds = list(labelled_sets.splits(X, y)), {}
        for damage, spoil in labelled_sets.SPOILERS.items():
            spoiled = [split.spoiled(spoil, seed) for seed, split in enumerate(splits)]
            for name in ENTRANTS if damage in PEERS_DAMAGE else ["mlopt"]:
                error, time = mean_error_and_time(ENTRANTS[name], spoiled)
                errors[damage][name].append(error)
                if damage == "clean":
                    seconds[name] = time
        ratios.append(harness.fastest_peer(seconds)[1])
        by_set.add(
            {"Set": title, "Shape": f"{X.shape[0]:,} x {X.shape[1]}"}
            | {f"{name} %": f"{found[-1]:.1f}" for name, found in errors["clean"].items()}
            | {f"{name} ms": harness.milliseconds(time) for name, time in seconds.items()}
        )
    if not ratios:
        return harness.NO_ROWS
    means = harness.MarkdownTable()
    for damage, found in errors.items():
        row = {name: f"{np.mean(one):.2f}%" for name, one in found.items()}
        means.add({"Training rows": damage} | row)
    clean = errors["clean"]
    leads = [f"{lead(clean['mlopt'], clean[name])} over {name}" for name in list(clean)[1:]]
    return (
        f"{means}\n\nOn clean rows mlopt leads by {', '.join(leads)}.\n\n"
        f"Clean fits against the fastest peer on each set: {harness.ratio_summary(ratios)}."
        f"\n\n{by_set}"
    )

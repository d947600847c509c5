"""`SVR` beside libsvm and intelex, and `LinearSVR` beside liblinear."""

import functools
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import datasets, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels

import mlopt
from benchmarks import harness, peers, workloads
from benchmarks.labelled_sets import standardised

PUBLIC = {
    "yacht": {"C": 10},
    "concrete": {"C": 100},
    "airfoil": {"kernel": "poly", "coef0": 1},
    "abalone": {},
    "cpu_act": {"C": 10},
    "power_plant": {"C": 1},
    "california": {"C": 10},
}


def kernel_cases() -> Iterator[tuple[str, Any, Any, dict[str, Any]]]:
    for name, options in PUBLIC.items():
        _, X, y = next(workloads.regression_sets(f"^{name}$"))
        yield name, standardised(X, X), standardised(y, y), options
    for n_rows, n_columns in [(5_000, 100), (50_000, 10)]:
        X, y = datasets.make_friedman1(n_rows, n_columns, noise=1, random_state=0)
        yield "Friedman", standardised(X, X), standardised(y, y), {}


def dual_objective(model: Any, y: Any) -> float:
    vectors, coefficients = model.support_vectors_, np.ravel(model.dual_coef_)
    options = {"gamma": model.gamma} | ({"coef0": model.coef0} if model.kernel == "poly" else {})
    blocks = np.array_split(vectors, 1 + len(vectors) // 500)
    sums = np.concatenate(
        [pairwise_kernels(one, vectors, model.kernel, **options) @ coefficients for one in blocks]
    )
    return float(coefficients @ (y[model.support_] - sums / 2) - 0.1 * np.abs(coefficients).sum())


def kernel_report(pattern: str) -> str:
    table = harness.MarkdownTable()
    ratios: dict[str, list[float]] = {"fit": [], "predict": []}
    kinds = {"mlopt": mlopt.SVR, "scikit-learn": svm.SVR} | (
        {"intelex": peers.INTELEX["SVR"]} if peers.INTELEX else {}
    )
    for name, X, y, options in kernel_cases():
        label = f"{name}: {len(X):,} x {X.shape[1]}" + "".join(
            f", {k} = {v}" for k, v in options.items()
        )
        if not re.search(pattern, label):
            continue
        models = {title: kind(gamma=1 / X.shape[1], **options) for title, kind in kinds.items()}
        row = {"Workload": label}
        for task, arguments in [("fit", (X, y)), ("predict", (X[:10_000],))]:
            calls = {
                title: functools.partial(getattr(one, task), *arguments)
                for title, one in models.items()
            }
            times = {title: one.seconds for title, one in harness.race(calls).items()}
            ratios[task].append(
                min(one for title, one in times.items() if title != "mlopt") / times["mlopt"]
            )
            row[task] = f"**{ratios[task][-1]:.1f}x**"
            row[f"{task}: {', '.join(times)}"] = "; ".join(
                map(harness.milliseconds, times.values())
            )
        duals = [f"{dual_objective(one, y):.7g}" for one in models.values()]
        table.add(row | {"Dual objectives": "; ".join(duals)})
    return f"{table}\n\n" + "\n".join(
        f"- {task}: {harness.ratio_summary(one or [1])}" for task, one in ratios.items()
    )


def primal_objective(model: Any, X: Any, y: Any) -> float:
    power = 2 if model.loss.startswith("squared") else 1
    return float(model.coef_ @ model.coef_ / 2 + np.sum(np.abs(y - model.predict(X)) ** power))


def linear_cell(X: Any, y: Any, loss: str) -> tuple[str, float]:
    theirs, ours = svm.LinearSVR(loss=loss, random_state=0), mlopt.LinearSVR(loss=loss)
    goal = primal_objective(theirs.fit(X, y), X, y)
    converged = ours.fit(X, y).result_.success
    while primal_objective(ours, X, y) > goal * (1 + 1e-12) and ours.tol > 1e-12:
        ours.set_params(tol=ours.tol / 10).fit(X, y)
    timings = harness.race(
        {"ours": lambda: ours.fit(X, y), "theirs": lambda: theirs.fit(X, y)}, 0.2
    )
    ratio = timings["theirs"].seconds / timings["ours"].seconds
    excess = goal / primal_objective(ours, X, y) - 1
    cell = f"**{ratio:.1f}x**, {harness.milliseconds(timings['ours'].seconds)} ms, {excess:+.0e}"
    return cell + ("" if converged else ", not converged"), ratio


def linear_report(pattern: str) -> str:
    table, ratios = harness.MarkdownTable(), []
    documents = workloads.documents(30_000, 20_000)
    targets = documents @ workloads.noise(20_000, 1)[:, 0] + 0.3 * workloads.noise(30_000, 1)[:, 0]
    sets = [
        *workloads.regression_sets(pattern),
        *[("sparse documents", documents, targets)] * (not pattern),
    ]
    for name, X, y in sets:
        forms = {"raw": (X, y)} | (
            {} if X is documents else {"standardised": (standardised(X, X), standardised(y, y))}
        )
        row = {"Set": name}
        for title, data in forms.items():
            for suffix, loss in [
                ("", "epsilon_insensitive"),
                (", squared", "squared_epsilon_insensitive"),
            ]:
                row[title + suffix], ratio = linear_cell(*data, loss)
                ratios.append(ratio)
        table.add(row)
    return f"{table}\n\nAgainst liblinear: {harness.ratio_summary(ratios or [1])}."


def run(pattern: str) -> str:
    warnings.simplefilter("ignore", ConvergenceWarning)
    return f"{kernel_report(pattern)}\n\n{linear_report(pattern)}"

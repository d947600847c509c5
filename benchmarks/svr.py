"""`SVR` beside libsvm and intelex, and `LinearSVR` beside liblinear."""

from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.metrics.pairwise import pairwise_kernels

import mlopt
from benchmarks import harness, hosts, peers, workloads
from benchmarks.labelled_sets import standardised
from benchmarks.portable import estimators

KERNEL_CASES: dict[str, dict[str, Any]] = {
    "yacht": {"C": 10},
    "concrete": {"C": 100},
    "airfoil": {"kernel": "poly", "coef0": 1},
    "abalone": {},
    "cpu_act": {"C": 10},
    "power_plant": {"C": 1},
    "california": {"C": 10},
    "Friedman, wide": {},
    "Friedman, tall": {},
}
FRIEDMAN = {"Friedman, wide": (5_000, 100), "Friedman, tall": (50_000, 10)}
DOCUMENTS = "sparse documents"


def kernel_data(name: str, scope: harness.Scope) -> tuple[Any, Any]:
    if name in FRIEDMAN:
        n_rows, n_columns = FRIEDMAN[name]
        X, y = datasets.make_friedman1(scope.rows(n_rows), n_columns, noise=1, random_state=0)
    else:
        X, y = workloads.regression_set(name, scope)
    return standardised(X, X), standardised(y, y)


def dual_objective(model: Any, X: Any, y: Any, options: dict[str, Any]) -> float:
    vectors, coefficients = X[model.support_], np.ravel(model.dual_coef_)
    kernel = {"metric": options.get("kernel", "rbf"), "filter_params": True}
    blocks = np.array_split(vectors, 1 + len(vectors) // 500)
    sums = np.concatenate(
        [pairwise_kernels(one, vectors, **kernel, **options) @ coefficients for one in blocks]
    )
    return float(coefficients @ (y[model.support_] - sums / 2) - 0.1 * np.abs(coefficients).sum())


def kernel_report(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    ratios: dict[str, list[float]] = {"fit": [], "predict": []}
    for name in scope.pick(KERNEL_CASES):
        X, y = kernel_data(name, scope)
        settings = "".join(f", {key} = {value}" for key, value in KERNEL_CASES[name].items())
        row = {"Workload": f"{name}: {len(X):,} x {X.shape[1]}{settings}"}
        options = KERNEL_CASES[name] | {"gamma": 1 / X.shape[1]}
        entrants = peers.with_mlopt("svm", "SVR", **options)
        timings = hosts.race(entrants, estimators.best_fit_and_predict, (X, y), X[:10_000])
        for task, found in ratios.items():
            times = {title: one[task].seconds for title, one in timings.items()}
            found.append(harness.fastest_peer(times)[1])
            row[task] = f"**{found[-1]:.1f}x**"
            row[f"{task}: {', '.join(times)}"] = "; ".join(harness.time_cells(times).values())
        duals = [dual_objective(one["fit"].value, X, y, options) for one in timings.values()]
        table.add(row | {"Dual objectives": "; ".join(f"{one:.7g}" for one in duals)})
    return f"{table}\n\n" + "\n".join(
        f"- {task}: {harness.ratio_summary(one)}" for task, one in ratios.items()
    )


def linear_cell(X: Any, y: Any, loss: str) -> tuple[str, float]:
    def objective(model: Any) -> float:
        errors = np.abs(y - X @ model.coef_ - model.intercept_)
        power = 2 if loss.startswith("squared") else 1
        return float(model.coef_ @ model.coef_ / 2 + np.sum(errors**power))

    liblinear = peers.SCIKIT_LEARN.model("sklearn.svm:LinearSVR", loss=loss, random_state=0)
    theirs = liblinear.run(estimators.best_fit, (X, y), patience=0.2)
    goal, model = objective(theirs.value), mlopt.LinearSVR(loss=loss)
    converged = model.fit(X, y).result_.success
    while objective(model) > goal * (1 + 1e-12) and model.tol > 1e-12:
        model.set_params(tol=model.tol / 10).fit(X, y)
    matched = peers.MLOPT.model("mlopt:LinearSVR", loss=loss, tol=model.tol)
    ours = matched.run(estimators.best_fit, (X, y), patience=0.2)
    ratio, excess = theirs.seconds / ours.seconds, goal / objective(ours.value) - 1
    cell = f"**{ratio:.1f}x**, {harness.milliseconds(ours.seconds)} ms, {excess:+.0e}"
    return cell + ("" if converged else ", not converged"), ratio


def linear_forms(name: str, scope: harness.Scope) -> dict[str, tuple[Any, Any]]:
    if name == DOCUMENTS:
        X = workloads.documents(scope.rows(30_000), 20_000)
        signal, noise = workloads.noise(20_000, 1)[:, 0], workloads.noise(X.shape[0], 1)[:, 0]
        return {"raw": (X, X @ signal + 0.3 * noise)}
    X, y = workloads.regression_set(name, scope)
    return {"raw": (X, y), "standardised": (standardised(X, X), standardised(y, y))}


def linear_report(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    ratios: dict[str, list[float]] = {"raw": [], "standardised": []}
    losses = {"": "epsilon_insensitive", ", squared": "squared_epsilon_insensitive"}
    for name in scope.pick([*workloads.public_names("regression"), DOCUMENTS]):
        row = {"Set": name}
        for title, data in linear_forms(name, scope).items():
            for suffix, loss in losses.items():
                row[title + suffix], ratio = linear_cell(*data, loss)
                ratios[title].append(ratio)
        table.add(row)
    return (
        f"{table}\n\nAgainst liblinear: "
        f"{harness.ratio_summary(ratios['raw'] + ratios['standardised'])}. "
        f"On standardised sets alone: {harness.ratio_summary(ratios['standardised'])}."
    )


def run(scope: harness.Scope) -> str:
    return f"{kernel_report(scope)}\n\n{linear_report(scope)}"

"""Whether the convex estimators' reports are true, on random awkward problems, against Clarabel."""

import collections
import warnings
from typing import Any

import numpy as np

import mlopt
from benchmarks import harness, peers
from benchmarks.portable.convex_problems import (
    PENALTIES,
    Problem,
    clarabel_objectives,
    random_problem,
)

SEEDS = range(10_000, 11_008)
"""Neither the tests nor the solvers' tuning use these."""


def fitted(problem: Problem, X: Any, **options: Any) -> Any:
    options["fit_intercept"] = problem.intercept
    if problem.loss == "multinomial":
        alpha = sum(problem.ridge_and_lasso) * problem.weights.sum()
        model: Any = mlopt.LogisticRegression(
            alpha=alpha, l1_ratio=PENALTIES[problem.penalty], **options
        )
    else:
        kind = mlopt.SGDClassifier if problem.classifies else mlopt.SGDRegressor
        options |= {"penalty": problem.penalty, "alpha": problem.alpha, "l1_ratio": 0.5}
        model = kind(problem.loss, epsilon=problem.epsilon, random_state=0, **options)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, problem.y, sample_weight=problem.weights)


def verdicts(problem: Problem, model: Any, reference: float) -> dict[str, bool]:
    """`reference` is the objective at some point, so the optimum is no higher."""
    result = model.result_
    found = problem.objective(model.coef_, model.intercept_)
    # Rounding the intercept and the coefficients to float64 moves the predictions by this much.
    moved = np.finfo(float).eps * np.mean(np.abs(problem.X) @ np.abs(np.atleast_2d(model.coef_)).T)
    rounding = abs(problem.objective(model.coef_, model.intercept_ + 4 * moved) - found)
    excess = found - reference - rounding - 1e-12 * found
    return {
        "Converged": result.success,
        "Separable": result.status == "separable",
        "Failed, and said so": not result.success and result.status != "separable",
        "False success": result.success and excess > model.tol * found,
        "Gap too low": excess > result.duality_gap,
        "Clarabel as low": reference <= found * (1 + model.tol) + rounding,
    }


def run(scope: harness.Scope) -> str:
    seeds = SEEDS[:4] if scope.smoke else SEEDS
    references = peers.CLARABEL.run(clarabel_objectives, seeds)
    table = harness.MarkdownTable()
    for title, options in {"The default": {}, "1e-6": {"tol": 1e-6}}.items():
        counts: collections.Counter[str] = collections.Counter()
        for seed, reference in zip(seeds, references, strict=True):
            problem = random_problem(seed)
            found = verdicts(problem, fitted(problem, problem.X, **options), reference)
            counts.update({name: int(holds) for name, holds in found.items()})
        table.add({"tol": title} | {name: str(count) for name, count in counts.items()})
    return f"{table}\n\nOf {len(seeds):,} problems."

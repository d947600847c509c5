"""The solvers that take a function, beside SciPy's nearest method. `minimize` has its own suite."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize

import mlopt
from benchmarks import harness, workloads


def egg_box(x: workloads.Array) -> float:
    return float(np.sum(x**2 + 10 * (1 - np.cos(2 * np.pi * x))))


def descents(n_rows: int, size: int) -> dict[str, Callable[[], Any]]:
    A = workloads.blobs(n_rows, size, 18) / np.sqrt(n_rows)
    fun, start = mlopt.objectives.least_squares(A, np.cos(np.arange(n_rows))), np.ones(size)
    options = {"gtol": 1e-6, "norm": 2}
    return {
        "mlopt": functools.partial(mlopt.gradient_descent, fun, start),
        "CG": functools.partial(
            optimize.minimize, fun, start, jac=fun.gradient, method="CG", options=options
        ),
    }


def searches(size: int) -> dict[str, Callable[[], Any]]:
    start, bounds = np.linspace(2.2, 4.4, size), [(-5, 5)] * size
    powell = {"method": "Powell", "bounds": bounds}
    return {
        "mlopt": functools.partial(
            mlopt.local_search, egg_box, start, bounds=bounds, random_state=0
        ),
        "basinhopping with Powell": functools.partial(
            optimize.basinhopping, egg_box, start, minimizer_kwargs=powell, seed=0
        ),
        "dual_annealing": functools.partial(
            optimize.dual_annealing, egg_box, bounds, x0=start, seed=0
        ),
    }


CASES = {
    "gradient_descent, least squares on 1,000 x 7": functools.partial(descents, 1000, 7),
    "gradient_descent, least squares on 30,000 x 250": functools.partial(descents, 30_000, 250),
    "local_search, Rastrigin's function of 3": functools.partial(searches, 3),
    "local_search, Rastrigin's function of 14": functools.partial(searches, 14),
}


def run(pattern: str) -> str:
    table = harness.MarkdownTable()
    for label in filter(re.compile(pattern).search, CASES):
        timings = harness.race(CASES[label](), patience=0.3)
        ours = timings.pop("mlopt")
        name, best = min(timings.items(), key=lambda item: item[1].seconds)
        table.add(
            {
                "Call": label,
                "Time": harness.milliseconds(ours.seconds),
                "Speed-up": f"**{best.seconds / ours.seconds:.1f}x**",
                "Fastest peer": name,
                "Objective": f"{ours.value.fun:.6g}",
                "Its objective": f"{best.value.fun:.6g}",
            }
        )
    return str(table)

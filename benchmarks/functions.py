"""The solvers that take a function, beside SciPy's nearest method. `minimize` has its own suite."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks import harness, peers, workloads
from benchmarks.portable import functions


@dataclass
class Contest:
    """`solvers` has each one's name as "module:function", and its arguments after `fun`."""

    fun: Any
    solvers: dict[str, tuple[str, dict[str, Any]]]


def descents(n_rows: int, size: int) -> Contest:
    A = workloads.blobs(n_rows, size, 18) / np.sqrt(n_rows)
    misfit, start = functions.LeastSquares(A, np.cos(np.arange(n_rows))), np.ones(size)
    conjugate = {"jac": misfit.gradient, "method": "CG", "options": {"gtol": 1e-6, "norm": 2}}
    solvers = {
        "mlopt": ("mlopt:gradient_descent", {"x0": start, "grad": misfit.gradient}),
        "CG": ("scipy.optimize:minimize", {"x0": start} | conjugate),
    }
    return Contest(misfit.value, solvers)


def searches(size: int) -> Contest:
    start, bounds = {"x0": np.linspace(2.2, 4.4, size)}, {"bounds": [(-5, 5)] * size}
    powell = {"minimizer_kwargs": {"method": "Powell"} | bounds, "seed": 0}
    solvers = {
        "mlopt": ("mlopt:local_search", start | bounds | {"random_state": 0}),
        "basinhopping with Powell": ("scipy.optimize:basinhopping", start | powell),
        "dual_annealing": ("scipy.optimize:dual_annealing", start | bounds | {"seed": 0}),
    }
    return Contest(functions.rastrigin, solvers)


CASES = {
    "gradient_descent, least squares on 1,000 x 7": lambda: descents(1000, 7),
    "gradient_descent, least squares on 30,000 x 250": lambda: descents(30_000, 250),
    "local_search, Rastrigin's function of 3": lambda: searches(3),
    "local_search, Rastrigin's function of 14": lambda: searches(14),
}


def run(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    for label in scope.pick(CASES):
        contest, timings = CASES[label](), {}
        for name, (solver, arguments) in contest.solvers.items():
            host = peers.MLOPT if name == "mlopt" else peers.SCIPY
            timings[name] = host.run(functions.best_solve, solver, contest.fun, **arguments)
        fastest, ratio = harness.fastest_peer(harness.seconds_of(timings))
        table.add(
            {
                "Call": label,
                "Time": harness.milliseconds(timings["mlopt"].seconds),
                "Speed-up": f"**{ratio:.1f}x**",
                "Fastest peer": fastest,
                "Objective": f"{timings['mlopt'].value:.6g}",
                "Its objective": f"{timings[fastest].value:.6g}",
            }
        )
    return str(table)

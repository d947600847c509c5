"""`minimize` on CUTEst's problems, beside SLSQP, BFGS, IPOPT and Uno."""

from typing import Any

import numpy as np

from benchmarks import harness, peers

# These need CasADi, which only the `bench` extra installs.
lazy from benchmarks.portable import cutest, nonlinear

LIMIT = 1000
SOLVERS = {
    "mlopt": (peers.MLOPT, "mlopt:minimize", {"max_iter": LIMIT}),
    "SLSQP": (
        peers.CASADI,
        "scipy.optimize:minimize",
        {"method": "SLSQP", "options": {"maxiter": LIMIT}},
    ),
    "BFGS": (
        peers.CASADI,
        "scipy.optimize:minimize",
        {"method": "BFGS", "options": {"maxiter": LIMIT}},
    ),
    "IPOPT": (peers.CASADI, "ipopt", {"max_iter": LIMIT}),
    "Uno": (
        peers.UNO,
        "unopy.scipy:minimize",
        {"options": {"max_iterations": LIMIT, "time_limit": 2.0, "logger": "SILENT"}},
    ),
}
# Whether they have constraints, how far the origin is moved, and the solvers.
GROUPS = {
    "Constrained": (True, 0.0, ["mlopt", "SLSQP", "IPOPT", "Uno"]),
    "Origin moved by 1e5": (True, 1e5, ["mlopt", "SLSQP", "IPOPT", "Uno"]),
    "Unconstrained": (False, 0.0, ["mlopt", "BFGS", "IPOPT"]),
}
UNBOUNDED = -1e15


def problems_of(constrained: bool, scope: harness.Scope) -> list[Any]:
    names = scope.pick(peers.S2MPJ.run(cutest.names, constrained))
    return [one for name in names if (one := peers.S2MPJ.run(cutest.traced, name))]


def attempts(name: str, problems: list[Any], shift: float) -> list[Any]:
    host, solver, options = SOLVERS[name]
    return [host.run(nonlinear.attempt, one, shift, solver, options) for one in problems]


def add_rows(
    table: harness.MarkdownTable, title: str, outcomes: dict[str, list[Any]], least: Any
) -> None:
    """Every other problem, in alphabetical order, is in the tuning half."""
    solvable = np.isfinite(least) & (least > UNBOUNDED)
    tuning = np.arange(len(least)) % 2 == 0
    for name, found in outcomes.items():
        solved = np.array([one.quality.solved(low) for one, low in zip(found, least, strict=True)])
        false = ~solved & [one.success for one in found]
        calls, seconds = np.transpose([(one.calls, one.seconds) for one in found])
        halves = [half for half in (solvable & tuning, solvable & ~tuning) if half.any()]
        table.add(
            {
                "Problems": f"{title}: {' + '.join(str(half.sum()) for half in halves)}",
                "Solver": name,
                "Unsolved": " + ".join(str(np.sum(half & ~solved)) for half in halves),
                "False successes": f"{np.sum(false & tuning)} + {np.sum(false & ~tuning)}",
                "Solved but not claimed": str(
                    np.sum(solvable & solved & [not one.success for one in found])
                ),
                "Median calls": ", ".join(f"{np.median(calls[half]):.0f}" for half in halves),
                "Median time": ", ".join(
                    harness.milliseconds(np.median(seconds[half])) for half in halves
                ),
            }
        )


def run(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    problems = {kind: problems_of(kind, scope) for kind in (True, False)}
    least: dict[str, float] = {}
    for title, (constrained, shift, solvers) in GROUPS.items():
        if not (chosen := problems[constrained][:: 3 if shift else 1]):
            continue
        outcomes = {name: attempts(name, chosen, shift) for name in solvers}
        for problem, *found in zip(chosen, *outcomes.values(), strict=True):
            values = [one.quality.value for one in found if one.quality.feasible]
            least[problem.name] = min([least.get(problem.name, np.inf), *values])
        add_rows(table, title, outcomes, np.array([least[one.name] for one in chosen]))
    return str(table)

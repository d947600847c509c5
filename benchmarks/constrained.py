"""`minimize` beside SLSQP, in the problems' own units and in others."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import harness, peers
from benchmarks.portable import constrained, hock_schittkowski

SOLVERS = {
    "mlopt": (peers.MLOPT, "mlopt:minimize", {}),
    "SLSQP": (peers.SCIPY, "scipy.optimize:minimize", {"method": "SLSQP"}),
}
UNITS = {
    "As written": (1, 0),
    "Objective x 1e8": (1e8, 0),
    "Objective x 1e-8": (1e-8, 0),
    "Variables x 1e-3 to 1e3": (1, 3),
}


def table_for(make: Callable[..., Any], chosen: list[int], exact: bool) -> harness.MarkdownTable:
    """Cases hold closures, which cannot be sent. So each process builds them, by `make(chosen)`."""
    table, cases = harness.MarkdownTable(), functools.partial(make, chosen)
    for title, units in UNITS.items() if chosen else ():
        for name, (host, solver, options) in SOLVERS.items():
            timing = host.run(constrained.timed_attempts, solver, options, cases, units, exact)
            solved, false, calls, errors = timing.value.T
            row = {
                "Units": title,
                "Solver": name,
                "Solved": f"{solved.sum():.0f} of {len(solved)}",
                "False successes": f"{false.sum():.0f}",
                "Median evaluations": f"{np.median(calls):.0f}",
                "Mean time": harness.milliseconds(timing.seconds),
            }
            table.add(row | ({"Multipliers' error": f"{errors.max():.0e}"} if errors.any() else {}))
    return table


def run(scope: harness.Scope) -> str:
    numbers = scope.pick(one.number for one in hock_schittkowski.PROBLEMS)
    sizes = scope.pick([6] if scope.smoke else [6, 20, 60, 200], lambda size: f"planted {size}")
    classic = table_for(constrained.classic_cases, numbers, exact=False)
    planted = table_for(constrained.planted_cases, sizes, exact=True)
    return f"{classic}\n\n{planted}"

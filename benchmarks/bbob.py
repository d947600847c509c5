"""`local_search` on the 24 noiseless functions of BBOB, beside IPOP-CMA-ES."""

import numpy as np

from benchmarks import harness, peers
from benchmarks.portable import bbob

SOLVERS = {"mlopt": (peers.MLOPT, "mlopt"), "IPOP-CMA-ES": (peers.CMA, "cma")}
INSTANCES = range(71, 76)


def run(scope: harness.Scope) -> str:
    """The functions with odd numbers are the tuning half."""
    table = harness.MarkdownTable()
    numbers, instances = (range(1, 3), INSTANCES[:1]) if scope.smoke else (range(1, 25), INSTANCES)
    for size in scope.pick([2, 5, 10], lambda size: f"{size} variables"):
        for name, (host, solver) in SOLVERS.items():
            shares, seconds = np.moveaxis(
                host.run(bbob.attempts, solver, numbers, size, instances), 2, 0
            )
            table.add(
                {
                    "Variables": str(size),
                    "Solver": name,
                    "Targets reached": f"**{shares.mean():.1%}**",
                    "Odd functions": f"{shares[::2].mean():.1%}",
                    "Even functions": f"{shares[1::2].mean():.1%}",
                    "Microseconds for each evaluation": f"{1e6 * seconds.mean():.1f}",
                }
            )
    return str(table)

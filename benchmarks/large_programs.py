"""`minimize` with hundreds or thousands of variables, beside IPOPT and Uno."""

from benchmarks import harness, peers
from benchmarks.portable import large_programs

PROGRAMS = {
    "Long-only portfolio, 1,000 assets": "portfolio",
    "SVM dual, 569 rows": "svm_dual",
    "Maximum entropy, 1,000 variables": "maximum_entropy",
    "Optimal control, 2,100 variables": "optimal_control",
}
UNO = {"options": {"time_limit": 5.0, "logger": "SILENT"}}
SOLVERS = {
    "mlopt": (peers.MLOPT, "mlopt:minimize", {}),
    "IPOPT": (peers.CASADI, "ipopt", {}),
    "Uno, SQP": (peers.UNO, "unopy.scipy:minimize", UNO | {"method": "filtersqp"}),
    "Uno, interior": (peers.UNO, "unopy.scipy:minimize", UNO | {"method": "ipopt"}),
}


def run(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    for title in scope.pick(PROGRAMS):
        for second_order in (True, False):
            found = {
                name: host.run(
                    large_programs.timed_solve, PROGRAMS[title], solver, second_order, **options
                )
                for name, (host, solver, options) in SOLVERS.items()
            }
            least = min(value for _, value, violation, _ in found.values() if violation <= 1e-6)
            row = {"Problem": title, "Given": "Hessians" if second_order else "Gradients"}
            for name, (seconds, value, violation, _) in found.items():
                solved = violation <= 1e-6 and value <= least + 1e-5 * (1 + abs(least))
                row[name] = harness.milliseconds(seconds) + " (unsolved)" * (not solved)
            table.add(row)
    return str(table)

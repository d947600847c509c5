"""Time and memory at ten times the large size of the `interfaces` suite, and the import's time."""

import compileall
import functools
import subprocess
import sys
from pathlib import Path

import mlopt
from benchmarks import harness, interfaces, peers
from benchmarks.portable import timing
from benchmarks.portable.resident import peak_extra_bytes

DEPENDENCIES = (
    "numpy, scipy.linalg, scipy.optimize, scipy.sparse.linalg, sklearn.base, threadpoolctl"
)


def import_seconds() -> float:
    """With the bytecode that pip compiles."""
    compileall.compile_dir(Path(mlopt.__file__).parent, quiet=1)
    code = f"import time, {DEPENDENCIES}; start = time.perf_counter(); import mlopt; "
    command = [sys.executable, "-c", code + "print(time.perf_counter() - start)"]
    return min(float(subprocess.check_output(command)) for _ in range(5))


def costs(name: str, n_rows: int) -> dict[str, float]:
    X, y = interfaces.table(name, n_rows)
    model = interfaces.CONTESTS[name].entrants["mlopt"].factory()
    fit = functools.partial(model.fit, X, y)
    found = {"memory": peak_extra_bytes(fit) / X.nbytes}
    found["fit"] = timing.best_time(fit, patience=0.3).seconds
    if hasattr(model, "predict"):
        found["predict"] = timing.best_time(functools.partial(model.predict, X), 0.1).seconds
    return found


def run(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    for name in scope.pick(interfaces.CONTESTS):
        n_rows = scope.rows(interfaces.CONTESTS[name].rows)
        usual, large = (peers.MLOPT.run(costs, name, one) for one in (n_rows, 10 * n_rows))
        row = {"Call": name, "Rows": f"{n_rows:,} to {10 * n_rows:,}"}
        row["Extra memory over X"] = f"{usual.pop('memory'):.2f} to {large['memory']:.2f}"
        table.add(row | {f"Time of {one}": f"{large[one] / usual[one]:.0f}x" for one in usual})
    return f"{table}\n\n`import mlopt` adds {1000 * import_seconds():.0f} ms to its dependencies."

"""Inputs whose size is the point. One writes a temporary file of 8.6 GB."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import mlopt
from benchmarks import harness, workloads
from benchmarks.portable import timing
from benchmarks.portable.resident import peak_extra_bytes


def many_centres(scope: harness.Scope) -> str:
    X = workloads.noise(scope.rows(250_000), 2)
    model = mlopt.KMeans(len(X) * 6 // 250, random_state=0)
    memory = peak_extra_bytes(lambda: model.fit(X))
    seconds = timing.once(lambda: model.fit(X))
    return f"{seconds:.1f} s; extra MB (allowed) {workloads.memory_cell(memory, X)}"


def mapped_file(scope: harness.Scope) -> str:
    block = 10 * np.eye(4, 256, dtype=np.float32).repeat(2**12, axis=0)
    block += workloads.noise(*block.shape).astype(np.float32) / 10
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "rows").open("wb") as file:
            for _ in range(2 if scope.smoke else 2**9 + 1):
                block.tofile(file)
        X = np.memmap(file.name, np.float32, "r").reshape(-1, 256)
        X.max()  # Maps every page, so that the file does not count as extra memory.
        model = mlopt.KMeans(4, random_state=0)
        memory = peak_extra_bytes(lambda: model.fit(X))
        seconds = timing.once(lambda: model.fit(X))
    groups = model.labels_.reshape(-1, 4, 2**12)
    right = (groups == groups[0, :, :1]).all() and len(set(groups[0, :, 0])) == 4
    return f"{seconds:.1f} s; {memory / 1e6:.0f} MB extra; labels {'right' if right else 'WRONG'}"


def wide_ridge(scope: harness.Scope) -> str:
    X, model = workloads.noise(1200, scope.rows(25_000)), mlopt.Ridge()
    memory = peak_extra_bytes(lambda: model.fit(X, X[:, 0]))
    seconds = timing.once(lambda: model.fit(X, X[:, 0]))
    return f"{seconds:.1f} s by {model.solver_}; {memory / 1e6:.0f} MB extra"


def tiny_table(_: harness.Scope) -> str:
    X = workloads.blobs(150, 4, 3)

    def fit_all() -> list[Any]:
        return [mlopt.KMeans(k, random_state=0).fit(X) for k in range(1, 15)]

    with threadpool_limits(1):
        alone = timing.best_time(fit_all).seconds
    together = timing.best_time(fit_all).seconds
    return f"{1000 * alone:.1f} ms on one thread, {1000 * together:.1f} ms on all"


CASES = {
    "250,000 x 2, k = 6,000": many_centres,
    "8,404,992 x 256 float32 (over 2^31 values), memory-mapped, k = 4": mapped_file,
    "150 x 4, k from 1 to 14": tiny_table,
    "Ridge on 1,200 x 25,000": wide_ridge,
}


def run(scope: harness.Scope) -> str:
    table = harness.MarkdownTable()
    for label in scope.pick(CASES):
        table.add({"Default fit": label, "Outcome": CASES[label](scope)})
    return str(table)

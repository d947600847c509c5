"""Functions to minimise, written in NumPy so that every solver is given the same ones."""

import functools
import pkgutil
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.portable import timing


def rastrigin(x: Any) -> float:
    return float(np.sum(x**2 + 10 * (1 - np.cos(2 * np.pi * x))))


@dataclass
class LeastSquares:
    """|Ax - b|^2."""

    A: Any
    b: Any

    def value(self, x: Any) -> Any:
        residual = self.A @ x - self.b
        return residual @ residual

    def gradient(self, x: Any) -> Any:
        return 2 * (self.A.T @ (self.A @ x - self.b))


def best_solve(solver: str, fun: Any, **options: Any) -> timing.Timing:
    """The least time of the named solver, and the objective that it reaches."""
    solve = functools.partial(pkgutil.resolve_name(solver), fun, **options)
    solve()  # Pays for late imports.
    best = timing.best_time(solve, patience=0.3)
    return timing.Timing(best.seconds, float(best.value.fun))

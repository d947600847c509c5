"""Constrained problems in any units, and the job that counts those which a solver solves."""

import functools
import pkgutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from benchmarks.portable import hock_schittkowski, timing


@dataclass
class Case:
    """In its own units. `rows` gives the constraints' values, and `jacobian` their derivatives."""

    objective: Callable[[Any], Any]
    gradient: Callable[[Any], Any]
    rows: Callable[[Any], Any]
    jacobian: Callable[[Any], Any]
    n_equal: int
    start: Any
    lower: Any
    upper: Any
    least: float
    multipliers: Any = None

    def arguments(self, factor: float, scales: Any, exact: bool) -> dict[str, Any]:
        def constraint(kind: str, part: slice) -> dict[str, Any]:
            own = {"type": kind, "fun": lambda z: self.rows(z / scales)[part]}
            return own | (
                {"jac": lambda z: self.jacobian(z / scales)[part] / scales} if exact else {}
            )

        parts = {"eq": slice(self.n_equal), "ineq": slice(self.n_equal, None)}
        return {
            "x0": self.start * scales,
            "jac": (lambda z: factor * self.gradient(z / scales) / scales) if exact else None,
            "bounds": optimize.Bounds(self.lower * scales, self.upper * scales),
            "constraints": [
                constraint(*one) for one in parts.items() if len(self.rows(self.start)[one[1]])
            ],
        }

    def solved_by(self, x: Any) -> bool:
        values = self.rows(x)
        misses = [
            np.abs(values[: self.n_equal]),
            -values[self.n_equal :],
            self.lower - x,
            x - self.upper,
        ]
        close = abs(self.objective(x) - self.least) <= 1e-5 * (1 + abs(self.least))
        return bool(close and np.concatenate(misses).max() <= 1e-5)


def complex_step(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: (
        np.array([np.imag(function(x + step)) for step in 1e-30j * np.eye(len(x))]).T * 1e30
    )


def from_formulas(problem: hock_schittkowski.Problem) -> Case:
    start = np.array(problem.start, float)

    def objective(x: Any) -> Any:
        return problem.objective(*x)

    def rows(x: Any) -> Any:
        return np.array(
            [value for one in (problem.equal, problem.above) if one for value in one(*x)]
        )

    n_equal = len(problem.equal(*start)) if problem.equal else 0
    sides = (side + np.zeros(len(start)) for side in (problem.lower, problem.upper))
    return Case(
        objective,
        complex_step(objective),
        rows,
        complex_step(rows),
        n_equal,
        start,
        *sides,
        problem.least,
    )


def planted(size: int, seed: int) -> Case:
    """A convex objective, planes and balls, with the gradient set to balance chosen multipliers."""
    rng = np.random.default_rng(seed)
    best, n_equal, n_rows = rng.normal(size=size), size // 5, size // 5 + size // 2
    root = rng.normal(size=(size, size)) * np.geomspace(1, 0.03, size) / np.sqrt(size)
    normals = rng.normal(size=(n_rows, size))
    roundness = np.where(np.arange(n_rows) >= n_equal, rng.random(n_rows) < 0.3, 0) / size
    active = np.arange(n_rows) < n_equal + size // 4
    multipliers = (
        active
        * rng.uniform(0.1, 2, n_rows)
        * np.where(np.arange(n_rows) < n_equal, rng.choice([-1, 1], n_rows), 1)
    )
    slack = ~active * rng.uniform(0.1, 2, n_rows)
    pushes = (np.arange(size) < size // 6) * rng.uniform(0.1, 2, size)
    slope = multipliers @ normals + pushes

    def objective(x: Any) -> Any:
        move = x - best
        return slope @ move + np.sum((move @ root) ** 2) + 0.1 * np.sum(np.logaddexp(move, -move))

    def gradient(x: Any) -> Any:
        return slope + 2 * root @ ((x - best) @ root) + 0.1 * np.tanh(x - best)

    return Case(
        objective,
        gradient,
        lambda x: slack + normals @ (x - best) - roundness * np.sum((x - best) ** 2),
        lambda x: normals - 2 * np.outer(roundness, x - best),
        n_equal,
        rng.normal(size=size) * (seed % 2),
        np.where(pushes > 0, best, -np.inf),
        np.full(size, np.inf),
        objective(best),
        np.concatenate([multipliers, pushes]),
    )


def attempts(
    cases: list[Case], solve: Callable[..., Any], factor: float, spread: float, exact: bool
) -> Iterator[tuple[float, ...]]:
    """For each case: solved, falsely claimed, the evaluations, and the multipliers' error."""
    for number, case in enumerate(cases):
        scales = 10 ** np.random.default_rng(number).permutation(
            np.linspace(-spread, spread, len(case.start))
        )
        calls = []

        def fun(z: Any, case: Case = case, scales: Any = scales, calls: Any = calls) -> Any:
            calls.append(1)
            return factor * case.objective(z / scales)

        try:
            found = solve(fun, **case.arguments(factor, scales, exact))
        except (ValueError, np.linalg.LinAlgError):
            yield False, False, len(calls), 0
            continue
        solved, error = case.solved_by(found.x / scales), 0
        if hasattr(found, "bound_multipliers") and case.multipliers is not None:
            ours = np.concatenate([found.multipliers, found.bound_multipliers * scales]) / factor
            error = np.abs(ours - case.multipliers).max()
        yield solved and found.success, found.success and not solved, len(calls), error


def classic_cases(numbers: Sequence[int]) -> list[Case]:
    return [from_formulas(one) for one in hock_schittkowski.PROBLEMS if one.number in numbers]


def planted_cases(sizes: Sequence[int]) -> list[Case]:
    return [planted(size, seed) for size in sizes for seed in range(4)]


def timed_attempts(
    solver: str,
    options: dict[str, Any],
    make_cases: Callable[[], list[Case]],
    units: tuple[float, float],
    exact: bool,
) -> timing.Timing:
    """The named solver's mean time, and its `attempts` as an array with a row for each case."""
    solve, cases = functools.partial(pkgutil.resolve_name(solver), **options), make_cases()
    list(attempts(cases[:1], solve, 1, 0, exact))  # Pays for late imports.
    timing.let_workers_sleep()
    start = time.process_time()
    outcomes = np.array(list(attempts(cases, solve, *units, exact)))
    return timing.Timing((time.process_time() - start) / len(cases), outcomes)

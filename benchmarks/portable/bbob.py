"""The share of BBOB's targets that a derivative-free solver reaches within a budget."""

import contextlib
import pkgutil
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

GAPS = np.logspace(2, -8, 51)
EVALUATIONS_PER_VARIABLE = 1000


class _Spent(Exception):
    pass


def _by_cma(fun: Any, start: Any, budget: int, seed: int) -> None:
    """IPOP-CMA-ES, with the first step size that its authors use on this suite."""
    import cma

    rng = np.random.default_rng(seed)
    starts = iter([start, *rng.uniform(-4, 4, (20, len(start)))])
    options = {"seed": seed + 1, "verbose": -9, "maxfevals": budget, "bounds": [-5, 5]}
    cma.fmin2(fun, lambda: next(starts), 2, options, restarts=9)


def _by_mlopt(fun: Any, start: Any, budget: int, seed: int) -> None:
    bounds = [(-5, 5)] * len(start)
    pkgutil.resolve_name("mlopt:local_search")(
        fun, start, bounds=bounds, max_evaluations=budget, random_state=seed
    )


def attempt(solver: str, number: int, size: int, instance: int) -> tuple[float, float]:
    """The share of the targets, and the solver's own processor time for each evaluation."""
    import cocoex

    problem = cocoex.BareProblem("bbob", number, size, instance)
    budget, seed = EVALUATIONS_PER_VARIABLE * size, 100 * number + instance
    points: list[Any] = []
    values: list[float] = []

    def fun(x: Any) -> float:
        if len(values) == budget:
            raise _Spent
        points.append(x)
        values.append(problem(x))
        return values[-1]

    start, began = np.random.default_rng(seed).uniform(-4, 4, size), time.process_time()
    with contextlib.suppress(_Spent):
        {"mlopt": _by_mlopt, "cma": _by_cma}[solver](fun, start, budget, seed)
    ended = time.process_time()
    for x in points:  # Too quick to be timed call by call.
        problem(x)
    own_time = (ended - began) - (time.process_time() - ended)
    return float(np.mean(min(values) - problem.best_value() <= GAPS)), own_time / len(values)


def attempts(solver: str, numbers: Sequence[int], size: int, instances: Sequence[int]) -> Any:
    """`attempt` for each function and instance, along the first two axes."""
    return np.array([[attempt(solver, one, size, k) for k in instances] for one in numbers])

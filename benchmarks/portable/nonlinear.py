"""Runs the solvers of nonlinear programs on CUTEst problems, and judges their points."""

import functools
import pkgutil
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi
import numpy as np
from scipy import linalg, optimize

from benchmarks.portable.cutest import Problem


@dataclass
class Outcome:
    """`calls` counts the objective's and its gradient's. `seconds` leaves out all callbacks."""

    x: Any
    success: bool
    calls: int = 0
    seconds: float = 0.0
    quality: "Quality | None" = None


class Functions:
    """A problem with its origin moved by `shift`, as counted and timed functions of arrays."""

    def __init__(self, problem: Problem, shift: float = 0.0) -> None:
        self.x = casadi.SX.sym("x", len(problem.start))
        self.f, self.c = casadi.Function.deserialize(problem.functions)(self.x - shift)
        self.start, self.limits = problem.start + shift, problem.limits
        self.bounds = optimize.Bounds(*(side + shift for side in problem.bounds))
        self.calls, self.seconds = 0, 0.0
        self.objective = self._compiled(self.f, (), counted=True)
        self.gradient = self._compiled(casadi.gradient(self.f, self.x), (-1,), counted=True)

    @functools.cached_property
    def hessian(self) -> Callable[[Any], Any]:
        return self._compiled(casadi.hessian(self.f, self.x)[0], (-1, len(self.start)))

    def rows(self, values: Any) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
        """The functions for a column of expressions, and for its Jacobian."""
        jacobian = casadi.jacobian(values, self.x).T
        return self._compiled(values, (-1,)), self._compiled(jacobian, (-1, len(self.start)))

    def constraints(self) -> list[dict[str, Any]]:
        """In SLSQP's own form, so that it pays for no conversion."""
        rows = list(zip(casadi.vertsplit(self.c), *self.limits, strict=True))
        kinds = {
            "eq": [row - low for row, low, high in rows if low == high],
            "ineq": [row - low for row, low, high in rows if -np.inf < low < high]
            + [high - row for row, low, high in rows if low < high < np.inf],
        }
        return [
            {"type": kind, "fun": values, "jac": jacobian}
            for kind, chosen in kinds.items()
            if chosen
            for values, jacobian in [self.rows(casadi.vertcat(*chosen))]
        ]

    def _compiled(self, expression: Any, shape: Any, counted: bool = False) -> Callable[[Any], Any]:
        function = casadi.Function("f", [self.x], [casadi.densify(expression)])
        buffer, evaluate = function.buffer()
        given, found = np.zeros(len(self.start)), np.zeros(expression.numel())
        buffer.set_arg(0, memoryview(given))
        buffer.set_res(0, memoryview(found))

        def call(x: Any, _kept_alive: Any = (function, buffer)) -> Any:
            start = time.process_time()
            given[:] = x
            evaluate()
            result = found.reshape(shape).copy() if shape else float(found[0])
            self.calls += counted
            self.seconds += time.process_time() - start
            return result

        return call


def _by_scipy_interface(functions: Functions, solver: str, options: dict[str, Any]) -> Outcome:
    arguments = {"jac": functions.gradient} | options
    if constraints := functions.constraints():
        arguments |= {"bounds": functions.bounds, "constraints": constraints}
    solve, start = pkgutil.resolve_name(solver), time.process_time()
    found = solve(functions.objective, functions.start.copy(), **arguments)
    seconds = time.process_time() - start - functions.seconds
    return Outcome(found.x, bool(found.success), functions.calls, seconds)


def _by_ipopt(functions: Functions, options: dict[str, Any]) -> Outcome:
    settings = {"print_level": 0, "sb": "yes"} | options
    solver = casadi.nlpsol(
        "solver",
        "ipopt",
        {"x": functions.x, "f": functions.f, "g": functions.c},
        {"ipopt": settings, "print_time": False, "record_time": True, "show_eval_warnings": False},
    )
    (lbg, ubg), bounds = functions.limits, functions.bounds
    found = solver(x0=functions.start, lbx=bounds.lb, ubx=bounds.ub, lbg=lbg, ubg=ubg)
    stats = solver.stats()
    inside = sum(value for name, value in stats.items() if name.startswith("t_proc_nlp"))
    calls = stats["n_call_nlp_f"] + stats["n_call_nlp_grad_f"]
    return Outcome(
        found["x"].full().ravel(), stats["success"], calls, stats["t_proc_total"] - inside
    )


def attempt(problem: Problem, shift: float, solver: str, options: dict[str, Any]) -> Outcome:
    """`solver` is "ipopt", or a function like SciPy's `minimize` as "module:name"."""
    functions = Functions(problem, shift)
    with warnings.catch_warnings(action="ignore"):
        try:
            if solver == "ipopt":
                outcome = _by_ipopt(functions, options)
            else:
                outcome = _by_scipy_interface(functions, solver, options)
        except (ValueError, RuntimeError, np.linalg.LinAlgError):
            outcome = Outcome(functions.start, False)
        outcome.quality = quality(Functions(problem) if shift else functions, outcome.x - shift)
    return outcome


@dataclass
class Quality:
    """Measures of a point in the problem's own units, which no solver has a part in."""

    value: float
    violation: float
    stationarity: float

    @property
    def feasible(self) -> bool:
        return self.violation <= 1e-5 and np.isfinite(self.value)

    def solved(self, least: float) -> bool:
        """As good as the least value that any solver found, or another KKT point."""
        close = self.value <= least + 1e-5 * (1 + abs(least))
        return bool(self.feasible and (close or self.stationarity <= 1e-5))


def _newton_decrement(functions: Functions, x: Any) -> float:
    """sqrt(g'H^-1 g), or infinity unless the Hessian is positive definite."""
    try:
        root = linalg.cholesky(functions.hessian(x), lower=True)
    except ValueError:
        return np.inf
    return float(np.linalg.norm(linalg.solve_triangular(root, functions.gradient(x), lower=True)))


def quality(functions: Functions, x: Any) -> Quality:
    """Multipliers come from non-negative least squares, in which each pays for its slack."""
    values, normals = x, np.eye(len(x))
    if len(functions.limits[0]):
        rows, jacobian = functions.rows(functions.c)
        values, normals = np.r_[rows(x), x], np.r_[jacobian(x), normals]
    lower = np.r_[functions.limits[0], functions.bounds.lb]
    upper = np.r_[functions.limits[1], functions.bounds.ub]
    slacks, normals = np.r_[values - lower, upper - values], np.r_[normals, -normals]
    gradient, near = functions.gradient(x), slacks < 1e-2
    if not all(np.isfinite(one).all() for one in (values, normals[near], gradient)):
        return Quality(functions.objective(x), np.max(-slacks, initial=0), np.inf)
    residual = gradient
    if near.any():
        columns = np.r_[normals[near].T, np.diag(slacks[near].clip(0))]
        wanted = np.r_[gradient, np.zeros(near.sum())]
        residual = wanted - columns @ optimize.nnls(columns, wanted, maxiter=10_000)[0]
    stationarity = np.abs(residual).max() / max(1, np.abs(gradient).max() * near.any())
    if not near.any():
        stationarity = min(stationarity, _newton_decrement(functions, x))
    return Quality(functions.objective(x), np.max(-slacks, initial=0), stationarity)

"""Four problems with hundreds or thousands of variables, for SciPy's interface and for CasADi."""

import pkgutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse, special


@dataclass
class Program:
    """`symbolic(casadi, x)` gives the same objective and constraints as expressions."""

    objective: Callable[[Any], Any]
    gradient: Callable[[Any], Any]
    hessian: Callable[[Any], Any]
    start: Any
    bounds: optimize.Bounds
    constraint: Any
    symbolic: Callable[[Any, Any], Any]

    def arguments(self, second_order: bool) -> dict[str, Any]:
        constraint = self.constraint
        if not second_order and isinstance(constraint, optimize.NonlinearConstraint):
            constraint = optimize.NonlinearConstraint(constraint.fun, 0, 0, constraint.jac)
        given = {"jac": self.gradient, "bounds": self.bounds, "constraints": [constraint]}
        return given | ({"hess": self.hessian} if second_order else {})

    def violation(self, x: Any) -> float:
        rows = self.constraint
        values = rows.A @ x if isinstance(rows, optimize.LinearConstraint) else rows.fun(x)
        misses = [rows.lb - values, values - rows.ub, self.bounds.lb - x, x - self.bounds.ub]
        return max(0.0, np.concatenate(misses).max())


def _quadratic(Q: Any, c: Any, row: Any, total: float, start: Any) -> Program:
    """x'Qx / 2 + c'x in the unit box, with one equation."""
    return Program(
        lambda x: x @ (Q @ x) / 2 + c @ x,
        lambda x: Q @ x + c,
        lambda _: Q,
        start,
        optimize.Bounds(np.zeros(len(c)), np.ones(len(c))),
        optimize.LinearConstraint(row, total, total),
        lambda casadi, x: (casadi.bilin(Q, x, x) / 2 + casadi.dot(c, x), casadi.dot(row, x)),
    )


def portfolio(size: int = 1000) -> Program:
    """Mean against variance, with five factors and no short sales."""
    rng = np.random.default_rng(0)
    factors = 0.1 * rng.normal(size=(size, 5))
    covariance = factors @ factors.T + np.diag(rng.uniform(0.01, 0.09, size))
    returns = rng.normal(0.08, 0.05, size)
    return _quadratic(20 * covariance, -returns, np.ones(size), 1, np.full(size, 1 / size))


def svm_dual(size: int = 569) -> Program:
    """A Gaussian kernel on two overlapping clouds in 30 dimensions."""
    rng = np.random.default_rng(0)
    y = rng.choice([-1.0, 1.0], size)
    X = rng.normal(size=(size, 30)) + 0.35 * y[:, None]
    squares = np.sum(X**2, axis=1)
    kernel = np.exp((2 * X @ X.T - squares - squares[:, None]) / 30)
    return _quadratic(kernel * np.outer(y, y), -np.ones(size), y, 0, np.zeros(size))


def maximum_entropy(size: int = 1000) -> Program:
    """The distribution on a grid that has five given moments."""
    grid = np.linspace(-1, 1, size)
    powers = np.vander(grid, 5, increasing=True).T
    weights = np.exp(-8 * (grid - 0.3) ** 2) + 0.3 * np.exp(-20 * (grid + 0.5) ** 2)
    moments = powers @ weights / weights.sum()
    return Program(
        lambda x: -special.entr(x).sum(),
        lambda x: np.log(x) + 1,
        lambda x: sparse.diags_array(1 / x),
        np.full(size, 1 / size),
        optimize.Bounds(np.zeros(size), np.ones(size)),
        optimize.LinearConstraint(powers, moments, moments),
        lambda casadi, x: (casadi.dot(x, casadi.log(x)), casadi.mtimes(powers, x)),
    )


def optimal_control(size: int = 2100) -> Program:
    """Brings a Van der Pol oscillator to rest by a bounded force, in Euler steps.

    The variables are every position, then every velocity, then every force.
    """
    count = size // 3
    step, now = 10 / count, np.arange(count - 1)
    p, v, u = now, count + now, 2 * count + now

    def defects(x: Any) -> tuple[Any, Any]:
        acceleration = (1 - x[p] ** 2) * x[v] - x[p] + x[u]
        return x[p + 1] - x[p] - step * x[v], x[v + 1] - x[v] - step * acceleration

    def assembled(rows: list[Any], columns: list[Any], values: list[Any], height: int) -> Any:
        entries = np.concatenate([np.broadcast_to(one, len(now)) for one in values])
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((entries, places), shape=(height, size))

    def jacobian(x: Any) -> Any:
        values = [1, -1, -step, 1, -1 - step * (1 - x[p] ** 2), step * (2 * x[p] * x[v] + 1), -step]
        rows = [now] * 3 + [now + len(now)] * 4
        return assembled(rows, [p + 1, p, v, v + 1, v, p, u], values, 2 * len(now))

    def hessian(x: Any, weights: Any) -> Any:
        factor = 2 * step * weights[len(now) :]
        return assembled([p, p, v], [p, v, p], [factor * x[v], factor * x[p], factor * x[p]], size)

    lower = np.repeat([-np.inf, -np.inf, -0.75], count)
    upper = -lower
    lower[[0, count]] = upper[[0, count]] = 1, 0
    return Program(
        lambda x: step * (x @ x),
        lambda x: 2 * step * x,
        lambda _: 2 * step * sparse.eye_array(size, format="csr"),
        np.clip(0, lower, upper),
        optimize.Bounds(lower, upper),
        optimize.NonlinearConstraint(lambda x: np.concatenate(defects(x)), 0, 0, jacobian, hessian),
        lambda casadi, x: (step * casadi.sumsqr(x), casadi.vertcat(*defects(x))),
    )


def _by_ipopt(program: Program, second_order: bool) -> Callable[[], Any]:
    import casadi

    x = casadi.MX.sym("x", len(program.start))
    objective, rows = program.symbolic(casadi, x)
    hessian = "exact" if second_order else "limited-memory"
    settings = {
        "print_level": 0,
        "sb": "yes",
        "max_cpu_time": 10.0,
        "hessian_approximation": hessian,
    }
    options = {"ipopt": settings, "print_time": False, "show_eval_warnings": False}
    if second_order and isinstance(Q := program.hessian(program.start), np.ndarray):
        # CasADi would take minutes to find that a dense Hessian is constant.
        factor = casadi.MX.sym("factor")
        inputs = [x, casadi.MX.sym("p", 0), factor, casadi.MX.sym("y", rows.numel())]
        options["hess_lag"] = casadi.Function("H", inputs, [factor * casadi.triu(casadi.DM(Q))])
    solver = casadi.nlpsol("solver", "ipopt", {"x": x, "f": objective, "g": rows}, options)

    def solve() -> tuple[Any, bool, float]:
        bounds, limits = program.bounds, program.constraint
        found = solver(x0=program.start, lbx=bounds.lb, ubx=bounds.ub, lbg=limits.lb, ubg=limits.ub)
        stats = solver.stats()
        inside = sum(value for name, value in stats.items() if name.startswith("t_proc_nlp"))
        return found["x"].full().ravel(), stats["success"], inside

    return solve


def timed_solve(make: str, solver: str, second_order: bool, **options: Any) -> tuple[Any, ...]:
    """The processor time, the objective, the violation, and whether the solver claims success.

    The time leaves out the problem's own functions, and CasADi's set-up.
    """
    program = globals()[make]()

    inside: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.process_time()
            result = function(*arguments)
            inside.append(time.process_time() - start)
            return result

        return call

    for holder in (program, program.constraint):
        for name in vars(holder).keys() & {
            "objective",
            "gradient",
            "hessian",
            "fun",
            "jac",
            "hess",
        }:
            setattr(holder, name, timed(getattr(holder, name)))

    def by_scipy_interface() -> tuple[Any, bool, float]:
        inside.clear()
        arguments = program.arguments(second_order) | options
        found = pkgutil.resolve_name(solver)(program.objective, program.start, **arguments)
        return found.x, found.success, sum(inside)

    solve = _by_ipopt(program, second_order) if solver == "ipopt" else by_scipy_interface
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        start = time.process_time()
        with np.errstate(all="ignore"):
            x, success, excluded = solve()
        times.append(time.process_time() - start - excluded)
    point = np.clip(x, program.bounds.lb, program.bounds.ub)
    return min(times), float(program.objective(point)), program.violation(x), bool(success)

"""`minimize` and `check_kkt`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlopt._base.parameters import positive, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._functions import as_point
from mlopt.constrained._kkt import RESIDUALS, Certificate, Conditions
from mlopt.constrained._lagrangian import MethodOfMultipliers
from mlopt.constrained._problem import Point, Problem
from mlopt.constrained._scales import start

_MESSAGES = {
    "converged": "The KKT conditions hold. Unless the problem is convex, the optimum may be local.",
    "max_iter": "The iterations ran out before the KKT conditions held.",
    "stopped": "The callback stopped the search.",
    "stalled": "No progress is left, but the KKT conditions do not hold. A function may have a "
    "corner or a wrong jac, or the constraints may be degenerate here.",
    "unbounded": "fun keeps falling as x grows without limit within the constraints.",
}


def minimize(
    fun: Callable[..., Any],
    x0: Any,
    *,
    args: Any = (),
    jac: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float = 1e-7,
    x_scale: Any = None,
    max_iter: int = 100,
    verbose: int = 0,
    callback: Callback | None = None,
) -> Result:
    """Minimise a smooth function under constraints, and certify it by the KKT conditions.

    Parameters
    ----------
    fun : callable
        Takes a 1D float64 array and `args`, and returns a number.
    x0 : array
        It need not meet the constraints. It is moved into the bounds.
    jac : callable or True, optional
        The gradient, or True if `fun` returns it too. The default is central differences.
    bounds : scipy.optimize.Bounds or (low, high) pairs, optional
        No function is called outside them.
    constraints : LinearConstraint, NonlinearConstraint, dict, or a list of them
    tol : float, default 1e-7
        The largest relative KKT residual of a success.
    x_scale : number or array, optional
        The variables' typical sizes. The default comes from `x0`, the bounds and the functions.
    max_iter : int, default 100
        Updates of the multipliers.
    verbose, callback
        They see the objective after each.

    Returns
    -------
    Result
        It also has `multipliers` and `active`, with an entry for each row of each constraint;
        `bound_multipliers` and `active_bounds`; the residuals `stationarity`, `feasibility`,
        `multiplier_signs` and `complementarity`, and their largest as `kkt_residual`; and
        `n_evaluations` and `n_gradients`. A multiplier is the rate at which the optimum changes
        with the limit: at least 0 at a lower one, and at most 0 at an upper one.
    """
    x, tol, max_iter = (
        as_point("x0", x0),
        positive("tol", tol),
        whole_number("max_iter", max_iter, 0),
    )
    with observing("minimize", verbose, callback) as observer, np.errstate(all="ignore"):
        problem = Problem(fun, x, args, jac, bounds, constraints)
        point = _off_the_bounds(problem, start(problem, problem.clipped(x), x_scale, "x0"))
        method = MethodOfMultipliers(problem, point, tol, adapt_scales=x_scale is None)
        status = method.run(max_iter, observer)
    status = "converged" if method.best.error <= tol and status != "unbounded" else status
    message = _conflict(problem, method.best, tol) if status == "infeasible" else _MESSAGES[status]
    name = "augmented Lagrangian, then Newton on the active set"
    return _to_result(problem, method.best, status, message, name, method.history)


def check_kkt(
    fun: Callable[..., Any],
    x: Any,
    *,
    args: Any = (),
    jac: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float = 1e-6,
    x_scale: Any = None,
) -> Result:
    """Judge a point from any solver by the KKT conditions, with estimated multipliers.

    The arguments and the result are those of `minimize`. The status is "converged", "infeasible" if
    the point breaks a constraint or a bound, or else "not_optimal".
    """
    x, tol = as_point("x", x), positive("tol", tol)
    with np.errstate(all="ignore"):
        problem = Problem(fun, x, args, jac, bounds, constraints)
        inside = start(problem, problem.clipped(x), x_scale, "x")
        if not inside.finite:
            raise ValueError("The gradients must be finite at x.")
        curvatures = problem.curvatures(inside, problem.sizes(x) / 20)
        found = Conditions(
            problem, Point(x, inside.values, inside.derivatives), curvatures
        ).certificate(tol)
    failed = [name for name, one in zip(RESIDUALS, found.residuals, strict=True) if one > tol]
    status = "infeasible" if "feasibility" in failed else "not_optimal" if failed else "converged"
    message = f"The point fails on {' and '.join(failed)}." if failed else _MESSAGES[status]
    return _to_result(problem, found, status, message, "KKT check", [])


def _off_the_bounds(problem: Problem, point: Point) -> Point:
    """A root or a logarithm has no gradient at its bound."""
    if not point.finite:
        point = problem.at(point.x + problem.inward_steps(point.x, 1e-3 * problem.scales))
    if not point.finite:
        raise ValueError("The gradients must be finite at x0.")
    return point


def _conflict(problem: Problem, found: Certificate, tol: float) -> str:
    here, count = (
        Conditions(problem, found.point, np.zeros_like(found.point.derivatives)),
        len(problem.lower),
    )
    violated = here.violations > tol
    involved = np.abs(here.rows[violated]).sum(axis=0) > 0
    violated[count:] = found.active[count:] & involved
    names = [name for one in problem.constraints for name in one.row_names()]
    names += [f"the bound on x[{i}]" for i in range(len(involved))]
    named = [name for name, broken in zip(names, violated, strict=True) if broken]
    listed = ", ".join(named[:10]) + f" and {len(named) - 10} more" * (len(named) > 10)
    return f"No point was found that meets all of: {listed}."


def _to_result(
    problem: Problem,
    found: Certificate,
    status: str,
    message: str,
    method: str,
    history: list[float],
) -> Result:
    counts = {"n_evaluations": problem.n_evaluations, "n_gradients": problem.n_gradients}
    return Result(
        x=found.point.x.copy(),
        fun=float(found.point.values[0]),
        success=status == "converged",
        status=status,
        message=message,
        n_iter=len(history),
        history=np.array(history),
        method=method,
        details=found.details() | counts,
    )

"""`minimize` and `check_kkt`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mlopt import _mlopt_core
from mlopt._base.parameters import positive, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._functions import as_point
from mlopt._mlopt_core import Ending, SmoothOptions, SmoothReport
from mlopt.optimize._problem import Problem, as_objective, as_scales

_RESIDUALS = ("stationarity", "feasibility", "multiplier_signs", "complementarity")
_MESSAGES = {
    Ending.converged: "The KKT conditions hold, and the measured curvature leaves little to gain. "
    "Unless the problem is convex, the optimum may be local.",
    Ending.max_iter: "The iterations ran out before the KKT conditions held.",
    Ending.max_evaluations: "max_evaluations ran out before the KKT conditions held.",
    Ending.time_limit: "The time ran out before the KKT conditions held.",
    Ending.stopped: "The callback stopped the search.",
    Ending.stalled: "No progress is left, but the KKT conditions do not hold. A function may have "
    "a corner or a wrong jac, or the constraints may be degenerate here.",
    Ending.unbounded: "fun keeps falling as x grows without limit within the constraints.",
    Ending.not_optimal: "The first-order conditions hold, but the curvature does not show a "
    "minimum: the point is a saddle or a maximum, or the constraints are degenerate there.",
}


def minimize(
    fun: Callable[..., Any],
    x0: Any,
    *,
    args: Any = (),
    jac: Any = None,
    hess: Callable[..., Any] | None = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float = 1e-7,
    x_scale: Any = None,
    max_iter: int = 3000,
    max_evaluations: int | None = None,
    time_limit: float | None = None,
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
        The gradient, or True if `fun` returns it too. The default is finite differences.
    hess : callable, optional
        The Hessian, dense or sparse. A `NonlinearConstraint`'s own `hess` is used too.
    bounds : scipy.optimize.Bounds or (low, high) pairs, optional
        No function is called outside them.
    constraints : LinearConstraint, NonlinearConstraint, dict, or a list of them
        Matrices and Jacobians may be sparse.
    tol : float, default 1e-7
        The largest relative KKT residual of a success.
    x_scale : number or array, optional
        The distances over which the variables typically change. They set the length of the first
        steps and probes. The default is 1, which the search soon corrects.
    max_iter : int, default 3,000
        Steps.
    max_evaluations : int, optional
        The most calls of `fun`, those for differences included.
    time_limit : float, optional
        In seconds. A call that has begun is not cut short.
    verbose, callback
        They see the objective after each step, and the callback sees `x` too.

    Returns
    -------
    Result
        It also has `multipliers` and `active`, with an entry for each row of each constraint;
        `bound_multipliers` and `active_bounds`; the residuals `stationarity`, `feasibility`,
        `multiplier_signs` and `complementarity`, and their largest as `kkt_residual`;
        `predicted_decrease`, an estimate of what is left to gain; and `n_evaluations` and
        `n_gradients`. A multiplier is the rate at which the optimum changes with the limit: at
        least 0 at a lower one, and at most 0 at an upper one.
    """
    x, tol = as_point("x0", x0), positive("tol", tol)
    max_iter, scales = whole_number("max_iter", max_iter, 0), as_scales(x_scale, len(x))
    objective = as_objective(fun, len(x), args, jac, hess)
    with observing("minimize", verbose, callback) as observer, np.errstate(all="ignore"):
        problem = Problem(objective, x, bounds, constraints, max_evaluations, time_limit)
        watch = observer and functools.partial(observer, "SQP")
        options = SmoothOptions(tol=tol, max_iter=max_iter, scales=scales, observer=watch)
        report = _mlopt_core.minimise(problem.compiled, x, options)
    infeasible = report.ending is Ending.infeasible
    message = _conflict(problem, report) if infeasible else _MESSAGES[report.ending]
    method = "SQP with " + ("dense" if report.dense else "sparse") + " subproblems"
    return _to_result(problem, report, message, method)


def check_kkt(
    fun: Callable[..., Any],
    x: Any,
    *,
    args: Any = (),
    jac: Any = None,
    hess: Callable[..., Any] | None = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float = 1e-6,
    x_scale: Any = None,
) -> Result:
    """Judge a point from any solver by the KKT conditions and the curvature around it.

    The arguments and the result are those of `minimize`. The status is "converged", "infeasible" if
    the point breaks a constraint or a bound, or else "not_optimal".
    """
    x, tol = as_point("x", x), positive("tol", tol)
    options = SmoothOptions(tol=tol, max_iter=0, scales=as_scales(x_scale, len(x)), observer=None)
    with np.errstate(all="ignore"):
        problem = Problem(as_objective(fun, len(x), args, jac, hess), x, bounds, constraints)
        report = _mlopt_core.check_point(problem.compiled, x, options)
    failed = [name for name in _RESIDUALS if getattr(report.certificate, name) > tol]
    message = f"The point fails on {' and '.join(failed)}." if failed else _MESSAGES[report.ending]
    return _to_result(problem, report, message, "KKT check")


def _conflict(problem: Problem, report: SmoothReport) -> str:
    names = [name for one in problem.constraints for name in one.row_names()]
    names += [f"the bound on x[{i}]" for i in range(len(report.x))]
    named = [names[i] for i in np.flatnonzero(report.certificate.conflicting[1:])]
    listed = ", ".join(named[:10]) + f" and {len(named) - 10} more" * (len(named) > 10)
    return f"No point was found that meets all of: {listed}."


def _to_result(problem: Problem, report: SmoothReport, message: str, method: str) -> Result:
    certificate, x, history = report.certificate, report.x, report.history
    multipliers, active = certificate.multipliers, certificate.active
    residuals = {name: getattr(certificate, name) for name in _RESIDUALS}
    return Result(
        x=x,
        fun=report.objective,
        success=report.ending is Ending.converged,
        status=report.ending.name,
        message=message,
        n_iter=len(history),
        history=history,
        method=method,
        details={
            "multipliers": multipliers[1 : -len(x)],
            "bound_multipliers": multipliers[-len(x) :],
            "active": active[1 : -len(x)],
            "active_bounds": active[-len(x) :],
            **residuals,
            "kkt_residual": max(residuals.values()),
            "predicted_decrease": certificate.predicted_decrease,
            "n_evaluations": problem.compiled.evaluations,
            "n_gradients": problem.compiled.gradients,
        },
    )

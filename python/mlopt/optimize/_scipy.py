"""`minimize` in the form that `scipy.optimize.minimize` takes as a method."""

import inspect
from collections.abc import Callable
from typing import Any

from scipy.optimize import OptimizeResult

from mlopt._base.progress import Callback
from mlopt._base.result import Result
from mlopt.optimize._minimize import minimize

_OPTIONS = {"maxiter": "max_iter", "maxfev": "max_evaluations", "disp": "verbose"}
_STATUSES = {
    "converged": 0,
    "max_iter": 1,
    "max_evaluations": 1,
    "time_limit": 1,
    "stalled": 2,
    "infeasible": 3,
    "unbounded": 4,
    "stopped": 99,
}


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    *,
    hess: Any = None,
    hessp: Any = None,
    callback: Callable[..., Any] | None = None,
    **options: Any,
) -> OptimizeResult:
    """`minimize`, for use as `scipy.optimize.minimize(..., method=mlopt.scipy_method)`.

    `options` takes the arguments of `minimize`, and SciPy's `maxiter`, `maxfev` and `disp`. The
    curvature is measured if `hess` is not callable, and `hessp` is not used. The callback follows
    SciPy's rules: it gets `x` or an `intermediate_result`, and may raise `StopIteration`.

    Returns
    -------
    OptimizeResult
        It also has the details of `minimize`'s result. `status` is 0 for a success, 1 for a spent
        limit, 2 if stalled, 3 if infeasible, 4 if unbounded, and 99 if stopped by the callback.
    """
    given = {_OPTIONS.get(name, name): value for name, value in options.items()}
    found = minimize(
        fun,
        x0,
        hess=hess if callable(hess) else None,
        callback=None if callback is None else _by_scipy_rules(callback),
        **{name: value for name, value in given.items() if value is not None},
    )
    return OptimizeResult(
        x=found.x,
        fun=found.fun,
        success=found.success,
        status=_STATUSES[found.status],
        message=found.message,
        nit=found.n_iter,
        nfev=found.n_evaluations,
        njev=found.n_gradients,
        **found.details,
    )


def _by_scipy_rules(callback: Callable[..., Any]) -> Callback:
    takes_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}

    def watch(step: Result) -> bool:
        try:
            if takes_result:
                callback(intermediate_result=OptimizeResult(x=step.x, fun=step.fun))
            else:
                callback(step.x)
        except StopIteration:
            return True
        return False

    return watch

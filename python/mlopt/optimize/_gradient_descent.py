"""Gradient descent on any function."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mlopt import _mlopt_core
from mlopt._base.parameters import fraction, non_negative, positive, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._functions import Array, as_point, require_callable
from mlopt._mlopt_core import Ending, SmoothOptions
from mlopt.optimize._problem import Problem, as_objective

_MESSAGES = {
    Ending.converged: "The gradient is small, and the measured curvature leaves little to gain. "
    "Unless fun is convex, the optimum may be local.",
    Ending.max_iter: "The steps ran out before a minimum was reached. This is the best point seen.",
    Ending.stopped: "The callback stopped the descent. This is the best point seen.",
    Ending.stalled: "No step along the gradient lowers fun: it has a corner here, grad is wrong, "
    "or the valley is too narrow for this method. Try minimize.",
    Ending.diverged: "fun grew steadily or is not finite. The step is too long, or fun has no "
    "minimum.",
}


def gradient_descent(
    fun: Callable[[Array], Any],
    x0: Any,
    *,
    grad: Callable[[Array], Any] | None = None,
    step: float | None = None,
    momentum: float = 0.0,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    verbose: int = 0,
    callback: Callback | None = None,
) -> Result:
    """Minimise a smooth function by steps against its gradient.

    Parameters
    ----------
    fun : callable
        Takes a 1D float64 array, and returns a number.
    x0 : number or array
    grad : callable, optional
        The default is `fun.gradient` for one of `mlopt.objectives`, and else finite differences.
    step : float, optional
        What the gradient is multiplied by. The default is a line search.
    momentum : float, default 0
        The share of the last move that is added to the next. Below 1.
    tol : float, default 1e-6
        The descent goes on until the gradient's norm is at most `tol`, and at most that share of
        its norm at `x0`, or until rounding stops it. A success also needs the measured curvature
        to leave at most `tol` to gain, relative to how `fun` changes nearby.
    max_iter : int, default 10,000
    verbose, callback
        They see the objective after each step, and the callback sees `x` too.

    Returns
    -------
    Result
        The best point seen. It also has `gradient_norm`, and `path`: `x0` and the point after each
        step, until that makes ten million values.
    """
    if fraction("momentum", momentum) == 1:
        raise ValueError("momentum must be below 1, got 1.")
    tol, max_iter = non_negative("tol", tol), whole_number("max_iter", max_iter, 0)
    length, x = 0.0 if step is None else positive("step", step), as_point("x0", x0)
    if grad is not None:
        require_callable("grad", grad)
    problem = Problem(as_objective(fun, len(x), jac=grad, jac_name="grad"), x)
    with observing("gradient_descent", verbose, callback) as observer, np.errstate(all="ignore"):
        watch = observer and functools.partial(observer, "gradient descent")
        options = SmoothOptions(tol=tol, max_iter=max_iter, scales=np.empty(0), observer=watch)
        descent = _mlopt_core.descend_gradient(
            problem.compiled, x, step=length, momentum=momentum, options=options
        )
    report = descent.report
    history = report.history
    return Result(
        x=report.x,
        fun=report.objective,
        success=report.ending is Ending.converged,
        status=report.ending.name,
        message=_MESSAGES[report.ending],
        n_iter=len(history),
        history=history,
        method="gradient descent with "
        + ("a line search" if step is None else "a fixed step")
        + " and momentum" * (momentum > 0),
        details={"gradient_norm": descent.gradient_norm, "path": descent.path.reshape(-1, len(x))},
    )

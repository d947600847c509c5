"""Gradient descent on any function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mlopt._base.parameters import fraction, non_negative, positive, whole_number
from mlopt._base.progress import Callback, observing
from mlopt._base.result import Result
from mlopt._derivatives import differences, gradient_function
from mlopt._functions import Array, as_point, scalar_function

_ROUNDING = 2.0**-52
_LARGEST_PATH = 10**7
_MESSAGES = {
    "converged": "The gradient is within tol. Unless fun is convex, the optimum may be local.",
    "max_iter": "The steps ran out before the gradient was small. This is the best point seen.",
    "stopped": "The callback stopped the descent. This is the best point seen.",
    "stalled": "No step along the gradient lowers fun: it has a corner here, or grad is wrong.",
    "diverged": "fun grew steadily or is not finite. The step is too long, or fun has no minimum.",
}


class _Point(NamedTuple):
    x: Array
    value: float
    gradient: Array
    steepness: float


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
        The default is `fun.gradient` for one of `mlopt.objectives`, and else central differences.
    step : float, optional
        What the gradient is multiplied by. The default is a line search.
    momentum : float, default 0
        The share of the last move that is added to the next. Below 1.
    tol : float, default 1e-6
        The descent stops when the gradient's norm is at most `tol`, and at most that share of its
        norm at `x0`. If rounding stops it first, one of the two is enough.
    max_iter : int, default 10,000
    verbose, callback
        They see the objective after each step.

    Returns
    -------
    Result
        The best point seen. It also has `gradient_norm`, and `path`: `x0` and the point after each
        step, until that makes ten million values.
    """
    if fraction("momentum", momentum) == 1:
        raise ValueError("momentum must be below 1, got 1.")
    tol, max_iter = non_negative("tol", tol), whole_number("max_iter", max_iter, 0)
    walker = _Walker(fun, grad, None if step is None else positive("step", step), momentum)
    with observing("gradient_descent", verbose, callback) as observer, np.errstate(all="ignore"):
        point = best = start = walker.start(as_point("x0", x0))
        path, status = [start.x], "max_iter"
        history: list[float] = []
        highest, records = start.value, 0
        while best.steepness > tol * min(1, start.steepness) and len(history) < max_iter:
            following = walker.next(point)
            if following is None:
                status = "stalled"
                break
            point = following
            history.append(point.value)
            if len(path) * len(point.x) < _LARGEST_PATH:
                path.append(point.x)
            finite = np.isfinite(point.value + point.steepness)
            if finite and _no_worse(point, best):
                best, records = point, 0
            elif point.value > highest:
                highest, records = point.value, records + 1
            # Momentum may climb for a while, but only divergence keeps setting new heights.
            if not finite or records > 8 + 2 / (1 - momentum):
                status = "diverged"
                break
            if observer is not None and observer("gradient descent", len(history), point.value):
                status = "stopped"
                break
    if best.steepness <= tol * (max if status == "stalled" else min)(1, start.steepness):
        status = "converged"
    return Result(
        x=best.x.copy(),
        fun=best.value,
        success=status == "converged",
        status=status,
        message=_MESSAGES[status],
        n_iter=len(history),
        history=np.array(history),
        method="gradient descent with "
        + ("a line search" if step is None else "a fixed step")
        + " and momentum" * (momentum > 0),
        details={"gradient_norm": best.steepness, "path": np.array(path)},
    )


def _no_worse(point: _Point, other: _Point) -> bool:
    """Between values that differ only by rounding, the gradient decides."""
    if abs(point.value - other.value) <= 4 * _ROUNDING * abs(other.value):
        return point.steepness < other.steepness
    return point.value < other.value


class _Walker:
    def __init__(self, fun: Any, grad: Any, step: float | None, momentum: float) -> None:
        self._function = scalar_function("fun", fun)
        self._gradient = gradient_function("grad", grad, fun)
        self._step, self._momentum = step, momentum

    def start(self, x: Array) -> _Point:
        self._scales = np.where(x == 0, 1, np.minimum(np.abs(x), 1))
        point = self._at(x, self._function(x.copy()))
        if not np.isfinite(point.value + point.steepness):
            raise ValueError("fun and its gradient must be finite at x0.")
        self._move = np.zeros_like(x)
        self._length = 0.1 * (float(np.linalg.norm(x)) or 1) / (point.steepness or 1)
        self._idle = 0
        return point

    def next(self, point: _Point) -> _Point | None:
        """None if there is no way on."""
        if self._step is None:
            following = self._search(point)
        else:
            x = point.x + self._momentum * self._move - self._step * point.gradient
            following = self._at(x, self._function(x.copy()) if np.isfinite(x).all() else np.nan)
        if following is None:
            return None
        self._move = following.x - point.x
        moved = np.any(np.abs(self._move) > 4 * _ROUNDING * np.abs(point.x))
        flat = abs(following.value - point.value) <= _ROUNDING * abs(point.value)
        self._idle = (self._idle + 1) * (
            not moved or (flat and following.steepness >= point.steepness)
        )
        return None if self._idle > 10 else following

    def _search(self, point: _Point) -> _Point | None:
        """Backtrack from Barzilai and Borwein's step, until Armijo's condition holds."""
        length, carried = self._length, self._momentum * self._move
        for _ in range(200):
            x = point.x + carried - length * point.gradient
            if np.array_equal(x, point.x):
                return None
            value, promised = self._function(x.copy()), length * point.steepness**2
            if value <= point.value - 1e-4 * promised + 4 * _ROUNDING * abs(point.value):
                following = self._at(x, value)
                change = following.gradient - point.gradient
                bend = float((x - point.x) @ change)
                self._length = float(bend / (change @ change)) if bend > 0 else 4 * length
                return following
            length, carried = (length if carried.any() else length / 3), np.zeros_like(x)
        return None

    def _at(self, x: Array, value: float) -> _Point:
        if not np.isfinite(value):
            return _Point(x, value, x, np.inf)
        if self._gradient is not None:
            gradient = self._gradient(x.copy())
        else:
            gradient = differences(self._function, x, np.maximum(np.abs(x), self._scales))
        return _Point(x, value, gradient, float(np.hypot.reduce(gradient, initial=0)))

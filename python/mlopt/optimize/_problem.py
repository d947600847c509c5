"""The arguments that state a smooth problem, checked and handed to the compiled solvers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mlopt._base.parameters import positive, whole_number
from mlopt._functions import Array, as_bounds, as_point, require_callable, with_arguments
from mlopt._mlopt_core import Box, SmoothFunction, SmoothProblem
from mlopt.objectives import Objective
from mlopt.optimize._constraints import as_constraints
from mlopt.optimize._reader import ObjectiveReader

_DIFFERENCES = (None, False, "2-point", "3-point", "cs")


class Problem:
    """Row 0 of the compiled problem is the objective, and each constraint's rows follow."""

    def __init__(
        self,
        objective: SmoothFunction,
        x: Array,
        bounds: Any = None,
        constraints: Any = (),
        max_evaluations: Any = None,
        time_limit: Any = None,
    ) -> None:
        lower, upper = as_bounds(bounds, len(x))
        self.constraints = as_constraints(constraints, np.minimum(np.maximum(x, lower), upper))
        limits = Box(
            np.concatenate([[-np.inf], *(one.lower for one in self.constraints)]),
            np.concatenate([[np.inf], *(one.upper for one in self.constraints)]),
        )
        self.compiled = SmoothProblem(
            functions=[objective, *(one.function for one in self.constraints)],
            limits=limits,
            bounds=Box(lower, upper),
            max_evaluations=(
                2**62
                if max_evaluations is None
                else whole_number("max_evaluations", max_evaluations)
            ),
            seconds=math.inf if time_limit is None else positive("time_limit", time_limit),
        )


def as_objective(
    fun: Any, size: int, args: Any = (), jac: Any = None, hess: Any = None, jac_name: str = "jac"
) -> SmoothFunction:
    require_callable("fun", fun)
    values, gradient = with_arguments(fun, args), with_arguments(jac, args)
    if jac is True:
        values, gradient = _unpaired(values)
    elif not callable(jac):
        if not isinstance(jac, str | bool | None) or jac not in _DIFFERENCES:
            raise TypeError(f"{jac_name} must be callable, True or None, got {jac!r}.")
        gradient = fun.gradient if isinstance(fun, Objective) else None
    if hess is not None:
        require_callable("hess", hess)
    return SmoothFunction(
        values=values,
        jacobian=gradient,
        hessian=None if hess is None else lambda x, _: with_arguments(hess, args)(x),
        reader=ObjectiveReader("fun", "fun" if jac is True else jac_name, "hess", 1, size),
        size=1,
        paired=jac is True,
    )


def _unpaired(both: Callable[[Array], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A function for the value, and one that gives the gradient from its last call."""
    gradient = None

    def value(x: Array) -> Any:
        nonlocal gradient
        result = both(x)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(
                f"With jac=True, fun must return its value and its gradient, got {result!r}."
            )
        found, gradient = result
        return found

    return value, lambda _: gradient


def as_scales(x_scale: Any, size: int) -> Array:
    """Empty if none are given."""
    if x_scale is None:
        return np.empty(0)
    scales = as_point("x_scale", x_scale)
    if len(scales) not in (1, size) or scales.min() <= 0:
        raise ValueError(
            f"x_scale must be a positive number, or one for each of the {size} variables."
        )
    return scales * np.ones(size)

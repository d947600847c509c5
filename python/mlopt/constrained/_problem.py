"""A constrained problem's functions, stacked: the objective first, then each constraint's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlopt._derivatives import as_derivative, differences, gradient_function
from mlopt._functions import Array, as_bounds, as_number, as_point, require_callable
from mlopt.constrained._constraints import as_constraints

LARGEST_PROBLEM = 5000


@dataclass(slots=True)
class Point:
    x: Array
    values: Array
    derivatives: Array
    """A row for each of the values."""

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.values).all() and np.isfinite(self.derivatives).all())


class Problem:
    def __init__(
        self, fun: Any, x: Array, args: Any, jac: Any, bounds: Any, constraints: Any
    ) -> None:
        require_callable("fun", fun)
        if len(x) > LARGEST_PROBLEM:
            raise ValueError(f"At most {LARGEST_PROBLEM} variables are supported, got {len(x)}.")
        self._fun, self._args, self._paired = (
            fun,
            args if isinstance(args, tuple) else (args,),
            jac is True,
        )
        if callable(jac):
            self._gradient = gradient_function("jac", lambda point: jac(point, *self._args), fun)
        elif jac in (None, False, True, "2-point", "3-point", "cs"):
            self._gradient = gradient_function("jac", None, fun)
        else:
            raise TypeError(f"jac must be callable, True or None, got {jac!r}.")
        self.bounds = as_bounds(bounds, len(x))
        self.constraints = as_constraints(constraints, self.clipped(x))
        self.lower = np.concatenate([[], *(one.lower for one in self.constraints)])
        self.upper = np.concatenate([[], *(one.upper for one in self.constraints)])
        self.scales: Array = np.ones(len(x))
        self.n_evaluations = self.n_gradients = 0

    def clipped(self, x: Array) -> Array:
        return np.minimum(np.maximum(x, self.bounds[0]), self.bounds[1])

    def sizes(self, x: Array) -> Array:
        """What counts as a move of ordinary size for each variable."""
        return np.maximum(np.abs(x), self.scales / 20)

    def values(self, x: Array) -> Array:
        return np.concatenate(
            [[self._objective(x)], *(one.function(x) for one in self.constraints)]
        )

    def at(self, x: Array) -> Point:
        steps = np.maximum(np.abs(x), self.scales / 4)
        if self._paired:
            value, gradient = self._call(x)
            value, gradient = as_number("fun", value), as_derivative("fun", gradient, x.shape)
        elif self._gradient is not None:
            value, gradient = self._objective(x), self._gradient(x.copy())
            self.n_gradients += 1
        else:
            value, gradient = (
                self._objective(x),
                differences(self._objective, x, steps, self.bounds),
            )
        rows = [
            differences(one.function, x, steps, self.bounds)
            if one.jacobian is None
            else one.jacobian(x)
            for one in self.constraints
        ]
        values = np.concatenate([[value], *(one.function(x) for one in self.constraints)])
        return Point(x, values, np.concatenate([gradient[None], *rows]))

    def inward_steps(self, x: Array, lengths: Array) -> Array:
        """For each variable, a step of up to its length that stays within the bounds."""
        below, above = x - self.bounds[0], self.bounds[1] - x
        upwards = (above >= 2 * lengths) | (above >= below)
        return np.where(upwards, np.minimum(lengths, above / 2), -np.minimum(lengths, below / 2))

    def probe(self, x: Array, variable: int, step: float) -> Array:
        moved = x.copy()
        moved[variable] += step
        return self.values(moved)

    def curvatures(self, point: Point, lengths: Array) -> Array:
        """The size of each function's second derivative along each variable, over these lengths."""
        result = np.zeros_like(point.derivatives)
        for variable, step in enumerate(self.inward_steps(point.x, lengths)):
            if step != 0:
                rise = self.probe(point.x, variable, step) - point.values
                bend = np.abs(rise - step * point.derivatives[:, variable])
                result[:, variable] = (
                    2 * bend / step**2 * (bend > 1e-14 * np.abs(point.values) + 1e-9 * np.abs(rise))
                )
        return np.nan_to_num(result, posinf=0)

    def _call(self, x: Array) -> Any:
        self.n_evaluations += 1
        return self._fun(x.copy(), *self._args)

    def _objective(self, x: Array) -> float:
        return as_number("fun", self._call(x)[0] if self._paired else self._call(x))


def given_scales(x_scale: Any, size: int) -> Array:
    scales = as_point("x_scale", x_scale)
    if len(scales) not in (1, size) or scales.min() <= 0:
        raise ValueError(
            f"x_scale must be a positive number, or one for each of the {size} variables."
        )
    return scales * np.ones(size)

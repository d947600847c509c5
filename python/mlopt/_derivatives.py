"""Derivatives of users' functions: those that they give, and finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlopt._data import as_floats
from mlopt._functions import Array, require_callable
from mlopt.objectives import Objective

_STEP = 2.0**-17
"""About the cube root of the rounding, which balances the two errors of a central difference."""


def gradient_function(name: str, gradient: Any, fun: Any) -> Callable[[Array], Array] | None:
    """The given gradient with its shape checked, an `Objective`'s own, or None."""
    if gradient is None:
        return fun.gradient if isinstance(fun, Objective) else None
    require_callable(name, gradient)
    return lambda x: as_derivative(name, gradient(x), x.shape)


def as_derivative(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    array = np.array(as_floats(name, values)[0], dtype=np.float64)
    if array.squeeze().shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"{name} must return an array of shape {shape}, got shape {array.shape}.")
    return array.reshape(shape)


def differences(
    function: Callable[[Array], Any],
    x: Array,
    scales: Array,
    bounds: tuple[Array, Array] | None = None,
) -> Array:
    """Second-order differences, with the variables last. They go one way beside a bound."""

    def at(i: int, step: float) -> Any:
        moved = x.copy()
        moved[i] += step
        return function(moved)

    columns, centre = [], None
    for i, step in enumerate((x + _STEP * scales) - x):
        below, above = (
            (np.inf, np.inf) if bounds is None else (x[i] - bounds[0][i], bounds[1][i] - x[i])
        )
        if min(below, above) >= step:
            columns.append((at(i, step) - at(i, -step)) / (2 * step))
            continue
        centre = function(x.copy()) if centre is None else centre
        inwards = min(step, max(below, above) / 2.001) * (1 if above > below else -1)
        rise = 4 * at(i, inwards) - at(i, 2 * inwards) - 3 * centre
        columns.append(rise / (2 * inwards) if inwards else 0 * centre)
    return np.array(columns).T

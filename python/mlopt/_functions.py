"""Checks of what function solvers are given: a function, a starting point and bounds."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt._data import as_floats

type Array = NDArray[np.float64]


def as_point(name: str, x: Any) -> Array:
    """A float64 copy with one dimension. A number is a point with one coordinate."""
    point = np.array(as_floats(name, x)[0], dtype=np.float64, ndmin=1)
    if point.ndim != 1 or point.size == 0:
        raise ValueError(f"{name} must be a number or a 1D array of them, got shape {point.shape}.")
    if not np.isfinite(point).all():
        position = int(np.argmin(np.isfinite(point)))
        raise ValueError(f"{name} must be finite, got {point[position]} at position {position}.")
    return point


def require_callable(name: str, function: Any) -> None:
    if not callable(function):
        raise TypeError(f"{name} must be callable, got {function!r}.")


def with_arguments(function: Any, args: Any) -> Any:
    """A function of x alone. Anything that is not callable is returned as it is."""
    args = args if isinstance(args, tuple) else (args,)
    return (lambda x: function(x, *args)) if args and callable(function) else function


def as_number(name: str, value: Any) -> float:
    """What a function returned, which may be an array with one value."""
    if isinstance(value, float):
        return float(value)
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must return one real number, got {value!r}.")
    return float(array.item())


def scalar_function(name: str, function: Any) -> Callable[[Array], float]:
    require_callable(name, function)
    return lambda x: as_number(name, function(x))


def as_bounds(bounds: Any, size: int) -> tuple[Array, Array]:
    """From SciPy's `Bounds`, or (low, high) pairs in which None is no bound."""
    if bounds is None:
        return np.full(size, -np.inf), np.full(size, np.inf)
    try:
        if hasattr(bounds, "lb"):
            sides = [bounds.lb, bounds.ub]
        else:
            pairs = [(low, high) for low, high in bounds]
            sides = [[-np.inf if low is None else low for low, _ in pairs]]
            sides += [[np.inf if high is None else high for _, high in pairs]]
        lower, upper = np.empty(size), np.empty(size)
        lower[:], upper[:] = sides
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"bounds must be a Bounds, or a (low, high) pair for each of the {size} variables, "
            f"got {bounds!r}."
        ) from error
    sound = (lower <= upper) & (lower < np.inf) & (upper > -np.inf)
    if not sound.all():
        i = int(np.argmin(sound))
        raise ValueError(f"The bounds of variable {i} allow no value: ({lower[i]}, {upper[i]}).")
    return lower, upper

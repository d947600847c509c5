"""SciPy's ways to state a constraint, as one: lower <= function(x) <= upper."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse

from mlopt._data import as_floats, check_structure
from mlopt._derivatives import as_derivative
from mlopt._functions import Array, require_callable
from mlopt.objectives import Objective


@dataclass(slots=True)
class Constraint:
    name: str
    function: Callable[[Array], Array]
    jacobian: Callable[[Array], Array] | None
    lower: Array
    upper: Array

    def row_names(self) -> list[str]:
        count = len(self.lower)
        return [self.name] if count == 1 else [f"{self.name} row {i}" for i in range(count)]


def as_constraints(given: Any, x: Array) -> list[Constraint]:
    """`x` is a point at which they can be called, to learn their sizes."""
    if isinstance(given, dict) or hasattr(given, "lb"):
        given = [given]
    return [_as_constraint(f"constraints[{i}]", one, x) for i, one in enumerate(given or ())]


def _as_constraint(name: str, given: Any, x: Array) -> Constraint:
    if isinstance(given, dict):
        kind = given.get("type")
        if not isinstance(kind, str) or kind.lower() not in ("eq", "ineq"):
            raise ValueError(f'{name} must have the type "eq" or "ineq", got {kind!r}.')
        sides = 0.0, 0.0 if kind.lower() == "eq" else np.inf
        return _from_function(
            name, given.get("fun"), given.get("jac"), tuple(given.get("args", ())), sides, x
        )
    if not isinstance(given, optimize.LinearConstraint | optimize.NonlinearConstraint):
        raise TypeError(
            f"{name} must be a LinearConstraint, a NonlinearConstraint or a dict, got {given!r}."
        )
    if np.any(given.keep_feasible):
        raise ValueError(f"keep_feasible of {name} is not supported. Only bounds are always kept.")
    if isinstance(given, optimize.NonlinearConstraint):
        return _from_function(name, given.fun, given.jac, (), (given.lb, given.ub), x)
    matrix = np.array(_dense(given.A), dtype=np.float64, ndmin=2)
    if matrix.shape[1] != len(x) or not np.isfinite(matrix).all():
        raise ValueError(
            f"The matrix of {name} must be finite with {len(x)} columns, got shape {matrix.shape}."
        )
    return Constraint(
        name, matrix.dot, lambda _: matrix, *_sides(name, (given.lb, given.ub), len(matrix))
    )


def _from_function(
    name: str, fun: Any, jac: Any, args: tuple[Any, ...], sides: tuple[Any, Any], x: Array
) -> Constraint:
    require_callable(f"The function of {name}", fun)
    count = np.size(fun(x.copy(), *args))
    jac = fun.gradient if isinstance(fun, Objective) and not callable(jac) else jac

    def function(point: Array) -> Array:
        values = as_floats(name, fun(point.copy(), *args))[0].astype(np.float64).ravel()
        if len(values) != count:
            raise ValueError(f"{name} returned {len(values)} values, and {count} before.")
        return values

    def jacobian(point: Array) -> Array:
        return as_derivative(f"jac of {name}", _dense(jac(point.copy(), *args)), (count, len(x)))

    return Constraint(
        name, function, jacobian if callable(jac) else None, *_sides(name, sides, count)
    )


def _sides(name: str, sides: tuple[Any, Any], count: int) -> tuple[Array, Array]:
    try:
        lower, upper = (np.array(np.broadcast_to(side, count), dtype=np.float64) for side in sides)
    except ValueError as error:
        raise ValueError(f"The limits of {name} must suit its {count} values.") from error
    if not np.all((lower <= upper) & (lower < np.inf) & (upper > -np.inf)):
        raise ValueError(f"The limits of {name} allow no value: {lower} and {upper}.")
    return lower, upper


def _dense(matrix: Any) -> Any:
    if not sparse.issparse(matrix):
        return matrix
    check_structure(matrix, "A constraint's A or jac")
    return matrix.toarray()

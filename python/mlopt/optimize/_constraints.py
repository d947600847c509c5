"""SciPy's ways to state a constraint, as one: lower <= function(x) <= upper."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse

from mlopt._functions import Array, require_callable, with_arguments
from mlopt._mlopt_core import SmoothFunction
from mlopt.objectives import Objective
from mlopt.optimize._reader import Reader, as_matrix


@dataclass(slots=True)
class Constraint:
    name: str
    function: SmoothFunction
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
        require_callable(f"The function of {name}", given.get("fun"))
        args, sides = tuple(given.get("args", ())), (0.0, 0.0 if kind.lower() == "eq" else np.inf)
        fun, jac = (with_arguments(given.get(key), args) for key in ("fun", "jac"))
        return _from_function(name, fun, jac, None, sides, x)
    if not isinstance(given, optimize.LinearConstraint | optimize.NonlinearConstraint):
        raise TypeError(
            f"{name} must be a LinearConstraint, a NonlinearConstraint or a dict, got {given!r}."
        )
    if np.count_nonzero(given.keep_feasible):
        raise ValueError(f"keep_feasible of {name} is not supported. Only bounds are always kept.")
    if isinstance(given, optimize.LinearConstraint):
        return _from_matrix(name, given.A, (given.lb, given.ub), len(x))
    require_callable(f"The function of {name}", given.fun)
    return _from_function(name, given.fun, given.jac, given.hess, (given.lb, given.ub), x)


def _from_matrix(name: str, matrix: Any, sides: tuple[Any, Any], n_variables: int) -> Constraint:
    matrix = matrix if sparse.issparse(matrix) else np.array(matrix, dtype=np.float64, ndmin=2)
    shape = (matrix.shape[0] if matrix.ndim == 2 else 1, matrix.shape[-1])
    rows = as_matrix(f"The matrix of {name}", matrix, shape)
    entries = matrix.tocsr().data if sparse.issparse(matrix) else matrix
    if shape[1] != n_variables or not np.isfinite(entries).all():
        raise ValueError(
            f"The matrix of {name} must be finite with {n_variables} columns, got shape {shape}."
        )
    return Constraint(name, SmoothFunction(rows), *_sides(name, sides, shape[0]))


def _from_function(
    name: str, fun: Callable[..., Any], jac: Any, hess: Any, sides: tuple[Any, Any], x: Array
) -> Constraint:
    count = np.size(fun(x.copy()))
    if not callable(jac):
        jac = fun.gradient if isinstance(fun, Objective) else None
    function = SmoothFunction(
        values=fun,
        jacobian=jac,
        hessian=hess if callable(hess) else None,
        reader=Reader(name, f"jac of {name}", f"hess of {name}", count, len(x)),
        size=count,
        paired=False,
    )
    return Constraint(name, function, *_sides(name, sides, count))


def _sides(name: str, sides: tuple[Any, Any], count: int) -> tuple[Array, Array]:
    lower, upper = np.empty(count), np.empty(count)
    try:
        lower[:], upper[:] = sides
    except ValueError as error:
        raise ValueError(f"The limits of {name} must suit its {count} values.") from error
    if not ((lower <= upper) & (lower < np.inf) & (upper > -np.inf)).all():
        raise ValueError(f"The limits of {name} allow no value: {lower} and {upper}.")
    return lower, upper

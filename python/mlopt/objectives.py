"""Common objectives with their exact gradients.

Each is a function of x with a `gradient` method, which the solvers use by themselves. They can be
added, subtracted, multiplied and divided by numbers, and shifted by one:

    ridge = objectives.least_squares(A, b) + 0.1 * objectives.squared_norm()
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mlopt import _mlopt_core
from mlopt._data import as_table
from mlopt._functions import Array, as_point

__all__ = ["Objective", "least_squares", "linear", "norm", "quadratic", "squared_norm"]


@dataclass(frozen=True, repr=False, eq=False)
class _Term:
    text: str
    value: Callable[..., Any]
    gradient: Callable[..., Any]
    data: tuple[Any, ...] = ()
    size: int | None = None


class Objective:
    """A constant plus a weighted sum of this module's functions."""

    __array_ufunc__ = None  # NumPy's numbers then leave the arithmetic to this class.

    def __init__(self, terms: list[tuple[float, _Term]], constant: float = 0.0) -> None:
        sizes = {term.size for _, term in terms} - {None}
        if len(sizes) > 1:
            raise ValueError(f"These objectives take different numbers of variables: {sizes}.")
        self._terms, self._constant, self._size = terms, constant, next(iter(sizes), None)

    def __call__(self, x: Any) -> float:
        point = self._point(x)
        return float(
            self._constant + sum(w * term.value(point, *term.data) for w, term in self._terms)
        )

    def gradient(self, x: Any) -> Array:
        point = self._point(x)
        return np.asarray(sum(w * term.gradient(point, *term.data) for w, term in self._terms))

    def __add__(self, other: Any) -> Objective:
        if isinstance(other, Objective):
            return Objective(self._terms + other._terms, self._constant + other._constant)
        if not isinstance(other, Real):
            return NotImplemented
        return Objective(self._terms, self._constant + float(other))

    def __mul__(self, factor: Any) -> Objective:
        if not isinstance(factor, Real):
            return NotImplemented
        terms = [(float(factor) * weight, term) for weight, term in self._terms]
        return Objective(terms, float(factor) * self._constant)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Objective:
        return self * -1

    def __sub__(self, other: Any) -> Objective:
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> Objective:
        return (-self).__add__(other)

    def __truediv__(self, divisor: float) -> Objective:
        return self * (1 / divisor)

    def __repr__(self) -> str:
        parts = [term.text if w == 1 else f"{w:g} {term.text}" for w, term in self._terms]
        return " + ".join(parts + [f"{self._constant:g}"] * bool(self._constant))

    def _point(self, x: Any) -> Array:
        point = np.atleast_1d(np.asarray(x, dtype=np.float64))
        if point.ndim != 1 or self._size not in (None, len(point)):
            raise ValueError(
                f"x must be 1D with {self._size or 'some'} values, got shape {point.shape}."
            )
        return point


def linear(c: Any) -> Objective:
    """c'x."""
    vector = as_point("c", c)
    return Objective([(1.0, _Term("c'x", np.dot, _given, (vector,), len(vector)))])


def quadratic(M: Any) -> Objective:
    """x'Mx, whose gradient is (M + M')x. M is dense or sparse, and need not be symmetric."""
    matrix = _matrix("M", M)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"M must be square, got shape {matrix.shape}.")
    data = (matrix + matrix.T,)
    return Objective([(1.0, _Term("x'Mx", _half_form, _image, data, matrix.shape[0]))])


def norm() -> Objective:
    """|x|, the Euclidean norm. Its gradient at 0 is taken as 0."""
    return Objective([(1.0, _Term("|x|", np.hypot.reduce, _direction))])


def squared_norm() -> Objective:
    """|x|^2."""
    return Objective([(1.0, _Term("|x|^2", _squares, _doubled))])


def least_squares(A: Any, b: Any) -> Objective:
    """|Ax - b|^2. A is dense or sparse."""
    matrix, vector = _matrix("A", A), as_point("b", b)
    if len(vector) != matrix.shape[0]:
        raise ValueError(
            f"b must have one value for each of the {matrix.shape[0]} rows of A, got {len(vector)}."
        )
    term = _Term("|Ax - b|^2", _misfit, _misfit_gradient, (matrix, vector), matrix.shape[1])
    return Objective([(1.0, term)])


def _matrix(name: str, data: Any) -> Any:
    table = as_table(data, name)
    _mlopt_core.require_moderate(table.rows)
    return table.values.astype(np.float64)


# Named functions, not lambdas, so that objectives can be pickled.
def _given(_: Array, vector: Array) -> Array:
    return vector


def _image(x: Array, matrix: Any) -> Any:
    return matrix @ x


def _half_form(x: Array, matrix: Any) -> Any:
    return x @ (matrix @ x) / 2


def _direction(x: Array) -> Array:
    return x / (float(np.hypot.reduce(x)) or 1.0)


def _squares(x: Array) -> Any:
    return x @ x


def _doubled(x: Array) -> Array:
    return 2 * x


def _misfit(x: Array, matrix: Any, vector: Array) -> Any:
    return _squares(matrix @ x - vector)


def _misfit_gradient(x: Array, matrix: Any, vector: Array) -> Any:
    return 2 * (matrix.T @ (matrix @ x - vector))

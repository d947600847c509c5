"""Checks and converts what a user's functions return, when that is not a plain float64 array."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mlopt._data import as_floats, check_structure
from mlopt._functions import Array, as_number
from mlopt._mlopt_core import SparseRows


@dataclass(slots=True)
class Reader:
    """For a function of `n_variables` with `size` values. The names are those in errors."""

    name: str
    jacobian_name: str
    hessian_name: str
    size: int
    n_variables: int

    def values(self, result: Any) -> Array:
        values = np.array(as_floats(self.name, result)[0], dtype=np.float64).ravel()
        if len(values) != self.size:
            raise ValueError(f"{self.name} returned {len(values)} values, and {self.size} before.")
        return values

    def jacobian(self, result: Any) -> Array | SparseRows:
        return as_matrix(self.jacobian_name, result, (self.size, self.n_variables))

    def hessian(self, result: Any) -> Array | SparseRows:
        if hasattr(result, "matmat"):  # A LinearOperator.
            result = result.matmat(np.eye(self.n_variables))
        return as_matrix(self.hessian_name, result, (self.n_variables, self.n_variables))


class ObjectiveReader(Reader):
    def values(self, result: Any) -> Array:
        return np.array([as_number(self.name, result)])


def as_matrix(name: str, matrix: Any, shape: tuple[int, int]) -> Array | SparseRows:
    """Axes of length 1 may be missing or added. A sparse matrix stays sparse."""
    if not sparse.issparse(matrix):
        matrix = np.asarray(as_floats(name, matrix)[0])
    if [size for size in matrix.shape if size != 1] != [size for size in shape if size != 1]:
        wanted = shape[1:] if shape[0] == 1 else shape
        raise ValueError(f"{name} must return an array of shape {wanted}, got {matrix.shape}.")
    if not sparse.issparse(matrix):
        return np.ascontiguousarray(matrix.reshape(shape), dtype=np.float64)
    check_structure(matrix, name)
    rows = matrix.reshape(shape).tocsr()
    return SparseRows(as_floats(name, rows.data)[0], rows.indices, rows.indptr, width=shape[1])

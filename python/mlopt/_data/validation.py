"""Turns users' data into what the kernels read. They find NaN and infinity on their first pass."""

import mmap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt._data.arrays import FLOAT64, as_array, as_floats, check_shape, is_native, result_dtype
from mlopt._data.frames import FrameValues, is_frame, is_series, read_frame, read_series
from mlopt._data.names import Names, names_from
from mlopt._data.sparse_matrices import sparse_rows
from mlopt._mlopt_core import Rows
from mlopt._providers import MEMORY, in_memory, provider_of

# joblib maps any array of a megabyte or more for its workers, and those may as well be cached.
_LARGEST_CACHED_MAP = 32 * 2**20


@dataclass(slots=True)
class Table:
    """Validated rows."""

    stored: Any
    """What the kernels read: the user's own array wherever they can."""
    rows: Rows
    n_rows: int
    n_columns: int
    dtype: np.dtype[Any]
    """Of results: float32 for float32 data, and float64 for anything else."""
    names: Names
    source_dtypes: Any
    """The NumPy types that the values came in: one for all, or a list with one for each column."""

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.stored, np.ndarray)

    @property
    def values(self) -> Any:
        """As floats. This copies what the kernels decode in place."""
        return self.stored if self.is_sparse else as_floats("X", self.stored)[0]

    def for_revisiting(self) -> Table:
        """Unless it is a large mapped file: decoded, and row-major if it is small."""
        if self.is_sparse or _is_large_map(self.stored):
            return self
        values = np.ascontiguousarray(self.values) if self.stored.nbytes <= 2**22 else self.values
        if values is self.stored:
            return self
        return replace(self, stored=values, rows=Rows.dense(values, False, "X"))

    def narrowed(self) -> tuple[Rows, Any]:
        """The rows and the columns in them, without the empty ones if nearly all are."""
        matrix = self.stored
        if self.is_sparse and 0 < 4 * matrix.nnz < self.n_columns:
            used, indices = np.unique(matrix.indices[: matrix.nnz], return_inverse=True)
            values = np.ascontiguousarray(as_floats("X", matrix.data)[0])
            rows = Rows.sparse(values, indices, matrix.indptr, self.n_rows, len(used), "X")
            # An error has to name the user's own column.
            if rows is not None and np.isfinite(values).all():
                return rows, used
        return self.rows, slice(None)

    def precisions(self) -> NDArray[np.float64]:
        """For each column, the relative rounding of the type that it came in."""
        if isinstance(self.source_dtypes, list):
            known = {dtype: _precision(dtype) for dtype in set(self.source_dtypes)}
            return np.array([known[dtype] for dtype in self.source_dtypes])
        return np.full(self.n_columns, _precision(self.source_dtypes))


def as_table(X: Any, name: str = "X") -> Table:
    """Accept any two-dimensional numeric array, list, data frame or SciPy sparse matrix."""
    if type(X) is not np.ndarray:
        return _container_table(X, name)
    mapped = X.nbytes > _LARGEST_CACHED_MAP and _is_large_map(X)
    if X.ndim != 2 or X.size == 0:
        check_shape(name, X.shape)
    (n_rows, n_columns), dtype = X.shape, X.dtype
    if is_native(X):
        return Table(X, Rows.dense(X, mapped, name), n_rows, n_columns, dtype, None, dtype)
    # NumPy takes longer to widen float16 than the kernels take for a whole pass that decodes it.
    if (mapped or dtype.type is np.float16) and dtype.kind in "biuf" and X.itemsize <= 8:
        values, rows = X, Rows.encoded(X, name)
    else:
        values = as_floats(name, X)[0]
        rows = Rows.dense(values, mapped, name)
    return Table(values, rows, n_rows, n_columns, result_dtype(dtype), None, _source_dtype(X))


def as_targets(y: Any, n_rows: int, name: str) -> tuple[Table, bool]:
    """Numeric targets as a table, and whether they came as one dimension."""
    if y is None:
        raise ValueError(f"This fit requires {name} to be passed, but the target {name} is None.")
    values, source_dtypes = _dense(y, name)
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise ValueError(
            f"{name} must have one entry or one row for each of the {n_rows} rows, "
            f"got shape {values.shape}."
        )
    table = as_table(values.reshape(n_rows, 1) if values.ndim == 1 else values, name)
    table.source_dtypes = source_dtypes
    return table, values.ndim == 1


def dense_values(data: Any, name: str) -> NDArray[Any]:
    """The floats in an array, list, series or data frame."""
    return _dense(data, name)[0]


def _dense(data: Any, name: str) -> tuple[NDArray[Any], Any]:
    """Those floats, and the types that they came in."""
    if type(data) is not np.ndarray:
        (data,) = in_memory(data)
        if sparse.issparse(data):
            raise TypeError(f"{name} must be dense. Convert it with {name}.toarray().")
        if is_frame(data) or is_series(data):
            found = read_frame(data, name) if is_frame(data) else read_series(data, name)
            values = found.values.toarray() if sparse.issparse(found.values) else found.values
            return as_floats(name, values)[0], found.source_dtypes
        data = as_array(name, data)
    return as_floats(name, data)[0], _source_dtype(data)


def _container_table(X: Any, name: str) -> Table:
    if type(X) is list:
        return as_table(as_array(name, X), name)
    if sparse.issparse(X):
        matrix, rows = sparse_rows(X, shape := X.shape, name)
        (n_rows, n_columns), dtype = shape, matrix.data.dtype
        return Table(matrix, rows, n_rows, n_columns, result_dtype(dtype), None, dtype)
    if provider_of(X) is not MEMORY:
        return as_table(in_memory(X)[0], name)
    if is_frame(X):
        found = read_frame(X, name)
        return _frame_table(found, names_from(found.labels, name), name)
    if is_series(X):
        return _frame_table(read_series(X, name), None, name)
    return as_table(as_array(name, X), name)


def _frame_table(found: FrameValues, names: Names, name: str) -> Table:
    table = as_table(found.values, name)
    table.names, table.source_dtypes, table.dtype = names, found.source_dtypes, found.dtype
    return table


def _source_dtype(array: NDArray[Any]) -> np.dtype[Any]:
    return FLOAT64 if array.dtype.kind == "O" else array.dtype


def _precision(dtype: np.dtype[Any]) -> float:
    return {np.float16: 2.0**-11, np.float32: 2.0**-24}.get(dtype.type, 2.0**-53)


def _is_large_map(array: Any) -> bool:
    if type(array) not in (np.ndarray, np.memmap) or array.nbytes <= _LARGEST_CACHED_MAP:
        return False
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)

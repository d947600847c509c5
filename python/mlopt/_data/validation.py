"""Turns users' data into what the kernels read. They find NaN and infinity on their first pass."""

import mmap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt._mlopt_core import Rows
from mlopt._providers import DASK, in_memory, provider_of

_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)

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
    names: NDArray[np.object_] | None
    source_dtypes: Any
    """The types that the values came in: one for all, or a list with one for each column."""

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
            # An error has to name the user's own column.
            if used[0] >= 0 and used[-1] < self.n_columns and np.isfinite(values).all():
                return Rows.sparse(values, indices, matrix.indptr, len(used), "X"), used
        return self.rows, slice(None)

    def precisions(self) -> NDArray[np.float64]:
        """For each column, the relative rounding of the type that it came in."""
        if isinstance(self.source_dtypes, list):
            known = {dtype: _precision(dtype) for dtype in set(self.source_dtypes)}
            return np.array([known[dtype] for dtype in self.source_dtypes])
        return np.full(self.n_columns, _precision(self.source_dtypes))


@dataclass(slots=True)
class WeightedRows:
    """The rows of positive weight. Kernels never see the others, so those can affect nothing."""

    rows: Rows
    n_rows: int
    kept: NDArray[np.bool_] | None
    """Which rows these are, or None for all."""
    weights: NDArray[Any] | None
    """Theirs, or None if none were given."""

    @property
    def weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum(dtype=np.float64))


def is_dask(data: Any) -> bool:
    return provider_of(data) is DASK


def as_table(X: Any, name: str = "X") -> Table:
    """Accept any two-dimensional numeric array, list, data frame or SciPy sparse matrix."""
    if type(X) is not np.ndarray:
        (X,) = in_memory(X)
    names, source_dtypes = None, getattr(X, "dtype", None)
    if type(X) is not np.ndarray:
        if sparse.issparse(X):
            return _sparse_table(X, name)
        if hasattr(type(X), "columns") and hasattr(type(X), "dtypes"):
            source_dtypes = _listed(X.dtypes)
            X, names = _frame_values(X, source_dtypes, name), _column_names(X)
    mapped = _is_large_map(X)
    # NumPy takes longer to widen float16 than the kernels take for a whole pass that decodes it.
    in_place = mapped or (type(X) is np.ndarray and X.dtype.type is np.float16)
    encoded = in_place and not _is_native(X) and X.dtype.kind in "biuf" and X.itemsize <= 8
    values, dtype = (np.asarray(X), _result_dtype(X.dtype)) if encoded else as_floats(name, X)
    check_shape(name, values.shape)
    n_rows, n_columns = values.shape
    rows = Rows.encoded(values, name) if encoded else Rows.dense(values, mapped, name)
    source_dtypes = dtype if source_dtypes is None else source_dtypes
    return Table(values, rows, n_rows, n_columns, dtype, names, source_dtypes)


def as_targets(y: Any, n_rows: int, name: str) -> tuple[Table, bool]:
    """Numeric targets as a table, and whether they came as one dimension."""
    if y is None:
        raise ValueError(f"This fit requires {name} to be passed, but the target {name} is None.")
    values = dense_values(y, name)
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise ValueError(
            f"{name} must have one entry or one row for each of the {n_rows} rows, "
            f"got shape {values.shape}."
        )
    return as_table(
        values.reshape(n_rows, 1) if values.ndim == 1 else values, name
    ), values.ndim == 1


def dense_values(data: Any, name: str) -> NDArray[Any]:
    """The floats in an array, list, series or data frame."""
    (data,) = in_memory(data)
    if sparse.issparse(data):
        raise TypeError(f"{name} must be dense. Convert it with {name}.toarray().")
    if hasattr(type(data), "to_frame"):
        data = _frame_values(data.to_frame(), [data.dtype], name)[:, 0]
    elif hasattr(type(data), "columns"):
        return _frame_values(data, _listed(data.dtypes), name)
    return as_floats(name, data)[0]


def as_floats(name: str, data: Any) -> tuple[NDArray[Any], np.dtype[Any]]:
    """Return aligned, native floats that hold the data exactly, and the dtype for results."""
    if type(data) is not np.ndarray:
        if np.ma.is_masked(data):
            raise ValueError(f"{name} has masked values. Drop or impute them first.")
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from error
    dtype = data.dtype
    if _is_native(data):
        return data, dtype
    if dtype.kind == "O":
        return _objects_as_floats(name, data), _FLOAT64
    _check_numeric(name, dtype)
    # Pixels and other short types fit float32, which halves the copy.
    storage = _FLOAT32 if np.can_cast(dtype, _FLOAT32) else _FLOAT64
    return data.astype(storage), _result_dtype(dtype)


def weighted_rows(table: Table, sample_weight: Any, *, partial: bool = False) -> WeightedRows:
    """Attach the weights, and leave out the rows whose weight is zero.

    A `partial` table is one block of many, so its weights may all be tiny or zero.
    """
    if sample_weight is None:
        return WeightedRows(table.rows, table.n_rows, None, None)
    weights, _ = as_floats("sample_weight", sample_weight)
    if weights.ndim == 0:
        weights = np.full(table.n_rows, weights)
    if weights.shape != (table.n_rows,):
        raise ValueError(
            f"sample_weight must hold one weight for each of the {table.n_rows} rows of X, "
            f"got shape {weights.shape}."
        )
    least, greatest = float(weights.min()), float(weights.max())
    if not (least >= 0 and greatest < np.inf):
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise ValueError(
            f"sample_weight must be finite and not negative, got {weights[row]} at row {row}."
        )
    if not partial or greatest > 1:
        check_largest_weight(greatest)
    if least > 0:
        return WeightedRows(table.rows.weighted(weights), table.n_rows, None, weights)
    kept = weights > 0
    numbers, weights = np.flatnonzero(kept), weights[kept]
    return WeightedRows(table.rows.selected(numbers).weighted(weights), len(numbers), kept, weights)


def check_largest_weight(largest: float) -> None:
    if largest == 0:
        raise ValueError("sample_weight is zero for every row. Give at least one row a weight.")
    if not 1e-100 < largest < 1e100:
        raise ValueError(
            f"The largest sample_weight must be between 1e-100 and 1e100, got {largest}."
        )


def _is_native(array: NDArray[Any]) -> bool:
    return array.dtype in (_FLOAT64, _FLOAT32) and array.flags.aligned


def _result_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return _FLOAT32 if dtype.type is np.float32 else _FLOAT64


def _precision(dtype: Any) -> float:
    """NumPy, pandas and Polars all have the width of a float in its type's name."""
    name = str(getattr(dtype, "name", dtype)).lower()
    return 2.0**-11 if "float16" in name else 2.0**-24 if "float32" in name else 2.0**-53


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be a 2D array of rows and columns, got shape {shape}. Reshape your data "
            "with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if 0 in shape:
        lacking = "sample(s)" if shape[0] == 0 else "feature(s)"
        raise ValueError(
            f"{name} has 0 {lacking} (shape={shape}) while a minimum of 1 is required."
        )


def _check_numeric(name: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {dtype}.")
    if dtype.kind not in "biuf":
        content = "text" if dtype.kind in "SUT" else "values that are not numbers"
        raise ValueError(f"{name} holds {content} (dtype {dtype}). Encode them as numbers first.")


def _objects_as_floats(name: str, data: NDArray[Any]) -> NDArray[np.float64]:
    if any(issubclass(kind, str | bytes) for kind in set(map(type, data.flat))):
        text = next(value for value in data.flat if isinstance(value, str | bytes))
        raise ValueError(f"{name} holds text, such as {text!r}. Encode it as numbers first.")
    try:
        return data.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"{name} holds a value that is not a number: {error}") from error


def _listed(values: Any) -> list[Any]:
    """Iterating over a pandas object is many times slower than asking it for a list."""
    return (
        values if isinstance(values, list) else list(getattr(values, "tolist", values.__iter__)())
    )


def _frame_values(frame: Any, column_dtypes: list[Any], name: str) -> NDArray[Any]:
    """The values of a pandas or Polars frame, with NaN for missing ones."""
    dtypes = set(column_dtypes)
    if hasattr(frame, "iloc"):
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
        if plain and np.dtype(bool) in dtypes:  # pandas would mix them as objects.
            return np.asarray(frame.to_numpy(np.float64))
        columns = (
            _pandas_column(f"Column {label!r} of {name}", column) for label, column in frame.items()
        )
    else:
        plain = all(dtype.is_float() or dtype.is_integer() for dtype in dtypes)
        columns = (column.to_numpy() for column in frame.iter_columns())
    if plain:
        return np.asarray(frame.to_numpy())
    values = np.empty(frame.shape, order="F")
    for position, (label, column) in enumerate(zip(frame.columns, columns, strict=True)):
        values[:, position] = as_floats(f"Column {label!r} of {name}", column)[0]
    return values


def _pandas_column(title: str, column: Any) -> Any:
    if column.dtype.name == "category":
        raise ValueError(f"{title} is categorical. Encode it as numbers first.")
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype.kind == "O":
        return column.to_numpy(dtype=object, na_value=np.nan)
    return column.to_numpy()


def _column_names(frame: Any) -> NDArray[np.object_] | None:
    labels = _listed(frame.columns)
    textual = sum(isinstance(label, str) for label in labels)
    if 0 < textual < len(labels):
        raise TypeError(
            "The column names of X must be all strings or none. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    return np.array(labels, dtype=object) if textual else None


def _sparse_table(X: Any, name: str) -> Table:
    check_shape(name, X.shape)
    n_rows, n_columns = X.shape
    if n_columns >= 2**31:
        raise ValueError(f"Sparse {name} must have fewer than 2**31 columns, got {n_columns}.")
    matrix = X.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    values, dtype = as_floats(name, matrix.data)
    rows = Rows.sparse(np.ascontiguousarray(values), matrix.indices, matrix.indptr, n_columns, name)
    return Table(matrix, rows, n_rows, n_columns, dtype, None, matrix.dtype)


def _is_large_map(array: Any) -> bool:
    if type(array) not in (np.ndarray, np.memmap) or array.nbytes <= _LARGEST_CACHED_MAP:
        return False
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)

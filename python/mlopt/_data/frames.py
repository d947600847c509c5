"""Data frames and series, read through Narwhals, with each column's name and true type."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    is_pandas_dataframe,
    is_polars_dataframe,
    is_polars_series,
    is_pyarrow_chunked_array,
)
from numpy.typing import NDArray
from scipy import sparse

from mlopt._data.arrays import FLOAT64, as_floats, result_dtype, storage_dtype

_NUMPY_TYPES: dict[Any, np.dtype[Any]] = {nw.Boolean: np.dtype(bool)} | {
    getattr(nw, name): np.dtype(name.lower())
    for name in "Float16 Float32 Float64 Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64".split()
}
_WIDE_INTEGERS = (nw.Int128, nw.UInt128)
_NOT_IN_TENSORS = frozenset([np.dtype(bool), np.dtype(np.float16)])
"""Of Arrow, whose other conversion is ten times as slow for a few rows."""


class FrameValues(NamedTuple):
    values: Any
    """A numeric array, or a sparse matrix, with NaN for missing values."""
    labels: list[Any]
    source_dtypes: list[np.dtype[Any]]
    """For each column, the NumPy type that is nearest to its own."""
    dtype: np.dtype[Any]
    """Of results."""


class _Column(NamedTuple):
    label: Any
    dtype: np.dtype[Any]
    values: NDArray[Any]
    rows: Any = slice(None)
    """Where the values are. A sparse column is 0 elsewhere."""


def is_frame(data: Any) -> bool:
    return hasattr(type(data), "columns")


def is_series(data: Any) -> bool:
    return hasattr(type(data), "to_frame") or is_pyarrow_chunked_array(data)


def read_frame(frame: Any, name: str) -> FrameValues:
    """A column of arrays, `a`, becomes the columns `a[0]`, `a[1]` and so on."""
    return _read_whole(frame) or _read_by_column(frame, name)


def read_series(series: Any, name: str) -> FrameValues:
    """Its values have one dimension, unless each is an array."""
    dtype = getattr(series, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return FrameValues(series.to_numpy(), [], [dtype], result_dtype(dtype))
    found = read_frame(_as_frame_of_one(series), name)
    values = found.values.toarray() if sparse.issparse(found.values) else found.values
    return found._replace(values=values[:, 0] if values.shape[1] == 1 else values)


def class_labels(y: Any) -> NDArray[Any]:
    """Values of any type. Only Polars has integers that NumPy cannot take."""
    if is_polars_dataframe(y):
        return np.column_stack([class_labels(column) for column in y.iter_columns()])
    if is_polars_series(y) and nw.from_native(y, series_only=True).dtype in _WIDE_INTEGERS:
        whole = np.array(y.to_list(), dtype=object)
        fits = not y.has_nulls() and all(-(2**63) <= one < 2**63 for one in whole)
        return whole.astype(np.int64) if fits else whole
    return np.asarray(y)


def frame_like(frame: Any, names: NDArray[np.object_], values: NDArray[Any]) -> Any:
    """The values under those names, in the library that `frame` is from."""
    backend = _eager(frame, "X").implementation
    return nw.from_numpy(values, names.tolist(), backend=backend).to_native()


def _as_frame_of_one(series: Any) -> Any:
    if is_pyarrow_chunked_array(series):
        return nw.from_native(series, series_only=True).to_frame().to_native()
    return series.to_frame()


def _eager(frame: Any, name: str) -> nw.DataFrame[Any]:
    if is_pandas_dataframe(frame):  # Only pandas lets labels repeat, and Narwhals does not.
        frame = frame.set_axis(range(frame.shape[1]), axis="columns")
    found = nw.from_native(frame, pass_through=True)
    if isinstance(found, nw.DataFrame):
        return found
    if not isinstance(found, nw.LazyFrame) and hasattr(frame, "__arrow_c_stream__"):
        return nw.from_arrow(frame, backend="pyarrow")
    raise TypeError(
        f"{name} must be a data frame whose rows have an order, got {type(frame).__name__}. "
        "Collect all its columns at once into a pandas, Polars or PyArrow table."
    )


def _read_whole(frame: Any) -> FrameValues | None:
    """The frame's own conversion to NumPy, if all its columns are plain numbers.

    Narwhals translates each set of types once. Wrapping every frame would take several times as
    long as a prediction for one row.
    """
    if hasattr(type(frame), "to_numpy"):
        labels, native_dtypes = _listed(frame.columns), _listed(frame.dtypes)
    elif hasattr(type(frame), "to_tensor"):
        labels, native_dtypes = frame.column_names, frame.schema.types
    else:
        return None
    if (plain := _plain_types(frozenset(native_dtypes))) is None:
        return None
    translated, common = plain
    uniform = len(translated) == 1
    if is_pandas_dataframe(frame) and not (uniform and isinstance(native_dtypes[0], np.dtype)):
        values = frame.to_numpy(storage_dtype(common))  # pandas would mix them as objects.
    elif hasattr(type(frame), "to_numpy"):
        values = frame.to_numpy()
    elif _NOT_IN_TENSORS.isdisjoint(translated.values()):
        values = frame.to_tensor(null_to_nan=True).to_numpy()
    else:
        values = np.asarray(frame)
    if values.dtype.kind == "O":  # Booleans, some of them missing.
        return None
    dtypes = [common] * len(labels) if uniform else [translated[one] for one in native_dtypes]
    return FrameValues(values, labels, dtypes, result_dtype(common))


@functools.lru_cache
def _plain_types(
    native_dtypes: frozenset[Any],
) -> tuple[dict[Any, np.dtype[Any]], np.dtype[Any]] | None:
    """The NumPy type for each, and their common type. None unless NumPy has them all."""
    translated = {}
    for native in native_dtypes:
        if (found := _NUMPY_TYPES.get(nw.Schema.from_native({"": native})[""].base_type())) is None:
            return None
        translated[native] = found
    return (translated, np.result_type(*translated.values())) if translated else None


def _listed(values: Any) -> list[Any]:
    """Iterating over a pandas object is many times slower than asking it for a list."""
    return values if isinstance(values, list) else list(values.tolist())


def _read_by_column(native: Any, name: str) -> FrameValues:
    frame = _eager(native, name)
    labels = _listed(native.columns) if is_pandas_dataframe(native) else frame.columns
    columns = [
        column
        for label, series in zip(labels, frame.iter_columns(), strict=True)
        for column in _columns_in(series, label, f"Column {label!r} of {name}")
    ]
    source_dtypes = [column.dtype for column in columns]
    common = np.result_type(*set(source_dtypes) or [FLOAT64])
    values = _side_by_side(columns, len(frame), storage_dtype(common))
    return FrameValues(values, [one.label for one in columns], source_dtypes, result_dtype(common))


def _columns_in(series: Any, label: Any, title: str) -> Iterator[_Column]:
    native = series.to_native()
    if hasattr(getattr(native, "dtype", None), "fill_value"):  # Narwhals has no sparse type.
        yield _sparse_column(native.array, label, title)
        return
    dtype = series.dtype
    if isinstance(dtype, nw.Categorical | nw.Enum):
        raise ValueError(f"{title} is categorical. Encode it as numbers first.")
    if isinstance(dtype, nw.Struct):
        raise ValueError(f"{title} holds records. Give each field a column of its own.")
    if _innermost(dtype) in _WIDE_INTEGERS:
        series = series.cast(_of_floats(dtype))
    if (inner := _type_in_arrays(series)) is not None:
        for position, column in enumerate(as_floats(title, _stacked(series, title))[0].T):
            yield _Column(f"{label}[{position}]", inner, column)
        return
    values = series.to_numpy()
    if values.dtype.kind == "O":  # Each library has its own object for a missing value.
        values = np.where(series.is_null().to_numpy(), np.nan, values)
    yield _Column(label, _numpy_type(dtype), as_floats(title, values)[0])


def _type_in_arrays(series: nw.Series[Any]) -> np.dtype[Any] | None:
    """None unless each value is an array. Narwhals has no type for Arrow's tensors and list views,
    or for arrays held as objects, so then the first value tells."""
    if isinstance(dtype := series.dtype, nw.Array | nw.List):
        return _numpy_type(dtype)
    if not isinstance(dtype, nw.Unknown | nw.Object):
        return None
    first = next(iter(series.drop_nulls().head(1).to_numpy()), None)
    if not isinstance(first, np.ndarray) or first.ndim == 0:
        return None
    return first.dtype if first.dtype.kind in "biuf" else FLOAT64


def _numpy_type(dtype: Any) -> np.dtype[Any]:
    kind = _innermost(dtype)
    return np.dtype(np.int64) if kind in _WIDE_INTEGERS else _NUMPY_TYPES.get(kind, FLOAT64)


def _innermost(dtype: Any) -> Any:
    return _innermost(dtype.inner) if isinstance(dtype, nw.Array | nw.List) else dtype.base_type()


def _of_floats(dtype: Any) -> Any:
    if isinstance(dtype, nw.Array):
        return nw.Array(_of_floats(dtype.inner), dtype.size)
    return nw.List(_of_floats(dtype.inner)) if isinstance(dtype, nw.List) else nw.Float64


def _sparse_column(array: Any, label: Any, title: str) -> _Column:
    dtype = array.dtype.subtype if array.dtype.subtype.kind in "biuf" else FLOAT64
    if array.dtype != type(array.dtype)(array.dtype.subtype, dtype.type(0)):
        return _Column(label, dtype, as_floats(title, np.asarray(array))[0])
    rows = array.sp_index.to_int_index().indices
    return _Column(label, dtype, as_floats(title, array.sp_values)[0], rows)


def _stacked(series: nw.Series[Any], title: str) -> NDArray[Any]:
    """A row for each array in the series, of NaN if it is missing."""
    present = ~series.is_null().to_numpy()
    arrays: NDArray[Any] = (series if present.all() else series.drop_nulls()).to_numpy()
    while arrays.ndim == 1 or isinstance(next(arrays.flat, None), np.ndarray | list):
        lengths = {0 if one is None else len(one) for one in arrays.flat}
        if len(lengths) != 1:
            raise ValueError(f"{title} must hold lists of one length, got {sorted(lengths)[:5]}.")
        arrays = np.stack(list(arrays.flat)).reshape(len(arrays), -1)
    arrays = arrays.reshape(len(arrays), np.prod(arrays.shape[1:]))
    if present.all():
        return arrays
    values = np.full((len(present), arrays.shape[1]), np.nan)
    values[present] = as_floats(title, arrays)[0]
    return values


def _side_by_side(columns: list[_Column], n_rows: int, dtype: np.dtype[Any]) -> Any:
    """A sparse matrix takes half as much again for each value, so it pays from a third up."""
    shape = (n_rows, len(columns))
    if 3 * sum(not isinstance(column.rows, slice) for column in columns) <= len(columns):
        values = np.zeros(shape, dtype, order="F")
        for position, column in enumerate(columns):
            values[column.rows, position] = column.values
        return values
    every_row = np.arange(n_rows, dtype=np.int32)
    rows = np.concatenate([every_row[column.rows] for column in columns])
    entries = np.concatenate([column.values for column in columns], dtype=dtype)
    starts = np.cumsum([0, *(len(column.values) for column in columns)])
    matrix = sparse.csc_array((entries, rows, starts), shape)
    matrix.eliminate_zeros()
    return matrix

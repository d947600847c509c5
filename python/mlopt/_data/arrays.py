"""Arrays and lists of numbers as floats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)


def as_array(name: str, data: Any) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values. Drop or impute them first.")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from error


def as_floats(name: str, data: Any) -> tuple[NDArray[Any], np.dtype[Any]]:
    """Return aligned, native floats that hold the data exactly, and the dtype for results."""
    if type(data) is not np.ndarray:
        data = as_array(name, data)
    dtype = data.dtype
    if is_native(data):
        return data, dtype
    if dtype.kind == "O":
        return _objects_as_floats(name, data), FLOAT64
    _check_numeric(name, dtype)
    return data.astype(storage_dtype(dtype)), result_dtype(dtype)


def is_native(array: NDArray[Any]) -> bool:
    return array.dtype in (FLOAT64, FLOAT32) and array.flags.aligned


def storage_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Pixels and other short types fit float32, which halves the copy."""
    return FLOAT32 if np.can_cast(dtype, FLOAT32) else FLOAT64


def result_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return FLOAT32 if dtype.type is np.float32 else FLOAT64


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
    """NumPy would parse text, count a date's ticks, and drop an imaginary part."""
    kinds = set(map(type, data.flat))
    for kind in kinds:
        if issubclass(kind, str | bytes | bytearray):
            text = next(value for value in data.flat if type(value) is kind)
            raise ValueError(f"{name} holds text, such as {text!r}. Encode it as numbers first.")
        if issubclass(kind, np.generic):
            _check_numeric(name, np.dtype(kind))
    try:
        return data.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        if not kinds.isdisjoint([list, tuple, np.ndarray]):
            raise ValueError(
                f"{name} holds sequences where numbers belong. Give each of their entries a column "
                "of its own, as np.stack does."
            ) from error
        raise type(error)(f"{name} holds a value that is not a number: {error}") from error

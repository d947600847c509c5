"""Reads fitted attributes, which users may have set, reshaped or loaded from elsewhere.

Training checks that they are finite before it starts. That would slow a prediction of one row, so
predictions look only once a kernel has refused its result, for which it would blame X.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt._data import as_floats, check_structure


def attribute_values(name: str, value: Any) -> NDArray[Any]:
    """As a dense array of floats. One that is so already is not copied or scanned."""
    if type(value) is np.ndarray and value.dtype.char == "d":
        return value
    if isinstance(value, float):
        return np.array(value)
    if sparse.issparse(value):
        value = checked_sparse(name, value).toarray()
    return as_floats(name, value)[0]


def checked_sparse(name: str, matrix: Any) -> Any:
    if matrix.ndim != 2:
        raise ValueError(f"A sparse {name} must have two dimensions, got shape {matrix.shape}.")
    check_structure(matrix, name)
    return matrix


def is_finite(values: NDArray[Any]) -> bool:
    """`all` takes a microsecond to start, which a search of the flags' bytes does not."""
    return 0 not in np.isfinite(values).tobytes("A")


def finite_values(name: str, value: Any) -> NDArray[Any]:
    values = attribute_values(name, value)
    if not is_finite(values):
        raise ValueError(f"{name} contains NaN or infinity.")
    return values


def checked_classes(classes: Any, n_scores: int) -> NDArray[Any]:
    """`classes_` for a model with so many scores a row. One score tells two classes apart."""
    labels, count = np.asarray(classes), max(n_scores, 2)
    if labels.shape != (count,):
        raise ValueError(
            f"classes_ must hold {count} labels for a model with {n_scores} output(s), "
            f"got shape {labels.shape}."
        )
    return labels


def known_classes(model: Any) -> NDArray[Any] | None:
    """`classes_`, in its own order, for training that goes on. None if there is none yet."""
    if (classes := getattr(model, "classes_", None)) is None:
        return None
    labels = np.asarray(classes)
    if labels.ndim != 1 or len(set(labels.tolist())) != len(labels):
        raise ValueError(f"classes_ must be a 1d array of distinct labels, got {classes!r}.")
    return labels

"""SciPy's sparse matrices, checked before any routine follows their indices.

Users may assign to a matrix's arrays. SciPy then neither checks them again nor clears flags such as
`has_canonical_format`, and its compiled routines trust both.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._data.arrays import as_floats, check_shape
from mlopt._mlopt_core import Rows


def sparse_rows(X: Any, shape: tuple[int, ...], name: str) -> tuple[Any, Rows]:
    """X as CSR with sorted indices and no duplicates, copied only if need be, and its rows."""
    check_shape(name, shape)
    if shape[1] >= 2**31:
        raise ValueError(f"Sparse {name} must have fewer than 2**31 columns, got {shape[1]}.")
    if X.format != "csr":
        check_structure(X, name)
        X = X.tocsr()
    while True:
        values = np.ascontiguousarray(as_floats(name, X.data)[0])
        if (rows := Rows.sparse(values, X.indices, X.indptr, shape[0], shape[1], name)) is not None:
            return X, rows
        X = type(X)((X.data, X.indices, X.indptr), X.shape, copy=True)  # With no flags.
        X.sum_duplicates()


def check_structure(X: Any, name: str) -> None:
    """Refuse a vector or matrix, of any format, whose arrays do not fit its shape."""
    n_rows, n_columns = (1, *X.shape)[-2:]
    match X.format:
        case "csr":
            sound = is_compressed(X, n_rows, n_columns)
        case "csc":
            sound = is_compressed(X, n_columns, n_rows)
        case "bsr":
            height, width = X.data.shape[1:] if X.data.ndim == 3 else (0, 0)
            tiles = height * width > 0 and n_rows % height == n_columns % width == 0
            sound = tiles and is_compressed(X, n_rows // height, n_columns // width, 3)
        case "coo":
            sound = len(X.coords) == X.ndim and all(
                indices.shape == X.data.shape and _are_below(indices, size)
                for indices, size in zip(X.coords, X.shape, strict=True)
            )
        case "dia":
            sound = _are_indices(X.offsets) and X.data.shape[:-1] == np.unique(X.offsets).shape
            sound = sound and len(X.offsets) == len(X.data)
        case "lil":  # Its indices are only copied, and are checked as CSR.
            lengths = list(map(len, X.rows))
            sound = len(lengths) == n_rows and lengths == list(map(len, X.data))
        case _:  # DOK checks each key as it is converted.
            sound = True
    if not sound:
        raise ValueError(
            f"{name} is a sparse matrix whose indices lie outside its shape or do not match its "
            "values."
        )


def is_compressed(X: Any, n_lines: int, line_length: int, data_ndim: int = 1) -> bool:
    """Whether the arrays of CSR, CSC or BSR make so many lines, with no index beyond their end."""
    data = X.data
    return data.ndim == data_ndim and _mlopt_core.is_compressed(
        X.indices, X.indptr, len(data), n_lines, line_length
    )


def _are_indices(array: NDArray[Any]) -> bool:
    return array.ndim == 1 and array.dtype.kind in "iu"


def _are_below(indices: NDArray[Any], size: int) -> bool:
    return _are_indices(indices) and (
        len(indices) == 0 or bool(indices.min() >= 0 and indices.max() < size)
    )

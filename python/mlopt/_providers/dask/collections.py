"""Dask arrays and data frames as runs of whole rows."""

import functools
import math
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray
lazy from dask.dataframe.utils import make_meta, meta_nonempty

from mlopt._data import Table, as_table, check_shape, dense_values
from mlopt._providers import DASK, provider_of
from mlopt._providers.dask.block import naming_block, on_one_thread


def load(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dask.compute(*arguments, traverse=False))


def template(collection: Any, name: str = "X") -> Any:
    """Rows of zeros with the collection's columns and types, to validate in its place."""
    if isinstance(collection, da.Array):
        return np.zeros((1, *_with_known_columns(collection).shape[1:]), collection.dtype)
    if not type(collection).__module__.startswith("dask.dataframe."):
        raise TypeError(
            f"{name} must be a Dask array or data frame, got {type(collection).__name__}."
        )

    return meta_nonempty(make_meta(collection)).iloc[:1]


def template_table(collection: Any, name: str = "X") -> Table:
    example = template(collection, name)
    check_shape(name, collection.shape if isinstance(collection, da.Array) else example.shape)
    return as_table(example, name)


class Pieces:
    """A collection's blocks, each with all the columns."""

    def __init__(self, collection: Any) -> None:
        self.known_lengths: list[int] | None = None
        if isinstance(collection, da.Array):
            collection = _with_whole_rows(collection)
            self.delayed = list(collection.to_delayed().ravel())
            if not math.isnan(collection.shape[0]):
                self.known_lengths = list(collection.chunks[0])
        else:
            self.delayed = collection.to_delayed()

    def lengths(self) -> list[int]:
        """Reads the blocks, if that is what it takes."""
        if self.known_lengths is None:
            self.known_lengths = list(dask.compute(*map(dask.delayed(_length), self.delayed)))
        return self.known_lengths


class Companion:
    """y or the weights, in Dask or in memory, to be cut where X is."""

    def __init__(self, data: Any, name: str) -> None:
        self._name = name
        in_blocks = provider_of(data) is DASK and data.ndim > 0
        self._data = Pieces(data) if in_blocks else dense_values(data, name)

    def cut_like(self, X: Pieces, guess: bool) -> list[Any]:
        """With `guess`, blocks of unknown length are paired off unread."""
        data = self._data
        if isinstance(data, np.ndarray):
            if data.ndim == 0:
                return [data] * len(X.delayed)
            self._check_length(len(data), X)
            return np.split(data, np.cumsum(X.lengths()[:-1], dtype=int))
        unknown = None in (X.known_lengths, data.known_lengths)
        if (
            guess and unknown and len(data.delayed) == len(X.delayed)
        ) or data.lengths() == X.lengths():
            return list(data.delayed)
        self._check_length(sum(data.lengths()), X)
        starts, ends = np.cumsum([0, *data.lengths()]), np.cumsum(X.lengths())
        cut = []
        for first, end in zip(ends - X.lengths(), ends, strict=True):
            lowest = min(int(np.searchsorted(starts, first, "right")), len(data.delayed)) - 1
            needed = data.delayed[lowest : max(int(np.searchsorted(starts, end)), lowest + 1)]
            rows = slice(int(first - starts[lowest]), int(end - starts[lowest]))
            cut.append(dask.delayed(_joined)(needed, rows, self._name))
        return cut

    def _check_length(self, length: int, X: Pieces) -> None:
        if length != sum(X.lengths()):
            raise ValueError(
                f"{self._name} must have one entry for each of the {sum(X.lengths())} rows, "
                f"got {length}."
            )


def map_rows(X: Any, compute: Callable[[Table], NDArray[Any]]) -> Any:
    """A lazy array of what `compute` gives for each block."""
    empty = compute(template_table(X))[:0]
    on_block = functools.partial(_on_block, compute, empty)
    if not isinstance(X, da.Array):
        return X.map_partitions(on_block, meta=empty)
    X = _with_whole_rows(X)
    if empty.ndim == 1:
        return X.map_blocks(on_block, drop_axis=1, meta=empty)
    return X.map_blocks(on_block, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)


def _on_block(
    compute: Callable[[Table], NDArray[Any]],
    empty: NDArray[Any],
    block: Any,
    block_id: Any = (0,),
    partition_info: Any = None,
) -> NDArray[Any]:
    """Dask fills in one of the last two arguments."""
    number = partition_info["number"] if partition_info else block_id[0]
    with on_one_thread(), naming_block(number):
        return compute(as_table(block)).astype(empty.dtype, copy=False) if block.shape[0] else empty


def _with_known_columns(array: Any) -> Any:
    """`compute_chunk_sizes` works in place, so it gets a new handle on the same graph."""
    unknown = any(map(math.isnan, array.shape[1:]))
    return array.copy().compute_chunk_sizes() if unknown else array


def _with_whole_rows(array: Any) -> Any:
    return _with_known_columns(array).rechunk(dict.fromkeys(range(1, array.ndim), -1))


def _length(piece: Any) -> int:
    return int(piece.shape[0])


def _joined(pieces: list[Any], rows: slice, name: str) -> NDArray[Any]:
    values = [dense_values(piece, name) for piece in pieces]
    return (values[0] if len(values) == 1 else np.concatenate(values))[rows]

"""Dask arrays and data frames as runs of whole rows."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.dispatch import concatenate_lookup
from numpy.typing import NDArray
from scipy import sparse
lazy from dask.dataframe.dispatch import concat
lazy from dask.dataframe.utils import make_meta, meta_nonempty

from mlopt._data import (
    Table,
    as_table,
    check_shape,
    check_structure,
    dense_values,
    label_array,
    weight_values,
)
from mlopt._providers.dask.block import naming_block, on_one_thread
from mlopt._providers.dask.pieces import Pieces, pieces_of, with_known_columns, with_whole_rows
lazy from mlopt._providers.dask.frame_rows import map_frame


def load(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Computed at once, and with every block's columns matched by name."""
    pieces = pieces_of(arguments)
    wanted = [
        found.delayed if found else [one] for one, found in zip(arguments, pieces, strict=True)
    ]
    computed = iter(dask.compute(*itertools.chain(*wanted), traverse=False))
    return tuple(_whole(list(itertools.islice(computed, len(blocks)))) for blocks in wanted)


def _whole(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if hasattr(blocks[0], "iloc"):
        return concat([block for block in blocks if len(block)] or blocks)
    for block in filter(sparse.issparse, blocks):
        check_structure(block, "A Dask block")
    richest = max(blocks, key=lambda block: getattr(block, "__array_priority__", 0))
    return concatenate_lookup.dispatch(type(richest))(blocks, axis=0)


def template(collection: Any, name: str = "X") -> Any:
    """A row with the collection's columns and types, to validate in its place."""
    if isinstance(collection, da.Array):
        return np.zeros((1, *with_known_columns(collection).shape[1:]), collection.dtype)
    if not type(collection).__module__.startswith("dask.dataframe."):
        raise TypeError(
            f"{name} must be a Dask array or data frame, got {type(collection).__name__}."
        )
    meta = make_meta(collection)
    dtypes = meta.dtypes if meta.ndim > 1 else [meta.dtype]
    # Only the data tell what a column of objects holds, or how long its lists are.
    if any(dtype.type in (np.object_, list) for dtype in dtypes):
        (pieces,) = pieces_of([collection])
        assert pieces is not None
        first_rows = (block[:1].compute() for block in pieces.delayed)
        return next(filter(len, first_rows), meta)
    return meta_nonempty(meta)[:1]


def template_table(collection: Any, name: str = "X") -> Table:
    example = template(collection, name)
    check_shape(name, collection.shape if isinstance(collection, da.Array) else example.shape)
    return as_table(example, name)


class Companion:
    """y or the weights, in Dask or in memory, to be cut where X is."""

    def __init__(self, data: Any, pieces: Pieces | None, name: str) -> None:
        self._name, self._data = name, pieces or _values_of(data, name)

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
        return map_frame(X, on_block, empty)
    X = with_whole_rows(X)
    if empty.ndim == 1:
        return X.map_blocks(on_block, drop_axis=1, meta=empty)
    return X.map_blocks(on_block, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)


def _on_block(
    compute: Callable[[Table], NDArray[Any]], empty: NDArray[Any], block: Any, block_id: Any = (0,)
) -> NDArray[Any]:
    """Dask fills in `block_id`."""
    with on_one_thread(), naming_block(block_id[0]):
        return compute(as_table(block)).astype(empty.dtype, copy=False) if block.shape[0] else empty


def _values_of(data: Any, name: str) -> NDArray[Any]:
    if name == "labels":
        return label_array(data)
    return weight_values(data) if name == "sample_weight" else dense_values(data, name)


def _joined(pieces: list[Any], rows: slice, name: str) -> NDArray[Any]:
    values = [_values_of(piece, name) for piece in pieces]
    return (values[0] if len(values) == 1 else np.concatenate(values))[rows]

"""X, y and the weights as blocks of whole rows, from one graph, so that their rows match."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import collections_to_expr, tokenize
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.optimization import cull
lazy from dask.dataframe.dispatch import hash_object_dispatch

from mlopt._providers import DASK, provider_of
from mlopt._providers.dask.shuffles import Graph, in_source_order, on_disk, shuffles_in


class Pieces:
    """A collection's blocks, each with all the columns. `pieces_of` makes them."""

    def __init__(self, collection: Any, graph: Graph, keys: list[Any]) -> None:
        self.collection, self._graph, self._keys = collection, graph, keys
        self.shuffles = shuffles_in(graph) and shuffles_in(cull(dict(graph), keys)[0])
        self.delayed = _delayed(in_source_order(graph) if self.shuffles else graph, keys)
        self.is_array = isinstance(collection, da.Array)
        self.known_lengths: list[int] | None = None
        if self.is_array and not math.isnan(collection.shape[0]):
            self.known_lengths = list(collection.chunks[0])

    def lengths(self) -> list[int]:
        """Reads the blocks, if that is what it takes."""
        if self.known_lengths is None:
            self.known_lengths = list(dask.compute(*map(dask.delayed(_length), self.delayed)))
        return self.known_lengths

    def depends_on_order_of(self, shuffles: Collection[str]) -> bool:
        """Whether other rows come out if those disk shuffles are reversed. Reads them twice."""
        backwards = _delayed(in_source_order(self._graph, shuffles), self._keys)
        usual, other = (
            dask.compute(*map(dask.delayed(_fingerprint), blocks))
            for blocks in (self.delayed, backwards)
        )
        return bool(usual != other)


def pieces_of(arguments: Sequence[Any]) -> list[Pieces | None]:
    """None for an argument that has no blocks. Refuses arguments whose rows cannot be paired."""
    collections = {
        position: with_whole_rows(one) if isinstance(one, da.Array) else _with_own_columns(one)
        for position, one in enumerate(arguments)
        if _has_blocks(one)
    }
    found = dict(zip(collections, _from_one_graph(list(collections.values())), strict=True))
    with_rows = [
        found.get(position)
        for position, one in enumerate(arguments)
        if position in found or (one is not None and not _is_scalar(one))
    ]
    for first, second in itertools.combinations(with_rows, 2):
        _check_paired(first, second)
    return [found.get(position) for position in range(len(arguments))]


def with_known_columns(array: Any) -> Any:
    """`compute_chunk_sizes` works in place, so it gets a new handle on the same graph."""
    unknown = any(map(math.isnan, array.shape[1:]))
    return array.copy().compute_chunk_sizes() if unknown else array


def with_whole_rows(array: Any) -> Any:
    return with_known_columns(array).rechunk(dict.fromkeys(range(1, array.ndim), -1))


def matched_by_name(block: Any, columns: list[Any], number: int) -> Any:
    """Dask takes a frame's columns from its first file, and does not hold the others to them."""
    found = block.columns.tolist()
    if found == columns:
        return block
    if len(found) == len(set(columns)) == len(columns) and set(found) == set(columns):
        return block[columns]
    raise ValueError(
        f"Dask block {number} must have the columns of its frame, {columns}, got {found}."
    )


def _with_own_columns(frame: Any) -> Any:
    if frame.ndim == 1:
        return frame
    columns = frame.columns.tolist()
    return frame.map_partitions(_matched, columns, meta=frame._meta, enforce_metadata=False)


def _matched(block: Any, columns: list[Any], partition_info: Any = None) -> Any:
    return matched_by_name(block, columns, partition_info["number"])


def _has_blocks(data: Any) -> bool:
    return provider_of(data) is DASK and hasattr(type(data), "shape") and not _is_scalar(data)


def _is_scalar(data: Any) -> bool:
    return np.isscalar(data) or (hasattr(type(data), "shape") and len(data.shape) == 0)


def _from_one_graph(collections: list[Any]) -> list[Pieces]:
    """Optimised apart, each would get its own copy of the tasks that they have in common."""
    frames = [one for one in collections if not isinstance(one, da.Array)]
    if len(frames) > 1:
        planned = iter(collections_to_expr(frames).optimize())
    else:  # This also fuses its tasks.
        planned = (frame.optimize().expr for frame in frames)
    sources = [one if isinstance(one, da.Array) else next(planned) for one in collections]
    keys = [list(flatten(one.__dask_keys__())) for one in sources]
    graph = HighLevelGraph.merge(*(one.__dask_graph__() for one in sources))
    if not frames and not shuffles_in(graph):  # This would hide the shuffles' tasks.
        graph = da.Array.__dask_optimize__(graph, keys)
    return [Pieces(one, graph, own) for one, own in zip(collections, keys, strict=True)]


def _delayed(graph: Graph, keys: list[Any]) -> list[Any]:
    layer = f"blocks-{tokenize(keys)}"
    layered = HighLevelGraph.from_collections(layer, graph)
    return [Delayed(key, layered, layer=layer) for key in keys]


def _check_paired(first: Pieces | None, second: Pieces | None) -> None:
    """Rows are paired by position, so a shuffle that only one went through must not decide it.

    None stands for rows in memory.
    """
    shuffles = [{} if one is None else one.shuffles for one in (first, second)]
    own = [
        {name: size for name, size in mine.items() if name not in theirs}
        for mine, theirs in (shuffles, shuffles[::-1])
    ]
    # Arrays that were taken from one frame each have a copy of its shuffles, for their own columns.
    # Frames are planned together, so theirs are not copies.
    if (
        first
        and second
        and (first.is_array or second.is_array or not on_disk(own[0]))
        and sorted(own[0].values()) == sorted(own[1].values())
        and (not own[0] or first.lengths() == second.lengths())
    ):
        return
    for pieces, names in zip((first, second), own, strict=True):
        if pieces is None:
            continue
        if unordered := on_disk(names):
            arbitrary = pieces.depends_on_order_of(unordered)
        else:
            arbitrary = all(own) and not getattr(pieces.collection, "known_divisions", False)
        if arbitrary:
            raise ValueError(
                "The rows of X, y and sample_weight cannot be paired: a merge, shuffle or sort in "
                "Dask has left some of them in an order that the others do not share. Pass them "
                "all as columns of the same Dask frame, or call persist() on it first. Its index "
                "is not a column, until reset_index() makes it one."
            )


def _length(block: Any) -> int:
    return int(block.shape[0])


def _fingerprint(block: Any) -> str:
    values = (
        hash_object_dispatch(block, index=False).to_numpy() if hasattr(block, "iloc") else block
    )
    return str(tokenize(values))

"""Gives the rows that come out of Dask's shuffles one order, however often they are computed.

`merge`, `shuffle`, `set_index` and `sort_values` send each row to a block. With a `distributed`
client, or with tasks, a block lists its rows by the block that they came from. The default without
a client goes through the disk, and lists them as they happened to be written. Here such rows are
marked with their source on the way in, and sorted by it on the way out.
"""

import collections
import re
from collections.abc import Collection, Mapping
from typing import Any

from dask.task_spec import Task, TaskRef

type Graph = Mapping[Any, Any]

_SHUFFLE = re.compile(r"((disk|task|simple|p2p)shuffle|hashjoinp2p|broadcastjoin)-")
_SOURCE = "_mlopt_source"


def shuffles_in(graph: Graph) -> dict[str, int]:
    """The name of each shuffle, and the number of blocks that it makes."""
    sizes = collections.Counter(key[0] for key in graph if isinstance(key, tuple))
    return {name: size for name, size in sizes.items() if _SHUFFLE.match(name)}


def on_disk(shuffles: Collection[str]) -> set[str]:
    return {name for name in shuffles if name.startswith("diskshuffle-")}


def in_source_order(graph: Graph, backwards: Collection[str] = ()) -> dict[Any, Any]:
    """The graph with its disk shuffles in order, and the `backwards` ones in the opposite order."""
    ordered, barriers = dict(graph), set()
    names = on_disk(shuffles_in(graph))
    for key, task in graph.items():
        if isinstance(key, tuple) and key[0] in names and isinstance(task, tuple):
            ordered[key] = (_sorted_by_source, task, key[0] not in backwards)
            barriers.add(task[-1])
    for barrier in barriers:
        for source, key in enumerate(graph[barrier][1]):
            write, rows, *options = graph[key]
            marked = (f"marked-{key[0]}", source)
            ordered[marked] = Task(marked, _marked, TaskRef(rows), source)
            ordered[key] = (write, marked, *options)
    return ordered


def _marked(rows: Any, source: int) -> Any:
    return rows.assign(**{_SOURCE: source})


def _sorted_by_source(rows: Any, ascending: bool) -> Any:
    if len(rows) == 0:
        return rows
    return rows.sort_values(_SOURCE, ascending=ascending, kind="stable").drop(columns=_SOURCE)

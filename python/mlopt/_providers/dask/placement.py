"""Where blocks are between passes, and how tasks reach them there."""

import collections
import math
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask
import distributed
from dask.base import get_scheduler
from distributed.system import MEMORY_LIMIT

_HELD_SHARE = 0.4
"""Of the workers' memory. What one of two workers held then still fits on the other."""


class Unheld:
    """Each pass makes the blocks afresh. A batch is a list of blocks that one task takes."""

    held = False

    def __init__(self, blocks: list[Any]) -> None:
        self.batches: list[Any] = [[block] for block in blocks]
        self.numbers = [[number] for number in range(len(blocks))]

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return [dask.delayed(function, name="mlopt")(item) for item in items]

    def gather(self, pending: list[Any]) -> list[Any]:
        return list(dask.compute(*pending))


class HeldHere(Unheld):
    """The scheduler's threads are in this process."""

    held = True

    def __init__(self, blocks: list[Any]) -> None:
        made = dask.compute(*blocks)
        self.numbers = _dealt(list(range(len(made))), 2 * dask.system.CPU_COUNT)
        self.batches = [[made[number] for number in batch] for batch in self.numbers]


class HeldOnWorkers(Unheld):
    """A task can cost more than a pass over a block, so each thread has one batch."""

    held = True

    def __init__(self, blocks: list[Any], client: Any) -> None:
        self._client, self.numbers, self.batches = client, [], []
        made = client.compute(blocks)
        distributed.wait(made)
        holders, threads = client.who_has(made), client.nthreads()
        for worker, numbers in _balanced(
            [holders.get(one.key, ()) for one in made], threads
        ).items():
            for batch in _dealt(numbers, threads[worker]):
                members = [made[number] for number in batch]
                self.numbers.append(batch)
                self.batches.append(
                    client.submit(list, members, workers=[worker], allow_other_workers=True)
                )

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        # Each task is a group of its own. Dask takes a large group with few inputs for the start
        # of a graph, and deals it out with no regard to where those inputs are.
        keys = [(f"mlopt-{uuid.uuid4().hex}", 0) for _ in items]
        return list(self._client.map(function, items, key=keys))

    def gather(self, pending: list[Any]) -> list[Any]:
        return list(self._client.gather(pending))


def placed(blocks: list[Any], total_bytes: int, collection: Any) -> Unheld:
    """Holds the blocks if they fit, and if the scheduler's workers outlast a pass."""
    scheduler = get_scheduler(collections=[collection])
    client = getattr(scheduler, "__self__", None)
    if isinstance(client, distributed.Client):
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        memory = sum(worker["memory_limit"] or MEMORY_LIMIT / len(workers) for worker in workers)
        if total_bytes < _HELD_SHARE * memory:
            return HeldOnWorkers(blocks, client)
    elif scheduler in (dask.threaded.get, dask.get) and total_bytes < _HELD_SHARE * MEMORY_LIMIT:
        return HeldHere(blocks)
    return Unheld(blocks)


def _balanced(holders: list[Sequence[str]], threads: dict[str, int]) -> dict[str, list[int]]:
    """The blocks for each worker. They stay where they are, up to its fair share."""
    share = len(holders) / sum(threads.values())
    numbers: dict[str, list[int]] = collections.defaultdict(list)
    moving: list[int] = []
    for number, workers in enumerate(holders):
        roomy = [
            one for one in workers if len(numbers[one]) < math.ceil(share * threads.get(one, 0))
        ]
        (numbers[roomy[0]] if roomy else moving).append(number)
    for number in moving:
        numbers[min(threads, key=lambda one: len(numbers[one]) / threads[one])].append(number)
    return {worker: found for worker, found in numbers.items() if found}


def _dealt(numbers: list[int], count: int) -> list[list[int]]:
    return [numbers[first::count] for first in range(min(count, len(numbers)))]

"""The workers' side of the k-means passes over Dask blocks.

A block's bounds and sums depend on the centres that it has been through, down to the last bit. So
a question comes with that journey, and a block that has lost its cache makes the journey again.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._data import Table, as_table
from mlopt._providers.dask.block import Block, Question, Setback
from mlopt.cluster._source import inertia_of

if TYPE_CHECKING:
    from mlopt._mlopt_core import FarRows, Summary

type Array = NDArray[Any]


class Journey(NamedTuple):
    number: int
    skipped: int
    """Steps before those that are listed."""
    steps: list[tuple[Array, bool]]
    """The centres, and whether they jumped there."""


class Draw(NamedTuple):
    """A sample of a table with so many rows and so much weight."""

    size: int
    seed: int
    n_rows: int
    weight: float

    def share_of(self, block: Block) -> tuple[int, int]:
        """The block's own size and seed. Each has a few draws, to find far rows with."""
        weighted = block.weighted
        share = (weighted.n_rows / self.n_rows + weighted.weight / self.weight) / 2
        return max(round(self.size * share), 16), _seed_of(block, self.seed)


@dataclass
class _Place:
    passes: _mlopt_core.BlockPasses
    journey: int = 0
    steps: int = 0


def after(journey: Journey, question: Question, block: Block) -> Any:
    """Steps that the block has taken are not taken again, so a task can be repeated."""
    place = _place_of(block)
    if place.steps > 0 and (
        place.journey != journey.number or place.steps > journey.skipped + len(journey.steps)
    ):
        block.cache = None
        place = _place_of(block)
    if place.steps < journey.skipped:
        return Setback.FORGOTTEN
    block.cache = None  # Until the steps are whole.
    for centres, jump in journey.steps[place.steps - journey.skipped :]:
        place.passes.assign(centres, jump)
    block.cache = _Place(place.passes, journey.number, journey.skipped + len(journey.steps))
    return question(block)


def summary(block: Block) -> Summary:
    return _place_of(block).passes.summary()


def farthest(count: int, block: Block) -> FarRows:
    return _place_of(block).passes.farthest(count)


def inertia(block: Block) -> float:
    return _place_of(block).passes.inertia()


def coreset(draw: Draw, block: Block) -> tuple[Any, Array]:
    numbers, weights = _place_of(block).passes.draw_coreset(*draw.share_of(block))
    return block.table.stored[numbers], weights


def explore(plan: dict[str, Any], sample: tuple[Any, Array]) -> dict[str, Any]:
    rows, weights = sample
    return _mlopt_core.explore_sample(as_table(rows).rows.weighted(weights), plan)


def draw_by_weight(counts: dict[int, int], seed: int, block: Block) -> Array:
    return _place_of(block).passes.draw_by_weight(counts[block.number], _seed_of(block, seed))


def draw_by_potential(seeds: Array, draw: Draw, block: Block) -> tuple[Any, Array]:
    """The pass is made even if all the rows are wanted, so that bad values are found in place."""
    numbers, weights = _place_of(block).passes.draw_by_potential(seeds, *draw.share_of(block))
    if draw.size < draw.n_rows:
        return block.table.stored[numbers], weights
    kept, given = block.weighted.kept, block.weighted.weights
    rows = block.table.stored if kept is None else block.table.stored[kept]
    return rows, np.ones(rows.shape[0]) if given is None else given


def valley(centres: Array, block: Block) -> Array:
    return _mlopt_core.valley(block.weighted.rows, centres)


def weight_and_inertia(centres: Array, block: Block) -> Array:
    return np.array([block.weighted.weight, inertia_of(block.weighted.rows, centres)])


def lenient_labels(centres: Array, table: Table) -> NDArray[np.int32]:
    """The fit has vetted the rows that have weight. The others may lie any distance away."""
    return _mlopt_core.nearest(table.rows, centres, strict=False)


def _place_of(block: Block) -> _Place:
    if block.cache is None:
        block.cache = _Place(_mlopt_core.BlockPasses(block.weighted.rows))
    place: _Place = block.cache
    return place


def _seed_of(block: Block, seed: int) -> int:
    return int(np.random.SeedSequence([seed, block.number]).generate_state(1, np.uint64)[0])

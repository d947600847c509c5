"""The client's side of the k-means passes over Dask blocks."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt._data import as_table
from mlopt._mlopt_core import Rows
from mlopt._providers.dask.block import Conclusion, Merge, Question, Setback
from mlopt._providers.dask.collections import map_rows
from mlopt._providers.dask.table import BlockTable
from mlopt.cluster import _block_passes as on_block
from mlopt.cluster._block_passes import Draw, Journey

if TYPE_CHECKING:
    from mlopt._mlopt_core import FarRows, Summary

type Array = NDArray[Any]

_LONGEST_JOURNEY = 128
_MOST_JOURNEY_BYTES = 2**27


class BlockSource:
    """A source like `MemorySource`, and its own provider of passes."""

    def __init__(self, X: Any, sample_weight: Any) -> None:
        self._blocks = BlockTable(X, sample_weight=sample_weight)
        self.data, self.table = X, self._blocks.template
        self.n_columns, self.is_weighted = self.table.n_columns, sample_weight is not None
        self._extents = self._blocks.survey(self.n_columns * self.table.dtype.itemsize + 100)
        self.n_rows = sum(extent.n_rows for extent in self._extents.values())
        self.weight = sum(extent.weight for extent in self._extents.values())
        self._journey = Journey(0, 0, [])
        self._drawn: Rows | None = None

    @property
    def passes(self) -> BlockSource:
        return self

    def labels(self, centres: Array, found: None) -> Any:
        return map_rows(self.data, functools.partial(on_block.lenient_labels, centres.copy()))

    def valley(self, centres: Array) -> Array:
        question = functools.partial(on_block.valley, centres)
        return np.asarray(self._blocks.ask(question, sum, 24 * len(centres)))

    def draw_by_weight(self, count: int, seed: int) -> Array:
        """Only the blocks that the draws fall in are read."""
        _, rows, weights = np.array(list(self._extents.values())).T
        generator, counts = np.random.default_rng(seed), np.zeros(len(rows), int)
        while (lacking := count - counts.sum()) > 0:
            left = weights * (1 - counts / rows)
            counts = np.minimum(
                counts + generator.multinomial(lacking, left / left.sum()), rows.astype(int)
            )
        wanted = {number: int(n) for number, n in zip(self._extents, counts, strict=True) if n}
        question = functools.partial(on_block.draw_by_weight, wanted, seed)
        return np.asarray(self._blocks.ask(question, np.vstack, 0, only=wanted))

    def draw_by_potential(self, seeds: Array, size: int, seed: int) -> Rows:
        draw = Draw(size, seed, self.n_rows, self.weight)
        question = functools.partial(on_block.draw_by_potential, seeds, draw)
        rows, weights = self._blocks.ask(question, _stacked, 0)
        if len(weights) == 0:
            rows, weights = seeds, np.ones(len(seeds))
        self._drawn = as_table(rows).rows.weighted(weights)
        return self._drawn

    def explore(self, plan: dict[str, Any]) -> dict[str, Any]:
        """One task searches the sample, so its size is held to one that ignores the row count."""
        self._travel(plan["centres"], jump=False)
        size = min(plan["sample_size"], max(8192, 256 * len(plan["centres"])))
        draw = Draw(size, plan["seed"], self.n_rows, self.weight)
        question = functools.partial(on_block.coreset, draw)
        search = functools.partial(on_block.explore, plan)
        return dict(self._ask_on_arrival(question, _stacked, 0, search))

    def assign(self, centres: Array, jump: bool) -> Summary:
        self._travel(centres, jump)
        summary: Summary = self._ask_on_arrival(on_block.summary, _merged_summaries, centres.nbytes)
        return summary

    def farthest(self, count: int) -> FarRows:
        """Only the rows that become centres leave the workers."""
        question = functools.partial(on_block.farthest, count)
        merge = functools.partial(_farthest_of, count)
        far: FarRows = self._ask_on_arrival(question, merge, 0, conclude=dict)
        return far

    def inertia(self) -> float:
        return float(self._ask_on_arrival(on_block.inertia, sum, 8))

    def _travel(self, centres: Array, jump: bool) -> None:
        """A journey starts afresh when it gets long, or if blocks keep nothing between passes."""
        number, _, steps = self._journey
        longest = min(_LONGEST_JOURNEY, _MOST_JOURNEY_BYTES // centres.nbytes)
        if not self._blocks.held or len(steps) >= max(longest, 4):
            number, steps = number + 1, []
        self._journey = Journey(number, 0, [*steps, (centres, jump)])

    def _ask_on_arrival(
        self,
        question: Question,
        merge: Merge,
        answer_bytes: int,
        conclude: Conclusion | None = None,
    ) -> Any:
        """Sends the last step alone, and the whole journey if some block has lost its place."""
        number, _, steps = self._journey
        for journey in (Journey(number, len(steps) - 1, steps[-1:]), self._journey):
            arriving = functools.partial(on_block.after, journey, question)
            found = self._blocks.ask(arriving, merge, answer_bytes, conclude=conclude)
            if found is not Setback.FORGOTTEN:
                break
        return found


def total_inertia(X: Any, sample_weight: Any, centres: Array) -> float:
    blocks = BlockTable(X, sample_weight=sample_weight)
    found = blocks.ask(functools.partial(on_block.weight_and_inertia, centres), sum, 16)
    blocks.check_weight(0.0 if found is None else found[0])
    return float(found[1])


def _stacked(samples: list[tuple[Any, Array]]) -> tuple[Any, Array]:
    rows, weights = zip(*samples, strict=True)
    if any(map(sparse.issparse, rows)):
        return sparse.vstack([sparse.csr_array(part) for part in rows]), np.concatenate(weights)
    return np.concatenate(rows), np.concatenate(weights)


def _farthest_of(count: int, parts: list[dict[str, Array]]) -> dict[str, Array]:
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(-joined["squared_distances"], kind="stable")[:count]
    return {name: values[order] for name, values in joined.items()}


@np.errstate(over="ignore", invalid="ignore")  # The driver refuses an inertia that is not finite.
def _merged_summaries(parts: list[Summary]) -> Summary:
    """Means are summed from that of the heaviest part, so that an offset costs no digits."""
    weights, means = (
        np.array([one["weights"] for one in parts]),
        np.array([one["means"] for one in parts]),
    )
    total = weights.sum(axis=0)
    anchors = means[weights.argmax(axis=0), np.arange(len(total))]
    means -= anchors
    shifts = np.einsum("pk,pkc->kc", weights / np.where(total > 0, total, 1), means)
    means -= shifts
    between = (weights * np.einsum("pkc,pkc->pk", means, means)).sum(axis=0)
    rounding = 1e-15 * np.sqrt(between * total) @ np.linalg.norm(anchors, axis=1)
    return {
        "weights": total,
        "means": anchors + shifts,
        "scatters": between + sum(one["scatters"] for one in parts),
        "moved": sum(one["moved"] for one in parts),
        "uncertainty": sum(one["uncertainty"] for one in parts) + 1e-13 * between.sum() + rounding,
    }

"""The client's handle on a table of blocks: it puts a question to each, and merges the answers."""

import functools
import pickle
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import dask
import numpy as np

from mlopt._data import check_largest_weight, check_shape
from mlopt._providers.dask.block import (
    Block,
    Conclusion,
    Merge,
    Question,
    Setback,
    answer_at,
    answer_each,
    conclude_from,
    merge_answers,
)
from mlopt._providers.dask.collections import Companion, template_table
from mlopt._providers.dask.pieces import pieces_of
from mlopt._providers.dask.placement import Unheld, placed

_MERGED_AT_ONCE = 8
_MOST_BYTES_TO_CLIENT = 2**25


class Extent(NamedTuple):
    """Of one block."""

    length: int
    n_rows: int
    """Of positive weight."""
    weight: float


class BlockTable:
    """Answers are merged in a fixed order, so where a block runs has no say in the result."""

    def __init__(self, X: Any, name: str = "X", **companions: Any) -> None:
        self.template = template_table(X, name)
        pieces, *others = pieces_of([X, *companions.values()])
        assert pieces is not None
        self._collection, self._name, self._pieces = X, name, pieces
        self._companions = {
            title: Companion(one, found, title)
            for (title, one), found in zip(companions.items(), others, strict=True)
            if one is not None
        }
        self._cut(guess=True)

    @property
    def held(self) -> bool:
        """Whether blocks keep their caches from one pass to the next."""
        return self._placement.held

    def ask(
        self,
        question: Question,
        merge: Merge,
        answer_bytes: int,
        only: Collection[int] | None = None,
        conclude: Conclusion | None = None,
    ) -> Any:
        """The merged answers of all the blocks, or of `only` some. None if none answers.

        Small answers all come to the client. Large ones are merged by tasks, in the same order.
        With `conclude`, they stay on the workers, and only what it makes of them comes back.
        """
        placement, merge_some = self._placement, functools.partial(merge_answers, merge)
        small = answer_bytes * len(self._blocks) <= _MOST_BYTES_TO_CLIENT
        if small and only is None and conclude is None:
            tasks = placement.map(functools.partial(answer_each, question), placement.batches)
            found = dict(pair for batch in placement.gather(tasks) for pair in pickle.loads(batch))
            answers = _few([found[number] for number in sorted(found)], merge_some, map)
        else:
            places = {
                number: [batch, position]
                for batch, numbers in zip(placement.batches, placement.numbers, strict=True)
                for position, number in enumerate(numbers)
            }
            wanted = [places[number] for number in sorted(only or places)]
            tasks = placement.map(functools.partial(answer_at, question), wanted)
            tasks = _few(tasks, merge_some, placement.map)
            if conclude is not None:
                tasks = placement.map(functools.partial(conclude_from, merge, conclude), [tasks])
            answers = placement.gather(tasks)
        merged = merge_some(answers)
        if merged is not Setback.MISALIGNED:
            return merged
        self._align()
        return self.ask(question, merge, answer_bytes, only, conclude)

    def survey(self, extra_bytes_per_row: int) -> dict[int, Extent]:
        """The blocks with rows of positive weight. Holds all in memory first, if they fit."""
        lengths = self._pieces.known_lengths
        if lengths is not None:
            self._hold_if_room(sum(lengths), extra_bytes_per_row)
            if "sample_weight" not in self._companions and any(lengths):
                return {number: Extent(n, n, n) for number, n in enumerate(lengths) if n}
        extents: dict[int, Extent] = self.ask(_extent, _joined_extents, 100)
        self.check_weight(sum(extent.weight for extent in (extents or {}).values()))
        if lengths is None:
            # Blocks of no weight are held too, but do not say how long they are.
            mean_length = np.mean([extent.length for extent in extents.values()])
            self._hold_if_room(int(mean_length * len(self._blocks)), extra_bytes_per_row)
        return extents

    def check_weight(self, total: float) -> None:
        """Refuse a table that turned out to hold no rows, or next to no weight."""
        if total == 0:
            check_shape(self._name, (sum(self._pieces.lengths()), self.template.n_columns))
        check_largest_weight(min(total, 1.0))

    def _cut(self, guess: bool) -> None:
        pieces = self._pieces
        cuts = {title: one.cut_like(pieces, guess) for title, one in self._companions.items()}
        self._blocks = [
            dask.delayed(Block)(
                number,
                self._name,
                self.template.n_columns,
                X,
                {title: cuts[title][number] for title in cuts},
            )
            for number, X in enumerate(pieces.delayed)
        ]
        self._placement, self._guessed = Unheld(self._blocks), guess

    def _align(self) -> None:
        if not self._guessed:
            raise ValueError(
                f"The blocks of {self._name}, {' or '.join(self._companions)} do not have the "
                "lengths that Dask reports. Those must be the same each time they are computed."
            )
        self._cut(guess=False)

    def _hold_if_room(self, n_rows: int, extra_bytes_per_row: int) -> None:
        table = self.template
        copies = 1 if table.source_dtypes is table.dtype else 2
        row_bytes = copies * table.n_columns * table.dtype.itemsize + extra_bytes_per_row
        self._placement = placed(self._blocks, n_rows * row_bytes, self._collection)


def _few(
    answers: list[Any], merge: Merge, spread: Callable[[Merge, Sequence[Any]], Any]
) -> list[Any]:
    while len(answers) > _MERGED_AT_ONCE:
        firsts = range(0, len(answers), _MERGED_AT_ONCE)
        answers = list(spread(merge, [answers[one : one + _MERGED_AT_ONCE] for one in firsts]))
    return answers


def _extent(block: Block) -> dict[int, Extent]:
    weighted = block.weighted
    return {block.number: Extent(block.table.n_rows, weighted.n_rows, weighted.weight)}


def _joined_extents(parts: list[dict[int, Extent]]) -> dict[int, Extent]:
    return {number: extent for part in parts for number, extent in part.items()}

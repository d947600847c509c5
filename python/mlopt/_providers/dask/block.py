"""What runs on a worker: one block of rows, and the questions that are put to it."""

import enum
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from dask.sizeof import sizeof

from mlopt import _mlopt_core
from mlopt._data import Table, WeightedRows, as_table, weighted_rows


class Setback(enum.Enum):
    """An answer that means: put the question again, differently."""

    MISALIGNED = enum.auto()
    """X and what goes with it have blocks of different lengths."""
    FORGOTTEN = enum.auto()
    """The block's cache lacks the passes before this one."""


class Block:
    """Some rows of X, with their `companions`: y and the weights.

    All else on it is a cache, which stays behind if Dask moves, spills or loses the block.
    """

    def __init__(
        self, number: int, name: str, n_columns: int, X: Any, companions: dict[str, Any]
    ) -> None:
        self.number, self.name, self.n_columns = number, name, n_columns
        self.X, self.companions = X, companions
        self.cache: Any = None
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.number, self.name, self.n_columns, self.X, self.companions)

    def __sizeof__(self) -> int:
        return int(sizeof([self.X, *self.companions.values()])) + sys.getsizeof(self.__dict__)

    @cached_property
    def table(self) -> Table:
        table = as_table(self.X, self.name)
        if table.n_columns != self.n_columns:
            raise ValueError(
                f"{self.name} must have {self.n_columns} columns in every block, "
                f"got {table.n_columns}."
            )
        return table

    @cached_property
    def weighted(self) -> WeightedRows:
        return weighted_rows(self.table, self.companions.get("sample_weight"), partial=True)

    @property
    def is_aligned(self) -> bool:
        return all(one.shape[:1] in ((), self.X.shape[:1]) for one in self.companions.values())


type Question = Callable[[Block], Any]
type Merge = Callable[[list[Any]], Any]
type Conclusion = Callable[[Any], Any]


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Dask runs as many tasks at once as a worker has threads, so each must keep to one."""
    before = _mlopt_core.work_alone(True)
    try:
        yield
    finally:
        _mlopt_core.work_alone(before)


@contextmanager
def naming_block(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(
            f"In Dask block {number}, with rows counted from its start: {error}"
        ) from None


def answer(question: Question, block: Block) -> Any:
    """None if the block has no row of positive weight."""
    if not block.is_aligned:
        return Setback.MISALIGNED
    with block.lock, on_one_thread(), naming_block(block.number):
        return question(block) if block.X.shape[0] and block.weighted.n_rows else None


def answer_at(question: Question, place: Sequence[Any]) -> Any:
    batch, position = place
    return answer(question, batch[position])


def answer_each(question: Question, blocks: Sequence[Block]) -> bytes:
    """Pickled pairs of a number and an answer. Dask would give each small array its own frame."""
    return pickle.dumps([(block.number, answer(question, block)) for block in blocks])


def merge_answers(merge: Merge, answers: Sequence[Any]) -> Any:
    """A setback spoils the lot, and None counts for nothing."""
    given = [one for one in answers if one is not None]
    if setbacks := [one for one in given if isinstance(one, Setback)]:
        return setbacks[0]
    if len(given) < 2:
        return given[0] if given else None
    with on_one_thread():
        return merge(given)


def conclude_from(merge: Merge, conclude: Conclusion, answers: Sequence[Any]) -> Any:
    merged = merge_answers(merge, answers)
    if merged is None or isinstance(merged, Setback):
        return merged
    with on_one_thread():
        return conclude(merged)

"""Lazy results for the rows of a Dask frame, which stay in line with it.

Dask fixes an array's tasks when it is made, but plans a frame's anew for each `compute`. So a
plain array would repeat the frame's shuffles, and could get their rows in another order.
"""

import functools
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from dask._collections import new_collection
from dask.dataframe import from_dask_array, from_graph
from dask.dataframe.dask_expr._expr import Blockwise, Elemwise
from dask.dataframe.dask_expr._repartition import Repartition
from dask.task_spec import Task
from numpy.typing import NDArray

from mlopt._providers.dask.pieces import matched_by_name
from mlopt._providers.dask.shuffles import shuffles_in

type OnBlock = Callable[[Any, tuple[int]], NDArray[Any]]


def map_frame(frame: Any, on_block: OnBlock, empty: NDArray[Any]) -> Any:
    """An array of what `on_block` gives for each block and its position."""
    moves = _last_moves(frame.expr) if shuffles_in(frame.__dask_graph__()) else []
    function = functools.partial(_as_pandas, on_block, frame.columns.tolist())
    return FrameRows.of(new_collection(_EachRow(function, _pandas(empty), frame.expr, *moves)))


class FrameRows(da.Array):
    """An array that Dask plans together with the frames that are computed with it.

    An array that is derived from it is a plain one, as it is itself once it has been written to.
    """

    _results: Any
    """The same values, as a series or frame."""
    _name_when_made: str

    @classmethod
    def of(cls, results: Any) -> FrameRows:
        plain = results.values
        array: FrameRows = cls(plain.dask, plain.name, plain.chunks, meta=plain._meta)
        array._results, array._name_when_made = results, plain.name
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        _, arguments = super().__reduce__()
        return (
            FrameRows,
            arguments,
            {"_results": self._results, "_name_when_made": self._name_when_made},
        )

    def __dask_exprs__(self) -> tuple[Any] | None:
        return (self._results.expr,) if self.name == self._name_when_made else None

    def __dask_postcompute__(self) -> Any:
        return (_concatenated, ()) if self.__dask_exprs__() else super().__dask_postcompute__()

    def __dask_rebuild_from_exprs__(self, expressions: list[Any]) -> FrameRows:
        return FrameRows.of(new_collection(expressions[0]))

    def __dask_postpersist__(self) -> Any:
        return (self._persisted, ()) if self.__dask_exprs__() else super().__dask_postpersist__()

    def _persisted(self, blocks: dict[Any, Any]) -> FrameRows:
        meta, divisions = self._results._meta, (None,) * (len(blocks) + 1)
        return FrameRows.of(from_graph(blocks, meta, divisions, list(blocks), "mlopt"))

    def __call__(self, frame: Any) -> Any:
        """As a column of `frame`. Dask's `assign` calls what it can, and plans what it gets."""
        if (
            self.ndim > 1
            or frame.npartitions != self._results.npartitions
            or not self.__dask_exprs__()
        ):
            return from_dask_array(self, index=frame.index)
        results = self._results.expr
        return new_collection(_EachRow(_on_index_of, results._meta, frame.expr, results))


class _EachRow(Elemwise):
    """`function(number, block, ...)` for the blocks of `frame` and of any further operands.

    Dask plans it like arithmetic on columns, and runs no copy of its operands for it alone.
    """

    _parameters = ("function", "meta", "frame")

    def _task(self, name: Any, index: int) -> Any:
        blocks = (self._blockwise_arg(step, index) for step in self.dependencies())
        return Task(name, self.function, index, *blocks)

    @property
    def _meta(self) -> Any:
        return self.operand("meta")

    def _divisions(self) -> Any:
        return self.frame.divisions

    @property
    def _projection_columns(self) -> list[Any]:
        """All, or Dask would repeat a shuffle with only the columns that the model reads."""
        return [column for step in self.dependencies() for column in step.columns]

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        """If a sorted frame is itself computed, Dask sorts it anew, in one block. Follow suit."""
        for step in self.dependencies():
            in_one_block = step._simplify_up(Repartition(step, 1), dependents)
            if in_one_block is not None and dependents.get(in_one_block._name):
                return parent.substitute(step, in_one_block)
        return None


def _last_moves(frame: Any) -> list[Any]:
    """Of the steps that `frame` follows from block by block, those that do not read data."""
    moves, seen, waiting = [], set(), [frame]
    while waiting:
        step = waiting.pop()
        if step._name in seen or step.npartitions != frame.npartitions:
            continue
        seen.add(step._name)
        if isinstance(step, Blockwise):
            waiting += step.dependencies()
        elif step.ndim == 2 and step.dependencies():
            moves.append(step)
    return moves


def _pandas(values: NDArray[Any], index: Any = None) -> Any:
    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=index, copy=False)


def _as_pandas(on_block: OnBlock, columns: list[Any], number: int, block: Any, *moved: Any) -> Any:
    return _pandas(on_block(matched_by_name(block, columns, number), (number,)), block.index)


def _on_index_of(number: int, block: Any, results: Any) -> Any:
    return results.set_axis(block.index)


def _concatenated(blocks: list[list[Any]]) -> NDArray[Any]:
    return np.concatenate([block.to_numpy() for block in blocks[0]])

"""The convex solvers' passes over Dask blocks. Each question holds all that a block needs."""

import functools
import operator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.progress import Observer
from mlopt._data import Table, as_labels, codes_in, encode, one_target, require_two_classes
from mlopt._functions import Array
from mlopt._mlopt_core import ConvexOptions, ConvexReport, Objective
from mlopt._providers.dask.block import Block
from mlopt._providers.dask.table import BlockTable
from mlopt.linear._convex.examples import MemoryExamples

_CACHED_BYTES_PER_ROW = 16
"""A block keeps its targets and weights as the kernels read them."""


class Overview(NamedTuple):
    """Of some blocks. The first one speaks for all where any guess will do."""

    n_rows: int
    labels: NDArray[Any] | None
    totals: Array
    """The weight of each label, or of all the rows."""
    typical_targets: Array
    centres: Array
    entries: int
    """Stored in a typical row."""
    is_sparse: bool


@dataclass(slots=True)
class BlockExamples:
    """`Examples` whose rows stay on the workers."""

    blocks: BlockTable
    overview: Overview
    factors: Array | None = None
    """On the weights of each class's rows."""

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, *, classify: bool) -> BlockExamples:
        if y is None:
            raise ValueError("This fit requires y to be passed, but the target y is None.")
        targets = {"labels" if classify else "y": y}
        blocks = BlockTable(X, "X", **targets, sample_weight=sample_weight)
        blocks.survey(_CACHED_BYTES_PER_ROW)
        overview = blocks.ask(_overview, _joined_overviews, 8 * blocks.template.n_columns)
        if classify:
            require_two_classes(overview.labels)
        return cls(blocks, overview)

    @property
    def table(self) -> Table:
        return self.blocks.template

    @property
    def classes(self) -> NDArray[Any] | None:
        return self.overview.labels

    @property
    def n_rows(self) -> int:
        return self.overview.n_rows

    @property
    def weight(self) -> float:
        return float(self.class_totals().sum())

    def class_totals(self) -> Array:
        return self.overview.totals * (1 if self.factors is None else self.factors)

    def with_class_factors(self, factors: Array) -> Self:
        return replace(self, factors=factors)

    def typical_targets(self) -> Array:
        return self.overview.typical_targets

    def solve(
        self,
        objectives: list[Objective],
        starts: Array,
        options: ConvexOptions,
        observer: Observer | None,
    ) -> ConvexReport:
        overview = self.overview
        centres = overview.centres * objectives[0].intercept

        def ask(question: bytes, answer_bytes: int) -> Any:
            answer = functools.partial(_answer, self.classes, self.factors, centres, question)
            return self.blocks.ask(answer, _added, answer_bytes)

        shape = overview.n_rows, overview.entries, overview.is_sparse
        return _mlopt_core.solve_convex_in_blocks(
            ask, *shape, centres, objectives, starts, options, observer
        )


def _block_examples(block: Block, classes: NDArray[Any] | None) -> MemoryExamples:
    """Labels are numbered by `classes`, or else among the block's own."""
    table, weighted = block.table, block.weighted
    if "y" in block.companions:
        return MemoryExamples(table, weighted, one_target(block.companions["y"], table, weighted))
    labels = as_labels(block.companions["labels"], table.n_rows)
    labels = labels if weighted.kept is None else labels[weighted.kept]
    classes, codes = encode(labels) if classes is None else (classes, codes_in(classes, labels))
    return MemoryExamples(table, weighted, codes, classes)


def _overview(block: Block) -> Overview:
    examples, table = _block_examples(block, None), block.table
    return Overview(
        examples.n_rows,
        examples.classes,
        np.array([examples.weight]) if examples.classes is None else examples.class_totals(),
        examples.typical_targets(),
        _mlopt_core.median_centres(examples.weighted.rows),
        table.stored.size // table.n_rows,
        table.is_sparse,
    )


def _joined_overviews(parts: list[Overview]) -> Overview:
    totals, labels = np.concatenate([part.totals for part in parts]), None
    codes = np.zeros(len(totals), np.int32)
    if parts[0].labels is not None:
        labels, codes = encode(np.concatenate([np.asarray(part.labels) for part in parts]))
    n_rows = sum(part.n_rows for part in parts)
    return parts[0]._replace(n_rows=n_rows, labels=labels, totals=np.bincount(codes, totals))


def _answer(
    classes: NDArray[Any] | None,
    factors: Array | None,
    centres: Array,
    question: bytes,
    block: Block,
) -> Any:
    """None if no row has any weight left."""
    if block.cache is None:
        examples = _block_examples(block, classes)
        if factors is not None and not factors[examples.targets].any():
            return None
        examples = examples if factors is None else examples.with_class_factors(factors)
        block.cache = examples.weighted.rows, examples.targets.astype(np.float64, copy=False)
    rows, targets = block.cache
    return _mlopt_core.answer_convex(rows, targets, centres, question)


def _added(answers: list[Any]) -> Any:
    """Arrays are sums over the rows, and bytes are lists of them."""
    return functools.reduce(operator.add, answers)

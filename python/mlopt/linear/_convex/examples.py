"""The rows and targets of a fit, wherever they are held."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.planes import check_plane_memory
from mlopt._base.progress import Observer
from mlopt._data import (
    Table,
    WeightedRows,
    as_table,
    classified_rows,
    one_target,
    weighted_rows,
    with_class_factors,
)
from mlopt._functions import Array
from mlopt._mlopt_core import ConvexOptions, ConvexReport, Objective
from mlopt._providers import DASK, in_memory, provider_of
lazy from mlopt.linear._convex.blocks import BlockExamples

_SAMPLE_SIZE = 256


class Examples(Protocol):
    """Only the rows of positive weight count."""

    @property
    def table(self) -> Table:
        """Has the columns and their names, and perhaps not the rows."""

    @property
    def classes(self) -> NDArray[Any] | None:
        """None if the targets are numbers."""

    @property
    def n_rows(self) -> int: ...

    @property
    def weight(self) -> float: ...

    def class_totals(self) -> Array:
        """The weight of each class."""

    def with_class_factors(self, factors: Array) -> Self:
        """With each row's weight times its class's factor."""

    def typical_targets(self) -> Array:
        """A few of the numbers, sorted."""

    def solve(
        self,
        objectives: list[Objective],
        starts: Array,
        options: ConvexOptions,
        observer: Observer | None,
    ) -> ConvexReport:
        """`starts` has a row for each output: the coefficients, and then the intercept."""


@dataclass(slots=True)
class MemoryExamples:
    table: Table
    weighted: WeightedRows
    targets: NDArray[Any]
    """Numbers or class numbers, for the rows of positive weight."""
    classes: NDArray[Any] | None = None

    @classmethod
    def of(cls, table: Table, y: Any, sample_weight: Any, *, classify: bool) -> MemoryExamples:
        if classify:
            classes, codes, weighted = classified_rows(table, y, sample_weight, None)
            return cls(table, weighted, codes, classes)
        weighted = weighted_rows(table, sample_weight)
        return cls(table, weighted, one_target(y, table, weighted))

    @property
    def n_rows(self) -> int:
        return self.weighted.n_rows

    @property
    def weight(self) -> float:
        return self.weighted.weight

    def class_totals(self) -> Array:
        assert self.classes is not None
        weights = self.weighted.weights
        if weights is None and len(self.classes) == 2:
            second = np.count_nonzero(self.targets)
            return np.array([len(self.targets) - second, second], np.float64)
        return np.bincount(self.targets, weights, len(self.classes)).astype(np.float64)

    def with_class_factors(self, factors: Array) -> Self:
        codes, weighted = with_class_factors(self.table, self.weighted, self.targets, factors)
        return replace(self, weighted=weighted, targets=codes)

    def typical_targets(self) -> Array:
        return np.sort(self.targets[:: max(1, len(self.targets) // _SAMPLE_SIZE)])

    def solve(
        self,
        objectives: list[Objective],
        starts: Array,
        options: ConvexOptions,
        observer: Observer | None,
        keep_slopes: bool = False,
    ) -> ConvexReport:
        return _mlopt_core.solve_convex(
            self.weighted.rows, self.targets, objectives, starts, options, observer, keep_slopes
        )


def loaded_examples(X: Any, y: Any, sample_weight: Any, *, classify: bool) -> MemoryExamples:
    X, y, sample_weight = in_memory(X, y, sample_weight)
    return MemoryExamples.of(as_table(X), y, sample_weight, classify=classify)


def examples_of(X: Any, y: Any, sample_weight: Any, *, classify: bool) -> Examples:
    if provider_of(X) is DASK:
        return BlockExamples.of(X, y, sample_weight, classify=classify)
    return loaded_examples(X, y, sample_weight, classify=classify)


def blank_models(examples: Examples, n_outputs: int) -> Array:
    """Zeros: a row of coefficients and an intercept for each output."""
    check_plane_memory(examples.table, n_outputs)
    return np.zeros((n_outputs, examples.table.n_columns + 1))

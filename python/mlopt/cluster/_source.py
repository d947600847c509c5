"""The rows of a clustering, wherever they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.attributes import finite_values
from mlopt._base.memory import require_memory
from mlopt._data import Table, as_table, weighted_rows
from mlopt._providers import DASK, in_memory, provider_of
lazy from mlopt.cluster._blocks import BlockSource

type Source = MemorySource | BlockSource


class MemorySource:
    """`n_rows`, `weight` and `passes` are those of the rows of positive weight."""

    def __init__(self, table: Table, sample_weight: Any) -> None:
        self.table = table
        self._weighted = weighted_rows(table, sample_weight)
        self.passes, self.n_rows = self._weighted.rows, self._weighted.n_rows
        self.is_weighted = sample_weight is not None

    @property
    def data(self) -> Any:
        """X, for the user's own functions."""
        return self.table.values

    @property
    def weight(self) -> float:
        return self._weighted.weight

    def labels(self, centres: NDArray[Any], found: NDArray[np.int32] | None) -> NDArray[np.int32]:
        """Of all the rows. `found` holds those of positive weight, if they are known."""
        if found is None:
            found = _mlopt_core.nearest(self.passes, centres)
        kept = self._weighted.kept
        if kept is None:
            return found
        labels = np.empty(self.table.n_rows, np.int32)
        labels[kept] = found
        weightless = self.table.rows.selected(np.flatnonzero(~kept))
        labels[~kept] = _mlopt_core.nearest(weightless, centres, strict=False)
        return labels

    def valley(self, centres: NDArray[Any]) -> NDArray[np.float64]:
        return _mlopt_core.valley(self.passes, centres)


def source_of(X: Any, sample_weight: Any) -> Source:
    if provider_of(X) is DASK:
        return BlockSource(X, sample_weight)
    X, sample_weight = in_memory(X, sample_weight)
    return MemorySource(as_table(X).for_revisiting(), sample_weight)


def inertia_of(rows: _mlopt_core.Rows, centres: NDArray[Any]) -> float:
    finite_values("cluster_centers_", centres)
    return _mlopt_core.inertia(rows, centres, _mlopt_core.nearest(rows, centres))


def check_cluster_count(source: Source, name: str, clusters: int) -> None:
    if clusters > source.n_rows:
        counted = " Rows of weight 0 do not count." if source.is_weighted else ""
        raise ValueError(f"n_samples={source.n_rows} should be >= {name}={clusters}.{counted}")
    if clusters > 2**24:
        raise ValueError(f"{name} must be at most 2**24, got {clusters}.")
    columns = source.table.n_columns
    require_memory(48 * clusters * columns, f"{clusters} centres of {columns} columns")

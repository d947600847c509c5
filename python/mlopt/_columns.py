"""The columns' means and spreads, from which solvers choose their own units."""

from typing import Any, NamedTuple

import numpy as np

from mlopt import _mlopt_core
from mlopt._functions import Array
from mlopt._validation import Table, WeightedRows


class Columns(NamedTuple):
    """Models store this as a plain tuple."""

    n_rows: int
    weight: float
    means: Array
    variances: Array
    filled: Array
    """The shares of the weight on values other than 0."""

    @classmethod
    def of(cls, weighted: WeightedRows) -> "Columns":
        statistics = _mlopt_core.column_statistics(weighted.rows)
        return cls(weighted.n_rows, float(weighted.weight), *statistics)

    def merged(self, other: "Columns") -> "Columns":
        weight = self.weight + other.weight
        share, gap = other.weight / weight, other.means - self.means
        variances = (1 - share) * (self.variances + share * gap**2) + share * other.variances
        filled = self.filled + share * (other.filled - self.filled)
        return Columns(
            self.n_rows + other.n_rows, weight, self.means + share * gap, variances, filled
        )

    def without_wild_cells(self, table: Table, weighted: WeightedRows) -> "Columns | None":
        """With the middle and spread of most rows, in columns whose variance a few cells make.

        None if there is no such column.
        """
        full = np.flatnonzero(self.filled > 0.5)
        if len(full) == 0:
            return None
        rows = np.random.default_rng(0).integers(weighted.n_rows, size=64)
        some = table.stored[rows if weighted.kept is None else np.flatnonzero(weighted.kept)[rows]]
        some = np.sort(some[:, full].toarray() if table.is_sparse else some[:, full], axis=0)
        low, middle, high = some[[10, 32, 53]].astype(np.float64)  # About one deviation apart.
        squares = np.square((high - low) / 2)
        wild = (squares > 0) & (self.variances[full] > 1e3 * squares)
        if not wild.any():
            return None
        means, variances = self.means.copy(), self.variances.copy()
        means[full[wild]], variances[full[wild]] = middle[wild], squares[wild]
        return self._replace(means=means, variances=variances)

    def centres(self, table: Table) -> Array:
        """Centring fills a sparse column. One far enough from 0 to need it is mostly full."""
        if table.is_sparse:
            return np.where(self.means**2 > 2 * self.variances, self.means, 0.0)
        return self.means

    def spreads(self, centres: Any) -> Array:
        """Mean squares about the centres. Variation at the level of rounding counts as none."""
        squares = self.variances + np.square(self.means - centres)
        return np.where(squares > np.square(1e-15 * self.means), squares, 0.0)


def coarse(scales: Array) -> Array:
    """The nearest scales whose reciprocals have five significant bits, as the kernels require."""
    rounded = ((1 / scales).view(np.int64) + 2**47) & -(2**48)
    return np.asarray(1 / rounded.view(np.float64))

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

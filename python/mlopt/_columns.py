"""The columns' means and spreads, from which solvers choose their own units."""

from typing import Any, NamedTuple

import numpy as np

from mlopt import _mlopt_core
from mlopt._data import Table, WeightedRows
from mlopt._functions import Array

_WILD = 1e3
"""Times the variance of most rows."""
_LEAST_FILLED = 0.1
_LEAST_ROWS = 8


class Columns(NamedTuple):
    """Models store this as a plain tuple."""

    n_rows: int
    weight: float
    means: Array
    variances: Array
    filled: Array
    """The shares of the weight on values other than 0."""

    @classmethod
    def of(cls, weighted: WeightedRows) -> Columns:
        statistics = _mlopt_core.column_statistics(weighted.rows)
        return cls(weighted.n_rows, float(weighted.weight), *statistics)

    def merged(self, other: Columns) -> Columns:
        weight = self.weight + other.weight
        share, gap = other.weight / weight, other.means - self.means
        variances = (1 - share) * (self.variances + share * gap**2) + share * other.variances
        filled = self.filled + share * (other.filled - self.filled)
        return Columns(
            self.n_rows + other.n_rows, weight, self.means + share * gap, variances, filled
        )

    def without_wild_cells(
        self, weighted: WeightedRows, earlier: Columns | None = None
    ) -> Columns | None:
        """With the middle and spread of most rows, in columns whose variance a few cells make.

        None if there is no such column. `earlier` rows of a stream clear most columns at a glance,
        and stand in for a batch that is too short to judge itself.
        """
        suspect = self.filled > _LEAST_FILLED
        if earlier is not None:
            squares = self.variances + np.square(self.means - earlier.means)
            suspect &= squares > _WILD * earlier.variances
        if not suspect.any():
            return None
        chosen = np.flatnonzero(suspect)
        if earlier is not None and self.n_rows < _LEAST_ROWS:
            middles, typical = earlier.means[chosen], earlier.variances[chosen]
            wild = (typical > 0) & (earlier.filled[chosen] > _LEAST_FILLED)
            typical *= 30  # So that a lasting shift takes over, but not one row in a hundred.
        else:
            middles, typical = _middles_and_variances(
                _mlopt_core.sampled_columns(weighted.rows, chosen, 64)
            )
            wild = (typical > 0) & (self.variances[chosen] > _WILD * typical)
        if not wild.any():
            return None
        means, variances = self.means.copy(), self.variances.copy()
        means[chosen[wild]], variances[chosen[wild]] = middles[wild], typical[wild]
        return self._replace(means=means, variances=variances)

    def centres(self, table: Table) -> Array:
        """Centring fills a sparse column. One far enough from 0 to need it is mostly full."""
        if table.is_sparse:
            return np.where(self.means**2 > 2 * self.variances, self.means, 0.0)
        return self.means

    def spreads(self, centres: Any) -> Array:
        """Mean squares about the centres. Variation at the level of rounding counts as none."""
        squares = self.variances + np.square(self.means - centres)
        return np.asarray(np.where(squares > np.square(1e-15 * self.means), squares, 0.0))


def _middles_and_variances(some: Array) -> tuple[Array, Array]:
    """Of each row of cells. Ties with the middle say nothing of the scale."""
    count = some.shape[1]
    middles = np.sort(some)[:, count // 2]
    gaps = np.sort(np.abs(some - middles[:, None]))
    untied = np.count_nonzero(gaps, axis=1)
    deviations = gaps[np.arange(len(some)), count - 1 - untied // 5] / 1.28  # As if normal.
    return middles, np.square(deviations) * (untied >= 5)


def coarse(scales: Array) -> Array:
    """The nearest scales whose reciprocals have five significant bits, as the kernels require."""
    rounded = ((1 / scales).view(np.int64) + 2**47) & -(2**48)
    return np.asarray(1 / rounded.view(np.float64))

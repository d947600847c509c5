"""The units in which stochastic gradient descent works. They leave the objective as it is."""

from dataclasses import dataclass

import numpy as np

from mlopt._columns import Columns, coarse
from mlopt._data import Table
from mlopt._functions import Array


@dataclass(slots=True)
class Frame:
    """The kernels see (x - centres) / scales. A plane has its coefficients, then its intercept."""

    centres: Array
    scales: Array

    @classmethod
    def plain(cls, n_columns: int) -> Frame:
        return cls(np.zeros(n_columns), np.ones(n_columns))

    @classmethod
    def balanced(cls, columns: Columns, table: Table, intercept: bool, floor: float) -> Frame:
        """`floor` is the variance at which the penalty's curvature equals the loss's."""
        centres = columns.centres(table) * intercept
        squares = columns.spreads(centres)
        scales = np.sqrt(squares + floor)
        scales = np.where(squares > 0, scales, np.maximum(np.abs(centres), 1) + scales)
        return cls(centres, coarse(scales))

    def inwards(self, planes: Array) -> Array:
        result = planes.copy()
        result[:, -1] += (planes[:, :-1] * self.centres).sum(axis=1)
        result[:, :-1] *= self.scales
        return result

    def outwards(self, planes: Array) -> Array:
        result = planes.copy()
        result[:, :-1] /= self.scales
        result[:, -1] -= (result[:, :-1] * self.centres).sum(axis=1)
        return result

    def describe(
        self, columns: Columns, ridge: float, lasso: float, intercept: bool
    ) -> dict[str, Array]:
        """The penalties and the moments of the packed columns, the constant last."""
        packed = np.zeros((4, len(self.scales) + 1))
        packed[:, :-1] = np.array([[ridge], [lasso], [1], [1]])
        packed[:, :-1] /= self.scales
        packed[0, :-1] /= self.scales
        packed[2, :-1] *= columns.means - self.centres
        packed[3, :-1] *= columns.variances / self.scales
        packed[2, -1] = intercept
        names = ("ridge", "lasso", "means", "variances")
        return dict(zip(names, packed, strict=True), centres=self.centres, scales=self.scales)

"""What stochastic gradient descent is asked to learn in one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt._base.attributes import finite_values
from mlopt._columns import Columns
from mlopt._data import Table, WeightedRows
from mlopt._functions import Array

type Start = tuple[str, Any]
"""The name of the argument or attribute that a fit starts from, and its value or None."""


@dataclass(slots=True)
class Batch:
    table: Table
    weighted: WeightedRows
    targets: NDArray[Any]
    """Numbers or class numbers, for the rows of positive weight."""
    classes: NDArray[Any] | None = None
    class_weights: Array | None = None
    """With a plane for each class: the factor on that class's rows, in its own plane only."""

    def plane_classes(self) -> Array:
        count = 0 if self.classes is None else len(self.classes)
        return np.arange(count == 2, count, dtype=np.float64)

    @property
    def n_planes(self) -> int:
        return 1 if self.classes is None or len(self.classes) == 2 else len(self.classes)

    def class_totals(self) -> Array:
        """The sample weight in each plane's own class. Only class weights need it counted."""
        if self.class_weights is None:
            return np.zeros(self.n_planes)
        return np.bincount(self.targets, self.weighted.weights, self.n_planes).astype(np.float64)

    def plane_weights(self, totals: Array) -> dict[str, Array]:
        """Each plane's class weight, and the mean weight that it gives rows with these totals."""
        if self.class_weights is None:
            return dict.fromkeys(("class_weights", "mean_weights"), np.ones(self.n_planes))
        means = 1 + (self.class_weights - 1) * totals / totals.sum()
        return {"class_weights": self.class_weights, "mean_weights": means}

    def planes_from(self, coef: Start, intercept: Start) -> Array:
        """A row of coefficients and an intercept for each plane. What is not given is 0."""
        planes = np.zeros((self.n_planes, self.table.n_columns + 1))
        for (name, given), part in [(coef, planes[:, :-1]), (intercept, planes[:, -1])]:
            if given is None:
                continue
            values = finite_values(name, given)
            shared_intercept = part.ndim == 1 and values.ndim == 0
            if values.squeeze().shape != part.squeeze().shape and not shared_intercept:
                classes = "" if self.classes is None else f"{len(self.classes)} classes and "
                raise ValueError(
                    f"{name} must have shape {part.shape} for {classes}{self.table.n_columns} "
                    f"columns, got {values.shape}."
                )
            part.flat = values
        return planes

    def for_stream(self, columns: Columns, earlier: Columns | None) -> Columns:
        """A wild cell would hide its column for good. In a regression, the optimum does so too."""
        if self.classes is None:
            return columns
        return columns.without_wild_cells(self.weighted, earlier) or columns

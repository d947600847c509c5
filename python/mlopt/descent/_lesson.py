"""What a network is asked to learn in one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt._columns import Columns
from mlopt._data import Table, WeightedRows, as_table, weighted_rows
from mlopt.descent._network_units import NetworkUnits

type Statistics = list[Columns]
"""Of the columns and, for a regression, of the targets."""


@dataclass(slots=True)
class Lesson:
    table: Table
    weighted: WeightedRows
    targets: NDArray[Any]
    """For the rows of positive weight: numbers, class numbers, or 0 and 1 for each label."""
    output: str
    n_outputs: int
    classes: NDArray[Any] | None

    def statistics(self, earlier: Columns | None) -> list[Statistics]:
        """As they are, and then without the wild cells if there are any."""
        columns, of_targets = Columns.of(self.weighted), []
        if self.classes is None:
            targets = weighted_rows(as_table(self.targets, "y"), self.weighted.weights)
            of_targets.append(Columns.of(targets))
        tamed = columns.without_wild_cells(self.weighted, earlier)
        return [[one, *of_targets] for one in (columns, tamed) if one is not None]

    def widths(self) -> list[int]:
        """The numbers of columns that the statistics describe."""
        return [self.table.n_columns, *([self.n_outputs] if self.classes is None else [])]

    def kernel_targets(self, units: NetworkUnits) -> NDArray[np.float32]:
        if self.output == "identity":
            return np.asarray((self.targets - units.levels) / units.unit, dtype=np.float32)
        targets = self.targets.astype(np.float32)
        return targets if self.output == "softmax" else 2 * targets - 1

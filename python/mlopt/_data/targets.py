"""Numeric targets as arrays, for the rows of positive weight."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._data.labels import one_dimensional
from mlopt._data.validation import Table, as_targets
from mlopt._data.weights import WeightedRows

type Array = NDArray[np.float64]


def several_targets(y: Any, table: Table, weighted: WeightedRows) -> Array:
    """Rows by targets."""
    return _checked(as_targets(y, table.n_rows, "y")[0], weighted)


def one_target(y: Any, table: Table, weighted: WeightedRows) -> Array:
    targets, flat = as_targets(y, table.n_rows, "y")
    if targets.n_columns > 1:
        raise ValueError(f"y should be a 1d array, got shape {targets.values.shape}.")
    values = _checked(targets, weighted)
    return values[:, 0] if flat else one_dimensional(values)


def _checked(targets: Table, weighted: WeightedRows) -> Array:
    rows, values = targets.rows, targets.values
    if weighted.kept is not None:
        rows, values = rows.selected(np.flatnonzero(weighted.kept)), values[weighted.kept]
    _mlopt_core.require_moderate(rows)
    return np.asarray(values, dtype=np.float64)

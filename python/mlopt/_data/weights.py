"""Row weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt._data.frames import is_frame
from mlopt._data.validation import Table, dense_values
from mlopt._mlopt_core import Rows


@dataclass(slots=True)
class WeightedRows:
    """The rows of positive weight. Kernels never see the others, so those can affect nothing."""

    rows: Rows
    n_rows: int
    kept: NDArray[np.bool_] | None
    """Which rows these are, or None for all."""
    weights: NDArray[Any] | None
    """Theirs, or None if none were given."""

    @property
    def weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum(dtype=np.float64))


def weighted_rows(table: Table, sample_weight: Any, *, partial: bool = False) -> WeightedRows:
    """Attach the weights, and leave out the rows whose weight is zero.

    A `partial` table is one block of many, so its weights may all be tiny or zero.
    """
    kept, weights = positive_weights(sample_weight, table.n_rows, partial=partial)
    return reweighted_like(table, WeightedRows(table.rows, table.n_rows, kept, weights))


def reweighted_like(table: Table, other: WeightedRows) -> WeightedRows:
    """The table's rows, with the choice of rows and the weights that `other` has."""
    kept, weights = other.kept, other.weights
    if weights is None:
        return WeightedRows(table.rows, table.n_rows, None, None)
    rows = table.rows if kept is None else table.rows.selected(np.flatnonzero(kept))
    return WeightedRows(rows.weighted(weights), len(weights), kept, weights)


def positive_weights(
    sample_weight: Any, n_rows: int, *, partial: bool = False
) -> tuple[NDArray[np.bool_] | None, NDArray[Any] | None]:
    """`kept` and `weights`, as in `WeightedRows`."""
    if sample_weight is None:
        return None, None
    weights = weight_values(sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must hold one weight for each of the {n_rows} rows of X, "
            f"got shape {weights.shape}."
        )
    least, greatest = float(weights.min()), float(weights.max())
    if not (least >= 0 and greatest < np.inf):
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise ValueError(
            f"sample_weight must be finite and not negative, got {weights[row]} at row {row}."
        )
    if not partial or greatest > 1:
        check_largest_weight(greatest)
    if least > 0:
        return None, weights
    kept = weights > 0
    return kept, weights[kept]


def weight_values(sample_weight: Any) -> NDArray[Any]:
    """A frame of one column counts as that column, since a lazy frame has no series."""
    weights = dense_values(sample_weight, "sample_weight")
    return weights[:, 0] if weights.shape[1:] == (1,) and is_frame(sample_weight) else weights


def check_largest_weight(largest: float) -> None:
    if largest == 0:
        raise ValueError("sample_weight is zero for every row. Give at least one row a weight.")
    if not 1e-100 < largest < 1e100:
        raise ValueError(
            f"The largest sample_weight must be between 1e-100 and 1e100, got {largest}."
        )

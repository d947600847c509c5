"""Rows held out for early stopping."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt._base.parameters import fraction
from mlopt._data.validation import Table
from mlopt._data.weights import WeightedRows
from mlopt._mlopt_core import Rows


@dataclass(slots=True)
class Holdout:
    rows: Rows
    targets: NDArray[Any]
    weights: NDArray[Any] | None


def hold_out(
    table: Table,
    weighted: WeightedRows,
    targets: NDArray[Any],
    share: Any,
    stratify: bool,
    seed: int,
) -> tuple[WeightedRows, NDArray[Any], Holdout]:
    """Split off a random share, class by class if `stratify`. X is not copied."""
    share = fraction("validation_fraction", share)
    order = np.random.default_rng(seed).permutation(weighted.n_rows)
    if stratify:
        order = order[np.argsort(targets[order], kind="stable")]
    held = np.zeros(weighted.n_rows, bool)
    held[order] = np.diff(np.floor(share * np.arange(weighted.n_rows + 1) + 0.5)) > 0
    if not 1 < held.sum() < weighted.n_rows:
        raise ValueError(
            f"validation_fraction={share} of {weighted.n_rows} rows leaves too few to train or to "
            "validate on."
        )
    numbers = np.arange(table.n_rows) if weighted.kept is None else np.flatnonzero(weighted.kept)
    weights = weighted.weights
    rows, own = table.rows.selected(numbers[~held]), None if weights is None else weights[~held]
    kept = np.zeros(table.n_rows, bool)
    kept[numbers[~held]] = True
    training = WeightedRows(rows if own is None else rows.weighted(own), int(kept.sum()), kept, own)
    holdout = Holdout(
        table.rows.selected(numbers[held]),
        targets[held],
        None if weights is None else weights[held],
    )
    return training, targets[~held], holdout

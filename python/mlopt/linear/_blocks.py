"""The least-squares passes over Dask blocks. They keep nothing on the workers."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._data import Table, as_table, as_targets, dense_values
from mlopt._providers import DASK, provider_of
from mlopt._providers.dask.block import Block
from mlopt._providers.dask.collections import template
from mlopt._providers.dask.table import BlockTable
from mlopt.linear._problem import Problem, check_width

if TYPE_CHECKING:
    from mlopt._mlopt_core import MomentsState

type Array = NDArray[np.float64]


class BlockProblem:
    """A problem like `Problem`, and its own provider of passes."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, names: tuple[str, str]) -> None:
        self._target_name = names[1]
        if y is not None and provider_of(y) is not DASK:
            y = dense_values(y, names[1])
        example = template(y, names[1]) if provider_of(y) is DASK else y
        if isinstance(y, np.ndarray):
            example = np.zeros((1, *y.shape[1:])[: y.ndim])
        targets, self.flat = as_targets(example, 1, names[1])
        self._blocks = BlockTable(X, names[0], **{names[1]: y}, sample_weight=sample_weight)
        self.table, self.n_targets = self._blocks.template, targets.n_columns
        self._shift = np.empty(0)

    def measure(self) -> MomentsState:
        return _mlopt_core.provided_moments(self)

    def moments(self, extended: bool) -> MomentsState:
        check_width(self)
        question = functools.partial(_moments, self._target_name, extended)
        found = self._merged_moments(question, self.table.n_columns, self.n_targets)
        self._shift = found["shift"]
        return found

    def residuals(self, combinations: Array, of_targets: bool) -> dict[str, Array]:
        question = functools.partial(
            _residuals, self._target_name, self._shift, combinations, of_targets
        )
        found: dict[str, Array] = self._blocks.ask(question, _added, combinations.nbytes)
        return found

    def residual_moments(self, predict: Callable[[Table], Array]) -> MomentsState:
        """With the residuals and then y as the targets, and a column of zeros as X."""
        question = functools.partial(_residual_moments, self._target_name, predict)
        return self._merged_moments(question, 1, 2 * self.n_targets)

    def _merged_moments(
        self, question: Callable[[Block], Any], n_columns: int, n_targets: int
    ) -> MomentsState:
        n_products = (1 + n_columns + n_targets) * _mlopt_core.product_columns(n_columns, n_targets)
        found: MomentsState = self._blocks.ask(question, _merged, 16 * n_products)
        self._blocks.check_weight(0.0 if found is None else found["high"][0, 0])
        return found


def _problem(name: str, block: Block) -> Problem:
    targets = as_targets(block.companions[name], block.table.n_rows, name)
    return Problem(block.table, block.weighted, *targets)


def _moments(name: str, extended: bool, block: Block) -> MomentsState:
    arguments = _problem(name, block).kernel_arguments()
    return _mlopt_core.measure_moments(*arguments, extended=extended, partial=True)


def _residuals(
    name: str, shift: Array, combinations: Array, of_targets: bool, block: Block
) -> dict[str, Array]:
    arguments = _problem(name, block).kernel_arguments()
    return _mlopt_core.sum_residuals(*arguments, shift, combinations, of_targets)


def _residual_moments(name: str, predict: Callable[[Table], Array], block: Block) -> MomentsState:
    kept, weights = block.weighted.kept, block.weighted.weights
    rows = slice(None) if kept is None else kept
    truth = _problem(name, block).targets.values[rows]
    predictions = predict(block.table if kept is None else as_table(block.table.stored[kept]))
    _mlopt_core.require_moderate(as_table(truth, name).rows, False)
    zeros = as_table(np.zeros((len(truth), 1))).rows
    return _mlopt_core.measure_moments(
        zeros if weights is None else zeros.weighted(weights),
        as_table(np.hstack([truth - predictions.reshape(truth.shape), truth])).rows,
        np.zeros(1),
        partial=True,
    )


def _merged(parts: list[MomentsState]) -> MomentsState:
    return functools.reduce(_mlopt_core.merge_moments, parts)


def _added(parts: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.sum([part[name] for part in parts], axis=0) for name in parts[0]}

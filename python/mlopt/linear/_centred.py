"""A problem's weighted, centred design as NumPy blocks, so that no solver needs a copy of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt import _mlopt_core
from mlopt.linear._problem import Problem

Array = NDArray[np.float64]

_BLOCK_VALUES = 2**20


class CentredProblem:
    """Each row is multiplied by the root of its weight. Rows of weight 0 are left out."""

    def __init__(self, problem: Problem, intercept: bool) -> None:
        features, targets, self.precisions = problem.kernel_arguments()
        _mlopt_core.require_moderate(features)
        _mlopt_core.require_moderate(targets)
        kept, weights = problem.weighted.kept, problem.weighted.weights
        self.features, self._weighted = features, weights is not None
        self._values = problem.table.values
        self._rows: Any = slice(None) if kept is None else np.flatnonzero(kept)
        self.n_rows, self.n_columns = problem.weighted.n_rows, problem.table.n_columns
        self.intercept = intercept
        self.is_sparse = sparse.issparse(self._values)
        weights = np.ones(self.n_rows) if weights is None else weights.astype(np.float64)
        self.roots: Array = np.sqrt(weights)
        self.constant: Array = self.roots / np.linalg.norm(self.roots) * intercept
        """The unit direction that the intercept fits, or zero."""
        self._shares = weights / weights.sum() * intercept
        self.targets, self.target_means = self._centre(problem.targets.values[self._rows])
        self.means: Array = np.zeros(self.n_columns)
        """Of the columns. Each pass over `column_blocks` fills them in."""

    def _centre(self, values: Any) -> tuple[Array, Array]:
        """The second subtraction takes away what rounding the mean left."""
        means = self._shares @ values
        block = values - means
        block -= self._shares @ block
        if self._weighted:
            block *= self.roots[:, None]
        return block, means

    def sparse_rows(self) -> Any:
        """The rows of positive weight, neither centred nor weighted."""
        rows = self._values if isinstance(self._rows, slice) else self._values[self._rows]
        rows = rows.astype(np.float64, copy=False)
        self.means = rows.T @ self._shares
        return rows

    def column_blocks(self) -> Iterator[tuple[slice, Array]]:
        values = self._values.tocsc() if self.is_sparse else self._values
        width = max(_BLOCK_VALUES // self.n_rows, 1)
        for first in range(0, self.n_columns, width):
            columns = slice(first, first + width)
            block, self.means[columns] = self._centre(_dense(values[:, columns])[self._rows])
            yield columns, block

    def row_blocks(self) -> Iterator[tuple[slice, Array]]:
        """Centred by `means`, which `find_means` must have set."""
        for rows, block in self._raw_row_blocks():
            centred = block - self.means
            if self._weighted:
                centred *= self.roots[rows, None]
            yield rows, centred

    def find_means(self) -> None:
        self.means = sum(
            (self._shares[rows] @ block for rows, block in self._raw_row_blocks()),
            np.zeros(self.n_columns),
        )

    def _raw_row_blocks(self) -> Iterator[tuple[slice, Any]]:
        height = max(_BLOCK_VALUES // 4 // self.n_columns, 256)
        for first in range(0, self.n_rows, height):
            rows = slice(first, first + height)
            stored = rows if isinstance(self._rows, slice) else self._rows[rows]
            yield rows, _dense(self._values[stored])

    def noise(self, columns: slice, squares: Array) -> Array:
        """From centred columns' squared norms, the norms that may be no more than rounding."""
        sizes = np.sqrt(squares + self.means[columns] ** 2 * (self.roots @ self.roots))
        return np.asarray(_mlopt_core.roundings_in_data * self.precisions[columns] * sizes)

    def intercepts(self, coefficients: Array) -> Array:
        return self.target_means - coefficients @ self.means


def _dense(block: Any) -> Any:
    return block.toarray() if sparse.issparse(block) else block

"""A problem's weighted, centred design as NumPy blocks, so that no solver needs a copy of it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._data import as_table
from mlopt.linear._problem import Problem, check_gram_memory
from mlopt.linear._products import add_row_products, times

type Array = NDArray[np.float64]

_BLOCK_VALUES = 2**20


class CentredProblem:
    """Each row is multiplied by the root of its weight. Rows of weight 0 are left out."""

    def __init__(self, problem: Problem, intercept: bool) -> None:
        features, targets, self.precisions = problem.kernel_arguments()
        _mlopt_core.require_moderate(features)
        _mlopt_core.require_moderate(targets)
        kept, weights = problem.weighted.kept, problem.weighted.weights
        self.features, self._weighted = features, weights is not None
        self._values = problem.table.stored
        self._rows: Any = slice(None) if kept is None else np.flatnonzero(kept)
        self.n_rows, self.n_columns = problem.weighted.n_rows, problem.table.n_columns
        self.intercept = intercept
        self.is_sparse = problem.table.is_sparse
        weights = np.ones(self.n_rows) if weights is None else weights.astype(np.float64)
        self._weight = weights.sum()
        self.roots: Array = np.sqrt(weights)
        self.constant: Array = self.roots / np.sqrt(self._weight) * intercept
        """The unit direction that the intercept fits, or zero."""
        self._shares = weights[None] / self._weight * intercept
        self.targets, self.target_means = self._centre(problem.targets.values[self._rows])
        self.means: Array = np.zeros(self.n_columns)
        """Of the columns. For a dense X, each pass over `column_blocks` fills them in."""
        self.stays_sparse = False
        """Whether the means are so small that taking them off after a product costs no digits."""
        if self.is_sparse:
            means, variances, _ = _mlopt_core.column_statistics(features)
            self.means = means * intercept
            self.sparse_squares: Array = (variances + (means - self.means) ** 2) * self._weight
            """The centred columns' squared norms."""
            self.stays_sparse = bool(
                np.all(100 * self.sparse_squares >= self.means**2 * self._weight)
            )

    def _centre(self, values: Any) -> tuple[Array, Array]:
        """The second subtraction takes away what rounding the mean left."""
        block = values.astype(np.float64)
        means = times(self._shares, block)[0]
        block -= means
        block -= times(self._shares, block)
        if self._weighted:
            block *= self.roots[:, None]
        return block, means

    @cached_property
    def sparse_rows(self) -> Any:
        """The rows of positive weight, neither centred nor weighted."""
        rows = self._values if isinstance(self._rows, slice) else self._values[self._rows]
        return rows.astype(np.float64, copy=False)

    def sparse_times(self, vector: Array) -> Array:
        return np.asarray(self.roots * (self.sparse_rows @ vector - (self.means * vector).sum()))

    def sparse_transposed_times(self, vector: Array) -> Array:
        weighted = self.roots * vector
        return np.asarray(self.sparse_rows.T @ weighted - self.means * weighted.sum())

    def row_gram(self, penalty: float) -> tuple[Array, NDArray[np.bool_], float]:
        """The rows' Gram matrix, the columns in it, and their squared noise.

        A column is left out if it is constant up to rounding, and the penalty does not damp that.
        """
        check_gram_memory(self.n_rows)
        if self.stays_sparse:
            noise = self.noise(slice(None), self.sparse_squares)
            return self._sparse_row_gram(), np.ones(self.n_columns, bool), np.square(noise).sum()
        gram = np.zeros((self.n_rows, self.n_rows), order="F")
        varying, squared_noise = np.empty(self.n_columns, bool), 0.0
        for columns, block in self.column_blocks():
            squares = np.einsum("ij,ij->j", block, block)
            noise = self.noise(columns, squares)
            varying[columns] = squares + penalty > noise**2
            block[:, ~varying[columns]] = 0
            squared_noise += np.square(noise[varying[columns]]).sum()
            add_row_products(gram, block)
        gram += np.triu(gram, 1).T
        return gram.T, varying, squared_noise

    def _sparse_row_gram(self) -> Array:
        rows = self.sparse_rows
        gram = _mlopt_core.row_products(as_table(rows).rows, as_table(rows.T).rows)
        levels = rows @ self.means - np.square(self.means).sum() / 2
        gram -= levels
        gram -= levels[:, None]
        return gram * np.outer(self.roots, self.roots) if self._weighted else gram

    def column_blocks(self) -> Iterator[tuple[slice, Array]]:
        values = self.sparse_rows.tocsc() if self.is_sparse else self._values
        width = max(_BLOCK_VALUES // self.n_rows, 1)
        for first in range(0, self.n_columns, width):
            columns = slice(first, first + width)
            raw = values[:, columns].toarray() if self.is_sparse else values[self._rows, columns]
            block, self.means[columns] = self._centre(raw)
            yield columns, block

    def noise(self, columns: slice, squares: Array) -> Array:
        """From centred columns' squared norms, the norms that may be no more than rounding."""
        sizes = np.sqrt(squares + self.means[columns] ** 2 * self._weight)
        return np.asarray(_mlopt_core.roundings_in_data * self.precisions[columns] * sizes)

    def intercepts(self, coefficients: Array) -> Array:
        return self.target_means - times(coefficients, self.means[:, None])[:, 0]

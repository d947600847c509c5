"""A problem's weighted, centred design as NumPy blocks, so that no solver needs a copy of it."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt import _mlopt_core
from mlopt._data import as_table
from mlopt.linear._problem import Problem, check_gram_memory
from mlopt.linear._products import add_row_products, column_norms, times

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

type Array = NDArray[np.float64]

ROUNDING = 2.0**-53

ACCEPTED_ERROR = 1e-9
"""A quick route gives way to a surer one if its error estimate is above this."""

_CENTRING_ERROR = 2.0**-80
"""More than the two subtractions of its mean leave of a constant column, relative to its size."""

_BLOCK_VALUES = 2**20
_MOST_OUTSIZED = 32


class CentredProblem:
    """Each row is multiplied by the root of its weight. Rows of weight 0 are left out.

    Its solvers take a matrix with a column for each target, and give a row of coefficients for
    each.
    """

    def __init__(self, problem: Problem, intercept: bool) -> None:
        self.features, targets, self._type_precisions = problem.kernel_arguments()
        _mlopt_core.require_moderate(self.features)
        _mlopt_core.require_moderate(targets)
        kept, weights = problem.weighted.kept, problem.weighted.weights
        self._given_features, self._weighted = self.features, weights is not None
        self._values = problem.table.stored
        self._rows: Any = slice(None) if kept is None else np.flatnonzero(kept)
        self.n_rows, self.n_columns = problem.weighted.n_rows, problem.table.n_columns
        self.sum_rounding = ROUNDING * float(np.sqrt(self.n_rows))
        """The relative error of a sum over the rows."""
        self.intercept = intercept
        self.is_sparse = problem.table.is_sparse
        weights = np.ones(self.n_rows) if weights is None else weights.astype(np.float64)
        self._weight = weights.sum()
        self.roots: Array = np.sqrt(weights)
        self.constant: Array = self.roots / np.sqrt(self._weight) * intercept
        """The unit direction that the intercept fits, or zero."""
        self._shares = weights[None] / self._weight * intercept
        self.targets, self.target_means = self._centre(problem.targets.values[self._rows])
        self._shift = np.zeros(self.n_columns)
        self.means: Array = np.zeros(self.n_columns)
        """Of the columns, less their shift. For a dense X, `column_blocks` fills them in."""
        self.squares: Array = np.zeros(self.n_columns)
        """The centred columns' squared norms, likewise."""
        self.stays_sparse = False
        """Whether products are quicker on the sparse rows than on dense blocks."""
        if self.is_sparse:
            self._prepare_sparse(weights)

    def _prepare_sparse(self, weights: Array) -> None:
        """Means are taken off after a product, which costs digits if one is large beside its
        column's spread. Such a column is nearly full, so it is shifted beforehand, by one of its
        own values."""
        rows = self._values if isinstance(self._rows, slice) else self._values[self._rows]
        means, variances, _ = _mlopt_core.column_statistics(self.features)
        offset = np.flatnonzero(self.intercept * means**2 > 4 * variances)
        if len(offset):
            block = rows[:, offset].toarray().astype(np.float64, copy=False)
            nearest = np.abs(block - means[offset]).argmin(axis=0)
            self._shift[offset] = block[nearest, np.arange(len(offset))]
            rows = rows - sparse.csr_array(np.ones((self.n_rows, 1))) @ sparse.csr_array(
                self._shift[None]
            )
            self.features = as_table(rows).rows.weighted(weights)
            means, variances, _ = _mlopt_core.column_statistics(self.features)
        self._stored_rows = rows
        self.means = means * self.intercept
        self.squares = (variances + (means - self.means) ** 2) * self._weight
        self.stays_sparse = 8 * rows.nnz < self.n_rows * self.n_columns

    def _centre(self, values: Any) -> tuple[Array, Array]:
        """The second subtraction takes away what rounding the mean left."""
        block = values.astype(np.float64)
        means = times(self._shares, block)[0]
        block -= means
        rest = times(self._shares, block)[0]
        block -= rest
        if self._weighted:
            block *= self.roots[:, None]
        return block, means + rest

    @cached_property
    def _sparse_rows(self) -> Any:
        """The rows of positive weight, shifted, but neither centred nor weighted."""
        return self._stored_rows.astype(np.float64, copy=False)

    def sparse_times(self, vector: Array) -> Array:
        return np.asarray(self.roots * (self._sparse_rows @ vector - (self.means * vector).sum()))

    def sparse_transposed_times(self, vector: Array) -> Array:
        weighted = self.roots * vector
        return np.asarray(self._sparse_rows.T @ weighted - self.means * weighted.sum())

    def sparse_residuals(self, targets: Array, coefficients: Array) -> Array:
        return targets - np.array([self.sparse_times(one) for one in coefficients]).T

    def column_blocks(self) -> Iterator[tuple[slice, Array]]:
        values = self._sparse_rows.tocsc() if self.is_sparse else self._values
        width = max(_BLOCK_VALUES // self.n_rows, 1)
        for first in range(0, self.n_columns, width):
            columns = slice(first, first + width)
            raw = values[:, columns].toarray() if self.is_sparse else values[self._rows, columns]
            block, self.means[columns] = self._centre(raw)
            self.squares[columns] = np.einsum("ij,ij->j", block, block)
            yield columns, block

    def dense(self, columns: NDArray[np.bool_] | None = None) -> Array:
        """A copy of all the columns or, for a sparse X, of some."""
        if columns is not None:
            return self._centre(self._sparse_rows[:, columns].toarray())[0]
        design = np.empty((self.n_rows, self.n_columns))
        for some, block in self.column_blocks():
            design[:, some] = block
        return design

    def row_gram(self, penalised: bool) -> Array:
        """The rows' Gram matrix, from the columns that are `varying`."""
        check_gram_memory(self.n_rows)
        if self.stays_sparse:
            return self.sparse_row_gram(self.varying(penalised))
        gram = np.zeros((self.n_rows, self.n_rows), order="F")
        for columns, block in self.column_blocks():
            block[:, ~self.varying(penalised, columns)] = 0
            add_row_products(gram, block)
        gram += np.triu(gram, 1).T
        return gram.T

    def sparse_row_gram(self, columns: NDArray[np.bool_]) -> Array:
        rows, means = self._sparse_rows, self.means * columns
        if self.squares[~columns].any():
            rows = rows @ sparse.diags_array(columns.astype(np.float64))
        gram = _mlopt_core.row_products(as_table(rows).rows, as_table(rows.T).rows)
        levels = rows @ means - np.square(means).sum() / 2
        gram -= levels
        gram -= levels[:, None]
        return gram * np.outer(self.roots, self.roots) if self._weighted else gram

    @cached_property
    def _precisions(self) -> Array:
        largest_whole = _mlopt_core.largest_whole(self._given_features)
        return _mlopt_core.column_precisions(self._type_precisions, largest_whole)

    def noise(self, penalised: bool, columns: slice = slice(None)) -> Array:
        """The norms up to which the columns' variation may be no more than rounding.

        A penalty determines every coefficient, so then only the rounding of float64 work counts.
        """
        spreads = np.sqrt(self.squares[columns])
        means = self.means[columns] + self._shift[columns]
        precisions = np.zeros_like(spreads) if penalised else self._precisions[columns]
        sizes = np.hypot(spreads, means * np.sqrt(self._weight))
        return _mlopt_core.rounding_noise(precisions.clip(_CENTRING_ERROR), sizes, spreads)

    def varying(self, penalised: bool, columns: slice = slice(None)) -> NDArray[np.bool_]:
        return self.squares[columns] > self.noise(penalised, columns) ** 2

    def scaled_norms(self, coefficients: Array, penalties: Any) -> Array:
        """Of each row, in the units of `error_estimate`: a column and its penalty have norm 1."""
        squares = np.einsum("ij,ij,j->i", coefficients, coefficients, self.squares)
        return np.asarray(
            np.sqrt(squares + penalties * np.einsum("ij,ij->i", coefficients, coefficients))
        )

    def sizes(self, coefficients: Array, penalties: Any, targets: Array) -> Array:
        """What errors are relative to: the same, unless that is tiny beside the target."""
        least = np.maximum(1e-3 * column_norms(targets), 1e-300)
        return np.maximum(self.scaled_norms(coefficients, penalties), least)

    def intercepts(self, coefficients: Array, targets: Any) -> Array:
        """`targets` selects those that the coefficients are for."""
        means = (self.means + self._shift)[:, None]
        return np.asarray(self.target_means[targets] - times(coefficients, means)[:, 0])

    def report(
        self, targets: Any, coefficients: Array, residuals: Array, **figures: Any
    ) -> LeastSquaresReport:
        found = {
            "coefficients": coefficients,
            "intercepts": self.intercepts(coefficients, targets),
            "residual_squares": column_norms(residuals) ** 2,
        }
        return cast("LeastSquaresReport", found | figures)


def outsized(norms: Array) -> NDArray[np.bool_]:
    """Picks the few columns, such as timestamps, whose norms are 100 times off the median."""
    distances = np.abs(np.log10(norms / np.median(norms)))
    farthest = np.argsort(-distances)[:_MOST_OUTSIZED]
    picked = np.zeros(len(norms), bool)
    picked[farthest] = distances[farthest] > 2
    return picked

"""Least squares with more columns than rows, through the rows' Gram matrix.

With K = XX' + penalty I, the duals solve K a = y. The coefficients are X'a, and the residuals are
the penalty times the duals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from mlopt.linear._centred import ACCEPTED_ERROR, ROUNDING, Array, CentredProblem
from mlopt.linear._products import column_norms, times

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_WORST_CONDITION = 1e10
_WORST_UNREFINED_CONDITION = 1e4


@dataclass(frozen=True, slots=True)
class _Inverse:
    """Of K, for each target's penalty."""

    solve: Callable[[Array], Array]
    least_eigenvalue: float
    condition: float
    method: str


def solve_dual(
    problem: CentredProblem, penalties: Array, targets: Any
) -> LeastSquaresReport | None:
    """None if the rows are dependent or nearly so, or if the columns' units differ greatly."""
    penalised, sides = bool(penalties.any()), problem.targets[:, targets]
    gram = problem.row_gram(penalised)
    # Centring empties the constant direction. Nothing has a part along it, so it can be refilled.
    gram = linalg.blas.dger(
        np.trace(gram) / len(gram), problem.constant, problem.constant, a=gram.T, overwrite_a=True
    )
    inverse = (
        _by_eigenvectors(gram, penalties) if np.ptp(penalties) else _by_cholesky(gram, penalties[0])
    )
    varying = problem.varying(penalised)
    if (
        inverse is None
        or inverse.condition > _WORST_CONDITION
        or inverse.least_eigenvalue < np.square(problem.noise(penalised)[varying]).sum()
    ):
        return None

    duals = inverse.solve(sides)
    coefficients = _combine_rows(problem, duals, varying)
    refinements = 2 * (inverse.condition > _WORST_UNREFINED_CONDITION)
    error = 16 * ROUNDING * inverse.condition
    for _ in range(refinements):
        step = inverse.solve(_residuals(problem, sides, coefficients) - penalties * duals)
        change = _combine_rows(problem, step, varying)
        duals += step
        coefficients += change
        # Rounding X'a also moves the coefficients off the span of the rows, where no step sees it.
        drift = np.linalg.norm(problem.squares + penalties.max()) / np.sqrt(problem.n_rows)
        errors = problem.scaled_norms(change, penalties) + 4 * ROUNDING * drift * column_norms(
            duals
        )
        error = 4 * ROUNDING * np.sqrt(inverse.condition) + np.max(
            errors / problem.sizes(coefficients, penalties, sides)
        )
    if error > ACCEPTED_ERROR:
        return None
    return problem.report(
        targets,
        coefficients,
        np.multiply(duals, penalties, out=duals),
        rank=problem.n_rows - problem.intercept,
        condition=float(np.sqrt(inverse.condition)),
        error_estimate=float(error),
        iterations=refinements,
        method=inverse.method + (", refined against the data" if refinements else ""),
    )


def _by_cholesky(gram: Array, penalty: float) -> _Inverse | None:
    gram[np.diag_indices_from(gram)] += penalty
    norm = linalg.lapack.dlange("1", gram)
    factor, failed = linalg.lapack.dpotrf(gram, overwrite_a=True, clean=False)
    reciprocal = 0.0 if failed else linalg.lapack.dpocon(factor, norm)[0]
    if not reciprocal:
        return None
    return _Inverse(
        lambda sides: linalg.cho_solve((factor, False), sides, check_finite=False),
        reciprocal * norm,
        1 / reciprocal,
        "dual Cholesky",
    )


def _by_eigenvectors(gram: Array, penalties: Array) -> _Inverse:
    """One decomposition serves every penalty. They are positive."""
    eigenvalues, vectors = linalg.eigh(gram, driver="evd", overwrite_a=True)
    eigenvalues = eigenvalues.clip(0)
    least, greatest = eigenvalues[[0, -1]] + penalties.min()
    return _Inverse(
        lambda sides: times(vectors, times(vectors.T, sides) / (eigenvalues[:, None] + penalties)),
        least,
        greatest / least,
        "dual eigendecomposition",
    )


def _combine_rows(problem: CentredProblem, duals: Array, varying: NDArray[np.bool_]) -> Array:
    coefficients = np.empty((duals.shape[1], problem.n_columns))
    if problem.stays_sparse:
        for target, one in enumerate(duals.T):
            coefficients[target] = problem.sparse_transposed_times(one)
    else:
        for columns, block in problem.column_blocks():
            coefficients[:, columns] = times(duals.T, block)
    coefficients[:, ~varying] = 0
    return coefficients


def _residuals(problem: CentredProblem, sides: Array, coefficients: Array) -> Array:
    if problem.stays_sparse:
        return problem.sparse_residuals(sides, coefficients)
    residuals = sides.copy()
    for columns, block in problem.column_blocks():
        residuals -= times(block, coefficients[:, columns].T)
    return residuals

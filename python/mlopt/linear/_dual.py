"""Least squares with more columns than rows, through the rows' Gram matrix."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from mlopt.linear._centred import Array, CentredProblem
from mlopt.linear._products import times

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_ROUNDING = 2.0**-53


def solve_dual(problem: CentredProblem, penalty: float) -> LeastSquaresReport | None:
    """By Cholesky and refinement. None if the rows are dependent, or nearly so."""
    gram, varying, squared_noise = problem.row_gram(penalty)
    # Centring empties the constant direction. Nothing has a part along it, so it can be refilled.
    gram = linalg.blas.dger(
        np.trace(gram) / len(gram), problem.constant, problem.constant, a=gram.T, overwrite_a=True
    )
    gram[np.diag_indices_from(gram)] += penalty
    norm = linalg.lapack.dlange("1", gram)
    factor, failed = linalg.lapack.dpotrf(gram, overwrite_a=True, clean=False)
    reciprocal = 0.0 if failed else linalg.lapack.dpocon(factor, norm)[0]
    if reciprocal < 1e-10 or reciprocal * norm < squared_noise:
        return None

    coefficients = np.zeros((problem.targets.shape[1], problem.n_columns))
    duals, slope = np.zeros_like(problem.targets), problem.targets
    steps = 1 if reciprocal > 1e-4 else 3
    for _ in range(steps):
        step = linalg.cho_solve((factor, False), slope, check_finite=False)
        duals += step
        residuals = _advance(problem, coefficients, step, varying)
        slope = residuals - penalty * duals
    return {
        "coefficients": coefficients,
        "intercepts": problem.intercepts(coefficients),
        "residual_squares": np.square(residuals).sum(axis=0),
        "rank": problem.n_rows - problem.intercept,
        "condition": reciprocal**-0.5,
        "error_estimate": _ROUNDING / (reciprocal if steps == 1 or penalty else reciprocal**0.5),
        "iterations": steps - 1,
        "method": "dual Cholesky" + (", refined against the data" if steps > 1 else ""),
    }


def _advance(problem: CentredProblem, coefficients: Array, step: Array, varying: Any) -> Array:
    """Add a step of the duals to the coefficients, and return the residuals."""
    if problem.stays_sparse:
        coefficients += [problem.sparse_transposed_times(one) for one in step.T]
        return problem.targets - np.array([problem.sparse_times(one) for one in coefficients]).T
    residuals = problem.targets.copy()
    for columns, block in problem.column_blocks():
        coefficients[:, columns] += times(step.T, block) * varying[columns]
        residuals -= times(block, coefficients[:, columns].T)
    return residuals


def solve_by_svd(problem: CentredProblem, penalty: float) -> LeastSquaresReport:
    """For dependent rows. It makes a centred copy of X."""
    design = np.empty((problem.n_rows, problem.n_columns))
    for columns, block in problem.column_blocks():
        design[:, columns] = block
    squares = np.einsum("ij,ij->j", design, design)
    noise = problem.noise(slice(None), squares)
    coefficients = np.zeros((problem.targets.shape[1], problem.n_columns))
    # Largest first, which keeps a QR factorisation accurate when the units differ.
    used = np.argsort(-noise)
    used = used[squares[used] + penalty > noise[used] ** 2]
    singular_values = np.ones(0)
    if len(used) and penalty:
        coefficients[:, used], singular_values = _ridge(design[:, used], problem.targets, penalty)
    elif len(used):
        coefficients[:, used], singular_values = _shortest(
            design[:, used], noise[used], problem.targets
        )
    condition = float(singular_values[0] / singular_values[-1]) if len(singular_values) else 1.0
    return {
        "coefficients": coefficients,
        "intercepts": problem.intercepts(coefficients),
        "residual_squares": np.square(problem.targets - design @ coefficients.T).sum(axis=0),
        "rank": len(singular_values),
        "condition": condition,
        "error_estimate": 8 * _ROUNDING * condition,
        "iterations": 0,
        "method": "SVD" if penalty else "SVD, minimum norm",
    }


def _ridge(design: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
    left, values, right = linalg.svd(design, full_matrices=False, check_finite=False)
    values = values[values > 16 * _ROUNDING * values[0]]
    rank = len(values)
    gains = values / (values**2 + penalty)
    return (targets.T @ left[:, :rank] * gains) @ right[:rank], np.sqrt(values**2 + penalty)


def _shortest(design: Array, noise: Array, targets: Array) -> tuple[Array, Array]:
    """The rank is judged in units of each column's noise, and the norm in the user's units."""
    left, values, right = linalg.svd(design / noise, full_matrices=False, check_finite=False)
    n_rows, n_columns = design.shape
    floor = max(1.0, 0.3 * np.sqrt(n_columns / n_rows)) + 16 * _ROUNDING * values[0]
    rank = max(int(np.count_nonzero(values > floor)), 1)
    wanted = left[:, :rank].T @ targets / values[:rank, None]
    basis, triangle, order = linalg.qr((right[:rank] * noise).T, mode="economic", pivoting=True)
    return (basis @ linalg.solve_triangular(triangle, wanted[order], trans="T")).T, values[:rank]

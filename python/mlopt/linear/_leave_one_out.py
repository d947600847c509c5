"""The leave-one-out residuals of ridge regression for many penalties, from one factorisation."""

import numpy as np
from scipy import linalg

from mlopt.linear._centred import Array, CentredProblem

LARGEST_FACTORISATION = 16_000


def leave_one_out_residuals(problem: CentredProblem, alphas: Array) -> Array:
    """Rows by targets by alphas, each multiplied by the root of its row's weight."""
    size = min(problem.n_rows, problem.n_columns)
    if size > LARGEST_FACTORISATION:
        raise ValueError(
            f"Leave-one-out needs X to have at most {LARGEST_FACTORISATION} rows or columns, "
            f"got {size} or more of each. Pass cv=5 instead."
        )
    return (_from_columns if problem.n_rows > problem.n_columns + 1 else _from_rows)(
        problem, alphas
    )


def _from_columns(problem: CentredProblem, alphas: Array) -> Array:
    """A residual grows by 1 / (1 - leverage) when its row is left out."""
    problem.find_means()
    gram = np.zeros((problem.n_columns, problem.n_columns))
    products = np.zeros((problem.n_columns, problem.targets.shape[1]))
    for rows, block in problem.row_blocks():
        gram += block.T @ block
        products += block.T @ problem.targets[rows]
    # The singular values of a root keep twice the digits that eigenvalues would lose to units.
    norms = np.sqrt(np.diag(gram))
    norms[norms == 0] = 1
    eigenvalues, vectors = linalg.eigh(gram / np.outer(norms, norms), driver="evd")
    _, values, right = linalg.svd(np.sqrt(eigenvalues.clip(0))[:, None] * vectors.T * norms)
    inverses = 1 / (values[:, None] ** 2 + alphas)
    coefficients = (right @ products)[:, :, None] * inverses[:, None, :]

    residuals = np.empty((*problem.targets.shape, len(alphas)))
    for rows, block in problem.row_blocks():
        rotated = block @ right.T
        unexplained = 1 - rotated**2 @ inverses - problem.constant[rows, None] ** 2
        misses = problem.targets[rows, :, None] - np.tensordot(rotated, coefficients, 1)
        residuals[rows] = misses / unexplained[:, None, :]
    return residuals


def _from_rows(problem: CentredProblem, alphas: Array) -> Array:
    """A residual is the dual coefficient over the diagonal of the inverse Gram matrix."""
    gram = np.zeros((problem.n_rows, problem.n_rows))
    for _, block in problem.column_blocks():
        gram += block @ block.T
    # The intercept's direction is not penalised. Lifting it above the rest singles it out.
    gram += (2 * np.trace(gram) or 1) * np.outer(problem.constant, problem.constant)
    eigenvalues, vectors = linalg.eigh(gram, driver="evd")
    penalised = problem.n_rows - problem.intercept
    vectors, inverses = vectors[:, :penalised], 1 / (eigenvalues[:penalised, None].clip(0) + alphas)
    duals = np.tensordot(vectors, (vectors.T @ problem.targets)[:, :, None] * inverses[:, None], 1)
    return np.asarray(duals / (vectors**2 @ inverses)[:, None, :])

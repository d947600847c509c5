"""The leave-one-out residuals of ridge regression for many penalties, from one factorisation."""

import numpy as np
from scipy import linalg

from mlopt import _mlopt_core
from mlopt.linear._centred import Array, CentredProblem
from mlopt.linear._problem import Problem, check_gram_memory
from mlopt.linear._products import times

LARGEST_FACTORISATION = 16_000


def leave_one_out(
    problem: Problem, intercept: bool, alphas: Array, keep: bool
) -> tuple[Array, Array]:
    """The residuals' sums of squares, targets by alphas. With `keep`, also those of each row.

    Each residual is multiplied by the root of its row's weight.
    """
    n_rows, n_columns = problem.weighted.n_rows, problem.table.n_columns
    size = min(n_rows, n_columns)
    if size > LARGEST_FACTORISATION:
        raise ValueError(
            f"Leave-one-out needs X to have at most {LARGEST_FACTORISATION} rows or columns, "
            f"got {size} or more of each. Pass cv=5 instead."
        )
    check_gram_memory(size + problem.n_targets)
    if n_rows > n_columns + 1:
        return _from_columns(problem, intercept, alphas, keep)
    residuals = _from_rows(CentredProblem(problem, intercept), alphas)
    return np.einsum("ijk,ijk->jk", residuals, residuals), residuals


def _from_columns(
    problem: Problem, intercept: bool, alphas: Array, keep: bool
) -> tuple[Array, Array]:
    """A residual grows by 1 / (1 - leverage) when its row is left out."""
    arguments, size = problem.kernel_arguments(), problem.table.n_columns
    moments = _mlopt_core.measure_moments(*arguments, extended=False)
    weight = moments["high"][0, 0]
    means = moments["shift"] + moments["high"][0] / weight
    products = _mlopt_core.centred_products(moments)[1:, 1:]
    if not intercept:
        products, means = products + weight * np.outer(means[1:], means[1:]), 0 * means
    eigenvalues, rotation = _eigenpairs(products[:size, :size])
    inverses = 1 / (eigenvalues[:, None] + alphas)
    turned = times(rotation.T, products[:size, size:])
    coefficients = turned[:, :, None] * inverses[:, None, :]
    return _mlopt_core.leave_one_out(
        *arguments,
        means=means,
        rotation=rotation,
        inverses=inverses,
        coefficients=coefficients.reshape(size, -1),
        constant_leverage=intercept / weight,
        keep=keep,
    )


def _eigenpairs(gram: Array) -> tuple[Array, Array]:
    """The singular values of a root keep twice the digits that eigenvalues would lose to units."""
    norms = np.sqrt(np.diag(gram).clip(0))
    norms[norms == 0] = norms.max() or 1
    if norms.max() < 100 * norms.min():
        eigenvalues, vectors = linalg.eigh(gram, driver="evd")
        return eigenvalues.clip(0), vectors
    eigenvalues, vectors = linalg.eigh(gram / np.outer(norms, norms), driver="evd")
    _, values, right = linalg.svd(np.sqrt(eigenvalues.clip(0))[:, None] * vectors.T * norms)
    return values**2, right.T


def _from_rows(problem: CentredProblem, alphas: Array) -> Array:
    """A residual is the dual coefficient over the diagonal of the inverse Gram matrix."""
    gram, _, _ = problem.row_gram(np.inf)
    # The intercept's direction is not penalised. Lifting it above the rest singles it out.
    gram += (2 * np.trace(gram) or 1) * np.outer(problem.constant, problem.constant)
    eigenvalues, vectors = linalg.eigh(gram, driver="evd")
    penalised = problem.n_rows - problem.intercept
    vectors, inverses = vectors[:, :penalised], 1 / (eigenvalues[:penalised, None].clip(0) + alphas)
    turned = times(vectors.T, problem.targets)[:, :, None] * inverses[:, None]
    duals = times(vectors, turned.reshape(penalised, -1)).reshape(-1, *turned.shape[1:])
    return duals / times(vectors**2, inverses)[:, None, :]

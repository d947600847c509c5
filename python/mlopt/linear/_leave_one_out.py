"""The leave-one-out residuals of ridge regression, with one factorisation for many penalties.

Let A be the Gram matrix of the columns or of the rows, and T'(A + aI)T = I for some penalty a. With
T'T = V diag(m) V', the inverse for a larger penalty b is TV diag(1 / (1 + (b - a) m)) (TV)'. Unlike
the eigenvectors of A itself, that stays accurate beside a column of any size: the directions that
rounding blurs are those that no penalty affects.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from mlopt import _mlopt_core
from mlopt._data import as_table, weighted_rows
from mlopt.linear._centred import ROUNDING, Array, CentredProblem, outsized
from mlopt.linear._orthogonal import GradedQR, RowSpace
from mlopt.linear._problem import Problem, check_gram_memory, check_moments_memory
from mlopt.linear._products import column_norms, times
from mlopt.linear._solve import is_small_if_dense, solve

LARGEST_FACTORISATION = 16_000

_WORST_CONDITION = 1e9
"""Of a matrix that is factorised in float64, so that the residuals keep about six digits."""

_WIDEST_SQUARED_BAND = 1e3
"""Forming T'T puts an error of (b - a) max(m) roundings in every leverage and fitted value. Above
this, V comes from an SVD of T, which takes three times as long and leaves the root of that."""

_LEAST_SLACK = 1e-10
"""A residual is divided by 1 - leverage. Below this, the row is refitted instead."""

type _Unresolved = list[tuple[int, int]]
"""The rows and the penalties, by position, whose residuals are left to rounding."""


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
    if n_rows > n_columns + 1:
        check_moments_memory(problem)
        squares, residuals, unresolved = _from_columns(problem, intercept, alphas, keep)
    else:
        check_gram_memory(size)
        residuals, unresolved = _from_rows(CentredProblem(problem, intercept), alphas)
        squares = np.einsum("ijk,ijk->jk", residuals, residuals)
    for row, position in unresolved:
        found = _refitted_residuals(problem, intercept, alphas[position], row)
        squares[:, position] += found**2
        if keep:
            residuals[row, :, position] = found
    return squares, residuals


def _refitted_residuals(problem: Problem, intercept: bool, alpha: float, row: int) -> Array:
    """By the definition, for a row that alone determines some coefficient."""
    table, given = problem.table, problem.weighted
    numbers = np.arange(table.n_rows) if given.kept is None else np.flatnonzero(given.kept)
    weights = np.zeros(table.n_rows)
    weights[numbers] = 1 if given.weights is None else given.weights
    root, weights[numbers[row]] = np.sqrt(weights[numbers[row]]), 0
    rest = Problem(table, weighted_rows(table, weights), problem.targets, problem.flat)
    report, _ = solve(rest, intercept=intercept, penalties=np.full(problem.n_targets, alpha))
    alone = as_table(table.stored[numbers[row : row + 1]]).rows
    fitted = _mlopt_core.predict_linear(alone, report["coefficients"], report["intercepts"])[0]
    return np.asarray(root * (problem.targets.values[numbers[row]] - fitted))


def _bands(
    alphas: Array, inverse_root: Callable[[float], Array]
) -> Iterator[tuple[NDArray[np.intp], Array, Array]]:
    """For each set of penalties that one T serves: their positions, TV, and the diagonals."""
    waiting = np.argsort(alphas, kind="stable")
    while len(waiting):
        least = alphas[waiting[0]]
        root = inverse_root(least)
        steps = alphas[waiting] - least
        values, vectors = _spectrum(root, steps[-1])
        # A T that leaves out dependent columns holds only while the penalty is too small to matter.
        if root.shape[1] < len(root):
            served = steps <= _WORST_CONDITION * least
        else:
            served = steps * values.max() <= _WORST_CONDITION
        yield waiting[served], times(root, vectors), 1 / (1 + values[:, None] * steps[served])
        waiting = waiting[~served]


def _spectrum(root: Array, largest_step: float) -> tuple[Array, Array]:
    """m and V."""
    square = times(root.T, root)
    if largest_step * np.abs(square).sum(axis=0).max() <= _WIDEST_SQUARED_BAND:
        values, vectors = linalg.eigh(square, driver="evd", overwrite_a=True)
        return values.clip(0), vectors
    _, values, transposed = linalg.svd(root, full_matrices=False)
    return values**2, transposed.T


def _from_columns(
    problem: Problem, intercept: bool, alphas: Array, keep: bool
) -> tuple[Array, Array, _Unresolved]:
    """A residual grows by 1 / (1 - leverage) when its row is left out."""
    arguments, size = problem.kernel_arguments(), problem.table.n_columns
    moments = _mlopt_core.measure_moments(*arguments, extended=False)
    weight = moments["high"][0, 0]
    shift, offsets = moments["shift"], moments["high"][1:, 0] / weight
    products = _mlopt_core.centred_products(moments)[1:, 1 : 1 + size]
    if not intercept:
        means = shift[1:] + offsets
        products += weight * np.outer(means, means[:size])
        shift, offsets = 0 * shift, 0 * offsets
    extended_moments = cache(problem.measure)

    def inverse_root(alpha: float) -> Array:
        root = _plain_inverse_root(products[:size], alpha) if alpha else None
        if root is None:
            root = _mlopt_core.inverse_root(extended_moments(), intercept, alpha)
        return root if root.size else np.zeros((size, 1))

    squares = np.empty((problem.n_targets, len(alphas)))
    residuals = np.empty((problem.weighted.n_rows * keep, *squares.shape))
    unresolved: _Unresolved = []
    for positions, rotation, inverses in _bands(alphas, inverse_root):
        turned = times(rotation.T, products[size:].T)
        path = _mlopt_core.RidgePath(
            offsets=offsets,
            rotation=rotation,
            inverses=inverses,
            coefficients=(turned[:, :, None] * inverses[:, None]).reshape(len(turned), -1),
            constant_leverage=intercept / weight,
            least_slack=_LEAST_SLACK,
        )
        squares[:, positions], residuals[:, :, positions], missed = _mlopt_core.leave_one_out(
            *arguments, shift, path, keep
        )
        unresolved += [(one // len(positions), positions[one % len(positions)]) for one in missed]
    return squares, residuals, unresolved


def _plain_inverse_root(gram: Array, alpha: float) -> Array | None:
    """By Cholesky in float64, with the columns scaled to norm 1. None if that is not accurate."""
    norms = np.sqrt(gram.diagonal().clip(0) + alpha)
    scaled = gram / np.outer(norms, norms)
    np.fill_diagonal(scaled, 1)
    factor, failed = linalg.lapack.dpotrf(scaled.T, overwrite_a=True)
    if failed:
        return None
    inverse = linalg.lapack.dtrtri(factor, overwrite_c=True)[0]
    accurate = np.square(column_norms(inverse)).max() <= _WORST_CONDITION
    return inverse / norms[:, None] if accurate else None


def _from_rows(problem: CentredProblem, alphas: Array) -> tuple[Array, _Unresolved]:
    """With K = XX' + alpha I, a residual is its entry of K^-1 y over that of K^-1's diagonal."""
    residuals = np.zeros((*problem.targets.shape, len(alphas)))
    unresolved: _Unresolved = []
    for chosen in (np.flatnonzero(alphas > 0), np.flatnonzero(alphas == 0)):
        if len(chosen) == 0:
            continue
        outside, bands = _by_eigenvectors(problem, alphas[chosen]) or _by_orthogonal_factors(
            problem, alphas[chosen]
        )
        # A row that others can reproduce has a part outside the span of X, where K is alpha I.
        slack = np.square(column_norms(outside.T))[:, None]
        is_repeated = slack > _LEAST_SLACK**2
        unfitted = is_repeated * times(outside, times(outside.T, problem.targets))
        for some, rotation, inverses in bands:
            positions = chosen[some]
            factors = np.where(is_repeated, alphas[positions], 1.0)
            turned = times(rotation.T, problem.targets)[:, :, None] * inverses[:, None]
            duals = times(rotation, turned.reshape(len(turned), -1)).reshape(-1, *turned.shape[1:])
            diagonal = times(rotation**2, inverses)
            resolved = is_repeated | (diagonal > _LEAST_SLACK * diagonal.max(axis=0))
            divisors = np.where(resolved, factors * diagonal + is_repeated * slack, np.inf)
            duals *= factors[:, None]
            duals += unfitted[:, :, None]
            residuals[:, :, positions] = duals / divisors[:, None]
            unresolved += [(row, positions[one]) for row, one in np.argwhere(~resolved).tolist()]
    return residuals, unresolved


type _RowFactors = tuple[Array, Iterator[tuple[NDArray[np.intp], Array, Array]]]
"""Orthonormal directions that X lacks, or one of zeros; and the bands for the others."""


def _by_eigenvectors(problem: CentredProblem, alphas: Array) -> _RowFactors | None:
    """Of the Gram matrix itself. None if its rounding would show."""
    penalised = bool(alphas.any())
    gram = problem.row_gram(penalised)
    # The intercept's direction is not penalised. Lifting it above the rest singles it out.
    lift = 2 * np.trace(gram) or 1
    gram += lift * np.outer(problem.constant, problem.constant)
    eigenvalues, vectors = linalg.eigh(gram, driver="evd", overwrite_a=True)
    count = problem.n_rows - problem.intercept
    least = eigenvalues[0].clip(0) + alphas.min()
    noise = np.square(problem.noise(penalised)[problem.varying(penalised)]).sum()
    if least <= max(eigenvalues[count - 1] / _WORST_CONDITION, noise) or not problem.squares.any():
        return None
    inverses = 1 / (eigenvalues[:count, None].clip(0) + alphas)
    band = np.arange(len(alphas)), vectors[:, :count], inverses
    return np.zeros((problem.n_rows, 1)), iter([band])


def _by_orthogonal_factors(problem: CentredProblem, alphas: Array) -> _RowFactors:
    space = _row_space(problem, bool(alphas.any()))
    spanned = np.column_stack([space.basis, problem.constant][: 1 + problem.intercept])
    outside = linalg.qr(spanned)[0][:, spanned.shape[1] :] if spanned.size else np.eye(len(spanned))
    nothing = np.zeros((problem.n_rows, 1))
    outside = outside if outside.size else nothing
    if len(space.used) == 0:
        return outside, iter([(np.arange(len(alphas)), nothing, np.ones((1, len(alphas))))])
    columns, identity = GradedQR(space.coordinates.T), np.eye(len(space.coordinates))
    bands = _bands(alphas, lambda alpha: columns.with_penalty(alpha).solve_root(identity))
    return outside, ((some, times(space.basis, root), inverses) for some, root, inverses in bands)


def _row_space(problem: CentredProblem, penalised: bool) -> RowSpace:
    """A large sparse X gives its outsized columns, and a root of the others' Gram matrix."""
    varying = problem.varying(penalised)
    if not problem.stays_sparse or is_small_if_dense(problem) or not varying.any():
        return RowSpace.of_problem(problem, penalised)
    apart = np.zeros_like(varying)
    apart[varying] = outsized(np.sqrt(problem.squares[varying]))
    eigenvalues, vectors = linalg.eigh(problem.sparse_row_gram(varying & ~apart), driver="evd")
    kept = eigenvalues > 64 * ROUNDING * eigenvalues[-1]
    design = np.hstack([problem.dense(apart), vectors[:, kept] * np.sqrt(eigenvalues[kept])])
    noise = 8 * ROUNDING * column_norms(design)
    noise[: apart.sum()] = problem.noise(penalised)[apart]
    return RowSpace.of(design, noise, problem.constant)

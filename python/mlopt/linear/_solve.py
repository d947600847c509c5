"""Chooses the route that suits a problem's shape, and `lstsq`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mlopt import _mlopt_core
from mlopt._base.memory import room_for_blas
from mlopt._base.result import Result
from mlopt.linear._centred import Array, CentredProblem
from mlopt.linear._conjugate_gradients import solve_by_conjugate_gradients
from mlopt.linear._dual import solve_dual
from mlopt.linear._lsqr import solve_by_lsqr
from mlopt.linear._orthogonal import solve_orthogonally
from mlopt.linear._problem import (
    LARGEST_SUCCESSFUL_ERROR,
    AnyProblem,
    Problem,
    by_penalty,
    check_moments_memory,
    problem_of,
    to_result,
)

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport, MomentsState

NARROW = 64
"""Up to this many columns, a fit always keeps its moments."""

LARGEST_WIDE_GRAM = 256
LARGEST_SPARSE_GRAM = 2000
LARGEST_LAST_RESORT = 6000
"""Up to this many columns, a sparse problem that iteration cannot settle is factorised."""


def lstsq(A: Any, b: Any) -> Result:
    """Minimise |Ax - b|^2, and return the x of least norm if several do.

    Parameters
    ----------
    A : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_columns)
    b : array of shape (n_rows,) or (n_rows, n_targets)

    Returns
    -------
    Result
        `x` is float64, of shape (n_columns,) or (n_columns, n_targets). It also has `rank`,
        `condition`, `residual_norm` and `error_estimate`.
    """
    problem = problem_of(A, b, None, ("A", "b"))
    report, _ = solve(problem, intercept=False, penalties=np.zeros(problem.n_targets))
    coefficients = report["coefficients"]
    return to_result(report, problem.flat, x=coefficients[0] if problem.flat else coefficients.T)


def solve(
    problem: AnyProblem,
    *,
    intercept: bool,
    penalties: Array,
    keep_moments: bool = False,
    max_iter: int | None = None,
) -> tuple[LeastSquaresReport, MomentsState | None]:
    """There is a penalty for each target."""
    if not isinstance(problem, Problem):
        return _mlopt_core.provided_least_squares(problem, intercept, penalties, keep_moments)
    n_rows, n_columns = problem.weighted.n_rows, problem.table.n_columns
    is_sparse = problem.table.is_sparse
    if n_columns <= (LARGEST_SPARSE_GRAM if is_sparse else max(n_rows, LARGEST_WIDE_GRAM)):
        return _solve_by_moments(problem, intercept, penalties, keep_moments)

    with room_for_blas(problem.most_bytes()):
        centred = CentredProblem(problem, intercept)
        report = (
            _solve_sparse(centred, penalties, max_iter)
            if is_sparse
            else _solve_wide(centred, penalties)
        )
        if (
            is_sparse
            and max_iter is None
            and not report["error_estimate"] <= LARGEST_SUCCESSFUL_ERROR
        ):
            if n_rows < n_columns and is_small_if_dense(centred):
                report = _solve_wide(centred, penalties)
            elif n_columns <= LARGEST_LAST_RESORT:
                return _solve_by_moments(problem, intercept, penalties, keep_moments)
    return report, problem.measure() if keep_moments else None


def is_small_if_dense(problem: CentredProblem) -> bool:
    """Whether its orthogonal factors take no more than seconds, and a gigabyte."""
    values = problem.n_rows * problem.n_columns
    return values <= 2**25 and values * problem.n_rows <= 2e10


def _solve_by_moments(
    problem: Problem, intercept: bool, penalties: Array, keep_moments: bool
) -> tuple[LeastSquaresReport, MomentsState | None]:
    check_moments_memory(problem)
    arguments = problem.kernel_arguments()
    return _mlopt_core.least_squares(*arguments, intercept, penalties, keep_moments)


def _solve_wide(problem: CentredProblem, penalties: Array) -> LeastSquaresReport:
    """Targets with no penalty go apart, since only for them is rounding left out of the rank."""
    parts = []
    for _, targets in by_penalty(np.sign(penalties)):
        arguments = problem, penalties[targets], targets
        parts.append((targets, solve_dual(*arguments) or solve_orthogonally(*arguments)))
    return _joint_report(parts, len(penalties))


def _solve_sparse(
    problem: CentredProblem, penalties: Array, max_iter: int | None
) -> LeastSquaresReport:
    n_rows, n_columns = problem.n_rows, problem.n_columns
    few_rows = n_rows < n_columns and n_rows**2 * n_columns < 1e10
    parts = []
    for penalty, targets in by_penalty(penalties):
        arguments = problem, penalty, targets, max_iter
        report = (
            (n_rows > LARGEST_WIDE_GRAM and solve_by_conjugate_gradients(*arguments))
            or (few_rows and solve_dual(problem, penalties[targets], targets))
            or solve_by_lsqr(*arguments)
        )
        parts.append((targets, report))
    return _joint_report(parts, len(penalties))


def _joint_report(
    parts: list[tuple[Any, LeastSquaresReport]], n_targets: int
) -> LeastSquaresReport:
    """From the reports for some targets each. The figures are those of the worst."""
    joint = max((report for _, report in parts), key=lambda one: one["error_estimate"]).copy()
    if len(parts) > 1:
        for name in ("coefficients", "intercepts", "residual_squares"):
            joint[name] = np.empty((n_targets, *joint[name].shape[1:]))
            for targets, report in parts:
                joint[name][targets] = report[name]
    return joint

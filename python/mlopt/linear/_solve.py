"""Chooses the route that suits a problem's shape, and `lstsq`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.result import Result
from mlopt.linear._centred import CentredProblem
from mlopt.linear._dual import solve_by_svd, solve_dual
from mlopt.linear._iterative import solve_by_conjugate_gradients, solve_by_lsqr
from mlopt.linear._problem import AnyProblem, Problem, check_gram_memory, problem_of, to_result

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport, MomentsState

NARROW = 64
"""Up to this many columns, a fit always keeps its moments."""

LARGEST_WIDE_GRAM = 256
LARGEST_SPARSE_GRAM = 2000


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
    report, _ = solve(problem, intercept=False, penalty=0.0)
    coefficients = report["coefficients"]
    return to_result(report, problem.flat, x=coefficients[0] if problem.flat else coefficients.T)


def solve(
    problem: AnyProblem,
    *,
    intercept: bool,
    penalty: float,
    keep_moments: bool = False,
    max_iter: int | None = None,
) -> tuple[LeastSquaresReport, MomentsState | None]:
    if not isinstance(problem, Problem):
        return _mlopt_core.provided_least_squares(problem, intercept, penalty, keep_moments)
    n_rows, n_columns = problem.weighted.n_rows, problem.table.n_columns
    is_sparse = problem.table.is_sparse
    if n_columns <= (LARGEST_SPARSE_GRAM if is_sparse else max(n_rows, LARGEST_WIDE_GRAM)):
        check_gram_memory(n_columns + problem.n_targets)
        arguments = problem.kernel_arguments()
        return _mlopt_core.least_squares(*arguments, intercept, penalty, keep_moments)

    centred = CentredProblem(problem, intercept)
    if not is_sparse:
        report = solve_dual(centred, penalty) or solve_by_svd(centred, penalty)
    else:
        few_rows = n_rows < n_columns and n_rows**2 * n_columns < 1e10
        report = (
            (
                n_rows > LARGEST_WIDE_GRAM
                and solve_by_conjugate_gradients(centred, penalty, max_iter)
            )
            or (few_rows and solve_dual(centred, penalty))
            or solve_by_lsqr(centred, penalty, max_iter)
        )
    return report, problem.measure() if keep_moments else None


def for_each_penalty(
    penalties: NDArray[np.float64], solve_with: Callable[[float], LeastSquaresReport]
) -> LeastSquaresReport:
    """Give each target the solution for its own penalty, and report the worst figures."""
    reports = {penalty: solve_with(penalty) for penalty in dict.fromkeys(penalties.tolist())}
    worst = max(reports.values(), key=lambda report: report["error_estimate"])
    for target, penalty in enumerate(penalties.tolist() if len(reports) > 1 else []):
        worst["coefficients"][target] = reports[penalty]["coefficients"][target]
        worst["intercepts"][target] = reports[penalty]["intercepts"][target]
        worst["residual_squares"][target] = reports[penalty]["residual_squares"][target]
    return worst

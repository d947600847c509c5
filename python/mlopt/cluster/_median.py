"""The geometric median."""

from typing import Any

from mlopt import _mlopt_core
from mlopt._base.memory import require_memory
from mlopt._base.parameters import non_negative, whole_number
from mlopt._base.result import Result, build_result
from mlopt._data import as_table, weighted_rows
from mlopt._mlopt_core import MedianOptions, Status
from mlopt._providers import in_memory

_MESSAGES = {
    Status.converged: "The gradient norm is within tol. The optimum is global, by convexity.",
    Status.max_iter: "The gradient norm was still above tol after max_iter iterations.",
    Status.stalled: (
        "The gradient norm is above tol, but no step that float64 can represent lowers it."
    ),
}


def geometric_median(
    X: Any, sample_weight: Any = None, *, tol: float = 1e-8, max_iter: int = 500
) -> Result:
    """Find the point with the least weighted sum of distances to the rows of X.

    The mean minimises the squared distances, so one far row can drag it anywhere. The geometric
    median stays with the majority of the weight.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_columns)
    sample_weight : array of shape (n_rows,), optional
    tol : float, default 1e-8
        The largest `gradient_norm` that counts as success.
    max_iter : int, default 500

    Returns
    -------
    Result
        `x` is the point, in float64, and `fun` the sum of distances. `gradient_norm` is the length
        of the shortest subgradient over the total weight, so it has no units. `row` is the number
        of a row that `x` equals, or None.
    """
    tolerance, max_iter = non_negative("tol", tol), whole_number("max_iter", max_iter)
    X, sample_weight = in_memory(X, sample_weight)
    table = as_table(X)
    require_memory(100 * table.n_columns, f"a search in {table.n_columns} columns")
    rows = weighted_rows(table, sample_weight).rows
    report = _mlopt_core.geometric_median(rows, MedianOptions(max_iter, tolerance))
    return build_result(
        status=report.status,
        messages=_MESSAGES,
        quiet=True,
        x=report.point,
        fun=report.distance,
        history=report.history,
        method="L-BFGS on Weiszfeld steps",
        gradient_norm=report.gradient_norm,
        row=report.row if report.row >= 0 else None,
    )

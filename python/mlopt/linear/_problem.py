"""A validated least-squares problem, and the report of its solution."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mlopt._base.memory import require_memory
from mlopt._base.planes import check_plane_memory
from mlopt._base.result import Result
from mlopt._data import Table, WeightedRows, as_table, as_targets, is_dask, weighted_rows
from mlopt._mlopt_core import Rows, measure_moments
lazy from mlopt.linear._blocks import BlockProblem

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport, MomentsState

LARGEST_SUCCESSFUL_ERROR = 1e-8
MOST_COLUMNS = 16_000

type AnyProblem = Problem | BlockProblem


@dataclass(slots=True)
class Problem:
    table: Table
    weighted: WeightedRows
    targets: Table
    flat: bool
    """Whether y was one-dimensional."""

    @classmethod
    def of(cls, table: Table, y: Any, sample_weight: Any, name: str = "y") -> Problem:
        targets, flat = as_targets(y, table.n_rows, name)
        check_plane_memory(table, targets.n_columns)
        return cls(table, weighted_rows(table, sample_weight), targets, flat)

    @property
    def n_targets(self) -> int:
        return self.targets.n_columns

    def measure(self) -> MomentsState:
        """The moments, in extended precision."""
        check_width(self)
        return measure_moments(*self.kernel_arguments())

    def kernel_arguments(self) -> tuple[Rows, Rows, NDArray[np.float64]]:
        targets = self.targets.rows
        if self.weighted.kept is not None:
            targets = targets.selected(np.flatnonzero(self.weighted.kept))
        return self.weighted.rows, targets, self.table.precisions()


def problem_of(
    X: Any, y: Any, sample_weight: Any, names: tuple[str, str] = ("X", "y")
) -> AnyProblem:
    if not is_dask(X):
        return Problem.of(as_table(X, names[0]), y, sample_weight, names[1])

    return BlockProblem(X, y, sample_weight, names)


def check_width(problem: AnyProblem) -> None:
    n_columns = problem.table.n_columns
    if n_columns > MOST_COLUMNS:
        raise ValueError(
            f"Moments take 16 bytes for each pair of columns, so they are limited to "
            f"{MOST_COLUMNS} columns. X has {n_columns}."
        )
    check_gram_memory(n_columns + problem.n_targets)


def check_gram_memory(size: int) -> None:
    require_memory(24 * size**2, f"the cross-products of {size} rows or columns")


def to_result(
    report: LeastSquaresReport, flat: bool, penalties: Any = 0.0, x: NDArray[Any] | None = None
) -> Result:
    squares, error = report["residual_squares"], report["error_estimate"]
    objective = float(np.sum(squares + penalties * np.square(report["coefficients"]).sum(axis=1)))
    success = error <= LARGEST_SUCCESSFUL_ERROR
    return Result(
        x=x,
        fun=objective,
        success=success,
        status="converged" if success else report.get("status", "stalled"),
        message=(
            "The optimum is global, and the error estimate is within 1e-8."
            if success
            else f"The coefficients may have a relative error of {error:.0e}."
        ),
        n_iter=report["iterations"],
        history=np.array([objective]),
        method=report["method"],
        details={
            "rank": report["rank"],
            "condition": report["condition"],
            "residual_norm": float(np.sqrt(squares[0])) if flat else np.sqrt(squares),
            "error_estimate": error,
        },
    )

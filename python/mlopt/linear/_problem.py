"""A validated least-squares problem, and the report of its solution."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mlopt._mlopt_core import Rows
from mlopt._result import Result
from mlopt._validation import Table, WeightedRows, as_targets, weighted_rows

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

LARGEST_SUCCESSFUL_ERROR = 1e-8


@dataclass(slots=True)
class Problem:
    table: Table
    weighted: WeightedRows
    targets: Table
    flat: bool
    """Whether y was one-dimensional."""

    @classmethod
    def of(cls, table: Table, y: Any, sample_weight: Any, name: str = "y") -> "Problem":
        targets, flat = as_targets(y, table.n_rows, name)
        return cls(table, weighted_rows(table, sample_weight), targets, flat)

    def kernel_arguments(self) -> tuple[Rows, Rows, NDArray[np.float64]]:
        targets = self.targets.rows
        if self.weighted.kept is not None:
            targets = targets.selected(np.flatnonzero(self.weighted.kept))
        return self.weighted.rows, targets, self.table.precisions()


def to_result(
    report: "LeastSquaresReport", flat: bool, penalties: Any = 0.0, x: NDArray[Any] | None = None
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

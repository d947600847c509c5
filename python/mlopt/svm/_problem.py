"""What `LinearSVR` and `SVR` share: the checked problem, its linear solver, and the report."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlopt import _mlopt_core
from mlopt._base.parameters import non_negative, positive
from mlopt._base.planes import check_plane_memory
from mlopt._base.progress import Observer
from mlopt._base.result import Result
from mlopt._columns import Columns
from mlopt._data import Table, WeightedRows, as_table, one_target, weighted_rows
from mlopt._functions import Array
from mlopt._providers import in_memory

_MESSAGES = {
    "converged": "The optimum is global, and the duality gap is within tol.",
    "max_iter": "The iterations ran out before the duality gap was within tol. Raise max_iter.",
    "stopped": "The callback stopped the fit.",
    "stalled": "Rounding keeps the duality gap above tol. Scale X, or lower C.",
}


@dataclass(slots=True)
class Problem:
    table: Table
    weighted: WeightedRows
    targets: Array
    """For the rows of positive weight, less `level`."""
    level: float
    spread: float
    limits: Array
    epsilon: float

    @classmethod
    def of(
        cls, X: Any, y: Any, sample_weight: Any, C: Any, epsilon: Any, intercept: bool
    ) -> Problem:
        C, epsilon = positive("C", C), non_negative("epsilon", epsilon)
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = as_table(X)
        check_plane_memory(table, 1)
        weighted = weighted_rows(table, sample_weight)
        targets = one_target(y, table, weighted)
        sample = np.sort(targets[:: max(1, len(targets) // 256)])
        level = float(sample[len(sample) // 2]) * intercept
        targets = targets - level
        limits = np.full(len(targets), C)
        if weighted.weights is not None:
            limits *= weighted.weights
        spread = float(np.abs(targets).mean()) or 1.0
        return cls(table, weighted, targets, level, spread, limits, epsilon)

    def fields(self, tolerance: float, max_iterations: int) -> dict[str, Any]:
        given = {"targets": self.targets, "limits": self.limits, "epsilon": self.epsilon}
        return given | {
            "spread": self.spread,
            "tolerance": tolerance,
            "max_iterations": max_iterations,
        }

    def solve_linear(
        self, observer: Observer | None, squared: bool, intercept: bool, **limits: Any
    ) -> dict[str, Any]:
        centres = Columns.of(self.weighted).centres(self.table) * intercept
        options = {"centres": centres, "squared": squared, "intercept": intercept}
        report = _mlopt_core.fit_linear_svr(
            self.weighted.rows, observer, **options, **self.fields(**limits)
        )
        report["intercept"] += self.level - (centres * report["plane"]).sum()
        return report


def to_result(report: dict[str, Any]) -> Result:
    status = report["status"]
    if status in ("max_iter", "stalled"):
        warnings.warn(_MESSAGES[status], ConvergenceWarning, stacklevel=3)
    return Result(
        fun=report["objective"],
        success=status == "converged",
        status=status,
        message=_MESSAGES[status],
        n_iter=report["iterations"],
        history=report["history"],
        method=report["method"],
        details={"duality_gap": report["gap"]},
    )

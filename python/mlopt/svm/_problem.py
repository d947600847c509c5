"""`SVR`'s checked problem, its solver for the linear kernel, and its report."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlopt._base.parameters import non_negative, positive
from mlopt._base.planes import check_plane_memory
from mlopt._base.progress import Observer
from mlopt._base.result import Result
from mlopt._data import Table, WeightedRows, as_table, one_target, weighted_rows
from mlopt._functions import Array
from mlopt._mlopt_core import ConvexOptions
from mlopt._providers import in_memory
from mlopt.linear._convex import problem as convex
from mlopt.linear._convex.examples import MemoryExamples
from mlopt.linear._convex.losses import named_loss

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
    C: float
    epsilon: float

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, C: Any, epsilon: Any) -> Problem:
        C, epsilon = positive("C", C), non_negative("epsilon", epsilon)
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = as_table(X)
        check_plane_memory(table, 1)
        weighted = weighted_rows(table, sample_weight)
        targets = one_target(y, table, weighted)
        sample = np.sort(targets[:: max(1, len(targets) // 256)])
        level = float(sample[len(sample) // 2])
        targets = targets - level
        limits = np.full(len(targets), C)
        if weighted.weights is not None:
            limits *= weighted.weights
        spread = float(np.abs(targets).mean()) or 1.0
        return cls(table, weighted, targets, level, spread, limits, C, epsilon)

    def fields(self, tolerance: float, max_iterations: int) -> dict[str, Any]:
        given = {"targets": self.targets, "limits": self.limits, "epsilon": self.epsilon}
        return given | {
            "spread": self.spread,
            "tolerance": tolerance,
            "max_iterations": max_iterations,
        }

    def solve_linear(
        self, observer: Observer | None, tolerance: float, steps: int
    ) -> dict[str, Any]:
        """Predictions are as close as libsvm's only at a far smaller gap, which costs few steps."""
        examples = MemoryExamples(self.table, self.weighted, self.targets)
        loss = named_loss("epsilon_insensitive", self.epsilon)
        problem = convex.Problem(examples, loss, 1, 0, True, self.C)
        options = ConvexOptions(1e-3 * tolerance, steps)
        report = examples.solve(
            problem.objectives(), problem.constant_models(), options, observer, keep_slopes=True
        )
        objective, model = float(report.objectives[0]), report.models[0]
        return {
            "coefficients": -report.row_slopes,
            "plane": model[:-1],
            "intercept": model[-1] + self.level,
            "objective": objective,
            "gap": report.gap,
            "iterations": len(report.history),
            "status": "converged" if report.gap <= tolerance * objective else report.status.name,
            "method": report.method,
            "history": report.history,
        }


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

"""`SVR`'s checked problem, and its solvers for the linear kernel and for the others."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlopt._base.parameters import non_negative, positive
from mlopt._base.planes import check_plane_memory
from mlopt._base.progress import Observer
from mlopt._base.result import Result, build_result
from mlopt._data import Table, WeightedRows, as_table, one_target, weighted_rows
from mlopt._functions import Array
from mlopt._mlopt_core import ConvexOptions, Kernel, Rows, Status, SupportProblem, fit_kernel_svr
from mlopt._providers import in_memory
from mlopt.linear._convex import problem as convex
from mlopt.linear._convex.examples import MemoryExamples
from mlopt.linear._convex.losses import named_loss

_MESSAGES = {
    Status.converged: "The optimum is global, and the duality gap is within tol.",
    Status.max_iter: (
        "The iterations ran out before the duality gap was within tol. Raise max_iter."
    ),
    Status.stopped: "The callback stopped the fit.",
    Status.stalled: "Rounding keeps the duality gap above tol. Scale X, or lower C.",
}


type _Watching = AbstractContextManager[Observer | None]
"""The progress bar is closed before a warning is shown."""


class Solution(NamedTuple):
    dual_coefficients: Array
    intercept: float
    result: Result
    coefficients: Array | None = None
    """For the linear kernel only."""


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

    def solve(
        self,
        rows: Rows,
        kernel: Kernel,
        cache_bytes: int,
        watching: _Watching,
        tolerance: float,
        steps: int,
    ) -> Solution:
        problem = SupportProblem(self.targets, self.limits, self.epsilon, tolerance, steps)
        violation = tolerance * min(max(self.spread * 1e-6, 1), self.spread)
        with watching as observer:
            report = fit_kernel_svr(rows, problem, kernel, violation, cache_bytes, observer)
        result = build_result(
            status=report.status,
            messages=_MESSAGES,
            fun=report.objective,
            n_iter=report.iterations,
            history=report.history,
            method=report.method,
            duality_gap=report.gap,
        )
        return Solution(report.coefficients, report.intercept + self.level, result)

    def solve_linear(self, watching: _Watching, tolerance: float, steps: int) -> Solution:
        """Predictions are as close as libsvm's only at a far smaller gap, which costs few steps."""
        examples = MemoryExamples(self.table, self.weighted, self.targets)
        loss = named_loss("epsilon_insensitive", self.epsilon)
        problem = convex.Problem(examples, loss, 1, 0, True, self.C)
        options = ConvexOptions(1e-3 * tolerance, steps)
        with watching as observer:
            report = examples.solve(
                problem.objectives(), problem.constant_models(), options, observer, keep_slopes=True
            )
        objective, model = float(report.objectives[0]), report.models[0]
        result = build_result(
            status=Status.converged if report.gap <= tolerance * objective else report.status,
            messages=_MESSAGES,
            fun=objective,
            history=report.history,
            method=report.method,
            duality_gap=report.gap,
        )
        return Solution(-report.row_slopes, model[-1] + self.level, result, model[:-1])

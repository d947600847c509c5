"""The Karush-Kuhn-Tucker conditions at a point, each relative to the terms that make it up.

The bounds are treated as further constraints, after the others. At a solution, the objective's
gradient is the sum of the constraints' gradients times their multipliers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from mlopt._functions import Array
from mlopt.constrained._problem import Point, Problem

RESIDUALS = ("stationarity", "feasibility", "multiplier_signs", "complementarity")
_NEARLY_ACTIVE = 1e-3


@dataclass(slots=True)
class Certificate:
    point: Point
    multipliers: Array
    active: NDArray[np.bool_]
    residuals: Array

    @property
    def error(self) -> float:
        return float(self.residuals.max())

    def details(self) -> dict[str, Any]:
        count = len(self.point.values) - 1
        return {
            "multipliers": self.multipliers[:count],
            "bound_multipliers": self.multipliers[count:],
            "active": self.active[:count],
            "active_bounds": self.active[count:],
            **dict(zip(RESIDUALS, self.residuals.tolist(), strict=True)),
            "kkt_residual": self.error,
        }


class Conditions:
    """Everything here is for moves of the variables' own sizes, so it has none of their units."""

    def __init__(self, problem: Problem, point: Point, curvatures: Array | None = None) -> None:
        """`curvatures` may be those of a point nearby."""
        self.point, self.sizes = point, problem.sizes(point.x)
        self.curvatures = (
            problem.curvatures(point, self.sizes / 20) if curvatures is None else curvatures
        )
        self.bends = self.curvatures * self.sizes**2
        self.gradient = point.derivatives[0] * self.sizes
        rows = np.vstack([point.derivatives[1:], np.eye(len(point.x))]) * self.sizes
        self.units = np.abs(rows).max(axis=1)
        self.units[: len(problem.lower)] += self.bends[1:].max(axis=1) / 20
        self.units[self.units == 0] = 1e-300
        self.rows = rows / self.units[:, None]
        values = np.concatenate([point.values[1:], point.x])
        self.above_lower = (
            values - np.concatenate([problem.lower, problem.bounds[0]])
        ) / self.units
        self.below_upper = (
            np.concatenate([problem.upper, problem.bounds[1]]) - values
        ) / self.units
        self.violations = -np.minimum(np.minimum(self.above_lower, self.below_upper), 0)
        self.objective_unit = float((np.abs(self.gradient) + self.bends[0]).max())

    def certificate(self, tol: float) -> Certificate:
        """With the multipliers that suit the point best."""
        best, tried = None, -1
        for reach in (tol, max(tol, _NEARLY_ACTIVE)):
            lower, upper = self.above_lower <= reach, self.below_upper <= reach
            if tried == lower.sum() + upper.sum():
                break
            tried = lower.sum() + upper.sum()
            found = self._judge(self._fit(lower, upper, signed=False), lower, upper)
            if found.residuals[2] > tol >= found.residuals[0]:  # Dependent rows leave a choice.
                signed = self._judge(self._fit(lower, upper, signed=True), lower, upper)
                found = signed if signed.error <= tol else found
            best = found if best is None or found.error < best.error else best
            if best.error <= tol:
                break
        assert best is not None
        return best

    def _fit(self, lower: Any, upper: Any, signed: bool) -> Array:
        active, shares = lower | upper, np.zeros(len(self.rows))
        if not active.any() or self.objective_unit == 0:
            return shares
        columns, wanted = self.rows[active].T, self.gradient / self.objective_unit
        if signed:
            limits = np.where(upper, -np.inf, 0)[active], np.where(lower, np.inf, 0)[active]
            shares[active] = optimize.lsq_linear(columns, wanted, limits, "bvls", tol=1e-14).x
        else:
            shares[active] = linalg.lstsq(columns, wanted, cond=1e-9, check_finite=False)[0]
        return shares * self.objective_unit

    def _judge(self, shares: Array, lower: Any, upper: Any) -> Certificate:
        multipliers, count = shares / self.units, len(self.bends) - 1
        forces = np.abs(shares[:, None] * self.rows)
        pulls = forces.sum(axis=0) + np.abs(multipliers[:count]) @ self.bends[1:]
        # Huge multipliers that cancel must not make everything else look small.
        terms = np.abs(self.gradient) + self.bends[0] + np.minimum(pulls, 100 * self.objective_unit)
        terms += 1e-5 * terms.max() + 1e-300
        weights = np.minimum((forces / terms).max(axis=1), 1)
        wrong = ((shares > 0) & ~lower) | ((shares < 0) & ~upper)
        slack = np.where(lower | upper, np.minimum(self.above_lower, self.below_upper), 0).clip(0)
        # Beside a huge multiplier, a slack or a violation too small to see still moves the optimum.
        misses = slack + np.where(self.violations <= _NEARLY_ACTIVE, self.violations, 0)
        owed = np.abs(shares) * misses / (self.objective_unit or 1) / 10
        residuals = [
            np.max(np.abs(self.gradient - shares @ self.rows) / terms),
            self.violations.max(),
            np.max(weights * wrong),
            max(np.max(weights * slack), owed.max()),
        ]
        return Certificate(
            self.point, multipliers + 0.0, lower | upper, np.nan_to_num(residuals, nan=np.inf) + 0.0
        )

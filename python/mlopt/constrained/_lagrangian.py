"""The method of multipliers. SciPy's L-BFGS-B minimises each augmented Lagrangian."""

import numpy as np
from scipy import optimize

from mlopt._base.progress import Observer
from mlopt._functions import Array
from mlopt.constrained._kkt import Certificate, Conditions
from mlopt.constrained._newton import polish
from mlopt.constrained._problem import Point, Problem
from mlopt.constrained._scales import noticeable

_FARTHEST = 1e15
_LARGEST_PENALTY = 1e9


class _NotFiniteError(Exception):
    """Ends an inner search that has left the functions' domain."""


class MethodOfMultipliers:
    def __init__(self, problem: Problem, start: Point, tol: float, adapt_scales: bool) -> None:
        self.problem, self.tol, self.adapt_scales = problem, tol, adapt_scales
        self.here = Conditions(problem, start)
        self.best = self.here.certificate(tol)
        self.history: list[float] = []
        self.count = len(problem.lower)
        self.multipliers = np.zeros(self.count)
        self.penalty, self.precision, self.reach = 10.0, 1e-2, 4.0
        """The last is the half-width of an inner search's box, in the variables' sizes."""
        self.shaken = False

    def run(self, max_iter: int, observer: Observer | None) -> str:
        idle = 0
        while self.best.error > self.tol or self._rescaled():
            if len(self.history) == max_iter:
                return "max_iter"
            violation, least = self._violation(), self.best.error
            unfinished = self._iterate()
            self.history.append(self.here.point.values[0])
            if observer is not None and observer(
                "multipliers", len(self.history), self.history[-1]
            ):
                return "stopped"
            if np.max(np.abs(self.here.point.x) / self.problem.scales) > _FARTHEST:
                self.best = self.here.certificate(self.tol)
                return "unbounded" if self._violation() <= 1e-4 else "stalled"
            if unfinished:
                continue
            if self._violation() > max(violation / 4, self.tol / 10):
                self.penalty *= 10
            self.precision = max(self.precision / 10, 1e-12)
            idle = 0 if self.best.error < 0.9 * least else idle + 1
            if self.best.error > self.tol and (self.penalty > _LARGEST_PENALTY or idle > 14):
                if self._violation() <= self.tol:
                    return "stalled"
                if self.shaken:
                    self.best = self.here.certificate(self.tol)
                    # At a cusp the constraints cancel too, but the violation goes on shrinking.
                    stuck = self._violation() > 0.8 * violation and self._violation_is_least()
                    return "infeasible" if stuck else "stalled"
                self._shake()
                idle = 0
        return "converged"

    def _violation(self) -> float:
        return float(self.here.violations.max())

    def _iterate(self) -> bool:
        """Returns whether the inner search was cut short by its box or by the functions' domain."""
        before = self.here
        point, multipliers, ending = self._minimise_lagrangian()
        self.here = Conditions(self.problem, point)
        if ending == "box":
            misses = [
                np.max(one.violations * one.units / before.units) for one in (before, self.here)
            ]
            if misses[1] > max(2 * misses[0], 0.5):  # The penalty was too weak to hold it.
                self.here, self.penalty = before, 10 * self.penalty
                return self.penalty <= _LARGEST_PENALTY
        self.reach = (
            self.reach / 5
            if ending == "domain"
            else min(self.reach * (3 if ending == "box" else 1), 100)
        )
        found = self.here.certificate(self.tol)
        if ending == "minimum":
            self.multipliers = multipliers
            if found.error < 0.1 or self.precision < 1e-3 or self._violation() < 1e-2:
                found = self._polished(found)
        self.best = found if found.error <= self.best.error else self.best
        return ending != "minimum" and self.reach > 1e-9

    def _polished(self, found: Certificate) -> Certificate:
        """Newton's method seeks any stationary point, so it may not end far above this one."""
        polished = polish(self.problem, self.here, self.multipliers, found, self.tol)
        owed = np.abs(self.multipliers) @ (self.here.violations * self.here.units)[: self.count]
        ceiling = self.here.point.values[0] + 10 * owed + 1e-3 * self.here.objective_unit
        return polished if polished.point.values[0] <= ceiling else found

    def _minimise_lagrangian(self) -> tuple[Point, Array, str]:
        problem, here, count = self.problem, self.here, self.count
        origin, unit = here.point.x, here.objective_unit or 1.0
        units = np.where(here.units[:count] > 1e-300, here.units[:count], 1)
        shifts = self.multipliers * units / unit / self.penalty
        engaged = (np.minimum(here.above_lower, here.below_upper)[:count] < 0.1) | (shifts != 0)
        bends = here.bends[0] / unit + self.penalty * np.square(here.rows[:count][engaged]).sum(
            axis=0
        )
        steps = here.sizes / np.sqrt(np.maximum(bends, 1e-3) + np.abs(here.gradient) / unit)

        def excess(point: Point) -> Array:
            shifted = point.values[1:] - shifts * units
            return np.asarray(
                (shifted - np.minimum(np.maximum(shifted, problem.lower), problem.upper)) / units
            )

        least, best = np.inf, here.point

        def lagrangian(move: Array) -> tuple[float, Array]:
            nonlocal least, best
            point = problem.at(problem.clipped(origin + steps * move)) if move.any() else here.point
            if not point.finite:
                raise _NotFiniteError
            over = excess(point)
            value = (point.values[0] - here.point.values[0]) / unit + self.penalty / 2 * over @ over
            if value <= least:
                least, best = value, point
            return value, steps * (
                np.append(1 / unit, self.penalty * over / units) @ point.derivatives
            )

        box = self.reach * np.maximum(here.sizes, problem.scales)
        limits = [np.clip(side - origin, -box, box) / steps for side in problem.bounds]
        options = {
            "gtol": self.precision * 1e-2,
            "ftol": 0,
            "maxcor": 30,
            "maxiter": 200 + 10 * len(origin),
            "maxls": 40,
        }
        try:
            optimize.minimize(
                lagrangian,
                np.zeros(len(origin)),
                jac=True,
                method="L-BFGS-B",
                bounds=optimize.Bounds(*limits),
                options=options,
            )
            ending = "box" if np.any(np.abs(best.x - origin) > 0.999 * box) else "minimum"
        except _NotFiniteError:
            ending = "domain"
        return best, -self.penalty * excess(best) * unit / units, ending

    def _violation_is_least(self) -> bool:
        """Whether the violated constraints pull against each other or the bounds, and cancel."""
        here, count = self.here, self.count
        pulls = self.multipliers * here.units[:count]
        net = pulls @ here.rows[:count]
        blocked = np.where(net < 0, here.above_lower[count:], here.below_upper[count:]) <= 1e-9
        return bool(np.abs(net * ~blocked).max() <= 1e-2 * np.abs(pulls).max()) or bool(
            np.all(here.units[:count][pulls != 0] <= 1e-300)
        )

    def _shake(self) -> None:
        """The violation may be stationary without being least, as at the centre of a circle."""
        x = self.here.point.x
        nudge = 0.3 * self.problem.scales * np.random.default_rng(0).uniform(0.5, 1, len(x))
        point = self.problem.at(x + self.problem.inward_steps(x, nudge))
        self.here = Conditions(self.problem, point) if point.finite else self.here
        self.multipliers, self.penalty, self.precision = np.zeros(self.count), 1e3, 1e-3
        self.shaken = True

    def _rescaled(self) -> bool:
        """A far start gives scales too coarse to judge the solution by. This mends them once."""
        problem, x = self.problem, self.best.point.x
        share = float(np.max(np.abs(x) / problem.scales))
        if not self.adapt_scales or share > 1e-2:
            return False
        self.adapt_scales = False
        problem.scales = noticeable(problem, x, problem.scales * max(share, 1e-6), problem.scales)
        self.here = Conditions(problem, problem.at(x))
        self.best = self.here.certificate(self.tol)
        return self.best.error > self.tol

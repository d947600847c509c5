"""Newton's method on the active set, which takes a nearly solved problem to its last digits."""

from typing import Any

import numpy as np
from scipy import linalg

from mlopt._functions import Array
from mlopt.constrained._kkt import Certificate, Conditions
from mlopt.constrained._problem import Problem


def polish(
    problem: Problem, here: Conditions, multipliers: Array, best: Certificate, tol: float
) -> Certificate:
    """`multipliers` are the constraints', and guess the active set. Returns the best point seen."""
    count = len(multipliers)
    sides = np.sign(np.concatenate([multipliers, np.zeros(len(here.sizes))]))
    sides[count:] = (here.above_lower[count:] <= 0) * 1.0 - (here.below_upper[count:] <= 0)
    hessian, length, failures = None, np.inf, 0
    for _ in range(60):
        if hessian is None:
            hessian = _hessian(problem, here, multipliers)
        if not np.isfinite(hessian).all():
            break
        step, shares, sides = _active_step(here, hessian * np.outer(here.sizes, here.sizes), sides)
        before, length = length, float(np.abs(step).max())
        if not length < 3:
            break
        x = problem.clipped(here.point.x + step * here.sizes)
        x = np.where(
            sides[count:] > 0, problem.bounds[0], np.where(sides[count:] < 0, problem.bounds[1], x)
        )
        point, multipliers = problem.at(x), (shares / here.units)[:count]
        if not point.finite:
            break
        here = Conditions(problem, point, here.curvatures if length < 1e-2 else None)
        found = here.certificate(tol)
        gained = found.error < best.error / 2
        failures = 0 if gained else failures + 1
        best = found if found.error < best.error else best
        if best.error < 1e-13 or failures > (0 if best.error <= tol else 4):
            break
        if length > 1e-2 or length > before / 10:
            hessian = None
    return best


def _hessian(problem: Problem, here: Conditions, multipliers: Array) -> Array:
    """The Lagrangian's, by differences of its gradient."""
    weights, x = np.append(1, -multipliers), here.point.x
    rows = np.zeros((len(x), len(x)))
    for variable, step in enumerate(problem.inward_steps(x, 1e-5 * here.sizes)):
        if step != 0:
            moved = x.copy()
            moved[variable] += step
            rows[variable] = (
                weights @ (problem.at(moved).derivatives - here.point.derivatives) / step
            )
    return (rows + rows.T) / 2


def _active_step(here: Conditions, hessian: Array, sides: Array) -> tuple[Array, Array, Array]:
    """Correct the active set until the step keeps every limit and the multipliers' signs are right.

    `sides` is 1 for a row held at its lower limit, -1 at its upper, and 0 for a free one.
    """
    fixed = here.above_lower + here.below_upper <= 0
    sides = np.where(fixed, 1, sides)
    for attempt in range(12):
        step, shares = _newton_step(here, hessian, sides)
        moves = here.rows @ step
        misses = np.minimum(here.above_lower + moves, here.below_upper - moves) * (sides == 0)
        pushes = np.where(fixed, 0, shares * sides) / (np.abs(shares).max() or 1)
        adding, dropping = misses < -1e-10, pushes < -1e-9
        if attempt == 11 or not (adding.any() or dropping.any()):
            break
        if attempt >= 4:  # Changing many at once can cycle.
            adding &= misses == misses.min()
            dropping &= (pushes == pushes.min()) & ~adding.any()
        sides = np.where(adding, np.where(here.above_lower + moves < 0, 1, -1), sides * ~dropping)
    return step, shares, sides


def _newton_step(here: Conditions, hessian: Array, sides: Any) -> tuple[Array, Array]:
    """Dependent rows get the least multipliers. Negative curvature is turned over."""
    held = sides != 0
    wanted = np.where(sides > 0, -here.above_lower, here.below_upper)[held]
    left, values, right = np.linalg.svd(here.rows[held])
    rank = int(np.count_nonzero(values > 1e-9))
    inverse, free = right[:rank].T / values[:rank] @ left[:, :rank].T, right[rank:].T
    step = inverse @ wanted
    if free.size:
        bends, directions = linalg.eigh(free.T @ hessian @ free, check_finite=False)
        bends = np.maximum(
            np.abs(bends), max(1e-14 * np.abs(bends).max(), 1e-12 * here.objective_unit, 1e-300)
        )
        basis = free @ directions
        step = step - basis @ (basis.T @ (here.gradient + hessian @ step) / bends)
    shares = np.zeros(len(sides))
    shares[held] = inverse.T @ (here.gradient + hessian @ step)
    return step, shares

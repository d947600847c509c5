"""The variables' scales. Each rule follows a change of units, so the verdict does not."""

from typing import Any

import numpy as np

from mlopt._functions import Array
from mlopt.constrained._problem import Point, Problem, given_scales


def start(problem: Problem, x: Array, x_scale: Any, name: str) -> Point:
    """Set the problem's scales, and evaluate it at x."""
    values = problem.values(x)
    if not np.isfinite(values).all():
        raise ValueError(f"fun and the constraints must be finite at {name}.")
    if x_scale is not None:
        problem.scales = given_scales(x_scale, len(x))
        return problem.at(x)
    width = problem.bounds[1] - problem.bounds[0]
    nearest = np.min([np.where(side == 0, np.inf, np.abs(side)) for side in problem.bounds], axis=0)
    scales = np.where(x != 0, np.abs(x), np.where(nearest < 1e15, nearest, 0))
    known = scales > 0
    scales = np.where(known, np.minimum(scales, np.where(width > 0, width, np.inf)), 1)
    problem.scales = noticeable(problem, x, scales, np.full(len(x), max(1.0, scales.max())))
    if not known.all():
        problem.scales = np.where(known, problem.scales, _from_functions(problem, problem.at(x)))
    return problem.at(x)


def noticeable(problem: Problem, x: Array, scales: Array, limits: Array) -> Array:
    """Enlarge any scale that is too small to change the objective, up to its limit."""
    value, scales = problem.values(x)[0], scales.copy()
    for variable in np.flatnonzero(scales < limits).tolist():
        wanted = 1e-6
        while scales[variable] < limits[variable]:
            step = problem.inward_steps(x, scales)[variable]
            change = abs(problem.probe(x, variable, step)[0] - value)
            if not change <= wanted * abs(value) or abs(step) < scales[variable]:
                break
            if change == 0 and scales[variable] > 1e-6 * limits[variable]:
                break  # The objective does not depend on it.
            scales[variable], wanted = min(10 * scales[variable], limits[variable]), 1e-2
    return scales


def _from_functions(problem: Problem, point: Point) -> Array:
    """For variables that start at 0: the median of the distances that the functions suggest."""
    bends = problem.curvatures(point, 1e-3 * problem.scales)
    sides = np.abs([point.values[1:] - problem.lower, point.values[1:] - problem.upper])
    distances = np.append(abs(point.values[0]), np.where(sides > 0, sides, np.inf).min(axis=0))[
        :, None
    ]
    slopes = np.abs(point.derivatives)
    slopes[slopes < 1e-7 * bends * problem.scales] = 0
    linear = distances / slopes
    hints = np.vstack([np.minimum(linear, np.sqrt(distances / bends)), (slopes / bends)[:1]])
    usable = [column[(column > 0) & (column < np.inf)] for column in hints.T]
    return np.array([np.exp(np.median(np.log(one))) if len(one) else 1.0 for one in usable])

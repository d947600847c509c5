"""Large sparse problems by conjugate gradients on the normal equations.

A small gradient proves nothing until the matrix's inverse is bounded. Where no penalty does that,
a random problem, the probe, is solved alongside: it has a part along every eigenvector, so the
norm of its solution measures the inverse, and it cannot be solved unless the rank is full.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from mlopt import _mlopt_core
from mlopt.linear._centred import ACCEPTED_ERROR, ROUNDING, Array, CentredProblem
from mlopt.linear._products import column_norms

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_TOLERANCE = 1e-14
"""By which `sparse_ridge` shrinks each gradient."""

_PROBE_MISS = 1e-5
"""An eigenvector that the solver has not seen would leave about 1 of the probe unsolved."""

type _Found = tuple[Array, Array, Array, int]
"""The coefficients, the residuals, the errors in the scaled units, and the iterations."""


def solve_by_conjugate_gradients(
    problem: CentredProblem, penalty: float, targets: Any, max_iter: int | None
) -> LeastSquaresReport | None:
    """None unless the error is known to be small."""
    sides, limit = problem.targets[:, targets], max_iter or 1000
    n_varying = int(problem.varying(penalty > 0).sum())
    if not penalty and problem.n_rows <= n_varying:
        # After a quarter as many steps as there are rows, a factorisation is quicker.
        found = _interpolate(problem, sides, min(limit, problem.n_rows // 4))
    else:
        found = _solve_scaled(problem, penalty, sides, limit)
    if found is None:
        return None
    coefficients, residuals, errors, steps = found
    error = float(np.max(errors / problem.sizes(coefficients, penalty, sides)))
    error += problem.sum_rounding
    if not error <= ACCEPTED_ERROR:
        return None
    return problem.report(
        targets,
        coefficients,
        residuals,
        # Conjugate gradients gain a factor of e^2 in about as many steps as the condition number.
        condition=max(2 * steps / -math.log(_TOLERANCE), 1.0),
        error_estimate=error,
        iterations=steps,
        method="conjugate gradients",
        rank=None if penalty else min(n_varying, problem.n_rows - problem.intercept),
    )


def _solve_scaled(
    problem: CentredProblem, penalty: float, sides: Array, limit: int
) -> _Found | None:
    """For a unique solution, with the columns scaled to norm 1."""
    varying = problem.varying(penalty > 0)
    norms = np.sqrt(problem.squares + penalty) * varying
    scales = np.where(varying, norms, np.inf)
    # Every eigenvalue is at least the penalty, which suffices unless some columns are large.
    typical = np.sqrt(np.square(norms).sum() / max(int(varying.sum()), 1))
    probed = not penalty or norms.max() * typical * _TOLERANCE > penalty * ACCEPTED_ERROR / 20
    right_sides = [problem.sparse_transposed_times(side) * varying for side in sides.T]
    if probed:
        right_sides.insert(0, norms * np.random.default_rng(0).normal(size=len(norms)))
    solutions, steps, gradients = _mlopt_core.sparse_ridge(
        *(problem.features, problem.means, scales**2, penalty, np.array(right_sides), limit),
        ACCEPTED_ERROR / ROUNDING if probed else np.inf,
    )
    if len(steps) < len(right_sides):
        return None
    coefficients = solutions[int(probed) :]
    residuals = problem.sparse_residuals(sides, coefficients)
    # The solver's own gradients miss the rounding of its right sides, which grows with the rows.
    for target, one in enumerate(residuals.T):
        gradient = problem.sparse_transposed_times(one) - penalty * coefficients[target]
        gradients[probed + target] = gradient
    gradients *= varying
    rounding = 4 * ROUNDING * (column_norms(sides) + problem.scaled_norms(coefficients, penalty))
    if not probed:
        errors = (column_norms(gradients.T) + typical * rounding) * norms.max() / penalty
        return coefficients, residuals, errors, int(steps.max())

    probe = solutions[0]
    noise = np.linalg.norm(problem.noise(penalty > 0) * probe)
    energy = (probe * right_sides[0]).sum()
    # The second test finds a probe that lies along columns which are dependent but for rounding.
    if np.linalg.norm(gradients[0] / scales) > _PROBE_MISS or noise**2 > energy:
        return None
    # The probe may have little of the weakest direction. The Rayleigh quotient makes up for that
    # if the direction stands out, and otherwise the margin of 32 does, 39 times in 40.
    length = np.linalg.norm(probe * norms)
    inverse = max(length, length**2 / energy) if energy else length
    bounds = 32 * inverse * column_norms((gradients[1:] / scales).T)
    # The product of the probe's solution and a gradient is the error along a random direction.
    # That is below a thousandth of the whole error once in a thousand times.
    samples = 1e3 * np.abs(np.einsum("ij,j->i", gradients[1:], probe))
    errors = np.minimum(bounds, samples) + inverse * rounding
    return coefficients, residuals, errors, int(steps.max())


def _interpolate(problem: CentredProblem, sides: Array, limit: int) -> _Found | None:
    """For independent rows and no penalty. Scaled columns would give another norm's minimum."""
    varying = problem.varying(False)
    probe = np.random.default_rng(0).normal(size=problem.n_rows)
    probe -= problem.constant * (problem.constant * probe).sum()
    sides = np.column_stack([probe, sides])
    right_sides = np.array([problem.sparse_transposed_times(side) for side in sides.T])
    diagonal = np.where(varying, 1.0, np.inf)
    solutions, steps, _ = _mlopt_core.sparse_ridge(
        problem.features, problem.means, diagonal, 0.0, right_sides, limit, np.inf
    )
    residuals = problem.sparse_residuals(sides, solutions)
    misses = column_norms(residuals)
    inverse = np.linalg.norm(solutions[0])
    # Rows that differ only by rounding could be fitted too, with huge coefficients.
    if misses[0] > _PROBE_MISS or np.linalg.norm(problem.noise(False)[varying]) * inverse > 0.1:
        return None
    misses += 4 * ROUNDING * problem.scaled_norms(solutions, 0.0)
    return (
        solutions[1:],
        residuals[:, 1:],
        4 * np.sqrt(problem.squares.max()) * inverse * misses[1:],
        int(steps.max()),
    )

"""Least squares for sparse problems whose Gram matrix would be too large."""

import math
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from mlopt import _mlopt_core
from mlopt.linear._centred import Array, CentredProblem

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_ITERATION_LIMIT = 7


def solve_by_conjugate_gradients(
    problem: CentredProblem, penalty: float, max_iter: int | None
) -> LeastSquaresReport | None:
    """On the normal equations. None unless the error is known to be within 1e-10.

    The gradient over the penalty bounds the error. With no penalty, it is measured on a random
    problem, solved alongside. That also shows the columns to be independent if its known answer is
    found, or the rows if it is fitted exactly.
    """
    squares, generator = problem.sparse_squares, np.random.default_rng(0)
    noise = problem.noise(slice(None), squares)
    varying = squares + penalty > noise**2
    wide = not penalty and problem.n_rows <= varying.sum()
    # Scaled columns would give the least norm in other units.
    diagonal = np.where(varying, 1.0 if wide else squares + penalty, np.inf)
    limit, targets = max_iter or 1000, list(problem.targets.T)
    if wide:
        limit = min(limit, problem.n_rows // 4)  # By then a factorisation is quicker.
        probe = generator.normal(size=problem.n_rows)
        targets.append(probe - problem.constant * (problem.constant * probe).sum())
    elif not penalty:
        sizes = np.sqrt(np.where(varying, diagonal, 1))
        known = generator.normal(size=problem.n_columns) * varying / sizes
        targets.append(problem.sparse_times(known))

    sides = np.array([problem.sparse_transposed_times(target) for target in targets])
    system = problem.features, problem.means, diagonal, penalty
    solutions, steps, residuals = _mlopt_core.sparse_ridge(*system, sides, limit)
    lengths = np.linalg.norm(solutions, axis=1).clip(1e-300)
    if penalty:
        error = np.max(residuals / penalty / lengths)
    elif wide:
        misses = targets[-1] - problem.sparse_times(solutions[-1])
        # Rows that differ only by rounding could be fitted too, with huge coefficients.
        error = np.abs(misses).max() if np.linalg.norm(noise) * lengths[-1] < 0.1 else np.inf
    else:
        error = np.abs((solutions[-1] - known) * sizes).max()
    if not error <= 1e-10 or (not penalty and steps.max() == limit):
        return None
    return _report(
        problem,
        solutions[: problem.targets.shape[1]],
        # Conjugate gradients gain a factor of e^2 in about as many steps as the condition number.
        condition=max(2 * float(steps.max()) / -math.log(1e-14), 1.0),
        error_estimate=max(float(error), 2.0**-53),
        iterations=int(steps.max()),
        method="conjugate gradients",
        rank=None if penalty else min(int(varying.sum()), problem.n_rows - problem.intercept),
    )


def solve_by_lsqr(
    problem: CentredProblem, penalty: float, max_iter: int | None
) -> LeastSquaresReport:
    """Runs to the rounding level. From a zero start, it finds the minimum-norm solution."""
    products = problem.sparse_times, problem.sparse_transposed_times
    design = LinearOperator((problem.n_rows, problem.n_columns), *products, dtype=np.float64)
    options = {"atol": 1e-14, "btol": 1e-14, "conlim": 1e14, "iter_lim": max_iter or 10_000}
    runs = [lsqr(design, target, np.sqrt(penalty), **options) for target in problem.targets.T]
    return _report(
        problem,
        np.array([run[0] for run in runs]),
        condition=max(_condition(run) for run in runs),
        error_estimate=max(_error(run) for run in runs),
        iterations=max(run[2] for run in runs),
        method="LSQR",
        status="max_iter" if any(run[1] == _ITERATION_LIMIT for run in runs) else "stalled",
        rank=None,
    )


def _report(problem: CentredProblem, coefficients: Array, **figures: Any) -> LeastSquaresReport:
    residuals = problem.targets - np.array([problem.sparse_times(one) for one in coefficients]).T
    found = {
        "coefficients": coefficients,
        "intercepts": problem.intercepts(coefficients),
        "residual_squares": np.square(residuals).sum(axis=0),
    }
    return cast("LeastSquaresReport", found | figures)


def _condition(run: tuple[Any, ...]) -> float:
    """LSQR's estimate is in the Frobenius norm, which grows with each iteration."""
    iterations, condition = run[2], run[6]
    return float(max(condition / max(iterations, 1), 1))


def _error(run: tuple[Any, ...]) -> float:
    """The gradient, or the residual if that gives less, over the least singular value."""
    _, _, iterations, _, residual, norm, condition, gradient, length, _ = run
    if iterations == 0 or length == 0:
        return 0.0
    inverse = condition / norm
    return float(
        max(min(gradient * inverse, residual) * inverse / length, 2.0**-53 * _condition(run))
    )

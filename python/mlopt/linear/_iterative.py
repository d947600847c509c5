"""Least squares for sparse problems whose Gram matrix would be too large."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from mlopt import _mlopt_core
from mlopt.linear._centred import Array, CentredProblem

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_ITERATION_LIMIT = 7


def solve_iteratively(
    problem: CentredProblem, penalty: float, max_iter: int | None
) -> "LeastSquaresReport":
    """Runs to the rounding level. From a zero start, LSQR finds the minimum-norm solution."""
    rows, roots = problem.sparse_rows(), problem.roots

    def forward(vector: Array) -> Any:
        return roots * (rows @ vector - (problem.means * vector).sum())

    def backward(vector: Array) -> Any:
        return rows.T @ (roots * vector) - problem.means * (roots * vector).sum()

    def report(coefficients: Array, **figures: Any) -> Any:
        residuals = problem.targets - np.array([forward(one) for one in coefficients]).T
        return figures | {
            "coefficients": coefficients,
            "intercepts": problem.intercepts(coefficients),
            "residual_squares": np.square(residuals).sum(axis=0),
            "rank": None,
        }

    if penalty > 0:
        sides = [backward(target) for target in problem.targets.T]
        coefficients, figures = _conjugate_gradients(problem, rows, sides, penalty, max_iter)
        if figures["error_estimate"] <= 1e-10:
            return cast("LeastSquaresReport", report(coefficients, **figures))

    design = LinearOperator(rows.shape, forward, backward, dtype=np.float64)
    options = {"atol": 1e-14, "btol": 1e-14, "conlim": 1e14, "iter_lim": max_iter or 10_000}
    runs = [lsqr(design, target, np.sqrt(penalty), **options) for target in problem.targets.T]
    found = report(
        np.array([run[0] for run in runs]),
        condition=max(_condition(run) for run in runs),
        error_estimate=max(_error(run) for run in runs),
        iterations=max(run[2] for run in runs),
        method="LSQR",
        status="max_iter" if any(run[1] == _ITERATION_LIMIT for run in runs) else "stalled",
    )
    return cast("LeastSquaresReport", found)


def _conjugate_gradients(
    problem: CentredProblem, rows: Any, sides: list[Array], penalty: float, max_iter: int | None
) -> tuple[Array, dict[str, Any]]:
    """On the scaled normal equations. The gradient over the penalty bounds the error."""
    weights = problem.roots**2
    squares = rows.power(2).T @ weights - weights.sum() * problem.means**2
    system = problem.features, problem.means, squares.clip(0) + penalty, penalty
    runs = [_mlopt_core.sparse_ridge(*system, side, max_iter or 1000) for side in sides]
    solutions, steps, errors = map(np.array, zip(*runs, strict=True))
    error = np.max(errors / np.linalg.norm(solutions, axis=1).clip(1e-300), initial=2.0**-53)
    iterations = int(steps.max())
    # Conjugate gradients gain a factor of e^2 in about as many steps as the condition number.
    condition = max(2 * iterations / -np.log(1e-14), 1.0)
    return solutions, {
        "condition": condition,
        "error_estimate": float(error),
        "iterations": iterations,
        "method": "conjugate gradients",
    }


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

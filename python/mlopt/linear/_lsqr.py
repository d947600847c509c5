"""Large sparse problems with dependent or ill-conditioned columns, by LSQR.

From a zero start, LSQR finds the least norm in the units that it works in. So every column is
scaled to norm 1, except that those in some dependence share one scale, which keeps the user's norm
among them. A few outsized ones among those are scaled too, and the norm is put right afterwards.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, lsqr

from mlopt.linear._centred import ROUNDING, Array, CentredProblem, outsized
from mlopt.linear._orthogonal import DISTURBANCES, GradedQR
from mlopt.linear._products import column_norms

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_TOLERANCE = 1e-14
"""Any nearer the rounding level, LSQR takes the rounding of a dependence for a direction."""

_NEGLIGIBLE = 1e-3
"""Estimates of a relative error are to first order, and mean nothing above this."""

_ITERATION_LIMIT = 7
"""SciPy's code for that reason to stop."""


class _ScaledSystem:
    """The design over sqrt(penalty) I, with each column divided by its scale."""

    def __init__(self, problem: CentredProblem, penalty: float, scales: Array, limit: int) -> None:
        self.problem, self.penalty, self.scales, self._limit = problem, penalty, scales, limit
        self._root = np.sqrt(penalty)
        height = problem.n_rows + (problem.n_columns if penalty else 0)
        products = self._times, self._transposed_times
        self.matrix = LinearOperator((height, problem.n_columns), *products, dtype=np.float64)
        self.inverse = 1.0
        """The norm of the pseudo-inverse, as far as the solves so far have explored it."""
        self.is_explored = True
        """False if a direction was found that is not null, but too weak to solve for."""
        self.condition, self.iterations, self.converged = 1.0, 0, True

    def _times(self, vector: Array) -> Array:
        coefficients = vector / self.scales
        fitted = self.problem.sparse_times(coefficients)
        return np.concatenate([fitted, self._root * coefficients]) if self.penalty else fitted

    def _transposed_times(self, vector: Array) -> Array:
        products = self.problem.sparse_transposed_times(vector[: self.problem.n_rows])
        if self.penalty:
            products += self._root * vector[self.problem.n_rows :]
        return products / self.scales

    def _padded(self, side: Array) -> Array:
        return np.pad(side, (0, self.matrix.shape[0] - len(side)))

    def solve(self, side: Array, tolerance: float = _TOLERANCE, transposed: bool = False) -> Array:
        matrix, side = (self.matrix.T, side) if transposed else (self.matrix, self._padded(side))
        options = {"atol": tolerance, "btol": tolerance, "conlim": 0, "iter_lim": self._limit}
        solution, reason, steps, _, _, norm, condition, *_ = lsqr(matrix, side, **options)
        self.converged &= reason != _ITERATION_LIMIT
        self.iterations = max(self.iterations, steps)
        if norm:
            # These are Frobenius norms, which grow with each step. An exact first step gives none.
            self.inverse = max(self.inverse, condition / norm)
            self.condition = max(self.condition, condition / steps)
        return np.asarray(solution)

    def coefficients(self, sides: Array) -> Array:
        return np.array([self.solve(side) for side in sides.T]) / self.scales

    def null_part(self, vector: Array) -> tuple[Array, float]:
        """A vector's projection on the null space, and its error. Smaller entries are set to 0."""
        least = 64 * ROUNDING * float(np.abs(vector).max())
        # The first solve stops at a residual that a weak direction may lie under.
        for tolerance in (_TOLERANCE, 10 * _TOLERANCE):
            vector = vector - self.solve(self.matrix @ vector, tolerance)
            image = float(np.linalg.norm(self.matrix @ vector))
            error = least + 4 * self.inverse * image
            if np.abs(vector).max() <= min(error, _NEGLIGIBLE):
                return np.zeros_like(vector), error
        noise = self.problem.noise(False) / self.scales + 16 * ROUNDING
        self.is_explored &= bool(image <= least + np.linalg.norm(noise * vector))
        return np.where(np.abs(vector) > min(error, _NEGLIGIBLE), vector, 0), error

    def probe(self) -> Array:
        """A random null vector. Finding it explores all the other directions."""
        start = np.random.default_rng(0).normal(size=len(self.scales)) * np.isfinite(self.scales)
        return self.null_part(start)[0]

    def errors(self, coefficients: Array, sides: Array) -> Array:
        """For each target, in this system's units: the lesser of the bounds from the gradient and
        from the residual, and what rounding adds. That of the sums over the rows grows with their
        number, and moves the coefficients along the null space, where neither bound sees it."""
        sizes = column_norms(sides) + self.problem.scaled_norms(coefficients, 0.0)
        found = self.problem.sum_rounding * sizes
        solutions = coefficients * np.where(np.isfinite(self.scales), self.scales, 0)
        for target, side in enumerate(sides.T):
            residuals = self._padded(side) - self.matrix @ solutions[target]
            residual, gradient = map(np.linalg.norm, (residuals, self.matrix.T @ residuals))
            found[target] += min(self.inverse * (gradient + ROUNDING * residual), residual)
        return np.asarray(2 * self.inverse * found)


def solve_by_lsqr(
    problem: CentredProblem, penalty: float, targets: Any, max_iter: int | None
) -> LeastSquaresReport:
    """Runs to the rounding level."""
    sides, limit = problem.targets[:, targets], max_iter or 10_000
    varying = problem.varying(penalty > 0)
    norms = np.where(varying, np.sqrt(problem.squares + penalty), np.inf)
    unit = _ScaledSystem(problem, 0.0, np.where(varying, np.sqrt(problem.squares), np.inf), limit)
    dependent = np.flatnonzero(unit.probe() * unit.converged)
    scales, apart = norms.copy(), dependent
    if len(dependent):
        far = outsized(norms[dependent])
        scales[dependent[~far]], apart = np.median(norms[dependent]), dependent[far]
    system = _ScaledSystem(problem, penalty, scales, limit)
    coefficients = system.coefficients(sides)

    # A target need not explore every direction, so a probe must have.
    is_sure = unit.converged and unit.is_explored
    if not penalty:
        is_sure = is_sure and not _has_direction_of_noise(unit)
    elif len(apart) or not is_sure:
        is_sure = not system.probe().any()
    else:
        system.inverse = max(
            system.inverse, min(unit.inverse, norms[varying].max(initial=0) / np.sqrt(penalty))
        )
    own_errors = system.errors(coefficients, sides)
    # The weak directions lie among the small columns, so the largest ratio would overstate this.
    ratios = np.append(norms[varying] / scales[varying], 1)
    errors = own_errors * np.sqrt(np.square(ratios).mean()).clip(1)
    if not penalty:
        errors = np.maximum(errors, unit.errors(coefficients, sides))
        if len(apart):
            coefficients, added = _shorten(system, coefficients, own_errors, apart)
            errors += added
    error = float(np.max(errors / problem.sizes(coefficients, penalty, sides)))
    if not error < _NEGLIGIBLE and len(dependent):
        # The norms differ too much for one scale. The best fit matters more than the least norm.
        coefficients = _ScaledSystem(problem, penalty, norms, limit).coefficients(sides)
    return problem.report(
        targets,
        coefficients,
        problem.sparse_residuals(sides, coefficients),
        condition=system.condition,
        error_estimate=error + ROUNDING if is_sure and error < _NEGLIGIBLE else np.inf,
        iterations=system.iterations,
        method="LSQR",
        status="stalled" if system.converged and unit.converged else "max_iter",
        rank=None,
    )


def _has_direction_of_noise(unit: _ScaledSystem) -> bool:
    """Whether LSQR would fit columns that are dependent but for their rounding."""
    noise = unit.problem.noise(False) / unit.scales
    if unit.inverse * noise.max() < 1:
        return False
    # Inverse iteration finds the weakest direction.
    weakest = unit.solve(np.random.default_rng(0).normal(size=unit.problem.n_rows))
    weakest = unit.solve(unit.solve(weakest, transposed=True))
    return bool(np.linalg.norm(unit.matrix @ weakest) < np.linalg.norm(noise * weakest))


def _shorten(
    system: _ScaledSystem, coefficients: Array, errors: Array, apart: NDArray[np.intp]
) -> tuple[Array, Array]:
    """The coefficients of least norm in the user's units, and the errors that the step adds."""
    scales = system.scales[:, None]
    directions, error, tilt = _null_directions(system, apart)
    if not error < _NEGLIGIBLE:
        return coefficients, np.full(len(coefficients), np.inf)

    def shortest(start: Array, directions: Array) -> Array:
        steps = directions / scales
        factors = GradedQR.of_unsorted(steps)
        found = start.T - steps @ factors.solve_root(factors.orthonormal.T @ start.T)
        # The factors round the zeros of a direction, which the normal equations keep.
        found -= steps @ factors.solve_root(factors.solve_transposed_root(steps.T @ found))
        return np.asarray(found.T)

    def disturbance(entries: NDArray[np.bool_]) -> Array:
        """Random on those entries, with columns of norm about 1."""
        return np.asarray(normal(entries.shape) * entries / np.sqrt(entries.sum(axis=0)))

    normal = np.random.default_rng(0).standard_normal
    found, moves = shortest(coefficients, directions), np.zeros(len(coefficients))
    for _ in range(DISTURBANCES):
        disturbed = shortest(
            coefficients + np.outer(errors, disturbance(np.isfinite(scales)) / scales),
            directions + error * disturbance(directions != 0),
        )
        moves = np.maximum(moves, system.problem.scaled_norms(disturbed - found, 0.0))
    return found, 8 * moves + tilt * system.problem.scaled_norms(found - coefficients, 0.0)


def _null_directions(system: _ScaledSystem, apart: NDArray[np.intp]) -> tuple[Array, float, float]:
    """Where the step to the user's least norm lies. The two norms differ only in the columns
    `apart`, so that is the span of those columns' projections on the null space.

    Returns a basis of unit vectors, the error of their entries, and how far they may be turned
    within the null space. The error is infinite if some column's projection is lost in rounding.
    """

    def projected(vectors: Iterable[Array]) -> tuple[Array, float]:
        parts, errors = zip(*map(system.null_part, vectors), strict=True)
        found, error = np.array(parts).T, max(errors)
        return found, error if np.abs(found).max(axis=0).min() > 16 * error else np.inf

    directions, error = projected(np.eye(1, len(system.scales), column)[0] for column in apart)
    # These combinations are independent, and those that the other columns have no part in, as with
    # a repeated timestamp, come apart. Their rounding must not stand for such a part.
    others = directions.copy()
    others[apart] = 0
    directions = directions @ linalg.svd(others, full_matrices=False)[2].T
    directions[np.abs(directions) <= 16 * error] = 0
    triangle, order = linalg.qr(directions, mode="r", pivoting=True)
    directions = directions[:, order[np.abs(triangle.diagonal()) > 16 * error]]
    if directions.size == 0:
        return directions, np.inf, np.inf
    # A duration has a share s in the dependence between its start and end. Its projection has
    # length s and its own entry is s^2, which only a projection at full length resolves.
    lengths = column_norms(directions)
    directions, final_error = projected((directions / lengths).T)
    return directions, final_error, error / lengths.min()

"""Wide least squares by orthogonal factors, for dependent rows and columns of very unequal size.

An SVD of X would lose every direction that is 1e16 times weaker than the strongest, as all are
beside a timestamp. Each step here disturbs a column only in proportion to its own size. Householder
QR does so for a matrix's rows if they are sorted by size and its columns are pivoted (Cox and
Higham, "Stability of Householder QR factorization for weighted least squares problems", 1998).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from mlopt._base.memory import require_memory
from mlopt.linear._centred import ROUNDING, Array, CentredProblem
from mlopt.linear._problem import by_penalty
from mlopt.linear._products import column_norms, times

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_TIER_RATIO = 1e3

_DISTURBANCE = 64 * ROUNDING
"""The error estimate is how far the coefficients move when each column is disturbed by this."""

DISTURBANCES = 4
"""Random ones, of which the worst counts. Any one may all but miss the weakest direction."""


@dataclass(frozen=True, slots=True)
class RowSpace:
    """Some columns as `basis @ coordinates`, without the directions that are only their noise."""

    basis: Array
    """Orthonormal columns, as many as the rank."""
    coordinates: Array
    used: NDArray[np.intp]
    """Which columns those are: the ones that vary, in the order that `GradedQR` needs."""
    condition: float
    """With the columns scaled to their noise."""
    inherited: Array
    """For each column, the rounding of larger ones that its coordinates may hold."""

    @classmethod
    def of_problem(cls, problem: CentredProblem, penalised: bool) -> RowSpace:
        shape = problem.n_rows, problem.n_columns
        require_memory(32 * shape[0] * shape[1], f"dense copies of {shape[0]} x {shape[1]} values")
        design = problem.dense()
        return cls.of(design, problem.noise(penalised), problem.constant)

    @classmethod
    def of(cls, design: Array, noise: Array, constant: Array) -> RowSpace:
        norms = column_norms(design)
        used = np.argsort(-norms)
        used = used[norms[used] > noise[used]]
        if len(used) == 0:
            return cls(np.zeros((len(design), 0)), np.zeros((0, 0)), used, 1.0, np.zeros(0))
        design, norms, noise = design[:, used], norms[used], noise[used]
        left, values = _left_singular(design / noise)
        rank = np.clip(_above_noise(values, design.shape), 1, len(design) - constant.any())
        basis = _leading_span(design, noise, left, values[:rank])
        coordinates = times(basis.T, design)
        turn, order, inherited = _staircase(coordinates, norms, noise)
        condition = float(values[0] / values[rank - 1])
        coordinates = coordinates[: turn.shape[1], order]
        return cls(times(basis, turn), coordinates, used[order], condition, inherited[order])


def _left_singular(matrix: Array) -> tuple[Array, Array]:
    """All the left singular vectors, and the values. It overwrites the matrix."""
    if matrix.shape[1] > len(matrix):
        triangle = linalg.qr(matrix.T, mode="raw", overwrite_a=True, check_finite=False)[1]
        matrix = triangle.T
    left, values, _ = linalg.svd(matrix, check_finite=False)
    return left, values


def _leading_span(design: Array, noise: Array, left: Array, values: Array) -> Array:
    """The span of the left singular vectors of `design / noise` that go with these values.

    An SVD tilts it by the rounding of the largest of those columns, which is much for a column far
    from the origin. A Newton step leaves only what each column's own rounding causes.
    """
    kept, rest = np.hsplit(left, [len(values)])
    if rest.size == 0:
        return kept
    lost = times(rest.T, design) / noise / noise
    tilt = times(lost, times(kept.T, design).T) / values**2
    return np.asarray(linalg.qr(kept + times(rest, tilt), mode="economic", check_finite=False)[0])


def _above_noise(values: Array, shape: tuple[int, ...]) -> int:
    """Counts the singular values that noise of norm 1 in each column cannot account for."""
    floor = max(1.0, 0.3 * np.sqrt(shape[1] / shape[0])) + 16 * ROUNDING * values[0]
    return int(np.count_nonzero(values > floor))


def _staircase(matrix: Array, norms: Array, noise: Array) -> tuple[Array, NDArray[np.intp], Array]:
    """Turns a matrix so that each tier of columns, from the largest, fills only the leading rows.

    What a tier leaves in the other rows is its noise, which is set to zero: that of a repeated
    timestamp would pass for a column as large as the ordinary ones.

    Rounding also tilts a tier's directions, the weakest most. A smaller column that lies along
    them, as a duration does along its start and end, inherits that as noise.

    Returns the rotation to the rows that are filled, an order that puts last the columns which add
    no direction to a tier, and the inherited noise.
    """
    turn, filled, first = np.eye(len(matrix)), 0, 0
    surplus, inherited = np.zeros(len(norms), bool), np.zeros(len(norms))
    while filled < len(matrix) and first < len(norms):
        end = int(np.count_nonzero(norms * _TIER_RATIO >= norms[first]))
        if end == len(norms) and np.count_nonzero(~surplus[first:]) >= len(matrix) - filled:
            filled = len(matrix)  # The last tier fills the rest as it stands.
            break
        scales = (noise + inherited)[first:end]
        left, values = _left_singular(matrix[filled:, first:end] / scales)
        matrix[filled:, first:] = times(left.T, matrix[filled:, first:])
        turn[:, filled:] = times(turn[:, filled:], left)
        added = _above_noise(values, (len(matrix), end - first))
        matrix[filled + added :, first:end] = 0
        # A direction is a combination of the tier's columns, and so of their roundings.
        rows = matrix[filled : filled + added]
        combinations = rows[:, first:end] / scales / values[:added, None] ** 2 / scales
        tilts = column_norms((combinations * (16 * ROUNDING * norms + inherited)[first:end]).T)
        inherited[end:] += column_norms(tilts[:, None] * rows[:, end:])
        pivots = linalg.qr(
            matrix[filled : filled + max(added, 1), first:end], mode="r", pivoting=True
        )[1]
        surplus[first + pivots[added:]] = True
        filled, first = filled + added, end
        spent = end + np.flatnonzero(column_norms(matrix[filled:, end:]) < inherited[end:])
        matrix[filled:, spent], surplus[spent] = 0, True
    return turn[:, :filled], np.argsort(surplus, kind="stable"), inherited


class GradedQR:
    """`matrix = orthonormal @ root`, where the root is a triangle with its columns reordered.

    The rows must come largest first, but with those that depend on larger or equal ones last.
    """

    def __init__(self, matrix: Array, rows: Any = slice(None)) -> None:
        """`rows` puts them in that order."""
        ordered, self._triangle, self._pivots = linalg.qr(
            matrix[rows], mode="economic", pivoting=True, check_finite=False
        )
        self.orthonormal = np.empty_like(ordered)
        self.orthonormal[rows] = ordered

    @classmethod
    def of_unsorted(cls, matrix: Array) -> GradedQR:
        return cls(matrix, np.argsort(-column_norms(matrix.T)))

    @property
    def root(self) -> Array:
        return np.asarray(self._triangle[:, np.argsort(self._pivots)])

    def with_penalty(self, penalty: float) -> GradedQR:
        """Its root's Gram matrix is this one's, plus the penalty times the identity."""
        return GradedQR.of_unsorted(
            np.vstack([self.root, np.sqrt(penalty) * np.eye(len(self._pivots))])
        )

    def solve_root(self, sides: Array) -> Array:
        solved = linalg.solve_triangular(self._triangle, sides, check_finite=False)
        return np.asarray(solved[np.argsort(self._pivots)])

    def solve_transposed_root(self, sides: Array) -> Array:
        sides = sides[self._pivots]
        return np.asarray(linalg.solve_triangular(self._triangle, sides, "T", check_finite=False))


def solve_orthogonally(
    problem: CentredProblem, penalties: Array, targets: Any
) -> LeastSquaresReport:
    """It makes dense copies of X."""
    space = RowSpace.of_problem(problem, bool(penalties.any()))
    sides = problem.targets[:, targets]
    coefficients, errors = np.zeros((len(penalties), problem.n_columns)), np.zeros(len(penalties))
    residuals = sides
    if len(space.used):
        inside = times(space.basis.T, sides)
        outside = sides - times(space.basis, inside)
        found = _ridge(space.coordinates, inside, penalties)
        coefficients[:, space.used] = found
        residuals = outside + times(space.basis, inside - times(space.coordinates, found.T))
        change = np.zeros_like(coefficients)
        for seed in range(DISTURBANCES):
            disturbed = _disturbed_ridge(space, inside, column_norms(residuals), penalties, seed)
            change[:, space.used] = disturbed - found
            errors = np.maximum(errors, problem.scaled_norms(change, penalties))
    errors /= problem.sizes(coefficients, penalties, sides)
    return problem.report(
        targets,
        coefficients,
        residuals,
        rank=space.basis.shape[1],
        condition=space.condition,
        error_estimate=float(errors.max()) + _DISTURBANCE,
        iterations=0,
        method="SVD" if penalties.any() else "SVD, minimum norm",
    )


def _ridge(design: Array, sides: Array, penalties: Array, slopes: Array | None = None) -> Array:
    """The least-norm solution of [design, sqrt(penalty) I] z = side starts with the coefficients.

    `slopes` are added to the right sides of the normal equations.
    """
    columns = GradedQR(design.T)
    reduced = np.empty_like(sides)
    for penalty, chosen in by_penalty(penalties):
        whole = columns.with_penalty(penalty)
        top, wanted = whole.orthonormal[: len(design)], sides[:, chosen]
        if slopes is not None:
            wanted = wanted + whole.solve_root(
                times(top.T, times(columns.orthonormal.T, slopes[:, chosen]))
            )
        reduced[:, chosen] = times(top, whole.solve_transposed_root(wanted))
    return times(columns.orthonormal, reduced).T


def _disturbed_ridge(
    space: RowSpace, sides: Array, misfits: Array, penalties: Array, seed: int
) -> Array:
    """A disturbed column also meets the residuals, of norms `misfits`, in the directions where its
    coordinates are zero or missing."""
    normal = np.random.default_rng(seed).standard_normal
    design, scale = space.coordinates, _DISTURBANCE / np.sqrt(len(sides))
    amounts = scale * column_norms(design) + space.inherited / np.sqrt(len(sides))
    design = design + normal(design.shape) * amounts * (design != 0)
    sides = sides + scale * normal((len(sides), 1)) * (column_norms(sides) + misfits)
    return _ridge(design, sides, penalties, np.outer(amounts * normal(len(amounts)), misfits))

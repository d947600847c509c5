"""A validated least-squares problem, and the report of its solution."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mlopt._base.memory import require_memory
from mlopt._base.planes import check_plane_memory
from mlopt._base.result import Result, build_result
from mlopt._data import Table, WeightedRows, as_table, as_targets, weighted_rows
from mlopt._mlopt_core import Rows, Status, measure_moments, product_columns
from mlopt._providers import DASK, in_memory, provider_of
lazy from mlopt.linear._blocks import BlockProblem

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport, MomentsState

LARGEST_SUCCESSFUL_ERROR = 1e-8
MOST_COLUMNS = 16_000

type AnyProblem = Problem | BlockProblem


@dataclass(slots=True)
class Problem:
    table: Table
    weighted: WeightedRows
    targets: Table
    flat: bool
    """Whether y was one-dimensional."""

    @classmethod
    def of(cls, table: Table, y: Any, sample_weight: Any, name: str = "y") -> Problem:
        targets, flat = as_targets(y, table.n_rows, name)
        check_plane_memory(table, targets.n_columns)
        return cls(table, weighted_rows(table, sample_weight), targets, flat)

    @property
    def n_targets(self) -> int:
        return self.targets.n_columns

    def most_bytes(self, n_penalties: int = 1) -> int:
        """More than any route allocates: sixteen dense copies of X and of each penalty's fits."""
        n_rows, n_columns = self.table.n_rows, self.table.n_columns
        return 128 * (n_rows * n_columns + (n_rows + n_columns) * self.n_targets * n_penalties)

    def measure(self) -> MomentsState:
        """The moments, in extended precision."""
        check_width(self)
        return measure_moments(*self.kernel_arguments())

    def kernel_arguments(self) -> tuple[Rows, Rows, NDArray[np.float64]]:
        targets = self.targets.rows
        if self.weighted.kept is not None:
            targets = targets.selected(np.flatnonzero(self.weighted.kept))
        return self.weighted.rows, targets, self.table.precisions()


def problem_of(
    X: Any, y: Any, sample_weight: Any, names: tuple[str, str] = ("X", "y")
) -> AnyProblem:
    if provider_of(X) is DASK:
        return BlockProblem(X, y, sample_weight, names)
    X, y, sample_weight = in_memory(X, y, sample_weight)
    return Problem.of(as_table(X, names[0]), y, sample_weight, names[1])


def by_penalty(penalties: NDArray[np.float64]) -> list[tuple[float, Any]]:
    """Each distinct penalty, with what selects its targets: a slice if it has them all."""
    order = np.argsort(penalties, kind="stable")
    values, starts = np.unique(penalties[order], return_index=True)
    groups = np.split(order, starts[1:]) if len(values) > 1 else [slice(None)]
    return list(zip(values.tolist(), groups, strict=True))


def check_width(problem: AnyProblem) -> None:
    n_columns = problem.table.n_columns
    if n_columns > MOST_COLUMNS:
        raise ValueError(
            f"Moments take 16 bytes for each pair of columns, so they are limited to "
            f"{MOST_COLUMNS} columns. X has {n_columns}."
        )
    check_moments_memory(problem)


def check_moments_memory(problem: AnyProblem) -> None:
    n_columns, n_targets = problem.table.n_columns, problem.n_targets
    n_bytes = 24 * (n_columns + n_targets) * product_columns(n_columns, n_targets)
    require_memory(n_bytes, f"the cross-products of {n_columns} + {n_targets} columns")


def check_gram_memory(size: int) -> None:
    require_memory(24 * size**2, f"the cross-products of {size} rows")


def _message(status: Status, error: float) -> str:
    if status is Status.converged:
        return "The optimum is global, and the error estimate is within 1e-8."
    amount = f"a relative error of {error:.0e}" if error < 1 else "no correct digits"
    advice = (
        "Ridge needs fewer iterations with a larger alpha, and max_iter sets their limit."
        if status is Status.max_iter
        else "Some columns are nearly dependent: drop one, or fit Ridge with a larger alpha."
    )
    return f"The coefficients may have {amount}. {advice}"


def to_result(
    report: LeastSquaresReport, flat: bool, penalties: Any = 0.0, x: NDArray[Any] | None = None
) -> Result:
    squares, error = report["residual_squares"], report["error_estimate"]
    coefficients = report["coefficients"]
    objective = float(
        np.sum(squares + penalties * np.einsum("ij,ij->i", coefficients, coefficients))
    )
    success = error <= LARGEST_SUCCESSFUL_ERROR
    status = Status.converged if success else Status[report.get("status", "stalled")]
    return build_result(
        status=status,
        messages={status: _message(status, error)},
        quiet=True,
        x=x,
        fun=objective,
        n_iter=report["iterations"],
        history=np.array([objective]),
        method=report["method"],
        rank=report["rank"],
        condition=report["condition"],
        residual_norm=float(np.sqrt(squares[0])) if flat else np.sqrt(squares),
        error_estimate=error,
    )

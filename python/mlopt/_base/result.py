"""The report that every solver returns."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from mlopt._base.storage import Stored, public
from mlopt._mlopt_core import Status

_PACKAGE = (f"{Path(__file__).parents[1]}/",)
_UNREMARKABLE = ("converged", "stopped", "running")

type Outcome = Status | Literal["running"]
"""How a solver ended, or that it has not: within a callback, or between a stream's batches."""


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Stored):
    """What a solver found, and how good it is.

    Attributes
    ----------
    x : ndarray or None
        The solution of a solver function. Estimators keep theirs in their fitted attributes.
    fun : float
        The objective at the solution.
    success : bool
        Whether the problem's measure of optimality is met. On a non-convex problem, whether the
        method's stopping rule is.
    status : str
        "converged", "max_iter", "stopped" (by the callback), "stalled" (by rounding),
        "diverged" or "separable" (there is no optimum). Within a callback it is "running".
    message : str
        The status in words.
    n_iter : int
        Steps taken.
    history : ndarray
        The objective after each step.
    method : str
        The method that was really used.
    details : dict
        Figures particular to the problem, such as `gradient_norm`. Each is also an attribute.
    """

    x: NDArray[np.float64] | None = None
    fun: float
    success: bool
    status: str
    message: str
    n_iter: int
    history: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    method: str
    details: dict[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["details"][name]
        except KeyError:
            raise AttributeError(f"This Result has no attribute {name!r}.") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.details]

    def __repr__(self) -> str:
        fields = {
            "status": f"{self.status} (success={self.success})",
            "message": self.message,
            "method": self.method,
            "x": self.x,
            "fun": self.fun,
            "n_iter": self.n_iter,
            **self.details,
        }
        return aligned_lines({name: value for name, value in fields.items() if value is not None})


def build_result[Kind: Outcome](
    *,
    status: Kind,
    messages: Mapping[Kind, str],
    fun: float,
    history: NDArray[np.float64],
    method: str,
    n_iter: int | None = None,
    x: NDArray[np.float64] | None = None,
    quiet: bool = False,
    **details: Any,
) -> Result:
    """From a solver's report. A failure warns, unless the user stopped it or `quiet` is set."""
    name, message = status.name if isinstance(status, Status) else "running", messages[status]
    if not (quiet or name in _UNREMARKABLE):
        warn(message, ConvergenceWarning)
    return Result(
        x=x,
        fun=fun,
        success=name == "converged",
        status=name,
        message=message,
        n_iter=len(history) if n_iter is None else n_iter,
        history=history,
        method=method,
        details=details,
    )


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the user's own line, however deep the call."""
    warnings.warn(message, category, skip_file_prefixes=_PACKAGE)


def aligned_lines(fields: dict[str, Any]) -> str:
    """One `name: value` line for each field, with long arrays abridged."""
    width = max(map(len, fields))
    return "\n".join(f"{name:>{width}}: {_brief(value)}" for name, value in fields.items())


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=6, threshold=6, max_line_width=200)
    return f"{value:.8g}" if isinstance(value, float) else str(value)

"""Ridge regression."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mlopt._base.parameters import non_negative, one_of, whole_number
from mlopt._base.storage import public
from mlopt._data import as_floats
from mlopt.linear._model import PenalisedLeastSquares

if TYPE_CHECKING:
    from mlopt._mlopt_core import LeastSquaresReport

_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


@public
class Ridge(PenalisedLeastSquares):
    """Minimises the weighted squared error plus `alpha` times the coefficients' squared norm.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default 1.0
    fit_intercept : bool, default True
        The intercept is not penalised.
    statistics : bool, default False
        Keep the moments, for `partial_fit`, even with more than 64 columns.
    max_iter : int, optional
        For the iterative solver, which large sparse problems use. The default is 10,000.
    positive : bool, default False
        True is not supported.
    copy_X, tol, solver, random_state
        Accepted for compatibility, and change nothing. The shape of X chooses the solver, and
        every solver runs to the rounding level.

    Attributes
    ----------
    coef_ : float64 ndarray of shape (n_features_in_,) or (n_targets, n_features_in_)
    intercept_ : float or ndarray of shape (n_targets,)
    n_iter_ : int
        Iterations of the iterative solver, or steps of refinement. At least 1.
    solver_ : str
        The method that was used.
    moments_ : Moments or None
    result_ : Result
    """

    n_iter_: int
    solver_: str
    _flattens_one_target = True

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        statistics: bool = False,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.statistics = statistics
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def _penalties(self, n_targets: int) -> NDArray[np.float64]:
        one_of("solver", self.solver, *_SOLVERS)
        non_negative("tol", self.tol)
        if self.max_iter is not None:
            whole_number("max_iter", self.max_iter)
        alphas = checked_alphas("alpha", self.alpha)
        if len(alphas) not in (1, n_targets):
            raise ValueError(
                f"alpha must be one number, or one for each of the {n_targets} targets, "
                f"got {len(alphas)}."
            )
        return np.zeros(n_targets) + alphas

    def _own_attributes(self, report: LeastSquaresReport) -> dict[str, Any]:
        return {"n_iter_": max(report["iterations"], 1), "solver_": report["method"]}


def checked_alphas(name: str, alphas: Any) -> NDArray[np.float64]:
    values = as_floats(name, alphas)[0].astype(np.float64).ravel()
    for wrong in values[~((values >= 0) & (values < np.inf))][:1].tolist():
        non_negative(name, wrong)
    return values

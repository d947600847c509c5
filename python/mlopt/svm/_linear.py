"""Linear support vector regression."""

from typing import Any, Self

import numpy as np

from mlopt._base.parameters import flag, one_of, positive, whole_number
from mlopt._base.planes import PlaneModel, only_plane
from mlopt._base.progress import Callback, observing
from mlopt._base.scores import Regressor
from mlopt._base.storage import public
from mlopt._functions import Array
from mlopt.svm._problem import Problem, to_result


@public
class LinearSVR(Regressor, PlaneModel):
    """Minimises |coef_|^2 / 2 plus `C` times the weighted sum of the errors beyond `epsilon`.

    Parameters
    ----------
    epsilon : float, default 0
    tol : float, default 1e-4
        The duality gap that is allowed, as a share of the objective.
    C : float, default 1
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}
    fit_intercept : bool, default True
        The intercept is not penalised.
    max_iter : int, default 10,000
        Newton steps and epochs.
    verbose, callback
    intercept_scaling, dual, random_state
        Accepted for compatibility, and change nothing.

    Attributes
    ----------
    coef_ : float64 ndarray of shape (n_features_in_,)
    intercept_ : ndarray of shape (1,)
    n_iter_ : int
    result_ : Result
        It also has `duality_gap`, which bounds how far `fun` is above the optimum.
    """

    n_iter_: int

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 10_000,
        callback: Callback | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit until the duality gap is within `tol`."""
        loss = one_of("loss", self.loss, "epsilon_insensitive", "squared_epsilon_insensitive")
        intercept, squared = flag("fit_intercept", self.fit_intercept), loss.startswith("squared")
        tolerance, max_iter = positive("tol", self.tol), whole_number("max_iter", self.max_iter, 0)
        problem = Problem.of(X, y, sample_weight, self.C, self.epsilon, intercept)
        with observing("LinearSVR", self.verbose, self.callback) as observer:
            report = problem.solve_linear(
                observer, squared, intercept, tolerance=tolerance, max_iterations=max_iter
            )
        self._adopt(
            problem.table.n_columns,
            problem.table.names,
            coef_=report["plane"],
            intercept_=np.array([report["intercept"]]),
            n_iter_=max(report["iterations"], 1),
            result_=to_result(report),
        )
        return self

    def predict(self, X: Any) -> Array:
        """The fitted values, in float64."""
        return only_plane(self._plane_values(X))

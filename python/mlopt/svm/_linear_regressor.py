"""Linear support vector regression."""

from typing import Any, Self

from mlopt._base.parameters import flag, non_negative, one_of, positive
from mlopt._base.progress import Callback
from mlopt._base.storage import public
from mlopt.linear._convex.estimator import ConvexRegressor
from mlopt.linear._convex.examples import examples_of
from mlopt.linear._convex.losses import named_loss
from mlopt.linear._convex.problem import Problem


@public
class LinearSVR(ConvexRegressor):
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
        name = one_of("loss", self.loss, "epsilon_insensitive", "squared_epsilon_insensitive")
        loss = named_loss(name, non_negative("epsilon", self.epsilon))
        intercept, C = flag("fit_intercept", self.fit_intercept), positive("C", self.C)
        options = self._solver_options()
        problem = Problem(
            examples_of(X, y, sample_weight, classify=False), loss, 1, 0, intercept, C
        )
        report = self._solve(problem, options, problem.constant_models())
        result = problem.result(report)
        self._adopt_models(problem, report.models, result, n_iter_=max(result.n_iter, 1))
        return self

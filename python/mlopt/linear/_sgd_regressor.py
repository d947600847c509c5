"""Linear regression by stochastic gradient descent."""

from typing import Any, Self

from mlopt._base.progress import Callback
from mlopt._base.storage import public
from mlopt._providers import in_memory
from mlopt.linear._convex.estimator import ConvexRegressor
from mlopt.linear._convex.examples import MemoryExamples
from mlopt.linear._convex.losses import FOR_NUMBERS
from mlopt.linear._sgd import StochasticModel


@public
class SGDRegressor(ConvexRegressor, StochasticModel):
    """Minimises the weighted mean loss plus `alpha` times a penalty, with no need to scale X.

    Parameters
    ----------
    loss : {"squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"}
    penalty : {"l2", "l1", "elasticnet", None}, default "l2"
        Half the squared norm, the L1 norm, or `l1_ratio` of the second and the rest of the first.
    alpha, l1_ratio, epsilon, fit_intercept
        The intercept is not penalised.
    learning_rate : {"auto", "constant", "optimal", "invscaling", "adaptive", "pa1", "pa2"}
        "auto" takes its steps from the data, and in `fit` lets a quicker solver finish. The others
        are scikit-learn's schedules.
    eta0, power_t, average
        For those schedules only. Setting one where it has no effect warns.
    max_iter : int, default 1000
        Epochs, and the steps of the solver that finishes.
    tol : float or None, default 1e-3
        With "auto", the duality gap that is allowed, as a share of the objective. Otherwise,
        the gain that `n_iter_no_change` epochs must bring. None makes all `max_iter` epochs.
    early_stopping, validation_fraction, n_iter_no_change
        Stop when the score on held-out rows has not risen by `tol` for that many epochs.
    shuffle, random_state, warm_start, verbose, callback

    Attributes
    ----------
    coef_ : float64 ndarray of shape (n_features_in_,)
    intercept_ : ndarray of shape (1,)
    n_iter_ : int
    t_ : float
        The rows times the iterations, plus 1.
    result_ : Result
        It also has `duality_gap`, which bounds how far `fun` is above the optimum, and the same
        number as `gap_estimate`.
    """

    _LOSSES = FOR_NUMBERS
    _DEFAULT_POWER = 0.25

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 1e-4,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        callback: Callback | None = None,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.average = average
        self.callback = callback

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit until the duality gap is within `tol`, or until a named schedule stops improving."""
        self._fit((X, y, sample_weight), coef_init, intercept_init)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one epoch over these rows, going on from the last call."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = self._table_to_continue(X)
        self._partial_fit(MemoryExamples.of(table, y, sample_weight, classify=False))
        return self

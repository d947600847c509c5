"""Linear classification by stochastic gradient descent."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from mlopt import _mlopt_core
from mlopt._base.planes import PlaneClassifier
from mlopt._base.progress import Callback
from mlopt._base.storage import public
from mlopt._data import as_table, classified_rows, continued_rows
from mlopt._functions import Array
from mlopt._providers import in_memory
from mlopt.descent._losses import FOR_CLASSES
from mlopt.descent._sgd import Batch, StochasticModel


def _gives_probabilities(model: SGDClassifier) -> bool:
    if model.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(f"probability estimates are not available for loss={model.loss!r}")
    return True


@public
class SGDClassifier(PlaneClassifier, StochasticModel):
    """A linear classifier by stochastic gradient descent, with no need to scale X.

    With more than two classes, each gets a plane against the rest. The parameters and attributes
    are those of `SGDRegressor`, and these.

    Parameters
    ----------
    loss : {"hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron"}, default "hinge"
        Or a loss of `SGDRegressor`, with targets of -1 and 1.
    class_weight : dict or "balanced", optional
        It multiplies `sample_weight`.
    n_jobs
        Accepted for compatibility, and changes nothing.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features_in_), or (n_classes, n_features_in_) beyond two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray
    """

    _LOSSES = FOR_CLASSES

    def __init__(
        self,
        loss: str = "hinge",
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
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        class_weight: Any = None,
        n_jobs: int | None = None,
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
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.callback = callback

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Make epochs over the rows until the fit converges."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = as_table(X)
        classes, codes, weighted = classified_rows(table, y, sample_weight, self.class_weight)
        self._fit(Batch(table, weighted, codes, classes), coef_init, intercept_init)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one epoch over these rows. The first call needs all the `classes`."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = self._table_to_continue(X)
        known = getattr(self, "classes_", None)
        known, codes, weighted = continued_rows(
            table, y, sample_weight, self.class_weight, known, classes
        )
        self._partial_fit(Batch(table, weighted, codes, known))
        return self

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, for the log and modified Huber losses."""
        return _mlopt_core.class_probabilities(self._plane_values(X), self.loss == "log_loss")

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

"""Linear classification by stochastic gradient descent."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from mlopt import _mlopt_core
from mlopt._base.attributes import checked_classes, known_classes
from mlopt._base.planes import PlaneClassifier
from mlopt._base.progress import Callback
from mlopt._base.storage import public
from mlopt._data import (
    Codes,
    Table,
    WeightedRows,
    as_table,
    class_factors,
    classified_rows,
    continued_rows,
    weigh_classes,
)
from mlopt._functions import Array
from mlopt._providers import in_memory
from mlopt.descent._batch import Batch
from mlopt.descent._losses import FOR_CLASSES
from mlopt.descent._sgd import StochasticModel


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
        With two classes it multiplies `sample_weight`. With more, as in scikit-learn, a class's
        weight applies to its rows in its own plane, and they keep weight 1 in the others.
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
        batch = self._batch(table, *classified_rows(table, y, sample_weight, None))
        self._fit(batch, coef_init, intercept_init)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one epoch over these rows. The first call needs all the `classes`."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = self._table_to_continue(X)
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"class_weight={self.class_weight!r} is not supported for partial_fit. Pass a dict."
            )
        rows = continued_rows(table, y, sample_weight, known_classes(self), classes)
        self._partial_fit(self._batch(table, *rows))
        return self

    def _batch(
        self, table: Table, classes: NDArray[Any], codes: Codes, weighted: WeightedRows
    ) -> Batch:
        if self.class_weight is None or len(classes) == 2:
            codes, weighted = weigh_classes(table, weighted, classes, codes, self.class_weight)
            return Batch(table, weighted, codes, classes)
        totals = np.bincount(codes, weighted.weights)
        factors = class_factors(self.class_weight, classes, totals)
        return Batch(table, weighted, codes, classes, factors)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, for the log and modified Huber losses."""
        scores = self._plane_values(X)
        checked_classes(self.classes_, scores.shape[1])
        return _mlopt_core.class_probabilities(scores, self.loss == "log_loss")

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

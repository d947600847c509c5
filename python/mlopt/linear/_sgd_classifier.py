"""Linear classification by stochastic gradient descent."""

from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from mlopt._base.attributes import known_classes
from mlopt._base.progress import Callback
from mlopt._base.storage import public
from mlopt._data import continued_rows
from mlopt._mlopt_core import Link
from mlopt._providers import in_memory
from mlopt.linear._convex.estimator import ConvexClassifier
from mlopt.linear._convex.examples import MemoryExamples
from mlopt.linear._convex.losses import FOR_CLASSES
from mlopt.linear._convex.schedules import resolved_loss
from mlopt.linear._sgd import StochasticModel

_LINKS = {"log_loss": Link.logistic, "modified_huber": Link.modified_huber}


def _gives_probabilities(model: SGDClassifier) -> bool:
    if (loss := resolved_loss(model)) not in tuple(_LINKS):
        raise AttributeError(f"probability estimates are not available for loss={loss!r}")
    return True


@public
class SGDClassifier(ConvexClassifier, StochasticModel):
    """A linear classifier by stochastic gradient descent, with no need to scale X.

    With more than two classes, each is fitted against the rest. The parameters and attributes
    are those of `SGDRegressor`, and these.

    Parameters
    ----------
    loss : {"auto", "hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron"}
        Or a loss of `SGDRegressor`, with targets of -1 and 1. "auto" is "log_loss", or "hinge" with
        a named `learning_rate`. Where classes overlap, the hinge's exact optimum can be constant.
    class_weight : dict or "balanced", optional
        With two classes it multiplies `sample_weight`. With more, as in scikit-learn, a class's
        weight applies to its rows in its own problem, and they keep weight 1 in the others.
    n_jobs
        Accepted for compatibility, and changes nothing.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features_in_), or (n_classes, n_features_in_) beyond two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray
    """

    _LOSSES = FOR_CLASSES
    _DEFAULT_POWER = 0.5

    def __init__(
        self,
        loss: str = "auto",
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
        """Fit until the duality gap is within `tol`, or until a named schedule stops improving."""
        self._fit((X, y, sample_weight), coef_init, intercept_init)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one epoch over these rows. The first call needs all the `classes`."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table = self._table_to_continue(X)
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"class_weight={self.class_weight!r} is not supported for partial_fit. Pass a dict."
            )
        classes, codes, weighted = continued_rows(
            table, y, sample_weight, known_classes(self), classes
        )
        self._partial_fit(MemoryExamples(table, weighted, codes, classes))
        return self

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, for the log and modified Huber losses."""
        return self._probabilities(X, _LINKS[resolved_loss(self)])

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        return self._probabilities(X, _LINKS[resolved_loss(self)], logarithms=True)

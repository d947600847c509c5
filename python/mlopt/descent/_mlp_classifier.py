"""Classification by a small dense network."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mlopt import _mlopt_core
from mlopt._base.attributes import checked_classes, known_classes
from mlopt._base.planes import predicted_codes
from mlopt._base.progress import Callback
from mlopt._base.scores import Classifier, accuracy
from mlopt._base.storage import public
from mlopt._data import (
    Table,
    as_table,
    classified_rows,
    continued_rows,
    label_array,
    several_targets,
    weighted_rows,
)
from mlopt._data.holdout import Holdout
from mlopt._functions import Array
from mlopt._providers import in_memory
from mlopt.descent._lesson import Lesson
from mlopt.descent._mlp import NetworkModel


@public
class MLPClassifier(Classifier, NetworkModel):
    """A dense network trained on the cross-entropy, with no need to scale X.

    y holds one label for each row, or a column of 0 and 1 for each of several labels. The
    parameters and attributes are those of `MLPRegressor`, without `loss` and with `classes_`.
    """

    classes_: NDArray[Any]

    _MODEL = ("coefs_", "intercepts_", "classes_")

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15_000,
        rescale: bool = True,
        callback: Callback | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.rescale = rescale
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train until the loss, or the score on held-out rows, stops improving."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        continuing = self._warm()
        table = self._table_to_continue(X) if continuing else as_table(X)
        lesson = _multilabel(table, y, sample_weight)
        if lesson is None:
            classes, codes, weighted = classified_rows(table, y, sample_weight, None)
            if continuing and not np.array_equal(classes, getattr(self, "classes_", classes)):
                raise ValueError(
                    f"warm_start needs the same classes as before, {self.classes_}, got {classes}."
                )
            lesson = _one_label(table, classes, codes, weighted)
        return self._train(lesson, continuing, streaming=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Make one epoch over these rows. The first call needs all the `classes`."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        table, known = self._table_to_continue(X), known_classes(self)
        lesson = _multilabel(table, y, sample_weight) or _one_label(
            table, *continued_rows(table, y, sample_weight, known, classes)
        )
        return self._train(lesson, hasattr(self, "coefs_"), streaming=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class or, with several labels, 0 or 1 for each."""
        scores = self._outputs(*self._network_for(X))
        codes = _codes(scores, self._output(scores.shape[1]))
        if codes.ndim == 2:
            return codes.astype(int)
        return np.asarray(checked_classes(self.classes_, scores.shape[1]).take(codes))

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability."""
        rows, layers = self._network_for(X)
        n_outputs = layers[-1].shape[1]
        checked_classes(self.classes_, n_outputs)
        if n_outputs > 1:
            return self._outputs(rows, layers, self._output(n_outputs))
        return _mlopt_core.class_probabilities(
            self._outputs(rows, layers), _mlopt_core.Link.logistic
        )

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _usual_output(self, n_outputs: int) -> str:
        return "logistic" if n_outputs == 1 else "softmax"

    def _score(self, holdout: Holdout, outputs: Array, output: str) -> float:
        return accuracy(holdout.targets, _codes(outputs, output), holdout.weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _codes(outputs: Array, output: str) -> NDArray[Any]:
    several_labels = output == "logistic" and outputs.shape[1] > 1
    return (outputs > 0).view(np.uint8) if several_labels else predicted_codes(outputs)


def _one_label(table: Table, classes: NDArray[Any], codes: Any, weighted: Any) -> Lesson:
    if len(classes) == 2:
        return Lesson(table, weighted, codes, "logistic", 1, classes)
    return Lesson(table, weighted, codes, "softmax", len(classes), classes)


def _multilabel(table: Table, y: Any, sample_weight: Any) -> Lesson | None:
    shape = label_array(y).shape
    if len(shape) != 2 or shape[1] < 2:
        return None
    weighted = weighted_rows(table, sample_weight)
    targets = several_targets(y, table, weighted)
    if not np.isin(targets, (0, 1)).all():
        raise ValueError(
            "A y with several columns must hold only 0 and 1, one column for each label."
        )
    return Lesson(table, weighted, targets, "logistic", shape[1], np.arange(shape[1]))

"""Regression by a small dense network."""

from typing import Any, Self

from sklearn.base import MultiOutputMixin

from mlopt._base.progress import Callback
from mlopt._base.scores import Regressor, r_squared
from mlopt._base.storage import public
from mlopt._data import Table, as_table, several_targets, weighted_rows
from mlopt._data.holdout import Holdout
from mlopt._functions import Array
from mlopt._providers import in_memory
from mlopt.descent._lesson import Lesson
from mlopt.descent._mlp import NetworkModel


@public
class MLPRegressor(MultiOutputMixin, Regressor, NetworkModel):
    """A dense network trained on half the squared error, with no need to scale X or y.

    Parameters
    ----------
    loss : "squared_error"
    hidden_layer_sizes : sequence of int, default (100,)
    activation : {"relu", "tanh", "logistic", "identity"}, default "relu"
    solver : {"adam", "sgd", "lbfgs"}, default "adam"
    alpha : float, default 1e-4
        Each batch's summed loss gains `alpha` times half the weights' squared norm.
    batch_size : int or "auto", default "auto"
        "auto" is 200.
    learning_rate_init, beta_1, beta_2, epsilon
        Adam's step and constants.
    learning_rate, power_t, momentum, nesterovs_momentum
        For "sgd". The rate is "constant", "invscaling" or "adaptive".
    max_iter, tol, n_iter_no_change
        Training ends after `max_iter` epochs, or when more than `n_iter_no_change` in a row have
        not lowered the rescaled loss by `tol`.
    early_stopping, validation_fraction
        Watch the score on held-out rows instead, and keep the weights that scored best.
    max_fun : int
        The most evaluations of "lbfgs".
    rescale : bool, default True
        Train on centred and scaled columns and targets. The objective is the same either way, and
        the weights are reported in the user's units.
    shuffle, random_state, warm_start, verbose, callback

    Attributes
    ----------
    coefs_, intercepts_ : list of float64 ndarray
    loss_, best_loss_, loss_curve_
        The objective of the last epoch, of the best, and of each.
    validation_scores_, best_validation_score_
        None without early stopping.
    n_iter_, t_, n_layers_, n_outputs_, out_activation_
    result_ : Result
    """

    def __init__(
        self,
        loss: str = "squared_error",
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
        self.loss = loss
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
        return self._train(self._lesson(table, y, sample_weight), continuing, streaming=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one epoch over these rows. The optimiser goes on from the last call."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        lesson = self._lesson(self._table_to_continue(X), y, sample_weight)
        return self._train(lesson, hasattr(self, "coefs_"), streaming=True)

    def predict(self, X: Any) -> Array:
        """The fitted values, in float64."""
        rows, layers = self._network_for(X)
        outputs = self._outputs(rows, layers, self._output(layers[-1].shape[1]))
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def _lesson(self, table: Table, y: Any, sample_weight: Any) -> Lesson:
        if self.loss != "squared_error":
            raise ValueError(f'loss={self.loss!r} is not supported: only "squared_error" is.')
        weighted = weighted_rows(table, sample_weight)
        targets = several_targets(y, table, weighted)
        return Lesson(table, weighted, targets, "identity", targets.shape[1], None)

    def _usual_output(self, n_outputs: int) -> str:
        return "identity"

    def _score(self, holdout: Holdout, outputs: Array, output: str) -> float:
        return r_squared(holdout.targets, outputs, holdout.weights)

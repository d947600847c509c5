"""What `MLPRegressor` and `MLPClassifier` share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from mlopt import _mlopt_core
from mlopt._base.estimator import Estimator
from mlopt._base.memory import require_memory
from mlopt._base.parameters import (
    flag,
    fraction,
    non_negative,
    one_of,
    positive,
    seed_from,
    whole_number,
)
from mlopt._base.progress import Callback, Observer, observing
from mlopt._base.result import Result, build_result
from mlopt._columns import Columns
from mlopt._data.holdout import Holdout, hold_out
from mlopt._functions import Array
from mlopt._mlopt_core import (
    Activation,
    Architecture,
    NetworkOptions,
    OptimiserState,
    Output,
    Status,
)
from mlopt.descent._full_batch import FullBatchReport, train_on_all_rows
from mlopt.descent._lesson import Lesson, Statistics
from mlopt.descent._network_units import Layers, NetworkUnits, random_layers
from mlopt.descent._network_weights import as_layers, checksum, require_finite

_ACTIVATIONS = tuple(one.name for one in Activation)
_OUTPUTS = tuple(one.name for one in Output)
_ARCHITECTURES = {
    (activation.name, output.name): Architecture(activation, output)
    for activation in Activation
    for output in Output
}
"""Made once, since that is a noticeable part of a prediction for one row."""
_cached_options = functools.lru_cache(NetworkOptions)
"""A stream asks for the same ones at each batch."""
_CARRIED = ("first", "second", "steps", "rate", "best", "waited", "rows_seen", "seed")
"""The fields of an `OptimiserState` in order, which a model stores as plain values."""
_METHODS = {"adam": "Adam", "sgd": "SGD with momentum", "lbfgs": "L-BFGS"}
_MESSAGES = {
    Status.converged: "Training has stopped improving. The optimum is local.",
    Status.max_iter: "The iterations ran out while training was still improving. Raise max_iter.",
    Status.stopped: "The callback stopped the training.",
    Status.stalled: (
        "Rounding, or a corner of the loss, hides any further gain. The optimum is local."
    ),
    Status.diverged: "Training diverged. Lower learning_rate_init.",
}
_STREAM_MESSAGES = _MESSAGES | {Status.max_iter: "One epoch was made."}
_TRUSTED_ROWS = 100
"""Fewer rows than this say little about the scales."""


@dataclass(slots=True)
class _Past:
    """What training goes on from."""

    layers: Layers
    """In the user's units."""
    statistics: Statistics | None
    """Of the rows so far. None if there were none with these columns."""
    optimiser: dict[str, Any] | None
    n_rows_seen: int
    provisional: bool
    """Whether the weights are training's own, from too few rows to trust their scales."""


@dataclass(slots=True)
class _Run:
    report: _mlopt_core.TrainingReport | FullBatchReport
    units: NetworkUnits
    statistics: Statistics
    watch: _Watch | None

    @property
    def finite(self) -> bool:
        parts = self.report.history, *self.report.layers
        return all(np.isfinite(one).all() for one in parts)

    def layers(self) -> Layers:
        """In the user's units."""
        found = self.report.layers if self.watch is None else self.watch.best_layers
        return self.units.outwards(found)


class NetworkModel(Estimator):
    hidden_layer_sizes: Any
    activation: str
    solver: str
    alpha: float
    batch_size: int | str
    learning_rate: str
    learning_rate_init: float
    power_t: float
    max_iter: int
    shuffle: bool
    random_state: Any
    tol: float
    verbose: int
    warm_start: bool
    momentum: float
    nesterovs_momentum: bool
    early_stopping: bool
    validation_fraction: float
    beta_1: float
    beta_2: float
    epsilon: float
    n_iter_no_change: int
    max_fun: int
    rescale: bool
    callback: Callback | None

    coefs_: Layers
    intercepts_: Layers
    loss_curve_: list[float]
    n_iter_: int
    n_outputs_: int
    t_: int
    out_activation_: str
    result_: Result
    _statistics: list[tuple[Any, ...]]
    _optimiser: dict[str, Any] | None
    """Its moments are in the training units."""
    _checksum: int | None
    """Of the weights, for as long as they are provisional."""

    _MODEL: tuple[str, ...] = ("coefs_", "intercepts_")

    def _score(self, holdout: Holdout, outputs: Array, output: str) -> float:
        raise NotImplementedError

    def _usual_output(self, n_outputs: int) -> str:
        """The activation of a network whose weights were set with no `out_activation_`."""
        raise NotImplementedError

    def _output(self, n_outputs: int) -> str:
        output = self.__dict__.get("out_activation_") or self._usual_output(n_outputs)
        return output if output in _OUTPUTS else str(one_of("out_activation_", output, *_OUTPUTS))

    def _migrate(self, stored_version: int) -> None:
        if stored_version < 2 and "_statistics" in self.__dict__:
            provisional = Columns(*self._statistics[0]).n_rows < _TRUSTED_ROWS
            self._checksum = checksum(self.coefs_, self.intercepts_) if provisional else None

    def _warm(self) -> bool:
        return flag("warm_start", self.warm_start) and hasattr(self, "coefs_")

    def _architecture(self, output: str) -> Architecture:
        return _ARCHITECTURES[one_of("activation", self.activation, *_ACTIVATIONS), output]

    def _network_for(self, X: Any) -> tuple[_mlopt_core.Rows, Layers]:
        """The rows to predict, and the layers for their columns."""
        table = self._table_like_training(X)
        rows, used = table.narrowed()
        return rows, as_layers(self.coefs_, self.intercepts_, table.n_columns, used)

    def _forward(self, rows: _mlopt_core.Rows, layers: Layers, output: str = "identity") -> Array:
        return _mlopt_core.predict_network(rows, layers, self._architecture(output))

    def _outputs(self, rows: _mlopt_core.Rows, layers: Layers, output: str = "identity") -> Array:
        """`_forward`, for layers that come from the model's attributes."""
        try:
            return self._forward(rows, layers, output)
        except ValueError:
            require_finite(layers)
            raise

    def _train(self, lesson: Lesson, continuing: bool, streaming: bool) -> Self:
        options, seed, holdout = self._options(streaming), seed_from(self.random_state), None
        if flag("early_stopping", self.early_stopping) and self.solver != "lbfgs":
            stratify = lesson.targets.ndim == 1
            lesson.weighted, lesson.targets, holdout = hold_out(
                lesson.table,
                lesson.weighted,
                lesson.targets,
                self.validation_fraction,
                stratify,
                seed,
            )
        sizes = self._sizes(lesson)
        past = self._past(lesson, sizes) if continuing else None
        origin = past or random_layers(sizes, self.activation, seed)
        earlier = past.statistics[0] if streaming and past and past.statistics else None
        choices = lesson.statistics(earlier)
        if streaming or not flag("rescale", self.rescale):
            # There is no second try, and only Adam's steps can bear a wild cell at its full size.
            choices = [choices[-1 if self.solver == "adam" else 0]]
        runs: list[_Run] = []
        for statistics in choices:
            start = self._start(lesson, statistics, origin, streaming)
            optimiser = self._optimiser_for(start[0], past, streaming, seed)
            runs.append(self._run(lesson, *start, optimiser, options, holdout))
            if runs[-1].report.status is Status.stopped:
                break
        self._conclude(lesson, self._best(lesson, runs), past, streaming)
        return self

    def _run(
        self,
        lesson: Lesson,
        layers: Layers,
        units: NetworkUnits,
        statistics: Statistics,
        optimiser: OptimiserState,
        options: NetworkOptions,
        holdout: Holdout | None,
    ) -> _Run:
        penalties = units.penalties(layers, self.alpha)
        weight_factor = statistics[0].n_rows / statistics[0].weight
        objective = _mlopt_core.NetworkObjective(
            self._architecture(lesson.output), units.centres, units.scales, penalties, weight_factor
        )
        report: _mlopt_core.TrainingReport | FullBatchReport
        data = lesson.weighted.rows, lesson.kernel_targets(units)
        watch = None if holdout is None else _Watch(self._scorer(holdout, units, lesson.output))
        with observing(type(self).__name__, self.verbose, self.callback) as observer:
            observer = _in_user_units(observer, units)
            if self.solver == "lbfgs":
                limits = {"maxiter": self.max_iter, "maxfun": self.max_fun, "gtol": self.tol}
                report = train_on_all_rows(
                    lambda at: _mlopt_core.differentiate_network(*data, at, objective),
                    layers,
                    limits,
                    observer,
                )
            else:
                report = _mlopt_core.train_network(
                    *data, layers, objective, optimiser, options, watch, observer
                )
        return _Run(report, units, statistics, watch)

    def _best(self, lesson: Lesson, runs: list[_Run]) -> _Run:
        """The second run must have a clearly lower training error, since it extrapolates further.

        Predictions are held to the targets' range, or one wild row would outweigh all the rest.
        """
        finite = [run for run in runs if run.finite]
        if not finite:
            raise ValueError(f"Floating-point overflow. {_MESSAGES[Status.diverged]}")
        everything = Holdout(lesson.weighted.rows, lesson.targets, lesson.weighted.weights)

        def error(run: _Run) -> float:
            outputs = self._forward(everything.rows, run.layers())
            if lesson.classes is None:
                outputs = outputs.clip(lesson.targets.min(axis=0), lesson.targets.max(axis=0))
            return 1 - self._score(everything, outputs, lesson.output)

        return finite[len(finite) > 1 and error(finite[1]) < 0.85 * error(finite[0])]

    def _options(self, streaming: bool) -> NetworkOptions:
        adam = one_of("solver", self.solver, *_METHODS) == "adam"
        if streaming and (self.solver == "lbfgs" or self.early_stopping):
            raise ValueError('partial_fit does not support solver="lbfgs" or early_stopping=True.')
        schedule = one_of("learning_rate", self.learning_rate, "constant", "invscaling", "adaptive")
        decays = [fraction(name, getattr(self, name)) for name in ("momentum", "beta_1", "beta_2")]
        if 1 in decays[1:]:
            raise ValueError("beta_1 and beta_2 must be below 1.")
        non_negative("alpha", self.alpha)
        whole_number("max_fun", self.max_fun)
        max_epochs, patience = whole_number("max_iter", self.max_iter), self.n_iter_no_change
        return _cached_options(
            adam=adam,
            first_rate=positive("learning_rate_init", self.learning_rate_init),
            first_decay=decays[adam],
            second_decay=decays[2],
            epsilon=positive("epsilon", self.epsilon),
            nesterov=flag("nesterovs_momentum", self.nesterovs_momentum),
            power=non_negative("power_t", self.power_t) * (not adam and schedule == "invscaling"),
            adaptive=not adam and schedule == "adaptive",
            shuffle=flag("shuffle", self.shuffle),
            max_epochs=1 if streaming else max_epochs,
            tolerance=non_negative("tol", self.tol),
            patience=1
            + (2**62 if patience == np.inf else whole_number("n_iter_no_change", patience)),
            batch_size=200
            if self.batch_size == "auto"
            else whole_number("batch_size", self.batch_size),
        )

    def _sizes(self, lesson: Lesson) -> list[int]:
        hidden = [
            whole_number("Each of hidden_layer_sizes", size)
            for size in np.ravel(self.hidden_layer_sizes).tolist()
        ]
        sizes = [lesson.table.n_columns, *hidden, lesson.n_outputs]
        n_weights = sum(inputs * units for inputs, units in pairwise(sizes))
        require_memory(48 * n_weights, f"training layers of sizes {sizes}")
        return sizes

    def _past(self, lesson: Lesson, sizes: list[int]) -> _Past:
        """The public attributes are the user's to set, and overrule what was carried."""
        layers = as_layers(self.coefs_, self.__dict__.get("intercepts_"), sizes[0])
        require_finite(layers)
        fitted = [sizes[0], *(layer.shape[1] for layer in layers)]
        if fitted != sizes:
            raise ValueError(
                f"The fitted network has layers of sizes {fitted}, and this call needs {sizes}."
            )
        if lesson.output != self.__dict__.get("out_activation_", lesson.output):
            raise ValueError(
                f"out_activation_ is {self.out_activation_!r}, and this y needs {lesson.output!r}."
            )
        n_rows_seen = whole_number("t_", self.__dict__.get("t_", 0), 0)
        statistics = [Columns(*one) for one in self.__dict__.get("_statistics", [])]
        if [len(one.means) for one in statistics] != lesson.widths():
            return _Past(layers, None, None, n_rows_seen, provisional=False)
        provisional, optimiser = self._checksum is not None, self._optimiser
        if provisional and self._checksum != checksum(self.coefs_, self.intercepts_):
            provisional, optimiser = False, None  # Those few rows only served to make the layers.
        if optimiser and [one.shape for one in optimiser["first"]] != [one.shape for one in layers]:
            optimiser = None
        return _Past(layers, statistics, optimiser, n_rows_seen, provisional)

    def _start(
        self, lesson: Lesson, statistics: Statistics, origin: _Past | Layers, streaming: bool
    ) -> tuple[Layers, NetworkUnits, Statistics]:
        """Random layers, or else the past ones, in the units that this lesson trains in."""

        def units_for(statistics: Statistics) -> NetworkUnits:
            if not flag("rescale", self.rescale):
                return NetworkUnits(
                    np.zeros(lesson.table.n_columns), np.ones(lesson.table.n_columns)
                )
            targets = statistics[1] if len(statistics) > 1 else None
            return NetworkUnits.of(lesson.table, statistics[0], targets, self.alpha / 200)

        if not isinstance(origin, _Past):
            return origin, units_for(statistics), statistics
        if (before := origin.statistics) is not None:
            statistics = [old.merged(new) for old, new in zip(before, statistics, strict=True)]
        units = units_for(statistics)
        # Scales from a handful of rows mean little, and neither does what was learnt in them. So
        # the weights then keep their sizes, and otherwise the function that they compute.
        if before and origin.provisional and origin.n_rows_seen < 3 * _TRUSTED_ROWS:
            return units_for(before).inwards(origin.layers), units, statistics
        if streaming and not origin.provisional and statistics[0].n_rows < _TRUSTED_ROWS:
            units = units.without_magnifying()
        return units.inwards(origin.layers), units, statistics

    def _optimiser_for(
        self, layers: Layers, past: _Past | None, streaming: bool, seed: int
    ) -> OptimiserState:
        carried = past.optimiser if past else None
        if carried and carried["settings"] == [self.solver, self.learning_rate_init]:
            carried = carried | ({} if streaming else {"best": np.inf, "waited": 0})
            return OptimiserState(*[carried[name] for name in _CARRIED])
        zeros = [np.zeros_like(layer) for layer in layers]
        second, rate = zeros if self.solver == "adam" else [], self.learning_rate_init
        return OptimiserState(
            first=zeros,
            second=second,
            steps=0,
            rate=rate,
            best=np.inf,
            waited=0,
            rows_seen=0,
            seed=seed,
        )

    def _scorer(
        self, holdout: Holdout, units: NetworkUnits, output: str
    ) -> Callable[[Layers], float]:
        return lambda layers: self._score(
            holdout, self._forward(holdout.rows, units.outwards(layers)), output
        )

    def _conclude(self, lesson: Lesson, run: _Run, past: _Past | None, streaming: bool) -> None:
        report, watch, layers = run.report, run.watch, run.layers()
        losses, status = report.history, report.status
        history = losses * run.units.unit**2
        if history[-1] > 10 * history[0] and losses[-1] > 1:
            status = Status.diverged
        curve = [*(self.__dict__.get("loss_curve_", []) if past else []), *history.tolist()]
        result = build_result(
            status=status,
            messages=_STREAM_MESSAGES if streaming else _MESSAGES,
            quiet=status is Status.stalled or (streaming and status is Status.max_iter),
            fun=curve[-1],
            history=history,
            method=_METHODS[self.solver],
        )
        optimiser = None
        if (state := report.optimiser) is not None:
            optimiser = {name: getattr(state, name) for name in _CARRIED}
            optimiser["settings"] = [self.solver, self.learning_rate_init]
        coefs, intercepts = [layer[:-1] for layer in layers], [layer[-1] for layer in layers]
        provisional = (not past or past.provisional) and run.statistics[0].n_rows < _TRUSTED_ROWS
        self._adopt(
            lesson.table.n_columns,
            lesson.table.names,
            coefs_=coefs,
            intercepts_=intercepts,
            loss_=curve[-1],
            loss_curve_=curve,
            best_loss_=min(curve) if watch is None else None,
            validation_scores_=None if watch is None else watch.scores,
            best_validation_score_=None if watch is None else max(watch.scores),
            n_iter_=len(history),
            t_=(past.n_rows_seen if past else 0) + len(history) * lesson.weighted.n_rows,
            n_layers_=len(layers) + 1,
            n_outputs_=lesson.n_outputs,
            out_activation_=lesson.output,
            result_=result,
            _statistics=[tuple(one) for one in run.statistics],
            _checksum=checksum(coefs, intercepts) if provisional else None,
            _optimiser=optimiser,
            **({} if lesson.classes is None else {"classes_": lesson.classes}),
        )


class _Watch:
    """Scores the layers after each epoch, and keeps the best."""

    def __init__(self, score: Callable[[Layers], float]) -> None:
        self._score = score
        self.scores: list[float] = []
        self.best_layers: Layers = []

    def __call__(self, layers: Layers) -> float:
        self.scores.append(self._score(layers))
        if self.scores[-1] >= max(self.scores):
            self.best_layers = layers
        return self.scores[-1]


def _in_user_units(observer: Observer | None, units: NetworkUnits) -> Observer | None:
    if observer is None:
        return None
    return lambda stage, steps, loss: observer(stage, steps, loss * units.unit**2)

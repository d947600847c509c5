"""What `SGDRegressor` and `SGDClassifier` share."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlopt._base.attributes import is_finite
from mlopt._base.parameters import flag, non_negative
from mlopt._base.progress import Observer, observing
from mlopt._base.result import Result
from mlopt._columns import Columns
from mlopt._data.holdout import hold_out
from mlopt._functions import Array
from mlopt._mlopt_core import ConvexOptions, Status, StochasticReport
from mlopt.linear._convex.epochs import (
    MemoryProblem,
    at_rest,
    first_epochs,
    later_epochs,
    on_used_columns,
    spread_over_columns,
    step_columns,
)
from mlopt.linear._convex.estimator import ConvexModel
from mlopt.linear._convex.examples import Examples, MemoryExamples, examples_of, loaded_examples
from mlopt.linear._convex.losses import named_loss
from mlopt.linear._convex.problem import MESSAGES, Problem, Start
from mlopt.linear._convex.schedules import Settings
from mlopt.linear._convex.stream import FREQUENT, Stream

_EPOCH_MESSAGES = MESSAGES | {
    Status.max_iter: "The epochs ran out before the fit converged. Raise max_iter or tol.",
    Status.stopped: "The callback or the validation score ended the fit.",
    Status.stalled: 'The schedule stalled with the gap above tol. Try learning_rate="auto".',
    Status.diverged: 'The steps diverged. Scale X, lower eta0, or use learning_rate="auto".',
}
_AS_ASKED = _EPOCH_MESSAGES | {Status.max_iter: "The fit made the epochs that were asked for."}
_ONLY_ASSESS = ConvexOptions(0, 0)
_NONE = np.empty(0)


class StochasticModel(ConvexModel):
    early_stopping: bool
    validation_fraction: float
    warm_start: bool

    n_iter_: int
    t_: float
    _stream: Stream | None
    """What `partial_fit` goes on from."""
    _LOSSES: tuple[str, ...]
    _DEFAULT_POWER: float

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if state.get("_stream") is not None:
            state["_stream"] = state["_stream"].to_stored()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_progress" in state:
            state["_stream"] = Stream.from_format_2(state.pop("_progress"))
        elif state.get("_stream") is not None:
            state["_stream"] = Stream.from_stored(state["_stream"])
        super().__setstate__(state)

    def _problem[Rows: Examples](self, examples: Rows, settings: Settings) -> Problem[Rows]:
        loss = named_loss(settings.loss, settings.epsilon)
        problem = Problem(examples, loss, settings.ridge, settings.lasso, settings.intercept)
        problem.weigh_classes(getattr(self, "class_weight", None))
        problem.loss_factor = 1 / problem.examples.weight
        return problem

    def _current_start(self) -> tuple[Start, Start]:
        coef = self.__dict__.get("coef_")
        intercept = None if coef is None else self.__dict__.get("intercept_")
        return ("coef_", coef), ("intercept_", intercept)

    def _fit(self, data: tuple[Any, ...], coef_init: Any, intercept_init: Any) -> None:
        """`data` are X, y and the weights."""
        settings = Settings.of(self, self._LOSSES, streaming=False)
        early, classify = flag("early_stopping", self.early_stopping), hasattr(self, "class_weight")
        proves = not (settings.is_named or settings.tolerance is None or early)
        examples = (examples_of if proves else loaded_examples)(*data, classify=classify)
        problem = self._problem(examples, settings)
        coef, intercept = ("coef_init", coef_init), ("intercept_init", intercept_init)
        if flag("warm_start", self.warm_start):
            current = self._current_start()
            coef = current[0] if coef_init is None else coef
            intercept = current[1] if intercept_init is None else intercept
        given = None
        if coef[1] is not None or intercept[1] is not None:
            given = problem.given_models(coef, intercept)
        with observing(type(self).__name__, self.verbose, self.callback) as observer:
            if proves:
                self._fit_to_optimum(problem, settings, given, observer)
            else:
                self._fit_by_epochs(problem, settings, given, observer)  # type: ignore[arg-type]

    def _fit_to_optimum(
        self,
        problem: Problem[Any],
        settings: Settings,
        given: Array | None,
        observer: Observer | None,
    ) -> None:
        """One epoch brings rows in memory near the optimum. From there, another solver is quicker
        than more epochs, and it proves its answer."""
        examples, stream, history, method = problem.examples, None, _NONE, ""
        starts = problem.constant_models() if given is None else given
        stopped, steps_left = False, settings.max_epochs
        if isinstance(examples, MemoryExamples) and given is None:
            epochs = first_epochs(problem, settings, given, Columns.of(examples.weighted))
            first = epochs.run(settings._replace(max_epochs=1).options(), 0, None, observer)
            stream, history, method = epochs.stream, first.history, f"{settings.method}, then "
            stopped, steps_left = first.status is Status.stopped, steps_left - 1
            if history[0] < first.baseline or stopped or steps_left == 0:
                starts = first.models
        assert settings.tolerance is not None
        report = examples.solve(
            problem.objectives(),
            starts,
            ConvexOptions(settings.tolerance, 0 if stopped else steps_left),
            observer and (lambda stage, steps, value: observer(stage, len(history) + steps, value)),
        )
        result = problem.result(
            report,
            status=Status.stopped if stopped else report.status,
            history=np.concatenate([history, report.history]),
            method=settings.method
            if stream and not len(report.history)
            else method + report.method,
            gap_estimate=report.gap,
        )
        if settings.loss == "hinge":
            problem.warn_if_constant(report)
        models = report.models
        if stream is not None:
            stream = at_rest(
                problem, replace(stream, iterates=models, averages=models, shown=models)
            )
        n_iter = max(result.n_iter, 1)
        steps = n_iter * examples.n_rows
        self._adopt_models(problem, models, result, n_iter_=n_iter, t_=steps + 1.0, _stream=stream)

    def _fit_by_epochs(
        self,
        problem: MemoryProblem,
        settings: Settings,
        given: Array | None,
        observer: Observer | None,
    ) -> None:
        examples, holdout = problem.examples, None
        if self.early_stopping:
            examples.weighted, examples.targets, holdout = hold_out(
                *(examples.table, examples.weighted, examples.targets),
                *(self.validation_fraction, examples.classes is not None, settings.seed),
            )
        epochs = first_epochs(problem, settings, given, step_columns(examples))
        report = epochs.run(settings.options(), 0, holdout, observer)
        result = _epochs_result(
            problem, settings, report, report.models, validated=holdout is not None
        )
        self._adopt_models(
            problem,
            report.models,
            result,
            n_iter_=result.n_iter,
            t_=result.n_iter * examples.n_rows + 1.0,
            _stream=at_rest(problem, epochs.stream, keep_all=settings.averages),
        )

    def _partial_fit(self, examples: MemoryExamples) -> None:
        """`coef_`, `intercept_` and `t_` are the user's to set, and overrule what was carried."""
        if self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit.")
        settings = Settings.of(self, self._LOSSES, streaming=True)
        whole, n_columns = self._problem(examples, settings), examples.table.n_columns
        steps = max(non_negative("t_", self.__dict__.get("t_", 1)) - 1, 0.0)
        coef, intercept = self._current_start()
        earlier = None if coef[1] is None else self.__dict__.get("_stream")
        if earlier is not None and earlier.n_columns != n_columns:
            earlier = None

        problem, chosen = whole, None
        narrows = examples.table.is_sparse and not settings.averages
        if narrows and (earlier is None or earlier.chosen is not None):
            problem, chosen = on_used_columns(whole, earlier and earlier.chosen)
        coefficients = (
            np.zeros((whole.n_outputs, n_columns))
            if coef[1] is None
            else whole.shaped(coef, n_columns)
        )
        current = problem.given_models(
            ("coef_", coefficients if chosen is None else coefficients[:, chosen]), intercept
        )
        if earlier is None:
            given = None if coef[1] is None else current
            epochs = first_epochs(problem, settings, given, step_columns(problem.examples), steps)
            epochs.stream.n_columns, epochs.stream.chosen = n_columns, chosen
            averaged = np.ones(current.shape[1] - 1, bool)
        else:
            epochs, averaged = later_epochs(problem, settings, earlier, chosen, current)
        with observing(type(self).__name__, self.verbose, self.callback) as observer:
            report = epochs.run(settings.options(steps), steps, None, observer)

        stream, models, rest = epochs.stream, epochs.stream.shown, 0.0
        if narrows:
            # The average of a column that most calls lack would only lag behind.
            latest = np.append(~averaged | (stream.columns.filled <= FREQUENT), False)
            models[:, latest] = stream.averages[:, latest] = stream.iterates[:, latest]
        if chosen is None:
            coefficients = models[:, :-1].copy()
        else:
            coefficients, rest = spread_over_columns(
                whole, coefficients, chosen, models, report.decay
            )
        result = _epochs_result(problem, settings, report, models, other_penalty=rest)
        self._adopt_solution(
            whole,
            coefficients,
            models[:, -1].copy(),
            result,
            n_iter_=1,
            t_=steps + problem.examples.n_rows + 1,
            _stream=at_rest(whole, stream, keep_all=settings.averages),
        )


def _epochs_result(
    problem: MemoryProblem,
    settings: Settings,
    report: StochasticReport,
    models: Array,
    *,
    other_penalty: float = 0.0,
    validated: bool = False,
) -> Result:
    """Measures `models` on the problem's rows. Columns that those lack add `other_penalty`."""
    if not (np.isfinite(report.history[-1]) and is_finite(models)):
        raise ValueError(f"Floating-point overflow. {_EPOCH_MESSAGES[Status.diverged]}")
    found = problem.examples.solve(problem.objectives(), models, _ONLY_ASSESS, None)
    objective, gap = float(found.objectives.sum()), found.gap + other_penalty
    status, tolerance = report.status, settings.tolerance
    if settings.is_named and objective > 1e3 * report.baseline > 0:
        status = Status.diverged
    objective += other_penalty
    if status is Status.converged and gap > (tolerance or 0) * objective:
        status = Status.stopped if validated else Status.stalled
    return problem.result(
        found,
        _AS_ASKED if tolerance is None else _EPOCH_MESSAGES,
        status=status,
        fun=objective,
        history=report.history,
        method=settings.method,
        quiet=status is Status.stalled or (status is Status.max_iter and tolerance is None),
        duality_gap=gap,
        gap_estimate=gap,
    )

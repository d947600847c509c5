"""Epochs of stochastic gradient descent over rows in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlopt import _mlopt_core
from mlopt._base.attributes import finite_values
from mlopt._base.planes import predicted_codes
from mlopt._base.progress import Observer
from mlopt._base.scores import accuracy, r_squared
from mlopt._columns import Columns
from mlopt._data import as_table, reweighted_like
from mlopt._data.holdout import Holdout
from mlopt._functions import Array
from mlopt._mlopt_core import StochasticOptions, StochasticReport, StochasticState, StreamColumns
from mlopt.linear._convex.examples import MemoryExamples, blank_models
from mlopt.linear._convex.problem import Problem
from mlopt.linear._convex.schedules import Settings
from mlopt.linear._convex.stream import FREQUENT, TRUSTED_ROWS, Indices, Stream

type MemoryProblem = Problem[MemoryExamples]


@dataclass(slots=True)
class Epochs:
    """A call's problem, and the stream that it adds to. Both have the same columns."""

    problem: MemoryProblem
    stream: Stream
    presence: Array
    """As in cpp/convex/solvers/stochastic.hpp."""

    def run(
        self,
        options: StochasticOptions,
        steps: float,
        holdout: Holdout | None,
        observer: Observer | None,
    ) -> StochasticReport:
        """Brings `stream` up to date. `steps` were taken before."""
        problem, stream, examples = self.problem, self.stream, self.problem.examples
        columns, totals, factors = stream.columns, stream.totals, problem.own_class_factors
        mean_weights = np.ones(problem.n_outputs)
        if factors is not None:
            totals = totals + examples.class_totals()
            mean_weights += (factors - 1) * totals / totals.sum()
        # A row of the stream's mean weight counts as one of this call's rows.
        problem.loss_factor = columns.n_rows / columns.weight / examples.n_rows
        report = _mlopt_core.take_epochs(
            examples.weighted.rows,
            examples.targets,
            problem.objectives(),
            StreamColumns(
                columns.means, columns.variances, self.presence, stream.curvature, mean_weights
            ),
            StochasticState(
                *(stream.iterates, stream.averages, stream.curvatures),
                *(stream.ages, stream.typical_losses, steps),
            ),
            options,
            None if holdout is None else _scorer(holdout, examples.classes is not None),
            observer,
        )
        state = report.state
        self.stream = replace(
            stream,
            iterates=state.iterates,
            averages=state.averages,
            shown=report.models,
            curvatures=state.curvatures,
            ages=state.ages,
            typical_losses=state.typical_losses,
            totals=totals,
        )
        return report


def first_epochs(
    problem: MemoryProblem,
    settings: Settings,
    given: Array | None,
    columns: Columns,
    steps: float = 0.0,
) -> Epochs:
    """From the `given` models, if any, which are worth so many steps."""
    models = blank_models(problem.examples, problem.n_outputs) if given is None else given
    if given is None and problem.examples.classes is None and not settings.is_named:
        models = problem.constant_models()
    unknown = np.zeros(len(models))
    stream = Stream(
        n_columns=models.shape[1] - 1,
        chosen=None,
        columns=columns,
        others=None,
        iterates=models,
        averages=models,
        shown=models,
        given=np.zeros(()) if given is None else models[:, :-1],
        curvature=_first_curvature(problem),
        curvatures=unknown,
        ages=unknown + steps,
        typical_losses=unknown,
        totals=unknown,
    )
    return Epochs(problem, stream, np.empty(0))


def later_epochs(
    problem: MemoryProblem,
    settings: Settings,
    earlier: Stream,
    chosen: Indices | None,
    current: Array,
) -> tuple[Epochs, NDArray[np.bool_]]:
    """`current` has the model's attributes on the `chosen` columns, which the problem has. Also
    returns which of those the stream has been averaging."""
    stream = earlier.widened(chosen, current)
    before = stream.columns
    columns = before.merged(step_columns(problem.examples, before))
    if before.n_rows < TRUSTED_ROWS and not settings.is_named:
        stream = stream.corrected(columns, settings.intercept)
    averaged, presence = np.zeros(len(columns.means), bool), np.empty(0)
    averaged[earlier.places_in(chosen)] = True
    if chosen is not None:
        chance = 1 - (1 - columns.filled) ** problem.examples.n_rows
        presence = np.where(averaged, 0, chance)
    return Epochs(problem, replace(stream, columns=columns), presence), averaged


def at_rest(problem: MemoryProblem, stream: Stream, *, keep_all: bool = False) -> Stream:
    """What is worth keeping. It changes the earlier state, so it comes after all that can fail."""
    if stream.columns.n_rows >= TRUSTED_ROWS:
        stream.given = np.zeros(())
    if problem.examples.table.is_sparse and not keep_all:
        return stream.narrowed(stream.columns.filled > FREQUENT)
    stream.others = None
    return stream


def step_columns(examples: MemoryExamples, earlier: Columns | None = None) -> Columns:
    """The statistics that steps are scaled by.

    A wild cell would hide its column from a classifier. In a regression, the optimum does so too.
    """
    columns = Columns.of(examples.weighted)
    if examples.classes is None:
        return columns
    return columns.without_wild_cells(examples.weighted, earlier) or columns


def _first_curvature(problem: MemoryProblem) -> float:
    """Until the rows say more, the loss curves as it does at the targets' typical spread."""
    if problem.examples.classes is not None:
        return 0.25
    targets, loss = problem.examples.typical_targets(), problem.loss
    spread = float(np.abs(targets - targets[len(targets) // 2]).mean()) or 1.0
    return min(1 / (loss.softness or 1e-300), loss.greatest_slope / spread) or 1.0


def on_used_columns(
    problem: MemoryProblem, also: Indices | None
) -> tuple[MemoryProblem, Indices | None]:
    """The problem on the columns that its sparse rows use and on `also`, and those columns."""
    examples, matrix = problem.examples, problem.examples.table.stored
    entries = matrix.indices[: matrix.nnz]
    # One column is always there, since a table must have some. An error must name the user's own.
    chosen, places = np.unique(
        np.concatenate([entries, [0], *([] if also is None else [also])]), return_inverse=True
    )
    if len(chosen) == matrix.shape[1] or not np.isfinite(matrix.data).all():
        return problem, None
    narrow = sparse.csr_array((matrix.shape[0], len(chosen)), dtype=matrix.dtype)
    narrow.data, narrow.indptr = matrix.data[: len(entries)], matrix.indptr
    narrow.indices = places[: len(entries)].astype(matrix.indptr.dtype)
    table = as_table(narrow)
    weighted = reweighted_like(table, examples.weighted)
    return replace(problem, examples=replace(examples, table=table, weighted=weighted)), chosen


def spread_over_columns(
    problem: MemoryProblem, coefficients: Array, chosen: Indices, models: Array, decay: float
) -> tuple[Array, float]:
    """New coefficients: those of `models` on the `chosen` columns, and elsewhere the old ones
    decayed. Also returns the penalty on the latter."""
    objective = problem.objectives()[0]
    result, whole = _mlopt_core.decayed(coefficients, decay, objective)
    if not np.isfinite(whole):
        finite_values("coef_", coefficients)
    _, replaced = _mlopt_core.decayed(result[:, chosen], 1, objective)
    result[:, chosen] = models[:, :-1]
    return result, max(whole - replaced, 0.0)


def _scorer(holdout: Holdout, classifies: bool) -> Callable[[Array], float]:
    def score(models: Array) -> float:
        values = _mlopt_core.predict_linear(holdout.rows, models[:, :-1], models[:, -1])
        if classifies:
            return accuracy(holdout.targets, predicted_codes(values), holdout.weights)
        return r_squared(holdout.targets, values, holdout.weights)

    return score

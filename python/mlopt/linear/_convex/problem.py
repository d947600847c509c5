"""A convex linear model's problem, and the report on its solution."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlopt._base.attributes import attribute_values, finite_values
from mlopt._base.result import Result, build_result, warn
from mlopt._data import class_factors
from mlopt._functions import Array
from mlopt._mlopt_core import ConvexReport, Loss, LossShape, Objective, Status
from mlopt.linear._convex.examples import Examples, blank_models

type Start = tuple[str, Any]
"""The name of the argument or attribute that a fit starts from, and its value or None."""

MESSAGES = {
    Status.converged: "The optimum is global, and the duality gap is within tol.",
    Status.max_iter: "The steps ran out before the duality gap was within tol. Raise max_iter.",
    Status.stopped: "The callback stopped the fit.",
    Status.stalled: "Rounding keeps the duality gap above tol. Raise tol, or the penalty.",
    Status.separable: "There is no optimum: some rows are separable from the other classes, so the "
    "coefficients would grow without end. Use a penalty, with alpha above 0.",
}
_ESTIMATED = "The optimum is global. With no penalty, the gap is an estimate, and it is within tol."


@dataclass(slots=True)
class Problem[Rows: Examples]:
    """Minimise a weighted sum of losses, plus `ridge` |w|^2 / 2 and `lasso` |w|_1.

    Beyond two classes, the softmax has an output for each class. Any other loss makes a problem of
    each class against the rest.
    """

    examples: Rows
    loss: Loss
    ridge: float
    lasso: float
    intercept: bool
    loss_factor: float = 1.0
    own_class_factors: Array | None = None
    """For a class against the rest: the factor on its own rows' weights."""

    def weigh_classes(self, class_weight: Any) -> None:
        """As in scikit-learn, against the rest a class's weight counts only in its own problem."""
        classes = self.examples.classes
        if class_weight is None or classes is None:
            return
        factors = class_factors(class_weight, classes, self.examples.class_totals())
        if len(classes) > 2 and self.loss.shape is not LossShape.softmax:
            self.own_class_factors = factors
        else:
            self.examples = self.examples.with_class_factors(factors)

    @property
    def n_outputs(self) -> int:
        classes = self.examples.classes
        return 1 if classes is None or len(classes) == 2 else len(classes)

    def objectives(self) -> list[Objective]:
        shared = self.loss, self.ridge, self.lasso, self.loss_factor, self.intercept
        if self.examples.classes is None or self.loss.shape is LossShape.softmax:
            return [Objective(*shared, self.n_outputs)]
        if self.n_outputs == 1:
            return [Objective(*shared, 1, 1)]
        factors = self.own_class_factors
        return [
            Objective(*shared, 1, number, 1 if factors is None else factors[number])
            for number in range(self.n_outputs)
        ]

    def side_weights(self) -> tuple[Array, Array]:
        """For each output, the weight of its own class and of the rest."""
        totals = self.examples.class_totals()
        own = totals[-self.n_outputs :]
        factors = 1 if self.own_class_factors is None else self.own_class_factors
        return own * factors, totals.sum() - own

    def constant_models(self) -> Array:
        """A start with no coefficients, and about the best intercepts."""
        models = blank_models(self.examples, self.n_outputs)
        if not self.intercept:
            return models
        if self.examples.classes is None:
            targets = self.examples.typical_targets()
            models[0, -1] = targets[len(targets) // 2]
            return models
        own, rest = self.side_weights()
        if self.loss.shape is LossShape.piecewise:
            models[:, -1] = (own - rest) / (own + rest + 1e-300)
        elif own.all() and rest.all():
            softmax = self.loss.shape is LossShape.softmax
            models[:, -1] = np.log(own) - (np.log(own).mean() if softmax else np.log(rest))
        return models

    def given_models(self, coef: Start, intercept: Start) -> Array:
        """What is not given is 0."""
        models = blank_models(self.examples, self.n_outputs)
        if coef[1] is not None:
            models[:, :-1] = finite_values(coef[0], self.shaped(coef, models.shape[1] - 1))
        models[:, -1] = self.given_intercepts(intercept)
        return models

    def given_intercepts(self, intercept: Start) -> Array:
        name, given = intercept
        values = finite_values(name, 0.0 if given is None else given)
        return values if values.ndim == 0 else self.shaped((name, values)).ravel()

    def shaped(self, start: Start, *n_columns: int) -> Array:
        """With a row for each output. An array that fits is not copied or scanned."""
        values, shape = attribute_values(*start), (self.n_outputs, *n_columns)
        if values.squeeze().shape != tuple(size for size in shape if size != 1):
            classes = self.examples.classes
            counted = "" if classes is None else f"{len(classes)} classes and "
            raise ValueError(
                f"{start[0]} must have shape {shape} for {counted}"
                f"{self.examples.table.n_columns} columns, got {values.shape}."
            )
        return values.reshape(shape)

    def result(
        self, report: ConvexReport, messages: Mapping[Status, str] = MESSAGES, **more: Any
    ) -> Result:
        """`more` are arguments of `build_result`, in the place of the report's own."""
        if self.ridge == 0 and self.lasso == 0:
            messages = {**messages, Status.converged: _ESTIMATED}
        fields: dict[str, Any] = {
            "status": report.status,
            "history": report.history,
            "method": report.method,
        }
        fields |= {"fun": float(report.objectives.sum()), "duality_gap": report.gap}
        return build_result(messages=messages, **fields | more)

    def warn_if_constant(self, report: ConvexReport) -> None:
        """For the hinge loss, whose best constant gives each row of the lighter side a loss of 2.

        Where classes overlap enough, nothing does better, and the scores are only noise.
        """
        constants = 2 * self.loss_factor * np.minimum(*self.side_weights())
        no_better = (report.objectives >= (1 - 1e-9) * constants) & (constants > 0)
        if self.intercept and report.status is Status.converged and no_better.any():
            assert self.examples.classes is not None
            labels = self.examples.classes[-self.n_outputs :][no_better].tolist()
            warn(
                f"The hinge loss's optimum gives every row the same score for {labels}, because "
                "the classes overlap or the penalty is strong. Use a smooth loss, such as "
                '"squared_hinge", or class_weight="balanced".',
            )

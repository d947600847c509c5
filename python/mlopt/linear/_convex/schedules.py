"""The SGD estimators' parameters, checked and in the solvers' terms."""

from typing import Any, NamedTuple

import numpy as np

from mlopt._base.parameters import (
    flag,
    fraction,
    non_negative,
    one_of,
    positive,
    real,
    seed_from,
    whole_number,
)
from mlopt._base.result import warn
from mlopt._mlopt_core import Schedule, StochasticOptions

NAMED = ("constant", "optimal", "invscaling", "adaptive", "pa1", "pa2")
"""scikit-learn's schedules."""

_METHODS = {
    Schedule.variance_reduced: "implicit SGD with variance reduction",
    Schedule.streaming: "implicit SGD with averaging",
}


class Settings(NamedTuple):
    loss: str
    epsilon: float
    ridge: float
    lasso: float
    intercept: bool
    schedule: Schedule
    shuffle: bool
    power: float
    average_from: float
    rate: float
    max_epochs: int
    tolerance: float | None
    patience: int
    seed: int

    @classmethod
    def of(cls, model: Any, losses: tuple[str, ...], *, streaming: bool) -> Settings:
        loss = one_of("loss", resolved_loss(model), *losses)
        name = one_of("learning_rate", model.learning_rate, "auto", *NAMED)
        if name == "auto" and loss == "perceptron":  # Its optimum is the useless model 0.
            name = "optimal" if model.alpha else "constant"
        if name.startswith("pa") and loss not in ("hinge", "epsilon_insensitive"):
            raise ValueError(f'learning_rate={name!r} needs loss="hinge" or "epsilon_insensitive".')
        alpha = (positive if name == "optimal" else non_negative)("alpha", model.alpha)
        penalty = model.penalty is not None and one_of(
            "penalty", model.penalty, "l2", "l1", "elasticnet"
        )
        share = fraction("l1_ratio", model.l1_ratio) if penalty == "elasticnet" else penalty == "l1"
        average = model.average
        if not isinstance(average, (bool, np.bool_)):
            average = whole_number("average", average, 0)
        automatic = Schedule.streaming if streaming else Schedule.variance_reduced
        max_epochs = whole_number("max_iter", model.max_iter)
        tolerance = None if model.tol is None else non_negative("tol", model.tol)
        settings = cls(
            loss=loss,
            epsilon=non_negative("epsilon", model.epsilon),
            ridge=alpha * (1 - share) if penalty else 0.0,
            lasso=alpha * share,
            intercept=flag("fit_intercept", model.fit_intercept),
            schedule=automatic if name == "auto" else Schedule[name],
            shuffle=flag("shuffle", model.shuffle),
            power=real("power_t", model.power_t),
            average_from=float(average),
            rate=alpha if name == "optimal" else positive("eta0", model.eta0),
            max_epochs=1 if streaming else max_epochs,
            tolerance=None if streaming else tolerance,
            patience=whole_number("n_iter_no_change", model.n_iter_no_change),
            seed=seed_from(model.random_state),
        )
        _warn_of_unused(model, name)
        return settings

    @property
    def is_named(self) -> bool:
        return self.schedule not in _METHODS

    @property
    def averages(self) -> bool:
        """Whether every coefficient is the mean of its steps, by the user's choice."""
        return self.is_named and self.average_from > 0

    @property
    def method(self) -> str:
        return _METHODS.get(self.schedule) or f"SGD with the {self.schedule.name} schedule"

    def options(self, steps: float = 0) -> StochasticOptions:
        """After so many steps, which change the order of the rows."""
        return StochasticOptions(
            *(self.schedule, self.shuffle, self.power, self.average_from, self.rate),
            self.max_epochs,
            -1.0 if self.tolerance is None else self.tolerance,
            self.patience,
            (self.seed + int(steps)) % 2**64,
        )


def resolved_loss(model: Any) -> Any:
    """A named schedule keeps scikit-learn's default, since its steps suit the hinge."""
    if not (isinstance(model.loss, str) and model.loss == "auto"):
        return model.loss
    return "hinge" if model.learning_rate in NAMED else "log_loss"


def _warn_of_unused(model: Any, schedule: str) -> None:
    unused = {
        "eta0": schedule in ("auto", "optimal") and model.eta0 != 0.01,
        "power_t": schedule != "invscaling" and model.power_t != model._DEFAULT_POWER,
        "average": schedule == "auto" and model.average,
    }
    if names := [name for name, is_unused in unused.items() if is_unused]:
        warn(
            f"{' and '.join(names)} can have no effect with learning_rate={schedule!r}. Leave the "
            'default, or name a schedule that uses it, such as "invscaling".',
        )

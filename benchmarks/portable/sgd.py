"""The objective of the SGD suite, and the time that a solver needs to reach a value of it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.portable import estimators, timing

ALPHA = 1e-4
LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "squared_error": lambda scores, y: (scores - y) ** 2 / 2,
    "hinge": lambda scores, y: np.maximum(0, 1 - scores * y),
    "log_loss": lambda scores, y: np.logaddexp(0, -scores * y),
}


def objective(model: Any, X: Any, y: Any, loss: str) -> float:
    coefficients = np.ravel(model.coef_).astype(float)
    scores = X @ coefficients + model.intercept_
    return float(LOSSES[loss](scores, y).mean() + ALPHA / 2 * coefficients @ coefficients)


def time_to_goal(make: estimators.Factory, X: Any, y: Any, goal: float, limit: float) -> float:
    """With the least `max_iter` of a growing series that reaches the goal within the time limit."""
    estimators.warm_up(functools.partial(make, max_iter=1), (X, y))
    for count in np.unique(np.geomspace(1, 1000, 32).astype(int)):
        model = make(max_iter=int(count))
        fit = functools.partial(model.fit, X, y)
        seconds = timing.once(fit)
        if objective(model, X, y, "log_loss") <= goal:
            return min(seconds, timing.once(fit))
        if seconds > limit:
            break
    return np.inf

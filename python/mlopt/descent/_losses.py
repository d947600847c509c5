"""The named losses, in the one form that cpp/core/loss.hpp describes."""

from math import inf
from typing import Any

from mlopt._base.parameters import non_negative, one_of

FOR_NUMBERS = ("squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive")
FOR_CLASSES = ("hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron", *FOR_NUMBERS)

_SQUARED = {
    "classifies": False,
    "logistic": False,
    "anchor": 0.0,
    "dead_zone": 0.0,
    "softness": 1.0,
    "least_slope": -inf,
    "greatest_slope": inf,
}
_HINGE = {"classifies": True, "anchor": 1, "softness": 0, "least_slope": -1, "greatest_slope": 0}


def loss_fields(name: Any, epsilon: Any, choices: tuple[str, ...]) -> dict[str, Any]:
    epsilon = non_negative("epsilon", epsilon)
    changes: dict[str, dict[str, Any]] = {
        "squared_error": {},
        "huber": {"least_slope": -epsilon, "greatest_slope": epsilon},
        "epsilon_insensitive": {
            "dead_zone": epsilon,
            "softness": 0,
            "least_slope": -1,
            "greatest_slope": 1,
        },
        "squared_epsilon_insensitive": {"dead_zone": epsilon, "softness": 0.5},
        "hinge": _HINGE,
        "perceptron": _HINGE | {"anchor": 0},
        "squared_hinge": _HINGE | {"softness": 0.5, "least_slope": -inf},
        "modified_huber": _HINGE | {"softness": 0.5, "least_slope": -4},
        "log_loss": {"classifies": True, "logistic": True},
    }
    return _SQUARED | changes[one_of("loss", name, *choices)]

"""The named losses, in the form that cpp/convex/loss.hpp describes."""

from collections.abc import Callable
from math import inf

from mlopt._mlopt_core import Loss, LossShape

FOR_NUMBERS = ("squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive")
FOR_CLASSES = ("hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron", *FOR_NUMBERS)


def _of_margin(anchor: float, softness: float, least_slope: float) -> Loss:
    return Loss(
        classifies=True, anchor=anchor, softness=softness, least_slope=least_slope, greatest_slope=0
    )


_WITH_EPSILON: dict[str, Callable[[float], Loss]] = {
    "huber": lambda epsilon: Loss(least_slope=-epsilon, greatest_slope=epsilon),
    "epsilon_insensitive": lambda epsilon: Loss(
        dead_zone=epsilon, softness=0, least_slope=-1, greatest_slope=1
    ),
    "squared_epsilon_insensitive": lambda epsilon: Loss(dead_zone=epsilon, softness=0.5),
}
_FIXED = {
    "squared_error": Loss(),
    "hinge": _of_margin(1, 0, -1),
    "perceptron": _of_margin(0, 0, -1),
    "squared_hinge": _of_margin(1, 0.5, -inf),
    "modified_huber": _of_margin(1, 0.5, -4),
    "log_loss": Loss(LossShape.logistic, classifies=True),
    "multinomial": Loss(LossShape.softmax, classifies=True),
}


def named_loss(name: str, epsilon: float = 0.0) -> Loss:
    return _FIXED[name] if name in _FIXED else _WITH_EPSILON[name](epsilon)

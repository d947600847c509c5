"""Checks of scalar parameters. Each error gives the name, the rule and the value."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

# Every `partial_fit` checks every parameter, and an abstract class is ten times as slow to ask.
_WHOLE = (int, Integral)
_REAL = (float, int, Real)


def whole_number(name: str, value: Any, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, _WHOLE) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}.")
    return min(int(value), 2**62)


def non_negative(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, _REAL) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, got {value!r}.")
    return float(value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, _REAL) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, got {value!r}.")
    return float(value)


def real(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, _REAL) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, got {value!r}.")
    return float(value)


def fraction(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, _REAL) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, got {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    return bool(one_of(name, value, True, False))


def one_of(name: str, value: Any, *choices: str | bool) -> Any:
    if not isinstance(value, (str, bool, np.bool_)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")
    return value


def seed_from(random_state: Any) -> int:
    """The kernels' seed. None draws from NumPy's global generator, as scikit-learn does."""
    if random_state is None:
        random_state = np.random
    if random_state is np.random or isinstance(
        random_state, np.random.RandomState | np.random.Generator
    ):
        return int(random_state.random() * 2**53)
    if isinstance(random_state, _WHOLE) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    raise ValueError(
        "random_state must be None, an integer from 0 to 2**64 - 1, or a NumPy RandomState or "
        f"Generator, got {random_state!r}."
    )

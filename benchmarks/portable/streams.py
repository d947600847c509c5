"""A classifier that is tested on each batch of a stream before it learns from it."""

import functools
import pickle
from typing import Any, NamedTuple

import numpy as np

from benchmarks.portable import estimators, timing


class Followed(NamedTuple):
    seconds: float
    """The mean for a call of `partial_fit`."""
    stored_bytes: int
    accuracy: float


def follow(make: estimators.Factory, X: Any, y: Any, size: int) -> Followed:
    model, times, scores = make(), [], []
    for first in range(0, len(y), size):
        batch = X[first : first + size], y[first : first + size]
        if first > 0:
            scores.append(model.score(*batch))
        learn = functools.partial(model.partial_fit, *batch, classes=[0, 1])
        times.append(timing.once(learn, settle=first == 0))
    return Followed(float(np.mean(times)), len(pickle.dumps(model)), float(np.mean(scores)))

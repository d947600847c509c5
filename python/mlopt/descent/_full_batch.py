"""A network's training on all its rows at once, by SciPy's L-BFGS."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from mlopt._base.progress import Observer
from mlopt._functions import Array
from mlopt._mlopt_core import Status
from mlopt.descent._network_units import Layers

_SCIPY_STATUSES = {0: Status.converged, 1: Status.max_iter, 99: Status.stopped}


class FullBatchReport(NamedTuple):
    """A `TrainingReport` that leaves no state to go on from."""

    layers: Layers
    status: Status
    history: Array
    optimiser: None = None


def train_on_all_rows(
    differentiate: Callable[[Layers], tuple[float, Layers]],
    layers: Layers,
    options: dict[str, float],
    observer: Observer | None,
) -> FullBatchReport:
    cuts = np.cumsum([layer.size for layer in layers])[:-1]
    history: list[float] = []

    def unflattened(values: Array) -> Layers:
        return [
            part.reshape(like.shape)
            for part, like in zip(np.split(values, cuts), layers, strict=True)
        ]

    def objective(values: Array) -> tuple[float, Array]:
        value, gradient = differentiate(unflattened(values))
        return value, np.concatenate(gradient, axis=None)

    def record(intermediate_result: Any) -> None:
        history.append(intermediate_result.fun)
        if observer is not None and observer("L-BFGS", len(history), history[-1]):
            raise StopIteration

    start = np.concatenate(layers, axis=None)
    found = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", callback=record, options=options
    )
    status = _SCIPY_STATUSES.get(found.status, Status.stalled)
    return FullBatchReport(unflattened(found.x), status, np.array(history or [found.fun]))

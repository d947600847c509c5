"""A network's training on all its rows at once, by SciPy's L-BFGS."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize

from mlopt._base.progress import Observer
from mlopt._functions import Array
from mlopt.descent._network_units import Layers


def train_on_all_rows(
    differentiate: Callable[[Layers], tuple[float, Layers]],
    layers: Layers,
    options: dict[str, Any],
    observer: Observer | None,
) -> dict[str, Any]:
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
    return {
        "layers": unflattened(found.x),
        "status": {0: "converged", 1: "max_iter", 99: "stopped"}.get(found.status, "stalled"),
        "history": np.array(history or [found.fun]),
        "optimiser": None,
    }

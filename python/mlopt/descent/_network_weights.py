"""A network's `coefs_` and `intercepts_`, which users may replace, as the kernels' layers."""

import operator
import zlib
from typing import Any

import numpy as np

from mlopt._base.attributes import attribute_values, finite_values
from mlopt.descent._network_units import Layers


def as_layers(coefs: Any, intercepts: Any, n_inputs: int, used: Any = slice(None)) -> Layers:
    """Copies, whose shapes are checked. The first has rows only for the inputs that are `used`."""
    counts = {operator.length_hint(one) for one in (coefs, intercepts)}
    if len(counts) > 1 or 0 in counts:
        raise ValueError("coefs_ and intercepts_ must each hold one array for each layer.")
    layers = []
    for number, (coef, intercept) in enumerate(zip(coefs, intercepts, strict=True)):
        weights = attribute_values("coefs_", coef)
        biases = attribute_values("intercepts_", intercept)
        if weights.shape != (n_inputs, biases.size) or biases.size == 0:
            raise ValueError(
                f"coefs_[{number}] must have a row for each of its {n_inputs} inputs, and a column "
                f"for each of the {biases.size} values in intercepts_[{number}], "
                f"got shape {weights.shape}."
            )
        layers.append(np.concatenate([weights[used], biases.reshape(1, -1)], dtype=np.float64))
        n_inputs, used = biases.size, slice(None)
    return layers


def require_finite(layers: Layers) -> None:
    for number, layer in enumerate(layers):
        finite_values(f"coefs_[{number}] or intercepts_[{number}]", layer)


def checksum(coefs: Any, intercepts: Any) -> int:
    """Shows whether the weights were changed between two calls, with no second copy of them."""
    total = 0
    for values in (*coefs, *intercepts):
        total = zlib.crc32(np.asarray(values).tobytes(), total)
    return total

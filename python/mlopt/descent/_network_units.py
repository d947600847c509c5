"""The units in which a network trains. They leave the user's objective as it is."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from mlopt._columns import Columns, coarse
from mlopt._data import Table
from mlopt._functions import Array

type Layers = list[Array]
"""Each has a row for each input and then the biases, and a column for each unit."""


@dataclass(slots=True)
class NetworkUnits:
    """The kernels see (x - centres) / scales and (y - levels) / unit, so their loss is the user's
    over unit^2."""

    centres: Array
    scales: Array
    levels: Array | float = 0.0
    unit: float = 1.0

    @classmethod
    def of(
        cls, table: Table, columns: Columns, targets: Columns | None, decay: float
    ) -> NetworkUnits:
        """`decay` is the penalty for each row. No scale lets it outweigh the loss."""
        unit, levels = 1.0, 0.0 if targets is None else targets.means
        if targets is not None:
            unit = max(float(np.sqrt(targets.spreads(levels).mean())), decay**0.5) or 1.0
        centres = columns.centres(table)
        # A mostly empty column's few values would be blown up by its small deviation.
        squares = columns.spreads(centres) / columns.filled.clip(1e-12)
        scales = np.sqrt(np.maximum(squares, decay / unit**2))
        return cls(
            centres,
            coarse(np.where(squares > 0, scales, np.maximum(np.abs(centres), 1))),
            levels,
            unit,
        )

    def without_magnifying(self) -> NetworkUnits:
        """For weights that are worth keeping, while the rows are few. A spread that is small by
        chance would turn an ordinary step into one that wrecks them."""
        return replace(self, scales=np.maximum(self.scales, 1), unit=max(self.unit, 1))

    def inwards(self, layers: Layers) -> Layers:
        layers = [layer.copy() for layer in layers]
        layers[0][-1] += np.einsum("i,ij->j", self.centres, layers[0][:-1])
        layers[0][:-1] *= self.scales[:, None]
        layers[-1][-1] -= self.levels
        layers[-1] /= self.unit
        return layers

    def outwards(self, layers: Layers) -> Layers:
        layers = [layer.copy() for layer in layers]
        layers[-1] *= self.unit
        layers[-1][-1] += self.levels
        layers[0][:-1] /= self.scales[:, None]
        layers[0][-1] -= np.einsum("i,ij->j", self.centres, layers[0][:-1])
        return layers

    def penalties(self, layers: Layers, alpha: float) -> list[list[float]]:
        factors = [np.full(len(layer) - 1, alpha / self.unit**2) for layer in layers]
        factors[0] /= self.scales**2
        factors[-1] *= self.unit**2
        return [[*one.tolist(), 0.0] for one in factors]


def random_layers(sizes: list[int], activation: str, seed: int) -> Layers:
    """Glorot and Bengio's uniform start, with scikit-learn's factors."""
    rng, factor = np.random.default_rng(seed), 2 if activation == "logistic" else 6
    return [
        np.sqrt(factor / (inputs + units)) * rng.uniform(-1, 1, (inputs + 1, units))
        for inputs, units in pairwise(sizes)
    ]

"""Peers that have another interface, behind scikit-learn's.

Each imports its library as it is constructed, since no environment holds them all. Conversion to
float32 is part of `fit`, as it would be for a user with float64 data.
"""

from itertools import pairwise
from typing import Any, Self

import numpy as np


class FaissKMeans:
    """`options` are those of `faiss.Kmeans`."""

    def __init__(
        self, n_clusters: int, init: Any = None, random_state: int = 0, **options: Any
    ) -> None:
        import faiss

        self._make = lambda size: faiss.Kmeans(size, n_clusters, seed=random_state, **options)
        self._start = None if init is None else init.astype(np.float32)

    def fit(self, X: Any) -> Self:
        model = self._make(X.shape[1])
        model.train(np.asarray(X, np.float32), init_centroids=self._start)
        self.cluster_centers_ = model.centroids
        return self


class SuperKMeans:
    """`options` are those of `superkmeans.SuperKMeans`."""

    def __init__(self, n_clusters: int, random_state: int = 0, **options: Any) -> None:
        from superkmeans import SuperKMeans

        self._make = lambda size: SuperKMeans(n_clusters, size, seed=random_state, **options)

    def fit(self, X: Any) -> Self:
        self.cluster_centers_ = self._make(X.shape[1]).train(np.asarray(X, np.float32))
        return self


class TorchNetwork:
    """Fused Adam on float32 rows. Integer targets are classes, numbered from 0."""

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...],
        activation: str,
        max_iter: int,
        batch_size: int,
        random_state: int,
    ) -> None:
        import torch

        torch.manual_seed(random_state)
        self._torch, self._hidden = torch, hidden_layer_sizes
        self._activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[activation]
        self._epochs, self._batch_size = max_iter, batch_size

    def fit(self, X: Any, y: Any) -> Self:
        torch = self._torch
        self._classifies = y.dtype.kind == "i"
        outputs = int(y.max()) + 1 if self._classifies else 1
        layers = []
        for sizes in pairwise([X.shape[1], *self._hidden, outputs]):
            layers += [torch.nn.Linear(*sizes), self._activation()]
        self._network = network = torch.nn.Sequential(*layers[:-1])
        decay = 1e-4 / self._batch_size  # scikit-learn's default penalty.
        optimiser = torch.optim.Adam(network.parameters(), weight_decay=decay, fused=True)
        loss = torch.nn.CrossEntropyLoss() if self._classifies else torch.nn.MSELoss()
        rows, targets = torch.from_numpy(X), torch.from_numpy(y if self._classifies else y[:, None])
        for _ in range(self._epochs):
            for batch in torch.randperm(len(X)).split(self._batch_size):
                optimiser.zero_grad()
                loss(network(rows[batch]), targets[batch]).backward()
                optimiser.step()
        return self

    def predict(self, X: Any) -> Any:
        outputs = self._network(self._torch.from_numpy(X)).detach().numpy()
        return outputs.argmax(axis=1) if self._classifies else outputs[:, 0]

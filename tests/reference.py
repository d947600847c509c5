"""Plain NumPy versions of the algorithms, and data to try them on."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse


def squared_distances(X, centres):
    X = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)
    return np.stack([((X - centre) ** 2).sum(axis=1) for centre in centres.astype(float)], axis=1)


def nearest(X, centres):
    return squared_distances(X, centres).argmin(axis=1)


def inertia(X, centres, weights=1.0):
    return (weights * squared_distances(X, centres).min(axis=1)).sum()


def lloyd(X, centres, max_iter=300, tol=0.0, weights=None):
    """Textbook Lloyd in float64, for starts that leave no cluster empty."""
    X, centres = X.astype(np.float64), centres.astype(np.float64)
    weights = np.ones(len(X)) if weights is None else weights
    spread = X - np.average(X, axis=0, weights=weights)
    limit = tol * np.average(spread**2, axis=0, weights=weights).mean()
    iterations, step = 0, np.inf
    while iterations < max_iter and step > limit:
        labels = nearest(X, centres)
        members = [labels == cluster for cluster in range(len(centres))]
        means = np.array([np.average(X[rows], axis=0, weights=weights[rows]) for rows in members])
        iterations, step, centres = iterations + 1, ((means - centres) ** 2).sum(), means
    return centres, iterations


def blobs(n_rows, n_columns, n_groups, spread=1.0, seed=0):
    """Gaussian groups around centres drawn from a standard normal times four."""
    rng = np.random.default_rng(seed)
    centres = 4 * rng.normal(size=(n_groups, n_columns))
    return centres[np.arange(n_rows) % n_groups] + spread * rng.normal(size=(n_rows, n_columns))


def public_data(folder, name):
    if "MLOPT_DATA" not in os.environ:
        pytest.skip("MLOPT_DATA is unset")
    with np.load(Path(os.environ["MLOPT_DATA"], folder, f"{name}.npz")) as archive:
        return dict(archive)

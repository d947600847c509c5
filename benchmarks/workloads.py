"""The data that the benchmarks run on."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse
from sklearn.datasets import load_sample_image
from sklearn.preprocessing import normalize

Array = NDArray[Any]


def data_folder() -> Path:
    return Path(os.environ["MLOPT_DATA"])


def public_data(folder: str, name: str) -> dict[str, Array]:
    with np.load(data_folder() / folder / f"{name}.npz") as archive:
        return dict(archive)


def noise(n_rows: int, n_columns: int) -> Array:
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def blobs(n_rows: int, n_columns: int, n_groups: int) -> Array:
    """Gaussian groups that overlap about equally in any dimension."""
    rng = np.random.default_rng(1)
    centres = rng.normal(size=(n_groups, n_columns)) * 4 / np.sqrt(n_columns)
    return centres[rng.integers(n_groups, size=n_rows)] + noise(n_rows, n_columns)


def embeddings(n_rows: int, n_columns: int) -> Array:
    """Unit vectors from topics of unequal size, with a decaying spectrum in a random basis."""
    rng = np.random.default_rng(2)
    topics = rng.normal(size=(2000, n_columns))[(2000 * rng.random(n_rows) ** 2).astype(int)]
    basis, _ = np.linalg.qr(rng.normal(size=(n_columns, n_columns)))
    spectrum = (5 + np.arange(n_columns)) ** -0.5
    return normalize((0.3 + topics + noise(n_rows, n_columns)) * spectrum @ basis)


def pixels() -> Array:
    return load_sample_image("china.jpg").reshape(-1, 3) / 255


def patches(n_rows: int, side: int) -> Array:
    windows = sliding_window_view(load_sample_image("china.jpg"), (side, side), axis=(0, 1))
    chosen = np.random.default_rng(3).choice(np.prod(windows.shape[:2]), n_rows, replace=False)
    return windows[np.unravel_index(chosen, windows.shape[:2])].reshape(n_rows, -1) / 255


def documents(n_rows: int, n_words: int, length: int = 80) -> sparse.csr_matrix:
    """Normalised word counts: half from a common Zipf law, half from one of 50 topics' own."""
    rng = np.random.default_rng(4)
    words = (n_words ** rng.random((n_rows, length))).astype(int)
    words[:, length // 2 :] = (
        words[:, length // 2 :] + rng.choice(n_words, 50)[np.arange(n_rows) % 50, None]
    ) % n_words
    rows = np.arange(n_rows).repeat(length)
    counts = sparse.csr_matrix((np.ones(words.size), (rows, words.ravel())), (n_rows, n_words))
    return normalize(counts.log1p())


@dataclass(frozen=True)
class Workload:
    name: str
    make: Callable[[], Any]
    dtype: str
    k: int


def _public(folder: str, name: str) -> Callable[[], Array]:
    return lambda: public_data(folder, name)["X"]


WORKLOADS = [
    Workload("small blobs", lambda: blobs(1000, 2, 3), "float64", 3),
    Workload("musk2", _public("classification", "musk2"), "float64", 20),
    Workload("letter", _public("classification", "letter"), "float32", 100),
    Workload("shuttle", _public("classification", "shuttle"), "float64", 7),
    Workload("birch1", _public("clustering", "birch1"), "float64", 100),
    Workload("pixels", pixels, "float32", 64),
    Workload("tall blobs", lambda: blobs(5_000_000, 4, 8), "float32", 8),
    Workload("wide blobs", lambda: blobs(300_000, 100, 10), "float32", 5),
    Workload("patches", lambda: patches(100_000, 8), "float32", 256),
    Workload("noise 16", lambda: noise(500_000, 16), "float32", 16),
    Workload("noise 50", lambda: noise(100_000, 50), "float64", 100),
    Workload("noise 768", lambda: noise(40_000, 768), "float32", 128),
    Workload("embeddings 256", lambda: embeddings(100_000, 256), "float32", 256),
    Workload("embeddings 768", lambda: embeddings(50_000, 768), "float32", 1024),
    Workload("sparse documents", lambda: documents(50_000, 30_000), "float64", 50),
]


def selected(pattern: str) -> Iterator[tuple[str, Any, int]]:
    """The label, data and k of each workload whose name matches."""
    for workload in WORKLOADS:
        if re.search(pattern, workload.name):
            X = workload.make().astype(workload.dtype)
            X = X if sparse.issparse(X) else np.ascontiguousarray(X)
            shape = f"{X.shape[0]:,} x {X.shape[1]:,}"
            yield f"{workload.name}: {shape} {X.dtype}, k = {workload.k}", X, workload.k


def memory_cell(extra_bytes: int, X: Any) -> str:
    """Megabytes used, and the allowance: the size of X, 100 bytes a row, and 64 MB."""
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return f"{extra_bytes / 1e6:.0f} ({(size + 100 * X.shape[0]) / 1e6 + 64:.0f})"


def inertia(X: Any, centres: Array) -> float:
    """In float64, over every row, by none of the libraries under test."""
    centres = centres.astype(np.float64)
    norms = (centres**2).sum(axis=1)
    total = 0.0
    for first in range(0, X.shape[0], 8192):
        rows = X[first : first + 8192].astype(np.float64)
        squares = rows.power(2) if sparse.issparse(rows) else rows**2
        total += squares.sum() + (norms - 2 * (rows @ centres.T)).min(axis=1).sum()
    return float(total)


def regression_sets(pattern: str) -> Iterator[tuple[str, Array, Array]]:
    for path in sorted((data_folder() / "regression").glob("*.npz")):
        if re.search(pattern, path.stem):
            with np.load(path) as archive:
                yield path.stem, archive["X"].astype(float), archive["y"].astype(float)

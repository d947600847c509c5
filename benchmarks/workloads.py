"""The data that the benchmarks run on."""

import os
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

from benchmarks.harness import Scope
from benchmarks.portable.timing import Timing

type Array = NDArray[Any]

WHOLE = Scope()


class NoDataError(RuntimeError):
    """The public data, which are no part of the project, are not where `MLOPT_DATA` says."""


def data_folder(name: str) -> Path:
    if "MLOPT_DATA" not in os.environ:
        raise NoDataError("Set MLOPT_DATA to the folder of public data: see docs/benchmarks.md.")
    folder = Path(os.environ["MLOPT_DATA"], name)
    if not folder.is_dir():
        raise NoDataError(f"There is no folder {folder}. Check MLOPT_DATA.")
    return folder


def public_data(folder: str, name: str, scope: Scope = WHOLE) -> dict[str, Array]:
    with np.load(data_folder(folder) / f"{name}.npz") as archive:
        return {key: scope.thin(one) if key in ("X", "y") else one for key, one in archive.items()}


def public_names(folder: str, suffix: str = ".npz") -> list[str]:
    return sorted(path.stem for path in data_folder(folder).glob(f"*{suffix}"))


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
    """`make` takes the number of rows."""

    name: str
    make: Callable[[int], Any]
    n_rows: int
    dtype: str
    k: int


def _public(folder: str, name: str) -> Callable[[int], Array]:
    return lambda n: public_data(folder, name)["X"][:n]


WORKLOADS = [
    Workload("small blobs", lambda n: blobs(n, 2, 3), 1000, "float64", 3),
    Workload("musk2", _public("classification", "musk2"), 6598, "float64", 20),
    Workload("letter", _public("classification", "letter"), 20_000, "float32", 100),
    Workload("shuttle", _public("classification", "shuttle"), 43_500, "float64", 7),
    Workload("birch1", _public("clustering", "birch1"), 100_000, "float64", 100),
    Workload("pixels", lambda n: pixels()[:n], 273_280, "float32", 64),
    Workload("tall blobs", lambda n: blobs(n, 4, 8), 5_000_000, "float32", 8),
    Workload("wide blobs", lambda n: blobs(n, 100, 10), 300_000, "float32", 5),
    Workload("patches", lambda n: patches(n, 8), 100_000, "float32", 256),
    Workload("noise 16", lambda n: noise(n, 16), 500_000, "float32", 16),
    Workload("noise 50", lambda n: noise(n, 50), 100_000, "float64", 100),
    Workload("noise 768", lambda n: noise(n, 768), 40_000, "float32", 128),
    Workload("embeddings 256", lambda n: embeddings(n, 256), 100_000, "float32", 256),
    Workload("embeddings 768", lambda n: embeddings(n, 768), 50_000, "float32", 1024),
    Workload("sparse documents", lambda n: documents(n, 30_000), 50_000, "float64", 50),
]


def selected(
    scope: Scope, least_rows: int = 0, most_rows: float = np.inf
) -> Iterator[tuple[str, Any, int]]:
    """The label, data and k of each workload in scope, among those of these full sizes."""
    sized = [one for one in WORKLOADS if least_rows <= one.n_rows <= most_rows]
    for workload in scope.pick(sized, lambda one: one.name):
        X = workload.make(scope.rows(workload.n_rows)).astype(workload.dtype)
        X = X if sparse.issparse(X) else np.ascontiguousarray(X)
        k = min(workload.k, X.shape[0] // 40)  # Only a smoke run has so few rows.
        yield f"{workload.name}: {X.shape[0]:,} x {X.shape[1]:,} {X.dtype}, k = {k}", X, k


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


def mean_time_and_inertia(X: Any, fits: list[Timing]) -> tuple[float, float]:
    inertias = [inertia(X, one.value.cluster_centers_) for one in fits]
    return float(np.mean([one.seconds for one in fits])), float(np.mean(inertias))


def regression_set(name: str, scope: Scope) -> tuple[Array, Array]:
    data = public_data("regression", name, scope)
    return data["X"].astype(float), data["y"].astype(float)

"""The peers, with subsampling turned off."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
import sklearn.cluster
from scipy import linalg, optimize, sparse
from sklearn.utils.extmath import row_norms
from superkmeans import SuperKMeans

from benchmarks.workloads import Array
from mlopt import _mlopt_core

ESTIMATORS: dict[str, Any] = {"scikit-learn": sklearn.cluster.KMeans}
INTELEX: dict[str, Any] = {}
if importlib.util.find_spec("sklearnex"):  # It exists only for x86-64.
    import sklearnex.cluster
    import sklearnex.linear_model
    import sklearnex.svm

    INTELEX = {
        "KMeans": sklearnex.cluster.KMeans,
        "LinearRegression": sklearnex.linear_model.LinearRegression,
        "Ridge": sklearnex.linear_model.Ridge,
        "SVR": sklearnex.svm.SVR,
    }
    ESTIMATORS["intelex"] = functools.partial(
        sklearnex.cluster.KMeans, n_jobs=_mlopt_core.thread_count()
    )


def lloyd_fits(X: Any, start: Array, iterations: int) -> dict[str, Callable[[], Array]]:
    """Each fit returns its centres."""
    k, n_columns = start.shape

    def estimator_fit(estimator: Any, **options: Any) -> Array:
        model = estimator(k, init=start, n_init=1, max_iter=iterations, tol=0, **options)
        return model.fit(X).cluster_centers_

    def faiss_fit() -> Array:
        model = faiss.Kmeans(
            n_columns, k, niter=iterations, min_points_per_centroid=1, max_points_per_centroid=10**8
        )
        model.train(np.asarray(X, np.float32), init_centroids=start.astype(np.float32))
        return model.centroids

    def super_fit() -> Array:
        model = SuperKMeans(
            k,
            n_columns,
            hierarchical=False,
            iters=iterations,
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            early_termination=False,
            n_threads=_mlopt_core.thread_count(),
        )
        return model.train(np.asarray(X, np.float32))

    fits = {name: functools.partial(estimator_fit, one) for name, one in ESTIMATORS.items()}
    fits["Elkan"] = functools.partial(estimator_fit, sklearn.cluster.KMeans, algorithm="elkan")
    if not sparse.issparse(X):
        fits["faiss"] = faiss_fit
        if n_columns >= 256:
            fits["SuperKMeans"] = super_fit
    return fits


def least_squares(A: Any, b: Array) -> Any:
    """SciPy's quickest driver that finds the rank, or LSQR."""
    if sparse.issparse(A):
        return sparse.linalg.lsqr(A, b)
    return linalg.lstsq(np.asarray(A), b, lapack_driver="gelsy")


def moments(X: Any, y: Array) -> Any:
    """In float64, where `Moments` has twice the digits."""
    if sparse.issparse(X):
        both = sparse.hstack([X, y[:, None]], "csr", float)
        return both.T @ both, both.sum(axis=0)
    return np.cov(np.column_stack([X, y]), rowvar=False, dtype=float)


def inertia_curve(X: Any, _: Any) -> list[float]:
    return [sklearn.cluster.KMeans(k).fit(X).inertia_ for k in range(1, 9)]


def median(X: Any, _: Any) -> Any:
    """L-BFGS-B from the mean, with the distances from dot products."""
    rows = X.astype(float) if sparse.issparse(X) else np.asarray(X, float)
    squares = row_norms(rows, squared=True)

    def distances(point: Array) -> tuple[float, Array]:
        lengths = np.sqrt(squares - 2 * (rows @ point) + point @ point)
        return lengths.sum(), point * (1 / lengths).sum() - rows.T @ (1 / lengths)

    return optimize.minimize(
        distances, np.ravel(np.asarray(rows.mean(axis=0))), jac=True, method="L-BFGS-B"
    )

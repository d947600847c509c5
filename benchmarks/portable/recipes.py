"""What a user would write with NumPy, SciPy and scikit-learn in place of mlopt's functions."""

import pkgutil
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse
from sklearn.cluster import KMeans
from sklearn.utils.extmath import row_norms


def as_estimator(function: str) -> SimpleNamespace:
    """An object whose `fit` is the named function of X and y."""
    return SimpleNamespace(fit=pkgutil.resolve_name(function))


def normal_equations(X: Any, y: Any) -> Any:
    return np.linalg.solve(X.T @ X, X.T @ y)


def least_squares(A: Any, b: Any) -> Any:
    """SciPy's quickest driver that finds the rank, or LSQR."""
    if sparse.issparse(A):
        return sparse.linalg.lsqr(A, b)
    return linalg.lstsq(np.asarray(A), b, lapack_driver="gelsy")


def moments(X: Any, y: Any) -> Any:
    """In float64, where `Moments` has twice the digits."""
    if sparse.issparse(X):
        both = sparse.hstack([X, y[:, None]], "csr", float)
        return both.T @ both, both.sum(axis=0)
    return np.cov(np.column_stack([X, y]), rowvar=False, dtype=float)


def inertia_curve(X: Any, _: Any) -> list[float]:
    return [KMeans(k).fit(X).inertia_ for k in range(1, 9)]


def median(X: Any, _: Any) -> Any:
    """L-BFGS-B from the mean, with the distances from dot products."""
    rows = X.astype(float) if sparse.issparse(X) else np.asarray(X, float)
    squares = row_norms(rows, squared=True)

    def distances(point: Any) -> tuple[float, Any]:
        lengths = np.sqrt(squares - 2 * (rows @ point) + point @ point)
        return lengths.sum(), point * (1 / lengths).sum() - rows.T @ (1 / lengths)

    return optimize.minimize(
        distances, np.ravel(np.asarray(rows.mean(axis=0))), jac=True, method="L-BFGS-B"
    )

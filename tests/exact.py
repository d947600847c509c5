"""Least squares in exact rational arithmetic, and data to try it on."""

from fractions import Fraction

import numpy as np

_rational = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])


def solve(X, y, intercept=True, weights=None, penalty=0.0):
    """The intercept, if any, and the coefficients of a problem of full rank."""
    design = _rational(np.column_stack([np.ones(len(X)), X]) if intercept else X)
    weighted = design.T * (1 if weights is None else _rational(weights))
    system = np.column_stack([weighted @ design, weighted @ _rational(y)])
    for row in range(intercept, len(system)):
        system[row, row] += Fraction(penalty)
    for row in range(len(system)):
        system[row] /= system[row, row]
        for other in set(range(len(system))) - {row}:
            system[other] -= system[other, row] * system[row]
    return system[:, -1].astype(float)


def shortest(X, y, weights=None, penalty=0.0):
    """NumPy's minimum-norm fit with an intercept, for problems with a clear rank."""
    X, weights = X.astype(float), np.ones(len(X)) if weights is None else weights
    means, level = np.average(X, axis=0, weights=weights), np.average(y, axis=0, weights=weights)
    roots = np.sqrt(weights)[:, None]
    left, values, right = np.linalg.svd((X - means) * roots, full_matrices=False)
    gains = np.where(values > 1e-10 * values[0], values / (values**2 + penalty + 1e-300), 0)
    coefficients = ((y - level).T * roots.T @ left * gains @ right).reshape(*y.shape[1:], -1)
    return level - coefficients @ means, coefficients


def regression(n_rows, n_columns, condition=10.0, noise=1.0, seed=0):
    """Correlated columns of unequal scale, away from the origin."""
    rng = np.random.default_rng(seed)
    rotation, _ = np.linalg.qr(rng.normal(size=(n_columns, n_columns)))
    X = rng.normal(size=(n_rows, n_columns)) * np.geomspace(1, 1 / condition, n_columns) @ rotation
    scales = np.exp(rng.normal(size=n_columns))
    X = (X + 3 * rng.normal(size=n_columns)) * scales
    return X, X @ (rng.normal(size=n_columns) / scales) + 5 + noise * rng.normal(size=n_rows)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)

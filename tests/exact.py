"""Least squares in exact rational arithmetic, and data to try it on."""

from fractions import Fraction

import numpy as np

_rational = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])


def solve(X, y, intercept=True, weights=None, penalty=0.0):
    """The intercept, if any, and the coefficients: those of least norm if several fit as well."""
    level, coefficients = _solve_rationally(X, y, intercept, weights, penalty)
    return np.r_[[level] * intercept, coefficients].astype(float)


def left_out_residual(X, y, row, intercept, weights, penalty):
    """Of a row, in the fit to the others."""
    rest = np.arange(len(X)) != row
    level, coefficients = _solve_rationally(X[rest], y[rest], intercept, weights[rest], penalty)
    return float(Fraction(y[row]) - level - _rational(X[row]) @ coefficients)


def _solve_rationally(X, y, intercept, weights, penalty):
    weights = np.ones(len(X)) if weights is None else weights
    X, y, weights = (_rational(one[weights > 0]) for one in (X, y, weights))
    means, level = (intercept * weights @ one / weights.sum() for one in (X, y))
    X, y = X - means, y - level
    identity = np.eye(min(X.shape), dtype=object) * Fraction(penalty)
    # Both forms keep the coefficients in the span of the rows.
    if len(X) > X.shape[1]:
        gram, side = X.T * weights @ X + identity, X.T * weights @ y
        coefficients, rank = _eliminate(gram, side)
        if rank < len(gram):
            coefficients = gram @ _eliminate(gram @ gram, side)[0]
    else:
        gram = X @ X.T
        matrix, side = weights[:, None] * gram + identity, weights * y
        duals, _ = _eliminate(matrix, side)
        if (matrix @ duals != side).any():
            duals, _ = _eliminate(gram @ matrix, gram @ side)
        coefficients = duals @ X
    return level - means @ coefficients, coefficients


def _eliminate(matrix, side):
    """A solution by Gauss and Jordan, if there is one, and the rank."""
    system, pivots = np.column_stack([matrix, side]), []
    for column in range(len(system)):
        row = len(pivots)
        if len(candidates := row + np.flatnonzero(system[row:, column])):
            system[[row, candidates[0]]] = system[[candidates[0], row]]
            pivot = system[row, column:] / system[row, column]
            system[:, column:] -= np.outer(system[:, column], pivot)
            system[row, column:] = pivot
            pivots.append(column)
    solution = np.full(len(system), Fraction(0))
    solution[pivots] = system[: len(pivots), -1]
    return solution, len(pivots)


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

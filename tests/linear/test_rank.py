"""Dependent columns and wide tables get the minimum-norm fit, whatever the units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import exact
from mlopt import LinearRegression, Ridge, RidgeCV, lstsq


def dummies(n_rows, levels, seed):
    return np.eye(levels)[np.random.default_rng(seed).integers(levels, size=n_rows)]


EXTRA_COLUMNS = {
    "repeated": (lambda X: 3 * X[:, :1], 0),
    "constant": (lambda X: np.full((len(X), 2), [0, 0.1]), 0),
    "sum": (lambda X: X[:, :1] - 0.3 * X[:, 1:2], 0),
    "dummies": (lambda X: np.hstack([dummies(len(X), 3, 0), dummies(len(X), 4, 1)]), 5),
}


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [50, 20_000])
@pytest.mark.parametrize("name", EXTRA_COLUMNS)
def test_dependent_columns(name, n_rows, layout):
    X, y = exact.regression(n_rows, 4)
    make, added_rank = EXTRA_COLUMNS[name]
    X = np.hstack([X, make(X)])
    model = LinearRegression().fit(layout(X), y)
    intercept, coefficients = exact.shortest(X, y)
    assert_allclose(model.coef_, coefficients, atol=1e-11)
    assert model.intercept_ == pytest.approx(intercept)
    assert model.rank_ == 4 + added_rank
    units = np.geomspace(1e-9, 1e9, X.shape[1])
    rescaled = LinearRegression().fit(X * units, y)
    assert rescaled.rank_ == model.rank_
    assert_allclose(rescaled.predict(X * units), model.predict(X), atol=1e-7)


@pytest.mark.parametrize("n_rows", [100, 50_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_not_a_direction(dtype, n_rows):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(4), n_rows).astype(dtype)
    angles = rng.random(n_rows).astype(dtype)
    tiny = (1e-6 * rng.normal(size=n_rows)).astype(dtype)
    X = np.column_stack([shares, np.sin(angles) ** 2 + np.cos(angles) ** 2, tiny])
    y = shares @ [1, 2, 3, 4] + 1e6 * tiny + 0.01 * rng.normal(size=n_rows)
    frame = pd.DataFrame(X).assign(extra=np.zeros(n_rows)).rename(columns=str)
    for data in (X, list(X), frame):
        model = LinearRegression().fit(data, y)
        assert model.rank_ == 4
        assert_allclose(model.coef_[:5], [-1.5, -0.5, 0.5, 1.5, 0], atol=0.03)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("penalty", [0, 2.5])
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("shape", [(1, 3), (8, 20), (40, 400), (30, 2500)])
def test_fewer_rows_than_columns(shape, repeats, penalty, layout):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=shape) + 4, rng.normal(size=(shape[0], 2))
    if repeats:
        X[-1] = X[0]
    weights = np.roll(np.arange(shape[0]) % 5, -1) + (shape[0] == 1)
    weights[-1] += 1
    model = (Ridge(penalty) if penalty else LinearRegression()).fit(layout(X), Y, weights)
    intercepts, coefficients = exact.shortest(X, Y, weights, penalty)
    assert_allclose(model.coef_, coefficients, atol=1e-11)
    assert_allclose(model.intercept_, intercepts, atol=1e-10)
    assert_allclose(lstsq(layout(X), Y).x, np.linalg.pinv(X, 1e-10) @ Y, atol=1e-11)


@pytest.mark.parametrize("seed", range(8))
def test_one_dependence_among_many_columns(seed):
    """Rounding to int16 must not make the dummies look independent."""
    rng = np.random.default_rng(seed)
    X = np.hstack([rng.normal(size=(3000, 170)), dummies(3000, 3, seed)])
    y = X @ rng.normal(size=173) + rng.normal(size=3000)
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 172
    assert_allclose(model.coef_, exact.shortest(X, y)[1], atol=1e-11)


def test_wide_routes_and_ranks():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 900)), rng.normal(size=60)
    assert Ridge().fit(X, y).result_.method == "dual Cholesky"
    assert LinearRegression().fit(X, y).rank_ == 59
    rescaled = LinearRegression().fit(X * np.r_[1e9, np.ones(899)], y)
    assert (rescaled.rank_, rescaled.result_.method) == (59, "SVD, minimum norm")
    assert rescaled.result_.residual_norm < 1e-9
    low_rank = (X[:, :5] @ rng.normal(size=(5, 900))).astype(np.float32)
    assert LinearRegression().fit(low_rank, y).rank_ == 5


@pytest.mark.parametrize("n_columns", [300, 2500])
def test_very_sparse_tables(n_columns):
    X = sparse.random(6000, n_columns, 8 / n_columns, "csr", random_state=0)
    y = np.sin(np.arange(6000)) + X @ np.ones(n_columns)
    weights = np.arange(6000) % 3
    model = Ridge(0.1).fit(X, y, weights)
    assert (model.result_.method == "conjugate gradients") == (n_columns > 2000)
    dense = Ridge(0.1).fit(X.toarray(), y, weights)
    assert exact.relative_error(model.coef_, dense.coef_) <= max(
        model.result_.error_estimate, 1e-12
    )
    assert model.result_.success
    assert model.intercept_ == pytest.approx(dense.intercept_, rel=1e-8)


def with_dummies(dtype):
    rng = np.random.default_rng(0)
    dummies = [np.eye(levels)[rng.integers(levels, size=3000)] for levels in (3, 7, 20)]
    numbers = rng.normal(5, 1, (3000, 60)) * np.geomspace(0.01, 100, 60)
    X = np.hstack([*dummies, numbers, numbers[:, :1] + 3 * numbers[:, 1:2]]).astype(dtype)
    return X, X @ rng.normal(size=X.shape[1]) + rng.normal(size=3000)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("weights", [None, np.arange(3000) % 3])
def test_a_few_dependent_columns_need_no_extended_precision(dtype, weights):
    X, y = with_dummies(dtype)
    model = LinearRegression().fit(X, y, weights)
    extended = LinearRegression(statistics=True).fit(X, y, weights)
    assert "extended" not in model.result_.method
    assert "extended" in extended.result_.method
    assert model.rank_ == extended.rank_ == X.shape[1] - 4
    tolerance = 1e-11 if dtype == np.float64 else 1e-5
    assert exact.relative_error(model.coef_, extended.coef_) < tolerance
    assert model.intercept_ == pytest.approx(extended.intercept_, rel=tolerance)


def test_a_nearly_dependent_column_keeps_its_rank():
    X, y = with_dummies(np.float64)
    X[:, -1] += 1e-11 * np.sin(np.arange(3000))
    assert LinearRegression().fit(X, y).rank_ == X.shape[1] - 3


def wide_sparse(dense_column):
    X = sparse.random(400, 2300, 0.01, "csr", random_state=0)
    return sparse.hstack([X, np.sin(np.arange(400))[:, None] + 1e6], "csr") if dense_column else X


@pytest.mark.parametrize("dense_column", [False, True])
@pytest.mark.parametrize("weights", [None, np.arange(400) % 4])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", [LinearRegression, Ridge, RidgeCV])
def test_wide_sparse_tables_match_dense_ones(kind, intercept, weights, dense_column):
    X, y = wide_sparse(dense_column and intercept), np.cos(np.arange(400)) + 5
    ours, dense = (kind(fit_intercept=intercept).fit(one, y, weights) for one in (X, X.toarray()))
    assert exact.relative_error(ours.coef_, dense.coef_) < 1e-9
    assert getattr(ours, "rank_", None) == getattr(dense, "rank_", None)


def test_tall_sparse_tables_report_their_rank_or_fall_back_to_the_least_norm():
    X = sparse.random(9000, 2100, 0.004, "csr", random_state=0)
    y = X @ np.arange(2100) + 7
    idle = sparse.hstack([X, np.zeros((9000, 1)), np.full((9000, 1), 0.1)], "csr")
    model = LinearRegression().fit(idle, y)
    assert (model.result_.method, model.rank_) == ("conjugate gradients", 2100)
    assert exact.relative_error(model.coef_, np.r_[np.arange(2100.0), 0, 0]) < 1e-11
    model = LinearRegression().fit(sparse.hstack([X, 2 * X[:, 10]], "csr"), y)
    assert model.result_.method == "LSQR"
    assert model.coef_[[10, -1]] == pytest.approx([2, 4])


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("repeated", [0, 1])
def test_wide_sparse_tables_get_the_least_norm_and_their_rank(repeated, intercept, each_level):
    X = sparse.random(400, 2100, 0.01, "csr", random_state=0)
    X = sparse.vstack([X, X[:repeated]], "csr")
    rng = np.random.default_rng(0)
    y, weights = rng.normal(size=(X.shape[0], 2)), rng.uniform(1, 2, X.shape[0])
    model = LinearRegression(fit_intercept=intercept).fit(X, y, weights)
    rows, targets = (
        (one - intercept * np.average(one, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
        for one in (X.toarray(), y)
    )
    assert exact.relative_error(model.coef_.T, np.linalg.lstsq(rows, targets, 1e-10)[0]) < 1e-10
    expected = ("LSQR", None) if repeated else ("conjugate gradients", 400 - intercept)
    assert (model.result_.method, model.rank_) == expected


def test_large_sparse_tables_with_little_penalty():
    X = sparse.random(9000, 2100, 0.004, "csr", random_state=0)
    model = Ridge(1e-9).fit(X, X @ np.arange(2100) + 7)
    assert model.result_.method == "conjugate gradients"
    assert exact.relative_error(model.coef_, np.arange(2100.0)) < 1e-8


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("value", [0.0, 2.0])
@pytest.mark.parametrize("n_rows", [2, 300])
def test_a_large_sparse_table_of_one_value(n_rows, value, intercept):
    X = sparse.csr_array(([value], ([0], [3])), shape=(n_rows, 2500))
    y = np.cos(np.arange(n_rows))
    model = LinearRegression(fit_intercept=intercept).fit(X, y)
    expected = (y[0] - intercept * y[1:].mean()) / value if value else 0
    assert_allclose(model.coef_, expected * (np.arange(2500) == 3), rtol=1e-12)

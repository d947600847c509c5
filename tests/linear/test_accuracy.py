"""Every route gives the right digits, and an error estimate that covers what it loses."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import exact
from mlopt import LinearRegression, Moments, Ridge, lstsq

NIST = "Filip Longley NoInt1 NoInt2 Norris Pontius".split() + [f"Wampler{i}" for i in range(1, 6)]


def parameters(model):
    return np.r_[model.intercept_, model.coef_]


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(name):
    if "MLOPT_DATA" not in os.environ:
        pytest.skip("MLOPT_DATA is unset")
    data = json.loads(Path(os.environ["MLOPT_DATA"], "nist", f"{name}.json").read_text())
    X = np.array(data["x"])
    if data["model"] == "polynomial":
        # Some of NumPy's vectorised powers are a bit off even for small integers.
        X = np.array([[x**power for power in range(1, data["degree"] + 1)] for (x,) in data["x"]])
    table = LinearRegression(fit_intercept=data["intercept"]).fit(X, data["y"]).summary()
    digits = min(data["attainable_digits"], 13) - 1
    assert_allclose(table.coefficients, np.array(data["certified_coef"], float), rtol=10**-digits)
    errors = np.array(data["certified_se"], float)
    precision = 1e-6 if name == "Filip" else 1e-7
    assert_allclose(table.standard_errors, errors, precision, 0 if errors.all() else 1e-12)
    assert table.r_squared == pytest.approx(float(data["certified_r2"]), rel=1e-7)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("condition", "noise"), [(3, 1), (3, 0), (1e3, 1e-3), (1e6, 1), (1e11, 1)])
def test_against_rational_arithmetic(condition, noise, intercept):
    X, y = exact.regression(61, 5, condition, noise)
    weights = np.arange(61) % 4 / 2
    expected = exact.solve(X, y, intercept, weights)[intercept:]
    for copies in (1, 200):  # Repeats leave the answer as it is, and take it down the large route.
        rows = np.tile(np.arange(61), copies)
        model = LinearRegression(fit_intercept=intercept).fit(X[rows], y[rows], weights[rows])
        norms = (
            (X - intercept * X.mean(axis=0)).std(axis=0) if intercept else np.abs(X).mean(axis=0)
        )
        error = exact.relative_error(model.coef_ * norms, expected * norms)
        assert model.rank_ == 5
        assert error <= max(30 * model.result_.error_estimate, 1e-15)
        assert error <= (1e-12 if condition < 1e3 else 1e-9)


@pytest.mark.parametrize(
    ("condition", "method"),
    [
        (3, "Cholesky"),
        (1e3, "Cholesky, refined against the data"),
        (1e5, "Cholesky, refined in extended precision"),
        (1e7, "pivoted Cholesky in extended precision"),
    ],
)
def test_escalates_only_as_far_as_needed(condition, method):
    X, y = exact.regression(20_000, 6, condition, noise=1 / condition)
    assert LinearRegression().fit(X, y).result_.method == method


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(7, 1), (200, 5), (9001, 2), (3000, 33), (1500, 300)])
def test_lstsq_matches_numpy(shape, layout):
    A, b = exact.regression(*shape)
    B = np.column_stack([b, np.sin(b)])
    expected, squares, rank, _ = np.linalg.lstsq(A, B, rcond=None)
    result = lstsq(layout(A), B)
    assert exact.relative_error(result.x, expected) < 1e-10
    assert_allclose(result.residual_norm**2, squares, rtol=1e-8)
    assert (result.rank, result.success) == (rank, True)
    true_condition = np.linalg.cond(A / np.linalg.norm(A, axis=0))
    assert true_condition / 3 < result.condition < true_condition * 3
    assert lstsq(layout(A), b).x.shape == shape[1:]


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("condition", "rounded"), [(3, True), (100, True), (3e3, False)])
@pytest.mark.parametrize("penalty", [0, 1e-4])
def test_rounded_columns_only_precondition(penalty, condition, rounded, layout):
    X, y = exact.regression(2101, 170, condition, noise=0.01)
    weights = np.arange(len(X)) % 3
    model = Ridge(penalty).fit(layout(X), y, weights)
    accurate = Ridge(penalty).fit_moments(Moments().update(X, y, weights))
    assert ("rounded columns" in model.result_.method) == rounded
    norms = X.std(axis=0)
    error = exact.relative_error(model.coef_ * norms, accurate.coef_ * norms)
    assert error < min(3 * model.result_.error_estimate, 1e-12)
    assert model.intercept_ == pytest.approx(accurate.intercept_, rel=1e-10)
    assert model.result_.residual_norm == pytest.approx(accurate.result_.residual_norm, rel=1e-10)


def test_tall_float32_gives_the_float64_answer():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(500_000, 4)) * [1, 100, 1, 100] + 50).astype(np.float32)
    y = (X @ [1, 2, 3, 4] + rng.normal(size=len(X))).astype(np.float32)
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 4
    assert_allclose(model.coef_, exact.shortest(X, y.astype(float))[1], rtol=1e-12)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_line_through_huge_x(layout):
    steps = np.arange(10.0)
    model = LinearRegression().fit(layout(2e14 + steps[:, None]), 3 * steps + 1)
    assert (model.coef_[0], model.intercept_) == (3, 1 - 6e14)


def test_one_overwhelming_weight():
    X, y = exact.regression(40, 3)
    weights = np.r_[np.ones(39), 1e18]
    model = LinearRegression().fit(np.tile(X, (400, 1)), np.tile(y, 400), np.tile(weights, 400))
    assert_allclose(parameters(model), exact.solve(X, y, True, weights), rtol=1e-9)


@pytest.mark.parametrize("penalty", [1e-12, 0.5, 1e9])
def test_ridge_against_rational_arithmetic(penalty):
    X, y = exact.regression(30, 4, 1e7)
    X = np.column_stack([X, X[:, 0]])
    assert_allclose(parameters(Ridge(penalty).fit(X, y)), exact.solve(X, y, penalty=penalty), 1e-12)


@pytest.mark.parametrize("n_columns", [23, 24, 25, 73, 200, 1030])
def test_the_factorisation_across_its_panels(n_columns, each_level):
    rng = np.random.default_rng(0)
    X, expected = rng.normal(size=(2 * n_columns, n_columns)), rng.normal(size=n_columns)
    result = lstsq(X + 0.2 * X[:, :1], (X + 0.2 * X[:, :1]) @ expected)
    assert "pivoted" not in result.method
    assert exact.relative_error(result.x, expected) < 1e-12

"""The linear estimators' interface, beside scikit-learn's."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model

import exact
import mlopt
from mlopt import LinearRegression, Ridge, RidgeCV, lstsq

X, y = exact.regression(80, 5)
Y = np.column_stack([y, np.cos(y)])
WEIGHTS = 0.5 + np.arange(80) % 3
ALPHAS = np.geomspace(1e-3, 1e3, 7)


@pytest.mark.parametrize(
    ("name", "options", "attributes"),
    [
        ("LinearRegression", {}, ["rank_", "singular_"]),
        ("LinearRegression", {"fit_intercept": False}, ["singular_"]),
        ("Ridge", {"alpha": np.array([0.1, 30])}, []),
        ("RidgeCV", {"alphas": ALPHAS, "store_cv_results": True}, ["best_score_", "cv_results_"]),
        ("RidgeCV", {"alphas": ALPHAS, "alpha_per_target": True}, ["alpha_", "best_score_"]),
        ("RidgeCV", {"alphas": ALPHAS, "scoring": "r2"}, ["alpha_", "best_score_"]),
        ("RidgeCV", {"alphas": ALPHAS, "cv": 4}, ["alpha_", "best_score_"]),
    ],
)
def test_agrees_with_scikit_learn(name, options, attributes):
    ours, theirs = (
        getattr(one, name)(**options).fit(X, Y, WEIGHTS) for one in (mlopt, linear_model)
    )
    for attribute in ["coef_", "intercept_", *attributes]:
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-7)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-7)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(25, 4), (10, 9), (12, 30)])
def test_leave_one_out_is_exact(shape, intercept, layout):
    rows, targets = exact.regression(*shape)
    rows[:, 0] *= 1e6 if shape[1] == 4 else 1
    weights = np.arange(len(rows)) % 4
    model = RidgeCV([0.01, 5], fit_intercept=intercept, store_cv_results=True)
    model.fit(layout(rows), targets, weights)
    for row, (position, alpha) in zip(range(len(rows)), [(0, 0.01), (1, 5)] * 20, strict=False):
        without = Ridge(alpha, fit_intercept=intercept)
        without.fit(rows, targets, weights * (np.arange(len(rows)) != row))
        error = weights[row] * (without.predict(rows)[row] - targets[row]) ** 2
        assert model.cv_results_[row, position] == pytest.approx(error, rel=1e-7)


@pytest.mark.parametrize(
    "container", [list, pd.Series, pl.Series, lambda v: pd.array(v, "Float64")]
)
def test_targets_in_any_container(container):
    assert_array_equal(Ridge().fit(X, container(y)).coef_, Ridge().fit(X, y).coef_)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "RidgeCV"])
def test_shapes_for_a_y_of_one_column(name):
    ours, theirs = (getattr(one, name)().fit(X, y[:, None]) for one in (mlopt, linear_model))
    for read in (lambda one: one.coef_, lambda one: one.intercept_, lambda one: one.predict(X)):
        assert np.shape(read(ours)) == np.shape(read(theirs))
        assert_allclose(read(ours), read(theirs))


@pytest.mark.parametrize("shape", [(80, 5), (30_000, 5), (40, 400)])
def test_a_weightless_outlier_affects_nothing(shape):
    rows, targets = exact.regression(*shape)
    weights = np.arange(len(rows) + 1) > 0
    spoilt = np.insert(rows, 0, 1e300, axis=0), np.r_[-1e300, targets]
    for model in (LinearRegression(), RidgeCV()):
        assert_array_equal(model.fit(*spoilt, weights).coef_, model.fit(rows, targets).coef_)


@pytest.mark.parametrize("shape", [(100_000, 7), (5000, 60)])
def test_the_same_bits_on_any_number_of_threads(shape):
    rows, targets = exact.regression(*shape, condition=100)
    outcomes = set()
    for threads in (1, 2, 5):
        with threadpoolctl.threadpool_limits(threads, user_api="mlopt"):
            outcomes.add(LinearRegression().fit(rows, targets).coef_.tobytes())
    assert len(outcomes) == 1


@pytest.mark.parametrize("shape", [(80, 5), (30_000, 5), (40, 400)])
@pytest.mark.parametrize("solve", [LinearRegression().fit, RidgeCV().fit, lstsq])
def test_bad_data(solve, shape):
    rows, targets = exact.regression(*shape)
    gap = np.arange(len(rows)) == 37
    cases = {
        "[XA] contains NaN at row 37": (np.where(gap[:, None], np.nan, rows), targets),
        "[yb] contains infinity at row 37": (rows, np.where(gap, np.inf, targets)),
        "[yb] must have one entry": (rows, targets[1:]),
        "[yb] holds text": (rows, targets.astype(str)),
        "overflow": (rows * 1e200, targets),
        "underflow": (rows * 1e-200, targets),
    }
    for message, arguments in cases.items():
        with pytest.raises(ValueError, match=message):
            solve(*arguments)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearRegression(positive=True), "positive=True is not supported"),
        (LinearRegression(fit_intercept="no"), "fit_intercept must be"),
        (Ridge(-1), "alpha must be a finite number"),
        (Ridge([1, 2]), "one for each of the 1 targets"),
        (Ridge(solver="qr"), "solver must be"),
        (RidgeCV([]), "alphas must hold at least one"),
        (RidgeCV([1, np.nan]), "alphas must be a finite number"),
        (RidgeCV(cv=3, alpha_per_target=True), "needs cv=None"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("n_targets", [1, 2, 3, 9, 21])
@pytest.mark.parametrize("n_columns", [1, 6, 37])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
def test_predictions_are_the_matrix_product(layout, n_columns, n_targets):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1601, n_columns)).astype(np.float32)
    model = Ridge().fit(X, rng.normal(size=(1601, n_targets)))
    expected = X @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.predict(layout(X)), expected, atol=1e-14)


@pytest.mark.parametrize("scale", [1e-50, 1e50])
def test_wide_fits_take_columns_beyond_the_range_of_float32(scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 120))
    y = X.sum(axis=1) + rng.normal(size=2000)
    units = np.where(np.arange(120) == 5, scale, 1)
    scaled = LinearRegression().fit(X * units, y)
    np.testing.assert_allclose(scaled.coef_ * units, LinearRegression().fit(X, y).coef_, rtol=1e-11)


@pytest.mark.parametrize(
    ("coefficients", "intercepts"),
    [
        (np.ones(4), 0.0),
        (np.ones((0, 5)), np.ones(0)),
        (np.ones((2, 5)), np.ones(3)),
        (np.ones((1, 1, 5)), 0.0),
        (np.full(5, np.nan), 0.0),
        (np.ones(5), np.inf),
    ],
)
def test_attributes_that_cannot_be_a_model_are_named(coefficients, intercepts):
    model = LinearRegression().fit(X, y)
    model.coef_, model.intercept_ = coefficients, intercepts
    with pytest.raises(ValueError, match=r"coef|intercept"):
        model.predict(X)

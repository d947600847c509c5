import numpy as np
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm

import reference
from mlopt import LinearSVR, Ridge

LOSSES = ["epsilon_insensitive", "squared_epsilon_insensitive"]


def line(n_rows, n_columns, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    X /= np.sqrt(n_columns * density)
    return X, X @ rng.normal(size=n_columns) + 0.5 * rng.standard_t(3, n_rows) + 2


def objective(model, X, y, weights=1):
    excess = np.maximum(np.abs(y - X @ model.coef_ - model.intercept_) - model.epsilon, 0)
    return model.coef_ @ model.coef_ / 2 + model.C * np.sum(
        weights * excess ** (1 + LOSSES.index(model.loss))
    )


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("shape", [(203, 3, 1), (500, 41, 0.3), (300, 700, 0.05), (900, 250, 0.05)])
def test_the_optimum_matches_liblinear_without_an_intercept(loss, form, shape):
    X, y = line(*shape)
    options, weights = {"loss": loss, "epsilon": 0.2, "fit_intercept": False}, np.arange(len(y)) % 3
    model = LinearSVR(tol=1e-9, **options).fit(form(X), y, weights)
    theirs = svm.LinearSVR(tol=1e-9, max_iter=10**6, random_state=0, **options).fit(X, y, weights)
    assert model.result_.fun == pytest.approx(objective(model, X, y, weights), rel=1e-12)
    assert model.result_.fun == pytest.approx(objective(theirs, X, y, weights), rel=1e-7)
    assert model.result_.fun - model.result_.duality_gap <= objective(theirs, X, y, weights) * (
        1 + 1e-13
    )


@pytest.mark.parametrize("shape", [(203, 3, 1), (300, 700, 0.05), (900, 250, 0.05)])
@pytest.mark.parametrize("C", [0.01, 1, 3])
def test_the_gap_bounds_the_distance_to_libsvms_optimum(shape, C):
    X, y = line(*shape)
    result = LinearSVR(C=C, tol=1e-3).fit(sparse.csr_matrix(X), y).result_
    best = svm.SVR(kernel="linear", C=C, epsilon=0, tol=1e-6).fit(X, y)
    w = best.coef_[0]
    least = w @ w / 2 + C * np.abs(y - best.predict(X)).sum()
    assert result.success
    assert result.fun - result.duality_gap <= least <= result.fun * (1 + 1e-5)


def test_a_tall_sparse_table_converges_by_coordinate_descent():
    X = sparse.random(20_000, 1200, 0.01, "csr", random_state=0)
    result = LinearSVR().fit(X, np.random.default_rng(0).normal(size=20_000)).result_
    assert (result.success, result.method) == (True, "dual coordinate descent")


def test_the_squared_loss_without_a_tube_is_ridge_regression():
    X, y = line(300, 8)
    model, ridge = LinearSVR(loss=LOSSES[1], C=0.1).fit(X, y), Ridge(5).fit(X, y)
    assert_allclose(model.predict(X), ridge.predict(X), atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_intercept_is_not_penalised(loss):
    x = np.linspace(0, 10, 50)[:, None]
    plain, raised = (LinearSVR(loss=loss).fit(x, 2 * x[:, 0] + level) for level in (0, 10_000))
    assert raised.coef_[0] == pytest.approx(plain.coef_[0], rel=1e-9)
    assert plain.coef_[0] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("name", ["airfoil", "california", "cpu_act", "energy"])
@pytest.mark.parametrize("loss", LOSSES)
def test_raw_public_sets_converge(name, loss):
    data = reference.public_data("regression", name)
    assert LinearSVR(loss=loss).fit(data["X"], data["y"]).result_.success


def test_threads_give_the_same_bits_on_a_table_too_large_to_keep_packed():
    X, y = line(270_001, 24)
    with threadpoolctl.threadpool_limits(1):
        alone = LinearSVR().fit(X, y).coef_
    assert_array_equal(LinearSVR().fit(np.asfortranarray(X), y).coef_, alone)


@given(
    st.integers(1, 30),
    st.integers(1, 12),
    st.sampled_from(LOSSES),
    st.integers(-4, 4),
    st.integers(0, 99),
)
def test_odd_tables_converge(n_rows, n_columns, loss, power, seed):
    rng = np.random.default_rng(seed)
    X, y = 10.0**power * rng.integers(3, size=(n_rows, n_columns)), rng.integers(4, size=n_rows)
    model = LinearSVR(loss=loss, epsilon=0.3 * (seed % 2)).fit(X, y)
    assert model.result_.success
    assert model.result_.fun == pytest.approx(objective(model, X, y), abs=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_many_dummies_reach_the_same_optimum_in_sparse_form(loss, each_level):
    rng = np.random.default_rng(0)
    dummies = np.hstack([np.eye(count)[rng.zipf(1.5, 4000) % count] for count in (3, 40, 250)])
    X = np.column_stack([dummies, 9 + rng.normal(size=4000)])
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=4000)
    ours, dense = (LinearSVR(loss=loss).fit(one, y).result_ for one in (sparse.csr_array(X), X))
    assert ours.success
    assert abs(ours.fun - dense.fun) <= max(ours.duality_gap, dense.duality_gap) + 1e-12 * ours.fun

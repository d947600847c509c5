import numpy as np
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

from mlopt import SVR, minimize

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "poly", "gamma": 0.2, "degree": 3, "coef0": 1},
    {"kernel": "linear"},
]


def wavy(n_rows, n_columns=5, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    return X, np.sin(2 * X[:, :5].sum(axis=1)) + X[:, 0] + 0.2 * rng.normal(size=n_rows)


def gram(model, left, right):
    return pairwise_kernels(
        left,
        right,
        model.kernel,
        filter_params=True,
        gamma=model.gamma,
        degree=model.degree,
        coef0=model.coef0,
    )


def assert_certified(model, X, y, weights=1):
    """The reported objective and gap are those of the fitted attributes."""
    beta, vectors = model.dual_coef_[0], X[model.support_]
    sums = gram(model, X, vectors) @ beta
    norm = beta @ sums[model.support_]
    losses = np.maximum(np.abs(y - model.predict(X)) - model.epsilon, 0)
    dual = beta @ y[model.support_] - norm / 2 - model.epsilon * np.abs(beta).sum()
    primal = (norm if model.kernel != "linear" else np.sum(model.coef_**2)) / 2 + model.C * np.sum(
        weights * losses
    )
    assert model.result_.fun == pytest.approx(primal, rel=1e-9)
    assert model.result_.duality_gap == pytest.approx(primal - dual, abs=1e-9 * primal)
    assert primal - dual <= model.tol * primal
    assert abs(beta.sum()) < 1e-9 * model.C * len(y)
    assert np.all(np.abs(beta) <= model.C * (weights * np.ones(len(y)))[model.support_])


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(61, 2), (301, 5), (1700, 5), (900, 30)])
def test_predictions_match_libsvm(kernel, n_rows, n_columns):
    X, y = wavy(n_rows, n_columns)
    X /= np.sqrt(n_columns / 2)
    weights = 1 + np.arange(n_rows) % 3
    model = SVR(tol=1e-6, **kernel).fit(X, y, weights)
    assert_certified(model, X, y, weights)
    assert_allclose(
        model.predict(X + 0.1),
        svm.SVR(tol=1e-6, **kernel).fit(X, y, weights).predict(X + 0.1),
        atol=3e-4,
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_dual_matches_minimize(kernel):
    X, y = wavy(14)
    model = SVR(C=2, tol=1e-9, **kernel).fit(X, y)
    signs = np.repeat([1, -1], 14)
    matrix, slope = (
        np.tile(gram(model, X, X), (2, 2)) * np.outer(signs, signs),
        0.1 - signs * np.tile(y, 2),
    )
    found = minimize(
        lambda a: a @ matrix @ a / 2 + slope @ a,
        np.zeros(28),
        jac=lambda a: matrix @ a + slope,
        bounds=[(0, 2)] * 28,
        constraints=optimize.LinearConstraint(signs, 0, 0),
    )
    assert found.success
    assert -found.fun == pytest.approx(model.result_.fun, rel=1e-8)
    assert_allclose((found.x[:14] - found.x[14:])[model.support_], model.dual_coef_[0], atol=1e-5)
    assert -found.multipliers[0] == pytest.approx(model.intercept_[0], abs=1e-5)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("density", [0.05, 0.5])
def test_sparse_and_dense_agree(kernel, density):
    X, y = wavy(1000, 40, density)
    models = [
        SVR(tol=1e-8, **kernel).fit(form(X), y) for form in (np.asfortranarray, sparse.csr_matrix)
    ]
    for model in models:
        for form in (np.asarray, sparse.csc_array):
            assert_allclose(model.predict(form(X)), models[0].predict(X), atol=1e-4)


def test_precomputed_and_callable_kernels():
    X, y = wavy(1000)
    weights = np.arange(1000) % 8
    expected = SVR(gamma=0.2, tol=1e-8).fit(X, y, weights).predict(X[:50])
    given_matrix = SVR(kernel="precomputed", tol=1e-8).fit(rbf_kernel(X), y, weights)
    assert_allclose(given_matrix.predict(rbf_kernel(X[:50], X)), expected, atol=1e-6)
    assert_allclose(
        SVR(kernel=rbf_kernel, tol=1e-8).fit(X, y, weights).predict(X[:50]), expected, atol=1e-6
    )


def test_the_cache_and_the_threads_change_no_optimum():
    X, y = wavy(2500, 30)
    model = SVR(gamma=0.03, C=5)
    with threadpoolctl.threadpool_limits(1):
        alone = model.fit(X, y).dual_coef_
    assert_array_equal(model.fit(X, y).dual_coef_, alone)
    for megabytes in (0.01, 12):
        assert_certified(model.set_params(cache_size=megabytes).fit(X, y), X, y)


def test_the_default_gamma_is_scikit_learns():
    X, y = wavy(200)
    X = X * [1, 2, 3, 4, 5] + [9, 0, 0, 0, 0]
    assert_allclose(
        SVR(tol=1e-7).fit(X, y).predict(X), svm.SVR(tol=1e-7).fit(X, y).predict(X), atol=1e-5
    )


@pytest.mark.parametrize("units", [1e-9, 1e9])
def test_units_and_offsets(units):
    X, y = wavy(900)
    expected = SVR(gamma=0.3, tol=1e-6).fit(X, y).predict(X)
    model = SVR(gamma=0.3 * units**2, C=units, epsilon=0.1 * units, tol=1e-6)
    moved = (X + 1e6) / units
    assert_allclose(
        model.fit(moved, (y + 1e4) * units).predict(moved) / units - 1e4, expected, atol=1e-3
    )


def test_a_linear_kernel_on_columns_of_any_scale():
    X, y = wavy(500, 20)
    X *= np.geomspace(1, 1e5, 20)
    model = SVR(kernel="linear").fit(X, y)
    assert model.result_.success
    assert model.result_.duality_gap <= 1e-6 * model.result_.fun
    assert model.result_.method == "Newton with Cholesky"


def test_a_tube_that_holds_every_row():
    X, y = wavy(30)
    model = SVR(epsilon=100).fit(X, y)
    assert len(model.support_) == model.result_.fun == 0
    assert_allclose(model.predict(X), (y.max() + y.min()) / 2)


def test_limits_and_callbacks():
    X, y = wavy(2000)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        limited = SVR(max_iter=50).fit(X, y)
    assert (limited.n_iter_, limited.fit_status_) == (50, 1)
    stopped = SVR(callback=lambda step: step.n_iter == 2).fit(X, y).result_
    assert stopped.status == "stopped"
    assert stopped.fun - stopped.duality_gap == pytest.approx(stopped.history[-1], rel=1e-5)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"kernel": "sigmoid"}, np.eye(3), "not supported"),
        ({"kernel": "precomputed"}, np.ones((3, 2)), "square"),
        ({"kernel": "precomputed"}, np.tri(3), "symmetric"),
        ({"kernel": "poly", "gamma": 1e90}, np.eye(3), "overflow"),
        ({"C": 0}, np.eye(3), "C must"),
        ({}, np.full((3, 2), np.nan), "NaN"),
    ],
)
def test_bad_arguments(options, X, message):
    with pytest.raises(ValueError, match=message):
        SVR(**options).fit(X, [1, 2, 3])


@given(
    st.integers(2, 40),
    st.integers(1, 9),
    st.sampled_from(KERNELS),
    st.integers(-3, 3),
    st.integers(0, 99),
)
def test_tied_and_repeated_rows(n_rows, n_columns, kernel, power, seed):
    rng = np.random.default_rng(seed)
    X, y = (
        rng.integers(3, size=(n_rows, n_columns)) * 1.0,
        np.append([0, 3], rng.integers(4, size=n_rows - 2)),
    )
    assert_certified(SVR(C=10.0**power, **kernel).fit(X, y), X, y)

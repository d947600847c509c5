"""Each of many targets gets the fit that it would get alone, in memory that is in proportion."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

import exact
from mlopt import LinearRegression, Moments, Ridge, RidgeCV


def problem(n_rows, n_columns, n_targets, condition=3.0):
    X, y = exact.regression(n_rows, n_columns, condition, noise=1 / condition)
    rng = np.random.default_rng(1)
    Y = y[:, None] * rng.normal(size=n_targets) + rng.normal(size=(n_rows, n_targets)) / condition
    return X, Y + 10 ** rng.uniform(-1, 3, n_targets)


def assert_fits_as_alone(model, X, Y, weights, alphas):
    for target in {0, 1, 47, 49, 96, 97, 289, 290, Y.shape[1] - 1} & set(range(Y.shape[1])):
        alone = Ridge(alphas[target]).fit(X, Y[:, target], weights)
        assert exact.relative_error(model.coef_[target], alone.coef_) < 1e-10
        assert model.intercept_[target] == pytest.approx(alone.intercept_, rel=1e-9)
        norm = model.result_.residual_norm[target]
        assert norm == pytest.approx(alone.result_.residual_norm, rel=1e-7, abs=1e-9)


@pytest.mark.usefixtures("each_level")
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("condition", "n_penalties", "method"),
    [
        (3, 1, "Cholesky"),
        (3, 301, "Cholesky"),
        (300, 2, "Cholesky, refined against the data"),
        (300, 301, "Cholesky, refined in extended precision"),
        (1e5, 1, "Cholesky, refined in extended precision"),
    ],
)
def test_each_precision(condition, n_penalties, method, weighted, layout):
    X, Y = problem(1700, 7, 301, condition)
    weights = np.arange(len(X)) % 8 if weighted else None
    alphas = np.resize(np.linspace(0, 1e-3, n_penalties), 301)
    model = Ridge(alphas).fit(X, layout(Y), weights)
    assert model.result_.method == method
    assert_fits_as_alone(model, X, Y, weights, alphas)


@pytest.mark.parametrize("name", ["wide", "wide with a timestamp", "sparse", "large sparse"])
def test_a_penalty_for_each_target_on_the_other_routes(name):
    rng = np.random.default_rng(0)
    if "wide" in name:
        X = rng.normal(size=(20, 300))
        X[:, 5] *= 1e16 if "timestamp" in name else 1
    else:
        X = sparse.random_array((300, 2100 if "large" in name else 60), density=0.03, rng=rng)
    Y = rng.normal(size=(X.shape[0], 3 if "large" in name else 70))
    alphas = np.arange(Y.shape[1]) / 10
    assert_fits_as_alone(Ridge(alphas).fit(X, Y), X, Y, None, alphas)


def test_moments_grow_in_proportion_and_merge():
    X, Y = problem(60, 3, 2000)
    parts = [Moments().update(X[rows], Y[rows]) for rows in (slice(25), slice(25, None))]
    total = pickle.loads(pickle.dumps(sum(parts)))
    assert len(pickle.dumps(total)) < 120 * 2000
    expected = np.cov(np.c_[X, Y].T, bias=True) * 60
    kept = np.eye(2003, dtype=bool)
    kept[:3] = kept[:, :3] = True
    assert_allclose(total.cross_products, np.where(kept, expected, np.nan), rtol=1e-9)
    model = LinearRegression().fit_moments(total)
    assert_fits_as_alone(model, X, Y, None, np.zeros(2000))
    alone = LinearRegression().fit(X, Y[:, 1234]).summary()
    assert model.summary(1234).r_squared == pytest.approx(alone.r_squared)


def test_stored_moments_that_pair_every_target_train_on():
    """Format 1 has the square matrix, for any number of targets."""
    X, Y = problem(60, 3, 70)
    state = Moments().update(np.c_[X, Y[:, :-1]][:25], Y[:25, -1])._state
    stored = Moments()
    stored.__setstate__(
        {
            "_state": state | {"precisions": np.full(3, 2.0**-53)},
            "_names": None,
            "_flat": False,
            "_mlopt_format": 1,
        }
    )
    assert_allclose(stored.cross_products, np.cov(np.c_[X, Y][:25].T, bias=True) * 25, rtol=1e-9)
    model = Ridge().fit_moments(stored).partial_fit(X[25:], Y[25:])
    assert_fits_as_alone(model, X, Y, None, np.ones(70))


def test_dask_blocks():
    X, Y = problem(3000, 5, 100, 300)
    rows, targets = da.from_array(X, (1000, -1)), da.from_array(Y, (1000, -1))
    model = Ridge(1e-3).fit(rows, targets)
    assert_fits_as_alone(model, X, Y, None, np.full(100, 1e-3))
    assert 1 - model.score(rows, targets) == pytest.approx(1 - r2_score(Y, model.predict(X)))


def test_ridge_cv():
    X, Y = problem(40, 3, 200)
    model = RidgeCV([0.01, 1, 100], alpha_per_target=True).fit(X, Y)
    for target in (0, 1, 199):
        alone = RidgeCV([0.01, 1, 100]).fit(X, Y[:, target])
        assert model.best_score_[target] == pytest.approx(alone.best_score_)
    assert_fits_as_alone(model, X, Y, None, model.alpha_)


def test_the_same_bits_on_any_number_of_threads():
    X, Y = problem(500, 12, 900)
    for alpha in (1.0, np.arange(900.0)):
        with threadpool_limits(1, user_api="mlopt"):
            expected = Ridge(alpha).fit(X, Y).coef_
        with threadpool_limits(3, user_api="mlopt"):
            assert_array_equal(Ridge(alpha).fit(X, Y).coef_, expected)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_in_a_late_target_is_named(value):
    X, Y = problem(500, 5, 300)
    Y[37, 250] = value
    for fit in (Ridge().fit, Moments().update):
        with pytest.raises(ValueError, match=r"y contains \w+ at row 37, column 250"):
            fit(X, Y)

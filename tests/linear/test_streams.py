"""`partial_fit` of the SGD estimators, on sparse rows and on rows that drift."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model

import reference
from mlopt import SGDClassifier, SGDRegressor


def words(n_rows, n_columns):
    """Twenty in each row, some far commoner than others."""
    rng = np.random.default_rng(0)
    columns = (n_columns ** rng.random(20 * n_rows)).astype(int)
    X = sparse.csr_matrix((np.full(20 * n_rows, 0.2), (np.arange(n_rows).repeat(20), columns)))
    X.resize(n_rows, n_columns)
    return X, 1 * (X @ rng.normal(0, 3, n_columns) + rng.logistic(size=n_rows) > 0)


def streamed(model, X, y, size):
    for first in range(0, len(y), size):
        model.partial_fit(X[first : first + size], y[first : first + size], classes=[0, 1])
    return model


def next_batch_accuracy(model, X, y, size):
    right = []
    for first in range(0, len(y) - size, size):
        model.partial_fit(X[first : first + size], y[first : first + size], classes=[0, 1])
        right.append(model.score(X[first + size : first + 2 * size], y[first + size :][:size]))
    return np.mean(right)


@pytest.mark.parametrize("size", [30, 200])
def test_a_sparse_stream_nears_the_optimum(size):
    X, y = words(12_000, 1000)
    model = streamed(SGDClassifier(alpha=3e-4, random_state=0), X, y, size)
    losses = np.logaddexp(0, (1 - 2 * y) * model.decision_function(X))
    found = losses.mean() + 3e-4 * np.sum(model.coef_**2) / 2
    assert found < 1.03 * SGDClassifier(alpha=3e-4, random_state=0).fit(X, y).result_.fun


@pytest.mark.parametrize("options", [{}, {"average": 30}, {"penalty": "l1"}])
def test_named_schedules_decay_the_columns_that_a_call_lacks(options):
    X, y = words(200, 500)
    options = options | {"learning_rate": "constant", "alpha": 0.05, "shuffle": False}
    options |= {"loss": "log_loss", "fit_intercept": False}
    ours = streamed(SGDClassifier(**options), X, y, 25)
    if "average" in options:  # scikit-learn's average of sparse rows is only approximate.
        expected = streamed(SGDClassifier(**options), X.toarray(), y, 25)
    else:
        expected = streamed(linear_model.SGDClassifier(**options), X, y, 25)
    assert_allclose(ours.coef_, expected.coef_, atol=1e-10)


def test_the_objective_of_a_call_counts_the_penalty_of_every_column():
    X, y = words(400, 5000)
    model = streamed(SGDClassifier(alpha=0.01, random_state=0), X, y, 100)
    losses = np.logaddexp(0, (1 - 2 * y[300:]) * model.decision_function(X[300:]))
    assert model.result_.fun == pytest.approx(losses.mean() + 0.005 * np.sum(model.coef_**2))


def test_a_hashed_stream_is_stored_in_little_more_than_its_coefficients():
    X, y = words(1000, 2**18)
    model = streamed(SGDClassifier(random_state=0), X[:500], y[:500], 100)
    stored, earlier, values = pickle.dumps(model), model.coef_, model.coef_.copy()
    assert len(stored) < 1.1 * model.coef_.nbytes
    others = [pickle.loads(stored), copy.copy(model)]
    streamed(model, X[500:], y[500:], 100)
    assert_array_equal(earlier, values)
    for other in others:
        assert_array_equal(streamed(other, X[500:], y[500:], 100).coef_, model.coef_)


def test_a_failed_sparse_call_names_the_cell_and_changes_nothing():
    X, y = words(300, 5000)
    model = streamed(SGDClassifier(random_state=0), X[:200], y[:200], 100)
    before, bad = pickle.dumps(model), X[200:].tolil()
    bad[3, 4321] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3, column 4321"):
        model.partial_fit(bad.tocsr(), y[200:])
    assert pickle.dumps(model) == before


def test_dense_sparse_and_empty_batches_can_follow_each_other():
    X, y = words(3000, 200)
    model = SGDClassifier(random_state=0).fit(X[:500], y[:500])
    for turn, first in enumerate(range(500, 3000, 100)):
        rows = X[first : first + 100]
        model.partial_fit(rows.toarray() if turn % 3 == 2 else rows, y[first : first + 100])
    model.partial_fit(sparse.csr_array((1, 200)), y[:1])
    assert model.score(X, y) > SGDClassifier(random_state=0).fit(X, y).score(X, y) - 0.02


@pytest.mark.parametrize("size", [4, 50])
def test_a_stream_follows_a_turning_boundary(size):
    rng = np.random.default_rng(0)
    X, angles = rng.normal(size=(3000, 2)), np.linspace(0, 2 * np.pi, 3000)
    y = 1 * (X[:, 0] * np.cos(angles) + X[:, 1] * np.sin(angles) > 0)
    assert next_batch_accuracy(SGDClassifier(random_state=0), X, y, size) > 0.9


def test_a_regression_stream_follows_a_step_change():
    rng = np.random.default_rng(0)
    X, model = rng.normal(size=(21_000, 3)), SGDRegressor(random_state=0)
    y = X[:, 0] * np.where(np.arange(21_000) < 20_000, 2, -1) + 0.3 * rng.normal(size=21_000)
    for rows in np.arange(21_000).reshape(-1, 100):
        model.partial_fit(X[rows], y[rows])
    assert_allclose(model.coef_, [-1, 0, 0], atol=0.1)


def test_eye_states_in_time_order_are_followed_as_well_as_by_scikit_learn():
    data = reference.public_data("classification", "eeg_eye_state")
    X, y = (data["X"] - data["X"].mean(axis=0)) / data["X"].std(axis=0), data["y"]
    ours, theirs = (
        next_batch_accuracy(kind(random_state=0), X, 1 * (y == y[0]), 100)
        for kind in (SGDClassifier, linear_model.SGDClassifier)
    )
    assert ours > theirs - 0.01

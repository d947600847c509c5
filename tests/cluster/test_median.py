import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import reference
from mlopt import geometric_median


def shortest_subgradient(X, weights, point):
    offsets = X - point
    distances = np.linalg.norm(offsets, axis=1)
    away = distances > 0
    force = np.linalg.norm((weights[away] / distances[away]) @ offsets[away])
    return max(force - weights[~away].sum(), 0) / weights.sum()


@pytest.mark.usefixtures("each_level")
@given(
    n_rows=st.sampled_from([1, 2, 3, 5, 40, 1500]),
    n_columns=st.sampled_from([1, 2, 3, 9]),
    flatness=st.sampled_from([1, 1e-4]),
    rounded=st.booleans(),
    layout=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
    seed=st.integers(0, 1000),
)
def test_meets_the_optimality_condition(n_rows, n_columns, flatness, rounded, layout, seed):
    rng = np.random.default_rng(seed)
    X = 2 * rng.normal(size=(n_rows, n_columns)) * np.geomspace(1, flatness, n_columns)
    X, weights = X.round() if rounded else X, np.exp(rng.normal(size=n_rows))
    result = geometric_median(layout(X), weights)
    assert result.success
    assert shortest_subgradient(X, weights, result.x) <= 1.01e-8
    assert result.fun == pytest.approx(weights @ np.linalg.norm(X - result.x, axis=1))


def test_fermat_point_of_a_triangle():
    result = geometric_median([[0, 0], [2, 0], [1, 5]])
    assert_allclose(result.x, [1, 1 / np.sqrt(3)], atol=1e-7)
    assert result.row is None


@pytest.mark.parametrize("angle", [120.001, 150, 180])
@pytest.mark.parametrize("position", range(3))
def test_an_obtuse_corner_is_the_answer_exactly(angle, position):
    turn = np.radians(angle)
    X = np.roll([[0, 0], [3, 0], [np.cos(turn), np.sin(turn)]], position, axis=0) + 0.1
    result = geometric_median(X)
    assert_array_equal(result.x, X[position])
    assert (result.row, result.success) == (position, True)


def test_one_column_gives_the_median():
    X = np.random.default_rng(0).lognormal(size=(10_001, 1))
    assert geometric_median(X).x == np.median(X)


def test_weights_are_repeats():
    X, weights = reference.blobs(50, 3, 2), np.arange(50) % 4
    repeated = geometric_median(X.repeat(weights, axis=0))
    assert_allclose(geometric_median(X, weights).x, repeated.x, atol=1e-6)


@pytest.mark.parametrize("position", [0, 50])
def test_a_far_row_cannot_drag_it(position):
    X = reference.blobs(100, 3, 1)
    spoilt = X.copy()
    spoilt[position] = 1e30
    result = geometric_median(spoilt)
    assert result.success
    assert_allclose(result.x, geometric_median(X).x, atol=0.1)


def test_running_out_of_iterations_is_no_success():
    result = geometric_median(reference.blobs(100, 3, 3), max_iter=1)
    assert (result.success, result.status) == (False, "max_iter")
    assert result.gradient_norm > 1e-8

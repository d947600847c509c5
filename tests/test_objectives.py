import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import mlopt
from mlopt import objectives

rng = np.random.default_rng(0)
A, M, b, c, x = (rng.normal(size=shape) for shape in [(6, 4), (4, 4), 6, 4, 4])


@pytest.mark.parametrize(
    ("objective", "formula"),
    [
        (objectives.linear(c), lambda x: c @ x),
        (objectives.quadratic(M), lambda x: x @ M @ x),
        (objectives.quadratic(sparse.csr_matrix(M)), lambda x: x @ M @ x),
        (objectives.norm(), np.linalg.norm),
        (objectives.squared_norm(), lambda x: x @ x),
        (objectives.least_squares(A, b), lambda x: np.sum((A @ x - b) ** 2)),
        (
            3 - np.float64(2) * objectives.norm() + objectives.linear(c) / 4,
            lambda x: 3 - 2 * np.linalg.norm(x) + c @ x / 4,
        ),
        (
            sum([objectives.squared_norm()] * 2) - objectives.norm() - 1,
            lambda x: 2 * x @ x - np.linalg.norm(x) - 1,
        ),
    ],
)
def test_values_and_gradients(objective, formula):
    objective = pickle.loads(pickle.dumps(objective))
    assert objective(x) == pytest.approx(formula(x), rel=1e-13)
    assert_allclose(objective.gradient(x), optimize.approx_fprime(x, formula), atol=1e-5)


def test_the_norm_at_zero_and_in_one_dimension():
    assert objectives.norm()(-3) == 3
    assert objectives.norm().gradient([0, 0]).tolist() == [0, 0]


def test_solvers_take_objectives():
    ridge = objectives.least_squares(A, b) + 0.5 * objectives.squared_norm()
    expected = np.linalg.solve(A.T @ A + 0.5 * np.eye(4), A.T @ b)
    assert_allclose(mlopt.gradient_descent(ridge, x, tol=1e-11).x, expected, atol=1e-10)
    assert_allclose(
        mlopt.local_search(ridge, x, n_perturbations=0, random_state=0).x, expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: objectives.quadratic(A), "square"),
        (lambda: objectives.least_squares(A, c), "each of the 6 rows"),
        (lambda: objectives.least_squares(A * np.nan, b), "NaN"),
        (lambda: objectives.linear(c)(b), "4 values"),
        (lambda: objectives.linear(c) + objectives.linear(b), "different numbers"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()

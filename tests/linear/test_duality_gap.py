"""The convex estimators' reports, against Clarabel on shifted, rescaled and collinear columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from benchmarks.convex_proof import fitted, verdicts
from benchmarks.portable.convex_problems import LOSSES, clarabel_objective, random_problem
from mlopt import LinearRegression, LinearSVR, LogisticRegression, SGDRegressor


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("seed", range(72))
def test_the_gap_bounds_the_distance_to_the_optimum_at_every_stage(seed):
    problem = random_problem(seed, sizes=(30, 90))
    reference = clarabel_objective(problem)
    for X in (problem.X, sparse.csr_array(problem.X)):
        for options in ({"max_iter": 1}, {"max_iter": 3}, {"max_iter": 8}, {}):
            found = verdicts(problem, fitted(problem, X, **options), reference)
            assert not found["False success"]
            assert not found["Gap too low"]
        assert found["Converged"] or (found["Separable"] and problem.penalty is None)


@pytest.mark.parametrize("loss", LOSSES)
def test_units_and_origins_do_not_change_an_unpenalised_fit(loss):
    rng = np.random.default_rng(0)
    problem = random_problem(LOSSES.index(loss), sizes=(200,))
    X = rng.normal(size=(200, 4))
    problem = problem._replace(penalty=None, intercept=True)
    plain, odd = (
        fitted(problem, rows, tol=1e-8).result_
        for rows in (X, (X + np.array([0, 1e5, -1e3, 3])) * [1e-12, 1, 1e15, 1e3])
    )
    assert plain.success
    assert odd.success
    assert "estimate" in odd.message
    assert odd.fun == pytest.approx(plain.fun, rel=1e-7)


@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
def test_start_and_end_times_in_any_unit(unit):
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + rng.uniform(0, 3e7, 2000), rng.exponential(1800, 2000)
    X, y = np.c_[start, start + duration] * unit, duration / 600 + 0.3 * rng.normal(size=2000)
    model = SGDRegressor(random_state=0).fit(X, y)
    assert model.result_.success
    assert model.score(X, y) == pytest.approx(LinearRegression().fit(X, y).score(X, y), abs=1e-4)


def test_columns_that_only_rounding_tells_apart_get_moderate_coefficients():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(300, 2)) + 1e5
    X, y = np.c_[parts, parts.sum(axis=1) / 3], parts[:, 0] + rng.logistic(size=300) > 1e5
    model, expected = (LogisticRegression(alpha=0).fit(rows, y) for rows in (X, parts))
    assert model.result_.success
    assert_allclose(model.predict_proba(X), expected.predict_proba(parts), atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_raw_wide_columns(seed):
    rng = np.random.default_rng(seed)
    Z = rng.standard_t(2, (100, 130)) + rng.normal(size=(100, 1))
    X, y = (Z + 100) * 10 ** rng.uniform(-2, 3, 130), 50 * Z @ rng.normal(size=130)
    assert LinearSVR().fit(X, y).result_.success

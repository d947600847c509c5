"""Problems that are too large for the dense model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

from benchmarks.portable import large_programs
from mlopt import check_kkt, minimize


def assert_kkt_conditions(program, result):
    """By the problem's own derivatives, with the reported multipliers."""
    rows, x = program.constraint, result.x
    jacobian = rows.A if isinstance(rows, optimize.LinearConstraint) else rows.jac(x)
    balance = jacobian.T @ result.multipliers + result.bound_multipliers
    assert_allclose(balance, program.gradient(x), atol=1e-5 * np.abs(balance).max())
    assert program.violation(x) < 1e-10
    assert np.all((result.bound_multipliers <= 0) | (x == program.bounds.lb))
    assert np.all((result.bound_multipliers >= 0) | (x == program.bounds.ub))


@pytest.mark.parametrize("second_order", [True, False])
@pytest.mark.parametrize("name", ["portfolio", "svm_dual", "maximum_entropy", "optimal_control"])
def test_the_kkt_conditions_hold(name, second_order):
    program = getattr(large_programs, name)(240)
    result = minimize(program.objective, program.start, **program.arguments(second_order))
    assert (result.status, result.method) == ("converged", "SQP with sparse subproblems")
    assert_kkt_conditions(program, result)


def test_check_kkt():
    program = large_programs.portfolio(240)
    given = program.arguments(second_order=False)
    assert check_kkt(
        program.objective, minimize(program.objective, program.start, **given).x, **given
    ).success
    assert check_kkt(program.objective, program.start, **given).status == "not_optimal"


def test_a_sparse_chain_of_inequalities_is_isotonic_regression():
    size = 20_000
    y = np.linspace(0, 5, size) + np.random.default_rng(0).normal(size=size)
    rises = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(size - 1, size))
    result = minimize(
        lambda x: np.sum((x - y) ** 2) / 2,
        np.zeros(size),
        jac=lambda x: x - y,
        hess=lambda _: sparse.eye_array(size),
        constraints=optimize.LinearConstraint(rises, 0),
    )
    assert result.success
    assert_allclose(result.x, optimize.isotonic_regression(y).x, atol=1e-8)


def test_a_linear_program_matches_highs():
    rng = np.random.default_rng(0)
    A = sparse.random_array((150, 250), density=0.03, rng=rng)
    cost, most = -rng.random(250), rng.random(150)
    result = minimize(
        lambda x: cost @ x,
        np.zeros(250),
        jac=lambda _: cost,
        bounds=optimize.Bounds(0, 1),
        constraints=optimize.LinearConstraint(A, ub=most),
    )
    assert result.success
    assert result.fun == pytest.approx(optimize.linprog(cost, A, most, bounds=(0, 1)).fun, rel=1e-8)


@pytest.mark.parametrize("second_order", [True, False])
def test_one_direction_of_negative_curvature_among_many_is_found(second_order):
    signs = np.where(np.arange(300) == 17, 1, -1)
    result = minimize(
        lambda x: signs @ np.cos(x),
        np.zeros(300),
        jac=lambda x: -signs * np.sin(x),
        hess=(lambda x: sparse.diags_array(-signs * np.cos(x))) if second_order else None,
    )
    assert result.success
    assert result.fun == pytest.approx(-300)


def test_an_infeasible_problem():
    total = optimize.LinearConstraint(np.ones(300), 301)
    result = minimize(
        lambda x: x @ x,
        np.zeros(300),
        jac=lambda x: 2 * x,
        bounds=optimize.Bounds(0, 1),
        constraints=total,
    )
    assert result.status == "infeasible"
    assert_allclose(result.x, 1)
